"""NumPy's masked arrays."""

from typing import Any

import numpy as np

from ._geometry import Placement
from ._wrappers import Wrapper


class MaskedArrayWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._array = np.ma.masked_all(()) if array is np.ma.masked else array  # It has no fill.
        self.inherit(array.data)
        self.holds_mask, self.mask = True, np.ma.getmaskarray(array)

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        array = self._array
        wrapped = np.ma.MaskedArray(
            self._inner.wrap(result, None, place), mask, hard_mask=array.hardmask
        )
        with np.errstate(all="ignore"):
            fill = array.fill_value
            if result.dtype.kind in "fc" or np.asarray(fill).astype(result.dtype) == fill:
                wrapped.fill_value = fill
        return wrapped
