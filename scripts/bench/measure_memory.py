#!/usr/bin/env python3
"""Prints the peak memory of `conv apply` on an image and on one ten times as tall, per format.

Needs GNU time, a built ./conv, 1.1 GB of memory for WebP, and 100 MB in the temporary folder.
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from markdown_table import print_header, print_row

CONV = Path(__file__).resolve().parents[2] / "conv"
EXTENSIONS = ["pgm", "bmp", "png", "jpg", "tif", "map.tif", "fits", "npy", "webp"]
LONGEST_WEBP_SIDE = 16383


def write_noise(path: Path, width: int, height: int) -> None:
    noise = random.Random(1)
    with path.open("wb") as file:
        file.write(f"P5\n{width} {height}\n255\n".encode())
        for _ in range(height):
            file.write(noise.randbytes(width))


def peak_megabytes(weights: str, source: Path, output: Path) -> float:
    """A child of this process would inherit its peak, so the far smaller `time` starts conv."""
    report = output.with_name("peak")
    apply = [str(CONV), "apply", "-b", "cpu", "-f", weights, str(source), "-o", str(output)]
    subprocess.run(["time", "-f", "%M", "-o", str(report), *apply], check=True)
    return int(report.read_text()) * 1024 / 1e6


def measure(weights: str, width: int, height: int) -> list[str]:
    peaks = []
    with tempfile.TemporaryDirectory() as name:
        noise = Path(name, "noise.pgm")
        write_noise(noise, width, height)
        for extension in EXTENSIONS:
            if extension == "webp" and max(width, height) > LONGEST_WEBP_SIDE:
                peaks.append("too large")
                continue
            image = Path(name, f"image.{extension}")
            peak_megabytes("identity", noise, image)
            if extension == "map.tif":  # a world file makes it one
                image.with_suffix(".tfw").write_text("1\n0\n0\n-1\n0\n0\n")
            peaks.append(f"{peak_megabytes(weights, image, image):.1f}")
            image.unlink()
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="disk:3", help="default: %(default)s, which is 7x7")
    parser.add_argument("--width", type=int, default=2048)
    parser.add_argument("--height", type=int, default=1600, help="of the shorter image")
    options = parser.parse_args()
    print_header("Peak MB", *(name.upper() for name in EXTENSIONS))
    for height in options.height, 10 * options.height:
        peaks = measure(options.filter, options.width, height)
        print_row([f"{options.width}x{height}", *peaks])


if __name__ == "__main__":
    main()
