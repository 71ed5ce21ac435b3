#include "linear/weight_memory.hpp"

#include "gemm/boundary.hpp"
#include "gemm/validate.hpp"

namespace tilewright::gemm_detail {
namespace {

PackedWeight lay_out(const tilewright_weight& weight, Arena& memory) {
  PackedWeight packed{};
  packed.n = static_cast<int>(weight.n);
  packed.k = static_cast<int>(weight.k);
  packed.half = (packed.n + 1) / 2;
  packed.type = weight.type;
  packed.encoding = encoding_of(weight.format, weight.group_size);
  packed.zero_points = weight.zero_points != 0;
  packed.panel_bytes = Panel::bytes(packed.encoding, packed.zero_points);
  if (packed.encoding == Encoding::row_major) {
    packed.pitch = (weight.k + 7) / 8 * 16;
    packed.data = memory.take(packed.n * packed.pitch);
    if (weight.data != nullptr) packed.second_half = packed.data + packed.half * packed.pitch;
    return packed;
  }
  packed.pitch = std::int64_t{packed.panels()} * packed.panel_bytes;
  packed.data = memory.take(packed.row_tiles() * packed.pitch);
  if (traits_of(packed.encoding).row_scales) packed.row_scales = memory.take<float>(weight.n + 1);
  if (weight.act_order != 0) packed.positions = memory.take<std::int32_t>(weight.k);
  return packed;
}

}  // namespace

int group_size_of(const tilewright_weight& weight) {
  if (weight.group_size > 0) return weight.group_size;
  const EncodingTraits traits = traits_of(encoding_of(weight.format, weight.group_size));
  return traits.scale_bytes > 0 ? 128 / traits.groups : static_cast<int>(weight.k);
}

std::size_t matrix_bytes(const tilewright_weight& weight) {
  Arena counter(nullptr);
  tilewright_weight unplaced = weight;
  unplaced.data = nullptr;
  lay_out(unplaced, counter);
  return counter.used();
}

tilewright_weight checked_weight(const tilewright_weight* given) {
  const tilewright_weight w = checked("weight", given);
  const bool is_int4 = w.format == TILEWRIGHT_WEIGHT_INT4;
  const auto is_extent = [](std::int64_t extent) { return extent > 0 && extent <= largest_extent; };
  const bool has_known_format = w.format >= TILEWRIGHT_WEIGHT_BF16 && w.format <= TILEWRIGHT_WEIGHT_NVFP4 &&
                                (w.type == TILEWRIGHT_BF16 || w.type == TILEWRIGHT_F16) &&
                                (is_int4 ? w.group_size == TILEWRIGHT_WHOLE_ROW || is_group_size(w.group_size)
                                         : (w.group_size | w.zero_points | w.act_order) == 0);
  if (!has_known_format || w.reserved != 0 || !is_extent(w.n) || !is_extent(w.k) || w.experts < 0 ||
      w.bytes % count_matrices(w) != 0 || w.bytes / count_matrices(w) != matrix_bytes(w))
    invalid("weight is not as tilewright_weight_describe left it");
  if (reinterpret_cast<std::uintptr_t>(w.data) % 16 != 0)
    invalid("weight.data = {} is not a multiple of 16", w.data);
  return w;
}

PackedWeight packed_matrix(const tilewright_weight& weight, std::int64_t expert) {
  Arena memory(weight.data);
  const std::int64_t pitch = static_cast<std::int64_t>(weight.bytes) / count_matrices(weight);
  memory.take(expert * pitch);
  PackedWeight packed = lay_out(weight, memory);
  packed.expert_pitch = pitch;
  return packed;
}

Arena workspace_of(const tilewright_options& options, std::size_t needed) {
  if (needed > 0 && (options.workspace == nullptr || options.workspace_bytes < needed))
    invalid("workspace_bytes = {}, but this call needs a workspace of {}",
            options.workspace == nullptr ? 0 : options.workspace_bytes, needed);
  if (needed == 0) return Arena(nullptr);
  return Arena(static_cast<char*>(options.workspace) +
               -reinterpret_cast<std::uintptr_t>(options.workspace) % Arena::alignment);
}

}  // namespace tilewright::gemm_detail
