"""Runs the docs' Python examples, and both sides of their table of other libraries' calls."""

import re
from pathlib import Path

import libconv
import numpy as np
import pytest
import scipy.ndimage
from definition import assert_close

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/python.md").read_text()
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.M | re.S)
TRANSLATIONS = re.findall(r"^\| `([\w.]+)(\(.*\))` \| `(apply\(.*?\))`", PAGE, re.M)


def test_the_readme_example():
    (example,) = EXAMPLE.findall((ROOT / "README.md").read_text())
    names = {}
    exec(example, names)
    expected = scipy.ndimage.gaussian_filter(names["stack"], (1, 2, 2), mode="nearest")
    assert np.abs(names["smooth"] - expected).max() < 1e-5


def test_examples():
    first, *others = EXAMPLE.findall(PAGE)
    names = {}
    exec(first, names)
    expected = scipy.ndimage.gaussian_filter(names["photo"] / 1, (2, 2, 0), mode="nearest")
    for name in "soft", "same":
        assert np.abs(names[name] - expected).max() < 0.51
    for example in others:
        exec(example, names)


@pytest.mark.parametrize(("function", "arguments", "ours"), TRANSLATIONS)
def test_translations(function, arguments, ours):
    module, _, name = function.rpartition(".")
    random = np.random.default_rng(1)
    names = {"theirs": getattr(pytest.importorskip(module), name), "apply": libconv.apply}
    names.update(a=random.normal(size=(20, 30)), k=random.uniform(size=(3, 5)))
    if module.startswith("astropy"):
        names["a"][5, 5] = np.nan
    if module.startswith("torch"):
        tensor = pytest.importorskip("torch").tensor
        names["t"] = tensor(random.normal(size=(2, 3, 20, 30)))
        names["w"] = tensor(random.normal(size=(3, 1, 3, 5)))
    assert_close(eval(ours, names), np.asarray(eval("theirs" + arguments, names)))


def test_a_nan_reaches_only_its_taps():
    signal = np.where(np.arange(9) == 3, np.nan, 1)
    assert np.flatnonzero(np.isnan(libconv.ndimage.sobel(signal))).tolist() == [2, 4]
    assert np.flatnonzero(np.isnan(libconv.ndimage.uniform_filter(signal))).tolist() == [2, 3, 4]
