// MX and NVFP4: quantising, dequantising, packing scales, and every code through the kernels.
#include <gmock/gmock.h>

#include <cstring>
#include <tilewright/quantize.hpp>

#include "gemm/random_trial.hpp"

namespace tilewright::test {
namespace {

using namespace reference;
using testing::HasSubstr;

constexpr std::array narrow_types = {TILEWRIGHT_E2M1, TILEWRIGHT_E2M3, TILEWRIGHT_E3M2, TILEWRIGHT_E4M3,
                                     TILEWRIGHT_E5M2};
constexpr std::array scale_types = {TILEWRIGHT_UE8M0, TILEWRIGHT_UE4M3, TILEWRIGHT_UE5M3};

// Makes the call on the target, with each pointer that lies in one of the buffers moved there.
Status call_on_target(const std::vector<const Buffer*>& buffers, const std::vector<void**>& pointers,
                      const std::function<Status(const GemmOptions&)>& call,
                      const std::string& device = device_name()) {
  std::vector<std::span<std::byte>> regions;
  regions.reserve(buffers.size());
  for (const Buffer* buffer : buffers) regions.emplace_back(buffer->data(), buffer->size());
  Status status;
  round_trip(regions, {}, [&](const OnDevice& placed) {
    for (void** pointer : pointers) {
      const auto* at = static_cast<std::byte*>(*pointer);
      for (std::size_t i = 0; i < regions.size(); ++i) {
        if (at >= regions[i].data() && at < regions[i].data() + regions[i].size())
          *pointer = placed.regions[i] + (at - regions[i].data());
      }
    }
    GemmOptions options;
    options.device = device.c_str();
    options.stream = placed.stream;
    status = call(options);
  });
  return status;
}

bool same_bytes(const Buffer& a, const Buffer& b) {
  return std::equal(a.data(), a.data() + a.size(), b.data(), b.data() + b.size());
}

// One operand of a GEMM, wide and narrow.
struct Pair {
  Role role, scale_role, tensor_role;
  Operands wide, narrow;

  static Spec dequantized(Spec spec, const Storage& storage) {
    spec.a = spec.b = storage;
    spec.set_scaling(TILEWRIGHT_UNSCALED);
    spec.has_tensor_scales = false;
    return spec;
  }
  Pair(bool is_a, const Spec& spec, const Storage& wide_storage)
      : role(is_a ? Role::a : Role::b),
        scale_role(is_a ? Role::scale_a : Role::scale_b),
        tensor_role(is_a ? Role::tensor_scale_a : Role::tensor_scale_b),
        wide(dequantized(spec, wide_storage)),
        narrow(spec) {}

  Index scale_index(Index at) const {
    return (role == Role::a ? row_scale_index : column_scale_index)(narrow.spec().scaling, at);
  }

  Status convert(bool narrowing, const std::function<void(QuantizeProblem&)>& spoil = {}) const {
    const View elements = narrow.view(role), scales = narrow.view(scale_role);
    QuantizeProblem p;
    p.rows = elements.rows;
    p.columns = elements.columns;
    p.batch = elements.count;
    p.input = wide.view(role).matrix;
    p.output = elements.matrix;
    if (!narrowing) std::swap(p.input, p.output);
    p.scales = {scales.matrix, scales.rows, scales.columns};
    p.tensor_scale = narrow.view(tensor_role).matrix;
    p.scaling = narrow.spec().scaling;
    p.side = role == Role::a ? TILEWRIGHT_SIDE_A : TILEWRIGHT_SIDE_B;
    if (spoil) spoil(p);
    return call_on_target(
        {&wide.buffer(role), &narrow.buffer(role), &narrow.buffer(scale_role), &narrow.buffer(tensor_role)},
        {&p.input.data, &p.output.data, &p.scales.matrix.data, &p.tensor_scale.data},
        [&](const GemmOptions& options) {
          return narrowing ? quantize(p, options) : dequantize(p, options);
        });
  }

  // What quantising must make of `narrow`, guards and padding included.
  Operands quantised() const {
    Operands result(narrow.spec());
    const View input = wide.view(role), output = result.view(role), scales = result.view(scale_role),
               whole = result.view(tensor_role);
    const auto largest = static_cast<float>(largest_of(output.matrix.type));
    std::vector<float> amax(span_bytes(scales)), whole_amax(output.count);
    const auto value = [&](Index at) { return static_cast<float>(load(input.matrix, at)); };
    for (std::int64_t i = 0; i < size_of(output); ++i) {
      const Index at = index_of(output, i);
      for (float* each : {&amax[offset_of(scales.matrix, scale_index(at))], &whole_amax[at.matrix]})
        *each = std::max(*each, std::abs(value(at)));
    }
    for (std::int64_t i = 0; i < whole.count; ++i)
      store(whole.matrix, {i, 0, 0},
            whole_amax[i] / largest / static_cast<float>(largest_of(scales.matrix.type)));
    for (std::int64_t i = 0; i < size_of(output); ++i) {
      const Index at = index_of(output, i);
      const auto over_all = static_cast<float>(tensor_scale(whole.matrix, at.matrix));
      store(scales.matrix, scale_index(at),
            amax[offset_of(scales.matrix, scale_index(at))] / largest / over_all);
      const float scale = static_cast<float>(load(scales.matrix, scale_index(at))) * over_all;
      store(output.matrix, at, scale > 0 ? value(at) / scale : 0);
    }
    return result;
  }

  Operands dequantised() const {
    Operands result(wide.spec());
    const View output = result.view(role);
    for (std::int64_t i = 0; i < size_of(output); ++i) {
      const Index at = index_of(output, i);
      store(output.matrix, at,
            static_cast<float>((role == Role::a ? value_of_a : value_of_b)(narrow.problem(), at, 0)));
    }
    return result;
  }
};

// Both operands have `rows` rows of `k`, and are contiguous along K.
Spec format_spec(std::int64_t rows, std::int64_t k, std::int32_t type, std::int32_t scaling) {
  Spec spec = plain_spec(rows, rows, k, type, TILEWRIGHT_F32);
  spec.set_scaling(scaling);
  spec.a.alignment = spec.b.alignment = 32;
  spec.guard_bytes = static_cast<std::int64_t>(guard_bytes());
  return spec;
}

TEST(Formats, QuantisingAndItsInverseMatchTheirDefinitions) {
  const std::array<std::int64_t, 3> shapes[] = {{1, 1, 1}, {3, 37, 2}, {70, 256, 1}, {17, 131, 3}, {2, 0, 2}};
  std::uint64_t number = 0;
  const auto draw = [&](int choices) { return static_cast<int>(random_bits(2, number++) % choices); };
  for (const auto& [rows, k, batch] : shapes) {
    for (int mode = 0; mode < 5 * 3 * 2 * 2; ++mode) {
      SCOPED_TRACE(testing::Message() << rows << "x" << k << ", mode " << mode);
      Spec spec = format_spec(rows, k, narrow_types.at(mode % 5), TILEWRIGHT_SCALE_MX + draw(2));
      spec.batch = batch;
      spec.scale_a = spec.scale_b = {scale_types.at(mode / 5 % 3), draw(2) == 0, false, 1, draw(3), draw(3)};
      spec.has_tensor_scales = spec.scale_a.type != TILEWRIGHT_UE8M0 && draw(3) > 0;
      Storage wide{TILEWRIGHT_BF16 + draw(3), draw(2) == 0, false, 16};
      if (mode / 15 % 2 == 1) {
        wide.padding = wide.offset = 1;
        spec.a.padding = spec.b.padding = spec.a.offset = spec.b.offset = 4;
        if (is_fp8(spec.a.type)) spec.a.column_major = !(spec.b.column_major = false);
      }
      Pair pair(mode < 30, spec, wide);
      pair.wide.fill_random(mode);
      const Status narrowed = pair.convert(true);
      ASSERT_TRUE(narrowed) << narrowed.message();
      const Operands right = pair.quantised();
      for (const Role role : all_roles)
        ASSERT_TRUE(same_bytes(pair.narrow.buffer(role), right.buffer(role))) << role_name(role);

      pair.wide = Operands(pair.wide.spec());
      ASSERT_TRUE(pair.convert(false));
      ASSERT_TRUE(same_bytes(pair.wide.buffer(pair.role), pair.dequantised().buffer(pair.role)));
    }
  }
}

TEST(Formats, DequantisingTakesF32ScalesAndRowsThatStartWithinAByte) {
  for (const std::int32_t type : narrow_types) {
    for (int mode = 0; mode < 3 * 2 * 2; ++mode) {
      Spec spec = format_spec(131, 261, type, TILEWRIGHT_SCALE_TENSOR + mode / 4);
      spec.a = spec.b = {type, mode % 2 == 0};
      Pair pair(mode / 2 % 2 == 0, spec, {TILEWRIGHT_F32});
      pair.narrow.fill_random(mode);
      ASSERT_TRUE(pair.convert(false));
      ASSERT_TRUE(same_bytes(pair.wide.buffer(pair.role), pair.dequantised().buffer(pair.role)))
          << type_name(type) << mode;
    }
  }
}

TEST(Formats, MxRoundsItsScaleUpAndMarksWhatIsNotFinite) {
  const Pair pair(true, format_spec(4, 1, TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_MX), {TILEWRIGHT_F32});
  const float values[] = {500, 0, NAN, -INFINITY};
  std::memcpy(pair.wide.view(Role::a).matrix.data, values, sizeof values);
  ASSERT_TRUE(pair.convert(true));
  const auto* scales = static_cast<const std::uint8_t*>(pair.narrow.view(Role::scale_a).matrix.data);
  EXPECT_THAT(std::vector(scales, scales + 4), testing::ElementsAre(0x80, 0, 0xFF, 0xFF));
  EXPECT_EQ(load(pair.narrow.view(Role::a).matrix, {0, 0, 0}), 256);
  EXPECT_EQ(load(pair.narrow.view(Role::a).matrix, {0, 1, 0}), 0);
}

TEST(Formats, QuantisingRefusesWhatItCannotPack) {
  using P = QuantizeProblem;
  const std::pair<std::function<void(P&)>, const char*> mistakes[] = {
      {[](P& p) { p.output.column_stride = 2; }, "output.column_stride = 2; e2m1 is packed along k"},
      {[](P& p) { p.output.row_stride = 41; }, "output.row_stride = 41 is not whole bytes"},
      {[](P& p) { p.scales.matrix.type = TILEWRIGHT_F32; }, "scales.matrix.type = f32"},
      {[](P& p) { p.scaling = TILEWRIGHT_SCALE_NVFP4; }, "scales has shape (8,2); this scaling needs (8,3)"},
      {[](P& p) { p.scaling = TILEWRIGHT_SCALE_ROW; }, "output.type = e2m1"},
      {[](P& p) { p.tensor_scale = p.input; }, "tensor_scale is for ue4m3 and ue5m3 scales"}};
  const Pair pair(true, format_spec(8, 40, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX), {TILEWRIGHT_F32});
  for (const auto& [spoil, message] : mistakes) {
    EXPECT_THAT(pair.convert(true, spoil).message(), HasSubstr(message));
    EXPECT_TRUE(same_bytes(pair.narrow.buffer(Role::a), Operands(pair.narrow.spec()).buffer(Role::a)));
  }
}

// The trial on each kernel that accepts it, on that kernel's own generation.
std::vector<Trial> on_every_generation(Trial trial) {
  std::vector<Trial> trials;
  for (const std::string& kernel : gemm_kernel_names()) {
    trial.kernel = kernel;
    trial.device = device_name(4, 1, home_of(kernel));
    if (is_accepted(trial)) trials.push_back(trial);
  }
  EXPECT_GE(trials.size(), 2U);
  return trials;
}

// Column n of B is one element, with code n, under scale code `scale_code(n)`. A is a one, so D shows each
// value.
void expect_every_code(std::int32_t type, std::int32_t scale_type,
                       const std::function<int(int)>& element_code, const std::function<int(int)>& scale_code,
                       std::int32_t scaling = TILEWRIGHT_SCALE_MX) {
  Trial plain;
  plain.spec = format_spec(256, 32, type, scaling);
  plain.spec.m = 1;
  plain.spec.a.type = TILEWRIGHT_BF16;
  plain.spec.scale_b.type = scale_type;
  plain.small_integers = true;  // nothing may round
  const Operands operands = inputs_of(plain);
  const GemmProblem& p = operands.problem();
  for (int k = 0; k < 32; ++k) store(p.a, {0, 0, k}, 1);
  for (int n = 0; n < 256; ++n) {
    for (int k = 0; k < 32; ++k) store(p.b, {0, k, n}, 0);
    const auto code = static_cast<std::uint8_t>(element_code(n) % (1 << bits_of(type)));
    store(p.b, {0, n % 32, n}, load({const_cast<std::uint8_t*>(&code), 0, 0, 0, type}, {}));
    if (is_fp8(type))
      *static_cast<std::uint8_t*>(address_of(p.b, {0, n % 32, n})) = code;  // infinity does not saturate
    for (int s = 0; s < p.scale_b.rows; ++s) {
      *static_cast<std::uint8_t*>(address_of(p.scale_b.matrix, {0, s, n})) =
          static_cast<std::uint8_t>(scale_code(n));
    }
  }
  for (const Trial& trial : on_every_generation(plain)) {
    if (trial.kernel.find("narrow") == std::string::npos && trial.kernel != "sm80_16bit_128x256") continue;
    EXPECT_EQ(find_fault(trial, operands), "") << describe(trial);
  }
}

TEST(Formats, EveryElementAndEveryScaleIsDequantizedExactly) {
  for (const std::int32_t type : narrow_types)
    expect_every_code(
        type, TILEWRIGHT_UE8M0, [](int n) { return n; }, [](int n) { return 120 + n % 13; });
  const auto minus_three_halves = [](int) { return 0xB; };
  for (const std::int32_t type : scale_types)
    expect_every_code(TILEWRIGHT_E2M1, type, minus_three_halves, std::identity{});
  expect_every_code(TILEWRIGHT_E2M1, TILEWRIGHT_UE4M3, minus_three_halves, std::identity{},
                    TILEWRIGHT_SCALE_NVFP4);
}

// Packs one side's scales, checks each byte's place, and turns the padding into NaN.
Buffer packed_with_nan(const Operands& operands, Role role) {
  const View plain = operands.view(role);
  const bool is_a = role == Role::scale_a;
  const std::int64_t rows = is_a ? plain.rows : plain.columns, count = is_a ? plain.columns : plain.rows;
  const std::int64_t bytes = tilewright_packed_scales_bytes(rows, count);
  const Buffer packed(Memory::host, bytes * plain.count);
  PackProblem p;
  p.batch = plain.count;
  p.scales = {plain.matrix, plain.rows, plain.columns};
  p.packed = packed.data();
  p.side = is_a ? TILEWRIGHT_SIDE_A : TILEWRIGHT_SIDE_B;
  EXPECT_TRUE(call_on_target({&operands.buffer(role), &packed}, {&p.scales.matrix.data, &p.packed},
                             [&](const GemmOptions& options) { return pack_scales(p, options); }));
  Buffer poisoned(Memory::host, packed.size());
  for (std::int64_t i = 0; i < size_of(plain); ++i) {
    const Index at = index_of(plain, i);
    const std::int64_t r = is_a ? at.row : at.column, s = is_a ? at.column : at.row;
    const std::int64_t place = at.matrix * bytes + (r / 128 * blocks_of(count, 4) + s / 4) * 512 +
                               r % 32 * 16 + r / 32 % 4 * 4 + s % 4;
    poisoned.data()[place] = std::exchange(packed.data()[place], std::byte{0});
    EXPECT_EQ(poisoned.data()[place], *static_cast<const std::byte*>(address_of(plain.matrix, at)));
  }
  EXPECT_EQ(std::count(packed.data(), packed.data() + packed.size(), std::byte{0}), packed.size());
  return poisoned;
}

TEST(Formats, PackedScalesGiveTheSameBitsWhateverTheirPaddingHolds) {
  for (const auto& [type, scaling, k] : {std::array<int, 3>{TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_MX, 160},
                                         {TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_MX, 256},
                                         {TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_NVFP4, 352}}) {
    Trial plain;
    plain.spec = format_spec(140, k, type, scaling);
    plain.spec.m = 40;
    plain.spec.batch = 2;
    const Operands before = inputs_of(plain);
    const Buffer scales_a = packed_with_nan(before, Role::scale_a),
                 scales_b = packed_with_nan(before, Role::scale_b);
    for (const Trial& trial : on_every_generation(plain)) {
      if (trial.kernel.find("16bit") != std::string::npos && trial.kernel != "sm80_16bit_128x256") continue;
      const Operands packed = before.copy_to(Memory::host);
      GemmProblem p = packed.problem();
      p.packed_scale_a = p.packed_scale_b = 1;
      p.scale_a.matrix = {scales_a.data(), 0, 0, std::ssize(scales_a) / 2, p.scale_a.matrix.type};
      p.scale_b.matrix = {scales_b.data(), 0, 0, std::ssize(scales_b) / 2, p.scale_b.matrix.type};
      GemmOptions options = options_of(trial);
      ASSERT_TRUE(gemm_workspace_size(p, options, options.workspace_bytes));
      const Buffer workspace(Memory::host, options.workspace_bytes);
      options.workspace = workspace.data();
      const Status status = call_on_target({&packed.buffer(Role::a), &packed.buffer(Role::b),
                                            &packed.buffer(Role::d), &scales_a, &scales_b, &workspace},
                                           {&p.a.data, &p.b.data, &p.d.data, &p.scale_a.matrix.data,
                                            &p.scale_b.matrix.data, &options.workspace},
                                           [&](const GemmOptions& placed) {
                                             options.stream = placed.stream;
                                             return run_gemm(p, options);
                                           });
      ASSERT_TRUE(status) << status.message();
      EXPECT_EQ(describe_mismatches(check(before, packed).tally), "") << trial.kernel;
      EXPECT_TRUE(same_bytes(packed.buffer(Role::d), run_once(trial, before).buffer(Role::d)))
          << trial.kernel;
    }
  }
}

// Rows start on words, and the last ends within one. With TILEWRIGHT_TEST_EXACT_SIZE a sanitizer sees a read
// of the whole word; otherwise the padding's NaN shows in D.
TEST(Formats, ScalesAreNotReadPastTheEndOfARow) {
  for (const int a_type : {TILEWRIGHT_BF16, TILEWRIGHT_E2M1}) {
    for (const int k : {64, 448}) {
      Trial padded;
      padded.spec = format_spec(70, k, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX);
      padded.spec.m = 9;
      padded.spec.a.type = a_type;
      padded.spec.scale_a.alignment = padded.spec.scale_b.alignment = 4;
      for (const Trial& trial : on_every_generation(padded)) EXPECT_RIGHT(trial);
    }
  }
}

TEST(Formats, TheProductRefusesWhatMakesNoSense) {
  using P = GemmProblem;
  const std::pair<std::function<void(P&)>, const char*> mistakes[] = {
      {[](P& p) { p.a.type = TILEWRIGHT_F16; }, "a.type = f16 with b.type = e2m1"},
      {[](P& p) { p.b.type = TILEWRIGHT_BF16; }, "a.type = e2m1 with b.type = bf16"},
      {[](P& p) { p.a.type = p.b.type = TILEWRIGHT_BF16; }, "scaling = mx needs b in FP8, FP6 or FP4"},
      {[](P& p) { p.a.type = p.b.type = TILEWRIGHT_UE8M0; }, "a.type = ue8m0"},
      {[](P& p) { p.a.type = TILEWRIGHT_BF16; }, "a bf16 a has none"},
      {[](P& p) { p.d.type = TILEWRIGHT_E2M1; }, "d.type = e2m1"},
      {[](P& p) { p.scale_b.matrix.type = TILEWRIGHT_F32; }, "scale_b.matrix.type = f32"},
      {[](P& p) { p.scaling = TILEWRIGHT_SCALE_NVFP4; }, "scale_b has shape (2,8); this scaling needs (4,8)"},
      {[](P& p) { p.scaling = TILEWRIGHT_SCALE_BLOCK128; }, "block128 needs FP8 operands"},
      {[](P& p) { p.grouping = TILEWRIGHT_GROUP_DEPTH; }, "with groups along k; use block1x128"},
      {[](P& p) { p.tensor_scale_b = p.a; }, "tensor_scale_b.type = e2m1"},
      {[](P& p) { p.scaling = TILEWRIGHT_UNSCALED, p.packed_scale_a = 1; },
       "packed_scale_a and packed_scale_b are for mx"}};
  for (const auto& [spoil, message] : mistakes) {
    GemmProblem problem = outline_of(format_spec(8, 64, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX));
    spoil(problem);
    EXPECT_THAT(run_gemm(problem).message(), HasSubstr(message));
  }
}

TEST(Formats, FewRowsDequantizeInTheKernelAndManyInTheWorkspace) {
  Trial trial;
  trial.device = device_name(132);
  trial.spec = format_spec(28672, 4096, TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX);
  trial.spec.a.type = TILEWRIGHT_BF16;
  const auto explanation = [&](std::int64_t m) {
    trial.spec.m = m;
    GemmPlan plan;
    EXPECT_TRUE(query_gemm(outline_of(trial.spec), options_of(trial), plan));
    return plan.explanation;
  };
  EXPECT_THAT(explanation(16), testing::StartsWith("sm90_narrowfp4_16x"));
  EXPECT_THAT(explanation(4096),
              HasSubstr("A is read in place. B is first dequantized to bf16 in the workspace"));
  trial.spec.batch_invariant = true;
  EXPECT_THAT(explanation(4096), testing::StartsWith("sm80_narrow"));
}

}  // namespace
}  // namespace tilewright::test
