#include "gemm/cards.hpp"

#include <algorithm>
#include <cctype>

namespace tilewright::gemm_detail {
namespace {

struct Card {
  int least_capability;
  std::string_view word;  // of its name; empty for every other card of the generation
  TensorRates rates;
};

// The first line that matches counts. The peaks are NVIDIA's published TFLOP/s over the SMs and the boost
// clock. Only the H100's rate of mma.sync is measured, and datacenter Blackwell is taken to keep it. A
// GeForce accumulates in f32 at half the rate of a workstation card with the same chip.
constexpr Card cards[] = {
    {120, "GeForce", {256, 256}}, {120, "", {512, 512}},       {100, "", {4096, h100_tensor_rates.mma_sync}},
    {90, "H20", {512, 512}},      {90, "", h100_tensor_rates}, {86, "GeForce", {256, 256}},
    {86, "", {512, 512}},         {0, "", {1024, 1024}},
};

// "H20" is a word of "NVIDIA H20-3e", and none of "NVIDIA H200".
bool has_word(std::string_view text, std::string_view word) {
  const std::size_t start = text.find(word), end = start + word.size();
  return start != std::string_view::npos &&
         (end == text.size() || std::isalnum(static_cast<unsigned char>(text[end])) == 0);
}

}  // namespace

TensorRates tensor_rates_of(std::string_view model, int capability) {
  return std::ranges::find_if(cards,
                              [&](const Card& card) {
                                return capability >= card.least_capability &&
                                       (card.word.empty() || has_word(model, card.word));
                              })
      ->rates;
}

}  // namespace tilewright::gemm_detail
