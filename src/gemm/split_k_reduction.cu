// The kernel that reduces a split-K GEMM's partial sums, in the order of their numbers, and runs the
// epilogue.

#include <tilewright/gemm/epilogue/shared_epilogue.hpp>

#include "gemm/helper_kernels.hpp"

namespace tilewright::gemm_detail {

// A warp takes 128 columns of one row, which is one block of output scales.
inline constexpr int reduction_rows = 4, reduction_columns = 128;

// The kernel is so short that each jump over an operation counts, for it misses the instruction cache. With
// `is_plain` there is none to jump over, and D takes vectors.
template <class Value, bool is_plain = false>
__global__ void __launch_bounds__(32 * reduction_rows, 4)
    reduce_splits(const __grid_constant__ SplitKReduction job) {
  const int thread = static_cast<int>(threadIdx.x);
  const unsigned across = ceil_div(job.epilogue.columns, reduction_columns);
  WorkTile work{};
  work.row = static_cast<int>(blockIdx.x / across * reduction_rows);
  work.column = static_cast<int>(blockIdx.x % across * reduction_columns);
  work.row_end = min(work.row + reduction_rows, job.rows);
  // The rows of the partial sums are padded to whole vectors. Where a thread has no vector or no split left,
  // it loads the last one again, because ptxas keeps only a few predicated vectors in flight.
  const auto* const partials = reinterpret_cast<const Vector<Value, 4>*>(&tensor_of<const Value>(
      job.partials)(min(work.row + thread / 32, job.rows - 1),
                    min(work.column + thread % 32 * 4, job.epilogue.columns - 1) & ~3, 0));
  // All splits together are at most a tile for each block, so 32 bits serve, and the loads start sooner.
  const int pitch = static_cast<int>(job.partials.batch_stride / 4), last = (job.splits - 1) * pitch;
  follow_earlier_kernel();
  const Scale scale(job.epilogue, 0);

  constexpr int in_flight = 16;
  Vector<Value, 4> total{};
  TILEWRIGHT_NO_UNROLL
  for (int first = 0; first < job.splits; first += in_flight) {
    Vector<Value, 4> parts[in_flight];
    TILEWRIGHT_UNROLL
    for (int i = 0; i < in_flight; ++i) parts[i] = partials[min((first + i) * pitch, last)];
    TILEWRIGHT_UNROLL
    for (int i = 0; i < 4 * in_flight; ++i)
      total.at[i % 4] =
          wrapping_add(total.at[i % 4], first + i / 4 < job.splits ? parts[i / 4].at[i % 4] : 0);
  }
  EpilogueArguments known;
  if constexpr (is_plain) known = job.epilogue, known.plain = true, known.store = StoreMode::vectors;
  run_shared_epilogue<Value, reduction_columns, 1>(
      is_plain ? known : job.epilogue, work, scale, NoOperation{}, 0, 1, thread, 32 * reduction_rows,
      [&](int, int) { return array_aligned<Vector<Value, 4>, 1>{{total}}; });
}

void launch_split_k_reduction(const SplitKReduction& job, void* stream) {
  const std::int64_t blocks =
      std::int64_t{ceil_div(job.rows, reduction_rows)} * ceil_div(job.epilogue.columns, reduction_columns);
  const bool is_plain = job.epilogue.plain && job.epilogue.store == StoreMode::vectors;
  const auto kernel = job.partials.type == TILEWRIGHT_INT32 ? reduce_splits<std::int32_t>
                      : is_plain                            ? reduce_splits<float, true>
                                                            : reduce_splits<float>;
  require(launch(
      kernel,
      {.grid = grid_of(blocks), .block = dim3(32 * reduction_rows), .stream = stream, .dependent = true},
      job));
}

}  // namespace tilewright::gemm_detail
