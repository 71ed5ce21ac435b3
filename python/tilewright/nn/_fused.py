"""What the fused modules share: their base class, and the tests that each call makes before it fuses.

A fused module keeps its submodules, and reads their parameters instead of calling them. It does so only
while nothing could tell the difference, and otherwise runs its original `forward`.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.modules import module as all_modules

from .._torch.tensors import WIDE
from ._functional import allows_tf32, is_eager, why_intercepted
from ._linear import Linear
from ._modes import foreign_mode
from ._quantized import QuantizedLinear

MAY_FUSE = "_tilewright_fuse"  # the setting `fuse` of a linear layer
PLAIN = (torch.nn.Parameter, Tensor)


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
    if (
        type(x) is not Tensor
        or x.dtype not in WIDE
        or all_modules._global_forward_hooks
        or all_modules._global_forward_pre_hooks
        or all_modules._global_backward_hooks
        or all_modules._global_backward_pre_hooks
    ):
        return False
    return is_eager(x) or (
        x.layout is torch.strided
        and not x.is_nested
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


def is_fusable(layer: Any) -> bool:
    """Whether the layer is converted, and its settings allow fusion."""
    is_ours = type(layer) is Linear or type(layer) is QuantizedLinear
    return is_ours and vars(layer).get(MAY_FUSE, True) and not layer.batch_invariant and not layer.activation


def why_unfusable(module: torch.nn.Module, names: tuple[str, ...]) -> str | None:
    for name in names:
        if not is_fusable(module._modules.get(name)):
            return f"{name} is no plain converted layer, or its settings forbid fusion"
    return None


def operands_of(
    x: Tensor, layers: Sequence[Any], cast: torch.dtype | None = None
) -> tuple[list[Any], list[Tensor]] | None:
    """The layers' weights and biases, if `linear` can stand in for their calls on `x`.

    The layers are all dense or all quantized, and all or none have a bias. `cast` is the type of autocast.
    Every eager call of a fused module comes here, so this reads each property of `x` only once.
    """
    kind, device, is_cuda = type(layers[0]), x.device, x.is_cuda
    if (kind is not Linear and kind is not QuantizedLinear) or not (is_cuda or x.is_cpu):
        return None
    dtypes = (x.dtype,) if cast is None else WIDE
    minds_tf32 = dtypes == (torch.float32,) and kind is Linear  # `linear` has no TF32
    if minds_tf32 and allows_tf32():
        return None
    weights, biases = [], []
    for layer in layers:
        if type(layer) is not kind or is_observed(layer) or layer.activation or layer.batch_invariant:
            return None
        if not (is_cuda or layer.arch) or (minds_tf32 and layer.precision):
            return None
        parameters = layer._parameters
        if (bias := parameters.get("bias", False)) is not None:
            if type(bias) not in PLAIN or bias.dtype not in dtypes:
                return None
            biases.append(bias)
        if kind is Linear:
            weight = parameters.get("weight")
            if type(weight) not in PLAIN or weight.dtype not in dtypes or weight.device != device:
                return None
            weights.append(weight)
        elif layer.shardings:
            return None
        else:
            weights.append(layer.weight)
    return None if 0 < len(biases) < len(layers) else (weights, biases)
