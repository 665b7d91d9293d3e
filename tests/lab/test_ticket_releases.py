"""Tickets and captures, beside the programs of the first release."""
from harness import check, faults, ripstop, run
from harness.first_release import first_release
from simnode import Node


def test_its_agent_gives_a_ticket_and_its_check_opens_the_capture(agents, work):
    node = Node.create(work / "node", adapters=2, gpus=2)
    agent = agents(node, node.spec, build=first_release())
    node.inject("xid", "gpu1", 79)
    agent.await_event("finding_raised", code="gpu_xid")
    text = ripstop("ticket", "--socket", agent.socket).stdout
    assert "GPU 0000:23:00.0" in text and "kernel: NVRM: Xid (PCI:0000:23:00): 79" in text
    ripstop("capture", "--root", node, "--socket", agent.socket, work / "capture")
    replay = check(work / "capture")
    assert (replay["verdict"], faults(replay)) == ("unfit", [("gpu_xid", "0000:23:00.0")])
    old = run(first_release() / "ripstop", "check", "--root", work / "capture", status=None)
    assert old.returncode != 3 and "mlx5_1:1" in old.stdout
