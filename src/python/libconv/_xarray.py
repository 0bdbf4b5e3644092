"""xarray's DataArray and Variable."""

import math
from typing import Any

import numpy as np
import xarray

from ._filters import Shape
from ._wrappers import Wrapper

# The attributes of samples that xarray was asked not to decode.
MARKERS = "_FillValue", "missing_value"
PACKING = "scale_factor", "add_offset", *MARKERS


class DataArrayWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        markers = np.unique([m for name in MARKERS for m in np.ravel(array.attrs.get(name, []))])
        # An offset would be added to the result whatever the weights sum to.
        self._is_decoded = len(markers) > 1 or bool(np.any(array.attrs.get("add_offset", 0)))
        if self._is_decoded:
            array = _decode(array)
        self._array, self._inner = array, self.inherit(array.data)
        self.axis_names = array.dims
        if len(markers):
            self.nodata = math.nan if self._is_decoded else float(markers[0])

    def check_as_out(self) -> None:
        if self._is_decoded or self.holds_mask:
            raise ValueError("a DataArray that needs decoding, or holds a mask, cannot be `out`")

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        array = self._array
        added = result.ndim - array.ndim
        windows = dict(zip(array.dims, zip(origin, result.shape[added:], strict=True), strict=True))
        wrapped = xarray.DataArray(
            self._inner.wrap(result, mask, origin),
            _move_coordinates(array, windows),
            _bank_names(added, array) + array.dims,
            array.name,
            array.attrs,
        )
        # The rest of an encoding says how to pack the input's values, and may clip the result's.
        if "grid_mapping" in array.encoding:
            wrapped.encoding["grid_mapping"] = array.encoding["grid_mapping"]
        return wrapped


class VariableWrapper(DataArrayWrapper):
    def __init__(self, array: Any) -> None:
        super().__init__(xarray.DataArray(array))

    def wrap(self, result: Any, mask: Any, origin: Shape) -> Any:
        return super().wrap(result, mask, origin).variable


def _decode(array: Any) -> Any:
    packing = {name: value for name, value in array.attrs.items() if name in PACKING}
    packed = xarray.Dataset({"samples": (array.dims, array.data, packing)})
    decoded = array.copy(deep=False, data=xarray.decode_cf(packed)["samples"].data)
    decoded.attrs = {name: value for name, value in array.attrs.items() if name not in PACKING}
    return decoded


def _bank_names(count: int, array: Any) -> tuple[str, ...]:
    taken = {*array.dims, *array.coords}
    names = ["filter"] + [f"filter_{k}" for k in range(1, count + len(taken))]
    return tuple(name for name in names if name not in taken)[:count]


def _move_coordinates(array: Any, windows: dict[Any, tuple[int, int]]) -> Any:
    """Each window is where the result starts along a dimension, and its length."""
    moved = array.coords.to_dataset()
    for dim, (start, length) in windows.items():
        size = moved.sizes.get(dim, length)
        if length < size:
            moved = moved.isel({dim: slice(start, start + length)})
        elif length > size:
            moved = _extend(moved, dim, -start, start + length - size)
    return moved.coords


def _extend(coordinates: Any, dim: Any, before: int, after: int) -> Any:
    """A dimension's own coordinate goes on by the step at each end, and others become missing."""
    if coordinates.sizes[dim] == 1:
        return coordinates.drop_dims(dim)
    padded = coordinates.pad({dim: (before, after)}, keep_attrs=True)
    if dim not in coordinates.coords:
        return padded
    values = coordinates[dim].values
    if values.dtype.kind not in "iufmM" and not hasattr(values[0], "calendar"):
        return padded
    values = values.astype(np.int64) if values.dtype.kind in "iu" else values
    left = values[0] + (values[0] - values[1]) * np.arange(before, 0, -1)
    right = values[-1] + (values[-1] - values[-2]) * np.arange(1, after + 1)
    extended = np.concatenate([left, values, right]).astype(values.dtype)
    return padded.assign_coords({dim: (dim, extended, coordinates[dim].attrs)})
