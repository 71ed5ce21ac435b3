#include "sim/fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <new>
#include <vector>

// The raw switch: boost::context::fiber unwinds an unfinished stack by throwing through the kernel's frames.
#include <boost/context/detail/fcontext.hpp>

// Weak, so that this library serves programs with and without AddressSanitizer.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* stack, size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_stack,
                                                   size_t* old_bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, size_t bytes);
}

namespace tilewright::sim {
namespace {

namespace context = boost::context::detail;

constexpr size_t stacks_per_warp = 32;
constexpr size_t stack_bytes = size_t{256} << 10;  // address space; only the pages in use cost memory
constexpr size_t pooled_warps = 512;

size_t page_bytes() {
  static const auto bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

size_t slot_bytes() { return page_bytes() + stack_bytes; }  // a guard page, then the stack

// A guard page costs two of the 65,530 mappings that Linux allows a process; a full device has more threads.
constexpr int guarded_warps = 384;
std::atomic<int> mapped_warps = 0;

std::byte* map_stacks() {
  void* const memory = mmap(nullptr, stacks_per_warp * slot_bytes(), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#if defined(MADV_NOHUGEPAGE)
  madvise(memory, stacks_per_warp * slot_bytes(), MADV_NOHUGEPAGE);
#endif
  auto* const stacks = static_cast<std::byte*>(memory);
  if (mapped_warps++ < guarded_warps) {
    for (size_t lane = 0; lane < stacks_per_warp; ++lane)
      mprotect(stacks + lane * slot_bytes(), page_bytes(), PROT_NONE);
  }
  return stacks;
}

void unmap_stacks(std::byte* stacks) {
  munmap(stacks, stacks_per_warp * slot_bytes());
  --mapped_warps;
}

struct Pool {
  Pool() { spare.reserve(pooled_warps); }
  ~Pool() {
    for (std::byte* stacks : spare) unmap_stacks(stacks);
  }
  std::vector<std::byte*> spare;
};
thread_local Pool pool;

void start_switch(void** fake_stack, const void* stack, size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(fake_stack, stack, bytes);
}

void finish_switch(void* fake_stack, const void** old_stack, size_t* old_bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(fake_stack, old_stack, old_bytes);
}

}  // namespace

WarpStacks::WarpStacks() {
  if (pool.spare.empty()) {
    memory_ = map_stacks();
  } else {
    memory_ = pool.spare.back();
    pool.spare.pop_back();
  }
}

WarpStacks::~WarpStacks() {
  if (pool.spare.size() < pooled_warps) {
    pool.spare.push_back(memory_);
  } else {
    unmap_stacks(memory_);
  }
}

std::span<std::byte> WarpStacks::of_lane(unsigned lane) const {
  // Staggered, or the lanes' top frames would all fall in the same cache sets.
  return {memory_ + lane * slot_bytes() + page_bytes(), stack_bytes - lane * 64};
}

struct Fiber::Entry {
  static void run(context::transfer_t from) {
    Fiber& fiber = *static_cast<Fiber*>(from.data);
    finish_switch(nullptr, &fiber.caller_stack_, &fiber.caller_stack_bytes_);
    fiber.context_ = from.fctx;
    fiber.body_();
    start_switch(nullptr, fiber.caller_stack_, fiber.caller_stack_bytes_);
    context::jump_fcontext(fiber.context_, nullptr);
  }
};

Fiber::~Fiber() {
  // Frames that never returned would leave their red zones to the stack's next user.
  if (context_ != nullptr && __asan_unpoison_memory_region != nullptr) {
    const std::byte* const top = stack_.data() + stack_.size();
    __asan_unpoison_memory_region(context_, static_cast<size_t>(top - static_cast<std::byte*>(context_)));
  }
}

void Fiber::prepare(std::span<std::byte> stack, void (*body)()) {
  stack_ = stack;
  body_ = body;
  context_ = context::make_fcontext(stack.data() + stack.size(), stack.size(), Entry::run);
}

bool Fiber::resume() {
  void* fake_stack = nullptr;
  start_switch(&fake_stack, stack_.data(), stack_.size());
  const context::transfer_t from = context::jump_fcontext(context_, this);
  finish_switch(fake_stack, nullptr, nullptr);
  context_ = from.fctx;
  return from.data != nullptr;
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  start_switch(&fake_stack, caller_stack_, caller_stack_bytes_);
  context_ = context::jump_fcontext(context_, this).fctx;
  finish_switch(fake_stack, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace tilewright::sim
