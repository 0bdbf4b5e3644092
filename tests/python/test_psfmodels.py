"""The microscopes' PSFs against psfmodels' scalar model, whose lengths are in microns."""

import libconv
import numpy as np
import pytest

psfmodels = pytest.importorskip("psfmodels")

PLANES, SIDE = 17, 31


def image_of_a_point(name, pixel, step):
    point = np.pad([[[1.0]]], [[PLANES // 2], [SIDE // 2], [SIDE // 2]])
    spacing = f"{pixel},{pixel},{step}um"
    image = libconv.apply(point, name, spacing=spacing, flip=True, border="zero", backend="cpu")
    return image / image.max()


@pytest.mark.parametrize(
    ("na", "immersion", "sample", "depth", "pixel", "step"),
    [
        (1.4, 1.515, 1.515, 0, 0.065, 0.2),
        (0.75, 1, 1, 0, 0.16, 0.5),
        (1.25, 1.515, 1.333, 10, 0.065, 0.2),
        (1.1, 1.333, 1.45, 30, 0.1, 0.3),
    ],
)
def test_widefield(na, immersion, sample, depth, pixel, step):
    optics = {"NA": na, "wvl": 0.52, "ni": immersion, "ni0": immersion, "ns": sample, "pz": depth}
    optics |= {"dxy": pixel, "model": "scalar"}
    tried = depth + np.arange(-2, 2, 0.001)
    focus = tried[psfmodels.make_psf(tried, 3, oversample_factor=1, **optics)[:, 1, 1].argmax()]
    planes = focus + step * (np.arange(PLANES) - PLANES // 2)
    expected = psfmodels.make_psf(planes, SIDE, oversample_factor=9, **optics)
    name = f"widefield:{na},520nm,immersion={immersion},sample={sample},depth={depth}um"
    np.testing.assert_allclose(image_of_a_point(name, pixel, step), expected, atol=2e-3)


@pytest.mark.parametrize("pinhole", [0.5, 1, 2])
def test_confocal(pinhole):
    """The judge draws its pinhole in pixels, so they are small."""
    optics = {"NA": 1.4, "ex_wvl": 0.488, "em_wvl": 0.52, "ns": 1.515, "model": "scalar"}
    wide = psfmodels.confocal_psf(
        PLANES, SIDE + 40, pinhole_au=pinhole, dxy=0.03, dz=0.15, **optics
    )
    name = f"confocal:na=1.4,wavelength=520nm,immersion=oil,excitation=488nm,pinhole={pinhole}"
    found = image_of_a_point(name, 0.03, 0.15)
    np.testing.assert_allclose(found, wide[:, 20:-20, 20:-20] / wide.max(), atol=5e-3)
