"""compare_wheel.py WHEEL: times a wheel's cpu back end beside this tree's build, on one thread.

Both are loaded in one process and take turns. Each one's least CPU time counts.
"""

import functools
import importlib.util
import statistics
import sys
import tempfile
import time
import timeit
import zipfile
from types import ModuleType
from typing import Any

import libconv
import numpy as np
from cpu_timing import random_filter, random_pixels
from markdown_table import print_header, print_row

TURNS = 25
PHOTO, PLANE, VOLUME = (1000, 1500, 3), (1500, 1500), (64, 192, 192)
CASES: dict[str, tuple[Any, tuple[int, ...], str, dict[str, Any]]] = {
    "sharpen": ("sharpen", PHOTO, "uint8", {"axes": (0, 1)}),
    "gaussian:2": ("gaussian:2", PHOTO, "uint8", {"axes": (0, 1)}),
    "unsharp:2,1": ("unsharp:2,1", PLANE, "uint16", {}),
    "gaussian:3": ("gaussian:3", PLANE, "float32", {}),
    "gaussian:4": ("gaussian:4", PLANE, "float64", {}),
    "gaussian:40": ("gaussian:40", PLANE, "float32", {}),
    "box:31": ("box:31", PLANE, "uint8", {}),
    "sobel": ("sobel", PLANE, "float32", {}),
    "dense 7x7": (random_filter(7, 7), PLANE, "float32", {}),
    "dense 63x63": (random_filter(63, 63), PLANE, "float32", {}),
    "gaussian:2,2,2": ("gaussian:2,2,2", VOLUME, "float32", {}),
    "gaussian:1.5": ("gaussian:1.5", PLANE, "int32", {}),
}


def import_wheel(wheel: str, folder: str) -> ModuleType:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    spec = importlib.util.spec_from_file_location("wheel", f"{folder}/libconv/__init__.py")
    assert spec and spec.loader
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def compare(wheel: ModuleType) -> None:
    print_header("Filter", "Samples", "Usual build, ms", "Wheel, ms", "Ratio")
    ratios = []
    for name, (weights, shape, dtype, options) in CASES.items():
        image = random_pixels(shape, dtype)
        out = np.empty_like(image)
        timers = []
        for package in libconv, wheel:
            plan = package.Plan(weights, backend="cpu", threads=1, expected_runs=1000, **options)
            call = functools.partial(plan, image, out=out)
            timers.append(timeit.Timer(call, timer=time.thread_time))
        milliseconds = [[1e3 * timer.timeit(1) for timer in timers] for _ in range(TURNS)]
        usual, wheels = np.min(milliseconds, axis=0)
        ratios.append(wheels / usual)
        print_row([name, dtype, *(f"{figure:.2f}" for figure in (usual, wheels, ratios[-1]))])
    print(f"\nThe wheel takes {statistics.geometric_mean(ratios):.2f} of the time on average.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(import_wheel(sys.argv[1], scratch))
