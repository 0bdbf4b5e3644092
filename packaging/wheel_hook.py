"""Builds the C library and puts it in the wheel, which then suits every Python on its platform."""

import os
import re
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = "build/release"


class LibraryHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        self._run("make", "-s", jobs, f"BUILD={BUILD}", f"{BUILD}/parts", f"{BUILD}/libconv.so")
        # An editable install finds the library where it was built.
        if version == "editable":
            return
        stripped = f"{BUILD}/libconv-stripped.so"
        self._run("strip", "--strip-unneeded", "-o", stripped, f"{BUILD}/libconv.so")
        build_data["force_include"][stripped] = "libconv/libconv.so.1"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())

    def _run(self, *command: str) -> None:
        if subprocess.run(command, cwd=self.root, check=False).returncode:
            raise SystemExit(
                "libconv's C library did not build. It needs a C compiler, make and OpenCL's "
                "headers: on Debian or Ubuntu, the packages gcc, make and ocl-icd-opencl-dev."
            )
