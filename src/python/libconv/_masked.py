"""NumPy's masked arrays, whose masked samples are missing data."""

import math
from typing import Any

import numpy as np

from ._job import Operation
from ._options import dtype_name
from ._recent import operation_for
from ._strided import NUMPY, stand_in


def filter_array(operation: Operation, array: Any, out: Any) -> Any:
    options = operation.options
    if out is not None or options.alpha or options.for_plan.linear:
        raise ValueError("a masked array cannot go with `out`, `alpha` or `linear`")
    dtype = array.dtype if options.dtype is None else options.dtype
    floats = np.result_type(np.float32, stand_in(dtype_name(array.dtype)), dtype)
    if options.nodata is not None:
        array = np.ma.masked_equal(array, options.nodata)
    with_nans = {**operation.keywords, "nodata": math.nan, "dtype": None}
    result = NUMPY.filter(
        operation_for(operation.chain, with_nans), array.astype(floats).filled(math.nan), None
    )
    rounded = operation_for([1], {"axes": -1, "dtype": dtype})
    return np.ma.MaskedArray(NUMPY.filter(rounded, result, None), np.isnan(result))
