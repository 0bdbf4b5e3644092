"""A faint signal on a high level keeps its digits, and a blurred mask stays a mask."""

import libconv
import libconv.ndimage
import numpy as np
import pytest
from libconv._measure import run
from scipy import ndimage
from support import require_backend


def faint_noise(shape, dtype, seed=0):
    return np.rint(np.random.default_rng(seed).normal(60000, 2, shape)).astype(dtype)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("mode", ["reflect", "nearest", "wrap", "mirror"])
@pytest.mark.parametrize(
    ("sigma", "order", "share"),
    [
        (8, (1, 0), 1e-4),
        (1, (0, 1), 1e-4),
        (3, (1, 1), 1e-4),
        (3, (2, 0), 5e-4),
        (2, (0, 3), 1e-4),
        (8, (0, 2), 5e-3),
    ],
)
def test_derivatives(dtype, mode, sigma, order, share):
    image = faint_noise((150, 170), dtype)
    wanted = ndimage.gaussian_filter(image, sigma, order, "f8", mode)
    found = libconv.ndimage.gaussian_filter(image, sigma, order, "f4", mode)
    assert abs(found - wanted).max() < share * wanted.std()


@pytest.mark.parametrize("name", ["gaussian-x:8", "gaussian-xy:1.5", "gradient:3", "deviation:7"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
def test_a_flat_image_gives_exactly_0(backend, name, dtype):
    image = np.full((70, 90), {"uint8": 201, "uint16": 60001}.get(dtype, 60000.1), dtype)
    assert not libconv.apply(image, name, backend=backend).any()


@pytest.mark.parametrize("nodata", [None, 0])
def test_two_levels_in_a_volume(backend, nodata):
    image = faint_noise((30, 40, 50), "uint16")
    image[:, :, :10] -= 50000
    wanted = ndimage.gaussian_gradient_magnitude(image.astype(float), 2, mode="nearest")[..., 20:]
    found = libconv.apply(image, "gradient:2,2,2", backend=backend, nodata=nodata, verify="sample")
    assert abs(found[..., 20:] - wanted).max() < 1e-4 * wanted.std()


@pytest.mark.parametrize(
    "name", ["gaussian-xx:4", "gaussian-yy:3,40", "gaussian-y:2,100", "log:12"]
)
def test_wide_derivatives_keep_the_error_bound(backend, name):
    rows, columns = np.indices((500, 400))
    image = np.where(columns < 200, (rows + columns) % 2, rows // 90 % 2).astype(np.float32)
    libconv.apply(image, name, backend=backend, verify="sample")


@pytest.mark.parametrize(
    "name",
    [
        "gaussian:0.5",
        "gaussian:1",
        "gaussian:1.7",
        "gaussian:3",
        "gaussian:2,1,1",
        "box:5",
        "box:7,3",
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_mask_blurs_to_exactly_1_inside(backend, name, dtype):
    mask = np.zeros((12, 120, 130), dtype)
    mask[:, 20:100, 20:110] = 1
    found = libconv.apply(mask, name, backend=backend, axes=(0, 1, 2)[-2 - name.count(",") // 2 :])
    assert found.min() == 0 and found.max() == 1 and (found[:, 35:85, 35:95] == 1).all()


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        *[(name, "auto") for name in ("gaussian:14", "gaussian:25", "gaussian:40", "disk:30")],
        *[(name, "direct") for name in ("disk:8", "disk:9.4", "disk:18.5", "box:18", "box:24")],
        *[(name, "fft") for name in ("gaussian:3", "box:41", "disk:8")],
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("backend", ["cpu", "opencl", "cuda"], indirect=True)
def test_a_mask_is_exactly_1_inside_under_any_kernel(backend, name, algorithm, dtype):
    mask = np.pad(np.ones((350, 360), dtype), 20)
    found = libconv.apply(mask, name, backend=backend, algorithm=algorithm)
    assert found.min() >= 0 and found.max() == 1 and (found[181:-181, 181:-181] == 1).all()


@pytest.mark.parametrize("backend", ["opencl", "cuda"], indirect=True)
def test_a_fused_box_keeps_ones_and_an_infinity(backend):
    image = np.ones((2048, 2048), "float32")
    image[0, 0] = np.inf
    found = libconv.evaluate("box(x * x, 41)", {"x": image}, backend=backend, expected_runs=2**31)
    assert (found[:21, :21] == np.inf).all() and np.count_nonzero(found != 1) == 21 * 21


@pytest.mark.parametrize("name", ["disk:5", "disk:9.4", "disk:15", "gaussian:2"])
def test_a_mask_is_exactly_1_inside_on_tensor_cores(name):
    require_backend("cuda")
    mask = np.pad(np.ones((350, 360), "float32"), 20)
    found = libconv.apply(mask, name, backend="cuda", algorithm="tensor")
    assert found.max() == 1 and (found[40:-40, 40:-40] == 1).all()


@pytest.mark.parametrize("text", ["deviation(x, 15)", "sqrt(box(x^2, 15) - box(x, 15)^2)"])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_deviation(backend, text, dtype):
    image = faint_noise((60, 80), dtype)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 7, "edge"), (15, 15))
    found = libconv.evaluate(text, {"x": image}, backend=backend, verify=True)
    np.testing.assert_allclose(found, windows.std((2, 3), float), rtol=1e-4)


def test_deviation_of_a_steady_slope(backend):
    image = faint_noise((40, 50), "float32") - 1000 * np.arange(50, dtype=np.float32)
    slope = ndimage.sobel(image, 1, float, "nearest")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(slope, 2, "edge"), (5, 5))
    found = libconv.evaluate("deviation(sobel_x(x), 5)", {"x": image}, backend=backend)
    np.testing.assert_allclose(found, windows.std((2, 3)), rtol=1e-4)


def test_correlation_lies_from_0_to_1_and_is_0_where_flat(backend):
    x, y = faint_noise((2, 40, 60), "float32")
    x[:, :20], y[:20] = 60000.5, x[:20]
    found = libconv.evaluate("lncc(x, y, 5)", {"x": x, "y": y}, backend=backend)
    assert not found[:, :18].any() and found.min() == 0 and found.max() <= 1
    np.testing.assert_allclose(found[:18, 22:], 1, atol=1e-5)


@pytest.mark.parametrize("call", ["ssim(x, y, 20, 1.5)", "ssim_about(x, y, 60003, 59998, 20, 1.5)"])
def test_ssim(backend, call):
    metrics = pytest.importorskip("skimage.metrics")
    x = faint_noise((50, 60), "uint16")
    y = x + faint_noise(x.shape, "uint16", 1) % 3
    wanted = metrics.structural_similarity(
        x - 60000.0,
        y - 60000.0,
        data_range=20,
        gaussian_weights=True,
        use_sample_covariance=False,
        K1=1e4,
    )
    found = libconv.evaluate(f"mean({call})", {"x": x, "y": y}, mode="valid", backend=backend)
    np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "dtype", "channels", "border"),
    [
        ("gradient:2", "float32", 1, "edge"),
        ("gaussian-x:1.5,3", "uint16", 3, "zero"),
        ("gradient:1,2", "float64", 3, "reflect101"),
    ],
)
@pytest.mark.parametrize("gpu", ["opencl", "cuda"])
def test_a_gpus_separable_kernel_takes_its_own_differences(gpu, name, dtype, channels, border):
    require_backend(gpu)
    image = faint_noise((130, 1100, channels), dtype)
    options = {"axes": (0, 1), "border": border}
    wanted = libconv.apply(image.astype(float), name, backend="serial", **options)
    plan = libconv.Plan(name, backend=gpu, algorithm="separable", expected_runs=2**31, **options)
    found = np.empty(image.shape, "f8" if dtype == "float64" else "f4")
    assert run(plan, image, found).kernel == b"separable"
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-4 * wanted[20:-20, 20:-20].std())
