"""The decoding loop of examples/generate.py, with PyTorch's or Humming's GEMMs in place of ours.

A layer leaves its last residual to the next one, so the compiler can merge that sum with the norm after it,
as it would in a model that is compiled whole.
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers
import torch
import torch.nn.functional as F
from torch import Tensor

sys.path.append(str(Path(__file__).parents[2] / "examples"))
_example = importlib.import_module("generate")
Decoder: Any = _example.Decoder
Layer: Any = _example.Layer
attend = _example.attend


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A rehearsal traces the function too, but generates no code."""
    backend = "inductor" if torch.cuda.is_available() else "aot_eager"
    return torch.compile(function, dynamic=False, fullgraph=True, backend=backend)


def _add_and_norm(x: Tensor, y: Tensor, gain: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    x = x + y
    return x, F.rms_norm(x, gain.shape, gain, eps)


def _swiglu(both: Tensor) -> Tensor:
    gate, up = both.chunk(2, -1)
    return F.silu(gate) * up


def _through(layer: Any, steps: tuple[Any, ...], x: Tensor, pending: Tensor, *context: Tensor) -> Any:
    multiply, add_and_norm, attention, swiglu = steps
    x, normed = add_and_norm(x, pending, layer.gains[0], layer.eps)
    attended = attention(multiply(normed, layer.qkv), *layer.cache, *context)
    x, normed = add_and_norm(x, multiply(attended, layer.out), layer.gains[1], layer.eps)
    return x, multiply(swiglu(multiply(normed, layer.gate_up)), layer.down)


_compiled_through, _compiled_add_and_norm = _compiled(_through), _compiled(_add_and_norm)
_BETWEEN_GEMMS = _compiled_add_and_norm, _compiled(attend), _compiled(_swiglu)


class CompiledLayer(Layer):  # type: ignore[misc]
    """All layers share one compiled graph."""

    @staticmethod
    def prepared(weights: list[Tensor], format: str) -> Any:
        return torch.cat(weights)

    def __call__(self, state: tuple[Tensor, Tensor], *context: Tensor) -> Any:
        return _compiled_through(self, (F.linear, _add_and_norm, attend, _swiglu), *state, *context)


class HummingLayer(Layer):  # type: ignore[misc]
    """The kernels between its GEMMs are compiled. In a rehearsal PyTorch's layers stand in for Humming's."""

    @staticmethod
    def prepared(weights: list[Tensor], format: str) -> Any:
        w = torch.cat(weights)
        if format == "bf16":  # the head
            return w
        return peers.humming_layer(w, format) if w.is_cuda else lambda x: F.linear(x, w)

    def __call__(self, state: tuple[Tensor, Tensor], *context: Tensor) -> Any:
        return _through(self, (lambda x, layer: layer(x), *_BETWEEN_GEMMS), *state, *context)


class PeerDecoder(Decoder):  # type: ignore[misc]
    """It takes one token at a time."""

    def __init__(self, model: Any, format: str, length: int, device: str) -> None:
        super().__init__(model, format, length, device, CompiledLayer if format == "bf16" else HummingLayer)
        self.nothing = torch.zeros_like(self.embedding[:1])

    def through_layers(self, x: Tensor, *context: Tensor) -> Tensor:
        state = x, self.nothing
        for layer in self.layers:
            state = layer(state, *context)
        return F.linear(_compiled_add_and_norm(*state, self.gain, self.eps)[1], self.head)
