// The kernels that make a prepared weight from the tensors of a checkpoint, or from a dense matrix.
#include <tilewright/gemm/producer/narrow.hpp>

#include "linear/kernels/any_float.hpp"
#include "linear/weight_jobs.hpp"

namespace tilewright::gemm_detail {
namespace {

TILEWRIGHT_DEVICE std::uint32_t code_of(const StoredCodes& codes, int row, int column) {
  const int within = codes.awq_order ? row % 8 / 2 + row % 2 * 4 : row % 8;
  const std::int64_t index = within * codes.row_strides[0] + row / 8 * codes.row_strides[1] +
                             column % 8 * codes.column_strides[0] + column / 8 * codes.column_strides[1];
  return (code_at(codes.data, index, codes.bits) + codes.offset) & ((1U << codes.bits) - 1);
}

// Where a row of the weight is stored.
class StoredRow {
 public:
  TILEWRIGHT_DEVICE StoredRow(const WeightPacking& job, int row) : job_(job), row_(row) {
    const int half = job.weight.half;
    if (job.interleaved) row_ = row < half ? 2 * row : 2 * (row - half) + 1;
    while (row_ >= layer().rows) row_ -= job.layers[number_++].rows;
  }

  TILEWRIGHT_DEVICE float dense(int k) const { return load_float(layer().dense, row_, k); }

  TILEWRIGHT_DEVICE std::uint32_t element(int position) const {
    const std::uint32_t code =
        code_of(layer().elements, row_, job_.columns != nullptr ? job_.columns[position] : position);
    const Encoding encoding = job_.weight.encoding;
    if ((encoding == Encoding::fp8 || encoding == Encoding::fp8_block) && (code & 0x7F) == 0x7F)
      job_.faults[number_].elements = 1;
    return code;
  }

  TILEWRIGHT_DEVICE std::uint32_t zero_point(int position) const {
    const StoredCodes& codes = layer().zero_points;
    return codes.data == nullptr ? 8 : code_of(codes, row_, position / job_.group_size) & 15;
  }

  TILEWRIGHT_DEVICE std::uint8_t scale_code(int position) const {
    const std::uint8_t code = tensor_of<std::uint8_t>(layer().scales)(row_, position / job_.group_size, 0);
    if (!(fabsf(scale_value(code, layer().scales.type)) < four_bit_scale_limit))
      job_.faults[number_].scales = 1;
    return code;
  }

  TILEWRIGHT_DEVICE float scale(int position, int row_shift, std::int32_t rounding) const {
    const tilewright_matrix& scales = layer().scales;
    const int row = row_ >> row_shift, group = position / job_.group_size;
    const float value = scales.type == TILEWRIGHT_UE8M0
                            ? scale_value(tensor_of<std::uint8_t>(scales)(row, group, 0), scales.type)
                            : rounded_to(rounding, load_float(scales, row, group));
    if (!(fabsf(value) < (is_int4(job_.weight.encoding) ? four_bit_scale_limit : INFINITY)))
      job_.faults[number_].scales = 1;
    return value;
  }

  TILEWRIGHT_DEVICE float row_scale() const {
    const float stored = load_float(layer().row_scales, row_, 0);
    const float value = layer().row_scales_divide ? 1 / stored : stored;
    if (!isfinite(value)) job_.faults[number_].row_scales = 1;
    return value;
  }

 private:
  TILEWRIGHT_DEVICE const StoredRows& layer() const { return job_.layers[number_]; }

  const WeightPacking& job_;
  int row_, number_ = 0;
};

// A thread makes one element, or a zero after the end of a row.
__global__ void pack_rows(const __grid_constant__ WeightPacking job) {
  follow_earlier_kernel();
  const PackedWeight& weight = job.weight;
  const std::int64_t pitch = weight.pitch / 2;
  const auto row = static_cast<int>(job_thread() / pitch), k = static_cast<int>(job_thread() % pitch);
  if (row >= weight.n) return;
  const float value = k < weight.k ? StoredRow(job, row).dense(k) : 0;
  store_float({weight.data, pitch, 1, 0, weight.type}, row, k, value);
}

// The word with the elements of row `r` from `k` on, and those of the registers after theirs.
TILEWRIGHT_DEVICE std::uint32_t word_from(const WeightPacking& job, int tile, int first, int r, int k) {
  const int bits = traits_of(job.weight.encoding).bits;
  std::uint32_t word = 0;
  for (int half = 0; half < 2; ++half) {
    const int row = job.weight.row_in(tile, r + 8 * half);
    if (row < 0) continue;
    const StoredRow stored(job, row);
    for (int i = 0; i < 16 / bits; ++i) {
      const int within = k + i / 2 * 8 + i % 2;
      if (first + within >= job.weight.k) continue;
      const std::uint32_t code = stored.element(first + within);
      const int bit = Panel::bit_of(bits, r + 8 * half, within) % 32;
      word |= is_fp4(job.weight.encoding)
                  ? (code & 7) << Fp4Word::magnitude_at(bit) | code >> 3 << Fp4Word::sign_at(bit)
                  : code << bit;
    }
  }
  return word;
}

TILEWRIGHT_DEVICE void pack_block_scales(const WeightPacking& job, int tile, int first, void* target) {
  const PackedWeight& weight = job.weight;
  const auto scale = [&](int row) {
    return row < weight.n ? StoredRow(job, row).scale(first, 7, TILEWRIGHT_F32) : 0;
  };
  const int second = weight.half + 8 * tile, left = 128 - second % 128;
  *static_cast<Fp8PanelScales*>(target) = {scale(8 * tile), scale(second), scale(second + left), left};
}

// A block makes one panel. Padding is zero.
__global__ void pack_panels(const __grid_constant__ WeightPacking job) {
  follow_earlier_kernel();
  const PackedWeight& weight = job.weight;
  const Encoding encoding = weight.encoding;
  const EncodingTraits traits = traits_of(encoding);
  const int tile = static_cast<int>(blockIdx.x) / weight.panels(), thread = static_cast<int>(threadIdx.x);
  const int first = static_cast<int>(blockIdx.x) % weight.panels() * 128;
  std::uint8_t* const panel = weight.data + std::int64_t{blockIdx.x} * weight.panel_bytes;

  const int r = thread % 32 / 4, word_depth = 64 / traits.bits;
  for (int k = thread / 32 * word_depth + thread % 4 * 2; k < 128; k += job_threads / 32 * word_depth)
    reinterpret_cast<std::uint32_t*>(panel)[Panel::bit_of(traits.bits, r, k) / 32] =
        word_from(job, tile, first, r, k);

  // A thread takes one group of one row, and shares a byte of zero points with its neighbour.
  const int group = thread / 2 % traits.groups, position = first + group * 128 / traits.groups;
  const int mine = thread / (2 * traits.groups) + thread % 2 * 8;
  const bool has_group = thread < 16 * traits.groups;
  const int row = has_group && position < weight.k ? weight.row_in(tile, mine) : -1;
  void* const scales = panel + Panel::scales_at(encoding);
  if (encoding == Encoding::fp8_block) {
    if (thread == 0) pack_block_scales(job, tile, first, scales);
  } else if (has_group && traits.scale_bytes > 0) {
    const int number = Panel::scale_number(traits.groups, mine, group);
    if (is_int4(encoding)) {
      store_float({scales, 0, 1, 0, weight.type}, 0, number,
                  row < 0 ? 0 : StoredRow(job, row).scale(position, 0, weight.type));
    } else {
      static_cast<std::uint8_t*>(scales)[number] = row < 0 ? 0 : StoredRow(job, row).scale_code(position);
    }
  }
  if (weight.zero_points) {
    const std::uint32_t zero = row < 0 ? 0 : StoredRow(job, row).zero_point(position);
    const std::uint32_t both = zero | __shfl_down_sync(0xFFFFFFFF, zero, 1) << 4;
    const int at = Panel::zero_points_at(encoding) + thread / 2;
    if (thread % 2 == 0 && at < weight.panel_bytes) panel[at] = static_cast<std::uint8_t>(both);
  }
  if (traits.row_scales && first == 0 && group == 0 && row >= 0)
    weight.row_scales[row] = StoredRow(job, row).row_scale();
  if (traits.row_scales && blockIdx.x == 0 && thread == 0) weight.row_scales[weight.n] = 1;
}

// A warp takes one group. Its scale is the least that clips nothing, and NaN if an element is.
__global__ void quantize_integers(const __grid_constant__ IntegerQuantization job) {
  follow_earlier_kernel();
  const int groups = (job.k - 1) / job.group_size + 1, lane = static_cast<int>(threadIdx.x % 32);
  const std::int64_t number = job_thread() / 32;
  if (number >= std::int64_t{job.rows} * groups) return;
  const auto row = static_cast<int>(number / groups), group = static_cast<int>(number % groups);
  const int first = group * job.group_size, end = first + min(job.group_size, job.k - first);
  float least = 0, most = 0;
  bool has_nan = false;
  for (int k = first + lane; k < end; k += 32) {
    const float x = load_float(job.dense, row, k);
    least = fminf(least, x), most = fmaxf(most, x), has_nan |= isnan(x);
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    least = fminf(least, __shfl_xor_sync(0xFFFFFFFF, least, distance));
    most = fmaxf(most, __shfl_xor_sync(0xFFFFFFFF, most, distance));
  }
  const float levels = job.bits == 4 ? 8 : 128;  // on each side of zero
  const float exact =
      job.zero_points != nullptr ? most / 15 - least / 15 : fmaxf(most / (levels - 1), -least / levels);
  const float scale = __any_sync(0xFFFFFFFF, has_nan) ? nanf("") : rounded_to(job.scales.type, exact);
  const auto steps = [&](float x) { return scale > 0 ? rintf(x / scale) : 0; };
  const float zero = job.zero_points != nullptr ? fminf(steps(-least), 15) : levels;
  for (int k = first + lane; k < end; k += 32) {
    const float code = fminf(fmaxf(steps(load_float(job.dense, row, k)) + zero, 0), 2 * levels - 1);
    job.codes[std::int64_t{row} * job.k + k] =
        static_cast<std::uint8_t>(static_cast<int>(code) ^ (job.bits == 8 ? 128 : 0));
  }
  if (lane != 0) return;
  store_float(job.scales, row, group, scale);
  if (job.zero_points != nullptr) job.zero_points[number] = static_cast<std::uint8_t>(zero);
}

}  // namespace

void launch_pack_weight(const WeightPacking& job, void* stream) {
  const PackedWeight& weight = job.weight;
  if (weight.encoding == Encoding::row_major)
    return launch_job(pack_rows, job, weight.n * weight.pitch / 2, stream);
  launch_job(pack_panels, job, std::int64_t{job_threads} * weight.row_tiles() * weight.panels(), stream);
}

void launch_quantize_integers(const IntegerQuantization& job, void* stream) {
  launch_job(quantize_integers, job, std::int64_t{32} * job.rows * ((job.k - 1) / job.group_size + 1),
             stream);
}

}  // namespace tilewright::gemm_detail
