#include "gemm/plan_cache.hpp"

#include <type_traits>
#include <unordered_map>
#include <utility>

#include "gemm/tuning.hpp"

namespace tilewright::gemm_detail {
namespace {

struct Key {
  const Device* device;
  ProblemTraits traits;
  bool may_be_tuned;

  bool operator==(const Key&) const = default;
};

struct HashKey {
  std::size_t operator()(const Key& key) const {
    static_assert(std::has_unique_object_representations_v<ProblemTraits>);
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&key.traits), sizeof key.traits});
  }
};

Plan remembered_plan(const Key& key) {
  thread_local std::unordered_map<Key, Plan, HashKey> seen;
  thread_local int seen_epoch = 0;
  if (const int now = tuning_epoch(); std::exchange(seen_epoch, now) != now) seen.clear();
  if (const auto found = seen.find(key); found != seen.end()) return found->second;
  const std::optional<Plan> tuned = key.may_be_tuned ? tuned_plan(key.traits, *key.device) : std::nullopt;
  const Plan plan = tuned ? *tuned : cheapest_plan(catalogue(), key.traits, *key.device);
  if (seen.size() >= 16384) seen.clear();  // bounds the memory of a server that meets ever new sizes
  return seen.emplace(key, plan).first->second;
}

}  // namespace

Plan make_plan(std::span<const Kernel> kernels, const ProblemTraits& traits, const Device& device,
               const char* forced, std::size_t workspace_bytes) {
  if (forced != nullptr) return forced_plan(kernels, traits, device, forced);
  if (kernels.data() != catalogue().data()) return cheapest_plan(kernels, traits, device);
  const Plan plan = remembered_plan({&device, traits, true});
  return plan.is_tuned && plan.workspace_bytes > workspace_bytes ? remembered_plan({&device, traits, false})
                                                                 : plan;
}

}  // namespace tilewright::gemm_detail
