"""Puts the C library in the wheel, which then suits every Python on its platform.

`make wheels` builds the library first, and passes its file and the platform's tag. Otherwise it is
built here, for this machine.
"""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = "build/release"


class LibraryHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(os.environ.get("CONV_WHEEL_CONTENTS") or self._build())
        # An editable install finds the library where it was built.
        if version == "editable":
            return
        for file in folder.iterdir():
            build_data["force_include"][str(file)] = f"libconv/{file.name}"
        platform = os.environ.get("CONV_WHEEL_PLATFORM") or sysconfig.get_platform()
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"\W", "_", platform)

    def _build(self) -> Path:
        make = shutil.which("gmake") or shutil.which("make")
        arguments = ["-s", f"-j{os.cpu_count() or 1}", f"BUILD={BUILD}", "wheel-contents"]
        if not make or subprocess.run([make, *arguments], cwd=self.root, check=False).returncode:
            raise SystemExit(
                "libconv's C library did not build. It needs a C compiler and GNU make: on Debian "
                "or Ubuntu, the packages gcc and make. Or install a wheel, which needs neither."
            )
        return Path(self.root, BUILD, "wheel")
