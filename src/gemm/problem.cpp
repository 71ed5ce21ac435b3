#include "gemm/problem.hpp"

#include <tilewright/quantize.h>

#include <algorithm>
#include <utility>

#include "gemm/validate.hpp"

namespace tilewright::gemm_detail {
namespace {

using Request = tilewright_gemm_problem;

bool all_multiples(std::int64_t of_bytes, const void* data, int element_bits, std::int64_t first,
                   std::int64_t second) {
  return reinterpret_cast<std::uintptr_t>(data) % of_bytes == 0 &&
         ((first * element_bits | second * element_bits) & (8 * of_bytes - 1)) == 0;
}

// `rows` and `columns` are the extents along the two strides.
Access access_of(const tilewright_matrix& view, int rows, int columns, int batches) {
  const int bits = bits_of(view.type);
  const auto aligned = [&](int extent, std::int64_t stride) {
    constexpr std::int64_t most = std::int64_t{1} << 37;
    return (extent == 1 || stride > 0) && (batches == 1 || view.batch_stride > 0) && stride < most &&
           view.batch_stride < most &&
           all_multiples(bits < 8 ? 32 : 16, view.data, bits, stride, view.batch_stride);
  };
  const bool rows_run = view.column_stride == 1 || columns == 1;
  const bool columns_run = view.row_stride == 1 || rows == 1;
  if (rows_run && aligned(rows, view.row_stride)) return Access::along_rows;
  if (columns_run && aligned(columns, view.column_stride)) return Access::along_columns;
  return view.column_stride == 1 ? Access::unaligned_rows
         : view.row_stride == 1  ? Access::unaligned_columns
                                 : Access::scattered;
}

ScaleForm form_of(const VectorScales& scales, int depth) {
  if (scales.data == nullptr) return ScaleForm::none;
  if (scales.packed)
    return all_multiples(16, scales.data, 8, 0, scales.batch_stride) ? ScaleForm::packed
                                                                     : ScaleForm::scattered;
  const bool words = scales.k_stride == 1 && (((depth - 1) >> scales.shift) + 1) % 4 == 0 &&
                     all_multiples(4, scales.data, 8, scales.row_stride, scales.batch_stride);
  return words ? ScaleForm::words : ScaleForm::scattered;
}

OperandTraits traits_of(const Operand& operand) {
  const tilewright_matrix view{const_cast<void*>(operand.data), operand.row_stride, operand.k_stride,
                               operand.batch_stride, operand.type};
  const std::int64_t pitch =
      std::max(operand.row_stride, operand.k_stride) % 1024 * bits_of(operand.type) / 8 | 128;
  return {access_of(view, operand.rows, operand.depth, operand.batches),
          static_cast<std::uint8_t>(operand.type), form_of(operand.scales, operand.depth),
          static_cast<std::uint8_t>(operand.scales.type), static_cast<std::uint16_t>(pitch & -pitch)};
}

// Of the vectors that D consists of, along whichever mode is contiguous.
int vector_width(const tilewright_matrix& d, int rows, int columns) {
  const int bytes = bits_of(d.type) / 8;
  int width = 8;
  while (width > 1 && !holds_vectors(d, columns, bytes, width) &&
         !holds_vectors(transposed(d), rows, bytes, width))
    width /= 2;
  return width;
}

bool has_paired_inputs(const EpilogueArguments& e) {
  const auto in_pairs = [&](const tilewright_matrix& matrix) {
    return matrix.data == nullptr || (bits_of(matrix.type) == 16 && holds_vectors(matrix, e.columns, 2, 2));
  };
  return e.row_scale.data == nullptr && in_pairs(e.c) && in_pairs(e.bias);
}

Math math_of(const Request& p) {
  if (is_narrow_product(p)) return Math::narrow;
  if (p.a.type == TILEWRIGHT_INT8) return Math::int8;
  if (p.a.type == TILEWRIGHT_F32) {
    return p.precision == TILEWRIGHT_PRECISION_TF32     ? Math::tf32
           : p.precision == TILEWRIGHT_PRECISION_TF32X3 ? Math::tf32x3
                                                        : Math::f32;
  }
  if (!is_fp8(p.a.type)) return Math::bits16;
  // Block scales move every step's sum into f32 anyway; and a fast kernel's bits are not the others'.
  const bool fast =
      p.precision == TILEWRIGHT_PRECISION_FAST && !is_block_scaling(p.scaling) && p.batch_invariant == 0;
  return fast ? Math::fp8_fast : Math::fp8;
}

// `view` is (rows, k).
Operand operand_of(const tilewright_matrix& view, std::int64_t rows, int depth, std::int64_t batches,
                   Math math) {
  const Rounding rounding = math == Math::tf32     ? Rounding::tf32
                            : math == Math::tf32x3 ? Rounding::split
                                                   : Rounding::none;
  return {view.data,
          view.row_stride,
          view.column_stride,
          view.batch_stride,
          static_cast<int>(rows),
          depth,
          view.batch_stride == 0 ? 1 : static_cast<int>(batches),
          view.type,
          rounding,
          false,
          false};
}

// `view` is (rows, scales of a row), of which there are `count`.
void attach_scales(Operand& operand, const tilewright_matrix& view, std::int64_t count, std::int64_t batches,
                   int scaling, bool packed) {
  operand.scales = vector_scales(view, scaling);
  if (packed) operand.scales = packed_at(view.data, operand.scales, count, view.batch_stride);
  if (view.batch_stride != 0) operand.batches = static_cast<int>(batches);
}

}  // namespace

VectorScales vector_scales(const tilewright_matrix& view, int scaling) {
  return {static_cast<const std::uint8_t*>(view.data),
          view.row_stride,
          view.column_stride,
          view.batch_stride,
          view.type,
          static_cast<std::uint8_t>(scaling == TILEWRIGHT_SCALE_MX ? 5 : 4),
          false};
}

VectorScales packed_at(const void* data, const VectorScales& like, std::int64_t count,
                       std::int64_t batch_stride) {
  return {static_cast<const std::uint8_t*>(data),
          tilewright_packed_scales_bytes(1, count),
          tilewright_packed_scales_bytes(1, 1),
          batch_stride,
          like.type,
          like.shift,
          true};
}

Problem lower(const Request& p) {
  const std::int64_t a_batches = p.grouping == TILEWRIGHT_UNGROUPED ? p.batch : 1;
  const std::int64_t b_batches = p.grouping == TILEWRIGHT_GROUP_DEPTH ? 1 : p.batch;
  const int depth = p.alpha == 0 ? 0 : static_cast<int>(p.k);  // as in BLAS, A and B are then not read
  const auto scales = [](const tilewright_scales& s, std::int64_t batches) {
    return normalized(s.matrix, s.rows, s.columns, batches);
  };

  Problem problem{{}, math_of(p), p.batch_invariant != 0};
  Arguments& arguments = problem.arguments;
  arguments.epilogue = epilogue_arguments_of(p);
  Schedule& schedule = arguments.schedule;
  schedule.m = static_cast<int>(p.m);
  schedule.n = arguments.epilogue.columns;
  schedule.k = depth;
  schedule.batch = static_cast<int>(p.batch);
  schedule.grouping = static_cast<Grouping>(p.grouping);
  schedule.offsets = p.offsets;
  arguments.a = operand_of(normalized(p.a, p.m, p.k, a_batches), p.m, depth, a_batches, problem.math);
  arguments.b =
      operand_of(transposed(normalized(p.b, p.k, p.n, b_batches)), p.n, depth, b_batches, problem.math);

  if (is_block_scaling(p.scaling)) {
    arguments.scale_b_shift = p.scaling == TILEWRIGHT_SCALE_BLOCK128 ? 7 : 0;
    arguments.block_scales_a = scales(p.scale_a, a_batches);
    arguments.block_scales_b = transposed(scales(p.scale_b, b_batches));
  } else if (is_vector_scaling(p.scaling)) {
    if (has_scale_a(p))
      attach_scales(arguments.a, scales(p.scale_a, a_batches), p.scale_a.columns, a_batches, p.scaling,
                    p.packed_scale_a != 0);
    attach_scales(arguments.b, transposed(scales(p.scale_b, b_batches)), p.scale_b.rows, b_batches, p.scaling,
                  p.packed_scale_b != 0);
  }
  return problem;
}

Problem transposed(const Problem& problem) {
  Problem other = problem;
  Arguments& arguments = other.arguments;
  arguments.epilogue = transposed(arguments.epilogue, arguments.schedule.m);
  std::swap(arguments.schedule.m, arguments.schedule.n);
  std::swap(arguments.a, arguments.b);
  return other;
}

ProblemTraits traits_of(const Problem& problem, bool has_workspace, OperationTraits operation) {
  const Arguments& arguments = problem.arguments;
  const Schedule& s = arguments.schedule;
  const EpilogueArguments& e = arguments.epilogue;
  const int d_batches = s.grouping == Grouping::rows ? 1 : s.batch;
  const auto bytes_if = [](bool used, std::int32_t type) {
    return static_cast<std::uint8_t>(used ? bits_of(type) / 8 : 0);
  };
  ProblemTraits traits{.m = s.m,
                       .n = arguments.b.rows,
                       .k = s.k,
                       .batch = s.batch,
                       .a_batches = arguments.a.batches,
                       .b_batches = arguments.b.batches,
                       .grouping = s.grouping,
                       .scale_span = arguments.b.scales.data == nullptr ? 0 : 1 << arguments.b.scales.shift,
                       .a = traits_of(arguments.a),
                       .b = traits_of(arguments.b),
                       .math = problem.math,
                       .c = access_of(e.c, s.m, s.n, d_batches),
                       .d = access_of(e.d, s.m, s.n, d_batches),
                       .c_bytes = bytes_if(e.c.data != nullptr, e.c.type),
                       .d_bytes = bytes_if(operation.stores_d, e.d.type),
                       .d_vector = static_cast<std::uint8_t>(vector_width(e.d, s.m, s.n)),
                       .operation = operation,
                       .plain = e.plain,
                       .has_paired_inputs = has_paired_inputs(e),
                       .block_columns = static_cast<std::uint8_t>(
                           arguments.block_scales_a.data == nullptr ? 0 : 1 << arguments.scale_b_shift),
                       .swiglu = e.activation == TILEWRIGHT_SWIGLU,
                       .activated = e.activation > TILEWRIGHT_RELU,
                       .block_output = e.output_scaling == TILEWRIGHT_SCALE_BLOCK128,
                       .batch_invariant = problem.batch_invariant,
                       .may_transpose = false,
                       .has_workspace = has_workspace};
  // These tell rows from columns.
  traits.may_transpose =
      !(traits.swiglu || traits.scaled_by_blocks() || traits.block_output || operation.is_present ||
        s.grouping == Grouping::rows || e.d.type == TILEWRIGHT_INT32 || problem.math == Math::narrow);
  return traits;
}

ProblemTraits transposed(ProblemTraits traits) {
  constexpr Access flip[] = {Access::along_columns, Access::along_rows, Access::unaligned_columns,
                             Access::unaligned_rows, Access::scattered};
  std::swap(traits.m, traits.n);
  std::swap(traits.a, traits.b);
  std::swap(traits.a_batches, traits.b_batches);
  for (Access* access : {&traits.c, &traits.d}) *access = flip[static_cast<int>(*access)];
  traits.has_paired_inputs = traits.plain;
  return traits;
}

}  // namespace tilewright::gemm_detail
