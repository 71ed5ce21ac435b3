// The shared memory of a linear kernel.
#pragma once

#include <tilewright/arch/sm90/mbarrier.hpp>
#include <tilewright/arch/thread.hpp>

#include "linear/arguments.hpp"

namespace tilewright::gemm_detail {

template <class T = std::uint8_t>
TILEWRIGHT_DEVICE T* shared_at(int offset) {
  return reinterpret_cast<T*>(arch::dynamic_shared_memory() + offset);
}
TILEWRIGHT_DEVICE SharedHeader& shared_header() { return *shared_at<SharedHeader>(0); }

// After these two barriers, each ring has a full and an empty one for each stage.
inline constexpr int squares_barrier = 0, sum_barrier = 1, first_ring_barrier = 2;
TILEWRIGHT_DEVICE std::uint32_t barrier_at(int number) {
  return arch::shared_address(shared_header().barriers) + 8 * number;
}

// By all threads, before the block's first barrier. A warp takes 45 ns for each mbarrier, however many of its
// lanes take part, so the warps share them.
TILEWRIGHT_DEVICE void init_shared_memory(const LinearArguments& a, int warp, int token_fillers,
                                          int summing_warps) {
  const Partition& p = a.partition;
  if (threadIdx.x < sizeof(SharedHeader::squares) / 4)
    shared_header().squares[threadIdx.x / 4][threadIdx.x % 4] = 0;
  if (threadIdx.x < 4) shared_header().zeros[threadIdx.x] = 0;
  if (threadIdx.x % 32 != 0) return;
  const int stages = a.shared.stages + (a.gain != nullptr ? 2 : 1) * a.shared.x_stages;
  TILEWRIGHT_NO_UNROLL
  for (int i = warp; i < first_ring_barrier + 2 * stages; i += static_cast<int>(blockDim.x / 32)) {
    const bool is_of_weight = i >= first_ring_barrier && i < first_ring_barrier + 2 * a.shared.stages;
    const int fillers = is_of_weight ? (a.bulk_copies ? 1 : 32) * p.weight_warps : token_fillers;
    arch::mbarrier_init(barrier_at(i), i == sum_barrier ? summing_warps
                                       : i % 2 == 0     ? fillers
                                                        : p.consumer_warps);
  }
  if constexpr (TILEWRIGHT_HAS_SM90) arch::fence_mbarrier_init();
}

TILEWRIGHT_DEVICE void sync_consumers(const LinearArguments& a) {
  arch::named_barrier_sync(1, 32 * a.partition.consumer_warps);
}

// Adds the fragments that another warp has left, in which a lane's vectors are 32 apart.
template <int fragments>
TILEWRIGHT_DEVICE void add_fragments(float* acc, const float4* others) {
  TILEWRIGHT_UNROLL
  for (int f = 0; f < fragments; ++f, acc += 4) {
    const float4 v = others[32 * f];
    acc[0] += v.x, acc[1] += v.y, acc[2] += v.z, acc[3] += v.w;
  }
}

}  // namespace tilewright::gemm_detail
