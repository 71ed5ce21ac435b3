#!/usr/bin/env python3
"""Times whole layers beside the same work under torch.compile, for each row of layers.csv.

A ratio is the peer's time over ours. The exit status is 1 if our error exceeds twice that of PyTorch in bf16.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers
import timing
import torch
import workloads
from workloads import Workload

Step = Callable[[], list[torch.Tensor]]


def step_of(function: Callable[..., Any], operands: dict[str, Any], trains: bool) -> Step:
    """The step returns the function's results, and if it trains, the gradient of each operand too."""
    if not trains:
        return torch.no_grad()(lambda: list(function(**operands)))
    leaves = [each.requires_grad_() for each in operands.values() if each.is_floating_point()]

    def step() -> list[torch.Tensor]:
        results = function(**operands)
        return [*results, *torch.autograd.grad(results, leaves, [each.detach() for each in results])]

    return step


def worst_error(got: list[torch.Tensor], wanted: list[torch.Tensor]) -> float:
    return max(timing.relative_error(a.detach(), b.detach()) for a, b in zip(got, wanted, strict=True))


def errors_of(work: Workload, trains: bool) -> tuple[float, float]:
    """Ours and PyTorch's, against float32 on the values that our weights hold."""
    operands = work.for_us(work.operands())

    def by_pytorch(dtype: torch.dtype) -> list[torch.Tensor]:
        plain = {name: workloads.as_tensor(each, dtype) for name, each in operands.items()}
        return step_of(work.reference, plain, trains)()

    wanted = by_pytorch(torch.float32)
    theirs = worst_error(by_pytorch(torch.bfloat16), wanted)
    return worst_error(step_of(work.ours, operands, trains)(), wanted), theirs


def peak_mebibytes(step: Callable[[], object]) -> int:
    step()  # which may compile
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    step()
    return (torch.cuda.max_memory_allocated() - before) >> 20


def run_row(row: dict[str, Any], device: str, with_others: bool, profiles: bool) -> tuple[float, bool]:
    work, trains = workloads.of_row(row, device), row["family"].endswith("_train")
    torch.compiler.reset()

    def contender(
        function: Callable[..., Any], prepare: Callable[[dict[str, Any]], dict[str, Any]]
    ) -> timing.Contender:
        if trains:  # a training step is long, and is not captured
            return timing.Contender(step_of(function, prepare(work.operands()), trains))
        reroutings = work.reroutings()
        set_bytes = len(reroutings) * work.traffic + 4 * row["tokens"] * row["hidden"]
        sets = [prepare(work.operands()) for _ in range(timing.set_count(set_bytes, device))]
        steps = [step_of(function, each | rerouting, trains) for rerouting in reroutings for each in sets]
        return timing.graph_of(lambda i: steps[i](), len(steps), device)._replace(operands=steps)

    contenders = {
        "ours": contender(work.ours, work.for_us),
        work.peer_name: contender(work.peer(), work.for_peer),
    }
    others = work.others() if with_others else {}
    contenders |= {name: contender(function, work.for_peer) for name, function in others.items()}
    peaks = (
        [peak_mebibytes(each.replay) for each in contenders.values()] if trains and device == "cuda" else []
    )
    operations = work.operations * (3 if trains else 1)
    times = timing.sustain(list(contenders.values()), peers.windows_for(operations, work.traffic), device)
    seconds = dict(zip(contenders, times, strict=True))
    label = f"{row['family']} {row['model']} {row['tokens']}"
    if profiles:
        timing.profile(label, contenders)
    del contenders
    error, theirs = errors_of(work, trains)
    floor = max(operations / peers.OPERATIONS_PER_SECOND, work.traffic / peers.BYTES_PER_SECOND)
    ratio = peers.report_row(label, seconds, floor, error, error <= 2 * theirs, others)
    if peaks:
        print("  peak MiB:", "  ".join(f"{name} {peak}" for name, peak in zip(seconds, peaks, strict=True)))
    return ratio, error <= 2 * theirs


def main() -> int:
    parser = timing.parser_with_device(__doc__)
    parser.add_argument("rows", type=Path, nargs="?", default=Path(__file__).parent.parent / "layers.csv")
    parser.add_argument("--family", nargs="+", help="only these")
    parser.add_argument(
        "--others", action="store_true", help="also time the experts of transformers and of Liger"
    )
    timing.add_profile_option(parser)
    arguments = parser.parse_args()
    device = timing.chosen_device(parser, arguments)
    rows = [
        row
        for row in peers.read_rows(arguments.rows)
        if row["family"] in (arguments.family or [row["family"]])
    ]
    if not rows:
        parser.error(f"{arguments.rows} has no such row")
    if arguments.rehearse:
        tiny = {"model": "tiny", "tokens": 6, "hidden": 128, "inner": 128, "qkv": 64, "experts": 4, "top": 2}
        rows = [tiny | {"family": family} for family in dict.fromkeys(row["family"] for row in rows)]
    ratios, right = zip(
        *(run_row(row, device, arguments.others, arguments.profile) for row in rows), strict=True
    )
    peers.report_means(
        rows,
        ratios,
        lambda row: (
            row["family"] + (", up to 64 tokens" if row["family"] == "block" and row["tokens"] <= 64 else "")
        ),
    )
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
