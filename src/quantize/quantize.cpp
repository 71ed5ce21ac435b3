// The functions of <tilewright/quantize.h>.
#include <tilewright/quantize.h>

#include <span>

#include "gemm/boundary.hpp"
#include "gemm/problem.hpp"
#include "gemm/validate.hpp"

namespace tilewright::gemm_detail {
namespace {

using QuantizeRequest = tilewright_quantize_problem;
enum class Direction : std::uint8_t { narrowing, widening };

void check_side(std::int32_t side) {
  if (side != TILEWRIGHT_SIDE_A && side != TILEWRIGHT_SIDE_B)
    invalid("side = {} is not a tilewright_side", side);
}

// As (rows, K), for either side.
tilewright_matrix along_k(const tilewright_matrix& matrix, std::int32_t side) {
  const bool is_a = side == TILEWRIGHT_SIDE_A;
  return {matrix.data, is_a ? matrix.row_stride : matrix.column_stride,
          is_a ? matrix.column_stride : matrix.row_stride, matrix.batch_stride, matrix.type};
}

// Element (row, k) has scale (row >> row_shift, k >> k_shift).
struct Shifts {
  int row_shift, k_shift;
};

Shifts shifts_of(const QuantizeRequest& p) {
  switch (p.scaling) {
    case TILEWRIGHT_SCALE_TENSOR: return {all_shift, all_shift};
    case TILEWRIGHT_SCALE_ROW: return {each_shift, all_shift};
    case TILEWRIGHT_SCALE_BLOCK128:
      return {p.side == TILEWRIGHT_SIDE_A ? each_shift : block_shift, block_shift};
    case TILEWRIGHT_SCALE_BLOCK1X128: return {each_shift, block_shift};
    case TILEWRIGHT_SCALE_MX: return {each_shift, 5};
    case TILEWRIGHT_SCALE_NVFP4: return {each_shift, 4};
    default: invalid("scaling = {}; it must be tensor, row, block128, block1x128, mx or nvfp4", p.scaling);
  }
}

// In the problem's own orientation.
QuantizeJob job_of(const QuantizeRequest& p) {
  const auto scales_along = [](std::int64_t extent, int shift) {
    return shift == all_shift ? 1 : static_cast<int>((extent + (1 << shift) - 1) >> shift);
  };
  auto [row_shift, column_shift] = shifts_of(p);
  if (p.side == TILEWRIGHT_SIDE_B) std::swap(row_shift, column_shift);
  return {p.input,
          p.output,
          p.scales.matrix,
          static_cast<int>(p.rows),
          static_cast<int>(p.columns),
          static_cast<int>(p.batch),
          row_shift,
          column_shift,
          scales_along(p.rows, row_shift),
          scales_along(p.columns, column_shift)};
}

void transpose(QuantizeJob& job) {
  for (tilewright_matrix* matrix : {&job.input, &job.output, &job.scales})
    std::swap(matrix->row_stride, matrix->column_stride);
  std::swap(job.rows, job.columns);
  std::swap(job.row_shift, job.column_shift);
  std::swap(job.scale_rows, job.scale_columns);
}

Conversion conversion_of(const QuantizeRequest& p, Direction direction) {
  const bool is_a = p.side == TILEWRIGHT_SIDE_A, narrowing = direction == Direction::narrowing;
  const tilewright_matrix narrow = along_k(narrowing ? p.output : p.input, p.side),
                          scales = along_k(p.scales.matrix, p.side);
  const auto [row_shift, k_shift] = shifts_of(p);
  Conversion job{{narrow.data, narrow.row_stride, narrow.column_stride, narrow.batch_stride,
                  static_cast<int>(is_a ? p.rows : p.columns), static_cast<int>(is_a ? p.columns : p.rows),
                  static_cast<int>(p.batch), narrow.type, Rounding::none, false, false, false},
                 along_k(narrowing ? p.input : p.output, p.side),
                 scales,
                 row_shift,
                 k_shift};
  if (is_vector_scaling(p.scaling)) {
    job.narrow.scales = vector_scales(scales, p.scaling);
    job.f32_scales = along_k(p.tensor_scale, p.side);
    job.row_shift = job.k_shift = all_shift;
  }
  return job;
}

// Threads must not write elements that share a byte, unless they are neighbours along K.
void check_packed_output(const QuantizeRequest& p) {
  const bool is_a = p.side == TILEWRIGHT_SIDE_A;
  const tilewright_matrix output = along_k(p.output, p.side);
  const int bits = bits_of(output.type);
  if (bits == 8) return;
  if ((is_a ? p.columns : p.rows) > 1 && output.column_stride != 1) {
    unsupported("output.{}_stride = {}; {} is packed along k, so it must be 1", is_a ? "column" : "row",
                output.column_stride, name_of(output.type));
  }
  const int per_group = bits == 4 ? 2 : 4;
  const auto check_stride = [&](std::string_view name, std::int64_t extent, std::int64_t stride) {
    if (extent > 1 && stride % per_group != 0)
      unsupported("output.{}_stride = {} is not whole bytes; for {} it must be a multiple of {}", name,
                  stride, name_of(output.type), per_group);
  };
  check_stride(is_a ? "row" : "column", is_a ? p.rows : p.columns, output.row_stride);
  check_stride("batch", p.batch, output.batch_stride);
}

void check_description(const QuantizeRequest& p, Direction direction) {
  check_extent("rows", p.rows);
  check_extent("columns", p.columns);
  check_extent("batch", p.batch);
  check_side(p.side);
  const QuantizeJob job = job_of(p);
  check_type("input", p.input.type);
  check_type("output", p.output.type);
  const bool narrowing = direction == Direction::narrowing, vectors = is_vector_scaling(p.scaling);
  const std::int32_t wide = (narrowing ? p.input : p.output).type,
                     narrow = (narrowing ? p.output : p.input).type;
  if (!is_wide_float(wide))
    unsupported("{}.type = {}; it must be bf16, f16 or f32", narrowing ? "input" : "output", name_of(wide));
  if (narrowing && !vectors && !is_fp8(narrow))
    unsupported("output.type = {}; it must be e4m3 or e5m2, unless scaling is mx or nvfp4", name_of(narrow));
  if (!is_narrow(narrow))
    unsupported("{}.type = {}; it must be FP8, FP6 or FP4", narrowing ? "output" : "input", name_of(narrow));
  check_scale_shape("scales", p.scales, p.scaling, job.scale_rows, job.scale_columns);
  check_tensor_scale("tensor_scale", p.tensor_scale);
  if (p.tensor_scale.data != nullptr &&
      (!vectors || (narrowing && p.scales.matrix.type == TILEWRIGHT_UE8M0))) {
    invalid("tensor_scale is for ue4m3 and ue5m3 scales, but scales.matrix.type = {}",
            name_of(p.scales.matrix.type));
  }
  if (narrowing) check_packed_output(p);
}

void convert(const QuantizeRequest& p, const tilewright_options& options, Direction direction) {
  check_description(p, direction);
  const Footprint all[] = {
      {"output", p.output, p.rows, p.columns, p.batch},
      {"scales.matrix", p.scales.matrix, p.scales.rows, p.scales.columns, p.batch},
      {"tensor_scale", p.tensor_scale, 1, 1, p.tensor_scale.data == nullptr ? 0 : p.batch},
      {"input", p.input, p.rows, p.columns, p.batch}};
  const auto written = std::span(all).first(direction == Direction::narrowing ? 3 : 1);
  for (const Footprint& each : written) each.require_distinct_elements();
  const CurrentDevice device(options.device);
  for (const Footprint& each : all) check_pointer(each, *device);
  for (const Footprint& each : written) {
    for (const Footprint& other : all) {
      if (&other != &each) check_apart(each, other);
    }
  }
  if (std::ranges::all_of(written, &Footprint::empty)) return;

  if (direction == Direction::widening) return launch_dequantize(conversion_of(p, direction), options.stream);
  if (is_vector_scaling(p.scaling))
    return launch_quantize_vectors(conversion_of(p, direction), options.stream);
  QuantizeJob job = job_of(p);
  if (p.rows > 1 && (p.columns == 1 || p.input.row_stride < p.input.column_stride)) transpose(job);
  launch_quantize(job, options.stream);
}

void pack(const tilewright_pack_problem& p, const tilewright_options& options) {
  const tilewright_scales& s = p.scales;
  check_extent("scales.rows", s.rows);
  check_extent("scales.columns", s.columns);
  check_extent("batch", p.batch);
  check_side(p.side);
  if (p.reserved != 0) invalid("reserved = {}; it must be 0", p.reserved);
  check_scale_shape("scales", s, TILEWRIGHT_SCALE_MX, s.rows, s.columns);
  if (reinterpret_cast<std::uintptr_t>(p.packed) % 16 != 0)
    invalid("packed = {} is not a multiple of 16", p.packed);
  const auto rows = static_cast<int>(p.side == TILEWRIGHT_SIDE_A ? s.rows : s.columns);
  const auto count = static_cast<int>(p.side == TILEWRIGHT_SIDE_A ? s.columns : s.rows);
  const std::int64_t bytes = tilewright_packed_scales_bytes(rows, count);
  const Footprint plain("scales.matrix", s.matrix, s.rows, s.columns, p.batch);
  const Footprint packed("packed", {p.packed, 0, 1, bytes, s.matrix.type}, 1, bytes, p.batch);
  const CurrentDevice device(options.device);
  check_pointer(plain, *device);
  check_pointer(packed, *device);
  check_apart(packed, plain);
  if (packed.empty()) return;
  launch_pack_scales({vector_scales(along_k(s.matrix, p.side), TILEWRIGHT_SCALE_MX), p.packed, rows, count,
                      static_cast<int>(p.batch)},
                     options.stream);
}

}  // namespace
}  // namespace tilewright::gemm_detail

using namespace tilewright::gemm_detail;

tilewright_status tilewright_quantize(const tilewright_quantize_problem* problem,
                                      const tilewright_options* options) {
  return guarded(
      [&] { convert(checked("problem", problem), options_or_defaults(options), Direction::narrowing); });
}

tilewright_status tilewright_dequantize(const tilewright_quantize_problem* problem,
                                        const tilewright_options* options) {
  return guarded(
      [&] { convert(checked("problem", problem), options_or_defaults(options), Direction::widening); });
}

tilewright_status tilewright_pack_scales(const tilewright_pack_problem* problem,
                                         const tilewright_options* options) {
  return guarded([&] { pack(checked("problem", problem), options_or_defaults(options)); });
}
