"""Casts the operands of a GEMM under autocast. Like PyTorch, it casts each weight once for a whole region."""

import threading
import weakref
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import is_fake

from .._call import Call
from .tensors import FP8, PACKED, WIDE

_SCALE_A, _SCALING, _PRECISION = map(Call._fields.index, ("scale_a", "scaling", "precision"))


class _Copies(dict[tuple[int, torch.dtype, bool], tuple[weakref.ref[Tensor], int, Tensor]]):
    """Maps (a weight's id, the copy's type, the grad mode) to (the weight, its version, the copy)."""


_thread = threading.local()


def _copies_of_region() -> _Copies:
    """A cache that lives exactly as long as the entries of PyTorch's own, which Python cannot read.

    The cache hangs on an empty leaf tensor that PyTorch has cast. Only the graph of that cached cast keeps
    the leaf alive, so when PyTorch clears its cache, our copies are freed with it.
    """
    reference = getattr(_thread, "copies", None)
    copies: _Copies | None = reference and reference()
    if copies is None:
        copies = _Copies()
        _thread.copies = weakref.ref(copies)
        with (
            torch._C.DisableTorchFunction(),
            torch._C._DisableTorchDispatch(),
            torch._C._DisableFuncTorch(),
            torch._C._InferenceMode(False),  # which also turns the grad mode on
            torch.autocast("cpu", torch.bfloat16),
        ):
            leaf = torch.empty(0, 0, 0, dtype=torch.float32, device="cpu", requires_grad=True)
            vars(leaf)["copies"] = copies
            nothing = leaf.new_empty(0, 0, 0, dtype=torch.bfloat16)
            torch.baddbmm(leaf, nothing, nothing)  # saves no tensor, so checkpointing does not notice it
    return copies


def _is_kept(tensor: Tensor) -> bool:
    """Whether PyTorch would keep the copy of a leaf that requires a gradient."""
    is_real = type(tensor) is torch.nn.Parameter or not is_fake(tensor)
    is_own = not (tensor._is_view() or tensor.is_inference() or torch._C._are_functorch_transforms_active())
    return tensor.dtype == torch.float32 and is_real and is_own


def cast(tensor: Any, dtype: torch.dtype, caches: bool) -> Any:
    if tensor is None or (own := tensor.dtype) is dtype or own not in WIDE:
        return tensor
    if not (caches and tensor.requires_grad and tensor.is_leaf):
        return tensor.to(dtype=dtype)  # PyTorch parses the keyword faster than the position
    copies, key = _copies_of_region(), (id(tensor), dtype, torch.is_grad_enabled())
    kept = copies.get(key)
    if kept is not None and kept[0]() is tensor and kept[1] == tensor._version:  # type: ignore[union-attr]
        return kept[2]
    copy = tensor.to(dtype=dtype)
    if _is_kept(tensor):
        copies[key] = weakref.ref(tensor), tensor._version, copy
    return copy


def region_dtype(tensor: Tensor) -> torch.dtype | None:
    """The type of the autocast region that the tensor's device is in, if it is in one."""
    device_type = "cuda" if tensor.is_cuda else "cpu" if tensor.is_cpu else None
    if device_type is None or not torch.is_autocast_enabled(device_type):
        return None
    return torch.get_autocast_dtype(device_type)


def cast_fields(fields: tuple[Any, ...]) -> tuple[Any, ...]:
    """Casts the floating-point tensors in the fields of a Call to the region's type, as torch.addmm does.

    Scaled and quantized operands stay as they are. An unscaled `a` with a quantized `b` is cast only to
    bfloat16, which is the only type that it may have.
    """
    a, b, c, bias = fields[:4]
    dtype = region_dtype(a)
    if dtype is None:
        return fields
    caches = not torch.compiler.is_compiling() and torch.is_autocast_cache_enabled()
    if fields[_SCALING] is None and b.dtype in WIDE:
        arrays = (
            cast(a, dtype, caches),
            cast(b, dtype, caches),
            cast(c, dtype, caches),
            cast(bias, dtype, caches),
        )
    elif dtype == torch.bfloat16 and fields[_SCALE_A] is None and b.dtype in (*FP8, *PACKED):
        arrays = (cast(a, dtype, caches), b, c, bias)
    else:
        return fields
    if fields[_PRECISION] in ("tf32", "tf32x3"):
        return (*arrays, *fields[4:_PRECISION], None, *fields[_PRECISION + 1 :])
    return arrays + fields[4:]
