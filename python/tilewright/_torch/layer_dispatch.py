"""Applies autocast and a trained norm to linear, mlp or experts, and then chooses the call's route.

Each function takes the arguments of its operator, in a plain tuple or a named one.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _native
from .._layer_calls import ExpertsCall, LinearCall
from .autocast import cast, region_dtype
from .eager import try_fast_path


def trains(*tensors: Any) -> bool:
    if torch.is_grad_enabled():
        for each in tensors:
            if isinstance(each, Tensor) and each.requires_grad:
                return True
    return False


def _autocast(dtype: torch.dtype | None, *tensors: Any) -> Any:
    """As in PyTorch's own layers, a gain, a residual and the routing weights are not passed here."""
    if dtype is None:
        return tensors
    caches = not torch.compiler.is_compiling() and torch.is_autocast_cache_enabled()
    return [None if each is None else cast(each, dtype, caches) for each in tensors]


def _normalized(x: Tensor, norm: Tensor | None, eps: float) -> Tensor:
    """For training. PyTorch's RMSNorm has a fused backward pass."""
    if norm is None:
        return x
    shape = x.shape[-1:]
    if norm.shape != shape:
        raise ValueError(f"norm has shape {tuple(norm.shape)}; it must be {tuple(shape)}")
    if x.dtype == norm.dtype:
        normalized = F.rms_norm(x, shape, norm, eps)
    else:
        normalized = F.rms_norm(x.float(), shape, norm.float(), eps)
    return normalized if normalized.dtype == x.dtype else normalized.to(x.dtype)


def _is_apart(residual: Any, dtype: torch.dtype | None) -> bool:
    """Under autocast a wider residual gives a wider sum, which PyTorch makes."""
    return dtype is not None and residual is not None and residual.dtype != dtype


def linear(call: LinearCall | tuple[Any, ...]) -> Any:
    x, weight, up, norm, bias, residual, layout, eps, activation, batch_invariant, arch = call
    dtype, is_training = region_dtype(x), trains(x, weight, up, norm, bias, residual)
    if _is_apart(residual, dtype):
        return linear((*call[:5], None, *call[6:])) + residual
    if is_training:
        x, norm = _normalized(x, norm, eps), None
    x, weight, up, bias = _autocast(dtype, x, weight, up, bias)
    fields = (x, weight, up, norm, bias, residual, layout, eps, activation, batch_invariant, arch)
    if (result := try_fast_path(_native.fast_fused_linear, fields, True)) is not None:
        return result
    if is_training and activation is not None:
        return torch.ops.tilewright.linear_keeping.default(*fields)[0]
    return torch.ops.tilewright.linear.default(*fields)


def train_mlp(call: tuple[Any, ...], norm: Tensor | None, eps: float) -> Any:
    x, gate_up, up, down, residual = call[:5]
    dtype = region_dtype(x)
    if _is_apart(residual, dtype):
        return train_mlp((*call[:4], None, *call[5:]), norm, eps) + residual
    fields = (*_autocast(dtype, _normalized(x, norm, eps), gate_up, up, down), *call[4:])
    if (result := try_fast_path(_native.fast_mlp, fields, None, eps, True)) is not None:
        return result
    return torch.ops.tilewright.mlp_keeping.default(*fields)[0]


def experts(call: ExpertsCall | tuple[Any, ...]) -> Any:
    x, *parameters = _autocast(region_dtype(call[0]), call[0], *call[3:8])
    fields = (x, *call[1:3], *parameters, *call[8:])
    if (result := try_fast_path(_native.fast_experts, fields, True)) is not None:
        return result
    if trains(*fields[:8]):
        return torch.ops.tilewright.experts_keeping.default(*fields)[0]
    return torch.ops.tilewright.experts.default(*fields)
