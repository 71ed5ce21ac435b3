"""down(activation(gate(x)) * up(x)) in two launches."""

import copy
import functools
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .._linear import linear, mlp
from .._torch.autocast import region_dtype
from .._torch.layer_dispatch import trains
from .._weight import Weight
from ._dataflow import Call, Input, Product, result_of
from ._fused import is_observed, operands_of, why_unfusable
from ._gates import GATES, name_of_gate
from ._norm import gain_and_eps
from ._projections import NO_NORM, Projecting
from ._rows import Rows, joined_weight
from ._second_derivative import with_higher_derivatives
from ._source import definition_of

_GATE = "_tilewright_gate"


class _Pattern(NamedTuple):
    projections: tuple[str, str]  # the gate, and the up projection
    activation: str
    down: str


def _gate_of(activation: Any) -> str | None:
    """Our name for activation(gate) * up. The module must have no state, and ignore its mode."""
    if activation is None or activation._modules or activation._buffers or activation._parameters:
        return None
    names = set()
    for training in (False, True):
        stand_in = copy.copy(activation).train(training)
        with torch.random.fork_rng(devices=[]):
            names.add(name_of_gate(functools.partial(_gated, type(stand_in).forward, stand_in)))
    return names.pop() if len(names) == 1 else None


def _gated(forward: Any, activation: torch.nn.Module, gate: Tensor, up: Tensor) -> Any:
    return forward(activation, gate) * up


def _unfused(activation: str, x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return F.linear(GATES[activation](F.linear(x, gate), F.linear(x, up)), down)


class FusedMlp(Projecting):
    _description = "a gated MLP"
    _tilewright_gate: tuple[Any, Any] = (None, None)  # the activation that was examined, and our name for it

    @staticmethod
    @functools.cache
    def _recognize(kind: Any) -> _Pattern | None:
        definition = definition_of(kind.forward)
        result, calls = result_of(definition) if definition else (None, [])
        if len({each.module for each in calls}) != 4 or len(calls) != 4:
            return None
        if any(each.others or each.keyword for each in calls):
            return None
        match result:
            case Call(down, Product(Call(activation, Call(gate, Input())), Call(up, Input()))):
                return _Pattern((gate, up), activation, down)
            case Call(down, Product(Call(up, Input()), Call(activation, Call(gate, Input())))):
                return _Pattern((gate, up), activation, down)
        return None

    @classmethod
    def _why_unfused(cls, module: Any, pattern: _Pattern) -> str | None:
        names = (*pattern.projections, pattern.down)
        if reason := why_unfusable(module, names):
            return reason
        gate, up, down = (module._modules[name] for name in names)
        if any(each.bias is not None for each in (gate, up, down)) or gate.out_features != up.out_features:
            return "its layers have biases, or differ in width"
        if _gate_of(module._modules.get(pattern.activation)) is None:
            return "it has an activation that Tilewright lacks"
        return None

    def _prepare(self, fellows: list[Any]) -> None:
        super()._prepare(fellows)
        activation = self._modules[self._pattern.activation]
        vars(self)[_GATE] = activation, _gate_of(activation)

    def _undo(self) -> None:
        super()._undo()
        vars(self).pop(_GATE, None)

    def _fused(self, x: Tensor, norm: Any = None, residual: Tensor | None = None) -> Tensor | None:
        """Also applies the FusedNorm `norm` first, and adds `residual`. Those two need autocast to be off."""
        modules: Any = self._modules
        pattern, (examined, activation), cast = self._pattern, self._tilewright_gate, region_dtype(x)
        last = modules[pattern.down]
        if modules[pattern.activation] is not examined or is_observed(examined):
            return None
        operands = operands_of(x, (last,), cast)
        if operands is None or operands[1] or type(down := operands[0][0]) is Rows:
            return None
        arch = None if x.is_cuda else last.arch
        if cast is None and not torch.is_grad_enabled():
            fused_norm = NO_NORM if norm is None else gain_and_eps(norm, x)
            hidden = None if fused_norm is None else self._project(x, fused_norm, activation)
            return None if hidden is None else linear(hidden, down, residual=residual, arch=arch)

        operands = operands_of(x, self._projections(), cast)
        if operands is None or operands[1]:
            return None
        if norm is not None and (is_observed(norm) or norm._weight_for(x) is None):
            return None
        halves: Any = operands[0]
        if any(isinstance(each, Weight) for each in (*halves, down)):
            if (joined := joined_weight(halves)) is None:
                return None
            x = x if norm is None else norm(x)
            return mlp(x, joined, down, activation=activation, residual=residual, arch=arch)
        x = x if norm is None else norm(x)
        y = mlp(x, halves, down, activation=activation, residual=residual, arch=arch)
        if not trains(y):
            return y
        unfused = functools.partial(_unfused, activation)
        return with_higher_derivatives(y, unfused, residual, x, *halves, down)  # type: ignore[no-any-return]
