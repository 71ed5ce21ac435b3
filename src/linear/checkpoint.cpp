#include "linear/checkpoint.hpp"

#include <algorithm>
#include <tilewright/layout/integer.hpp>

#include "gemm/failure.hpp"
#include "gemm/validate.hpp"
#include "linear/weight_memory.hpp"

namespace tilewright::gemm_detail {
namespace {

class Recognizer {
 public:
  Recognizer(StoredLayer& layer, const tilewright_weight_source& source, void* stream)
      : layer_(layer), source_(source), stream_(stream) {}

  RecognizedLayer run() {
    if (const StoredTensor* packed = layer_.find({"qweight"})) {
      gptq_or_awq(*packed);
    } else if (const StoredTensor* blocks = layer_.find({"blocks"})) {
      gpt_oss(*blocks);
    } else {
      const StoredTensor& weight = layer_.get({"weight_packed", "weight"});
      take_elements(weight, 2);
      if (weight.is("I32")) {
        pack_quantized();
      } else if (weight.is("U8")) {
        fp4(2 * out_.k, layer_.get({"weight_scale"}));
      } else if (weight.is("I8") || weight.is("F8_E4M3")) {
        eight_bits(weight.is("I8"), out_.k);
      } else {
        out_.rows.dense = {nullptr, out_.k, 1, 0, weight.float_type()};
        if (weight.is("F16")) out_.type = TILEWRIGHT_F16;
      }
    }
    layer_.require_all_used();
    if (out_.n > largest_extent || out_.k > largest_extent) out_.elements->refuse("it is too large");
    out_.rows.rows = static_cast<int>(out_.n);
    return std::move(out_);
  }

 private:
  // One dimension more than `rank` counts experts. The next two become n and k, for the format to correct.
  void take_elements(const StoredTensor& tensor, std::size_t rank) {
    const Extents& shape = tensor.shape();
    if (shape.size() != rank && shape.size() != rank + 1)
      tensor.refuse(fmt::format("it must have {} dimensions, or {} for experts", rank, rank + 1));
    out_.elements = &tensor;
    out_.experts = shape.size() > rank ? shape[0] : 0;
    out_.n = shape[shape.size() - rank];
    out_.k = shape[shape.size() - rank + 1];
  }

  std::int64_t matrices() const { return std::max<std::int64_t>(out_.experts, 1); }
  Extents stacked(Extents shape) const {
    if (out_.experts > 0) shape.insert(shape.begin(), out_.experts);
    return shape;
  }
  void require(const StoredTensor& tensor, Extents shape, std::string_view format) const {
    tensor.require_shape(stacked(std::move(shape)),
                         fmt::format("{} of shape ({},{})", format, out_.n, out_.k));
  }

  // The true K, where the last word of a row may be partly empty.
  std::int64_t stated_k(const StoredTensor& shape) const {
    if (shape.size() > 3 * matrices()) shape.refuse("it must hold the weight's shape");
    const Extents values = shape.read_integers(stream_);
    if (values.size() < 2 || values.end()[-2] != out_.n || values.back() <= 0 ||
        values.back() > largest_extent)
      shape.refuse(fmt::format("it must hold {} and the number of columns", out_.n));
    return values.back();
  }

  // The scale of a whole matrix, or of each row.
  bool take_row_scales(const StoredTensor& tensor) {
    const bool by_row = out_.n > 1 && tensor.has_shape(stacked({out_.n}));
    if (!by_row && !tensor.has_shape(stacked({})) && tensor.size() != 1) return false;
    out_.row_scales = &tensor;
    out_.row_scales_serve_all_experts = tensor.size() == 1;
    out_.rows.row_scales = {nullptr, by_row ? 1 : 0, 0, 0, tensor.float_type()};
    return true;
  }

  void eight_bits(bool is_integer, std::int64_t pitch) {
    out_.format = is_integer ? TILEWRIGHT_WEIGHT_INT8 : TILEWRIGHT_WEIGHT_FP8;
    out_.rows.elements = row_major_codes(nullptr, 8, pitch);
    const StoredTensor* const inverse = layer_.find({"weight_scale_inv"});  // it multiplies, despite its name
    const StoredTensor& scales = inverse != nullptr ? *inverse : layer_.get({"weight_scale"});
    const Extents blocks = {ceil_div(out_.n, 128), ceil_div(out_.k, 128)};
    const bool has_blocks = !is_integer && scales.has_shape(stacked(blocks));
    if (!(has_blocks && inverse != nullptr) && take_row_scales(scales)) return;
    if (!has_blocks) {
      scales.refuse(fmt::format("a weight of shape ({},{}) needs one scale, or one for each row{}", out_.n,
                                out_.k, is_integer ? "" : ", or one for each block of 128x128"));
    }
    out_.format = TILEWRIGHT_WEIGHT_FP8_BLOCK;
    out_.scales = &scales;
    out_.rows.scales = {nullptr, blocks[1], 1, 0,
                        scales.is("F8_E8M0") ? TILEWRIGHT_UE8M0 : scales.float_type()};
    if (scales.is("F16")) out_.type = TILEWRIGHT_F16;
  }

  void fp4(std::int64_t pitch, const StoredTensor& scales) {
    out_.k = pitch;
    if (const StoredTensor* shape = layer_.find({"weight_shape"})) {
      out_.k = stated_k(*shape);
      if (out_.k + out_.k % 2 != pitch)
        shape->refuse(fmt::format("it disagrees with {}", out_.elements->name()));
    }
    scales.require_type({"F8_E4M3", "U8", "F8_E8M0"});
    const bool is_mx = !scales.is("F8_E4M3");
    const std::int64_t groups = ceil_div(out_.k, is_mx ? 32 : 16);
    require(scales, {out_.n, groups}, is_mx ? "MXFP4" : "NVFP4");
    out_.format = is_mx ? TILEWRIGHT_WEIGHT_MXFP4 : TILEWRIGHT_WEIGHT_NVFP4;
    out_.scales = &scales;
    out_.rows.elements = row_major_codes(nullptr, 4, pitch);
    out_.rows.scales = {nullptr, groups, 1, 0, is_mx ? TILEWRIGHT_UE8M0 : TILEWRIGHT_UE4M3};
    if (is_mx) return;
    const StoredTensor* const divisor = layer_.find({"weight_global_scale"});
    const StoredTensor& global =
        divisor != nullptr ? *divisor : layer_.get({"weight_scale_2", "weight_global_scale"});
    out_.rows.row_scales_divide = divisor != nullptr;
    if (!take_row_scales(global)) global.refuse("NVFP4 needs one global scale, or one for each row");
  }

  void gpt_oss(const StoredTensor& blocks) {
    blocks.require_type({"U8"});
    take_elements(blocks, 3);
    if (blocks.shape().back() != 16) blocks.refuse("a block of MXFP4 is 16 bytes");
    const StoredTensor& scales = layer_.get({"scales"});
    scales.require_type({"U8", "F8_E8M0"});
    fp4(32 * out_.k, scales);
  }

  // compressed-tensors' format for integers of any width, which are stored with half their range added.
  void pack_quantized() {
    const std::int64_t words = out_.k;
    const StoredTensor& shape = layer_.get({"weight_shape"});
    out_.k = stated_k(shape);
    if (words != ceil_div(out_.k, 8)) {
      if (words != ceil_div(out_.k, 4))
        out_.elements->refuse(
            fmt::format("{} says {} columns, so it holds neither 4 nor 8 bits", shape.name(), out_.k));
      eight_bits(true, 4 * words);
      out_.rows.elements.offset = 128;
      return;
    }
    const StoredTensor& scales = layer_.get({"weight_scale"});
    const std::int64_t groups = std::max<std::int64_t>(scales.size() / matrices() / out_.n, 1);
    if (scales.size() > matrices()) require(scales, {out_.n, groups}, "int4");
    out_.rows.elements = row_major_codes(nullptr, 4, 8 * words);
    take_groups(scales, {nullptr, groups, 1, 0, 0}, groups, layer_.find({"weight_g_idx"}));

    out_.zero_points = layer_.find({"weight_zero_point"});
    if (out_.zero_points == nullptr) return;
    out_.zero_points->require_type({"I32", "I8"});
    const bool is_packed = out_.zero_points->is("I32");
    require(*out_.zero_points, {is_packed ? ceil_div(out_.n, 8) : out_.n, groups}, "int4");
    out_.rows.zero_points = is_packed ? StoredCodes{nullptr, {1, 8 * groups}, {8, 64}, 4, 0, false}
                                      : StoredCodes{nullptr, {groups, 8 * groups}, {1, 8}, 8, 8, false};
  }

  // Both hold the transposed weight. GPTQ packs it along K, and AWQ along N.
  void gptq_or_awq(const StoredTensor& packed) {
    packed.require_type({"I32"});
    take_elements(packed, 2);
    const StoredTensor& scales = layer_.get({"scales"});
    const std::int64_t rows = out_.n, columns = out_.k;
    const std::int64_t n = out_.n = scales.shape().empty() ? 1 : scales.shape().back();
    const bool is_awq = columns != n;
    if (is_awq && 8 * columns != n)
      scales.refuse(fmt::format("beside {}, its rows must have {} elements for GPTQ or {} for AWQ",
                                packed.name(), columns, 8 * columns));
    const StoredTensor* const order = layer_.find({"g_idx"});
    out_.k = is_awq ? rows : 8 * rows;
    if (order != nullptr && !is_awq && ceil_div(order->size() / matrices(), 8) == rows)
      out_.k = order->size() / matrices();
    const std::int64_t groups = std::max<std::int64_t>(scales.size() / matrices() / n, 1),
                       pitch = 8 * ceil_div(n, 8);
    const std::string_view format = is_awq ? "4-bit AWQ" : "4-bit GPTQ";
    require(scales, {groups, n}, format);
    out_.zero_points = &layer_.get({"qzeros"});
    out_.zero_points->require_type({"I32"});
    require(*out_.zero_points, {groups, pitch / 8}, format);
    if (!is_awq && source_.gptq_version == 0) {
      out_.zero_points->refuse(
          "GPTQ stores zero points in two ways that look alike, so give the checkpoint's format: gptq or "
          "gptq_v2");
    }
    const StoredCodes along_n{nullptr, {1, 8}, {pitch, 8 * pitch}, 4, 0, is_awq};
    out_.rows.elements = is_awq ? along_n : StoredCodes{nullptr, {8, 64}, {1, 8 * n}, 4, 0, false};
    out_.rows.zero_points = along_n;
    out_.rows.zero_points.offset = !is_awq && source_.gptq_version == 1 ? 1 : 0;
    take_groups(scales, {nullptr, 1, n, 0, 0}, groups, order);
    // A symmetric checkpoint stores 8 for every zero point, and need not cost their memory.
    const std::int64_t eights =
        out_.rows.zero_points.offset == 1 ? 0x77777777 : static_cast<std::int32_t>(0x88888888);
    if (std::ranges::all_of(out_.zero_points->read_integers(stream_),
                            [&](std::int64_t word) { return word == eights; }))
      out_.zero_points = nullptr;
  }

  // `strides` are those of the scales as (row, group).
  void take_groups(const StoredTensor& scales, tilewright_matrix strides, std::int64_t groups,
                   const StoredTensor* order) {
    out_.format = TILEWRIGHT_WEIGHT_INT4;
    strides.type = scales.float_type();
    if (!scales.is("BF16")) out_.type = TILEWRIGHT_F16;
    if (order != nullptr) take_order(*order, groups);
    const std::int64_t size = groups == 1 ? out_.k : find_group_size(scales, groups);
    if (source_.group_size != 0 &&
        groups != (source_.group_size < 0 ? 1 : ceil_div(out_.k, source_.group_size)))
      scales.refuse(fmt::format("{} columns with group_size = {} do not make {} groups", out_.k,
                                source_.group_size, groups));
    if (!out_.groups.empty()) check_order(*order, size);
    out_.group_size = groups == 1 ? TILEWRIGHT_WHOLE_ROW : static_cast<int>(size);
    if (groups == 1) {
      take_row_scales(scales);
    } else {
      out_.scales = &scales;
      out_.rows.scales = strides;
    }
  }

  // compressed-tensors fills an unused order with -1.
  void take_order(const StoredTensor& order, std::int64_t groups) {
    require(order, {out_.k}, "int4");
    Extents all = order.read_integers(stream_);
    if (std::ranges::all_of(all, [](std::int64_t group) { return group == -1; })) return;
    if (!std::equal(all.begin() + out_.k, all.end(), all.begin()))
      order.refuse("the experts must agree in it");
    all.resize(out_.k);
    const auto stray =
        std::ranges::find_if(all, [&](std::int64_t group) { return group < 0 || group >= groups; });
    if (stray != all.end()) order.refuse(fmt::format("it names group {}, but there are {}", *stray, groups));
    out_.groups = std::move(all);
  }

  void check_order(const StoredTensor& order, std::int64_t size) {
    Extents sorted = out_.groups;
    std::ranges::sort(sorted);
    for (std::int64_t k = 0; k < out_.k; ++k) {
      if (sorted[k] != k / size)
        order.refuse(fmt::format("every group but the last must have {} columns", size));
    }
    if (sorted == out_.groups) out_.groups.clear();
  }

  std::int64_t find_group_size(const StoredTensor& scales, std::int64_t groups) const {
    const std::int64_t size = source_.group_size > 0 ? source_.group_size
                              : !out_.groups.empty() ? std::ranges::count(out_.groups, 0)
                              : out_.k % groups == 0 ? out_.k / groups
                                                     : 0;
    if (size == 0)
      scales.refuse(
          fmt::format("{} groups do not divide {} columns, so give the group_size", groups, out_.k));
    if (source_.group_size <= 0 && (!is_group_size(size) || ceil_div(out_.k, size) != groups))
      scales.refuse(
          fmt::format("that makes groups of {}, but they must be of 32, 64 or a multiple of 128", size));
    return size;
  }

  StoredLayer& layer_;
  const tilewright_weight_source& source_;
  void* stream_;
  RecognizedLayer out_;
};

}  // namespace

StoredRows RecognizedLayer::rows_of(std::int64_t expert) const {
  const auto part = [&](const StoredTensor* tensor) {
    return tensor == nullptr ? nullptr : tensor->part(expert, std::max<std::int64_t>(experts, 1));
  };
  StoredRows placed = rows;
  (format == TILEWRIGHT_WEIGHT_AS_STORED ? placed.dense.data : placed.elements.data) = part(elements);
  placed.scales.data = part(scales);
  placed.zero_points.data = part(zero_points);
  placed.row_scales.data = row_scales_serve_all_experts ? row_scales->part(0, 1) : part(row_scales);
  return placed;
}

RecognizedLayer recognize(StoredLayer& layer, const tilewright_weight_source& source, void* stream) {
  return Recognizer(layer, source, stream).run();
}

}  // namespace tilewright::gemm_detail
