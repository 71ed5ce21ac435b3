#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/command_test.hpp"
#include "record/identity.hpp"
#include "tools/selftest/child.hpp"
#include "tools/selftest/report.hpp"

namespace tilewright::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// NOLINTBEGIN(concurrency-mt-unsafe): the tests have one thread when they set the environment

class Selftest : public CommandTest {
 protected:
  Selftest() { setenv("XDG_STATE_HOME", folder.path("state").c_str(), 1); }

  template <class Print>
  std::string printed_by(Print print) const {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::fopen(folder.path("out").c_str(), "w"),
                                                              std::fclose);
    print(out.get());
    std::fflush(out.get());
    return contents_of(folder.path("out"));
  }

  // The whole self-test, on a made-up GPU whose children are a script. Each kernel does what its name says,
  // unless `every_kernel` names another.
  std::string test_made_up_card(const selftest::Request& request, const std::string& every_kernel = "") {
    const std::string script =
        folder.write("child.sh", "[ $2 = survey ] || set -- - ${kernel:-$2}\n" + std::string(R"(
case $2 in
  survey) printf '%s\n' 'device cuda:0' 'description A card' 'card c0ffee' 'build 1234' 'skip alien it needs wgmma'
          printf 'kernel %s\n' hangs crashes errs fails quits idles dies_last good;;
  hangs) echo 'begin bf16, stream-K'; echo $$ >"$0.pid"; exec sleep 600;;
  crashes) printf '%s\n' 'begin one' right 'begin two'; ulimit -c 0; kill -SEGV $$;;
  errs) printf '%s\n' 'begin one' 'wrong D[0][1,2] = 3' 'begin two' right;;
  fails) echo 'begin one'; echo 'tilewright: error: illegal instruction' >&2; exit 1;;
  quits) printf '%s\n' 'begin one' right; exit 0;;
  dies_last) printf '%s\n' 'begin one' right end; exit 3;;
  good) printf '%s\n' 'begin one' right;;
esac
echo end)"));
    const selftest::Parent parent({"env", "kernel=" + every_kernel, "sh", script}, 2);
    return printed_by([&](std::FILE* out) { passed = selftest::run_and_report(parent, request, out); });
  }

  const record::Key key{"c0ffee", "1234"};
  bool passed = false;
};

TEST_F(Selftest, PassesOnTheSimulatorAndRecordsNothing) {
  const nlohmann::json found =
      report("selftest --device sim:sm80 --kernel 'sm80_16bit_128x256' --kernel 'sm90_*'");
  EXPECT_EQ(found["passed"], true);
  EXPECT_EQ(found["simulated"], true);
  EXPECT_EQ(found["build"], record::identify_build(tilewright_gemm_kernel_name(0)));
  EXPECT_TRUE(found["record"].is_null());
  for (const nlohmann::json& kernel : found["kernels"]) {
    if (kernel["name"] == "sm80_16bit_128x256") {
      EXPECT_EQ(kernel["verdict"], "passed");
      EXPECT_GE(kernel["right"], 20);
    } else {
      EXPECT_EQ(kernel["verdict"], "skipped");
      EXPECT_THAT(kernel["notes"][0], HasSubstr("wgmma"));
    }
  }
  EXPECT_FALSE(std::filesystem::exists(folder.path("state")));
}

TEST_F(Selftest, StopsARealChildAtItsLimit) {
  const Finished finished = run("selftest --device sim:sm75 --kernel fma_f32_128x128 --timeout 0.001");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, AllOf(HasSubstr("timed out fma_f32_128x128"), HasSubstr("0 passed, 1 did not"),
                                  HasSubstr("selftest --device sim:sm75 --kernel fma_f32_128x128\n")));
}

TEST_F(Selftest, RefusesWhatItCannotTest) {
  expect_refusal("selftest --device tpu", {"'tpu'"});
  expect_refusal("selftest --device cuda:x", {"cuda:x"});
  expect_refusal("selftest --device sim:sm1", {"sm1"});
  expect_refusal("selftest --device sim:sm80 --kernel 'sm81*'", {"'sm81*' matches no kernel"});
  expect_refusal("selftest --device sim:sm80 --kernel 'sm90*'", {"nothing to test on sim:sm80", "wgmma"});
  expect_refusal("selftest --timeout -1", {"--timeout"});
  expect_refusal("selftest --timeout nan", {"--timeout"});
}

TEST_F(Selftest, AChildFindsWrongElementsStrayWritesAndFailedLaunches) {
  int call = 0;
  const auto spoil = [&](GemmProblem problem, const GemmOptions& options) {
    ++call;
    if (call == 1) problem.alpha = 1.03F;
    if (call == 3) static_cast<char*>(problem.d.data)[-1] = 0;
    if (call == 4) problem.m = -1;
    return run_gemm(problem, options);
  };
  const std::string said = printed_by([&](std::FILE* out) {
    EXPECT_THROW(selftest::exercise("sim:sm80", "sm80_16bit_128x256", out, spoil), std::runtime_error);
  });
  EXPECT_THAT(said, testing::MatchesRegex("begin bf16, K-major[^\n]*\nwrong [0-9]+ of [^\n]*\n"
                                          "begin [^\n]*\nright \n"
                                          "begin [^\n]*\nwrong [^\n]*\n"
                                          "begin [^\n]*\n"));
}

TEST_F(Selftest, OutlivesEveryKindOfFailureAndRecordsOnlyThePass) {
  const nlohmann::json found = nlohmann::json::parse(test_made_up_card({.kernels = {}, .json = true}));
  std::vector<std::string> outcomes;
  for (const nlohmann::json& each : found["kernels"]) {
    outcomes.push_back(each["name"].get<std::string>() + " " + each["verdict"].get<std::string>());
    for (const std::string note : each["notes"]) outcomes.back() += "; " + note;
  }
  EXPECT_THAT(
      outcomes,
      ElementsAre("alien skipped; it needs wgmma", "hangs timed out; bf16, stream-K: still running after 2 s",
                  "crashes crashed; two: killed by signal 11 (Segmentation fault)",
                  "errs wrong; one: D[0][1,2] = 3", "fails failed; one: illegal instruction",
                  "quits failed; ended early, with status 0", "idles failed; no problem was run",
                  "dies_last failed; ended early, with status 3", "good passed"));
  EXPECT_FALSE(passed);
  EXPECT_EQ(kill(std::stoi(contents_of(folder.path("child.sh.pid"))), 0), -1) << "the hung child lives on";
  EXPECT_EQ(contents_of(found["record"]),
            "tilewright-selftest 1\ncard c0ffee\nbuild 1234\npassed good\nend\n");
}

TEST_F(Selftest, ALaterRunChangesOnlyTheKernelsThatItTests) {
  EXPECT_THAT(test_made_up_card({.kernels = {"good", "errs"}}, "good"), HasSubstr("2 passed, 0 did not"));
  EXPECT_TRUE(passed);
  test_made_up_card({.kernels = {"errs"}, .no_record = true});
  EXPECT_THAT(record::read(key), ElementsAre("errs", "good"));
  test_made_up_card({.kernels = {"errs"}});
  EXPECT_THAT(record::read(key), ElementsAre("good"));
}

TEST_F(Selftest, SaysBeforehandThatItCannotRecord) {
  folder.write("state", "a file where the folder should be");
  EXPECT_THAT(
      [&] { test_made_up_card({.kernels = {"good"}}); },
      testing::ThrowsMessage<std::runtime_error>(AllOf(HasSubstr("state"), HasSubstr("--no-record"))));
  EXPECT_THAT(test_made_up_card({.kernels = {"good"}, .no_record = true}), HasSubstr("1 passed"));
}

TEST_F(Selftest, IgnoresARecordThatIsDamagedForeignOrNewer) {
  const std::string path = selftest::prepare_record(key);
  const auto read_from = [&](const std::string& text) {
    std::ofstream(path, std::ios::binary) << text;
    return record::read(key);
  };
  const std::string whole = record::text_of(key, {"one", "two"});
  EXPECT_THAT(read_from(whole), ElementsAre("one", "two"));
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_THAT(read_from(whole.substr(0, length)), IsEmpty()) << length;
  for (std::size_t at = 0; at < whole.size(); ++at)
    EXPECT_THAT(read_from(std::string(whole).replace(at, 1, 1, '\0')), IsEmpty()) << at;
  EXPECT_THAT(read_from(whole + "passed three\n"), IsEmpty());
  EXPECT_THAT(read_from(std::string(whole).replace(whole.find('1'), 1, "2")), IsEmpty());
  EXPECT_THAT(read_from(record::text_of({"decaf", key.build}, {"one"})), IsEmpty());
  EXPECT_THAT(read_from(record::text_of({key.card, "1235"}, {"one"})), IsEmpty());
  EXPECT_THAT(read_from(record::text_of(key, {std::string(1 << 20, 'x')})), IsEmpty());

  selftest::remember(key, {.kernel = "three", .verdict = selftest::Verdict::passed});
  EXPECT_THAT(record::read(key), ElementsAre("three"));

  std::filesystem::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(record::read(key), IsEmpty());
  EXPECT_THROW(selftest::prepare_record(key), std::runtime_error);
}

TEST_F(Selftest, TheRecordLiesInTheStateFolderUnderTheLibrarysOwnBuild) {
  EXPECT_EQ(record::path_of(key), folder.path("state/tilewright/selftest/c0ffee-1234.txt"));
  setenv("XDG_STATE_HOME", "relative", 1);
  setenv("HOME", folder.path("home").c_str(), 1);
  EXPECT_EQ(record::path_of(key), folder.path("home/.local/state/tilewright/selftest/c0ffee-1234.txt"));
  EXPECT_EQ(record::path_of({"", key.build}), "");

  static const int in_this_program = 0;
  const std::string build = record::identify_build(tilewright_gemm_kernel_name(0));
  EXPECT_THAT(build, testing::MatchesRegex("[0-9a-f]{16,}"));
  EXPECT_THAT(record::identify_build(&in_this_program), Not(build));
  EXPECT_EQ(record::identify_build(&build), "");
}

// NOLINTEND(concurrency-mt-unsafe)

TEST(UnprovenKernels, AreThoseThatTheGpuRunsAndThatHaveNotPassedThere) {
  const ScratchFolder folder;
  setenv("XDG_STATE_HOME", folder.path().c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  selftest::Survey survey{"cuda:0", "", {"c0", "b1"}, {{"sm120_a"}, {"sm120_b"}, {"sm100_a"}, {"sm80_a"}}};
  survey.kernels[2].notes = {"it needs tcgen05"};
  selftest::remember(survey.key, {"sm120_a", selftest::Verdict::passed});
  EXPECT_THAT(selftest::unproven_kernels(survey), testing::ElementsAre("sm120_b"));
  survey.kernels.push_back({"sm90_a"});
  EXPECT_THAT(selftest::unproven_kernels(survey), testing::IsEmpty());
}

}  // namespace
}  // namespace tilewright::test
