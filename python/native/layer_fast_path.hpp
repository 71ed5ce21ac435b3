// The fast path of linear, mlp and experts, and of the operators in their backward passes.
//
// Each function takes the arguments of its operator in a tuple. It returns the result, or None to decline the
// call, as in fast_path.hpp. The three layers also record their gradients. Unless a call `is_prepared`, they
// hand it to layer_dispatch.py if autocast or a trained norm applies, and that calls them again.
#pragma once

#include "array.hpp"

namespace tilewright::python {

void bind_layer_fast_path(nb::module_& module);

}  // namespace tilewright::python
