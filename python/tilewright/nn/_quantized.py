"""Layers that hold a Weight in place of a parameter."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._linear import linear
from .._weight import Weight, WeightLayout
from . import _experts
from ._classes import change_class, unmixed_class
from ._compressed_tensors import tensors_of, weight_of
from ._linear import Linear
from ._mixins import mixed
from ._rows import Rows
from ._sharding import Sharding, is_dtensor, local_part


class Quantized(torch.nn.Module):
    """The weights move with the module, and keep their format when it changes its dtype.

    The state dict has them dequantized, as the original module held them. It has them on the CPU,
    because they might not fit on the GPU. Loading a state dict quantizes them again. A weight that was a
    DTensor is one in the state dict too, on the device of its mesh.
    """

    shardings: Mapping[str, Sharding] = {}  # of the weights that are this rank's shards, by their names

    def _weights(self) -> dict[str, Weight]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Weight)}

    def _apply(self, function: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        for name, weight in self._weights().items():
            owner, name = (weight.joined, "weight") if isinstance(weight, Rows) else (self, name)
            whole = getattr(owner, name)
            if (device := function(whole._data[:0]).device) != whole.device:
                vars(owner)[name] = whole.to(device)
        return super()._apply(function, recurse)  # type: ignore[no-untyped-call]

    def _stored(self, name: str, weight: Weight) -> dict[str, Tensor]:
        held = _as_held(self, name, weight)
        return {name: self.shardings[name].as_dtensor(held) if name in self.shardings else held}

    def _restored(self, name: str, tensors: dict[str, Tensor], old: Weight) -> Weight:
        if tensors.keys() != {name} or tensors[name].element_size() == 1:
            return weight_of(tensors, old)
        held = self.shardings[name].shard_of(tensors[name]) if name in self.shardings else tensors[name]
        return quantize(as_rows(self, name, held), old.format)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, weight in self._weights().items():
            destination.update({prefix + key: each for key, each in self._stored(name, weight).items()})
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(
        self,
        state: Any,
        prefix: str,
        metadata: Any,
        strict: bool,
        missing: list[str],
        unexpected: list[str],
        errors: list[str],
    ) -> None:
        """`state` is this module's own copy."""
        for name, old in self._weights().items():
            keys = [key for key in state if key.startswith(prefix + name) and not key.endswith("_bias")]
            if not keys:
                missing.append(prefix + name)
                continue
            new = self._restored(
                name, {key.removeprefix(prefix): state.pop(key).to(old.device) for key in keys}, old
            )
            if WeightLayout(*new._layout)._replace(type=0) == WeightLayout(*old._layout)._replace(type=0):
                vars(self)[name] = new
            else:
                errors.append(f"{prefix}{name} is {new}, but the layer holds {old}")
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, unexpected, errors)


class QuantizedLinear(Quantized, Linear):
    weight: Any
    is_described = False  # in a model's config. Its state dict then has the tensors of compressed-tensors

    def forward(self, input: Tensor) -> Tensor:
        weight, bias, arch = self.weight, self.bias, None if input.is_cuda else self.arch
        if type(input) is not Tensor and is_dtensor(input):
            return self._multiply_dtensor(input, arch)
        if type(weight) is Rows and self.activation is None:
            whole = weight.joined.weight
            bias = None if bias is None else F.pad(bias, (weight.start, whole.shape[0] - weight.stop))
            y = linear(input, whole, bias=bias, batch_invariant=self.batch_invariant, arch=arch)
            return y[..., weight.start : weight.stop].contiguous()
        return linear(
            input,
            weight,
            bias=bias,
            activation=self.activation,
            batch_invariant=self.batch_invariant,
            arch=arch,
        )

    def _multiply_dtensor(self, x: Tensor, arch: str | None) -> Tensor:
        if not self.shardings:
            raise ValueError(
                "a quantized layer cannot be sharded; apply tensor parallelism before quantizing"
            )
        if self.activation is not None:
            raise ValueError(f"a sharded quantized layer cannot have activation={self.activation!r}")
        by_shard = functools.partial(
            linear, weight=self.weight, batch_invariant=self.batch_invariant, arch=arch
        )
        y: Tensor = self.shardings["weight"].multiply(x, by_shard)
        return y if self.bias is None else y.add(self.bias.to(y.dtype))

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, weights={self.weight.format!r}"

    def _stored(self, name: str, weight: Weight) -> dict[str, Tensor]:
        if not self.is_described:
            return super()._stored(name, weight)
        return {key: each.cpu() for key, each in tensors_of(weight).items()}


class QuantizedExperts(Quantized):
    gate_up_proj: Any
    down_proj: Any
    batch_invariant = False
    arch = None

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Any:
        return _experts.run(
            self, hidden_states, top_k_index, top_k_weights, self.gate_up_proj, self.down_proj
        )


def quantize(dense: Any, format: Any) -> Weight:
    """int4 gets the largest group that divides a row, because other readers need whole groups."""
    if format == "fp8_block" and isinstance(dense, (list, tuple)):
        dense = torch.cat(dense, -2)  # a block may then hold rows of both halves
    k = (dense[0] if isinstance(dense, (list, tuple)) else dense).shape[-1]
    return Weight.from_dense(dense, format, next((size for size in (128, 64, 32) if k % size == 0), None))


def can_hold_weights(module: torch.nn.Module) -> bool:
    if _experts.is_experts(module):
        return _experts.activation_of(module) is not None
    return isinstance(module, torch.nn.Linear)


def weight_names(module: torch.nn.Module) -> tuple[str, ...]:
    return ("gate_up_proj", "down_proj") if _experts.is_experts(module) else ("weight",)


def as_rows(module: torch.nn.Module, name: str, held: Tensor) -> Any:
    """This rank's part of the module's parameter of that name, as `Weight.from_dense` takes it."""
    if name == "weight":
        return local_part(held)
    return (_experts.halves_of if name == "gate_up_proj" else _experts.as_rows)(module, local_part(held))


def _as_held(module: torch.nn.Module, name: str, weight: Weight) -> Any:
    """The inverse of `as_rows`, on the CPU."""
    if name == "weight":
        return weight.to_dense(weight.dtype).cpu()
    rows = torch.stack([weight[e].to_dense(weight.dtype).cpu() for e in range(weight.shape[0])])
    if name == "gate_up_proj" and not module.is_concatenated:
        rows = torch.stack(rows.chunk(2, 1), 2).flatten(1, 2)
    return _experts.as_rows(module, rows).contiguous()


def install(module: torch.nn.Module, weights: Mapping[str, Weight]) -> None:
    """Replaces the module's parameters of those names."""
    change_class(
        module,
        mixed(QuantizedExperts, unmixed_class(module)) if _experts.is_experts(module) else QuantizedLinear,
    )
    for name, weight in weights.items():
        if is_dtensor(old := getattr(module, name)):
            vars(module)["shardings"] = getattr(module, "shardings", {}) | {name: Sharding.of(old)}
        delattr(module, name)
        setattr(module, name, weight)
