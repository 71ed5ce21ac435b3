// What is fixed when a kernel is compiled. Each part of a kernel derives its own storage, registers and
// limits from this, in the traits.hpp of its folder, which both the plan and the kernel read.
#pragma once

#include <cstdint>
#include <tilewright/detail/config.hpp>

namespace tilewright::gemm_detail {

// The arithmetic. Where one covers several element types or orientations, a kernel holds a main loop for
// each and picks at run time: the loops are small, and the rest of the kernel is shared.
enum class Math : std::uint8_t {
  bits16,  // bf16 or f16
  f32,     // on the FMA units
  tf32,
  tf32x3,  // three products of high and low parts, and every step's sum moves into f32
  int8,
  fp8,       // e4m3 or e5m2 on either side; every step's sum moves into f32, times its block scales
  fp8_fast,  // accumulators stay in the tensor core
  // B is FP8, FP6 or FP4, and A is too or is bf16; either may have MX or NVFP4 scales.
  narrow,      // any such operands, dequantized to bf16 in registers
  narrow_fp4,  // the same, in less shared memory, for a bf16 A and an FP4 B
  scaled8,     // on block-scaled MMAs whose elements take a byte each: MXFP8, and its mixes with FP6 and FP4
  scaled4,     // on those for packed FP4: MXFP4 and NVFP4
  scaled8x4,   // as scaled8, for an FP8 A and an FP4 B that stays densely packed in shared memory
};

enum class Form : std::uint8_t {
  cooperative,    // the consumer warpgroups share each tile, 64 rows at a time
  pingpong,       // each takes every other tile, so that one's epilogue runs under the other's MMAs
  swapped,        // for few rows: D's columns lie along wgmma's fixed 64, and a cluster may split K
  tensor_memory,  // tcgen05
  // The first two again, for SM120: TMA loads the operands, and mma.sync multiplies them.
  tma_mma_sync,
  tma_mma_sync_pingpong,
  // The portable forms, in which every warp both loads and multiplies:
  mma_sync,
  fma,  // Math::f32 takes every floating-point type, and dequantizes it
};

// Each family accumulates in an order of its own.
enum class Family : std::uint8_t { sm90, sm80, fma, sm100, sm107, sm120 };

struct KernelConfig {
  Math math;
  Form form;
  int tile_m, tile_n;
  int consumers = 2;  // warpgroups
  int blocks_per_sm = 1;
  // Of Form::tensor_memory:
  bool paired = false;    // two SMs share each MMA
  bool wide_k = false;    // an MMA covers 64 bytes of K
  bool reuses_b = false;  // consecutive MMAs keep B
  // For FP8 weight gradients: each column of B has a block scale of its own, and groups along K are read
  // where they lie. See mainloop/group_mask.hpp.
  bool wgrad = false;
  // Of Hopper's forms. The operation's `rows` say where the rows of A lie, and the problem's A is not read.
  bool gathers_rows = false;

  // One step of a main loop covers one 128-byte swizzle row of K.
  static constexpr int step_bytes = 128;

  TILEWRIGHT_HOST_DEVICE constexpr Family family() const {
    if (form == Form::tensor_memory) return wide_k ? Family::sm107 : Family::sm100;
    if (form == Form::tma_mma_sync || form == Form::tma_mma_sync_pingpong) return Family::sm120;
    return form == Form::mma_sync ? Family::sm80 : form == Form::fma ? Family::fma : Family::sm90;
  }
  TILEWRIGHT_HOST_DEVICE constexpr bool portable() const {
    return form == Form::mma_sync || form == Form::fma;
  }
  TILEWRIGHT_HOST_DEVICE constexpr bool swapped() const { return form == Form::swapped; }
  TILEWRIGHT_HOST_DEVICE constexpr bool pingpong() const {
    return form == Form::pingpong || form == Form::tma_mma_sync_pingpong;
  }
  // The warpgroups that work on one tile.
  TILEWRIGHT_HOST_DEVICE constexpr int team() const { return pingpong() ? 1 : consumers; }
  TILEWRIGHT_HOST_DEVICE constexpr int threads() const {
    return 128 * (portable() ? consumers : 1 + consumers);
  }
  // Four consumer warpgroups share an SM, and so have few registers.
  TILEWRIGHT_HOST_DEVICE constexpr bool crowded() const { return consumers * blocks_per_sm > 2; }

  // The FMA units add each step's result to the accumulators.
  TILEWRIGHT_HOST_DEVICE constexpr bool promotes() const { return math == Math::fp8 || math == Math::tf32x3; }
  TILEWRIGHT_HOST_DEVICE constexpr bool dequantizes() const {
    return math == Math::narrow || math == Math::narrow_fp4;
  }
  TILEWRIGHT_HOST_DEVICE constexpr bool scaled() const {
    return math == Math::scaled8 || math == Math::scaled4 || math == Math::scaled8x4;
  }
  TILEWRIGHT_HOST_DEVICE constexpr int element_bytes() const {
    return math == Math::bits16 ? 2 : math == Math::f32 || math == Math::tf32 || math == Math::tf32x3 ? 4 : 1;
  }
  // Of an element in shared memory.
  TILEWRIGHT_HOST_DEVICE constexpr int a_bits() const {
    return math == Math::scaled4 ? 4 : dequantizes() ? 16 : 8 * element_bytes();
  }
  TILEWRIGHT_HOST_DEVICE constexpr int b_bits() const {
    return math == Math::scaled8x4 || math == Math::narrow_fp4 ? 4 : math == Math::narrow ? 8 : a_bits();
  }
  TILEWRIGHT_HOST_DEVICE constexpr int tile_k() const {
    if (form == Form::fma) return 8;
    return math == Math::scaled4 || (dequantizes() && swapped()) ? 2 * step_bytes
                                                                 : step_bytes / element_bytes();
  }
  // The elements of a step that lie in one swizzle row. Beside an FP4 B, a bf16 A takes four such slabs.
  TILEWRIGHT_HOST_DEVICE constexpr int slab_k(int bits) const {
    return tile_k() * bits > 8 * step_bytes ? 8 * step_bytes / bits : tile_k();
  }
  // The steps that are spent on each tile_k of K.
  TILEWRIGHT_HOST_DEVICE constexpr int passes() const { return math == Math::tf32x3 ? 2 : 1; }
};

}  // namespace tilewright::gemm_detail
