// The kernels that apply an activation, or its derivative, where no GEMM's epilogue can.
#include "linear/jobs.hpp"
#include "linear/kernels/any_float.hpp"
#include "linear/kernels/halves.hpp"

namespace tilewright::gemm_detail {
namespace {

// A thread takes one column in each half of a token's products.
__global__ void finish_linear(const __grid_constant__ LinearFinish job) {
  follow_earlier_kernel();
  const int half = (job.n + 1) / 2;
  if (job_thread() >= std::int64_t{job.tokens} * half) return;
  const auto token = static_cast<int>(job_thread() / half), column = static_cast<int>(job_thread() % half);
  if (job.groups.is_idle(token)) return;
  const bool has_second = half + column < job.n;
  Halves<1> values{{{load_float(job.products, token, column)},
                    {has_second ? load_float(job.products, token, half + column) : 0}}};
  activate(values, job.activation);
  const auto store = [&](int at, float value) {
    store_float(job.y, token, at,
                job.residual.data == nullptr ? value : value + load_float(job.residual, token, at));
  };
  store(column, values.at[0][0]);
  if (has_second && !is_gated(job.activation)) store(half + column, values.at[1][0]);
}

// A warp takes 128 columns of a row.
__global__ void activation_gradient(const __grid_constant__ StoredGradient job) {
  follow_earlier_kernel();
  const int segments = (job.columns + 127) / 128;
  const std::int64_t warp = job_thread() / 32;
  const auto row = static_cast<int>(warp / segments), segment = static_cast<int>(warp % segments);
  if (warp >= std::int64_t{job.rows} * segments || job.groups.is_idle(row)) return;
  const bool gated = is_gated(job.activation);
  const float factor = job.factors.data != nullptr ? load_float(job.factors, row, 0) : 1;
  float dot = 0;
  for (int c = 128 * segment + static_cast<int>(threadIdx.x % 32); c < min(128 * segment + 128, job.columns);
       c += 32) {
    const float incoming = load_float(job.incoming, row, c);
    const Slopes slopes = slopes_of(job.activation, load_float(job.preactivation, row, c),
                                    gated ? load_float(job.preactivation, row, job.columns + c) : 1);
    dot += incoming * slopes.value;
    // Where ReLU is flat, not even an infinite gradient passes.
    store_float(
        job.gradient, row, c,
        job.activation == TILEWRIGHT_RELU && slopes.of_gate == 0 ? 0 : factor * incoming * slopes.of_gate);
    if (gated) store_float(job.gradient, row, job.columns + c, factor * incoming * slopes.of_up);
    if (job.output.data != nullptr) store_float(job.output, row, c, factor * slopes.value);
  }
  for (int distance = 16; distance > 0; distance /= 2) dot += __shfl_xor_sync(0xFFFFFFFF, dot, distance);
  if (job.dots.data != nullptr && threadIdx.x % 32 == 0) store_float(job.dots, row, segment, dot);
}

}  // namespace

void launch_activation_gradient(const StoredGradient& job, void* stream) {
  launch_job(activation_gradient, job, std::int64_t{32} * job.rows * ((job.columns + 127) / 128), stream);
}

void launch_finish_linear(const LinearFinish& job, void* stream) {
  launch_job(finish_linear, job, std::int64_t{job.tokens} * ((job.n + 1) / 2), stream);
}

}  // namespace tilewright::gemm_detail
