"""xarray's DataArray and Variable."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray

from ._geometry import Placement
from ._wrappers import Wrapper

# The attributes of samples that xarray was asked not to decode.
MARKERS = "_FillValue", "missing_value"
PACKING = "scale_factor", "add_offset", *MARKERS
# These describe the input's values, and netCDF's readers mask whatever lies outside the valid ones.
RANGES = "actual_range", "valid_range", "valid_min", "valid_max"


class DataArrayWrapper(Wrapper):
    def __init__(self, array: Any) -> None:
        self._take(array, "add_offset")

    def _take(self, array: Any, packing: str) -> None:
        """It is decoded if it has that attribute."""
        markers = np.unique([m for name in MARKERS for m in np.ravel(array.attrs.get(name, []))])
        # An offset would be added to the result whatever the weights sum to.
        self._is_decoded = len(markers) > 1 or bool(np.any(array.attrs.get(packing, 0)))
        if self._is_decoded:
            array = _decode(array)
        self._array = array
        self.inherit(array.data)
        self.axis_names, self._attributes = array.dims, array.attrs
        if len(markers):
            self.nodata = math.nan if self._is_decoded else float(markers[0])

    def drop_unit(self) -> None:
        if "scale_factor" in self._attributes:
            self._take(self._array, "scale_factor")
        super().drop_unit()
        self._attributes = {k: v for k, v in self._attributes.items() if k != "units"}

    def check_as_out(self) -> None:
        if self._is_decoded or self.holds_mask:
            raise ValueError("a DataArray that needs decoding, or holds a mask, cannot be `out`")

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        array = self._array
        kept = [k for k in range(array.ndim) if k not in place.averaged]
        added = result.ndim - len(kept) - place.is_stacked
        coordinates = array.coords.to_dataset()
        averaged = [array.dims[k] for k in place.averaged]
        coordinates = coordinates.drop_dims(averaged, errors="ignore")
        for k, length in zip(kept, result.shape[added:], strict=False):
            coordinates = _move(coordinates, array.dims[k], place.origin[k], place.steps[k], length)
        wrapped = xarray.DataArray(
            self._inner.wrap(result, mask, place),
            coordinates.coords,
            (
                *_new_names("filter", added, array),
                *[array.dims[k] for k in kept],
                *_new_names("result", place.is_stacked, array),
            ),
            array.name,
            {name: value for name, value in self._attributes.items() if name not in RANGES},
        )
        # The rest of an encoding says how to pack the input's values, and may clip the result's.
        if "grid_mapping" in array.encoding:
            wrapped.encoding["grid_mapping"] = array.encoding["grid_mapping"]
        return wrapped


class VariableWrapper(DataArrayWrapper):
    def __init__(self, array: Any) -> None:
        super().__init__(xarray.DataArray(array))

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        return super().wrap(result, mask, place).variable


def _decode(array: Any) -> Any:
    packing = {name: value for name, value in array.attrs.items() if name in PACKING}
    packed = xarray.Dataset({"samples": (array.dims, array.data, packing)})
    decoded = array.copy(deep=False, data=xarray.decode_cf(packed)["samples"].data)
    decoded.attrs = {name: value for name, value in array.attrs.items() if name not in PACKING}
    return decoded


def line_up(arrays: Sequence[Any]) -> list[Any]:
    """Gives those of xarray the same dimensions, in the order of the one that has most."""
    named = {
        index: xarray.DataArray(array)
        for index, array in enumerate(arrays)
        if isinstance(array, xarray.DataArray | xarray.Variable)
    }
    order = sorted(named, key=lambda index: -named[index].ndim)
    aligned = xarray.align(*[named[index] for index in order], join="exact", copy=False)
    lined_up = dict(zip(order, xarray.broadcast(*aligned), strict=True))
    return [lined_up.get(index, array) for index, array in enumerate(arrays)]


def _new_names(stem: str, count: int, array: Any) -> tuple[str, ...]:
    taken = {*array.dims, *array.coords}
    names = [stem] + [f"{stem}_{k}" for k in range(1, count + len(taken))]
    return tuple(name for name in names if name not in taken)[:count]


def _move(coordinates: Any, dim: Any, start: int, step: int, length: int) -> Any:
    """Keeps those of a result that has `length` samples along the dimension."""
    size, end = coordinates.sizes.get(dim), start + step * (length - 1) + 1
    if size is None or (start, end, step) == (0, size, 1):
        return coordinates
    if start < 0 or end > size:
        coordinates = _extend(coordinates, dim, max(-start, 0), max(end - size, 0))
        start, end = max(start, 0), end - min(start, 0)
    return coordinates.isel({dim: slice(start, end, step)}, missing_dims="ignore")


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
