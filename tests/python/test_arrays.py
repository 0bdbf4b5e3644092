"""libconv.apply and Plan on NumPy's arrays."""

import gc
import pickle
import tracemalloc

import libconv
import numpy as np
import pytest
from definition import MODES, assert_close, correlate, random_call, scattered
from scipy import ndimage, signal

RANDOM = np.random.default_rng(1)
IMAGE = RANDOM.uniform(0, 100, (23, 31))
PHOTO = RANDOM.integers(256, size=(20, 27, 3), dtype=np.uint8)
LOPSIDED = RANDOM.uniform(0, 1, (3, 4))


def blurred(array, sigma):
    return ndimage.gaussian_filter(np.asarray(array, np.float64), sigma, mode="nearest")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 2e-5)])
def test_random_calls_match_the_definition(seed, dtype, tolerance):
    random = np.random.default_rng(seed)
    for _ in range(60):
        array, weights, options = random_call(random, most_ndim=6)
        array = scattered(array.astype(dtype), random)
        expected = correlate(array, weights, **options)
        assert_close(libconv.apply(array, weights, **options), expected, tolerance)
        out = scattered(np.zeros(expected.shape, dtype), random)
        assert libconv.apply(array, weights, out=out, **options) is out
        assert_close(out, expected, tolerance)


@pytest.mark.parametrize("name", ["serial", "cpu", "opencl", "cuda"])
def test_each_back_end(name):
    try:
        result = libconv.apply(IMAGE.astype("f4"), "gaussian:2", backend=name, verify=True)
    except RuntimeError as error:
        if name in ("serial", "cpu") or "no " not in str(error):
            raise
        pytest.skip(str(error))
    assert_close(result, blurred(IMAGE, 2), 2e-5)


def test_named_filters_run_x_first():
    volume = RANDOM.normal(size=(9, 10, 11))
    assert_close(libconv.apply(volume, "gaussian:1,2,0.5"), blurred(volume, (0.5, 2, 1)))
    flat = libconv.apply(volume, "gaussian:1,2,0", axes=(0, 1, 2))
    assert_close(flat, blurred(volume, (0, 2, 1)))
    assert_close(libconv.apply(volume, "gaussian:1,2", axes=(2, 0)), blurred(volume, (1, 0, 2)))
    assert_close(libconv.apply(volume, "gaussian:1,0", axes=1), blurred(volume, (0, 1, 0)))
    assert libconv.apply([0.0, 1, 0], "1 2 3").tolist() == [3, 2, 1]


def test_a_chain_rounds_once():
    plan = libconv.Plan(["gaussian:1", LOPSIDED, "sobel"], axes=(0, 1), scale=0.1, dtype="u1")
    middle = correlate(blurred(PHOTO, (1, 1, 0)), LOPSIDED, (0, 1))
    slope = np.outer([1, 2, 1], [-1, 0, 1])
    expected = 0.1 * np.hypot(correlate(middle, slope, (0, 1)), correlate(middle, slope.T, (0, 1)))
    assert plan(PHOTO).dtype == np.uint8
    assert np.abs(plan(PHOTO) - expected.clip(0, 255)).max() < 0.51


def test_the_end_of_the_sum():
    result = libconv.apply(IMAGE - 50, LOPSIDED, normalize=True, scale=3, abs=True, bias=-7)
    assert_close(result, abs(3 * correlate(IMAGE - 50, LOPSIDED / LOPSIDED.sum())) - 7)


@pytest.mark.parametrize("mode", ["valid", "full"])
def test_sizes_are_those_of_scipy_signal(mode):
    result = libconv.apply(IMAGE, LOPSIDED, flip=True, border="zero", mode=mode)
    assert_close(result, signal.fftconvolve(IMAGE, LOPSIDED, mode))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqefdg", ">u2", ">f4", ">f2"])
def test_every_real_dtype_in_and_out(dtype):
    array = (IMAGE > 50 if dtype == "?" else IMAGE).astype(dtype)
    expected = blurred(array, 1)
    assert_close(libconv.apply(array, "gaussian:1", dtype=float), expected)
    for _ in range(2):
        result = libconv.apply(array, "gaussian:1")
        assert result.dtype == array.dtype
        rounding = 0.501 if array.dtype.kind != "f" else 100 * np.finfo(dtype).eps + 1e-4
        assert np.abs(result - expected).max() <= rounding


def test_integers_are_clamped():
    assert libconv.apply(np.int8([100, -100, 3]), [2]).tolist() == [127, -128, 6]


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "u2", "i8"])
@pytest.mark.parametrize(
    ("filter", "options", "gives_floats"),
    [
        ("sobel", {}, True),
        ("laplacian", {"abs": True}, True),
        (["log:1", "box:3"], {}, True),
        (np.float32(LOPSIDED - LOPSIDED.mean()), {}, True),
        (np.stack([LOPSIDED, LOPSIDED - LOPSIDED.mean()]), {}, True),
        (LOPSIDED, {}, False),
        ("sharpen", {}, False),
        ("sobel-x", {"bias": 128}, False),
    ],
)
def test_the_edges_of_integers_are_floats(dtype, filter, options, gives_floats):
    array = (IMAGE > 50 if dtype == "?" else IMAGE).astype(dtype)
    plan = libconv.Plan(filter, axes=(0, 1), **options)
    for result in libconv.apply(array, filter, axes=(0, 1), **options), plan(array), plan(array):
        assert result.dtype == ("f4" if gives_floats else dtype)
        if gives_floats:
            assert_close(result, plan(array.astype(float)), 2e-5)
    assert libconv.apply(array, filter, axes=(0, 1), dtype=dtype).dtype == dtype


def test_read_only_mapped_unaligned_and_broadcast_arrays(tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    mapped = np.load(tmp_path / "image.npy", mmap_mode="r")
    unaligned = np.frombuffer(b"\0" + IMAGE.tobytes(), offset=1).reshape(IMAGE.shape)
    rows, flat = np.broadcast_to(IMAGE[0], (5, 31)), np.broadcast_to(3.0, (5, 31))
    for array in IMAGE, mapped, unaligned, rows, flat:
        result = libconv.apply(array, LOPSIDED)
        assert type(result) is np.ndarray
        assert_close(result, correlate(array, LOPSIDED))


@pytest.mark.parametrize("shape", [(0, 5, 5), (2, 0, 5), (2, 5, 0)])
def test_empty_arrays(shape):
    result = libconv.apply(np.zeros(shape, np.uint8), "box:3", axes=(1, 2), dtype="f4")
    assert (result.shape, result.dtype) == (shape, np.float32)


@pytest.mark.parametrize(
    "part",
    [np.s_[:, :, :-1], np.s_[:, :, 1:], np.s_[::-1, ::-1, 1:]],
    ids=["same", "moved", "back"],
)
def test_out_may_overlap_the_input(part):
    bank = RANDOM.normal(size=(4, 3, 3))
    for _ in range(2):
        store = RANDOM.normal(size=(4, 9, 11))
        expected = correlate(store[:, :, :-1], bank, (1, 2))
        libconv.apply(store[:, :, :-1], bank, axes=(1, 2), out=store[part])
        assert_close(store[part], expected)


def test_an_array_that_has_only_dlpack():
    class Foreign:
        def __dlpack__(self, **options):
            return IMAGE.T.__dlpack__(**options)

        def __dlpack_device__(self):
            return IMAGE.__dlpack_device__()

    assert_close(libconv.apply(Foreign(), LOPSIDED), correlate(IMAGE.T, LOPSIDED))


def test_banks_broadcast():
    batch, bank = RANDOM.normal(size=(2, 1, 8, 9)), RANDOM.normal(size=(5, 3, 3))
    assert libconv.apply(batch[0, 0], bank, axes=(-2, -1)).shape == (5, 8, 9)
    result = libconv.apply(batch, [bank, "box:3"], axes=(-2, -1))
    assert_close(result, correlate(correlate(batch, bank, (2, 3)), np.ones((3, 3)) / 9, (2, 3)))
    per_channel = libconv.apply(PHOTO, bank[:3], axes=(0, 1), dtype=float)
    assert_close(per_channel[..., 2], correlate(PHOTO[..., 2], bank[2]))


def test_weights_are_read_at_each_call_and_copied_by_a_plan():
    weights = LOPSIDED.copy()
    plan, first = libconv.Plan(weights), libconv.apply(IMAGE, weights)
    weights *= 2
    assert_close(libconv.apply(IMAGE, weights), 2 * first)
    assert_close(plan(IMAGE), first)
    assert_close(pickle.loads(pickle.dumps(plan))(IMAGE), first)


def test_a_plan_outlives_the_caches():
    plan = libconv.Plan("gaussian:1", memory="64M")
    plan(IMAGE)
    for size in range(70):
        libconv.apply(IMAGE, f"gaussian:1.{size}", memory=(64 << 20) + size + 1, threads=1)
    gc.collect()
    assert_close(plan(IMAGE), blurred(IMAGE, 1))


@pytest.mark.parametrize(("memory", "most_kept"), [(None, 256 << 20), ("16M", 16 << 20)])
def test_the_cache_is_bounded_in_bytes(memory, most_kept):
    """Python's copy of the weights is an eighth of what is allowed for."""
    tracemalloc.start()
    try:
        for _ in range(40):
            weights = np.zeros((401, 401))
            weights[0, 0] = RANDOM.random()
            libconv.apply(IMAGE[:1, :1], weights, memory=memory, backend="serial")
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < most_kept / 8 + 2 * weights.nbytes
    finally:
        tracemalloc.stop()


def test_what_the_benchmarks_use():
    from libconv import _measure

    plan = libconv.Plan("gaussian:1", backend="cpu", algorithm="separable")
    image, out = (_measure.pinned_copy(IMAGE, "cpu") for _ in range(2))
    gc.collect()
    report = _measure.run(plan, image, out)
    assert (report.backend, report.algorithm) == (b"cpu", b"separable")
    assert_close(out, blurred(IMAGE, 1))
    timings, measured = _measure.measure(plan, image, out)
    assert timings.kernel_ms > 0
    assert measured.kernel == report.kernel


def test_missing_data():
    heights = np.full((9, 9), 500, np.int16)
    heights[4, 4] = -9999
    assert np.array_equal(libconv.apply(heights, "gaussian:1", nodata=-9999), heights)
    holed = np.where(heights < 0, np.nan, heights)
    assert_close(libconv.apply(holed, "gaussian:1", missing="fill"), np.full((9, 9), 500.0))
    assert np.isnan(libconv.apply(holed, "box:3")).sum() == 9
    masked = libconv.apply(np.ma.masked_less(heights, 0), "gaussian:1")
    assert masked.dtype == np.int16
    assert np.array_equal(masked.filled(-9999), heights)


@pytest.mark.parametrize("kind", [list, np.array])
def test_regions_may_overhang_and_overlap(kind):
    regions = kind([[-3, -2, 6, 7], [1, 3, 4, 4], [28, 20, 1 << 40, 9]])
    inside = np.zeros(IMAGE.shape, bool)
    inside[:5, :3] = inside[3:7, 1:5] = inside[20:, 28:] = True
    expected = np.where(inside, correlate(IMAGE, LOPSIDED), IMAGE)
    assert_close(libconv.apply(IMAGE, LOPSIDED, region=regions), expected)
    assert_close(libconv.apply(IMAGE.T, LOPSIDED, region=regions, axes=(1, 0)), expected.T)


@pytest.mark.parametrize("mode", MODES)
def test_an_axis_past_two_to_the_24_samples(mode):
    period = np.uint8([3, 0, 0, 9, 30, 0, 6, 1])
    signal = np.tile(period, (1 << 21) + 9)
    result = libconv.apply(signal, [1, 2, 3], mode=mode, border="wrap")
    short = correlate(np.tile(period, 3), [1, 2, 3], mode=mode, border="wrap").astype(np.uint8)
    assert len(result) - len(signal) == len(short) - 24
    assert np.array_equal(result, np.resize(short[:8], len(result)))


def test_region_alpha_and_linear_light():
    expected = IMAGE.copy()
    expected[2:9, 5:8] = correlate(IMAGE, LOPSIDED)[2:9, 5:8]
    assert_close(libconv.apply(np.asfortranarray(IMAGE), LOPSIDED, region=[5, 2, 3, 7]), expected)
    red_beside_clear_green = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 0]]])
    result = libconv.apply(red_beside_clear_green, "box:3", axes=(0, 1), alpha="straight")
    assert result.tolist() == [[[255, 0, 0, 170], [255, 0, 0, 85]]]
    assert libconv.apply(np.uint8([0, 255]), [0.5, 0.5], linear=True)[1] == 188


@pytest.mark.parametrize(
    ("array", "filter", "options", "error", "words"),
    [
        (PHOTO, "gaussian:2", {}, ValueError, r"axes=\(0, 1\).*axes=\(-2, -1\)"),
        (PHOTO, "gaussian:2", {"axes": (0, 1, 2)}, ValueError, "gaussian:2,2,2"),
        (IMAGE, "gaussian:2,2,2", {}, ValueError, "has 3 axes"),
        (IMAGE, np.ones((2, 3, 3)), {}, ValueError, "for a bank"),
        (PHOTO, np.ones((2, 3, 3)), {"axes": (0, 1)}, ValueError, "do not broadcast"),
        (IMAGE, [1, 2], {"axes": (0, 1)}, ValueError, "weights have 1 axes"),
        (IMAGE, "box:3", {"axes": (1, -1)}, ValueError, "different axes"),
        (IMAGE, "gausian:2", {}, ValueError, "gaussian"),
        (IMAGE, "box:3\0 4", {}, ValueError, "null"),
        (IMAGE, [[1, np.nan]], {}, ValueError, "finite"),
        (IMAGE, [], {}, ValueError, "no filter"),
        (IMAGE, [[1j]], {}, TypeError, "real numbers"),
        (IMAGE + 0j, "box:3", {}, TypeError, "ndimage"),
        (np.array([["a"]]), "box:3", {}, TypeError, "real numbers"),
        (IMAGE, "box:3", {"boarder": "zero"}, TypeError, "boarder"),
        (IMAGE, "box:3", {"border": "reflect"}, ValueError, "reflect101"),
        (IMAGE, "box:3", {"mode": "nearest"}, ValueError, "'same', 'valid', 'full'.*`border`"),
        (IMAGE, "box:25", {"mode": "valid"}, ValueError, "leaves nothing"),
        (IMAGE, LOPSIDED, {"anchor": (2, 3)}, ValueError, "start with x"),
        (IMAGE, "box:3", {"region": (31, 0, 2, 2)}, ValueError, "outside"),
        (IMAGE, "box:3", {"region": [(0, 0, 2, 2), (0, -2, 2, 2)]}, ValueError, "outside"),
        (IMAGE, "box:3", {"region": []}, ValueError, "not empty"),
        (IMAGE, "box:3", {"threads": 1 << 32}, ValueError, "threads"),
        (IMAGE, "box:3", {"memory": "much"}, ValueError, "512M"),
        (IMAGE, ["disk:9", "sobel"], {"memory": 100}, MemoryError, "too small"),
        (IMAGE, "sobel-x", {"normalize": True}, ValueError, "sum to zero"),
        (IMAGE, "box:3", {"out": IMAGE.T.copy()}, ValueError, "shape"),
        (IMAGE, "box:3", {"out": np.broadcast_to(0.0, IMAGE.shape)}, ValueError, "read-only"),
        (IMAGE, "box:3", {"out": IMAGE.copy(), "dtype": "f4"}, ValueError, "holds float64"),
    ],
)
def test_bad_calls_name_the_cause(array, filter, options, error, words):
    with pytest.raises(error, match=words):
        libconv.apply(array, filter, **options)


@pytest.mark.slow
def test_an_array_past_two_to_the_31_samples():
    array = np.zeros((33000, 66000), np.uint8)
    array[-1, -1] = array[16500, 5] = 90
    result = libconv.apply(array, "box:3", border="zero")
    assert np.count_nonzero(result) == 13
    assert result[-2, -2] == result[16501, 6] == 10


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("filter", ["sharpen", "gaussian:1"])
def test_an_output_that_passes_the_cache_by_may_start_anywhere(filter, dtype):
    image = RANDOM.random((4200, 2064), dtype)
    top, bottom = (libconv.apply(half, filter) for half in (image[:2110], image[2090:]))
    for shift in 0, 1, 7:
        out = np.full_like(image, -9)
        libconv.apply(image[:, :2055], filter, out=out[:, shift : 2055 + shift], backend="cpu")
        found = out[:, shift : 2050 + shift]
        assert abs(found - np.vstack([top[:2100], bottom[10:]])[:, :2050]).max() < 1e-5
        assert (out[:, :shift] == -9).all() and (out[:, 2055 + shift :] == -9).all()


@pytest.mark.parametrize("side", range(6, 18))
def test_a_loop_on_the_cpu_repeats_its_bits(side):
    """Among these sides, the transform repays its setup only over several runs."""
    random = np.random.default_rng(side)
    image = random.normal(size=(500, 500))
    plan = libconv.Plan(random.normal(size=(side, side)), backend="cpu")
    first = plan(image)
    assert all(np.array_equal(plan(image), first) for _ in range(20))
