// The ways in which a kernel can divide a problem among blocks.
#pragma once

#include <cmath>
#include <tilewright/gemm/epilogue/traits.hpp>

namespace tilewright::gemm_detail {

// A cluster's blocks take m x n neighbouring tiles, or `split` parts of one tile's K.
struct ClusterShape {
  int m, n, split;
};

struct SchedulerTraits {
  constexpr explicit SchedulerTraits(KernelConfig config) : cfg(config) {}

  KernelConfig cfg;
  bool has_clusters = cfg.family() == Family::sm90;
  // The TMA warp has the registers to take tiles from an atomic counter.
  bool is_dynamic = has_clusters && !cfg.crowded();
  // A warp has one slot for partial sums, so a tile of two accumulators cannot be shared.
  bool has_stream_k = cfg.form != Form::pingpong && !cfg.reuses_b;
  // The kernel can store each split's f32 partial sums, for a second kernel to reduce.
  bool splits_in_workspace = has_clusters && !cfg.swapped() && !EpilogueTraits{cfg}.is_restricted;

  bool supports(const ProblemTraits& p, ClusterShape shape) const {
    if (!has_clusters) return shape.m == (cfg.paired ? 2 : 1) && shape.n == 1 && shape.split == 1;
    if (!cfg.swapped())
      return shape.split == 1 && (shape.n == 1 || !cfg.gathers_rows);  // only TMA multicasts
    // Split-K interleaves the rows among the blocks, which a reduction along columns cannot follow.
    return shape.m * shape.n <= 2 &&
           (shape.split == 1 || !(p.batch_invariant || p.operation.reduces_columns));
  }

  bool supports_stream_k(const ProblemTraits& p, ClusterShape shape) const {
    return has_stream_k && shape.split == 1 && shape.m * shape.n <= 2 && may_share_k(p);
  }

  // The kernel that reduces the splits has neither a user's operation nor SwiGLU.
  bool supports_workspace_split_k(const ProblemTraits& p) const {
    return splits_in_workspace && may_share_k(p) && p.batch == 1 && !p.operation.is_present && !p.swiglu;
  }

  // The fewest steps that are worth a share of stream-K. One worker adds up a tile's shares in turn, so with
  // the FMA kernel's short steps there can be too many.
  int least_share(const ProblemTraits& p) const {
    if (cfg.form == Form::fma) return 4 + static_cast<int>(std::sqrt(p.k / 4));
    return cfg.family() == Family::sm120 || (cfg.dequantizes() && cfg.swapped()) ? 2 : 4;
  }

  static bool may_share_k(const ProblemTraits& p) {
    return p.has_workspace && !p.batch_invariant && p.grouping == Grouping::none;
  }
};

template <KernelConfig cfg>
inline constexpr SchedulerTraits scheduler_traits{cfg};

}  // namespace tilewright::gemm_detail
