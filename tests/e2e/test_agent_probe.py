"""The agent's side of a probe: its findings, its routes and its schedule."""
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually
from harness.agent import SLOW
from harness.probes import Rack
from harness.slurm_stand_in import Slurm

LOSSY = [("probe_failed", "mlx5_1:1")]


@pytest.fixture
def rack(work, agents):
    return Rack(work, agents)


def conclude(agent, result, port="mlx5_1:1", **more):
    return agent.call("POST", "/v1/probe/conclude",
                      {"ports": [{"port": port, "result": result, **more}]})


def step(agent, name, **body):
    return agent.call("POST", f"/v1/probe/{name}", {"session": "s", **body})


def refusal(agent, name, status=409, **body):
    reply = agent.request("POST", f"/v1/probe/{name}", {"session": "s", **body})
    assert reply.status == status, reply.text
    return reply.json["error"]


def assert_left_nothing(rack, agent):
    eventually(lambda: not rack.fabric.helpers())
    assert agent.faults() == []


def test_a_finding_outlasts_a_restart_and_a_later_pass_clears_it(rack):
    node = rack.node()
    agent = rack.agent(node)
    rack.fabric.set(node, "mlx5_1", loss=15)
    assert agent.call("POST", "/v1/probe")["verdict"] == "unfit"
    assert agent.faults() == LOSSY
    assert agent.metric("ripstop_probe_passed", device="mlx5_1") == 0
    assert agent.metric("ripstop_probe_passed", device="mlx5_0") == 1
    assert agent.await_event("probe_finished")["results"]["mlx5_1:1"] == "failed"
    assert agent.restart().faults() == LOSSY
    rack.fabric.set(node, "mlx5_1", loss=None)
    assert agent.call("POST", "/v1/probe")["verdict"] == "fit"
    assert_left_nothing(rack, agent)


def test_the_command_gives_its_findings_to_the_agent(rack):
    node = rack.node()
    agent = rack.agent(node)
    rack.fabric.set(node, "mlx5_1", loss=15)
    agent.cli("probe", "--root", node, "--spec", agent.spec_file, env=rack.fabric.env, status=2)
    assert agent.faults() == LOSSY
    agent.cli("clear", "probe_failed", "mlx5_1")
    assert agent.restart().faults() == []


def test_a_conclusion_about_another_port_is_ignored(rack):
    agent = rack.agent(rack.node(2))
    assert conclude(agent, "failed", "mlx5_7:1")["ignored"] == ["mlx5_7:1"]
    assert agent.faults() == []


@pytest.mark.parametrize("route, body, words", [
    ("open", {"port": []}, "did you mean 'ports'"),
    ("open", {"session": "a b"}, "letters"),
    ("open", {"timeout": "2h"}, "timeout"),
    ("open", {"force": "yes"}, "true or false"),
    ("run", {"ports": [{"port": "a"}, {"port": "a"}]}, "twice"),
    ("run", {"ports": [{"port": f"p{n}"} for n in range(65)]}, "at most 64"),
    ("connect", {"ports": [{"port": "a", "partner": {}}]}, "ports[0]: partner"),
    ("conclude", {"ports": [{"port": "a", "result": "bad"}]}, "result"),
    ("conclude", {"ports": [{"port": "a", "result": "failed", "loss": 15}]}, "from 0 to 1"),
])
def test_a_bad_request_is_refused(agents, small, route, body, words):
    assert words in refusal(agents(small), route, 400, **body)


def connect(a, b):
    """Opens a session on two agents, and pairs their first ports."""
    ports = [{"port": "mlx5_0:1"}]
    ends = [step(agent, "open", ports=ports)["ports"][0]["endpoint"] for agent in (a, b)]
    for agent, partner in (a, ends[1]), (b, ends[0]):
        answer = step(agent, "connect", ports=[{**ports[0], "partner": partner}])
        assert answer["ports"][0]["problem"] is None
    return ports


def test_two_agents_test_a_path_and_open_only_its_ports(rack):
    node = rack.node(2)
    a, b = rack.agent(node), rack.agent(rack.node(2))
    ports = connect(a, b)
    path = step(a, "run", ports=ports)["ports"][0]["path"]
    assert path["end"] == "measured" and path["loss"] == 0 and path["gbps"] > 0
    assert "is running" in refusal(a, "open", session="other")
    assert a.request("POST", "/v1/probe").status == 409
    assert "no probe has" in refusal(a, "run", session="other", ports=ports)
    assert step(a, "close", session="other") == {"closed": False}
    assert [step(agent, "close") for agent in (a, b)] == [{"closed": True}] * 2
    assert not rack.fabric.helpers() and not rack.opened(node, "mlx5_1")
    assert not a.events("probe_stopped")


def test_a_helper_that_died_shows_in_the_check(rack):
    a, b = rack.agent(rack.node(1)), rack.agent(rack.node(1))
    ports = connect(a, b)
    os.kill(rack.fabric.helpers()[1], signal.SIGKILL)
    assert "died" in step(b, "check", ports=ports)["ports"][0]["problem"]


@pytest.mark.parametrize("limit, words", [("idle", "was silent for 2s"), ("timeout", "its 2s")])
def test_a_session_ends_when_its_coordinator_vanishes(rack, limit, words):
    agent = rack.agent(rack.node(2))
    step(agent, "open", **{limit: "2s"})
    assert words in agent.await_event("probe_stopped")["message"]
    assert words in refusal(agent, "conclude", ports=[{"port": "mlx5_0:1", "result": "failed"}])
    assert_left_nothing(rack, agent)
    eventually(lambda: step(agent, "open"))


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_an_agent_that_ends_leaves_no_helper(rack, end):
    node = rack.node()
    rack.fabric.set(node, "mlx5_1", hang="write")
    agent = rack.agent(node, {"probe": {"every": "1s"}})
    eventually(lambda: rack.hangs(node, "mlx5_1"))
    getattr(agent, end)()
    assert "stuck" not in agent.log
    del agent.config["probe"]
    assert_left_nothing(rack, agent.start())


def test_a_port_that_a_job_has_just_taken_is_refused_unless_forced(rack):
    node = rack.node(2)
    agent = rack.agent(node, {"intervals": SLOW})
    rack.fabric.use(node, "mlx5_1", "slurm:7")
    free, taken = step(agent, "open")["ports"]
    assert free["endpoint"] and not taken["endpoint"] and "slurm:7" in taken["skipped"]
    step(agent, "close")
    assert all(port["endpoint"] for port in step(agent, "open", force=True)["ports"])


def test_a_close_interrupts_a_step(rack):
    node = rack.node(1)
    rack.fabric.set(node, "mlx5_0", hang="write")
    a, b = rack.agent(node), rack.agent(rack.node(1))
    ports = connect(a, b)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(refusal, a, "run", ports=ports)
        eventually(lambda: rack.hangs(node, "mlx5_0"))
        assert "has not ended" in refusal(a, "check", ports=ports)
        assert step(a, "close") == {"closed": True}
        assert "closed it" in run.result()


def test_the_schedule_waits_for_an_idle_node_and_then_finds_and_clears(rack):
    node = rack.node()
    rack.fabric.use(node, "mlx5_3", "slurm:7")
    rack.fabric.set(node, "mlx5_1", loss=15)
    agent = rack.agent(node, {"probe": {"every": "1s"}})
    eventually(lambda: "holds queue pairs" in agent.cli("status").stdout)
    assert not rack.opened(node)
    rack.fabric.use(node, "mlx5_3", None)
    agent.await_verdict("unfit", LOSSY)
    rack.fabric.set(node, "mlx5_1", loss=None)
    agent.await_verdict("fit")


def test_the_schedule_is_kept_across_a_restart_and_is_off_by_default(rack):
    node, other = rack.node(2), rack.node(2)
    agent, plain = rack.agent(node, {"probe": {"every": "1s"}}), rack.agent(other)
    agent.await_event("probe_finished")
    agent.stop()
    before = rack.opened(node)
    agent.config["probe"]["every"] = "10m"
    agent.start().await_sweeps(10)
    assert rack.opened(node) == before and not plain.events("probe_finished")


def test_the_schedule_leaves_a_node_alone_that_slurm_has_allocated(rack, work):
    node, slurm = rack.node(2), Slurm(work)
    slurm.row.write_text("Unknown|allocated|n1|none\n")
    agent = rack.agent(node, {**slurm.config(drain=True), "probe": {"every": "1s"}})
    eventually(lambda: "the scheduler has a job" in agent.cli("status").stdout)


@pytest.mark.parametrize("arrival, words", [
    ("gate", "a job is starting"),
    ("watch", "a job is being watched"),
    ("queue pairs", "slurm:7 has begun to use mlx5_3"),
    ("maintenance", "a maintenance has started"),
])
def test_a_probe_stops_when_a_job_arrives(rack, work, background, arrival, words):
    node = rack.node()
    rack.fabric.set(node, "mlx5_1", hang="write")
    agent = rack.agent(node, {**Slurm(work).config(), "intervals": SLOW, "probe": {"every": "1s"}})
    eventually(lambda: rack.hangs(node, "mlx5_1"))
    if arrival == "gate":
        agent.cli("gate", "--config", agent.config_file)  # as a health check, which is no job
        assert agent.metric("ripstop_probes_total", end="stopped") == 0
        agent.cli("gate", "--config", agent.config_file, env={"SLURM_JOB_ID": "7"})
    elif arrival == "watch":
        background(agent.build / "ripstop", "run", "--period", "10m", "--", "sleep", "600",
                   env={"RIPSTOP_SOCKET": str(agent.socket)})
    elif arrival == "queue pairs":
        rack.fabric.use(node, "mlx5_3", "slurm:7")
    else:
        agent.cli("maintenance", "--for", "1h")
    assert words in agent.await_event("probe_stopped")["message"]
    assert_left_nothing(rack, agent)
    eventually(lambda: "is due, and waits" in agent.cli("status").stdout)
    assert rack.opened(node) == 1
