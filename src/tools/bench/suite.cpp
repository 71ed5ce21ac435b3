#include "tools/bench/suite.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "io/error.hpp"
#include "io/file.hpp"
#include "reference/device.hpp"

namespace tilewright::bench {
namespace {

using reference::Refusal;

struct Dtype {
  std::string_view name;
  int32_t input, output;
  int32_t precision = TILEWRIGHT_PRECISION_DEFAULT;
  int32_t scaling = TILEWRIGHT_UNSCALED;
  int32_t b = input;
};
constexpr Dtype dtypes[] = {
    {"bf16", TILEWRIGHT_BF16, TILEWRIGHT_BF16},
    {"f16", TILEWRIGHT_F16, TILEWRIGHT_F16},
    {"f32", TILEWRIGHT_F32, TILEWRIGHT_F32},
    {"tf32", TILEWRIGHT_F32, TILEWRIGHT_F32, TILEWRIGHT_PRECISION_TF32},
    {"tf32x3", TILEWRIGHT_F32, TILEWRIGHT_F32, TILEWRIGHT_PRECISION_TF32X3},
    {"int8", TILEWRIGHT_INT8, TILEWRIGHT_INT32},
    {"fp8_tensor", TILEWRIGHT_E4M3, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_TENSOR},
    {"fp8_row", TILEWRIGHT_E4M3, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_ROW},
    {"fp8_block", TILEWRIGHT_E4M3, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_BLOCK128},
    {"mxfp8", TILEWRIGHT_E4M3, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_MX},
    {"mxfp4", TILEWRIGHT_E2M1, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_MX},
    {"nvfp4", TILEWRIGHT_E2M1, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_NVFP4},
    {"mxfp8_mxfp4", TILEWRIGHT_E4M3, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_MX,
     TILEWRIGHT_E2M1},
    {"bf16_mxfp4", TILEWRIGHT_BF16, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_MX,
     TILEWRIGHT_E2M1},
    {"bf16_nvfp4", TILEWRIGHT_BF16, TILEWRIGHT_BF16, TILEWRIGHT_PRECISION_DEFAULT, TILEWRIGHT_SCALE_NVFP4,
     TILEWRIGHT_E2M1},
};

struct Epilogue {
  std::string_view name;
  int32_t activation = TILEWRIGHT_IDENTITY;
  bool bias = false;
  float beta = 0;
};
constexpr Epilogue epilogues[] = {
    {"none"},
    {"bias_gelu", TILEWRIGHT_GELU_TANH, true},
    {"swiglu", TILEWRIGHT_SWIGLU},
    {"residual", TILEWRIGHT_IDENTITY, false, 1},
};

struct Major {
  std::string_view name;
  bool along_k;
};
constexpr Major majors[] = {{"k", true}, {"mn", false}};

std::string_view major_name(bool along_k) { return majors[along_k ? 0 : 1].name; }

template <class Entry, std::size_t count>
const Entry& look_up(const Entry (&table)[count], std::string_view column, std::string_view name) {
  std::string known;
  for (const Entry& entry : table) {
    if (entry.name == io::lower_case(name)) return entry;
    known.append(known.empty() ? "" : ", ").append(entry.name);
  }
  throw Refusal(fmt::format("{} is {}, not one of {}", column, io::quoted_excerpt(name), known));
}

int64_t positive(std::string_view what, std::string_view text) {
  int32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  // Three zeros after a point may be a thousand.
  const std::string_view rest = text.substr(end - text.data());
  if (error == std::errc{} && (rest.empty() || rest == ".0" || rest == ".00") && value > 0) return value;
  throw Refusal(fmt::format("{} is {}, not a whole number from 1 to 2^31 - 1 in plain digits", what,
                            io::quoted_excerpt(text)));
}

Row row_from_cells(const std::vector<std::string>& cells) {
  const Dtype& dtype = look_up(dtypes, "dtype", cells[1]);
  const Epilogue& epilogue = look_up(epilogues, "epilogue", cells[8]);
  Row row{0, cells[0], std::string(dtype.name), std::string(epilogue.name), {}};

  reference::Spec& spec = row.spec;
  spec.set_types(dtype.input, dtype.output);
  spec.precision = dtype.precision;
  spec.b.type = dtype.b;
  spec.set_scaling(dtype.scaling);
  spec.a.column_major = !look_up(majors, "a_major", cells[2]).along_k;
  spec.b.column_major = look_up(majors, "b_major", cells[3]).along_k;
  spec.batch = positive("groups", cells[4]);
  spec.m = positive("m", cells[5]);
  spec.n = positive("n", cells[6]);
  spec.k = positive("k", cells[7]);
  spec.activation = epilogue.activation;
  spec.has_bias = epilogue.bias;
  spec.beta = epilogue.beta;
  if (spec.activation == TILEWRIGHT_SWIGLU && spec.n % 2 != 0) throw Refusal("swiglu needs an even n");
  if (io::lower_case(row.family) == "grouped") {
    spec.grouping = TILEWRIGHT_GROUP_ROWS;
    spec.offsets = reference::random_offsets(spec.m, spec.batch, 0);
  }

  if (reference::vector_span(spec.scaling) > 0) {
    if (spec.a.column_major || !spec.b.column_major || spec.k % 4 != 0)
      throw Refusal(fmt::format("{} needs a_major and b_major to be k, and k a multiple of 4", dtype.name));
    spec.scale_b.column_major = true;
  } else {
    // Scales lie as cuBLASLt demands them, so that every contender reads the same buffers.
    spec.scale_a.column_major = true;
    spec.scale_b.column_major = spec.scaling == TILEWRIGHT_SCALE_BLOCK128;
    spec.scale_a.alignment = spec.scale_b.alignment = 16;
  }
  // With block scales cuBLASLt takes rows in fours, so it may run over the end of A and D by three.
  if (spec.scaling == TILEWRIGHT_SCALE_BLOCK128) spec.guard_bytes = 3 * std::max(spec.k, 2 * spec.n);
  reference::lay_out(spec);  // refuses sizes that overflow
  return row;
}

}  // namespace

std::string Row::csv() const {
  return fmt::format("{},{},{},{},{},{},{},{},{}", io::csv_cell(family), dtype,
                     major_name(!spec.a.column_major), major_name(spec.b.column_major), spec.batch, spec.m,
                     spec.n, spec.k, epilogue);
}

std::string Row::label() const {
  std::string text = dtype + " ";
  if (spec.a.column_major || !spec.b.column_major) {
    text += fmt::format("{},{} ", major_name(!spec.a.column_major), major_name(spec.b.column_major));
  }
  text += fmt::format("{}x{}x{}", spec.m, spec.n, spec.k);
  if (spec.batch > 1)
    text += fmt::format(" {}{}", spec.grouping == TILEWRIGHT_UNGROUPED ? '*' : '/', spec.batch);
  return epilogue == "none" ? text : text + " " + epilogue;
}

std::string_view default_suite() {
  return
#include "suite.inc"
      ;
}

Row parse_row(const io::CsvRow& row, const std::string& source) {
  try {
    return row_from_cells(row.cells);
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("{}:{}: {}", source, row.line, refusal.what()));
  }
}

std::vector<Row> parse_suite(std::string_view text, const std::string& source) {
  std::vector<Row> rows;
  for (const io::CsvRow& row : io::read_csv(text, source, suite_header)) {
    rows.push_back(parse_row(row, source));
    rows.back().number = static_cast<int>(rows.size());
  }
  if (rows.empty()) throw Refusal(source + ": it has no rows");
  return rows;
}

std::vector<Row> read_suite(const std::string& path) {
  return path.empty() ? parse_suite(default_suite(), "the built-in suite")
                      : parse_suite(io::InputFile(path).text(), path);
}

std::vector<Row> select_rows(const std::vector<Row>& suite, const Filter& filter) {
  const auto among = [](const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  std::vector<std::string> families;
  for (const Row& row : suite) {
    if (!among(families, row.family)) families.push_back(row.family);
  }
  for (const std::string& family : filter.families) {
    if (!among(families, family)) {
      throw Refusal(
          fmt::format("no family is called '{}'; the suite has {}", family, fmt::join(families, ", ")));
    }
  }

  std::vector<bool> named(suite.size(), filter.rows.empty());
  for (const std::string& range : filter.rows) {
    const std::size_t dash = range.find('-');
    const int64_t first = positive("a row", range.substr(0, dash));
    const int64_t last = dash == std::string::npos ? first : positive("a row", range.substr(dash + 1));
    if (first > last || last > std::ssize(suite)) {
      throw Refusal(fmt::format("'{}' is no range within rows 1-{}", range, suite.size()));
    }
    std::fill(named.begin() + first - 1, named.begin() + last, true);
  }

  std::vector<Row> rows;
  for (const Row& row : suite) {
    if (named[row.number - 1] && (filter.families.empty() || among(filter.families, row.family)) &&
        std::min({row.spec.m, row.spec.n, row.spec.k}) >= filter.min_size) {
      rows.push_back(row);
    }
  }
  if (rows.empty()) throw Refusal("no row passes all the filters");
  return rows;
}

}  // namespace tilewright::bench
