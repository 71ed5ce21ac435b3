"""Finds the modules of a model that can be fused, and changes their classes."""

import collections
from typing import Any

import torch

from ._adjacent import make_adjacent
from ._attention import FusedAttention
from ._classes import calls_own_forward, change_class, own_class, unmixed_class
from ._decoder_layer import FusedDecoderLayer
from ._fused import Fused, is_fusable
from ._gated_mlp import FusedMlp
from ._mixins import mixed
from ._norm import FusedNorm
from ._projections import Projecting

_UNKNOWN = "its forward is not seen to have a pattern that Tilewright fuses"


def _candidates(module: torch.nn.Module) -> tuple[type[Fused], ...]:
    """The mixins that its submodules allow. This spares reading the source of every class."""
    children = list(module.children())
    if isinstance(module, torch.nn.Linear) or unmixed_class(module).__module__.startswith("torch."):
        return ()
    if not children:
        return (FusedNorm,)
    if sum(isinstance(getattr(each, "base_layer", each), torch.nn.Linear) for each in children) >= 3:
        return FusedMlp, FusedAttention
    has_norm, has_gemms = (
        any(isinstance(each, kind) for each in children) for kind in (FusedNorm, Projecting)
    )
    return (FusedDecoderLayer,) if has_norm and has_gemms else ()


def _examine(module: torch.nn.Module) -> type[Fused] | str | None:
    """The mixin that suits the module, or why none does. None for a module that does not look like any."""
    candidates = _candidates(module)
    for mixin in candidates:
        if (pattern := mixin._recognize(unmixed_class(module))) is not None:
            if not calls_own_forward(module):
                return "its forward has been replaced"
            return mixin._why_unfused(module, pattern) or mixin
    return _UNKNOWN if candidates else None


def _linear_layers(module: torch.nn.Module) -> list[Any]:
    return [each for each in module.modules() if isinstance(each, torch.nn.Linear)]


def _update(module: torch.nn.Module, fellows: list[Any]) -> None:
    """A norm follows `fellows`, the linear layers inside its parent, so that `where` decides it too."""
    own = _linear_layers(module)
    for child in module.children():
        _update(child, own)
    is_chosen = any(map(is_fusable, own)) if own else bool(fellows) and all(map(is_fusable, fellows))
    mixin: Any = _examine(module) if is_chosen else None
    if isinstance(module, Fused) and not (isinstance(mixin, type) and isinstance(module, mixin)):
        module._undo()
        change_class(module, unmixed_class(module))
    if isinstance(mixin, type):
        if not isinstance(module, Fused):
            change_class(module, mixed(mixin, own_class(module)))
        module._prepare(fellows)  # type: ignore[operator]


def update_fusion(model: torch.nn.Module) -> None:
    """Fuses the modules whose linear layers now allow it, and restores the others."""
    _update(model, [])
    groups = [
        group for each in model.modules() if isinstance(each, Projecting) for group in each._dense_groups()
    ]
    # Two parameters may be tied through their memory, which moving one of them would end.
    plain = (each for each in model.parameters() if type(each) is torch.nn.Parameter)
    owners = collections.Counter(each.untyped_storage().data_ptr() for each in plain) if groups else {}
    for group in groups:
        if all(type(each) is torch.nn.Parameter and owners.get(each.data_ptr()) == 1 for each in group):
            make_adjacent(group)


def why_not_fused(module: torch.nn.Module) -> str | None:
    """None for a module that is fused, and for one that has nothing to fuse."""
    if not any(map(is_fusable, _linear_layers(module))):
        return None
    found = _examine(module)
    if isinstance(found, type):
        if not isinstance(module, Fused):
            return "convert has not been applied to it"
        found = module._why_idle()
    return found
