"""Arrays that show their memory only through DLPack, such as JAX's."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._job import Job, Operation
from ._layout import View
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


def _read_capsule(capsule: object) -> tuple[int, View]:
    """Leaves the capsule unconsumed, so that it keeps the memory alive and releases it."""
    tensor = _open_capsule(capsule, b"dltensor").contents
    shape, itemsize = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
    packed = [int(np.prod(shape[axis + 1 :])) for axis in range(tensor.ndim)]
    steps = tensor.strides[: tensor.ndim] if tensor.strides else packed
    dtype = f"{TYPE_CODES[tensor.code]}{tensor.bits}"
    view = View(shape, tuple(step * itemsize for step in steps), dtype, itemsize, True)
    return (tensor.data or 0) + tensor.byte_offset, view


def _queue(operation: Operation, array: Any, out: Any, stream: int) -> tuple[object, object]:
    """Each library makes the stream wait for its array. Returns the two capsules."""
    capsules = array.__dlpack__(stream=stream), out.__dlpack__(stream=stream)
    (in_address, source), (out_address, target) = map(_read_capsule, capsules)
    if (job := operation.jobs.get((source, target))) is None:
        geometry = operation.geometry(source.shape)
        geometry.check_out(target.shape)
        for view in source, target:
            if library_type(view.dtype) != view.dtype:
                raise TypeError(f"this library's arrays cannot be converted from {view.dtype}")
        job = Job(operation.setup, geometry, source, target, 0)
        operation.add_job((source, target), job)
    if job.overlaps(in_address, out_address):
        raise ValueError("`out` overlaps the array, and this library's arrays cannot be copied")
    job.run(operation, in_address, out_address, stream)
    return capsules


class _Exporter:
    """Handed to a library's from_dlpack, which tells it the stream that the result is due on."""

    def __init__(
        self, device: tuple[int, int], queue: Callable[[int], tuple[object, object]]
    ) -> None:
        self._device, self._queue = device, queue
        self.input_capsule: object = None

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(self, stream: int | None = None, **_unused: object) -> object:
        self.input_capsule, result = self._queue(stream or LEGACY_STREAM)
        return result


def _hold_until_ready(result: Any, _input_capsule: object) -> None:
    """JAX would reuse a dropped input at once, since it does not know that a stream reads it."""
    result.block_until_ready()


def _filter_on_gpu(operation: Operation, xp: Any, array: Any, out_type: str) -> Any:
    shape = operation.geometry(array.shape).shape
    out = xp.empty(shape, dtype=getattr(xp, out_type), device=array.device)
    if 0 in shape:
        return out
    exporter = _Exporter(
        array.__dlpack_device__(), lambda stream: _queue(operation, array, out, stream)
    )
    result = xp.from_dlpack(exporter)
    if hasattr(result, "block_until_ready"):
        _input_keeper.submit(_hold_until_ready, result, exporter.input_capsule)
    return result


def _filter_in_namespace(operation: Operation, xp: Any, array: Any, on_gpu: bool) -> Any:
    in_type = str(array.dtype).rpartition(".")[2]
    out_type = dtype_name(operation.result_type(in_type))
    if library_type(in_type) != in_type:
        array = xp.astype(array, getattr(xp, library_type(in_type)))
    if on_gpu:
        result = _filter_on_gpu(operation, xp, array, library_type(out_type))
    else:
        out = np.empty(operation.geometry(array.shape).shape, library_type(out_type))
        result = xp.from_dlpack(NUMPY.filter_into(operation, np.from_dlpack(array), out))
        if getattr(array, "device", None) != getattr(result, "device", None):
            result = result.to_device(array.device)
    return (
        result if library_type(out_type) == out_type else xp.astype(result, getattr(xp, out_type))
    )


def filter_array(operation: Operation, array: Any, out: Any) -> Any:
    if not hasattr(array, "__dlpack_device__") or type(array).__name__.endswith("Tracer"):
        raise TypeError(
            "a traced array has no samples to filter; under jax.jit, call libconv through "
            "jax.pure_callback"
        )
    device = array.__dlpack_device__()[0]
    if device not in HOST_DEVICES + CUDA_DEVICES:
        raise ValueError("the array is neither in host memory nor on a CUDA device")
    on_gpu = device in CUDA_DEVICES
    if hasattr(array, "__array_namespace__"):
        if out is not None:
            raise TypeError("this library's arrays may be immutable, so they take no `out`")
        return _filter_in_namespace(operation, array.__array_namespace__(), array, on_gpu)
    if not on_gpu:
        return NUMPY.filter(operation, np.from_dlpack(array), out)
    if not hasattr(out, "__dlpack_device__") or out.__dlpack_device__()[0] not in CUDA_DEVICES:
        raise TypeError("this library offers no way to make an array on the GPU, so give `out`")
    _queue(operation, array, out, LEGACY_STREAM)
    return out
