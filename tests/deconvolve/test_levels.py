"""A deconvolution is right at any level, and what happens in one place stays there."""

import re

import numpy as np
import pytest
import tifffile
from blurred import beads, bell, blur, counts_in, deconvolve, run, save
from PIL import Image
from support import conv

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PSF = bell((13, 13), (1.5, 1.5))
BY_TRANSFORM = ["--algorithm", "fft", "--iterations", 20]


@pytest.mark.parametrize("options", [[], BY_TRANSFORM, [*BY_TRANSFORM, "--verify"]])
@pytest.mark.parametrize(
    ("place", "value"),
    [
        (np.s_[30, 20], 1e10),
        (np.s_[30, 20], 3e38),
        (np.s_[30, 20], -3e38),
        (np.s_[:, :30], -9999),
        (np.s_[:, :100], 3e6),
        (np.s_[:, :100], 5e4),
    ],
)
def test_ones_stay_ones_far_from_huge_samples(place, value, options):
    image = np.ones((64, 240), "float32")
    image[place] = value
    found = deconvolve(image, PSF, "-b", "cpu", *options)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found[:, -40:], 1, rtol=2e-3)


def test_each_back_end_keeps_a_huge_sample_local(backend):
    image = np.ones((40, 120), "float32")
    image[20, 15] = 1e10
    found = deconvolve(image, PSF, "-b", backend, "--iterations", 5, "--verify")
    np.testing.assert_allclose(found[:, -40:], 1, rtol=1e-3)
    assert found.sum() == pytest.approx(1e10, rel=0.01)


@pytest.mark.parametrize("fill", [1e30, -1e30])
def test_a_fill_value_changes_neither_the_count_nor_the_rest(fill):
    random = np.random.default_rng(1)
    scene = np.kron(random.random((26, 26)), np.ones((12, 12)))
    image = random.poisson(300 * blur(scene, PSF) + 20).astype("float32")
    (count,) = counts_in(run(image, PSF, "--background", 20).stderr)
    clean = deconvolve(image, PSF, "--background", 20)
    image[20, 20] = fill
    assert abs(counts_in(run(image, PSF, "--background", 20).stderr)[0] - count) <= count / 4
    found = deconvolve(image, PSF, "--background", 20, "--iterations", count)
    np.testing.assert_allclose(found[100:], clean[100:], atol=1e-3 * clean.max())


@pytest.mark.parametrize(
    ("dtype", "level"),
    [("f4", 1e31), ("f4", 3e38), ("f4", 1e-42), ("f4", -5), ("f8", 1e-40), ("f8", 1e308)],
)
def test_a_flat_image_is_its_own_result(dtype, level):
    image = np.full((30, 40), level, dtype)
    np.testing.assert_allclose(deconvolve(image, PSF), image, rtol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "factor"), [("f4", 1e32), ("f4", 1e-36), ("f8", 1e300), ("f8", 1e-300)]
)
@pytest.mark.parametrize("sky", [0, 30])
def test_scaling_the_image_scales_the_result(dtype, factor, sky):
    image = beads((60, 70), PSF).astype(dtype) - sky
    background = 2 * (dtype == "f4")
    expected = deconvolve(image, PSF, "--background", background, "--iterations", 30)
    found = deconvolve(image * factor, PSF, "--background", background * factor, "--iterations", 30)
    np.testing.assert_allclose(found / factor, expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize("threads", [2, 16], ids=["few tiles", "many tiles"])
def test_noiseless_stars_on_black_come_out_as_by_direct_sums(threads):
    psf, scene = bell((31, 31), (2, 2)), np.zeros((150, 150))
    scene[40, 50], scene[90, 100], scene[100, 45] = 1e6, 3e4, 1
    image = blur(scene, psf).clip(0).astype("float32")
    expected = deconvolve(image.astype(float), psf, "--iterations", 20)
    found = deconvolve(image, psf, *BY_TRANSFORM, "--threads", threads)
    for y, x in np.argwhere(scene) - 15:
        assert found[y, x] == pytest.approx(expected[y, x], rel=0.01)


@pytest.mark.parametrize("iterations", ["auto", 50])
def test_a_sky_subtracted_map_keeps_its_flux(iterations):
    random = np.random.default_rng(2)
    scene = np.pad(500.0 * (random.random((180, 180)) < 0.004), 22)
    image = (blur(scene, PSF) + random.normal(0, 1, (212, 212))).astype("float32")
    assert image.clip(0).sum() > 1.2 * image.sum()
    assert "negative" not in run(image, PSF, "--iterations", iterations).stderr
    assert tifffile.imread("out.tif").sum() == pytest.approx(image.sum(), rel=0.01)


def test_a_stray_negative_sample_is_noted():
    image = beads((80, 80), PSF)
    image[5, 5] = -9999
    assert "negative samples" in run(image, PSF).stderr
    assert tifffile.imread("out.tif").min() >= 0


def test_a_flat_image_loses_its_background():
    found = deconvolve(np.full((30, 30), 100, "uint8"), PSF, "--background", 80)
    np.testing.assert_allclose(found, 20, atol=1)


def test_a_clamped_star_is_noted_by_its_light():
    scene = np.zeros((212, 212))
    scene[100, 100] = 8e5
    image = blur(scene, PSF).clip(0).round().astype("uint16")
    command = ["deconvolve", "--psf", save("psf", PSF), "--iterations", 20, save("in", image)]
    notes = conv(*command, "-o", "out.png").stderr
    lost = 100 * (1 - np.array(Image.open("out.png")).sum() / image.sum())
    assert lost > 20
    assert float(re.search(r"([\d.]+)% of the light", notes)[1]) == pytest.approx(lost, abs=1)
    assert "light" not in conv(*command, "-o", "out.tif").stderr


def test_the_verified_error_is_in_the_units_of_the_image():
    image = np.random.default_rng(0).uniform(1, 2, (40, 50)).astype("f4")
    errors = []
    for level in 1, 2**40:
        notes = run(image * np.float32(level), PSF, "--iterations", 3, "--verify").stderr
        errors.append(float(re.search(r"largest error is (\S+)", notes)[1]) / level)
    assert 0 < errors[0] < 1e-4
    assert errors[1] == pytest.approx(errors[0], rel=1e-4)
