"""The public functions linear and mlp."""

from typing import Any, TypeAlias

from ._call import Array, plain_number
from ._imports import is_eager_with_torch
from ._layer_calls import GATED, LayerActivation, LinearCall
from ._native import fast_fused_linear, fast_mlp
from ._recognition import framework_of
from ._weight import Weight

AnyWeight: TypeAlias = Array | Weight


def memory_of(weight: Any) -> tuple[Any, Any]:
    """The array that holds a weight, and its layout if it is a Weight."""
    return (weight._data, weight._layout) if isinstance(weight, Weight) else (weight, None)


def _opened(weight: Any, activation: object) -> tuple[Any, Any, Any]:
    """A weight's array, its up projection and its layout. The halves of a pair stay as they are."""
    if isinstance(weight, Weight):
        return weight._data, None, weight._layout
    if not isinstance(weight, (tuple, list)):
        return weight, None, None
    if len(weight) != 2 or activation not in GATED:
        raise ValueError(
            'a weight may be a pair only of a gate and an up projection, for an activation such as "swiglu"'
        )
    return weight[0], weight[1], None


def _are_apart(gate: Any, up: Any) -> bool:
    return isinstance(gate, Weight) or isinstance(up, Weight)


def linear(
    x: Array,
    weight: AnyWeight[Array] | tuple[AnyWeight[Array], AnyWeight[Array]],
    *,
    bias: Array | None = None,
    norm: Array | None = None,
    eps: float = 1e-5,
    activation: LayerActivation | None = None,
    residual: Array | None = None,
    batch_invariant: bool = False,
    arch: str | None = None,
) -> Array:
    """activation(rms_norm(x, norm, eps) @ weight.T + bias) + residual, with the dtype of `x`.

    On a GPU the work joins the current stream; arrays in host memory run on the simulator. A wrong
    argument raises TypeError or ValueError.

    Args:
        x: (..., K), in bfloat16, float16 or float32.
        weight: a Weight, or an array (N, K). With a gate it may be a pair: the gate's rows, and the up
            projection's.
        bias: (N,).
        norm: RMSNorm's gain (K,), or None for no norm.
        activation: "relu", "gelu", "gelu_tanh" or "silu". Those with a gate give N/2 columns, from the
            gate in the first half and its partner in the second: "swiglu", "geglu", "geglu_tanh" and
            gpt-oss's "clamped_swiglu".
        residual: shaped as the result.
        batch_invariant: a row of the result has the same bits whatever other rows come with it.
        arch: the simulated GPU, by default "sm90".
    """
    data, up, layout = _opened(weight, activation)
    if up is not None and _are_apart(data, up):
        settings = {"norm": norm, "eps": eps, "batch_invariant": batch_invariant, "arch": arch}
        return _with_two_weights(x, data, up, bias, activation, residual, settings)  # type: ignore[no-any-return]
    # This is a plain tuple in the order of LinearCall, because building one would slow every eager call.
    fields = (x, data, up, norm, bias, residual, layout, eps, activation, batch_invariant, arch)
    result: Any = fast_fused_linear(fields, False) if is_eager_with_torch() else None
    if result is None:
        framework = framework_of("x", x)
        call = LinearCall(*fields)._replace(eps=plain_number("eps", eps))
        result = framework.deliver(framework.linear(framework.accept_layer(call)), x)
    return result  # type: ignore[no-any-return]


def _with_two_weights(
    x: Any, gate: Any, up: Any, bias: Any, activation: Any, residual: Any, settings: dict[str, Any]
) -> Any:
    """A launch reads one Weight, so this takes two. Weight.from_dense can join them beforehand."""
    if tuple(gate.shape) != tuple(up.shape):
        raise ValueError(f"the gate has shape {tuple(gate.shape)}, but the up projection {tuple(up.shape)}")
    of_gate: Any = {"swiglu": "silu", "geglu": "gelu", "geglu_tanh": "gelu_tanh"}.get(activation)
    if of_gate is None:
        raise ValueError(f"activation = {activation!r} needs one Weight; join the two with Weight.from_dense")
    half = gate.shape[0]
    gate_bias, up_bias = (None, None) if bias is None else (bias[:half], bias[half:])
    y = linear(x, gate, bias=gate_bias, activation=of_gate, **settings) * linear(
        x, up, bias=up_bias, **settings
    )
    return y if residual is None else y + residual


def mlp(
    x: Array,
    gate_up: AnyWeight[Array] | tuple[AnyWeight[Array], AnyWeight[Array]],
    down: AnyWeight[Array],
    *,
    norm: Array | None = None,
    eps: float = 1e-5,
    activation: LayerActivation | None = "swiglu",
    residual: Array | None = None,
    batch_invariant: bool = False,
    arch: str | None = None,
) -> Array:
    """activation(rms_norm(x, norm, eps) @ gate_up.T) @ down.T + residual. The arguments are as in `linear`.

    Args:
        gate_up: (2 I, H) with the gate's rows first, or a pair of (I, H). Without a gate it is (I, H).
        down: (H, I).
    """
    (data, up, layout), (down_data, down_layout) = _opened(gate_up, activation), memory_of(down)
    if is_eager_with_torch():
        # These are the arguments of the operator mlp_keeping.
        fields = (x, data, up, down_data, residual, layout, down_layout, activation, batch_invariant, arch)
        if (result := fast_mlp(fields, norm, eps, False)) is not None:
            return result  # type: ignore[return-value]
    framework = framework_of("x", x)
    if (
        activation is not None
        and not _are_apart(data, up)
        and framework.trains(x, data, up, down, norm, residual)
    ):
        layers = (
            LinearCall(
                x,
                data,
                up,
                norm,
                None,
                None,
                layout,
                plain_number("eps", eps),
                activation,
                batch_invariant,
                arch,
            ),
            LinearCall(x, down_data, residual=residual, layout=down_layout),
        )
        return framework.train_mlp(*map(framework.accept_layer, layers))  # type: ignore[no-any-return]
    hidden = linear(
        x, gate_up, norm=norm, eps=eps, activation=activation, batch_invariant=batch_invariant, arch=arch
    )
    return linear(hidden, down, residual=residual, batch_invariant=batch_invariant, arch=arch)
