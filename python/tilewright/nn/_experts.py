"""Serves transformers' experts interface, whose flags say how a module holds its experts."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._experts import experts
from .._torch.autocast import region_dtype
from ._functional import allows_tf32, is_eager, keep_promise, why_intercepted, why_unserved
from ._gates import GATES, name_of_gate
from ._second_derivative import with_higher_derivatives
from ._sharding import is_dtensor

IMPLEMENTATION = "tilewright"
ACTIVATION = "_tilewright_activation"  # on a module that has been examined
_FLAGS = ("has_gate", "has_bias", "is_transposed", "is_concatenated", "_apply_gate", "config")


def is_experts(module: torch.nn.Module) -> bool:
    return all(hasattr(module, flag) for flag in _FLAGS)


def _examine(module: Any) -> str | None:
    has_state = any(each.state_dict() for each in module.children())
    if not module.has_gate or getattr(module, "has_post_expert_norm", False) or has_state:
        return None
    return name_of_gate(
        lambda gate, up: module._apply_gate(
            torch.cat([gate, up], -1) if module.is_concatenated else torch.stack([gate, up], -1).flatten(1)
        )
    )


def activation_of(module: Any) -> Any:
    """Our name for what the module does between its two GEMMs, or None."""
    if ACTIVATION not in vars(module):
        vars(module)[ACTIVATION] = _examine(module)
    return getattr(module, ACTIVATION)


def as_rows(module: Any, stack: Tensor) -> Tensor:
    """A view with a row for each output."""
    return stack.mT if module.is_transposed else stack


def halves_of(module: Any, gate_up: Tensor) -> Any:
    rows = as_rows(module, gate_up)
    return rows if module.is_concatenated else (rows[:, ::2], rows[:, 1::2])


def _biases(module: Any) -> tuple[Any, Any]:
    first, second = (module.gate_up_proj_bias, module.down_proj_bias) if module.has_bias else (None, None)
    if first is not None and not module.is_concatenated:
        first = torch.cat([first[:, ::2], first[:, 1::2]], 1)
    return first, second


def _unfused(activation: str, indices: Tensor, x: Tensor, weights: Tensor, *operands: Any) -> Tensor:
    """The same in PyTorch's operators. `up` is None if `gate` has both halves."""
    gate, up, down, first, second = operands
    gate_up = gate if up is None else torch.cat([gate, up], 1)
    rows, weights, indices = (each.flatten(0, -2) for each in (x, weights, indices))
    y = torch.zeros_like(rows)
    for expert in range(len(down)):
        tokens, choices = torch.where(indices == expert)
        both = F.linear(rows[tokens], gate_up[expert], None if first is None else first[expert])
        hidden = GATES[activation](*both.chunk(2, -1))
        result = F.linear(hidden, down[expert], None if second is None else second[expert])
        y = y.index_add(0, tokens, result * weights[tokens, choices, None])
    return y.view_as(x)


def run(module: Any, x: Tensor, indices: Tensor, weights: Tensor, gate_up: Any, down: Any) -> Any:
    activation, (first, second) = activation_of(module), _biases(module)
    y: Tensor = experts(
        x,
        indices,
        weights,
        gate_up,
        down,
        activation=activation,
        gate_up_bias=first,
        down_bias=second,
        batch_invariant=getattr(module, "batch_invariant", False),
        arch=None if x.is_cuda else getattr(module, "arch", None),
    )
    if not y.requires_grad or not isinstance(down, Tensor):
        return y
    halves = gate_up if isinstance(gate_up, tuple) else (gate_up, None)
    unfused = functools.partial(_unfused, activation, indices)
    return with_higher_derivatives(y, unfused, None, x, weights, *halves, down, first, second)


def why_unserved_experts(module: Any) -> str | None:
    if activation_of(module) is None:
        return "its experts have an activation that Tilewright lacks"
    weight = module.gate_up_proj
    if len(weight) > 1024:
        return "it has more than 1024 experts"
    if weight.dtype not in (torch.bfloat16, torch.float16, torch.float32):
        return f"the weight has dtype {weight.dtype}"
    return why_unserved("weight", weight, getattr(module, "arch", None))


def _why_handed_over(module: Any, x: Tensor, weights: Tensor) -> str | None:
    gate_up, batch_invariant = module.gate_up_proj, getattr(module, "batch_invariant", False)
    reason = (
        why_unserved_experts(module)
        # Under the expert parallelism of transformers, a call sees the local shard instead.
        or ("its experts are a DTensor" if is_dtensor(gate_up) else None)
        or why_unserved("input", x, getattr(module, "arch", None))
        or (
            None if is_eager(x) else why_intercepted((x, weights, gate_up, module.down_proj), batch_invariant)
        )
    )
    if reason or region_dtype(x) is not None:
        return reason
    if x.dtype is not gate_up.dtype:
        return f"the input has dtype {x.dtype}, and the weight {gate_up.dtype}"
    wants_tf32 = x.dtype is torch.float32 and not batch_invariant and allows_tf32()
    return "TF32 is allowed, and `experts` has none" if wants_tf32 else None


def _serve(module: Any, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`original` takes the module and the same arguments: the tokens, their experts and their weights."""
    reason = "its arguments are not three in a row" if kwargs or len(args) != 3 else None
    if reason := reason or _why_handed_over(module, args[0], args[2]):
        settings = getattr(module, "batch_invariant", False), getattr(module, "arch", None)
        keep_promise(module.down_proj, *settings, reason)
        return original(module, *args, **kwargs)
    stacks = halves_of(module, module.gate_up_proj), as_rows(module, module.down_proj)
    return run(module, args[0], args[1], args[2], *stacks)


class ConvertedExperts(torch.nn.Module):
    """Hands the calls that Tilewright does not serve to the implementation that the model's config names."""

    # A module takes microseconds to report that it lacks an attribute.
    batch_invariant = False
    arch = None

    @classmethod
    def _members(cls, kind: Any) -> dict[str, Any]:
        original = kind.forward
        names = list(inspect.signature(original).parameters)[1:]

        @functools.wraps(original)
        def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
            while len(args) < len(names) and names[len(args)] in kwargs:
                args = (*args, kwargs.pop(names[len(args)]))
            return _serve(self, original, *args, **kwargs)

        return {"forward": forward}


def _implementation(module: Any, *args: Any, **kwargs: Any) -> Any:
    return _serve(module, inspect.unwrap(type(module).forward), *args, **kwargs)


def is_converted(module: Any) -> bool:
    return isinstance(module, ConvertedExperts) or module.config._experts_implementation == IMPLEMENTATION


def register() -> None:
    from transformers.integrations.moe import ExpertsInterface

    ExpertsInterface.register(IMPLEMENTATION, _implementation)
