// Refuses a malformed problem, with the name and value of the argument at fault.
#pragma once

#include "gemm/device.hpp"
#include "gemm/overlap.hpp"

namespace tilewright::gemm_detail {

// Sizes, types, modes, shapes and strides. It ignores whether pointers are null, as queries must.
void check_description(const tilewright_gemm_problem& problem);

// For a call that will run: every pointer is the device's, and nothing that is written overlaps anything
// else.
void check_memory(const tilewright_gemm_problem& problem, bool stores_d, const tilewright_options& options,
                  const Device& device);

Footprint workspace_footprint(const tilewright_options& options);
void check_pointer(const Footprint& footprint, const Device& device);
void check_apart(const Footprint& written, const Footprint& other);

// The largest of m, n, k and batch. Coordinates are 32-bit, and tiles overhang.
inline constexpr std::int64_t largest_extent = (std::int64_t{1} << 31) - 65536;
void check_extent(std::string_view name, std::int64_t value);

void check_type(std::string_view name, std::int32_t type);
inline bool is_fp8(std::int32_t type) { return type == TILEWRIGHT_E4M3 || type == TILEWRIGHT_E5M2; }
inline bool is_wide_float(std::int32_t type) { return type >= TILEWRIGHT_BF16 && type <= TILEWRIGHT_F32; }

inline bool is_narrow(std::int32_t type) {
  return is_fp8(type) || (type >= TILEWRIGHT_E2M1 && type <= TILEWRIGHT_E3M2);
}
inline bool is_scale_type(std::int32_t type) { return type >= TILEWRIGHT_UE8M0 && type <= TILEWRIGHT_UE5M3; }
inline bool is_block_scaling(std::int32_t scaling) {
  return scaling == TILEWRIGHT_SCALE_BLOCK128 || scaling == TILEWRIGHT_SCALE_BLOCK1X128;
}
inline bool is_vector_scaling(std::int32_t scaling) {
  return scaling == TILEWRIGHT_SCALE_MX || scaling == TILEWRIGHT_SCALE_NVFP4;
}
// How many MX or NVFP4 scales cover `depth` elements.
inline std::int64_t count_vector_scales(std::int32_t scaling, std::int64_t depth) {
  return scaling == TILEWRIGHT_SCALE_MX ? (depth + 31) / 32 : (depth + 15) / 16;
}

// Whether it has a narrow B, and is more than FP8's own tensor-core instructions can do.
inline bool is_narrow_product(const tilewright_gemm_problem& p) {
  return is_narrow(p.b.type) && (is_vector_scaling(p.scaling) || !is_fp8(p.a.type) || !is_fp8(p.b.type));
}
inline bool has_scale_a(const tilewright_gemm_problem& p) {
  return is_vector_scaling(p.scaling) ? is_narrow(p.a.type) : p.scaling != TILEWRIGHT_UNSCALED;
}

// Refuses scales that are not of this shape, and of a type that suits the scaling.
void check_scale_shape(std::string_view name, const tilewright_scales& scales, std::int32_t scaling,
                       std::int64_t rows, std::int64_t columns);
// Refuses a scale of a whole matrix that is not f32.
void check_tensor_scale(std::string_view name, const tilewright_matrix& scale);

}  // namespace tilewright::gemm_detail
