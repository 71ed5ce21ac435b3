// Tunes the rows of a suite, and keeps their winners in the GPU's table.
#pragma once

#include <cstdio>

#include "record/tuning.hpp"
#include "tools/tune/contest.hpp"

namespace tilewright::tune {

struct Request {
  std::vector<bench::Row> rows;
  std::string device = "cuda";
  bool again = false;  // also the rows that the table has
};

// Makes the table's folder, and returns the table's path. Throws io::Error if it could not be written.
std::string prepare_table(const record::TuningKey& key);

// Replaces the table after each row, and prints the report as it goes. False if a launch was wrong or failed.
bool run_and_report(const Request& request, const record::TuningKey& key, const Timer& time, std::FILE* out);

}  // namespace tilewright::tune
