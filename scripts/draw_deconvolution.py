#!/usr/bin/env python3
"""Draws docs/images/deconvolution.png. Needs libconv and Pillow."""

from pathlib import Path

import libconv
import numpy as np
from PIL import Image, ImageDraw

SIDE, PSF, PHOTONS, GAP = 256, "gaussian:2.5", 8, 6


def draw_scene(random: np.random.Generator) -> np.ndarray:
    canvas = Image.new("L", (SIDE, SIDE), 4)
    pen = ImageDraw.Draw(canvas)
    for _ in range(14):
        x, y, radius = random.uniform((0, 0, 8), (SIDE, SIDE, 90))
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=170, width=2)
    for x, y in random.uniform(0, SIDE, (120, 2)):
        pen.ellipse((x - 1.5, y - 1.5, x + 1.5, y + 1.5), fill=255)
    return np.asarray(canvas, np.float32)


def main() -> None:
    random = np.random.default_rng(1)
    scene = draw_scene(random)
    seen = (random.poisson(PHOTONS * libconv.apply(scene, PSF)) / PHOTONS).astype(np.float32)
    gap = np.full((SIDE, GAP), 255)
    row = np.hstack([scene, gap, seen, gap, libconv.deconvolve(seen, PSF)])
    picture = Image.fromarray(row.clip(0, 255).astype(np.uint8))
    picture.save(Path(__file__).resolve().parents[1] / "docs/images/deconvolution.png")


if __name__ == "__main__":
    main()
