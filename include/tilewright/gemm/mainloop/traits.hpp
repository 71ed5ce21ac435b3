// What a kernel's main loop can multiply, and on which GPUs.
#pragma once

#include <tilewright/gemm/problem_traits.hpp>

namespace tilewright::gemm_detail {

// Which quarter of A's step, and which of B's, each MMA takes. For tf32x3 the small terms come first.
TILEWRIGHT_HOST_DEVICE constexpr int mmas_per_step(Math math) { return math == Math::tf32x3 ? 6 : 4; }
TILEWRIGHT_HOST_DEVICE constexpr int quarter_of_a(Math math, int mma) {
  return math == Math::tf32x3 ? mma % 2 + (mma / 2 == 0 ? 2 : 0) : mma;
}
TILEWRIGHT_HOST_DEVICE constexpr int quarter_of_b(Math math, int mma) {
  return math == Math::tf32x3 ? mma % 2 + (mma / 2 == 1 ? 2 : 0) : mma;
}

struct MainloopTraits {
  constexpr explicit MainloopTraits(KernelConfig config) : cfg(config) {}

  KernelConfig cfg;
  // wgmma and ldmatrix transpose only 16-bit types, in whole swizzle rows. The FMA kernels take any type.
  bool reads_mn_major_a = cfg.form == Form::fma || (cfg.math == Math::bits16 && cfg.tile_m % 64 == 0);
  bool reads_mn_major_b = cfg.form == Form::fma || (cfg.math == Math::bits16 && cfg.tile_n % 64 == 0);
  // An MN-major A can also reach wgmma through registers.
  bool transposes_a = cfg.math == Math::tf32 && cfg.form == Form::cooperative;
  // The columns of B that share one staged block128 scale.
  int scale_span = cfg.swapped() || cfg.portable() || cfg.wgrad ? 1 : 64;

  // Whether the problem's types and precision are this main loop's, if need be after dequantization.
  bool multiplies(const ProblemTraits& p) const {
    if (cfg.math == Math::f32) return p.math != Math::int8;
    if (p.math != Math::narrow)
      return cfg.math == p.math || (cfg.math == Math::fp8 && p.math == Math::fp8_fast);
    if (cfg.math == Math::narrow_fp4) return p.a.type == TILEWRIGHT_BF16 && p.b.type == TILEWRIGHT_E2M1;
    return cfg.dequantizes() || cfg.scaled() || cfg.math == Math::bits16;
  }

  // `capability` is the GPU's, such as 90 for 9.0.
  Support supports(const ProblemTraits& p, int capability) const {
    if (!multiplies(p)) return {"it is for other types, or another precision"};
    if (const Support support = runs_on(capability); !support) return support;
    if (p.needs_wgrad() && !cfg.wgrad && cfg.form != Form::fma)
      return {"it takes neither block1x128 scales, nor block scales with groups along K"};
    if (p.scaled_by_blocks() && p.swiglu && p.columns() % scale_span != 0)
      return {"it shares a block scale among a run of columns, and SwiGLU's second half starts within one"};
    if (cfg.dequantizes() && cfg.swapped())
      return only_if(is_mx(p, p.b) || is_nvfp4(p, p.b), "it is for MXFP4 and NVFP4");
    return cfg.scaled() ? supports_scaled_formats(p) : Support{};
  }

  static bool is_mx(const ProblemTraits& p, const OperandTraits& operand) {
    return operand.scales != ScaleForm::none && operand.scale_type == TILEWRIGHT_UE8M0 && p.scale_span == 32;
  }
  static bool is_nvfp4(const ProblemTraits& p, const OperandTraits& operand) {
    return operand.scales != ScaleForm::none && operand.scale_type == TILEWRIGHT_UE4M3 && p.scale_span == 16;
  }

  Support runs_on(int capability) const {
    switch (cfg.family()) {
      case Family::fma: return {};
      case Family::sm80: return only_if(capability >= 80, "it needs Ampere or a later GPU");
      case Family::sm90: return only_if(capability == 90, "it needs wgmma, which only Hopper has");
      case Family::sm120:
        if (cfg.scaled())
          return only_if(capability / 10 == 12, "it needs the block-scaled mma.sync of SM120");
        return only_if(capability / 10 == 12 || capability == 90, "it is built for SM120 and Hopper");
      case Family::sm100:
      case Family::sm107: break;
    }
    if (capability / 10 != 10) return {"it needs tensor memory, which datacenter Blackwell and Rubin have"};
    return only_if(!cfg.wide_k || capability == 107, "it needs Rubin");
  }

  // Whether the block-scaled MMAs take the operands as they are.
  Support supports_scaled_formats(const ProblemTraits& p) const {
    const bool mx = is_mx(p, p.a) && is_mx(p, p.b), nvfp4 = is_nvfp4(p, p.a) && is_nvfp4(p, p.b);
    const int a_bits = bits_of(p.a.type), b_bits = bits_of(p.b.type);
    if (cfg.family() == Family::sm120) {
      const bool fits = a_bits == cfg.a_bits() && b_bits == cfg.b_bits();
      if (cfg.math == Math::scaled4) return only_if(fits && (mx || nvfp4), "it is for MXFP4 and NVFP4");
      return only_if(fits && mx,
                     cfg.math == Math::scaled8 ? "it is for MXFP8" : "it is for MXFP8 times MXFP4");
    }
    if (p.a.scales == ScaleForm::none || p.b.scales == ScaleForm::none || p.a.scale_type != p.b.scale_type)
      return {"it needs MX or NVFP4 scales of one type on both operands"};
    if (cfg.math == Math::scaled4) {
      if (a_bits != 4 || b_bits != 4) return {"it is for FP4 times FP4"};
      return only_if(p.a.scale_type == TILEWRIGHT_UE8M0 || nvfp4 || cfg.wide_k,
                     "ue5m3 scales, and ue4m3 ones for 32 elements, need Rubin's MMAs");
    }
    if (!mx) return {"it needs a ue8m0 scale for each 32 elements"};
    return only_if((a_bits == 8 && b_bits == 8) || !cfg.wide_k, "its wide MMA takes only FP8");
  }
};

template <KernelConfig cfg>
inline constexpr MainloopTraits mainloop_traits{cfg};

}  // namespace tilewright::gemm_detail
