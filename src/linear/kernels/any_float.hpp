// For the kernels of jobs.hpp and weight_jobs.hpp: elements of a matrix that may be bf16, f16 or f32, and a
// launch.
#pragma once

#include "gemm/helper_kernels.hpp"

namespace tilewright::gemm_detail {

TILEWRIGHT_DEVICE float load_float(const tilewright_matrix& matrix, int row, int column) {
  float value = 0;
  with_type<bfloat16_t, half_t, float>(matrix.type,
                                       [&]<class T>(T) { value = tensor_of<T>(matrix)(row, column, 0); });
  return value;
}

TILEWRIGHT_DEVICE void store_float(const tilewright_matrix& matrix, int row, int column, float value) {
  with_type<bfloat16_t, half_t, float>(matrix.type,
                                       [&]<class T>(T) { tensor_of<T>(matrix)(row, column, 0) = T(value); });
}

TILEWRIGHT_DEVICE float rounded_to(std::int32_t type, float value) {
  with_type<bfloat16_t, half_t, float>(type, [&]<class T>(T) { value = T(value); });
  return value;
}

// On the host, calls body(T{}) with one of the three types.
template <class Body>
void with_float_type(std::int32_t type, Body body) {
  type == TILEWRIGHT_BF16 ? body(bfloat16_t{}) : type == TILEWRIGHT_F16 ? body(half_t{}) : body(float{});
}

TILEWRIGHT_DEVICE float warp_sum(float x) {
  TILEWRIGHT_UNROLL
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_xor_sync(0xFFFFFFFF, x, distance);
  return x;
}

inline constexpr int job_threads = 256;

TILEWRIGHT_DEVICE std::int64_t job_thread() { return std::int64_t{blockIdx.x} * job_threads + threadIdx.x; }

// With at least so many threads. The kernel begins with follow_earlier_kernel.
template <class Job>
void launch_job(void (*kernel)(Job), const Job& job, std::int64_t threads, void* stream) {
  require(launch(kernel,
                 {.grid = grid_of((threads + job_threads - 1) / job_threads),
                  .block = dim3(job_threads),
                  .stream = stream,
                  .dependent = true},
                 job));
}

}  // namespace tilewright::gemm_detail
