#!/usr/bin/env python3
"""Times conv's cpu back end beside OpenCV on images in memory, and checks that they agree.

Needs ./conv and `pip install opencv-python-headless`. The two take turns; each turn gives a median,
and the best turn counts.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from cpu_timing import CONV, bench, gaussian_filter, random_filter, save_filter
from markdown_table import print_header, print_row


class Case(NamedTuple):
    type: str
    side: int
    gaussian: bool = False


CASES = [
    *(Case("f32", side) for side in (3, 5, 7, 15, 31, 63, 127)),
    *(Case("u8", side) for side in (3, 5, 7)),
    *(Case("u8", side, gaussian=True) for side in (7, 31)),
]

# On pixels up to 255. GaussianBlur rounds its weights to 8 bits.
FLOAT_TOLERANCE, BYTE_TOLERANCE, GAUSSIAN_TOLERANCE = 0.01, 1, 2


def opencv_call(case: Case, weights: np.ndarray, image: np.ndarray) -> Callable[[], np.ndarray]:
    out, side, zero = np.empty_like(image), case.side, cv2.BORDER_CONSTANT
    if case.gaussian:
        return lambda: cv2.GaussianBlur(image, (side, side), side / 6, out, borderType=zero)
    return lambda: cv2.filter2D(image, -1, weights, out, borderType=zero)


def conv_result(filter_file: Path, image: np.ndarray) -> np.ndarray:
    file = filter_file.with_suffix(".pgm" if image.dtype == np.uint8 else ".pfm")
    cv2.imwrite(str(file), image)
    options = ["-b", "cpu", "--border", "zero", "-f", str(filter_file)]
    subprocess.run([CONV, "apply", *options, file, "-o", file], check=True, capture_output=True)
    return cv2.imread(str(file), cv2.IMREAD_UNCHANGED)


def compare(case: Case, size: int, turns: int, folder: Path) -> bool:
    """Prints the case's row, and returns whether the results agree."""
    image = np.random.default_rng(1).random((size, size), np.float32) * 255
    if case.type == "u8":
        image = image.astype(np.uint8)
    weights = (gaussian_filter if case.gaussian else random_filter)(case.side)
    filter_file = save_filter(weights, folder / "filter.txt")
    opencv = opencv_call(case, weights, image)
    difference = np.abs(conv_result(filter_file, image).astype(np.float32) - opencv()).max()

    records, opencv_times = [], []
    for _ in range(turns):
        records.append(bench(filter_file, "--type", case.type, "--size", f"{size}x{size}"))
        opencv_times.append(1e3 * statistics.median(timeit.repeat(opencv, number=1, repeat=5)))
    ours, copy = (min(record[key] for record in records) for key in ("kernel_ms", "copy_ms"))
    theirs = min(opencv_times)
    name = f"{case.type} {'Gaussian ' if case.gaussian else ''}{case.side}x{case.side}"
    times = [f"{ms:.1f}" for ms in (copy, theirs, ours)]
    print_row([name, records[0]["kernel"], *times, f"{theirs / ours:.1f}x", f"{difference:.2g}"])
    tolerance = FLOAT_TOLERANCE if case.type == "f32" else BYTE_TOLERANCE
    return bool(difference <= (GAUSSIAN_TOLERANCE if case.gaussian else tolerance))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096, help="the image's side")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(bench(save_filter(np.ones((1, 1)), folder / "filter.txt"), "--size", "8x8")["device"])
        print(f"OpenCV {cv2.__version__}, {cv2.getNumThreads()} threads, IPP {cv2.ipp.useIPP()}")
        print_header("Case", "Kernel", "Copy", "OpenCV", "conv", "Speed-up", "Largest difference")
        agreed = [compare(case, arguments.size, arguments.turns, folder) for case in CASES]
    if not all(agreed):
        sys.exit("the results differ by more than rounding")


if __name__ == "__main__":
    main()
