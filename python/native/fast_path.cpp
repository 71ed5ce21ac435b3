#include "fast_path.hpp"

#include "gemm_call.hpp"
#include "layer_call.hpp"
#include "torch.hpp"

namespace tilewright::python {
namespace {

// The precision of a call, with "pytorch" replaced by what PyTorch's settings ask for at this moment.
nb::object precision_of(Fields call, const Array& a) {
  const nb::handle given = call[field::precision];
  if (read_text("precision", given) != "pytorch") return nb::borrow(given);
  if (a.type != TILEWRIGHT_F32) return nb::none();
  nb::object setting = torch->fp32_precision();
  if (read_text("fp32_precision", setting) != "tf32") return nb::none();
  return setting;
}

void launch(GemmCall& gemm, int device, nb::handle overwritten = {}) {
  Array scratch;
  const std::size_t bytes = gemm.cached_workspace_bytes();
  const nb::object workspace = allocate_workspace(bytes, device, scratch);
  if (overwritten) torch->mark_written(nb::make_tuple(overwritten));
  gemm.run(bytes > 0 ? scratch.data : GemmCall::no_bytes(), bytes, current_stream(device));
}

// Throws TypeError or ValueError only before a launch, or for a call that the operator refuses too.
nb::object multiply(Fields call, Inputs& inputs, Array& out) {
  const int device = inputs[field::a].device;
  if (!is_current(device)) return nb::none();
  std::int32_t out_type = out.type;
  if (const nb::handle given = call[field::out_dtype]; !given.is_none()) {
    out_type = type_of_dtype(given);
    if (out_type == 0) return nb::none();
  }
  nb::object result = nb::borrow(call[field::out]);
  GemmCall gemm(inputs, call, out_type, precision_of(call, inputs[field::a]));
  const bool fresh = !out;
  if (fresh) {
    result = allocate(gemm.shape(), gemm.type(), device, out);
    if (gemm.leaves_rows()) result.attr(torch->zero)();
  }
  gemm.set_output(out);
  launch(gemm, device, fresh ? nb::handle() : result);
  return result;
}

// What the fast path does in place of the dispatcher, besides the launch.
struct Duties {
  bool is_eager = false;  // record the gradient, and decline under modes and transforms
  bool casts = false;     // apply autocast
  bool is_layer = false;  // decline what torch.nn.functional.linear would compute differently
};

// True if the library gives for these operands what torch.nn.functional.linear does.
bool is_linear(const Inputs& inputs) {
  const Array &a = inputs[field::a], &weight = inputs[field::b], &bias = inputs[field::bias];
  return is_wide(a.type) && a.type == weight.type && weight.shape.rank == 2 && bias.shape.rank <= 1;
}

nb::object attempt(const nb::tuple& fields, Duties duties) {
  const Fields call(fields, field::count);
  if (torch == nullptr || !is_plain(call[field::a])) return nb::none();
  if (duties.is_eager && is_watched()) return nb::none();
  Inputs inputs;
  Array out;
  if (!view_arguments(field::array_names, call, inputs)) return nb::none();
  if (!inputs[field::b] || !view_argument("out", call[field::out], out)) return nb::none();
  if (duties.is_layer && inputs[field::a].device == host && call[field::arch].is_none()) return nb::none();

  const bool casts = duties.casts && !out && is_set(torch->is_autocasting());
  const bool records = duties.is_eager && needs_gradient(call, inputs.size(), call[field::out]);
  if ((casts || records) && (out || is_set(torch->is_transforming()))) return nb::none();
  if (casts) {
    duties.casts = false;
    return attempt(nb::cast<nb::tuple>(torch->autocast(fields)), duties);
  }
  if (duties.is_layer && !is_linear(inputs)) return nb::none();
  nb::object result = unless_refused([&] { return multiply(call, inputs, out); });
  if (!records || result.is_none()) return result;
  return torch->record(call[field::a], call[field::b], call[field::c], call[field::bias],
                       nb::make_tuple(fields, result, result));
}

// The array with all axes but its last joined into one.
Array as_matrix(Array array) {
  std::int64_t rows = 0;
  const tilewright_matrix matrix = rows_of(array, &rows);
  array.shape = axes_of(rows, array.shape[-1]);
  array.strides = axes_of(matrix.row_stride, matrix.column_stride);
  return array;
}

Array transposed(Array matrix) {
  matrix.transpose();
  return matrix;
}

// The GEMMs of one backward pass, whose operands and results are all matrices of one type.
class BackwardGemms {
 public:
  BackwardGemms(const Array& grad, Fields settings)
      : grad_(as_matrix(grad)),
        b_transposed_(settings[4].ptr() == Py_True),
        fields_(nb::steal<nb::tuple>(PyTuple_New(field::count))) {
    if (!fields_.is_valid()) throw nb::python_error();
    std::array<nb::handle, field::count> all;
    all.fill(nb::none());
    all[field::alpha] = settings[0], all[field::precision] = settings[1];
    all[field::batch_invariant] = settings[2], all[field::arch] = settings[3];
    for (int i = 0; i < field::count; ++i) PyTuple_SetItem(fields_.ptr(), i, all[i].inc_ref().ptr());
  }

  nb::object for_a(const Array& b, const nb::tuple& a_shape) const {
    Axes shape;
    for (const nb::handle extent : a_shape) shape.push(nb::cast<std::int64_t>(extent));
    Array out;
    nb::object result = allocate(shape, grad_.type, grad_.device, out);
    multiply(grad_, b_transposed_ ? b : transposed(b), as_matrix(out));
    return result;
  }

  // The gradient is laid out like b, because autograd would otherwise copy it.
  nb::object for_b(const Array& a, nb::handle b_strides) const {
    const bool is_column_major = !b_strides.is_none() && nb::cast<std::int64_t>(b_strides[0]) == 1 &&
                                 nb::cast<std::int64_t>(b_strides[1]) != 1;
    const bool is_k_contiguous = is_column_major != b_transposed_;
    const Array rows = as_matrix(a);
    const Array &left = is_k_contiguous ? grad_ : rows, &right = is_k_contiguous ? rows : grad_;
    const std::int64_t m = left.shape[1], n = right.shape[1];
    Array out;
    nb::object result = is_column_major ? allocate(axes_of(n, m), axes_of(1, std::max<std::int64_t>(n, 1)),
                                                   grad_.type, grad_.device, out)
                                        : allocate(axes_of(m, n), grad_.type, grad_.device, out);
    multiply(transposed(left), right, is_column_major ? transposed(out) : out);
    return result;
  }

 private:
  void multiply(const Array& a, const Array& b, const Array& out) const {
    const Fields call(fields_, field::count);
    Inputs inputs;
    inputs[field::a] = a, inputs[field::b] = b;
    GemmCall gemm(inputs, call, out.type, precision_of(call, a));
    gemm.set_output(out);
    launch(gemm, a.device);
  }

  Array grad_;
  bool b_transposed_;
  nb::tuple fields_;
};

}  // namespace

nb::object fast_matmul(const nb::tuple& fields) { return attempt(fields, {.is_eager = true, .casts = true}); }

nb::object fast_linear(const nb::tuple& fields) {
  return attempt(fields, {.is_eager = true, .casts = true, .is_layer = true});
}

nb::object fast_gradients(const nb::tuple& tensors, const nb::tuple& a_shape, nb::handle b_strides,
                          const nb::tuple& settings) {
  static constexpr const char* names[] = {"the gradient", "a", "b"};
  const Fields given(tensors, std::size(names));
  std::array<Array, std::size(names)> arrays;
  if (!view_unrecorded(names, given, arrays) || (!b_strides.is_none() && nb::len(b_strides) != 2))
    return nb::none();
  const Array &grad = arrays[0], &a = arrays[1], &b = arrays[2];
  const auto fits = [&](const Array& array) { return !array || array.type == grad.type; };
  if (!is_wide(grad.type) || grad.shape.rank == 0 || !fits(a) || !fits(b)) return nb::none();
  return unless_refused([&] {
    const BackwardGemms gemms(grad, {settings, 5});
    const nb::object for_a = b ? gemms.for_a(b, a_shape) : nb::none();
    return nb::make_tuple(for_a, a ? gemms.for_b(a, b_strides) : nb::none());
  });
}

bool can_skip_dispatcher(const nb::list& tensors) {
  if (torch == nullptr || is_watched() || is_set(torch->is_transforming())) return false;
  for (const nb::handle tensor : tensors) {
    Array array;
    if (!view_argument("x", tensor, array)) return false;
  }
  return true;
}

nb::object launch_tensors(const nb::tuple& fields) { return attempt(fields, {}); }

}  // namespace tilewright::python
