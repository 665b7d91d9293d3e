import os

import pytest
from harness.mounts import server  # noqa: F401 (a fixture)

if not os.environ.get("RIPSTOP_GUEST"):
    pytest.exit("these tests change the kernel's devices; `make test-lab` runs them in a guest", 2)
