// The kernels that apply an activation, or its derivative, where no GEMM's epilogue can.
#include "linear/jobs.hpp"
#include "linear/kernels/any_float.hpp"
#include "linear/kernels/halves.hpp"

namespace tilewright::gemm_detail {
namespace {

constexpr int vector_width = 4;

// So many neighbours in a row of a matrix.
template <class T, int width>
TILEWRIGHT_DEVICE Vector<T, width>& elements_at(const tilewright_matrix& matrix, int row, int column) {
  return *reinterpret_cast<Vector<T, width>*>(&tensor_of<T>(matrix)(row, column, 0));
}

// A thread takes `width` columns in each half of a token's products.
template <class T, int width>
__global__ void finish_linear(const __grid_constant__ LinearFinish job) {
  follow_earlier_kernel();
  const int half = (job.n + 1) / 2, threads = half / width;
  if (job_thread() >= std::int64_t{job.tokens} * threads) return;
  const auto token = static_cast<int>(job_thread() / threads);
  const auto column = static_cast<int>(job_thread() - std::int64_t{token} * threads) * width;
  if (job.groups.is_idle(token)) return;
  const int halves = half + column < job.n ? 2 : 1, stored = is_gated(job.activation) ? 1 : halves;
  Vector<T, width> products[2] = {}, residuals[2] = {};
  TILEWRIGHT_UNROLL
  for (int h = 0; h < 2; ++h) {
    if (h < halves) products[h] = elements_at<T, width>(job.products, token, h * half + column);
    if (h < stored && job.residual.data != nullptr)
      residuals[h] = elements_at<T, width>(job.residual, token, h * half + column);
  }
  Halves<width> values;
  TILEWRIGHT_UNROLL
  for (int i = 0; i < 2 * width; ++i) values.at[i / width][i % width] = products[i / width].at[i % width];
  activate(values, job.activation);
  TILEWRIGHT_UNROLL
  for (int h = 0; h < 2; ++h) {
    Vector<T, width> y;
    TILEWRIGHT_UNROLL
    for (int i = 0; i < width; ++i)
      y.at[i] = T(job.residual.data == nullptr ? values.at[h][i] : values.at[h][i] + residuals[h].at[i]);
    if (h < stored) elements_at<T, width>(job.y, token, h * half + column) = y;
  }
}

// A warp takes 128 columns of a row.
template <class T, int width>
__global__ void activation_gradient(const __grid_constant__ StoredGradient job) {
  follow_earlier_kernel();
  const int segments = (job.columns + 127) / 128;
  const std::int64_t warp = job_thread() / 32;
  const auto row = static_cast<int>(warp / segments);
  const auto segment = static_cast<int>(warp - std::int64_t{row} * segments);
  if (warp >= std::int64_t{job.rows} * segments || job.groups.is_idle(row)) return;
  const bool gated = is_gated(job.activation);
  const float factor = job.factors.data != nullptr ? tensor_of<float>(job.factors)(row, 0, 0) : 1;
  float dot = 0;
  for (int c = 128 * segment + static_cast<int>(threadIdx.x % 32) * width;
       c < min(128 * segment + 128, job.columns); c += 32 * width) {
    const auto incoming = elements_at<T, width>(job.incoming, row, c);
    auto gates = elements_at<T, width>(job.preactivation, row, c), ups = gates, outputs = gates;
    if (gated) ups = elements_at<T, width>(job.preactivation, row, job.columns + c);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < width; ++i) {
      const Slopes slopes = slopes_of(job.activation, gates.at[i], gated ? float{ups.at[i]} : 1);
      const float scaled = factor * incoming.at[i];
      dot += incoming.at[i] * slopes.value;
      // Where ReLU is flat, not even an infinite gradient passes.
      gates.at[i] = T(job.activation == TILEWRIGHT_RELU && slopes.of_gate == 0 ? 0 : scaled * slopes.of_gate);
      ups.at[i] = T(scaled * slopes.of_up);
      outputs.at[i] = T(factor * slopes.value);
    }
    elements_at<T, width>(job.gradient, row, c) = gates;
    if (gated) elements_at<T, width>(job.gradient, row, job.columns + c) = ups;
    if (job.output.data != nullptr) elements_at<T, width>(job.output, row, c) = outputs;
  }
  if (job.dots.data == nullptr) return;
  dot = warp_sum(dot);
  if (threadIdx.x % 32 == 0) tensor_of<float>(job.dots)(row, segment, 0) = dot;
}

// Whether the first `columns` columns of each matrix that is present are whole vectors.
template <class T, class... Matrices>
bool hold_vectors(int columns, const Matrices&... matrices) {
  return ((matrices.data == nullptr || holds_vectors(matrices, columns, sizeof(T), vector_width)) && ...);
}

}  // namespace

void launch_activation_gradient(const StoredGradient& job, void* stream) {
  with_float_type(job.preactivation.type, [&]<class T>(T) {
    const bool in_vectors =
        hold_vectors<T>(job.columns, job.incoming, job.preactivation, job.gradient, job.output);
    launch_job(in_vectors ? activation_gradient<T, vector_width> : activation_gradient<T, 1>, job,
               std::int64_t{32} * job.rows * ((job.columns + 127) / 128), stream);
  });
}

void launch_finish_linear(const LinearFinish& job, void* stream) {
  with_float_type(job.y.type, [&]<class T>(T) {
    const int half = (job.n + 1) / 2;
    const bool in_vectors = job.n % 2 == 0 && hold_vectors<T>(half, job.products, job.residual, job.y);
    launch_job(in_vectors ? finish_linear<T, vector_width> : finish_linear<T, 1>, job,
               std::int64_t{job.tokens} * half / (in_vectors ? vector_width : 1), stream);
  });
}

}  // namespace tilewright::gemm_detail
