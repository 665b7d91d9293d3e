"""Mounts that hang or fail, in the guest."""
from harness.vm import in_guest


def test_real_mounts():
    in_guest("test_mounts.py", writable=True)
