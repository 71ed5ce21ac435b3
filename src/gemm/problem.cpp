#include "gemm/problem.hpp"

#include <tilewright/quantize.h>

#include <algorithm>
#include <utility>

#include "gemm/validate.hpp"

namespace tilewright::gemm_detail {
namespace {

using Request = tilewright_gemm_problem;

void* present(void* pointer) {
  alignas(256) static char stand_in;
  return pointer != nullptr ? pointer : &stand_in;
}

// A stride over a single element means nothing, and must not decide which kernel can run.
std::int64_t stride_over(std::int64_t extent, std::int64_t stride) { return extent > 1 ? stride : 0; }

bool all_multiples(std::int64_t of_bytes, const void* data, int element_bits, std::int64_t first,
                   std::int64_t second) {
  return reinterpret_cast<std::uintptr_t>(data) % of_bytes == 0 &&
         ((first * element_bits | second * element_bits) & (8 * of_bytes - 1)) == 0;
}

View view_of(const tilewright_matrix& matrix, std::int64_t rows, std::int64_t columns, std::int64_t batches) {
  return {present(matrix.data),
          stride_over(rows, matrix.row_stride),
          stride_over(columns, matrix.column_stride),
          stride_over(batches, matrix.batch_stride),
          matrix.type,
          1};
}

View flipped(View view) {
  std::swap(view.row_stride, view.column_stride);
  return view;
}

// Vectors also start at column `second_half`.
void find_run(View& view, int second_half) {
  view.run = 0;  // not even runs of one, whose places assume neighbouring columns
  if (view.data == nullptr || view.column_stride != 1) return;
  const int bits = bits_of(view.type);
  for (const int run : {1, 2, 4}) {
    if (all_multiples(run * bits / 8, view.data, bits, view.row_stride | second_half, view.batch_stride))
      view.run = run;
  }
}

// `rows` and `columns` are the extents along the two strides.
Access access_of(const View& view, int rows, int columns, int batches) {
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
  const View view{const_cast<void*>(operand.data),
                  operand.row_stride,
                  operand.k_stride,
                  operand.batch_stride,
                  operand.type,
                  1};
  const std::int64_t pitch =
      std::max(operand.row_stride, operand.k_stride) % 1024 * bits_of(operand.type) / 8 | 128;
  return {access_of(view, operand.rows, operand.depth, operand.batches),
          static_cast<std::uint8_t>(operand.type), form_of(operand.scales, operand.depth),
          static_cast<std::uint8_t>(operand.scales.type), static_cast<std::uint16_t>(pitch & -pitch)};
}

Access access_of_d(const Arguments& arguments) {
  const Schedule& s = arguments.schedule;
  return access_of(arguments.epilogue.d, s.m, s.n, s.grouping == Grouping::rows ? 1 : s.batch);
}

// Sets what follows from the orientation of the epilogue's matrices.
void settle(Arguments& arguments) {
  Epilogue& e = arguments.epilogue;
  e.columns = arguments.schedule.n;
  const int second_half = e.activation == TILEWRIGHT_SWIGLU ? e.columns : 0;
  find_run(e.d, 0);
  for (View* view : {&e.c, &e.row_bias, &e.column_bias, &e.row_scale, &e.column_scale})
    find_run(*view, second_half);
  const bool rows_of_16_bits = bits_of(e.d.type) == 16 && e.d.column_stride == 1;
  const Access access = access_of_d(arguments);
  e.tma_store = rows_of_16_bits && access == Access::along_rows;
  const auto in_pairs = [](const View& view, std::int32_t type) {
    return view.data == nullptr || (view.run >= 2 && view.type == type);
  };
  e.in_place = rows_of_16_bits && e.row_bias.data == nullptr && in_pairs(e.c, e.d.type) &&
               in_pairs(e.column_bias, e.d.type) && in_pairs(e.column_scale, TILEWRIGHT_F32);
  // A group's last tile would also read the next group's rows, which may be D's.
  const Schedule& s = arguments.schedule;
  e.staged_c = e.in_place && e.c.data != nullptr && e.row_scale.data == nullptr && second_half == 0 &&
               s.n % 2 == 0 && s.grouping != Grouping::rows &&
               access_of(e.c, s.m, s.n, s.batch) == Access::along_rows;
  e.plain = e.activation == TILEWRIGHT_IDENTITY && e.c.data == nullptr && e.row_bias.data == nullptr &&
            e.column_bias.data == nullptr && e.row_scale.data == nullptr;
  e.tma_columns = suits_column_stores(e.plain, bits_of(e.d.type) / 8, access, s.m, s.grouping);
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
  const bool fast = p.precision == TILEWRIGHT_PRECISION_FAST && p.scaling != TILEWRIGHT_SCALE_BLOCK128 &&
                    p.batch_invariant == 0;
  return fast ? Math::fp8_fast : Math::fp8;
}

// `view` is (rows, k).
Operand operand_of(const View& view, std::int64_t rows, int depth, std::int64_t batches, Math math) {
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
void attach_scales(Operand& operand, const View& view, std::int64_t count, std::int64_t batches, int scaling,
                   bool packed) {
  operand.scales = vector_scales(view, scaling);
  if (packed) operand.scales = packed_at(view.data, operand.scales, count, view.batch_stride);
  if (view.batch_stride != 0) operand.batches = static_cast<int>(batches);
}

}  // namespace

VectorScales vector_scales(const View& view, int scaling) {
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
  const std::int64_t columns = p.activation == TILEWRIGHT_SWIGLU ? p.n / 2 : p.n;
  const std::int64_t a_batches = p.grouping == TILEWRIGHT_UNGROUPED ? p.batch : 1;
  const std::int64_t b_batches = p.grouping == TILEWRIGHT_GROUP_DEPTH ? 1 : p.batch;
  const std::int64_t d_batches = p.grouping == TILEWRIGHT_GROUP_ROWS ? 1 : p.batch;
  const int depth = p.alpha == 0 ? 0 : static_cast<int>(p.k);  // as in BLAS, A and B are then not read
  const auto scales = [](const tilewright_scales& s, std::int64_t batches) {
    return view_of(s.matrix, s.rows, s.columns, batches);
  };

  Problem problem{{}, math_of(p), p.batch_invariant != 0, p.scaling == TILEWRIGHT_SCALE_BLOCK128};
  Arguments& arguments = problem.arguments;
  Schedule& schedule = arguments.schedule;
  schedule.m = static_cast<int>(p.m);
  schedule.n = static_cast<int>(columns);
  schedule.k = depth;
  schedule.batch = static_cast<int>(p.batch);
  schedule.grouping = static_cast<Grouping>(p.grouping);
  schedule.offsets = p.offsets;
  arguments.a = operand_of(view_of(p.a, p.m, p.k, a_batches), p.m, depth, a_batches, problem.math);
  arguments.b = operand_of(flipped(view_of(p.b, p.k, p.n, b_batches)), p.n, depth, b_batches, problem.math);

  Epilogue& e = arguments.epilogue;
  e.alpha = p.alpha;
  e.beta = p.beta;
  e.activation = p.activation;
  e.output_scaling = p.output_scaling;
  e.d = view_of(p.d, p.m, columns, d_batches);
  if (p.beta != 0) e.c = view_of(p.c, p.m, p.n, d_batches);
  if (p.bias.data != nullptr) e.column_bias = view_of(p.bias, 1, p.n, p.batch);
  if (p.output_scaling != TILEWRIGHT_UNSCALED) e.output_scale = scales(p.scale_d, d_batches);
  if (p.scaling == TILEWRIGHT_SCALE_TENSOR) {
    e.uniform_scales[0] = scales(p.scale_a, a_batches);
    e.uniform_scales[1] = scales(p.scale_b, b_batches);
  } else if (p.scaling == TILEWRIGHT_SCALE_ROW) {
    e.row_scale = flipped(scales(p.scale_a, a_batches));
    e.column_scale = scales(p.scale_b, b_batches);
  } else if (p.scaling == TILEWRIGHT_SCALE_BLOCK128) {
    arguments.block_scales_a = scales(p.scale_a, a_batches);
    arguments.block_scales_b = flipped(scales(p.scale_b, b_batches));
  } else if (is_vector_scaling(p.scaling)) {
    if (has_scale_a(p))
      attach_scales(arguments.a, scales(p.scale_a, a_batches), p.scale_a.columns, a_batches, p.scaling,
                    p.packed_scale_a != 0);
    attach_scales(arguments.b, flipped(scales(p.scale_b, b_batches)), p.scale_b.rows, b_batches, p.scaling,
                  p.packed_scale_b != 0);
    if (p.tensor_scale_a.data != nullptr) e.uniform_scales[0] = view_of(p.tensor_scale_a, 1, 1, a_batches);
    if (p.tensor_scale_b.data != nullptr) e.uniform_scales[1] = view_of(p.tensor_scale_b, 1, 1, b_batches);
  }
  settle(arguments);
  return problem;
}

Problem transposed(const Problem& problem) {
  Problem other = problem;
  Arguments& arguments = other.arguments;
  Epilogue& e = arguments.epilogue;
  std::swap(arguments.schedule.m, arguments.schedule.n);
  std::swap(arguments.a, arguments.b);
  std::swap(e.row_bias, e.column_bias);
  std::swap(e.row_scale, e.column_scale);
  e.c = flipped(e.c);
  e.d = flipped(e.d);
  settle(arguments);
  return other;
}

Traits traits_of(const Problem& problem, bool has_workspace, bool has_functor) {
  const Arguments& arguments = problem.arguments;
  const Schedule& s = arguments.schedule;
  const Epilogue& e = arguments.epilogue;
  Traits traits{.m = s.m,
                .n = arguments.b.rows,
                .k = s.k,
                .batch = s.batch,
                .a_batches = arguments.a.batches,
                .b_batches = arguments.b.batches,
                .grouping = s.grouping,
                .a = traits_of(arguments.a),
                .b = traits_of(arguments.b),
                .scale_span = static_cast<std::uint8_t>(
                    arguments.b.scales.data == nullptr ? 0 : 1 << arguments.b.scales.shift),
                .math = problem.math,
                .d = access_of_d(arguments),
                .d_bytes = static_cast<std::uint8_t>(bits_of(e.d.type) / 8),
                .swiglu = e.activation == TILEWRIGHT_SWIGLU,
                .activated = e.activation > TILEWRIGHT_RELU,
                .reads_c = e.c.data != nullptr,
                .plain = e.plain,
                .in_place = e.in_place,
                .scaled_by_rows = e.row_scale.data != nullptr,
                .scaled_by_blocks = problem.scaled_by_blocks,
                .block_output = e.output_scaling == TILEWRIGHT_SCALE_BLOCK128,
                .batch_invariant = problem.batch_invariant,
                .may_transpose = false,
                .has_workspace = has_workspace,
                .has_functor = has_functor};
  // These tell rows from columns.
  traits.may_transpose =
      !(traits.swiglu || traits.scaled_by_blocks || traits.block_output || has_functor ||
        s.grouping == Grouping::rows || e.d.type == TILEWRIGHT_INT32 || problem.math == Math::narrow);
  return traits;
}

Traits transposed(Traits traits) {
  constexpr Access flip[] = {Access::along_columns, Access::along_rows, Access::unaligned_columns,
                             Access::unaligned_rows, Access::scattered};
  std::swap(traits.m, traits.n);
  std::swap(traits.a, traits.b);
  std::swap(traits.a_batches, traits.b_batches);
  traits.d = flip[static_cast<int>(traits.d)];
  traits.in_place = traits.plain && traits.d_in_rows() && traits.d_bytes == 2 && traits.n > 1;
  return traits;
}

}  // namespace tilewright::gemm_detail
