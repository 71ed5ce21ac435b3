"""The arguments of linear and of experts, in the order that the native code and the operators share."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from ._call import Activation

LayerActivation = Activation | Literal["geglu", "geglu_tanh", "clamped_swiglu"]
GATED = ("swiglu", "geglu", "geglu_tanh", "clamped_swiglu")


class LinearCall(NamedTuple):
    """python/native/linear_call.hpp lists the same fields."""

    x: Any
    weight: Any  # an array, or the bytes of a Weight
    up: Any = None
    norm: Any = None
    bias: Any = None
    residual: Any = None
    layout: Any = None  # of a Weight
    eps: float = 1e-5
    activation: LayerActivation | None = None
    batch_invariant: bool = False
    arch: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """What error messages call the arrays at its start."""
        return "x", "weight", "weight[1]", "norm", "bias", "residual"


class ExpertsCall(NamedTuple):
    """python/native/experts_call.hpp lists the same fields."""

    x: Any
    indices: Any
    weights: Any
    gate_up: Any
    up: Any
    gate_up_bias: Any
    down: Any
    down_bias: Any = None
    gate_up_layout: Any = None
    down_layout: Any = None
    activation: LayerActivation | None = None
    batch_invariant: bool = False
    arch: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return "x", "indices", "weights", "gate_up", "gate_up[1]", "gate_up_bias", "down", "down_bias"


AnyCall = TypeVar("AnyCall", LinearCall, ExpertsCall)
_REQUIRED = ("weight", "indices", "weights", "gate_up", "down")


def inputs_of(call: AnyCall) -> tuple[Any, ...]:
    return call[: len(call.names)]


def map_inputs(call: AnyCall, change: Callable[[str, Any], Any]) -> AnyCall:
    """Replaces each array that is given, or must be, by change(its name, the array)."""
    inputs: list[Any] = [
        None if array is None and name not in _REQUIRED else change(name, array)
        for name, array in zip(call.names, inputs_of(call), strict=True)
    ]
    fields: tuple[Any, ...] = (*inputs, *call[len(inputs) :])
    return type(call)(*fields)


def rows_of_weight(weight: Any, up: Any, layout: Any) -> Any:
    """Its N."""
    return layout[0] if layout is not None else weight.shape[-2] * (1 if up is None else 2)
