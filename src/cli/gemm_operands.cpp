#include <fmt/format.h>

#include <atomic>
#include <charconv>

#include "cli/gemm.hpp"
#include "cli/outcome.hpp"
#include "harness/parallel.hpp"

namespace tilewright::cli {
namespace {

using harness::Index;
using harness::Role;
using harness::View;
using Source = GemmInputs::Source;

constexpr int64_t row_alignment = 16;  // bytes: what the fastest kernels want of a leading dimension

void refuse_unless(bool condition, const std::string& message) {
  if (!condition) throw UsageError(message);
}

std::size_t rank_of(const Source& source) { return source.file.array.shape.size(); }

std::string describe(const Source& source) {
  return fmt::format("{} has shape {}", source.name, io::shape_text(source.file.array.shape));
}

// An axis of extent 1 is broadcast.
double element(const Source& source, Index at) {
  const View& view = source.view;
  at = {view.count == 1 ? 0 : at.matrix, view.rows == 1 ? 0 : at.row, view.columns == 1 ? 0 : at.column};
  return source.file.array[harness::offset_of(view.matrix, at)];
}

// Whether storing the value loses more than rounding does.
bool is_out_of_range(int32_t type, double value) {
  const double stored = harness::round_to(type, value);
  if (harness::is_integer(type) || type >= TILEWRIGHT_UE8M0)
    return stored != value && !(std::isnan(stored) && std::isnan(value));
  if (harness::is_narrow(type))
    return std::abs(value) > harness::largest_of(type) * (1 + 0x1p-5) ||
           std::isnan(value) != std::isnan(stored);
  return std::isinf(stored) && !std::isinf(value);
}

// Converts the source into `target`, each element as descale(it, its index). Derived scales may be rounded
// down, and the largest elements then saturate.
template <class Descale>
void convert(const Source& source, const View& target, bool derived, Descale descale) {
  const int32_t type = target.matrix.type;
  const int64_t size = harness::size_of(target);
  std::atomic<int64_t> first_lost = size;
  harness::for_each_element(target, [&](int64_t number) {
    const Index at = harness::index_of(target, number);
    const double value = descale(element(source, at), at);
    harness::store(target.matrix, at, value);
    if ((derived && std::isfinite(value)) || !is_out_of_range(type, value)) return;
    for (int64_t seen = first_lost; number < seen && !first_lost.compare_exchange_weak(seen, number);) {
    }
  });
  if (first_lost == size) return;
  throw UsageError(fmt::format("{}: it holds {}, which {} cannot represent; choose {}", source.name,
                               element(source, harness::index_of(target, first_lost)),
                               harness::type_name(type),
                               harness::is_narrow(type) && !derived ? "a --scaling" : "another type"));
}

void convert(const Source& source, const View& target) {
  convert(source, target, false, [](double given, Index) { return given; });
}

// Sets each scale to rule(the largest magnitude under it that is finite in f32, its index).
template <class ScaleIndex, class Rule>
void derive_scales(const Source& source, const View& target, const View& scales, ScaleIndex scale_index,
                   Rule rule) {
  std::vector<float> largest(harness::span_bytes(scales) / harness::bytes_of(scales.matrix.type));
  for (int64_t number = 0; number < harness::size_of(target); ++number) {
    const Index at = harness::index_of(target, number);
    float& amax = largest[harness::offset_of(scales.matrix, scale_index(at))];
    const auto magnitude = static_cast<float>(std::abs(element(source, at)));
    if (std::isfinite(magnitude)) amax = std::max(amax, magnitude);
  }
  for (int64_t number = 0; number < harness::size_of(scales); ++number) {
    const Index at = harness::index_of(scales, number);
    harness::store(scales.matrix, at, rule(largest[harness::offset_of(scales.matrix, at)], at));
  }
}

void check_flags(const GemmRequest& request) {
  const bool scaled = request.scaling != TILEWRIGHT_UNSCALED;
  const bool random = !request.random.empty();
  refuse_unless(random || !request.b.empty(),
                "give two operands, A and B, or --random MxNxK (see tilewright gemm --help)");
  refuse_unless(random || !request.c.empty() || request.beta.value_or(0) == 0, "--beta needs --c");
  const bool narrow = harness::is_narrow(request.input_type),
             vectors = harness::vector_span(request.scaling) > 0;
  refuse_unless(!request.b_type || narrow || request.input_type == TILEWRIGHT_BF16,
                "--b-dtype needs a --dtype of bf16, FP8, FP6 or FP4");
  refuse_unless(!vectors || narrow || request.b_type,
                "--scaling mx and nvfp4 need a --dtype or a --b-dtype of FP8, FP6 or FP4");
  refuse_unless(!scaled || narrow || request.b_type || (!request.scale_a.empty() && !request.scale_b.empty()),
                "--scaling needs --dtype e4m3 or e5m2, or else both --scale-a and --scale-b");
  refuse_unless(
      vectors || (!request.scale_type && request.tensor_scale_a.empty() && request.tensor_scale_b.empty()),
      "--scale-dtype, --tensor-scale-a and --tensor-scale-b need --scaling mx or nvfp4");
  refuse_unless(!vectors || narrow || request.scale_a.empty(),
                "--scale-a is given, but with mx and nvfp4 a bf16 A has no scales");
  refuse_unless((request.tensor_scale_a.empty() || !request.scale_a.empty()) &&
                    (request.tensor_scale_b.empty() || !request.scale_b.empty()),
                "--tensor-scale-a needs --scale-a, and --tensor-scale-b needs --scale-b");
  refuse_unless(scaled || (request.scale_a.empty() && request.scale_b.empty()),
                "--scale-a and --scale-b need --scaling");
  if (request.output_scaling == TILEWRIGHT_UNSCALED) {
    refuse_unless(request.scale_d.empty(), "--scale-d needs --out-scaling");
    return;
  }
  refuse_unless(harness::is_fp8(request.output_type.value_or(0)),
                "--out-scaling needs --out-dtype e4m3 or e5m2");
  const bool needs_file =
      request.output_scaling == TILEWRIGHT_SCALE_TENSOR ? !random : !request.output.empty();
  refuse_unless(!needs_file || !request.scale_d.empty(), "--out-scaling needs --scale-d");
}

int32_t default_output_type(const GemmRequest& request) {
  if (request.input_type == TILEWRIGHT_INT8)
    return request.scaling == TILEWRIGHT_UNSCALED ? TILEWRIGHT_INT32 : TILEWRIGHT_BF16;
  return harness::is_narrow(request.input_type) ? TILEWRIGHT_BF16 : request.input_type;
}

// f32 holds every value of the types that files lack.
io::Element file_element(int32_t type) {
  switch (type) {
    case TILEWRIGHT_BF16: return io::Element::bf16;
    case TILEWRIGHT_F16: return io::Element::f16;
    case TILEWRIGHT_E4M3: return io::Element::e4m3;
    case TILEWRIGHT_E5M2: return io::Element::e5m2;
    case TILEWRIGHT_INT8: return io::Element::i8;
    case TILEWRIGHT_INT32: return io::Element::i32;
    default: return io::Element::f32;
  }
}

}  // namespace

GemmInputs::GemmInputs(const GemmRequest& request) : request_(request) {
  check_flags(request);
  spec_.set_types(request.input_type, request.output_type.value_or(default_output_type(request)));
  spec_.b.type = request.b_type.value_or(request.input_type);
  spec_.c.column_major = spec_.d.column_major = request.column_major_d;
  spec_.alpha = request.alpha;
  spec_.beta = request.beta.value_or(request.c.empty() ? 0 : 1);
  spec_.has_bias = !request.bias.empty();
  spec_.activation = request.activation;
  spec_.precision = request.precision;
  spec_.set_scaling(request.scaling);
  if (request.scale_type) spec_.scale_a.type = spec_.scale_b.type = *request.scale_type;
  spec_.has_tensor_scales =
      (harness::vector_span(request.scaling) > 0 && spec_.scale_b.type != TILEWRIGHT_UE8M0) ||
      !request.tensor_scale_a.empty() || !request.tensor_scale_b.empty();
  spec_.output_scaling = request.output_scaling;
  spec_.batch_invariant = request.batch_invariant;
  for (harness::Storage* storage : {&spec_.a, &spec_.b, &spec_.c, &spec_.d, &spec_.bias}) {
    storage->alignment = request.packed ? 1 : row_alignment;
  }

  if (request.random.empty()) {
    take_file_shapes();
  } else {
    take_random_shape();
  }
  if (harness::is_narrow(spec_.b.type)) orient_packed_operands();
  if (spec_.activation == TILEWRIGHT_SWIGLU) {
    refuse_unless(spec_.n % 2 == 0, fmt::format("swiglu needs an even N, not {}", spec_.n));
    output_shape_.back() /= 2;
  }

  open(Role::c, request.c);
  open(Role::bias, request.bias);
  open(Role::scale_a, request.scale_a, request.transpose_a);
  open(Role::scale_b, request.scale_b, request.transpose_b);
  if (spec_.output_scaling == TILEWRIGHT_SCALE_TENSOR) open(Role::scale_d, request.scale_d);
  open(Role::tensor_scale_a, request.tensor_scale_a);
  open(Role::tensor_scale_b, request.tensor_scale_b);
  for (const Role role : harness::all_roles) {
    if (role != Role::a && role != Role::b) check_fit(role);
  }
}

// Files hold 4- and 6-bit elements widened, so their orientation says nothing of how they would be packed.
// They and one-byte scales lie along K, as in checkpoints, unless groups split K.
void GemmInputs::orient_packed_operands() {
  const bool along_k = spec_.grouping != TILEWRIGHT_GROUP_DEPTH;
  if (harness::bits_of(spec_.a.type) < 8) spec_.a.column_major = !along_k;
  if (harness::bits_of(spec_.b.type) < 8) spec_.b.column_major = along_k;
  for (harness::Storage* storage : {&spec_.a, &spec_.b}) {
    if (harness::bits_of(storage->type) < 8 && !request_.packed) storage->alignment = 2 * row_alignment;
  }
  spec_.scale_b.column_major = harness::vector_span(spec_.scaling) > 0;
}

void GemmInputs::open(Role role, const std::string& name, bool transposed) {
  if (name.empty()) return;
  Source opened{name, io::read_array(name), {}};
  const std::size_t rank = rank_of(opened);
  const bool operand = role == Role::a || role == Role::b;
  refuse_unless(rank <= 3 && (rank > 0 || !operand), describe(opened) + "; it must have 1 to 3 axes");

  io::Shape shape = opened.file.array.shape, strides = opened.file.array.strides();
  shape.insert(shape.begin(), 3 - rank, 1);
  strides.insert(strides.begin(), 3 - rank, 0);
  // A vector is a row, except as B or as the scales of A's rows. A matrix as the bias is one row per product.
  const bool turned = rank == 1 ? role == Role::b || role == Role::scale_a : transposed;
  const int matrices = role == Role::bias && rank == 2 ? 1 : 0;
  const int rows = turned ? 2 : 1 - matrices, columns = turned ? 1 : 2;
  opened.view = {{nullptr, strides[rows], strides[columns], strides[matrices], 0},
                 shape[rows],
                 shape[columns],
                 shape[matrices]};
  sources_[static_cast<int>(role)] = std::move(opened);
}

void GemmInputs::check_fit(Role role) const {
  if (!source(role) || !harness::has_operand(spec_, role)) return;
  const View &given = source(role)->view, wanted = harness::lay_out(spec_, role);
  const auto fits = [](int64_t extent, int64_t full, bool broadcast) {
    return extent == full || (broadcast && extent == 1);
  };
  if (fits(given.count, wanted.count, true) && fits(given.rows, wanted.rows, role == Role::c) &&
      fits(given.columns, wanted.columns, role == Role::c)) {
    return;
  }
  io::Shape shape{wanted.rows, wanted.columns};
  if ((role == Role::scale_a && request_.transpose_a) || (role == Role::scale_b && request_.transpose_b)) {
    std::swap(shape[0], shape[1]);
  }
  if (role == Role::bias) shape = {wanted.columns};
  if (wanted.count != 1) shape.insert(shape.begin(), wanted.count);
  throw UsageError(fmt::format("{}, but {} must have shape {}", describe(*source(role)),
                               harness::role_name(role), io::shape_text(shape)));
}

void GemmInputs::take_random_shape() {
  const std::string& text = request_.random;
  const char *next = text.data(), *end = next + text.size();
  for (int64_t* extent : {&spec_.m, &spec_.n, &spec_.k}) {
    const auto [stop, error] = std::from_chars(next, end, *extent);
    refuse_unless(error == std::errc{} && *extent >= 0 && (extent == &spec_.k ? stop == end : *stop == 'x'),
                  fmt::format("--random takes MxNxK, such as 512x512x512, not '{}'", text));
    next = stop + 1;
  }
  spec_.a.column_major = request_.transpose_a;
  spec_.b.column_major = request_.transpose_b;
  spec_.batch = request_.groups.value_or(request_.depth_groups.value_or(request_.batch.value_or(1)));
  refuse_unless(spec_.batch >= 1,
                fmt::format("--batch, --groups and --depth-groups take 1 or more, not {}", spec_.batch));
  output_shape_ = {spec_.m, spec_.n};
  if (request_.batch || request_.depth_groups) output_shape_.insert(output_shape_.begin(), spec_.batch);
  if (request_.groups || request_.depth_groups) {
    spec_.grouping = request_.groups ? TILEWRIGHT_GROUP_ROWS : TILEWRIGHT_GROUP_DEPTH;
    spec_.offsets = harness::deal_to_groups(request_.groups ? spec_.m : spec_.k, spec_.batch, request_.seed);
  }
}

void GemmInputs::take_file_shapes() {
  open(Role::a, request_.a, request_.transpose_a);
  open(Role::b, request_.b, request_.transpose_b);
  const Source &a = *source(Role::a), &b = *source(Role::b);
  const std::string both = describe(a) + " and " + describe(b);
  if (a.view.columns != b.view.rows) {
    const char* flag = a.view.columns == b.view.columns ? "b" : a.view.rows == b.view.rows ? "a" : nullptr;
    throw UsageError(
        fmt::format("{}, so K is {} for A but {} for B{}", both, a.view.columns, b.view.rows,
                    flag == nullptr ? "" : fmt::format("; --transpose-{} would change that", flag)));
  }
  spec_.m = a.view.rows;
  spec_.n = b.view.columns;
  spec_.k = a.view.columns;
  // Each operand keeps its file's orientation, and so reaches the kernel as the user's own would.
  spec_.a.column_major = rank_of(a) > 1 && a.view.matrix.row_stride < a.view.matrix.column_stride;
  spec_.b.column_major = rank_of(b) == 1 || b.view.matrix.row_stride < b.view.matrix.column_stride;
  refuse_unless(rank_of(b) > 1 || spec_.activation != TILEWRIGHT_SWIGLU,
                describe(b) + ", but swiglu needs a matrix");

  if (!request_.offsets.empty()) {
    refuse_unless(rank_of(a) == 2 && rank_of(b) >= 2,
                  both + ", but --offsets needs A as (M,K) and B as (G,K,N) or (K,N)");
    spec_.grouping = rank_of(b) == 3 ? TILEWRIGHT_GROUP_ROWS : TILEWRIGHT_GROUP_DEPTH;
    take_offsets(request_.offsets);
    if (spec_.grouping == TILEWRIGHT_GROUP_DEPTH) output_shape_.push_back(spec_.batch);
  } else {
    refuse_unless(a.view.count == b.view.count || a.view.count == 1 || b.view.count == 1,
                  both + ", so their batches differ");
    spec_.batch = a.view.count == 1 ? b.view.count : a.view.count;
    spec_.a.broadcast = a.view.count == 1;
    spec_.b.broadcast = b.view.count == 1;
    if (rank_of(a) == 3 || rank_of(b) == 3) output_shape_.push_back(spec_.batch);
  }
  if (rank_of(a) > 1) output_shape_.push_back(spec_.m);
  if (rank_of(b) > 1) output_shape_.push_back(spec_.n);
}

void GemmInputs::take_offsets(const std::string& name) {
  const Source offsets{name, io::read_array(name), {}};
  refuse_unless(rank_of(offsets) == 1, describe(offsets) + ", but offsets are a vector");
  const bool by_rows = spec_.grouping == TILEWRIGHT_GROUP_ROWS;
  spec_.batch = offsets.file.array.shape[0];
  refuse_unless(!by_rows || spec_.batch == source(Role::b)->view.count,
                describe(offsets) + " and " + describe(*source(Role::b)) + ", so their groups differ");
  const int64_t extent = std::min<int64_t>(by_rows ? spec_.m : spec_.k, INT32_MAX);
  double previous = 0;
  for (int64_t group = 0; group < spec_.batch; ++group) {
    const double end = offsets.file.array[group];
    if (end != std::floor(end) || end < previous || end > static_cast<double>(extent)) {
      throw UsageError(fmt::format("{}: offset {} is {}; it must be a whole number from {} to {}", name,
                                   group, end, previous, extent));
    }
    spec_.offsets.push_back(static_cast<int32_t>(previous = end));
  }
}

// Without a file of scales, a narrow operand is quantised as by tilewright_quantize. The steps are the same,
// and in f32, so that ties fall the same way.
void GemmInputs::load_operand(const harness::Operands& operands, Role role) const {
  const bool is_a = role == Role::a;
  const Role scale_role = is_a ? Role::scale_a : Role::scale_b,
             tensor_role = is_a ? Role::tensor_scale_a : Role::tensor_scale_b;
  const View target = operands.view(role), scales = operands.view(scale_role),
             whole = operands.view(tensor_role);
  const int32_t type = target.matrix.type;
  const bool derived = scales.count > 0 && !source(scale_role);
  const auto scale_index = [&](Index at) {
    return (is_a ? harness::row_scale_index : harness::column_scale_index)(spec_.scaling, at);
  };
  const auto tensor_scale = [&](Index at) {
    return static_cast<float>(harness::tensor_scale(whole.matrix, at.matrix));
  };
  const bool quantised = derived && harness::is_narrow(type),
             f32_scales = scales.matrix.type == TILEWRIGHT_F32;
  const auto largest = [](int32_t of) { return static_cast<float>(harness::largest_of(of)); };
  if (whole.count > 0 && !source(tensor_role)) {
    const bool needed = derived && scales.matrix.type != TILEWRIGHT_UE8M0;
    derive_scales(
        *source(role), target, whole,
        [](Index at) {
          return Index{at.matrix, 0, 0};
        },
        [&](float amax, Index) {
          const float scale = needed ? amax / largest(type) / largest(scales.matrix.type) : 1;
          return scale > 0 ? scale : 1;
        });
  }
  if (derived) {
    derive_scales(*source(role), target, scales, scale_index, [&](float amax, Index at) {
      if (!quantised) return 1.0F;
      return f32_scales ? std::max(amax, 1e-4F) * (1 / largest(type))
                        : amax / largest(type) / tensor_scale(at);
    });
  }
  if (!quantised) return convert(*source(role), target);
  convert(*source(role), target, true, [&](double given, Index at) {
    const auto value = static_cast<float>(given);
    const float scale = static_cast<float>(harness::load(scales.matrix, scale_index(at))) * tensor_scale(at);
    if (f32_scales) return value * (1 / scale);
    return scale == 0 && std::isfinite(value) ? 0 : value / scale;
  });
}

harness::Operands GemmInputs::load() const {
  harness::Operands operands(spec_);
  if (!request_.random.empty()) operands.fill_random(request_.seed);
  for (const Role role : harness::all_roles) {
    if (!source(role)) continue;
    if (role == Role::a || role == Role::b) {
      load_operand(operands, role);
    } else {
      convert(*source(role), operands.view(role));
    }
  }

  // The library leaves rows of no group untouched. In a file they are zero.
  if (spec_.grouping == TILEWRIGHT_GROUP_ROWS) {
    for (const Role role : {Role::d, Role::scale_d}) {
      if (role == Role::scale_d && spec_.output_scaling != TILEWRIGHT_SCALE_BLOCK128) continue;
      const View view = operands.view(role);
      for (int64_t row = spec_.offsets.empty() ? 0 : spec_.offsets.back(); row < view.rows; ++row) {
        for (int64_t column = 0; column < view.columns; ++column)
          harness::store(view.matrix, {0, row, column}, 0);
      }
    }
  }
  return operands;
}

void save(const std::string& name, const View& view, const io::Shape& shape) {
  const io::Element native = file_element(view.matrix.type);
  const int32_t type =
      native != io::Element::f32 && io::can_store(name, native) ? view.matrix.type : TILEWRIGHT_F32;
  const harness::Buffer buffer(harness::Memory::host, harness::size_of(view) * harness::bytes_of(type));
  const tilewright_matrix packed{buffer.data(), view.columns, 1, view.rows * view.columns, type};
  harness::for_each_element(view, [&](int64_t number) {
    const Index at = harness::index_of(view, number);
    harness::store(packed, at, harness::load(view.matrix, at));
  });
  io::write_array(name, {file_element(type), shape, {buffer.data(), buffer.size()}});
}

}  // namespace tilewright::cli
