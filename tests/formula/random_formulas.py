"""Seeded formulas, each as its text and as the same steps on whole float64 arrays."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

SCIPY_MODES = {
    "edge": "nearest",
    "zero": "constant",
    "constant:2": "constant",
    "symmetric": "reflect",
    "reflect101": "mirror",
    "wrap": "wrap",
}

# None of these has a step or a pole, so an error in an argument stays small.
ARITHMETIC = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} * {} / 4)": lambda a, b: a * b / 4,
    "({} / (1 + {}^2))": lambda a, b: a / (1 + b**2),
    "min({}, {})": np.minimum,
    "max({}, {})": np.maximum,
    "hypot({}, {})": np.hypot,
    "atan2({}, 1 + abs({}))": lambda a, b: np.arctan2(a, 1 + abs(b)),
    "((2 + abs({})) ** cos({}))": lambda a, b: (2 + abs(a)) ** np.cos(b),
    "clip({}, -1, 2.5)": lambda a: np.clip(a, -1, 2.5),
    "sqrt(1 + abs({}))": lambda a: np.sqrt(1 + abs(a)),
    "exp(-{}^2)": lambda a: np.exp(-(a**2)),
    "log(1 + abs({}))": lambda a: np.log(1 + abs(a)),
    "(sin({}) - atan({}))": lambda a, b: np.sin(a) - np.arctan(b),
}


class Value(NamedTuple):
    text: str
    samples: np.ndarray
    reach: tuple  # before and after, along each filtered axis


class Drawing:
    """The filtered `axes` are in NumPy's order. Missing samples are NaN."""

    def __init__(self, random, arrays, axes, border, has_missing):
        self.random, self.axes, self.border, self.has_missing = random, axes, border, has_missing
        no_reach = ((0, 0),) * len(axes)
        self.values = [Value(name, samples, no_reach) for name, samples in arrays.items()]
        self.statements = []

    def _any(self):
        recent = self.values[-3:] if self.random.random() < 0.6 else self.values
        return recent[self.random.integers(len(recent))]

    def _correlate(self, samples, lines, outside=None):
        constant = 2.0 * (self.border == "constant:2") if outside is None else outside
        weights = np.ones([1] * samples.ndim)
        for axis, line in zip(self.axes, lines, strict=True):
            weights = weights * np.expand_dims(line, tuple({*range(samples.ndim)} - {axis}))
        mode = SCIPY_MODES[self.border]
        if mode == "constant":
            return ndimage.correlate(samples, weights, mode=mode, cval=constant)
        for axis, line in zip(self.axes, lines, strict=True):
            samples = ndimage.correlate1d(samples, line, axis, mode=mode)
        return samples

    def _blur(self, samples, lines):
        if not self.has_missing:
            return self._correlate(samples, lines)
        holes = np.isnan(samples)
        with np.errstate(invalid="ignore", divide="ignore"):
            sums = self._correlate(np.where(holes, 0, samples), lines)
            return np.where(holes, np.nan, sums / self._correlate(1.0 - holes, lines, 1))

    def _filter(self):
        value, count = self._any(), len(self.axes)
        kind = self.random.choice(["box", "gaussian", "highpass", "gaussian_xx", "gaussian_xy"])
        if self.has_missing and kind.startswith("gaussian_"):
            kind = "gaussian"
        if kind == "box":
            sizes = self.random.integers(1, 6, count)
            lines = [np.full(size, 1 / size) for size in sizes]
        else:
            sizes = self.random.choice([0.5, 0.8, 1.2], count)
            orders = [kind.partition("_")[2].count(axis) for axis in "zyx"[-count:]]
            lines = [gaussian_line(*each) for each in zip(sizes, orders, strict=True)]
        samples = self._blur(value.samples, lines)
        reach = tuple(
            (before + len(line) // 2, after + (len(line) - 1) // 2)
            for (before, after), line in zip(value.reach, lines, strict=True)
        )
        return Value(
            f"{kind}({value.text}, {', '.join(map(str, sizes[::-1]))})",
            value.samples - samples if kind == "highpass" else samples,
            reach,
        )

    def _arithmetic(self):
        form = self.random.choice(list(ARITHMETIC))
        args = [self._any() for _ in range(form.count("{}"))]
        return Value(
            form.format(*(each.text for each in args)),
            ARITHMETIC[form](*(each.samples for each in args)),
            reach_of(args),
        )

    def step(self):
        made = self._filter() if self.random.random() < 0.4 else self._arithmetic()
        if len(made.text) > 60 or self.random.random() < 0.3:
            name = f"v{len(self.statements)}"
            self.statements.append(f"{name} = {made.text}; ")
            made = made._replace(text=name)
        self.values.append(made)

    def text_of(self, results):
        return "".join(self.statements) + ", ".join(each.text for each in results)


def reach_of(values):
    return tuple(map(tuple, np.max([each.reach for each in values], axis=0)))


def gaussian_line(sigma, order):
    impulse = np.zeros(2 * int(4 * sigma + 0.5) + 1)
    impulse[len(impulse) // 2] = 1
    return ndimage.gaussian_filter1d(impulse, sigma, order=order, mode="constant")[::-1]
