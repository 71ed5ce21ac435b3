#include "reference/overflow.hpp"

#include "reference/parallel.hpp"

namespace tilewright::reference {
namespace {

using Problem = tilewright_gemm_problem;

// The column that SwiGLU pairs with this one. Under other activations it is the same column.
int64_t partner_of(const Problem& p, int64_t column) { return column + p.n - output_columns(p); }

// beta C + bias.
double addend(const Problem& p, Index at) { return before_activation(p, at, {}, true).value; }

Expected reference_at(const Part& part, Index at) {
  const Problem& p = part.problem;
  const auto sum = [&](int64_t column) {
    Dot dot;
    for (int64_t k = 0; k < p.k; ++k)
      dot.sum +=
          value_of_a(p, {0, at.row, k}, part.skipped()) * value_of_b(p, {0, k, column}, part.skipped());
    return before_activation(p, {0, at.row, column}, dot, true);
  };
  return after_activation(p, sum(at.column), sum(partner_of(p, at.column)));
}

// Whether value(line, k) is finite for all k. Each line is read at most once, and only when it is asked
// about.
template <class Value>
class FiniteLines {
 public:
  FiniteLines(int64_t lines, int64_t depth, Value value) : known_(lines), depth_(depth), value_(value) {}

  bool operator()(int64_t line) {
    if (known_[line] == 0) {
      int64_t k = 0;
      while (k < depth_ && is_finite(value_(line, k))) ++k;
      known_[line] = k == depth_ ? 1 : -1;
    }
    return known_[line] > 0;
  }

 private:
  std::vector<std::atomic<int>> known_;
  int64_t depth_;
  Value value_;
};

std::optional<Mismatch> find_in_part(const Part& part) {
  const Problem& p = part.problem;
  const View d{p.d, p.m, output_columns(p), 1};
  if (size_of(d) == 0) return std::nullopt;
  FiniteLines finite_row(p.m, p.k, [&](int64_t row, int64_t k) {
    return value_of_a(p, {0, row, k}, part.skipped());
  });
  FiniteLines finite_column(p.n, p.k, [&](int64_t column, int64_t k) {
    return value_of_b(p, {0, k, column}, part.skipped());
  });
  const double largest = largest_of(p.d.type);
  const auto scale = [&](Index at) {
    return p.output_scaling == TILEWRIGHT_UNSCALED
               ? 1
               : load(p.scale_d.matrix, row_scale_index(p.output_scaling, at));
  };
  const auto overflowed = [&](Index at) {
    const double stored = load(p.d, at);
    const bool suspect = is_integer(p.d.type)
                             ? 128.0 * 128 * static_cast<double>(p.k) + std::abs(addend(p, at)) > largest
                             : !(std::abs(stored) < largest);
    if (!suspect || !finite_row(at.row)) return false;
    for (const int64_t column : {at.column, partner_of(p, at.column)}) {
      if (!is_finite(addend(p, {0, at.row, column})) || !finite_column(column)) return false;
    }
    if (!is_finite(stored)) return true;
    // A block's scale is made to fit its largest element.
    return p.output_scaling != TILEWRIGHT_SCALE_BLOCK128 &&
           clips(p.d.type, reference_at(part, at).value / scale(at));
  };
  const std::optional<Index> at = find_first(d, overflowed);
  if (!at) return std::nullopt;
  return Mismatch{*at, reference_at(part, *at), load(p.d, *at) * scale(*at)};
}

}  // namespace

std::optional<Mismatch> find_overflow(const Operands& operands) {
  for (const Part& part : operands.parts()) {
    if (std::optional<Mismatch> found = find_in_part(part)) {
      found->at = {part.matrix, part.first_row + found->at.row, found->at.column};
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace tilewright::reference
