"""`ripstop probe` on healthy hardware that soft-RoCE has nothing like."""
from pathlib import Path

import pytest
from harness import faults
from harness.fabric import Fabric, results
from simnode import Node


def build(work, adapters, probe=""):
    node = Node.create(work / "node", adapters=adapters, gpus=0)
    groups = f"groups: {{all: {{ports: ['mlx5_[0-{adapters - 1}]']}}}}"
    node.install_spec(f"version: 1\n{groups}\n{probe}")
    return node, Fabric(work / "fabric", node)


def make_virtual(node, device, of, function):
    """Makes the device a virtual function, of the given function of another's card."""
    physical = Path(node / node.adapter(of).home).with_suffix(f".{function}")
    physical.mkdir(exist_ok=True)
    (node / node.adapter(device).home / "physfn").symlink_to(f"../{physical.name}")


def test_a_port_that_reaches_no_other_is_critical_only_if_the_spec_joins_them(work):
    node, fabric = build(work, 3)
    fabric.set(node, "mlx5_2", no_arp=1)
    report = fabric.probe(node)
    assert (report["verdict"], faults(report)) == ("degraded", [("probe_failed", "mlx5_2:1")])

    node.install_spec("version: 1\nprobe: {cross_rail: true}\n")
    report = fabric.probe(node)
    assert (report["verdict"], faults(report)) == ("unfit", [("probe_failed", "mlx5_2:1")])
    assert "ARP" in report["findings"][0]["message"]


def test_two_functions_of_one_port_prove_nothing_of_its_cable(work):
    node, fabric = build(work, 2)
    make_virtual(node, "mlx5_1", "mlx5_0", 0)
    report = fabric.probe(node)
    assert (report["verdict"], set(results(report).values())) == ("unknown", {"not_tested"})
    assert "stays in the card" in report["ports"][0]["reason"]


def test_a_job_on_a_virtual_function_keeps_the_probe_off_its_cable(work):
    node, fabric = build(work, 3)
    node.add_virtual_functions("mlx5_1", 1)
    fabric.use(node, "mlx5_1000", "slurm:7")
    assert fabric.probe(node)["ports"][1]["reason"] == "it is in use by slurm:7"
    assert not fabric.log(node, "mlx5_1")


def test_the_ports_of_one_card_take_turns(work):
    node, fabric = build(work, 4)
    make_virtual(node, "mlx5_1", "mlx5_0", 1)
    assert set(results(fabric.probe(node)).values()) == {"passed"}
    events = sorted((float(line.split()[1]), device, line.split()[0])
                    for device in ("mlx5_0", "mlx5_1") for line in fabric.log(node, device)
                    if line.startswith(("writes", "reads")))
    writer = None
    for _, device, what in events:
        writer = device if what == "writes" else writer
        assert device == writer
    assert sum(what == "writes" for *_, what in events) == 6


def test_a_sender_that_is_short_of_cpu_is_no_slow_port(work):
    node, fabric = build(work, 3, "probe: {bandwidth: 85%}")
    fabric.set(node, "mlx5_1", away=1000)
    report = fabric.probe(node)
    assert report["verdict"] == "fit"
    assert [path["gbps"] for path in report["paths"]] == [pytest.approx(392, rel=0.01)] * 6


def test_irdma_is_tested_with_its_first_partner(work):
    node, fabric = build(work, 4)
    for number in range(4):
        fabric.set(node, f"mlx5_{number}", irdma=1)
    report = fabric.probe(node)
    assert (report["verdict"], set(results(report).values())) == ("fit", {"passed"})
    assert "irdma" in report["paths"][-1]["reason"]
