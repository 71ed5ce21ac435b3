"""Which layers of a model multiply with Tilewright, and why the others do not."""

from dataclasses import dataclass, field
from typing import Any

import torch

from . import _experts
from ._classes import calls_own_forward, converted_class, own_class
from ._functional import why_unserved
from ._fused import Fused
from ._fusion import why_not_fused
from ._linear import SETTINGS, Multiplying
from ._quantized import Quantized, weight_names

NOT_CHOSEN = "convert has not been applied to it"
_REPLACED = "its forward has been replaced by a function that is not known to call the original"
# Their weights may have two axes, but are no operands of a GEMM.
_WITHOUT_GEMM = (
    torch.nn.Embedding,
    torch.nn.EmbeddingBag,
    torch.nn.LayerNorm,
    torch.nn.RMSNorm,
    torch.nn.utils.parametrize.ParametrizationList,
)


@dataclass(frozen=True)
class Report:
    """Layers by their names in `named_modules`. Printing it groups them by their reasons."""

    converted: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """The reason for each module that holds matrix weights and is not converted."""
    handed_to_pytorch: dict[str, str] = field(default_factory=dict)
    """The reason for each converted layer whose weight, as it is now, Tilewright does not serve."""
    quantized: dict[str, str] = field(default_factory=dict)
    """The format of each converted layer that holds a Weight."""
    fused: dict[str, str] = field(default_factory=dict)
    """What each fused module joins."""
    unfused: dict[str, str] = field(default_factory=dict)
    """The reason for each module that looks like an MLP, attention or a decoder layer, and is not fused."""

    def __str__(self) -> str:
        groups: dict[str, list[str]] = {}
        for name in self.converted:
            reason = self.handed_to_pytorch.get(name)
            heading = (
                f"Converted, but only PyTorch serves it now, because {reason}" if reason else "Converted"
            )
            if name in self.quantized:
                heading = f"Converted, with weights in {self.quantized[name]}"
            groups.setdefault(heading, []).append(name)
        for name, reason in self.left.items():
            groups.setdefault(f"Left, because {reason}", []).append(name)
        for name, description in self.fused.items():
            groups.setdefault(f"Fused: {description}", []).append(name)
        for name, reason in self.unfused.items():
            groups.setdefault(f"Not fused, because {reason}", []).append(name)
        lines = []
        for heading, names in groups.items():
            lines += [f"{heading} ({len(names)}):", *(f"  {name or '(the model itself)'}" for name in names)]
        return "\n".join(lines) or "The model holds no matrix weights."


def require_module(model: object) -> None:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")


def why_unconvertible(layer: torch.nn.Module) -> str | None:
    """For a layer whose class has a `converted_class`."""
    for name in SETTINGS:
        if hasattr(layer, name):
            return (
                f"it has an attribute `{name}` of its own, which is the name of one of Tilewright's settings"
            )
    return None if calls_own_forward(layer) else _REPLACED


def _matrix_weights(layer: torch.nn.Module) -> list[str]:
    def is_matrix(tensor: torch.Tensor) -> bool:
        return torch.nn.parameter.is_lazy(tensor) or sum(extent > 1 for extent in tensor.shape) >= 2

    tensors: dict[str, Any] = dict(layer.named_parameters(recurse=False))
    tensors |= {name: each for name, each in layer.named_buffers(recurse=False) if "weight" in name}
    for name, steps in getattr(layer, "parametrizations", {}).items():
        tensors[name] = max(steps.parameters(recurse=False), key=torch.numel, default=torch.empty(0))
    return [name for name, tensor in tensors.items() if is_matrix(tensor)]


def _why_left(layer: torch.nn.Module, parent: torch.nn.Module | None) -> str | None:
    """None if the layer holds no matrix weights."""
    kind = own_class(layer)
    if converted_class(kind):
        return why_unconvertible(layer) or NOT_CHOSEN
    if isinstance(layer, torch.nn.Linear):
        if isinstance(parent, torch.nn.MultiheadAttention):
            return "MultiheadAttention multiplies by its weight without calling it"
        return f"{kind.__name__} is a subclass of Linear, which may compute something else"
    if _experts.is_experts(layer):
        return NOT_CHOSEN if calls_own_forward(layer) else _REPLACED
    if isinstance(layer, torch.nn.TransformerEncoderLayer):
        return "in inference TransformerEncoderLayer may multiply without calling linear1 and linear2"
    if isinstance(layer, _WITHOUT_GEMM) or not (weights := _matrix_weights(layer)):
        return None
    return f"{kind.__name__} is no linear layer, and uses {', '.join(weights)} in its own code"


def _why_handed_over(layer: Multiplying) -> str | None:
    # Reading a parametrized weight would compute it, which may change the layer's state.
    weights = getattr(layer, "parametrizations", {})
    weight = next(weights["weight"].parameters(), None) if "weight" in weights else layer.weight
    return None if weight is None else why_unserved("weight", weight, layer.arch)


def report(model: torch.nn.Module) -> Report:
    """Says which layers of `model` are converted, and which hold matrix weights but were left, and why."""
    require_module(model)
    result = Report()
    modules: dict[str, Any] = dict(model.named_modules())
    for name, layer in modules.items():
        if reason := why_not_fused(layer):
            result.unfused[name] = reason
        elif isinstance(layer, Fused):
            result.fused[name] = layer._description
        if isinstance(layer, Quantized):
            result.converted.append(name)
            result.quantized[name] = getattr(layer, weight_names(layer)[-1]).format
        elif _experts.is_experts(layer) and _experts.is_converted(layer):
            result.converted.append(name)
            if reason := _experts.why_unserved_experts(layer):
                result.handed_to_pytorch[name] = reason
        elif not isinstance(layer, Multiplying):
            if reason := _why_left(layer, modules.get(name.rpartition(".")[0])):
                result.left[name] = reason
        elif not calls_own_forward(layer):
            result.left[name] = _REPLACED
        else:
            result.converted.append(name)
            if reason := _why_handed_over(layer):
                result.handed_to_pytorch[name] = reason
    return result
