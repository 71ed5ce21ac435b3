"""Gives a fused call, whose backward pass cannot be differentiated, the derivatives of every order."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class _Recomputing(torch.autograd.Function):
    """An ordinary backward pass goes through to the fused call. One that records a graph goes around it."""

    @staticmethod
    def forward(ctx: Any, y: Tensor, unfused: Callable[..., Tensor], residual: Any, *inputs: Any) -> Tensor:
        ctx.mark_dirty(y)  # or the result would be a view, which may not be changed in place
        ctx.save_for_backward(*inputs)
        ctx.unfused = unfused
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        _, _, wants_residual, *wanted = ctx.needs_input_grad
        if not torch.is_grad_enabled():
            return grad, None, None, *[None] * len(wanted)
        # One input may have been computed from another, so each is differentiated through a view of its own.
        inputs = [None if each is None else each.view_as(each) for each in ctx.saved_tensors]
        sources: list[Any] = [each for each, wants in zip(inputs, wanted, strict=True) if wants]
        found: Any = ()
        if sources:
            y = ctx.unfused(*(None if each is None else each.to(grad.dtype) for each in inputs))
            found = iter(torch.autograd.grad(y, sources, grad, create_graph=True, materialize_grads=True))
        grads = [next(found) if wants else None for wants in wanted]
        return grad.detach(), None, grad if wants_residual else None, *grads


class _Bypass:
    """Hooks for the fused call's node, which cannot record a graph. Such a pass drops its results."""

    def before(self, _incoming: object) -> None:
        self.records = torch.is_grad_enabled()
        torch._C._set_grad_enabled(False)

    def after(self, grads: tuple[Any, ...], _incoming: object) -> tuple[None, ...] | None:
        torch._C._set_grad_enabled(self.records)
        return (None,) * len(grads) if self.records else None


def with_higher_derivatives(y: Tensor, unfused: Callable[..., Tensor], residual: Any, *inputs: Any) -> Any:
    """`y` comes from one node of autograd, and equals unfused(*inputs) plus any `residual`."""
    if torch.compiler.is_compiling() or y.grad_fn is None:
        return y
    bypass = _Bypass()
    y.grad_fn.register_prehook(bypass.before)
    y.grad_fn.register_hook(bypass.after)
    return _Recomputing.apply(y, unfused, residual, *inputs)  # type: ignore[no-untyped-call]
