#include "gemm/random_trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

namespace tilewright::test {
namespace {

using namespace reference;

// The standard library's distributions differ between implementations, and a seed must not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t bits() { return random_bits(seed_, position_++); }
  int between(int least, int most) { return least + static_cast<int>(bits() % (most - least + 1)); }
  bool chance(double probability) { return uniform(bits()) < probability; }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[bits() % values.size()];
  }

  // From 1 to about `most`. Edges of tiles are likelier than the rest.
  int extent(int most) {
    const int any = between(1, most);
    if (chance(0.15)) return between(1, std::min(most, 9));
    if (chance(0.45)) return any;
    const int tile = one_of({8, 16, 64, 128, 256});
    return any < tile ? any : any / tile * tile + one_of({-1, 0, 0, 0, 1});
  }

 private:
  std::uint64_t seed_, position_ = 0;
};

bool is_large(int sms) { return sms > 16; }

void draw_sizes(Dice& dice, int sms, Spec& spec) {
  const auto set = [&](std::array<int, 4> sizes) {  // braces, for they fix the order of the draws
    spec.m = sizes[0];
    spec.n = sizes[1];
    spec.k = sizes[2];
    spec.batch = sizes[3];
  };
  const int few = dice.chance(0.65) ? 1 : dice.between(2, 4);
  // Elements in a step of K.
  const int step = spec.a.type == spec.b.type ? 128 / static_cast<int>(bytes_of(spec.a.type)) : 128;
  const int kind = dice.between(0, 999);
  if (kind < 150) {
    set({dice.extent(20), dice.extent(40), dice.extent(40), few});
  } else if (kind < 500) {
    set({dice.extent(300 / few), dice.extent(400), dice.extent(3 * step), few});
  } else if (kind < 620) {  // decoding
    set({dice.extent(40), dice.extent(600 / few), dice.extent(8 * step), few});
  } else if (kind < 770) {  // a long K wraps the ring of stages, and is worth splitting
    set({dice.extent(140 / few), dice.extent(140), dice.between(8 * step, 24 * step), few});
  } else if (kind < 880) {  // more tiles than SMs, most of each outside D
    set({dice.extent(20), dice.extent(24), dice.extent(2 * step), dice.between(sms + 1, 3 * sms)});
  } else if (kind < 930) {  // and deep enough to share the last wave
    set({dice.extent(5), dice.extent(6), dice.between(5 * step, 9 * step),
         dice.between(sms + 1, 3 * sms / 2)});
  } else if (kind < 970) {  // as many in one row or column
    set({dice.between(128 * sms, 300 * sms), dice.extent(12), dice.extent(is_large(sms) ? 24 : 6 * step), 1});
    if (dice.chance(0.5)) std::swap(spec.m, spec.n);
  } else if (kind < 995) {  // several whole tiles each way
    set({dice.between(256, 560), dice.between(256, 560), dice.extent(6 * step), 1});
  } else {  // whole tiles that fill the GPU, and a last wave
    const int side = static_cast<int>(std::sqrt(sms * 128.0 * 256));
    set({dice.between(side, side * 5 / 4), dice.between(side, side * 5 / 4), dice.extent(7 * step), 1});
  }
  if (dice.chance(0.03)) spec.k = 0;
}

void draw_groups(Dice& dice, double of_rows, Spec& spec) {
  spec.grouping = dice.chance(of_rows) ? TILEWRIGHT_GROUP_ROWS : TILEWRIGHT_GROUP_DEPTH;
  const bool by_rows = spec.grouping == TILEWRIGHT_GROUP_ROWS;
  std::int64_t& extent = by_rows ? spec.m : spec.k;
  extent *= spec.batch;
  const bool small = spec.n * (by_rows ? spec.k : spec.m) < 8000;  // what each group adds
  if (spec.batch == 1 && spec.n * (by_rows ? spec.k : spec.m) < 100000)
    spec.batch = dice.between(1, small ? 12 : 4);

  const int limit = static_cast<int>(extent);
  for (int group = 0; group < spec.batch; ++group) spec.offsets.push_back(dice.between(0, limit));
  if (dice.chance(0.1)) {  // as other libraries pad them
    for (std::int32_t& offset : spec.offsets) offset -= offset % 128;
  }
  std::ranges::sort(spec.offsets);
  for (int group = 0; group < spec.batch; ++group) {
    if (dice.chance(0.2)) spec.offsets[group] = group == 0 ? 0 : spec.offsets[group - 1];
  }
  if (dice.chance(0.7)) spec.offsets.back() = limit;
  if (dice.chance(0.03)) std::ranges::fill(spec.offsets, 0);
  while (dice.chance(0.15)) {
    const int wrong = dice.one_of({-1, INT_MIN, INT_MAX, limit + 1, limit + 1000, dice.between(0, limit)});
    spec.offsets[dice.bits() % spec.offsets.size()] = wrong;
  }
}

std::int32_t draw_wide_float(Dice& dice) {
  return dice.one_of({TILEWRIGHT_BF16, TILEWRIGHT_F16, TILEWRIGHT_F32});
}
std::int32_t draw_fp8(Dice& dice) { return dice.one_of({TILEWRIGHT_E4M3, TILEWRIGHT_E4M3, TILEWRIGHT_E5M2}); }

bool is_block_format(const Spec& spec) { return vector_span(spec.scaling) > 0; }

// Mostly the format as it was given; else any other mix, scale type or scaling.
void vary_block_format(Dice& dice, Spec& spec) {
  const auto narrow = [&] {
    return dice.one_of({TILEWRIGHT_E4M3, TILEWRIGHT_E5M2, TILEWRIGHT_E2M3, TILEWRIGHT_E3M2, TILEWRIGHT_E2M1});
  };
  if (dice.chance(0.25)) spec.a.type = narrow();
  if (dice.chance(0.25)) spec.b.type = narrow();
  if (dice.chance(0.15)) spec.set_scaling(dice.one_of({TILEWRIGHT_SCALE_MX, TILEWRIGHT_SCALE_NVFP4}));
  for (Storage* scales : {&spec.scale_a, &spec.scale_b}) {
    if (dice.chance(0.1)) scales->type = dice.one_of({TILEWRIGHT_UE8M0, TILEWRIGHT_UE4M3, TILEWRIGHT_UE5M3});
  }
  spec.has_tensor_scales = dice.chance(0.4);
  if (spec.grouping != TILEWRIGHT_GROUP_DEPTH && dice.chance(0.9)) return;
  spec.set_scaling(dice.one_of({TILEWRIGHT_UNSCALED, TILEWRIGHT_SCALE_TENSOR, TILEWRIGHT_SCALE_ROW}));
  spec.has_tensor_scales = false;
  if (is_fp8(spec.a.type) && is_fp8(spec.b.type)) spec.b.type = TILEWRIGHT_E2M1;
}

void draw_types(Dice& dice, Spec& spec) {
  const std::int32_t input = spec.a.type;
  const bool block_format = is_block_format(spec);
  if (block_format) {
    vary_block_format(dice, spec);
  } else if (is_fp8(input)) {
    spec.b.type = draw_fp8(dice);
  }
  if (input == TILEWRIGHT_INT8 && dice.chance(0.6)) {
    spec.c.type = spec.d.type = spec.bias.type = TILEWRIGHT_INT32;
    return;
  }
  const std::int32_t usual = is_narrow(input) || input == TILEWRIGHT_INT8 ? TILEWRIGHT_BF16 : input;
  spec.d.type = dice.chance(0.5) ? usual : dice.chance(0.65) ? draw_wide_float(dice) : draw_fp8(dice);
  for (Storage* addend : {&spec.c, &spec.bias}) {
    addend->type = is_fp8(spec.d.type) || dice.chance(0.3) ? draw_wide_float(dice) : spec.d.type;
  }
  if (!block_format && dice.chance(is_fp8(input) ? 0.85 : 0.15)) {
    const bool blocks = is_fp8(input) && dice.chance(0.6);
    spec.scaling = blocks ? dice.one_of({TILEWRIGHT_SCALE_BLOCK128, TILEWRIGHT_SCALE_BLOCK1X128})
                          : dice.one_of({TILEWRIGHT_SCALE_TENSOR, TILEWRIGHT_SCALE_ROW});
  }
  if (is_fp8(spec.d.type)) {
    spec.output_scaling = dice.one_of(
        {TILEWRIGHT_UNSCALED, TILEWRIGHT_SCALE_TENSOR, TILEWRIGHT_SCALE_BLOCK128, TILEWRIGHT_SCALE_BLOCK128});
  }
}

void draw_epilogue(Dice& dice, Trial& trial) {
  Spec& spec = trial.spec;
  const bool exact = spec.d.type == TILEWRIGHT_INT32;
  if (dice.chance(0.7)) {
    spec.has_bias = dice.chance(0.5);
    if (dice.chance(0.5))
      spec.beta = exact ? 1 : dice.one_of({1.0F, -2.0F, 0.5F, trial.small_integers ? 3 : 0.3F});
    if (dice.chance(0.6))
      spec.activation = exact ? TILEWRIGHT_RELU : dice.between(TILEWRIGHT_RELU, TILEWRIGHT_SWIGLU);
  }
  if (!exact && dice.chance(0.6)) {
    // This brings the sums to where the activations bend, and within the range of FP8.
    const float spread =
        std::sqrt(static_cast<float>(spec.k + 1)) * (spec.a.type == TILEWRIGHT_INT8 ? 1024.0F : 1.0F);
    spec.alpha =
        trial.small_integers ? dice.one_of({-1.0F, 2.0F, 0.125F}) : dice.one_of({1.0F, -2.0F}) / spread;
    if (dice.chance(0.03)) spec.alpha = 0;
  }
  if (spec.activation == TILEWRIGHT_SWIGLU) {
    spec.n += spec.n % 2;
  } else {
    spec.c_is_d = !is_fp8(spec.d.type) && dice.chance(0.35);  // if beta is 0, C is then all NaN
  }
}

// `untidy` is how likely each departure from aligned storage is.
void draw_storage(Dice& dice, double untidy, double column_major, bool is_input, Storage& storage) {
  storage.column_major = dice.chance(column_major);
  storage.alignment = dice.chance(untidy) ? dice.one_of({1, 1, 4, 8}) : dice.one_of({16, 16, 128});
  storage.padding = dice.chance(untidy / 2) ? dice.between(1, 9) : dice.one_of({0, 0, 16});
  storage.offset = dice.chance(untidy / 2) ? dice.between(1, 15) : dice.one_of({0, 0, 16});
  storage.gap = dice.chance(untidy / 2) ? dice.between(1, 9) : dice.one_of({0, 48});
  storage.spacing = dice.chance(untidy / 8) ? dice.between(2, 3) : 1;
  storage.broadcast = is_input && dice.chance(0.2);
  storage.repeats = is_input && dice.chance(untidy / 10);
}

void draw_problem(Dice& dice, int sms, Arithmetic arithmetic, Trial& trial) {
  Spec& spec = trial.spec = {};
  arithmetic.apply(spec);
  draw_sizes(dice, sms, spec);
  if (is_block_format(spec) && dice.chance(0.5)) spec.k = blocks_of(spec.k, 32) * 32;  // as weights are
  const bool wgrad = trial.kernel.find("_wgrad") != std::string::npos;  // groups along K are what it is for
  if (dice.chance(wgrad ? 0.7 : 0.3)) draw_groups(dice, wgrad ? 0.15 : 0.6, spec);
  draw_types(dice, spec);
  draw_epilogue(dice, trial);
  spec.batch_invariant = dice.chance(0.1);

  const double untidy = dice.one_of({0.0, 0.0, 0.2, 0.6});
  draw_storage(dice, untidy, 0.35, true, spec.a);
  draw_storage(dice, untidy, 0.65, true, spec.b);
  draw_storage(dice, untidy, 0.25, true, spec.c);
  draw_storage(dice, untidy, 0.25, false, spec.d);
  draw_storage(dice, untidy, 0.05, true, spec.bias);
  draw_storage(dice, 0.8, 0.5, true, spec.scale_a);
  draw_storage(dice, 0.8, 0.5, true, spec.scale_b);
  draw_storage(dice, 0.8, 0.5, false, spec.scale_d);
  draw_storage(dice, 0.8, 0.5, true, spec.tensor_scale);
  for (Storage* operand : {&spec.a, &spec.b}) {
    if (bits_of(operand->type) >= 8) continue;
    if (operand->alignment == 16) operand->alignment = 32;
    // The check needs every group to start on a byte.
    const bool along_k =
        spec.grouping == TILEWRIGHT_UNGROUPED ? dice.chance(0.7) : spec.grouping == TILEWRIGHT_GROUP_ROWS;
    operand->column_major = along_k == (operand == &spec.b);
  }
  trial.has_nan = arithmetic.type != TILEWRIGHT_INT8 && spec.alpha != 0 && dice.chance(0.1);
}

std::string draw_choices(Dice& dice) {
  std::string text;
  if (dice.chance(0.3)) {
    text += ",streamk=1";
  } else if (dice.chance(0.35)) {
    text += fmt::format(",split={}", dice.between(2, 8));
  } else if (dice.chance(0.25)) {
    text += fmt::format(",slices={}", dice.between(2, 40));
  }
  if (dice.chance(0.5)) {
    text += dice.one_of({",cluster=1x1", ",cluster=2x1", ",cluster=1x2", ",cluster=2x2"});
  } else if (dice.chance(0.3)) {
    text += dice.one_of({",cluster=4x1", ",cluster=1x4", ",cluster=4x2", ",cluster=2x4"});
  }
  if (dice.chance(0.6)) text += dice.one_of({",transpose=0", ",transpose=0", ",transpose=1"});
  if (dice.chance(0.3)) {
    text += dice.one_of({",band=", ",columnband="});
    text += std::to_string(dice.between(1, 5));
  }
  if (dice.chance(0.15)) text += fmt::format(",prefetch={}", dice.between(0, 20));
  if (dice.chance(0.15)) text += fmt::format(",lead={}", dice.between(0, 8));
  if (dice.chance(0.3)) text += ",reverse=1";
  if (dice.chance(0.3)) text += dice.chance(0.7) ? ",deal=1" : ",deal=0";
  if (!text.empty()) text.front() = '@';
  return text;
}

// Chooses another generation, if that has any kernel for the arithmetic.
void try_other_generation(Dice& dice, int sms, Arithmetic arithmetic, Trial& trial) {
  Trial probe = plain_trial(arithmetic, trial.kernel);
  probe.device =
      device_name(sms, 1, dice.one_of({"sm75", "sm80", "sm89", "sm90", "sm100", "sm107", "sm120"}));
  if (is_accepted(probe)) trial.device = probe.device;
}

}  // namespace

const std::vector<Arithmetic>& all_arithmetics() {
  static const std::vector<Arithmetic> all = {
      {TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT},
      {TILEWRIGHT_F16, TILEWRIGHT_PRECISION_DEFAULT},
      {TILEWRIGHT_F32, TILEWRIGHT_PRECISION_DEFAULT},
      {TILEWRIGHT_F32, TILEWRIGHT_PRECISION_TF32},
      {TILEWRIGHT_F32, TILEWRIGHT_PRECISION_TF32X3},
      {TILEWRIGHT_INT8, TILEWRIGHT_PRECISION_DEFAULT},
      {TILEWRIGHT_E4M3, TILEWRIGHT_PRECISION_DEFAULT},
      {TILEWRIGHT_E5M2, TILEWRIGHT_PRECISION_DEFAULT},
      {TILEWRIGHT_E4M3, TILEWRIGHT_PRECISION_FAST},
      {TILEWRIGHT_E5M2, TILEWRIGHT_PRECISION_FAST},
      {.type = TILEWRIGHT_E4M3, .scaling = TILEWRIGHT_SCALE_MX},
      {.type = TILEWRIGHT_E2M1, .scaling = TILEWRIGHT_SCALE_MX},
      {.type = TILEWRIGHT_E2M1, .scaling = TILEWRIGHT_SCALE_NVFP4},
      {.type = TILEWRIGHT_E4M3, .scaling = TILEWRIGHT_SCALE_MX, .b_type = TILEWRIGHT_E2M1},
      {.type = TILEWRIGHT_BF16, .scaling = TILEWRIGHT_SCALE_MX, .b_type = TILEWRIGHT_E2M1},
      {.type = TILEWRIGHT_BF16, .scaling = TILEWRIGHT_SCALE_NVFP4, .b_type = TILEWRIGHT_E2M1}};
  return all;
}

std::string home_of(const std::string& kernel) {
  const std::string family = kernel.substr(0, kernel.find('_'));
  return family == "sm100" || family == "sm107" || family == "sm120" ? family : "sm90";
}

bool needs_workspace(const Trial& trial) {
  GemmPlan plan;
  if (!query_gemm(outline_of(trial.spec), options_of(trial), plan)) return false;
  const bool gathers = (home_of(trial.kernel) == "sm90" && !trial.kernel.starts_with("sm90_narrow")) ||
                       trial.kernel.starts_with("sm120_16bit") || trial.kernel.starts_with("sm120_fp8");
  return gathers ? plan.explanation.find("first dequantized") != std::string::npos : plan.workspace_bytes > 0;
}

Trial plain_trial(Arithmetic arithmetic, const std::string& kernel) {
  Trial trial;
  trial.spec = plain_spec(64, 128, 128, arithmetic.type, TILEWRIGHT_F32);
  arithmetic.apply(trial.spec);
  trial.kernel = kernel;
  return trial;
}

RandomTrials::RandomTrials(std::uint64_t seed, int sms) : seed_(seed), sms_(sms) {
  const auto served_by = [](const std::string& kernel) {
    Served served{kernel, all_arithmetics(), home_of(kernel)};
    std::erase_if(served.arithmetics, [&](Arithmetic each) {
      Trial probe = plain_trial(each, kernel);
      probe.device = device_name(4, 1, served.generation);
      probe.spec.d.type = TILEWRIGHT_BF16;  // which every kernel can write
      return !is_accepted(probe);
    });
    // Every 16-bit kernel takes the block formats dequantized. They must not crowd out its own types.
    const auto dequantized = std::ranges::find_if(
        served.arithmetics, [](Arithmetic each) { return each.scaling != TILEWRIGHT_UNSCALED; });
    if (!kernel.empty() && dequantized != served.arithmetics.begin() &&
        dequantized != served.arithmetics.end())
      served.arithmetics.erase(dequantized + 1, served.arithmetics.end());
    return served;
  };
  planned_ = served_by("");
  for (const std::string& kernel : gemm_kernel_names()) {
    if (Served served = served_by(kernel); !served.arithmetics.empty()) forced_.push_back(std::move(served));
  }
  if (forced_.empty()) throw std::runtime_error("no kernel of this build runs on " + device_name());
}

std::vector<std::string> RandomTrials::kernels() const {
  std::vector<std::string> names;
  names.reserve(forced_.size());
  for (const Served& served : forced_) names.push_back(served.kernel);
  return names;
}

Trial RandomTrials::draw(std::int64_t number) const {
  Dice dice(random_bits(seed_, number));
  const Served& served = number % 3 == 0 ? planned_ : forced_[(number - number / 3) % forced_.size()];
  const Arithmetic arithmetic = served.arithmetics[dice.bits() % served.arithmetics.size()];
  const int sms = is_large(sms_) ? sms_ : dice.one_of({sms_ / 2, sms_ - 1, sms_, sms_, 2 * sms_});
  Trial trial;
  trial.seed = dice.bits();
  trial.device = device_name(sms, dice.between(0, 9999), served.generation);
  trial.kernel = served.kernel;
  trial.small_integers = dice.chance(0.4);
  trial.workspace_misalignment = dice.one_of({0, 0, 1, 136});
  trial.most_products = 6e7;
  if (dice.chance(0.25)) try_other_generation(dice, sms, arithmetic, trial);

  if (served.kernel.empty()) {  // nothing is redrawn here: the plan must serve whatever comes
    draw_problem(dice, sms, arithmetic, trial);
    // Before Ampere, the block formats can only be dequantized in the workspace.
    trial.has_workspace = dice.chance(0.7) ||
                          (arithmetic.scaling != TILEWRIGHT_UNSCALED && trial.device.starts_with("sim:sm75"));
    if (trial.spec.grouping == TILEWRIGHT_UNGROUPED && dice.chance(0.03)) {
      *dice.one_of({&trial.spec.m, &trial.spec.n, &trial.spec.batch}) = 0;
    }
    return trial;
  }
  // Choices outlast several problems, or those that few problems allow would hardly ever run.
  for (;;) {
    trial.kernel = served.kernel + draw_choices(dice);
    trial.has_workspace = trial.kernel.find("streamk=1") != std::string::npos ||
                          trial.kernel.find("slices") != std::string::npos || dice.chance(0.7);
    for (int attempt = 0; attempt < 20; ++attempt) {
      draw_problem(dice, sms, arithmetic, trial);
      if (!is_accepted(trial)) continue;
      trial.has_workspace = trial.has_workspace || needs_workspace(trial);
      return trial;
    }
  }
}

}  // namespace tilewright::test
