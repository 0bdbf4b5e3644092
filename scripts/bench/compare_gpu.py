#!/usr/bin/env python3
"""Times conv beside NPP, CuPy and PyTorch on one GPU, checks that they agree, and writes JSON.

Needs `make`, libconv, CuPy and PyTorch; torchvision and kornia join if they are installed.
report.py turns the JSON into tables and charts.
"""

import argparse
import functools
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cupy as cp
import cupyx
import gpu_jobs
import libconv
import numpy as np
from cupyx.scipy import fft
from gpu_peers import PEERS
from gpu_timing import MANY_RUNS, median_ms
from libconv._measure import measure, pinned_copy, run

ROOT = Path(__file__).resolve().parents[2]
SIDE = 8192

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


def check_agreement(name: str, found: cp.ndarray, ours: cp.ndarray, rim: int) -> None:
    """Inside the rim, since the peers' borders differ. Some peers truncate to 8 bits."""
    inside = tuple(slice(rim, side - rim) if side > 3 else slice(None) for side in ours.shape)
    theirs = cp.asarray(found).reshape(ours.shape)
    gap = float(abs(theirs[inside].astype(np.float32) - ours[inside]).max())
    if not gap <= (1 if ours.dtype == np.uint8 else 0.01):
        raise SystemExit(f"{name} and conv differ by {gap}")


def plan_for(weights: np.ndarray, **names: str) -> libconv.Plan:
    options: Record = {"axes": (0, 1), "normalize": True, "expected_runs": MANY_RUNS, **names}
    return libconv.Plan(weights, **options)


def time_cuda(weights: np.ndarray, algorithm: str, image: cp.ndarray, out: cp.ndarray) -> Record:
    plan = plan_for(weights, algorithm=algorithm)
    report = run(plan, image, out)
    return {"ms": median_ms(lambda: plan(image, out=out)), "call": report.algorithm.decode()}


def time_from_host(plan: libconv.Plan, image: np.ndarray, out: np.ndarray) -> Record:
    timings, report = measure(plan, image, out)
    return {
        "ms": timings.kernel_ms,
        "total_ms": timings.total_ms,
        "peak_gflops": timings.peak_gflops,
        "call": report.algorithm.decode(),
    }


@functools.lru_cache(maxsize=1)
def pinned(backend: str, shape: tuple[int, ...], dtype: np.dtype) -> list[np.ndarray]:
    return [pinned_copy(np.zeros(shape, dtype), backend) for _ in range(2)]


def time_job(job: gpu_jobs.Job) -> Record:
    start = time.perf_counter()
    ours = job.ours()
    cp.cuda.runtime.deviceSynchronize()
    record = {"name": job.name, "first_call_s": time.perf_counter() - start}
    times = {"CUDA": median_ms(job.ours)}
    if job.filter is not None:
        on_host = pinned("opencl", job.image.shape, job.image.dtype)
        job.image.get(out=on_host[0])
        plan = libconv.Plan(job.filter, backend="opencl", expected_runs=MANY_RUNS)
        times["OpenCL"] = time_from_host(plan, *on_host)["ms"]
        check_agreement("OpenCL", on_host[1], ours, 0)
    for name, call in job.peers().items():
        if job.rim >= 0:
            check_agreement(name, call(), ours, job.rim)
        times[name] = median_ms(call)
    return {**record, "times": times}


def time_deconvolution() -> Record:
    """One accelerated iteration. CuPy's is a plain one, with the PSF's spectra kept."""
    image, psf = gpu_jobs.noise((64, 1024, 1024)).get(), gpu_jobs.weights(33, 65, 65)
    times = {}
    for name in "CUDA", "OpenCL":
        ends: list[float] = []

        def note(progress: libconv.Progress, ends: list[float] = ends) -> None:
            if progress.iteration:
                ends.append(time.perf_counter())

        options: Record = {"iterations": 12, "backend": name.lower(), "progress": note}
        libconv.deconvolve(image, psf, **options)
        times[name] = 1e3 * float(np.median(np.diff(ends)))
    size = (96, 1120, 1120)
    x, spectrum = cp.ones(size, np.float32), fft.rfftn(cp.asarray(psf), size)
    seen, reverse = x.copy(), spectrum.conj()

    def blur(volume: cp.ndarray, by: cp.ndarray) -> cp.ndarray:
        return fft.irfftn(fft.rfftn(volume) * by, size)

    times["CuPy rfftn"] = median_ms(lambda: x * blur(seen / blur(x, spectrum), reverse))
    return {"name": "Deconvolution, 64x1024x1024 by 33x65x65, one iteration", "times": times}


def time_case(case: Case) -> Record:
    weights = make_weights(case)
    noise = cp.random.default_rng(1).random((SIDE, case.width, case.channels), np.float32)
    image = (noise * 256).astype(case.type)
    ours, other = cp.empty_like(image), cp.empty_like(image)
    times = {"CUDA": time_cuda(weights, "auto", image, ours)}
    if case.opencl:
        on_host = pinned("opencl", image.shape, image.dtype)
        image.get(out=on_host[0])
        times["OpenCL"] = time_from_host(plan_for(weights, backend="opencl"), *on_host)
        check_agreement("OpenCL", on_host[1], ours, 0)
        if times["OpenCL"]["call"] != times["CUDA"]["call"]:
            times["CUDA, as OpenCL"] = time_cuda(weights, times["OpenCL"]["call"], image, other)
    for peer, calls in PEERS.items():
        for name, call in calls(image, weights):
            check_agreement(name, call(), ours, case.side)
            ms = median_ms(call)
            if peer not in times or ms < times[peer]["ms"]:
                times[peer] = {"ms": ms, "call": name}
    copy_ms = median_ms(lambda: other.data.copy_from_device_async(image.data, image.nbytes))
    taps = int(np.count_nonzero(weights))
    return {**case._asdict(), "taps": taps, "copy_ms": copy_ms, "times": times}


def time_transfers() -> Record:
    """A 3x3 filter on floats, host to host, beside the copies alone."""
    ordinary = [np.ones((SIDE, SIDE, 1), np.float32) for _ in range(2)]
    locked = [cupyx.empty_like_pinned(array) for array in ordinary]
    on_device = [cp.asarray(array) for array in ordinary]
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(2)]

    def copy(images: list[np.ndarray], up: cp.cuda.Stream, down: cp.cuda.Stream) -> None:
        size = images[0].nbytes
        on_device[0].data.copy_from_host_async(images[0].ctypes.data, size, up)
        on_device[1].data.copy_to_host_async(images[1].ctypes.data, size, down)

    times = {
        "bus": median_ms(lambda: copy(locked, *streams)),
        "plain": median_ms(lambda: copy(ordinary, streams[0], streams[0])),
    }
    weights = make_weights(Case("float32", "float", 3))
    for api in "CUDA", "OpenCL":
        plan = plan_for(weights, backend=api.lower())
        own = pinned(api.lower(), ordinary[0].shape, ordinary[0].dtype)
        times[f"{api} pinned"] = time_from_host(plan, *own)["total_ms"]
        times[f"{api} ordinary"] = time_from_host(plan, *ordinary)["total_ms"]
    return times


def time_course() -> object:
    return json.loads(subprocess.check_output(ROOT / "scripts/time_course_steps.py"))


PARTS: dict[str, Callable[[], object]] = {
    "jobs": lambda: [*map(time_job, gpu_jobs.jobs()), time_deconvolution()],
    "cases": lambda: list(map(time_case, CASES)),
    "transfers": time_transfers,
    "course": time_course,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the JSON file to write, or to bring up to date")
    parser.add_argument("--only", action="append", choices=PARTS, help="measure just this part")
    arguments = parser.parse_args()
    output = arguments.output
    results: Record = json.loads(output.read_text()) if output.exists() else {}
    for part in arguments.only or PARTS:
        start = time.perf_counter()
        results[part] = PARTS[part]()
        results["device"] = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
        rounded = json.loads(json.dumps(results), parse_float=lambda x: float(f"{float(x):.4g}"))
        output.write_text(json.dumps(rounded, indent=1, ensure_ascii=False) + "\n")
        print(f"{part}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
