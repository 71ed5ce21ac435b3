"""Sends a call that the native short way declined through as little of PyTorch as will do."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.utils._device import DeviceContext

from .. import _native
from .._call import Call
from .._framework import Conversion
from .._types import type_name
from . import operators
from .eager import TENSORS, Tensors, torch_dtype
from .gradients import record, refuse_frozen
from .hooks import WATCHERS, hooks_with

_PLAIN = (torch.Tensor, torch.nn.Parameter)


def _needs_dispatcher(tensors: Iterable[Any]) -> bool:
    return (
        torch.compiler.is_compiling()
        or any(type(tensor) not in _PLAIN or tensor.is_meta for tensor in tensors)
        or any(watching() for watching in WATCHERS)
        or torch._C._are_functorch_transforms_active()
    )


def _has_only_a_default_device() -> bool:
    """torch.set_default_device leaves a mode on for good, which has nothing to do in a product."""
    if torch.compiler.is_compiling() or not torch._C._is_torch_function_mode_enabled():
        return False
    modes = torch.overrides._get_current_function_mode_stack()  # type: ignore[no-untyped-call]
    return all(isinstance(mode, DeviceContext) for mode in modes)


def _through_dispatcher(call: Call) -> Any:
    if "torch.distributed.tensor" in sys.modules and torch.distributed.is_available():
        from . import sharding  # noqa: F401
    if call.b_transposed:
        call = call._replace(b=call.b.t())
    if call.out is None:
        return torch.ops.tilewright.matmul.default(*call[:-2])
    torch.ops.tilewright.matmul_into.default(call.out, *call[:-2])
    return call.out


def _wants_gradient(tensors: Iterable[Any]) -> bool:
    if torch.is_grad_enabled():
        for tensor in tensors:
            if tensor is not None and tensor.requires_grad:
                return True
    return False


def _eagerly(call: Call) -> Any:
    """Does for plain tensors what the dispatcher would, at a fraction of its cost."""
    device_type = "cuda" if call.a.is_cuda else "cpu"
    if torch.is_autocast_enabled(device_type):
        call = operators.autocast(call, device_type)
    if call.scaling is not None and torch.is_grad_enabled():
        refuse_frozen(call)  # record is not shown the scales
    if _wants_gradient(call[:4]) or torch.autograd.forward_ad._current_level >= 0:
        return record(*call[:4], (call, None))
    return TENSORS.matmul(call)


def _attend(fields: tuple[Any, ...]) -> Any:
    return _eagerly(Call._make(fields))


class PyTorch(Tensors):
    def matmul(self, call: Call) -> Any:
        tensors = [tensor for tensor in (*call.inputs, call.out) if tensor is not None]
        if _has_only_a_default_device() and all(type(tensor) in _PLAIN for tensor in tensors):
            with torch._C.DisableTorchFunction():
                return self.matmul(call)
        if call.out_dtype is not None and not isinstance(call.out_dtype, torch.dtype):
            call = call._replace(out_dtype=torch_dtype("out_dtype", type_name("out_dtype", call.out_dtype)))
        if call.out is not None and _wants_gradient(tensors):
            raise ValueError("out cannot be given where an argument requires a gradient")
        if _needs_dispatcher(tensors):
            return _through_dispatcher(call)
        return _eagerly(call) if call.out is None else TENSORS.matmul(call)

    def convert_into(self, conversion: Conversion, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if _needs_dispatcher(inputs):
            torch.ops.tilewright.convert_into.default(
                outputs, [tensor.detach() for tensor in inputs], *conversion
            )
        else:
            super().convert_into(conversion, inputs, outputs)


PYTORCH = PyTorch()
HOOKS = hooks_with(_attend)
HAS_SHORT_WAY = _native.connect_torch(HOOKS)
