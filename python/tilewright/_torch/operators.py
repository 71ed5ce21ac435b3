"""Registers the operators of torch.ops.tilewright, which serve every call that the fast path declines."""

from typing import Any

import torch
from torch import Tensor

from .._call import INPUT_NAMES, Call
from .._framework import Conversion
from . import gradients, observers
from .autocast import cast_fields
from .tensors import PACKED, TENSORS, WIDE, refuse_unknown_types

# The fields of a Call, except `out`.
_GEMM = (
    "Tensor a, Tensor b, Tensor? c=None, Tensor? bias=None, Tensor? scale_a=None, Tensor? scale_b=None, "
    "Tensor? tensor_scale_a=None, Tensor? tensor_scale_b=None, Tensor? offsets=None, "
    # DTensor tells calls apart only by the settings from the first ScalarType or int on.
    "ScalarType? out_dtype=None, float alpha=1.0, float? beta=None, str? activation=None, str? scaling=None, "
    "str? precision=None, bool batch_invariant=False, str? arch=None, "
    "str? a_format=None, str? b_format=None, str? scale_format=None, bool b_transposed=False"
)
# The fields of a Conversion. Exported programs store these names, so `dequantizes` is called `widens` here.
_CONVERSION = "bool widens, str scaling, str side, str? format, str? scale_format, str? arch"

LIBRARY = torch.library.Library("tilewright", "DEF")  # type: ignore[no-untyped-call]


def define(schema: str, kernel: Any, fake: Any) -> None:
    name = LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))  # type: ignore[no-untyped-call]
    # The kernels also receive nested tensors, so that they can refuse them by the argument's name.
    for key in ("CompositeExplicitAutograd", "NestedTensorCPU", "NestedTensorCUDA"):
        LIBRARY.impl(name, kernel, key)  # type: ignore[no-untyped-call]
    # The kernels handle these views themselves. PyTorch's fallbacks fail on an operator that returns nothing.
    for key in ("Negative", "Conjugate"):
        LIBRARY.impl(name, torch.library.fallthrough_kernel, key)  # type: ignore[no-untyped-call]
    torch.library.register_fake(f"tilewright::{name}", fake, lib=LIBRARY)


def _matmul(*fields: Any) -> Any:
    call = Call(*fields)
    with observers.profiled(call):
        return TENSORS.matmul(call)


def _matmul_into(out: Tensor, *fields: Any) -> None:
    _matmul(*Call(*fields)._replace(out=out))


def _convert_into(outputs: list[Tensor], inputs: list[Tensor], *fields: Any) -> None:
    TENSORS.convert_into(Conversion(*fields), inputs, outputs)


def _fake_matmul(*fields: Any) -> Tensor:
    """Computes the shape and type that python/native/gemm_call.cpp gives, for sizes that may be symbolic."""
    call = Call(*fields)
    a, b = call.a, call.b
    b_shape = call.oriented(b.shape)
    for name, tensor in zip(INPUT_NAMES, call.inputs, strict=True):
        if tensor is not None and tensor.device != a.device:
            raise ValueError(f"{name} is on {tensor.device}, but a is on {a.device}")
    refuse_unknown_types(call)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError("a and b need at least one axis each")
    if a.dtype not in PACKED and b.dtype not in PACKED:
        torch._check_value(  # type: ignore[no-untyped-call]
            a.shape[-1] == b_shape[-min(b.ndim, 2)],
            lambda: f"a has shape {tuple(a.shape)} and b has shape {b_shape}: their K differ",
        )
    if call.offsets is None:
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])  # type: ignore[no-untyped-call]
    else:
        batch = call.offsets.shape if b.ndim == 2 else ()
    columns = [b_shape[-1] // 2 if call.activation == "swiglu" else b_shape[-1]] if b.ndim > 1 else []
    usual = a.dtype if a.dtype in WIDE else torch.bfloat16
    if a.dtype == torch.int8 and call.scaling is None:
        usual = torch.int32
    return a.new_empty((*batch, *a.shape[-2:-1], *columns), dtype=call.out_dtype or usual)  # type: ignore[no-any-return]


def _fake_in_place(*_arguments: Any) -> None:
    pass


def _under_autocast(*fields: Any) -> Any:
    call = Call(*cast_fields(tuple(Call(*fields))))
    with torch.autocast(call.a.device.type, enabled=False):
        return torch.ops.tilewright.matmul.default(*call.operator_arguments)


define(f"matmul({_GEMM}) -> Tensor", _matmul, _fake_matmul)
define(f"matmul_into(Tensor(a!) out, {_GEMM}) -> ()", _matmul_into, _fake_in_place)
define(
    f"convert_into(Tensor(a!)[] outputs, Tensor[] inputs, {_CONVERSION}) -> ()",
    _convert_into,
    _fake_in_place,
)
torch.library.register_autograd(
    "tilewright::matmul", gradients.backward, setup_context=gradients.save_for_backward, lib=LIBRARY
)
for _key in ("AutocastCPU", "AutocastCUDA"):
    LIBRARY.impl("matmul", _under_autocast, _key)  # type: ignore[no-untyped-call]
observers.register(LIBRARY)
