"""PSFs from the optics, against their integrals in SciPy and against astropy.

tests/python/test_psfmodels.py holds the microscopes to an outside model.
"""

import numpy as np
import pytest
from filtering import weights_of
from scipy import optimize, signal, special
from support import conv

pytestmark = pytest.mark.usefixtures("in_empty_folder")

OIL = "na=1.4,wavelength=520nm,immersion=1.515"
STACK = "65nm,65nm,200nm"


def psf(name, spacing):
    conv("filters", name, "--spacing", spacing, "-o", "psf.npy")
    return np.load("psf.npy")


def middle(weights, *reach):
    return weights[
        tuple(slice(n // 2 - r, n // 2 + r + 1) for n, r in zip(weights.shape, reach, strict=True))
    ]


def airy(r, wavelength):
    v = 2 * np.pi * 1.4 * np.maximum(r, 1e-9) / wavelength
    return (special.j1(v) / v) ** 2


def assert_proportional(found, expected, tolerance):
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=tolerance)


@pytest.mark.parametrize("pixel", [(0.065, 0.065), (0.3, 0.11)])
def test_the_focal_plane_is_airys_over_each_pixel(pixel):
    found = psf(f"widefield:{OIL}", "{}um,{}um".format(*pixel))
    assert found.ndim == 2 and found.sum() == pytest.approx(1)
    places = (np.arange(11 * 60) + 0.5) / 60 - 5.5
    fine = airy(np.hypot(places * pixel[0], places[:, None] * pixel[1]), 0.52)
    assert_proportional(middle(found, 5, 5), fine.reshape(11, 60, 11, 60).sum((1, 3)), 1e-4)


@pytest.mark.parametrize(("sample", "depth"), [(1.515, 0), (1.333, 5), (1.333, 0.1), (1.6, 20)])
def test_a_stack_is_the_diffraction_integral(sample, depth):
    found = psf(f"widefield:{OIL},sample={sample},depth={depth}um", "65nm,65nm,400nm")
    s = (np.arange(8000) + 0.5) / 8000 * 1.4
    k = 2 * np.pi / 0.52

    def waves(z):
        path = depth * np.sqrt(sample**2 - s**2 + 0j) - np.outer(z, np.sqrt(1.515**2 - s**2))
        return np.exp(1j * k * path) * s

    def darkness(z):
        return -np.abs(waves(z).sum(1))

    tried = depth * 1.515 / sample + np.arange(-3, 1, 0.1)
    near = tried[darkness(tried).argmin()]
    focus = optimize.minimize_scalar(lambda z: darkness(z)[0], (near - 0.1, near, near + 0.1)).x
    nodes, shares = np.polynomial.legendre.leggauss(3)
    r = 0.065 * np.hypot(np.arange(8)[:, None, None] + nodes / 2, nodes[:, None] / 2)
    light = np.abs(waves(focus + 0.4 * np.arange(-6, 7)) @ special.j0(k * np.outer(s, r))) ** 2
    expected = light.reshape(13, 8, 3, 3) @ shares @ shares
    assert_proportional(middle(found, 6, 0, 7)[:, 0, 7:], expected, 1e-3)


@pytest.mark.parametrize("pinhole", [0.3, 1, 3])
def test_a_confocal_plane_is_the_laser_times_what_passes_the_pinhole(pinhole):
    found = psf(f"confocal:{OIL},excitation=488nm,pinhole={pinhole}", "55nm")
    r = 0.005 * np.hypot(*np.mgrid[-220:221, -220:221])
    disk = np.clip((pinhole * 0.6098 * 0.52 / 1.4 - r) / 0.005 + 0.5, 0, 1)
    fine = airy(r, 0.488) * signal.fftconvolve(airy(r, 0.52), disk, "same")
    expected = middle(fine, 60, 60).reshape(11, 11, 11, 11).sum((1, 3))
    assert_proportional(middle(found, 5, 5), expected, 1e-3)


@pytest.mark.parametrize(("fwhm", "beta"), [(1.5, 2.5), (4, 4.765), (3, 1.2)])
def test_stars_are_astropys(fwhm, beta):
    models = pytest.importorskip("astropy.modeling.models")
    gamma = fwhm / 2 / np.sqrt(2 ** (1 / beta) - 1)
    for name, model in {
        f"moffat:{fwhm},{beta}": models.Moffat2D(gamma=gamma, alpha=beta),
        f"airy:{fwhm}": models.AiryDisk2D(radius=fwhm * 1.21967 / 1.028994),
    }.items():
        found = weights_of(name)
        assert model(fwhm / 2, 0) == pytest.approx(0.5, 1e-5)
        assert found.sum() == pytest.approx(1)
        assert_proportional(found, model(*np.indices(found.shape) - len(found) // 2), 1e-5)


@pytest.mark.parametrize(
    ("name", "spacing", "cause"),
    [
        ("widefield:na=1.4,wavelength=520nm,immersion=water", STACK, "must be under"),
        ("widefield:na=1.4,wavelength=520nm", STACK, "immersion="),
        ("widefield:na=0,wavelength=520nm", STACK, "aperture"),
        ("widefield:na=0,8,wavelength=520nm", STACK, "write a point"),
        ("widefield:na=0.8", STACK, "wavelength= is missing"),
        ("widefield:na=0.8,wavelength=520", STACK, "needs a unit"),
        ("widefield:na=0.8,wavelength=-520nm", STACK, "wavelength must"),
        (f"widefield:{OIL},sample=0.9", STACK, "refractive index"),
        (f"widefield:{OIL},depth=-1um", STACK, "depth"),
        (f"widefield:{OIL},pinhole=1", STACK, "takes no pinhole="),
        (f"widefield:{OIL}", "1arcsec", "in degrees"),
        (f"widefield:{OIL}", "1nm,1nm,1nm", "over the limit"),
        (f"widefield:{OIL},sample=1.33,depth=9mm", STACK, "too widely"),
        (f"confocal:{OIL},pinhole=9", "1m,1m,2nm", "too widely"),
        (f"confocal:{OIL},pinhole=0", STACK, "Airy units"),
        (f"confocal:{OIL},pinhole=50um", STACK, "Airy units"),
        (f"confocal:{OIL},pinhole=1,2", STACK, "write a point"),
        (f"confocal:{OIL},excitation=561nm", STACK, "shorter"),
        ("moffat:3,1", STACK, "BETA"),
        ("airy:0", STACK, "above 0"),
        ("airy:1000", STACK, "over the limit"),
    ],
)
def test_what_cannot_be_is_refused(name, spacing, cause):
    result = conv("filters", name, "--spacing", spacing, status=None)
    assert result.returncode in (1, 2) and cause in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("name", "spacing", "note"),
    [
        (f"widefield:{OIL}", STACK, ""),
        (f"confocal:{OIL},excitation=488nm", STACK, ""),
        (f"widefield:{OIL}", "300nm", "pixels are 0.3um apart"),
        (f"widefield:{OIL}", "100nm,100nm,1um", "planes are 1um apart"),
        (f"widefield:{OIL}", "30m,30m,1m", "too coarsely"),
        (f"widefield:{OIL},sample=1.33", STACK, "depth="),
        (f"confocal:{OIL}", STACK, "excitation="),
        ("widefield:na=0.8,wavelength=520nm", "0.2um,0.2um,0.5um", "in air"),
    ],
)
def test_notes(name, spacing, note):
    said = conv("filters", name, "--spacing", spacing, "-o", "psf.npy").stderr
    assert note in said if note else not said
