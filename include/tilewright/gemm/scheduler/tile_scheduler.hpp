// Hands a block its work, one range of one tile at a time: dense, batched, grouped, split-K or
// stream-K. It is run by whole warps; every warp that runs it sees the same sequence.
#pragma once

#include <tilewright/arch/detail/needs_nvcc.hpp>
#include <tilewright/gemm/scheduler/group_cursor.hpp>

namespace tilewright::gemm_detail {

// Where a block sits in its cluster. The grid is one-dimensional, and so are clusters. Ranks count
// along M first.
struct ClusterCoordinate {
  int worker, rank;
  int m, n, part;
};

template <bool has_clusters>
TILEWRIGHT_DEVICE ClusterCoordinate find_cluster_coordinate(const Schedule& schedule) {
  const int block = static_cast<int>(blockIdx.x);
  if (!has_clusters) return {block, 0, 0, 0, 0};
  const int worker = schedule.by_cluster.divide(block);
  const int rank = block - worker * cluster_blocks(schedule);
  if (schedule.split > 1) return {worker, rank, 0, 0, rank};
  return {worker, rank, rank & (schedule.cluster_m - 1), rank >> schedule.cluster_m_bits, 0};
}

// For a `wgrad` kernel: a group along K takes every step that it reaches into, counted from the start of K.
template <int tile_k>
TILEWRIGHT_DEVICE void align_steps(const Schedule& schedule, WorkTile& work) {
  if (schedule.grouping != Grouping::depth || work.steps <= 0) return;
  work.first_step = work.k_begin / tile_k;
  work.steps = (work.k_end + tile_k - 1) / tile_k - work.first_step;
}

class TileScheduler {
 public:
  TILEWRIGHT_DEVICE TileScheduler(const Schedule& schedule, ClusterCoordinate cluster)
      : schedule_(schedule), cluster_(cluster), tile_(cluster.worker) {}

  // A kernel that never splits K in the workspace saves a register by saying so, and a caller that knows of
  // no groups saves time.
  template <bool splits_in_workspace = false, bool ungrouped = false>
  TILEWRIGHT_DEVICE WorkTile next() {
    const Schedule& s = schedule_;
    WorkTile work{0, 0, 0, s.m, 0, s.k, 0, WorkTile::finished, 0};
    int tile = tile_;
    if (tile < s.whole_tiles) {
      tile_ += s.workers;
      work.direction = direction_;
      if (s.reverses) direction_ = -direction_;
    } else {
      tile = take_share(work);
      if (tile < 0) return work;
    }

    if (ungrouped || s.grouping == Grouping::none) {
      work.batch = s.by_matrix.divide(tile);
      place<false>(work, tile - work.batch * s.tiles_m * s.tiles_n, s.tiles_m);
    } else {
      const Group group = groups_.find(s, tile);
      if (group.index < 0) return work;
      work.batch = group.index;
      (s.grouping == Grouping::rows ? work.row : work.k_begin) = group.begin;
      (s.grouping == Grouping::rows ? work.row_end : work.k_end) = group.end;
      place<true>(work, tile - group.first_tile, GroupCursor::tile_rows(s, group.end - group.begin));
    }

    if (work.steps == WorkTile::finished) {
      const int steps = ungrouped ? s.steps : steps_of(work.k_end - work.k_begin);
      const int each = ungrouped ? s.part_steps
                                 : s.by_parts.divide(steps + (splits_in_workspace ? s.parts() : s.split) - 1);
      work.first_step =
          min(steps, each * (splits_in_workspace && s.workspace_split_k ? work.batch : cluster_.part));
      work.steps = min(each, steps - work.first_step);
    }
    return work;
  }

  // The next work is this whole tile, which comes after all that it has given.
  TILEWRIGHT_DEVICE void go_to(int tile) { tile_ = tile; }

  // Whether the work that next() gave is known to be the last.
  TILEWRIGHT_DEVICE bool is_exhausted() const {
    return tile_ >= schedule_.whole_tiles && taken_ == schedule_.share;
  }

 private:
  // tile_k is a power of two.
  TILEWRIGHT_DEVICE int steps_of(int depth) const {
    return ((depth + schedule_.tile_k - 1) >> (__ffs(schedule_.tile_k) - 1)) * schedule_.passes;
  }

  // Sets the tile's origin from its number within its matrix. Every other rasterization group runs backward,
  // so that it starts on the operand panels that the rasterization group before has just left in L2.
  template <bool grouped>
  TILEWRIGHT_DEVICE void place(WorkTile& work, int tile, int tiles_m) const {
    const Schedule& s = schedule_;
    const auto divide = [](int n, int d, Divisor by_d) {  // groups differ in size
      return grouped ? static_cast<int>(static_cast<unsigned>(n) / static_cast<unsigned>(d)) : by_d.divide(n);
    };
    const int across = s.raster_by_columns ? s.tiles_n : tiles_m;
    const int along = s.raster_by_columns ? tiles_m : s.tiles_n;
    const int raster_group = divide(tile, s.raster_group * along, s.by_raster_group);
    const int within = tile - raster_group * s.raster_group * along;
    const int width = min(s.raster_group, across - raster_group * s.raster_group);
    const int forward = divide(within, width, width == s.raster_group ? s.by_width : s.by_last_width);
    const int i = raster_group * s.raster_group + within - forward * width;
    const int j = raster_group % 2 == 0 ? forward : along - 1 - forward;
    work.row += ((s.raster_by_columns ? j : i) * s.cluster_m + cluster_.m) * s.tile_m;
    work.column = ((s.raster_by_columns ? i : j) * s.cluster_n + cluster_.n) * s.tile_n;
  }

  // Takes the last tile's part of what is left of this worker's share, and returns that tile, or -1.
  // Going backward, a worker first contributes to a tile that a higher worker finishes, and only then waits
  // for lower workers. Those were launched before it, so this ends even if not all workers are resident.
  TILEWRIGHT_DEVICE int take_share(WorkTile& work) {
    const Schedule& s = schedule_;
    if (s.share == 0) return -1;
    const int steps = s.steps;
    const int all_steps = (s.tiles_m * s.tiles_n * s.batch - s.whole_tiles) * steps;
    const int worker = tile_ - s.whole_tiles;  // whole tiles come in whole waves
    const int begin = worker * s.share;
    const int end = min(begin + s.share, all_steps) - taken_;
    if (end <= begin) return -1;
    const int tile = s.by_steps.divide(end - 1);
    const int start = tile * steps;
    work.first_step = max(begin - start, 0);
    work.steps = end - start - work.first_step;
    work.partners = end - start < steps ? WorkTile::contributes : worker - s.by_share.divide(start);
    taken_ += work.steps;
    return s.whole_tiles + tile;
  }

  const Schedule& schedule_;
  ClusterCoordinate cluster_;
  int tile_;       // the next whole tile
  int taken_ = 0;  // steps of the share
  int direction_ = 1;
  GroupCursor groups_;
};

}  // namespace tilewright::gemm_detail
