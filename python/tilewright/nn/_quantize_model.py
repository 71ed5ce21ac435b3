"""Chooses the layers of a model that `convert` quantizes, and quantizes them one at a time."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from tqdm.auto import tqdm

from .._weight import Format
from . import _experts
from ._classes import calls_own_forward
from ._compressed_tensors import config_of
from ._quantized import QuantizedLinear, as_rows, can_hold_weights, install, quantize, weight_names
from ._sharding import is_dtensor, local_part


def _parameters(module: torch.nn.Module) -> list[Any]:
    return [module._parameters.get(name) for name in weight_names(module)]


def _kept_dense(model: torch.nn.Module) -> Iterator[torch.nn.Module]:
    """A head is sensitive to rounding, and PyTorch's encoder layer reads its layers' weights itself."""
    for module in model.modules():
        if hasattr(module, "get_output_embeddings"):
            yield module.get_output_embeddings()  # type: ignore[operator]
        if wide := getattr(module, "_keep_in_fp32_modules", None):  # float16 would overflow in them
            yield from (each for name, each in module.named_modules() if name.rpartition(".")[2] in wide)
        if isinstance(module, torch.nn.TransformerEncoderLayer):
            yield from module.children()


def quantizable(model: torch.nn.Module, layers: Mapping[str, torch.nn.Module]) -> dict[str, torch.nn.Module]:
    """Those of the linear layers and experts whose weights nothing else needs."""
    owners = collections.Counter(
        each for module in model.modules() for each in module.parameters(recurse=False)
    )
    kept = set(_kept_dense(model))

    def suits(layer: torch.nn.Module) -> bool:
        is_alone = all(
            each is not None and owners[each] == 1 and local_part(each).numel() > 0
            for each in _parameters(layer)
        )
        return can_hold_weights(layer) and is_alone and layer not in kept and calls_own_forward(layer)

    return {name: layer for name, layer in layers.items() if suits(layer)}


def require_quantizable(layers: Mapping[str, torch.nn.Module], arch: str | None) -> None:
    """Raises before any layer has changed."""
    for name, layer in layers.items():
        if getattr(layer, "_is_fsdp_managed_module", False):
            raise ValueError(f"FSDP holds the weight of {name!r}; quantize before fully_shard")
        for weight in _parameters(layer):
            if type(weight) is not torch.nn.Parameter and not is_dtensor(weight):
                raise ValueError(
                    f"the weight of {name!r} is a {type(weight).__name__}, which cannot be quantized"
                )
            if weight.dtype not in (torch.bfloat16, torch.float16, torch.float32):
                raise TypeError(f"the weight of {name!r} has dtype {weight.dtype}, which cannot be quantized")
            if not (weight.is_cuda or (weight.is_cpu and (arch or getattr(layer, "arch", None)))):
                raise ValueError(
                    f"the weight of {name!r} is on {weight.device}; move it to a GPU, "
                    "or for the CPU give an arch to simulate"
                )
            if not torch.stack(local_part(weight).aminmax()).isfinite().all():
                raise ValueError(f"the weight of {name!r} holds an infinity or a NaN")


def describe_in_config(model: Any) -> None:
    """Makes `save_pretrained` write quantized tensors, where transformers is sure to read them.

    A model without a head may be part of another, in which its layers have other names. And
    transformers reads a quantized model's experts only in some formats. The quantized tensors of
    the ranks' shards cannot be put together.
    """
    is_whole = hasattr(type(model), "base_model_prefix") and model.base_model is not model
    # The config must go on describing the layers of another quantizer.
    has_own_scheme = getattr(model, "hf_quantizer", None) is not None
    if not is_whole or has_own_scheme or any(map(_experts.is_experts, model.modules())):
        return
    layers = {name: each for name, each in model.named_modules() if isinstance(each, QuantizedLinear)}
    if any(each.shardings for each in layers.values()):
        return
    if config := config_of({name: each.weight for name, each in layers.items()}):
        model.config.quantization_config = config
        for each in layers.values():
            each.is_described = True


def quantize_layers(model: torch.nn.Module, layers: Mapping[str, torch.nn.Module], format: Format) -> None:
    """Each original is freed before the next layer is quantized."""
    try:
        for layer in tqdm(layers.values(), f"Quantizing to {format}", unit="layer", delay=1):
            install(
                layer,
                {
                    name: quantize(as_rows(layer, name, getattr(layer, name)), format)
                    for name in weight_names(layer)
                },
            )
    finally:
        describe_in_config(model)
