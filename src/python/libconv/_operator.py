"""The PyTorch operators, which take an operation's inputs, its fixed weights, and the rest as JSON.

The JSON lists the links, the formula, the options, and the wanted inputs of each gradient that is
taken in turn. A link is a filter's text, true for weights that learn, or false for fixed ones.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._autograd import backward, results_of, run_forward
from ._expression import Expression
from ._filters import Learned, WeightsShape
from ._operation import Operation
from ._options import Options, dtype_name
from ._recent import as_tuples, operation_of
from ._strided import library_type
from ._tensors import TENSORS

if torch.__version__ < (2, 6):
    raise ImportError(f"libconv needs PyTorch 2.6 or later for tensors, not {torch.__version__}")


def describe(links: Sequence[Any], expression: Any, keywords: dict[str, Any]) -> str:
    if keywords.get("dtype") is not None:
        keywords = {**keywords, "dtype": dtype_name(keywords["dtype"])}
    Options(keywords)
    return json.dumps([links, expression, keywords], default=lambda value: value.tolist())


@functools.lru_cache(256)
def _parse(call: str) -> tuple[Any, ...]:
    links, expression, keywords, *gradients = json.loads(call)
    keywords = {name: as_tuples(value) for name, value in keywords.items()}
    return links, expression and Expression(*as_tuples(expression)), keywords, as_tuples(gradients)


def _operation(inputs: Sequence[Tensor], fixed: Sequence[Any], call: str) -> Operation:
    links, expression, keywords, gradients = _parse(call)
    learned, others = iter(inputs[len(expression.arrays) if expression else 1 :]), iter(fixed)
    chain = [
        Learned(_shape(next(learned))) if link is True else next(others) if link is False else link
        for link in links
    ]
    operation = operation_of(chain, keywords, expression)
    return functools.reduce(Operation.gradient, gradients, operation)


def _shape(tensor: Tensor) -> tuple[int, ...]:
    return tuple(map(int, tensor.shape))


def _compute(inputs: list[Tensor], fixed: list[Tensor], call: str) -> list[Tensor]:
    return run_forward(_operation(inputs, fixed, call), inputs)


def _shapes_only(inputs: Sequence[Tensor], fixed: Sequence[Tensor], call: str) -> Operation:
    return _operation(inputs, [WeightsShape(_shape(each)) for each in fixed], call)


def _fake(inputs: list[Tensor], fixed: list[Tensor], call: str) -> list[Tensor]:
    for tensor in inputs:
        library_type(dtype_name(tensor.dtype))
    results = results_of(_shapes_only(inputs, fixed, call), inputs)
    return [TENSORS.empty(inputs[like], shape, dtype) for like, shape, dtype in results]


def _save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    tensors, fixed, ctx.call = inputs
    ctx.count = len(tensors)
    ctx.save_for_backward(*tensors, *fixed)


def _backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
    saved = ctx.saved_tensors
    inputs, fixed = saved[: ctx.count], list(saved[ctx.count :])

    def run_gradient(wanted: tuple[int, ...], tensors: list[Tensor]) -> list[Tensor]:
        return list(run(tensors, fixed, json.dumps([*json.loads(ctx.call), wanted])))

    operation = _shapes_only(inputs, fixed, ctx.call)
    found = backward(run_gradient, operation, inputs, ctx.needs_input_grad[0], grads)
    return found, [None] * len(fixed), None


def _map(info: Any, dims: Any, inputs: list[Tensor], fixed: list[Tensor], call: str) -> Any:
    def select(tensors: list[Tensor], axes: Any, index: int) -> list[Tensor]:
        pairs = zip(tensors, axes or [], strict=True)
        return [each if axis is None else each.select(axis, index) for each, axis in pairs]

    results = [
        run(select(inputs, dims[0], index), select(fixed, dims[1], index), call)
        for index in range(info.batch_size)
    ]
    return [torch.stack(each) for each in zip(*results, strict=True)], [0] * len(results[0])


def _define(name: str, **options: Any) -> Any:
    options.update(
        mutates_args=(), schema="(Tensor[] inputs, Tensor[] fixed, str call) -> Tensor[]"
    )
    operator = torch.library.custom_op(f"libconv::{name}", _compute, **options)
    operator.register_fake(_fake)
    operator.register_vmap(_map)
    operator.register_autograd(_backward, setup_context=_save)
    return getattr(torch.ops.libconv, name).default


# Where the host reads weights, a graph that the compiler captured would keep their first values.
_UNSAFE = {"tags": [torch.Tag.cudagraph_unsafe]} if hasattr(torch.Tag, "cudagraph_unsafe") else {}
compute = _define("compute")
compute_with_host_weights = _define("compute_with_host_weights", **_UNSAFE)


def reads_on_host(call: str, has_fixed_weights: bool) -> bool:
    links, _, keywords, gradients = _parse(call)
    learns = True in links and not gradients
    return has_fixed_weights or (learns and Options(keywords).need_weights_on_host())


def run(inputs: list[Tensor], fixed: list[Tensor], call: str, on_host: bool | None = None) -> Any:
    """`on_host` is what `reads_on_host` says, which torch.compile cannot trace."""
    on_host = reads_on_host(call, len(fixed) > 0) if on_host is None else on_host
    return (compute_with_host_weights if on_host else compute)(inputs, fixed, call)
