"""NumPy's masked arrays."""

from typing import Any

import numpy as np

from ._filters import Shape
from ._wrappers import Wrapper


class MaskedArrayWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._array, self._inner = array, self.inherit(array.data)
        self.holds_mask, self.mask = True, np.ma.getmaskarray(array)

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        array = self._array
        wrapped = np.ma.MaskedArray(
            self._inner.wrap(result, None, origin), mask, hard_mask=array.hardmask
        )
        if _can_hold(result.dtype, array.fill_value):
            wrapped.fill_value = array.fill_value
        return wrapped


def _can_hold(dtype: Any, value: Any) -> bool:
    with np.errstate(all="ignore"):
        return bool(dtype.kind in "fc" or np.asarray(value).astype(dtype) == value)
