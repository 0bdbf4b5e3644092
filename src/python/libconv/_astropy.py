"""astropy's Quantity, Masked, the columns of tables, and NDData, of which CCDData is one."""

import copy
import warnings
from typing import Any

import numpy as np
from astropy.units import Quantity
from astropy.utils.masked import Masked

from ._geometry import Placement
from ._wrappers import Wrapper


class QuantityWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self.samples, self.unit = array.view(np.ndarray), array.unit

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        if self.unit is None:
            return result
        return Quantity(result, self.unit, result.dtype, copy=False, subok=True)


class MaskedWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self.inherit(array.unmasked)
        self.holds_mask, self.mask = True, array.mask

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        return Masked(self._inner.wrap(result, None, place), mask)


class ColumnWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._array = array
        self.inherit(array.data)
        self.unit = array.unit

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        samples = self._inner.wrap(result, mask, place)
        if place.averaged:
            return samples
        column = self._array.copy(data=samples)
        column.unit = self.unit
        return column


class NDDataWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._array = array
        self.inherit(array.data)
        self.holds_mask, self.unit = True, array.unit
        if array.mask is not None:
            mask = np.asarray(array.mask, bool)
            self.mask = mask if self.mask is None else mask | self.mask

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        array = self._array
        if place.averaged:
            return np.ma.MaskedArray(result, mask) if np.any(mask) else result
        unit = self.unit if self.unit is not None or array.unit is None else ""
        known = {"mask": mask, "unit": unit, "meta": copy.copy(array.meta)}
        if result.shape == self.samples.shape:
            known["wcs"] = array.wcs
            if getattr(array, "flags", None) is not None:
                known["flags"] = copy.deepcopy(array.flags)
        elif not place.is_stacked:
            known["wcs"] = array.wcs and _move_wcs(array.wcs, place, result.shape)
        for name in "uncertainty", "psf", "flags", "wcs":
            if name not in known and getattr(array, name, None) is not None:
                message = f"the array's {name} does not hold for the result, and is left out"
                warnings.warn(message, RuntimeWarning, stacklevel=5)
        return type(array)(result, **known)


def _move_wcs(wcs: Any, place: Placement, shape: tuple[int, ...]) -> Any:
    """astropy's own slicing cannot start before the first pixel, as the mode "full" does."""
    from astropy.wcs import WCS, Sip

    tables = "cpdis1", "cpdis2", "det2im1", "det2im2"
    if not isinstance(wcs, WCS) or wcs.naxis != len(shape) or any(getattr(wcs, t) for t in tables):
        raise ValueError("this WCS cannot follow a result of another shape; use the mode 'same'")
    moved, shift, steps = wcs.deepcopy(), np.array(place.origin[::-1]), np.array(place.steps[::-1])
    moved.wcs.crpix = (wcs.wcs.crpix - 1 - shift) / steps + 1
    moved.array_shape = shape
    if wcs.wcs.has_cd() and not wcs.wcs.has_pc():
        moved.wcs.cd = wcs.wcs.cd * steps
    elif steps.max() > 1:
        moved.wcs.pc = wcs.wcs.get_pc() * steps / steps[:, None]
        moved.wcs.cdelt = wcs.wcs.get_cdelt() * steps
    if sip := wcs.sip:
        polynomials = zip((sip.a, sip.b, sip.ap, sip.bp), [*steps[:2]] * 2, strict=True)
        scaled = [
            _stretch(each, steps) / step if each is not None else None for each, step in polynomials
        ]
        moved.sip = Sip(*scaled, (sip.crpix - 1 - shift[:2]) / steps[:2] + 1)
    return moved


def _stretch(polynomial: Any, steps: Any) -> Any:
    """Its coefficients for pixels that are so many times as large."""
    powers = np.arange(len(polynomial), dtype=float)
    return polynomial * np.outer(steps[0] ** powers, steps[1] ** powers)
