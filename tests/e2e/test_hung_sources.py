"""A read that hangs makes only its own source late."""
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import check, eventually, faults
from harness.agent import preload

LINK = ("link_down", "mlx5_0:1")
MODULE = ("module_missing", "nvidia_peermem")
SHORT_DEADLINE = {"read_timeout": "2s"}


@contextmanager
def hanging(path):
    assert path.exists()
    mark = Path(f"{path}.hang")
    mark.touch()
    yield
    mark.unlink()


def why_unreadable(report, source):
    return next(f["observed"] for f in report["findings"]
                if (f["code"], f["subject"]) == ("unreadable", source))


@pytest.mark.parametrize("path, source", [("proc/modules", "kmod"), ("dev/kmsg", "kmsg"),
                                          ("sys/bus/pci/devices", "pcie")])
def test_the_agent_judges_links_while_another_source_hangs(agents, node, path, source):
    agent = agents(node, node.spec, SHORT_DEADLINE, env=preload("hang"))
    agent.await_verdict("fit")
    with hanging(node / path):
        report = agent.await_verdict("degraded", [("unreadable", source)])
        assert path in why_unreadable(report, source)
        assert agent.request("GET", "/healthz").status == 200
        node.inject("link-down", "mlx5_0")
        eventually(lambda: LINK in agent.faults())
    eventually(lambda: ("unreadable", source) not in agent.faults())


def test_a_late_source_keeps_its_findings_and_does_not_block_a_push(agents, node):
    node.inject("module-unloaded", "nvidia_peermem")
    agent = agents(node, node.spec, SHORT_DEADLINE, env=preload("hang"))
    with hanging(node / "proc/modules"):
        agent.await_verdict("unfit", [MODULE, ("unreadable", "kmod")])
        node.repair("module-unloaded", "nvidia_peermem")
        agent.push("modules: {lustre: loaded}\n")
        agent.await_sweeps()
        assert MODULE in agent.faults()
    agent.await_verdict("unfit", [("module_missing", "lustre")])


def test_a_hung_listing_of_devices_leaves_the_other_sources_judged(agents, node):
    agent = agents(node, node.spec, SHORT_DEADLINE, env=preload("hang"))
    with hanging(node / "sys/class/infiniband"):
        assert "listing sys/class/infiniband" in agent.await_verdict("unknown")["reason"]
        assert agent.request("GET", "/healthz").status == 200
        gpu = node.layout.gpus[3].address
        node.inject("gpu-fallen", gpu)
        node.inject("module-unloaded", "nvidia_peermem")
        agent.await_verdict("unfit", [("gpu_missing", gpu), MODULE, ("unreadable", "rdma")])
    agent.await_verdict("unfit", [("gpu_missing", gpu), MODULE])


def test_a_hung_uptime_leaves_links_judged(agents, node):
    agent = agents(node, node.spec, SHORT_DEADLINE, env=preload("hang"))
    with hanging(node / "proc/uptime"):
        agent.await_sweeps()
        node.inject("link-down", "mlx5_0")
        eventually(lambda: LINK in agent.faults())


def test_check_judges_links_while_the_module_list_hangs(node, spec_file, monkeypatch):
    node.inject("link-down", "mlx5_0")
    for name, value in preload("hang").items():
        monkeypatch.setenv(name, value)
    with hanging(node / "proc/modules"):
        report = check(node, spec_file)
    assert set(faults(report)) == {LINK, ("unreadable", "kmod")}
    assert "/proc/modules" in why_unreadable(report, "kmod")


def test_a_lost_gpu_stays_lost_until_it_is_read_again(agents, node):
    gpu = node.layout.gpus[3].address
    node.inject("gpu-fallen", gpu)
    agent = agents(node, node.spec, SHORT_DEADLINE, env=preload("hang"))
    agent.stop()
    with hanging((node / "sys/bus/pci/devices" / gpu / "config").resolve()):
        with hanging(node / "sys/bus/pci/devices"):
            agent.start()
        eventually(lambda: ("unreadable", "pcie") not in agent.faults())
    agent.await_verdict("unfit", [("gpu_missing", gpu)])
    assert not agent.events("finding_cleared", code="gpu_missing")
