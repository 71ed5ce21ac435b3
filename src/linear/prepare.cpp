// The functions of <tilewright/weight.h> that make a weight.
#include <tilewright/quantize.h>

#include <array>

#include "gemm/boundary.hpp"
#include "gemm/validate.hpp"
#include "linear/checkpoint.hpp"
#include "linear/weight_memory.hpp"

namespace tilewright::gemm_detail {
namespace {

bool is_16_bits(std::int32_t format) {
  return format == TILEWRIGHT_WEIGHT_BF16 || format == TILEWRIGHT_WEIGHT_F16;
}

tilewright_weight_source checked_source(const tilewright_weight_source* given) {
  const tilewright_weight_source source = checked("source", given);
  if (source.format < 0 || source.format > TILEWRIGHT_WEIGHT_NVFP4)
    invalid("format = {} is not a tilewright_weight_format", source.format);
  if (source.group_size != 0 && source.group_size != TILEWRIGHT_WHOLE_ROW &&
      !is_group_size(source.group_size))
    unsupported("group_size = {}; it must be 32, 64, a multiple of 128, or -1 for whole rows",
                source.group_size);
  if (source.gptq_version < 0 || source.gptq_version > 2)
    invalid("gptq_version = {}; it must be 1 or 2", source.gptq_version);
  if (source.type != 0 && source.type != TILEWRIGHT_BF16 && source.type != TILEWRIGHT_F16)
    unsupported("type = {}; it must be bf16 or f16", name_of(source.type));
  return source;
}

// A checked request, with its device current.
class WeightPreparation {
 public:
  WeightPreparation(const tilewright_weight_source* source, const tilewright_options* options)
      : source_(checked_source(source)),
        options_(options_or_defaults(options)),
        device_(options_.device),
        stored_(StoredLayer::all_of(source_, *device_)) {
    for (StoredLayer& layer : stored_) layers_.push_back(recognize(layer, source_, options_.stream));
    describe();
  }

  const tilewright_weight& description() const { return weight_; }

  std::size_t workspace_bytes() const {
    Arena counter(nullptr);
    lay_out_workspace(counter);
    return workspace_size(counter);
  }

  void run(const tilewright_weight& target) const {
    check_target(target);
    Arena workspace = workspace_of(options_, workspace_bytes());
    WeightPacking job = lay_out_workspace(workspace);
    std::array<NotFinite, most_layers> faults{};
    copy_and_wait(job.faults, faults.data(), sizeof faults, options_.stream);
    const std::vector<std::int32_t> positions = sort_columns(job);
    for (std::int64_t expert = 0; expert < count_matrices(weight_); ++expert) {
      job.weight = packed_matrix(target, expert);
      if (!positions.empty())
        copy_and_wait(job.weight.positions, positions.data(), 4 * positions.size(), options_.stream);
      for (std::size_t i = 0; i < layers_.size(); ++i) {
        const StoredRows stored = layers_[i].rows_of(expert);
        if (quantizes()) {
          quantize(stored.dense, job.layers[i]);
        } else {
          job.layers[i] = stored;
        }
      }
      launch_pack_weight(job, options_.stream);
    }
    copy_and_wait(faults.data(), job.faults, sizeof faults, options_.stream);
    for (std::size_t i = 0; i < layers_.size(); ++i) require_finite(layers_[i], faults[i]);
  }

 private:
  bool is_dense() const { return layers_[0].format == TILEWRIGHT_WEIGHT_AS_STORED; }
  bool quantizes() const { return is_dense() && !is_16_bits(weight_.format); }

  void describe() {
    const RecognizedLayer& first = layers_[0];
    tilewright_weight_init(&weight_);
    weight_.k = first.k;
    weight_.experts = first.experts;
    weight_.format = first.format;
    weight_.type = source_.type != 0 ? source_.type : first.type;
    weight_.group_size = first.group_size;
    weight_.act_order = first.groups.empty() ? 0 : 1;
    if (is_dense()) {
      describe_dense();
    } else if (source_.format != TILEWRIGHT_WEIGHT_AS_STORED && source_.format != first.format) {
      first.elements->refuse(fmt::format("it is already {}, and cannot become {}",
                                         tilewright_weight_format_name(first.format),
                                         tilewright_weight_format_name(source_.format)));
    }
    for (const RecognizedLayer& layer : layers_) {
      if (layer.format != first.format || layer.k != first.k || layer.experts != first.experts ||
          layer.group_size != first.group_size || layer.type != first.type || layer.groups != first.groups) {
        layer.elements->refuse(fmt::format(
            "to join {}, it must have the same format, columns, groups and experts", first.elements->name()));
      }
      if (weight_.format == TILEWRIGHT_WEIGHT_FP8_BLOCK && (weight_.n % 128 != 0 || source_.interleaved != 0))
        layer.elements->refuse("its blocks of 128 rows would not stay whole");
      weight_.n += layer.n;
      if (layer.zero_points != nullptr) weight_.zero_points = 1;
    }
    check_extent("n", weight_.n);
    if (source_.interleaved != 0 && weight_.n % 2 != 0)
      first.elements->refuse("interleaved rows come in pairs");
    weight_.bytes = count_matrices(weight_) * matrix_bytes(weight_);
  }

  void describe_dense() {
    const StoredTensor& dense = *layers_[0].elements;
    weight_.format = source_.format;
    if (weight_.format == TILEWRIGHT_WEIGHT_AS_STORED) {
      if (dense.is("F32")) dense.refuse("a weight has no such format, so name the one that it should get");
      weight_.format = dense.is("F16") ? TILEWRIGHT_WEIGHT_F16 : TILEWRIGHT_WEIGHT_BF16;
    }
    if (is_16_bits(weight_.format))
      weight_.type = weight_.format == TILEWRIGHT_WEIGHT_F16 ? TILEWRIGHT_F16 : TILEWRIGHT_BF16;
    if (weight_.format == TILEWRIGHT_WEIGHT_INT4) {
      const int size = source_.group_size != 0 ? source_.group_size : 128;
      weight_.group_size = size >= weight_.k ? TILEWRIGHT_WHOLE_ROW : size;
      weight_.zero_points = source_.zero_points != 0 ? 1 : 0;
    } else if (source_.zero_points != 0) {
      unsupported("zero points are for int4, not {}", tilewright_weight_format_name(weight_.format));
    }
  }

  void check_target(const tilewright_weight& target) const {
    tilewright_weight expected = weight_;
    expected.data = target.data;
    expected.struct_size = target.struct_size;
    if (std::memcmp(&expected, &target, sizeof target) !=
        0)  // NOLINT(bugprone-suspicious-memory-comparison): no padding
      invalid("weight is not what tilewright_weight_describe gives for this source");
    const Footprint memory = footprint_of(target), workspace = workspace_footprint(options_);
    check_pointer(memory, *device_);
    check_pointer(workspace, *device_);
    check_apart(memory, workspace);
    for (const StoredLayer& layer : stored_) {
      layer.for_each([&](const StoredTensor& tensor) {
        check_apart(memory, tensor.footprint());
        check_apart(workspace, tensor.footprint());
      });
    }
  }

  // A dense matrix is quantized into the workspace, and then packed as a checkpoint's would be.
  WeightPacking lay_out_workspace(Arena& workspace) const {
    WeightPacking job{};
    job.group_size = group_size_of(weight_);
    job.interleaved = source_.interleaved != 0;
    job.faults = workspace.take<NotFinite>(most_layers);
    if (weight_.act_order != 0) job.columns = workspace.take<std::int32_t>(weight_.k);
    if (!quantizes()) return job;
    const Encoding encoding = encoding_of(weight_.format, weight_.group_size);
    const EncodingTraits traits = traits_of(encoding);
    const bool is_fp4 = encoding == Encoding::mxfp4 || encoding == Encoding::nvfp4;
    const std::int64_t groups = (weight_.k - 1) / job.group_size + 1,
                       pitch = weight_.k + (is_fp4 ? weight_.k % 2 : 0);
    const std::int32_t scale_type = encoding == Encoding::mxfp4   ? TILEWRIGHT_UE8M0
                                    : encoding == Encoding::nvfp4 ? TILEWRIGHT_UE4M3
                                    : is_int4(encoding)           ? weight_.type
                                                                  : TILEWRIGHT_F32;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const std::int64_t n = layers_[i].n;
      StoredRows& rows = job.layers[i];
      rows.rows = static_cast<int>(n);
      rows.elements = row_major_codes(workspace.take(n * pitch / (is_fp4 ? 2 : 1)), is_fp4 ? 4 : 8, pitch);
      if (traits.scale_bytes > 0)
        rows.scales = {workspace.take(n * groups * bits_of(scale_type) / 8), groups, 1, 0, scale_type};
      if (traits.row_scales)
        rows.row_scales = {workspace.take<float>(n), is_fp4 ? 0 : 1, 0, 0, TILEWRIGHT_F32};
      if (weight_.zero_points != 0) rows.zero_points = row_major_codes(workspace.take(n * groups), 8, groups);
    }
    return job;
  }

  void quantize(const tilewright_matrix& dense, const StoredRows& to) const {
    const std::int32_t format = weight_.format;
    const tilewright_matrix& scales = to.scales.data != nullptr ? to.scales : to.row_scales;
    const int k = static_cast<int>(weight_.k), group_size = group_size_of(weight_);
    if (format == TILEWRIGHT_WEIGHT_INT4 || format == TILEWRIGHT_WEIGHT_INT8) {
      return launch_quantize_integers({dense, scales, static_cast<std::uint8_t*>(to.elements.data),
                                       static_cast<std::uint8_t*>(to.zero_points.data), to.rows, k,
                                       group_size, format == TILEWRIGHT_WEIGHT_INT4 ? 4 : 8},
                                      options_.stream);
    }
    tilewright_quantize_problem problem;
    tilewright_quantize_problem_init(&problem);
    problem.rows = k;
    problem.columns = to.rows;
    problem.side = TILEWRIGHT_SIDE_B;
    problem.scaling = format == TILEWRIGHT_WEIGHT_FP8         ? TILEWRIGHT_SCALE_ROW
                      : format == TILEWRIGHT_WEIGHT_FP8_BLOCK ? TILEWRIGHT_SCALE_BLOCK128
                      : format == TILEWRIGHT_WEIGHT_MXFP4     ? TILEWRIGHT_SCALE_MX
                                                              : TILEWRIGHT_SCALE_NVFP4;
    problem.input = transposed(dense);
    problem.output = {to.elements.data, 1, to.elements.row_strides[0], 0,
                      to.elements.bits == 4 ? TILEWRIGHT_E2M1 : TILEWRIGHT_E4M3};
    problem.scales = {transposed(scales), (k - 1) / group_size + 1,
                      format == TILEWRIGHT_WEIGHT_FP8_BLOCK ? (to.rows + 127) / 128 : to.rows};
    if (format == TILEWRIGHT_WEIGHT_NVFP4) problem.tensor_scale = to.row_scales;
    rethrow(tilewright_quantize(&problem, &options_));
  }

  // With act-order, columns are stored by group. Returns the position of each.
  std::vector<std::int32_t> sort_columns(const WeightPacking& job) const {
    const Extents& groups = layers_[0].groups;
    if (groups.empty()) return {};
    std::vector<std::int32_t> positions(groups.size()), columns(groups.size()), filled(groups.size());
    for (std::size_t column = 0; column < groups.size(); ++column) {
      positions[column] =
          static_cast<std::int32_t>(groups[column]) * job.group_size + filled[groups[column]]++;
      columns[positions[column]] = static_cast<std::int32_t>(column);
    }
    copy_and_wait(const_cast<std::int32_t*>(job.columns), columns.data(), 4 * columns.size(),
                  options_.stream);
    return positions;
  }

  // The decoders have no NaN.
  void require_finite(const RecognizedLayer& layer, const NotFinite& faults) const {
    if ((faults.elements | faults.scales | faults.row_scales) == 0) return;
    if (is_dense() || faults.elements != 0)
      layer.elements->refuse("it holds NaN, or a value that is too large to quantize");
    (faults.scales != 0 ? layer.scales : layer.row_scales)
        ->refuse("it gives a scale that is NaN or infinite, or 2^19 or more for a group of 4-bit elements");
  }

  tilewright_weight_source source_;
  tilewright_options options_;
  CurrentDevice device_;
  std::vector<StoredLayer> stored_;
  std::vector<RecognizedLayer> layers_;
  tilewright_weight weight_{};
};

}  // namespace
}  // namespace tilewright::gemm_detail

using namespace tilewright::gemm_detail;

tilewright_status tilewright_weight_describe(const tilewright_weight_source* source,
                                             const tilewright_options* options, tilewright_weight* weight,
                                             size_t* workspace_bytes) {
  return guarded([&] {
    const std::size_t size = checked("weight", weight).struct_size;
    if (workspace_bytes == nullptr) invalid("workspace_bytes is a null pointer");
    const WeightPreparation preparation(source, options);
    *weight = preparation.description();
    weight->struct_size = size;
    *workspace_bytes = preparation.workspace_bytes();
  });
}

tilewright_status tilewright_weight_prepare(const tilewright_weight_source* source,
                                            const tilewright_options* options,
                                            const tilewright_weight* weight) {
  return guarded([&] { WeightPreparation(source, options).run(checked_weight(weight)); });
}

const char* tilewright_weight_format_name(int32_t format) {
  constexpr const char* names[] = {nullptr, "bf16", "f16",   "fp8",  "fp8_block",
                                   "int8",  "int4", "mxfp4", "nvfp4"};
  return format > 0 && format <= TILEWRIGHT_WEIGHT_NVFP4 ? names[format] : nullptr;
}
