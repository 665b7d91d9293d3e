"""The text names the part that is meant, and its commands can be pasted."""
import re
import shlex

from harness import check, eventually, ripstop
from harness.fleets import fleet, names, rows
from simnode import Node


def port_row(text, port):
    return next(line.split() for line in text.splitlines() if line.startswith(port))


def test_a_port_that_is_down_has_no_speed_but_shows_its_errors(agents, small):
    small.add("mlx5_1", "symbol_error", 40)
    small.inject("link-down", "mlx5_1")  # which counts as one more error
    agent = agents(small)
    eventually(lambda: port_row(agent.cli("top").stdout, "mlx5_1:1")[-2:] == ["41", "symbol_error"])
    top = agent.cli("top").stdout
    assert port_row(top, "mlx5_1:1")[1:3] == ["DOWN", "-"]
    assert port_row(top, "mlx5_0:1")[1:3] == ["ACTIVE", "400"]
    table = ripstop("check", "--root", small, status=None).stdout
    assert "400" not in port_row(table, "mlx5_1:1") and "400" in port_row(table, "mlx5_0:1")


def test_only_an_adapter_serves_a_gpu(agents, work):
    node = Node.create(work / "node", adapters=3, gpus=3)
    agent = agents(node, node.spec)
    agent.await_sweeps(2, "pcie")
    for gpu in ("gpu0", "gpu1"):
        node.inject("gpu-vanish", gpu)
        gone = f"{node.function(gpu).address} has vanished"
        eventually(lambda: gone in agent.cli("status", status=None).stdout)
        assert "serves" not in agent.cli("status", status=2).stdout
    node.inject("link-down", "mlx5_2")
    eventually(lambda: "serves GPU 0000:33:00.0" in agent.cli("status", status=2).stdout)


def test_diff_names_the_missing_parts(agents, work):
    nodes = [Node.create(work / f"n{i}", adapters=2, gpus=2, hostname=f"n{i}") for i in range(3)]
    nodes[0].inject("gpu-vanish", "gpu0")
    nodes[0].inject("gpu-vanish", "gpu1")
    nodes[1].inject("vanish", "mlx5_0")
    hosts = [agents(node) for node in nodes]
    found = rows(fleet("diff", "--nodes", names(hosts), status=1).stdout)
    assert sorted(row for row in found if "missing" in row) == [
        ["adapters", "mlx5_0", "missing", "present (2)", hosts[1].address],
        ["gpus", "0000:13:00.0, 0000:23:00.0", "missing", "present (2)", hosts[0].address]]
    assert "0000:13:00.0" in fleet("diff", "--nodes", names(hosts[::2]), status=1).stdout


def test_port_count_gives_each_serial_and_far_end_that_fits(work):
    node = Node.create(work / "node", gpus=0, cables=True)
    node.install_spec('version: 1\ngroups: {compute: {ports: ["mlx5_*"], count: 8, rate: 400}}')
    for adapter in node.layout.adapters[:2]:
        node.inject("slow-cable", adapter.name)
    message = check(node)["findings"][0]["message"]
    for adapter in node.layout.adapters[:2]:
        assert f"(adapter serial {adapter.serial}, cabled to leaf1-rail{adapter.index} " in message
    for adapter in node.layout.adapters:
        node.inject("slow-cable", adapter.name)
    message = check(node)["findings"][0]["message"]
    assert all(each.port in message and each.serial in message for each in node.layout.adapters)


def test_the_command_that_clears_a_finding_can_be_pasted(agents, small):
    agent = agents(small, small.spec)
    agent.await_sweeps(2)
    small.inject("flap", "mlx5_1")
    for name in ("dcgm", "n" * 63, "-x"):
        agent.cli("report", "--severity", "critical", "--ttl", "1h", "--message", "bad", "--", name)
    eventually(lambda: len(agent.faults()) == 4)
    assert any(f.get("clears", "").endswith("--ok dcgm") for f in agent.verdict()["findings"])
    for command in re.findall(r"by ripstop (.*)", agent.cli("status", status=2).stdout):
        agent.cli(*shlex.split(command))
    assert agent.faults() == []
