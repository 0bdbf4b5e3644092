"""The names that libconv.ndimage hands to SciPy, and our filters in SciPy's place."""

import pickle
import sys
import types

import numpy as np
import pytest
import scipy.ndimage
from definition import assert_close, run_python
from libconv import ndimage
from libconv._job import Job

IMAGE = np.random.default_rng(1).uniform(0, 1, (30, 40))


def is_ours(uniform_filter):
    """We round two thirds, and SciPy truncates."""
    return uniform_filter(np.uint8([0, 2, 0]), 3)[1] == 1


def test_every_name_of_scipys():
    names = {}
    exec("from libconv.ndimage import *", names)
    assert set(scipy.ndimage.__all__) <= names.keys() & set(dir(ndimage))
    assert is_ours(names["uniform_filter"])
    median_filter = pickle.loads(pickle.dumps(names["median_filter"]))
    assert_close(median_filter(IMAGE, size=3), scipy.ndimage.median_filter(IMAGE, 3))
    with pytest.raises(AttributeError, match=r"'blur', nor has scipy\.ndimage"):
        ndimage.blur(IMAGE)


def test_without_scipy_the_error_names_it():
    program = """if True:
        import sys
        sys.modules["scipy"] = sys.modules["cupyx"] = None
        from libconv.ndimage import *
        from libconv import ndimage
        try:
            ndimage.label
        except AttributeError as error:
            print(sobel([0, 1]), error)"""
    assert (
        run_python(program) == "[1 1] libconv.ndimage has no 'label', and SciPy is not installed\n"
    )


def test_modules_of_before_and_within_are_changed_and_restored(monkeypatch):
    def load(name):
        module = types.ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        exec("from scipy.ndimage import uniform_filter as mean", vars(module))
        return module

    before, originals = load("before"), dict(vars(scipy.ndimage))
    with pytest.raises(LookupError), ndimage.in_place_of_scipy():
        with ndimage.in_place_of_scipy():
            within, held = load("within"), scipy.ndimage.uniform_filter
        assert all(map(is_ours, [before.mean, within.mean, held, pickle.loads(pickle.dumps(held))]))
        raise LookupError
    assert vars(scipy.ndimage) == originals
    assert before.mean is within.mean is scipy.ndimage.uniform_filter
    assert not is_ours(held)


def test_what_scipy_would_serve_or_raise_stays_so():
    masked = np.ma.masked_less(IMAGE, 0.1)

    def calls():
        with pytest.raises(RuntimeError, match="boundary mode"):
            scipy.ndimage.sobel(IMAGE, mode="edge")
        return [
            scipy.ndimage.correlate1d(input=IMAGE, weights=[1, np.inf]),
            scipy.ndimage.gaussian_filter(masked, 1),
            scipy.ndimage.sobel(np.uint8(255 * IMAGE)),
            scipy.ndimage.gaussian_filter(IMAGE, 1, output=masked.copy()),
            scipy.ndimage.gaussian_filter1d(IMAGE.tolist(), -1, radius=2),
        ]

    with ndimage.in_place_of_scipy():
        results = calls()
    for result, expected in zip(results, calls(), strict=True):
        assert type(result) is type(expected)
        np.testing.assert_allclose(np.ma.filled(result), np.ma.filled(expected))


@pytest.mark.parametrize(
    ("module", "name", "arguments"),
    [
        ("filters", "gaussian", [2]),
        ("filters", "sobel", []),
        ("filters", "threshold_local", [5, "mean"]),
        ("feature", "corner_harris", []),
        ("transform", "resize", [(10, 10), 1, "reflect", 0, True, False, True]),
    ],
)
def test_scikit_image_calls_ours(monkeypatch, module, name, arguments):
    function, reached = getattr(pytest.importorskip(f"skimage.{module}"), name), []
    expected, run = function(IMAGE, *arguments), Job.run

    def counted(*arguments, **keywords):
        reached.append(run(*arguments, **keywords))
        return reached[-1]

    monkeypatch.setattr(Job, "run", counted)
    with ndimage.in_place_of_scipy():
        assert_close(function(IMAGE, *arguments), expected)
    assert reached
