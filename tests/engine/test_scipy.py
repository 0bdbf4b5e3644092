"""SciPy as an outside judge of `conv apply`, on every back end and algorithm."""

import numpy as np
import pytest
from filtering import (
    BORDERS,
    algorithms_of,
    apply,
    apply_every_way,
    assert_within_bound,
    sliding_sum,
    weights_of,
)
from scipy import ndimage
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MODES = dict(zip(BORDERS, ["constant", "nearest", "reflect", "mirror", "wrap"], strict=True))
IMAGES = [
    noise((37, 53), np.uint8),
    noise((29, 70), np.uint16),
    noise((41, 33), np.float32),
    noise((19, 27, 3), np.uint8),
]


def by_channel(function, image, *arguments, **options):
    planes = np.moveaxis(np.atleast_3d(image.astype(float)), 2, 0)
    results = [function(plane, *arguments, **options) for plane in planes]
    return np.dstack(results).reshape(image.shape)


def random_weights(shape, seed=1):
    """Of both signs, and summing to about 1 so that few integer results are clamped."""
    weights = np.random.default_rng(seed).uniform(-0.5, 1, shape)
    return (weights / weights.sum()).astype(np.float32)


def separable_weights(shape):
    return np.outer(random_weights(shape[0]), random_weights(shape[1], seed=2))


def judge(backend, weights, options, exact, scale=1.0, images=IMAGES):
    """Returns the algorithms that ran."""
    values = weights_of(weights) if isinstance(weights, str) else weights
    ran = set()
    for algorithm, image, output in apply_every_way(backend, images, weights, *options):
        assert output.dtype == image.dtype or "--type" in options
        label = f"{algorithm} on {image.dtype} {image.shape}"
        assert_within_bound(output, exact(image), image, values, scale, label)
        ran.add(algorithm)
    return ran


@pytest.mark.parametrize("border", BORDERS)
def test_correlate(backend, border):
    weights = separable_weights((7, 6))
    ran = judge(
        backend,
        weights,
        ["--border", border],
        lambda image: by_channel(ndimage.correlate, image, weights, mode=MODES[border]),
    )
    assert ran == set(algorithms_of(backend))


@pytest.mark.parametrize(
    ("border", "shape"), list(zip(BORDERS, [(4, 4), (3, 3), (2, 5), (13, 8), (1, 6)], strict=True))
)
def test_convolve(backend, border, shape):
    weights = random_weights(shape)
    judge(
        backend,
        weights,
        ["--flip", "--border", border],
        lambda image: by_channel(ndimage.convolve, image, weights, mode=MODES[border]),
    )


@pytest.mark.parametrize(
    ("function", "options"), [(ndimage.correlate, []), (ndimage.convolve, ["--flip"])]
)
def test_the_anchor_is_the_centre_plus_scipys_origin(backend, function, options):
    weights = separable_weights((7, 6))
    judge(
        backend,
        weights,
        ["--anchor", "5,0", *options],
        lambda image: by_channel(function, image, weights, mode="nearest", origin=(-3, 2)),
    )


@pytest.mark.parametrize(
    ("name", "function", "arguments"),
    [
        ("gaussian:1.7", ndimage.gaussian_filter, {"sigma": 1.7}),
        ("log:1.2", ndimage.gaussian_laplace, {"sigma": 1.2}),
        ("box:6", ndimage.uniform_filter, {"size": 6}),
        ("laplacian", ndimage.laplace, {}),
        ("sobel-x", ndimage.sobel, {"axis": 1}),
        ("sobel-y", ndimage.sobel, {"axis": 0}),
    ],
)
def test_named_filters(backend, name, function, arguments):
    options = ["--border", "symmetric"]
    judge(backend, name, options, lambda image: by_channel(function, image, **arguments))


def test_scale_abs_bias_and_type_in_their_order(backend):
    def exact(image):
        return abs(-by_channel(ndimage.sobel, image, mode="nearest") / 16) - 3.5

    options = ["--scale", "-1/16", "--abs", "--bias", "-3.5", "--type", "f32", "--format", "pfm"]
    judge(backend, "sobel-x", options, exact, scale=1 / 16)


def test_the_bound_holds_at_the_largest_size_it_covers(backend):
    weights = np.abs(separable_weights((127, 127)))
    bright = (noise((24, 40), np.float32) / 100 + 1000).astype(np.float32)
    judge(
        backend,
        weights,
        ["--normalize"],
        lambda image: sliding_sum(image, weights, "edge") / weights.sum(dtype=float),
        scale=1 / weights.sum(),
        images=[bright],
    )


def test_reproducible_is_float32_rows_added_in_order(backend):
    weights, image = random_weights((9, 11)), IMAGES[2]
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(image, [(4, 4), (5, 5)], "edge"), weights.shape
    )
    sums = (windows * weights).cumsum(axis=3)[..., -1].cumsum(axis=2)[..., -1]
    options = ["-b", backend, "--reproducible", "--scale", 0.3, "--bias", 0.7]
    [output] = apply([image], weights, *options)
    assert output.tobytes() == (np.float32(0.3) * sums + np.float32(0.7)).tobytes()


@pytest.mark.parametrize(
    "options",
    [
        ["gaussian:2", "--border", "wrap"],
        ["log:1", "--abs", "--scale", "7/3", "--flip"],
        ["1 2 1; 2 4 2; 1 2 1", "--normalize", "--memory", "64K", "--threads", "1"],
    ],
    ids=lambda options: options[0],
)
def test_reproducible_gives_the_same_bytes_everywhere(backend, options):
    tiny, holed = IMAGES[2] * np.float32(1e-40), IMAGES[2].copy()
    holed[[3, 4, 30], [5, 6, 20]] = np.inf, -np.inf, np.nan
    images = [*IMAGES, tiny, holed, noise((15, 22, 4), np.uint8)]
    expected = apply(images, *options, "-b", "serial", "--reproducible")
    outputs = apply(images, *options, "-b", backend, "--reproducible")
    for number, (output, reference) in enumerate(zip(outputs, expected, strict=True)):
        assert output.tobytes() == reference.tobytes(), f"image {number}"
