"""Builds, runs and marks solutions of the course's assignment.

The C files here are the harness that a solution is linked with.
"""

from pathlib import Path

# An install repeats the source tree's layout, under share/conv.
ROOT = Path(__file__).resolve().parents[2]
