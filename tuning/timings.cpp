#include "tuning/timings.hpp"

#include <fmt/format.h>

#include "io/error.hpp"

namespace tilewright::fit {

gemm_detail::Device hopper_gpu(double memory_gigabytes_per_second) {
  return {.name = "Hopper",
          .ordinal = 0,
          .capability = 90,
          .sm_count = 132,
          .shared_bytes_per_block = 227 * 1024,
          .shared_bytes_per_sm = 228 * 1024,
          .memory_bytes_per_microsecond = memory_gigabytes_per_second * 1e3,
          .tensor_rates = gemm_detail::h100_tensor_rates,
          .resident_clusters = {{0, 132, 66, 39, 30, 22, 17, 15, 15}, {0, 264, 132, 79, 62, 47, 39, 32, 30}}};
}

double microseconds_in(const io::CsvRow& line, const std::string& cell, const std::string& path) {
  char* end = nullptr;
  const double microseconds = std::strtod(cell.c_str(), &end);
  if (*end != '\0' || !(microseconds > 0)) {
    throw std::runtime_error(fmt::format("{}:{}: us is {}, not a positive number with a decimal point", path,
                                         line.line, io::quoted_excerpt(cell)));
  }
  return microseconds;
}

void add_timing(std::vector<SweptRow>& rows, const std::string& label, Timing timing) {
  if (rows.empty() || rows.back().label != label) rows.push_back({label, {}});
  rows.back().timings.push_back(std::move(timing));
}

}  // namespace tilewright::fit
