"""Connects the fast path of python/native, if PyTorch has DLPack's C exchange interface.

The fast path calls private PyTorch functions, because their public wrappers cost microseconds. An older
PyTorch without the interface never reaches those names, and all of its calls go to the operator.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .. import _native
from . import gradients, layer_dispatch, layer_gradients
from .autocast import cast_fields
from .eager import recorder
from .tensors import DTYPES


class LayerHooks(NamedTuple):
    prepare: Callable[..., torch.Tensor]  # applies autocast and a trained norm, and then makes the call
    record: Callable[..., torch.Tensor]


class Hooks(NamedTuple):
    """The PyTorch objects that the native code uses."""

    exchange: object  # the capsule of the exchange interface
    tensor: type
    parameter: type
    dtypes: dict[str, torch.dtype]
    watchers: Sequence[Callable[[], object]]  # each is true while something has to see every operator
    forward_mode: object  # its _current_level is -1 outside forward-mode differentiation
    is_transforming: Callable[[], bool]
    is_autocasting: Callable[[], bool]
    autocast: Callable[[tuple[Any, ...]], tuple[Any, ...]]
    fp32_precision: Callable[[], str]
    is_grad_enabled: Callable[[], bool]
    record: Callable[..., torch.Tensor]
    linear: LayerHooks
    mlp: LayerHooks
    experts: LayerHooks
    mark_written: Callable[[tuple[torch.Tensor]], None]
    empty_on_host: Callable[..., torch.Tensor]  # takes a shape, strides and a dtype
    empty_on_gpu: Callable[..., torch.Tensor]  # allocates on the current device
    current_device: Callable[[], int] | None  # None in a PyTorch that is built without CUDA


def hooks() -> Hooks:
    core: Any = torch._C
    return Hooks(
        exchange=torch.Tensor.__dlpack_c_exchange_api__,
        tensor=torch.Tensor,
        parameter=torch.nn.Parameter,
        dtypes=DTYPES,
        watchers=(
            core._len_torch_dispatch_stack,
            core._is_torch_function_mode_enabled,
            core._is_tracing,
            core._autograd._profiler_enabled,
        ),
        forward_mode=torch.autograd.forward_ad,
        is_transforming=core._are_functorch_transforms_active,
        is_autocasting=core._is_any_autocast_enabled,
        autocast=cast_fields,
        fp32_precision=functools.partial(core._get_fp32_precision_getter, "cuda", "matmul"),
        is_grad_enabled=torch.is_grad_enabled,
        record=recorder("EagerGemm", gradients.save_for_backward, gradients.backward),
        linear=LayerHooks(
            layer_dispatch.linear,
            recorder("EagerLinear", layer_gradients.save_linear, layer_gradients.linear),
        ),
        mlp=LayerHooks(
            layer_dispatch.train_mlp, recorder("EagerMlp", layer_gradients.save_mlp, layer_gradients.mlp)
        ),
        experts=LayerHooks(
            layer_dispatch.experts,
            recorder("EagerExperts", layer_gradients.save_experts, layer_gradients.experts),
        ),
        mark_written=core._increment_version,
        # The allocators of compiled graphs skip the dispatcher, which is two thirds of what new_empty costs.
        empty_on_host=core._dynamo.guards._empty_strided_cpu,
        empty_on_gpu=core._dynamo.guards._empty_strided_cuda,
        current_device=core._cuda_getDevice if torch.backends.cuda.is_built() else None,  # type: ignore[no-untyped-call]
    )


IS_CONNECTED = hasattr(torch.Tensor, "__dlpack_c_exchange_api__") and _native.connect_torch(hooks())
