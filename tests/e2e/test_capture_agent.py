"""A capture keeps what only the agent knows."""
import json

import pytest
from harness import check, faults, ripstop
from simnode import Node

XID = ("gpu_xid", "0000:23:00.0")


@pytest.fixture
def node(work):
    node = Node.create(work / "node", adapters=2, gpus=2)
    node.install_spec()
    return node


@pytest.fixture
def drained(agents, node):
    """Its Xid has since left the kernel's buffer."""
    agent = agents(node, node.spec)
    node.inject("xid", "gpu1", 79)
    agent.await_verdict("unfit", [XID])
    (node / "dev/kmsg").write_text("")
    return agent


def capture(node, folder, *argv):
    return ripstop("capture", "--root", node, folder, *argv)


def test_a_node_that_is_out_for_an_xid_replays_as_unfit(drained, node, work):
    assert check(node)["verdict"] == "fit"
    assert "(unfit)" in capture(node, work / "one", "--socket", drained.socket).stdout
    assert "(unfit)" in capture(work / "one", work / "two").stdout
    for folder in ("one", "two"):
        replay = check(work / folder)
        assert (replay["verdict"], faults(replay)) == ("unfit", [XID])
        assert "Xid (PCI:0000:23:00): 79" in replay["findings"][0]["observed"]


def test_what_the_files_show_is_judged_anew(drained, node, work):
    node.inject("slow-cable", "mlx5_0")
    drained.await_event("finding_raised", code="rate_low")
    capture(node, work / "capture", "--socket", drained.socket)
    assert len(faults(check(work / "capture"))) == 2
    (work / "lax.yaml").write_text(node.spec.replace("rate: 400", "rate: 200"))
    assert faults(check(work / "capture", work / "lax.yaml")) == [XID]


def test_without_the_agent_only_its_latches_count(drained, node, work):
    node.inject("slow-cable", "mlx5_0")
    drained.await_event("finding_raised", code="rate_low")
    drained.stop()
    node.repair("slow-cable", "mlx5_0")
    capture(node, work / "down", "--state-dir", drained.state)
    assert faults(check(work / "down")) == [XID]
    node.inject("reboot", "", 3600)
    assert "(fit)" in capture(node, work / "rebooted", "--state-dir", drained.state).stdout


def test_another_nodes_agent_is_left_out(drained, work):
    other = Node.create(work / "other", small=True, hostname="gpu002")
    said = capture(other, work / "capture", "--socket", drained.socket)
    assert "(fit)" in said.stdout and "another node, gpu001" in said.stderr
    assert "left out" in capture(other, work / "none", "--socket", work / "nothing").stderr


@pytest.mark.parametrize("text", [
    "", "[]", '{"version": 2, "findings": []}',
    json.dumps({"version": 1, "findings": [{"code": "later", "replay": True}]})])
def test_findings_that_cannot_be_read_are_never_fit(node, work, text):
    capture(node, work / "capture")
    (work / "capture/ripstop/findings.json").write_text(text)
    assert check(work / "capture")["verdict"] == "unknown"
