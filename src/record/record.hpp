// The kernels that have passed the self-test, as a file for each GPU and build. docs/selftest.md has its
// form.
#pragma once

#include <functional>
#include <set>
#include <string>

namespace tilewright::record {

// Both are hexadecimal, as identity.hpp gives them.
struct Key {
  std::string card, build;
};

using Kernels = std::set<std::string, std::less<>>;

// Whether a kernel of the catalogue is of a family that has never run on hardware.
inline bool needs_selftest(std::string_view kernel) { return kernel.starts_with("sm1"); }

// In the user's state folder. Empty if the environment names none, or the key lacks a part.
std::string path_of(const Key& key);

std::string text_of(const Key& key, const Kernels& passed);

// None if the file is missing, damaged, of another version, or for another GPU or build. It never blocks.
Kernels read(const Key& key);

}  // namespace tilewright::record
