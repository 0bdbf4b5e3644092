"""The charts of the README and the docs, each drawn from compare_gpu.py's results."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

Record = dict[str, Any]

PEERS = {"NPP": "#76b900", "CuPy": "#8c6bb1", "PyTorch": "#999999"}
OURS = {"CUDA": "#1f77b4", "OpenCL": "#e8710a"}
COLOURS = OURS | PEERS
TYPES = {"float32": "f32", "uint8": "u8"}
SIDE = 8192
HEADLINE = {
    "8192² gaussian:2": "Gaussian, sigma 2\n8192x8192",
    "8192² unsharp:2,1": "Unsharp mask\n8192x8192",
    "512³ gaussian:2,2,2": "3-D Gaussian, sigma 2\n512x512x512",
    "Deconvolution": "Deconvolution, an iteration\n1024x1024x64",
}


def case_name(case: Record) -> str:
    size = "course filter 1" if case["weights"] == "course" else f"{case['side']}x{case['side']}"
    remarks = {
        " RGB": case["channels"] == 3,
        " separable": case["weights"] == "separable",
        " integer weights": case["weights"] == "integer",
        f" {case['width']} wide": case["width"] != SIDE,
    }
    return ",".join(
        [f"{TYPES[case['type']]} {size}", *(k for k, is_so in remarks.items() if is_so)]
    )


def legend_name(name: str) -> str:
    return f"conv, {name}" if name in OURS else name


def gray_cases(results: Record, sample_type: str, *weights: str) -> list[Record]:
    wanted = (sample_type, 1, SIDE)
    found = (c for c in results["cases"] if (c["type"], c["channels"], c["width"]) == wanted)
    return sorted((case for case in found if case["weights"] in weights), key=lambda c: c["side"])


def fastest_peer(job: Record) -> str:
    return str(min((name for name in job["times"] if name not in OURS), key=job["times"].get))


def draw_headline(figure: Figure, results: Record) -> str:
    jobs = [next(job for job in results["jobs"] if job["name"].startswith(n)) for n in HEADLINE]
    axes = figure.subplots()
    bars = {
        "conv": (-0.2, OURS["CUDA"], ["CUDA"] * len(jobs)),
        "the fastest peer": (0.2, PEERS["PyTorch"], list(map(fastest_peer, jobs))),
    }
    for label, (offset, colour, names) in bars.items():
        times = [job["times"][name] for job, name in zip(jobs, names, strict=True)]
        drawn = axes.barh(np.arange(len(jobs)) + offset, times, 0.4, label=label, color=colour)
        who = ["" if name in OURS else f", {name.split()[0]}" for name in names]
        axes.bar_label(drawn, [f"{t:.2f}{n}" for t, n in zip(times, who, strict=True)], padding=3)
    axes.set_yticks(range(len(jobs)), HEADLINE.values())
    axes.invert_yaxis()
    axes.margins(x=0.18)
    axes.set_xlabel("ms; shorter is better")
    axes.legend()
    return "Floats on the device"


def draw_sizes(figure: Figure, results: Record) -> str:
    small_bytes = [case for case in gray_cases(results, "uint8", "float") if case["side"] < 7]
    panels = {
        "f32": gray_cases(results, "float32", "float"),
        "u8, with integer weights from 7x7": small_bytes + gray_cases(results, "uint8", "integer"),
    }
    for axes, (title, cases) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, colour in COLOURS.items():
            points = [(c["side"], c["times"][name]["ms"]) for c in cases if name in c["times"]]
            label = legend_name(name)
            axes.loglog(*zip(*points, strict=True), "o-", color=colour, label=label, markersize=4)
        axes.axhline(cases[0]["copy_ms"], color="black", linestyle=":", label="a copy")
        axes.set_xticks([side for side in (3, 7, 15, 31, 63, 127) if side <= cases[-1]["side"]])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FormatStrFormatter("%g"))
            axis.set_minor_formatter(NullFormatter())
        axes.set(title=title, xlabel="the filter's side", ylabel="ms")
    figure.axes[0].legend(fontsize="small")
    return f"{SIDE}x{SIDE} on the device"


def draw_roofline(figure: Figure, results: Record) -> str:
    cases = [case for case in gray_cases(results, "float32", "float") if case["side"] <= 31]
    bytes_per_pixel = 8
    terabytes_per_s = bytes_per_pixel * SIDE**2 / cases[0]["copy_ms"] / 1e9
    peak = cases[0]["times"]["OpenCL"]["peak_gflops"] / 1e3
    axes = figure.subplots()
    roof = [1, peak / terabytes_per_s, 400], [terabytes_per_s, peak, peak]
    axes.loglog(*roof, color="black", label="copy rate and float32 peak")
    for name, colour in COLOURS.items():
        for case in (case for case in cases if name in case["times"]):
            time, operations = case["times"][name], 2 * case["taps"]
            point = operations / bytes_per_pixel, operations * SIDE**2 / time["ms"] / 1e9
            is_direct = time["call"] not in ("tensor", "fft", "fftconvolve", "oaconvolve")
            label = legend_name(name) if case is cases[0] else None
            axes.plot(*point, "o", color=colour, mfc=colour if is_direct else "none", label=label)
            if name == "CUDA":
                axes.annotate(case["side"], point, (-12, 7), textcoords="offset points")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
    axes.set_xlabel("operations of a direct sum per byte; hollow points use tensor cores or an FFT")
    axes.set_ylabel("TFLOP/s")
    axes.margins(y=0.1)
    axes.legend(fontsize="small")
    return "f32 filters, by side"


def draw_course(figure: Figure, results: Record) -> str:
    axes, filters = figure.subplots(), [f"filter {number}" for number in (1, 2, 3)]
    bars = {
        "plain": (-0.27, "OpenCL, the plain solution", PEERS["PyTorch"]),
        "hand-in": (0, "OpenCL, the hand-in", OURS["OpenCL"]),
        "twin": (0.27, "CUDA, its twin", OURS["CUDA"]),
    }
    for name, (offset, label, colour) in bars.items():
        times = [results["course"][case][name] for case in filters]
        drawn = axes.bar(np.arange(len(filters)) + offset, times, 0.26, label=label, color=colour)
        axes.bar_label(drawn, fmt="%.3f")
    axes.set_xticks(range(len(filters)), filters)
    axes.set_ylabel("ms for a call; shorter is better")
    axes.margins(y=0.22)
    axes.legend(ncol=len(bars), loc="upper center")
    return "Timed the course's way"


CHARTS = {
    "headline": draw_headline,
    "filter-sizes": draw_sizes,
    "roofline": draw_roofline,
    "opencl-and-cuda": draw_course,
}


def draw_all(results: Record, folder: Path) -> None:
    for name, draw in CHARTS.items():
        figure = Figure(figsize=(8, 4), layout="constrained")
        figure.suptitle(f"{draw(figure, results)}: {results['device']}")
        figure.savefig(folder / f"{name}.png", dpi=110)
