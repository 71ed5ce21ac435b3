"""Changes the class of a living layer, together with all that remembers its old `forward`."""

import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._linear import Linear, Multiplying
from ._mixins import is_mixed
from ._subclasses import converted_subclass

# These make a subclass at run time, which adds to a layer without changing what its forward computes.
_SUBCLASS_MAKERS = ("torch.nn.utils.parametrize", "torch.distributed.fsdp", "torch.distributed._composable")
_SEARCH_DEPTH = 8  # each wrapper of forward takes up to three steps


def _is_made_at_run_time(kind: type) -> bool:
    return kind.__module__.startswith(_SUBCLASS_MAKERS) and issubclass(kind.__bases__[-1], torch.nn.Module)


def own_class(layer: torch.nn.Module) -> Any:
    """The class that the layer had before parametrizations or FSDP extended it."""
    kind: type = type(layer)
    while _is_made_at_run_time(kind):
        kind = kind.__bases__[-1]
    return kind


def unmixed_class(module: torch.nn.Module) -> Any:
    """Its `own_class` without any mixin of ours."""
    kind = own_class(module)
    return kind.__bases__[-1] if is_mixed(kind) else kind


def converted_class(kind: Any) -> type[Multiplying] | None:
    """Our class for one whose layers can be converted."""
    if kind is torch.nn.Linear:
        return Linear
    if (kind.__module__, kind.__name__) == ("transformers.pytorch_utils", "Conv1D"):
        from ._conv1d import Conv1D

        return Conv1D
    return converted_subclass(kind) if torch.nn.Linear in kind.__mro__ else None


def original_class(kind: type) -> type | None:
    """The inverse of `converted_class`."""
    original = kind.__bases__[-1]
    return original if converted_class(original) is kind else None


def _slots(holder: Any) -> Iterator[tuple[Any, Callable[[Any], None] | None]]:
    """What an object refers to, each with a function that replaces it, if there can be one."""
    if isinstance(holder, types.MethodType):
        yield from ((holder.__func__, None), (holder.__self__, None))
    elif isinstance(holder, types.FunctionType):
        for cell in holder.__closure__ or ():
            if cell != types.CellType():  # which is empty
                yield cell.cell_contents, functools.partial(setattr, cell, "cell_contents")
    elif isinstance(holder, functools.partial):
        yield from ((holder.func, None), (holder.args, None), (holder.keywords, None))
    elif isinstance(holder, tuple):
        yield from ((value, None) for value in holder)
    elif isinstance(holder, (dict, list)):
        for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            if key != "__wrapped__":  # only a record of the signature
                yield value, functools.partial(holder.__setitem__, key)
    elif not isinstance(holder, (torch.nn.Module, torch.Tensor, type, types.ModuleType)):
        yield getattr(holder, "__dict__", None), None


def _remembered_forwards(layer: torch.nn.Module) -> list[Callable[[Any], None]]:
    """A function to replace each reference that the layer's wrappers hold to its class's bound `forward`.

    Accelerate keeps that method in an attribute, and the tensor parallelism of transformers in a closure.
    """
    if "forward" not in vars(layer):
        return []
    found, seen, holders = [], {}, [vars(layer)]
    for _ in range(_SEARCH_DEPTH):
        slots = [slot for holder in holders for slot in _slots(holder)]
        holders = []
        for value, replace in slots:
            is_bound = isinstance(value, types.MethodType) and value.__self__ is layer
            if is_bound and value.__func__ is type(layer).forward and replace:
                found.append(replace)
            elif id(value) not in seen:
                seen[id(value)] = value
                holders.append(value)
    return found


def calls_own_forward(layer: torch.nn.Module) -> bool:
    """False if the layer has been given another `forward`, which is not known to call that of its class."""
    return "forward" not in vars(layer) or bool(_remembered_forwards(layer))


def _rebased(kind: type, base: type) -> type:
    if not _is_made_at_run_time(kind):
        return base
    # Other layers may share the class, so it is copied and not changed.
    # A `forward` in it is a wrapper of the old base's, which transformers adds to each subclass of a layer.
    members = {name: each for name, each in vars(kind).items() if name != "forward"}
    return type(kind.__name__, (*kind.__bases__[:-1], _rebased(kind.__bases__[-1], base)), members)


def change_class(layer: torch.nn.Module, kind: Any) -> None:
    """Makes `kind` the layer's `own_class`."""
    replacements = _remembered_forwards(layer)
    layer.__class__ = _rebased(type(layer), kind)
    for replace in replacements:
        replace(types.MethodType(type(layer).forward, layer))
