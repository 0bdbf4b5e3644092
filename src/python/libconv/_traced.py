"""The way to the operators for calls that PyTorch traces or transforms.

This imports PyTorch's compiler, which takes seconds, so no plain call comes here.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ._expression import Expression, read
from ._libraries import refuse_mask
from ._operator import describe, reads_on_host, run
from ._recent import operation_of

Function = TypeVar("Function", bound=Callable[..., Any])


def constant(function: Function) -> Function:
    """torch.compile calls it instead of tracing it, and takes its result as a constant."""
    return torch.compiler.assume_constant_result(function)  # type: ignore[no-any-return]


def _as_tensor(link: Any) -> Any:
    if isinstance(link, torch.Tensor):
        return link
    if isinstance(link, (list, tuple)):
        return torch.tensor(link, dtype=torch.float64, device="cpu")
    return torch.as_tensor(link + 0.0)  # A new array has strides and a byte order that suit.


def specialize(value: Any) -> Any:
    """torch.compile may have made a number symbolic, but each value needs a plan of its own."""
    if isinstance(value, (list, tuple, range)):
        return tuple([specialize(each) for each in value])
    return guard_scalar(value) if type(value) in (int, float) else value


def _gives_floats(links: list[Any], keywords: dict[str, Any]) -> bool:
    try:
        return operation_of(links, keywords, None).gives_floats()
    except RuntimeError as error:
        raise TypeError(
            "the type of the result for integers depends on weights that cannot be read here; "
            "give `dtype`"
        ) from error


# Each is a function of its own, since the compiler's mark stays on it.
@constant
def _constants_give_floats(links: list[Any], keywords: dict[str, Any]) -> bool:
    return _gives_floats(links, keywords)


@constant
def _describe(links: list[Any], expression: Any, keywords: dict[str, Any]) -> str:
    return describe(links, expression, keywords)


@constant
def _reads_on_host(call: str, has_fixed_weights: bool) -> bool:
    return reads_on_host(call, has_fixed_weights)


@constant
def roles(text: str) -> Any:
    return read(text).roles


def gives_floats(links: list[Any], keywords: dict[str, Any]) -> bool:
    """It depends on the weights' values, so torch.compile must leave its graph to read an array."""
    if all(isinstance(link, (str, list, tuple)) for link in links):
        return _constants_give_floats(links, keywords)
    return bool(torch.compiler.disable(_gives_floats)(links, keywords))


def run_operator(
    inputs: list[Any],
    links: list[Any],
    learning: list[bool],
    expression: Expression | None,
    keywords: dict[str, Any],
    may_have_tangents: bool,
) -> Any:
    for tensor in inputs:
        if type(tensor) is not torch.Tensor:
            refuse_mask(tensor)
    pairs = list(zip(links, learning, strict=True))
    fixed = [_as_tensor(link) for link, learns in pairs if not learns and not isinstance(link, str)]
    # PyTorch would take the operator's tangent to be zero.
    if may_have_tangents and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in inputs + fixed
    ):
        raise NotImplementedError("libconv has no gradients in forward mode")
    kinds = [link if isinstance(link, str) else learns for link, learns in pairs]
    keywords = {name: specialize(value) for name, value in keywords.items()}
    call = _describe(kinds, expression and tuple(expression), keywords)
    return run(inputs, fixed, call, _reads_on_host(call, len(fixed) > 0))[0]
