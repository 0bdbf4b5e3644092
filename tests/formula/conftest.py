import pytest
from support import BACKENDS, require_backend

SLOW = "serial", "opencl"


@pytest.fixture(
    params=[pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in BACKENDS]
)
def backend(request):
    """Nearly each test here would have OpenCL build another kernel."""
    require_backend(request.param)
    return request.param
