"""RMSNorm that is written out in elementary operators, as transformers does. It becomes one kernel."""

import functools
import types
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ._classes import unmixed_class
from ._fused import PLAIN, Fused, is_observed

_FORM = "_tilewright_norm"
# Code that uses no other name can be tried on the CPU, and depends only on its input, weight and epsilon.
_HARMLESS_NAMES = {"torch", "weight", "dtype", "to", "type", "type_as", "float", "float32", "float16"} | {
    "bfloat16", "pow", "square", "mean", "sqrt", "rsqrt",
}  # fmt: skip


class _Form(NamedTuple):
    adds_one: bool  # to its weight, as Gemma's does
    is_simulated: bool  # the layers around it run on the simulator


def _other_names(kind: Any, method: Any, depth: int = 2) -> set[str] | None:
    """The names that are not harmless, of a method and of the methods that it calls."""
    if not isinstance(method, types.FunctionType) or method.__code__.co_freevars or depth == 0:
        return None
    code = method.__code__
    if code.co_argcount != 2 or any(isinstance(each, types.CodeType) for each in code.co_consts):
        return None
    names: set[str] = set()
    for name in set(code.co_names) - _HARMLESS_NAMES:
        inner = _other_names(kind, getattr(kind, name), depth - 1) if hasattr(kind, name) else {name}
        if inner is None:
            return None
        names |= inner
    return names


@functools.cache
@torch.inference_mode(False)  # which also turns gradients on
def _adds_one(kind: Any, eps_name: str, width: int) -> bool | None:
    """None unless the values and gradients are RMSNorm's, from far below epsilon to far above."""
    random = torch.Generator().manual_seed(0)
    options: Any = {"dtype": torch.float32, "device": "cpu"}
    x, grad = (torch.randn(4, 2, 3, width, generator=random, **options) + 0.5 for _ in range(2))
    x.requires_grad_()
    scales = torch.logspace(-4, 5, 4, **options).view(4, 1, 1, 1)
    weight = torch.randn(width, generator=random, **options).requires_grad_()
    stand_in = object.__new__(kind)
    vars(stand_in).update({"weight": weight, eps_name: 1e-3})

    def outcome(function: Any) -> list[Tensor]:
        y = function(x * scales)
        return [y, *torch.autograd.grad(y, (x, weight), grad)]

    try:
        got = outcome(stand_in.forward)
    except (RuntimeError, TypeError):
        return None
    for adds_one in (False, True):
        wanted = outcome(
            functools.partial(F.rms_norm, normalized_shape=[width], weight=weight + adds_one, eps=1e-3)
        )
        if all(torch.allclose(a, b, 1e-4, 1e-4) for a, b in zip(got, wanted, strict=True)):
            return adds_one
    return None


def _form_of(module: Any, eps_name: str) -> bool | None:
    weight = module._parameters.get("weight")
    if weight is None or weight.ndim != 1 or len(weight) < 2 or type(vars(module).get(eps_name)) is not float:
        return None
    return _adds_one(unmixed_class(module), eps_name, len(weight))


class FusedNorm(Fused):
    """Its pattern is the name of the attribute that holds epsilon."""

    _description = "RMSNorm"
    _tilewright_norm: _Form | None = None

    @staticmethod
    @functools.cache
    def _recognize(kind: Any) -> str | None:
        names = _other_names(kind, kind.forward)
        return names.pop() if names and len(names) == 1 else None

    @classmethod
    def _why_unfused(cls, module: Any, pattern: str) -> str | None:
        return "it is not seen to compute RMSNorm" if _form_of(module, pattern) is None else None

    def _prepare(self, fellows: list[Any]) -> None:
        vars(self)[_FORM] = _Form(bool(_form_of(self, self._pattern)), all(each.arch for each in fellows))

    def _undo(self) -> None:
        vars(self).pop(_FORM, None)

    def _weight_for(self, x: Tensor) -> Any:
        weight: Any = self._parameters.get("weight")
        form = self._tilewright_norm
        if form is None or type(weight) not in PLAIN or not (x.is_cuda or (form.is_simulated and x.is_cpu)):
            return None
        return weight if weight.dtype is x.dtype and weight.shape == x.shape[-1:] else None

    def _fused(self, x: Tensor) -> Tensor | None:
        if (weight := self._weight_for(x)) is None:
            return None
        eps, form = getattr(self, self._pattern), self._tilewright_norm
        if form and form.adds_one:  # 16 bits would round the sum of one and the weight
            y = torch.rms_norm(x, weight.shape, None, eps)
            y = torch.addcmul(y, y, weight)
        else:
            y = torch.rms_norm(x, weight.shape, weight, eps)
        return y if y.dtype is x.dtype else y.to(x.dtype)  # autocast may have widened it


def gain_and_eps(norm: Any, x: Tensor) -> tuple[Tensor, float] | None:
    """The arguments with which `linear` can stand in for a call of `norm` on `x`."""
    if not isinstance(norm, FusedNorm) or is_observed(norm) or (weight := norm._weight_for(x)) is None:
        return None
    form = norm._tilewright_norm
    return weight.float() + 1 if form and form.adds_one else weight, getattr(norm, norm._pattern)
