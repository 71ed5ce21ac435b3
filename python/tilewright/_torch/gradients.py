"""The backward pass of a GEMM. It consists of GEMMs, so it can itself be differentiated and compiled."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._call import INPUT_NAMES, INPUTS, Call, Packed
from .._conversion import dequantize_with
from .dispatch import PYTORCH, gemm
from .eager import try_fast_path
from .tensors import PACKED, WIDE, refuse_unknown_types

_Multiply = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # takes a, b and offsets

_OFFSETS, _ACTIVATION, _SCALING = map(Call._fields.index, ("offsets", "activation", "scaling"))
# Picks the settings of fast_gradients from the fields that follow the arrays.
_SHARED = ("alpha", "precision", "batch_invariant", "arch", "b_transposed")
_shared_settings = operator.itemgetter(*(Call._fields.index(name) - INPUTS for name in _SHARED))
NO_GRADIENTS = (None,) * len(Call._fields)  # for the settings of any operator


def _refuse_frozen(call: Call) -> None:
    """In a scaled or quantized GEMM, only c, the bias and an unscaled bfloat16 a can have gradients."""
    refuse_unknown_types(call)
    dequantizes_b = call.scale_a is None and (call.scaling is not None or call.b.dtype not in PACKED)
    free = ("a", "c", "bias") if dequantizes_b else ("c", "bias")
    for name, tensor in zip(INPUT_NAMES, call.inputs, strict=True):
        if tensor is not None and tensor.requires_grad and not (name in free and tensor.dtype in WIDE):
            raise TypeError(
                f"{name} requires a gradient, but scales, and scaled or quantized operands, have none"
            )


def save_for_backward(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    """Saves what `backward` needs of the fields of a Call.

    It saves the arrays and then the result, or for a GEMM with no activation, scales or groups only a and b.
    Both routes must save the same tensors, because a checkpoint may recompute a GEMM by the other route.
    """
    a, b, c, bias = inputs[:4]
    activation = inputs[_ACTIVATION]
    is_scaled = inputs[_SCALING] is not None or b.dtype not in WIDE
    if is_scaled:
        _refuse_frozen(Call(*inputs))
    c_shape, bias_shape = None if c is None else c.shape, None if bias is None else bias.shape
    ctx.gemm = a.shape, b.shape, c_shape, bias_shape, b.stride(), inputs[INPUTS:]
    # An activation other than ReLU needs its input, which the backward pass computes again from everything.
    if activation is not None and activation != "relu":
        ctx.save_for_backward(*inputs[:INPUTS], None)
        return
    kept_a, kept_b = a if b.requires_grad else None, b if a.requires_grad else None
    if activation is None and not is_scaled and inputs[_OFFSETS] is None:
        ctx.save_for_backward(kept_a, kept_b)
    else:
        ctx.save_for_backward(kept_a, kept_b, None, None, *inputs[4:INPUTS], output if activation else None)


def _through_silu(grad: Tensor, x: Tensor) -> Tensor:
    if not torch.is_grad_enabled():
        return torch.ops.aten.silu_backward(grad, x)  # type: ignore[no-any-return]
    sigmoid = torch.sigmoid(x)  # the fused form has no gradient of its own
    return grad * sigmoid * (1 + x * (1 - sigmoid))


def _through_activation(call: Call, grad: Tensor, output: Tensor) -> Any:
    if call.activation is None:
        return grad
    if call.activation == "relu":
        return torch.ops.aten.threshold_backward(grad, output.to(grad.dtype), 0)
    if grad.dtype == torch.float16:  # the activation's input may be beyond float16 where its output is not
        return _through_activation(call, grad.float(), output).half()
    linear = call._replace(activation=None, out_dtype=grad.dtype)
    x = torch.ops.tilewright.matmul.default(*linear.operator_arguments)
    if call.activation == "silu":
        return _through_silu(grad, x)
    if call.activation == "swiglu":
        gate, value = x.chunk(2, dim=-1)
        return torch.cat([_through_silu(grad * value, gate), grad * torch.nn.functional.silu(gate)], dim=-1)
    return torch.ops.aten.gelu_backward(
        grad, x, approximate="tanh" if call.activation == "gelu_tanh" else "none"
    )


def _dequantized_b(call: Call) -> Any:
    """Returns b as a floating-point tensor of shape (..., K, N), for computing the gradient of a."""
    if call.scaling is None:
        b = call.b if call.b.dtype in WIDE else call.b.bfloat16()
        return b if b.ndim > 1 else b.unsqueeze(-1)
    b, scales = (each if each.ndim > 1 else each.unsqueeze(-1) for each in (call.b, call.scale_b))
    return dequantize_with(
        PYTORCH,
        Packed(b, call.b_format) if call.b_format else b,
        (Packed(scales, call.scale_format) if call.scale_format else scales, call.tensor_scale_b),
        call.scaling,
        side="b",
        dtype=torch.bfloat16,
        arch=call.arch,
    )


# A vectorized Jacobian batches the gradient, and has no rule for `mT` or `flatten`.
def _transposed(x: Tensor) -> Tensor:
    return x.transpose(-2, -1)


def as_rows(x: Tensor) -> Tensor:
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def with_aligned_rows(grad: Tensor) -> Tensor:
    """Both GEMMs of a backward pass would repack a gradient as wide as GPT-2's vocabulary of 50257.

    One copy serves both, and torch.compile folds it into the kernel that computes the gradient.
    """
    columns = grad.shape[-1] if grad.ndim > 1 else 0
    if columns % 8 == 0 or columns < 1024:
        return grad
    rows = as_rows(grad)
    strides = (columns + -columns % 64, 1)
    aligned = rows.new_empty_strided(rows.shape, strides).copy_(rows)
    return aligned.as_strided(rows.shape, strides).view(grad.shape)  # or Inductor makes a copy for each GEMM


def _for_a(multiply: _Multiply, grad: Tensor, b: Tensor, offsets: Tensor | None) -> Tensor:
    if offsets is not None and b.ndim == 2:  # each group along K is a range of a's columns
        return _transposed(multiply(b, _transposed(grad), offsets))
    return multiply(grad, b.mT, offsets)


def _for_b(
    multiply: _Multiply, grad: Tensor, a: Tensor, offsets: Tensor | None, strides: Sequence[int]
) -> Tensor:
    if offsets is not None and len(strides) == 2:  # each group along K is a range of b's rows
        return multiply(a.mT, grad, offsets)
    if len(strides) <= 2:  # the batch shares one b, so one GEMM reduces over all rows
        a, grad = as_rows(a), as_rows(grad)
    if len(strides) > 1 and strides[-2] == 1:  # autograd copies a gradient unless it is laid out like b
        return _transposed(multiply(_transposed(grad), a, offsets))
    return multiply(a.mT, grad, offsets)


def _for_bias(grad: Tensor, shape: torch.Size) -> Tensor:
    has_row = len(shape) == 1 or (len(shape) == grad.ndim and shape[-2] == 1)
    return grad.sum_to_size(shape if has_row else (*shape[:-1], 1, shape[-1])).reshape(shape)


def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    saved = ctx.saved_tensors  # a checkpoint allows only one look at them
    a_shape, _, c_shape, bias_shape, b_strides, settings = ctx.gemm
    if len(saved) == 2 and c_shape is None and (bias_shape is None or len(bias_shape) == 1):
        grad = with_aligned_rows(grad) if grad.layout == torch.strided else grad
        both = try_fast_path(
            _native.fast_gradients, (grad, *saved), a_shape, b_strides, _shared_settings(settings)
        )
        if both is not None:
            wanted = ctx.needs_input_grad
            for_bias = grad.sum_to_size(bias_shape) if bias_shape is not None and wanted[3] else None
            return (*both, None, for_bias, *NO_GRADIENTS)[: len(wanted)]
    return _general_backward(ctx, saved, grad)


def _general_backward(ctx: Any, saved: tuple[Any, ...], grad: Tensor) -> tuple[Tensor | None, ...]:
    *inputs, output = saved + (None,) * (INPUTS + 1 - len(saved))
    a_shape, b_shape, c_shape, bias_shape, b_strides, settings = ctx.gemm
    call = Call(*inputs, *settings)
    b_shape, b_strides = call.oriented(b_shape), call.oriented(b_strides)
    is_transposed = call.b_transposed and len(b_shape) > 1
    if is_transposed:
        call = call._replace(b=None if call.b is None else _transposed(call.b), b_transposed=False)
    wants_a, wants_b, wants_c, wants_bias = (*ctx.needs_input_grad, False, False)[:4]
    offsets = call.offsets
    splits_rows = offsets is not None and len(b_shape) == 3
    grads: list[Tensor | None] = [None] * len(ctx.needs_input_grad)

    grad = grad if grad.layout == torch.strided else grad.to_dense()
    grad = _through_activation(call, grad if grad.dtype in WIDE else grad.float(), output)
    if wants_c:
        for_c = grad if call.beta is None else grad * call.beta
        if splits_rows:  # rows past the last group do not depend on c
            rows = torch.arange(grad.shape[0], device=grad.device)
            for_c = for_c.where(rows[:, None] < torch.nn.functional.pad(offsets, (1, 0)).max(), 0)
        grads[2] = for_c.sum_to_size(c_shape)

    if len(b_shape) == 1:
        grad = grad.unsqueeze(-1)
    if len(a_shape) == 1:
        grad = grad.unsqueeze(-2)
    if wants_bias:
        reduced = grad
        if splits_rows:
            ones = grad.new_ones(1, grad.shape[0])
            reduced = gemm(Call(ones, grad, offsets=offsets, out_dtype=torch.float32, arch=call.arch))
        grads[3] = _for_bias(reduced, bias_shape)

    def multiply(a: Tensor, b: Tensor, offsets: Tensor | None) -> Any:
        return gemm(
            Call(
                a,
                b,
                offsets=offsets,
                alpha=call.alpha,
                precision=call.precision,
                batch_invariant=call.batch_invariant,
                arch=call.arch,
            )
        )

    if wants_a:
        b = _dequantized_b(call)
        grads[0] = _for_a(multiply, grad.to(b.dtype), b, offsets).sum_to_size(a_shape)
    if wants_b:
        a = call.a if call.a.ndim > 1 else call.a.unsqueeze(0)
        for_b = _for_b(multiply, grad.to(a.dtype), a, offsets, b_strides)
        for_b = for_b.squeeze(-1) if len(b_shape) == 1 else for_b.sum_to_size(b_shape)
        grads[1] = _transposed(for_b) if is_transposed else for_b
    return tuple(grads)
