// The GEMM with an epilogue operation of your own:  D = operation(activation(alpha A B + beta C + bias)).
//
//   struct Clamp {
//     float limit;
//     __device__ float operator()(float value, int row, int column, int batch) const { ... }
//   };
//   GemmWithEpilogue<Clamp, TILEWRIGHT_BF16>::run(problem, options, Clamp{6});
//
// An operation may instead take a whole subtile, to load other matrices, reduce, and store more outputs: see
// docs/epilogue.md. Up to three kernels are compiled in your file, by nvcc. The library still checks and
// plans, so link it, from the same release as these headers. Without a GPU, `tilewright run` and `tilewright
// check` simulate the program.
#pragma once

#include <tilewright/gemm.hpp>
#include <tilewright/gemm/kernel/fma.hpp>
#include <tilewright/gemm/kernel/own_kernels.hpp>
#include <tilewright/gemm/kernel/sm80.hpp>
#include <tilewright/gemm/kernel/sm90.hpp>
#include <type_traits>

namespace tilewright::gemm_detail {

constexpr Math math_for(tilewright_type type, tilewright_precision precision) {
  if (type == TILEWRIGHT_INT8) return Math::int8;
  if (type == TILEWRIGHT_E4M3 || type == TILEWRIGHT_E5M2) return Math::fp8;
  if (type != TILEWRIGHT_F32) return Math::bits16;
  return precision == TILEWRIGHT_PRECISION_TF32     ? Math::tf32
         : precision == TILEWRIGHT_PRECISION_TF32X3 ? Math::tf32x3
                                                    : Math::f32;
}

template <class Operation>
concept is_gathering = std::is_same_v<decltype(Operation::rows), GatheredRows>;

template <class Operation, Math math, Form form, int tile_m, int tile_n, int consumers = 2,
          int blocks_per_sm = 1>
struct OwnKernel {
  static constexpr KernelConfig config{.math = math,
                                       .form = form,
                                       .tile_m = tile_m,
                                       .tile_n = tile_n,
                                       .consumers = consumers,
                                       .blocks_per_sm = blocks_per_sm,
                                       .gathers_rows = is_gathering<Operation>};

  static void enqueue(const Arguments& arguments, const void* operation, void* stream) {
    if constexpr (config.family() == Family::sm90) {
      launch_sm90<OwnKernel, Operation>(arguments, operation, stream);
    } else if constexpr (config.family() == Family::sm80) {
      launch_sm80<OwnKernel, Operation>(arguments, operation, stream);
    } else {
      launch_fma<OwnKernel, Operation>(arguments, operation, stream);
    }
  }

  static constexpr Kernel entry{config.swapped()    ? "own_swapped"
                                : config.pingpong() ? "own_pingpong"
                                                    : "own",
                                KernelTraits(config), enqueue, true, detail::routes_launches};
};

template <class... Own>
inline constexpr Kernel entries_of[] = {Own::entry...};

// A tile 256 wide serves every feature. On Hopper, a second kernel serves few rows, and a third a short K.
template <class Operation, Math math, Family family>
std::span<const Kernel> own_kernels() {
  using Cooperative = OwnKernel<Operation, math, Form::cooperative, 128, 256>;
  using Swapped = OwnKernel<Operation, math, Form::swapped, 32, 128, 1, 2>;
  if constexpr (math == Math::f32 || family == Family::fma) {
    return entries_of<OwnKernel<Operation, math == Math::int8 ? math : Math::f32, Form::fma, 32, 256, 1, 2>>;
  } else if constexpr (family == Family::sm80) {
    return entries_of<OwnKernel<Operation, math, Form::mma_sync,
                                math == Math::fp8 || math == Math::tf32x3 ? 64 : 128, 256>>;
  } else if constexpr (math == Math::tf32x3) {
    return entries_of<Cooperative>;
  } else if constexpr (math == Math::bits16) {
    return entries_of<Cooperative, Swapped, OwnKernel<Operation, math, Form::pingpong, 128, 128>>;
  } else {
    return entries_of<Cooperative, Swapped>;
  }
}

}  // namespace tilewright::gemm_detail

namespace tilewright {

// sm90: Hopper alone; compile with -arch=sm_90a. sm80: Ampere and all after it. fma: any GPU.
using KernelFamily = gemm_detail::Family;

// `type` and `precision` are those of A. Kernels for bf16 also take f16, and those for e4m3 also take e5m2.
//
// The operation is copied to the device. It gets each element of D, in f32 and before any FP8 scaling.
// `batch` is the group in a grouped GEMM.
template <class Operation, tilewright_type type,
          tilewright_precision precision = TILEWRIGHT_PRECISION_DEFAULT,
          KernelFamily family = KernelFamily::sm90>
class GemmWithEpilogue {
  static_assert(
      family == KernelFamily::sm90 || family == KernelFamily::sm80 || family == KernelFamily::fma,
      "an epilogue of your own needs the family sm90, sm80 or fma; the last two also run on Blackwell");
  static_assert(std::is_trivially_copyable_v<Operation>,
                "the operation is copied to the device: it must be trivially copyable");
  static_assert(sizeof(Operation) <= 2048,
                "the operation travels as a kernel parameter: keep large tables behind a pointer");

 public:
  static Status run(const GemmProblem& problem, const GemmOptions& options, const Operation& operation) {
    return call(&operation, problem, options, nullptr);
  }

  // It can differ from what gemm_workspace_size gives.
  static Status workspace_size(const GemmProblem& problem, const GemmOptions& options, std::size_t& bytes) {
    return call(nullptr, problem, options, &bytes);
  }

 private:
  static Status call(const Operation* operation, const GemmProblem& problem, const GemmOptions& options,
                     std::size_t* bytes) {
    using namespace gemm_detail;
    return Status(call_own_kernels(headers_stamp, own_kernels<Operation, math_for(type, precision), family>(),
                                   operation, operation_traits<Operation>, &problem, &options, bytes));
  }
};

}  // namespace tilewright
