// The functions behind tilewright.Weight.
#pragma once

#include <tilewright/linear.hpp>

#include "library.hpp"

namespace tilewright::python {

// From a WeightLayout of _weight.py, and the bytes that it describes.
Weight read_weight(nb::handle layout, const Array& data);

// `dense` is contiguous.
void dequantize(const Weight& weight, const Array& dense, nb::handle arch, void* stream);

void bind_weights(nb::module_& module);

}  // namespace tilewright::python
