from harness.vm import in_guest


def test_a_fleet_probe_with_real_traffic():
    in_guest("test_fleet_probe.py")
