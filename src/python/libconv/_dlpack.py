"""Arrays that show their memory only through DLPack, such as JAX's."""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._geometry import check_shape
from ._job import Job, View
from ._operation import Operation
from ._options import dtype_name
from ._strided import NUMPY, library_type

HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged
TYPE_CODES = ("int", "uint", "float", "handle", "bfloat", "complex", "bool")
LEGACY_STREAM = 1


class _Tensor(ctypes.Structure):
    """DLTensor, with which a DLManagedTensor starts."""

    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_Tensor), ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_input_keeper = ThreadPoolExecutor(1, "libconv")


def read_capsule(capsule: object) -> tuple[int, View]:
    """Leaves the capsule unconsumed, so that it keeps the memory alive and releases it."""
    tensor = _open_capsule(capsule, b"dltensor").contents
    shape, itemsize = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
    packed = [int(np.prod(shape[axis + 1 :])) for axis in range(tensor.ndim)]
    steps = tensor.strides[: tensor.ndim] if tensor.strides else packed
    dtype = f"{TYPE_CODES[tensor.code]}{tensor.bits}"
    view = View(shape, tuple(step * itemsize for step in steps), dtype, itemsize, True)
    return (tensor.data or 0) + tensor.byte_offset, view


def _queue(operation: Operation, arrays: Sequence[Any], out: Any, stream: int) -> list[object]:
    """Each library makes the stream wait for its array. Returns the capsules, with `out` last."""
    capsules = [each.__dlpack__(stream=stream) for each in (*arrays, out)]
    addresses, views = zip(*map(read_capsule, capsules), strict=True)
    if (job := operation.jobs.get(views)) is None:
        geometry = operation.geometry(*[view.shape for view in views[:-1]])
        check_shape(geometry.shape_of(operation.targets[0]), views[-1].shape)
        for view in views:
            if library_type(view.dtype) != view.dtype:
                raise TypeError(f"this library's arrays cannot be converted from {view.dtype}")
        job = Job(operation, geometry, views, 0)
        operation.add_job(views, job)
    if job.overlaps(addresses):
        raise ValueError("`out` overlaps the array, and this library's arrays cannot be copied")
    job.run(operation, addresses, stream)
    return capsules


class _Exporter:
    """Handed to a library's from_dlpack, which tells it the stream that the result is due on."""

    def __init__(self, device: tuple[int, int], queue: Callable[[int], list[object]]) -> None:
        self._device, self._queue = device, queue
        self.input_capsules: list[object] = []

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(self, stream: int | None = None, **_unused: object) -> object:
        *self.input_capsules, result = self._queue(stream or LEGACY_STREAM)
        return result


def _hold_until_ready(result: Any, _input_capsules: object) -> None:
    """JAX would reuse a dropped input at once, since it does not know that a stream reads it."""
    result.block_until_ready()


def _filter_on_gpu(operation: Operation, xp: Any, arrays: Sequence[Any], out: Any) -> Any:
    if 0 in out.shape:
        return out
    exporter = _Exporter(
        out.__dlpack_device__(), lambda stream: _queue(operation, arrays, out, stream)
    )
    result = xp.from_dlpack(exporter)
    if hasattr(result, "block_until_ready"):
        _input_keeper.submit(_hold_until_ready, result, exporter.input_capsules)
    return result


def _type_name(array: Any) -> str:
    return str(array.dtype).rpartition(".")[2]


def _passed_type(name: str, on_gpu: bool) -> str:
    """Host arrays pass through NumPy, which has no bfloat16."""
    return "float32" if name == "bfloat16" and not on_gpu else library_type(name)


def _convert(xp: Any, array: Any, name: str) -> Any:
    return array if _type_name(array) == name else xp.astype(array, getattr(xp, name))


def _filter_in_namespace(
    operation: Operation, first: Any, arrays: Sequence[Any], on_gpu: bool
) -> Any:
    xp, device = first.__array_namespace__(), getattr(first, "device", None)
    arrays = [a if type(a) is type(first) else xp.asarray(a, device=device) for a in arrays]
    if operation.gives_mean:  # JAX has no float64 by default.
        return operation.average(xp, lambda terms: filter_arrays(terms, arrays, None), arrays)
    out_type = dtype_name(operation.result_type(*map(_type_name, arrays)))
    arrays = [_convert(xp, array, _passed_type(_type_name(array), on_gpu)) for array in arrays]
    shape = operation.geometry(*[array.shape for array in arrays]).shape_of(operation.targets[0])
    if not on_gpu:
        out, unset = (
            np.empty(shape, _passed_type(out_type, False)),
            operation.with_options({"dtype": None}),
        )
        result = xp.from_dlpack(NUMPY.filter(unset, list(map(np.from_dlpack, arrays)), out))
        if getattr(result, "device", None) != device:
            result = result.to_device(device)
    else:
        out = xp.empty(shape, dtype=getattr(xp, library_type(out_type)), device=device)
        result = _filter_on_gpu(operation, xp, arrays, out)
    return _convert(xp, result, out_type)


def filter_arrays(operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
    foreign = [array for array in arrays if not isinstance(array, np.ndarray)]
    for array in foreign:
        if not hasattr(array, "__dlpack_device__") or type(array).__name__.endswith("Tracer"):
            raise TypeError(
                "a traced array has no samples to filter; under jax.jit, call libconv through "
                "jax.pure_callback"
            )
    device = foreign[0].__dlpack_device__()[0]
    if device not in HOST_DEVICES + CUDA_DEVICES:
        raise ValueError("the array is neither in host memory nor on a CUDA device")
    on_gpu = device in CUDA_DEVICES
    if any((array.__dlpack_device__()[0] in CUDA_DEVICES) != on_gpu for array in foreign):
        raise ValueError("the arrays are on different devices")
    if hasattr(foreign[0], "__array_namespace__"):
        if out is not None:
            raise TypeError("this library's arrays may be immutable, so they take no `out`")
        return _filter_in_namespace(operation, foreign[0], arrays, on_gpu)
    if not on_gpu:
        return NUMPY.filter(operation, list(map(np.from_dlpack, arrays)), out)
    if not hasattr(out, "__dlpack_device__") or out.__dlpack_device__()[0] not in CUDA_DEVICES:
        raise TypeError("this library offers no way to make an array on the GPU, so give `out`")
    _queue(operation, arrays, out, LEGACY_STREAM)
    return out
