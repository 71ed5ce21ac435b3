// Chooses the kernel of a linear layer, and how its launch divides the work.
#pragma once

#include <string>
#include <vector>

#include "gemm/device.hpp"
#include "linear/arguments.hpp"

namespace tilewright::gemm_detail {

enum class LinearRoute : std::uint8_t {
  mma_sync,
  wgmma,
  gemm,  // tilewright_gemm, on a dequantized copy of a quantized weight
};

// With more tokens, Hopper takes wgmma.
inline constexpr int most_tokens_for_mma_sync = 16;

// All that a plan depends on.
struct LinearTraits {
  int n, k, tokens;
  int experts;  // that share the tokens, which are then slots; 0 in a dense layer
  Encoding encoding;
  bool zero_points;
  bool is_prepared;
  bool suits_kernels;  // 16-bit tokens, and a weight that they can read
  bool may_fuse_norm;  // into the mma.sync kernel
  bool batch_invariant;

  auto operator<=>(const LinearTraits&) const = default;

  bool by_rows() const { return encoding == Encoding::row_major; }
  int row_tiles() const { return (n - 1) / 16 + 1; }
  int panels() const { return (k - 1) / panel_depth + 1; }
  int panel_bytes() const { return Panel::bytes(encoding, zero_points); }
  // A row tile is so many pieces that are contiguous in global memory, each with so many bytes of a panel.
  int pieces() const { return by_rows() ? 16 : 1; }
  int piece_bytes() const { return panel_bytes() / pieces(); }
  // The matrices that are expected to be read, and the most tokens that one is expected to get.
  double matrices() const;
  int tokens_each() const;
  // The tiles of so many tokens that all matrices together are expected to need.
  double token_tiles(int tile_tokens) const;
};

struct LinearPlan {
  LinearRoute route = LinearRoute::gemm;
  Partition partition{};
  bool bulk_copies = false;
  bool fuses_norm = false, x_stays = false;
  SharedLayout shared{};
  double microseconds = 0;

  bool is_wgmma() const { return route == LinearRoute::wgmma; }
};

// `forced` is null, or some of the comma-separated fields of a name.
LinearPlan plan_linear(const LinearTraits& traits, const Device& device, const char* forced);

// Every launch of the linear kernels that the cost model considers with this main loop.
std::vector<LinearPlan> all_linear_plans(const LinearTraits& traits, const Device& device, LinearRoute route);

// Such as "mma_sync,bulk,tokens=16,rows=64,k_warps=4,depth=1024,split_k=2".
std::string name_of(const LinearPlan& plan);

struct LinearRates {
#define RATE(name, value) double name = value;  // NOLINT(bugprone-macro-parentheses): a declaration
#include "linear/rates.def"
#undef RATE
};

// The steps from a choice of route and tile to a whole plan. The first two return false if it is not legal.
bool divide_work(LinearPlan& plan, const LinearTraits& traits, const Device& device);
bool lay_out_shared_memory(LinearPlan& plan, const LinearTraits& traits, const Device& device);
double estimate_microseconds(const LinearPlan& plan, const LinearTraits& traits, const Device& device,
                             const LinearRates& r);

}  // namespace tilewright::gemm_detail
