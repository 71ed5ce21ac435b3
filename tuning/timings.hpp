// Timed launches, each with the way in which a cost model estimates it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "gemm/device.hpp"
#include "io/csv.hpp"

namespace tilewright::fit {

// A model's rates, in the order of its rates.def.
using RateValues = std::vector<double>;

struct Timing {
  std::string launch;
  double microseconds;
  std::function<double(const RateValues&)> estimate;
};

struct SweptRow {
  std::string label;
  std::vector<Timing> timings;  // never empty
};

struct CostModel {
  std::vector<std::string_view> names;  // of its rates
  RateValues built;                     // the values that the library has
  // Passes over launches that the library no longer has. The device must outlive the rows. Throws
  // std::runtime_error, naming the file.
  std::vector<SweptRow> (*read)(const std::string& path, const gemm_detail::Device& device);
};

CostModel gemm_cost_model();    // it reads the CSV of `tilewright bench --sweep`
CostModel linear_cost_model();  // it reads that of `time_layers`

// A GPU of 132 SMs, as the H100 and the H200 are.
gemm_detail::Device hopper_gpu(double memory_gigabytes_per_second);

// `Rates` is a struct of doubles alone.
template <class Rates>
Rates rates_from(const RateValues& values) {
  std::array<double, sizeof(Rates) / sizeof(double)> all{};
  std::ranges::copy_n(values.begin(), all.size(), all.begin());
  return std::bit_cast<Rates>(all);
}

double microseconds_in(const io::CsvRow& line, const std::string& cell, const std::string& path);

// Starts a new row where the label changes.
void add_timing(std::vector<SweptRow>& rows, const std::string& label, Timing timing);

}  // namespace tilewright::fit
