// The launches that `tilewright tune` has found fastest, as a file for each model of GPU and each catalogue.
// docs/tune.md has its form.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tilewright::record {

struct TuningKey {
  TuningKey(const std::string& model, int sm_count, const std::vector<std::string>& kernel_names);

  std::string card, kernels;
};

// From a row of a suite to the name of a launch.
using Winners = std::map<std::string, std::string, std::less<>>;

struct Tuning {
  Winners winners;
  std::string objection;  // a sentence that says why a file is ignored, if one is
};

// In the user's state folder. Empty if the environment names none.
std::string path_of(const TuningKey& key);

std::string text_of(const TuningKey& key, const Winners& winners);

Tuning read_tuning(const TuningKey& key);

// A table without winners, in place of that file's.
Tuning ignored(const std::string& path, std::string_view reason);

}  // namespace tilewright::record
