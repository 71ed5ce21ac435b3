// Bad input gets a status, and a message with the argument and its value. Nothing is written.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <thread>

#include "gemm/trial.hpp"

namespace tilewright::test {
namespace {

using namespace reference;
using testing::HasSubstr;
using P = GemmProblem;
using O = GemmOptions;

// Spoils a call that is right as it stands.
class Refusals : public testing::Test {
 protected:
  Refusals() {
    trial.spec = plain_spec(24, 40, 136);
    trial.spec.batch = 2;
    trial.spec.beta = 1;
    trial.spec.has_bias = true;
    trial.spec.a.offset = 1;  // so that it needs workspace
  }

  void expect(tilewright_status code, const std::string& message,
              const std::function<void(P&, O&)>& spoil) const {
    const Operands before = inputs_of(trial);
    Status status;
    const Operands after = run_once(trial, before, 0xFF, [&](P problem, O options) {
      spoil(problem, options);
      status = run_gemm(problem, options);
      return Status();
    });
    EXPECT_EQ(status.code(), code) << message;
    EXPECT_THAT(status.message(), HasSubstr(message));
    for (const Role role : all_roles) {
      EXPECT_TRUE(std::equal(before.buffer(role).data(),
                             before.buffer(role).data() + before.buffer(role).size(),
                             after.buffer(role).data()))
          << message << ", yet " << role_name(role) << " was written";
    }
  }
  void invalid(const std::string& message, const std::function<void(P&, O&)>& spoil) const {
    expect(TILEWRIGHT_INVALID_ARGUMENT, message, spoil);
  }
  void unsupported(const std::string& message, const std::function<void(P&, O&)>& spoil) const {
    expect(TILEWRIGHT_UNSUPPORTED, message, spoil);
  }

  Trial trial;
};

TEST_F(Refusals, TheUnspoiledCallIsRight) { EXPECT_EQ(find_fault(trial), ""); }

TEST_F(Refusals, WorkspaceSizesThatOverflow) {
  invalid("workspace_bytes = 18446744073709551615", [](P&, O& o) { o.workspace_bytes = SIZE_MAX; });

  // Every element of A is the same one, so A is small, but an aligned copy of it would take 2^64 bytes.
  P p = outline_of(plain_spec(1 << 30, 8, 8));
  p.k = 1 << 30;
  p.batch = 8;
  p.a.row_stride = p.a.column_stride = p.b.row_stride = p.b.column_stride = 0;
  p.d.batch_stride = p.m * p.d.row_stride;
  O options;
  options.device = "sim:sm90";
  std::size_t bytes = 0;
  EXPECT_EQ(tilewright_gemm_workspace_size(&p, &options, &bytes), TILEWRIGHT_UNSUPPORTED) << bytes;
  EXPECT_THAT(tilewright_last_error(), HasSubstr("the workspace size overflows"));
}

TEST_F(Refusals, NullPointers) {
  invalid("a is a null pointer", [](P& p, O&) { p.a.data = nullptr; });
  invalid("b is a null pointer", [](P& p, O&) { p.b.data = nullptr; });
  invalid("c is a null pointer", [](P& p, O&) { p.c.data = nullptr; });
  invalid("d is a null pointer", [](P& p, O&) { p.d.data = nullptr; });
  invalid("offsets is a null pointer", [](P& p, O&) { p.grouping = TILEWRIGHT_GROUP_ROWS; });
  trial.spec.scaling = TILEWRIGHT_SCALE_ROW;
  invalid("scale_b.matrix is a null pointer", [](P& p, O&) { p.scale_b.matrix.data = nullptr; });
}

TEST_F(Refusals, HostPointers) {
  if (is_simulated()) GTEST_SKIP() << "the simulator works on host memory";
  std::vector<float> host(1 << 20);
  const std::string tail = fmt::format(" = {} is host memory", fmt::ptr(host.data()));
  invalid("b" + tail, [&](P& p, O&) { p.b.data = host.data(); });
  invalid("d" + tail, [&](P& p, O&) { p.d.data = host.data(); });
  invalid("bias" + tail, [&](P& p, O&) { p.bias.data = host.data(); });
  invalid("workspace" + tail, [&](P&, O& o) { o.workspace = host.data(); });
}

TEST_F(Refusals, Sizes) {
  invalid("m = -1 is negative", [](P& p, O&) { p.m = -1; });
  invalid("n = -40 is negative", [](P& p, O&) { p.n = -40; });
  invalid("k = -9223372036854775808 is negative", [](P& p, O&) { p.k = INT64_MIN; });
  invalid("batch = -2 is negative", [](P& p, O&) { p.batch = -2; });
  unsupported("m = 4294967297 is above the limit", [](P& p, O&) { p.m = (1LL << 32) + 1; });
  invalid("n = 39 is odd", [](P& p, O&) { p.n = 39, p.activation = TILEWRIGHT_SWIGLU; });
}

TEST_F(Refusals, Strides) {
  invalid("a.row_stride = -136 is negative", [](P& p, O&) { p.a.row_stride = -136; });
  invalid("b.column_stride = 9223372036854775807", [](P& p, O&) { p.b.column_stride = INT64_MAX; });
  invalid("d.row_stride = 39 makes elements of d overlap; it must be at least 40",
          [](P& p, O&) { p.d.row_stride = 39; });
  invalid("d.column_stride = 0", [](P& p, O&) { p.d.column_stride = 0; });
  invalid("d.batch_stride = 0", [](P& p, O&) { p.d.batch_stride = 0; });
  invalid("is not aligned to its 2-byte elements",
          [](P& p, O&) { p.b.data = static_cast<char*>(p.b.data) + 1; });
}

TEST_F(Refusals, Overlaps) {
  invalid("overlaps a = 0x", [](P& p, O&) { p.d.data = p.a.data; });
  invalid("overlaps b = 0x", [](P& p, O&) { p.b.data = address_of(p.d, {0, 1, 0}); });
  invalid("overlaps bias = 0x", [](P& p, O&) { p.bias.data = p.d.data; });
  invalid("overlaps c = 0x", [](P& p, O&) { p.c.data = address_of(p.d, {0, 1, 0}); });
  invalid("overlaps c = 0x", [](P& p, O&) { p.c.data = p.d.data, p.activation = TILEWRIGHT_SWIGLU; });
  invalid("is written, and overlaps d = 0x", [](P& p, O& o) { o.workspace = p.d.data; });
}

TEST_F(Refusals, BlocksOfOneMatrixDoNotOverlap) {
  trial.spec = plain_spec(24, 40, 136);
  trial.spec.a.padding = 40;
  trial.spec.m = 25;  // the last row holds the end of D
  const Operands before = inputs_of(trial);
  const Operands after = run_once(trial, before, 0xFF, [](P problem, const O& options) {
    problem.m = 24;
    problem.d = row_major(address_of(problem.a, {0, 0, 136}), TILEWRIGHT_BF16, problem.a.row_stride);
    return run_gemm(problem, options);
  });
  EXPECT_EQ(load(after.problem().a, {0, 23, 136 + 39}),
            load(run_once(trial, before).problem().d, {0, 23, 39}));
}

TEST_F(Refusals, Scales) {
  trial.spec.scaling = TILEWRIGHT_SCALE_ROW;
  invalid("scale_a has shape (23,1); this scaling needs (24,1)", [](P& p, O&) { p.scale_a.rows = 23; });
  invalid("scale_b has shape (40,1); this scaling needs (1,40)",
          [](P& p, O&) { std::swap(p.scale_b.rows, p.scale_b.columns); });
  invalid("scale_a has shape (24,1); this scaling needs (1,1)",
          [](P& p, O&) { p.scaling = TILEWRIGHT_SCALE_TENSOR; });
  invalid("scale_a has shape (24,1); this scaling needs (24,2)", [](P& p, O&) {
    p.a.type = p.b.type = TILEWRIGHT_E4M3;
    p.scaling = TILEWRIGHT_SCALE_BLOCK128;
  });
  invalid("scale_b has shape (1,40); this scaling needs (2,40)", [](P& p, O&) {
    p.a.type = p.b.type = TILEWRIGHT_E4M3;
    p.scaling = TILEWRIGHT_SCALE_BLOCK1X128;
    p.scale_a.columns = 2;
  });
  invalid("scale_a.matrix.type = bf16", [](P& p, O&) { p.scale_a.matrix.type = TILEWRIGHT_BF16; });
  trial.spec.d.type = TILEWRIGHT_E4M3;
  trial.spec.output_scaling = TILEWRIGHT_SCALE_BLOCK128;
  invalid("scale_d has shape (24,2); this scaling needs (24,1)", [](P& p, O&) { p.scale_d.columns = 2; });
  invalid("scale_d.matrix.row_stride = 0", [](P& p, O&) { p.scale_d.matrix.row_stride = 0; });
  invalid("overlaps scale_a.matrix", [](P& p, O&) { p.scale_d.matrix.data = p.scale_a.matrix.data; });
  unsupported("output_scaling = row", [](P& p, O&) { p.output_scaling = TILEWRIGHT_SCALE_ROW; });
  unsupported("must be tensor or block128", [](P& p, O&) { p.output_scaling = TILEWRIGHT_SCALE_BLOCK1X128; });
}

TEST_F(Refusals, TooLittleWorkspace) {
  trial.spec.k = 4096;
  trial.kernel = gemm_kernel_names().front();
  invalid("workspace_bytes = 100, but this problem needs", [](P&, O& o) { o.workspace_bytes = 100; });
  invalid("but this problem needs", [](P&, O& o) { --o.workspace_bytes; });
}

TEST_F(Refusals, MixesOfTypes) {
  unsupported("a.type = bf16 with b.type = f16", [](P& p, O&) { p.b.type = TILEWRIGHT_F16; });
  unsupported("d.type = int8", [](P& p, O&) { p.d.type = TILEWRIGHT_INT8; });
  unsupported("d.type = int32 needs int8 operands, not bf16", [](P& p, O&) { p.d.type = TILEWRIGHT_INT32; });
  unsupported("c.type = e4m3 with d.type = bf16", [](P& p, O&) { p.c.type = TILEWRIGHT_E4M3; });
  unsupported("precision = 1 is for f32 operands", [](P& p, O&) { p.precision = TILEWRIGHT_PRECISION_TF32; });
  unsupported("precision = 3 is for FP8 operands", [](P& p, O&) { p.precision = TILEWRIGHT_PRECISION_FAST; });
  unsupported("block128 needs FP8 operands", [](P& p, O&) { p.scaling = TILEWRIGHT_SCALE_BLOCK128; });
  unsupported("needs an FP8 d", [](P& p, O&) { p.output_scaling = TILEWRIGHT_SCALE_TENSOR; });
  unsupported("alpha = 0.5 must be 1", [](P& p, O&) {
    p.a.type = p.b.type = TILEWRIGHT_INT8;
    p.d.type = TILEWRIGHT_INT32;
    p.c = p.bias = {};
    p.beta = 0;
    p.alpha = 0.5F;
  });
}

TEST_F(Refusals, ValuesOutsideTheEnumerations) {
  invalid("a.type = 0", [](P& p, O&) { p.a.type = 0; });
  invalid("bias.type = 80", [](P& p, O&) { p.bias.type = 80; });
  invalid("activation = 6", [](P& p, O&) { p.activation = 6; });
  invalid("precision = -1", [](P& p, O&) { p.precision = -1; });
  invalid("scaling = 40", [](P& p, O&) { p.scaling = 40; });
  invalid("grouping = 3", [](P& p, O&) { p.grouping = 3; });
  invalid("problem.struct_size = 0", [](P& p, O&) { p.struct_size = 0; });
  invalid("options.struct_size = 8", [](P&, O& o) { o.struct_size = 8; });
}

TEST_F(Refusals, NamesOfDevicesAndKernels) {
  invalid("device = \"tpu\"", [](P&, O& o) { o.device = "tpu"; });
  invalid("device = \"cuda:-1\"", [](P&, O& o) { o.device = "cuda:-1"; });
  invalid("no generation \"sm13\"", [](P&, O& o) { o.device = "sim:sm13"; });
  invalid("device = \"sim:sm90,sms=x\"", [](P&, O& o) { o.device = "sim:sm90,sms=x"; });
  expect(TILEWRIGHT_NO_DEVICE, "cuda:999", [](P&, O& o) { o.device = "cuda:999"; });
  invalid("kernel = \"fastest\" is not in the catalogue", [](P&, O& o) { o.kernel = "fastest"; });
  const std::string first = gemm_kernel_names().front();
  const std::string unknown = first + "@turbo=1", negative = first + "@split=-1",
                    impossible = first + "@split=99";
  invalid("\"turbo=1\" is not one of", [&](P&, O& o) { o.kernel = unknown.c_str(); });
  invalid("\"split=-1\"", [&](P&, O& o) { o.kernel = negative.c_str(); });
  unsupported(impossible, [&](P&, O& o) { o.kernel = impossible.c_str(); });
}

TEST(LastError, BelongsToItsThread) {
  GemmProblem problem;
  problem.m = -1;
  EXPECT_FALSE(run_gemm(problem));
  std::thread([] {
    EXPECT_THAT(Status(tilewright_gemm(nullptr, nullptr)).message(), HasSubstr("problem is a null"));
  }).join();
  EXPECT_THAT(tilewright_last_error(), HasSubstr("m = -1"));
}

}  // namespace
}  // namespace tilewright::test
