// tilewright_quantize against its definition, bit for bit.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <tilewright/quantize.hpp>

#include "gemm/trial.hpp"

namespace tilewright::test {
namespace {

using namespace reference;
using testing::HasSubstr;

// The input is an operand of one GEMM, and the output with its scales the same operand of another.
struct Case {
  Operands wide, narrow;
  Role role, scale_role;

  static Spec spec_of(std::int32_t side, std::array<std::int64_t, 3> shape, const Storage& storage) {
    Spec spec;
    (side == TILEWRIGHT_SIDE_A ? spec.m : spec.k) = shape[0];
    (side == TILEWRIGHT_SIDE_A ? spec.k : spec.n) = shape[1];
    spec.batch = shape[2];
    spec.a = spec.b = storage;
    spec.guard_bytes = static_cast<std::int64_t>(guard_bytes());
    return spec;
  }
  static Spec scaled(Spec spec, std::int32_t scaling) {
    spec.scaling = scaling;
    spec.scale_a.column_major = spec.scale_b.column_major = !spec.a.column_major;
    spec.scale_a.padding = spec.scale_b.padding = spec.a.padding;
    return spec;
  }

  Case(std::int32_t side, std::int32_t scaling, std::array<std::int64_t, 3> shape, const Storage& in,
       const Storage& out)
      : wide(spec_of(side, shape, in)),
        narrow(scaled(spec_of(side, shape, out), scaling)),
        role(side == TILEWRIGHT_SIDE_A ? Role::a : Role::b),
        scale_role(side == TILEWRIGHT_SIDE_A ? Role::scale_a : Role::scale_b) {
    wide.fill_random(7);
  }

  QuantizeProblem problem() const {
    const View input = wide.view(role), scales = narrow.view(scale_role);
    QuantizeProblem p;
    p.rows = input.rows;
    p.columns = input.columns;
    p.batch = narrow.spec().batch;
    p.input = input.matrix;
    p.output = narrow.view(role).matrix;
    p.scales = {scales.matrix, scales.rows, scales.columns};
    p.scaling = narrow.spec().scaling;
    p.side = role == Role::a ? TILEWRIGHT_SIDE_A : TILEWRIGHT_SIDE_B;
    return p;
  }

  // Writes into `narrow`. `spoil` sees the problem just before the call.
  Status run(const std::function<void(QuantizeProblem&)>& spoil = {},
             const std::string& device = device_name()) const {
    QuantizeProblem p = problem();
    std::vector<std::span<std::byte>> regions;
    for (const Buffer* buffer : {&wide.buffer(role), &narrow.buffer(role), &narrow.buffer(scale_role)}) {
      regions.emplace_back(buffer->data(), buffer->size());
    }
    Status status;
    round_trip(regions, {}, [&](const OnDevice& placed) {
      int region = 0;
      for (tilewright_matrix* matrix : {&p.input, &p.output, &p.scales.matrix}) {
        matrix->data =
            placed.regions[region] + (static_cast<std::byte*>(matrix->data) - regions[region].data());
        ++region;
      }
      if (spoil) spoil(p);
      GemmOptions options;
      options.device = device.c_str();
      options.stream = placed.stream;
      status = quantize(p, options);
    });
    return status;
  }

  // What `narrow` must become, guards and padding included.
  Operands expected() const {
    Operands result(narrow.spec());
    const View input = wide.view(role), output = result.view(role), scales = result.view(scale_role);
    const auto scale_of = [&](Index at) -> float& {
      const auto index = role == Role::a ? row_scale_index : column_scale_index;
      return *static_cast<float*>(address_of(scales.matrix, index(narrow.spec().scaling, at)));
    };
    const float unit = 1 / static_cast<float>(largest_of(output.matrix.type));
    for (std::int64_t i = 0; i < size_of(scales); ++i) store(scales.matrix, index_of(scales, i), 0x1p-126);
    for (std::int64_t i = 0; i < size_of(output); ++i) {
      const Index at = index_of(output, i);
      scale_of(at) = std::fmax(scale_of(at), std::abs(static_cast<float>(load(input.matrix, at))) * unit);
    }
    for (std::int64_t i = 0; i < size_of(output); ++i) {
      const Index at = index_of(output, i);
      store(output.matrix, at, static_cast<float>(load(input.matrix, at)) * (1 / scale_of(at)));
    }
    return result;
  }

  // Empty if `narrow` has the bytes of `right`.
  std::string difference_from(const Operands& right) const {
    for (const Role each : {scale_role, role}) {
      const std::byte* bytes = narrow.buffer(each).data();
      const std::byte* end = bytes + narrow.buffer(each).size();
      const std::byte* wrong = std::mismatch(bytes, end, right.buffer(each).data()).first;
      if (wrong != end)
        return fmt::format("byte {} of {} differs",
                           wrong - static_cast<std::byte*>(narrow.view(each).matrix.data), role_name(each));
    }
    return "";
  }
};

constexpr std::array scalings = {TILEWRIGHT_SCALE_TENSOR, TILEWRIGHT_SCALE_ROW, TILEWRIGHT_SCALE_BLOCK128,
                                 TILEWRIGHT_SCALE_BLOCK1X128};

TEST(Quantize, MatchesItsDefinitionForEveryScalingSideAndStorage) {
  const std::array<std::int64_t, 3> shapes[] = {
      {1, 1, 1},    {1, 300, 2},   {300, 1, 1},   {128, 128, 1}, {131, 261, 2}, {256, 384, 1}, {3, 2500, 3},
      {2500, 3, 1}, {2, 16384, 1}, {2, 16400, 1}, {16400, 2, 1}, {5, 0, 2},     {0, 5, 1},     {4, 4, 0}};
  std::uint64_t number = 0;
  const auto draw = [&](int choices) { return static_cast<int>(random_bits(1, number++) % choices); };
  for (const auto& shape : shapes) {
    for (int mode = 0; mode < std::ssize(scalings) * 2 * 2 * 2 * 2; ++mode) {
      Storage in{TILEWRIGHT_BF16 + draw(3), (mode & 1) != 0}, out{TILEWRIGHT_E4M3 + draw(2), (mode & 2) != 0};
      in.alignment = out.alignment = 16;
      if ((mode & 4) != 0) {
        in = {in.type, in.column_major, draw(4) == 0, 1, draw(3), draw(3), 1 + draw(5) / 4, draw(3)};
        out = {out.type, out.column_major, false, 1, draw(3), draw(3), 1 + draw(5) / 4, draw(3)};
      }
      const Case each(mode >> 3 & 1, scalings[mode >> 4], shape, in, out);
      const Status status = each.run({}, device_name(4, mode, draw(2) == 0 ? "sm90" : "sm75"));
      ASSERT_TRUE(status) << status.message();
      ASSERT_EQ(each.difference_from(each.expected()), "")
          << shape[0] << "x" << shape[1] << "x" << shape[2] << ", mode " << mode;
    }
  }
}

TEST(Quantize, TakesZerosNanAndTheLargestFloats) {
  const Case each(TILEWRIGHT_SIDE_A, TILEWRIGHT_SCALE_ROW, {3, 2, 1}, {TILEWRIGHT_F32}, {TILEWRIGHT_E4M3});
  const float values[] = {0, 0, NAN, -896, 3e38F, 1.5e38F};
  std::memcpy(each.wide.view(Role::a).matrix.data, values, sizeof values);
  ASSERT_TRUE(each.run());
  const auto output = [&](int row, int column) {
    return load(each.narrow.view(Role::a).matrix, {0, row, column});
  };
  const auto scale = [&](int row) {
    return static_cast<float>(load(each.narrow.view(Role::scale_a).matrix, {0, row, 0}));
  };
  EXPECT_EQ(scale(0), 0x1p-126F);
  EXPECT_EQ(output(0, 0), 0);
  EXPECT_FLOAT_EQ(scale(1), 2);
  EXPECT_TRUE(std::isnan(output(1, 0)));
  EXPECT_EQ(output(1, 1), -448);
  EXPECT_EQ(output(2, 0), 448);
  EXPECT_EQ(output(2, 1), 224);
}

TEST(Quantize, KeepsSmallValuesDownToSubnormals) {
  for (const int32_t scaling : scalings) {
    for (const float size : {0x1p-40F, 0x1p-120F, 0x1p-133F}) {
      const Case each(TILEWRIGHT_SIDE_A, scaling, {1, 2, 1}, {TILEWRIGHT_F32}, {TILEWRIGHT_E4M3});
      const float values[] = {7 * size, -size};
      std::memcpy(each.wide.view(Role::a).matrix.data, values, sizeof values);
      ASSERT_TRUE(each.run());
      for (const int column : {0, 1})
        EXPECT_NEAR(value_of_a(each.narrow.problem(), {0, 0, column}) / values[column], 1, 1e-6) << size;
    }
  }
}

TEST(Quantize, RefusesBadInputAndWritesNothing) {
  using P = QuantizeProblem;
  const std::pair<std::function<void(P&)>, const char*> mistakes[] = {
      {[](P& p) { p.struct_size = 0; }, "problem.struct_size = 0"},
      {[](P& p) { p.rows = -1; }, "rows = -1 is negative"},
      {[](P& p) { p.scaling = TILEWRIGHT_UNSCALED; }, "scaling = 0"},
      {[](P& p) { p.side = 2; }, "side = 2"},
      {[](P& p) { p.side = TILEWRIGHT_SIDE_B; }, "scales has shape (8,2); this scaling needs (1,2)"},
      {[](P& p) { p.input.type = TILEWRIGHT_INT8; }, "input.type = int8"},
      {[](P& p) { p.output.type = 99; }, "output.type = 99"},
      {[](P& p) { p.output.type = TILEWRIGHT_F16; }, "output.type = f16"},
      {[](P& p) { p.input.data = nullptr; }, "input is a null pointer"},
      {[](P& p) { p.scales.matrix.data = nullptr; }, "scales.matrix is a null pointer"},
      {[](P& p) { p.output.row_stride = 100; }, "output.row_stride = 100"},
      {[](P& p) { p.scales.matrix.row_stride = 0; }, "scales.matrix.row_stride = 0"},
      {[](P& p) { p.output.data = p.input.data; }, "overlaps input"},
      {[](P& p) { p.scales.matrix.data = p.output.data; }, "overlaps scales.matrix"}};
  const Case each(TILEWRIGHT_SIDE_A, TILEWRIGHT_SCALE_BLOCK128, {8, 200, 1}, {}, {TILEWRIGHT_E4M3});
  for (const auto& [spoil, message] : mistakes) {
    EXPECT_THAT(each.run(spoil).message(), HasSubstr(message));
    EXPECT_EQ(each.difference_from(Operands(each.narrow.spec())), "") << message;
  }
  EXPECT_EQ(tilewright_quantize(nullptr, nullptr), TILEWRIGHT_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace tilewright::test
