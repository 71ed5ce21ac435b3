// Groups along K in a `wgrad` kernel. Its steps are the blocks of the scales, which start at multiples of 128
// wherever the groups do, and its copies bring whole steps. So a group's first and last stage may also hold
// other groups' elements, which are set to zero in shared memory before the MMAs.
#pragma once

#include <tilewright/gemm/config.hpp>
#include <tilewright/gemm/elements.hpp>
#include <tilewright/gemm/scheduler/schedule.hpp>

namespace tilewright::gemm_detail {

template <KernelConfig cfg>
class GroupMask {
  static_assert(cfg.math == Math::fp8 && cfg.tile_k() == 128 && !cfg.paired && !cfg.pingpong());

 public:
  TILEWRIGHT_DEVICE GroupMask(const Schedule& schedule, const WorkTile& work, int step)
      : begin_(work.k_begin - step * cfg.tile_k()),
        end_(schedule.grouping == Grouping::depth ? work.k_end - step * cfg.tile_k() : cfg.tile_k()) {}

  TILEWRIGHT_DEVICE bool is_needed() const { return begin_ > 0 || end_ < cfg.tile_k(); }

  // `a` and `b` are shared (rows, tile_k). Zeros in one alone would let another group's NaN through.
  template <int threads, class A, class B>
  TILEWRIGHT_DEVICE void apply(const A& a, const B& b, int thread) const {
    const int k = thread % 8 * 16;
    const uint4 kept{kept_bytes(k), kept_bytes(k + 4), kept_bytes(k + 8), kept_bytes(k + 12)};
    if ((kept.x & kept.y & kept.z & kept.w) == ~0U) return;
    const auto mask = [&](const auto& stage) {
      constexpr int rows = decltype(size<0>(stage))::value, batch = 2, pitch = threads / 8;
      static_assert(rows % (batch * pitch) == 0);
      TILEWRIGHT_NO_UNROLL
      for (int row = thread / 8; row < rows; row += batch * pitch) {
        const auto vector = [&](int i) { return reinterpret_cast<uint4*>(&stage(row + i * pitch, k)); };
        uint4 held[batch] = {};
        TILEWRIGHT_UNROLL
        for (int i = 0; i < batch; ++i) {
          if ((kept.x | kept.y | kept.z | kept.w) != 0) held[i] = *vector(i);
        }
        TILEWRIGHT_UNROLL
        for (int i = 0; i < batch; ++i)
          *vector(i) = {held[i].x & kept.x, held[i].y & kept.y, held[i].z & kept.z, held[i].w & kept.w};
      }
    };
    mask(a);
    mask(b);
  }

 private:
  // A word with ones in those of its bytes, from `k` on, that belong to the group.
  TILEWRIGHT_DEVICE std::uint32_t kept_bytes(int k) const {
    const auto below = [&](int limit) {
      return limit >= k + 4 ? ~0U : limit > k ? (1U << 8 * (limit - k)) - 1 : 0;
    };
    return below(end_) & ~below(begin_);
  }

  int begin_, end_;  // of the group, counted from the step's first element
};

}  // namespace tilewright::gemm_detail
