#!/usr/bin/env python3
"""Draws docs/images/gallery.png and before-after.png with ./conv. Needs Matplotlib and Pillow."""

import io
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
PHOTOGRAPH = ROOT / "images/input.bmp"
DOTS_PER_INCH = 100
CAPTION_HEIGHT, GAP = 30, 6

# A FILTER and its options.
GALLERY = [
    "identity",
    "box:9",
    "disk:7",
    "gaussian:3",
    "motion:25,30",
    "unsharp:3,1.5",
    "sharpen",
    "emboss",
    "laplacian --abs --scale 3",
    "log:2 --scale 16 --bias 128",
    "sobel-x --abs",
    "sobel",
    "scharr-x --scale 1/8 --bias 128",
    "gradient:2 --scale 12",
    "highpass:6 --bias 128",
    "dog:2,4 --scale 4 --bias 128",
    "gabor:3,8,45 --abs --scale 12",
    "1 --normalize",
]
BEFORE_AND_AFTER = ["identity", "disk:7", "sobel-x --abs"]


def conv(*arguments: str | Path) -> bytes:
    return subprocess.run([ROOT / "conv", *arguments], capture_output=True, check=True).stdout


def filtered(call: str, crop: tuple[int, int, int, int]) -> Image.Image:
    file = conv("apply", "-f", *call.split(), PHOTOGRAPH, "-o", "-")
    return Image.open(io.BytesIO(file)).crop(crop)


def draw_weights(picture: Axes, call: str) -> None:
    weights = np.loadtxt(io.BytesIO(conv("filters", call.split()[0])), ndmin=2)
    # The root keeps small weights visible beside a large one.
    shades = np.sign(weights) * np.sqrt(np.abs(weights) / np.abs(weights).max())
    corner = picture.inset_axes((0.01, 0.03, 0.22, 0.26), xticks=[], yticks=[])
    corner.imshow(shades, cmap="RdBu_r", vmin=-1.3, vmax=1.3, interpolation="nearest")


def draw_sheet(calls: list[str], columns: int, crop: tuple[int, int, int, int]) -> Figure:
    """Lays the pictures out pixel for pixel, since resampling is a filter too."""
    width, height = crop[2] - crop[0], crop[3] - crop[1]
    rows = -(-len(calls) // columns)
    size = np.array([columns * (width + GAP) - GAP, rows * (height + CAPTION_HEIGHT)])
    figure = plt.figure(figsize=size / DOTS_PER_INCH, dpi=DOTS_PER_INCH)
    for number, call in enumerate(calls):
        row, column = divmod(number, columns)
        corner = column * (width + GAP), (rows - 1 - row) * (height + CAPTION_HEIGHT)
        picture = figure.add_axes((*(corner / size), *((width, height) / size)))
        picture.imshow(filtered(call, crop), cmap="gray", vmin=0, vmax=255, interpolation="none")
        picture.set_title(f"-f {call}", fontsize=10, family="monospace", pad=4)
        picture.set_axis_off()
    return figure


def save(figure: Figure, name: str) -> None:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    Image.open(file).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        ROOT / "docs/images" / name, optimize=True
    )


def main() -> None:
    gallery = draw_sheet(GALLERY, 3, (140, 110, 440, 330))
    for picture, call in zip(gallery.axes, GALLERY, strict=True):
        draw_weights(picture, call)
    save(gallery, "gallery.png")

    comparison = draw_sheet(BEFORE_AND_AFTER, 3, (120, 10, 450, 350))
    comparison.axes[0].title.set_text("before")
    save(comparison, "before-after.png")


if __name__ == "__main__":
    main()
