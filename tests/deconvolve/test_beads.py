"""The command takes a measured PSF as it comes."""

import numpy as np
import pytest
import tifffile
from blurred import beads, bell, deconvolve, run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

CLEAN = bell((25, 25), (1.8, 1.8))
MEASURED = {
    "on an offset": np.random.default_rng(1).normal(3000 * CLEAN + 100, 2).round(),
    "off centre": np.roll(CLEAN, 3, axis=1),
    "peak in the corners": np.fft.ifftshift(CLEAN),
    "a hair under zero": np.where(CLEAN < 1e-6, -9e-6, CLEAN),
}


@pytest.mark.parametrize("kind", MEASURED)
def test_it_gives_what_the_clean_psf_does(kind):
    image = beads((70, 80), CLEAN)
    assert "PSF" not in run(image, CLEAN, "--iterations", 20).stderr
    expected = tifffile.imread("out.tif")
    assert run(image, MEASURED[kind], "--iterations", 20).stderr.count("prepared the PSF") == 1
    assert np.abs(tifffile.imread("out.tif") - expected).max() < 0.05 * expected.max()


def test_as_is_leaves_it_alone():
    image, options = beads((70, 80), CLEAN), ["--iterations", 20]
    shifted = deconvolve(image, MEASURED["off centre"], "--psf-as-is", *options)
    expected = np.roll(deconvolve(image, CLEAN, *options), -3, axis=1)
    assert np.abs(shifted - expected)[:, 10:-10].max() < 0.02 * expected.max()
