#include "gemm/proven.hpp"

#include <map>
#include <mutex>

#include "record/identity.hpp"
#include "record/record.hpp"

namespace tilewright::gemm_detail {
namespace {

std::mutex selftests_mutex;

// Other threads may still call while this one exits, so it is never destroyed.
std::map<int, record::Kernels>& known_selftests() {
  static auto& known = *new std::map<int, record::Kernels>;
  return known;
}

bool passed_selftest(std::string_view kernel, const Device& device) {
  const std::lock_guard lock(selftests_mutex);
  const auto [passed, is_new] = known_selftests().try_emplace(device.ordinal);
  if (is_new) {
    if (const std::optional<record::Gpu> card = record::identify_gpu(device.ordinal))
      passed->second = record::read({card->id, record::identify_build(&selftests_mutex)});
  }
  return passed->second.contains(kernel);
}

}  // namespace

std::string unless_proven(std::string_view kernel, const Device& device) {
  if (device.simulated() || passed_selftest(kernel, device)) return {};
  return "it is assembled and simulated, not run on hardware; `tilewright selftest` can prove it on this "
         "card";
}

void forget_selftests() {
  const std::lock_guard lock(selftests_mutex);
  known_selftests().clear();
}

}  // namespace tilewright::gemm_detail
