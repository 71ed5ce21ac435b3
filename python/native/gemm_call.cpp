#include "gemm_call.hpp"

#include <algorithm>
#include <cstring>

#include "diagnosis.hpp"
#include "workspace_cache.hpp"

namespace tilewright::python {
namespace {

using Rows = Batch::Rows;

std::int32_t usual_result_type(const tilewright_gemm_problem& p) {
  if (p.a.type == TILEWRIGHT_INT8 && p.scaling == TILEWRIGHT_UNSCALED) return TILEWRIGHT_INT32;
  return p.a.type == TILEWRIGHT_F16 || p.a.type == TILEWRIGHT_F32 ? p.a.type : TILEWRIGHT_BF16;
}

bool has_one_element(const Array& array) {
  return std::ranges::all_of(array.shape.all(), [](std::int64_t extent) { return extent == 1; });
}

bool is_same_view(const Array& one, const Array& other) {
  return one.data == other.data && std::ranges::equal(one.shape.all(), other.shape.all()) &&
         std::ranges::equal(one.strides.all(), other.strides.all());
}

}  // namespace

GemmCall::GemmCall(Inputs& inputs, Fields call, std::int32_t out_type, nb::handle precision)
    : inputs_(inputs),
      options_(inputs[field::a], call[field::arch]),
      type_argument_(out_type != 0 && call[field::out_dtype].is_none() ? "out.dtype" : "out_dtype") {
  auto& [a, b, c, bias, scale_a, scale_b, tensor_scale_a, tensor_scale_b, offsets] = inputs;
  read_settings(call, static_cast<bool>(c), precision);
  for (const Array& array : inputs) require_same_device(array, a);
  for (const Array* scales : {&scale_a, &scale_b}) {
    if (*scales && problem_.scaling == TILEWRIGHT_UNSCALED)
      wrong_value("{} is given, but scaling is None", scales->name);
  }
  settle_operand_type(a, problem_.scaling, call[field::a_format]);
  settle_operand_type(b, problem_.scaling, call[field::b_format]);
  check_operand_types(a, b);
  check_presence(inputs);
  settle_scale_type(scale_a, problem_.scaling, call[field::scale_format]);
  settle_scale_type(scale_b, problem_.scaling, call[field::scale_format]);
  if (call[field::b_transposed].ptr() == Py_True && b.shape.rank >= 2) b.transpose();

  add_operands(a, b, offsets);
  add_addends(c, bias);
  if (problem_.activation == TILEWRIGHT_SWIGLU) {
    if (problem_.n % 2 != 0)
      wrong_value("activation = 'swiglu' pairs two halves, but b has {} columns", problem_.n);
    shape_[-1] /= 2;
  }
  if (scale_a) add_scales(scale_a, true);
  if (scale_b) add_scales(scale_b, false);
  if (tensor_scale_a) add_tensor_scale(tensor_scale_a, true);
  if (tensor_scale_b) add_tensor_scale(tensor_scale_b, false);
  if (out_type == plain_bytes)
    wrong_type("{} = uint8; it must be a floating-point type, or int32", type_argument_);
  problem_.d.type = out_type != 0 ? out_type : usual_result_type(problem_);
}

void GemmCall::read_settings(Fields call, bool has_c, nb::handle precision) {
  problem_.alpha = read_number("alpha", call[field::alpha]);
  problem_.beta = has_c ? 1 : 0;
  if (!call[field::beta].is_none()) problem_.beta = read_number("beta", call[field::beta]);
  problem_.activation = read_activation(call[field::activation]);
  problem_.scaling = read_scaling(call[field::scaling]);
  problem_.precision = read_precision(precision);
  const nb::handle invariant = call[field::batch_invariant];
  if (!nb::isinstance<nb::bool_>(invariant))
    wrong_type("batch_invariant must be a bool, not {}", nb::inst_name(invariant).c_str());
  problem_.batch_invariant = invariant.ptr() == Py_True ? 1 : 0;
}

// The operand types decide which scales a call needs, so a wrong type is reported before a missing scale.
void GemmCall::check_operand_types(const Array& a, const Array& b) const {
  if (problem_.scaling == TILEWRIGHT_UNSCALED) return;
  if (problem_.scaling == TILEWRIGHT_SCALE_BLOCK128 || problem_.scaling == TILEWRIGHT_SCALE_BLOCK1X128) {
    for (const Array* operand : {&a, &b}) {
      if (!is_fp8(operand->type))
        wrong_type("{} has dtype {}; scaling '{}' needs FP8", operand->name, type_name(operand->type),
                   scaling_names[problem_.scaling - 1]);
    }
  }
  if (has_byte_scales(problem_.scaling) && !is_narrow(b.type))
    wrong_type("b has dtype {}; scalings 'mx' and 'nvfp4' need FP8, FP6 or FP4", type_name(b.type));
  if (is_narrow(b.type) && !is_narrow(a.type) && a.type != TILEWRIGHT_BF16) {
    wrong_type("a has dtype {}; beside a b in {} it must be bfloat16, or be quantized too", type_name(a.type),
               type_name(b.type));
  }
}

void GemmCall::check_presence(const Inputs& inputs) const {
  if (problem_.beta != 0 && !inputs[field::c]) wrong_value("beta = {} needs c", problem_.beta);
  const bool bare_a = has_byte_scales(problem_.scaling) && inputs[field::a].type == TILEWRIGHT_BF16;
  if (bare_a && inputs[field::scale_a])
    wrong_value("scale_a is given, but beside a narrow b, a bfloat16 a has none");
  for (const field::Index scales : {field::scale_a, field::scale_b}) {
    if (problem_.scaling != TILEWRIGHT_UNSCALED && !inputs[scales] && !(scales == field::scale_a && bare_a))
      wrong_value("scaling is given, but {} is None", field::array_names[scales]);
  }
}

// Leaves in shape_ the shape of the result, before SwiGLU halves its columns.
void GemmCall::add_operands(Array& a, Array& b, const Array& offsets) {
  for (const Array* operand : {&a, &b}) {
    if (operand->shape.rank == 0) wrong_value("{} is a scalar; it needs at least one axis", operand->name);
  }
  a_is_vector_ = a.shape.rank == 1;
  b_is_vector_ = b.shape.rank == 1;
  a.unpack(-1);
  b.unpack(b_is_vector_ ? -1 : -2);
  const auto mismatch = [&](const char* what) {
    const bool packed = bits_of(a.type) < 8 || bits_of(b.type) < 8;
    wrong_value("a has shape {} and b has shape {}{}: {}", shape_text(a.shape), shape_text(b.shape),
                packed ? ", counting the elements that are packed along K" : "", what);
  };
  if (a.shape[-1] != b.shape[b_is_vector_ ? -1 : -2]) mismatch("they must be (..., M, K) and (..., K, N)");
  if (offsets) {
    add_groups(a, b, offsets);
  } else if (!batch_.broadcast_with(a) || !batch_.broadcast_with(b)) {
    mismatch("their batches do not broadcast");
  }
  if (a_is_vector_) a.insert_axis(-2);
  if (b_is_vector_) b.insert_axis(-1);
  problem_.m = a.shape[-2];
  problem_.k = a.shape[-1];
  problem_.n = b.shape[-1];
  batch_.add(a, Rows::own, problem_.a);
  batch_.add(b, Rows::shared, problem_.b);
  if (!leaves_rows()) shape_ = batch_.shape();
  if (!a_is_vector_) shape_.push(problem_.m);
  if (!b_is_vector_) shape_.push(problem_.n);
}

void GemmCall::add_groups(const Array& a, const Array& b, const Array& offsets) {
  if (offsets.type != TILEWRIGHT_INT32)
    wrong_type("offsets has dtype {}; it must be int32", type_name(offsets.type));
  if (offsets.shape.rank != 1)
    wrong_value("offsets has shape {}; it must have one axis", shape_text(offsets.shape));
  const std::int64_t groups = offsets.shape[0];
  if (groups > 1 && offsets.strides[0] != 1) wrong_value("offsets must be contiguous");
  if (a.shape.rank != 2 || (b.shape.rank != 2 && (b.shape.rank != 3 || b.shape[0] != groups))) {
    wrong_value(
        "offsets has {0} groups, so a must be (M, K), and b ({0}, K, N) or (K, N); they are {1} and {2}",
        groups, shape_text(a.shape), shape_text(b.shape));
  }
  problem_.grouping = b.shape.rank == 3 ? TILEWRIGHT_GROUP_ROWS : TILEWRIGHT_GROUP_DEPTH;
  problem_.offsets = reinterpret_cast<const std::int32_t*>(offsets.data);
  Array stack = offsets;  // (G, 1, 1)
  stack.insert_axis(-1);
  stack.insert_axis(-1);
  batch_.broadcast_with(stack);
}

void GemmCall::add_addends(Array& c, Array& bias) {
  for (const Array* addend : {&c, &bias}) {
    if (*addend && addend->type == plain_bytes) wrong_type("{} has dtype uint8", addend->name);
  }
  if (c) {
    bool fits = c.shape.rank <= shape_.rank;
    for (int axis = -1; fits && axis >= -c.shape.rank; --axis)
      fits = c.shape[axis] == 1 || c.shape[axis] == shape_[axis];
    if (!fits)
      wrong_value("c has shape {}, which does not broadcast to {}", shape_text(c.shape), shape_text(shape_));
    if (b_is_vector_) c.insert_axis(-1);
    if (a_is_vector_ && c.shape.rank > 0) c.insert_axis(-2);
    if (problem_.beta != 0) batch_.add(c, Rows::own, problem_.c);
  }
  if (!bias) return;
  if (bias.shape.rank == 0 || bias.shape[-1] != problem_.n)
    wrong_value("bias has shape {}; it must be (..., {})", shape_text(bias.shape), problem_.n);
  // A bias with as many axes as the result may already have a row axis of extent 1.
  if (bias.shape.rank < batch_.shape().rank + 2 || bias.shape[-2] != 1) bias.insert_axis(-2);
  batch_.add(bias, Rows::shared, problem_.bias);
}

void GemmCall::require_single(const Array& array) const {
  if (problem_.grouping != TILEWRIGHT_UNGROUPED && array.shape.rank > 2)
    wrong_value("{} has shape {}; like its operand, it must be one matrix for all groups", array.name,
                shape_text(array.shape));
}

void GemmCall::add_scales(Array& scales, bool of_a) {
  const bool for_tensor = problem_.scaling == TILEWRIGHT_SCALE_TENSOR;
  if (scales.shape.rank == 1 && (of_a ? a_is_vector_ : b_is_vector_)) scales.insert_axis(of_a ? -2 : -1);
  while (for_tensor && scales.shape.rank < 2 && has_one_element(scales)) scales.insert_axis(-1);
  if (scales.shape.rank < 2) {
    wrong_value("{} has shape {}; scales are matrices oriented like their operand, such as {}", scales.name,
                shape_text(scales.shape), of_a ? "(M, 1)" : "(1, N)");
  }
  if (of_a || !leaves_rows()) require_single(scales);
  if (of_a && !for_tensor && scales.shape[-2] != problem_.m)
    wrong_value("scale_a has shape {}, but a has {} rows", shape_text(scales.shape), problem_.m);
  tilewright_scales& target = of_a ? problem_.scale_a : problem_.scale_b;
  target.rows = scales.shape[-2];
  target.columns = scales.shape[-1];
  batch_.add(scales, of_a && !for_tensor ? Rows::own : Rows::shared, target.matrix);
}

void GemmCall::add_tensor_scale(const Array& scale, bool of_a) {
  if (!has_byte_scales(problem_.scaling)) wrong_value("{} needs scaling 'mx' or 'nvfp4'", scale.name);
  check_tensor_scale_type(scale);
  if (!has_one_element(scale) && (scale.shape.rank < 2 || scale.shape[-1] != 1 || scale.shape[-2] != 1))
    wrong_value("{} has shape {}; it must be (..., 1, 1)", scale.name, shape_text(scale.shape));
  if (of_a || !leaves_rows()) require_single(scale);
  batch_.add(scale, Rows::shared, of_a ? problem_.tensor_scale_a : problem_.tensor_scale_b);
}

void GemmCall::set_output(const Array& given) {
  Array& out = out_ = given;
  require_same_device(out, inputs_[field::a]);
  if (!std::ranges::equal(out.shape.all(), shape_.all()))
    wrong_value("out has shape {}, but the result has {}", shape_text(out.shape), shape_text(shape_));
  if (out.type != type())
    wrong_type("out has dtype {}, but out_dtype is {}", type_name(out.type), type_name(type()));
  if (b_is_vector_) out.insert_axis(-1);
  if (a_is_vector_) out.insert_axis(-2);
  batch_.add(out, Rows::own, problem_.d);
  if (problem_.grouping == TILEWRIGHT_UNGROUPED) {
    problem_.m = batch_.fold_into_rows(problem_.m);
    if (problem_.scaling > TILEWRIGHT_SCALE_TENSOR) problem_.scale_a.rows = problem_.m;
  }
  problem_.batch = batch_.settle();
  if (batch_.takes_one_call()) return;

  // The library detects overlaps only within one call, and this batch takes several.
  check_output_strides();
  if (const Array* input = input_overlapping_output())
    wrong_value("out is written, and overlaps {}", input->name);
}

void GemmCall::check_output_strides() const {
  for (int axis = 0; axis < out_.shape.rank; ++axis) {
    if (out_.shape[axis] > 1 && out_.strides[axis] == 0 && out_.may_share_memory(out_))
      wrong_value("out has stride 0 along axis {}, so its elements overlap", axis);
  }
}

// The first input whose address range meets the output's, or null. `c` may be the output itself.
const Array* GemmCall::input_overlapping_output() const {
  for (const Array& input : inputs_) {
    const bool is_in_place_c = &input == &inputs_[field::c] && input && is_same_view(input, out_);
    if (input && !is_in_place_c && out_.may_share_memory(input)) return &input;
  }
  return nullptr;
}

std::size_t GemmCall::workspace_bytes() {
  std::size_t most = 0;
  batch_.for_each([&] {
    std::size_t bytes = 0;
    check(tilewright_gemm_workspace_size(&problem_, options_.get(), &bytes));
    most = std::max(most, bytes);
  });
  return most;
}

std::size_t GemmCall::cached_workspace_bytes() {
  if (!batch_.takes_one_call()) return workspace_bytes();
  tilewright_gemm_problem key;
  std::memcpy(&key, &problem_, sizeof key);
  forget_addresses({&key.a, &key.b, &key.c, &key.d, &key.bias, &key.scale_a.matrix, &key.scale_b.matrix,
                    &key.tensor_scale_a, &key.tensor_scale_b});
  key.offsets = nullptr;
  return cached_workspace_size(key, options_, [&] { return workspace_bytes(); });
}

void GemmCall::run(void* workspace, std::size_t bytes, void* stream) {
  options_->workspace = workspace;
  options_->workspace_bytes = bytes;
  options_->stream = stream;
  const nb::gil_scoped_release unlocked;  // the simulator takes long, and a full queue blocks a launch
  batch_.for_each([&] { check_launch(tilewright_gemm(&problem_, options_.get())); });
}

GemmPlan GemmCall::plan() {
  tilewright_gemm_plan first;
  tilewright_gemm_plan_init(&first);
  check(tilewright_gemm_query(&problem_, options_.get(), &first));
  GemmPlan plan{first.kernel, 0, 0, first.explanation};
  plan.workspace_bytes = workspace_bytes();
  batch_.for_each([&] { plan.estimated_microseconds += first.estimated_microseconds; });
  return plan;
}

void GemmCall::check(tilewright_status status) const {
  require(status, options_, [&] {
    diagnose(problem_, type_argument_);
    check_output_strides();
  });
}

// The workspace query has accepted the description of the problem, so a refused launch concerns its memory.
void GemmCall::check_launch(tilewright_status status) const {
  require(status, options_, [&] {
    const Array* input = input_overlapping_output();
    if (status == TILEWRIGHT_INVALID_ARGUMENT && input != nullptr) {
      wrong_value("out = {} is written, and overlaps {} = {}", fmt::ptr(out_.data), input->name,
                  fmt::ptr(input->data));
    }
  });
}

}  // namespace tilewright::python
