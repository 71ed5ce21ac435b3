// GEMMs that have gone wrong in other libraries, or in this one. Those that need a real GPU are in
// gpu_test.cpp.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <map>

#include "gemm/random_trial.hpp"

namespace tilewright::test {
namespace {

using namespace reference;

#define EXPECT_RIGHT(trial) EXPECT_EQ(find_fault(trial), "") << describe(trial)

Trial trial_of(const Spec& spec) {
  Trial trial;
  trial.spec = spec;
  trial.most_products = 2e8;
  return trial;
}

Trial grouped(Spec spec, std::int32_t grouping, const std::vector<std::int32_t>& offsets) {
  spec.grouping = grouping;
  spec.offsets = offsets;
  spec.batch = std::ssize(offsets);
  return trial_of(spec);
}

std::vector<double> values_of(const Operands& operands, Role role, std::int64_t matrix, std::int64_t row) {
  const View view = operands.view(role);
  std::vector<double> values(view.columns);
  for (std::int64_t column = 0; column < view.columns; ++column)
    values[column] = load(view.matrix, {matrix, row, column});
  return values;
}

// The trial on each kernel, with each of the choices, wherever the library accepts it.
std::vector<Trial> on_every_kernel(Trial trial, const std::vector<std::string>& choices = {""}) {
  std::vector<Trial> trials;
  for (const std::string& kernel : gemm_kernel_names()) {
    for (const std::string& choice : choices) {
      trial.kernel = kernel + choice;
      if (is_accepted(trial)) trials.push_back(trial);
    }
  }
  return trials;
}

// Tests of a type pass it over in a build with only the starter kernels. Plan.ServesEveryType covers the
// whole build.
TEST(Cases, EmptyGroupsOfAWeightGradientAreExactlyZero) {
  Trial trial =
      grouped(plain_spec(72, 136, 3268), TILEWRIGHT_GROUP_DEPTH, {162, 162, 2739, 3185, 3185, 3268});
  trial.spec.a.column_major = true;
  trial.spec.b.column_major = false;
  EXPECT_RIGHT(trial);
  const Operands after = run_once(trial, inputs_of(trial));
  for (const int group : {1, 4}) {
    for (int row = 0; row < 72; ++row) ASSERT_THAT(values_of(after, Role::d, group, row), testing::Each(0.0));
  }
}

// Every element outside the middle group is NaN, also those that share its blocks of scales.
TEST(Cases, AGroupAlongKIgnoresItsNeighboursInABlockOfScales) {
  for (const auto& [begin, end] : {std::pair{5, 7}, {127, 129}, {16, 368}, {128, 256}, {131, 397}}) {
    Trial trial = grouped(plain_spec(24, 40, 400, TILEWRIGHT_E4M3, TILEWRIGHT_F32), TILEWRIGHT_GROUP_DEPTH,
                          {begin, end, 399});
    trial.spec.scaling = TILEWRIGHT_SCALE_BLOCK1X128;
    Operands before = inputs_of(trial);
    for (int k = 0; k < trial.spec.k; ++k) {
      if (k >= begin && k < end) continue;
      for (int i = 0; i < trial.spec.m; ++i) store(before.problem().a, {0, i, k}, std::nan(""));
      for (int j = 0; j < trial.spec.n; ++j) store(before.problem().b, {0, k, j}, std::nan(""));
    }
    const std::vector<Trial> trials = on_every_kernel(trial, {"", "@reverse=1,cluster=2x1"});
    EXPECT_FALSE(trials.empty());
    for (const Trial& each : trials) EXPECT_EQ(find_fault(each, before), "") << describe(each);
  }
}

TEST(Cases, EmptyProblemsAreAccepted) {
  for (const std::int32_t grouping : {TILEWRIGHT_GROUP_ROWS, TILEWRIGHT_GROUP_DEPTH}) {
    EXPECT_RIGHT(grouped(plain_spec(40, 24, 72), grouping, {0, 0, 0}));
    EXPECT_RIGHT(grouped(plain_spec(40, 24, 72), grouping, {}));
    EXPECT_RIGHT(grouped(plain_spec(40, 24, 0), grouping, {0, 40}));
  }
  EXPECT_RIGHT(trial_of(plain_spec(0, 24, 72)));
  EXPECT_RIGHT(trial_of(plain_spec(40, 0, 72)));
}

TEST(Cases, NoDepthGivesBetaC) {
  Trial trial = trial_of(plain_spec(3, 24, 0));
  trial.spec.beta = -2;
  const Operands after =
      run_once(trial, inputs_of(trial), 0xFF, [](GemmProblem problem, const GemmOptions& options) {
        problem.a.data = problem.b.data = nullptr;  // as an empty array's often are
        return run_gemm(problem, options);
      });
  std::vector<double> expected = values_of(after, Role::c, 0, 2);
  for (double& value : expected) value *= -2;
  EXPECT_EQ(values_of(after, Role::d, 0, 2), expected);
}

TEST(Cases, RowsPastTheLastOffsetAreLeftUntouched) {
  for (const Trial& trial :
       on_every_kernel(grouped(plain_spec(200, 72, 64), TILEWRIGHT_GROUP_ROWS, {33, 33, 150}))) {
    EXPECT_RIGHT(trial);  // which compares their bytes
  }
}

// With TILEWRIGHT_TEST_EXACT_SIZE, a sanitizer sees any access outside; otherwise a guard's NaN shows in D.
TEST(Cases, RowScalesAreNotReadPastTheirEnds) {
  if (TILEWRIGHT_STARTER) GTEST_SKIP() << "this build has only the starter kernels";
  Trial trial = trial_of(is_simulated() ? plain_spec(160, 200, 256, TILEWRIGHT_E4M3)
                                        : plain_spec(8352, 1536, 4096, TILEWRIGHT_E4M3));
  trial.spec.scaling = TILEWRIGHT_SCALE_ROW;
  EXPECT_RIGHT(trial);
}

TEST(Cases, PartialTilesTakeTheRightBlockScales) {
  if (TILEWRIGHT_STARTER) GTEST_SKIP() << "this build has only the starter kernels";
  Trial wide = trial_of(plain_spec(1088, 2048, is_simulated() ? 256 : 2048, TILEWRIGHT_E4M3));
  Trial narrow = trial_of(plain_spec(70, 16, 1024, TILEWRIGHT_E4M3));
  wide.spec.scaling = narrow.spec.scaling = TILEWRIGHT_SCALE_BLOCK128;
  EXPECT_RIGHT(wide);
  for (const Trial& trial : on_every_kernel(narrow)) EXPECT_RIGHT(trial);
}

TEST(Cases, BetaFinishesOnEveryScheduleAndClusterShape) {
  Trial trial = trial_of(plain_spec(136, 264, 576));
  trial.spec.beta = 0.5F;
  trial.spec.c_is_d = true;
  const auto trials = on_every_kernel(
      trial, {"@cluster=1x1,split=1,streamk=0", "@cluster=2x1", "@cluster=1x2", "@cluster=2x2",
              "@cluster=4x2", "@cluster=1x4", "@split=3", "@streamk=1", "@slices=4"});
  EXPECT_GE(trials.size(), 5U);
  for (const Trial& each : trials) EXPECT_RIGHT(each);
}

// Stores into unaligned rows hold up a block's reads of shared memory, such as that of the tile it has drawn.
TEST(Cases, ClustersAgreeOnTheTilesThatTheyDraw) {
  if (TILEWRIGHT_STARTER || !is_hopper())
    GTEST_SKIP() << "it needs Hopper, and more than the starter kernels";
  const int rows = is_simulated() ? 900 : 40000;
  Trial trial = grouped(plain_spec(rows, is_simulated() ? 267 : 1331, 199), TILEWRIGHT_GROUP_ROWS,
                        random_offsets(rows, 7, 1));
  for (const char* cluster : {"1x1", "2x1", "1x4"}) {
    trial.kernel = std::string("sm90_16bit_64x128_pingpong@deal=1,cluster=") + cluster;
    EXPECT_RIGHT(trial);
  }
}

// With features, the largest ping-pong tiles load C and the bias in parts. These shapes end within each part.
TEST(Cases, FeaturesReachEveryPartOfATile) {
  for (const std::int32_t activation : {TILEWRIGHT_GELU_TANH, TILEWRIGHT_SWIGLU}) {
    for (const int n : {76, 332}) {
      Trial trial = trial_of(plain_spec(200, n, 16));
      trial.spec.has_bias = true, trial.spec.beta = 0.5F, trial.spec.activation = activation;
      for (const Trial& each : on_every_kernel(trial)) {
        if (each.kernel.ends_with("pingpong")) {
          EXPECT_RIGHT(each);
        }
      }
    }
  }
}

TEST(Cases, OnesSplitAlongARaggedDepthSumToExactlyK) {
  constexpr int depth = 2001;
  int splits = 0;
  for (const Arithmetic arithmetic : all_arithmetics()) {
    if (arithmetic.type == TILEWRIGHT_E5M2 || arithmetic.type == TILEWRIGHT_F16)
      continue;  // the same kernels again
    Trial ones = plain_trial(arithmetic);
    ones.spec.m = 3;
    ones.spec.n = 20;
    ones.spec.k = depth;
    const Operands before = inputs_of(ones);
    for (const Role role : {Role::a, Role::b, Role::scale_a, Role::scale_b}) {
      const View view = before.view(role);
      for (std::int64_t i = 0; i < size_of(view); ++i) store(view.matrix, index_of(view, i), 1);
    }
    for (const Trial& trial : on_every_kernel(ones, {"@split=7", "@streamk=1", "@slices=19"})) {
      EXPECT_THAT(values_of(run_once(trial, before), Role::d, 0, 2), testing::Each(depth)) << describe(trial);
      ++splits;
    }
  }
  EXPECT_GE(splits, 2);
}

TEST(Cases, PaddingAfterRowsOf1001IsLeftUntouched) {
  const Trial padded = trial_of(plain_spec(20, 1001, 16));
  ASSERT_EQ(lay_out(padded.spec, Role::d).matrix.row_stride, 1008);
  for (const Trial& trial : on_every_kernel(padded, {"@transpose=0"})) EXPECT_RIGHT(trial);
}

TEST(Cases, VectorsOfTheEpilogueMayHaveAnyStride) {
  Trial strided = trial_of(plain_spec(40, 72, 32));
  strided.spec.has_bias = true;
  strided.spec.scaling = TILEWRIGHT_SCALE_ROW;
  strided.spec.bias.spacing = strided.spec.scale_b.spacing = strided.spec.scale_a.padding = 3;
  for (const Trial& trial : on_every_kernel(strided, {"@transpose=0", "@transpose=1"})) EXPECT_RIGHT(trial);
}

// Each takes another way from the sums to D, and is wider than any tile, so that a neighbour could be hit.
TEST(Cases, EveryWayToDStopsAtTheEdgesOfItsTile) {
  Trial plain = trial_of(plain_spec(21, 296, 16));
  Trial group_ends = grouped(plain.spec, TILEWRIGHT_GROUP_ROWS, {5, 19});
  Trial unaligned = plain, odd = plain, wide = plain, general = plain;
  unaligned.spec.d.padding = 1;
  odd.spec.n = 297;
  group_ends.spec.has_bias = unaligned.spec.has_bias = odd.spec.has_bias = general.spec.has_bias = true;
  group_ends.spec.activation = TILEWRIGHT_GELU;
  wide.spec.d.type = general.spec.bias.type = TILEWRIGHT_F32;
  wide.spec.alpha = 0.5F;
  Trial by_columns = trial_of(plain_spec(24, 297, 16)), ragged_columns = plain;
  by_columns.spec.d.column_major = ragged_columns.spec.d.column_major = true;
  by_columns.spec.alpha = 0.5F;
  for (const Trial& way : {plain, group_ends, unaligned, odd, wide, general, by_columns, ragged_columns}) {
    for (const Trial& trial : on_every_kernel(way, {"@transpose=0"})) EXPECT_RIGHT(trial);
  }
}

// An odd pitch starts the rows at every place in 16 bytes. The widths end around a vector and a store buffer.
TEST(Cases, RowsOfDMayStartAndEndAnywhere) {
  for (const int n : {2, 7, 8, 9, 63, 64, 65, 71, 129, 263}) {
    Trial trial = trial_of(plain_spec(19, n, 16));
    trial.spec.d.padding = 1;
    for (const Trial& each : on_every_kernel(trial, {"@transpose=0"})) {
      if (each.kernel.starts_with("sm90_16bit")) {
        EXPECT_RIGHT(each);
      }
    }
  }
}

TEST(Cases, ThreeTf32ProductsTreatInfinitiesAsF32Does) {
  if (TILEWRIGHT_STARTER) GTEST_SKIP() << "this build has only the starter kernels";
  constexpr double infinity = std::numeric_limits<double>::infinity();
  // The low parts of the finite ones are zero, positive and negative.
  const std::vector<double> values = {infinity, -infinity, NAN, 0, 1, 1 + 0x1p-20, -1 + 0x1p-20, 0x1p60};
  Trial trial =
      trial_of(plain_spec(std::ssize(values), std::ssize(values), 1, TILEWRIGHT_F32, TILEWRIGHT_F32));
  trial.spec.precision = TILEWRIGHT_PRECISION_TF32X3;
  const Operands before = inputs_of(trial);
  for (int i = 0; i < std::ssize(values); ++i) {
    store(before.problem().a, {0, i, 0}, values[i]);
    store(before.problem().b, {0, 0, i}, values[i]);
  }
  for (const Trial& each : on_every_kernel(trial)) {
    const Operands after = run_once(each, before);
    for (int i = 0; i < std::ssize(values); ++i) {
      const std::vector<double> row = values_of(after, Role::d, 0, i);
      for (int j = 0; j < std::ssize(values); ++j) {
        EXPECT_THAT(static_cast<float>(row[j]),
                    testing::NanSensitiveFloatEq(static_cast<float>(values[i] * values[j])))
            << values[i] << " x " << values[j] << " on " << each.kernel;
      }
    }
  }
}

TEST(Cases, GeluIsAccurateInItsTailAndAtInfinity) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> inputs = {infinity, 0x1p127, -0x1p127, 0x1p-40};
  for (int i = -12 * 64; i < 12 * 64; ++i) inputs.push_back(i / 64.0);
  Trial trial = trial_of(plain_spec(1, std::ssize(inputs), 1, TILEWRIGHT_F32, TILEWRIGHT_F32));
  trial.spec.activation = TILEWRIGHT_GELU;
  const Operands before = inputs_of(trial);
  store(before.problem().a, {0, 0, 0}, 1);
  for (int i = 0; i < std::ssize(inputs); ++i) store(before.problem().b, {0, 0, i}, inputs[i]);

  const std::vector<double> results = values_of(run_once(trial, before), Role::d, 0, 0);
  EXPECT_EQ(results[0], infinity);
  for (int i = 1; i < std::ssize(inputs); ++i) {
    const double x = inputs[i], exact = x * std::erfc(-x / std::sqrt(2.0)) / 2;
    EXPECT_NEAR(results[i], exact, 0x1p-21 * std::abs(x)) << x;
    if (x >= -5) {
      EXPECT_NEAR(results[i], exact, 0x1p-11 * std::abs(exact)) << x;
    }
  }
}

TEST(Cases, SwigluMayHaveHalvesOfAnyWidth) {
  Trial odd = trial_of(plain_spec(40, 18, 32));
  odd.spec.activation = TILEWRIGHT_SWIGLU;
  odd.spec.b.column_major = false;
  for (const Trial& trial : on_every_kernel(odd)) EXPECT_RIGHT(trial);
}

TEST(Cases, ScaledIntegersThatCancelGiveZero) {
  if (TILEWRIGHT_STARTER) GTEST_SKIP() << "this build has only the starter kernels";
  Trial trial = trial_of(plain_spec(8, 8, 3, TILEWRIGHT_INT8, TILEWRIGHT_F32));
  trial.spec.scaling = TILEWRIGHT_SCALE_ROW;
  const Operands before = inputs_of(trial);
  constexpr int terms[] = {127, -100, -27};
  for (int i = 0; i < 8; ++i) {
    for (int k = 0; k < 3; ++k) {
      store(before.problem().a, {0, i, k}, terms[k]);
      store(before.problem().b, {0, k, i}, 113);
    }
  }
  EXPECT_THAT(values_of(run_once(trial, before), Role::d, 0, 7), testing::Each(0.0));
  EXPECT_EQ(find_fault(trial, before), "") << "the reference scales each term, and so does not give 0";
}

// The bits of one row of D, when that row of A is the last of `m`.
class FixedRow {
 public:
  FixedRow(Arithmetic arithmetic, std::int64_t n, std::int64_t k) : trial_(plain_trial(arithmetic)) {
    Spec& spec = trial_.spec;
    spec.m = 1024;
    spec.n = n;
    spec.k = k;
    spec.batch_invariant = spec.has_bias = true;
    spec.activation = TILEWRIGHT_GELU_TANH;
    spec.alpha = 0.03F;
    if (arithmetic.type == TILEWRIGHT_E4M3 && spec.scaling == TILEWRIGHT_UNSCALED)
      spec.scaling = TILEWRIGHT_SCALE_BLOCK128;
    if (arithmetic.type == TILEWRIGHT_E5M2) spec.scaling = TILEWRIGHT_SCALE_ROW;
    before_.emplace(inputs_of(trial_));
  }

  Trial trial(std::int64_t m) const {
    Trial shorter = trial_;
    shorter.spec.m = m;
    return shorter;
  }

  std::vector<double> among(const Trial& shorter) const {
    Trial whole = shorter;
    whole.spec = trial_.spec;
    whole.has_workspace = shorter.spec.m % 2 == 1;  // which must not matter either
    const std::int64_t skipped = whole.spec.m - shorter.spec.m;
    const Operands after =
        run_once(whole, *before_, 0xFF, [&](GemmProblem problem, const GemmOptions& options) {
          problem.m = shorter.spec.m;
          for (tilewright_matrix* matrix : {&problem.a, &problem.d})
            matrix->data = address_of(*matrix, {0, skipped, 0});
          if (problem.scale_a.matrix.data != nullptr) {
            problem.scale_a.matrix.data = address_of(problem.scale_a.matrix, {0, skipped, 0});
            problem.scale_a.rows = problem.m;
          }
          return run_gemm(problem, options);
        });
    return values_of(after, Role::d, 0, whole.spec.m - 1);
  }

 private:
  Trial trial_;
  std::optional<Operands> before_;
};

TEST(BatchInvariance, ARowHasTheSameBitsAmongAnyNumberOfRows) {
  for (const Arithmetic arithmetic : all_arithmetics()) {
    if (TILEWRIGHT_STARTER && !is_accepted(plain_trial(arithmetic))) continue;
    const FixedRow row(arithmetic, is_simulated() ? 40 : 2048, is_simulated() ? 520 : 2048);
    const std::vector<double> alone = row.among(row.trial(1));
    for (const int m : {2, 17, 33, 128, 257, 1024})
      EXPECT_EQ(row.among(row.trial(m)), alone) << describe(row.trial(m));
  }
}

// So it holds for any choice that the plan could make, and not just for today's.
TEST(BatchInvariance, AllKernelsOfAFamilyGiveTheSameBits) {
  int comparisons = 0;
  for (const Arithmetic arithmetic : all_arithmetics()) {
    if (TILEWRIGHT_STARTER && !is_accepted(plain_trial(arithmetic))) continue;
    const FixedRow row(arithmetic, 40, 520);
    std::map<std::pair<std::string, bool>, std::vector<double>> by_family;
    for (const Trial& trial :
         on_every_kernel(row.trial(17), {"@transpose=0", "@transpose=1", "@split=2", "@streamk=1"})) {
      const std::vector<double> bits = row.among(trial);
      // The kernels that dequantize have an order of their own, and the plan never mixes them with others.
      const bool dequantizes = trial.kernel.find("narrow") != std::string::npos;
      const auto [first, is_new] =
          by_family.emplace(std::pair(trial.kernel.substr(0, trial.kernel.find('_')), dequantizes), bits);
      EXPECT_EQ(bits, first->second) << describe(trial);
      comparisons += is_new ? 0 : 1;
    }
  }
  EXPECT_GE(comparisons, 4);
}

}  // namespace
}  // namespace tilewright::test
