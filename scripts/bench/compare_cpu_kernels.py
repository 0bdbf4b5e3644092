#!/usr/bin/env python3
"""Times conv's cpu back end beside the fastest peer on arrays in memory, and compares results.

Needs libconv. The peers are OpenCV, Halide, SciPy, astropy and scikit-image; one that is not
installed is left out. All take turns, and each figure is a median. Every call but astropy's,
scikit-image's and SciPy's transform writes into an array that it is given. Only conv, OpenCV and
Halide use several threads.
"""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import libconv
import numpy as np
from cpu_timing import (
    ROOT,
    Call,
    cpu_plan,
    random_filter,
    random_pixels,
    seconds_of,
    times_in_turns,
)
from markdown_table import print_header, print_row

# A peer's first call may be so many times the fastest one's, and it is still timed.
CONTENDER = 1.5

# On pixels up to 255. OpenCV rounds the weights for 8-bit pixels to 8 bits.
FLOAT_TOLERANCE, INTEGER_TOLERANCE = 0.02, 2

SQUARE, CUBE, VGA, HD = (4096, 4096), (256, 256, 256), (480, 640), (1080, 1920)
BINOMIAL = "1 2 1; 2 4 2; 1 2 1"


def installed(*names: str) -> Iterator[Any]:
    for name in names:
        try:
            yield importlib.import_module(name)
        except ImportError:
            yield None


cv2, halide, ndimage, signal, astropy = installed(
    "cv2", "halide", "scipy.ndimage", "scipy.signal", "astropy.convolution"
)

# Each takes the input and an output to fill, and gives a name and a call that returns the result.
Peers = Callable[[np.ndarray, np.ndarray], Iterator[tuple[str, Call]]]


class Case(NamedTuple):
    name: str
    weights: Any
    peers: Peers
    shape: tuple[int, ...] = SQUARE
    dtype: str = "float32"
    options: dict[str, Any] = {}  # noqa: RUF012


def bell(sigma: float) -> np.ndarray:
    radius = int(4 * sigma + 0.5)
    line: np.ndarray = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    line /= line.sum()
    return line


def halide_call(weights: np.ndarray, image: np.ndarray, out: np.ndarray, rows: int) -> Call:
    """Compiled for these weights before the clock starts, with `rows` rows of sums in registers."""
    column, row, lane, near, band = (halide.Var() for _ in range(5))
    padded = halide.BoundaryConditions.repeat_edge(halide.Buffer(image))
    total, reach = halide.f32(0), len(weights) // 2
    for (down, across), weight in np.ndenumerate(weights):
        sample = padded[column + (across - reach), row + (down - reach)]
        total += halide.f32(float(weight)) * halide.f32(sample)
    stage = halide.Func()
    stage[column, row] = halide.u8(total + 0.5) if out.dtype == np.uint8 else total
    width = 2 * halide.get_host_target().natural_vector_size(halide.Float(32))
    stage.tile(column, row, lane, near, width, rows).vectorize(lane).unroll(near)
    stage.split(row, band, row, 8, halide.TailStrategy.GuardWithIf).parallel(band)
    compiled, target = stage.compile_to_callable([]), halide.Buffer(out)
    return lambda: (compiled(target), out)[1]


def dense_peers(
    weights: np.ndarray, image: np.ndarray, out: np.ndarray
) -> Iterator[tuple[str, Call]]:
    if halide and image.ndim == 2 and len(weights) <= 7:
        for rows in 1, 4:
            yield f"Halide, tiles {rows} high", halide_call(weights, image, out, rows)
    if cv2 and image.ndim == 2:
        edge = cv2.BORDER_REPLICATE
        yield "OpenCV filter2D", lambda: cv2.filter2D(image, -1, weights, out, borderType=edge)
    elif signal and weights.size > 100:
        flipped, margin = np.flip(weights), len(weights) // 2
        yield (
            "SciPy FFT",
            lambda: signal.fftconvolve(np.pad(image, margin, "edge"), flipped, "valid"),
        )
    elif ndimage:
        yield "SciPy", lambda: (ndimage.correlate(image, weights, out, "nearest"), out)[1]


def dense(side: int, shape: tuple[int, ...] = SQUARE, dtype: str = "float32") -> Case:
    weights = random_filter(*[side] * len(shape))
    name = "dense " + "x".join(map(str, weights.shape))
    return Case(name, weights, lambda image, out: dense_peers(weights, image, out), shape, dtype)


def opencv_blur(image: np.ndarray, sigma: float, out: np.ndarray) -> object:
    side = len(bell(sigma))
    return cv2.GaussianBlur(image, (side, side), sigma, out, borderType=cv2.BORDER_REPLICATE)


def gaussian(sigma: float, shape: tuple[int, ...] = SQUARE, dtype: str = "float32") -> Case:
    def peers(image: np.ndarray, out: np.ndarray) -> Iterator[tuple[str, Call]]:
        if sigma >= 32:
            yield from dense_peers(np.outer(bell(sigma), bell(sigma)).astype(dtype), image, out)
        if cv2 and image.ndim == 2 and sigma <= 32:
            yield "OpenCV", lambda: opencv_blur(image, sigma, out)
        elif ndimage and sigma < 32:
            yield "SciPy", lambda: ndimage.gaussian_filter(image, sigma, 0, out, "nearest")

    name = "gaussian:" + ",".join([str(sigma)] * (1 if len(shape) == 2 else 3))
    return Case(name, name, peers, shape, dtype)


def unsharp_peers(image: np.ndarray, out: np.ndarray) -> Iterator[tuple[str, Call]]:
    if cv2:
        yield "OpenCV", lambda: cv2.addWeighted(image, 2, opencv_blur(image, 2, out), -1, 0, out)


def opencv_slope(image: np.ndarray, along_x: int, out: np.ndarray) -> object:
    depth = cv2.CV_16S if out.dtype == np.int16 else cv2.CV_32F
    return cv2.Sobel(image, depth, along_x, 1 - along_x, out, borderType=cv2.BORDER_REPLICATE)


def slope_peers(image: np.ndarray, out: np.ndarray) -> Iterator[tuple[str, Call]]:
    if cv2:
        yield "OpenCV", lambda: opencv_slope(image, 1, out)


def sobel_peers(image: np.ndarray, out: np.ndarray) -> Iterator[tuple[str, Call]]:
    x, y = np.empty_like(out), np.empty_like(out)
    if cv2:
        yield (
            "OpenCV",
            lambda: cv2.magnitude(opencv_slope(image, 1, x), opencv_slope(image, 0, y), out),
        )


def binomial_peers(image: np.ndarray, out: np.ndarray) -> Iterator[tuple[str, Call]]:
    if cv2:
        edge = cv2.BORDER_REPLICATE
        yield "OpenCV", lambda: cv2.GaussianBlur(image, (3, 3), 0, out, borderType=edge)


def filling_peers(image: np.ndarray, _: np.ndarray) -> Iterator[tuple[str, Call]]:
    weights = np.outer(bell(2), bell(2))
    if astropy:
        yield "astropy", lambda: astropy.convolve(image, weights, boundary="fill")
        yield "astropy FFT", lambda: astropy.convolve_fft(image, weights, allow_huge=True)


FILL = {"missing": "fill", "border": "zero"}
CASES = [
    *(dense(side) for side in (3, 5, 7, 15, 31, 63, 127)),
    *(dense(side, dtype="uint8") for side in (3, 5, 7)),
    *(gaussian(sigma) for sigma in (1, 2, 8, 32, 128)),
    *(gaussian(sigma, dtype="uint8") for sigma in (1, 2, 4)),
    Case("unsharp:2,1", "unsharp:2,1", unsharp_peers),
    Case("sobel", "sobel", sobel_peers),
    gaussian(2, dtype="float64"),
    Case("gaussian:2, 1% NaN, filled", "gaussian:2", filling_peers, (2048, 2048), "float64", FILL),
    gaussian(2, CUBE),
    *(dense(side, CUBE) for side in (3, 15)),
    Case("binomial 3x3", BINOMIAL, binomial_peers, VGA, "uint8", {"normalize": True, "threads": 1}),
    Case("sobel-x to int16", "sobel-x", slope_peers, HD, "uint8", {"dtype": "int16", "threads": 1}),
    *(
        case
        for shape in ((512, 512), HD)
        for case in (
            dense(3, shape),
            dense(7, shape),
            gaussian(2, shape),
            gaussian(2, shape, "uint8"),
        )
    ),
]


def copier(image: np.ndarray, pool: ThreadPoolExecutor, threads: int) -> Call:
    """Shared among the threads if that is faster."""
    copy = image.copy()
    parts = np.array_split(copy, threads), np.array_split(image, threads)
    ways: list[Call] = [lambda: np.copyto(copy, image), lambda: list(pool.map(np.copyto, *parts))]
    return min(ways, key=lambda way: min(seconds_of(way) for _ in range(2)))


def measure(case: Case, arguments: argparse.Namespace, pool: ThreadPoolExecutor) -> dict[str, Any]:
    shape = tuple(max(side // arguments.shrink, 1) for side in case.shape)
    image = random_pixels(shape, case.dtype)
    if "missing" in case.options:
        image[np.random.default_rng(2).random(shape) < 0.01] = np.nan
    options = {"threads": arguments.threads, **case.options}
    if cv2:
        cv2.setNumThreads(options["threads"])
    ours, theirs = (np.ones(shape, options.get("dtype", case.dtype)) for _ in range(2))
    first = seconds_of(lambda: cpu_plan(case.weights, options)(image, out=ours))
    plan = cpu_plan(case.weights, options)
    plan(image, out=ours)

    peers, trials, difference = dict(case.peers(image, theirs)), {}, 0.0
    for name, call in peers.items():
        results: list[Any] = []
        trials[name] = seconds_of(lambda: results.append(call()))  # noqa: B023
        difference = max(difference, float(np.abs(ours - results[0].astype(np.float32)).max()))
    calls = {
        name: peers[name] for name in peers if trials[name] <= CONTENDER * min(trials.values())
    }
    ours_and_copy = {
        "conv": lambda: plan(image, out=ours),
        "copy": copier(image, pool, options["threads"]),
    }
    times = times_in_turns(ours_and_copy | calls, arguments.samples)
    ms = {name: float(f"{statistics.median(found):.3g}") for name, found in times.items()}
    peer = min(calls, key=ms.__getitem__, default=None)
    tolerance = FLOAT_TOLERANCE if ours.dtype.kind == "f" else INTEGER_TOLERANCE
    return {
        "case": case.name,
        "type": case.dtype,
        "size": "x".join(map(str, shape[::-1])),
        "threads": options["threads"],
        "copy_ms": ms["copy"],
        "first_call_ms": float(f"{1e3 * first:.3g}"),
        "conv_ms": ms["conv"],
        "peer": peer,
        "peer_ms": ms[peer] if peer else None,
        "largest_difference": float(f"{difference:.2g}"),
        "agrees": difference <= tolerance,
    }


def measure_deconvolution(arguments: argparse.Namespace) -> dict[str, Any]:
    """An iteration is half of what three take beyond one. The two treat edges differently."""
    shape = tuple(max(side // arguments.shrink, 1) for side in (48, 512, 512))
    image, psf = random_pixels(shape, "float32") + 1, random_filter(21, 33, 33)
    options: dict[str, Any] = {"backend": "cpu", "threads": arguments.threads}
    ways = {"conv": lambda count: libconv.deconvolve(image, psf, iterations=count, **options)}
    for restoration in filter(None, installed("skimage.restoration")):
        ways["scikit-image"] = partial(restoration.richardson_lucy, image, psf, clip=False)
    calls: dict[str, Call] = {
        f"{name} {n}": partial(ways[name], n) for name in ways for n in (1, 3)
    }
    ms = {k: statistics.median(v) for k, v in times_in_turns(calls, arguments.samples).items()}
    each = {name: round((ms[f"{name} 3"] - ms[f"{name} 1"]) / 2) for name in ways}
    return {"size": "x".join(map(str, shape[::-1])), "psf": "33x33x21", "iteration_ms": each}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--shrink", type=int, default=1, help="divides every side")
    parser.add_argument("--only", default="", help="the cases whose names match this pattern")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "measured-cpu.json")
    return parser.parse_args()


def main() -> None:
    arguments = read_arguments()
    os.environ["HL_NUM_THREADS"] = str(arguments.threads)
    packages = "opencv-python-headless", "halide", "scipy", "astropy", "scikit-image"
    versions = {package.name: package.version for package in importlib.metadata.distributions()}
    setting = {
        "processor": processor(),
        "level": os.environ.get("CONV_CPU", "the best that it has"),
        "samples": arguments.samples,
        "peers": {name: versions[name] for name in packages if name in versions},
    }
    print(setting)
    cpu_plan("identity", {})(np.ones((1, 1)))
    titles = "Case", "Type", "Size", "Threads", "Copy", "First call", "conv", "Peer", "Its time"
    print_header(*titles, "Largest difference", "Speed-up")
    records = []
    with ThreadPoolExecutor(arguments.threads) as pool:
        for case in (case for case in CASES if re.search(arguments.only, case.name)):
            records.append(record := measure(case, arguments, pool))
            lead = f"{record['peer_ms'] / record['conv_ms']:.1f}x" if record["peer"] else ""
            cells = [value for key, value in record.items() if key != "agrees"]
            print_row([*("" if cell is None else str(cell) for cell in cells), lead])
    if not all(record["agrees"] for record in records):
        sys.exit("the results differ by more than rounding")
    results = {**setting, "cases": records}
    if re.search(arguments.only, "deconvolution"):
        results["deconvolution"] = measure_deconvolution(arguments)
        print("\nDeconvolution:", results["deconvolution"])
    arguments.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
