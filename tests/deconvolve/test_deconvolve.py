"""conv deconvolve, against its formula in float64 and against scikit-image."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from blurred import beads, bell, blur, deconvolve, formula, last_fit, plain, run, save
from support import CONV, conv, outside_data

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("algorithm", ["direct", "fft"])
@pytest.mark.parametrize(("shape", "sides"), [((41, 50), (6, 9)), ((9, 22, 31), (4, 5, 6))])
def test_plain_is_the_formula(backend, algorithm, shape, sides):
    if backend == "serial" and algorithm == "fft":
        pytest.skip("the serial back end has no transform")
    psf = np.random.default_rng(2).random(sides) ** 3 + 0.01
    image = beads(shape, psf)
    image[..., 5:8, 10:12] = np.nan
    options = ["-b", backend, "--algorithm", algorithm, "--background", 2, "--verify"]
    found = deconvolve(image, psf, *plain(6), *options)
    expected = np.where(np.isnan(image), np.nan, formula(image, psf, 6, background=2))
    assert found.dtype == "float32"
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5 * np.nanmax(expected))


def test_doubles_an_anchor_and_filled_holes(backend):
    psf = np.random.default_rng(3).random((5, 4)) + 0.1
    image = beads((40, 30), psf).astype(float)
    image[3:5, 4:6] = image[20:35, 10:25] = np.nan
    options = [
        "-b",
        backend,
        "--anchor",
        "3,1",
        "--nodata",
        "nan",
        "--missing",
        "fill",
        "--type",
        "f64",
    ]
    found = deconvolve(image, psf, *plain(4), *options)
    filled = np.isfinite(found)
    assert filled[:15].all() and not filled[26:29, 16:19].any()
    np.testing.assert_allclose(found[filled], formula(image, psf, 4, anchor=(1, 3))[filled], 1e-9)


@pytest.mark.parametrize("sides", [(4, 7), (3, 2, 5)])
def test_the_two_convolutions_are_adjoint(backend, sides):
    random = np.random.default_rng(4)
    x = random.random((8, 20, 30)[-len(sides) :])
    y = random.random(np.subtract(x.shape, sides) + 1)
    common = ["apply", "-b", backend, "-f", save("psf", random.random(sides)), "--border", "zero"]
    conv(*common, "--flip", "--mode", "valid", save("x", x), "-o", "ax.tif")
    conv(*common, "--mode", "full", save("y", y), "-o", "aty.tif")
    inner = np.vdot(tifffile.imread("ax.tif"), y)
    assert inner == pytest.approx(np.vdot(x, tifffile.imread("aty.tif")), rel=1e-12)


@pytest.mark.parametrize("psf", ["gaussian:2,2,1", "disk:6", "box:61"])
def test_a_flat_image_stays_flat_up_to_its_edges(backend, psf):
    found = deconvolve(np.full((6, 40, 50), 1000, "uint16"), psf, "-b", backend)
    np.testing.assert_allclose(found, 1000, rtol=1e-3)


def test_an_object_cut_by_one_edge_leaves_nothing_at_the_other():
    psf = bell((25, 25), (3, 3))
    scene = np.full((124, 124), 10.0)
    scene[50:70, :16] = 50000
    found = deconvolve(
        blur(scene, psf).astype("float32"), psf, "--algorithm", "fft", "--iterations", 20
    )
    np.testing.assert_allclose(found[:, -30:], 10, rtol=0.01)


@pytest.mark.parametrize("method", ["plain", "accelerated"])
def test_zeros_saturation_and_nans_give_no_nan_elsewhere(backend, method):
    image = np.zeros((90, 100), "float32")
    image[10:20, 10:20], image[50, 50], image[70, 20], image[30, 80] = 65535, 4e9, np.inf, np.nan
    options = [
        "-b",
        backend,
        "--method",
        method,
        "--iterations",
        20,
        "--algorithm",
        "auto" if backend == "serial" else "fft",
    ]
    found = deconvolve(image, bell((21, 21), (2, 2)), *options)
    np.testing.assert_array_equal(np.isfinite(found), np.isfinite(image))
    assert np.nanmin(found) >= 0
    assert not deconvolve(np.zeros((9, 9), "uint8"), "gaussian:1", *options).any()


def test_momentum_saves_more_than_half_of_the_iterations():
    psf = bell((11, 17, 17), (2, 2, 2))
    image = beads((20, 64, 64), psf)
    assert last_fit(image, psf, "--iterations", 20) <= last_fit(image, psf, *plain(50))


def test_a_public_stack_comes_closer_to_its_truth():
    folder = outside_data("deconvolution")
    image, truth = tifffile.imread(folder / "data.tif"), tifffile.imread(folder / "actual.tif")
    psf = str(folder / "kernel.tif")
    assert last_fit(image, psf, *plain(50)) >= last_fit(image, psf, "--iterations", 20)
    found = tifffile.imread("out.tif")
    assert (
        np.corrcoef(found.ravel(), truth.ravel())[0, 1]
        > np.corrcoef(image.ravel(), truth.ravel())[0, 1]
    )


def test_scikit_image_agrees_away_from_the_edges():
    restoration = pytest.importorskip("skimage.restoration")
    psf = bell((7, 7), (1.2, 1.5))
    image = beads((120, 130), psf)
    expected = restoration.richardson_lucy(image.astype(float), psf / psf.sum(), 5, clip=False)
    inside = np.s_[35:-35, 35:-35]
    np.testing.assert_allclose(deconvolve(image, psf, *plain(5))[inside], expected[inside], 1e-3)


def test_each_channel_of_a_hyperstack_has_its_own_psf():
    psfs = np.stack([bell((3, 7, 7), (1, sigma, sigma)) for sigma in (1, 2)]).astype("float32")
    volumes = np.array([[beads((5, 20, 24), psf, seed) for psf in psfs] for seed in (1, 2)])
    tifffile.imwrite("in.tif", volumes.swapaxes(1, 2), imagej=True, metadata={"axes": "TZCYX"})
    tifffile.imwrite("psf.tif", psfs.swapaxes(0, 1), imagej=True, metadata={"axes": "ZCYX"})
    conv("deconvolve", "--psf", "psf.tif", *plain(3), "in.tif", "-o", "out.tif")
    found = tifffile.imread("out.tif").swapaxes(1, 2)
    for time, channel in np.ndindex(2, 2):
        expected = formula(volumes[time, channel], psfs[channel].astype(float), 3)
        np.testing.assert_allclose(found[time, channel], expected, rtol=1e-3)


@pytest.mark.parametrize("layout", ["colours", "pages"])
@pytest.mark.parametrize("sides", [(7, 7), (3, 5, 5)])
def test_a_psf_and_a_background_for_each_channel(layout, sides):
    psfs, backgrounds = [bell(sides, [sigma] * len(sides)) for sigma in (0.8, 1, 2)], (1, 4, 2)
    volumes = np.array([beads((4, 20, 24)[-len(sides) :], psf) for psf in psfs])
    if layout == "colours":
        tifffile.imwrite("in.tif", np.moveaxis(volumes, 0, -1), photometric="rgb")
    else:
        axes = {"axes": "ZCYX"[-volumes.ndim :]}
        tifffile.imwrite("in.tif", np.moveaxis(volumes, 0, -3), imagej=True, metadata=axes)
    options = [
        word
        for k, psf in enumerate(psfs)
        for word in ("--psf", save(f"psf{k}", psf), "--background", backgrounds[k])
    ]
    conv("deconvolve", *options, *plain(3), "in.tif", "-o", "out.tif")
    found = np.moveaxis(tifffile.imread("out.tif"), -1 if layout == "colours" else -3, 0)
    for k, psf in enumerate(psfs):
        np.testing.assert_allclose(found[k], formula(volumes[k], psf, 3, backgrounds[k]), rtol=1e-3)


def test_a_stack_with_no_spacing_along_z_is_noted():
    optics = "widefield:na=0.8,wavelength=520nm,immersion=1"
    notes = run(np.ones((3, 20, 20), "uint8"), optics, "--spacing", "0.15um").stderr
    assert "--spacing X,Y,Z" in notes


def test_colours_go_alone_and_alpha_stays():
    image = np.random.default_rng(5).integers(1, 256, (20, 30, 4), "uint8")
    tifffile.imwrite("in.tif", image, photometric="rgb", extrasamples=["unassalpha"])
    conv("deconvolve", "--psf", "box:3", *plain(2), "in.tif", "-o", "out.tif")
    found = tifffile.imread("out.tif")
    np.testing.assert_allclose(found[..., 1], formula(image[..., 1], np.ones((3, 3)), 2), 1e-4)
    np.testing.assert_allclose(found[..., 3], image[..., 3] / 255, 1e-6)


def test_reproducible_bytes(backend):
    image = beads((30, 40), np.ones((5, 5)))
    expected = deconvolve(image, "gaussian:1", "-b", "serial")
    np.testing.assert_array_equal(
        deconvolve(image, "gaussian:1", "-b", backend, "--reproducible"), expected
    )


@pytest.mark.parametrize(
    ("psf", "options", "words"),
    [
        ("0 0; 0 0", [], "empty"),
        ("1 -1 4", ["--psf-as-is"], "negative weights"),
        ("gaussian:1,1,1", [], "3-D"),
        ("box:3", ["--missing", "spread"], "not spread"),
        ("box:3", ["--background", "-1"], "from 0 up"),
        ("box:3", ["--background", "2"], "above every sample"),
        ("box:3", ["--psf", "box:5"], "--psf is given for 2 channels, but the image has 1"),
        ("box:3", ["--background", "0", "--background", "0"], "--background is given for 2"),
        ("box:301", ["--memory", "1M"], "memory cap is too small"),
    ],
)
def test_a_wrong_request_says_what_to_do(psf, options, words):
    result = run(np.ones((300, 300), "uint8"), psf, *options, status=None)
    assert result.returncode and words in result.stderr and not Path("out.tif").exists()


def test_ctrl_c_leaves_the_old_output():
    Path("out.tif").write_text("old")
    image = save("in", np.ones((99, 99), "uint8"))
    command = [CONV, "deconvolve", "-v", "--psf", "box:9", "--iterations", "1000000"]
    with subprocess.Popen(
        [*command, image, "-o", "out.tif"],
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"iteration 1" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        process.stderr.read()
    assert process.returncode == -signal.SIGINT
    assert Path("out.tif").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "out.tif"]
