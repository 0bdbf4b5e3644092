"""Paths that only a large array, a long filter or a particular place in memory reaches."""

import ctypes
import mmap

import libconv
import numpy as np
import pytest
from definition import assert_close, require_device
from libconv._measure import run
from scipy import ndimage, signal

RANDOM = np.random.default_rng(1)
MANY_RUNS = 2**31  # so that the first waits for its build


def sobel(image):
    return np.hypot(*(ndimage.sobel(image, axis, mode="wrap") for axis in (0, 1)))


@pytest.mark.parametrize(("dtype", "skipped"), [("float32", 0), ("float32", 5), ("float64", 3)])
@pytest.mark.parametrize("side", [3, 19, None], ids=["one sum", "two sums", "magnitude"])
def test_an_output_too_large_for_the_caches(dtype, skipped, side):
    period = RANDOM.uniform(0, 1, (41, 2100)).astype(dtype)
    weights = RANDOM.uniform(0, 1 / side**2, (side, side)) if side else "sobel"
    exact = period.astype(float)
    exact = ndimage.correlate(exact, weights, mode="wrap") if side else sobel(exact)
    image = np.tile(period, (400 // period.itemsize, 1))
    frame = np.full((len(image), 2112), -1, dtype)
    out = frame[:, skipped : skipped + 2100]
    assert out.nbytes > 32 << 20
    options = {"border": "wrap", "scale": 0.5, "backend": "cpu"}
    libconv.apply(image, weights, out=out, algorithm="direct" if side else "auto", **options)
    assert np.abs(out.reshape(-1, *period.shape) - 0.5 * exact).max() < 1e-5
    assert np.count_nonzero(frame == -1) == frame.size - out.size


@pytest.mark.skipif(not hasattr(mmap, "PROT_READ"), reason="there is no mprotect()")
@pytest.mark.parametrize("shape", [(3, 5), (13, 70), (20, 1030)])
def test_rows_that_are_read_in_place_end_with_the_array(shape):
    size = mmap.PAGESIZE * (4 * shape[0] * shape[1] // mmap.PAGESIZE + 1)
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.float32)
    after = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(after, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    image = memory[: size // 4][-shape[0] * shape[1] :].reshape(shape)
    image[...] = RANDOM.uniform(0, 1, shape)
    found = libconv.apply(image, "unsharp:2,1", backend="cpu", algorithm="separable")
    assert_close(found, 2.0 * image - ndimage.gaussian_filter(image, 2, mode="nearest"), 2e-5)


@pytest.mark.parametrize("name", ["opencl", "cuda"])
def test_long_blocks_keep_a_nan_local(name):
    """Along x the blocks are 24 long, and along y 32, with 11 inputs that fill no block."""
    require_device(name)
    period = RANDOM.uniform(0, 1, (500, 900)).astype(np.float32)
    period[450, 100] = np.nan
    image = np.tile(period, (4, 3))  # enough work to repay the method's several launches
    options = {"backend": name, "algorithm": "separable", "expected_runs": MANY_RUNS}
    out = np.empty_like(image)
    plan = libconv.Plan("gaussian:99,37.3", border="wrap", **options)
    assert b"multipole" in run(plan, image, out).kernel
    exact = ndimage.gaussian_filter(period.astype(float), (37.3, 99), mode="wrap")
    np.testing.assert_allclose(out, np.tile(exact, (4, 3)), atol=2e-5)


@pytest.mark.parametrize("name", ["opencl", "cuda"])
@pytest.mark.parametrize("mode", ["constant", "wrap"])
def test_the_ends_of_a_long_line_read_only_what_they_need(name, mode):
    """The whole line would be more columns than a grid has."""
    require_device(name)
    line = RANDOM.uniform(0, 1, 2_200_000).astype(np.float32)
    options = {"backend": name, "algorithm": "separable", "expected_runs": MANY_RUNS}
    plan = libconv.Plan(np.full(301, 1 / 301), border=mode.replace("constant", "zero"), **options)
    out = np.empty_like(line)
    assert b"multipole" in run(plan, line, out).kernel
    np.testing.assert_allclose(out, ndimage.uniform_filter(line, 301, mode=mode), atol=2e-5)


@pytest.mark.parametrize("name", ["opencl", "cuda"])
def test_a_step_under_a_filter_that_must_be_split(name):
    """No kernel takes both of its lines on rows this long."""
    require_device(name)
    image = np.ones((2, 1_100_000), np.float32)
    found = libconv.apply(image, "gaussian:136,64", step=3, backend=name)
    assert found.shape == (1, 366_667) and (found == 1).all()


def test_the_mode_valid_takes_a_filter_of_any_length():
    line, weights = RANDOM.uniform(0, 1, 1_100_002), RANDOM.uniform(0, 1, 1_100_000)
    exact = np.correlate(line, weights)
    np.testing.assert_allclose(libconv.apply(line, weights, mode="valid", backend="cpu"), exact)


def test_large_weights_may_change_between_calls():
    image, weights = RANDOM.uniform(0, 1, (2, 70, 70))
    for place in (0, 0), (69, 68), (0, 0), (35, 1):
        weights[place] *= -1
        exact = signal.correlate(image, weights, "valid")
        assert_close(libconv.apply(image, weights, mode="valid"), exact, 1e-9)
        assert_close(libconv.ndimage.correlate(image, weights)[35:36, 35:36], exact, 1e-9)


def test_the_widest_vectors_are_used():
    """A wheel is built by another compiler, which must find what NumPy finds."""
    core = getattr(np, "_core" if int(np.__version__[0]) > 1 else "core")
    found = {name for name, has in core._multiarray_umath.__cpu_features__.items() if has}
    levels = {"AVX-512": {"AVX512BW", "AVX512DQ", "AVX512VL"}, "AVX2": {"AVX2"}, "NEON": {"ASIMD"}}
    widest = next((name for name, needed in levels.items() if needed <= found), "baseline")
    plan, image = libconv.Plan("box:3", backend="cpu"), np.ones((9, 9))
    assert f"({widest}, " in run(plan, image, np.empty_like(image)).device.decode()
