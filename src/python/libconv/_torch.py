"""Sends tensors through the operator when PyTorch traces them, and past it when not."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _operator  # noqa: F401 (an exported program needs the operators)
from ._autograd import Differentiable, run_forward
from ._expression import Expression, bind, read
from ._filters import Learned, split_chain
from ._geometry import check_shape
from ._libraries import refuse_mask
from ._operation import WIDE_TYPES, Operation
from ._recent import operation_of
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

_WIDE_TYPES = [getattr(torch, name) for name in WIDE_TYPES if hasattr(torch, name)]


def _may_have_tangents() -> bool:
    return getattr(forward_ad, "_current_level", 0) >= 0


def _tracing() -> Any:
    """Of the ways to import late, torch.compile can trace this one."""
    import libconv._traced

    return libconv._traced


def _is_traced(tensors: Sequence[Any]) -> bool:
    if torch.compiler.is_compiling():
        return True
    for tensor in tensors:
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.is_meta:
            return True
    return bool(_count_modes() or _is_transformed() or _get_trace() or _may_have_tangents())


def _are_plain(arrays: Sequence[Any]) -> bool:
    """Whether they are tensors with axes, which nothing traces."""
    return not _is_traced(arrays) and all(map(torch.Tensor.dim, arrays))


def _learns(link: Any, image: Any, is_traced: bool) -> bool:
    """Whether weights are an input of each run. In a CUDA graph they may change at any time."""
    if not isinstance(link, torch.Tensor):
        return False
    if link.requires_grad:
        return True
    return (
        link.is_cuda and image.is_cuda and (is_traced or torch.cuda.is_current_stream_capturing())
    )


def _run(
    images: list[Any],
    links: list[Any],
    expression: Expression | None,
    keywords: dict[str, Any],
    known: Operation | None,
) -> Any:
    image, tensors = images[0], [link for link in links if isinstance(link, torch.Tensor)]
    is_traced = _is_traced([*images, *tensors])
    learning = [_learns(link, image, is_traced) for link in links] if tensors else []
    inputs = images
    if any(learning) or is_traced:
        if keywords.get("dtype") is None and not expression and not image.is_floating_point():
            gives_floats = (
                _tracing().gives_floats(links, keywords)
                if is_traced and known is None
                else (known or operation_of(links, keywords, None)).gives_floats()
            )
            keywords = {**keywords, "dtype": torch.float32 if gives_floats else image.dtype}
        is_wide = any([each.dtype in _WIDE_TYPES for each in images])
        floats = torch.float64 if is_wide else torch.float32
        learned = [link for link, learns in zip(links, learning, strict=False) if learns]
        inputs = images + [link.to(image.device, floats) for link in learned]
    if is_traced:
        learning = learning or [False] * len(links)
        return _tracing().run_operator(
            inputs, links, learning, expression, keywords, _may_have_tangents()
        )
    if any(learning):
        pairs = zip(links, learning, strict=True)
        links = [Learned(tuple(link.shape)) if learns else link for link, learns in pairs]
        known = None
    return _run_eagerly(known or operation_of(links, keywords, expression), inputs)


def _run_eagerly(operation: Operation, inputs: Sequence[Any]) -> Any:
    for tensor in inputs:
        if tensor.requires_grad and torch.is_grad_enabled():
            return Differentiable.apply(operation, *inputs)[0]
    return run_forward(operation, inputs)[0]


def _run_in_regions(
    images: list[Any], links: list[Any], expression: Expression | None, keywords: dict[str, Any]
) -> Any:
    """Autograd sees a choice between the image and the whole result."""
    whole = _run(images, links, expression, {**keywords, "region": None}, None)
    marking: dict[str, Any] = {
        name: keywords[name] for name in ("region", "mode", "step") if name in keywords
    }
    marking.update(axes=tuple(keywords.get("axes") or range(-min(whole.ndim, 2), 0))[-2:], bias=1)
    inside = _run([torch.zeros_like(whole)], ["identity"], None, marking, None)
    return torch.where(inside > 0, whole, images[0].to(whole.dtype))


def _fill(
    images: list[Any],
    links: list[Any],
    expression: Expression | None,
    out: Any,
    keywords: dict[str, Any],
    known: Operation | None = None,
) -> Any:
    is_watched = False
    if out is not None or keywords.get("region") is not None:
        tensors = [each for each in (*images, *links, out) if isinstance(each, torch.Tensor)]
        is_watched = torch.is_grad_enabled() and any([each.requires_grad for each in tensors])
        is_traced = _is_traced(tensors)
    if out is not None:
        if not (is_watched or is_traced or any([_learns(k, images[0], False) for k in links])):
            TENSORS.filter(known or operation_of(links, keywords, expression), images, out)
            if not out.is_inference():
                torch.autograd.graph.increment_version(out)
            return out
        TENSORS.check_out(images[0], out)
        check_dtype(keywords.get("dtype"), out)
        keywords, known = {**keywords, "dtype": out.dtype}, None
    if is_watched and keywords.get("region") is not None:
        result = _run_in_regions(images, links, expression, keywords)
    else:
        result = _run(images, links, expression, keywords, known)
    if out is None:
        return result
    check_shape(tuple(result.shape), out.shape)
    return out.copy_(result)


def apply(
    array: Any, filter: Any, out: Any, keywords: dict[str, Any], known: Operation | None = None
) -> Any:
    is_fixed = known is not None or type(filter) is str
    if is_fixed and out is None and "region" not in keywords and not _is_traced((array,)):
        return _run_eagerly(known or operation_of((filter,), keywords, None), (array,))
    return _fill([array], split_chain(filter), None, out, keywords, known)


def evaluate(text: str, values: Mapping[str, Any], out: Any, keywords: dict[str, Any]) -> Any:
    """Other arrays, and tensors of one number, go to the device of the largest tensor."""
    if torch.compiler.is_compiling():
        values = {name: _tracing().specialize(value) for name, value in values.items()}
        roles = _tracing().roles(text)
    else:
        roles = read(text).roles
    expression, arrays, links = bind(text, roles, values)
    if not links and out is None and "region" not in keywords and _are_plain(arrays):
        return _run_eagerly(operation_of(links, keywords, expression), arrays)
    tensors = [each for each in (*arrays, *links) if isinstance(each, torch.Tensor)]
    device = ([each for each in tensors if each.ndim] + tensors)[0].device
    images = []
    for array in arrays:
        if not isinstance(array, torch.Tensor):
            refuse_mask(array)
            array = torch.as_tensor(array, device=device)
        images.append(array if array.ndim else array.to(device))
    return _fill(images, links, expression, out, keywords)


# Its compiler cannot trace guard_scalar, so the call goes between two graphs.
if torch.__version__ < (2, 8):
    apply, evaluate = torch.compiler.disable(apply), torch.compiler.disable(evaluate)
