"""Lengths with units, and arguments with names."""

import numpy as np
import pytest
from support import conv

STACK = "100nm,50nm,0.2um"


def printed(name, spacing=STACK, status=0):
    return conv("filters", name, *(["--spacing", spacing] if spacing else []), status=status)


def weights(name, spacing=STACK):
    return np.loadtxt(printed(name, spacing).stdout.splitlines(), ndmin=2)


@pytest.mark.parametrize(
    ("name", "spacing", "in_pixels"),
    [
        ("gaussian:0.1um", STACK, "gaussian:1,2"),
        ("gaussian:0.1um,0.1um,0.1um", STACK, "gaussian:1,2,0.5"),
        ("gaussian:2px,0,0.1um", STACK, "gaussian:2,0,0.5"),
        ("gaussian:fwhm=6arcsec", "2arcsec", f"gaussian:{3 / np.sqrt(8 * np.log(2))}"),
        ("gaussian:0.05arcmin", "0.001deg", "gaussian:5/6"),
        ("gaussian-xy:0.1um", STACK, "gaussian-xy:1,2"),
        ("box:90m", "30m", "box:3"),
        ("box:0.1km", "30m,20m", "box:3,5"),
        ("disk:0.3um", "0.1um", "disk:3"),
        ("disk:0.5um", "0.10000000149um", "disk:5"),
        ("motion:0.9mm,30deg", "100um", "motion:9,30"),
        ("motion:0.5um,90", STACK, "motion:10,90"),
        ("unsharp:0.1um,0.8", STACK, "unsharp:1,2,0.8"),
        ("highpass:0.1um", STACK, "highpass:1,2"),
        ("dog:0.1um,0.2um", STACK, "dog:1,2,2,4"),
        ("log:0.1um", STACK, "log:1,2"),
        ("gradient:0.1um", STACK, "gradient:1,2"),
        ("gabor:0.2um,0.8um,30,90", "0.1um", "gabor:2,8,30,90"),
        ("airy:1.2arcsec", "400mas", "airy:3"),
        ("moffat:fwhm=1.2arcsec,beta=4", "0.4arcsec", "moffat:3,4"),
        ("unsharp:amount=0.8,sigma=1,2", None, "unsharp:1,2,0.8"),
        ("motion:ANGLE = 30; length = 9", None, "motion:9,30"),
        ("dog:b=2 a=1", None, "dog:1,2"),
        ("dog:fwhm=2.35482004503,4.70964009006", None, "dog:1,2"),
    ],
)
def test_lengths_come_to_pixels(name, spacing, in_pixels):
    np.testing.assert_allclose(weights(name, spacing), weights(in_pixels), rtol=1e-6, atol=1e-12)


def test_shapes_are_true_on_pixels_that_are_not_square():
    y, x = np.mgrid[-6:7, -3:4]
    np.testing.assert_array_equal(weights("disk:0.3um") > 0, np.hypot(2 * x, y) <= 6)
    streak = weights("motion:4um,45")
    assert streak.shape == (57, 29) and streak[0, -1] > 0


@pytest.mark.parametrize(
    "length",
    ["0.3\u00b5m", "0.3\u03bcm", "0.3 um", "0.3\u00a0Microns", "300nm", "3e-7m", "3/10um", ".3UM"],
)
def test_a_length_as_people_type_it(length):
    assert weights(f"box:{length}").shape == (6, 3)


@pytest.mark.parametrize(
    "spacing",
    ["100,50,200nm", "0.1 um, 0.05 um", "100x50nm", "100nm \u00d7 50nm", "0.1 0.05 0.2 micron"],
)
def test_a_spacing_as_people_type_it(spacing):
    assert weights("box:0.3um", spacing).shape == (6, 3)


@pytest.mark.parametrize(
    ("name", "spacing", "cause"),
    [
        ("gaussian:0.3um", None, "--spacing 0.1um,0.1um"),
        ("gaussian:1um,1um,1um", "0.5um", "along z"),
        ("box:90m", "1arcsec", "the spacing along x is in degrees"),
        ("box:9arcsec", "30m", "the spacing along x is in metres"),
        ("gaussian:3parsec", STACK, "'parsec' is no unit"),
        ("gaussian:1km", STACK, "over the limit"),
        ("gaussian:radius=2", None, "it takes sigma="),
        ("motion:length=9,length=3", None, "given twice"),
        ("motion:9,30um", STACK, "an angle in degrees"),
        ("unsharp:2,1um", STACK, "without a unit"),
        ("box:3", "0.1,0.1", "needs a unit"),
        ("box:3", "1,5um", "decimals follow a point"),
        ("box:3", "0um", "above 0"),
        ("box:3", "1um,1um,1um,1um", "no spacing"),
    ],
)
def test_a_mistake_says_what_to_give(name, spacing, cause):
    result = printed(name, spacing, status=None)
    assert result.returncode in (1, 2) and cause in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("name", "note"),
    [
        *[(name, "identity") for name in ("gaussian:0.1", "gaussian:5nm", "box:60nm", "disk:0.5")],
        ("gaussian:0.3,0.3,0.5um", "taken in pixels"),
        ("gaussian:0,3um", "decimals"),
        *[(name, "") for name in ("gaussian:0", "box:1", "gaussian:0.1um,0.1um,0", "box:1,3")],
    ],
)
def test_a_likely_slip_gets_a_note(name, note):
    said = printed(name).stderr
    assert note in said if note else not said
