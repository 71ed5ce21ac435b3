// Options whose value is a word.
#pragma once

#include <tilewright/gemm.h>

#include <CLI/CLI.hpp>

namespace tilewright::cli {

// An option that takes one of some words, and passes on what the word stands for.
template <class Value, class Use>
CLI::Option* add_choice(CLI::App& app, const std::string& name, const std::string& help,
                        const std::vector<std::pair<std::string, Value>>& choices, const Use& use) {
  std::string words;
  for (const auto& choice : choices) words.append(words.empty() ? "" : ", ").append(choice.first);
  const auto choose = [=](const std::string& word) {
    for (const auto& [known, value] : choices) {
      if (known == word) return use(value);
    }
    throw CLI::ValidationError(name, "'" + word + "' is not one of " + words);
  };
  return app.add_option_function<std::string>(name, choose, help + words)->type_name("NAME");
}

inline std::vector<std::pair<std::string, int32_t>> activation_choices() {
  return {{"relu", TILEWRIGHT_RELU},
          {"gelu", TILEWRIGHT_GELU},
          {"gelu_tanh", TILEWRIGHT_GELU_TANH},
          {"silu", TILEWRIGHT_SILU},
          {"swiglu", TILEWRIGHT_SWIGLU}};
}

inline std::vector<std::pair<std::string, int32_t>> scaling_choices() {
  return {{"tensor", TILEWRIGHT_SCALE_TENSOR},
          {"row", TILEWRIGHT_SCALE_ROW},
          {"block128", TILEWRIGHT_SCALE_BLOCK128},
          {"block1x128", TILEWRIGHT_SCALE_BLOCK1X128},
          {"mx", TILEWRIGHT_SCALE_MX},
          {"nvfp4", TILEWRIGHT_SCALE_NVFP4}};
}

inline std::vector<std::pair<std::string, int32_t>> scale_type_choices() {
  return {{"ue8m0", TILEWRIGHT_UE8M0}, {"ue4m3", TILEWRIGHT_UE4M3}, {"ue5m3", TILEWRIGHT_UE5M3}};
}

// What a word of --dtype stands for.
struct Format {
  int32_t type;
  int32_t scaling = TILEWRIGHT_UNSCALED;
  int32_t precision = TILEWRIGHT_PRECISION_DEFAULT;

  // Adds the scaling that the word implies to the one chosen so far.
  void imply(int32_t& chosen) const {
    if (scaling == TILEWRIGHT_UNSCALED) return;
    if (chosen != TILEWRIGHT_UNSCALED && chosen != scaling)
      throw CLI::ValidationError("--scaling", "the types and the scaling name different scalings");
    chosen = scaling;
  }
};

inline std::vector<std::pair<std::string, Format>> narrow_format_choices() {
  return {{"e4m3", {TILEWRIGHT_E4M3}},
          {"e5m2", {TILEWRIGHT_E5M2}},
          {"e2m3", {TILEWRIGHT_E2M3}},
          {"e3m2", {TILEWRIGHT_E3M2}},
          {"e2m1", {TILEWRIGHT_E2M1}},
          {"mxfp8", {TILEWRIGHT_E4M3, TILEWRIGHT_SCALE_MX}},
          {"mxfp6", {TILEWRIGHT_E2M3, TILEWRIGHT_SCALE_MX}},
          {"mxfp4", {TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_MX}},
          {"nvfp4", {TILEWRIGHT_E2M1, TILEWRIGHT_SCALE_NVFP4}}};
}

}  // namespace tilewright::cli
