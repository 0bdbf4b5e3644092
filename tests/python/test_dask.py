"""Dask's arrays: no seams, and a cluster of processes from Zarr to Zarr."""

import libconv
import numpy as np
import pytest
from definition import assert_close, correlate, random_call

da = pytest.importorskip("dask.array")

RANDOM = np.random.default_rng(1)
IMAGE = RANDOM.uniform(0, 100, (23, 31))
PHOTO = RANDOM.integers(256, size=(20, 27, 4), dtype=np.uint8)
LOPSIDED = RANDOM.uniform(0, 1, (3, 4))


def computed(lazy):
    result = lazy.compute(scheduler="synchronous")
    assert (result.shape, result.dtype) == (lazy.shape, lazy.dtype)
    return result


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_have_no_seams(seed):
    random = np.random.default_rng(seed)
    for _ in range(30):
        array, weights, options = random_call(random, most_ndim=3, longest=14)
        chunks = tuple(int(random.integers(2, 7)) for _ in array.shape)
        steps = random.integers(1, 4, len(options["axes"])).tolist()
        expected = correlate(array, weights, **options)
        for axis, step in zip(options["axes"], steps[::-1], strict=True):
            axis -= array.ndim
            expected = expected.take(range(0, expected.shape[axis], step), axis)
        lazy = libconv.apply(da.from_array(array, chunks), weights, step=steps, **options)
        assert_close(computed(lazy), expected)


@pytest.mark.parametrize(
    ("array", "filter", "options"),
    [
        (IMAGE, ["gaussian:1", LOPSIDED, "sobel"], {"border": "reflect101"}),
        (IMAGE, [LOPSIDED, "box:3"], {"border": "wrap"}),
        (IMAGE, [LOPSIDED, "box:3"], {"border": "wrap", "mode": "full"}),
        (IMAGE, [LOPSIDED, "box:3"], {"border": 7, "mode": "full"}),
        (IMAGE, [LOPSIDED, "box:3"], {"mode": "valid"}),
        (IMAGE, LOPSIDED, {"region": (6, 4, 11, 9), "bias": 5}),
        (IMAGE, LOPSIDED, {"region": (0, 0, 11, 9), "border": "wrap"}),
        (IMAGE, LOPSIDED, {"region": [(-2, -3, 9, 9), (25, 15, 99, 99)], "border": "wrap"}),
        (np.where(IMAGE < 20, np.nan, IMAGE), "gaussian:1", {"missing": "keep"}),
        (PHOTO, "box:5", {"axes": (0, 1), "alpha": "straight", "dtype": "f8"}),
    ],
)
def test_blocks_give_what_the_whole_gives(array, filter, options):
    lazy = libconv.apply(da.from_array(array, (7, 6, 2)[: array.ndim]), filter, **options)
    assert_close(computed(lazy), libconv.apply(array, filter, **options))


def test_nothing_runs_until_asked_and_calls_are_told_apart():
    def fail(block):
        raise AssertionError("computed")

    unread = da.from_array(IMAGE, 8).map_blocks(fail, meta=IMAGE[:0, :0])
    calls = [(LOPSIDED, "edge"), (2 * LOPSIDED, "edge"), (LOPSIDED, "zero"), ("box:3", "edge")]
    assert len({libconv.apply(unread, f, border=border).name for f, border in calls}) == 4
    with pytest.raises(ValueError, match="leaves nothing"):
        libconv.apply(unread, "box:25", mode="valid")


@pytest.mark.parametrize(
    "function",
    [
        lambda a: libconv.apply(a, "sobel-x", axes=(0, 1)),
        lambda a: libconv.deconvolve(a, np.stack([LOPSIDED] * 4), 2, axes=(0, 1)),
        lambda a: libconv.ndimage.gaussian_filter(a, (1, 0.5, 3), output=float),
        lambda a: libconv.ndimage.laplace(a, "i2", ["wrap", "mirror", "constant"]),
        lambda a: libconv.ndimage.convolve(a, 1j * LOPSIDED, origin=(1, -2), axes=(0, 1)),
    ],
)
@pytest.mark.parametrize("array", [PHOTO, np.ma.masked_less(PHOTO, 5)], ids=["bare", "masked"])
def test_every_function_is_lazy(function, array):
    result, expected = computed(function(da.from_array(array, (7, 2, 3)))), function(array)
    assert (type(result), result.dtype) == (type(expected), expected.dtype)
    assert_close(np.ma.filled(result, -1), np.ma.filled(expected, -1), 1e-6)


def threads_for_many_blocks():
    from libconv import _dask

    return _dask.threads_per_block(1), _dask.threads_per_block(100)


def test_zarr_to_zarr_on_two_worker_processes(tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    volume = RANDOM.uniform(0, 100, (24, 60, 70)).astype(np.float32)
    da.from_array(volume, (12, 20, 35)).to_zarr(tmp_path / "in.zarr")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=3,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )
    with cluster, distributed.Client(cluster) as client:
        lazy = libconv.apply(da.from_zarr(tmp_path / "in.zarr"), "gaussian:2,2,1", border="wrap")
        lazy.to_zarr(tmp_path / "out.zarr")
        assert client.submit(threads_for_many_blocks).result(60) == (3, 1)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(tasks) == 2
    assert min(tasks.values()) > 0
    expected = libconv.apply(volume, "gaussian:2,2,1", border="wrap")
    assert_close(zarr.open(tmp_path / "out.zarr")[:], expected, 1e-5)
