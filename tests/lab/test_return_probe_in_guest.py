from harness.vm import in_guest


def test_agents_probe_with_real_traffic():
    in_guest("test_return_probe.py")
