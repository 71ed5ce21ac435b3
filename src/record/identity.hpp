// What a record is valid for: one GPU, and one build of the library.
#pragma once

#include <optional>
#include <string>

namespace tilewright::record {

struct Gpu {
  std::string id;           // its UUID, which stays the same whatever its ordinal
  std::string description;  // for people: the model, its size, and the versions of CUDA
  int sm_count;
  std::string model = {};
};

// Nothing if CUDA cannot describe it, or this build has no CUDA.
std::optional<Gpu> identify_gpu(int ordinal);

// The linker's hash of the loaded program or library that holds this address. Empty if it has none.
std::string identify_build(const void* address);

}  // namespace tilewright::record
