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

// The expert that each pair has chosen.
struct ExpertIndices {
  const void* data;
  int experts;
  bool is_wide;

  // Returns `experts` for a pair of no expert.
  TILEWRIGHT_HOST_DEVICE int operator[](int pair) const {
    const std::int64_t index =
        is_wide ? static_cast<const std::int64_t*>(data)[pair] : static_cast<const std::int32_t*>(data)[pair];
    return index >= 0 && index < experts ? static_cast<int>(index) : experts;
  }
};

struct ExpertGroups {
  const std::int32_t* offsets;
  const std::int32_t* pairs;
  TokenTiles tiles;
  // The pairs of a single token need no sorting. Then only these are given, and each pair is a slot and a
  // tile.
  ExpertIndices unsorted;
  int experts;         // 0 in a dense layer
  FastDivmod top = 0;  // not 0: the rows of x are tokens, and slot s takes row pairs[s] / top
  // The kernel before starts this one only after its own wait, so the tiles can be read without waiting.
  bool is_settled = false;

  TILEWRIGHT_HOST_DEVICE bool is_sorted() const { return unsorted.data == nullptr; }
  TILEWRIGHT_HOST_DEVICE TokenTile tile(int number) const {
    if (is_sorted()) return tiles.list[number];
    const int expert = unsorted[number];
    return {expert, number, expert < experts ? 1 : 0};
  }
  TILEWRIGHT_HOST_DEVICE int row_of(int slot) const {
    return top == 0 ? slot : is_sorted() ? top.div(pairs[slot]) : 0;
  }
  // Slots past the last expert's belong to none.
  TILEWRIGHT_HOST_DEVICE bool is_idle(int slot) const { return experts > 0 && slot >= offsets[experts - 1]; }
};

}  // namespace tilewright::gemm_detail
