"""The gradients of a chain, made of operators that have gradients themselves.

A stage pads its input by the border and then correlates it. So its adjoint is a full convolution,
after which each margin is added to the samples that it copied.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._filters import Named, WeightsShape
from ._geometry import Geometry
from ._options import Options, Region, dtype_name

Run = Callable[[Tensor, Sequence[Any], dict[str, Any]], Tensor]

AT_THE_END = "scale", "abs", "bias", "region", "dtype"


def _border_sources(positions: Tensor, length: int, border: str) -> Tensor:
    """The samples that positions along an axis copy, under any border but a constant one."""
    if border == "edge":
        return positions.clip(0, length - 1)
    if border == "wrap":
        return positions % length
    if border == "symmetric":
        return (2 * length - 1 - abs(2 * (positions % (2 * length)) - (2 * length - 1))) // 2
    return length - 1 - abs(positions % max(2 * length - 2, 1) - (length - 1))


class Stage(NamedTuple):
    link: Any  # as the operator takes it
    filter_shape: Named | WeightsShape

    def learns(self) -> bool:
        return isinstance(self.link, Tensor) and self.link.requires_grad


class _Backward:
    """Takes a gradient back through one stage, given the input that the stage had."""

    def __init__(
        self, run: Run, stage: Stage, keywords: dict[str, Any], shape: Sequence[int]
    ) -> None:
        self._run, self._stage, self._keywords, self._shape = run, stage, keywords, shape
        self._options = options = Options(keywords)
        self._geometry = Geometry([stage.filter_shape], options, shape)
        self._margins = {
            axis: (reach.before - reach.origin, reach.after + reach.origin + reach.growth)
            for axis, reach in zip(options.axes or (), self._geometry.reaches, strict=True)
        }

    def to_input(self, array: Tensor | None, grad: Tensor) -> Tensor:
        link = self._stage.link
        if array is None or not _is_magnitude(self._stage):
            return self._adjoint(link, grad)
        terms = [[link, index] for index in range(self._stage.filter_shape.term_count)]
        results = torch.stack([self._run(array, [term], self._keywords) for term in terms])
        length = torch.linalg.vector_norm(results, dim=0)
        shares = results * (grad / torch.where(length > 0, length, 1))
        return torch.stack(list(map(self._adjoint, terms, shares))).sum(0)

    def _adjoint(self, link: Any, grad: Tensor) -> Tensor:
        flip = not self._options.plan_options.flip
        full = {**self._keywords, "mode": "full", "border": "zero", "flip": flip}
        padded = self._run(grad, [link], full)
        for axis, (before, after) in self._margins.items():
            length = self._shape[axis]
            middle = padded.narrow(axis, before, length)
            if self._options.border != "zero" and before + after:
                margins = torch.arange(-before, after, device=grad.device)
                margins = torch.where(margins < 0, margins, margins + length)
                sources = _border_sources(margins, length, self._options.border)
                middle = middle.index_add(
                    axis, sources, padded.index_select(axis, margins + before)
                )
            padded = middle
        return padded.sum_to_size(self._shape)

    def _pad(self, array: Tensor) -> Tensor:
        options = self._options
        for axis, (before, after) in self._margins.items():
            if options.border == "zero":
                widths = [0, 0] * (-1 - axis) + [before, after]
                array = torch.nn.functional.pad(array, widths, value=options.border_value)
            else:
                length = array.shape[axis]
                positions = torch.arange(-before, length + after, device=array.device)
                array = array.index_select(axis, _border_sources(positions, length, options.border))
        return array

    def to_weights(self, array: Tensor, grad: Tensor) -> Tensor:
        weights, axes = self._stage.link, tuple(self._margins)
        last = tuple(range(-len(axes), 0))
        sides = weights.shape[last[0] :]
        grad, padded = grad.movedim(axes, last), self._pad(array).movedim(axes, last)
        others = grad.shape[: last[0]]
        groups = math.prod(others)
        padded = padded.expand(*others, *padded.shape[last[0] :])
        each = getattr(torch.nn.grad, f"conv{len(axes)}d_weight")(
            padded.reshape(1, groups, *padded.shape[last[0] :]),
            (groups, 1, *sides),
            grad.reshape(1, groups, *grad.shape[last[0] :]),
            groups=groups,
        )
        result = each.reshape(*others, *sides).sum_to_size(weights.shape).to(weights)
        if self._options.plan_options.flip:
            result = result.flip(last)
        if self._options.plan_options.normalize:
            total = weights.sum(last, keepdim=True)
            result = (result - (result * weights).sum(last, keepdim=True) / total) / total
        return result


def _is_magnitude(stage: Stage) -> bool:
    return isinstance(stage.link, str) and stage.filter_shape.term_count > 1


def _inside_regions(regions: Sequence[Region], axes: Sequence[int], grad: Tensor) -> Tensor:
    inside = torch.zeros_like(grad, dtype=torch.bool)
    pages = inside.movedim(tuple(axes[-2:]), (-2, -1))
    for x, y, width, height in regions:
        pages[..., max(y, 0) : y + height, max(x, 0) : x + width].fill_(True)
    return inside


def gradients(
    run: Run, array: Tensor, stages: Sequence[Stage], keywords: dict[str, Any], grad: Tensor
) -> tuple[Tensor | None, list[Tensor | None]]:
    """Of the array and of each tensor of weights. What lay between the stages is computed again."""
    options = Options(keywords)
    if options.nodata is not None or options.alpha or options.plan_options.linear:
        raise NotImplementedError("there is no gradient with nodata, missing, alpha or linear")
    tensors = [stage for stage in stages if isinstance(stage.link, Tensor)]
    if grad.numel() == 0:
        blanks = [torch.zeros_like(stage.link) if stage.learns() else None for stage in tensors]
        return torch.zeros_like(array) if array.requires_grad else None, blanks

    whole = Geometry([stage.filter_shape for stage in stages], options, array.shape)
    axes = [axis - len(whole.shape) for axis in whole.axes]
    floats = torch.float64 if torch.float64 in (array.dtype, grad.dtype) else torch.float32
    linear = {name: value for name, value in keywords.items() if name not in AT_THE_END}
    linear.update(axes=axes, dtype=dtype_name(floats))

    grad, untouched = grad.to(floats), None
    if options.regions:
        inside = _inside_regions(options.regions, axes, grad)
        grad, untouched = torch.where(inside, grad, 0), torch.where(inside, 0, grad)
    if options.plan_options.absolute:
        sums = run(array, [stage.link for stage in stages], linear)
        grad = grad * sums.sign() * abs(options.plan_options.scale)
    elif options.plan_options.scale != 1:
        grad = grad * options.plan_options.scale

    for_weights: list[Tensor | None] = []
    for index, stage in reversed(list(enumerate(stages))):
        earlier = stages[:index]
        shape, seen = array.shape, None
        if earlier:
            shape = Geometry([s.filter_shape for s in earlier], Options(linear), array.shape).shape
        if stage.learns() or _is_magnitude(stage):
            seen = run(array, [s.link for s in earlier], linear) if earlier else array.to(floats)
        backward = _Backward(run, stage, linear, shape)
        if isinstance(stage.link, Tensor):
            for_weights.insert(0, backward.to_weights(seen, grad) if stage.learns() else None)
        if earlier or array.requires_grad:
            grad = backward.to_input(seen, grad)
    if not array.requires_grad:
        return None, for_weights
    if untouched is not None:
        grad = grad + untouched.sum_to_size(array.shape)
    return grad.to(array.dtype), for_weights
