// The real library and its table, for a simulated GPU whose timings each test makes up.
#include "tools/tune/tune.hpp"

#include <tilewright/tuning.h>

#include <set>
#include <sstream>
#include <tilewright/gemm.hpp>

#include "cli/command_test.hpp"
#include "io/error.hpp"
#include "reference/verify.hpp"

namespace tilewright::test {
namespace {

using bench::Measurement;
using bench::Mode;
using testing::HasSubstr;
using testing::Not;

constexpr const char *device = "sim:sm90,sms=8", *usual = "gemm,bf16,k,k,1,200,264,1024,none";

bench::Row row_of(const std::string& line) {
  return bench::parse_suite(std::string(bench::suite_header) + "\n" + line, "").at(0);
}

GemmOptions options() {
  GemmOptions result;
  result.device = device;
  return result;
}

// Pairs of a row and a launch.
std::vector<std::pair<std::string, std::string>> candidates_of(const tilewright_gemm_problem& problem) {
  const GemmOptions chosen = options();
  const char* text = nullptr;
  EXPECT_EQ(tilewright_tuning_candidates(&problem, &chosen, &text), TILEWRIGHT_OK) << tilewright_last_error();
  std::istringstream lines(text);
  std::vector<std::pair<std::string, std::string>> found;
  for (std::string row, launch; lines >> row >> launch;) found.emplace_back(row, launch);
  return found;
}

GemmPlan plan_of(const reference::Spec& spec, const char* kernel = nullptr) {
  GemmOptions chosen = options();
  chosen.kernel = kernel;
  GemmPlan plan;
  EXPECT_TRUE(query_gemm(outline_of(spec), chosen, plan));
  return plan;
}

// `time` takes a launch's place among the candidates. A negative result makes that launch wrong.
tune::Timer timer(const std::function<double(std::ptrdiff_t place, Mode)>& time) {
  return [time](const bench::Row& row, Mode mode, const std::vector<std::string>& launches) {
    const auto all = candidates_of(outline_of(row.spec));
    std::vector<Measurement> results;
    for (const std::string& launch : launches) {
      const double seconds = time(
          std::ranges::find(all, launch, [](const auto& each) { return each.second; }) - all.begin(), mode);
      results.push_back(
          {launch, launch, seconds < 0 ? bench::Outcome::wrong : bench::Outcome::ok, "", seconds});
    }
    return results;
  };
}

class Tune : public CommandTest {
 protected:
  void SetUp() override {
    setenv("XDG_STATE_HOME", folder.path().c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
    tilewright_tuning_reload();
  }

  bool tune(const std::string& line, const tune::Timer& time, bool again = false) const {
    std::FILE* const out = std::fopen(folder.path("report").c_str(), "w");
    const bool right = tune::run_and_report({{row_of(line)}, device, again}, key, time, out);
    std::fclose(out);
    return right;
  }

  void write_table(const std::string& text) const {
    std::ofstream(tune::prepare_table(key), std::ios::binary) << text;
    tilewright_tuning_reload();
  }

  std::string launch(std::size_t place) const { return candidates_of(outline_of(spec)).at(place).second; }
  std::string stored() const { return record::read_tuning(key).winners.at(usual); }

  const record::TuningKey key{"sim:sm90", 8, gemm_kernel_names()};
  const reference::Spec spec = row_of(usual).spec;
  const tune::Timer third_wins = timer([](auto place, Mode) { return place == 2 ? 1 : 2; });
};

TEST_F(Tune, TheLibraryKnowsEachKindOfRowByItsOwnText) {
  std::vector<std::string> lines = {
      "gemm,bf16,mn,k,1,64,96,128,bias_gelu", "gemm,f16,k,mn,3,64,96,128,residual",
      "gemm,bf16,k,k,1,1,256,128,swiglu",     "gemm,bf16,k,k,1,33,65,1001,none",
      "grouped,bf16,k,k,4,300,128,256,none",  "grouped,fp8_block,k,k,4,300,128,256,none"};
  for (const char* dtype : {"f32", "tf32", "tf32x3", "int8", "fp8_tensor", "fp8_row", "fp8_block", "mxfp8",
                            "mxfp4", "nvfp4", "mxfp8_mxfp4", "bf16_mxfp4", "bf16_nvfp4"})
    lines.push_back(std::string("gemm,") + dtype + ",k,k,1,64,256,256,none");
  for (const std::string& line : lines) {
    const reference::Spec each = row_of(line).spec;
    const auto candidates = candidates_of(outline_of(each));
    ASSERT_FALSE(candidates.empty()) << line;
    EXPECT_EQ(candidates[0], std::pair(line, plan_of(each).kernel));
    for (const auto& [row, name] : candidates) EXPECT_EQ(plan_of(each, name.c_str()).kernel, name) << line;
  }
}

TEST_F(Tune, CandidatesDifferAndLeaveOutKernelsThatThePlanMayNotChoose) {
  std::set<std::string> names;
  for (const auto& [row, name] : candidates_of(outline_of(spec))) {
    EXPECT_TRUE(names.insert(name).second) << name;
    EXPECT_FALSE(name.starts_with("sm120")) << name;
  }
  EXPECT_GT(names.size(), 10U);
}

TEST_F(Tune, AProblemThatNoRowResemblesHasNoCandidates) {
  for (const auto change : std::initializer_list<void (*)(tilewright_gemm_problem&)>{
           [](auto& p) { p.batch_invariant = 1; }, [](auto& p) { p.d.type = TILEWRIGHT_F32; },
           [](auto& p) { ++p.a.row_stride; }, [](auto& p) { p.d.row_stride = 1, p.d.column_stride = p.m; },
           [](auto& p) { p.m = 0; }}) {
    tilewright_gemm_problem problem = outline_of(spec);
    change(problem);
    EXPECT_THAT(candidates_of(problem), testing::IsEmpty());
  }
}

TEST_F(Tune, ThePlanTakesTheWinnerOnceItHasReadTheTable) {
  EXPECT_EQ(plan_of(spec).kernel, launch(0));
  EXPECT_TRUE(tune(usual, third_wins));
  EXPECT_EQ(plan_of(spec).kernel, launch(0));
  tilewright_tuning_reload();
  EXPECT_EQ(plan_of(spec).kernel, launch(2));
  EXPECT_THAT(plan_of(spec).explanation, HasSubstr("`tilewright tune` chose this launch"));
  EXPECT_THAT(run("gemm --random 200x264x1024 --dtype bf16 --check --device " + std::string(device)).out,
              HasSubstr(launch(2)));

  reference::Spec invariant = spec;
  invariant.batch_invariant = true;
  EXPECT_THAT(plan_of(invariant).explanation, Not(HasSubstr("tilewright tune")));
}

TEST_F(Tune, OnlyAClearGainUnderTheFullMethodDisplacesTheCostModel) {
  tune(usual, timer([](auto place, Mode mode) { return place != 2 ? 2 : mode == Mode::sweep ? 1 : 1.99; }));
  EXPECT_EQ(stored(), launch(0));
}

TEST_F(Tune, AWrongLaunchIsReportedAndNeverStored) {
  EXPECT_FALSE(tune(usual, timer([](auto place, Mode) { return place == 0 ? -1 : place == 3 ? 1 : 2; })));
  EXPECT_EQ(stored(), launch(3));
  EXPECT_THAT(contents_of(folder.path("report")), HasSubstr("FAULT in " + launch(0)));
}

TEST_F(Tune, ALaterRunKeepsOtherRowsAndSkipsKnownOnes) {
  const tune::Timer fourth_wins = timer([](auto place, Mode) { return place == 3 ? 1 : 2; });
  tune(usual, third_wins);
  tune("other,f16,k,k,1,64,64,64,none", third_wins);
  tune(usual, fourth_wins);
  EXPECT_EQ(stored(), launch(2));
  tune(usual, fourth_wins, true);
  EXPECT_EQ(stored(), launch(3));
  EXPECT_EQ(record::read_tuning(key).winners.size(), 2U);
}

TEST_F(Tune, AWorkspaceThatWasSizedBeforeStillServes) {
  const std::string shared = "sm90_16bit_128x128@streamk=1";
  const reference::Spec small = row_of("gemm,bf16,k,k,1,16,64,1024,none").spec;
  const std::size_t before = plan_of(small).workspace_bytes;
  write_table(text_of(key, {{"gemm,bf16,k,k,1,16,64,1024,none", shared}}));
  ASSERT_GT(plan_of(small).workspace_bytes, before + 1);
  reference::Operands operands(small);
  operands.fill_random(1);
  std::vector<char> workspace(before + 1);
  for (char* given : {workspace.data(), static_cast<char*>(nullptr)}) {
    GemmOptions chosen = options();
    chosen.workspace = given, chosen.workspace_bytes = given == nullptr ? 0 : workspace.size();
    const Status status = run_gemm(operands.problem(), chosen);
    EXPECT_TRUE(status) << status.message();
  }
}

TEST_F(Tune, TheQuerySaysWhyATableIsIgnored) {
  const std::string good = text_of(key, {{usual, launch(2)}});
  const auto with = [&](const std::string& part, const std::string& other) {
    return std::string(good).replace(good.find(part), part.size(), other);
  };
  for (const auto& [text, reason] : std::vector<std::pair<std::string, std::string>>{
           {"", "damaged"},
           {std::string(300, '\0'), "damaged"},
           {good.substr(0, good.size() - 9), "its end is missing"},
           {with("tuning 1", "tuning 2"), "another version"},
           {with("8 SMs", "9 SMs"), "another GPU"},
           {with(key.kernels, "0"), "other kernels"},
           {with("none ", "none"), "entry 1"},
           {with("sm90_16", "sm90_17"), "is no launch"},
           {with("cluster=", "cluster=x"), "is no launch"}}) {
    write_table(text);
    const GemmPlan plan = plan_of(spec);
    EXPECT_EQ(plan.kernel, launch(0)) << text;
    EXPECT_THAT(plan.explanation, testing::AllOf(HasSubstr(path_of(key) + " is ignored"), HasSubstr(reason)));
  }
  std::string from_windows = "\xEF\xBB\xBF";
  for (const char letter : good + "\n") from_windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  write_table(from_windows);
  EXPECT_EQ(plan_of(spec).kernel, launch(2));
}

TEST_F(Tune, TheTableOfAnotherCatalogueIsNamedAndKept) {
  const record::TuningKey other("sim:sm90", 8, {"a_kernel"});
  std::ofstream(tune::prepare_table(other)) << text_of(other, {{usual, launch(2)}});
  EXPECT_THAT(plan_of(spec).explanation,
              HasSubstr(path_of(other) + " is ignored, because it is for other kernels"));
  tune(usual, third_wins);
  EXPECT_EQ(record::read_tuning(other).winners.size(), 1U);
}

TEST_F(Tune, ATableThatCannotBeWrittenIsFoundBeforeAnyTiming) {
  folder.write("tilewright", "a file, where the folder belongs");
  EXPECT_THROW(tune::run_and_report({{row_of(usual)}, device}, key, {}, stdout), io::Error);
}

TEST_F(Tune, TheCommandNeedsAGpuAndAGoodSuite) {
  expect_refusal("tune --device sim:sm90", {"GPU"});
  expect_refusal("tune " + folder.write("bad.csv", "m,n,k\n1,2,3\n"), {"bad.csv"});
}

}  // namespace
}  // namespace tilewright::test
