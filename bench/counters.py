#!/usr/bin/env python3
"""Runs rows of a benchmark under Nsight Compute, and prints each kernel's counters as a Markdown table."""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Each with a heading and a scale. They are few, so that L2 holds what it would without the profiler.
METRICS = {
    "gpu__time_duration.sum": ("us", 1e-3),
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed": ("Tensor %", 1),
    "dram__bytes_read.sum": ("Read MB", 1e-6),
    "dram__bytes_write.sum": ("Written MB", 1e-6),
    "lts__t_sectors_srcunit_tex.sum": ("L2 MB", 32e-6),
    "sm__inst_executed.sum": ("Instructions, M", 1e-6),
}
PROFILER = "ncu --profile-from-start off --nvtx --cache-control none --clock-control none"
FORMAT = "--csv --print-units base"


def short_name(kernel: str) -> str:
    """One of the catalogue by its entry, and any other without its namespaces and parameters."""
    entry = re.search(r"\b(sm\d+|fma)_\w+", kernel)
    return entry.group() if entry else re.split(r"[<(]", kernel)[0].split("::")[-1].removeprefix("void ")


def table_of(log: str) -> list[str]:
    launches: dict[str, tuple[str, dict[str, float]]] = {}
    for line in csv.DictReader(text for text in log.splitlines() if text.startswith('"')):
        # The benchmark names each range by its row and its contender.
        label = re.search(
            r":([^:]+) ([^: ]+):", next(cell for name, cell in line.items() if "Push/Pop" in name)
        )
        if label:
            start = f"| {label[1]} | {label[2]} | `{short_name(line['Kernel Name'])}` |"
            values = launches.setdefault(line["ID"], (start, {}))[1]
            values[line["Metric Name"]] = float(line["Metric Value"].replace(",", ""))
    if not launches:
        raise ValueError(f"the profiler recorded no kernel: {log.strip()}")
    headings = ["Row", "Contender", "Kernel", *(heading for heading, _ in METRICS.values())]
    lines = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
    for start, values in launches.values():
        lines.append(
            start + "".join(f" {values[name] * scale:.1f} |" for name, (_, scale) in METRICS.items())
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the command's path, or that of layers.py or weights.py")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for that benchmark, such as --rows 4,6")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        profiler = [
            *PROFILER.split(),
            *FORMAT.split(),
            "--metrics",
            ",".join(METRICS),
            "--log-file",
            str(log),
        ]
        is_python = arguments.program.endswith(".py")
        start = [sys.executable, arguments.program] if is_python else [arguments.program, "bench", "--quick"]
        bench = [*start, "--profile", *arguments.options]
        try:
            status = subprocess.run(profiler + bench, stdout=subprocess.DEVNULL, check=False).returncode
            print(*table_of(log.read_text()), sep="\n")
        except (OSError, ValueError) as error:
            parser.error(str(error))
    parser.exit(status)


if __name__ == "__main__":
    main()
