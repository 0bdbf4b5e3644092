#!/usr/bin/env python3
"""Times `conv apply` beside other tools as whole processes, and checks that the pictures agree.

Needs ./conv, GNU time and `pip install opencv-python-headless`; uses vips, ImageMagick and ffmpeg
where they are installed. Each cell is the best of several runs: seconds / peak megabytes.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from cpu_timing import CONV, ROOT, save_filter
from markdown_table import print_header, print_row


class Case(NamedTuple):
    width: int
    height: int
    side: int
    files: int = 1

    @property
    def names(self) -> list[str]:
        extension = "pgm" if self.files == 1 else "png"
        return [f"{number:03}.{extension}" for number in range(self.files)]

    @property
    def inputs(self) -> list[str]:
        return [f"in/{name}" for name in self.names]

    @property
    def weights(self) -> np.ndarray:
        """Whole numbers, which every tool takes. Each tool divides by their sum."""
        return np.random.default_rng(self.side).integers(1, 10, (self.side, self.side))


class Outcome(NamedTuple):
    cell: str
    seconds: float = float("inf")


CASES = [
    Case(600, 400, 3),
    Case(8192, 8192, 3),
    Case(8192, 8192, 7),
    Case(8192, 8192, 31),
    Case(600, 400, 7, files=200),
]

LARGEST_FFMPEG_SIDE = 7  # it takes a larger filter, but uses only the first 49 weights

OPENCV_PROGRAM = """
import sys, cv2, numpy as np
weights = np.loadtxt("filter.txt", np.float32)
for name in sys.argv[1:]:
    image = cv2.imread("in/" + name, cv2.IMREAD_UNCHANGED)
    image = cv2.filter2D(image, -1, weights / weights.sum(), borderType=cv2.BORDER_REPLICATE)
    cv2.imwrite("out/" + name, image)
"""


def imagemagick(case: Case) -> list[str]:
    kernel = f"{case.side}x{case.side}:" + ",".join(map(str, case.weights.flat))
    options = ["-define", "convolve:scale=!", "-morphology", "Correlate", kernel]
    return ["mogrify", "-path", "out", *options, *case.inputs]


def vips(case: Case) -> list[str]:
    loop = 'for name; do vips conv "in/$name" "out/$name" filter.mat --precision integer; done'
    return ["sh", "-ec", loop, "sh", *case.names]


def ffmpeg(case: Case) -> list[str]:
    files = "%03d" + Path(case.names[0]).suffix
    weights = " ".join(map(str, case.weights.flat))
    options = [
        "-vf",
        f"convolution=0m={weights}:0rdiv=1/{case.weights.sum()}",
        "-start_number",
        "0",
    ]
    return ["ffmpeg", "-nostdin", "-i", f"in/{files}", *options, f"out/{files}"]


def opencv(case: Case) -> list[str]:
    return [sys.executable, "-c", OPENCV_PROGRAM, *case.names]


def conv(case: Case) -> list[str]:
    return [str(CONV), "apply", "-f", "filter.txt", "--normalize", *case.inputs, "-o", "out/"]


class Peer(NamedTuple):
    program: str
    command: Callable[[Case], list[str]]
    tolerance: int = 1


PEERS = {
    "ImageMagick": Peer("mogrify", imagemagick),
    "libvips": Peer("vips", vips, tolerance=4),  # its integer path rounds the weights
    "ffmpeg": Peer("ffmpeg", ffmpeg),
    "OpenCV script": Peer(sys.executable, opencv),
}


def write_inputs(case: Case, folder: Path) -> None:
    """The bundled photograph, repeated to fill the size and shifted from file to file."""
    photo = cv2.imread(str(ROOT / "images" / "input.bmp"), cv2.IMREAD_GRAYSCALE)
    picture = photo.take(range(case.height), 0, mode="wrap").take(range(case.width), 1, mode="wrap")
    (folder / "in").mkdir()
    for shift, path in enumerate(case.inputs):
        cv2.imwrite(str(folder / path), np.roll(picture, shift, axis=1))
    save_filter(case.weights, folder / "filter.txt")
    header = f"{case.side} {case.side} {case.weights.sum()} 0"
    np.savetxt(folder / "filter.mat", case.weights, fmt="%d", header=header, comments="")


def run_once(command: list[str], folder: Path, patience: float) -> tuple[float, bytes]:
    """Seconds, and the standard error."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            messages = process.communicate(timeout=patience)[1]
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, messages


def read_result(case: Case, folder: Path) -> np.ndarray:
    """The last output without its rim, since the tools differ in their borders."""
    picture = cv2.imread(str(folder / "out" / case.names[-1]), cv2.IMREAD_GRAYSCALE)
    return picture[case.side : -case.side, case.side : -case.side]


def measure(command: list[str], folder: Path, patience: float, most_runs: int) -> Outcome:
    """The first run finds the peak through GNU time, as a child of ours starts with our memory."""
    try:
        first, messages = run_once(["time", "-f", "%M", *command], folder, patience)
        runs = [first]
        while len(runs) < most_runs and sum(runs) < patience / 2:
            runs.append(run_once(command, folder, patience)[0])
    except subprocess.TimeoutExpired:
        return Outcome(f"over {patience:g}")
    except subprocess.CalledProcessError:
        return Outcome("refused")
    seconds, kilobytes = min(runs), int(messages.split()[-1])
    return Outcome(f"{seconds:.3g} / {kilobytes / 1024:.0f}", seconds)


def compare(case: Case, folder: Path, patience: float, runs: int) -> bool:
    """Prints the case's row, and returns whether the results agree."""
    write_inputs(case, folder)
    ours = measure(conv(case), folder, patience, runs)
    expected = read_result(case, folder)
    outcomes, differences, agreed = [], [], True
    for peer in PEERS.values():
        if not shutil.which(peer.program):
            outcomes.append(Outcome("not installed"))
        elif peer.command is ffmpeg and case.side > LARGEST_FFMPEG_SIDE:
            outcomes.append(Outcome("cannot"))
        else:
            outcomes.append(measure(peer.command(case), folder, patience, runs))
        if np.isfinite(outcomes[-1].seconds):
            difference = cv2.absdiff(read_result(case, folder), expected).max()
            agreed = agreed and difference <= peer.tolerance
            differences.append(str(difference))
        else:
            differences.append("-")
    files = f"{case.files} PNGs of " if case.files > 1 else ""
    name = f"{files}{case.width}x{case.height}, {case.side}x{case.side}"
    lead = min(outcome.seconds for outcome in outcomes) / ours.seconds
    cells = [outcome.cell for outcome in [*outcomes, ours]]
    print_row([name, *cells, f"{lead:.1f}x", " ".join(differences)])
    return agreed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patience", type=float, default=30, help="seconds allowed for one run")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    print_header("Case", *PEERS, "conv", "Against the fastest", "Largest differences")
    agreed = []
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            agreed.append(compare(case, Path(folder), arguments.patience, arguments.runs))
    if not all(agreed):
        sys.exit("the pictures differ by more than rounding")


if __name__ == "__main__":
    main()
