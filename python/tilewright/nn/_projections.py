"""Linear layers that share an input, and so a launch: Q, K and V, or a gate and its up projection."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._linear import linear
from .._torch.layer_dispatch import trains
from ._adjacent import concatenated, linear_joined, make_adjacent, make_separate
from ._functional import is_eager
from ._fused import Fused, is_fusable, is_observed, operands_of
from ._quantized import QuantizedLinear
from ._rows import Rows, join, joined_weight

NO_NORM = (None, 0.0)


class Projecting(Fused):
    """A module with such layers, which its pattern names in `projections`. It keeps their weights joined."""

    def _projections(self) -> list[Any]:
        modules = self._modules
        return [modules.get(name) for name in self._pattern.projections]

    def _dense_groups(self) -> list[list[Any]]:
        layers = self._projections()
        if not all(is_fusable(each) and not is_observed(each) for each in layers):
            return []
        groups = [[each._parameters.get(name) for each in layers] for name in ("weight", "bias")]
        return [
            group
            for group in groups
            if all(each is not None and (each.is_cuda or layers[0].arch) for each in group)
        ]

    def _join_quantized(self) -> None:
        layers = self._projections()
        if not all(
            type(each) is QuantizedLinear and not each.shardings and not is_observed(each) for each in layers
        ):
            return
        weights = [each.weight for each in layers]
        if joined_weight(weights) is None and (parts := join(weights)):
            for layer, rows in zip(layers, parts, strict=True):
                layer.weight = rows
            if _join_again not in self._load_state_dict_post_hooks.values():
                self.register_load_state_dict_post_hook(_join_again)  # type: ignore[no-untyped-call]

    def _separate_quantized(self) -> None:
        for layer in self._projections():
            if type(layer) is QuantizedLinear and type(layer.weight) is Rows:
                layer.weight = layer.weight.separated()

    def _prepare(self, fellows: list[Any]) -> None:
        self._join_quantized()

    def _undo(self) -> None:
        self._separate_quantized()
        for key in [key for key, hook in self._load_state_dict_post_hooks.items() if hook is _join_again]:
            del self._load_state_dict_post_hooks[key]
        layers = [each for each in self._projections() if each is not None]
        for name in ("weight", "bias"):
            if (group := [each._parameters.get(name) for each in layers]) and group[0] is not None:
                make_separate(group)

    def _why_idle(self) -> str | None:
        weights = [each.weight for each in self._projections() if type(each) is QuantizedLinear]
        is_split = weights and (len(weights) < len(self._projections()) or joined_weight(weights) is None)
        return super()._why_idle() or ("its quantized weights cannot be joined" if is_split else None)

    def _apply(self, function: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Parameters that have been moved or cast are made adjacent again."""
        before = {id(each): (each.device, each.dtype) for each in self.parameters()}
        super()._apply(function, recurse)  # type: ignore[no-untyped-call]
        for group in self._dense_groups():
            if all(before.get(id(each)) != (each.device, each.dtype) for each in group):
                make_adjacent(group)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        """An adapter replaces a layer, and then calls it by itself. That is faster on a Weight of its own."""
        if name in self._pattern.projections:
            self._separate_quantized()
        super().__setattr__(name, value)

    def _project(self, x: Tensor, norm: tuple[Any, float], activation: Any) -> Any:
        """The output of each layer, or that of a gated activation. None if the layers have to be called.

        Autocast must be off.
        """
        layers = self._projections()
        if (operands := operands_of(x, layers)) is None:
            return None
        (weights, biases), (gain, eps), arch = operands, norm, None if x.is_cuda else layers[0].arch
        is_training = torch.is_grad_enabled() and trains(x, gain, *weights, *biases)
        if type(layers[0]) is QuantizedLinear:
            if (weight := joined_weight(weights)) is None:
                return None
            bias = None
            if biases:
                bias = concatenated(biases) if not is_training and is_eager(x) else torch.cat(biases)
            y = linear(x, weight, bias=bias, norm=gain, eps=eps, activation=activation, arch=arch)
            return y if activation else y.split_with_sizes(weights[0].joined.sizes, -1)
        if is_training:
            return None
        y = linear_joined(x, weights, biases, gain, eps, activation, arch)
        return y if activation else y.split_with_sizes([each.shape[0] for each in weights], -1)


def _join_again(module: Any, _keys: object) -> None:
    """Loading a state dict has given each layer a Weight of its own."""
    if isinstance(module, Projecting):
        module._join_quantized()
