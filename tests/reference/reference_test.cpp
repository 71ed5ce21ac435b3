#include <gmock/gmock.h>

#include <bit>
#include <utility>

#include "reference/plain_product.hpp"
#include "reference/verify.hpp"

namespace tilewright::reference {
namespace {

using test::Accumulate;
using test::plain_product;
using testing::HasSubstr;

Spec sized(int64_t m, int64_t n, int64_t k, int32_t input = TILEWRIGHT_BF16,
           int32_t output = TILEWRIGHT_BF16) {
  Spec spec;
  spec.m = m;
  spec.n = n;
  spec.k = k;
  spec.set_types(input, output);
  return spec;
}

struct Trial {
  Operands before, after;

  explicit Trial(const Spec& spec, const Accumulate& accumulate = nullptr,
                 Distribution distribution = Distribution::normal)
      : before(spec), after(spec) {
    before.fill_random(7, distribution);
    run(accumulate);
  }
  void run(const Accumulate& accumulate = nullptr) {
    after = before.copy_to(Memory::host);
    plain_product(after.problem(), accumulate);
  }
  void set_all(Role role, const std::function<double(Index)>& value) const {
    const View view = before.view(role);
    for (int64_t i = 0; i < size_of(view); ++i)
      store(view.matrix, index_of(view, i), value(index_of(view, i)));
  }
  bool passes(const CheckOptions& options = {}) const { return check(before, after, options).passed(); }
  std::string faults() const {
    return describe_mismatches(check(before, after).tally) + stray_write(before, after);
  }
};

// Hopper's FP8 sum at its coarsest: every term and every partial sum cut to 13 fraction bits. With `promote`
// the partial sum moves into f32 every 128 terms.
Accumulate narrow_accumulator(int64_t depth, bool promote) {
  return [depth, promote, total = 0.0F, partial = 0.0F](float, float a, float b, int64_t k) mutable {
    if (k == 0) total = partial = 0;
    const float largest = std::max(std::abs(partial), std::abs(a * b));
    const float unit = largest == 0 ? 1 : std::ldexp(1.0F, std::ilogb(largest) - 13);
    partial += std::trunc(a * b / unit) * unit;
    if (k % 32 == 31) partial = std::bit_cast<float>(std::bit_cast<uint32_t>(partial) & ~0x3FFU);
    if ((promote && k % 128 == 127) || k + 1 == depth) total += std::exchange(partial, 0.0F);
    return total;
  };
}

float in_tf32(float sum, float a, float b, int64_t) {
  return sum + tfloat32_t(a) * static_cast<float>(tfloat32_t(b));
}

TEST(Check, PassesACorrectKernelOnEveryFeature) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    uint64_t draws = 0;
    const auto below = [&](int limit) { return static_cast<int>(random_bits(seed, draws++) % limit); };
    const int32_t input = TILEWRIGHT_BF16 + below(5);
    Spec spec = sized(below(40), 2 * below(150), below(3) == 0 ? below(300) : below(20), input,
                      TILEWRIGHT_BF16 + below(5));
    spec.batch = 1 + below(3);
    spec.guard_bytes = 64;
    for (Storage* storage :
         {&spec.a, &spec.b, &spec.c, &spec.d, &spec.scale_a, &spec.scale_b, &spec.scale_d}) {
      *storage = {storage->type, below(2) == 0, false, below(2) == 0 ? 16 : 1, below(3), below(3)};
    }
    spec.b.broadcast = below(4) == 0;
    spec.alpha = below(2) == 0 ? 1 : -0.3F;
    spec.beta = below(2) == 0 ? 0 : 1.7F;
    spec.has_bias = below(2) == 0;
    spec.activation = below(6);
    spec.c_is_d = spec.activation != TILEWRIGHT_SWIGLU && !is_fp8(spec.d.type) && below(2) == 0;
    spec.grouping = below(3);
    if (is_fp8(input)) spec.scaling = below(4) == 0 ? TILEWRIGHT_SCALE_BLOCK1X128 : below(4);
    if (is_fp8(spec.d.type))
      spec.output_scaling = below(2) == 0 ? TILEWRIGHT_SCALE_TENSOR : TILEWRIGHT_SCALE_BLOCK128;
    if (spec.grouping != TILEWRIGHT_UNGROUPED) {
      const int most = spec.grouping == TILEWRIGHT_GROUP_ROWS ? 50 : static_cast<int>(spec.k) + 10;
      for (int group = 0; group < spec.batch; ++group) spec.offsets.push_back(below(most) - 5);
    }
    EXPECT_EQ(Trial(spec).faults(), "") << "seed " << seed;
  }
}

TEST(Check, CatchesAFewMissingTermsOfALongSum) {
  for (const auto& [k, missing] : {std::pair{64, 1}, {16384, 1}, {65536, 16}}) {
    const Accumulate skipping = [count = missing](float sum, float a, float b, int64_t step) {
      return step < count ? sum : sum + a * b;
    };
    EXPECT_EQ(Trial(sized(16, 16, k)).faults(), "");
    EXPECT_FALSE(Trial(sized(16, 16, k), skipping).passes()) << k;
  }
}

TEST(Check, CatchesLostPrecision) {
  const Accumulate in_f16 = [](float sum, float a, float b, int64_t) -> float { return half_t(sum + a * b); };
  EXPECT_FALSE(Trial(sized(16, 16, 1024), in_f16).passes());

  Spec f32 = sized(16, 16, 512, TILEWRIGHT_F32, TILEWRIGHT_F32);
  EXPECT_FALSE(Trial(f32, in_tf32).passes());
  f32.precision = TILEWRIGHT_PRECISION_TF32X3;
  EXPECT_FALSE(Trial(f32, in_tf32).passes());
  f32.precision = TILEWRIGHT_PRECISION_TF32;
  EXPECT_EQ(Trial(f32, in_tf32).faults(), "");
}

TEST(Check, CatchesAnOutputThatIsTruncated) {
  const Accumulate truncating = [](float sum, float a, float b, int64_t k) {
    return k < 63 ? sum + a * b : std::bit_cast<float>(std::bit_cast<uint32_t>(sum + a * b) & 0xFFFF0000U);
  };
  EXPECT_FALSE(Trial(sized(16, 16, 64), truncating).passes());
}

TEST(Check, AllowsFp8ItsNarrowSumsOnlyWhereAsked) {
  for (const bool same_signs : {false, true}) {
    Spec spec = sized(8, 16, 8192, TILEWRIGHT_E4M3, TILEWRIGHT_F32);
    const auto passes = [&](bool promote) {
      Trial trial(spec);
      for (const Role role : {Role::a, Role::b}) {
        if (same_signs)
          trial.set_all(role, [&](Index at) { return std::abs(load(trial.before.view(role).matrix, at)); });
      }
      trial.run(narrow_accumulator(spec.k, promote));
      return trial.passes();
    };
    EXPECT_TRUE(passes(true));
    if (same_signs) {  // with mixed signs the losses mostly cancel
      EXPECT_FALSE(passes(false));
    }
    spec.precision = TILEWRIGHT_PRECISION_FAST;
    EXPECT_TRUE(passes(false));
  }
}

TEST(Check, AllowsForSumsThatGrowAndThenCancel) {
  Trial trial(sized(4, 4, 20000, TILEWRIGHT_F32, TILEWRIGHT_F32));
  trial.set_all(Role::a, [](Index at) { return at.column < 15000 ? 0.1 : -0.3; });
  trial.set_all(Role::b, [](Index) { return 1.1; });
  trial.run();
  EXPECT_EQ(trial.faults(), "");
}

TEST(Check, DemandsExactIntegers) {
  const Accumulate nudged = [](float sum, float a, float b, int64_t k) {
    return sum + a * b + (k == 99 ? 1e-5F : 0);
  };
  const Spec spec = sized(8, 8, 100, TILEWRIGHT_BF16, TILEWRIGHT_F32);
  EXPECT_TRUE(Trial(spec, nullptr, Distribution::small_integers).passes({.exact = true}));
  EXPECT_TRUE(Trial(spec, nudged, Distribution::small_integers).passes());
  EXPECT_FALSE(Trial(spec, nudged, Distribution::small_integers).passes({.exact = true}));

  const Trial integers(sized(8, 8, 100, TILEWRIGHT_INT8, TILEWRIGHT_INT32));
  EXPECT_EQ(integers.faults(), "");
  ++*static_cast<int32_t*>(integers.after.problem().d.data);
  EXPECT_FALSE(integers.passes());
}

TEST(Check, NamesTheFirstWrongElementAndCatchesAnUnwrittenOne) {
  Spec spec = sized(70, 200, 8);
  spec.batch = 2;
  spec.grouping = TILEWRIGHT_GROUP_ROWS;
  spec.offsets = {30, 70};
  const Trial trial(spec);
  store(trial.after.problem().d, {0, 69, 199}, NAN);
  EXPECT_THAT(trial.faults(),
              HasSubstr("1 of 14000 elements are wrong; the first is D[0][69,199] = nan, not "));
  EXPECT_FALSE(trial.passes({.most_products = 1})) << "a sample includes the corners";
}

TEST(Check, FollowsInfinitiesAndNaNs) {
  Trial trial(sized(3, 2, 2, TILEWRIGHT_F16, TILEWRIGHT_F16));
  trial.set_all(Role::a, [](Index at) { return at.row == 0 ? NAN : at.row == 1 ? INFINITY : 60000; });
  trial.set_all(Role::b, [](Index) { return 1; });
  for (const int64_t row : {0, 1, 2}) {
    trial.run();
    EXPECT_EQ(trial.faults(), "");
    store(trial.after.problem().d, {0, row, 0}, 65504);
    EXPECT_FALSE(trial.passes()) << row;
  }
}

TEST(Check, CatchesABlockScaleThatIsConsistentButWrong) {
  Spec spec = sized(1, 128, 16, TILEWRIGHT_BF16, TILEWRIGHT_E4M3);
  spec.output_scaling = TILEWRIGHT_SCALE_BLOCK128;
  const Trial trial(spec);
  const GemmProblem& p = trial.after.problem();
  store(p.scale_d.matrix, {}, 2 * load(p.scale_d.matrix, {}));
  for (int64_t j = 0; j < 128; ++j) store(p.d, {0, 0, j}, load(p.d, {0, 0, j}) / 2);
  EXPECT_FALSE(trial.passes());
}

TEST(Check, SaysWhenItSamples) {
  const Trial trial(sized(640, 1280, 4));
  EXPECT_FALSE(check(trial.before, trial.after).sampled());
  const CheckReport report = check(trial.before, trial.after, {.most_products = 640.0 * 1280});
  EXPECT_TRUE(report.sampled());
  EXPECT_NEAR(report.tally.elements, report.output_elements / 4.0, report.output_elements / 10.0);
  EXPECT_NEAR(report.tally.relative_error(), 1.66e-3, 1e-4) << "the rounding to bf16";
}

TEST(StrayWrite, IsFoundInGuardsPaddingInputsAndRowsOfNoGroup) {
  Spec spec = sized(4, 5, 6);
  spec.d.alignment = 16;
  spec.guard_bytes = 16;
  spec.grouping = TILEWRIGHT_GROUP_ROWS;
  spec.offsets = {3};
  for (const auto& [role, byte] :
       {std::pair{Role::d, -1}, {Role::d, 10}, {Role::d, 48}, {Role::a, 3}, {Role::b, 60}}) {
    const Trial trial(spec);
    static_cast<char*>(trial.after.view(role).matrix.data)[byte] ^= 1;
    EXPECT_EQ(trial.faults(), "byte " + std::to_string(byte) + " from the start of " +
                                  std::string(role_name(role)) + " was overwritten");
  }
}

TEST(Operands, HaveTheShapesOfTheInterface) {
  Spec spec = sized(10, 300, 129, TILEWRIGHT_E4M3);
  spec.a.alignment = 16;
  spec.b.column_major = true;
  const auto scale_shapes = [&](int32_t scaling) {
    spec.scaling = scaling;
    const GemmProblem p = lay_out(spec);
    return std::vector{p.scale_a.rows, p.scale_a.columns, p.scale_b.rows, p.scale_b.columns};
  };
  EXPECT_THAT(scale_shapes(TILEWRIGHT_SCALE_TENSOR), testing::ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(scale_shapes(TILEWRIGHT_SCALE_ROW), testing::ElementsAre(10, 1, 1, 300));
  EXPECT_THAT(scale_shapes(TILEWRIGHT_SCALE_BLOCK128), testing::ElementsAre(10, 2, 2, 3));
  EXPECT_THAT(scale_shapes(TILEWRIGHT_SCALE_BLOCK1X128), testing::ElementsAre(10, 2, 2, 300));
  EXPECT_EQ(lay_out(spec).a.row_stride, 144);
  EXPECT_EQ(lay_out(spec).b.column_stride, 129);
  EXPECT_EQ(Operands(spec).buffer(Role::a).size(), 9 * 144 + 129);
}

TEST(Operands, RefuseWhatCannotFit) {
  EXPECT_THROW(Operands(sized(1 << 24, 1 << 24, 1)), Refusal);
  EXPECT_THROW(Operands(sized(INT64_MAX, INT64_MAX, 0)), Refusal);
}

TEST(Random, IsStandardNormal) {
  double squares = 0, fourths = 0, sum = 0;
  constexpr int count = 200000;
  for (int i = 0; i < count; ++i) {
    const double x = normal(random_bits(3, i));
    sum += x;
    squares += x * x;
    fourths += x * x * x * x;
  }
  EXPECT_NEAR(sum / count, 0, 0.01);
  EXPECT_NEAR(squares / count, 1, 0.01);
  EXPECT_NEAR(fourths / count, 3, 0.1);
}

TEST(Random, DealsEveryRowToUnevenGroups) {
  std::vector<int32_t> sizes = random_offsets(320000, 32, 1);
  EXPECT_EQ(sizes.back(), 320000);
  for (std::size_t i = sizes.size(); i-- > 1;) sizes[i] -= sizes[i - 1];
  const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
  EXPECT_NEAR(static_cast<double>(*most) / *least, 2.6, 0.6);
}

}  // namespace
}  // namespace tilewright::reference
