#!/usr/bin/env python3
"""Deconvolves seeded scenes whose truth is known, with no option but the PSF.

It lists those whose error is over the input's, or further from the best count's than is promised.
Needs SciPy, Pillow and scikit-image.
"""

import argparse
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import libconv
import numpy as np
import skimage.color
import skimage.data
from markdown_table import print_header, print_row
from PIL import Image
from scipy import ndimage

MOST_ITERATIONS = 200
PROMISED = {"photograph": 1.1, "tissue": 1.1, "stars": 1.25}
PHOTOGRAPHS = (
    *("camera", "astronaut", "coins", "moon", "brick", "grass", "gravel", "cell", "chelsea"),
    *("coffee", "rocket", "immunohistochemistry", "text", "page"),
)


class Scene(NamedTuple):
    kind: str
    name: str
    image: Any
    psf: Any
    truth: Any


class Draw:
    """One scene. It depends on the seed and its number alone."""

    def __init__(self, seed: int, number: int) -> None:
        self.random = np.random.default_rng([seed, number])

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def one_of(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def psf(self, rank: int) -> tuple[str, Any]:
        sigma = self.between(1, 3 if rank == 2 else 1.8)
        name = f"gaussian:{sigma:.2f},{sigma:.2f},{1.5 * sigma:.2f}"
        if rank == 2:
            fwhm = f"{2.355 * sigma:.2f}"
            name = self.one_of(*[f"gaussian:{sigma:.2f}"] * 2, f"moffat:{fwhm},3", f"airy:{fwhm}")
        return name, libconv.apply(np.ones((1,) * rank), name, mode="full", border="zero")

    def truth(self, kind: str, rank: int) -> tuple[str, Any]:
        if kind == "photograph":
            picture = getattr(skimage.data, name := self.one_of(*PHOTOGRAPHS))()
            return name, skimage.color.rgb2gray(picture) if picture.ndim == 3 else picture / 255
        shape = (self.one_of(300, 512, 800),) * 2 if rank == 2 else (32, 96, 96)
        if kind == "tissue":
            return kind, 0.1 + (ndimage.gaussian_filter(self.random.normal(size=shape), 3) > 0.02)
        share, spread = self.between(2e-4, 5e-3), self.one_of(0, 1)
        heights = 30 * np.exp(spread * self.random.normal(size=shape))
        name = f"stars {share:.2%}, {'uneven' if spread else 'even'}"
        return name, self.between(0.003, 0.1) + heights * (self.random.random(shape) < share)

    def record(self, light: Any) -> tuple[str, Any, float, float]:
        """Also gives the gain and the offset."""
        counts = self.random.poisson(light)
        name = self.one_of("counted", "counted", "camera", "camera", "JPEG", "resampled")
        if name == "camera":
            return name, (2.3 * self.random.normal(counts, 2) + 100).round(), 2.3, 100
        if name == "resampled":
            noise = ndimage.shift(counts - light, 0.5, order=1, mode="nearest")
            return name, (light + noise).clip(0), 1, 0
        if name == "JPEG" and light.ndim == 2:
            gain, file = 255 / counts.max(), io.BytesIO()
            Image.fromarray((gain * counts).round().astype("uint8")).save(file, "JPEG", quality=85)
            return name, np.array(Image.open(file)), gain, 0
        return "counted", counts, 1, 0

    def scene(self) -> Scene:
        kind, rank = self.one_of(
            *[("photograph", 2)] * 4, *[("stars", 2)] * 4, ("tissue", 3), ("stars", 3)
        )
        (psf_name, psf), (name, truth) = self.psf(rank), self.truth(kind, rank)
        photons = round(self.between(20, 50000))
        light = libconv.apply(photons * truth, psf, flip=True, border="symmetric")
        recorder, image, gain, offset = self.record(light.clip(0))
        name = f"{name}, {'x'.join(map(str, truth.shape))}, {psf_name}, {photons}, {recorder}"
        return Scene(
            kind, name, image.astype("f"), psf.astype("f"), gain * photons * truth + offset
        )


def estimates(image: Any, psf: Any) -> Iterator[Any]:
    """The result of each count, by the method that docs/deconvolution.md gives."""
    blur = libconv.Plan(psf, flip=True, mode="valid")
    spread = libconv.Plan(psf, mode="full", border="zero")
    middle = tuple(slice(side // 2, -(side // 2)) for side in psf.shape)
    weight = spread(np.ones_like(image))
    estimate = before = np.full_like(weight, image.mean())
    for count in range(1, MOST_ITERATIONS + 1):
        momentum = max(count - 2, 0) / (count + 1)
        ahead = np.maximum(estimate + momentum * (estimate - before), estimate / 16)
        factor = spread(image / np.maximum(blur(ahead), 1e-9)) / np.maximum(weight, 1e-5)
        before, estimate = estimate, np.where(weight > 1e-5, ahead * factor, ahead)
        yield estimate[middle]


def error_of(result: Any, scene: Scene) -> float:
    return float(np.sqrt(np.mean((result - scene.truth) ** 2)))


def judge(number: int, scene: Scene) -> float:
    """Returns the error over the best count's, and shows a miss."""
    counts = [0]
    found = libconv.deconvolve(
        scene.image, scene.psf, progress=lambda p: counts.append(p.iteration)
    )
    errors = [error_of(estimate, scene) for estimate in estimates(scene.image, scene.psf)]
    ratios = [error_of(found, scene) / each for each in (min(errors), error_of(scene.image, scene))]
    if ratios[0] > PROMISED[scene.kind] or ratios[1] > 1:
        best = np.argmin(errors) + 1
        print_row(
            [str(number), scene.name, str(max(counts)), str(best), *map("{:.2f}".format, ratios)]
        )
    return ratios[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100, help="of scenes to draw")
    arguments = parser.parse_args()
    ratios: dict[str, list[float]] = {kind: [] for kind in PROMISED}
    print_header("", "Scene", "Found", "Best", "Over the best", "Over the input")
    for number in range(arguments.count):
        scene = Draw(arguments.seed, number).scene()
        ratios[scene.kind].append(judge(number, scene))
    print_header("Kind", "Scenes", "Within the promise", "Median", "Worst")
    for kind, own in ratios.items():
        within = sum(ratio <= PROMISED[kind] for ratio in own)
        figures = map("{:.2f}".format, np.quantile(own, [0.5, 1]) if own else ())
        print_row([kind, str(len(own)), str(within), *figures])


if __name__ == "__main__":
    main()
