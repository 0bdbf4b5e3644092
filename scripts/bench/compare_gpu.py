#!/usr/bin/env python3
"""Times conv beside NPP, CuPy and PyTorch on one GPU, checks that they agree, and writes JSON.

Needs `make all course-steps`, CuPy and PyTorch. report.py turns the JSON into tables and charts.
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from ctypes import c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import cupy as cp
import cupyx
import libconv
import numpy as np
from gpu_peers import PEERS

ROOT = Path(__file__).resolve().parents[2]
SIDE = 8192
BURST_MS = 3

Record = dict[str, Any]


class Case(NamedTuple):
    type: str
    weights: str
    side: int
    channels: int = 1
    width: int = SIDE
    opencl: bool = True


CASES = [
    Case("float32", "course", 7),
    *(Case("float32", "float", side) for side in (3, 5, 7, 9, 15, 31, 127)),
    *(Case("float32", "float", side, opencl=False) for side in (11, 21, 63)),
    Case("float32", "separable", 31),
    *(Case("uint8", "float", side) for side in (3, 5)),
    *(Case("uint8", "float", side, opencl=False) for side in (15, 31)),
    *(Case("uint8", "integer", side, opencl=side < 17) for side in (7, 15, 17, 63)),
    *(Case("float32", "float", side, 3, opencl=False) for side in (3, 9, 15)),
    Case("uint8", "float", 3, 3, opencl=False),
    Case("uint8", "integer", 15, 3, opencl=False),
    *(Case("float32", "float", side, width=SIDE - 1, opencl=False) for side in (3, 15)),
    Case("uint8", "integer", 15, width=SIDE - 1, opencl=False),
]


def make_weights(case: Case) -> np.ndarray:
    random = np.random.default_rng(case.side)
    if case.weights == "course":
        return np.loadtxt(ROOT / "filters/filter1.csv", skiprows=1)
    if case.weights == "integer":
        return random.integers(1, 24, (case.side, case.side)).astype(float)
    if case.weights == "separable":
        return np.outer(random.random(case.side), random.random(case.side))
    return random.random((case.side, case.side))


def median_ms(work: Callable[[], object]) -> float:
    """As `conv bench` times a kernel: bursts of calls by the host's clock, after a warm-up."""
    times, repeats = [], 1
    for _ in range(9):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        cp.cuda.runtime.deviceSynchronize()
        times.append((time.perf_counter() - start) * 1e3 / repeats)
        repeats = math.ceil(BURST_MS / times[-1])
        if len(times) > 2 and times[-1] > 10 * BURST_MS:
            break
    return statistics.median(times[2:])


def check_agreement(name: str, found: cp.ndarray, ours: cp.ndarray, rim: int) -> None:
    """Inside the rim, since the peers' borders differ. Some peers truncate to 8 bits."""
    inside = (slice(rim, -rim), slice(rim, -rim))
    gap = float(abs(found.reshape(ours.shape)[inside].astype(np.float32) - ours[inside]).max())
    if not gap <= (1 if ours.dtype == np.uint8 else 0.01):
        raise SystemExit(f"{name} and conv differ by {gap}")


def time_cuda(
    context: c_void_p, weights: np.ndarray, algorithm: str, *images: cp.ndarray
) -> Record:
    source, target = map(libconv.view, images)
    with libconv.planned(context, weights, algorithm) as plan:
        report = libconv.run(plan, source, target)
        ms = median_ms(lambda: libconv.enqueue(plan, source, target))
    return {"ms": ms, "call": report.algorithm.decode()}


def time_from_host(context: c_void_p, weights: np.ndarray, *images: np.ndarray) -> Record:
    source, target = map(libconv.view, images)
    with libconv.planned(context, weights, "auto", libconv.VERIFY_SAMPLE) as plan:
        timings, report = libconv.measure(plan, source, target)
    return {
        "ms": timings.kernel_ms,
        "total_ms": timings.total_ms,
        "peak_gflops": timings.peak_gflops,
        "call": report.algorithm.decode(),
    }


def time_case(case: Case, cuda: c_void_p, opencl: c_void_p) -> Record:
    weights = make_weights(case)
    noise = cp.random.default_rng(1).random((SIDE, case.width, case.channels), np.float32)
    image = (noise * 256).astype(case.type)
    ours, other = cp.empty_like(image), cp.empty_like(image)
    times = {"CUDA": time_cuda(cuda, weights, "auto", image, ours)}
    if case.opencl:
        on_host = image.get()
        times["OpenCL"] = time_from_host(opencl, weights, on_host, np.empty_like(on_host))
        if times["OpenCL"]["call"] != times["CUDA"]["call"]:
            times["CUDA, as OpenCL"] = time_cuda(
                cuda, weights, times["OpenCL"]["call"], image, other
            )
    for peer, calls in PEERS.items():
        for name, call in calls(image, weights):
            check_agreement(name, call(), ours, case.side)
            ms = median_ms(call)
            if peer not in times or ms < times[peer]["ms"]:
                times[peer] = {"ms": ms, "call": name}
    copy_ms = median_ms(lambda: other.data.copy_from_device_async(image.data, image.nbytes))
    taps = int(np.count_nonzero(weights))
    return {**case._asdict(), "taps": taps, "copy_ms": copy_ms, "times": times}


def time_transfers(contexts: dict[str, c_void_p]) -> Record:
    """A 3x3 filter on floats, host to host, beside the copies alone."""
    ordinary = [np.ones((SIDE, SIDE, 1), np.float32) for _ in range(2)]
    pinned = [cupyx.empty_like_pinned(array) for array in ordinary]
    on_device = [cp.asarray(array) for array in ordinary]
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(2)]

    def copy(images: list[np.ndarray], up: cp.cuda.Stream, down: cp.cuda.Stream) -> None:
        size = images[0].nbytes
        on_device[0].data.copy_from_host_async(images[0].ctypes.data, size, up)
        on_device[1].data.copy_to_host_async(images[1].ctypes.data, size, down)

    times = {
        "bus": median_ms(lambda: copy(pinned, *streams)),
        "plain": median_ms(lambda: copy(ordinary, streams[0], streams[0])),
    }
    weights = make_weights(Case("float32", "float", 3))
    for api, context in contexts.items():
        own = [libconv.pinned_like(context, array) for array in ordinary]
        times[f"{api} pinned"] = time_from_host(context, weights, *own)["total_ms"]
        times[f"{api} ordinary"] = time_from_host(context, weights, *ordinary)["total_ms"]
    return times


def output_of(*command: object) -> str:
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.check_output(list(map(str, command)), cwd=empty, text=True)


def time_course(number: int) -> Record:
    record: Record = json.loads(output_of(ROOT / "build/release/course_steps", number))
    for backend in ("opencl", "cuda"):
        printed = "".join(output_of(ROOT / "conv", "-f", number, "-b", backend) for _ in range(3))
        for label in (backend, "serial"):
            found = re.findall(rf"\[conv {label}\]:\s+\[([\d.]+)\]", printed)
            record[f"{label}_ms"] = statistics.median(map(float, found))
    bench = ["bench", "-b", "cuda", "-f", number, "--size", "600x400", "--type", "f32", "--json"]
    record["cuda_kernel_ms"] = json.loads(output_of(ROOT / "conv", *bench))[0]["kernel_ms"]
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the JSON file to write")
    output = parser.parse_args().output
    results: Record = {"course": [time_course(number) for number in (1, 2, 3)], "cases": []}
    results["device"] = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    cuda, opencl = libconv.open_context("cuda"), libconv.open_context("opencl")
    results["transfers"] = time_transfers({"CUDA": cuda, "OpenCL": opencl})
    for case in CASES:
        print(case, flush=True)
        results["cases"].append(time_case(case, cuda, opencl))
        cp.get_default_memory_pool().free_all_blocks()
        rounded = json.loads(json.dumps(results), parse_float=lambda x: float(f"{float(x):.4g}"))
        output.write_text(json.dumps(rounded, indent=1) + "\n")


if __name__ == "__main__":
    main()
