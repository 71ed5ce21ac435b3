// Converts a GEMM's files to the types of its operands, and measures what that loses.
#include <fmt/format.h>

#include "reference/parallel.hpp"
#include "tools/cli/gemm.hpp"
#include "tools/cli/outcome.hpp"

namespace tilewright::cli {
namespace {

using reference::Index;
using reference::Role;
using reference::View;

Role tensor_scale_of(Role role) { return role == Role::a ? Role::tensor_scale_a : Role::tensor_scale_b; }

Index scale_index_of(Role role, int32_t scaling, Index at) {
  return (role == Role::a ? reference::row_scale_index : reference::column_scale_index)(scaling, at);
}

// Whether storing the value loses more than rounding does.
bool is_out_of_range(int32_t type, double value) {
  const double stored = reference::round_to(type, value);
  if (reference::is_integer(type) || type >= TILEWRIGHT_UE8M0)
    return stored != value && !(std::isnan(stored) && std::isnan(value));
  if (reference::is_narrow(type))
    return reference::clips(type, value) || std::isnan(value) != std::isnan(stored);
  return std::isinf(stored) && !std::isinf(value);
}

// Converts the source into `target`, each element as descale(it, its index). Derived scales may be rounded
// down, and the largest elements then saturate.
template <class Descale>
void convert(const Source& source, const View& target, bool derived, Descale descale) {
  const int32_t type = target.matrix.type;
  const std::optional<Index> lost = reference::find_first(target, [&](Index at) {
    const double value = descale(source(at), at);
    reference::store(target.matrix, at, value);
    return !(derived && std::isfinite(value)) && is_out_of_range(type, value);
  });
  if (!lost) return;
  throw UsageError(fmt::format("{}: it holds {}, which {} cannot represent; choose {}", source.name(),
                               source(*lost), reference::type_name(type),
                               reference::is_narrow(type) && !derived ? "a --scaling" : "another type"));
}

void convert(const Source& source, const View& target) {
  convert(source, target, false, [](double given, Index) { return given; });
}

// An integer is rounded only if the user has named the type, with `option`.
void refuse_rounded_integers(const Source& source, const View& target, std::string_view option) {
  if (!source.holds_integers()) return;
  const std::optional<Index> lost = reference::find_first(target, [&](Index at) {
    return reference::load(target.matrix, at) != source(at) || !source.is_exact(at);
  });
  if (!lost) return;
  const std::string_view type = reference::type_name(target.matrix.type);
  throw UsageError(fmt::format("{}: it holds {} {:.0f}, which {} cannot represent; to round it, say {} {}",
                               source.name(), source.is_exact(*lost) ? "the integer" : "an integer near",
                               source(*lost), type, option, type));
}

// Sets each scale to rule(the largest magnitude under it that is finite in f32, its index).
template <class ScaleIndex, class Rule>
void derive_scales(const Source& source, const View& target, const View& scales, ScaleIndex scale_index,
                   Rule rule) {
  std::vector<float> largest(reference::span_bytes(scales) / reference::bytes_of(scales.matrix.type));
  for (int64_t number = 0; number < reference::size_of(target); ++number) {
    const Index at = reference::index_of(target, number);
    float& amax = largest[reference::offset_of(scales.matrix, scale_index(at))];
    const auto magnitude = static_cast<float>(std::abs(source(at)));
    if (std::isfinite(magnitude)) amax = std::max(amax, magnitude);
  }
  for (int64_t number = 0; number < reference::size_of(scales); ++number) {
    const Index at = reference::index_of(scales, number);
    reference::store(scales.matrix, at, rule(largest[reference::offset_of(scales.matrix, at)], at));
  }
}

// |converted - source| / |source| over the source's finite elements. The sums are wide enough for the square
// of any float64.
template <class Converted>
double error_of_conversion(const Source& source, const View& target, Converted converted) {
  constexpr int64_t chunk = 1 << 15;
  struct Squares {
    long double error = 0, source = 0;
  };
  const int64_t size = reference::size_of(target);
  std::vector<Squares> chunks(reference::blocks_of(size, chunk));
  reference::parallel_for(std::ssize(chunks), 1, [&](int64_t i) {
    Squares sums;
    for (int64_t number = i * chunk; number < std::min(size, (i + 1) * chunk); ++number) {
      const Index at = reference::index_of(target, number);
      const long double given = source(at), error = converted(at) - given;
      if (std::isfinite(given)) sums = {sums.error + error * error, sums.source + given * given};
    }
    chunks[i] = sums;
  });
  Squares total;
  for (const Squares& sums : chunks) total = {total.error + sums.error, total.source + sums.source};
  return total.error == 0 ? 0 : static_cast<double>(std::sqrt(total.error / total.source));
}

}  // namespace

// Without a file of scales, a narrow operand is quantised as by tilewright_quantize. The steps are the same,
// and in f32, so that ties fall the same way.
void GemmInputs::load_operand(const reference::Operands& operands, Role role) const {
  const Role scale_role = scales_of(role), tensor_role = tensor_scale_of(role);
  const View target = operands.view(role), scales = operands.view(scale_role),
             whole = operands.view(tensor_role);
  const int32_t type = target.matrix.type;
  const bool derived = scales.count > 0 && !sources_[scale_role];
  const auto scale_index = [&](Index at) { return scale_index_of(role, spec_.scaling, at); };
  const auto tensor_scale = [&](Index at) {
    return static_cast<float>(reference::tensor_scale(whole.matrix, at.matrix));
  };
  const bool quantised = derived && reference::is_narrow(type),
             f32_scales = scales.matrix.type == TILEWRIGHT_F32;
  const auto largest = [](int32_t of) { return static_cast<float>(reference::largest_of(of)); };
  if (whole.count > 0 && !sources_[tensor_role]) {
    const bool needed = derived && scales.matrix.type != TILEWRIGHT_UE8M0;
    derive_scales(
        *sources_[role], target, whole,
        [](Index at) {
          return Index{at.matrix, 0, 0};
        },
        [&](float amax, Index) {
          const float scale = needed ? amax / largest(type) / largest(scales.matrix.type) : 1;
          return scale > 0 ? scale : 1;
        });
  }
  if (derived) {
    derive_scales(*sources_[role], target, scales, scale_index, [&](float amax, Index at) {
      if (!quantised) return 1.0F;
      return f32_scales ? std::max(amax * (1 / largest(type)), float{reference::least_f32_scale})
                        : amax / largest(type) / tensor_scale(at);
    });
  }
  if (!quantised) return convert(*sources_[role], target);
  convert(*sources_[role], target, true, [&](double given, Index at) {
    const auto value = static_cast<float>(given);
    const float scale =
        static_cast<float>(reference::load(scales.matrix, scale_index(at))) * tensor_scale(at);
    if (f32_scales) return value * (1 / scale);
    return scale == 0 && std::isfinite(value) ? 0 : value / scale;
  });
}

reference::Operands GemmInputs::load() const {
  reference::Operands operands(spec_);
  if (!request_.random.empty()) operands.fill_random(request_.seed);
  for (const Role role : reference::all_roles) {
    if (!sources_[role]) continue;
    if (role == Role::a || role == Role::b) {
      load_operand(operands, role);
    } else {
      convert(*sources_[role], operands.view(role));
    }
  }
  if (!request_.input_type && request_.random.empty()) {
    for (const Role role : {Role::a, Role::b, Role::c, Role::bias}) {
      const bool addend = role == Role::c || role == Role::bias;
      const bool named = addend ? request_.output_type.has_value() : role == Role::b && request_.b_type;
      if (sources_[role] && !named)
        refuse_rounded_integers(*sources_[role], operands.view(role), addend ? "--out-dtype" : "--dtype");
    }
  }

  // The library leaves rows of no group untouched. In a file they are zero.
  if (spec_.grouping == TILEWRIGHT_GROUP_ROWS) {
    for (const Role role : {Role::d, Role::scale_d}) {
      if (role == Role::scale_d && spec_.output_scaling != TILEWRIGHT_SCALE_BLOCK128) continue;
      const View view = operands.view(role);
      for (int64_t row = spec_.offsets.empty() ? 0 : spec_.offsets.back(); row < view.rows; ++row) {
        for (int64_t column = 0; column < view.columns; ++column)
          reference::store(view.matrix, {0, row, column}, 0);
      }
    }
  }
  return operands;
}

std::vector<ConversionError> GemmInputs::conversion_errors(const reference::Operands& operands) const {
  std::vector<ConversionError> errors;
  for (const Role role : reference::all_roles) {
    if (!sources_[role]) continue;
    const Source& source = *sources_[role];
    const View target = operands.view(role);
    const bool scales_derived = (role == Role::a || role == Role::b) && !sources_[scales_of(role)];
    const double error = error_of_conversion(source, target, [&](Index at) {
      if (!scales_derived) return reference::load(target.matrix, at);
      return (role == Role::a ? reference::value_of_a : reference::value_of_b)(operands.problem(), at, 0);
    });
    if (error != 0) errors.push_back({role, source.element(), target.matrix.type, error});
  }
  return errors;
}

std::optional<double> GemmInputs::original(Role role, Index at) const {
  if (!sources_[role]) return std::nullopt;
  const double value = (*sources_[role])(at);
  if (role != Role::a && role != Role::b) return value;
  const std::optional<Source>&scales = sources_[scales_of(role)], &whole = sources_[tensor_scale_of(role)];
  return value * (scales ? (*scales)(scale_index_of(role, spec_.scaling, at)) : 1) *
         (whole ? (*whole)(at) : 1);
}

}  // namespace tilewright::cli
