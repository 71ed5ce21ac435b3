// The arguments of the built-in epilogue operations: which values a caller's problem may give them, and how
// they reach the kernel.
#pragma once

#include <tilewright/gemm/matrix.hpp>
#include <utility>

namespace tilewright::gemm_detail {

// How the results reach D. The plan chooses the mode with EpilogueTraits::store_mode.
enum class StoreMode : std::uint8_t {
  none,
  elements,   // at any strides
  vectors,    // straight from registers
  tma_words,  // of 32 bits, as tma_rows where a tile is whole, and else as vectors
  // These take 16-bit elements through a warp's buffers in shared memory.
  tma_rows,
  tma_columns,
  unaligned_rows,
};

// D = activation(accumulator * alpha * tensor_scales * (row_scale * column_scale) + beta * C + bias)
// A matrix is absent if its data is null. A vector is a matrix with one stride of zero.
struct EpilogueArguments {
  tilewright_matrix d, c, bias;
  tilewright_matrix row_scale, column_scale;  // both or neither
  tilewright_matrix tensor_scales[2];
  tilewright_matrix output_scale;
  float alpha = 1, beta;
  int columns;                  // of D. With SwiGLU, the second half of B starts here.
  std::int32_t activation;      // tilewright_activation
  std::int32_t output_scaling;  // tilewright_scaling
  bool plain = true;            // no built-in operation applies but Scale
  // The plan sets these.
  StoreMode store;
  bool staged_c;  // C comes through the ring: see producer/staged_c.hpp
  bool streamed;  // D is too large to stay in L2, so it should not displace the operands
};

// refuse.invalid(format, values...) and refuse.unsupported(...) end the call with that message.
template <class Refuse>
void check_activation(std::int32_t activation, std::int64_t n, const Refuse& refuse) {
  if (activation < 0 || activation > TILEWRIGHT_SWIGLU)
    refuse.invalid("activation = {} is not a tilewright_activation", activation);
  if (activation == TILEWRIGHT_SWIGLU && n % 2 != 0)
    refuse.invalid("n = {} is odd; SwiGLU pairs two halves", n);
}

template <class Refuse>
void check_epilogue_arguments(const tilewright_gemm_problem& p, const Refuse& refuse) {
  check_activation(p.activation, p.n, refuse);
  if (p.d.type != TILEWRIGHT_INT32) return;
  const char* const remedy = "with d.type = int32, whose results are exact; use a floating-point d";
  if (p.alpha != 1) refuse.unsupported("alpha = {} must be 1 {}", p.alpha, remedy);
  if (p.beta != 0 && p.beta != 1) refuse.unsupported("beta = {} must be 0 or 1 {}", p.beta, remedy);
  if (p.activation > TILEWRIGHT_RELU)
    refuse.unsupported("activation = {} must be none or ReLU {}", p.activation, remedy);
  if (p.scaling != TILEWRIGHT_UNSCALED) refuse.unsupported("scaling = {} must be none {}", p.scaling, remedy);
}

// `p` has passed validation.
inline EpilogueArguments epilogue_arguments_of(const tilewright_gemm_problem& p) {
  const std::int64_t a_batches = p.grouping == TILEWRIGHT_UNGROUPED ? p.batch : 1;
  const std::int64_t b_batches = p.grouping == TILEWRIGHT_GROUP_DEPTH ? 1 : p.batch;
  const std::int64_t d_batches = p.grouping == TILEWRIGHT_GROUP_ROWS ? 1 : p.batch;
  EpilogueArguments e{};
  e.alpha = p.alpha;
  e.beta = p.beta;
  e.columns = static_cast<int>(p.activation == TILEWRIGHT_SWIGLU ? p.n / 2 : p.n);
  e.activation = p.activation;
  e.output_scaling = p.output_scaling;
  e.d = normalized(p.d, p.m, e.columns, d_batches);
  if (p.beta != 0) e.c = normalized(p.c, p.m, p.n, d_batches);
  if (p.bias.data != nullptr) e.bias = normalized(p.bias, 1, p.n, p.batch);
  if (p.output_scaling != TILEWRIGHT_UNSCALED)
    e.output_scale = normalized(p.scale_d.matrix, p.scale_d.rows, p.scale_d.columns, d_batches);
  if (p.scaling == TILEWRIGHT_SCALE_ROW) {
    e.row_scale = normalized(p.scale_a.matrix, p.m, 1, a_batches);
    e.column_scale = normalized(p.scale_b.matrix, 1, p.n, b_batches);
  }
  const bool by_tensor = p.scaling == TILEWRIGHT_SCALE_TENSOR;
  if (by_tensor || p.tensor_scale_a.data != nullptr)
    e.tensor_scales[0] = normalized(by_tensor ? p.scale_a.matrix : p.tensor_scale_a, 1, 1, a_batches);
  if (by_tensor || p.tensor_scale_b.data != nullptr)
    e.tensor_scales[1] = normalized(by_tensor ? p.scale_b.matrix : p.tensor_scale_b, 1, 1, b_batches);
  e.plain = e.activation == TILEWRIGHT_IDENTITY && e.c.data == nullptr && e.bias.data == nullptr &&
            e.row_scale.data == nullptr && e.output_scaling == TILEWRIGHT_UNSCALED;
  return e;
}

// For the same GEMM as D' = B' A', where D has `rows` rows.
inline EpilogueArguments transposed(EpilogueArguments e, int rows) {
  for (tilewright_matrix* matrix : {&e.d, &e.c, &e.bias, &e.row_scale, &e.column_scale})
    *matrix = transposed(*matrix);
  std::swap(e.row_scale, e.column_scale);
  e.columns = rows;
  return e;
}

}  // namespace tilewright::gemm_detail
