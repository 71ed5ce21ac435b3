#!/usr/bin/env python3
"""Times rows of the suite beside PyTorch's operators: scaled FP8, grouped bf16, and decoding by `linear`.

A ratio is PyTorch's time over ours. The exit status is 1 if a result of ours is wrong.
"""

import csv
import math
import statistics
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import tilewright
import timing
import torch

# An H100's measured limits, as in src/tools/bench/method.cpp.
BYTES_PER_SECOND = 3090e9
OPERATIONS_PER_SECOND = {"bf16": 853e12, "fp8_row": 1672e12, "fp8_block": 1672e12}
# Rounding to bf16 alone gives 1.7e-3.
OUR_TOLERANCE, PEER_TOLERANCE = 3e-3, 1e-2


class Row(NamedTuple):
    family: str
    dtype: str
    groups: int
    m: int
    n: int
    k: int

    @property
    def kind(self) -> str:
        return self.family if self.dtype == "bf16" else self.dtype

    @property
    def traffic(self) -> int:
        return (2 if self.dtype == "bf16" else 1) * self.k * (
            self.m + self.groups * self.n
        ) + 2 * self.m * self.n


class Operands(NamedTuple):
    a: Any
    b: Any
    options: dict[str, Any]  # of tilewright.matmul


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = file.readlines()
    for delimiter in ",;\t":
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        table = ([cell.strip().lower() for cell in record] for record in records)
        if header := next((cells for cells in table if set(Row._fields) <= set(cells)), None):
            rows = [dict(zip_longest(header, cells, fillvalue="")) for cells in table]
            return [
                Row(row["family"], row["dtype"], *(int(row[name]) for name in ("groups", "m", "n", "k")))
                for row in rows
                if row["dtype"]
                in (("bf16",) if row["family"] in ("grouped", "decode") else ("fp8_row", "fp8_block"))
            ]
    raise ValueError(f"{path}: no header names the columns {', '.join(Row._fields)}")


def make_operands(row: Row, device: str) -> Operands:
    """Both contiguous along K. Scales lie as PyTorch demands, so that both sides read the same memory."""
    a = torch.randn(row.m, row.k, dtype=torch.bfloat16, device=device)
    b = torch.randn(row.groups, row.n, row.k, dtype=torch.bfloat16, device=device).mT
    if row.family == "decode":
        return Operands(a, b[0], {})
    if row.family == "grouped":
        generator = torch.Generator().manual_seed(0)
        weights = 0.5 + torch.rand(row.groups, generator=generator)
        experts = torch.multinomial(weights, row.m, replacement=True, generator=generator)
        return Operands(a, b, {"offsets": experts.bincount(minlength=row.groups).cumsum(0).int().to(device)})
    scaling: Any = "row" if row.dtype == "fp8_row" else "block128"
    narrow_a, scale_a = tilewright.quantize(a, scaling)
    narrow_b, scale_b = tilewright.quantize(b[0], scaling, side="b")
    assert isinstance(scale_a, torch.Tensor)
    if scaling == "block128":
        scale_a = scale_a.t().contiguous().t()
    return Operands(narrow_a, narrow_b, {"scale_a": scale_a, "scale_b": scale_b, "scaling": scaling})


def by_us(operands: Operands, out: torch.Tensor) -> Any:
    a, b, options = operands
    return tilewright.matmul(a, b, out=out, **options) if options else tilewright.linear(a, b.T)


def by_pytorch(operands: Operands) -> torch.Tensor:
    a, b, options = operands
    if not options:
        return torch.mm(a, b)
    if "offsets" in options:
        return torch._grouped_mm(a, b, options["offsets"])
    return torch._scaled_mm(a, b, options["scale_a"], options["scale_b"], out_dtype=torch.bfloat16)


def in_float64(operands: Operands) -> torch.Tensor:
    a, b, options = operands
    if not options:
        return torch.mm(a.double(), b.double())
    if "offsets" in options:
        parts = a.tensor_split(options["offsets"][:-1].tolist())
        return torch.cat([part.double() @ weight.double() for part, weight in zip(parts, b, strict=True)])
    scale_a, scale_b = options["scale_a"], options["scale_b"]
    if options["scaling"] == "block128":
        scale_a = scale_a.repeat_interleave(128, 1)[:, : a.shape[1]]
        scale_b = scale_b.repeat_interleave(128, 0).repeat_interleave(128, 1)[: b.shape[0], : b.shape[1]]
    return torch.mm(a.double() * scale_a, b.double() * scale_b)


def run_row(row: Row, device: str) -> tuple[float | None, bool]:
    """Prints its line. Gives the ratio, if the peer ran and was right, and whether we were right."""
    count = timing.set_count(row.traffic, device)
    sets = [make_operands(row, device) for _ in range(count)]
    outs = [torch.empty(row.m, row.n, dtype=torch.bfloat16, device=device) for _ in sets]
    wanted = in_float64(sets[0])
    results = outs.copy()

    def call(i: int) -> None:
        results[i] = by_us(sets[i], outs[i])

    contenders = [timing.graph_of(call, count, device)]
    try:
        peer_error = timing.relative_error(by_pytorch(sets[0]), wanted)
        remark = "" if peer_error < PEER_TOLERANCE else f"PyTorch is wrong: error {peer_error:.1e}"
    except (RuntimeError, ValueError) as refusal:
        remark = f"PyTorch refuses: {str(refusal).splitlines()[0]}"
    if not remark:
        contenders.append(timing.graph_of(lambda i: by_pytorch(sets[i]), count, device))

    operations = 2 * row.m * row.n * row.k
    share = (operations / OPERATIONS_PER_SECOND[row.dtype]) / (row.traffic / BYTES_PER_SECOND)
    results[0].fill_(math.nan)  # so that the check is of what the timed replays wrote
    ours, *peer = timing.sustain(
        contenders, timing.MEMORY_BOUND if share < 0.4 else timing.COMPUTE_BOUND, device
    )
    error = timing.relative_error(results[0], wanted)
    right = error < OUR_TOLERANCE
    ratio = peer[0] / ours if peer else None
    shape = f"{row.m}x{row.n}x{row.k}" + (f"/{row.groups}" if row.groups > 1 else "")
    print(
        f"{row.kind:10} {shape:22} {ours * 1e6:9.1f} us {operations / ours / 1e12:6.0f} TFLOP/s  "
        f"error {error:.1e}{'' if right else ' WRONG'}  {remark or f'ratio {ratio:.2f}'}",
        flush=True,
    )
    return ratio, right


def main() -> int:
    parser = timing.parser_with_device(__doc__)
    parser.add_argument("suite", type=Path, nargs="?", default=Path(__file__).parent.parent / "suite.csv")
    arguments = parser.parse_args()
    device = timing.chosen_device(parser, arguments)
    rows = read_rows(arguments.suite)
    if arguments.rehearse:
        rows = list(
            dict.fromkeys(row._replace(groups=min(row.groups, 3), m=16, n=144, k=256) for row in rows)
        )

    results = [run_row(row, device) for row in rows]
    for kind in dict.fromkeys(row.kind for row in rows):
        if ratios := [
            ratio for row, (ratio, _) in zip(rows, results, strict=True) if ratio and row.kind == kind
        ]:
            print(f"{kind}: geometric mean of {len(ratios)} ratios {statistics.geometric_mean(ratios):.2f}")
    return 0 if all(right for _, right in results) else 1


if __name__ == "__main__":
    sys.exit(main())
