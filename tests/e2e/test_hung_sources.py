"""A read that hangs makes only its own source late."""
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import check, eventually, faults
from harness.agent import preload
from harness.slurm_stand_in import Slurm

LINK = ("link_down", "mlx5_0:1")
MODULE = ("module_missing", "nvidia_peermem")
SHORT_DEADLINE = {"read_timeout": "2s"}
NO_DEADLINE = {"read_timeout": "2m"}
LUSTRE = "modules: {lustre: loaded}\n"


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
        agent.push(LUSTRE)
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


def test_check_names_a_hung_source_and_a_hung_counter(node, spec_file, monkeypatch):
    node.inject("link-down", "mlx5_0")
    for name, value in preload("hang").items():
        monkeypatch.setenv(name, value)
    counter = node / node.layout.adapters[1].port_path / "counters/symbol_error"
    with hanging(node / "proc/modules"), hanging(counter):
        report = check(node, spec_file)
    assert set(faults(report)) == {LINK, ("unreadable", "kmod"),
                                   ("device_unresponsive", "mlx5_1:1")}


def test_a_source_that_hangs_at_the_start_delays_no_verdict_but_the_return(agents, node, work):
    slurm = Slurm(work)
    node.inject("link-down", "mlx5_0")
    with hanging(node / "proc/modules"):
        config = {**slurm.config(drain=True), **NO_DEADLINE}
        agent = agents(node, node.spec, config, env=preload("hang"))
        eventually(slurm.reason)
        node.repair("link-down", "mlx5_0")
        assert "kmod is not judged yet" in agent.await_verdict("fit")["reason"]
        eventually(lambda: "a source that is still being read" in str(agent.status()))
        agent.await_sweeps(10)
        assert slurm.reason()
    eventually(lambda: not slurm.reason())


@pytest.mark.parametrize("query", ["", "?dry_run=1"])
def test_a_push_waits_for_a_slow_source_while_the_agent_serves(agents, node, query):
    agent = agents(node, node.spec, NO_DEADLINE, env=preload("hang"))
    agent.await_verdict("fit")
    with hanging(node / "proc/modules"), ThreadPoolExecutor() as pool:
        reply = pool.submit(agent.call, "PUT", f"/v1/spec{query}", LUSTRE)
        agent.await_sweeps()
        assert faults(reply.result()) == []
        assert "kmod is not judged yet" in reply.result()["reason"]
    assert faults(agent.call("PUT", f"/v1/spec{query}", LUSTRE)) == [("module_missing", "lustre")]


def test_a_dry_run_leaves_the_reading_of_the_spec_in_force(agents, node):
    agent = agents(node, "version: 1\n", NO_DEADLINE)
    agent.push(LUSTRE)
    for _ in range(5):
        assert faults(agent.call("DELETE", "/v1/spec?dry_run=1")) == []
        assert not agent.verdict()["reason"]
    assert [event["code"] for event in agent.events("finding_raised")] == ["module_missing"]
    assert agent.events("finding_cleared") == []
