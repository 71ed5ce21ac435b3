"""The public function experts."""

from typing import Any

from ._call import Array
from ._imports import is_eager_with_torch
from ._layer_calls import GATED, ExpertsCall, LayerActivation
from ._linear import AnyWeight, memory_of
from ._native import fast_experts
from ._recognition import framework_of
from ._weight import Weight


def experts(
    x: Array,
    indices: Array,
    weights: Array,
    gate_up: AnyWeight[Array] | tuple[Array, Array],
    down: AnyWeight[Array],
    *,
    activation: LayerActivation | None = "swiglu",
    gate_up_bias: Array | None = None,
    down_bias: Array | None = None,
    batch_invariant: bool = False,
    arch: str | None = None,
) -> Array:
    """For each token, the sum of weights[j] * mlp(x, gate_up[e], down[e]), where e = indices[j].

    It never waits for the GPU, so a CUDA graph can replay it with other indices.

    Args:
        x: (..., H).
        indices: (..., top), int32 or int64. One that is negative, or not below E, adds nothing.
        weights: (..., top), in bfloat16, float16 or float32.
        gate_up: (E, 2 I, H) with the gate's rows first, or a pair of arrays (E, I, H). Without a gate
            it is (E, I, H).
        down: (E, H, I).
        activation: as in `linear`.
        gate_up_bias: (E, 2 I), or (E, I) without a gate.
        down_bias: (E, H).
    """
    first: Any = gate_up
    up = None
    if isinstance(gate_up, (tuple, list)):
        if len(gate_up) != 2 or activation not in GATED or any(isinstance(half, Weight) for half in gate_up):
            raise ValueError(
                "gate_up may be a pair only of two arrays, for an activation with a gate; "
                "Weight.from_dense joins a pair"
            )
        first, up = gate_up
    (first, first_layout), (second, second_layout) = memory_of(first), memory_of(down)
    # This is a plain tuple in the order of ExpertsCall, because building one would slow every eager call.
    fields = (x, indices, weights, first, up, gate_up_bias, second, down_bias, first_layout, second_layout,
              activation, batch_invariant, arch)  # fmt: skip
    result: Any = fast_experts(fields, False) if is_eager_with_torch() else None
    if result is None:
        framework = framework_of("x", x)
        result = framework.deliver(framework.experts(framework.accept_layer(ExpertsCall(*fields))), x)
    return result  # type: ignore[no-any-return]
