"""The host's faults on the simulated node."""
import pytest
from harness import check, faults, ripstop
from simnode import Node
from simnode.host_faults import HOST_FAULTS


@pytest.fixture
def node(work):
    return Node.create(work / "node", adapters=1, small=True, mounts=True)


@pytest.mark.parametrize("name", HOST_FAULTS)
def test_a_fault_gives_its_finding_and_the_repair_ends_it(node, name):
    node.install_spec()
    assert check(node)["findings"] == []
    node.inject(name)
    assert [code for code, _ in faults(check(node))] == [HOST_FAULTS[name].code]
    node.repair(name)
    assert bool(check(node)["findings"]) == (name == "soft-lockup")


def test_a_learnt_spec_finds_a_lost_mount_and_a_lost_dimm(node):
    node.install_spec(ripstop("spec", "learn", "--root", node).stdout)
    assert check(node)["findings"] == []
    node.inject("unmount")
    node.inject("dimm-lost")
    assert faults(check(node)) == [("mount_missing", "/scratch"), ("memory_low", "host")]
