#include "linear/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "linear/region.hpp"
#include "reference/linear.hpp"
#include "reference/random.hpp"
#include "reference/verify.hpp"

namespace tilewright::test {
namespace {

using namespace reference;

tilewright_matrix from_row(tilewright_matrix matrix, std::int64_t row) {
  matrix.data = address_of(matrix, {0, row, 0});
  return matrix;
}

class Run {
 public:
  explicit Run(const LinearTrial& trial)
      : t_(trial), columns_(t_.activation == TILEWRIGHT_SWIGLU ? t_.n / 2 : t_.n) {
    // One matrix holds x and then a plain weight, so that one kernel can write both.
    staged_ = inputs_ = Region(t_.type, t_.m + (is_plain() ? t_.n : 0), t_.k, t_.padding);
    staged_.fill([&](std::int64_t row, std::int64_t k) {
      return row < t_.m ? draw(0, row, k) : dense_value(row - t_.m, k);
    });
    y_ = Region(t_.type, t_.m, columns_, t_.padding);
    const auto make = [&](Region& region, int stream, std::int32_t type, std::int64_t rows,
                          std::int64_t columns) {
      region = Region(type, rows, columns, t_.padding);
      region.fill([&](std::int64_t i, std::int64_t j) { return draw(stream, i, j); });
    };
    if (t_.norm_type != 0) make(norm_, 1, t_.norm_type, 1, t_.k);
    if (t_.bias) make(bias_, 2, t_.type, 1, t_.n);
    if (t_.residual) make(residual_, 3, t_.type, t_.m, columns_);
    if (t_.residual && t_.in_place) y_ = residual_;
    if (is_plain()) return;
    if (t_.act_order) make_codes();
    if (!t_.act_order)
      (source_ = Region(t_.weight_type, t_.n, t_.k)).fill([&](auto row, auto k) {
        return dense_value(row, k);
      });
    // A quantized weight's values depend on the type of x, unless that is the weight's own or f32.
    const bool is_rounded = t_.type != TILEWRIGHT_F32 && t_.type != type_of_weight() && !has_row_scales();
    dense_ = Region(is_rounded ? t_.type : TILEWRIGHT_F32, t_.n, t_.k);
  }

  LinearOutcome run() {
    std::size_t preparing = 0;
    if (!is_plain())
      on_device(0, [&](const GemmOptions& options) {
        with_source(
            [&](const WeightSource& source) { must(describe_weight(source, options, weight_, preparing)); });
      });
    memory_ = Region(TILEWRIGHT_INT8, 1, static_cast<std::int64_t>(weight_.bytes));
    GemmPlan plan;
    Status planned;
    on_device(0,
              [&](const GemmOptions& options) { planned = query_linear(problem(), forced(options), plan); });
    if (planned.code() == TILEWRIGHT_UNSUPPORTED && !t_.kernel.empty()) return {"refused", "", {}};
    must(planned);

    on_device(std::max(preparing, plan.workspace_bytes), [&](GemmOptions options) {
      if (!is_plain()) {
        weight_.data = memory_.device().data;
        with_source([&](const WeightSource& source) { must(prepare_weight(source, options, weight_)); });
        must(dequantize(weight_, dense_.device(), options));
      }
      GemmOptions bare = options;
      bare.workspace = nullptr;
      inputs_.copy_from(staged_, bare);
      options.workspace_bytes = plan.workspace_bytes;
      must(run_linear(problem(), forced(options)));
    });
    LinearOutcome outcome{find_fault(), plan.kernel, {}};
    for (std::int64_t i = 0; i < t_.m * columns_; ++i)
      outcome.y.push_back(load(y_.host(), {0, i / columns_, i % columns_}));
    return outcome;
  }

 private:
  bool is_plain() const { return t_.format == TILEWRIGHT_WEIGHT_AS_STORED; }
  std::int32_t type_of_weight() const {
    return t_.weight_type == TILEWRIGHT_F16 ? TILEWRIGHT_F16 : TILEWRIGHT_BF16;
  }
  bool has_row_scales() const {
    return t_.format == TILEWRIGHT_WEIGHT_FP8 || t_.format == TILEWRIGHT_WEIGHT_INT8 ||
           t_.format == TILEWRIGHT_WEIGHT_NVFP4 ||
           (t_.format == TILEWRIGHT_WEIGHT_INT4 && (t_.group_size < 0 || group_size() >= t_.k));
  }
  std::int64_t group_size() const { return t_.group_size == 0 ? 128 : t_.group_size; }

  std::uint64_t bits(int stream, std::int64_t i, std::int64_t j) const {
    return random_bits(random_bits(8 * t_.seed + stream, i), j);
  }
  double draw(int stream, std::int64_t i, std::int64_t j) const { return normal(bits(stream, i, j)); }
  // Rows and groups differ in size, so that a scale in the wrong place shows.
  double size_near(std::int64_t row, std::int64_t k) const {
    return (1 + 3 * uniform(bits(4, row, k / 32))) *
           (1 + uniform(bits(5, row, 0)) + static_cast<double>(row / 128 % 2)) / 8 /
           sqrt(static_cast<double>(t_.k));
  }
  double dense_value(std::int64_t row, std::int64_t k) const {
    return size_near(row, k) * (4 * uniform(bits(6, row, k)) - 2);
  }

  // compressed-tensors' int4, with its columns in shuffled groups.
  void make_codes() {
    const std::int64_t groups = blocks_of(t_.k, group_size());
    source_ = Region(TILEWRIGHT_INT32, t_.n, blocks_of(t_.k, 8));
    source_.fill([&](auto row, auto word) { return static_cast<std::int32_t>(bits(6, row, word)); });
    scales_ = Region(type_of_weight(), t_.n, groups);
    scales_.fill([&](auto row, auto group) { return size_near(row, 32 * group) / 4; });
    std::vector<std::int64_t> order(t_.k);
    for (std::int64_t k = 0; k < t_.k; ++k) order[k] = k / group_size();
    std::ranges::shuffle(order, std::mt19937_64(t_.seed));
    (groups_ = Region(TILEWRIGHT_INT32, 1, t_.k)).fill([&](auto, auto k) {
      return static_cast<double>(order[k]);
    });
    (shape_ = Region(TILEWRIGHT_INT32, 1, 2)).fill([&](auto, auto i) {
      return static_cast<double>(i == 0 ? t_.n : t_.k);
    });
  }

  double source_value(std::int64_t row, std::int64_t k) {
    if (!t_.act_order) return load(source_.host(), {0, row, k});
    const auto word =
        static_cast<std::uint32_t>(static_cast<std::int32_t>(load(source_.host(), {0, row, k / 8})));
    const auto group = static_cast<std::int64_t>(load(groups_.host(), {0, 0, k}));
    return (static_cast<double>(word >> 4 * (k % 8) & 15) - 8) * load(scales_.host(), {0, row, group});
  }

  template <class Use>
  void with_source(Use use) const {
    const char* const dtype = t_.weight_type == TILEWRIGHT_F32   ? "F32"
                              : t_.weight_type == TILEWRIGHT_F16 ? "F16"
                                                                 : "BF16";
    const std::int64_t top = t_.in_halves ? t_.n / 2 : t_.n;
    std::vector<tilewright_tensor> tensors = {{"gate.weight", dtype, source_.device().data, 2, {top, t_.k}}};
    if (t_.in_halves)
      tensors.push_back({"up.weight", dtype, from_row(source_.device(), top).data, 2, {t_.n - top, t_.k}});
    if (t_.act_order) {
      tensors = {{"weight_packed", "I32", source_.device().data, 2, {t_.n, blocks_of(t_.k, 8)}},
                 {"weight_scale",
                  type_of_weight() == TILEWRIGHT_F16 ? "F16" : "BF16",
                  scales_.device().data,
                  2,
                  {t_.n, blocks_of(t_.k, group_size())}},
                 {"weight_g_idx", "I32", groups_.device().data, 1, {t_.k}},
                 {"weight_shape", "I32", shape_.device().data, 1, {2}}};
    }
    WeightSource source(tensors.data(), tensors.size());
    source.format = t_.format;
    source.group_size = t_.group_size;
    source.zero_points = t_.zero_points ? 1 : 0;
    use(source);
  }

  LinearProblem problem() const {
    LinearProblem p;
    p.m = t_.m, p.n = t_.n, p.k = t_.k;
    p.x = inputs_.device(), p.norm = norm_.device(), p.bias = bias_.device(), p.y = y_.device();
    p.residual = t_.adds_x ? p.x : t_.residual && t_.in_place ? p.y : residual_.device();
    p.activation = t_.activation;
    p.batch_invariant = t_.batch_invariant ? 1 : 0;
    if (!is_plain()) p.weight = &weight_;
    if (is_plain()) p.plain = from_row(p.x, t_.m);
    if (is_plain() && t_.in_halves && t_.activation == TILEWRIGHT_SWIGLU)
      p.plain_up = from_row(p.plain, t_.n / 2);
    return p;
  }

  GemmOptions forced(GemmOptions options) const {
    options.kernel = t_.kernel.empty() ? nullptr : t_.kernel.c_str();
    return options;
  }

  template <class Enqueue>
  void on_device(std::size_t workspace_bytes, Enqueue enqueue) {
    with_regions({&staged_, &inputs_, &norm_, &bias_, &residual_, &y_, &source_, &scales_, &groups_, &shape_,
                  &memory_, &dense_},
                 t_.device, {workspace_bytes, t_.seed % 64}, enqueue);
  }

  // Half a step of the format, where a step is a share of the largest magnitude under one scale.
  std::string find_misquantized() {
    constexpr double shares[] = {0, 0, 0, 1.0 / 28, 1.0 / 28, 1.0 / 254, 1.0 / 14, 1.0 / 3, 1.0 / 5};
    const std::int64_t span = t_.format == TILEWRIGHT_WEIGHT_INT4 && t_.group_size >= 0 ? group_size()
                              : t_.format >= TILEWRIGHT_WEIGHT_MXFP4                    ? 32
                                                                                        : t_.k;
    const double share =
        t_.act_order ? 0 : shares[t_.format] * (t_.format == TILEWRIGHT_WEIGHT_FP8_BLOCK ? 2 : 1);
    for (std::int64_t row = 0; row < t_.n; ++row) {
      double largest = 0;
      for (std::int64_t k = 0; k < t_.k; ++k) {
        if (k % span == 0) largest = 0;
        for (std::int64_t i = k; k % span == 0 && i < std::min(k + span, t_.k); ++i)
          largest = fmax(largest, fabs(source_value(row, i)));
        const double wanted = source_value(row, k), got = load(dense_.host(), {0, row, k});
        if (!(fabs(got - wanted) <= (share + 0x1p-7) * largest + 0x1p-20))
          return fmt::format("the weight's element ({},{}) is {}, not {}", row, k, got, wanted);
      }
    }
    return "";
  }

  std::string find_fault() {
    for (const Region* region : {&inputs_, &y_, &memory_, &dense_}) {
      if (region->has_stray_write()) return "a byte outside a matrix was written";
    }
    if (std::string fault = is_plain() ? "" : find_misquantized(); !fault.empty()) return fault;
    LinearProblem p = problem();
    p.x = staged_.host(), p.norm = norm_.host(), p.bias = bias_.host(), p.y = y_.host();
    p.residual = t_.adds_x ? p.x : residual_.host();
    return describe_mismatches(check_linear(p, is_plain() ? from_row(p.x, t_.m) : dense_.host(), 2e7));
  }

  const LinearTrial& t_;
  std::int64_t columns_;
  Weight weight_;
  Region staged_, inputs_, norm_, bias_, residual_, y_, source_, scales_, groups_, shape_, memory_, dense_;
};

}  // namespace

std::string describe(const LinearTrial& t) {
  return fmt::format(
      "{}x{}x{} type={} format={} weight_type={} group_size={} zero_points={} act_order={} in_halves={} "
      "norm_type={} bias={} "
      "residual={} in_place={} activation={} batch_invariant={} padding={} seed={} device={} kernel={}",
      t.m, t.n, t.k, t.type, t.format, t.weight_type, t.group_size, t.zero_points, t.act_order, t.in_halves,
      t.norm_type, t.bias, t.residual, t.in_place, t.activation, t.batch_invariant, t.padding, t.seed,
      t.device, t.kernel);
}

LinearOutcome run_trial(const LinearTrial& trial) {
  try {
    return Run(trial).run();
  } catch (const std::exception& error) {
    return {error.what(), "", {}};
  }
}

}  // namespace tilewright::test
