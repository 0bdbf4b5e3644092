"""A bead as a camera records it deconvolves about as well as the PSF itself."""

import libconv
import numpy as np
import pytest
from scipy import ndimage, signal

RUN = {"iterations": 12, "backend": "cpu"}


def bell(shape, sigma):
    return np.exp(-0.5 * sum((x - len(x) // 2) ** 2 for x in np.indices(shape)) / sigma**2)


def widefield(shape):
    point = np.zeros(shape)
    point[tuple(side // 2 for side in shape)] = 1
    name, spacing = "widefield:1.2,520nm,water", "130,130,400nm"
    return libconv.apply(point, name, spacing=spacing, border="zero", backend="cpu").clip(0)


def lopsided():
    return bell((21, 21), 1.5) + 0.5 * np.roll(bell((21, 21), 2), (2, 3), (0, 1))


PSFS = {
    "small": lambda: bell((17, 17), 1.5),
    "even": lambda: bell((48, 48), 2),
    "stack": lambda: bell((17, 17, 17), 1.3),
    "widefield": lambda: widefield((15, 33, 33)),
}


def shifted(psf):
    return ndimage.shift(psf, (1, -3, 2)[-psf.ndim :], order=0, mode="nearest")


def with_hot_pixels(bead):
    bead.flat[[5, bead.size // 3]] = 60000, 4000
    return bead


RECORDINGS = {
    "an offset": lambda light, _: light + 100,
    "integers": lambda light, random: random.poisson(light + 100).astype("u2"),
    "shifted": lambda light, random: (
        random.poisson(shifted(light)) + random.normal(500, 3, light.shape)
    ),
    "only shifted": lambda light, _: shifted(light),
    "subtracted": lambda light, random: light + random.normal(0, 8, light.shape),
    "clipped": lambda light, random: (light + random.normal(0, 8, light.shape)).clip(0),
    "corners": lambda light, _: np.fft.ifftshift(light),
    "noisy corners": lambda light, random: np.fft.ifftshift(random.poisson(light + 100)),
    "padded": lambda light, random: np.pad(random.poisson(light + 100), 4),
    "hot pixels": lambda light, random: with_hot_pixels(random.poisson(light + 100)),
    "rounding": lambda light, _: light / 3000 - 9e-6 * (light == light.min()),
}


def scene(psf):
    random = np.random.default_rng(1)
    shape = (96, 96) if psf.ndim == 2 else (20, 32, 32)
    truth = ndimage.gaussian_filter(3e4 * (random.random(shape) < 0.005), 0.8)
    blurred = signal.fftconvolve(truth, psf / psf.sum(), "full")
    inside = tuple(slice(k // 2, k // 2 + n) for k, n in zip(psf.shape, shape, strict=True))
    return truth + 10, random.poisson(blurred[inside] + 10).astype("f4")


@pytest.mark.parametrize("kind", PSFS)
def test_a_recorded_bead_does_as_well_as_its_psf(kind):
    psf = PSFS[kind]()
    truth, image = scene(psf)

    def error(bead):
        return np.linalg.norm(libconv.deconvolve(image, bead, **RUN) - truth)

    clean, random = error(psf), np.random.default_rng(2)
    assert clean < 0.9 * np.linalg.norm(image - truth)
    ratios = {
        name: error(record(3000 * psf / psf.max(), random)) / clean
        for name, record in RECORDINGS.items()
    }
    assert {name: ratio for name, ratio in ratios.items() if ratio > 1.1} == {}


@pytest.mark.parametrize(
    "make",
    [*PSFS.values(), lopsided, lambda: widefield((7, 15, 15)), lambda: np.pad(np.eye(9), (0, 8))],
)
def test_a_psf_that_is_right_passes_unchanged(make):
    psf = make()
    _, image = scene(psf)
    as_given = libconv.deconvolve(image, psf, psf_as_is=True, **RUN)
    np.testing.assert_array_equal(libconv.deconvolve(image, psf, **RUN), as_given)
