// The kernel that normalizes, gathers, aligns or reorders the tokens for a main kernel that cannot.
#include "linear/jobs.hpp"
#include "linear/kernels/any_float.hpp"
#include "linear/kernels/pairs.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr int copy_threads = 128;

// The sum over the block, in an order that depends on nothing.
TILEWRIGHT_DEVICE float block_sum(float x) {
  __shared__ float of_warps[copy_threads / 32];
  x = warp_sum(x);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = x;
  __syncthreads();
  float sum = 0;
  for (const float each : of_warps) sum += each;
  return sum;
}

// A thread's part of some columns of a row, all loaded before any is used. It has the same columns whether or
// not it loads them `in_vectors`, so the sum of squares does not depend on the alignment.
template <class T, bool in_vectors>
struct RowPart {
  static constexpr int width = 16 / sizeof(T), count = in_vectors ? 4 : 1,
                       columns = count * width * copy_threads;
  std::conditional_t<in_vectors, Words<4>, Vector<float, width>> vectors[count];

  TILEWRIGHT_DEVICE float operator()(int v, int i) const {
    if constexpr (!in_vectors) {
      return vectors[v].at[i];
    } else if constexpr (std::is_same_v<T, float>) {
      return __uint_as_float(vectors[v].at[i]);
    } else {
      return Pairs<type_of<T>>::get(vectors[v].at[i / 2], i % 2);
    }
  }

  TILEWRIGHT_DEVICE static int column_of(int first, int v) {
    return first + (v * copy_threads + static_cast<int>(threadIdx.x)) * width;
  }

  // With zeros from column k on.
  TILEWRIGHT_DEVICE void load(const tilewright_matrix& matrix, int row, int first, int k) {
    TILEWRIGHT_UNROLL
    for (int v = 0; v < count; ++v) {
      const int column = column_of(first, v);
      vectors[v] = {};
      if constexpr (in_vectors) {
        const T* const from = static_cast<const T*>(matrix.data) + row * matrix.row_stride + column;
        if (column < k) vectors[v] = *reinterpret_cast<const Words<4>*>(from);
      } else {
        TILEWRIGHT_UNROLL
        for (int i = 0; i < width; ++i) {
          if (column + i < k) vectors[v].at[i] = load_float(matrix, row, column + i);
        }
      }
    }
  }
};

// A block takes one token. A short row stays in registers while its norm is found.
template <class T, bool in_vectors, bool normalizes>
__global__ void __launch_bounds__(copy_threads) copy_tokens(const __grid_constant__ TokenCopy job) {
  using Part = RowPart<T, in_vectors>;
  const int slot = static_cast<int>(blockIdx.x);
  T* const target = static_cast<T*>(job.target) + std::int64_t{slot} * job.pitch;
  if (normalizes && in_vectors && slot == 0) {  // it comes from DRAM
    for (int k = 8 * Part::column_of(0, 0); k < job.k; k += 8 * Part::width * copy_threads)
      arch::prefetch_l2(static_cast<const T*>(job.gain.data) + k);
  }
  follow_earlier_kernel();
  const int token = job.groups.row_of(slot);
  if (job.groups.is_idle(slot)) return;

  const bool reorders = !in_vectors && job.positions != nullptr;
  Part x, gain;
  float factor = 1;
  if constexpr (normalizes) {
    float squares = 0;
    TILEWRIGHT_NO_UNROLL
    for (int first = (job.k - 1) / Part::columns * Part::columns; first >= 0; first -= Part::columns) {
      x.load(job.x, token, first, job.k);
      if (first == 0) gain.load(job.gain, 0, 0, job.k);
      TILEWRIGHT_UNROLL
      for (int v = Part::count - 1; v >= 0; --v) {
        if (Part::column_of(first, v) >= job.k) continue;
        TILEWRIGHT_UNROLL
        for (int i = 0; i < Part::width; ++i) squares = __fmaf_rn(x(v, i), x(v, i), squares);
      }
    }
    factor = rsqrtf(__fdividef(block_sum(squares), static_cast<float>(job.k)) + job.eps);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4 * Part::count; ++i)
      arch::hold_register(x.vectors[i / 4].at[i % 4]);  // and not its floats
  }
  TILEWRIGHT_NO_UNROLL
  for (int first = 0; first < job.pitch; first += Part::columns) {
    if (!normalizes || first > 0) x.load(job.x, token, first, job.k);
    if (normalizes && first > 0) gain.load(job.gain, 0, first, job.k);
    TILEWRIGHT_UNROLL
    for (int v = 0; v < Part::count; ++v) {
      const int k = Part::column_of(first, v);
      if (k >= job.pitch) break;
      if constexpr (in_vectors && !normalizes) {
        *reinterpret_cast<Words<4>*>(target + k) = x.vectors[v];
      } else {
        Vector<T, Part::width> result;
        TILEWRIGHT_UNROLL
        for (int i = 0; i < Part::width; ++i) {
          const bool inside = in_vectors || k + i < job.k;
          result.at[i] = T(normalizes && inside ? x(v, i) * factor * gain(v, i) : x(v, i));
          if (reorders) target[inside ? job.positions[k + i] : k + i] = result.at[i];
        }
        if (!reorders) *reinterpret_cast<decltype(result)*>(target + k) = result;
      }
    }
  }
}

template <class T>
void launch_copy_of(const TokenCopy& job, void* stream) {
  const auto has_vectors = [&](const tilewright_matrix& matrix) {
    return matrix.type == type_of<T> && holds_vectors(matrix, job.k, sizeof(T), 16 / sizeof(T));
  };
  const bool normalizes = job.gain.data != nullptr;
  const bool in_vectors =
      job.positions == nullptr && has_vectors(job.x) && (!normalizes || has_vectors(job.gain));
  const auto kernel = in_vectors   ? normalizes ? copy_tokens<T, true, true> : copy_tokens<T, true, false>
                        : normalizes ? copy_tokens<T, false, true>
                                   : copy_tokens<T, false, false>;
  require(launch(
      kernel, {.grid = grid_of(job.tokens), .block = dim3(copy_threads), .stream = stream, .dependent = true},
      job));
}

}  // namespace

void launch_copy_tokens(const TokenCopy& job, void* stream) {
  with_float_type(job.x.type, [&]<class T>(T) { launch_copy_of<T>(job, stream); });
}

}  // namespace tilewright::gemm_detail
