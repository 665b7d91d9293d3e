"""The simulated node: each fault gives its one finding, and its repair takes that away."""
import sys

import pytest
from harness import PROJECT, check, faults, run
from simnode import FAULTS, Node

TARGETS = {"adapter": "mlx5_4", "pci": "mlx5_4", "gpu": "gpu4", "module": "mlx5_core", "": ""}
NEED_TIME = {"aer-nonfatal", "aer-correctable", "counter", "flap", "kernel-log", "xid"}


def simnode(*argv, **options):
    return run(sys.executable, PROJECT / "tools/simnode", *argv, **options)


@pytest.fixture(scope="module")
def shared_node(tmp_path_factory):
    node = Node.create(tmp_path_factory.mktemp("node"), cables=True)
    node.install_spec()
    return node


@pytest.mark.parametrize("name", [name for name in FAULTS if name not in NEED_TIME])
def test_fault_and_repair(shared_node, name):
    fault = FAULTS[name]
    shared_node.inject(name, TARGETS[fault.target])
    broken = check(shared_node)
    shared_node.repair(name, TARGETS[fault.target])
    assert [code for code, _ in faults(broken)] == ([fault.code] if fault.code else [])
    assert check(shared_node)["findings"] == []


def test_the_agent_sees_the_faults_that_need_time(agents, node):
    agent = agents(node, node.spec)
    agent.await_sweeps(2)
    agent.await_sweeps(2, "pcie")
    expected = []
    for rail, name in enumerate(sorted(NEED_TIME)):
        fault = FAULTS[name]
        target = f"gpu{rail}" if fault.target == "gpu" else f"mlx5_{rail}"
        node.inject(name, target)
        by_port = fault.code in ("counter_rate", "link_flap")
        expected.append((fault.code, f"{target}:1" if by_port else node.function(target).address))
    agent.await_verdict("unfit", expected)


def test_counters_grow_and_stick_like_real_ones(node):
    node.inject("counter", "mlx5_0", "symbol_error+70000")
    node.inject("flap", "mlx5_0", 2)
    node.add("mlx5_0", "out_of_buffer", 70000)
    counters = check(node)["ports"][0]["counters"]
    assert [counters[name] for name in ("symbol_error", "link_downed", "out_of_buffer")] == [
        65535, 2, 70000]
    node.inject("reboot")
    assert check(node)["ports"][0]["counters"]["symbol_error"] == 0


def test_the_kernel_log_has_numbered_records(node):
    node.inject("xid", "gpu0", 48)
    node.inject("kernel-log", "mlx5_0", "two\nlines")
    assert (node / "dev/kmsg").read_text().splitlines() == [
        "4,1,86400000001,-;NVRM: Xid (PCI:0000:13:00): 48, pid=4242, name=python3",
        "3,2,86400000002,-;mlx5_core 0000:14:00.0: two\\x0alines"]


def test_128_adapters_fit_their_spec(work):
    node = Node.create(work / "node", fabric="infiniband", adapters=128)
    report = check(node, node.install_spec(), "--timeout", "100s")
    assert (len(report["ports"]), report["findings"]) == (128, [])


def test_the_command_line(work):
    root = work / "node"
    simnode("create", root, "--small", "--hostname", "gpu017")
    (work / "spec.yaml").write_text(simnode("spec", root).stdout)
    simnode("inject", root, "slow-cable", "mlx5_2", 100)
    report = check(root, work / "spec.yaml")
    assert (report["node"], report["findings"][0]["observed"]) == ("gpu017", "100 Gb/s")
    simnode("repair", root, "slow-cable", "mlx5_2")
    assert check(root, work / "spec.yaml")["verdict"] == "fit"
    assert all(name in simnode("list").stdout for name in FAULTS)
    assert "no PCI devices" in simnode("inject", root, "ats", "mlx5_2", status=1).stderr
    assert "not empty" in simnode("create", root, status=1).stderr
    assert "not a simulated node" in simnode("inject", work, "reboot", status=1).stderr
