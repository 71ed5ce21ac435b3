#include "gemm/suite_row.hpp"

#include <fmt/format.h>

#include <tilewright/gemm/matrix.hpp>

namespace tilewright::gemm_detail {
namespace {

std::string_view narrow_dtype_of(const ProblemTraits& p) {
  const bool is_mx = p.scale_span == 32;
  if (p.scale_span == 0) return {};
  if (p.b.type == TILEWRIGHT_E4M3) return is_mx && p.a.type == TILEWRIGHT_E4M3 ? "mxfp8" : "";
  if (p.b.type != TILEWRIGHT_E2M1) return {};
  if (p.a.type == TILEWRIGHT_E2M1) return is_mx ? "mxfp4" : "nvfp4";
  if (p.a.type == TILEWRIGHT_BF16) return is_mx ? "bf16_mxfp4" : "bf16_nvfp4";
  return is_mx && p.a.type == TILEWRIGHT_E4M3 ? "mxfp8_mxfp4" : "";
}

std::string_view dtype_of(const ProblemTraits& p) {
  const bool is_wide = p.a.type == TILEWRIGHT_F32 || p.math == Math::int8;
  if (p.d_bytes != (is_wide ? 4 : 2)) return {};
  switch (p.math) {
    case Math::bits16: return p.a.type == TILEWRIGHT_BF16 ? "bf16" : "f16";
    case Math::f32: return "f32";
    case Math::tf32: return "tf32";
    case Math::tf32x3: return "tf32x3";
    case Math::int8: return "int8";
    case Math::fp8:
      if (p.scaled_by_blocks()) return p.needs_wgrad() ? "" : "fp8_block";
      return p.has_paired_inputs ? "fp8_tensor" : "fp8_row";
    case Math::narrow: return narrow_dtype_of(p);
    default: return {};
  }
}

// A suite's matrices have no padding, so their sizes decide whether they are aligned.
std::string_view major_of(Access access, int bits, std::int64_t rows, std::int64_t columns) {
  const bool by_rows = access == Access::along_rows || access == Access::unaligned_rows;
  const bool is_aligned = access == Access::along_rows || access == Access::along_columns;
  const bool would_be_aligned = (by_rows ? columns : rows) * bits % (bits < 8 ? 256 : 128) == 0;
  const bool is_one_line = (by_rows ? rows : columns) == 1;
  if (access == Access::scattered || (is_aligned != would_be_aligned && !is_one_line)) return {};
  return by_rows ? "k" : "mn";
}

}  // namespace

std::string suite_row_of(const ProblemTraits& p) {
  const bool is_grouped = p.grouping == Grouping::rows;
  const std::string_view dtype = dtype_of(p), a_major = major_of(p.a.access, bits_of(p.a.type), p.m, p.k),
                         b_major = major_of(p.b.access, bits_of(p.b.type), p.n, p.k);
  if (p.batch_invariant || p.operation.is_present || p.k == 0 || p.grouping == Grouping::depth ||
      dtype.empty() || a_major.empty() || b_major.empty() ||
      major_of(p.d, 8 * p.d_bytes, p.m, p.columns()) != "k" || p.b_batches != p.batch ||
      (!is_grouped && p.a_batches != p.batch))
    return {};
  return fmt::format("{},{},{},{},{},{},{},{},{}", is_grouped ? "grouped" : "gemm", dtype, a_major, b_major,
                     p.batch, p.m, p.n, p.k,
                     p.swiglu        ? "swiglu"
                     : p.c_bytes > 0 ? "residual"
                     : p.activated   ? "bias_gelu"
                                     : "none");
}

}  // namespace tilewright::gemm_detail
