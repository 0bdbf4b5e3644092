"""Sends a tensor through the operator when PyTorch is watching, and past it when not."""

from typing import Any

import torch
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ._filters import split_chain
from ._job import Operation
from ._libraries import refuse_mask
from ._operator import describe, run
from ._recent import operation_for
from ._strided import check_dtype
from ._tensors import TENSORS

# PyTorch has no public way to ask these. Without one, every call takes the operator, which is
# slower and as right.
_count_modes, _is_transformed, _get_trace = (
    getattr(torch._C, name, lambda: True)
    for name in (
        "_len_torch_dispatch_stack",
        "_are_functorch_transforms_active",
        "_get_tracing_state",
    )
)


def _may_have_tangents() -> bool:
    return getattr(forward_ad, "_current_level", 0) >= 0


def _needs_operator(array: Any, filter: Any) -> bool:
    if torch.compiler.is_compiling() or type(array) is not torch.Tensor or array.is_meta:
        return True
    if _count_modes() or _is_transformed() or _get_trace() or _may_have_tangents():
        return True
    if type(filter) is str:
        return bool(array.requires_grad and torch.is_grad_enabled())
    tensors = array, *split_chain(filter)
    return torch.is_grad_enabled() and any([getattr(t, "requires_grad", False) for t in tensors])


def _as_tensor(link: Any) -> Any:
    if isinstance(link, torch.Tensor):
        return link
    if isinstance(link, (list, tuple)):
        return torch.tensor(link, dtype=torch.float64, device="cpu")
    return torch.as_tensor(link + 0.0)  # A new array has strides and a byte order that suit.


def _specialize(value: Any) -> Any:
    """torch.compile may have made a number symbolic, but each value needs a plan of its own."""
    if isinstance(value, (list, tuple, range)):
        return tuple([_specialize(each) for each in value])
    return guard_scalar(value) if type(value) in (int, float) else value


def _refuse_tangents(tensors: list[Any]) -> None:
    """PyTorch would take the operator's tangent to be zero."""
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError("libconv has no gradients in forward mode")


def _gives_floats(filter: Any, keywords: dict[str, Any]) -> bool:
    try:
        return operation_for(filter, keywords).gives_floats()
    except RuntimeError as error:
        raise TypeError(
            "the type of the result for integers depends on weights that cannot be read here; "
            "give `dtype`"
        ) from error


def _constants_give_floats(filter: Any, keywords: dict[str, Any]) -> bool:
    """A function of its own, since the compiler's mark stays on it."""
    return _gives_floats(filter, keywords)


_constants_give_floats = torch.compiler.assume_constant_result(_constants_give_floats)


def _integers_result_type(
    dtype: torch.dtype, filter: Any, keywords: dict[str, Any], known: Operation | None
) -> torch.dtype:
    """It depends on the weights' values, so torch.compile must leave its graph to read an array."""
    if known is not None:
        gives_floats = known.gives_floats()
    elif all(isinstance(link, (str, list, tuple)) for link in split_chain(filter)):
        gives_floats = _constants_give_floats(filter, keywords)
    else:
        gives_floats = torch.compiler.disable(_gives_floats)(filter, keywords)
    return torch.float32 if gives_floats else dtype


def apply(
    array: Any, filter: Any, out: Any, keywords: dict[str, Any], known: Operation | None = None
) -> Any:
    if not _needs_operator(array, filter) and not getattr(out, "requires_grad", False):
        result = TENSORS.filter(known or operation_for(filter, keywords), array, out)
        if out is not None and not out.is_inference():
            torch.autograd.graph.increment_version(out)
        return result
    if type(array) is not torch.Tensor:
        refuse_mask(array)
    if out is not None:
        TENSORS.check_out(array, out)
        check_dtype(keywords.get("dtype"), out)
        keywords = {**keywords, "dtype": out.dtype}
    links = split_chain(filter)
    weights = [_as_tensor(link) for link in links if not isinstance(link, str)]
    if _may_have_tangents():
        _refuse_tangents([array, *weights])
    names = [link if isinstance(link, str) else None for link in links]
    keywords = {name: _specialize(value) for name, value in keywords.items()}
    if keywords.get("dtype") is None and not array.is_floating_point():
        keywords["dtype"] = _integers_result_type(array.dtype, filter, keywords, known)
    result = run(array, weights, describe(names, keywords))
    if out is not None and out.shape != result.shape:
        raise ValueError(f"`out` must have the shape {tuple(result.shape)}, not {tuple(out.shape)}")
    return result if out is None else out.copy_(result)


# Its compiler cannot trace guard_scalar, so the call goes between two graphs.
if torch.__version__ < (2, 8):
    apply = torch.compiler.disable(apply)
