#!/usr/bin/env python3
"""Prints random problems, to fit a cost model or to test it."""

import argparse
import csv
import math
import random
from pathlib import Path
from typing import NamedTuple

HEADER = "family,dtype,a_major,b_major,groups,m,n,k,epilogue"
# Each entry's weight is its share of the rows.
DTYPES = {"bf16": 70, "fp8_tensor": 4, "fp8_row": 5, "fp8_block": 12, "tf32": 3, "int8": 2, "bf16_mxfp4": 4}
EPILOGUES = {"none": 82, "bias_gelu": 7, "swiglu": 5, "residual": 6}
MAJORS = {"k,k": 80, "k,mn": 10, "mn,mn": 7, "mn,k": 3}
UNITS = {"1": 10, "8": 10, "16": 15, "128": 35, "256": 30}  # of N and K, in bf16
# Smaller GEMMs time the launch alone, and larger ones make a sweep slow.
LEAST_WEIGHT_ELEMENTS = 2**18
MOST_OPERATIONS = 4e11
FORMATS = {"int4": 40, "bf16": 20, "plain": 20, "mxfp4": 8, "fp8": 8, "nvfp4": 2, "fp8_block": 2}
TOKENS = {"1": 25, "2": 5, "4": 8, "8": 10, "12": 7, "16": 15, "32": 8, "48": 4, "64": 8, "128": 5, "256": 5}
MODELS = list(csv.DictReader(Path(__file__).with_name("model_sizes.csv").read_text().splitlines()))


class Layer(NamedTuple):
    n: int
    k: int
    has_norm: bool
    has_swiglu: bool


def draw(rng: random.Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def extent(rng: random.Random, least: int, most: int, unit: int) -> int:
    """A multiple of `unit`, uniform in its logarithm."""
    return max(1, round(math.exp(rng.uniform(math.log(least), math.log(most))) / unit)) * unit


def random_row(rng: random.Random) -> str:
    dtype = draw(rng, DTYPES)
    majors = draw(rng, MAJORS) if dtype in ("bf16", "tf32") else "k,k"
    epilogue = draw(rng, EPILOGUES) if dtype == "bf16" else "none"
    batch = extent(rng, 2, 64, 1) if dtype in ("bf16", "fp8_block") and rng.random() < 0.14 else 1
    grouped = batch > 1 and majors == "k,k" and epilogue in ("none", "swiglu") and rng.random() < 0.5
    unit = int(draw(rng, UNITS)) if dtype == "bf16" else 128
    most_rows = 128 if dtype == "bf16_mxfp4" else 16384
    while True:
        m = extent(rng, 4, most_rows, 8 if majors.startswith("mn") else rng.choice([1, 16, 64]))
        n = extent(rng, 256, 32768, max(unit, 2) if epilogue == "swiglu" else unit)
        k = extent(rng, 128, 65536 if rng.random() < 0.15 else 16384, unit)
        if LEAST_WEIGHT_ELEMENTS <= batch * n * k <= 2**28 and 2 * batch * m * n * k <= MOST_OPERATIONS:
            family, rows = ("grouped", batch * m) if grouped else ("random", m)
            return f"{family},{dtype},{majors},{batch},{rows},{n},{k},{epilogue}"


def public_layer(rng: random.Random) -> Layer:
    """One of the four linear layers of a decoder in model_sizes.csv."""
    model = rng.choice(MODELS)
    hidden, inner, attention, qkv = (int(model[name]) for name in ("hidden", "inner", "attention", "qkv"))
    layers = [
        Layer(qkv, hidden, True, False),
        Layer(hidden, attention, False, False),
        Layer(2 * inner, hidden, True, True),
        Layer(hidden, inner, False, False),
    ]
    return rng.choice(layers)


def prefill_row(rng: random.Random) -> str:
    layer = public_layer(rng)
    return f"prefill,bf16,k,k,1,{extent(rng, 100, 8192, 1)},{layer.n},{layer.k},none"


def decoding_row(rng: random.Random) -> str:
    while True:
        layer, format, tokens = public_layer(rng), draw(rng, FORMATS), int(draw(rng, TOKENS))
        most_tokens = {"plain": 16, "bf16": 64}.get(format, 256)  # more go to the GEMM library
        if tokens <= most_tokens and layer.n * layer.k <= 2**28:
            has_norm = layer.has_norm and tokens <= 16 and rng.random() < 0.7
            return f"{format},{tokens},{layer.n},{layer.k},{has_norm:d},{layer.has_swiglu:d}"


KINDS = {
    "any": (HEADER, random_row),
    "prefill": (HEADER, prefill_row),
    "decoding": ("format,m,n,k,norm,swiglu", decoding_row),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--kind",
        choices=KINDS,
        default="any",
        help="for `tilewright bench`, any GEMM or the prefill of a public model's layer; "
        "for `time_layers`, decoding by such a layer",
    )
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, (header, row) = random.Random(arguments.seed), KINDS[arguments.kind]
    print(header, *(row(rng) for _ in range(arguments.count)), sep="\n")


if __name__ == "__main__":
    main()
