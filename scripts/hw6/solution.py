"""A solution's source files, from a zip or a folder."""

import lzma
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from .faults import QUOTED_LINES, Fault

# The files that each API needs. The host file comes first, by its names up to 2024 and from 2025.
FILES: dict[str, list[tuple[str, ...]]] = {
    "opencl": [("hostFE.c", "host_fe.c"), ("kernel.cl",)],
    "cuda": [("hostFE.cu", "host_fe.cu")],
}
KNOWN_NAMES = {name for files in FILES.values() for names in files for name in names}
LARGEST_SOURCE = 4 << 20
DAMAGE = zipfile.BadZipFile, zlib.error, lzma.LZMAError

Sources = dict[str, bytes]


@dataclass
class Solution:
    place: str  # for messages
    names: list[str]  # of all that it holds
    sources: Sources

    def has(self, api: str) -> bool:
        return any(name in self.sources for name in FILES[api][0])

    def sources_for(self, api: str) -> Sources:
        """Only the files that the course takes."""
        return {name: self.sources[name] for name in map(self._find, FILES[api])}

    def _find(self, wanted: tuple[str, ...]) -> str:
        name = next((name for name in wanted if name in self.sources), None)
        if name is None:
            raise Fault("MISSING FILE", self._explain_absence(wanted))
        if len(self.sources[name]) > LARGEST_SOURCE:
            raise Fault("BAD ZIP", f"{name} is larger than {LARGEST_SOURCE >> 20} MiB")
        if not self.sources[name].strip():
            raise Fault("MISSING FILE", f"{name} is empty")
        return name

    def _explain_absence(self, wanted: tuple[str, ...]) -> str:
        for name in self.names:
            if PurePosixPath(name.replace("\\", "/")).name in wanted:
                return f"{name} is inside a folder; the zip must be flat"
        held = ", ".join(self.names[:QUOTED_LINES]) or "nothing"
        return f"no {' or '.join(wanted)} in {self.place}, which holds {held}"


def _read(place: str, names: list[str], open_file: Callable[[str], IO[bytes]]) -> Solution:
    """Reads known names alone, so no path in a zip is ever used."""
    sources = {}
    for name in KNOWN_NAMES.intersection(names):
        with open_file(name) as file:
            sources[name] = file.read(LARGEST_SOURCE + 1)
    return Solution(place, names, sources)


def from_zip(path: Path) -> Solution:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read("the zip", archive.namelist(), archive.open)
    except (*DAMAGE, EOFError, OSError, RuntimeError, ValueError) as error:
        raise Fault("BAD ZIP", f"it cannot be unpacked: {error}") from error


def from_folder(path: Path) -> Solution:
    names = sorted(entry.name for entry in path.iterdir())
    return _read(str(path), names, lambda name: (path / name).open("rb"))
