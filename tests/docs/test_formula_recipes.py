"""The recipes of docs/formulas.md, run as they are written and judged by other libraries."""

import re
import runpy

import numpy as np
import pytest
from image_files import read_image, require_format
from scipy import ndimage
from support import ROOT

DRAWING = runpy.run_path(str(ROOT / "scripts/draw_formulas.py"))
INSIDE = np.s_[12:-12, 12:-12]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    require_format("png", "tif")
    folder = tmp_path_factory.mktemp("recipes")
    DRAWING["run_recipes"](folder)
    return lambda name: read_image(folder / name).astype(float)


def test_flat_field(read):
    blurred = ndimage.gaussian_filter(read("scan.png"), 50, mode="nearest")
    np.testing.assert_allclose(read("flat.tif"), read("scan.png") / blurred, rtol=1e-3)


def test_sauvola(read):
    threshold = pytest.importorskip("skimage.filters").threshold_sauvola
    page = read("scan.png")
    expected = 255 * (page > threshold(page, 25, k=0.2, r=128))
    assert 0.02 < (expected == 0).mean() < 0.3
    assert (read("ink.png") != expected)[INSIDE].mean() < 1e-4


@pytest.mark.parametrize(("source", "result"), [("cells.png", "ridges"), ("stack.tif", "vessels")])
def test_vessels(read, source, result):
    image = read(source)
    units = np.eye(image.ndim, dtype=int)
    hessian = [
        [ndimage.gaussian_filter(image, 2, order=i + j, mode="nearest") for i in units]
        for j in units
    ]
    across = np.linalg.eigvalsh(np.moveaxis(hessian, (0, 1), (-2, -1)))[..., :-1]
    expected = np.prod(np.maximum(-across, 0), -1)
    actual = read(f"{result}.tif") ** (image.ndim - 1)
    np.testing.assert_allclose(actual, expected, atol=1e-3 * expected.max())


def test_template_matching(read):
    match = pytest.importorskip("skimage.feature").match_template
    patch, found = read("patch.png"), read("matches.tif")
    assert np.unravel_index(found.argmax(), found.shape) == DRAWING["PATCH_CENTRE"]
    expected = match(read("cells.png"), patch, pad_input=True) * patch.std() / patch.mean()
    np.testing.assert_allclose(found[INSIDE], expected[INSIDE], atol=1e-4)


def test_slope_and_hillshade(read):
    """By Horn's gradient and the usual angles: the sun stands at 315 degrees, 45 degrees high."""
    south, east = (ndimage.sobel(read("heights.tif"), k, mode="nearest") / 240 for k in (0, 1))
    slope, aspect = np.arctan(np.hypot(east, south)), np.arctan2(-east, south)
    np.testing.assert_allclose(read("slope.tif"), np.degrees(slope), atol=1e-3)
    shade = (np.cos(slope) + np.sin(slope) * np.cos(np.radians(315) - aspect)) / np.sqrt(2)
    np.testing.assert_allclose(read("shade.tif"), 255 * shade.clip(0), atol=0.6)


def test_pyramid(read):
    for finer, coarser in ("scan.png", "half.png"), ("half.png", "quarter.png"):
        expected = ndimage.gaussian_filter(read(finer), 1, mode="nearest")[::2, ::2]
        np.testing.assert_allclose(read(coarser), expected, atol=0.51)


def test_the_loss_leads_towards_the_target():
    torch, libconv = pytest.importorskip("torch"), pytest.importorskip("libconv")
    (recipe,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formulas.md").read_text(), re.S)
    target, start = torch.rand(2, 2, 3, 24, 24, generator=torch.Generator().manual_seed(1))
    names = {"libconv": libconv, "prediction": start.requires_grad_(), "target": target}
    exec(recipe, names)
    before = names["errors"](x=start, y=target).mean()
    change = names["errors"](x=start - start.grad, y=target).mean() - before
    assert change.item() == pytest.approx(-start.grad.square().sum().item(), rel=0.05)
