#!/usr/bin/env python3
"""Times the plain solution, the hand-in, its CUDA twin, and the hand-in less each of its steps.

All run in test_hw6's harness, on noise. A figure is the median of several processes, taken in
turns. Prints the JSON behind docs/report.md.
"""

import argparse
import contextlib
import json
import random
import statistics
import struct
import tempfile
from array import array
from pathlib import Path

from hw6 import ROOT
from hw6.harness import COMPILE_SECONDS, Harness
from hw6.marking import FILTERS
from hw6.solution import Sources, from_folder

HEIGHT, WIDTH = 400, 600
# Each step, with the edit to hostFE.c that takes it away
STEPS = {
    "kept objects": (b"if (kept.program == program &&", b"if (false &&"),
    "list of taps": (b"if (weights[i] != 0)", b""),
    "pinned memory": (b"return image;", b"image.staged = malloc(bytes); return image;"),
    "narrow pixels": (b"sums_fit_shorts = true", b"sums_fit_shorts = false"),
    "strips": (b"STRIPS = 2", b"STRIPS = 1"),
}


def solutions() -> dict[str, tuple[str, Sources]]:
    host = (ROOT / "src/course/hostFE.c").read_bytes()
    hand_in = {"hostFE.c": host, "kernel.cl": (ROOT / "kernels/convolution.cl").read_bytes()}
    found = {
        "plain": ("opencl", from_folder(ROOT / "docs/examples/plain").sources_for("opencl")),
        "hand-in": ("opencl", hand_in),
        "twin": ("cuda", from_folder(ROOT / "cuda").sources_for("cuda")),
    }
    for step, (old, new) in STEPS.items():
        assert host.count(old) == 1, step
        found[step] = "opencl", {**hand_in, "hostFE.c": host.replace(old, new)}
    return found


def job(number: int, height: int = HEIGHT, width: int = WIDTH) -> bytes:
    """As harness.c reads it."""
    side, *weights = map(int, (ROOT / f"filters/filter{number}.csv").read_text().split())
    pixels = random.Random(1).randbytes(height * width)
    return struct.pack("3i", side, height, width) + array("f", [*weights, *pixels]).tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=9, help="processes for each figure")
    turns = parser.parse_args().turns
    cases = {f"filter {n}": (job(n), ["plain", "hand-in", "twin"]) for n in FILTERS}
    cases["eight pixels"] = job(1, 2, 4), ["hand-in", "twin"]
    cases["without"] = job(1), [*STEPS]
    times: dict[str, dict[str, list[float]]] = {case: {} for case in cases}
    with contextlib.ExitStack() as stack:
        workspace = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        harnesses = {api: Harness(api, 0, False, workspace) for api in ("opencl", "cuda")}
        programs = {
            name: stack.enter_context(harnesses[api].build(sources))
            for name, (api, sources) in solutions().items()
        }
        results: dict[bytes, bytes] = {}
        for _ in range(turns):
            for case, (data, names) in cases.items():
                for name in names:
                    (programs[name].folder / "job.bin").write_bytes(data)
                    report, _printed = programs[name].run(["run"], COMPILE_SECONDS)
                    result = (programs[name].folder / "result.bin").read_bytes()
                    assert result == results.setdefault(data, result), f"{name} differs"
                    times[case].setdefault(name, []).append(float(report["ms"]))
    medians = {
        case: {name: statistics.median(ms) for name, ms in row.items()}
        for case, row in times.items()
    }
    print(json.dumps(medians))


if __name__ == "__main__":
    main()
