"""Joins the Weights of layers that multiply the same input, and leaves each layer a view of its rows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._weight import Weight, WeightLayout

_BLOCK_ROWS = 128  # of fp8_block
_ZERO_POINTS_IN_A_WORD = 8


@dataclass(eq=False)
class Joined:
    """The layers share this object, so that moving them to another device makes one copy."""

    weight: Weight
    sizes: tuple[int, ...]


class Rows(Weight):
    """One layer's part of a joined Weight. It holds no memory, so using it by itself makes a copy."""

    def __init__(self, joined: Joined, index: int) -> None:
        self.joined, self.index = joined, index
        self.start = sum(joined.sizes[:index])
        self.stop = self.start + joined.sizes[index]
        self._layout = (joined.sizes[index], *joined.weight._layout[1:])

    def separated(self) -> Weight:
        return Weight.from_checkpoint(self.to_checkpoint(), dtype=self.dtype)

    @property
    def _data(self) -> Any:
        return self.separated()._data

    @property
    def dtype(self) -> Any:
        return self.joined.weight.dtype

    @property
    def device(self) -> Any:
        return self.joined.weight.device

    @property
    def nbytes(self) -> int:
        return self.joined.weight.nbytes * self.shape[0] // self.joined.weight.shape[0]

    def to_dense(self, dtype: object = None, *, arch: str | None = None) -> Any:
        return self.joined.weight.to_dense(dtype, arch=arch)[self.start : self.stop].clone()

    def to_checkpoint(self, *, arch: str | None = None) -> dict[str, Any]:
        tensors = self.joined.weight.to_checkpoint(arch=arch)
        steps = {"weight_scale_inv": _BLOCK_ROWS, "weight_zero_point": _ZERO_POINTS_IN_A_WORD}
        for name, tensor in tensors.items():
            if name == "weight_shape":
                tensor[0] = self.shape[0]
            elif name != "weight_g_idx":
                step = steps.get(name, 1)
                tensors[name] = tensor[self.start // step : -(-self.stop // step)].clone()
        return tensors

    def __deepcopy__(self, memo: Any) -> "Rows":
        return Rows(copy.deepcopy(self.joined, memo), self.index)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.joined, self.index)


def joined_weight(weights: Sequence[Any]) -> Weight | None:
    """The Weight whose rows these are, all of them and in their order."""
    if type(weights[0]) is not Rows or len(weights[0].joined.sizes) != len(weights):
        return None
    joined = weights[0].joined
    for index, each in enumerate(weights):
        if type(each) is not Rows or each.joined is not joined or each.index != index:
            return None
    return joined.weight


def join(weights: Sequence[Weight]) -> list[Rows] | None:
    """None if no Weight can hold them all, or the rows of each could not be taken out of it again."""
    first = weights[0]
    layout = WeightLayout(*first._layout)
    step = _BLOCK_ROWS if first.format == "fp8_block" else _ZERO_POINTS_IN_A_WORD if layout.zero_points else 1
    if any((each._layout[1:], each.device) != (layout[1:], first.device) for each in weights):
        return None
    if any(each.shape[0] % step for each in weights[:-1]):
        return None
    layers = [each.to_checkpoint() for each in weights]
    if layout.act_order and not all(
        torch.equal(each["weight_g_idx"], layers[0]["weight_g_idx"]) for each in layers
    ):
        return None
    tensors = {f"{i}.{name}": tensor for i, each in enumerate(layers) for name, tensor in each.items()}
    joined = Joined(
        Weight.from_checkpoint(tensors, dtype=first.dtype), tuple(each.shape[0] for each in weights)
    )
    return [Rows(joined, index) for index in range(len(weights))]
