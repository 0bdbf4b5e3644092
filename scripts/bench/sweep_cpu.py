#!/usr/bin/env python3
"""Looks for cliffs in the cpu back end's speed, and for cases where `auto` chooses badly.

Needs ./conv and NumPy. Fails if `auto` is over 15% slower than the best algorithm, or if the time
per pixel jumps between neighbouring filter sizes or image widths by more than their work explains.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cpu_timing import bench, gaussian_filter, random_filter, save_filter
from markdown_table import print_header, print_row

SIDES = [1, 2, 3, 4, 5, 7, 9, 11, 13, 15, 17, 21, 25, 31, 33, 40, 41, 49, 63, 65, 66, 95, 127]
WIDTHS = [1023, 1024, 1025, 1531, 2047, 2048, 2049, 4095, 4096, 4097]
WIDTH_SIDES = [3, 15, 63]
PIXELS = 2048 * 2048

AUTO_MARGIN = 1.15
CLIFF = 1.5
LARGEST_DIRECT_SIDE = 33  # past this, direct sums are far behind and slow to time
RETRIES = 3  # a miss must repeat, since other programs can only add time

FILTERS: dict[str, Callable[[int], np.ndarray]] = {
    "dense": random_filter,
    "Gaussian": gaussian_filter,
    "box": lambda side: np.full((side, side), 1 / side**2),
}


class Point(NamedTuple):
    kind: str
    type: str
    side: int
    width: int


class Timer:
    """Remembers the best time in nanoseconds per pixel that each algorithm has shown."""

    def __init__(self, folder: Path, options: list[str]) -> None:
        self.filter_file = folder / "filter.txt"
        self.options = options
        self.times: dict[Point, dict[str, float]] = {}
        self.choices: dict[Point, str] = {}

    def measure(self, point: Point) -> None:
        save_filter(FILTERS[point.kind](point.side), self.filter_file)
        times = self.times.setdefault(point, {})
        size = f"{point.width}x{PIXELS // point.width}"

        def run(algorithm: str) -> dict[str, Any]:
            options = ["--type", point.type, "--size", size, "--algorithm", algorithm]
            record = bench(self.filter_file, *options, *self.options)
            found = record["kernel_ms"] * 1e6 / (record["width"] * record["height"])
            times[record["algorithm"]] = min(found, times.get(record["algorithm"], found))
            return record

        self.choices[point] = run("auto")["algorithm"]
        for algorithm in rivals(point):
            if algorithm != self.choices[point]:
                run(algorithm)

    def auto(self, point: Point) -> float:
        return self.times[point][self.choices[point]]

    def regret(self, point: Point) -> float:
        return self.auto(point) / min(self.times[point].values())

    def faults(self, point: Point, before: Point) -> Iterator[str]:
        if self.regret(point) > AUTO_MARGIN:
            yield "auto is slow"
        if self.auto(point) / self.auto(before) > CLIFF * (point.side / before.side) ** 2:
            yield "cliff"


def rivals(point: Point) -> Iterator[str]:
    if point.side <= LARGEST_DIRECT_SIDE:
        yield "direct"
    if point.kind != "dense":
        yield "separable"
    yield "fft"


def sweep(timer: Timer, points: list[Point]) -> int:
    """Prints a row for each point, and returns the number that have a fault."""
    algorithms = ["direct", "separable", "fft"]
    print_header("Filter", "Type", "Width", *algorithms, "auto", "Against the best", "Fault")
    faulty = 0
    for before, point in zip([points[0], *points], points, strict=False):
        timer.measure(point)
        for _ in range(RETRIES):
            if any(timer.faults(point, before)):
                timer.measure(point)
        faults = list(timer.faults(point, before))
        faulty += bool(faults)
        times = timer.times[point]
        cells = [f"{times[name]:.2f}" if name in times else "" for name in algorithms]
        case = [f"{point.kind} {point.side}x{point.side}", point.type, str(point.width)]
        verdict = [timer.choices[point], f"{timer.regret(point):.2f}", ", ".join(faults)]
        print_row([*case, *cells, *verdict])
    return faulty


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="*", default=SIDES)
    parser.add_argument("--widths", type=int, nargs="*", default=WIDTHS)
    parser.add_argument("--types", nargs="+", default=["f32", "u8"])
    parser.add_argument("--filters", nargs="+", choices=FILTERS, default=list(FILTERS))
    parser.add_argument("--threads", help="default: every core")
    arguments = parser.parse_args()
    series = []
    for sample_type in arguments.types:
        for kind in arguments.filters:
            series.append([Point(kind, sample_type, side, 2047) for side in arguments.sides])
        for side in WIDTH_SIDES:
            series.append([Point("dense", sample_type, side, width) for width in arguments.widths])
    print("Nanoseconds per pixel")
    with tempfile.TemporaryDirectory() as folder:
        timer = Timer(Path(folder), ["--threads", arguments.threads] if arguments.threads else [])
        faulty = sum(sweep(timer, points) for points in series if points)
    if faulty:
        sys.exit(f"{faulty} cases have a fault")


if __name__ == "__main__":
    main()
