// The manual's examples that need nothing but layouts.
#include <gtest/gtest.h>

#include <tilewright/layout.hpp>
#include <tilewright/layout/to_string.hpp>

using namespace tilewright;

constexpr auto matrix = make_layout(make_shape(1000, 512), make_stride(520, _1{}));
#include "layouts_2.inc"

namespace {

template <class Body>
std::string printed_by(Body body) {
  testing::internal::CaptureStdout();
  body();
  return testing::internal::GetCapturedStdout();
}

TEST(Examples, Layouts) {
  const auto first = [] {
#include "layouts_0.inc"
    EXPECT_EQ(to_string(tiles), "((_128,_64),(8,8)):((520,_1),(66560,_64))");
    EXPECT_EQ(matrix(899, 128), 467608);
  };
  const auto second = [] {
#include "layouts_1.inc"
  };
  EXPECT_EQ(printed_by(first), "467608");
  EXPECT_EQ(printed_by(second), "72");
  EXPECT_EQ(to_string(::tile), "(_128,_64):(520,_1)");
}

}  // namespace
