"""The backward passes of linear, mlp and experts.

None repeats a GEMM, because each forward pass keeps its activation's input. A Weight is frozen, and is
dequantized for the gradient of its input.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._call import Call
from .._layer_calls import ExpertsCall, LinearCall
from .dispatch import gemm
from .gradients import as_rows

Gradients = tuple[Tensor | None, ...]


class _Products:
    """The GEMMs of a layer's backward pass. With `offsets`, the rows are slots and each weight is a stack."""

    def __init__(self, call: LinearCall | ExpertsCall, offsets: Tensor | None = None) -> None:
        self.offsets, self.batch_invariant, self.arch = offsets, call.batch_invariant, call.arch

    def dense(self, weight: Tensor, layout: Any, dtype: torch.dtype) -> Any:
        return (
            weight
            if layout is None
            else torch.ops.tilewright.dequantize_weight.default(weight, layout, dtype, self.arch)
        )

    def multiply(self, a: Tensor, b: Tensor, **options: Any) -> Any:
        return gemm(
            Call(a, b, offsets=self.offsets, batch_invariant=self.batch_invariant, arch=self.arch, **options)
        )

    def for_input(self, grad: Tensor, weight: Tensor, up: Tensor | None, layout: Any) -> Any:
        weight = self.dense(weight, layout, grad.dtype)
        # Given `out`, a grouped GEMM does not first fill it with zeros.
        out = None if self.offsets is None else grad.new_empty(grad.shape[0], weight.shape[-1])
        if up is None:
            return self.multiply(grad, weight, out=out)
        of_gate, of_up = grad.chunk(2, dim=-1)
        return self.multiply(of_up, up, c=self.multiply(of_gate, weight, out=out), out=out)

    def for_weight(self, grad: Tensor, rows: Tensor, is_pair: bool = False) -> Gradients:
        both = self.multiply(grad.transpose(0, 1), rows)
        return tuple(both.chunk(2, dim=-2)) if is_pair else (both, None)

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
        return torch.ops.tilewright.activation_gradient.default(*arguments)


def _trains(*tensors: Tensor | None) -> bool:
    return any(tensor is not None and tensor.requires_grad for tensor in tensors)


def _only_the_first_has_a_gradient(ctx: Any, outputs: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*outputs[1:])
    ctx.set_materialize_grads(False)


def _wanted(ctx: Any, count: int) -> list[Any]:
    """The dispatcher leaves out trailing arguments that have their defaults."""
    return [*ctx.needs_input_grad, *[False] * count][:count]


def _take_saved(ctx: Any) -> Any:
    """Unless the graph is retained, each of them is then freed as soon as the backward pass drops it."""
    saved = ctx.saved_tensors
    ctx.maybe_clear_saved_tensors()
    return saved


def save_linear(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    call, preactivation = LinearCall(*inputs), None
    if isinstance(output, tuple):
        _only_the_first_has_a_gradient(ctx, output)
        preactivation = output[1]
    ctx.call, ctx.x_shape = (
        LinearCall(None, None, None, None, None, None, *inputs[len(call.names) :]),
        call.x.shape,
    )
    ctx.is_fused = call.norm is not None or (call.activation is not None and preactivation is None)
    ctx.save_for_backward(
        call.x if _trains(call.weight, call.up) else None, call.weight, call.up, preactivation
    )


def _through_layer(
    ctx: Any, saved: Sequence[Any], grad: Tensor, wants_x: bool, wants_weight: bool
) -> Gradients:
    """From the gradient of a layer's products to those of x, of its weight and of its up projection."""
    x, weight, up = saved[:3]
    products = _Products(ctx.call)
    for_x = products.for_input(grad, weight, up, ctx.call.layout).reshape(ctx.x_shape) if wants_x else None
    return for_x, *(products.for_weight(grad, as_rows(x), up is not None) if wants_weight else (None, None))


def linear(ctx: Any, grad: Tensor, *_unused: Any) -> Gradients:
    if ctx.is_fused:
        raise NotImplementedError(
            "this call kept nothing for a backward pass; call tilewright.linear with gradients enabled"
        )
    saved = ctx.saved_tensors
    wanted, rows = LinearCall(*_wanted(ctx, 6)), as_rows(grad)
    if (preactivation := saved[3]) is not None:
        rows = _Products(ctx.call).through_activation(
            rows, None, as_rows(preactivation), ctx.call.activation
        )[0]
    grads = _through_layer(ctx, saved, rows, wanted.x, wanted.weight or wanted.up)
    others = (None, rows.sum(0) if wanted.bias else None, grad if wanted.residual else None)
    return (*grads, *others, *[None] * 5)[: len(ctx.needs_input_grad)]


def save_mlp(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, gate_up, up, down, _residual, layout, ctx.down_layout, activation, batch_invariant, arch = inputs
    _only_the_first_has_a_gradient(ctx, output)
    ctx.call = LinearCall(
        None, None, layout=layout, activation=activation, batch_invariant=batch_invariant, arch=arch
    )
    ctx.x_shape = x.shape
    ctx.save_for_backward(x if _trains(gate_up, up) else None, gate_up, up, output[1], down)


def mlp(ctx: Any, grad: Tensor, *_unused: Any) -> Gradients:
    """The activation's output is not kept. The epilogue that takes its derivative writes it again."""
    *saved, preactivation, down = _take_saved(ctx)
    wants_x, wants_gate, wants_up, wants_down, wants_residual = _wanted(ctx, 5)
    products, rows = _Products(ctx.call), as_rows(grad)
    through, hidden, _ = products.through_activation(
        rows,
        products.dense(down, ctx.down_layout, grad.dtype),
        as_rows(preactivation),
        ctx.call.activation,
        keeps=wants_down,
    )
    del preactivation
    for_down = products.for_weight(rows, hidden)[0] if wants_down else None
    del hidden
    grads = _through_layer(ctx, saved, through, wants_x, wants_gate or wants_up)
    return (*grads, for_down, grad if wants_residual else None, *[None] * 5)[: len(ctx.needs_input_grad)]


def save_experts(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    call = ExpertsCall(*inputs)
    _only_the_first_has_a_gradient(ctx, output)
    ctx.settings = inputs[len(call.names) :]
    ctx.save_for_backward(*inputs[: len(call.names)], *output[1:])


def experts(ctx: Any, grad: Tensor, *_unused: Any) -> Gradients:
    """The experts' outputs are not kept.

    A routing weight's gradient is instead the dot product of the activation's output and its gradient.
    """
    *inputs, preactivation, offsets, pairs, slots = _take_saved(ctx)
    call, wanted = ExpertsCall(*inputs, *ctx.settings), ExpertsCall(*_wanted(ctx, 8))
    if pairs.numel() == 0:
        zeros = [
            torch.zeros_like(each) if wants else None for each, wants in zip(inputs, wanted, strict=False)
        ]
        return (*zeros, *[None] * 5)[: len(ctx.needs_input_grad)]
    products, grad, grads = _Products(call, offsets), as_rows(grad), {}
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
        of_slots = products.for_input(through, call.gate_up, call.up, call.gate_up_layout)
        del through
        grads["x"] = torch.ops.tilewright.sum_slots.default(of_slots, slots, call.arch).reshape(call.x.shape)
    return tuple(grads.get(name) for name in ExpertsCall._fields)[: len(ctx.needs_input_grad)]
