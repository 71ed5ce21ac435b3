#!/usr/bin/env python3
"""Times one GEMM of bf16 tokens by a quantized Weight, for each row of weights.csv.

The peers are cuBLAS on the weight in bf16, PyTorch's int4 kernel, and Humming if it is installed. A ratio
is the fastest one's time over ours. The exit status is 1 if a result of ours is wrong.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers
import tilewright
import timing
import torch

TOLERANCE = 3e-3  # rounding to bf16 alone gives 1.7e-3

Layer = Callable[[torch.Tensor], torch.Tensor]


def tinygemm(w: torch.Tensor) -> Layer:
    """With random codes, since its speed does not depend on them."""
    n, k = w.shape
    codes = torch._convert_weight_to_int4pack(
        torch.randint(256, (n, k // 2), dtype=torch.uint8, device=w.device), 8
    )
    scales = torch.rand(k // 128, n, 2, dtype=w.dtype, device=w.device)
    return lambda x: torch._weight_int4pack_mm(x, codes, 128, scales)


def run_row(row: dict[str, Any], device: str, profiles: bool) -> tuple[float, bool]:
    format, m, n, k = row["format"], row["m"], row["n"], row["k"]
    w = torch.randn(n, k, dtype=torch.bfloat16, device=device) / k**0.5
    x = torch.randn(m, k, dtype=torch.bfloat16, device=device)

    def ours(w: torch.Tensor) -> Layer:
        weight = tilewright.Weight.from_dense(w, format)
        return lambda x: tilewright.linear(x, weight)

    def cublas(w: torch.Tensor) -> Layer:
        copy = w.clone()
        return lambda x: x @ copy.T

    makers: dict[str, Callable[[torch.Tensor], Layer]] = {"ours": ours, "bf16": cublas}
    if peers.has_humming(format, device):
        makers["humming"] = lambda w: peers.humming_layer(w, format)
    if device == "cuda" and format == "int4" and m <= 16:
        makers["tinygemm"] = tinygemm

    def contender(name: str) -> timing.Contender:
        bits = peers.BITS["bf16" if name == "bf16" else format]
        sets = [
            (makers[name](w), x.clone())
            for _ in range(timing.set_count(n * k * bits / 8 + 2 * m * (n + k), device))
        ]
        return timing.graph_of(lambda i: sets[i][0](sets[i][1]), len(sets), device)._replace(operands=sets)

    operations, traffic = 2 * m * n * k, n * k * peers.BITS[format] / 8
    label, contenders = f"{format} {m}x{n}x{k}", {name: contender(name) for name in makers}
    times = timing.sustain(list(contenders.values()), peers.windows_for(operations, traffic), device)
    if profiles:
        timing.profile(label, contenders)
    del contenders
    wanted = x.double() @ tilewright.Weight.from_dense(w, format).to_dense().double().T
    error = timing.relative_error(ours(w)(x), wanted)
    floor = max(operations / peers.OPERATIONS_PER_SECOND, traffic / peers.BYTES_PER_SECOND)
    is_right = error < TOLERANCE
    return peers.report_row(label, dict(zip(makers, times, strict=True)), floor, error, is_right), is_right


def main() -> int:
    parser = timing.parser_with_device(__doc__)
    parser.add_argument("rows", type=Path, nargs="?", default=Path(__file__).parent.parent / "weights.csv")
    timing.add_profile_option(parser)
    arguments = parser.parse_args()
    device = timing.chosen_device(parser, arguments)
    rows = peers.read_rows(arguments.rows)
    if arguments.rehearse:
        rows = [
            {"format": format, "m": 4, "n": 64, "k": 256}
            for format in dict.fromkeys(row["format"] for row in rows)
        ]
    with torch.inference_mode():
        ratios, right = zip(*(run_row(row, device, arguments.profile) for row in rows), strict=True)
    peers.report_means(
        rows,
        ratios,
        lambda row: "up to 16 tokens" if row["m"] <= 16 else "up to 64" if row["m"] <= 64 else "more",
    )
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
