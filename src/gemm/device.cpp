#include "gemm/device.hpp"

#include <charconv>
#include <list>
#include <mutex>

#include "gemm/failure.hpp"
#include "sim/launch.hpp"

#if TILEWRIGHT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace tilewright::gemm_detail {
namespace {

[[noreturn]] void refuse_name(std::string_view name) {
  invalid("device = \"{}\"; it must be cuda, cuda:N or sim:GENERATION[,sms=N][,seed=N][,cores=N]", name);
}

int parse_count(std::string_view text, std::string_view name) {
  int value = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) refuse_name(name);
  return value;
}

// Needs the device to be current.
void count_resident_clusters(Device& device) {
  if (!device.has_tma()) return;
  for (int blocks = 1; blocks <= 2; ++blocks) {
    for (int size = 1; size <= largest_cluster; ++size) {
      device.resident_clusters[blocks - 1][size] =
          resident_clusters(size, device.shared_bytes_per_sm / blocks - 1024);
    }
  }
}

// The known device that `matches`, or else a new one from `describe`.
template <class Matches, class Describe>
const Device& find_device(Matches matches, Describe describe) {
  static std::mutex mutex;
  static auto& known = *new std::list<Device>;  // other threads may still call while this one exits
  thread_local const Device* last = nullptr;
  if (last != nullptr && matches(*last)) return *last;
  const std::lock_guard lock(mutex);
  for (const Device& device : known) {
    if (matches(device)) return *(last = &device);
  }
  Device device = describe();
  count_resident_clusters(device);
  return *(last = &known.emplace_back(std::move(device)));
}

#if TILEWRIGHT_WITH_CUDA
Device describe_gpu(int ordinal) {
  cudaDeviceProp card{};
  check_cuda(cudaGetDeviceProperties(&card, ordinal), "cannot describe the CUDA device");
  const int capability = 10 * card.major + card.minor;
  require_code_for(TILEWRIGHT_BUILT_FOR, ordinal, capability);
  int memory_kilohertz = 0;
  check_cuda(cudaDeviceGetAttribute(&memory_kilohertz, cudaDevAttrMemoryClockRate, ordinal),
             "cannot describe the CUDA device");
  return {fmt::format("cuda:{}", ordinal),
          ordinal,
          capability,
          card.multiProcessorCount,
          static_cast<int>(card.sharedMemPerBlockOptin),
          static_cast<int>(card.sharedMemPerMultiprocessor),
          2e-3 * memory_kilohertz * card.memoryBusWidth / 8,
          tensor_rates_of(static_cast<const char*>(card.name), capability),
          {}};
}
#else
Device describe_gpu(int /*ordinal*/) {
  throw std::logic_error("GpuScope refuses every GPU in a build without CUDA");
}
#endif

}  // namespace

CurrentDevice::CurrentDevice(const char* name) {
  const std::string_view text = name == nullptr ? "cuda" : name;
  if (text == "cuda") {
    enter_cuda(std::nullopt);
  } else if (text.starts_with("cuda:")) {
    enter_cuda(parse_count(text.substr(5), text));
  } else if (text.starts_with("sim:")) {
    enter_simulator(text);
  } else {
    refuse_name(text);
  }
}

void CurrentDevice::enter_simulator(std::string_view name) {
  std::string_view rest = name.substr(4);
  const auto next_field = [&] {
    const std::string_view field = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), field.size() + 1));
    return field;
  };
  const std::string generation(next_field());
  sim::Options options{.generation = generation.c_str(),
                       .cores = 0};  // no result depends on the blocks' order
  while (!rest.empty()) {
    const std::string_view field = next_field();
    if (field.starts_with("sms=")) {
      options.sm_count = parse_count(field.substr(4), name);
    } else if (field.starts_with("seed=")) {
      options.seed = parse_count(field.substr(5), name);
    } else if (field.starts_with("cores=")) {
      options.cores = parse_count(field.substr(6), name);
    } else {
      refuse_name(name);
    }
  }
  try {
    simulate(options, routing::Destination::simulator);
  } catch (const std::invalid_argument& error) {
    invalid("device = \"{}\": {}", name, error.what());
  }
}

void CurrentDevice::simulate(const sim::Options& options, routing::Destination destination) {
  simulation_.emplace(options);
  destination_.emplace(destination);
  const sim::Limits limits = sim::limits();
  device_ = &find_device(
      [&](const Device& device) {
        return device.simulated() && device.capability == limits.compute_capability &&
               device.sm_count == limits.sm_count;
      },
      [&] {
        return Device{std::string("sim:") + limits.generation,
                      -1,
                      limits.compute_capability,
                      limits.sm_count,
                      static_cast<int>(limits.shared_bytes_per_block),
                      static_cast<int>(limits.shared_bytes_per_sm),
                      3.35e6,  // an H100's
                      tensor_rates_of("", limits.compute_capability),
                      {}};
      });
}

void CurrentDevice::enter_cuda(std::optional<int> wanted) {
  if (sim::program_runtime != nullptr) {
    if (wanted.value_or(0) != 0) invalid("there is no cuda:{}; the simulator has one device", *wanted);
    return simulate(sim::program_runtime->options(), routing::Destination::program_runtime);
  }
  const int ordinal = gpu_.emplace(wanted).ordinal();
  device_ = &find_device([&](const Device& device) { return device.ordinal == ordinal; },
                         [&] { return describe_gpu(ordinal); });
}

void Device::check_pointer(std::string_view argument, const void* pointer) const {
  const auto refuse_host_memory = [&] {
    invalid("{} = {} is host memory; {} needs device memory", argument, pointer,
            simulated() ? "cuda:0" : name);
  };
  if (routing::destination == routing::Destination::program_runtime &&
      !sim::program_runtime->is_device_memory(pointer))
    refuse_host_memory();
  if (simulated()) return;
#if TILEWRIGHT_WITH_CUDA
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, pointer), "cannot look up a pointer");
  if (found.type == cudaMemoryTypeManaged) return;
  if (found.type != cudaMemoryTypeDevice) refuse_host_memory();
  if (found.device != ordinal) {
    invalid("{} = {} is on cuda:{}, but the call is for {}", argument, pointer, found.device, name);
  }
#endif
}

}  // namespace tilewright::gemm_detail
