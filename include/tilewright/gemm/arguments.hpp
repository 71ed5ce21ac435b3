// What the plan hands to a kernel at run time. Plain data, the same for the GPU and the simulator.
#pragma once

#include <tilewright/gemm/epilogue/arguments.hpp>
#include <tilewright/gemm/scheduler/schedule.hpp>

namespace tilewright::gemm_detail {

// What becomes of an f32 element on its way to the tensor cores. For tf32x3, x = high + low. A step then
// covers half as much of K: its first half holds the high parts, and its second the low ones.
enum class Rounding : std::int32_t { none, tf32, split };

// An operand's MX or NVFP4 scales, a byte each, as (rows, scales of a row, batch). Absent if `data` is null.
// Packed scales lie in tiles of 512 bytes, each 128 rows by 4 scales, the tiles of the same rows side by
// side.
struct VectorScales {
  const std::uint8_t* data;
  std::int64_t row_stride, k_stride;  // if packed: from tile to tile
  std::int64_t batch_stride;
  std::int32_t type;   // tilewright_type
  std::uint8_t shift;  // a scale covers 1 << shift elements along K
  bool packed;
  bool gathered = false;  // threads load them, in a kernel whose TMA warp otherwise would

  TILEWRIGHT_HOST_DEVICE constexpr std::int64_t offset_of_row(int row) const {
    return packed ? (row >> 7) * row_stride + (row & 31) * 16 + (row >> 5 & 3) * 4 : row * row_stride;
  }
  TILEWRIGHT_HOST_DEVICE constexpr std::int64_t offset_in_row(int index) const {
    return packed ? (index >> 2) * k_stride + (index & 3) : index * k_stride;
  }
};

// A as (m,k,batch), or B as (n,k,batch). Strides count elements.
struct Operand {
  const void* data;
  std::int64_t row_stride, k_stride, batch_stride;
  int rows, depth, batches;
  std::int32_t type;  // tilewright_type
  Rounding rounding;
  bool mn_major;          // as it lies in shared memory
  bool gathered;          // threads load it element by element, because the copy engine cannot
  bool streamed = false;  // each element is read once, so it should not displace others from L2
  bool trimmed = false;   // it has fewer rows than a copy could take, and a copy takes just those
  int box_rows = 0;       // of a copy along K: the tile, a block's share of it, or one of SwiGLU's halves
  VectorScales scales{};
};

// The workspace of stream-K, with one slot for each consumer warp, and of the dynamic scheduler.
struct Partials {
  void* values;
  // A slot is filled when its flag equals `ticket`, and its reader clears the flag. No two calls share a
  // ticket, so the scratch memory needs no clearing beforehand.
  std::uint64_t* flags;
  std::uint64_t ticket;
};

struct Arguments {
  Schedule schedule;
  Operand a, b;
  tilewright_matrix block_scales_a, block_scales_b;  // (m, k/128) and (n >> scale_b_shift, k/128)
  EpilogueArguments epilogue;
  Partials partials;
  int prefetch_steps;  // brought into L2 while the kernel before this one still runs
  int lead_steps;      // the next kernel may start when this many remain to be loaded; 0: from the first
  int stages;          // of a portable kernel
  int scale_b_shift;   // a block scale covers 1 << scale_b_shift rows of B
};

// Encodes the tensor maps of one kernel, and launches it.
using Launcher = void (*)(const Arguments& arguments, const void* operation, void* stream);

// Ends the library call in progress with TILEWRIGHT_LAUNCH_FAILED.
[[noreturn]] void throw_launch_failure(const char* message);

}  // namespace tilewright::gemm_detail
