"""The work that a row of layers.csv names, written with this package and with PyTorch."""

import abc
import importlib.util
import math
from collections.abc import Callable
from typing import Any

import peers
import tilewright
import torch
import torch.nn.functional as F
from torch import Tensor

EPS = 1e-5
Operands = dict[str, Any]


def as_tensor(operand: Any, dtype: torch.dtype) -> Tensor:
    tensor: Tensor = operand.to_dense() if isinstance(operand, tilewright.Weight) else operand.detach()
    return tensor.to(dtype) if tensor.is_floating_point() else tensor


def _swiglu(both: Tensor) -> Tensor:
    gate, up = both.chunk(2, -1)
    return F.silu(gate) * up


def _norm(x: Tensor, gain: Tensor) -> Tensor:
    return F.rms_norm(x, gain.shape, gain, EPS)


class Workload(abc.ABC):
    operations: float  # of the forward pass
    traffic: float  # the bytes of the weights that it reads
    peer_name = "compiled"
    # Each takes the operands by name, and returns a tuple of tensors.
    ours: Callable[..., Any]
    reference: Callable[..., Any]

    def __init__(self, row: dict[str, Any], device: str) -> None:
        self.row, self.device = row, device

    @abc.abstractmethod
    def operands(self) -> Operands: ...

    def reroutings(self) -> list[Operands]:
        """The operands that each step on one set of weights replaces. Together they read about all of it."""
        return [{}]

    def for_us(self, operands: Operands) -> Operands:
        return operands

    def for_peer(self, operands: Operands) -> Operands:
        return operands

    def peer(self) -> Callable[..., Any]:
        return self._compiled(self.reference)

    def others(self) -> dict[str, Callable[..., Any]]:
        """Further packages' layers, which are timed too, but are no part of the ratio."""
        return {}

    def _compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False, disable=self.device == "cpu")

    def _tokens(self) -> Tensor:
        return torch.randn(self.row["tokens"], self.row["hidden"], dtype=torch.bfloat16, device=self.device)

    def _weight(self, *shape: int) -> Tensor:
        return torch.randn(shape, dtype=torch.bfloat16, device=self.device).mul_(shape[-1] ** -0.5)


class Block(Workload):
    """A transformer layer without attention itself."""

    def __init__(self, row: dict[str, Any], device: str) -> None:
        super().__init__(row, device)
        hidden, inner = row["hidden"], row["inner"]
        self.shapes = {
            "out": (hidden, hidden),
            "gate_up": (2 * inner, hidden),
            "down": (hidden, inner),
            "qkv": (row["qkv"], hidden),
        }
        self.format: Any = "int4" if row["family"] == "block_int4" else "bf16"
        elements = sum(n * k for n, k in self.shapes.values())
        self.operations, self.traffic = 2 * row["tokens"] * elements, elements * peers.BITS[self.format] / 8
        if peers.has_humming(self.format, device):
            self.peer_name = "humming"

    def operands(self) -> Operands:
        gains = {name: 1 + self._weight(self.row["hidden"]) for name in ("mlp_gain", "qkv_gain")}
        return (
            {"x": self._tokens(), "attended": self._tokens()}
            | gains
            | {name: self._weight(*shape) for name, shape in self.shapes.items()}
        )

    def for_us(self, operands: Operands) -> Operands:
        if self.row["family"] == "block_train":
            return operands
        return operands | {
            name: tilewright.Weight.from_dense(operands[name], self.format) for name in self.shapes
        }

    def for_peer(self, operands: Operands) -> Operands:
        if self.peer_name != "humming":
            return operands
        return operands | {name: peers.humming_layer(operands[name], self.format) for name in self.shapes}

    @staticmethod
    def ours(
        x: Tensor, attended: Tensor, mlp_gain: Tensor, qkv_gain: Tensor, **w: Any
    ) -> tuple[Tensor, Tensor]:
        x = tilewright.linear(attended, w["out"], residual=x)
        x = tilewright.mlp(x, w["gate_up"], w["down"], norm=mlp_gain, eps=EPS, residual=x)
        return x, tilewright.linear(x, w["qkv"], norm=qkv_gain, eps=EPS)

    @staticmethod
    def reference(
        x: Tensor, attended: Tensor, mlp_gain: Tensor, qkv_gain: Tensor, **w: Tensor
    ) -> tuple[Tensor, Tensor]:
        x = x + attended @ w["out"].T
        x = x + _swiglu(_norm(x, mlp_gain) @ w["gate_up"].T) @ w["down"].T
        return x, _norm(x, qkv_gain) @ w["qkv"].T

    def peer(self) -> Callable[..., Any]:
        if self.peer_name != "humming":
            return super().peer()
        add_and_norm, swiglu = (
            self._compiled(lambda x, y, gain: (x + y, _norm(x + y, gain))),
            self._compiled(_swiglu),
        )

        def block(
            x: Tensor, attended: Tensor, mlp_gain: Tensor, qkv_gain: Tensor, **w: Any
        ) -> tuple[Tensor, Tensor]:
            x, normed = add_and_norm(x, w["out"](attended), mlp_gain)
            x, normed = add_and_norm(x, w["down"](swiglu(w["gate_up"](normed))), qkv_gain)
            return x, w["qkv"](normed)

        return block


class Experts(Workload):
    """In a family such as experts_mxfp4 our weights have that format, and the peer's stay in bf16."""

    def __init__(self, row: dict[str, Any], device: str) -> None:
        super().__init__(row, device)
        elements, count = 3 * row["hidden"] * row["inner"], row["experts"]
        self.operations = 2 * row["tokens"] * row["top"] * elements
        self.format: Any = next((each for each in peers.BITS if row["family"] == f"experts_{each}"), None)
        chosen = count * (1 - (1 - row["top"] / count) ** row["tokens"])
        self.traffic = elements * chosen * peers.BITS[self.format or "bf16"] / 8

    def for_us(self, operands: Operands) -> Operands:
        stacks = ("gate_up", "down") if self.format else ()
        return operands | {name: tilewright.Weight.from_dense(operands[name], self.format) for name in stacks}

    def operands(self) -> Operands:
        tokens, hidden, inner, count, top = (
            self.row[name] for name in ("tokens", "hidden", "inner", "experts", "top")
        )
        scores, indices = torch.randn(tokens, count, device=self.device).topk(top)
        stacks = {
            "gate_up": self._weight(count, 2 * inner, hidden),
            "down": self._weight(count, hidden, inner),
        }
        return {"x": self._tokens(), "indices": indices, "weights": scores.softmax(-1).bfloat16()} | stacks

    def reroutings(self) -> list[Operands]:
        steps = max(self.row["experts"] // (self.row["tokens"] * self.row["top"]), 1)
        if steps == 1:
            return [{}]
        # No expert is chosen twice, so none is still in L2.
        shape = (steps, self.row["tokens"], self.row["top"])
        chosen = torch.randperm(self.row["experts"], device=self.device)[: math.prod(shape)].view(shape)
        return [{"indices": indices.clone()} for indices in chosen]

    @staticmethod
    def ours(**operands: Any) -> tuple[Tensor]:
        return (tilewright.experts(**operands),)

    @staticmethod
    def reference(
        x: Tensor, indices: Tensor, weights: Tensor, gate_up: Tensor, down: Tensor
    ) -> tuple[Tensor]:
        y = torch.zeros_like(x)
        for expert, (first, second) in enumerate(zip(gate_up.unbind(), down.unbind(), strict=True)):
            tokens, choices = torch.where(indices == expert)
            y = y.index_add(
                0, tokens, _swiglu(x[tokens] @ first.T) @ second.T * weights[tokens, choices, None]
            )
        return (y,)

    def peer(self) -> Callable[..., Any]:
        def grouped(
            x: Tensor, indices: Tensor, weights: Tensor, gate_up: Tensor, down: Tensor
        ) -> tuple[Tensor]:
            experts, pairs = indices.flatten().sort()
            ends = torch.searchsorted(
                experts, torch.arange(len(down), device=x.device), right=True, out_int32=True
            )
            hidden = _swiglu(torch._grouped_mm(x[pairs // indices.shape[1]], gate_up.mT, ends))
            slots = torch.empty_like(pairs).scatter_(0, pairs, torch.arange(len(pairs), device=x.device))
            return (
                (torch._grouped_mm(hidden, down.mT, ends)[slots.view_as(indices)] * weights[..., None]).sum(
                    1
                ),
            )

        return self._compiled(grouped)

    def others(self) -> dict[str, Callable[..., Any]]:
        makers = {"transformers": self._of_transformers}
        if self.device == "cuda":
            makers["liger_kernel"] = self._of_liger
        return {name: make() for name, make in makers.items() if importlib.util.find_spec(name)}

    def _of_transformers(self) -> Callable[..., Any]:
        """Its default implementation, in eager mode."""
        qwen = importlib.import_module("transformers.models.qwen3_moe.modeling_qwen3_moe")
        config = qwen.Qwen3MoeConfig(
            hidden_size=self.row["hidden"],
            moe_intermediate_size=self.row["inner"],
            num_experts=self.row["experts"],
            experts_implementation="grouped_mm",
        )
        with torch.device("meta"):
            layer = qwen.Qwen3MoeExperts(config)
        return lambda x, indices, weights, gate_up, down: (
            torch.func.functional_call(
                layer, {"gate_up_proj": gate_up, "down_proj": down}, (x, indices, weights)
            ),
        )

    @staticmethod
    def _of_liger() -> Callable[..., Any]:
        layer = importlib.import_module("liger_kernel.ops").LigerFusedMoEFunction.apply
        return lambda x, indices, weights, gate_up, down: (layer(x, gate_up, down, indices.int(), weights),)


class Loss(Workload):
    """A linear head and its cross entropy, which both sides compile. `inner` is the vocabulary."""

    def __init__(self, row: dict[str, Any], device: str) -> None:
        super().__init__(row, device)
        self.traffic = 2 * row["hidden"] * row["inner"]
        self.operations = row["tokens"] * self.traffic
        self.ours = self._compiled(
            lambda x, head, labels: (F.cross_entropy(tilewright.linear(x, head).float(), labels),)
        )

    def operands(self) -> Operands:
        labels = torch.randint(self.row["inner"], (self.row["tokens"],), device=self.device)
        return {
            "x": self._tokens(),
            "head": self._weight(self.row["inner"], self.row["hidden"]),
            "labels": labels,
        }

    @staticmethod
    def reference(x: Tensor, head: Tensor, labels: Tensor) -> tuple[Tensor]:
        return (F.cross_entropy((x @ head.T).float(), labels),)


def of_row(row: dict[str, Any], device: str) -> Workload:
    kinds: dict[str, Callable[..., Workload]] = {"block": Block, "experts": Experts, "loss": Loss}
    return kinds[row["family"].partition("_")[0]](row, device)
