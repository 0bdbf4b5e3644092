"""What the scripts that time the cpu back end share."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
CONV = ROOT / "conv"


def random_filter(side: int) -> np.ndarray:
    """Dense float weights that sum to about 1, and that no shortcut fits."""
    return (np.random.default_rng(side).random((side, side)) * 2 / side**2).astype(np.float32)


def gaussian_filter(side: int) -> np.ndarray:
    """Six sigmas across."""
    bell = np.exp(-0.5 * ((np.arange(side) - (side - 1) / 2) / (side / 6)) ** 2)
    return np.outer(bell, bell) / bell.sum() ** 2


def save_filter(weights: np.ndarray, path: Path) -> Path:
    np.savetxt(path, weights, fmt="%.9g")
    return path


def bench(filter_file: Path, *options: str) -> dict[str, Any]:
    """The record of one `conv bench` case, whose result conv has verified."""
    command = [str(CONV), "bench", "-b", "cpu", "--json", "-f", str(filter_file), *options]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    record: dict[str, Any] = json.loads(output)[0]
    return record
