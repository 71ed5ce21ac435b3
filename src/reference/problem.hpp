// A GEMM problem before it has memory, and the plain GEMMs that it consists of.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <tilewright/gemm.hpp>
#include <vector>

#include "reference/tolerance.hpp"

namespace tilewright::reference {

enum class Role { a, b, c, d, bias, scale_a, scale_b, scale_d, tensor_scale_a, tensor_scale_b };
inline constexpr std::array all_roles = {Role::a,
                                         Role::b,
                                         Role::c,
                                         Role::d,
                                         Role::bias,
                                         Role::scale_a,
                                         Role::scale_b,
                                         Role::scale_d,
                                         Role::tensor_scale_a,
                                         Role::tensor_scale_b};

std::string_view role_name(Role role);
std::string_view type_name(int32_t type);

// How an operand lies in its buffer. The defaults pack it, row-major. With elements of 4 or 6 bits, whatever
// is the start of a matrix or a group moves on to a multiple of four elements.
struct Storage {
  int32_t type = TILEWRIGHT_BF16;
  bool column_major = false;
  bool broadcast = false;  // one matrix serves the whole batch
  int64_t alignment = 1;   // the leading dimension is rounded up to a multiple of this many bytes...
  int64_t padding = 0;     // ...and then grows by this many elements
  int64_t offset = 0;      // elements between an aligned address and the first element
  int64_t spacing = 1;     // the lesser stride
  int64_t gap = 0;         // elements between the matrices of a batch
  bool repeats = false;    // the leading dimension is 0, which only an input allows
};

// The fields mean what they do in <tilewright/gemm.h>. C exists if beta is not 0.
struct Spec {
  int64_t m = 0, n = 0, k = 0, batch = 1;
  Storage a, b, c, d, bias;
  Storage scale_a{TILEWRIGHT_F32}, scale_b{TILEWRIGHT_F32}, scale_d{TILEWRIGHT_F32};
  Storage tensor_scale{TILEWRIGHT_F32};
  bool has_bias = false;
  bool has_tensor_scales = false;  // over MX or NVFP4 scales
  bool c_is_d = false;
  float alpha = 1, beta = 0;
  int32_t activation = TILEWRIGHT_IDENTITY;
  int32_t precision = TILEWRIGHT_PRECISION_DEFAULT;
  int32_t scaling = TILEWRIGHT_UNSCALED, output_scaling = TILEWRIGHT_UNSCALED;
  int32_t grouping = TILEWRIGHT_UNGROUPED;
  std::vector<int32_t> offsets;  // `batch` of them, if grouped
  bool batch_invariant = false;
  int64_t guard_bytes = 0;  // before and after every operand; rounded up to a multiple of 256

  const Storage& storage(Role role) const;
  // Gives A and B one type, and C, D and bias another.
  void set_types(int32_t input, int32_t output);
  // With scales of its usual type.
  void set_scaling(int32_t kind);
};

// Whether the operand has a buffer of its own.
bool has_operand(const Spec& spec, Role role);

// The operand's shape and strides, with a null pointer; empty if it has no buffer. Throws Refusal on
// overflow.
View lay_out(const Spec& spec, Role role);

// The bytes from an aligned address to the first element.
int64_t offset_bytes(const Storage& storage);

// The bytes from a view's first element to the end of its last.
int64_t span_bytes(const View& view);

// The whole problem with null pointers.
GemmProblem lay_out(const Spec& spec);

// The problem for the library's queries. Its pointers are aligned as its operands will be, and nothing may
// follow them.
GemmProblem outline_of(const Spec& spec);

tilewright_matrix& matrix_of(tilewright_gemm_problem& problem, Role role);

// Running ends for `extent` rows, each given to a random group. The groups have weights between 0.5 and 1.5.
std::vector<int32_t> random_offsets(int64_t extent, int64_t groups, uint64_t seed);

// Two per multiply-add.
double operation_count(const Spec& spec);
// With each operand read or written once.
double traffic_bytes(const Spec& spec);

// One matrix of a batch, or one group, as a problem without either.
struct Part {
  tilewright_gemm_problem problem;
  int64_t matrix = 0, first_row = 0;  // where its D lies in the whole D
  int64_t number = 0;                 // in the batch, or among the groups
  Index in_a{}, in_b{};               // where its A and B lie in the whole ones

  // The elements of its first block of scales that come before it.
  int64_t skipped() const { return in_a.column % scale_block; }

  // The tally of this part, with its first mismatch placed in the whole D.
  Tally locate(Tally tally) const {
    tally.first.at = {matrix, first_row + tally.first.at.row, tally.first.at.column};
    return tally;
  }
};

// Only moves pointers, so they may be a GPU's. `offsets` is the host's copy of the problem's offsets.
std::vector<Part> parts_of(const tilewright_gemm_problem& problem, std::span<const int32_t> offsets);

}  // namespace tilewright::reference
