// The benchmark's results, and their forms as a table, CSV and JSON.
#pragma once

#include "tools/bench/suite.hpp"

namespace tilewright::bench {

enum class Mode {
  full,   // each contender alone, for a whole period of the clock
  quick,  // quick timing only
  sweep,  // quick timing, over the catalogue; the plan's choice is compared with the fastest entry
};

enum class Outcome { ok, wrong, refused, failed };

struct Measurement {
  std::string
      contender;  // "tilewright" for the plan's choice, a forced kernel's name, "cublaslt..." or "baseline"
  std::string kernel;
  Outcome outcome = Outcome::ok;
  std::string message;  // why it is not ok
  double seconds = 0;   // 0 if it was not timed
  double error = 0;     // against float64, relative, in the Frobenius norm
  double estimated_microseconds = 0;
};

struct RowResult {
  Row row;
  std::vector<Measurement> ours, peers;
};

class Report {
 public:
  // `setting` names the GPU and the peer's version.
  Report(Mode mode, std::string setting, std::size_t row_count)
      : mode_(mode), setting_(std::move(setting)), row_count_(row_count) {}

  std::string heading() const;
  // Returns the row's lines of the table.
  std::string add(RowResult result);
  // The table of families, and the count of rows that had no result.
  std::string summary() const;

  // Every measurement, one to a line.
  std::string csv() const;
  std::string json() const;

  // Of our own measurements.
  int count(Outcome outcome) const;

 private:
  Mode mode_;
  std::string setting_;
  std::size_t row_count_;
  std::vector<RowResult> results_;
};

}  // namespace tilewright::bench
