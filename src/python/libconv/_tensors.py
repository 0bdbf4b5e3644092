"""The memory of PyTorch's tensors, filtered on its current stream and unseen by autograd."""

from collections.abc import Hashable
from typing import Any

import torch

from ._filters import Shape
from ._job import View
from ._operation import Operation
from ._options import dtype_name
from ._strided import Strided, captured

# The public way takes longer than a small filter.
_current_stream = getattr(
    torch._C,
    "_cuda_getCurrentRawStream",
    lambda index: torch.cuda.current_stream(index).cuda_stream,
)


def torch_dtype(dtype: Any) -> torch.dtype:
    return dtype if isinstance(dtype, torch.dtype) else getattr(torch, dtype_name(dtype))


class Tensors(Strided):
    def signature(self, array: Any) -> Hashable:
        place = torch.get_num_threads() if array.is_cpu else array.device
        return array.shape, array.stride(), array.dtype, array.is_neg(), place

    def view(self, array: Any) -> View:
        if not (array.is_cpu or array.is_cuda):
            raise ValueError(f"the tensor is on {array.device}, neither the CPU nor a CUDA device")
        if array.layout != torch.strided:
            raise TypeError(f"the tensor's layout is {array.layout}; call to_dense() first")
        size = array.element_size()
        strides = tuple(step * size for step in array.stride())
        return View(tuple(array.shape), strides, dtype_name(array.dtype), size, array.is_cuda)

    def address(self, array: Any) -> int:
        return array.data_ptr()  # type: ignore[no-any-return]

    def is_plain(self, array: Any) -> bool:
        return not array.is_neg()

    def check_out(self, array: Any, out: Any) -> None:
        if not isinstance(out, torch.Tensor):
            raise TypeError(f"`out` must be a tensor like the input, not {type(out).__name__}")
        if out.device != array.device:
            raise ValueError(f"the tensor is on {array.device}, and `out` on {out.device}")

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        if like.shape != shape:
            return like.new_empty(shape, dtype=torch_dtype(dtype))
        if like.dtype is dtype:
            return torch.empty_like(like)
        return torch.empty_like(like, dtype=torch_dtype(dtype))

    def assign(self, target: Any, source: Any) -> None:
        target.copy_(source)

    def threads(self, array: Any) -> int:
        """PyTorch's own number, which is 1 in a data loader's worker."""
        return torch.get_num_threads() if array.is_cpu else 0

    def stream(self, array: Any, operation: Operation) -> int | None:
        if not array.is_cuda:
            return None
        stream: int = _current_stream(array.get_device())
        if stream and torch.cuda.is_current_stream_capturing():
            captured.add(operation)
        return stream


TENSORS = Tensors()
