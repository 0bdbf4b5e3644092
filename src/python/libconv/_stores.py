"""Fills an `out` that the library cannot write to itself, such as an array of h5py or Zarr."""

from typing import Any

import numpy as np

from ._libraries import comes_from, find_mask, is_lazy


def is_store(array: Any) -> bool:
    kind: type = type(array)
    return comes_from(kind, "h5py", "Dataset") or comes_from(kind, "zarr", "Array")


def _holds_no_samples(out: Any) -> bool:
    if hasattr(out, "nchunks_initialized"):
        return not out.nchunks_initialized
    return not (out.is_virtual or out.external or out.id.get_storage_size())


def store(result: Any, out: Any) -> None:
    if not is_store(out) and not isinstance(out, np.ndarray):
        raise TypeError(f"`out` must be an array of NumPy, h5py or Zarr, not {type(out).__name__}")
    if result.shape != out.shape:
        raise ValueError(f"`out` must have the shape {result.shape}, not {out.shape}")
    if is_lazy(result) and find_mask(result._meta) is not None:
        raise ValueError(
            "`out` would lose the masks of the blocks; fill the lazy result, and store it"
        )
    # An `out` with samples may be what the blocks are read from, and each reads its neighbours.
    if is_lazy(result) and is_store(out) and _holds_no_samples(out):
        result.store(out)
    else:
        out[...] = result.compute() if is_lazy(result) else result
