"""Sends a tensor through the operator when PyTorch is watching, and past it when not."""

from typing import Any

import torch
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ._filters import split_chain
from ._job import Operation
from ._operator import describe, run
from ._recent import operation_for
from ._tensors import TENSORS


def _is_watched(array: Any, filter: Any) -> bool:
    if torch.compiler.is_compiling() or type(array) is not torch.Tensor or array.is_meta:
        return True
    if torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active():
        return True
    if torch._C._get_tracing_state() is not None or forward_ad._current_level >= 0:
        return True
    if type(filter) is str:
        return bool(array.requires_grad and torch.is_grad_enabled())
    tensors = array, *split_chain(filter)
    return torch.is_grad_enabled() and any([getattr(t, "requires_grad", False) for t in tensors])


def _as_tensor(link: Any) -> Any:
    if isinstance(link, torch.Tensor):
        return link
    if isinstance(link, list | tuple):
        return torch.tensor(link, dtype=torch.float64, device="cpu")
    return torch.as_tensor(link + 0.0)  # A new array has strides and a byte order that suit.


def _settled(value: Any) -> Any:
    """torch.compile may have made a number symbolic, but each value needs a plan of its own."""
    if isinstance(value, list | tuple | range):
        return tuple([_settled(each) for each in value])
    return guard_scalar(value) if type(value) in (int, float) else value


def _refuse_tangents(tensors: list[Any]) -> None:
    """PyTorch would take the operator's tangent to be zero."""
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError("libconv has no gradients in forward mode")


def apply(
    array: Any, filter: Any, out: Any, keywords: dict[str, Any], known: Operation | None = None
) -> Any:
    if not _is_watched(array, filter) and (out is None or not getattr(out, "requires_grad", False)):
        result = TENSORS.filter(known or operation_for(filter, keywords), array, out)
        if out is not None and not out.is_inference():
            torch.autograd.graph.increment_version(out)
        return result
    if out is not None:
        TENSORS.check_out(array, out)
        TENSORS.check_dtype(keywords.get("dtype"), out)
        keywords = {**keywords, "dtype": out.dtype}
    links = split_chain(filter)
    weights = [_as_tensor(link) for link in links if not isinstance(link, str)]
    if forward_ad._current_level >= 0:
        _refuse_tangents([array, *weights])
    names = [link if isinstance(link, str) else None for link in links]
    keywords = {name: _settled(value) for name, value in keywords.items()}
    result = run(array, weights, describe(names, keywords))
    if out is not None and out.shape != result.shape:
        raise ValueError(f"`out` must have the shape {tuple(result.shape)}, not {tuple(out.shape)}")
    return result if out is None else out.copy_(result)
