// How the slots of a mixture of experts are divided among its experts. All of it is in the device's memory.
#pragma once

#include <cstdint>
#include <tilewright/numeric/fast_divmod.hpp>

namespace tilewright::gemm_detail {

// Neighbouring slots of one expert.
struct alignas(16) TokenTile {
  int expert, first, count;
};

// The tiles of all experts, for a kernel whose tiles have so many tokens. An expert without slots has none.
// Empty tiles fill the rest of the list.
struct TokenTiles {
  TokenTile* list;
  int length;
  FastDivmod tokens;
};

// The most that any routing gives.
constexpr int most_token_tiles(int slots, int experts, int tokens) {
  const int busy = slots < experts ? slots : experts;
  return busy + (slots - busy) / tokens;
}

struct ExpertGroups {
  const std::int32_t* offsets;
  const std::int32_t* pairs;
  TokenTiles tiles;
  int experts;         // 0 in a dense layer
  FastDivmod top = 0;  // not 0: the rows of x are tokens, and slot s takes row pairs[s] / top

  // Slots past the last expert's belong to none.
  TILEWRIGHT_HOST_DEVICE bool is_idle(int slot) const { return experts > 0 && slot >= offsets[experts - 1]; }
};

}  // namespace tilewright::gemm_detail
