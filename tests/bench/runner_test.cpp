// Runs whole rows without a GPU. It shows that the runner describes each row rightly to both libraries, and
// attributes times and faults to the right contender; only a GPU can show that CUDA accepts the calls.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <tilewright/linear.hpp>

#include "bench/fake_cuda.hpp"
#include "reference/plain_product.hpp"
#include "tools/bench/kernels.hpp"
#include "tools/bench/profiler.hpp"
#include "tools/bench/runner.hpp"

// A stand-in for the GEMM library. Its kernels do what their names say; the plan chooses "slow", and refuses
// an odd m.
namespace {
constexpr const char* kernel_names[] = {"slow", "fast", "wrong", "idle", "broken", "illegal", nullptr};
std::string kernel_of(const tilewright_options* options) {
  return options->kernel != nullptr ? options->kernel : "slow";
}
}  // namespace

const char* tilewright_last_error() { return "no"; }
const char* tilewright_gemm_kernel_name(int32_t index) { return kernel_names[index]; }

tilewright_status tilewright_gemm_query(const tilewright_gemm_problem* problem,
                                        const tilewright_options* options, tilewright_gemm_plan* plan) {
  const std::string name = kernel_of(options);
  if (problem->m % 2 != 0 || name.starts_with("illegal")) return TILEWRIGHT_UNSUPPORTED;
  std::snprintf(plan->kernel, sizeof plan->kernel, "%s", name.c_str());
  plan->workspace_bytes = name.size();
  plan->explanation = "";
  return TILEWRIGHT_OK;
}

tilewright_status tilewright_gemm(const tilewright_gemm_problem* problem, const tilewright_options* options) {
  const std::string name = kernel_of(options);
  if (name == "broken" || options->workspace_bytes < name.size()) return TILEWRIGHT_LAUNCH_FAILED;
  tilewright_gemm_problem p = *problem;
  if (name == "wrong") --p.k;
  if (name == "brief, slow to plan") tilewright::test::spend_host_time(0.01);
  const double seconds = name.starts_with("brief") ? 1e-4 : name == "fast" ? 0.15 : 0.2;
  tilewright::test::enqueue_fake_work(seconds, [name, p] {
    if (name != "idle") tilewright::test::plain_product(p);
  });
  return TILEWRIGHT_OK;
}

// Its layers are the same kernels.
namespace {
tilewright_gemm_problem gemm_of(const tilewright_linear_problem& layer) {
  tilewright::GemmProblem p;
  p.m = layer.m, p.n = layer.n, p.k = layer.k, p.a = layer.x, p.d = layer.y;
  p.b = tilewright::column_major(layer.plain.data, TILEWRIGHT_BF16, layer.plain.row_stride);
  return p;
}
}  // namespace

tilewright_status tilewright_linear_query(const tilewright_linear_problem* problem,
                                          const tilewright_options* options, tilewright_gemm_plan* plan) {
  const tilewright_gemm_problem gemm = gemm_of(*problem);
  return tilewright_gemm_query(&gemm, options, plan);
}

tilewright_status tilewright_linear(const tilewright_linear_problem* problem,
                                    const tilewright_options* options) {
  const tilewright_gemm_problem gemm = gemm_of(*problem);
  return tilewright_gemm(&gemm, options);
}

namespace tilewright::bench {

void swiglu_at_once(int32_t type, const void* in, void* out, int64_t rows, int64_t columns,
                    void* stream) asm("__real_" SWIGLU);
decltype(swiglu_at_once) queued_swiglu asm("__wrap_" SWIGLU);
void queued_swiglu(int32_t type, const void* in, void* out, int64_t rows, int64_t columns, void* stream) {
  test::enqueue_fake_work(0.01, [=] { swiglu_at_once(type, in, out, rows, columns, stream); });
}

std::vector<std::string> profiled;  // each range's name and milliseconds
void profile(const std::string& name, const std::function<void()>& work) {
  const double start = test::fake_clock();
  work();
  profiled.push_back(name + " " + std::to_string(std::lround((test::fake_clock() - start) * 1e3)));
}

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

RowResult run(const std::string& line, Settings settings = {}) {
  EXPECT_NE(dlopen(FAKE_CUBLASLT, RTLD_NOW), nullptr) << dlerror();
  settings.rotated_bytes = 0;
  return make_runner(settings).run(parse_suite(std::string(suite_header) + "\n" + line, "").at(0));
}

// "contender outcome milliseconds" for each.
std::vector<std::string> digest(const std::vector<Measurement>& measurements) {
  constexpr const char* outcomes[] = {" ok ", " wrong ", " refused ", " failed "};
  std::vector<std::string> lines;
  lines.reserve(measurements.size());
  for (const Measurement& m : measurements) {
    lines.push_back(m.contender + outcomes[static_cast<int>(m.outcome)] +
                    std::to_string(std::lround(m.seconds * 1e3)));
  }
  return lines;
}

Settings with(Mode mode, const std::vector<std::string>& kernels = {},
              const std::vector<std::string>& variants = {}) {
  return {mode, "cuda", kernels, variants};
}

TEST(Runner, AProfilerSeesOneCallOfEachContender) {
  Settings settings = with(Mode::quick, {"auto", "fast", "illegal"});
  settings.profile = true;
  run("x,bf16,k,k,1,6,10,7,none", settings);
  EXPECT_THAT(profiled, ElementsAre("1 tilewright 200", "1 fast 150", HasSubstr("1 cublaslt "),
                                    HasSubstr("1 cublaslt_tuned ")));
}

TEST(Runner, BothSidesComputeEveryKindOfRow) {
  for (const char* line :
       {"x,bf16,k,k,1,6,10,7,none", "x,f16,k,mn,1,6,10,7,none", "x,f32,mn,k,1,6,10,7,none",
        "x,tf32,mn,mn,3,6,10,7,none", "x,int8,k,k,1,6,10,7,none", "x,bf16,k,k,2,6,10,7,bias_gelu",
        "x,bf16,k,k,2,6,16,7,swiglu", "x,bf16,k,k,1,6,10,7,residual", "x,fp8_tensor,k,k,1,6,10,16,none",
        "x,fp8_row,k,k,2,6,10,16,none", "x,fp8_block,k,k,1,2,130,130,none", "grouped,bf16,k,k,9,10,6,7,none",
        "grouped,fp8_row,k,k,3,10,6,16,none", "grouped,fp8_block,k,k,4,10,6,272,swiglu"}) {
    SCOPED_TRACE(line);
    const RowResult result = run(line);
    EXPECT_THAT(digest(result.ours), ElementsAre("tilewright ok 200"));
    EXPECT_THAT(digest(result.peers), ElementsAre(HasSubstr("cublaslt ok"), HasSubstr("cublaslt_tuned ok")));
    EXPECT_EQ(result.ours[0].error > 0, result.row.dtype != "int8");
  }
}

TEST(Runner, TimesTheFirstAndTheBestChoiceWithAllTheirKernels) {
  for (const Mode mode : {Mode::full, Mode::quick}) {
    EXPECT_THAT(digest(run("x,bf16,k,k,1,6,16,7,swiglu", with(mode)).peers),
                ElementsAre("cublaslt ok 310", "cublaslt_tuned ok 260"));
  }
  const RowResult grouped = run("grouped,bf16,k,k,2,40,6,7,none");
  EXPECT_THAT(digest(grouped.peers), ElementsAre("cublaslt ok 600", "cublaslt_tuned ok 500"));
  EXPECT_EQ(grouped.peers[1].kernel, "cuBLASLt choice 2, one call per group");
}

TEST(Runner, TakesAnotherBuildAsThePeer) {
  Settings settings;
  settings.baseline = FAKE_BASELINE;
  const RowResult result = run("x,bf16,k,k,1,6,10,7,none", settings);
  EXPECT_THAT(digest(result.ours), ElementsAre("tilewright ok 200"));
  EXPECT_THAT(digest(result.peers), ElementsAre("baseline ok 220"));
  EXPECT_EQ(run("x,bf16,k,k,1,6,10,1,none", settings).peers.at(0).message, "too shallow");
  for (const char* path : {"absent.so", FAKE_CUBLASLT}) {
    settings.baseline = path;
    EXPECT_THAT([&] { make_runner(settings); }, testing::ThrowsMessage<reference::Refusal>(HasSubstr(path)));
  }
}

TEST(Runner, TheHostsTimeForACallDoesNotReachItsResult) {
  const RowResult result =
      run("x,bf16,k,k,1,6,10,7,none", with(Mode::quick, {"brief", "brief, slow to plan"}));
  EXPECT_NEAR(result.ours[0].seconds, 1e-4, 1e-6);
  EXPECT_NEAR(result.ours[1].seconds, result.ours[0].seconds, 1e-9);
}

TEST(Runner, GivesEachKernelItsOwnVerdict) {
  const RowResult result = run("x,bf16,k,k,1,6,10,7,none",
                               with(Mode::full, {"fast", "idle", "wrong", "broken", "illegal", "auto"}));
  EXPECT_THAT(digest(result.ours), ElementsAre("fast ok 150", "idle wrong 200", "wrong wrong 200",
                                               "broken failed 0", "illegal refused 0", "tilewright ok 200"));
}

TEST(Runner, TimesAPlainProductAsALinearLayer) {
  const Settings settings = with(Mode::full, {"linear", "linear@fast"});
  EXPECT_THAT(digest(run("x,bf16,k,k,1,6,10,7,none", settings).ours),
              ElementsAre("linear ok 200", "linear@fast ok 150"));
  for (const char* row :
       {"x,bf16,k,k,1,6,10,7,bias_gelu", "x,bf16,k,k,2,6,10,7,none", "x,tf32,k,k,1,6,10,7,none"})
    EXPECT_THAT(run(row, settings).ours.at(0).message, HasSubstr("one plain product")) << row;
}

TEST(Runner, SweepsEachLegalKernelAndVariantOnce) {
  const RowResult result =
      run("x,bf16,k,k,1,6,10,7,none", with(Mode::sweep, {"slow", "fast", "illegal"}, {"split=2"}));
  EXPECT_THAT(digest(result.ours),
              ElementsAre("tilewright ok 200", "slow@split=2 ok 200", "fast ok 150", "fast@split=2 ok 200"));
  EXPECT_TRUE(result.peers.empty());
  EXPECT_EQ(run("x,bf16,k,k,1,6,10,7,none", with(Mode::sweep)).ours.size(), 5);
}

TEST(Runner, TimesAndChecksGuestsInPlaceOfTheLibrary) {
  ASSERT_NE(dlopen(FAKE_CUBLASLT, RTLD_NOW), nullptr) << dlerror();
  Row row = parse_suite(std::string(suite_header) + "\nx,bf16,k,k,1,5,10,7,none", "").at(0);
  row.spec.a.alignment = row.spec.b.alignment = row.spec.d.alignment = 16;
  row.guests = {{"right", [](const tilewright_gemm_problem& p,
                             void*) { test::enqueue_fake_work(0.4, [p] { test::plain_product(p); }); }},
                {"idle", [](const tilewright_gemm_problem&, void*) { test::enqueue_fake_work(0.1, [] {}); }}};
  Settings settings;
  settings.rotated_bytes = 0;
  const RowResult result = make_runner(settings).run(row);
  EXPECT_THAT(digest(result.ours), ElementsAre("right ok 400", "idle wrong 100"));
  EXPECT_THAT(digest(result.peers), ElementsAre("cublaslt ok 300", "cublaslt_tuned ok 250"));
}

TEST(Runner, SpendsNothingOnARefusedRow) {
  const double before = test::fake_clock();
  EXPECT_THAT(digest(run("x,bf16,k,k,1,5,10,7,none").ours), ElementsAre("tilewright refused 0"));
  EXPECT_THAT(run("x,bf16,k,k,1,100000,2,100000,none").ours.at(0).message, HasSubstr("no room"));
  EXPECT_EQ(test::fake_clock(), before);
}

TEST(Runner, GoesOnWithoutAPeerThatRefuses) {
  const RowResult result = run("x,fp8_tensor,mn,k,1,6,10,16,none");
  EXPECT_THAT(digest(result.ours), ElementsAre("tilewright ok 200"));
  EXPECT_THAT(digest(result.peers), ElementsAre("cublaslt refused 0"));
}

}  // namespace
}  // namespace tilewright::bench
