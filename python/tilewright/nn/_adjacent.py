"""Places parameters one after another in memory, so that one GEMM can read them as one matrix.

Each keeps a storage of its own, so tools that save a model see nothing shared. Every call looks at the
addresses, so a parameter may be replaced or moved at any time.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import flop_counter

from .._linear import linear
from .._torch.operators import define
from ._functional import is_eager

_ALIGNMENT = 16  # in bytes, which the kernels and torch.compile expect of each


@functools.lru_cache(maxsize=4096)
def _span(device: torch.device, *parts: tuple[int, torch.Size, torch.dtype, bool]) -> Tensor | None:
    start, (_, *columns), dtype, _ = parts[0]
    end = start
    for address, shape, own, is_contiguous in parts:
        if (address, list(shape[1:]), own, is_contiguous) != (end, columns, dtype, True):
            return None
        end += shape.numel() * dtype.itemsize
    storage = torch._C._construct_storage_from_data_pointer(start, device, end - start)
    rows = sum(shape[0] for _, shape, _, _ in parts)
    return torch.empty(0, dtype=dtype, device=device).set_(storage).view(rows, *columns)


def span_of(tensors: Sequence[Tensor]) -> Tensor | None:
    """Their concatenation, if they are adjacent. It does not own its memory, so it must not be kept."""
    parts = [(each.data_ptr(), each.shape, each.dtype, each.is_contiguous()) for each in tensors]
    return _span(tensors[0].device, *parts)


def concatenated(tensors: Sequence[Tensor]) -> Tensor:
    """Without a copy where possible, and without gradients. It must not be kept."""
    span = span_of(tensors)
    return torch.cat(list(tensors)) if span is None else span


def _is_movable(tensor: Any, like: Tensor) -> bool:
    """A view of a larger buffer, or of shared memory, belongs to whoever made that."""
    return (
        type(tensor) is torch.nn.Parameter
        and (tensor.is_cuda or (tensor.is_cpu and not tensor.is_shared()))  # type: ignore[no-untyped-call]
        and (tensor.device, tensor.dtype, tensor.shape[1:]) == (like.device, like.dtype, like.shape[1:])
        and tensor.is_contiguous()
        and tensor.untyped_storage().nbytes() == tensor.nbytes > 0
        and tensor.nbytes % _ALIGNMENT == 0
    )


def make_adjacent(parameters: Sequence[Any]) -> None:
    """Does nothing unless all of them can be moved."""
    if not all(_is_movable(each, parameters[0]) for each in parameters) or span_of(parameters) is not None:
        return
    with torch.inference_mode(parameters[0].is_inference()), torch.no_grad():
        storage, start = torch.cat(list(parameters)).untyped_storage(), 0
        for each in parameters:
            each.data = each.new_empty(0).set_(storage[start : start + each.nbytes], 0, each.shape)
            start += each.nbytes


def make_separate(parameters: Sequence[Any]) -> None:
    """Undoes `make_adjacent`, whose storages cannot be resized."""
    if all(_is_movable(each, parameters[0]) for each in parameters) and span_of(parameters) is not None:
        for each in parameters:
            with torch.inference_mode(each.is_inference()):
                each.data = each.detach().clone()


def _multiply(
    x: Tensor,
    weights: Sequence[Tensor],
    biases: Sequence[Tensor],
    norm: Tensor | None,
    eps: float,
    activation: Any,
    arch: str | None,
) -> Any:
    """With an activation, `weights` are a gate and its up projection."""
    weight: Any = span_of(weights)
    if weight is None and activation is None:
        pairs = itertools.zip_longest(weights, biases)
        return torch.cat([linear(x, w, bias=b, norm=norm, eps=eps, arch=arch) for w, b in pairs], -1)
    bias = concatenated(biases) if biases else None
    weight = weights if weight is None else weight
    return linear(x, weight, bias=bias, norm=norm, eps=eps, activation=activation, arch=arch)


def _fake(
    x: Tensor, weights: Sequence[Tensor], _biases: Any, _norm: Any, _eps: float, *settings: Any
) -> Tensor:
    rows = sum(each.shape[0] for each in weights)
    return x.new_empty((*x.shape[:-1], rows if settings[0] is None else rows // 2))


def _flops(x: Tensor, weights: Sequence[Tensor], *_rest: Any, out_val: object = None) -> int:
    return 2 * x.numel() * sum(each.shape[0] for each in weights)


define(
    "linear_joined(Tensor x, Tensor[] weights, Tensor[] biases, Tensor? norm, float eps, str? activation, "
    "str? arch) -> Tensor",
    _multiply,
    _fake,
)
flop_counter.register_flop_formula(torch.ops.tilewright.linear_joined, get_raw=True)(_flops)


def linear_joined(x: Tensor, *arguments: Any) -> Any:
    """`linear` on the concatenation of some weights, without gradients. The arguments are `_multiply`'s.

    A compiler or a mode gets an operator, because the addresses are known only when that runs.
    """
    if not is_eager(x):
        return torch.ops.tilewright.linear_joined.default(x, *arguments)
    return _multiply(x, *arguments)
