#include "gemm/validate.hpp"

#include <tilewright/quantize.h>

#include <optional>

#include "gemm/failure.hpp"

namespace tilewright::gemm_detail {
namespace {

using Request = tilewright_gemm_problem;

std::int64_t blocks_of(std::int64_t extent) { return (extent + 127) / 128; }
std::int64_t output_columns(const Request& p) { return p.activation == TILEWRIGHT_SWIGLU ? p.n / 2 : p.n; }

void check_choice(std::string_view name, std::int32_t value, std::int32_t last,
                  std::string_view enumeration) {
  if (value < 0 || value > last) invalid("{} = {} is not a {}", name, value, enumeration);
}

void check_addend_type(std::string_view name, std::int32_t type, std::int32_t d_type) {
  check_type(name, type);
  if (d_type == TILEWRIGHT_INT32 ? type != TILEWRIGHT_INT32 : !is_wide_float(type)) {
    unsupported("{}.type = {} with d.type = {}; it must be {}", name, name_of(type), name_of(d_type),
                d_type == TILEWRIGHT_INT32 ? "int32" : "bf16, f16 or f32");
  }
}

void check_types(const Request& p) {
  check_type("a", p.a.type);
  check_type("b", p.b.type);
  check_type("d", p.d.type);
  const bool same = p.a.type == p.b.type && (is_wide_float(p.a.type) || p.a.type == TILEWRIGHT_INT8);
  if (!same && !(is_narrow(p.b.type) && (is_narrow(p.a.type) || p.a.type == TILEWRIGHT_BF16))) {
    unsupported(
        "a.type = {} with b.type = {}; both must be bf16, f16, f32 or int8, or else b is FP8, FP6 or FP4 and "
        "a is any of those or bf16",
        name_of(p.a.type), name_of(p.b.type));
  }
  if (!is_wide_float(p.d.type) && !is_fp8(p.d.type) && p.d.type != TILEWRIGHT_INT32)
    unsupported("d.type = {}; it must be bf16, f16, f32, FP8 or int32", name_of(p.d.type));
  if (p.d.type == TILEWRIGHT_INT32 && p.a.type != TILEWRIGHT_INT8)
    unsupported("d.type = int32 needs int8 operands, not {}", name_of(p.a.type));
  if (p.beta != 0) check_addend_type("c", p.c.type, p.d.type);
  if (p.bias.data != nullptr) check_addend_type("bias", p.bias.type, p.d.type);
  const bool fast = p.precision == TILEWRIGHT_PRECISION_FAST;
  if (p.precision != TILEWRIGHT_PRECISION_DEFAULT &&
      !(fast ? is_fp8(p.a.type) : p.a.type == TILEWRIGHT_F32)) {
    unsupported("precision = {} is for {} operands, but a.type = {}", p.precision, fast ? "FP8" : "f32",
                name_of(p.a.type));
  }
}

void check_vector_scales(const Request& p) {
  const std::string_view scaling = p.scaling == TILEWRIGHT_SCALE_MX ? "mx" : "nvfp4";
  if (!is_narrow(p.b.type))
    unsupported("scaling = {} needs b in FP8, FP6 or FP4, but b.type = {}", scaling, name_of(p.b.type));
  if (p.grouping == TILEWRIGHT_GROUP_DEPTH)
    unsupported("scaling = {} with groups along k; use block1x128, whose blocks groups may share", scaling);
  const std::int64_t count = count_vector_scales(p.scaling, p.k);
  check_scale_shape("scale_b", p.scale_b, p.scaling, count, p.n);
  if (has_scale_a(p)) {
    check_scale_shape("scale_a", p.scale_a, p.scaling, p.m, count);
  } else if (p.scale_a.matrix.data != nullptr) {
    invalid("scale_a is given, but with scaling = {} a bf16 a has none", scaling);
  }
  check_tensor_scale("tensor_scale_a", p.tensor_scale_a);
  check_tensor_scale("tensor_scale_b", p.tensor_scale_b);
}

void check_scales(const Request& p) {
  if (!is_vector_scaling(p.scaling)) {
    if (p.tensor_scale_a.data != nullptr || p.tensor_scale_b.data != nullptr)
      invalid("tensor_scale_a and tensor_scale_b are for mx and nvfp4, but scaling = {}", p.scaling);
    if (p.packed_scale_a != 0 || p.packed_scale_b != 0)
      invalid("packed_scale_a and packed_scale_b are for mx and nvfp4, but scaling = {}", p.scaling);
  }
  if (is_vector_scaling(p.scaling)) {
    check_vector_scales(p);
  } else if (is_block_scaling(p.scaling)) {
    const bool by_column = p.scaling == TILEWRIGHT_SCALE_BLOCK1X128;
    if (!is_fp8(p.a.type) || !is_fp8(p.b.type)) {
      unsupported("scaling = {} needs FP8 operands, but a.type = {} and b.type = {}",
                  by_column ? "block1x128" : "block128", name_of(p.a.type), name_of(p.b.type));
    }
    check_scale_shape("scale_a", p.scale_a, p.scaling, p.m, blocks_of(p.k));
    check_scale_shape("scale_b", p.scale_b, p.scaling, blocks_of(p.k), by_column ? p.n : blocks_of(p.n));
  } else if (p.scaling != TILEWRIGHT_UNSCALED) {
    const bool by_row = p.scaling == TILEWRIGHT_SCALE_ROW;
    check_scale_shape("scale_a", p.scale_a, p.scaling, by_row ? p.m : 1, 1);
    check_scale_shape("scale_b", p.scale_b, p.scaling, 1, by_row ? p.n : 1);
  }
  if (p.output_scaling == TILEWRIGHT_UNSCALED) return;
  if (!is_fp8(p.d.type)) {
    unsupported("output_scaling = {} needs an FP8 d, but d.type = {}", p.output_scaling, name_of(p.d.type));
  }
  if (p.output_scaling > TILEWRIGHT_SCALE_BLOCK128)
    unsupported("output_scaling = {} must be tensor or block128; quantize d in a second call",
                p.output_scaling);
  if (p.output_scaling == TILEWRIGHT_SCALE_ROW) {
    unsupported("output_scaling = row needs whole rows before it can store any; quantize d in a second call");
  }
  const bool blocks = p.output_scaling == TILEWRIGHT_SCALE_BLOCK128;
  check_scale_shape("scale_d", p.scale_d, p.output_scaling, blocks ? p.m : 1,
                    blocks ? blocks_of(output_columns(p)) : 1);
}

// Of the arguments that the problem uses.
struct Footprints {
  std::optional<Footprint> d, scale_d, c, a, b, bias, scale_a, scale_b, tensor_scale_a, tensor_scale_b,
      offsets;

  explicit Footprints(const Request& p) {
    const std::int64_t batches_of_rows =
        p.grouping == TILEWRIGHT_GROUP_ROWS ? std::min<std::int64_t>(p.batch, 1) : p.batch;
    d.emplace("d", p.d, p.m, output_columns(p), batches_of_rows);
    if (d->empty()) return;
    const std::int64_t a_batches = p.grouping == TILEWRIGHT_UNGROUPED ? p.batch : 1;
    const std::int64_t b_batches = p.grouping == TILEWRIGHT_GROUP_DEPTH ? 1 : p.batch;
    const auto scales = [](std::string_view name, const tilewright_scales& s, std::int64_t batches) {
      return Footprint(name, s.matrix, s.rows, s.columns, batches);
    };
    const auto packed = [&](std::string_view name, const tilewright_matrix& s, std::int64_t extent,
                            std::int64_t batches) {
      return Footprint(name, {s.data, 0, 1, s.batch_stride, s.type}, 1,
                       tilewright_packed_scales_bytes(extent, count_vector_scales(p.scaling, p.k)), batches);
    };
    a.emplace("a", p.a, p.m, p.k, a_batches);
    b.emplace("b", p.b, p.k, p.n, b_batches);
    if (p.beta != 0) c.emplace("c", p.c, p.m, p.n, batches_of_rows);
    if (p.bias.data != nullptr) bias.emplace("bias", p.bias, 1, p.n, p.batch);
    if (has_scale_a(p)) {
      scale_a = p.packed_scale_a != 0 ? packed("scale_a.matrix", p.scale_a.matrix, p.m, a_batches)
                                      : scales("scale_a.matrix", p.scale_a, a_batches);
    }
    if (p.scaling != TILEWRIGHT_UNSCALED) {
      scale_b = p.packed_scale_b != 0 ? packed("scale_b.matrix", p.scale_b.matrix, p.n, b_batches)
                                      : scales("scale_b.matrix", p.scale_b, b_batches);
    }
    if (p.tensor_scale_a.data != nullptr)
      tensor_scale_a.emplace("tensor_scale_a", p.tensor_scale_a, 1, 1, a_batches);
    if (p.tensor_scale_b.data != nullptr)
      tensor_scale_b.emplace("tensor_scale_b", p.tensor_scale_b, 1, 1, b_batches);
    if (p.output_scaling != TILEWRIGHT_UNSCALED)
      scale_d = scales("scale_d.matrix", p.scale_d, batches_of_rows);
    if (p.grouping != TILEWRIGHT_UNGROUPED) {
      offsets.emplace("offsets",
                      tilewright_matrix{const_cast<std::int32_t*>(p.offsets), 0, 1, 0, TILEWRIGHT_INT32}, 1,
                      p.batch, 1);
    }
  }

  auto all() const {
    return std::array{
        &d, &scale_d, &c, &a, &b, &bias, &scale_a, &scale_b, &tensor_scale_a, &tensor_scale_b, &offsets};
  }
};

// Each element of C is then read by the very thread that goes on to write it.
bool c_is_d(const Request& p) {
  const bool batched = p.batch > 1 && p.grouping != TILEWRIGHT_GROUP_ROWS;
  return p.c.data == p.d.data && p.c.type == p.d.type && p.activation != TILEWRIGHT_SWIGLU &&
         (p.m == 1 || p.c.row_stride == p.d.row_stride) &&
         (p.n == 1 || p.c.column_stride == p.d.column_stride) &&
         (!batched || p.c.batch_stride == p.d.batch_stride);
}

}  // namespace

void check_type(std::string_view name, std::int32_t type) {
  if (bits_of(type) == 0) invalid("{}.type = {} is not a tilewright_type", name, type);
}

void check_extent(std::string_view name, std::int64_t value) {
  if (value < 0) invalid("{} = {} is negative", name, value);
  if (value > largest_extent) unsupported("{} = {} is above the limit of {}", name, value, largest_extent);
}

void check_scale_shape(std::string_view name, const tilewright_scales& scales, std::int32_t scaling,
                       std::int64_t rows, std::int64_t columns) {
  if (scales.rows != rows || scales.columns != columns) {
    invalid("{} has shape ({},{}); this scaling needs ({},{})", name, scales.rows, scales.columns, rows,
            columns);
  }
  if (is_vector_scaling(scaling) ? !is_scale_type(scales.matrix.type)
                                 : scales.matrix.type != TILEWRIGHT_F32) {
    invalid("{}.matrix.type = {}; {}", name, name_of(scales.matrix.type),
            is_vector_scaling(scaling) ? "mx and nvfp4 scales are ue8m0, ue4m3 or ue5m3" : "scales are f32");
  }
}

void check_tensor_scale(std::string_view name, const tilewright_matrix& scale) {
  if (scale.data != nullptr && scale.type != TILEWRIGHT_F32)
    invalid("{}.type = {}; it must be f32", name, name_of(scale.type));
}

void check_pointer(const Footprint& footprint, const Device& device) {
  if (footprint.empty()) return;
  if (footprint.data() == nullptr) invalid("{} is a null pointer", footprint.name());
  device.check_pointer(footprint.name(), footprint.data());
}

void check_apart(const Footprint& written, const Footprint& other) {
  if (written.overlaps(other)) {
    invalid("{} = {} is written, and overlaps {} = {}", written.name(), written.data(), other.name(),
            other.data());
  }
}

Footprint workspace_footprint(const tilewright_options& options) {
  const auto bytes = static_cast<std::int64_t>(options.workspace == nullptr ? 0 : options.workspace_bytes);
  if (bytes < 0 || bytes > std::int64_t{1} << 48)
    invalid("workspace_bytes = {} reaches beyond any memory", options.workspace_bytes);
  return {"workspace", {options.workspace, 0, 1, 0, TILEWRIGHT_INT8}, 1, bytes, 1};
}

void check_description(const Request& p) {
  check_extent("m", p.m);
  check_extent("n", p.n);
  check_extent("k", p.k);
  check_extent("batch", p.batch);
  check_choice("precision", p.precision, TILEWRIGHT_PRECISION_FAST, "tilewright_precision");
  check_choice("scaling", p.scaling, TILEWRIGHT_SCALE_BLOCK1X128, "tilewright_scaling");
  check_choice("output_scaling", p.output_scaling, TILEWRIGHT_SCALE_BLOCK1X128, "tilewright_scaling");
  check_choice("grouping", p.grouping, TILEWRIGHT_GROUP_DEPTH, "tilewright_grouping");
  if (p.offsets != nullptr && p.grouping == TILEWRIGHT_UNGROUPED) {
    invalid("offsets = {} is given, but grouping does not say what the groups split", fmt::ptr(p.offsets));
  }
  check_types(p);
  check_epilogue_arguments(p, Refuse{});
  check_scales(p);
  const Footprints footprints(p);
  footprints.d->require_distinct_elements();
  if (footprints.scale_d && p.output_scaling == TILEWRIGHT_SCALE_BLOCK128)
    footprints.scale_d->require_distinct_elements();
}

void check_memory(const Request& p, bool stores_d, const tilewright_options& options, const Device& device) {
  Footprints footprints(p);
  if (!stores_d) footprints.d.reset();
  const Footprint workspace = workspace_footprint(options);
  check_pointer(workspace, device);
  for (const auto* each : footprints.all()) {
    if (*each) check_pointer(**each, device);
  }
  for (const auto* each : footprints.all()) {
    if (!*each) continue;
    check_apart(workspace, **each);
    if (each == &footprints.d || !stores_d) continue;
    if (each != &footprints.c || !c_is_d(p)) check_apart(*footprints.d, **each);
    if (each != &footprints.scale_d && p.output_scaling == TILEWRIGHT_SCALE_BLOCK128)
      check_apart(*footprints.scale_d, **each);
  }
}

}  // namespace tilewright::gemm_detail
