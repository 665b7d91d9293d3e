from harness.vm import in_guest


def test_a_probe_with_real_traffic():
    in_guest("test_probe.py")
