// The fast path from PyTorch tensors to a launch, which bypasses the dispatcher.
//
// The functions that take `fields` receive a Call of _call.py and return its result, or None to decline it.
// They decline every invalid call, so that the registered operator reports the error.
#pragma once

#include "array.hpp"

namespace tilewright::python {

// An eager call of matmul. Applies autocast and records the gradient. Declines if a mode, a tracer, a
// transform or the profiler has to see the operator.
nb::object fast_matmul(const nb::tuple& fields);

// The same for a linear layer. Also declines host tensors without an arch, and a weight that is not a matrix
// of the input's floating-point type.
nb::object fast_linear(const nb::tuple& fields);

// The backward pass of alpha a b, where b is one matrix. `tensors` are the result's gradient, a and b, and
// `settings` are the fields alpha, precision, batch_invariant, arch and b_transposed. Returns the gradients
// of a and of b; each is None if the other operand is. That of b has the order of `b_strides`, or is
// row-major if they are None. Declines if the gradients have to be recorded themselves.
nb::object fast_gradients(const nb::tuple& tensors, const nb::tuple& a_shape, nb::handle b_strides,
                          const nb::tuple& settings);

// Whether the fast path's conditions hold for these tensors. quantize and dequantize then skip their
// operator.
bool can_skip_dispatcher(const nb::list& tensors);

// Only the launch. The operator's kernel calls this after the dispatcher has handled everything else.
nb::object launch_tensors(const nb::tuple& fields);

}  // namespace tilewright::python
