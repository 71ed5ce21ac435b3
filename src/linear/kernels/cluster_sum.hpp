// Split-K within a cluster. A tile's accumulators are cut into parts, and the blocks own them in turn. Each
// block sends its sums of the other parts to their owners' shared memory, where they are added in a fixed
// order.
#pragma once

#include <tilewright/arch/sm90/shared_fence.hpp>

#include "linear/kernels/shared_memory.hpp"

namespace tilewright::gemm_detail {

// A part has so many `fragments` in each of its `warps`.
template <int fragments, int warps>
class ClusterSum {
  static constexpr int warp_bytes = 32 * 16 * fragments;

 public:
  // `thread` counts those of a part.
  TILEWRIGHT_DEVICE ClusterSum(const LinearArguments& a, unsigned thread)
      : splits_(a.partition.splits),
        received_(a.shared.received + static_cast<int>(thread / 32 * warp_bytes + thread % 32 * 16)) {}

  TILEWRIGHT_DEVICE bool owns(int part) const { return splits_.rem(part) == rank(); }

  // After a barrier of the cluster, which shows that the owner's shared memory is ready.
  TILEWRIGHT_DEVICE void send(const float* acc, int part) const {
    const int owner = splits_.rem(part);
    const std::uint32_t to =
        arch::map_shared(arch::shared_address(place(part, rank() - (rank() > owner ? 1 : 0))), owner);
    TILEWRIGHT_UNROLL
    for (int f = 0; f < fragments; ++f, acc += 4)
      arch::store_async_f32x4(to + 512 * f, {acc[0], acc[1], acc[2], acc[3]},
                              arch::map_shared(barrier(), owner));
  }

  // Every warp that has parts calls this once, with the number that it owns.
  TILEWRIGHT_DEVICE void expect(int owned) const {
    if (threadIdx.x % 32 == 0) arch::mbarrier_arrive_expect_tx(barrier(), owned * (splits_ - 1) * warp_bytes);
  }

  TILEWRIGHT_DEVICE void add(float* acc, int part) const {
    arch::mbarrier_wait_cluster(barrier(), 0);
    TILEWRIGHT_NO_UNROLL
    for (int other = 0; other < splits_ - 1; ++other) add_fragments<fragments>(acc, place(part, other));
  }

 private:
  TILEWRIGHT_DEVICE static int rank() { return static_cast<int>(blockIdx.x); }
  TILEWRIGHT_DEVICE static std::uint32_t barrier() { return barrier_at(sum_barrier); }

  TILEWRIGHT_DEVICE const float4* place(int part, int other) const {
    return shared_at<float4>(received_ + (splits_.div(part) * (splits_ - 1) + other) * warps * warp_bytes);
  }

  const FastDivmod& splits_;
  int received_;
};

}  // namespace tilewright::gemm_detail
