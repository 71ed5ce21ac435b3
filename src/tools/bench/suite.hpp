// The benchmark's problems. docs/command.md describes the columns.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv.hpp"
#include "reference/problem.hpp"

namespace tilewright::bench {

constexpr std::string_view suite_header = "family,dtype,a_major,b_major,groups,m,n,k,epilogue";

// A kernel from outside the library, such as a lesson's. `enqueue` throws std::runtime_error if it cannot.
struct Guest {
  std::string name;
  std::function<void(const tilewright_gemm_problem&, void* stream)> enqueue;
};

struct Row {
  int number = 0;  // in its suite, from 1
  std::string family, dtype, epilogue;
  reference::Spec spec;
  std::vector<Guest> guests = {};  // if any, they are timed in place of the library

  std::string csv() const;
  // Such as "bf16 k,mn 2048x1024x4096 *8 bias_gelu", where *8 is a batch and /8 would be groups.
  std::string label() const;
};

std::string_view default_suite();

// The row's first cells are those of suite_header. Throws reference::Refusal, naming `source` and the line.
Row parse_row(const io::CsvRow& row, const std::string& source);

// Throws as parse_row and io::read_csv do.
std::vector<Row> parse_suite(std::string_view text, const std::string& source);

// The built-in suite if the path is empty.
std::vector<Row> read_suite(const std::string& path);

struct Filter {
  std::vector<std::string> families;
  std::vector<std::string> rows;  // numbers, or ranges such as "4-6"
  int64_t min_size = 0;           // of each of m, n and k
};

// Throws reference::Refusal if the filter names what the suite lacks, or leaves nothing.
std::vector<Row> select_rows(const std::vector<Row>& suite, const Filter& filter);

}  // namespace tilewright::bench
