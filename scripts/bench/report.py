#!/usr/bin/env python3
"""Prints the tables and draws the charts of the docs from the JSON that compare_gpu.py writes.

Needs matplotlib.
"""

import argparse
import json
from pathlib import Path

import charts
from charts import Record
from markdown_table import print_header, print_row

DOCS = Path(__file__).resolve().parents[2] / "docs"
COLUMNS = tuple(charts.COLOURS)


def ms(value: float) -> str:
    return f"{value:#.3g}".rstrip(".") if value >= 0.1 else f"{value:.3f}"


def case_order(case: Record) -> tuple[object, ...]:
    return case["channels"], -case["width"], case["type"], case["weights"], case["side"]


def print_jobs(jobs: list[Record]) -> None:
    print_header("Job", "CUDA", "OpenCL", "Fastest peer", "Its time", "Over CUDA", "First call")
    for job in jobs:
        times, peer = job["times"], charts.fastest_peer(job)
        ours = [ms(times[name]) if name in times else "" for name in charts.OURS]
        first = ms(1e3 * job["first_call_s"]) if "first_call_s" in job else ""
        ratio = f"{times[peer] / times['CUDA']:.1f}x"
        print_row([job["name"], *ours, peer, ms(times[peer]), ratio, first])


def print_cases(cases: list[Record]) -> None:
    print_header("Case", "Algorithm", *COLUMNS, "CUDA over a copy", "Fastest peer over CUDA")
    for case in sorted(cases, key=case_order):
        times = {name: time["ms"] for name, time in case["times"].items()}
        peer = min(times[name] for name in charts.PEERS if name in times)
        print_row(
            [
                charts.case_name(case),
                case["times"]["CUDA"]["call"],
                *(ms(times[name]) if name in times else "" for name in COLUMNS),
                f"{times['CUDA'] / case['copy_ms']:.2f}x",
                f"{peer / times['CUDA']:.1f}x",
            ]
        )


def print_same_algorithm(cases: list[Record]) -> None:
    """The cases where CUDA chooses tensor cores, with CUDA held to OpenCL's algorithm instead."""
    print_header("Case", "Algorithm", "CUDA", "OpenCL")
    for case in cases:
        if held := case["times"].get("CUDA, as OpenCL"):
            both = ms(held["ms"]), ms(case["times"]["OpenCL"]["ms"])
            print_row([charts.case_name(case), held["call"], *both])


def print_transfers(transfers: Record) -> None:
    print_header("Host memory", "The copies alone", "CUDA", "OpenCL")
    for memory, copies in (("pinned", "bus"), ("ordinary", "plain")):
        keys = (copies, f"CUDA {memory}", f"OpenCL {memory}")
        print_row([memory.capitalize(), *(ms(transfers[key]) for key in keys)])


def print_course(course: Record) -> None:
    print_header("Case", "The plain solution", "The hand-in", "The twin")
    for case, times in course.items():
        if case != "without":
            names = "plain", "hand-in", "twin"
            print_row([case, *(ms(times[name]) if name in times else "" for name in names)])
    print_header("Step", "Without it")
    for step, time in course["without"].items():
        print_row([step, ms(time)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measured", type=Path, nargs="?", default=DOCS / "measured-gpu.json")
    parser.add_argument("--charts", type=Path, default=DOCS / "images", help="where to draw")
    arguments = parser.parse_args()
    results = json.loads(arguments.measured.read_text())
    print(results["device"])
    print_jobs(results["jobs"])
    print_cases(results["cases"])
    print_same_algorithm(results["cases"])
    print_transfers(results["transfers"])
    print_course(results["course"])
    charts.draw_all(results, arguments.charts)


if __name__ == "__main__":
    main()
