"""Reads for watches that hang, by tests/shims/hang.c."""
import json
import os
import signal
from pathlib import Path

import pytest
from harness import eventually, script
from harness.agent import preload
from harness.jobs import LONG, Launcher, await_history, history, watches

WORKERS_PER_USER = 8


@pytest.fixture
def agent(agents, small, work):
    return agents(small, small.spec, env=preload("hang", HANG_MARKS=work / "marks"))


@pytest.fixture
def puppets():
    with Launcher() as launch:
        yield launch


@pytest.fixture
def hang(work):
    """hang(path) makes reads of that file block until the mark that it returns is removed."""
    def mark(path):
        file = Path(f"{work}/marks{path}.hang")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        return file

    return mark


def workers(agent):
    return eventually(lambda: [name.read_text() for name in Path(
        f"/proc/{agent.pid}/task").glob("*/comm")]).count("watch-proc\n")


def assert_that_the_agent_judges(agent, node):
    node.inject("link-down", "mlx5_0")
    eventually(lambda: agent.verdict()["verdict"] == "unfit")
    assert agent.request("GET", "/healthz").status == 200


@pytest.mark.parametrize("file", ["stat", "wchan"])
def test_a_hung_read_costs_only_the_state_of_that_process(agent, small, puppets, hang, file):
    stuck, other = puppets(agent, rank=0), puppets(agent, rank=1)
    stuck.start("calm", LONG)
    mark = hang(f"/proc/{stuck.pid}/{file}")
    train = stuck.start("stuck", 20)
    stall = agent.await_event("watch_stalled", watch="stuck")
    assert (stall["pid"], stall["state"], stall["wchan"]) == (stuck.pid, None, None)
    other.start("other", 20)
    assert agent.await_event("watch_stalled", watch="other")["state"] == "S"
    assert_that_the_agent_judges(agent, small)
    stuck("allow", train, LONG)
    await_history(agent, ["stalled", "resumed"], watch="stuck")
    mark.unlink()
    eventually(lambda: stuck("beat", train) is not None and
               agent.events("watch_stalled", watch="stuck")[-1]["state"] == "S", every=0.2)


def test_slurm_spares_a_suspended_job_that_cannot_be_read(agents, small, work, puppets, hang):
    rows = "".join(f"{job}|{job}|{os.geteuid()}|0|100|RUNNING|1|1|n1|(null)\n" for job in "12")
    (work / "jobs").write_text(rows)
    script(work / "squeue", f"cat {work}/jobs")
    script(work / "scontrol", "true")
    script(work / "scancel", f"echo $1 >>{work}/cancelled")
    config = {"slurm": {"bin": str(work), "node": "n1", "on_stall": "cancel"}}
    agent = agents(small, small.spec, config, preload("hang", HANG_MARKS=work / "marks"))
    suspended = puppets(agent, job="1")
    suspended.start("calm", LONG)
    hang(f"/proc/{suspended.pid}/stat")
    suspended.start("train", 500)
    os.kill(suspended.pid, signal.SIGSTOP)
    assert agent.await_event("watch_stalled", job="1")["state"] is None
    eventually(lambda: "did nothing to job 1, " in agent.log)
    puppets(agent, job="2").start("train", 20)
    agent.await_event("job_action", job="2")
    assert (work / "cancelled").read_text() == "2\n"


def test_a_process_that_cannot_be_read_attaches_and_dies(agent, puppets, hang):
    puppet = puppets(agent)
    hang(f"/proc/{puppet.pid}/stat")
    puppet.start("train", LONG)
    assert [(w["watch"], w["pid"]) for w in watches(agent)] == [("train", puppet.pid)]
    puppet.kill()
    await_history(agent, ["died"])
    agent.stop()


def test_a_hung_read_does_not_hold_up_the_next_agent(agent, puppets, hang):
    stuck, other = puppets(agent, rank=0), puppets(agent, rank=1)
    stuck.start("stuck", LONG), other.start("other", LONG)
    hang(f"/proc/{stuck.pid}/stat")
    agent.restart()
    other.kill()
    await_history(agent, ["died"])
    assert [w["watch"] for w in watches(agent)] == ["stuck"]
    stuck.kill()
    await_history(agent, ["died", "died"])


def test_workers_do_not_pile_up(agent, puppets, hang):
    ranks = [puppets(agent, rank=rank) for rank in range(WORKERS_PER_USER + 4)]
    for puppet in ranks:
        puppet.start("calm", LONG)
    marks = [hang(f"/proc/{puppet.pid}/stat") for puppet in ranks]
    for puppet in ranks:
        puppet.start("train", 20)
    await_history(agent, ["stalled"] * len(ranks))
    eventually(lambda: workers(agent) >= WORKERS_PER_USER)
    assert workers(agent) <= WORKERS_PER_USER + 2
    for mark in marks:
        mark.unlink()
    eventually(lambda: workers(agent) <= 2)
    ranks[0].start("late", 2000)
    os.kill(ranks[0].pid, signal.SIGSTOP)
    assert agent.await_event("watch_suspended")["state"] == "T"


def test_a_blocked_watch_thread_is_reported_and_stops_nothing_else(agent, small, puppets, hang):
    puppets(agent).start("train", LONG)
    (slots,) = (agent.socket.parent / "watch.state").glob("*.slots")
    mark = hang(slots)
    eventually(lambda: agent.metric("ripstop_watch_thread_blocked") == 1)
    assert "no watch is being checked" in agent.cli("status").stdout
    assert "no watch is being checked" in json.loads(
        agent.request("GET", "/v1/watches").text)["error"]
    assert_that_the_agent_judges(agent, small)
    agent.stop()
    mark.unlink()
    assert ([w["watch"] for w in watches(agent.start())], history(agent)) == (["train"], [])
