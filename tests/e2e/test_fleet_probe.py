"""`ripstop fleet probe` with real agents, on the stand-in for a fabric."""
import json
import resource
import signal
from contextlib import ExitStack

import pytest
from harness import BUILD, eventually, ripstop
from harness.fleet_probes import Relay, blamed, fleet_probe, outcomes, rack_of
from harness.fleets import FaultyServer, Mock, babble, flood, hang, rows, vacancy


@pytest.fixture
def rack(work):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            rack_of(work, *arguments, **options))


def untested(report):
    return {node["node"]: node["reason"] for node in report["nodes"] if node["reason"]}


def assert_nothing_is_left(hosts, agents=None):
    assert not hosts.fabric.helpers()
    for agent in agents or hosts.agents:
        assert agent.faults() == [] and not agent.metric("ripstop_probe_running")


def test_bad_ports_are_named_enter_the_verdicts_and_clear(rack):
    hosts = rack(25)
    at = [agent.address for agent in hosts.agents]
    hosts.fabric.set(hosts.nodes[3], "mlx5_1", loss=15)
    hosts.fabric.set(hosts.nodes[17], "mlx5_0", gbps=190)
    report = hosts.probe()
    assert report["verdict"] == "unfit" and report["rounds"] <= 4 and not report["switches"]
    assert blamed(report) == [(at[3], "probe_failed", "mlx5_1:1"),
                              (at[17], "probe_slow", "mlx5_0:1")]
    assert report["counts"]["passed"] == 48 and not report["not_tested"]
    assert all(path["from"] == path["to"] and path["from_node"] != path["to_node"]
               for path in report["paths"])
    assert [(i, agent.faults()) for i, agent in enumerate(hosts.agents) if agent.faults()] == [
        (3, [("probe_failed", "mlx5_1:1")]), (17, [("probe_slow", "mlx5_0:1")])]
    assert report["findings"][0] == {**hosts.agents[3].verdict()["findings"][0], "node": at[3]}

    hosts.fabric.set(hosts.nodes[3], "mlx5_1", loss=None)
    hosts.fabric.set(hosts.nodes[17], "mlx5_0", gbps=None)
    text = ripstop("fleet", "probe", "--nodes", f"{at[3]},{at[17]}", *hosts.token).stdout
    assert rows(text)[0] == ["2 nodes, 1 round: fit"]
    assert rows(text)[-1][:4] == ["mlx5_1:1", "2", "0", "0"]
    assert_nothing_is_left(hosts)


def test_the_switch_that_failing_ports_share_is_named(rack, work):
    hosts = rack(9, adapters=1, cables=True, per_switch=3)
    for node in hosts.nodes[3:6]:
        hosts.fabric.set(node, "mlx5_0", loss=30)
    page = work / "page.html"
    report = hosts.probe("--html", page)
    suspect, = report["switches"]
    assert suspect["switch"] == "leaf2-rail0" and suspect["count"] == 3
    assert suspect["hostlist"] == f"127.0.0.1:[{hosts.agents[3].port}-{hosts.agents[5].port}]"
    assert [node for node, *_ in blamed(report)] == [agent.address for agent in hosts.agents[3:6]]
    text = page.read_text().split("<pre>")[1].split("</pre>")[0]
    assert "3 of its 3 tested ports did badly" in text and "probe_failed" not in text


def test_agents_that_cannot_take_part_are_not_tested(rack):
    hosts = rack(4, adapters=1)
    busy, locked = hosts.agents[2:]
    hosts.fabric.use(hosts.nodes[2], "mlx5_0", "slurm:7")
    (locked.folder / "other").write_text("another token\n")
    locked.config["token_file"] = locked.folder / "other"
    locked.restart()
    port = {"port": "mlx5_0:1", "rail": "mlx5_0:1", "fabric": "IB compute"}
    with ExitStack() as stack:
        odd = {stack.enter_context(server).address: reason for server, reason in [
            (Mock({"error": "no such route"}, 404), "upgrade it"),
            (Mock("<html>"), "not a JSON object"),
            (Mock({"ports": []}), "no RDMA port"),
            (Mock({"ports": [port] * 65}), "at most 64"),
            (Mock({"ports": [{**port, "skipped": "x"}] * 2}), "listed twice"),
            (Mock({"ports": [{**port, "endpoint": {"mtu": 3}}]}), "endpoint: mtu"),
            (Mock({"error": "\x1b[2J"}, 500), "HTTP status 500"),
            (FaultyServer(babble), ""), (FaultyServer(flood), "")]}
        odd[stack.enter_context(vacancy())] = "Connection refused"
        report = hosts.probe("--nodes", ",".join(odd))
    odd[locked.address] = "--token-file"
    assert (report["verdict"], report["findings"], report["counts"]["passed"]) == ("unknown", [], 2)
    assert untested(report).keys() == odd.keys()
    assert all(odd[node] in why and "\x1b" not in why for node, why in untested(report).items())
    assert {"hostlist": busy.address, "ports": ["mlx5_0:1"],
            "reason": "it is in use by slurm:7"} in report["not_tested"]
    assert not hosts.fabric.log(hosts.nodes[2], "mlx5_0")
    assert hosts.probe("--force", "--exclude", locked.address)["verdict"] == "fit"


@pytest.mark.parametrize("route, fault", [("run", "dies"), ("run", "job"), ("connect", "rubbish"),
                                          ("check", "rubbish")])
def test_a_partner_that_drops_out_blames_nobody(rack, route, fault):
    hosts = rack(4, adapters=1)
    *others, victim = hosts.agents

    def strike(path, body):
        if path != route:
            return None
        if fault == "rubbish":
            return {"ports": [{"port": "mlx5_0:1"}]}
        if fault == "dies":
            victim.kill()
        else:
            hosts.fabric.use(hosts.nodes[-1], "mlx5_0", "slurm:7")
            victim.await_event("probe_stopped")
        return None

    with Relay(victim, strike) as relay:
        report = hosts.probe("--exclude", victim.address, "--nodes", relay.address)
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert outcomes(report) == {**{agent.address: ["passed"] for agent in others},
                                relay.address: ["not_tested"]}
    assert {"dies": "dropped out", "job": "slurm:7", "rubbish": "makes no sense"}[fault] in \
        untested(report)[relay.address]
    assert {path["result"] for path in report["paths"]
            if relay.address in (path["from_node"], path["to_node"])} == {"not_tested"}
    eventually(lambda: not hosts.fabric.helpers())
    assert_nothing_is_left(hosts, others)


def test_a_bad_port_that_drops_out_leaves_no_warning_on_its_partner(rack):
    hosts = rack(4, adapters=1)
    *others, victim = hosts.agents
    hosts.fabric.set(hosts.nodes[-1], "mlx5_0", loss=30)

    def strike(path, body):
        if path == "connect" and "check" in relay.routes():
            victim.kill()

    with Relay(victim, strike) as relay:
        report = hosts.probe("--exclude", victim.address, "--nodes", relay.address)
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert any("before either could be blamed" in gap["reason"] for gap in report["not_tested"])
    assert all(agent.faults() == [] for agent in others)


def test_an_agent_that_does_not_take_the_result_is_named(rack):
    hosts = rack(2, adapters=1)
    with Relay(hosts.agents[1], lambda path, body: {} if path == "conclude" else None) as relay:
        report = hosts.probe("--exclude", hosts.agents[1].address, "--nodes", relay.address)
    assert [gap["hostlist"] for gap in report["not_recorded"]] == [relay.address]
    assert relay.routes()[-1] == "close"


def test_few_descriptors_and_a_node_that_only_waits(rack):
    hosts = rack(4, adapters=1)
    hosts.fabric.use(hosts.nodes[3], "mlx5_0", "slurm:7")
    with Relay(hosts.agents[3]) as relay:
        report = hosts.probe(
            "--exclude", hosts.agents[3].address, "--nodes", relay.address, "--timeout", "10s",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (14, 14)))
    assert report["counts"]["passed"] == 3
    # Two at a time: it could be asked first in one step and last in the next.
    assert json.loads(relay.seen[0].body)["idle"] == f"{(3 * (25 + 10) + 5) * 1000}ms"
    assert relay.routes() == ["open", *["connect", "run", "run", "check"] * 2, "close"]


def test_it_ends_at_its_limit(rack):
    hosts = rack(2, adapters=1)
    with FaultyServer(hang) as silent:
        report = hosts.probe("--nodes", silent.address, "--limit", "8s", "--timeout", "5s")
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert "raise --limit" in report["reason"]
    eventually(lambda: not hosts.fabric.helpers())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(rack, background, number):
    hosts = rack(4, adapters=1)
    hosts.fabric.set(hosts.nodes[0], "mlx5_0", loss=30)
    hosts.fabric.set(hosts.nodes[1], "mlx5_0", hang="write")
    probe = background(BUILD / "ripstop", "fleet", "probe", "--nodes", hosts.hostlist, *hosts.token,
                       "--limit", "8s" if number == signal.SIGKILL else "10m",
                       preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    eventually(lambda: any(line.startswith("hangs")
                           for line in hosts.fabric.log(hosts.nodes[1], "mlx5_0")))
    probe.popen.send_signal(number)
    assert probe.popen.wait(60) == -number
    if number == signal.SIGKILL:
        for agent in hosts.agents:
            agent.await_event("probe_stopped")
    else:
        assert "no verdict was changed" in probe.log
    eventually(lambda: not any(agent.metric("ripstop_probe_running") for agent in hosts.agents), 20)
    assert_nothing_is_left(hosts)


def test_nodes_whose_devices_are_named_apart_are_matched_by_position(rack):
    hosts = rack(2)
    for agent, (own, other) in zip(hosts.agents, [(0, 1), (1, 0)]):
        agent.write_spec(f"version: 1\ngroups: {{compute: {{ports: [mlx5_{own}]}}}}\n"
                         f"ignore: [mlx5_{other}]\n")
        agent.restart()
    report = hosts.probe()
    assert report["verdict"] == "fit" and [rail["rail"] for rail in report["rails"]] == ["#1"]


def test_one_node_has_no_partner_and_a_bad_limit_is_refused(rack):
    hosts = rack(1)
    report = hosts.probe()
    assert report["verdict"] == "unknown"
    assert report["not_tested"] == [{"hostlist": hosts.agents[0].address,
                                     "ports": ["mlx5_0:1", "mlx5_1:1"],
                                     "reason": "it has no partner"}]
    assert fleet_probe("--nodes", hosts.hostlist)["nodes"][0]["ports"] == []  # it is a write
    assert "1s to 1h" in ripstop("fleet", "probe", "--nodes", hosts.hostlist, "--limit", "2h",
                                 status=3).stderr
