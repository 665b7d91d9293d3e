"""Mounts that hang or fail, and the host as the unit's sandbox shows it, in the guest."""
from harness.vm import in_guest


def test_real_mounts():
    in_guest("test_mounts.py", writable=True)


def test_the_host_under_the_unit():
    in_guest("test_unit_host.py", writable=True,
             qemu_args="-blockdev null-co,node-name=worn,size=16777216,read-zeroes=on "
                       "-device nvme,drive=worn,serial=WORN,smart_critical_warning=4")
