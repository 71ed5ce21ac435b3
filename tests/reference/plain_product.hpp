// A product in f32, written straight from <tilewright/gemm.h> without the reference's own index logic: the
// correct kernel that the checks must pass, and that tests spoil to see them fail.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "reference/elements.hpp"

namespace tilewright::test {

// Gives the new accumulator from the old one and step k's operands.
using Accumulate = std::function<float(float sum, float a, float b, int64_t k)>;

inline float plain_activation(int32_t activation, float x, float second) {
  switch (activation) {
    case TILEWRIGHT_RELU: return x < 0 ? 0 : x;
    case TILEWRIGHT_GELU: return x * std::erfc(-x / std::sqrt(2.0F)) / 2;
    case TILEWRIGHT_GELU_TANH: return x / (1 + std::exp(-1.5957691F * (x + 0.044715F * x * x * x)));
    case TILEWRIGHT_SILU: return x / (1 + std::exp(-x));
    case TILEWRIGHT_SWIGLU: return x / (1 + std::exp(-x)) * second;
    default: return x;
  }
}

inline void store_plain_row(const tilewright_gemm_problem& p, int64_t matrix, int64_t i,
                            const std::vector<float>& x) {
  const int64_t columns = p.activation == TILEWRIGHT_SWIGLU ? p.n / 2 : p.n;
  for (int64_t first = 0; first < columns; first += 128) {
    std::vector<float> block;
    float amax = 0, scale = 1;
    for (int64_t j = first; j < std::min(first + 128, columns); ++j) {
      block.push_back(plain_activation(p.activation, x[j], x[j + p.n - columns]));
      amax = std::max(amax, std::abs(block.back()));
    }
    if (p.output_scaling == TILEWRIGHT_SCALE_TENSOR) scale = *static_cast<float*>(p.scale_d.matrix.data);
    if (p.output_scaling == TILEWRIGHT_SCALE_BLOCK128) {
      scale = std::max(amax / (p.d.type == TILEWRIGHT_E4M3 ? 448.0F : 57344.0F), 0x1p-126F);
      reference::store(p.scale_d.matrix, {matrix, i, first / 128}, scale);
    }
    for (int64_t j = 0; j < std::ssize(block); ++j)
      reference::store(p.d, {matrix, i, first + j}, block[j] / scale);
  }
}

inline void plain_product(const tilewright_gemm_problem& p, const Accumulate& accumulate = nullptr) {
  const auto get = [](const tilewright_matrix& matrix, int64_t index, int64_t row, int64_t column) {
    return static_cast<float>(reference::load(matrix, {index, row, column}));
  };
  const bool by_rows = p.grouping == TILEWRIGHT_GROUP_ROWS, by_depth = p.grouping == TILEWRIGHT_GROUP_DEPTH;
  const bool row = p.scaling == TILEWRIGHT_SCALE_ROW, square = p.scaling == TILEWRIGHT_SCALE_BLOCK128;
  const bool block = square || p.scaling == TILEWRIGHT_SCALE_BLOCK1X128;
  for (int64_t g = 0, begin = 0, end = 0; g < p.batch; ++g, begin = end) {
    if (by_rows || by_depth) end = std::min(std::max<int64_t>(p.offsets[g], begin), by_rows ? p.m : p.k);
    const int64_t of_a = by_rows || by_depth ? 0 : g, of_b = by_depth ? 0 : g, of_d = by_rows ? 0 : g;
    for (int64_t i = by_rows ? begin : 0; i < (by_rows ? end : p.m); ++i) {
      std::vector<float> x(p.n);
      for (int64_t j = 0; j < p.n; ++j) {
        float sum = 0;
        for (int64_t k = by_depth ? begin : 0; k < (by_depth ? end : p.k); ++k) {
          float a = get(p.a, of_a, i, k), b = get(p.b, of_b, k, j);
          if (p.scaling != TILEWRIGHT_UNSCALED) {
            a *= get(p.scale_a.matrix, of_a, row || block ? i : 0, block ? k / 128 : 0);
            b *= get(p.scale_b.matrix, of_b, block ? k / 128 : 0, square ? j / 128 : row || block ? j : 0);
          }
          sum = accumulate ? accumulate(sum, a, b, k) : std::fma(a, b, sum);
        }
        x[j] = p.alpha * sum + (p.beta != 0 ? p.beta * get(p.c, of_d, i, j) : 0) +
               (p.bias.data != nullptr ? get(p.bias, g, 0, j) : 0);
      }
      store_plain_row(p, of_d, i, x);
    }
  }
}

}  // namespace tilewright::test
