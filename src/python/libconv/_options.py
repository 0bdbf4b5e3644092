"""The keywords of `apply`, checked and put as the library takes them."""

import ctypes
import functools
import math
import operator
import os
import re
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from . import _header
from ._header import Handle, library
from ._signals import check_signals

Region = tuple[int, ...]


class RunKeywords(TypedDict, total=False):
    axes: int | str | Sequence[int | str] | None
    anchor: int | Sequence[int] | None
    spacing: str | Sequence[str] | None
    dtype: Any
    nodata: float | None
    missing: Literal["keep", "fill", "spread"] | None
    reproducible: bool
    verify: bool | Literal["sample"]
    algorithm: Literal["auto", "direct", "separable", "fft", "tensor"]
    backend: Literal["auto", "serial", "cpu", "opencl", "cuda"]
    device: int | None
    threads: int | None
    memory: int | str | None


class Keywords(RunKeywords, total=False):
    border: str | float
    mode: Literal["same", "valid", "full"]
    step: int | Sequence[int] | None
    flip: bool
    normalize: bool
    scale: float
    abs: bool
    bias: float
    region: Sequence[int] | Sequence[Sequence[int]] | None
    linear: bool
    alpha: Literal["ignore", "straight", "premultiplied"]
    expected_runs: int | None


def check_names(keywords: dict[str, Any], known: type) -> None:
    for name in keywords.keys() - known.__annotations__.keys():
        choices = ", ".join(known.__annotations__)
        raise TypeError(f"there is no option {name!r}; there are {choices}")


def choose(name: str, value: object, choices: Sequence[object]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def whole_number(name: str, value: Any, least: int = 0, bits: int = 31) -> int:
    """ctypes would drop the high bits in silence."""
    number = operator.index(value)
    if not least <= number < 1 << bits:
        raise ValueError(f"{name} must be from {least} to {(1 << bits) - 1}, not {number}")
    return number


def _parse_numbers(name: str, given: Any, least: int) -> tuple[int, ...]:
    listed = () if given is None else given if np.iterable(given) else [given]
    return tuple(whole_number(name, number, least) for number in listed)


def spacing_text(given: Any) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return ",".join(map(str, given)) if np.iterable(given) else str(given)


def _parse_axes(given: Any) -> tuple[Any, ...] | None:
    """Names stay, until an array says what they mean."""
    if given is None:
        return None
    axes = [given] if isinstance(given, str) or not np.iterable(given) else given
    return tuple(a if isinstance(a, str) else whole_number("axes", a, -64) for a in axes)


def _parse_regions(given: Any) -> tuple[Region, ...]:
    if given is None:
        return ()
    listed = list(given) if np.iterable(given) else []
    regions = listed if listed and all(map(np.iterable, listed)) else [listed]
    parsed = tuple(tuple(whole_number("region", n, -(1 << 62), 62) for n in r) for r in regions)
    if any(len(region) != 4 or min(region[2:]) < 1 for region in parsed):
        raise ValueError("region must be (x, y, width, height) or a list of those, and not empty")
    return parsed


def region_meets(region: Region, width: int, height: int) -> bool:
    return -region[2] < region[0] < width and -region[3] < region[1] < height


def _parse_border(border: str | float) -> tuple[str, float]:
    if not isinstance(border, str):
        return "zero", float(border)
    if border.startswith("constant:"):
        return "zero", float(border.removeprefix("constant:"))
    if border in ("reflect", "mirror"):
        raise ValueError(
            f"tools disagree on what the border {border!r} is: write 'symmetric' for ba|abcd, or "
            "'reflect101' for cb|abcd"
        )
    choose("border", border, (*_header.BORDERS, "constant:V"))
    return border, 0


def _parse_bytes(size: int | str | None) -> int:
    if isinstance(size, str):
        match = re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)(?:i?B)?", size, re.IGNORECASE)
        if not match:
            raise ValueError(f"memory must be bytes, or a size such as '512M', not {size!r}")
        size = int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))
    return 0 if size is None else whole_number("memory", size, 1, bits=63)


def dtype_name(dtype: Any) -> str:
    """Of a NumPy or PyTorch type, or of anything that np.dtype takes. Drops the byte order."""
    if not isinstance(dtype, np.dtype):
        name = str(dtype)
        if name.startswith("torch.") or name == "bfloat16":
            return name.removeprefix("torch.")
    return _numpy_name(np.dtype(dtype))


@functools.cache
def _numpy_name(dtype: np.dtype[Any]) -> str:
    return str(dtype.name)


@functools.lru_cache(16)
def _open_context(backend: str, device: int, threads: int, memory: int) -> Handle:
    size = ctypes.sizeof(_header.ContextOptions)
    options = _header.ContextOptions(size, backend.encode(), device, threads, memory)
    return Handle(library.conv_context_create, library.conv_context_destroy, options)


def _threads_of_this_worker() -> int:
    """joblib, Dask and torchrun give their workers a share of the cores this way."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(share), os.cpu_count() or 1) if share.isdecimal() else 0


class Options:
    def __init__(self, keywords: dict[str, Any]) -> None:
        check_names(keywords, Keywords)
        get = keywords.get
        self.axes = _parse_axes(get("axes"))
        self.anchor = _parse_numbers("anchor", get("anchor"), 0) or None
        self.step = _parse_numbers("step", get("step"), 1)
        self.spacing = spacing_text(get("spacing"))
        self.regions = _parse_regions(get("region"))
        self.dtype = get("dtype")
        self.border, self.border_value = _parse_border(get("border", "edge"))
        self.mode: str = get("mode", "same")
        if self.mode not in _header.MODES:
            raise ValueError(
                f"mode must be one of 'same', 'valid', 'full', not {self.mode!r}; `border` says "
                "what lies outside"
            )
        self.alpha = choose("alpha", get("alpha", "ignore"), _header.ALPHAS)
        nodata = get("nodata")
        self.nodata = float(nodata) if nodata is not None else math.nan if get("missing") else None

        self.backend: str = get("backend", "auto")
        choose("backend", self.backend, ("auto", "serial", "cpu", "opencl", "cuda"))
        device, threads = get("device"), get("threads")
        self.device = -1 if device is None else whole_number("device", device)
        self.threads = 0 if threads is None else whole_number("threads", threads, 1)
        self.memory = _parse_bytes(get("memory"))
        runs = get("expected_runs")
        self.expected_runs = 0 if runs is None else whole_number("expected_runs", runs, 1, bits=63)

        regions = [_header.Region(*region) for region in self.regions]
        x, y, z = (*(self.anchor or ()), -1, -1, -1)[:3]
        self.plan_options = _header.PlanOptions(
            size=ctypes.sizeof(_header.PlanOptions),
            scale=get("scale", 1),
            bias=get("bias", 0),
            anchor_x=x,
            anchor_y=y,
            anchor_z=z,
            border=_header.BORDERS.index(self.border),
            border_value=self.border_value,
            algorithm=choose("algorithm", get("algorithm", "auto"), _header.ALGORITHMS),
            verify=choose("verify", get("verify", False), _header.VERIFICATIONS),
            mode=_header.MODES.index(self.mode),
            missing=choose("missing", get("missing") or "auto", _header.MISSING_RULES),
            flip=get("flip", False),
            normalize=get("normalize", False),
            absolute=get("abs", False),
            linear=get("linear", False),
            reproducible=get("reproducible", False),
            regions=(_header.Region * len(self.regions))(*regions),
            region_count=len(self.regions),
            progress=ctypes.cast(check_signals, ctypes.c_void_p),
        )

    def steps(self, rank: int) -> tuple[int, ...]:
        """Along x, y and z. One number means x and y."""
        given = self.step * min(rank, 2) if len(self.step) == 1 else self.step
        return (*given, 1, 1, 1)[:3]

    def need_weights_on_host(self) -> bool:
        """Whether they depend on the weights' values, or on how those are summed."""
        shared = self.plan_options
        special = shared.linear, shared.verify, shared.reproducible, shared.algorithm
        return bool(self.nodata is not None or self.alpha or self.regions or any(special))

    def context(self, default_threads: int = 0) -> Handle:
        threads = self.threads or default_threads or _threads_of_this_worker()
        return _open_context(self.backend, self.device, threads, self.memory)
