"""The arguments of a GEMM, in the order that the native code and PyTorch's operator share."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from ._imports import is_imported, torch_if_imported

Array = TypeVar("Array")
Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "swiglu"]
Scaling = Literal["tensor", "row", "block128", "block1x128", "mx", "nvfp4"]
Precision = Literal["tf32", "tf32x3", "fast", "pytorch"]


@dataclass(frozen=True)
class Packed(Generic[Array]):
    """Bytes that hold a type which their framework lacks, such as "e2m1", "e2m3", "e3m2" or "ue5m3".

    `data` is uint8, and oriented like the operand. Along K its elements lie without gaps, the first in the
    lowest bits, so an (M, K) matrix of FP6 has `data` of shape (M, 3 K / 4).
    """

    data: Array
    format: str


Scales: TypeAlias = Array | Packed[Array] | tuple[Array | Packed[Array], Array | float] | float


class Call(NamedTuple):
    """The arguments of one GEMM. python/native/gemm_call.hpp lists the same fields."""

    a: Any
    b: Any
    c: Any = None
    bias: Any = None
    scale_a: Any = None
    scale_b: Any = None
    tensor_scale_a: Any = None
    tensor_scale_b: Any = None
    offsets: Any = None
    out_dtype: Any = None
    alpha: float = 1.0
    beta: float | None = None  # None means 1 if c is given, and 0 otherwise
    activation: Activation | None = None
    scaling: Scaling | None = None
    precision: Precision | None = None
    batch_invariant: bool = False
    arch: str | None = None
    a_format: str | None = None
    b_format: str | None = None
    scale_format: str | None = None
    b_transposed: bool = False  # b is given as (..., N, K), like the weight of a linear layer
    out: Any = None

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self[:INPUTS]

    @property
    def operator_arguments(self) -> tuple[Any, ...]:
        """The arguments of torch.ops.tilewright.matmul, which are all fields but `out`."""
        return self[:-1]

    def oriented(self, axes: Sequence[Any]) -> tuple[Any, ...]:
        """Puts the shape or the strides of `b` in the order (..., K, N)."""
        return (*axes[:-2], axes[-1], axes[-2]) if self.b_transposed and len(axes) > 1 else tuple(axes)


# The names that error messages use for the arrays at the start of a Call.
INPUT_NAMES = ("a", "b", "c", "bias", "scale_a", "scale_b", "scale_a[1]", "scale_b[1]", "offsets")
INPUTS = len(INPUT_NAMES)


def open_packed(array: Any) -> tuple[Any, str | None]:
    return (array.data, array.format) if isinstance(array, Packed) else (array, None)


def open_scales(name: str, scales: Any) -> tuple[Any, Any, str | None]:
    """Returns the array of scales, the per-tensor scale if `scales` is a pair, and the scales' format."""
    if not isinstance(scales, tuple):
        scales = (scales, None)
    if len(scales) != 2:
        raise ValueError(
            f"{name} has {len(scales)} parts; it must be an array, or (block scales, tensor scale)"
        )
    array, format = open_packed(scales[0])
    return array, scales[1], format


def plain_number(name: str, value: Any) -> Any:
    """Refuses an array, even of one element: it would get no gradient, and could change before it is read."""
    if isinstance(value, (int, float)):
        return value
    if (torch := torch_if_imported()) and isinstance(value, (torch.SymInt, torch.SymFloat, torch.fx.Proxy)):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if is_imported("numpy"):
        import numpy

        if isinstance(value, numpy.generic) and numpy.can_cast(value.dtype, float):
            return float(value)
    instead = {"alpha": "multiply a by it instead, or ", "beta": "multiply c by it instead, or "}.get(
        name, ""
    )
    advice = f"; {instead}pass float({name})" if hasattr(value, "shape") else ""
    raise TypeError(f"{name} must be a number, not {type(value).__name__}{advice}")


def opened(call: Call) -> Call:
    """Spreads each pair of scales and each Packed over its fields, and makes alpha and beta plain numbers."""
    a, a_format = open_packed(call.a)
    b, b_format = open_packed(call.b)
    scale_a, tensor_scale_a, format_a = open_scales("scale_a", call.scale_a)
    scale_b, tensor_scale_b, format_b = open_scales("scale_b", call.scale_b)
    if scale_a is not None and scale_b is not None and format_a != format_b:
        raise TypeError("scale_a and scale_b must have the same format")
    arrays = (a, b, call.c, call.bias, scale_a, scale_b, tensor_scale_a, tensor_scale_b, call.offsets)
    alpha, beta = (
        plain_number("alpha", call.alpha),
        None if call.beta is None else plain_number("beta", call.beta),
    )
    settings = (call.out_dtype, alpha, beta, call.activation, call.scaling, call.precision)
    formats = (a_format, b_format, format_b or format_a)
    return Call(*arrays, *settings, call.batch_invariant, call.arch, *formats, call.b_transposed, call.out)


def with_inputs(call: Call, inputs: Any) -> Call:
    fields: tuple[Any, ...] = (*inputs, *call[INPUTS:])
    return Call(*fields)
