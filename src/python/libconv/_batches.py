"""Any library's array as a batch of volumes, for a call that waits for its result.

An array on a GPU is rearranged and converted by its own library, and never leaves the device.
"""

from __future__ import annotations

import contextlib
import ctypes
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _header
from ._filters import as_volume
from ._geometry import Geometry
from ._job import View
from ._libraries import comes_from
from ._options import Options, dtype_name
from ._strided import NUMPY, Strided, library_type


class Batch(NamedTuple):
    """Its axes are the items, z, y and x."""

    array: Any  # keeps the memory
    address: int
    view: View

    def item(self, index: int) -> Batch:
        view = self.view._replace(shape=(1, *self.view.shape[1:]))
        return Batch(self.array, self.address + index * view.strides[0], view)

    def describe(self, options: Options) -> _header.Array:
        view = self.view
        axes = zip(view.shape, view.strides, strict=True)
        return _header.Array(
            size=ctypes.sizeof(_header.Array),
            data=self.address,
            type=_header.TYPES.index(view.dtype),
            memory=view.on_gpu,
            has_nodata=options.nodata is not None,
            nodata=options.nodata or 0,
            extents=(*view.shape, 1),
            strides=(*[step if extent > 1 else 0 for extent, step in axes], view.itemsize),
        )


class Arrays:
    """This serves NumPy and CuPy. `xp` is the library's module."""

    def __init__(self, xp: Any, strided: Strided) -> None:
        self.xp, self._strided = xp, strided

    def type_of(self, array: Any) -> str:
        return dtype_name(array.dtype)

    def check_out(self, array: Any, out: Any) -> None:
        self._strided.check_out(array, out)

    def _as_type(self, array: Any, name: str) -> Any:
        return array.astype(name, copy=not self._strided.is_plain(array))

    def _type(self, name: str) -> Any:
        return name

    def _wait_for(self, array: Any) -> tuple[int, View]:
        """Until its samples are there."""
        if self.xp is not np:
            self.xp.cuda.get_current_stream().synchronize()
        return self._strided.address(array), self._strided.view(array)

    def convert(self, array: Any) -> Any:
        """To a type that the library takes."""
        return self._as_type(array, library_type(self.type_of(array)))

    def batch(self, array: Any, rank: int) -> Batch:
        """Of an array that ends in so many filtered axes."""
        shape = tuple(array.shape)
        array = self.xp.reshape(array, (math.prod(shape[:-rank]), *as_volume(shape[-rank:])))
        return Batch(array, *self._wait_for(array))

    def arrange(self, array: Any, geometry: Geometry) -> Batch:
        rank = len(geometry.axes)
        whole = self.xp.broadcast_to(self.convert(array), geometry.shape)
        return self.batch(self.xp.moveaxis(whole, geometry.axes, tuple(range(-rank, 0))), rank)

    def empty_like(self, like: Batch, dtype: str) -> Batch:
        array = self.xp.empty_like(like.array, dtype=self._type(library_type(dtype)))
        return Batch(array, *self._wait_for(array))

    def restore(self, result: Batch, geometry: Geometry, dtype: str, out: Any) -> Any:
        """The reverse of arrange(), into `out` unless that is None."""
        shape = tuple(geometry.shape[axis] for axis in geometry.others + geometry.axes)
        last = tuple(range(-len(geometry.axes), 0))
        array = self.xp.moveaxis(self.xp.reshape(result.array, shape), last, geometry.axes)
        if out is None:
            return self._as_type(array, dtype)
        self._strided.assign(out, array)
        return out


class _Tensors(Arrays):
    def _type(self, name: str) -> Any:
        return getattr(self.xp, name)

    def _as_type(self, array: Any, name: str) -> Any:
        return array.detach().resolve_neg().to(self._type(name))

    def _wait_for(self, array: Any) -> tuple[int, View]:
        if array.is_cuda:
            self.xp.cuda.current_stream(array.device).synchronize()
        return self._strided.address(array), self._strided.view(array)


class _Immutable(Arrays):
    """Arrays of the standard that show their memory only through DLPack, such as JAX's."""

    def check_out(self, array: Any, out: Any) -> None:
        raise TypeError("this library's arrays may be immutable, so they take no `out`")

    def type_of(self, array: Any) -> str:
        return str(array.dtype).rpartition(".")[2]

    def _type(self, name: str) -> Any:
        return getattr(self.xp, name)

    def _as_type(self, array: Any, name: str) -> Any:
        return array if self.type_of(array) == name else self.xp.astype(array, self._type(name))

    def empty_like(self, like: Batch, dtype: str) -> Batch:
        own = self._type(library_type(dtype))
        array = self.xp.empty(like.array.shape, dtype=own, device=like.array.device)
        return Batch(array, *self._wait_for(array))

    def _wait_for(self, array: Any) -> tuple[int, View]:
        from ._dlpack import CUDA_DEVICES, read_capsule

        if hasattr(array, "block_until_ready"):
            array.block_until_ready()
        address, view = read_capsule(array.__dlpack__())
        return address, view._replace(on_gpu=array.__dlpack_device__()[0] in CUDA_DEVICES)


class _Exported(Arrays):
    """Host arrays that offer NumPy their memory, and nothing else."""

    def type_of(self, array: Any) -> str:
        return dtype_name(np.from_dlpack(array).dtype)

    def convert(self, array: Any) -> Any:
        return super().convert(np.from_dlpack(array))


@contextlib.contextmanager
def library_for(array: Any) -> Iterator[Arrays]:
    """With the array's device as the current one."""
    kind: type = type(array)
    if comes_from(kind, "cupy"):
        import cupy

        from ._cupy import CUPY

        with array.device:
            yield Arrays(cupy, CUPY)
    elif comes_from(kind, "torch"):
        import torch

        from ._tensors import TENSORS

        yield _Tensors(torch, TENSORS)
    elif isinstance(array, np.ndarray):
        yield Arrays(np, NUMPY)
    elif hasattr(array, "__array_namespace__"):
        yield _Immutable(array.__array_namespace__(), NUMPY)
    else:
        yield _Exported(np, NUMPY)
