"""What the fused modules share: their base class, and the tests that each call makes before it fuses.

A fused module keeps its submodules, and reads their parameters instead of calling them. It does so only
while nothing could tell the difference, and otherwise runs its original `forward`.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.modules import module as all_modules

from .._torch.tensors import WIDE
from ._functional import allows_tf32, why_intercepted
from ._linear import Linear
from ._modes import foreign_mode
from ._quantized import QuantizedLinear

MAY_FUSE = "_tilewright_fuse"  # the setting `fuse` of a linear layer


class Fused(torch.nn.Module):
    """A mixin for the classes whose `forward` has some pattern."""

    _description: str  # for the report
    _pattern: Any  # of the class, from `_recognize`

    @staticmethod
    def _recognize(kind: Any) -> Any:
        """What the mixin must know of a class, or None if the class lacks the pattern."""
        raise NotImplementedError

    @classmethod
    def _why_unfused(cls, module: Any, pattern: Any) -> str | None:
        """Why the submodules and attributes of `module` do not complete the pattern."""
        raise NotImplementedError

    @classmethod
    def _members(cls, kind: Any) -> dict[str, Any]:
        """Those of the mixed class."""
        return {"_pattern": cls._recognize(kind), "forward": _trying_fused(kind.forward)}

    def _fused(self, x: Tensor) -> Tensor | None:
        """None where the original `forward` has to run."""
        raise NotImplementedError

    def _prepare(self, fellows: list[Any]) -> None:
        """Runs in each `convert`. `fellows` are the linear layers inside the module's parent."""

    def _undo(self) -> None:
        """Undoes `_prepare`."""

    def _why_idle(self) -> str | None:
        """What keeps the calls of a fused module from fusing, as it is now."""
        observed = [name for name, each in self.named_children() if is_observed(each)]
        return f"{observed[0]} has a hook or a wrapped forward" if observed else None

    def __prepare_scriptable__(self) -> Any:
        """TorchScript compiles the original class."""
        original: Any = copy.copy(self)
        original.__class__ = type(self).__bases__[-1]
        return original


def _trying_fused(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def forward(self: Fused, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and can_fuse(args[0]) and (y := self._fused(args[0])) is not None:
            return y
        return original(self, *args, **kwargs)

    return forward


def _is_exporting() -> bool:
    """torch.compile calls this without tracing it. Tracing would take the answer to be True."""
    return torch.compiler.is_exporting()


_is_exporting._dynamo_marked_constant = True  # type: ignore[attr-defined]


def can_fuse(x: Any) -> bool:
    """Whether the input, and PyTorch's present state, allow any fusion."""
    return (
        type(x) is Tensor
        and x.dtype in WIDE
        and x.layout is torch.strided
        and not x.is_nested
        and not (all_modules._global_forward_hooks or all_modules._global_forward_pre_hooks)
        and not (all_modules._global_backward_hooks or all_modules._global_backward_pre_hooks)
        and forward_ad._current_level < 0
        and not _is_exporting()
        and why_intercepted((), False) is None
        and foreign_mode() is None
    )


def is_observed(module: torch.nn.Module) -> bool:
    """Whether a call of the module runs more than the `forward` of its class."""
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or "forward" in module.__dict__
    )


def is_plain(tensor: Any) -> bool:
    return type(tensor) is torch.nn.Parameter or type(tensor) is Tensor


def is_fusable(layer: Any) -> bool:
    """Whether the layer is converted, and its settings allow fusion."""
    is_ours = type(layer) is Linear or type(layer) is QuantizedLinear
    return is_ours and vars(layer).get(MAY_FUSE, True) and not layer.batch_invariant and not layer.activation


def why_unfusable(module: torch.nn.Module, names: tuple[str, ...]) -> str | None:
    for name in names:
        if not is_fusable(module._modules.get(name)):
            return f"{name} is no plain converted layer, or its settings forbid fusion"
    return None


def weight_for(x: Tensor, layer: Any, cast: torch.dtype | None = None) -> Any:
    """The layer's weight, if `linear` can stand in for a call on `x`. `cast` is the type of autocast."""
    kind = type(layer)
    if (kind is not Linear and kind is not QuantizedLinear) or is_observed(layer):
        return None
    if layer.activation or layer.batch_invariant or not (x.is_cuda or (layer.arch and x.is_cpu)):
        return None
    bias = layer._parameters.get("bias", False)
    if bias is not None and not (is_plain(bias) and (cast is not None or bias.dtype is x.dtype)):
        return None
    if kind is QuantizedLinear:
        return None if layer.shardings else layer.weight
    weight = layer._parameters.get("weight")
    if not is_plain(weight) or weight.device != x.device:
        return None
    if cast is not None:
        return weight if weight.dtype in WIDE else None
    if x.dtype is torch.float32 and (layer.precision or allows_tf32()):  # `linear` has no TF32
        return None
    return weight if weight.dtype is x.dtype else None
