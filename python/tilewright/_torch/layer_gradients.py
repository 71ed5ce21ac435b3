"""The backward passes of linear, mlp and experts.

None repeats a GEMM, because each forward pass keeps its activation's input. A Weight is frozen, and is
dequantized for the gradient of its input.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._call import Call
from .._layer_calls import ExpertsCall
from .dispatch import gemm
from .eager import try_fast_path
from .gradients import NO_GRADIENTS, as_rows, with_aligned_rows

Gradients = tuple[Tensor | None, ...]

_EXPERTS_ARRAYS = ExpertsCall._fields.index("gate_up_layout")


def _run(operator: str, *fields: Any) -> Any:
    """Calls one of the backward pass's operators, by the fast path if that accepts it."""
    result = try_fast_path(getattr(_native, "fast_" + operator), fields)
    return getattr(torch.ops.tilewright, operator).default(*fields) if result is None else result


class _Products:
    """The GEMMs of a layer's backward pass. With `offsets`, the rows are slots and each weight is a stack."""

    def __init__(self, batch_invariant: bool, arch: str | None, offsets: Tensor | None = None) -> None:
        self.batch_invariant, self.arch, self.offsets = batch_invariant, arch, offsets

    def dense(self, weight: Tensor, layout: Any, dtype: torch.dtype) -> Any:
        return weight if layout is None else _run("dequantize_weight", weight, layout, dtype, self.arch)

    def multiply(self, a: Tensor, b: Tensor, **options: Any) -> Any:
        return gemm(
            Call(a, b, offsets=self.offsets, batch_invariant=self.batch_invariant, arch=self.arch, **options)
        )

    def for_input(self, grad: Tensor, weight: Tensor, up: Tensor | None) -> Any:
        # Given `out`, a grouped GEMM does not first fill it with zeros.
        out = None if self.offsets is None else grad.new_empty(grad.shape[0], weight.shape[-1])
        if up is None:
            return self.multiply(grad, weight, out=out)
        of_gate, of_up = grad.chunk(2, dim=-1)
        return self.multiply(of_up, up, c=self.multiply(of_gate, weight, out=out), out=out)

    def for_weight(self, grad: Tensor, rows: Tensor, is_pair: bool = False) -> Gradients:
        both = self.multiply(grad.transpose(0, 1), rows)
        return tuple(both.chunk(2, dim=-2)) if is_pair else (both, None)

    def through_weight(self, grad: Tensor, x: Any, weight: Any, up: Any, x_shape: Sequence[int]) -> Gradients:
        """The gradients of a layer's x, weight and up projection. It takes None for an operand not needed."""
        if up is None:
            grad = with_aligned_rows(grad)
            settings = (1.0, None, self.batch_invariant, self.arch, True)
            both = try_fast_path(_native.fast_gradients, (grad, x, weight), x_shape, None, settings)
            if both is not None:
                return *both, None
        rows = as_rows(grad)
        for_x = None if weight is None else self.for_input(rows, weight, up).reshape(x_shape)
        return for_x, *((None, None) if x is None else self.for_weight(rows, as_rows(x), up is not None))

    def through_activation(
        self,
        a: Tensor,
        b: Tensor | None,
        preactivation: Tensor,
        activation: Any,
        factors: Tensor | None = None,
        keeps: bool = False,
    ) -> Any:
        """Returns the gradient of the activation's input.

        It also returns the activation's output if `keeps`, and the parts of the gradient of any `factors`.
        """
        if torch.is_grad_enabled():  # the kept input has no history, so its curvature would be dropped
            raise NotImplementedError(
                "create_graph=True reached an activation of linear, mlp or experts, which has only a first "
                "derivative; matmul and converted models have higher ones"
            )
        arguments = (
            a,
            b,
            self.offsets,
            preactivation,
            factors,
            activation,
            keeps,
            self.batch_invariant,
            self.arch,
        )
        return _run("activation_gradient", *arguments)


def _trains(weight: Tensor, up: Tensor | None) -> bool:
    return weight.requires_grad or (up is not None and up.requires_grad)


def _wanted(ctx: Any, count: int) -> Any:
    """The dispatcher leaves out trailing arguments that have their defaults."""
    return (ctx.needs_input_grad + (False,) * count)[:count]


def _take_saved(ctx: Any) -> Any:
    """Unless the graph is retained, each of them is then freed as soon as the backward pass drops it."""
    saved = ctx.saved_tensors
    ctx.maybe_clear_saved_tensors()
    return saved


def save_linear(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    x, weight, up, norm, _bias, _residual, layout, _eps, activation, batch_invariant, arch = inputs
    preactivation = output[1] if isinstance(output, tuple) else None
    is_fused = norm is not None or (activation is not None and preactivation is None)
    ctx.layer = x.shape, layout, activation, is_fused, (batch_invariant, arch)
    ctx.save_for_backward(x if _trains(weight, up) else None, weight, up, preactivation)


def linear(ctx: Any, grad: Tensor, *_unused: Any) -> Gradients:
    x_shape, layout, activation, is_fused, settings = ctx.layer
    if is_fused:
        raise NotImplementedError(
            "this call kept nothing for a backward pass; call tilewright.linear with gradients enabled"
        )
    x, weight, up, preactivation = ctx.saved_tensors
    wants_x, _, _, _, wants_bias, wants_residual = _wanted(ctx, 6)
    products, through = _Products(*settings), grad
    if preactivation is not None:
        through = products.through_activation(as_rows(grad), None, as_rows(preactivation), activation)[0]
    weight = products.dense(weight, layout, grad.dtype) if wants_x else None
    grads = products.through_weight(through, x, weight, up, x_shape)
    others = None, as_rows(through).sum(0) if wants_bias else None, grad if wants_residual else None
    return (grads + others + NO_GRADIENTS)[: len(ctx.needs_input_grad)]


def save_mlp(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, gate_up, up, down, _residual, layout, down_layout, activation, batch_invariant, arch = inputs
    ctx.layer = x.shape, layout, down_layout, activation, (batch_invariant, arch)
    ctx.save_for_backward(x if _trains(gate_up, up) else None, gate_up, up, output[1], down)


def mlp(ctx: Any, grad: Tensor, *_unused: Any) -> Gradients:
    """The activation's output is not kept. The epilogue that takes its derivative writes it again."""
    x_shape, layout, down_layout, activation, settings = ctx.layer
    x, gate_up, up, preactivation, down = _take_saved(ctx)
    wants_x, _, _, wants_down, wants_residual = _wanted(ctx, 5)
    products, rows = _Products(*settings), as_rows(grad)
    through, hidden, _ = products.through_activation(
        rows,
        products.dense(down, down_layout, grad.dtype),
        as_rows(preactivation),
        activation,
        keeps=wants_down,
    )
    del preactivation
    for_down = products.through_weight(rows, hidden, None, None, ())[1] if wants_down else None
    del hidden
    gate_up = products.dense(gate_up, layout, grad.dtype) if wants_x else None
    grads = products.through_weight(through, x, gate_up, up, x_shape)
    return (*grads, for_down, grad if wants_residual else None, *NO_GRADIENTS)[: len(ctx.needs_input_grad)]


def save_experts(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.settings = inputs[_EXPERTS_ARRAYS:]
    ctx.save_for_backward(*inputs[:_EXPERTS_ARRAYS], *output[1:])


def experts(ctx: Any, grad: Tensor, *_unused: Any) -> Gradients:
    """The experts' outputs are not kept.

    A routing weight's gradient is instead the dot product of the activation's output and its gradient.
    """
    *inputs, preactivation, offsets, pairs, slots = _take_saved(ctx)
    call, wanted = ExpertsCall(*inputs, *ctx.settings), ExpertsCall(*_wanted(ctx, _EXPERTS_ARRAYS))
    if pairs.numel() == 0:
        zeros = [
            torch.zeros_like(each) if wants else None for each, wants in zip(inputs, wanted, strict=False)
        ]
        return (*zeros, *NO_GRADIENTS)[: len(ctx.needs_input_grad)]
    products, grad, grads = _Products(call.batch_invariant, call.arch, offsets), as_rows(grad), {}
    tokens, factors = pairs // slots.shape[1], call.weights.reshape(-1, 1).index_select(0, pairs).float()

    gathered = grad.index_select(0, tokens)
    down = products.dense(call.down, call.down_layout, grad.dtype)
    through, hidden, dots = products.through_activation(
        gathered, down, preactivation, call.activation, factors, wanted.down
    )
    del preactivation
    if wanted.down:
        grads["down"] = products.for_weight(gathered, hidden)[0]
    if wanted.down_bias:
        grads["down_bias"] = products.for_weight(factors.to(grad.dtype), gathered)[0].squeeze(1)  # type: ignore[union-attr]
    del gathered, down, hidden
    if wanted.weights:
        for_weights = dots.sum(1)[slots]
        if call.down_bias is not None:
            of_biases = gemm(
                Call(grad, call.down_bias, b_transposed=True, out_dtype=torch.float32, arch=call.arch)
            )
            for_weights = for_weights + of_biases.gather(1, as_rows(call.indices).where(slots >= 0, 0).long())
        grads["weights"] = for_weights.where(slots >= 0, 0).to(call.weights.dtype).reshape(call.weights.shape)

    if wanted.gate_up or wanted.up:
        grads["gate_up"], grads["up"] = products.for_weight(
            through, as_rows(call.x).index_select(0, tokens), call.up is not None
        )
    if wanted.gate_up_bias:
        grads["gate_up_bias"] = products.for_weight(grad.new_ones(len(pairs), 1), through)[0].squeeze(1)  # type: ignore[union-attr]
    if wanted.x:
        of_slots = products.for_input(
            through, products.dense(call.gate_up, call.gate_up_layout, grad.dtype), call.up
        )
        del through
        grads["x"] = _run("sum_slots", of_slots, slots, call.arch).reshape(call.x.shape)
    return tuple(grads.get(name) for name in ExpertsCall._fields)[: len(ctx.needs_input_grad)]
