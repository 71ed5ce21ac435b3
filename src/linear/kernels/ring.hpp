// The barriers of a ring of stages whose number is known only at run time. Each warp has a copy of this
// class.
#pragma once

#include "linear/kernels/shared_memory.hpp"

namespace tilewright::gemm_detail {

class Ring {
 public:
  TILEWRIGHT_DEVICE static Ring of_weight(const LinearArguments& a) {
    return {first_ring_barrier, a.shared.stages};
  }
  TILEWRIGHT_DEVICE static Ring of_tokens(const LinearArguments& a) {
    return {first_ring_barrier + 2 * a.shared.stages, a.shared.x_stages};
  }
  // The same stages, before the gain has been applied. Only the full barriers are used.
  TILEWRIGHT_DEVICE static Ring of_raw_tokens(const LinearArguments& a) {
    return {first_ring_barrier + 2 * (a.shared.stages + a.shared.x_stages), a.shared.x_stages};
  }

  TILEWRIGHT_DEVICE std::uint32_t full(int slot) const { return barriers_ + 16 * slot; }

  // Each of these waits for the next slot, and returns its number.
  TILEWRIGHT_DEVICE int wait_empty() {
    arch::mbarrier_wait(empty(slot_), phase_ ^ 1);
    return advance();
  }
  TILEWRIGHT_DEVICE int wait_full() {
    arch::mbarrier_wait(full(slot_), phase_);
    return advance();
  }

  TILEWRIGHT_DEVICE void release(int slot, int lane) const {
    __syncwarp();  // one lane speaks for the warp, so all must have finished reading
    if (lane == 0) arch::mbarrier_arrive(empty(slot));
  }

 private:
  TILEWRIGHT_DEVICE Ring(int first_barrier, int stages)
      : barriers_(barrier_at(first_barrier)), stages_(stages) {}

  TILEWRIGHT_DEVICE std::uint32_t empty(int slot) const { return full(slot) + 8; }

  TILEWRIGHT_DEVICE int advance() {
    const int slot = slot_++;
    if (slot_ == stages_) slot_ = 0, phase_ ^= 1;
    return slot;
  }

  std::uint32_t barriers_;
  int stages_;
  int slot_ = 0, phase_ = 0;
};

}  // namespace tilewright::gemm_detail
