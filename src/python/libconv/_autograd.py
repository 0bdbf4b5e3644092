"""Joins operations to autograd. A gradient is an operation too, so it has gradients itself."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._filters import Learned
from ._operation import Operation, float_type
from ._recent import operation_of
from ._tensors import TENSORS, torch_dtype

# Past so many weights, a transform repays the wait for the host to read them from a GPU.
MOST_DIRECT_WEIGHTS = 48 * 48


def _with_values(operation: Operation, weights: Sequence[Tensor]) -> Operation | None:
    """The operation with its learned weights held by a plan, where that is faster or needed."""
    if weights[0].is_cuda and not operation.options.need_weights_on_host():
        rank = len(operation.options.axes or ()) or 3
        largest = max(math.prod(each.shape[-rank:]) for each in weights)
        if largest <= MOST_DIRECT_WEIGHTS or torch.cuda.is_current_stream_capturing():
            return None
    values = iter(weights)
    chain = [next(values) if type(link) is Learned else link for link in operation.chain]
    return operation_of(chain, operation.keywords, operation.expression)


def results_of(operation: Operation, inputs: Sequence[Tensor]) -> list[tuple[int, Any, Any]]:
    """As an operation gives them. A mean is a loss, and has the type of any other result."""
    results = operation.results(operation.geometry(*[each.shape for each in inputs]), inputs)
    return [(*results[0][:2], _loss_type(operation, inputs))] if operation.gives_mean else results


def _loss_type(operation: Operation, inputs: Sequence[Tensor]) -> torch.dtype:
    return torch_dtype(operation.options.dtype or float_type(*[each.dtype for each in inputs]))


def run_forward(operation: Operation, inputs: Sequence[Tensor]) -> list[Tensor]:
    """Unseen by autograd."""
    count = operation.setup.image_count
    learns = len(inputs) > count and type(operation) is Operation
    if learns and (held := _with_values(operation, inputs[count:])):
        operation, inputs = held, inputs[:count]
    results = TENSORS.compute(operation, inputs)
    return [results[0].to(_loss_type(operation, inputs))] if operation.gives_mean else results


def _gradient_groups(
    inputs: Sequence[Tensor], needs: Sequence[bool], image_count: int
) -> Iterable[list[int]]:
    """Images that are broadcast alike share a run, and weights have one of their own."""
    if sum(needs) == 1:
        return ([needs.index(True)],)
    groups: dict[Any, list[int]] = {}
    for index, each in enumerate(inputs):
        if needs[index]:
            broadcast = tuple([bool(extent == 1) for extent in each.shape])
            groups.setdefault(broadcast if index < image_count else index, []).append(index)
    return groups.values()


def backward(
    run: Callable[[tuple[int, ...], list[Tensor]], Sequence[Tensor]],
    operation: Operation,
    inputs: Sequence[Tensor],
    needs: Sequence[bool],
    grads: Sequence[Tensor],
) -> list[Tensor | None]:
    """`run` runs the gradient of the wanted inputs, which must have one shape."""
    found: list[Tensor | None] = [None] * len(inputs)
    for wanted in _gradient_groups(inputs, needs, operation.setup.image_count):
        for index, result in zip(wanted, run(tuple(wanted), [*inputs, *grads]), strict=True):
            shape = inputs[index].shape
            found[index] = result if result.shape == shape else result.sum_to_size(shape)
    return found


class Differentiable(torch.autograd.Function):  # type: ignore[misc]
    """For eager calls, since it takes a fraction of the time that an operator does."""

    @staticmethod
    def forward(ctx: Any, operation: Operation, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.operation = operation
        ctx.save_for_backward(*inputs)
        return tuple(run_forward(operation, inputs))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        operation = ctx.operation

        def run(wanted: tuple[int, ...], tensors: list[Tensor]) -> Any:
            if torch.is_grad_enabled():
                return Differentiable.apply(operation.gradient(wanted), *tensors)
            return TENSORS.compute(operation.gradient(wanted), tensors)

        return None, *backward(run, operation, ctx.saved_tensors, ctx.needs_input_grad[1:], grads)
