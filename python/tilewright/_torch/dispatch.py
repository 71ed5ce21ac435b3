"""Sends a call to the native fast path, or to the registered operator if the fast path declines it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._call import Call
from .._framework import Conversion
from .._imports import is_imported
from .._layer_calls import AnyCall, ExpertsCall, LinearCall, inputs_of
from .._types import type_name
from . import layer_dispatch
from .eager import try_fast_path
from .tensors import Tensors, has_tangent, torch_dtype

_TEXT_SETTINGS = ("activation", "scaling", "precision", "arch", "a_format", "b_format", "scale_format")


def gemm(call: Call) -> Any:
    """Runs a call that holds tensors, numbers, and a torch.dtype or None as `out_dtype`."""
    result = try_fast_path(_native.fast_matmul, call)
    return _call_operator(call) if result is None else result


def _call_operator(call: Call) -> Any:
    tensors = [tensor for tensor in (*call.inputs, call.out) if tensor is not None]
    if call.out is not None and any(map(_wants_gradient, tensors)):
        raise ValueError("out cannot be given where an argument requires a gradient")
    _refuse_other_derivatives("matmul", tensors)
    _check_setting_types(call)
    if is_imported("torch.distributed.tensor") and torch.distributed.is_available():
        from . import sharding  # noqa: F401
    if call.out is None:
        return torch.ops.tilewright.matmul.default(*call.operator_arguments)
    torch.ops.tilewright.matmul_into.default(call.out, *call.operator_arguments)
    return call.out


def _wants_gradient(tensor: Tensor) -> bool:
    return torch.is_grad_enabled() and tensor.requires_grad


def _refuse_other_derivatives(function: str, tensors: Sequence[Any]) -> None:
    """The operator has only a backward pass. PyTorch would silently treat its missing tangent as zero."""
    functorch = torch._C._functorch
    is_transformed = not torch.compiler.is_compiling() and torch._C._are_functorch_transforms_active()
    for tensor in tensors:
        while is_transformed and functorch.is_batchedtensor(tensor):
            tensor = functorch.get_unwrapped(tensor)
        if has_tangent(tensor):
            raise NotImplementedError(f"{function} has no forward-mode derivative; use a backward pass")
        if is_transformed and functorch.is_gradtrackingtensor(tensor) and _wants_gradient(tensor):
            raise NotImplementedError(f"{function} has no gradient under torch.func; use torch.autograd")


def _check_setting_types(call: Call | LinearCall | ExpertsCall) -> None:
    """Raises TypeError where the operator's schema would convert a setting or raise RuntimeError."""
    for name in _TEXT_SETTINGS:
        _check_text(name, getattr(call, name, None))
    if not isinstance(call.batch_invariant, (bool, torch.fx.Proxy)):
        raise TypeError(f"batch_invariant must be a bool, not {type(call.batch_invariant).__name__}")


def _check_text(name: str, value: object) -> None:
    if value is not None and not isinstance(value, (str, torch.fx.Proxy)):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")


def _checked(function: str, call: AnyCall) -> AnyCall:
    _refuse_other_derivatives(function, [tensor for tensor in inputs_of(call) if tensor is not None])
    _check_setting_types(call)
    return call


class PyTorch(Tensors):
    """Tensors as a user passes them, with autograd, autocast, modes and tracing in effect."""

    def matmul(self, call: Call) -> Any:
        if call.out_dtype is not None and not isinstance(call.out_dtype, torch.dtype):
            call = call._replace(out_dtype=torch_dtype("out_dtype", type_name("out_dtype", call.out_dtype)))
        return gemm(call)

    def trains(self, *arrays: Any) -> bool:
        return layer_dispatch.trains(*arrays)

    def linear(self, call: LinearCall) -> Any:
        return layer_dispatch.linear(_checked("linear", call))

    def train_mlp(self, first: LinearCall, second: LinearCall) -> Any:
        first, second = _checked("mlp", first), _checked("mlp", second)
        tensors = (first.x, first.weight, first.up, second.weight, second.residual)
        settings = (first.layout, second.layout, first.activation, first.batch_invariant, first.arch)
        return layer_dispatch.train_mlp((*tensors, *settings), first.norm, first.eps)

    def experts(self, call: ExpertsCall) -> Any:
        return layer_dispatch.experts(_checked("experts", call))

    def dequantize_weight(self, data: Any, layout: Sequence[int], type: str, arch: str | None) -> Any:
        _check_text("arch", arch)
        return torch.ops.tilewright.dequantize_weight.default(data, layout, torch_dtype("dtype", type), arch)

    def convert_into(self, conversion: Conversion, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if not torch.compiler.is_dynamo_compiling() and _native.can_skip_dispatcher(list(inputs)):
            super().convert_into(conversion, inputs, outputs)
        else:
            _check_text("arch", conversion.arch)
            detached = [tensor.detach() for tensor in inputs]
            torch.ops.tilewright.convert_into.default(outputs, detached, *conversion)


PYTORCH = PyTorch()
