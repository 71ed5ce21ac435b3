// The kernels that read a prepared weight back, as its values or as the tensors of a public format. They
// share no arithmetic with the main loops' decoders, so each checks the other.
#include <tilewright/gemm/producer/narrow.hpp>

#include "linear/kernels/any_float.hpp"
#include "linear/weight_jobs.hpp"

namespace tilewright::gemm_detail {
namespace {

// One row of a quantized weight. A `position` is along K, as it is stored.
class PackedRow {
 public:
  TILEWRIGHT_DEVICE PackedRow(const PackedWeight& weight, int row)
      : weight_(weight), traits_(traits_of(weight.encoding)) {
    const int half = row < weight.half ? 0 : 1, within = row - half * weight.half;
    tile_ = weight.data + within / 8 * weight.pitch;
    r_ = 8 * half + within % 8;
  }

  TILEWRIGHT_DEVICE int position_of(int column) const {
    return weight_.positions != nullptr ? weight_.positions[column] : column;
  }

  TILEWRIGHT_DEVICE std::uint32_t element(int position) const {
    const int bit = Panel::bit_of(traits_.bits, r_, position % 128);
    const std::uint32_t word = reinterpret_cast<const std::uint32_t*>(panel(position))[bit / 32];
    if (!is_fp4(weight_.encoding)) return word >> bit % 32 & ((1U << traits_.bits) - 1);
    return (word >> Fp4Word::magnitude_at(bit % 32) & 7) | (word >> Fp4Word::sign_at(bit % 32) & 1) << 3;
  }

  TILEWRIGHT_DEVICE std::uint32_t zero_point(int position) const {
    if (!weight_.zero_points) return 8;
    return code_at(panel(position) + Panel::zero_points_at(weight_.encoding), scale_number(position), 4);
  }

  TILEWRIGHT_DEVICE std::uint8_t scale_code(int position) const {
    return scales(position)[scale_number(position)];
  }

  TILEWRIGHT_DEVICE float scale(int position) const {
    if (traits_.scale_bytes == 0) return 1;
    if (weight_.encoding == Encoding::mxfp4) return scale_value(scale_code(position), TILEWRIGHT_UE8M0);
    if (weight_.encoding == Encoding::nvfp4) return float_e4m3_t::from_bits(scale_code(position));
    if (is_int4(weight_.encoding))
      return load_float({scales(position), 0, 1, 0, weight_.type}, 0, scale_number(position));
    const auto& block = *reinterpret_cast<const Fp8PanelScales*>(scales(position));
    return r_ < 8                                  ? block.first_half
           : r_ - 8 < block.rows_before_next_block ? block.second_half
                                                   : block.next_block;
  }

  // Before any scale of the row.
  TILEWRIGHT_DEVICE float value(int position, std::int32_t rounding) const {
    const std::uint32_t code = element(position);
    const Encoding encoding = weight_.encoding;
    const float unscaled =
        is_int4(encoding)            ? static_cast<float>(code) - static_cast<float>(zero_point(position))
        : encoding == Encoding::int8 ? static_cast<float>(static_cast<std::int8_t>(code))
        : traits_.bits == 8          ? float{float_e4m3_t::from_bits(static_cast<std::uint8_t>(code))}
                                     : float{float_e2m1_t::from_bits(static_cast<std::uint8_t>(code))};
    const float factor =
        encoding == Encoding::fp8_block ? scale(position) : rounded_to(rounding, scale(position));
    return rounded_to(rounding, unscaled * factor);
  }

 private:
  TILEWRIGHT_DEVICE std::uint8_t* panel(int position) const {
    return tile_ + std::int64_t{position / 128} * weight_.panel_bytes;
  }
  TILEWRIGHT_DEVICE std::uint8_t* scales(int position) const {
    return panel(position) + Panel::scales_at(weight_.encoding);
  }
  TILEWRIGHT_DEVICE int scale_number(int position) const {
    return Panel::scale_number(traits_.groups, r_, position % 128 * traits_.groups / 128);
  }

  const PackedWeight& weight_;
  EncodingTraits traits_;
  std::uint8_t* tile_;
  int r_;
};

constexpr int columns_per_warp = 512;

// A warp takes a piece of one row.
__global__ void dequantize_weight(const __grid_constant__ WeightDequantization job) {
  follow_earlier_kernel();
  const PackedWeight& weight = job.weight;
  const std::int64_t warp = job_thread() / 32, pieces = (weight.k - 1) / columns_per_warp + 1;
  if (warp >= pieces * weight.n) return;
  // Neighbouring warps take neighbouring rows, which share their panels.
  const auto row = static_cast<int>(warp % weight.n),
             first = static_cast<int>(warp / weight.n) * columns_per_warp;
  const auto for_each_column = [&](auto value) {
    for (int k = first + static_cast<int>(threadIdx.x % 32); k < min(first + columns_per_warp, weight.k);
         k += 32)
      store_float(job.dense, row, k, value(k));
  };
  if (weight.encoding == Encoding::row_major)
    return for_each_column([&](int k) {
      return load_float({weight.data, weight.pitch / 2, 1, 0, weight.type}, row, k);
    });
  const PackedRow packed(weight, row);
  const float row_scale = job.with_row_scales && weight.row_scales != nullptr ? weight.row_scales[row] : 1;
  for_each_column([&](int k) { return packed.value(packed.position_of(k), job.rounding) * row_scale; });
}

// A thread makes one byte of a packed part, or one scale.
__global__ void export_weight(const __grid_constant__ WeightExport job) {
  follow_earlier_kernel();
  const PackedWeight& weight = job.weight;
  const std::int64_t index = job_thread();
  if (index >= std::int64_t{job.rows} * job.columns) return;
  const auto row = static_cast<int>(index / job.columns), column = static_cast<int>(index % job.columns);
  std::uint32_t byte = 0;
  if (job.part == ExportedPart::elements) {
    const PackedRow packed(weight, row);
    const int bits = traits_of(weight.encoding).bits;
    for (int i = 0, k = column * (8 / bits); i < 8 && k < weight.k; i += bits, ++k)
      byte |= packed.element(packed.position_of(k)) << i;
  } else if (job.part == ExportedPart::zero_points) {  // a word has one group of 8 rows
    for (int i = 0, r = 8 * row + column % 4 * 2; i < 8 && r < weight.n; i += 4, ++r)
      byte |= PackedRow(weight, r).zero_point(column / 4 * job.group_size) << i;
  } else if (weight.encoding == Encoding::mxfp4 || weight.encoding == Encoding::nvfp4) {
    byte = PackedRow(weight, row).scale_code(column * job.group_size);
  } else {
    const bool blocks = weight.encoding == Encoding::fp8_block;
    return store_float({job.target, job.columns, 1, 0, blocks ? TILEWRIGHT_F32 : weight.type}, row, column,
                       PackedRow(weight, blocks ? 128 * row : row).scale(column * job.group_size));
  }
  static_cast<std::uint8_t*>(job.target)[index] = static_cast<std::uint8_t>(byte);
}

}  // namespace

void launch_dequantize_weight(const WeightDequantization& job, void* stream) {
  launch_job(dequantize_weight, job,
             std::int64_t{32} * job.weight.n * ((job.weight.k - 1) / columns_per_warp + 1), stream);
}

void launch_export_weight(const WeightExport& job, void* stream) {
  launch_job(export_weight, job, std::int64_t{job.rows} * job.columns, stream);
}

}  // namespace tilewright::gemm_detail
