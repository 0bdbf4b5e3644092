"""Filtering arrays through the command, and judging the result. Files go in the working folder."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from image_files import read_image, write_image
from support import conv

BORDERS = ["zero", "edge", "symmetric", "reflect101", "wrap"]


def save(pixels, stem):
    """Writes a format that every build has."""
    has_alpha = pixels.shape[2:] == (4,)
    extension = "bmp" if has_alpha else "pfm" if pixels.dtype == np.float32 else "pnm"
    return write_image(f"{stem}.{extension}", pixels)


def weights_of(argument, **options):
    lines = conv("filters", argument, **options).stdout.splitlines()
    return np.loadtxt(lines, np.float32, ndmin=2)


def _run(images, weights, options):
    """One process takes all the images, since opening a device is the slow part."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        inputs = [save(pixels, f"{folder}/{number}") for number, pixels in enumerate(images)]
        if not isinstance(weights, str):
            np.savetxt(f"{folder}/weights.txt", weights)
            weights = f"{folder}/weights.txt"
        result = conv("apply", "-f", weights, *options, *inputs, "-o", f"{folder}/o/", status=None)
        written = {path.stem: read_image(path) for path in Path(folder).glob("o/*")}
        return result, [written.get(path.stem) for path in inputs]


def apply(images, weights, *options):
    """The filtered images. `weights` is an array or a FILTER."""
    result, outputs = _run(images, weights, options)
    assert result.returncode == 0, result.stderr
    return outputs


@functools.cache
def algorithms_of(backend):
    def serves(algorithm):
        options = ["-b", backend, "--algorithm", algorithm]
        result, _ = _run([np.ones((20, 20), np.uint8)], "box:9", options)
        absent = f"no {algorithm} algorithm" in result.stderr or "build has no" in result.stderr
        assert result.returncode == 0 or absent, result.stderr
        return result.returncode == 0

    return ["direct", *filter(serves, ["separable", "fft", "tensor"])]


def apply_every_way(backend, images, weights, *options):
    """Yields (algorithm, image, result) for whatever each algorithm of the back end can serve."""
    for algorithm in algorithms_of(backend):
        result, outputs = _run(images, weights, ["-b", backend, "--algorithm", algorithm, *options])
        refusals = result.stderr.count("cannot serve") if algorithm != "direct" else 0
        missing = sum(output is None for output in outputs)
        assert (result.returncode == 0 and not missing) or refusals, result.stderr
        assert missing in (refusals, len(images)), result.stderr
        for image, output in zip(images, outputs, strict=True):
            if output is not None:
                yield algorithm, image, output


def sliding_sum(image, weights, border="zero"):
    """The float64 answer from NumPy's padding, which repeats as far as any filter reaches."""
    mode = {"zero": "constant", "reflect101": "reflect"}.get(border, border)
    margins = [(side // 2, (side - 1) // 2) for side in weights.shape] + [(0, 0)]
    padded = np.pad(image.astype(float), margins[: image.ndim], mode)
    height, width = image.shape[:2]
    total = np.zeros(image.shape)
    with np.errstate(invalid="ignore"):
        for j, i in zip(*np.nonzero(weights), strict=True):
            total += float(weights[j, i]) * padded[j : j + height, i : i + width]
    return total


def assert_within_bound(output, exact, image, weights, scale=1.0, label=""):
    """Holds a result to the documented bound around the float64 answer."""
    largest = np.abs(image[np.isfinite(image)]).max(initial=0)
    bound = 2e-5 * abs(scale) * np.abs(weights).sum() * largest
    if output.dtype != np.float32:
        exact = np.clip(exact, 0, np.iinfo(output.dtype).max)
        bound += 0.5
    np.testing.assert_allclose(output, exact, rtol=2**-23, atol=bound, err_msg=label)
