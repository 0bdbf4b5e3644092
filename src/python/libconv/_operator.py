"""The PyTorch operators, which take the weights as tensors and the rest of a call as JSON.

In the JSON, a link of the chain is a filter's text, null for the next of the tensors, or a text and
the number of one term of its magnitude.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import torch

from ._filters import WeightsShape, named
from ._geometry import Geometry
from ._gradients import Stage, gradients
from ._options import Options, dtype_name
from ._recent import as_tuples, operation_for
from ._strided import library_type
from ._tensors import TENSORS

if torch.__version__ < (2, 6):
    raise ImportError(f"libconv needs PyTorch 2.6 or later for tensors, not {torch.__version__}")


def _describe(links: Sequence[Any], keywords: dict[str, Any]) -> str:
    if keywords.get("dtype") is not None:
        keywords = {**keywords, "dtype": dtype_name(keywords["dtype"])}
    Options(keywords)
    return json.dumps([links, keywords], default=lambda value: value.tolist())


describe = torch.compiler.assume_constant_result(_describe)


@functools.lru_cache(256)
def _parse(call: str) -> tuple[list[Any], dict[str, Any]]:
    links, keywords = json.loads(call)
    return links, {name: as_tuples(value) for name, value in keywords.items()}


def _with_weights(links: Sequence[Any], weights: Sequence[Any]) -> list[Any]:
    remaining = iter(weights)
    return [next(remaining) if link is None else link for link in links]


def _drawn(link: Any, keywords: dict[str, Any]) -> Any:
    if not isinstance(link, list):
        return link
    return named(link[0]).draw_terms(len(keywords["axes"]))[link[1]]


def _filter_shape(link: Any) -> Any:
    if isinstance(link, torch.Tensor):
        return WeightsShape(tuple(map(int, link.shape)))
    return named(link if isinstance(link, str) else link[0])


def _filter(array: torch.Tensor, weights: list[torch.Tensor], call: str) -> torch.Tensor:
    links, keywords = _parse(call)
    chain = [_drawn(link, keywords) for link in _with_weights(links, weights)]
    return TENSORS.filter(operation_for(chain, keywords), array, None)


def _fake(array: torch.Tensor, weights: list[torch.Tensor], call: str) -> torch.Tensor:
    links, keywords = _parse(call)
    library_type(dtype_name(array.dtype))
    chain = list(map(_filter_shape, _with_weights(links, weights)))
    shape = Geometry(chain, Options(keywords), array.shape).shape
    return TENSORS.empty(array, shape, keywords.get("dtype") or array.dtype)


def _save_inputs(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    array, weights, ctx.call = inputs
    ctx.save_for_backward(array, *weights)


def _run_chain(array: torch.Tensor, chain: Sequence[Any], keywords: dict[str, Any]) -> torch.Tensor:
    weights = [link for link in chain if isinstance(link, torch.Tensor)]
    links = [None if isinstance(link, torch.Tensor) else link for link in chain]
    return run(array, weights, json.dumps([links, keywords]))


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    array, *weights = ctx.saved_tensors
    links, keywords = _parse(ctx.call)
    stages = [Stage(link, _filter_shape(link)) for link in _with_weights(links, weights)]
    return *gradients(_run_chain, array, stages, keywords, grad), None


def _map(info: Any, dims: Any, array: Any, weights: list[Any], call: str) -> tuple[Any, int]:
    def one(index: int) -> torch.Tensor:
        tensors = zip([array, *weights], [dims[0], *(dims[1] or [])], strict=True)
        first, *others = (t if dim is None else t.select(dim, index) for t, dim in tensors)
        return run(first, others, call)

    return torch.stack([one(index) for index in range(info.batch_size)]), 0


def _define(name: str, **options: Any) -> Any:
    options.update(mutates_args=(), schema="(Tensor array, Tensor[] weights, str call) -> Tensor")
    operator = torch.library.custom_op(f"libconv::{name}", _filter, **options)
    operator.register_fake(_fake)
    operator.register_vmap(_map)
    operator.register_autograd(_backward, setup_context=_save_inputs)
    return getattr(torch.ops.libconv, name).default


# The host reads the weights, so a graph that the compiler captured would keep their first values.
_UNSAFE = {"tags": [torch.Tag.cudagraph_unsafe]} if hasattr(torch.Tag, "cudagraph_unsafe") else {}
apply_named = _define("apply_named")
apply_weights = _define("apply_weights", **_UNSAFE)


def run(array: torch.Tensor, weights: list[torch.Tensor], call: str) -> torch.Tensor:
    return (apply_weights if weights else apply_named)(array, weights, call)
