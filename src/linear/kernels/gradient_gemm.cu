// Hopper's GEMM with an activation's backward pass as its epilogue. The ping-pong form runs that long
// epilogue under the other warpgroup's MMAs.
#include <tilewright/gemm_epilogue.hpp>

#include "linear/fused_gemms.hpp"
#include "linear/kernels/activation.hpp"
#include "linear/kernels/pairs.hpp"

namespace tilewright::gemm_detail {

struct ThroughActivation : ActivationGradient {
  static constexpr bool stores_d = false;

  tilewright_matrix halves[2];  // of the preactivation

  TILEWRIGHT_DEVICE const auto& prefetched() const { return halves; }

  template <class Tile>
  TILEWRIGHT_DEVICE void operator()(Tile& tile) const {
    if (preactivation.type != TILEWRIGHT_BF16) {
      differentiate<Pairs<TILEWRIGHT_F16>, Logistic>(tile);
    } else if (activation == TILEWRIGHT_SWIGLU) {  // the usual case, in half the instructions
      differentiate<Pairs<TILEWRIGHT_BF16>, Swiglu>(tile);
    } else {
      differentiate<Pairs<TILEWRIGHT_BF16>, Logistic>(tile);
    }
    if (dots.data == nullptr) return;
    tile.for_each_row([&](auto segment) TILEWRIGHT_INLINED {
      segment.store(dots, segment.reduce(
                              0, [](float a, float b) { return a + b; }, [](float x) { return x; }));
    });
  }

  // Leaves in each row's first value the lane's part of its dot, and zeros in the others. The loads of half a
  // row are all issued before the first is used.
  template <class P, class Function, class Tile>
  TILEWRIGHT_DEVICE void differentiate(Tile& tile) const {
    constexpr int vectors = Tile::columns / 16;               // of 8 columns, that a lane moves of half a row
    const int shift = static_cast<int>(threadIdx.x % 4 * 6);  // from its first pair to its first vector
    std::int32_t kind = activation;
    arch::hold_register(kind);  // keeps its constants from being hoisted above the main loop
    const Function logistic(kind);
    const bool gated = std::is_same_v<Function, Swiglu> || is_gated(kind);
    float sums[Tile::rows] = {};
    TILEWRIGHT_UNROLL
    for (int line = 0; line < 2 * Tile::rows; ++line) {
      const int r = line / 2, first = line % 2 * 8 * vectors, column = tile.column(first) + shift;
      int row = tile.row(r), room = tile.contains(r, first) ? columns - column : 0;
      arch::hold_register(row), arch::hold_register(room);  // keeps each line's addresses to itself
      // The branch also keeps ptxas from overlapping the lines, which would spill.
      if (__all_sync(0xFFFFFFFF, room <= 0)) continue;
      const auto start_of = [&](const tilewright_matrix& matrix) {
        return static_cast<Words<4>*>(matrix.data) + ((row * matrix.row_stride + column) >> 3);
      };
      const Words<4>* const inputs = start_of(preactivation);
      const float factor =
          factors.data != nullptr && tile.contains(r, first) ? tensor_of<float>(factors)(row, 0, 0) : 1;
      const std::uint32_t one = P::power_of_two(0);
      Words<4> gates[vectors], ups[vectors];
      TILEWRIGHT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        gates[v] = 32 * v < room ? inputs[4 * v] : Words<4>{};
        ups[v] = gated && 32 * v < room ? (inputs + (columns >> 3))[4 * v] : Words<4>{{one, one, one, one}};
      }
      TILEWRIGHT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        Words<4> outputs;
        transpose_in_quad(gates[v]), transpose_in_quad(ups[v]);
        TILEWRIGHT_UNROLL
        for (int i = 0; i < 4; ++i) {
          std::uint32_t &gate = gates[v].at[i], &up = ups[v].at[i];
          const Slopes low = logistic(P::get(gate, 0), P::get(up, 0)),
                       high = logistic(P::get(gate, 1), P::get(up, 1));
          float &left = tile.values(r, first + 8 * v + 2 * i),
                &right = tile.values(r, first + 8 * v + 2 * i + 1);
          sums[r] += left * low.value + right * high.value;
          left *= factor, right *= factor;
          gate = P::pack(left * low.of_gate, right * high.of_gate);
          up = P::pack(left * low.of_up, right * high.of_up);
          outputs.at[i] = P::pack(factor * low.value, factor * high.value);
          left = right = 0;
        }
        const auto store = [&](Words<4>& words, bool wanted, Words<4>* to) {
          transpose_in_quad(words);
          if (wanted && 32 * v < room) to[4 * v] = words;
        };
        store(gates[v], true, start_of(gradient));
        store(ups[v], gated, start_of(gradient) + (columns >> 3));
        store(outputs, output.data != nullptr, start_of(output));
      }
      arch::hold_register(sums[r]);  // or its terms wait in registers for the reduction
    }
    TILEWRIGHT_UNROLL
    for (int r = 0; r < Tile::rows; ++r) tile.values(r, 0) = sums[r];
  }
};

tilewright_status run_gradient_gemm(const tilewright_gemm_problem& problem,
                                    const ActivationGradient& operation, const tilewright_options& options,
                                    std::size_t* workspace_bytes) {
  ThroughActivation own{operation, {operation.preactivation, {}}};
  if (is_gated(operation.activation)) own.halves[1] = shifted(operation.preactivation, operation.columns);
  return call_own_kernels(headers_stamp,
                          entries_of<OwnKernel<ThroughActivation, Math::bits16, Form::pingpong, 128, 128>>,
                          &own, operation_traits<ThroughActivation>, &problem, &options, workspace_bytes);
}

}  // namespace tilewright::gemm_detail
