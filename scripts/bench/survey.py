#!/usr/bin/env python3
"""Times seeded calls that nobody tuned for, each beside its fastest peer and a copy.

On one core the peers are SciPy, OpenCV and PyTorch, and the clock is the process's own time. On a
GPU they are CuPy and PyTorch. It checks every result, lists the worst calls, and fails if one is
wrong or behind its peer.
"""

import argparse
import contextlib
import ctypes
import importlib
import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import survey_cases
from libconv import _header, _job
from markdown_table import print_header, print_row
from survey_contests import Call, Case, Contest

ROUNDS = 3
SAMPLE_MS = 3  # a sample is a loop of calls at least this long
LONG_MS = 100  # a peer that takes longer than this, and twice our time, is timed once
GRACE_MS = 0.01  # a call is behind only by more than this
BUILD_SECONDS = 1.5  # for a kernel that is built in the background
WORST_SHOWN = 12
# An error's limit, as a share of the largest result, by the bytes of a sample of the result.
TOLERANCES = {2: 2e-2, 4: 1e-4, 8: 1e-11}


class Result(NamedTuple):
    number: int
    name: str
    ms: float
    peer: str
    peer_ms: float
    copy_ms: float
    first_ms: float
    kernels: str
    fault: str

    def lead(self) -> float:
        return self.peer_ms / self.ms

    def is_behind(self) -> bool:
        return self.ms > self.peer_ms + GRACE_MS

    def show(self) -> None:
        times = [f"{ms:.3g}" for ms in (self.lead(), self.ms, self.peer_ms, self.copy_ms)]
        notes = [self.peer, f"{self.first_ms:.0f}", self.kernels, self.fault]
        print_row([str(self.number), self.name, *times, *notes])


def show_header() -> None:
    print_header("", "Call", "Lead", "ms", "Peer", "Copy", "Who", "First ms", "Kernels", "Fault")


class Device:
    def __init__(self, kind: str) -> None:
        self.xp: Any = np
        self.clock: Callable[[], float] = time.process_time
        self.wait: Call = lambda: None
        if kind == "gpu":
            self.xp, self.clock = importlib.import_module("cupy"), time.perf_counter
            self.wait = self.xp.cuda.runtime.deviceSynchronize
        self.name = ""

    def ms(self, call: Call, repeats: int = 1) -> float:
        self.wait()
        start = self.clock()
        for _ in range(repeats):
            call()
        self.wait()
        return max((self.clock() - start) * 1e3 / repeats, 1e-4)

    def best_in_turns(self, calls: dict[str, Call]) -> dict[str, float]:
        """Ours is called "conv"."""
        best = {name: self.ms(call) for name, call in calls.items()}
        for _ in range(ROUNDS):
            for name, call in calls.items():
                if self.xp is not np or best[name] < max(LONG_MS, 2 * best["conv"]):
                    best[name] = min(best[name], self.ms(call, math.ceil(SAMPLE_MS / best[name])))
        return best

    def kernels_of(self, call: Call) -> str:
        """Makes the call with a report from each run of the library."""
        kernels = []

        def reporting(function: Any, *arguments: Any) -> None:
            report = _header.Report()
            self.wait()
            plain = getattr(_header.library, function.__name__.removesuffix("_on_stream"))
            _header.call(plain, *arguments[:-1], ctypes.byref(report))
            kernels.append(report.kernel.decode())
            self.name = report.device.decode()

        with mock.patch.object(_job, "call", reporting):
            call()
        return "; ".join(dict.fromkeys(kernels))

    def fault_of(self, contest: Contest) -> str:
        ours, exact = contest.ours(), contest.exact()
        if ours.shape != exact.shape:
            return f"the shape is {ours.shape}"
        tolerance, rounding = TOLERANCES.get(ours.itemsize, 0), 0.0
        if isinstance(ours, self.xp.ndarray) and ours.dtype.kind in "iu":
            limits = np.iinfo(ours.dtype)
            exact, tolerance, rounding = exact.clip(limits.min, limits.max), TOLERANCES[4], 0.5
        # A derivative may be far smaller than the samples whose rounding it shows.
        scale = float(abs(exact).max()) + float(contest.array.max()) / 100
        error = float(abs(ours - exact).max())
        return "" if error <= rounding + tolerance * scale else f"off by {error:.3g} of {scale:.3g}"

    def measure(self, number: int, case: Case) -> Result:
        contest = case.build(self.xp)
        first_ms, fault = self.ms(contest.ours), self.fault_of(contest)
        source, target = (self.xp.ones(contest.array.nbytes, np.uint8) for _ in range(2))
        copy = {"copy": lambda: self.xp.copyto(target, source)}
        times = self.best_in_turns({"conv": contest.ours, **contest.peers, **copy})
        peer, kernels = min(contest.peers, key=times.__getitem__), self.kernels_of(contest.ours)
        figures = times["conv"], peer, times[peer], times["copy"], first_ms
        return Result(number, case.name, *figures, kernels, fault)


def chosen_cases(arguments: argparse.Namespace) -> list[tuple[int, Case]]:
    cases = survey_cases.drawn(arguments.device, arguments.seed, arguments.count)
    cases += survey_cases.hard(arguments.device) if arguments.hard else []
    return [
        (number, case)
        for number, case in enumerate(cases)
        if (not arguments.numbers or number in arguments.numbers)
        and re.search(arguments.only, case.name)
    ]


def warm_up(arguments: argparse.Namespace, share: int) -> None:
    """Fills the compilers' caches on disk."""
    device = Device(arguments.device)
    for _, case in chosen_cases(arguments)[share :: arguments.warm_up]:
        with contextlib.suppress(Exception):  # The survey itself reports it.
            contest = case.build(device.xp)
            contest.ours()
            if not case.name.startswith("torch"):  # whose kernels come compiled
                device.fault_of(contest)
                for call in contest.peers.values():
                    call()
        device.xp.get_default_memory_pool().free_all_blocks()
    time.sleep(BUILD_SECONDS)


def warm_up_in_parallel(arguments: argparse.Namespace) -> None:
    spawn, deadline = multiprocessing.get_context("spawn"), time.time() + arguments.seconds / 2
    workers = [spawn.Process(target=warm_up, args=(arguments, k)) for k in range(arguments.warm_up)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(max(deadline - time.time(), 0))
        worker.kill()


def summarise(results: list[Result], device: str) -> None:
    if not results:
        return
    by_lead = sorted(results, key=Result.lead)
    if len(results) > WORST_SHOWN:
        show_header()
        for result in by_lead[:WORST_SHOWN]:
            result.show()
    print(
        f"\n{device}: {sum(map(Result.is_behind, results))} of {len(results)} behind; "
        f"the median lead is {statistics.median(map(Result.lead, results)):.2f}, "
        f"and the least {by_lead[0].lead():.2f}"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device", choices=["cpu", "gpu"])
    add("numbers", type=int, nargs="*", help="run only these of the cases")
    add("--seed", type=int, default=1)
    add("--count", type=int, default=100, help="of calls to draw")
    add("--hard", action="store_true", help="add the list of hard cases, which has its own summary")
    add("--only", default="", help="run only the cases whose names match this")
    add(
        "--warm-up", type=int, default=0, metavar="N", help="on a GPU, compile in N processes first"
    )
    add("--seconds", type=float, default=3600, help="start no case after this long")
    add("--json", type=Path, help="save the results here")
    return parser.parse_intermixed_args()


def main() -> None:
    arguments, start = parse_arguments(), time.time()
    if arguments.device == "cpu":
        os.environ["OMP_NUM_THREADS"] = "1"
    else:
        warm_up_in_parallel(arguments)
    device, results, failures = Device(arguments.device), list[Result](), 0
    show_header()
    for number, case in chosen_cases(arguments):
        if time.time() - start > arguments.seconds:
            print(f"Out of time; the cases from {number} on are skipped")
            break
        try:
            results.append(device.measure(number, case))
            results[-1].show()
        except Exception as error:
            failures += 1
            print_row([str(number), case.name, f"fails with {error!r}"])
        if arguments.json:
            saved = {"device": device.name, "seed": arguments.seed}
            arguments.json.write_text(
                json.dumps({**saved, "calls": [r._asdict() for r in results]})
            )
    summarise([result for result in results if result.number < arguments.count], device.name)
    summarise([result for result in results if result.number >= arguments.count], "Hard cases")
    if failures := failures + sum(bool(r.fault) or r.is_behind() for r in results):
        sys.exit(f"{failures} calls fail, are wrong or are behind")


if __name__ == "__main__":
    main()
