"""astropy's Quantity, Masked, the columns of tables, and NDData, of which CCDData is one."""

import copy
import warnings
from typing import Any

import numpy as np
from astropy.units import Quantity
from astropy.utils.masked import Masked

from ._filters import Shape
from ._wrappers import Wrapper


class QuantityWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self.samples, self.unit = array.view(np.ndarray), array.unit

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        return Quantity(result, self.unit, result.dtype, copy=False, subok=True)


class MaskedWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._inner = self.inherit(array.unmasked)
        self.holds_mask, self.mask = True, array.mask

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        return Masked(self._inner.wrap(result, None, origin), mask)


class ColumnWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._array, self._inner = array, self.inherit(array.data)
        self.unit = array.unit

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        return self._array.copy(data=self._inner.wrap(result, mask, origin))


class NDDataWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._array = array
        self.inherit(array.data)
        self.holds_mask, self.unit = True, array.unit
        if array.mask is not None:
            mask = np.asarray(array.mask, bool)
            self.mask = mask if self.mask is None else mask | self.mask

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        array = self._array
        known = {"mask": mask, "unit": self.unit, "meta": copy.copy(array.meta), "wcs": array.wcs}
        if result.shape == self.samples.shape:
            if getattr(array, "flags", None) is not None:
                known["flags"] = copy.deepcopy(array.flags)
        elif array.wcs is not None:
            known["wcs"] = _move_wcs(array.wcs, origin, result.shape)
        for name in "uncertainty", "psf", "flags":
            if name not in known and getattr(array, name, None) is not None:
                message = f"the array's {name} does not hold for the result, and is left out"
                warnings.warn(message, RuntimeWarning, stacklevel=5)
        return type(array)(result, **known)


def _move_wcs(wcs: Any, origin: Shape, shape: Shape) -> Any:
    """astropy's own slicing cannot start before the first pixel, as the mode "full" does."""
    from astropy.wcs import WCS, Sip

    tables = "cpdis1", "cpdis2", "det2im1", "det2im2"
    if not isinstance(wcs, WCS) or wcs.naxis != len(shape) or any(getattr(wcs, t) for t in tables):
        raise ValueError("this WCS cannot follow a result of another shape; use the mode 'same'")
    moved, shift = wcs.deepcopy(), np.array(origin[::-1])
    moved.wcs.crpix -= shift
    moved.array_shape = shape
    if sip := wcs.sip:
        moved.sip = Sip(sip.a, sip.b, sip.ap, sip.bp, sip.crpix - shift[:2])
    return moved
