#!/usr/bin/env python3
"""Turns the CSV of `tilewright bench` into the Markdown tables and the chart of docs/suite.md."""

import argparse
import csv
import statistics
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure


class Row(NamedTuple):
    family: str
    problem: str
    microseconds: float
    tflops: float
    ratio: float
    launch: str


def problem_of(line: dict[str, str]) -> str:
    shape = "x".join(line[extent] for extent in "mnk")
    if line["groups"] != "1":
        shape += ("/" if line["family"] == "grouped" else "*") + line["groups"]
    majors = f"{line['a_major']},{line['b_major']}"
    words = [line["dtype"], shape, majors, line["epilogue"]]
    return " ".join(word for word in words if word not in ("k,k", "none"))


def read_rows(path: Path) -> list[Row]:
    """The plan's own choices. A row without a ratio is refused, since a table without it would flatter."""
    rows = []
    for line in csv.DictReader(path.read_text().splitlines()):
        if line["contender"] != "tilewright":
            continue
        if line["outcome"] != "ok" or not line["ratio"]:
            raise ValueError(f"{problem_of(line)} has no ratio: {line['message'] or 'it has no peer'}")
        us, tflops, ratio = (float(line[column]) for column in ("us", "tflops", "ratio"))
        rows.append(Row(line["family"], problem_of(line), us, tflops, ratio, line["kernel"]))
    if not rows:
        raise ValueError("it has no timing of the plan's choice")
    return rows


def ratios_by_family(rows: list[Row]) -> dict[str, list[float]]:
    families: dict[str, list[float]] = {}
    for row in rows:
        families.setdefault(row.family, []).append(row.ratio)
    return families


def tables_of(rows: list[Row]) -> str:
    lines = ["| Family | Rows | Ratio | Least |", "|---|---|---|---|"]
    for family, ratios in ratios_by_family(rows).items():
        mean = statistics.geometric_mean(ratios)
        lines.append(f"| `{family}` | {len(ratios)} | {mean:.3f} | {min(ratios):.3f} |")
    lines += ["", "| Row | Family | Problem | us | TFLOP/s | Ratio | Kernel |", "|---" * 7 + "|"]
    for number, row in enumerate(rows, 1):
        lines.append(
            f"| {number} | {row.family} | `{row.problem}` | {row.microseconds:.1f} | {row.tflops:.0f} "
            f"| {row.ratio:.3f} | `{row.launch.partition('@')[0]}` |"
        )
    return "\n".join(lines)


def draw(rows: list[Row], card: str, path: Path) -> None:
    families = ratios_by_family(rows)
    figure = Figure(figsize=(8, 1.2 + 0.28 * len(families)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="#57606a", linewidth=1)
    for place, ratios in enumerate(families.values()):
        axes.plot(ratios, [place] * len(ratios), "o", color="#0969da", alpha=0.4, markeredgewidth=0)
        axes.plot(statistics.geometric_mean(ratios), place, "|", color="#cf222e", markersize=15, mew=2)
    ticks = (0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3, 4, 6)
    axes.set_xscale("log")
    shown = [tick for tick in ticks if axes.get_xlim()[0] <= tick <= axes.get_xlim()[1]]
    axes.set_xticks(shown, [f"{tick:g}" for tick in shown])
    axes.minorticks_off()
    axes.set_yticks(range(len(families)), list(families))
    axes.invert_yaxis()
    axes.grid(color="#e4e7eb")
    axes.set_xlabel("cuBLASLt's time over ours. A dot is a row, and a stroke its family's geometric mean")
    axes.set_title(card)
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "suite"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="as `tilewright bench --csv` writes it")
    parser.add_argument("--card", required=True, help="the chart's title")
    parser.add_argument("--chart", type=Path, required=True, help="the picture to write")
    arguments = parser.parse_args()
    try:
        rows = read_rows(arguments.results)
        draw(rows, arguments.card, arguments.chart)
    except KeyError as column:
        parser.error(f"{arguments.results}: it has no column {column}")
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.results}: {error}")
    print(tables_of(rows))


if __name__ == "__main__":
    main()
