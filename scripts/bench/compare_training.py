#!/usr/bin/env python3
"""Times forward and backward passes on a GPU, beside PyTorch's own. Name the groups to run."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import libconv
import torch
from gpu_timing import median_ms
from markdown_table import print_header, print_row
from torch import Tensor
from torch.nn import functional

PLANE: Any = {"axes": (-2, -1)}

# A name, the tensors, and our function of them and PyTorch's.
Case = tuple[str, list[Tensor], Callable[..., Tensor], Callable[..., Tensor]]


def leaf(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.rand(shape, device="cuda", dtype=dtype, requires_grad=True)


def gaussian(sigma: float, side: int) -> Tensor:
    line = torch.exp(-0.5 * ((torch.arange(side, device="cuda") - side // 2) / sigma) ** 2)
    return line / line.sum()


def along_each_axis(batch: Tensor, line: Tensor) -> Tensor:
    """In the mode valid."""
    channels, rank = batch.shape[1], batch.ndim - 2
    for axis in range(rank):
        weights = line.reshape([-1 if k == axis else 1 for k in range(rank)])
        bank = weights.expand(channels, 1, *weights.shape)
        batch = getattr(functional, f"conv{rank}d")(batch, bank, groups=channels)
    return batch


def blur(shape: tuple[int, ...], dtype: torch.dtype, border: str, padding: str) -> Case:
    line = gaussian(2, 17).to(dtype)
    return (
        f"gaussian:2, {border}, {dtype}, {shape}",
        [leaf(*shape, dtype=dtype)],
        lambda x: libconv.apply(x, "gaussian:2", border=border, **PLANE),
        lambda x: along_each_axis(functional.pad(x, (8,) * 4, padding), line),
    )


def blurs() -> Iterator[Case]:
    for border, padding in ("reflect101", "reflect"), ("edge", "replicate"), ("zero", "constant"):
        yield blur((64, 3, 512, 512), torch.float32, border, padding)
    for dtype in torch.float16, torch.bfloat16:
        yield blur((64, 3, 512, 512), dtype, "reflect101", "reflect")
    yield blur((1, 3, 128, 128), torch.float32, "reflect101", "reflect")


def learned() -> Iterator[Case]:
    features, pictures = (64, 128, 56, 56), (4, 3, 1024, 1024)
    for shape, side in (features, 7), (features, 31), (pictures, 31), ((1, 3, 512, 512), 101):
        yield (
            f"learned {side}x{side}, {shape}",
            [leaf(*shape), leaf(shape[1], side, side)],
            lambda x, w: libconv.apply(x, w, border="zero", **PLANE),
            lambda x, w: functional.conv2d(x, w[:, None], padding="same", groups=len(w)),
        )


def similarity(x: Tensor, y: Tensor) -> Tensor:
    line = gaussian(1.5, 11)
    mx, my, xx, yy, xy = (along_each_axis(each, line) for each in (x, y, x * x, y * y, x * y))
    means, spreads = mx * mx + my * my, xx + yy - mx * mx - my * my
    terms = (2 * mx * my + 1e-4) * (2 * (xy - mx * my) + 9e-4) / ((means + 1e-4) * (spreads + 9e-4))
    return terms.mean()


def correlation(x: Tensor, y: Tensor) -> Tensor:
    line = torch.full((9,), 1 / 9, device="cuda")
    mx, my, xx, yy, xy = (along_each_axis(each, line) for each in (x, y, x * x, y * y, x * y))
    return ((xy - mx * my) ** 2 / ((xx - mx * mx) * (yy - my * my))).mean()


def losses() -> Iterator[Case]:
    def ssim(x: Tensor, y: Tensor) -> Tensor:
        return libconv.ssim(x, y, data_range=1, axes=tuple(range(2, x.ndim))).mean()

    def lncc(x: Tensor, y: Tensor) -> Tensor:
        return libconv.lncc(x, y, 9, axes=(2, 3, 4), mode="valid").mean()

    volume = 1, 1, 160, 192, 224
    for shape in (5, 5, 1080, 1920), (1, 3, 1080, 1920), volume:
        yield f"ssim, {shape}", [leaf(*shape), leaf(*shape).detach()], ssim, similarity
    yield f"lncc of 9, {volume}", [leaf(*volume), leaf(*volume).detach()], lncc, correlation


def backward(function: Callable[..., Tensor], tensors: list[Tensor]) -> list[Tensor]:
    result = function(*tensors)
    leaves = [tensor for tensor in tensors if tensor.requires_grad]
    return list(torch.autograd.grad(result, leaves, result.detach()))


def measure(name: str, tensors: list[Tensor], *functions: Callable[..., Tensor]) -> None:
    plain = [tensor.detach() for tensor in tensors]
    forward = [median_ms(lambda f=f: f(*plain)) for f in functions]  # type: ignore[misc]
    both = [median_ms(lambda f=f: backward(f, tensors)) for f in functions]  # type: ignore[misc]
    pairs = zip(*[backward(function, tensors) for function in functions], strict=True)
    error = max(((ours - theirs).abs().max() / theirs.abs().max()).item() for ours, theirs in pairs)
    print_row([name, *[f"{ms:.3f}" for ms in (*forward, *both)], f"{error:.0e}"])


GROUPS = {"blurs": blurs, "learned": learned, "losses": losses}

if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    print_header("Case", "Forward", "PyTorch", "With backward", "PyTorch", "Gradients differ by")
    for group in sys.argv[1:] or GROUPS:
        for case in GROUPS[group]():
            measure(*case)
