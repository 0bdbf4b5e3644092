"""SciPy as the judge of 3-D filters, on every back end."""

import numpy as np
import pytest
import tifffile
from arrays import BORDER_MODES, filter_array, judge, random_blur, signal_noise
from image_files import refusal, require_format, run_filter
from scipy import ndimage, signal

pytestmark = pytest.mark.usefixtures("in_empty_folder")

STACK = signal_noise((11, 14, 21))
STACKS = [STACK, signal_noise((2, 9, 7)), signal_noise((7, 1, 30))]


def padded_sum(stack, weights, border):
    """SciPy's own borders are not reliable where a filter reaches past them more than once."""
    keywords = BORDER_MODES[border]
    mode = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
    value = {"constant_values": keywords["cval"]} if "cval" in keywords else {}
    margins = [(side // 2, (side - 1) // 2) for side in weights.shape]
    padded = np.pad(stack, margins, mode.get(keywords["mode"], keywords["mode"]), **value)
    return signal.correlate(padded, weights.astype(float), "valid", "direct")


@pytest.mark.parametrize("border", BORDER_MODES)
def test_every_border_applies_in_z(backend, border):
    weights = random_blur((4, 3, 5))

    def exact(stack):
        return ndimage.correlate(stack, weights.astype(float), **BORDER_MODES[border])

    judge(backend, [STACK], weights, ["--border", border], exact)


@pytest.mark.parametrize("border", BORDER_MODES)
def test_a_filter_deeper_than_its_stack(backend, border):
    weights = random_blur((25, 3, 5))
    options = ["--border", border]
    judge(backend, STACKS, weights, options, lambda stack: padded_sum(stack, weights, border))


def test_flip_turns_all_three_axes_about_the_anchor(backend):
    weights = random_blur((4, 3, 5))

    def exact(stack):
        return ndimage.convolve(stack, weights.astype(float), mode="nearest", origin=(1, -1, 2))

    judge(backend, [STACK], weights, ["--flip", "--anchor", "4,0,3"], exact)


@pytest.mark.parametrize(
    ("name", "exact", "gain"),
    [
        ("gaussian:2,1,0.7", lambda a: ndimage.gaussian_filter(a, (0.7, 1, 2)), 1),
        ("gaussian:0,0,1.5", lambda a: ndimage.gaussian_filter(a, (1.5, 0, 0)), 1),
        ("gaussian:1,2,0", lambda a: ndimage.gaussian_filter(a, (0, 2, 1)), 1),
        ("box:4,3,2", lambda a: ndimage.uniform_filter(a, (2, 3, 4)), 1),
        ("log:1,1.2,0.8", lambda a: ndimage.gaussian_laplace(a, (0.8, 1.2, 1)), 4),
        ("gradient:1,1.2,0.8", lambda a: ndimage.gaussian_gradient_magnitude(a, (0.8, 1.2, 1)), 2),
        ("highpass:2,2,1", lambda a: a - ndimage.gaussian_filter(a, (1, 2, 2)), 2),
        (
            "dog:1,1,0.5,2,2,1",
            lambda a: (
                ndimage.gaussian_filter(a, (0.5, 1, 1)) - ndimage.gaussian_filter(a, (1, 2, 2))
            ),
            2,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_named_filters(backend, name, exact, gain):
    judge(backend, [STACK], name, ["--border", "symmetric"], exact, gain)


def test_a_filter_of_depth_one_takes_each_page_alone(backend):
    weights = random_blur((1, 3, 5))

    def exact(stack):
        return ndimage.correlate(stack, weights.astype(float), mode="nearest")

    judge(backend, [STACK, STACK[:1]], weights, [], exact)


@pytest.mark.parametrize("mode", ["valid", "full"])
def test_the_mode_changes_the_depth_too(backend, mode):
    weights = random_blur((4, 3, 5))
    options = ["--mode", mode, "--border", "zero", "--flip"]
    judge(backend, [STACK], weights, options, lambda a: signal.convolve(a, weights, mode, "direct"))


@pytest.mark.parametrize("kib", [48, 400], ids=["rows", "pages"])
@pytest.mark.parametrize("border", ["symmetric", "wrap"])
def test_a_small_cap_leaves_no_seams_between_bands_or_stages(backend, border, kib):
    weights, keywords = random_blur((4, 3, 5)), BORDER_MODES[border]

    def exact(stack):
        smooth = ndimage.gaussian_filter(stack, (0.5, 1, 1), **keywords)
        return ndimage.correlate(smooth, weights.astype(float), **keywords)

    staging = 80 if backend in ("opencl", "cuda") else 0
    options = ["--border", border, "--memory", f"{kib + staging}K"]
    judge(backend, [signal_noise((40, 70, 21))], ["gaussian:1,1,0.5", weights], options, exact)


def test_a_chain_mixes_flat_and_deep_filters(backend):
    def exact(stack):
        smooth = ndimage.gaussian_filter(stack, (1, 0, 0), mode="nearest")
        return np.stack([ndimage.laplace(page, mode="nearest") for page in smooth])

    judge(backend, [STACK], ["gaussian:0,0,1", "laplacian"], [], exact, gain=8)


def test_channels_of_a_stack_stay_apart(backend):
    def exact(stack):
        return ndimage.gaussian_filter(stack, (0.7, 1, 1, 0), mode="nearest")

    judge(backend, [signal_noise((6, 9, 10, 3), np.uint8)], "gaussian:1,1,0.7", [], exact)


def test_axes_settle_what_a_short_last_axis_is():
    array = signal_noise((8, 9, 3))
    for axes, sigmas, name in ("ZYX", 1, "gaussian:1,1,1"), ("YXC", (1, 1, 0), "gaussian:1"):
        exact = ndimage.gaussian_filter(array.astype(float), sigmas, mode="nearest")
        np.testing.assert_allclose(filter_array(array, name, "--axes", axes), exact, rtol=1e-5)


HYPERSTACKS = {
    "ImageJ": ("TZCYX", {"imagej": True}),
    "OME": ("CTZYX", {"ome": True}),
    "OME with Z outermost": ("ZTCYX", {"ome": True}),
    "tifffile": ("TZCYX", {}),
}


@pytest.mark.parametrize("mode", ["same", "valid"])
@pytest.mark.parametrize("kind", HYPERSTACKS)
def test_each_channel_and_time_point_of_a_hyperstack_is_alone(kind, mode):
    axes, options = HYPERSTACKS[kind]
    stack = signal_noise([{"T": 2, "Z": 7, "C": 3, "Y": 12, "X": 9}[axis] for axis in axes])
    tifffile.imwrite("in.tif", stack, metadata={"axes": axes}, photometric="minisblack", **options)
    run_filter("in.tif", "out.tif", "--mode", mode, weights="box:3,3,3")
    exact = ndimage.uniform_filter(stack, [3 if a in "ZYX" else 1 for a in axes], mode="nearest")
    if mode == "valid":
        exact = exact[tuple(slice(1, -1) if axis in "ZYX" else slice(None) for axis in axes)]
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].axes == axes
        np.testing.assert_allclose(file.asarray(), exact, rtol=1e-5)


def test_a_gray_stack_is_a_filter():
    require_format("tif")
    weights = random_blur((3, 5, 6))
    tifffile.imwrite("psf.tif", weights, photometric="minisblack")
    exact = ndimage.correlate(STACK, weights, mode="nearest")
    np.testing.assert_allclose(filter_array(STACK, "psf.tif"), exact, rtol=1e-5)


def test_pages_that_are_not_z_are_no_volume():
    tifffile.imwrite("in.tif", STACK, imagej=True, metadata={"axes": "TYX"})
    message = refusal("in.tif", weights="box:3,3,3", output="out.tif", status=2)
    assert "channels or time points" in message


def test_pages_that_differ_are_no_volume():
    for page in STACK[0], STACK[1, :5]:
        tifffile.imwrite("in.tif", page, append=True, metadata=None)
    assert "differ in size" in refusal("in.tif", weights="box:3,3,3", output="out.tif")
