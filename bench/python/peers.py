"""What the benchmarks of weights and of layers share: optional peers, and the table that they print."""

import csv
import importlib.util
import statistics
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Any

import timing
import torch

# An H100's measured limits.
BYTES_PER_SECOND, OPERATIONS_PER_SECOND = 3200e9, 737e12
BITS = {"bf16": 16, "int4": 4.125, "mxfp4": 4.25, "nvfp4": 4.5, "fp8": 8, "fp8_block": 8, "int8": 8}
_HUMMING_FORMATS: dict[str, dict[str, Any]] = {
    "int4": {"dtype": "int4", "group_size": 128},
    "mxfp4": {"dtype": "float4e2m1", "group_size": 32, "scale_dtype": "float8e8m0"},
    "fp8": {"dtype": "float8e4m3"},
}


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, skipinitialspace=True))
    return [{name: int(cell) if cell.isdigit() else cell for name, cell in row.items()} for row in rows]


def has_humming(format: str, device: str) -> bool:
    return device == "cuda" and format in _HUMMING_FORMATS and importlib.util.find_spec("humming") is not None


def humming_layer(w: torch.Tensor, format: str) -> Any:
    """From the package humming-kernels, which quantizes the weight in its own way."""
    make = importlib.import_module("humming.layer").HummingLayer
    config = dict(_HUMMING_FORMATS[format])
    layer = make(shape_n=w.shape[0], shape_k=w.shape[1], weight_config=config, torch_dtype=w.dtype).cuda()
    layer.load_from_unquantized(w)
    layer.transform()
    return layer


def windows_for(operations: float, traffic: float) -> timing.Windows:
    is_memory_bound = operations / OPERATIONS_PER_SECOND < 0.4 * traffic / BYTES_PER_SECOND
    return timing.MEMORY_BOUND if is_memory_bound else timing.COMPUTE_BOUND


def report_row(
    label: str,
    seconds: Mapping[str, float],
    floor: float,
    error: float,
    is_right: bool,
    others: Container[str] = (),
) -> float:
    """`seconds` has "ours", the peers and any `others`. Returns the fastest peer's time over ours."""
    ratio = (
        min(time for name, time in seconds.items() if name != "ours" and name not in others) / seconds["ours"]
    )
    times = "  ".join(f"{name} {time * 1e6:.1f}" for name, time in seconds.items())
    verdict = "" if is_right else " WRONG"
    print(
        f"{label:44} ratio {ratio:.2f}  floor {floor * 1e6:.1f}  {times} us  error {error:.1e}{verdict}",
        flush=True,
    )
    return ratio


def report_means(rows: Iterable[Any], ratios: Iterable[float], group_of: Callable[[Any], str]) -> None:
    groups: dict[str, list[float]] = {}
    for row, ratio in zip(rows, ratios, strict=True):
        groups.setdefault(group_of(row), []).append(ratio)
    for name, each in groups.items():
        mean = statistics.geometric_mean(each)
        print(f"{name}: geometric mean {mean:.2f}, least {min(each):.2f}, of {len(each)} rows")
