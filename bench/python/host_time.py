#!/usr/bin/env python3
"""The host's time for one eager call, ours beside PyTorch's, in alternating turns.

The GPU finishes each call's work faster than the host asks for it. A GEMM or a layer is 64x64x64 in bf16. A
LoRA pair has rank 16, and takes 512 tokens of 4096 features. A step is a forward and a backward pass.
"""

import copy
import statistics
import time
import timeit
from typing import Any, NamedTuple

import tilewright.nn
import timing
import torch
import torch.nn.functional as F
from torch import Tensor

ROW_SECONDS = 0.25
CHAINED_PAIRS = 8  # in one step, which then shares the cost of starting a backward pass among them


class Row(NamedTuple):
    name: str
    theirs: str
    ours: str
    calls: int = 200  # in a turn: too few to fill the queue of launches, which would block the host
    casts: bool = False  # one autocast region holds a whole turn


ROWS = [
    Row("GEMM", "torch.mm(a, b)", "matmul(a, b)"),
    Row("GEMM into out", "torch.mm(a, b, out=out)", "matmul(a, b, out=out)"),
    Row("GEMM with a bias", "torch.addmm(bias, a, b)", "matmul(a, b, bias=bias)"),
    Row("frozen layer", "frozen(a)", "our_frozen(a)"),
    Row("frozen f32 layer", "f32_frozen(f32_a)", "our_f32_frozen(f32_a)"),
    Row("linear", "F.linear(a, b)", "linear(a, b)"),
    Row("linear, int4 Weight", "F.linear(a, b)", "linear(a, int4)"),
    Row(
        "linear, norm and residual",
        "F.linear(F.rms_norm(a, (64,), bias), b) + out",
        "linear(a, b, norm=bias, residual=out)",
    ),
    Row("experts", "gathered_experts(*routed)", "experts(*routed)", calls=50),
    Row("recorded GEMM", "torch.mm(a, leaf)", "matmul(a, leaf)"),
    Row("recorded layer", "trained(a)", "our_trained(a)"),
    Row("recorded linear", "F.linear(a, leaf)", "linear(a, leaf)"),
    Row("recorded layer, autocast", "f32_trained(a)", "our_f32_trained(a)", casts=True),
    Row(
        "layer step", "grad(trained(a), layer_leaves, out)", "grad(our_trained(a), our_layer_leaves, out)", 20
    ),
    Row("LoRA step, layers", "grad(pair(x), pair_leaves, dy)", "grad(our_pair(x), our_pair_leaves, dy)", 20),
    Row(
        "LoRA step, linear",
        "grad(F.linear(F.linear(x, lora_a), lora_b), pair_leaves, dy)",
        "grad(linear(linear(x, lora_a), lora_b), pair_leaves, dy)",
        calls=20,
    ),
    Row(
        f"LoRA step, {CHAINED_PAIRS} pairs",
        "grad(chain(x), chain_leaves, dy)",
        "grad(our_chain(x), our_chain_leaves, dy)",
        calls=4,
    ),
]


def gathered_experts(x: Tensor, indices: Tensor, weights: Tensor, gate_up: Tensor, down: Tensor) -> Tensor:
    """An MoE layer in few PyTorch calls, none of which waits for the GPU."""
    gate, up = (gate_up[indices] @ x[:, None, :, None]).chunk(2, dim=-2)
    return ((down[indices] @ (F.silu(gate) * up)).squeeze(-1) * weights[..., None]).sum(1)


def names_for_rows(device: str) -> dict[str, Any]:
    """Everything that the statements of ROWS use."""
    made: dict[str, Any] = {"dtype": torch.bfloat16, "device": device}
    tokens, features, arch = (4, 32, "sm90") if device == "cpu" else (512, 4096, None)
    names: dict[str, Any] = {name: getattr(tilewright, name) for name in ("matmul", "linear", "experts")}
    names |= {"torch": torch, "F": F, "grad": torch.autograd.grad, "gathered_experts": gathered_experts}
    names |= {name: torch.randn(64, 64, **made) for name in ("a", "b", "out")}
    names |= {
        "leaf": torch.randn(64, 64, requires_grad=True, **made),
        "bias": torch.randn(64, **made),
        "f32_a": torch.randn(64, 64, device=device),
        "int4": tilewright.Weight.from_dense(names["b"], "int4"),
        "x": torch.randn(tokens, features, requires_grad=True, **made),
        "dy": torch.randn(tokens, features, **made),
        "routed": (
            torch.randn(1, 64, **made),
            torch.tensor([[1, 6]], device=device),
            torch.rand(1, 2, **made),
            torch.randn(8, 128, 64, **made),
            torch.randn(8, 64, 64, **made),
        ),
    }

    def pair() -> torch.nn.Sequential:
        sizes = ((features, 16), (16, features))
        return torch.nn.Sequential(*(torch.nn.Linear(*size, bias=False, **made) for size in sizes))

    modules = {
        "frozen": torch.nn.Linear(64, 64, **made).requires_grad_(False),
        "f32_frozen": torch.nn.Linear(64, 64, device=device).requires_grad_(False),
        "trained": torch.nn.Linear(64, 64, **made),
        "f32_trained": torch.nn.Linear(64, 64, device=device),
        "pair": pair(),
        "chain": torch.nn.Sequential(*(pair() for _ in range(CHAINED_PAIRS))),
    }
    for name, module in modules.items():
        names |= {name: module, f"our_{name}": tilewright.nn.convert(copy.deepcopy(module), arch=arch)}
    for side in ("", "our_"):
        names[f"{side}layer_leaves"] = tuple(names[f"{side}trained"].parameters())
        for name in ("pair", "chain"):
            names[f"{side}{name}_leaves"] = (names["x"], *names[side + name].parameters())
    names["lora_a"], names["lora_b"] = modules["pair"].parameters()
    return names


def median_microseconds(row: Row, names: dict[str, Any], device: str) -> tuple[float, float]:
    """PyTorch's and ours. A rehearsal has one turn of one call."""
    calls, seconds = (1, 0.0) if device == "cpu" else (row.calls, ROW_SECONDS)
    timers = [timeit.Timer(statement, globals=names) for statement in (row.theirs, row.ours)]

    def turn(timer: timeit.Timer) -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        with torch.autocast(device, torch.bfloat16, enabled=row.casts):
            return timer.timeit(calls) / calls * 1e6

    for timer in timers:  # the first call loads kernels and plans its launch
        turn(timer)
    turns: list[list[float]] = []
    end = time.perf_counter() + seconds
    while not turns or time.perf_counter() < end:
        turns.append([turn(timer) for timer in timers])
    theirs, ours = map(statistics.median, zip(*turns, strict=True))
    return theirs, ours


def main() -> None:
    parser = timing.parser_with_device(__doc__)
    device = timing.chosen_device(parser, parser.parse_args())
    names = names_for_rows(device)
    print(f"{'median microseconds':26}{'PyTorch':>10}{'ours':>10}{'ratio':>8}")
    for row in ROWS:
        theirs, ours = median_microseconds(row, names, device)
        print(f"{row.name:26}{theirs:10.2f}{ours:10.2f}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    main()
