"""Implements quantize and dequantize for a given framework. _quantize.py documents their arguments.

Both work with K as the last axis, so they use transposed views for side "b". That also leaves a quantized `b`
and its scales contiguous along K, which is how the tensor cores read them.
"""

from typing import Any, Literal

from ._call import Packed, Scaling, open_packed, open_scales
from ._framework import Conversion, Framework, Spec, transposed
from ._types import PACKED_BITS, type_name

Side = Literal["a", "b"]

_WIDE = ("bf16", "f16", "f32")
_FP8 = ("e4m3", "e5m2")
_BYTE_SCALES = ("ue8m0", "ue4m3", "ue5m3")
# For each scaling: the elements of K that share a scale (None means all), the default element type, and the
# default scale type.
_SCALINGS = {
    "tensor": (None, "e4m3", "f32"),
    "row": (None, "e4m3", "f32"),
    "block128": (128, "e4m3", "f32"),
    "block1x128": (128, "e4m3", "f32"),
    "mx": (32, "e4m3", "ue8m0"),
    "nvfp4": (16, "e2m1", "ue4m3"),
}


def _check_call(x: Any, scaling: object, side: object) -> None:
    if not isinstance(scaling, str) or scaling not in _SCALINGS:
        raise ValueError(f"scaling = {scaling!r}; it must be one of {', '.join(_SCALINGS)}")
    if side not in ("a", "b"):
        raise ValueError(f"side = {side!r}; it must be 'a' or 'b'")
    if x.ndim < 2:
        raise ValueError(f"x has shape {tuple(x.shape)}; it must be a matrix or a batch of them")


def _one_of(what: str, name: str, names: tuple[str, ...]) -> str:
    if name not in names:
        raise TypeError(f"{what} is {name}; here it must be one of {', '.join(names)}")
    return name


def _scales_shape(shape: tuple[int, ...], scaling: str, side: str) -> tuple[int, ...]:
    *batch, rows, k = shape
    if scaling == "tensor":
        rows = 1
    elif scaling == "block128" and side == "b":
        rows = (rows + 127) // 128
    block = _SCALINGS[scaling][0]
    return (*batch, rows, 1 if block is None else (k + block - 1) // block)


def _turned(array: Any, side: str) -> Any:
    return transposed(array) if side == "b" else array


def quantize_with(
    framework: Framework,
    x: Any,
    scaling: Scaling,
    side: Side,
    dtype: object,
    scale_dtype: object,
    arch: str | None,
) -> tuple[Any, Any]:
    wide = framework.accept("x", x, x)
    _check_call(wide, scaling, side)
    _one_of("the dtype of x", type_name("x", wide.dtype), _WIDE)
    _, usual, usual_scale = _SCALINGS[scaling]
    in_bytes = usual_scale != "f32"
    element = usual if dtype is None else type_name("dtype", dtype)
    _one_of("dtype", element, (*_FP8, *PACKED_BITS) if in_bytes else _FP8)
    scale = usual_scale if scale_dtype is None else type_name("scale_dtype", scale_dtype)
    scale = _one_of(
        "scale_dtype", "ue4m3" if scale == "e4m3" else scale, _BYTE_SCALES if in_bytes else ("f32",)
    )

    wide = _turned(wide, side)
    *outer, k = wide.shape
    bits = PACKED_BITS.get(element, 8)
    if k * bits % 8 != 0:
        raise ValueError(f"x has K = {k}, which in {element} is no whole number of bytes")
    stored_scale = "e4m3" if scale == "ue4m3" else scale  # frameworks have only the signed type
    format = None if framework.has_type(element) else element
    scale_format = None if framework.has_type(stored_scale) else scale
    specs = [
        Spec((*outer, k * bits // 8), "uint8" if format else element),
        Spec(_scales_shape(tuple(wide.shape), scaling, side), "uint8" if scale_format else stored_scale),
    ]
    if scale in ("ue4m3", "ue5m3"):
        specs.append(Spec((*outer[:-1], 1, 1), "f32"))
    outputs = framework.convert(Conversion(False, scaling, side, format, scale_format, arch), [wide], specs)

    data, scales, *tensor_scale = [framework.deliver(_turned(output, side), x) for output in outputs]
    if format:
        data = framework.typed(data, format)
    if scale_format:
        scales = Packed(scales, scale_format)
    return data, (scales, tensor_scale[0]) if tensor_scale else scales


def dequantize_with(
    framework: Framework, x: Any, scales: Any, scaling: Scaling, side: Side, dtype: object, arch: str | None
) -> Any:
    first, format = open_packed(x)
    narrow = framework.accept("x", first, first)
    _check_call(narrow, scaling, side)
    result_type = _one_of("dtype", type_name("dtype", dtype), _WIDE)
    block_scales, tensor_scale, scale_format = open_scales("scales", scales)

    narrow = _turned(narrow, side)
    element = _one_of(
        "the dtype of x", format or type_name("x", narrow.dtype), (*_FP8, *PACKED_BITS, "uint8")
    )
    if element not in _FP8:
        narrow, format = framework.as_packed_bytes("x", narrow, format)
    bits = 8 if element in _FP8 else PACKED_BITS.get(element, 4)
    shape = (*narrow.shape[:-1], narrow.shape[-1] * 8 // bits)

    def checked(name: str, given: Any, wanted: tuple[int, ...]) -> Any:
        array = _turned(framework.accept(name, given, first), side)
        if array.ndim < 2 and tuple(array.shape) == (1,) * array.ndim:
            array = array.reshape(1, 1)
        if tuple(array.shape[-2:]) != wanted[-2:]:
            rows, columns = wanted[-2:] if side == "a" else wanted[:-3:-1]
            found = tuple(_turned(array, side).shape)
            raise ValueError(f"{name} has shape {found}; this scaling needs ({rows}, {columns})")
        return array

    inputs = [narrow, checked("scales", block_scales, _scales_shape(shape, scaling, side))]
    if tensor_scale is not None:
        inputs.append(checked("scales[1]", tensor_scale, (1, 1)))
    conversion = Conversion(True, scaling, side, format, scale_format, arch)
    (wide,) = framework.convert(conversion, inputs, [Spec(shape, result_type)])
    return framework.deliver(_turned(wide, side), first)
