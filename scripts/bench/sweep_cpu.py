#!/usr/bin/env python3
"""Looks for cliffs in the cpu back end's speed, and for cases where `auto` chooses badly.

Needs libconv. It goes through series of cases: filter sizes, image widths, kinds of data,
memory caps, batches and shapes. It fails where `auto` is too far behind the best algorithm, or
where the time for a sample jumps by more than the series allows.
"""

import argparse
import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cpu_timing import Call, cpu_plan, random_filter, random_pixels, times_in_turns
from markdown_table import print_header, print_row

SIDES = [1, 2, 3, 4, 5, 7, 9, 11, 13, 15, 17, 21, 25, 31, 33, 40, 41, 49, 63, 65, 66, 95, 127, 255]
WIDTHS = [1023, 1024, 1025, 1531, 2047, 2048, 2049, 4095, 4096, 4097]
ALGORITHMS = ["direct", "separable", "fft"]
COLUMNS = [*ALGORITHMS, "auto", "reference"]
SHAPE = (1024, 2047)

CLEAN_MARGIN, MARGIN = 1.15, 2  # of auto against the best algorithm
CLIFF = 1.5
# Beside a clean, large image. A division for each sample takes twice as long as a 3x3 filter, and
# missing data also take two steps and a second sum.
DATA_GROWTH, ALPHA_GROWTH, MISSING_GROWTH = 5, 3, 12
LARGEST_DIRECT_SIDE = 33  # past this, direct sums are far behind and slow to time
SAMPLES, RETRIES = 3, 20  # a miss must repeat, since other programs can only add time


class Filter(NamedTuple):
    name: str
    side: int
    weights: Any


def dense(side: int) -> Filter:
    return Filter(f"dense {side}x{side}", side, random_filter(side, side))


def named(name: str, side: int) -> Filter:
    return Filter(name, side, name)


def gaussian(side: int) -> Filter:
    return named(f"gaussian:{(side - 1) / 8}", side)


def box(side: int) -> Filter:
    return named(f"box:{side}", side)


TYPICAL = [dense(3), dense(15), gaussian(17), gaussian(401), named("disk:30", 61)]


class Point(NamedTuple):
    filter: Filter
    data: str = "clean"
    shape: tuple[int, ...] = SHAPE
    dtype: str = "float32"
    options: dict[str, Any] = {}  # noqa: RUF012
    growth: float = CLIFF  # the most that a sample's time may be, beside the series' reference


class Series(NamedTuple):
    name: str
    points: list[Point]
    is_chained: bool = False  # each point is the next one's reference; otherwise the first is


def paint(where: slice | tuple[Any, ...], value: float) -> Callable[[np.ndarray], None]:
    return lambda image: image.__setitem__(where, value)


def paint_rim(image: np.ndarray) -> None:
    image[:20] = image[-20:] = image[:, :20] = image[:, -20:] = np.nan


def scatter_sizes(image: np.ndarray) -> None:
    image *= 10 ** np.random.default_rng(2).uniform(-15, 15, image.shape)


def keep_points(image: np.ndarray) -> None:
    image[image < 254.99] = 0


SPOILERS = {
    "a rim of NaN": paint_rim,
    "scattered NaNs": paint(np.s_[::7, ::13], np.nan),
    "one outlier": paint(np.s_[500, 500], 4e9),
    "a stripe of outliers": paint(np.s_[:, 700], 1e15),
    "half outliers": paint(np.s_[:512], 1e15),
    "every magnitude": scatter_sizes,
    "points on 0": keep_points,
}
PAINTERS = {**SPOILERS, "opaque": paint(np.s_[..., -1], 255)}


def all_series() -> Iterator[Series]:
    for dtype in "float32", "uint8":
        for kind in dense, gaussian, box:
            points = [
                Point(kind(side), dtype=dtype, growth=CLIFF * (side / before) ** 2)
                for before, side in zip([1, *SIDES], SIDES, strict=False)
            ]
            yield Series(f"sides {kind.__name__} {dtype}", points, is_chained=True)
        for side in 3, 15, 63:
            shapes = [(2**21 // width, width) for width in WIDTHS]
            points = [Point(dense(side), shape=shape, dtype=dtype) for shape in shapes]
            yield Series(f"widths {side} {dtype}", points, is_chained=True)
    for weights in TYPICAL:
        clean = Point(weights)
        yield Series(
            "data", [clean, *(Point(weights, data, growth=DATA_GROWTH) for data in SPOILERS)]
        )
        fill = {"missing": "fill"}
        holes = [
            Point(weights, data, options=fill, growth=MISSING_GROWTH)
            for data in SPOILERS
            if "NaN" in data
        ]
        yield Series("missing", [clean, *holes])
        caps = [
            Point(weights, options={"memory": cap}, growth=DATA_GROWTH) for cap in ("16M", "4M")
        ]
        yield Series("caps", [clean, *caps])
        colour = Point(weights, shape=(512, 1024, 3), dtype="uint8", options={"axes": (0, 1)})
        clear = colour._replace(shape=(512, 1024, 4), options={"axes": (0, 1), "alpha": "straight"})
        clear = clear._replace(growth=ALPHA_GROWTH)
        yield Series("alpha", [colour, clear._replace(data="opaque"), clear])
        batches = (32, 256, 256), (2048, 32, 32)
        extremes = (10**6, 1), (1, 10**6), (10**5, 10), (10, 10**5)
        for name, others in ("batches", batches), ("shapes", extremes):
            points = [Point(weights, shape=shape, options={"axes": (-2, -1)}) for shape in others]
            yield Series(name, [clean, *(point._replace(growth=DATA_GROWTH) for point in points)])


def calls_for(point: Point, threads: int | None, names: list[str]) -> dict[str, Call]:
    """By algorithm, for those that serve."""
    image = random_pixels(point.shape, point.dtype)
    if point.data in PAINTERS:
        PAINTERS[point.data](image)
    out, calls = np.empty_like(image), dict[str, Call]()
    for name in names:
        plan = cpu_plan(
            point.filter.weights, {"algorithm": name, "threads": threads, **point.options}
        )
        try:
            plan(image, out=out)
        except (ValueError, RuntimeError, MemoryError):
            if name == "auto":
                raise
        else:
            calls[name] = partial(plan, image, out=out)
    return calls


def faults_of(point: Point, times: dict[str, float]) -> list[str]:
    is_clean = point.data == "clean" and not point.options
    fastest = min(time for name, time in times.items() if name != "reference")
    is_slow = times["auto"] > (CLEAN_MARGIN if is_clean else MARGIN) * fastest
    is_cliff = times["auto"] > point.growth * times.get("reference", np.inf)
    return ["auto is slow"] * is_slow + ["cliff"] * is_cliff


def measure(point: Point, reference: Point | None, threads: int | None) -> dict[str, float]:
    """The best nanoseconds for a sample of each algorithm, and in turns with them the reference."""
    names = ["auto", *ALGORITHMS[point.filter.side > LARGEST_DIRECT_SIDE :]]
    calls, best = calls_for(point, threads, names), dict[str, float]()
    shapes = dict.fromkeys(calls, point.shape)
    if reference:
        calls["reference"] = calls_for(reference, threads, ["auto"])["auto"]
        shapes["reference"] = reference.shape
    for _ in range(1 + RETRIES):
        for name, times in times_in_turns(calls, SAMPLES).items():
            best[name] = min(min(times) * 1e6 / math.prod(shapes[name]), best.get(name, np.inf))
        if not faults_of(point, best):
            break
        calls = {name: call for name, call in calls.items() if best[name] <= best["auto"]}
    return best


def sweep(series: Series, threads: int | None) -> int:
    """Prints a row for each point, and returns the number that have a fault."""
    print_header("Filter", "Array", "Data", "Options", *COLUMNS, "Fault")
    faulty, reference = 0, None
    for point in series.points:
        times = measure(point, reference, threads)
        faults = faults_of(point, times)
        faulty += bool(faults)
        if reference is None or series.is_chained:
            reference = point
        array = f"{point.dtype} {'x'.join(map(str, point.shape))}"
        options = " ".join(str(value) for key, value in point.options.items() if key != "axes")
        cells = [f"{times[name]:.2f}" if name in times else "" for name in COLUMNS]
        print_row([point.filter.name, array, point.data, options, *cells, ", ".join(faults)])
    return faulty


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="the series whose names match this")
    parser.add_argument("--threads", type=int, help="default: every core")
    arguments = parser.parse_args()
    print("Nanoseconds for a sample")
    chosen = (series for series in all_series() if re.search(arguments.only, series.name))
    if faulty := sum(sweep(series, arguments.threads) for series in chosen):
        sys.exit(f"{faulty} cases have a fault")


if __name__ == "__main__":
    main()
