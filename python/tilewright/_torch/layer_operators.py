"""Registers the operators behind linear, mlp, experts and Weight.to_dense.

Those that end in `_keeping` serve training: they also return what the backward pass needs.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils import flop_counter

from .. import _native
from .._layer_calls import GATED, ExpertsCall, LinearCall, rows_of_weight
from .._types import name_of_dtype
from . import layer_gradients
from .operators import LIBRARY, define
from .tensors import TENSORS

_SETTINGS = "str? activation=None, bool batch_invariant=False, str? arch=None"
# The fields of a LinearCall and of an ExpertsCall.
_LINEAR = (
    "Tensor x, Tensor weight, Tensor? up=None, Tensor? norm=None, Tensor? bias=None, Tensor? residual=None, "
    f"SymInt[]? layout=None, float eps=1e-5, {_SETTINGS}"
)
_EXPERTS = (
    "Tensor x, Tensor indices, Tensor weights, Tensor gate_up, Tensor? up, Tensor? gate_up_bias, "
    "Tensor down, Tensor? down_bias=None, "
    f"SymInt[]? gate_up_layout=None, SymInt[]? down_layout=None, {_SETTINGS}"
)
_MLP = (
    "Tensor x, Tensor gate_up, Tensor? up, Tensor down, Tensor? residual, "
    "SymInt[]? gate_up_layout, SymInt[]? down_layout, str activation, bool batch_invariant, str? arch"
)
_GRADIENT = (
    "Tensor a, Tensor? b, Tensor? offsets, Tensor preactivation, Tensor? factors, "
    "str? activation, bool keeps_output, bool batch_invariant, str? arch"
)


def _fake_linear(*fields: Any) -> tuple[Tensor, Tensor]:
    call = LinearCall(*fields)
    if call.layout is None and call.weight.ndim != 2:
        raise ValueError(f"weight has shape {tuple(call.weight.shape)}; it must be (N, K)")
    x, n = call.x, rows_of_weight(call.weight, call.up, call.layout)
    k = call.weight.shape[1] if call.layout is None else call.layout[1]
    torch._check_value(  # type: ignore[no-untyped-call]
        x.shape[-1] == k, lambda: f"x has shape {tuple(x.shape)} and weight has shape {n, k}: their K differ"
    )
    return x.new_empty((*x.shape[:-1], n // 2 if call.activation in GATED else n)), x.new_empty(
        (*x.shape[:-1], n)
    )


def _through_mlp(linear: Any, *fields: Any) -> tuple[Tensor, Tensor]:
    """`linear` takes a LinearCall and whether to keep the activation's input, and returns its outputs."""
    x, gate_up, up, down, residual, gate_up_layout, down_layout, activation, *settings = fields
    hidden, preactivation = linear(
        LinearCall(x, gate_up, up, None, None, None, gate_up_layout, 0.0, activation, *settings), True
    )
    return linear(
        LinearCall(hidden, down, None, None, None, residual, down_layout, 0.0, None, *settings), False
    )[0], preactivation


def _fake_experts(*fields: Any) -> tuple[Tensor, ...]:
    call = ExpertsCall(*fields)
    count = call.gate_up.shape[0] if call.gate_up_layout is None else call.gate_up_layout[2]
    slots = call.x.new_empty((math.prod(call.indices.shape[:-1]), call.indices.shape[-1]), dtype=torch.int32)
    preactivation = call.x.new_empty(
        (slots.numel(), rows_of_weight(call.gate_up, call.up, call.gate_up_layout))
    )
    return (
        call.x.new_empty(call.x.shape),
        preactivation,
        slots.new_empty(count),
        slots.new_empty(slots.numel()),
        slots,
    )


def _gradient_outputs(
    a: Tensor,
    _b: Any,
    _offsets: Any,
    preactivation: Tensor,
    factors: Any,
    activation: Any,
    keeps: bool,
    *_rest: Any,
) -> tuple[Tensor, ...]:
    """An output that is not wanted has no columns."""
    m, n = preactivation.shape
    columns = n // 2 if activation in GATED else n
    dots = a.new_empty((m, 0 if factors is None else (columns + 127) // 128), dtype=torch.float32)
    return a.new_empty((m, n)), a.new_empty((m, columns if keeps else 0)), dots


def _activation_gradient(*fields: Any) -> tuple[Tensor, ...]:
    outputs = _gradient_outputs(*fields)
    a, b, offsets, preactivation, factors, activation, _, batch_invariant, arch = fields
    inputs = (a, b, None if offsets is None else offsets.contiguous(), preactivation, factors)
    arrays = [None if each is None else TENSORS.readable(each) for each in (*inputs, *outputs)]
    described = tuple(None if each is None else TENSORS.describe("an operand", each) for each in arrays)
    TENSORS.run(_native.GradientCall(described, (activation, batch_invariant, arch)), a)
    return outputs


def _fake_sum_slots(values: Tensor, slots: Tensor, arch: str | None) -> Tensor:
    return values.new_empty((slots.shape[0], values.shape[-1]))


def _sum_slots(values: Tensor, slots: Tensor, arch: str | None) -> Tensor:
    arrays = (values, slots.contiguous(), _fake_sum_slots(values, slots, arch))
    _native.sum_slots(
        tuple(TENSORS.describe("an operand", each) for each in arrays), TENSORS.place(values, arch)
    )
    return arrays[2]


def _dequantize_weight(data: Tensor, layout: list[int], dtype: torch.dtype, arch: str | None) -> Any:
    return TENSORS.dequantize_weight(data, layout, name_of_dtype(dtype), arch)


def _fake_dequantize_weight(data: Tensor, layout: list[int], dtype: torch.dtype, arch: str | None) -> Tensor:
    n, k, experts = layout[:3]
    return data.new_empty((experts, n, k) if experts else (n, k), dtype=dtype)


def _linear_flops(*fields: Any, out_val: object = None) -> Any:
    call = LinearCall(*fields)
    return 2 * call.x.numel() * rows_of_weight(call.weight, call.up, call.layout)


def _mlp_flops(
    x: Tensor,
    gate_up: Tensor,
    up: Any,
    down: Tensor,
    _residual: Any,
    first: Any,
    second: Any,
    *_rest: Any,
    out_val: Any = None,
) -> Any:
    inner = down.shape[-1] if second is None else second[1]
    return 2 * x.numel() * rows_of_weight(gate_up, up, first) + 2 * out_val[0].numel() * inner


def _experts_flops(*fields: Any, out_val: object = None) -> Any:
    call = ExpertsCall(*fields)
    inner = call.down.shape[-1] if call.down_layout is None else call.down_layout[1]
    return (
        2
        * call.x.numel()
        * call.indices.shape[-1]
        * (rows_of_weight(call.gate_up, call.up, call.gate_up_layout) + inner)
    )


def _gradient_flops(a: Tensor, b: Tensor | None, *_rest: Any, out_val: object = None) -> Any:
    return 0 if b is None else 2 * a.numel() * b.shape[-1]


def _no_gradient(ctx: Any, *_grads: Any) -> Any:
    raise NotImplementedError(
        "linear, mlp and experts have one derivative, and only if gradients were enabled for the call"
    )


def _register(
    schema: str, kernel: Any, fake: Any, flops: Any = None, save: Any = None, backward: Any = _no_gradient
) -> None:
    define(schema, kernel, fake)
    name = schema.partition("(")[0]

    def set_up(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        if isinstance(output, tuple):  # only the first has a gradient
            ctx.mark_non_differentiable(*output[1:])
            ctx.set_materialize_grads(False)
        save(ctx, inputs, output)

    torch.library.register_autograd(
        f"tilewright::{name}", backward, setup_context=save and set_up, lib=LIBRARY
    )
    if flops is not None:
        flop_counter.register_flop_formula(getattr(torch.ops.tilewright, name), get_raw=True)(flops)


_register(
    f"linear({_LINEAR}) -> Tensor",
    lambda *fields: TENSORS.linear(LinearCall(*fields)),
    lambda *fields: _fake_linear(*fields)[0],
    _linear_flops,
    layer_gradients.save_linear,
    layer_gradients.linear,
)
_register(
    f"linear_keeping({_LINEAR}) -> (Tensor, Tensor)",
    lambda *fields: TENSORS.run_linear(LinearCall(*fields), keeps=True),
    _fake_linear,
    _linear_flops,
    layer_gradients.save_linear,
    layer_gradients.linear,
)
_register(
    f"mlp_keeping({_MLP}) -> (Tensor, Tensor)",
    lambda *fields: _through_mlp(TENSORS.run_linear, *fields),
    lambda *fields: _through_mlp(lambda call, _keeps: _fake_linear(*call), *fields),
    _mlp_flops,
    layer_gradients.save_mlp,
    layer_gradients.mlp,
)
_register(
    f"experts({_EXPERTS}) -> Tensor",
    lambda *fields: TENSORS.experts(ExpertsCall(*fields)),
    lambda *fields: _fake_experts(*fields)[0],
    _experts_flops,
)
_register(
    f"experts_keeping({_EXPERTS}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    lambda *fields: TENSORS.run_experts(ExpertsCall(*fields), keeps=True),
    _fake_experts,
    _experts_flops,
    layer_gradients.save_experts,
    layer_gradients.experts,
)
_register(
    f"activation_gradient({_GRADIENT}) -> (Tensor, Tensor, Tensor)",
    _activation_gradient,
    _gradient_outputs,
    _gradient_flops,
)
_register("sum_slots(Tensor values, Tensor slots, str? arch) -> Tensor", _sum_slots, _fake_sum_slots)
define(
    "dequantize_weight(Tensor data, SymInt[] layout, ScalarType dtype, str? arch) -> Tensor",
    _dequantize_weight,
    _fake_dequantize_weight,
)
