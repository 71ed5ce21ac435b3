// All that the plan knows of a problem, and so all that decides whether a part of a kernel supports it.
#pragma once

#include <tilewright/gemm/config.hpp>
#include <tilewright/gemm/matrix.hpp>
#include <tilewright/gemm/scheduler/schedule.hpp>

namespace tilewright::gemm_detail {

// How 16-byte copies can reach a matrix.
enum class Access : std::uint8_t {
  along_rows,     // A and B: K is contiguous
  along_columns,  // A and B: M or N is
  unaligned_rows,
  unaligned_columns,
  scattered,
};

// How MX or NVFP4 scales lie.
enum class ScaleForm : std::uint8_t {
  none,
  scattered,
  words,   // contiguous along K, and every row is whole, aligned groups of four
  packed,  // in tiles that start on 16 bytes. Their padding may hold anything
};

struct OperandTraits {
  Access access;      // elements of 4 and 6 bits count as aligned only at 32 bytes
  std::uint8_t type;  // tilewright_type
  ScaleForm scales;
  std::uint8_t scale_type;
  std::uint16_t pitch_alignment;  // in bytes, up to the 128 of a cache line

  bool operator==(const OperandTraits&) const = default;
};

// What the plan must know of a user's epilogue operation.
struct OperationTraits {
  bool is_present = false;
  bool stores_d = true;
  bool reduces_rows = false, reduces_columns = false;
  bool pairs_columns = false;

  bool operator==(const OperationTraits&) const = default;
};

// It has no padding, so that it can be hashed and compared as bytes.
struct ProblemTraits {
  int m, n, k, batch;  // n counts the columns of B
  int a_batches, b_batches;
  Grouping grouping;
  int scale_span;  // elements of K under one MX or NVFP4 scale
  OperandTraits a, b;
  Math math;
  Access c, d;
  std::uint8_t c_bytes, d_bytes;  // of an element; 0 for a matrix that is not read, or not written
  std::uint8_t d_vector;          // D consists of aligned vectors of this many elements, up to 8
  OperationTraits operation;
  bool plain;                  // no operation applies but the scales of whole matrices
  bool has_paired_inputs;      // the epilogue reads only aligned pairs of 16-bit elements, along rows
  std::uint8_t block_columns;  // of B under one f32 block scale: 128 or 1, and 0 without such scales
  bool swiglu, activated, block_output;
  bool batch_invariant, may_transpose, has_workspace;

  bool operator==(const ProblemTraits&) const = default;
  int columns() const { return swiglu ? n / 2 : n; }
  bool scaled_by_blocks() const { return block_columns > 0; }
  // Of the tensor-core kernels, only those with KernelConfig::wgrad can apply its scales.
  bool needs_wgrad() const {
    return block_columns == 1 || (scaled_by_blocks() && grouping == Grouping::depth);
  }
  bool d_in_rows() const { return d == Access::along_rows || d == Access::unaligned_rows; }
};

// What a part's supports() answers.
struct Support {
  const char* refusal = nullptr;  // says why the part cannot take the problem

  explicit operator bool() const { return refusal == nullptr; }
};

inline Support only_if(bool condition, const char* refusal) { return {condition ? nullptr : refusal}; }

}  // namespace tilewright::gemm_detail
