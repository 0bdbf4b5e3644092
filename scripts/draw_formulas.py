#!/usr/bin/env python3
"""Draws docs/images/formulas.png by running the recipes of docs/formulas.md with ./conv.

Needs SciPy, Pillow and tifffile.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage

ROOT = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT, GAP, CAPTION = 280, 180, 6, 16
PATCH_CENTRE, PATCH_RADIUS = (60, 70), 10
SHEET = [
    ["scan.png", "flat.tif", "ink.png"],
    ["cells.png", "ridges.tif", "matches.tif"],
    ["heights.tif", "slope.tif", "shade.tif"],
]


def draw_page(random: np.random.Generator) -> np.ndarray:
    page = Image.new("L", (WIDTH // 2, HEIGHT // 2), 255)
    lines = ["Each pixel becomes a", "weighted sum of its", "neighbours, and then", "is compared."]
    ImageDraw.Draw(page).multiline_text((8, 10), "\n".join(lines), fill=90, spacing=6)
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    light = 0.2 + 0.75 * np.exp(-(x**2 + y**2) / 200**2)
    ink = np.asarray(page.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))
    return random.normal(ink * light, 1.5)


def draw_cells(random: np.random.Generator) -> np.ndarray:
    """Rings and curved tubes over a cloudy background."""
    canvas = Image.new("L", (WIDTH, HEIGHT))
    pen = ImageDraw.Draw(canvas)
    for x, y, radius in random.uniform((0, 0, 60), (WIDTH, HEIGHT, 200), (6, 3)):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=50, width=3)
    for y, x in [PATCH_CENTRE, *random.integers(15, (HEIGHT - 15, WIDTH - 15), (6, 2))]:
        pen.ellipse((x - 7, y - 7, x + 7, y + 7), outline=50, width=3)
    clouds = 110 + 400 * ndimage.gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), 16)
    return random.normal(clouds + ndimage.gaussian_filter(np.asarray(canvas, float), 1), 6)


def draw_heights(random: np.random.Generator) -> np.ndarray:
    bumps = [
        size**2 * abs(ndimage.gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), size))
        for size in (3, 6, 12, 24)
    ]
    return 1500 - 20 * np.sum(bumps, 0)


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(1)
    page, cells = (draw(random).clip(0, 255).astype(np.uint8) for draw in (draw_page, draw_cells))
    patch = cells[tuple(slice(at - PATCH_RADIUS, at + PATCH_RADIUS + 1) for at in PATCH_CENTRE)]
    for name, pixels in {"scan": page, "cells": cells, "patch": patch}.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    tifffile.imwrite(folder / "heights.tif", draw_heights(random).astype(np.float32))
    y, x = np.ogrid[-12:13, -12:13]
    tube = np.repeat(1000 * np.exp(-(x**2 + y**2) / 8)[..., None], 30, 2)
    tifffile.imwrite(folder / "stack.tif", random.poisson(100 + tube).astype(np.uint16))


def run_recipes(folder: Path) -> None:
    """Writes the inputs that the recipes name, and then their outputs."""
    write_inputs(folder)
    recipes = (ROOT / "docs/formulas.md").read_text().partition("## The language")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", recipes, re.S))
    environment = {**os.environ, "PATH": f"{ROOT}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, check=True)


def show(path: Path) -> Image.Image:
    """Floats are stretched from black to white."""
    pixels = tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))
    if pixels.dtype != np.uint8:
        pixels = np.interp(pixels, np.percentile(pixels, (0.5, 99.95)), (0, 255))
    return Image.fromarray(pixels.astype(np.uint8))


def main() -> None:
    sheet = Image.new("L", (3 * (WIDTH + GAP) - GAP, len(SHEET) * (HEIGHT + CAPTION)), 255)
    with tempfile.TemporaryDirectory() as folder:
        run_recipes(Path(folder))
        for row, names in enumerate(SHEET):
            for column, name in enumerate(names):
                x, y = column * (WIDTH + GAP), row * (HEIGHT + CAPTION)
                ImageDraw.Draw(sheet).text((x, y + 3), name, fill=0)
                sheet.paste(show(Path(folder, name)), (x, y + CAPTION))
    sheet.quantize(64).save(ROOT / "docs/images/formulas.png", optimize=True)


if __name__ == "__main__":
    main()
