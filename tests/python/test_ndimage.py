"""libconv.ndimage beside SciPy, and under SciPy's own tests."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import libconv
import numpy as np
import pytest
import scipy.ndimage
from definition import run_python, scattered
from libconv import ndimage
from libconv.ndimage._scipy import FILTERS

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
DTYPES = ["f8", "f8", "f4", "c16", "c8", "u1", "i1", "u2", ">i2", "u4", "i4", "u8", "i8"]

# These cases of SciPy's pin its integers, which it truncates after each axis and lets wrap.
INTEGER_CASES = [
    r"test_(sobel|prewitt)0[123]\[.*uint",
    r"test_generic_laplace01\[.*int",
    r"test_gaussian_(laplace|gradient_magnitude)0[12]\[.*int32",
    r"test_uniform_filter1d_roundoff_errors",
]
# These pin the last bit of float32 results, which SciPy sums in float64.
FLOAT32_CASES = [r"test_gauss03", r"test_gaussian_(laplace|gradient_magnitude)0[12]\[.*float32"]


def test_scipys_own_tests(tmp_path):
    if np.lib.NumpyVersion(scipy.__version__) >= "1.12.0":
        pytest.importorskip("hypothesis", reason="SciPy's tests need hypothesis")
    folders = Path(libconv.__file__).parent.parent, Path(__file__).parent
    options = "-q", "--tb=no", "-p", "scipy_plugin", "-p", "no:cacheprovider"
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", "scipy.ndimage.tests.test_filters"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode in (0, 1), result.stdout + result.stderr
    outcomes = [line.split(" ", 1) for line in (tmp_path / "outcomes").read_text().splitlines()]
    differs = re.compile("|".join(INTEGER_CASES + FLOAT32_CASES)).match
    assert [case for outcome, case in outcomes if outcome == "failed" and not differs(case)] == []
    assert sum(outcome == "passed" for outcome, _ in outcomes) > 1300


@pytest.mark.parametrize("name", FILTERS)
def test_parameters_are_scipys(name):
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]
        for function in (getattr(ndimage, name), getattr(scipy.ndimage, name))
    )
    has_axes = any(parameter[0] == "axes" for parameter in theirs)
    assert [parameter for parameter in ours if has_axes or parameter[0] != "axes"] == theirs


def random_keywords(name, shape, random):
    parameters = inspect.signature(getattr(scipy.ndimage, name)).parameters
    keywords, count = {"cval": random.choice([0, 0, 2.5])}, len(shape)
    if "axis" in parameters:
        keywords["axis"] = int(random.integers(-count, count))
    if "axes" in parameters and random.integers(2):
        keywords["axes"] = random.permutation(count)[: random.integers(count) + 1].tolist()
        count = len(keywords["axes"])
    is_line = name.endswith("1d")

    def one_or_each(choices, length=count):
        each = [choices[k] for k in random.integers(len(choices), size=length)]
        return each[0] if is_line or random.integers(2) else each

    keywords["mode"] = random.choice(MODES) if "weights" in parameters else one_or_each(MODES)
    if "sigma" in parameters:
        sigmas = [0.4, 1, 1.7] + [0] * (not is_line)
        keywords["sigma"] = one_or_each(sigmas, len(shape) if "magnitude" in name else count)
        keywords["truncate"] = random.uniform(1, 4)
    if "order" in parameters:
        keywords.update(order=one_or_each([0, 0, 1, 2, 3]), radius=one_or_each([None, None, 0, 3]))
    if "origin" in parameters:
        sides = random.integers(1, 6, 1 if is_line else count)
        origins = [int(random.integers(side) - side // 2) for side in sides]
        keywords["origin"] = origins[0] if is_line else origins
        if "size" in parameters:
            keywords["size"] = int(sides[0]) if is_line else sides.tolist()
        else:
            order = np.argsort(keywords["axes"]) if count < len(shape) else slice(None)
            keywords["weights"] = random.normal(size=sides[order])
    return keywords


@pytest.mark.parametrize("name", FILTERS)
def test_random_calls_beside_scipy(name):
    random = np.random.default_rng(list(name.encode()))
    for _ in range(120):
        shape = random.integers(1, 8, random.integers(1, 6))
        dtype, keywords = np.dtype(random.choice(DTYPES)), random_keywords(name, shape, random)
        samples = random.uniform(0, 100, shape)
        if dtype.kind == "c":
            samples = samples + 1j * random.uniform(0, 100, shape)
            keywords["cval"] *= 1 - 2j
            if "weights" in keywords and random.integers(2):
                keywords["weights"] = keywords["weights"] + 1j * keywords["weights"] ** 2
        array = scattered(samples.astype(dtype), random)
        expected = getattr(scipy.ndimage, name)(array.astype(samples.dtype), **keywords)
        output = [None, dtype, array][random.integers(3)]
        actual = getattr(ndimage, name)(array, output=output, **keywords)
        assert actual.dtype.name == dtype.name
        assert actual is array or output is not array
        precision = 1e-11 if np.result_type(dtype, "f4").char in "dD" else 2e-5
        bound = precision * max(np.abs(expected).max(), 1000)
        if dtype.kind in "iu":
            expected, bound = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), bound + 0.5
        elif dtype.kind == "c" and "magnitude" in name:  # Rounding may choose the other root.
            actual, expected, bound = actual**2, expected**2, 100 * bound
        assert np.abs(actual - expected).max() <= bound, (shape, dtype, keywords)


@pytest.mark.parametrize("mode", MODES)
def test_lines_longer_than_a_side_may_be(mode):
    signals = np.random.default_rng(1).normal(size=(2, 3000))
    for name, size in ("uniform_filter1d", 9000), ("gaussian_filter", (0.5, 600)):
        ours, theirs = (
            getattr(m, name)(signals, size, mode=mode) for m in (ndimage, scipy.ndimage)
        )
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_border_of_nan(dtype):
    image = np.random.default_rng(1).normal(size=(20, 30)).astype(dtype)
    for name, size in ("gaussian_filter", 1), ("correlate", np.ones((3, 2))):
        ours, theirs = (
            getattr(module, name)(image, size, mode="constant", cval=np.nan)
            for module in (ndimage, scipy.ndimage)
        )
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def test_integers_are_rounded_once_and_clamped():
    assert ndimage.uniform_filter(np.uint8([0, 2, 0]), 3).tolist() == [1, 1, 1]
    assert ndimage.sobel(np.uint8([[200, 0, 0, 200]])).tolist() == [[0, 0, 255, 255]]
    assert ndimage.gaussian_filter([2.6, -1, 300], 0, output=np.uint8).tolist() == [3, 0, 255]


@pytest.mark.parametrize("shape", [(30,), (9, 11), (5, 6, 7)])
def test_booleans_are_scipys(shape):
    random = np.random.default_rng(1)
    mask, weights = random.random(shape) < 0.8, random.integers(-2, 3, (3,) * len(shape))
    calls = {"sobel": 0, "prewitt": -1, "laplace": None, "convolve": weights, "uniform_filter": 3}
    for name, argument in calls.items():
        ours, theirs = (getattr(m, name)(mask, argument) for m in (ndimage, scipy.ndimage))
        assert ours.dtype == bool
        assert np.array_equal(ours, theirs.view(np.uint8) != 0), name


def test_arrays_with_no_axes():
    assert ndimage.gaussian_filter(3.0, 1) == 3
    assert ndimage.correlate(3.0, 2.0) == 6


def test_scipy_is_never_imported():
    program = "import libconv, sys; libconv.ndimage.sobel([[1j]]); print('scipy' in sys.modules)"
    assert run_python(program) == "False\n"


@pytest.mark.parametrize("mode", ["reflect", "constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize("length", [1, 2, 3, 8])
def test_lines_far_longer_than_their_axis(mode, length):
    array = np.random.default_rng(length).normal(5, 1, (length, 50, length + 1))
    lopsided = np.random.default_rng(0).normal(size=40)
    for name, arguments, keywords in [
        ("gaussian_filter", [4], {"order": (1, 0, 2)}),
        ("gaussian_laplace", [4], {}),
        ("gaussian_gradient_magnitude", [4], {}),
        ("uniform_filter", [30], {"origin": -7}),
        ("correlate1d", [lopsided], {"axis": 0, "origin": 11}),
    ]:
        ours, theirs = (
            getattr(module, name)(array, *arguments, mode=mode, cval=2.5, **keywords)
            for module in (libconv.ndimage, scipy.ndimage)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-12, err_msg=name)
