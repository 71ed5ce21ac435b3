#include "reference/verify.hpp"

#include <cstdio>
#include <cstring>

#include "reference/parallel.hpp"

namespace tilewright::reference {
namespace {

using Problem = tilewright_gemm_problem;

// A tile is as wide as a block of output scales, so that it holds all that one scale depends on.
struct Tile {
  int64_t part, row, column;
  int rows, columns;
};
constexpr int width = check_tile_columns;

// Adds `depth` terms to one row of a tile. `b` is (depth, width).
void add_terms(const double* a, const double* b, int depth, int columns, Dot* dots) {
  double sums[width] = {}, squares[width] = {};
  for (int step = 0; step < depth; ++step) {
    for (int j = 0; j < columns; ++j) {
      const double term = a[step] * b[step * width + j];
      sums[j] += term;
      squares[j] += term * term;
    }
  }
  for (int j = 0; j < columns; ++j) {
    dots[j].sum += sums[j];
    dots[j].squares += squares[j];
    mark(dots[j]);
  }
}

// The tile's values before the activation, moved right by `shift` columns: (rows, width). They are computed
// from the originals, if there are any.
std::vector<Expected> multiply(const Part& part, const Tile& tile, int64_t shift, bool exact,
                               const Originals& originals) {
  const Problem& p = part.problem;
  const auto value = [&](Role role, Index origin, Index at, double converted) {
    if (!originals) return converted;
    return originals(role, {origin.matrix, origin.row + at.row, origin.column + at.column})
        .value_or(converted);
  };
  const int64_t column = tile.column + shift;
  std::vector<Dot> dots(static_cast<std::size_t>(tile.rows) * width);
  double a[mark_interval], b[mark_interval * width];
  for (int64_t k = 0; k < p.k; k += mark_interval) {
    const int depth = static_cast<int>(std::min<int64_t>(mark_interval, p.k - k));
    for (int j = 0; j < tile.columns; ++j) {
      for (int step = 0; step < depth; ++step) {
        const Index at{0, k + step, column + j};
        b[step * width + j] = value(Role::b, part.in_b, at, value_of_b(p, at, part.skipped()));
      }
    }
    for (int i = 0; i < tile.rows; ++i) {
      for (int step = 0; step < depth; ++step) {
        const Index at{0, tile.row + i, k + step};
        a[step] = value(Role::a, part.in_a, at, value_of_a(p, at, part.skipped()));
      }
      add_terms(a, b, depth, tile.columns, &dots[i * width]);
    }
  }
  std::vector<Expected> result(dots.size());
  for (int i = 0; i < tile.rows; ++i) {
    for (int j = 0; j < tile.columns; ++j) {
      const Index at{0, tile.row + i, column + j}, in_bias{0, 0, at.column};
      const double c = p.beta == 0 ? 0 : value(Role::c, {part.matrix, part.first_row, 0}, at, load(p.c, at));
      const double bias =
          p.bias.data == nullptr ? 0 : value(Role::bias, {part.number, 0, 0}, in_bias, load(p.bias, in_bias));
      result[i * width + j] = add_up(p, dots[i * width + j], p.beta * c, bias, exact);
    }
  }
  return result;
}

// The tile of D: (rows, width).
std::vector<Expected> reference_of(const Part& part, const Tile& tile, bool exact,
                                   const Originals& originals) {
  const Problem& p = part.problem;
  std::vector<Expected> values = multiply(part, tile, 0, exact, originals);
  const std::vector<Expected> seconds =
      p.activation == TILEWRIGHT_SWIGLU ? multiply(part, tile, p.n / 2, exact, originals) : values;
  for (int i = 0; i < tile.rows; ++i) {
    for (int e = i * width; e < i * width + tile.columns; ++e)
      values[e] = after_activation(p, values[e], seconds[e]);
  }
  return values;
}

// A wrong scale counts against its block's first element, as the largest magnitude that it implies.
void compare_scale(const Problem& p, Index at, std::span<const Expected> block, Tally& tally) {
  double least = 0, most = 0;  // what the largest magnitude may be
  for (const Expected& element : block) {
    if (!is_finite(element.value + element.tolerance)) return;
    least = std::max(least, std::abs(element.value) - element.tolerance);
    most = std::max(most, std::abs(element.value) + element.tolerance);
  }
  const double scale = load(p.scale_d.matrix, row_scale_index(p.output_scaling, at));
  if (scale >= scale_for(p.d.type, least) * (1 - 0x1p-22) &&
      scale <= scale_for(p.d.type, most) * (1 + 0x1p-22))
    return;
  count_mismatch(tally, {at, {(least + most) / 2, (most - least) / 2}, scale * largest_of(p.d.type)});
}

CheckReport check_tile(const Part& part, const Tile& tile, const CheckOptions& options) {
  const Problem& p = part.problem;
  const std::vector<Expected> values = reference_of(part, tile, options.exact, nullptr);
  Tally tally, conversion;
  for (int i = 0; i < tile.rows; ++i) {
    const std::span<const Expected> row(&values[i * width], tile.columns);
    for (int j = 0; j < tile.columns; ++j) compare(p, {0, tile.row + i, tile.column + j}, row[j], tally);
    if (p.output_scaling == TILEWRIGHT_SCALE_BLOCK128)
      compare_scale(p, {0, tile.row + i, tile.column}, row, tally);
  }
  if (options.originals) {
    const std::vector<Expected> originals = reference_of(part, tile, options.exact, options.originals);
    for (std::size_t e = 0; e < values.size(); ++e)
      add_error(conversion, values[e].value, originals[e].value);
  }
  return {part.locate(tally), conversion};
}

// Each tile with probability `share`, and always the corners of the first and the last part.
std::vector<Tile> choose_tiles(const std::vector<Part>& parts, double share) {
  std::vector<Tile> tiles;
  uint64_t number = 0;
  for (int64_t part = 0; part < std::ssize(parts); ++part) {
    const int64_t m = parts[part].problem.m, n = output_columns(parts[part].problem);
    for (int64_t row = 0; row < m && n > 0; row += check_tile_rows) {
      for (int64_t column = 0; column < n; column += width) {
        const Tile tile{part, row, column, static_cast<int>(std::min(check_tile_rows, m - row)),
                        static_cast<int>(std::min<int64_t>(width, n - column))};
        const bool corner = (part == 0 || part + 1 == std::ssize(parts) || tiles.empty()) &&
                            (row == 0 || row + tile.rows == m) && (column == 0 || column + tile.columns == n);
        if (corner || uniform(random_bits(0, number++)) < share) tiles.push_back(tile);
      }
    }
  }
  return tiles;
}

void require_host(const Operands& before, const Operands& after) {
  if (before.memory() != Memory::host || after.memory() != Memory::host) {
    throw std::logic_error("the check needs operands in host memory");
  }
}

void copy_elements(const tilewright_matrix& to, const tilewright_matrix& from, int64_t rows,
                   int64_t columns) {
  const View view{to, rows, columns, 1};
  for (int64_t number = 0; number < size_of(view); ++number) {
    const Index at = index_of(view, number);
    std::memcpy(address_of(to, at), address_of(from, at), bytes_of(to.type));
  }
}

}  // namespace

std::string describe_mismatches(const Tally& tally) {
  if (tally.wrong == 0) return "";
  const Mismatch& first = tally.first;
  char values[96];
  std::snprintf(values, sizeof values, "%.9g, not %.9g +- %.2g", first.actual, first.expected.value,
                first.expected.tolerance);
  return std::to_string(tally.wrong) + " of " + std::to_string(tally.elements) +
         " elements are wrong; the first is D[" + std::to_string(first.at.matrix) + "][" +
         std::to_string(first.at.row) + "," + std::to_string(first.at.column) + "] = " + values;
}

CheckReport check(const Operands& before, const Operands& after, const CheckOptions& options) {
  require_host(before, after);
  Problem problem = before.problem();
  problem.d = after.problem().d;
  if (problem.output_scaling == TILEWRIGHT_SCALE_BLOCK128) problem.scale_d = after.problem().scale_d;
  const std::vector<Part> parts = parts_of(problem, before.spec().offsets);

  const std::vector<Tile> tiles =
      choose_tiles(parts, options.most_products / (operation_count(before.spec()) / 2));
  std::vector<CheckReport> reports(tiles.size());
  const int64_t grain = 1 + 256 / (problem.k + 16);  // a thread is not worth starting for less
  parallel_for(std::ssize(tiles), grain,
               [&](int64_t i) { reports[i] = check_tile(parts[tiles[i].part], tiles[i], options); });

  CheckReport report;
  for (const CheckReport& of_tile : reports) {
    merge(report.tally, of_tile.tally);
    merge(report.conversion, of_tile.conversion);
  }
  for (const Part& part : parts) report.output_elements += part.problem.m * output_columns(part.problem);
  return report;
}

std::string stray_write(const Operands& before, const Operands& after) {
  require_host(before, after);
  // What `after` should be, given the values that it holds where the product does write.
  const Operands expected = before.copy_to(Memory::host);
  const std::vector<Part> targets = expected.parts(), sources = after.parts();
  for (std::size_t part = 0; part < targets.size(); ++part) {
    const Problem &to = targets[part].problem, &from = sources[part].problem;
    copy_elements(to.d, from.d, to.m, output_columns(to));
    if (to.output_scaling == TILEWRIGHT_SCALE_BLOCK128) {
      copy_elements(to.scale_d.matrix, from.scale_d.matrix, to.m, to.scale_d.columns);
    }
  }

  for (const Role role : all_roles) {
    const std::byte* right = expected.buffer(role).data();
    const std::size_t size = expected.buffer(role).size();
    if (size == 0 || std::memcmp(right, after.buffer(role).data(), size) == 0) continue;
    const std::byte* changed = std::mismatch(right, right + size, after.buffer(role).data()).first;
    const auto* origin = static_cast<const std::byte*>(expected.view(role).matrix.data);
    return "byte " + std::to_string(changed - origin) + " from the start of " + std::string(role_name(role)) +
           " was overwritten";
  }
  return "";
}

}  // namespace tilewright::reference
