"""While the list of RDMA devices cannot be read, the other sources are still judged."""
from contextlib import contextmanager

from harness import check, eventually, faults
from harness.agent import preload

UNREADABLE = ("unreadable", "rdma")
MODULE = ("module_missing", "nvidia_peermem")


@contextmanager
def unlisted(node):
    """A link to itself cannot be opened even by root."""
    devices = node / "sys/class/infiniband"
    devices.rename(devices.with_name("aside"))
    devices.symlink_to("infiniband")
    yield
    devices.unlink()
    devices.with_name("aside").rename(devices)


def add_other_faults(node):
    gpu = node.layout.gpus[3].address
    node.inject("gpu-fallen", gpu)
    node.inject("module-unloaded", "nvidia_peermem")
    return {("gpu_missing", gpu), MODULE}


def test_check_still_finds_a_lost_gpu_and_a_missing_module(node, spec_file):
    with unlisted(node):
        report = check(node, spec_file)
        assert (report["verdict"], faults(report)) == ("unknown", [UNREADABLE])
        assert "sys/class/infiniband" in report["findings"][0]["message"]
        others = add_other_faults(node)
        report = check(node, spec_file)
    assert (report["verdict"], set(faults(report))) == ("unfit", others | {UNREADABLE})


def test_without_a_spec_it_is_only_the_reason_for_an_unknown_verdict(node):
    with unlisted(node):
        report = check(node)
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert "sys/class/infiniband" in report["reason"]


def test_the_agent_keeps_the_ports_findings_and_judges_the_rest(agents, node):
    mtu = ("mtu_mismatch", "mlx5_4:1")
    node.inject("mtu", "mlx5_4")
    agent = agents(node, node.spec)
    agent.await_verdict("degraded", [mtu])
    agent.stop()
    with unlisted(node):
        agent.start().await_verdict("unknown")
        others = add_other_faults(node)
        eventually(lambda: set(agent.faults()) == others | {mtu, UNREADABLE})
        assert agent.verdict()["verdict"] == "unfit"
        node.repair("module-unloaded", "nvidia_peermem")
        agent.await_event("finding_cleared", code="module_missing")
        agent.stop()
    agent.start()
    eventually(lambda: set(agent.faults()) == others - {MODULE} | {mtu})
    raised = [(event["code"], event["subject"]) for event in agent.events("finding_raised")]
    assert sorted(raised) == sorted(others | {mtu, UNREADABLE})


def test_a_port_is_not_missing_before_its_first_read(agents, small):
    mark = (small / "sys/class/infiniband/mlx5_1/ports/1").resolve() / "state.hang"
    mark.touch()
    with unlisted(small):
        agent = agents(small, small.spec, {"read_timeout": "5m"}, env=preload("hang"))
    agent.await_sweeps()
    assert agent.verdict()["verdict"] == "unknown"
    mark.unlink()
    agent.await_verdict("fit")
    assert [event["code"] for event in agent.events("finding_raised")] == ["unreadable"]
