"""Blurred scenes, the method's formula in float64, and the command that undoes them."""

import re

import numpy as np
import tifffile
from scipy.signal import fftconvolve
from support import conv


def blur(x, psf):
    return fftconvolve(x, psf / psf.sum(), "valid")


def adjoint(y, psf):
    return fftconvolve(y, np.flip(psf) / psf.sum(), "full")


def formula(image, psf, iterations, background=0, anchor=None):
    valid = np.isfinite(image)
    y = np.where(valid, image, 0).astype(float)
    coverage = adjoint(valid.astype(float), psf)
    x = np.full(coverage.shape, y[valid].mean())
    for _ in range(iterations):
        correction = adjoint(y / (blur(x, psf) + background), psf)
        x *= np.divide(correction, coverage, out=np.ones_like(x), where=coverage > 1e-9)
    anchor = anchor or [side // 2 for side in psf.shape]
    starts = [side - 1 - at for side, at in zip(psf.shape, anchor, strict=True)]
    return x[tuple(slice(a, a + n) for a, n in zip(starts, image.shape, strict=True))]


def bell(shape, sigmas):
    axes = np.ogrid[tuple(slice(-(side // 2), side - side // 2) for side in shape)]
    return np.exp(-sum((axis / sigma) ** 2 for axis, sigma in zip(axes, sigmas, strict=True)) / 2)


def beads(shape, psf, seed=1):
    """Points of light on a dim ground, blurred, with the noise of counting."""
    random = np.random.default_rng(seed)
    scene = np.full(np.add(shape, psf.shape) - 1, 5.0)
    scene[random.random(scene.shape) < 0.004] = 20000
    return random.poisson(blur(scene, psf)).astype("float32")


def save(name, array):
    if array.ndim == 2 and name == "psf":
        np.savetxt("psf.txt", array)
        return "psf.txt"
    tifffile.imwrite(f"{name}.tif", array, photometric="minisblack")
    return f"{name}.tif"


def run(image, psf, *options, status=0):
    psf = psf if isinstance(psf, str) else save("psf", psf)
    arguments = ["--psf", psf, save("in", image), "-o", "out.tif", *options]
    return conv("deconvolve", *arguments, status=status)


def deconvolve(image, psf, *options):
    run(image, psf, *options)
    return tifffile.imread("out.tif")


def last_fit(image, psf, *options):
    return float(re.findall(r"fit (\S+)", run(image, psf, "-v", *options).stderr)[-1])


def plain(iterations):
    return ["--method", "plain", "--iterations", iterations]


def counts_in(notes):
    return [int(n) for n in re.search(r"stopped after ([\d, ]+) iteration", notes)[1].split(",")]
