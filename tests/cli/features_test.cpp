// Every feature of the GEMM library, from the command. A build with only the starter kernels runs most of
// them on its FMA kernel.
#include <nlohmann/json.hpp>

#include "cli/command_test.hpp"

namespace tilewright::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string quantize = "quantize --device sim:sm90 ";

class Features : public CommandTest {
 protected:
  Features() {
    save("a.npy", {2, 3}, {1, -2, 3, 4, 5, 6});
    save("b.npy", {3, 2}, {1, 0, 2, 1, 0, -1});
  }

  std::vector<double> product(const std::string& arguments) const {
    EXPECT_EQ(report(gemm + arguments + " --check -o d.npy")["check"]["passed"], true) << arguments;
    return load("d.npy").values;
  }
};

TEST_F(Features, RandomProductsPassTheirCheck) {
  for (const char* flags : {"--dtype f32",
                            "--dtype tf32",
                            "--dtype tf32x3",
                            "--dtype f16 --out-dtype f32",
                            "--dtype e4m3 --scaling tensor",
                            "--dtype e5m2 --b-dtype e4m3 --scaling row",
                            "--dtype e4m3 --scaling block128 --groups 3",
                            "--dtype e4m3 --fast-accumulation",
                            "--batch 3 --beta 2 --activation gelu",
                            "--depth-groups 4 --transpose-a",
                            "--activation swiglu --out-dtype e4m3 --out-scaling block128 --scale-d s.npy",
                            "--out-dtype e5m2 --out-scaling tensor",
                            "--activation silu --batch-invariant",
                            "--packed --column-major-d",
                            "--packed --no-workspace",
                            "--dtype mxfp8 --batch 2",
                            "--dtype nvfp4 --groups 3",
                            "--dtype mxfp6 --packed --no-workspace",
                            "--dtype mxfp8 --b-dtype e2m1",
                            "--b-dtype mxfp4 --batch-invariant",
                            "--b-dtype nvfp4 --scale-dtype ue5m3",
                            "--dtype e2m1 --depth-groups 2",
                            "--b-dtype e4m3 --scaling row"}) {
    EXPECT_FALSE(product(std::string("--random 37x50x141 ") + flags).empty());
  }
}

TEST_F(Features, AddsBiasBeforeTheActivation) {
  save("bias.npy", {2}, {4, 2});
  EXPECT_THAT(product("a.npy b.npy --bias bias.npy --activation relu"), ElementsAre(1, 0, 18, 1));
}

TEST_F(Features, GroupsSplitRowsOrDepth) {
  save("experts.npy", {2, 3, 1}, {1, 0, 0, 0, 0, 1});
  save("ends.npy", {2}, {1, 2});
  EXPECT_THAT(product("a.npy experts.npy --offsets ends.npy"), ElementsAre(1, 6));
  EXPECT_THAT(product("a.npy b.npy --offsets ends.npy"), ElementsAre(1, 0, 4, 0, -4, -2, 10, 5));
}

TEST_F(Features, Int8IsExactOrScaled) {
  if (run(gemm + "a.npy b.npy --dtype int8 --plan").err.find("no kernel in this build") !=
      std::string::npos) {
    GTEST_SKIP() << "this build has only the starter kernels";
  }
  EXPECT_THAT(product("a.npy b.npy --dtype int8"), ElementsAre(-3, -5, 14, -1));
  save("s.npy", {2}, {1, 0.5});
  EXPECT_THAT(product("a.npy b.npy --dtype int8 --scaling row --scale-a s.npy --scale-b s.npy"),
              ElementsAre(-3, -2.5, 7, -0.25));
  expect_refusal(gemm + "a.npy b.npy --dtype int8 --scaling row", {"--scale-a and --scale-b"});
}

TEST_F(Features, ThePlanShowsWhatPackedRowsCost) {
  const std::string plan = gemm + "--random 1024x1024x1001 --transpose-b --plan";
  EXPECT_THAT(run(plan).out, HasSubstr("A is read in place"));
  EXPECT_THAT(run(plan + " --packed").out, HasSubstr("A is first copied"));
  expect_refusal(plan + " --no-workspace", {"--no-workspace"});
}

TEST_F(Features, APlanNeedsNoMemoryForItsOperands) {
  const std::string terabytes = gemm + "--random 1000000x1000000x1024";
  EXPECT_THAT(run(terabytes + " --plan").out, HasSubstr("M=1000000 N=1000000 K=1024"));
  expect_refusal(terabytes, {"memory"});
}

TEST_F(Features, QuantizeGivesWhatGemmTakes) {
  save("x.npy", {2, 3}, {448, -224, 0, 7, 14, 28});
  save("w.npy", {2, 3}, {896, 0, 0, 0, 112, -56});  // (N,K)
  EXPECT_LT(report(quantize + "x.npy -o x8.safetensors --scales xs.npy --scaling row")["relative_error"]
                .get<double>(),
            1e-6);
  EXPECT_EQ(load("x8.safetensors").element, io::Element::e4m3);
  EXPECT_THAT(load("x8.safetensors").values, ElementsAre(448, -224, 0, 112, 224, 448));
  EXPECT_THAT(load("xs.npy").values, ElementsAre(1, 0.0625));
  EXPECT_THAT(run(quantize + "w.npy -o w8.npy --scales ws.npy --scaling row --side b --transpose").out,
              HasSubstr("ws.npy, shape (2, 1)"));
  EXPECT_THAT(product("x8.safetensors w8.npy --transpose-b --dtype e4m3 --out-dtype f32 --scaling row "
                      "--scale-a xs.npy --scale-b ws.npy"),
              ElementsAre(448 * 896, -224 * 112, 7 * 896, 0));
}

// Small whole numbers often land on a tie, where the order and the width of the arithmetic decide.
TEST_F(Features, GemmQuantisesExactlyAsTheLibraryDoes) {
  constexpr int rows = 64, depth = 32;
  std::vector<double> numbers, identity;
  for (int i = 0; i < rows * depth; ++i) numbers.push_back(i * 7 % (i / depth * 3 + 5));
  for (int i = 0; i < depth * depth; ++i) identity.push_back(i / depth == i % depth ? 1 : 0);
  save("x.npy", {rows, depth}, numbers);
  save("i.npy", {depth, depth}, identity);
  const auto expect_same = [&](const std::string& format, const char* writes = "", const char* reads = "") {
    report(quantize + "x.npy -o q.npy --scales s.npy --dtype " + format + writes);
    const std::string rest = " i.npy --out-dtype f32 --dtype " + format;
    EXPECT_EQ(product("x.npy" + rest), product("q.npy" + rest + " --scale-a s.npy" + reads)) << format;
  };
  expect_same("e4m3 --scaling row");
  expect_same("e5m2 --scaling block128");
  expect_same("mxfp8");
  expect_same("nvfp4", " --tensor-scale t.npy", " --tensor-scale-a t.npy");
}

TEST_F(Features, BlockFormatsPassThroughFiles) {
  save("w.npy", {2, 3}, {24, -4, 3, 0, 0.25, -0.125});  // (N,K)
  const std::string weight = "w.npy -o w4.npy --scales ws.npy --side b --transpose ";
  report(quantize + weight + "--dtype mxfp4");
  EXPECT_THAT(load("w4.npy").values, ElementsAre(6, -1, 1, 0, 4, -2));
  EXPECT_THAT(load("ws.npy").values, ElementsAre(4, 0.0625));
  const std::string rest = " --transpose-b --out-dtype f32 --b-dtype ";
  const auto rounded = ElementsAre(44, -0.875, 100, 0.5);
  EXPECT_THAT(product("a.npy w4.npy --scale-b ws.npy" + rest + "mxfp4"), rounded);
  EXPECT_THAT(product("a.npy w.npy" + rest + "mxfp4"), rounded);

  report(quantize + weight + "--dtype nvfp4 --tensor-scale wt.npy");
  EXPECT_THAT(load("wt.npy").values, ElementsAre(24.0F / 6 / 448));
  EXPECT_THAT(load("ws.npy").values, ElementsAre(448, 4.5));
  EXPECT_EQ(product("a.npy w4.npy --scale-b ws.npy --tensor-scale-b wt.npy" + rest + "nvfp4"),
            product("a.npy w.npy" + rest + "nvfp4"));

  expect_refusal(quantize + weight + "--dtype nvfp4", {"--tensor-scale"});
  expect_refusal(gemm + "a.npy w4.npy --scale-b ws.npy" + rest + "mxfp4", {"ws.npy", "448", "ue8m0"});
  expect_refusal(gemm + "a.npy w.npy" + rest + "e2m1", {"w.npy", "24", "--scaling"});
  expect_refusal(gemm + "a.npy b.npy --dtype mxfp8 --b-dtype nvfp4", {"different scalings"});
  expect_refusal(gemm + "a.npy b.npy --dtype f16 --b-dtype mxfp4", {"--b-dtype"});
}

TEST_F(Features, QuantizeShapesItsScalesLikeTheFile) {
  save("many.npy", {2, 130, 3}, std::vector<double>(780, 0.3));
  const auto shape = [&](const std::string& flags) {
    const nlohmann::json result = report(quantize + "many.npy -o q.npy --scales s.npy --dtype e5m2 " + flags);
    EXPECT_LT(result["relative_error"].get<double>(), 1e-6) << flags;
    return load("s.npy").shape;
  };
  EXPECT_THAT(shape("--scaling tensor"), ElementsAre(2, 1, 1));
  EXPECT_THAT(shape("--scaling block128"), ElementsAre(2, 130, 1));
  EXPECT_THAT(shape("--scaling block128 --transpose"), ElementsAre(2, 2, 3));
  EXPECT_THAT(shape("--scaling block128 --side b"), ElementsAre(2, 2, 1));
  EXPECT_THAT(shape("--scaling row --side b"), ElementsAre(2, 1, 3));
}

TEST_F(Features, QuantizeRefusesBadInput) {
  const std::string rest = " -o q.npy --scales s.npy --scaling row";
  save("vector.npy", {3}, {1, 2, 3});
  save("huge.npy", {1, 1}, {1e300});
  expect_refusal(quantize + "vector.npy" + rest, {"vector.npy has shape (3,)"});
  expect_refusal(quantize + "huge.npy" + rest, {"huge.npy", "infinite"});
  expect_refusal(quantize + "a.npy -o q.npy --scales q.npy --scaling row", {"same file"});
  expect_refusal(quantize + "a.npy -o q.npy --scales s.npy", {"--scaling"});
  expect_refusal("quantize --device tpu a.npy" + rest, {"tpu"});
}

}  // namespace
}  // namespace tilewright::test
