"""enforce.return_probe: a node that was out for a link returns once that link carries traffic."""
import shutil

import pytest
from harness import eventually, script
from harness.agent import SLOW
from harness.probes import Rack
from harness.slurm_stand_in import Slurm

LOSSY = [("probe_failed", "mlx5_1:1")]
ONE_RAIL = "probe: {cross_rail: false}\n"


@pytest.fixture
def rack(work, agents):
    return Rack(work, agents)


@pytest.fixture
def slurm(work):
    return Slurm(work)


def config(slurm, **enforce):
    plain = slurm.config(drain=True)
    return {**plain, "enforce": {**plain["enforce"], "return_probe": True, **enforce}}


def waits_for(agent):
    return agent.status()["enforce"][0]["waits_for"] or ""


def bounce(node, slurm, *devices):
    """Takes links down until the node is drained, and brings them back."""
    for device in devices:
        node.inject("link-down", device)
    more = f" ({len(devices) - 1} more)" if len(devices) > 1 else ""
    eventually(lambda: slurm.reason() == f"ripstop: link_down {devices[0]}:1{more}")
    for device in devices:
        node.repair("link-down", device)


def test_a_lossy_link_keeps_the_node_out_until_it_is_mended(rack, slurm):
    node = rack.node()
    agent = rack.agent(node, config(slurm))
    rack.fabric.set(node, "mlx5_1", loss=15)
    bounce(node, slurm, "mlx5_1")
    agent.await_verdict("unfit", LOSSY)
    eventually(lambda: "a probe to pass; in the last, mlx5_1:1 lost" in waits_for(agent))
    assert slurm.reason() == "ripstop: probe_failed mlx5_1:1"
    assert not agent.restart().events("node_put_back")
    rack.fabric.set(node, "mlx5_1", loss=None)
    agent.await_event("node_put_back")
    assert not slurm.reason() and agent.faults() == [] and agent.events("return_check_passed")


def test_it_is_off_by_default(rack, slurm):
    node = rack.node(2)
    agent = rack.agent(node, slurm.config(drain=True))
    bounce(node, slurm, "mlx5_1")
    agent.await_event("node_put_back")
    assert not rack.opened(node)


def test_a_node_that_was_out_for_something_else_needs_no_probe(rack, slurm):
    """The second fault comes before the first poll after the return."""
    node = rack.node(2)
    agent = rack.agent(node, {**config(slurm), "intervals": {**SLOW, "state": "1s"}})
    bounce(node, slurm, "mlx5_1")
    agent.await_event("node_put_back")
    probes = rack.opened(node)
    agent.call("POST", "/v1/reports", {"name": "fan", "severity": "critical", "message": "stuck"})
    eventually(slurm.reason)
    agent.call("POST", "/v1/reports", {"name": "fan", "ok": True})
    eventually(lambda: not slurm.reason())
    assert rack.opened(node) == probes == 1


def test_every_link_that_was_down_must_be_tested(rack, slurm):
    node = rack.node(3)
    agent = rack.agent(node, config(slurm))
    rack.fabric.use(node, "mlx5_2", "pid:99")
    bounce(node, slurm, "mlx5_1", "mlx5_2")
    agent.await_event("return_check_failed")
    agent.restart()
    eventually(lambda: "mlx5_2:1 was not tested: it is in use by pid:99"
               in agent.cli("status", status=None).stdout)
    assert slurm.reason() and "mlx5_1" not in waits_for(agent)
    rack.fabric.use(node, "mlx5_2", None)
    agent.await_event("node_put_back")


def test_neither_a_lost_journal_nor_the_gate_returns_an_untested_node(rack, slurm):
    node = rack.node(1)
    agent = rack.agent(node, config(slurm))
    bounce(node, slurm, "mlx5_0")
    eventually(lambda: "probe.peers" in waits_for(agent))
    agent.stop()
    shutil.rmtree(agent.state)
    gate = agent.cli("gate", "--config", agent.config_file, "--root", node, "--spec",
                     agent.spec_file, "--state-dir", agent.folder / "gate", status=None)
    assert "only the agent can run" in gate.stderr
    assert "mlx5_0:1 was not tested" in agent.start().await_event("return_check_failed")["message"]
    assert slurm.reason()


def test_the_probe_waits_for_jobs_and_comes_before_the_program(rack, slurm, work):
    node = rack.node(2)
    script(work / "burn-in", f"grep -c open {rack.fabric.folder}/*.log >{work}/seen")
    agent = rack.agent(node, config(slurm, return_check=[work / "burn-in"]))
    node.inject("link-down", "mlx5_1")
    agent.await_event("node_taken_out")
    idle = slurm.row.read_text()
    slurm.row.write_text(idle.replace("idle", "allocated"))
    node.repair("link-down", "mlx5_1")
    eventually(lambda: "its jobs to end" in waits_for(agent))
    agent.await_sweeps(10)
    assert not rack.opened(node)
    slurm.row.write_text(idle)
    agent.await_event("node_put_back")
    assert (work / "seen").exists() and len(agent.events("return_check_passed")) == 1


@pytest.mark.parametrize("code", ["counter_rate", "link_flap"])
def test_a_pass_ends_errors_by_the_hour_only_with_a_new_cable(rack, slurm, code):
    node = rack.node(2, fabric="infiniband", small=False, cables=True)
    agent = rack.agent(node, config(slurm), "boot_grace: 0s\n", start=False)
    agent.config["intervals"] = {**agent.config["intervals"], "cables": "100ms"}
    agent.start().await_sweeps(2, "cables")
    node.inject("counter", "mlx5_1", {"counter_rate": "symbol_error+500",
                                      "link_flap": "link_downed+3"}[code])
    agent.await_verdict("unfit", [(code, "mlx5_1:1")])
    assert agent.call("POST", "/v1/probe")["verdict"] == "fit"
    assert agent.faults() == [(code, "mlx5_1:1")] and rack.opened(node) == 1
    eventually(slurm.reason)
    agent.stop()
    node.inject("cable-replaced", "mlx5_1")
    agent.start().await_event("node_put_back")
    assert agent.faults() == []


@pytest.mark.parametrize("settings, words", [
    ({"enforce": {"return_probe": True}}, "drain: true"),
    ({"probe": {"evry": "1h"}}, "every"),
    ({"probe": {"timeout": "2h"}}, "at most 1h"),
    ({"probe": {"peers": "http://gpu1"}}, "HOST:PORT"),
])
def test_a_bad_config_is_refused_with_its_line(agents, small, settings, words):
    message = agents(small, None, settings, start=False).refusal()
    assert words in message and "ripstopd.yaml:" in message


def with_peers(rack, slurm, work, count, shared=None):
    """A node with no local partner, its agent, and the peers' nodes and agents."""
    (work / "token").write_text("secret\n")
    shared = shared or {"token_file": work / "token"}
    nodes = [rack.node(2) for _ in range(count)]
    peers = [rack.agent(node, shared, ONE_RAIL) for node in nodes]
    node = rack.node(2)
    agent = rack.agent(node, {**config(slurm), **shared}, ONE_RAIL, start=False)
    agent.config["probe"] = {"peers": [each.address for each in (*peers, agent)]}
    return node, agent.start(), nodes, peers


@pytest.mark.parametrize("count, severity", [(1, "warning"), (3, "critical")])
def test_a_port_without_a_local_partner_is_tried_with_peers(rack, slurm, work, count, severity):
    node, agent, nodes, peers = with_peers(rack, slurm, work, count)
    rack.fabric.set(node, "mlx5_1", loss=15)
    bounce(node, slurm, "mlx5_1")
    assert "mlx5_1:1 lost" in agent.await_event("return_check_failed")["message"]
    assert [finding["severity"] for finding in agent.verdict()["findings"]] == [severity]
    assert slurm.reason() and not any(peer.faults() for peer in peers)
    rack.fabric.set(node, "mlx5_1", loss=None)
    agent.await_event("node_put_back")
    assert agent.faults() == [] and not any(rack.opened(other, "mlx5_0") for other in nodes)
    eventually(lambda: not rack.fabric.helpers())


def test_peers_that_are_busy_or_gone_keep_the_node_out(rack, slurm, work):
    node, agent, nodes, peers = with_peers(rack, slurm, work, 2)
    rack.fabric.use(nodes[0], "mlx5_1", "slurm:7")
    peers[1].stop()
    bounce(node, slurm, "mlx5_1")
    eventually(lambda: "mlx5_1:1 was not tested: no peer" in waits_for(agent))
    assert slurm.reason() and agent.faults() == [] and not rack.opened(nodes[0], "mlx5_1")
    peers[1].start()
    agent.await_event("node_put_back")


def test_peers_may_name_their_ports_differently(rack, slurm, work):
    node, agent, nodes, peers = with_peers(rack, slurm, work, 1)
    for each, own, other in (agent, 1, 0), (peers[0], 0, 1):
        each.stop()
        each.write_spec(f"groups: {{compute: {{ports: [mlx5_{own}]}}}}\nignore: [mlx5_{other}]\n")
        each.start()
    bounce(node, slurm, "mlx5_1")
    agent.await_event("node_put_back")
    assert rack.opened(nodes[0], "mlx5_0") == 1


def test_peers_are_called_with_the_agents_own_certificate(rack, slurm, work, pki):
    pair = pki.issue("agents", usage="serverAuth,clientAuth")
    tls = {"tls": {"cert": pair.cert, "key": pair.key, "client_ca": pki.ca}}
    node, agent, nodes, _ = with_peers(rack, slurm, work, 1, tls)
    bounce(node, slurm, "mlx5_1")
    agent.await_event("node_put_back")
    assert rack.opened(nodes[0], "mlx5_1") == 1


def test_an_agent_stops_cleanly_while_it_probes_with_a_peer(rack, slurm, work):
    node, agent, nodes, peers = with_peers(rack, slurm, work, 1)
    rack.fabric.set(nodes[0], "mlx5_1", hang="write")
    bounce(node, slurm, "mlx5_1")
    eventually(lambda: rack.hangs(nodes[0], "mlx5_1"))
    agent.stop()
    assert "stuck" not in agent.log and "return_check_" not in agent.log
    eventually(lambda: not rack.fabric.helpers())
    assert slurm.reason() and peers[0].faults() == []
