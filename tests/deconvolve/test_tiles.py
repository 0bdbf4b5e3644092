"""A volume that does not fit the memory cap comes out as one that does."""

import numpy as np
import pytest
import tifffile
from blurred import beads, bell, counts_in, deconvolve, run, save
from support import peak_kib

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def assert_agree(tiled, whole):
    assert np.abs(tiled - whole).max() < 1e-3 * whole.max()


@pytest.mark.parametrize(
    ("shape", "psf", "iterations"),
    [
        ((200, 160), bell((17, 17), (2, 2)), 100),
        ((200, 160), np.eye(15), 200),
        ((200, 160), np.random.default_rng(1).random((21, 21)), 200),
        ((10, 70, 60), bell((5, 7, 7), (1, 1, 1)), 100),
    ],
)
def test_no_seam_at_any_count(shape, psf, iterations):
    image, options = beads(shape, psf), ["-b", "cpu", "--iterations", iterations]
    assert_agree(
        deconvolve(image, psf, *options, "--memory", "1M"), deconvolve(image, psf, *options)
    )


def test_tiles_find_the_count_of_the_whole(backend):
    psf = bell((9, 9), (1.2, 1.2))
    random = np.random.default_rng(3)
    image = random.poisson(np.kron(200 * random.random((20, 25)), np.ones((10, 10)))).astype("f4")
    image[50:60, 70:75] = np.nan
    counts = counts_in(run(image, psf, "-b", backend).stderr)
    whole = tifffile.imread("out.tif")
    assert counts_in(run(image, psf, "-b", backend, "--memory", "1M").stderr) == counts
    np.testing.assert_allclose(tifffile.imread("out.tif"), whole, atol=1e-3 * np.nanmax(whole))


def test_memory_stays_under_the_cap():
    image = np.random.default_rng(4).integers(100, 200, (16, 512, 512), "uint16")
    command = ["deconvolve", "--psf", "gaussian:1,1,1", "-b", "cpu", "--memory", "32M"]
    idle = peak_kib(*command, save("small", image[:, :8, :8]), "-o", "out.tif")
    assert peak_kib(*command, save("in", image), "-o", "out.tif") - idle < 32 * 1024
