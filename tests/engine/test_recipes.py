"""SciPy judges chains, borders, modes, regions, types and linear light, on every back end."""

import numpy as np
import pytest
from arrays import BORDER_MODES, filter_array, filter_arrays, judge, random_blur, signal_noise
from scipy import ndimage, signal

pytestmark = pytest.mark.usefixtures("in_empty_folder")

IMAGE = signal_noise((23, 34))
IMAGES = [IMAGE, signal_noise((30, 19), np.uint8)]
WEIGHTS = random_blur((4, 5))


def gaussian(image, sigma):
    return ndimage.gaussian_filter(image, sigma, mode="nearest")


def sobel(image, **keywords):
    keywords = keywords or {"mode": "nearest"}
    return np.hypot(*(ndimage.correlate(image, k, **keywords) for k in slopes([1, 2, 1])))


def slopes(smoothing):
    across = np.outer(smoothing, [-1, 0, 1])
    return across, across.T


def scharr(image):
    return np.hypot(*(ndimage.correlate(image, k, mode="nearest") for k in slopes([3, 10, 3])))


@pytest.mark.parametrize(
    ("name", "exact", "gain"),
    [
        ("gaussian:2,0.6", lambda a: gaussian(a, (0.6, 2)), 1),
        ("box:6,1", lambda a: ndimage.uniform_filter(a, (1, 6), mode="nearest"), 1),
        ("log:1,2", lambda a: ndimage.gaussian_laplace(a, (2, 1), mode="nearest"), 2),
        ("highpass:2", lambda a: a - gaussian(a, 2), 2),
        ("dog:1,2", lambda a: gaussian(a, 1) - gaussian(a, 2), 2),
        ("dog:1,0.5,2,1", lambda a: gaussian(a, (0.5, 1)) - gaussian(a, (1, 2)), 2),
        ("unsharp:2,0.5", lambda a: 1.5 * a - 0.5 * gaussian(a, 2), 2),
        ("gradient:1.5", lambda a: ndimage.gaussian_gradient_magnitude(a, 1.5, mode="nearest"), 1),
        ("sobel", sobel, 12),
        ("scharr", scharr, 46),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_named_filters(backend, name, exact, gain):
    judge(backend, IMAGES, name, [], exact, gain)


@pytest.mark.parametrize("border", BORDER_MODES)
def test_each_stage_of_a_chain_has_its_own_border_and_no_seams(backend, border):
    keywords = BORDER_MODES[border]

    def exact(image):
        return sobel(ndimage.correlate(image, WEIGHTS.astype(float), **keywords), **keywords)

    images = [signal_noise((400, 34)), IMAGE[:3, :5]]
    options = ["--border", border, "--memory", "32K", "--threads", 1]
    judge(backend, images, [WEIGHTS, "sobel"], options, exact, gain=12)


def test_a_chain_flips_and_normalises_each_filter_and_rounds_once(backend):
    def exact(image):
        for weights in [[1, 3]], [[5], [-1], [2]]:
            image = ndimage.convolve(image, np.divide(weights, np.sum(weights)), mode="nearest")
        return abs(-2 * image) + 7

    options = ["--flip", "--normalize", "--scale", -2, "--abs", "--bias", 7]
    judge(backend, IMAGES, ["1 3", "5; -1; 2"], options, exact, gain=3)


def test_a_chain_does_not_clamp_between_its_filters(backend):
    judge(backend, IMAGES, ["0 -100 0", "0 -0.01 0"], [], lambda image: image)


@pytest.mark.parametrize("mode", ["valid", "full"])
def test_modes_are_those_of_scipy_signal(backend, mode):
    def exact(image):
        return signal.correlate(signal.correlate(image, WEIGHTS, mode), [[0.25, 0.75]], mode)

    options = ["--mode", mode, "--border", "zero", "--memory", "32K", "--threads", 1]
    judge(backend, [*IMAGES, signal_noise((400, 34))], [WEIGHTS, "0.25 0.75"], options, exact)


def test_the_full_mode_takes_the_border(backend):
    def exact(image):
        return signal.correlate(np.pad(image, [(3, 3), (4, 4)], "symmetric"), WEIGHTS, "valid")

    judge(backend, IMAGES, WEIGHTS, ["--mode", "full", "--border", "symmetric"], exact)


@pytest.mark.parametrize("region", [(3, 5, 10, 7), (0, 0, 19, 1), (18, 22, 1, 1)], ids=str)
def test_a_region_sees_its_real_neighbours_and_the_rest_stays(backend, region):
    x, y, width, height = region
    inside = np.s_[y : y + height, x : x + width]

    def exact(image):
        image[inside] = gaussian(image, 1.5)[inside] + 9
        return image

    options = ["--region", ",".join(map(str, region)), "--bias", 9]
    outputs = judge(backend, IMAGES, "gaussian:1.5", options, exact)
    for image, output in zip(IMAGES, outputs, strict=True):
        output[inside] = image[inside]
        np.testing.assert_array_equal(output, image)


def test_a_narrower_piece_fits_the_workspace(backend):
    """Between the filters, rows of 1028 floats lie packed, and the region's 1027 are padded."""

    def exact(image):
        image[:, :1026] = gaussian(gaussian(image, 0.5), 0.3)[:, :1026]
        return image

    chain = ["gaussian:0.5", "gaussian:0.3"]
    judge(backend, [signal_noise((30, 1028))], chain, ["--region", "0,0,1026,30"], exact)


@pytest.mark.parametrize(
    ("border", "mode"), [("symmetric", "symmetric"), ("reflect101", "reflect")]
)
def test_a_grown_output_is_mirrored_in_slabs_thinner_than_the_filter(backend, border, mode):
    weights = random_blur((41, 1))

    def exact(image):
        return signal.correlate(np.pad(image, [(40, 40), (0, 0)], mode), weights, "valid", "direct")

    options = ["--mode", "full", "--border", border, "--memory", "1M"]
    judge(backend, [signal_noise((150, 1000))], weights, options, exact)


def test_terms_that_all_but_cancel_pass_verification(backend):
    flat = np.full((6, 7, 30), 60000, np.uint16)
    for name in "highpass:0.125", "highpass:0.15,0.125,0.14":
        output = filter_array(flat, name, "--type", "f32", "--verify", "-b", backend)
        assert np.abs(output).max() < 1e-9


def test_linear_light(backend):
    def decode(level):
        return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)

    def encode(light):
        return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)

    random = np.random.default_rng(1)
    images = [random.integers(0, np.iinfo(t).max, (20, 30, 3), t) for t in (np.uint8, np.uint16)]
    outputs = filter_arrays(images, "gaussian:1", "--linear", "-b", backend)
    for image, output in zip(images, outputs, strict=True):
        white = np.iinfo(image.dtype).max
        exact = white * encode(gaussian(decode(image / white), (1, 1, 0)))
        np.testing.assert_allclose(output, exact, atol=0.5 + 2e-5 * white)


def test_any_number_of_bands(backend):
    options = ["--axes", "YXC"]
    judge(
        backend, [signal_noise((9, 8, 7))], "gaussian:1", options, lambda a: gaussian(a, (1, 1, 0))
    )


@pytest.mark.parametrize("dtype", ["i1", "i2", "u4", "i4", "f8"])
def test_the_same_type_keeps_its_range_and_precision(backend, dtype):
    limits = np.iinfo("i8" if dtype == "f8" else dtype)
    image = np.random.default_rng(1).uniform(limits.min, limits.max, (20, 30)).astype(dtype)
    image[:4, :4] = 0

    def exact(array):
        return 2 * array - gaussian(array, 1)

    [output] = judge(backend, [image], "unsharp:1,1", ["--type", "same"], exact, gain=3)
    assert output.dtype == image.dtype


@pytest.mark.parametrize("name", ["i16", "u32", "i32", "f64"])
def test_bytes_widen_to_each_type(backend, name):
    def exact(image):
        return ndimage.sobel(image, mode="nearest") / 3

    options = ["--type", name, "--scale", "1/3"]
    [output] = judge(backend, IMAGES[1:], "sobel-x", options, exact, gain=3)
    assert output.dtype == f"{name[0]}{int(name[1:]) // 8}"


def test_weights_keep_their_doubles(backend):
    weights = np.random.default_rng(1).uniform(-1, 1, (3, 5))

    def exact(image):
        return ndimage.correlate(image, weights, mode="nearest")

    judge(backend, [signal_noise((9, 11), float)], weights, [], exact, abs(weights).sum())


def test_default_types():
    defaults = {"u1": "u1", "u2": "u2", "f8": "f8", "f2": "f4", "i1": "f4", "i2": "f4"}
    defaults |= {"u4": "f4", "i4": "f4", "i8": "f4", "u8": "f4"}
    outputs = filter_arrays([IMAGE.astype(dtype) for dtype in defaults], "identity")
    assert [output.dtype for output in outputs] == list(defaults.values())


def test_verify_and_reproducible_cover_a_whole_recipe(backend):
    stack = signal_noise((7, 12, 13))
    stack[3, 4:6, 5:9] = np.nan
    chain = ["gaussian:1,1,0.5", "sobel"]
    options = ["--nodata", "nan", "--missing", "fill", "--border", "constant:5", "--mode", "full"]
    expected = filter_array(stack, chain, *options, "-b", "serial")
    output = filter_array(stack, chain, *options, "-b", backend, "--reproducible", "--verify")
    assert output.tobytes() == expected.tobytes()
