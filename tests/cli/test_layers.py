"""The command filters through conv.h alone."""

import re

from support import ROOT

# Besides its own folders: helpers that know nothing of filtering, and views of conv.h's images.
ALLOWED = ("cli/", "io/", "base/", "os/", "conv.h", "core/types.h", "core/image.h")
# The course run calls the hand-in, and starts a solution on the hand-in's device.
ALLOWED_IN_COURSE = ("course/", "opencl/devices.h")


def test_the_command_includes_nothing_of_the_engine():
    sources = [*(ROOT / "src/cli").rglob("*.[ch]"), *(ROOT / "src/io").rglob("*.[ch]")]
    assert sources
    intruders = [
        f"{source.relative_to(ROOT)}: {header}"
        for source in sources
        for header in re.findall(r'^#include "(.*)"', source.read_text(), re.M)
        if not header.startswith(ALLOWED + ALLOWED_IN_COURSE * (source.parent.name == "course"))
    ]
    assert intruders == []
