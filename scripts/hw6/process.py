"""Runs a compiler or a solution, within limits, and leaves no process behind."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from . import confinement

LARGEST_FILE = 256 << 20
LONGEST_TEXT = 1 << 16
# Compilers and drivers keep their files in the folder, so one solution cannot spoil another's.
FOLDER_VARIABLES = ("TMPDIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")


def exit_on_signals() -> None:
    """A child has a session of its own, so it is stopped by our clean-up and not by the signal."""
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))


def run(
    command: list[str], folder: Path, seconds: float, confined: bool, result_bytes: int = 0
) -> tuple[int | None, str]:
    """The exit status, or None if time ran out, and the start of the output."""

    def restrict() -> None:
        # No core dump, and an endless printing loop cannot fill the disk.
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: LARGEST_FILE + result_bytes}
        for limit, size in limits.items():
            with contextlib.suppress(ValueError):  # the limit is lower already
                resource.setrlimit(limit, (size, size))
        if confined:
            confinement.confine(folder)

    own_folders = dict.fromkeys(FOLDER_VARIABLES, str(folder))
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **own_folders, "LC_ALL": "C", "CCACHE_DISABLE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=restrict,
            )
        except subprocess.SubprocessError as error:
            raise OSError(f"the system refused to confine {command[0]}") from error
        status = None
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = process.wait(seconds)
        finally:
            # macOS refuses to signal a group that holds only zombies.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return status, log.read(LONGEST_TEXT)
