// The GPU, real or simulated, that a call runs on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tilewright/sim.hpp>

#include "gemm/cards.hpp"
#include "gemm/gpu_scope.hpp"
#include "gemm/services.hpp"
#include "routing/routing.hpp"

namespace tilewright::gemm_detail {

inline constexpr int largest_cluster = 8;

// Made once for each device, and never destroyed.
struct Device {
  std::string name;
  int ordinal;     // -1: simulated
  int capability;  // 90 for 9.0
  int sm_count;
  int shared_bytes_per_block, shared_bytes_per_sm;
  double memory_bytes_per_microsecond;  // nominal
  TensorRates tensor_rates;
  // [blocks per SM - 1][blocks per cluster]. A cluster lies within one GPC, so larger ones leave SMs idle.
  int resident_clusters[2][largest_cluster + 1];

  bool simulated() const { return ordinal < 0; }
  bool has_tensor_memory() const { return capability / 10 == 10; }
  bool has_tma() const { return capability >= 90; }  // and clusters
  bool has_cp_async() const { return capability >= 80; }

  // Refuses memory that kernels on this device cannot use.
  void check_pointer(std::string_view argument, const void* pointer) const;
};

// Makes the device that tilewright_options.device names current on this thread, for its own lifetime.
class CurrentDevice {
 public:
  explicit CurrentDevice(const char* name);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

  const Device& operator*() const { return *device_; }
  const Device* operator->() const { return device_; }

 private:
  void enter_simulator(std::string_view name);
  void simulate(const sim::Options& options, routing::Destination destination);
  void enter_cuda(std::optional<int> wanted);

  const Device* device_ = nullptr;
  std::optional<sim::ScopedOptions> simulation_;
  std::optional<routing::ScopedDestination> destination_;
  std::optional<GpuScope> gpu_;
};

}  // namespace tilewright::gemm_detail
