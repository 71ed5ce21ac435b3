"""Converts the linear layers of a model in place, and back."""

import enum
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .._call import Precision
from .._native import weight_formats
from .._weight import Format
from . import _experts
from ._classes import (
    calls_own_forward,
    change_class,
    converted_class,
    original_class,
    own_class,
    unmixed_class,
)
from ._fused import MAY_FUSE
from ._fusion import update_fusion
from ._linear import SETTINGS, Multiplying
from ._mixins import is_mixed, mixed
from ._quantize_model import quantizable, quantize_layers, require_quantizable
from ._quantized import Quantized
from ._report import NOT_CHOSEN, report, require_module, why_unconvertible

Model = TypeVar("Model", bound=torch.nn.Module)
Choice = Callable[[str, torch.nn.Module], bool]

_IS_CONVERTED = "_tilewright_converted"  # tells a converted layer from one that was built as ours
_FOR_NEW_LAYERS = "_tilewright_settings"  # on a module that was converted as a whole


class _Default(enum.Enum):
    UNCHANGED = enum.auto()


def _chosen(
    model: torch.nn.Module, where: Choice | None, is_candidate: Callable[[torch.nn.Module], bool]
) -> dict[str, torch.nn.Module]:
    """All layers are chosen before any changes, so that an error in `where` leaves the model as it was."""
    require_module(model)
    return {
        name: layer
        for name, layer in model.named_modules()
        if is_candidate(layer) and (where is None or where(name, layer))
    }


def can_multiply(layer: torch.nn.Module) -> bool:
    if isinstance(layer, Multiplying):
        return True
    return converted_class(own_class(layer)) is not None and why_unconvertible(layer) is None


def _inherited(model: torch.nn.Module, name: str) -> dict[str, Any]:
    """The settings of the modules around the layer `name`. An inner module's replace an outer one's."""
    settings: dict[str, Any] = {}
    path = name.split(".")
    for depth in range(len(path)):
        settings |= vars(model.get_submodule(".".join(path[:depth]))).get(_FOR_NEW_LAYERS, {})
    return settings


def _warn_of_left_layers(model: torch.nn.Module) -> None:
    if left := [name for name, reason in report(model).left.items() if reason != NOT_CHOSEN]:
        warnings.warn(
            f"batch_invariant does not cover {len(left)} of the modules that hold matrix weights, such as "
            f"{left[0]!r}; tilewright.nn.report(model) says why",
            stacklevel=3,
        )


def check_format(weights: object) -> None:
    if weights is not None and weights not in weight_formats:
        raise ValueError(f"weights = {weights!r}; it must be None or one of {', '.join(weight_formats)}")


def convert(
    model: Model,
    *,
    weights: Format | None = None,
    where: Choice | None = None,
    precision: Precision | _Default | None = _Default.UNCHANGED,
    batch_invariant: bool | _Default = _Default.UNCHANGED,
    arch: str | _Default | None = _Default.UNCHANGED,
    fuse: bool | _Default = _Default.UNCHANGED,
) -> Model:
    """Makes the linear layers and experts of `model` multiply with Tilewright, and fuses those that it can.

    Each module stays the same object and only changes its class, so parameters, tied weights, hooks,
    optimisers and the state dict are untouched. It hands to PyTorch each call that Tilewright does not serve.
    `report` says what was left, and `revert` undoes the conversion.

    A setting that is not given stays as it is. A layer that is converted now takes it from the earlier calls
    without `where`.

    Args:
        weights: a format to which the layers and experts are quantized for good, each freeing its original.
            A model's head, a weight that is tied, and one that is quantized already stay as they are.
        where: given a layer's name and the layer, says whether to convert it. By default all are.
        precision: "tf32" or "tf32x3" for the float32 layers. With None they follow PyTorch's TF32 settings.
        batch_invariant: as for `matmul`. On a GPU a layer then raises instead of handing a call to PyTorch.
        arch: the simulated GPU for layers on the CPU. With None PyTorch computes those.
        fuse: False keeps the layers out of fused MLPs, attention and decoder layers. The default is True.

    Returns:
        `model` itself.
    """
    if precision not in (_Default.UNCHANGED, None, "tf32", "tf32x3"):
        raise ValueError(f"precision = {precision!r}; it must be None, 'tf32' or 'tf32x3'")
    for name, flag in (("batch_invariant", batch_invariant), ("fuse", fuse)):
        if not isinstance(flag, (bool, _Default)):
            raise TypeError(f"{name} must be a bool, not {type(flag).__name__}")
    if not isinstance(arch, (str, _Default, type(None))):
        raise TypeError(f"arch must be a str, not {type(arch).__name__}")
    check_format(weights)
    settings = {"precision": precision, "batch_invariant": batch_invariant, "arch": arch, MAY_FUSE: fuse}
    given = {name: value for name, value in settings.items() if value is not _Default.UNCHANGED}

    # A `where` that was written for linear layers may not understand experts.
    sees_experts = where is None or weights is not None
    layers = _chosen(
        model, where, lambda each: can_multiply(each) or (sees_experts and _experts.is_experts(each))
    )
    to_quantize = quantizable(model, layers) if weights else {}
    require_quantizable(to_quantize, arch if isinstance(arch, str) else None)

    if any(map(_experts.is_experts, model.modules())):
        _experts.register()
    for name, layer in layers.items():
        if _experts.is_experts(layer):
            _experts.activation_of(layer)  # now, because torch.compile cannot trace the test
            if not is_mixed(own_class(layer)) and calls_own_forward(layer):
                change_class(layer, mixed(_experts.ConvertedExperts, own_class(layer)))
                vars(layer).update(_inherited(model, name))
        elif not isinstance(layer, Multiplying):
            change_class(layer, converted_class(own_class(layer)))
            vars(layer).update({_IS_CONVERTED: True} | _inherited(model, name))
        vars(layer).update(given)
    if weights is not None:
        quantize_layers(model, to_quantize, weights)
    update_fusion(model)
    if where is None and given:
        for module in model.modules():
            if module is model or _FOR_NEW_LAYERS in vars(module):
                vars(module)[_FOR_NEW_LAYERS] = vars(module).get(_FOR_NEW_LAYERS, {}) | given
    if batch_invariant is True:
        _warn_of_left_layers(model)
    return model


def _is_converted(layer: torch.nn.Module) -> bool:
    return _IS_CONVERTED in vars(layer) and original_class(own_class(layer)) is not None


def revert(model: Model, *, where: Choice | None = None) -> Model:
    """Undoes `convert`, and returns `model` itself. A layer that was built as a `Linear` of ours stays one.

    Args:
        where: given a layer's name and the layer, says whether to revert it. By default all are.
    """
    layers = _chosen(model, where, lambda each: _is_converted(each) or isinstance(each, Quantized))
    for name, layer in layers.items():
        if isinstance(layer, Quantized):
            raise ValueError(f"layer {name!r} is quantized, and its original weight is gone")
        if layer.activation is not None:
            raise ValueError(
                f"layer {name!r} has activation={layer.activation!r}, which reverting would drop"
            )
    for layer in layers.values():
        change_class(layer, original_class(own_class(layer)))
        for attribute in (_IS_CONVERTED, MAY_FUSE, *SETTINGS):
            vars(layer).pop(attribute, None)
    if where is None:
        for module in model.modules():
            vars(module).pop(_FOR_NEW_LAYERS, None)
            if _experts.is_experts(module):
                change_class(module, unmixed_class(module))
                for attribute in ("precision", "batch_invariant", "arch", MAY_FUSE, _experts.ACTIVATION):
                    vars(module).pop(attribute, None)
    update_fusion(model)
    return model
