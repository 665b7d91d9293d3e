"""The simulated node's cables and far ends, as the real reader sees them."""
import pytest
from harness import check, ripstop
from simnode import Node


def cabled(work, hostname="gpu001", **options):
    return Node.create(work / hostname, hostname=hostname, adapters=2, gpus=0, cables=True,
                       **options)


@pytest.mark.parametrize("fabric, port", [("roce", "Ethernet1"), ("infiniband", "1")])
def test_a_capture_keeps_the_cables(work, fabric, port):
    node = cabled(work, fabric=fabric)
    node.inject("dim-light", "mlx5_1", 0.05)
    ripstop("capture", "--root", node, work / "capture")
    for root in (node, work / "capture"):
        seen = check(root)["ports"][1]
        assert seen["cable"] == {
            "vendor": "SIMOPTICS", "part": "SIM-400G-DR4", "serial": node.cable_serial("mlx5_1"),
            "celsius": 41.5, "rx_milliwatts": [0.05, 1.2, 1.2, 1.2], "tx_milliwatts": [1.4] * 4}
        assert (seen["far_end"]["switch"], seen["far_end"]["port"]) == ("leaf1-rail1", port)


def test_nodes_share_switches_by_their_numbers(work):
    ends = [check(cabled(work, f"gpu00{i}", per_switch=2))["ports"][0]["far_end"]
            for i in (1, 2, 3)]
    assert [(end["switch"], end["port"]) for end in ends] == [
        ("leaf1-rail0", "Ethernet1"), ("leaf1-rail0", "Ethernet2"), ("leaf2-rail0", "Ethernet1")]
    assert ends[0]["id"] == ends[1]["id"] != ends[2]["id"]


def test_a_cable_is_swapped_and_moved(work):
    node = cabled(work)
    node.inject("dim-light", "mlx5_0")
    node.inject("cable-replaced", "mlx5_0", "NEW1")
    node.inject("cable-moved", "mlx5_0", "spare:7")
    report = check(node)
    port = report["ports"][0]
    assert (port["cable"]["serial"], port["far_end"]["switch"], port["far_end"]["port"],
            report["findings"]) == ("NEW1", "spare", "Ethernet7", [])
    for fault, value in (("cable-replaced", "X" * 17), ("dim-light", "nan"), ("cable-moved", "x")):
        with pytest.raises(ValueError, match="expected"):
            node.inject(fault, "mlx5_0", value)
