"""The declarations that stand in for Khronos's headers."""

import re

from support import ROOT, conv

FALLBACK = ROOT / "src/opencl/fallback/CL"


def test_every_name_means_what_it_does_to_khronos():
    """C allows a type or a function to be declared twice only if the two agree."""
    text = "".join(path.read_text() for path in sorted(FALLBACK.iterdir()))
    text, count = re.subn(r"#define (CL_\w+) (.+)", r'_Static_assert(\1 == \2, "\1");', text)
    assert count > 40
    compiler = "-std=c11", "-fsyntax-only", f"-I{ROOT}/src", "-DCL_TARGET_OPENCL_VERSION=120"
    conv(*compiler, "-include", "CL/cl_ext.h", "-x", "c", "-", program="cc", input=text)
