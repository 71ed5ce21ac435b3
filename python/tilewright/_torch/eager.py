"""Calls the native fast path, and adds what it has launched to the autograd graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.utils._device import DeviceContext


def try_fast_path(function: Callable[..., object], *arguments: Any) -> Any:
    """The result of one of the fast path's functions, or None if it declines or torch.compile is tracing."""
    if is_dynamo_compiling():
        return None
    result = function(*arguments)
    if result is not None or not _has_only_a_default_device():
        return result
    with torch._C.DisableTorchFunction():
        return function(*arguments)


def _has_only_a_default_device() -> bool:
    """torch.set_default_device leaves a function mode on permanently, which does not affect a GEMM."""
    if not torch._C._is_torch_function_mode_enabled():
        return False
    modes = torch.overrides._get_current_function_mode_stack()  # type: ignore[no-untyped-call]
    return all(isinstance(mode, DeviceContext) for mode in modes)


def recorder(name: str, save: Callable[..., None], backward: Callable[..., Any]) -> Callable[..., Tensor]:
    """A function that records a finished call, with the `save` and `backward` of the call's operator.

    It takes the operator's tensors, and then a tuple of all the operator's arguments, its outputs, and the
    first of those. The tuple hides them from autograd, which would take them for inputs.
    """

    def forward(ctx: Any, *arguments: Any) -> Any:
        inputs, outputs, result = arguments[-1]
        save(ctx, inputs, outputs)
        return result

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(name, (torch.autograd.Function,), methods)
    # This skips the Python wrapper of Function.apply, which serves only functorch and doubles the cost.
    return super(torch.autograd.Function, function).apply  # type: ignore[no-any-return]
