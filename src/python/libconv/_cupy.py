"""CuPy's arrays, filtered on its current stream."""

from collections.abc import Hashable, Sequence
from typing import Any

import cupy

from ._filters import Shape
from ._job import View
from ._operation import Operation
from ._options import Options
from ._strided import Strided, captured


class CuPy(Strided):
    def signature(self, array: Any) -> Hashable:
        return array.shape, array.strides, array.dtype, "cupy"

    def view(self, array: Any) -> View:
        return super().view(array)._replace(on_gpu=True)

    def address(self, array: Any) -> int:
        return array.data.ptr  # type: ignore[no-any-return]

    def is_plain(self, array: Any) -> bool:
        return True

    def check_out(self, array: Any, out: Any) -> None:
        if not isinstance(out, cupy.ndarray):
            raise TypeError(f"`out` must be a CuPy array like the input, not {type(out).__name__}")

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        if like.data.device_id != cupy.cuda.runtime.getDevice():
            with like.device:
                return self.empty(like, shape, dtype)
        if like.flags.c_contiguous:
            return cupy.ndarray(shape, dtype)
        return cupy.empty_like(like, dtype, shape=shape)

    def assign(self, target: Any, source: Any) -> None:
        with target.device:
            target[...] = source

    def stream(self, array: Any, operation: Operation) -> int:
        stream = cupy.cuda.get_current_stream(array.data.device_id)
        if stream.ptr and stream.is_capturing():
            captured.add(operation)
        return stream.ptr  # type: ignore[no-any-return]


def to_device_of(array: Any, samples: Any) -> Any:
    """A copy of a NumPy array, on the device that holds `array`."""
    with array.device:
        return cupy.asarray(samples)


CUPY = CuPy()


def live_weights(array: Any, links: Sequence[Any], keywords: dict[str, Any]) -> list[bool]:
    """Which links must be inputs of the run, so that each replay of a graph reads them anew."""
    stream = cupy.cuda.get_current_stream(array.data.device_id)
    is_live = stream.ptr and stream.is_capturing() and array.dtype.kind == "f"
    is_live = is_live and not Options(keywords).need_weights_on_host()
    return [bool(is_live) and isinstance(link, cupy.ndarray) for link in links]


def filter_arrays(operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
    if len(arrays) > 1:
        first = next(array for array in arrays if isinstance(array, cupy.ndarray))
        arrays = [a if isinstance(a, cupy.ndarray) else to_device_of(first, a) for a in arrays]
    return CUPY.filter(operation, arrays, out)
