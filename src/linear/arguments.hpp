// What the plan of a linear layer hands to its kernels.
#pragma once

#include <tilewright/numeric/fast_divmod.hpp>

#include "linear/groups.hpp"
#include "linear/packed_weight.hpp"

namespace tilewright::gemm_detail {

// How a launch divides its work. A work tile is `row_warps` row tiles of the weight by `tile_tokens` tokens.
// Clusters take tiles in turn. The `splits` blocks of a cluster divide K, and so do `k_warps` warps of a
// block.
//
// A launch may last only 2 us, so the host works out all that it can, and the kernels never divide.
struct Partition {
  int tile_tokens;
  FastDivmod row_warps;
  int k_warps;
  FastDivmod splits;
  int stage_panels;  // along K in a stage of the weight: a multiple of k_warps
  int consumer_warps = 0, weight_warps = 0;
  int clusters = 0, tiles = 0;
  int panels = 0, panels_per_split = 0;
  int token_tiles = 0;
  FastDivmod row_groups = 1;
  // A band of token tiles passes over the weight together. The last band may be narrower.
  FastDivmod band_tiles = 1, band_width = 1, last_band_width = 1;
  bool reads_once = false;  // each row of the weight, which then should not displace others from L2
};

inline constexpr int most_stages = 12, most_token_stages = 8;
inline constexpr int most_mma_sync_tokens = 32, mma_sync_token_warps = 4, most_weight_warps = 4;

// The start of a block's shared memory.
struct alignas(1024) SharedHeader {
  std::uint64_t barriers[2 + 2 * most_stages + 4 * most_token_stages];
  alignas(16) std::uint32_t zeros[4];
  alignas(16) float squares[most_mma_sync_tokens][mma_sync_token_warps];  // RMSNorm's sums
};

// The rest of it, which starts with x. Offsets count bytes.
struct SharedLayout {
  int weights, stages, stage_bytes;
  int piece_pitch;  // within a stage, from one row tile to the next, or from one row to the next
  // A block asks memory for only so many stages at a time. More would add no bandwidth, and would queue ahead
  // of x, and of the last stores of the kernel before.
  int stages_in_flight;
  int prefetched_panels;  // of each row of the first tile, which L2 is asked for as the block starts
  int x_stages, x_stage_bytes;
  int x_depth;   // how much of K a stage holds
  int x_pitch;   // mma.sync: from token to token
  int partials;  // the epilogue's own
  int received;  // the sums of the other blocks of the cluster
  int bytes;
};

struct LinearArguments {
  Partition partition;
  SharedLayout shared;
  PackedWeight weight;
  int tokens;
  float eps, inverse_k;
  float unit;  // of the values that the decoders give
  std::int32_t activation;
  bool is_prepared;     // the weight may be loaded before the grid dependency wait
  bool bulk_copies;     // and else cp.async
  bool x_stays;         // in shared memory, as one stage, from one work tile to the next
  bool has_vectors;     // the epilogue's matrices can be reached 8 elements at a time
  ExpertGroups groups;  // with experts, the tokens are slots
  // The rest have one 16-bit type, and their pitches count elements. Rows of x and the gain are whole 16-byte
  // vectors, which may end in zeros.
  const void *x, *gain, *bias, *residual;
  void *y, *preactivation;
  std::int64_t x_pitch, bias_pitch, residual_pitch, y_pitch, preactivation_pitch;
};

inline constexpr int most_row_major_tokens = 64;  // in a tile of wgmma
// What a warpgroup's epilogue takes at a time.
inline constexpr int wgmma_chunk_tokens = 32, wgmma_chunk_bytes = 2 * 64 * wgmma_chunk_tokens;

// The consumer warps that an SM has registers for.
TILEWRIGHT_HOST_DEVICE constexpr int most_mma_sync_warps(int tile_tokens, bool by_rows) {
  return (tile_tokens == 32 ? 12 : 16) - (by_rows && tile_tokens > 8 ? 4 : 0);
}
TILEWRIGHT_HOST_DEVICE constexpr int most_wgmma_warps(int tile_tokens) {
  return tile_tokens == 256 ? 8 : tile_tokens == 128 ? 12 : 16;
}

// What a warp of mma.sync sends to another block: its accumulators, and its tokens' sums of squares.
TILEWRIGHT_HOST_DEVICE constexpr int sent_fragments(int tile_tokens) { return (3 * tile_tokens + 15) / 16; }

// How much of K a stage of wgmma's tokens holds.
TILEWRIGHT_HOST_DEVICE constexpr int wgmma_token_depth(int tile_tokens) {
  return tile_tokens == 256 ? panel_depth / 2 : panel_depth;
}

// The build compiles each for bf16 and f16: mma.sync for 8, 16 and 32 tokens, and wgmma for 32 to 256.
template <tilewright_type type>
void launch_linear_mma_sync(const LinearArguments& arguments, void* stream);
template <tilewright_type type>
void launch_linear_wgmma(const LinearArguments& arguments, void* stream);

}  // namespace tilewright::gemm_detail
