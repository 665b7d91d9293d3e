"""A state disk whose syncs are slow, or never end."""
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually
from harness.agent import preload
from harness.web import Recorder
from harness.slurm_stand_in import Slurm

DOWN = [("link_down", "mlx5_1:1")]
REPORT = {"name": "disk", "severity": "critical", "message": "broken"}
REPORTED = [("reported", "disk")]


class Disk:
    """Holds the syncs in an agent's state folder, through tests/shims/slow_sync.c."""

    def __init__(self, agent, **env):
        self.flag = agent.folder / "slow"
        agent.env = preload("slow_sync", SLOW_WHILE=self.flag, SLOW_FOLDER=agent.state, **env)

    def hold(self):
        self.flag.touch()

    def await_held_sync(self):
        eventually(self.flag.read_text)

    def release(self):
        self.flag.unlink()


@pytest.fixture
def slurm(work):
    return Slurm(work)


@pytest.fixture
def start(agents, small):
    """start(config) returns an agent that has stored all that it has to, and its disk."""
    def start(config=None, **env):
        agent = agents(small, small.spec, config, start=False)
        disk = Disk(agent, **env)
        agent.start().await_sweeps(2)
        agent.events()
        return agent, disk

    return start


def crash(agent, disk):
    """Kills the agent in the first sync of a commit, which SQLite then rolls back."""
    disk.await_held_sync()
    agent.kill()
    disk.release()


@pytest.mark.parametrize("syncs", [{"SLOW_MS": 4000}, {}], ids=["4 s", "hung"])
def test_the_verdict_the_alarm_and_the_drain_do_not_wait(start, small, slurm, syncs):
    with Recorder() as hook:
        agent, disk = start({"alarms": {"to": [{"webhook": hook.url}]},
                             **slurm.config(drain=True)}, **syncs)
        stored = agent.status()["storage"]["last_id"]
        disk.hold()
        small.inject("link-down", "mlx5_1")
        disk.await_held_sync()
        agent.await_verdict("unfit", DOWN)
        assert hook.await_taken(1)[0]["code"] == "link_down"
        assert "link_down mlx5_1:1" in eventually(slurm.reason)
        assert agent.request("GET", "/healthz").status == 200
        assert agent.get("/v1/watches") == {"watches": []}

        eventually(lambda: agent.metric("ripstop_journal_behind_seconds") >= 1)
        status = agent.status()
        assert status["storage"]["last_id"] == stored  # so all of that came before the commit
        assert status["storage"]["waiting"] and status["storage"]["behind_ms"] >= 1000
        assert any("the state disk is behind" in note for note in status["notes"])

        disk.release()
        agent.await_event("node_taken_out")
        assert [e["kind"] for e in agent.events() if e["id"] > stored] == [
            "finding_raised", "node_taken_out"]
        eventually(lambda: agent.metric("ripstop_journal_behind_seconds") == 0)


def test_a_reply_and_a_read_wait_for_the_commit(start):
    agent, disk = start()
    disk.hold()
    with ThreadPoolExecutor() as pool:
        report = pool.submit(agent.call, "POST", "/v1/reports", REPORT)
        disk.await_held_sync()
        events = pool.submit(agent.events, "finding_raised")
        agent.await_sweeps(2)
        assert not events.done() and not (report.done() and report.result()["stored"])
        disk.release()
        assert [event["subject"] for event in events.result()] == ["disk"]
    agent.kill()
    assert agent.start().faults() == REPORTED


def test_writes_take_effect_on_a_hung_disk_and_say_that_they_are_not_stored(start):
    agent, disk = start()
    disk.hold()
    assert agent.call("POST", "/v1/reports", REPORT) == {"verdict": "unfit", "stored": False}
    assert agent.call("POST", "/v1/maintenance", {"for": "1h"})["stored"] is False
    assert agent.call("DELETE", "/v1/maintenance")["stored"] is False
    assert "not stored" in agent.cli("clear", "reported", status=3).stderr
    assert agent.faults() == []
    disk.release()
    agent.await_event("finding_cleared")
    assert [event["kind"] for event in agent.events()] == [
        "finding_raised", "maintenance_started", "maintenance_ended", "clear_requested",
        "finding_cleared"]


def test_a_disk_that_stays_hung_raises_an_alarm_and_does_not_prevent_a_stop(start, small):
    with Recorder() as hook:
        config = {"alarms": {"to": [{"webhook": hook.url}]}}
        (recovers, disk), (stops, other_disk) = start(config), start()
        disk.hold()
        other_disk.hold()
        small.inject("link-down", "mlx5_1")
        disk.await_held_sync()
        other_disk.await_held_sync()
        stops.process.popen.terminate()

        refused = recovers.request("GET", "/v1/events")
        assert refused.status == 503 and "state disk" in refused.json["error"]
        assert hook.await_taken(2)[1]["id"] == "RipstopCannotStore/journal"
        assert recovers.metric("ripstop_journal_failing") == 1
        disk.release()
        assert hook.await_taken(3)[2]["status"] == "resolved"
        recovers.await_event("storage_restored")
        assert len(recovers.events("finding_raised")) == 1

        stops.stop()
        assert "so 2 events are lost" in stops.log  # the second is agent_stopped


def test_a_clean_stop_stores_what_waits(start):
    agent, disk = start(SLOW_MS=100)
    disk.hold()
    for kind in "node_taken_out", "node_put_back":
        agent.call("POST", "/v1/gate", {"events": [{"kind": kind, "message": "by the gate"}]})
        disk.await_held_sync()
    agent.stop()
    disk.release()
    assert [e["kind"] for e in agent.start().events()] == ["node_taken_out", "node_put_back"]


def test_a_crash_before_the_commit_loses_an_event_and_its_latch_together(start, small):
    agent, disk = start()
    disk.hold()
    small.inject("flap", "mlx5_1", 3)
    agent.await_verdict("unfit")
    crash(agent, disk)
    agent.start()
    assert [(e["code"], e["subject"]) for e in agent.events("finding_raised")] == agent.faults()
    assert not agent.events("journal_damaged")


@pytest.mark.parametrize("already_out", [False, True])
def test_a_crash_after_the_drain_returns_no_broken_node(start, small, slurm, already_out):
    agent, disk = start(slurm.config(drain=True))
    if already_out:
        small.inject("link-down", "mlx5_1")
        agent.await_event("node_taken_out")
    disk.hold()
    assert not agent.call("POST", "/v1/reports", REPORT)["stored"]
    eventually(lambda: "reported disk" in (slurm.reason() or ""))
    crash(agent, disk)
    if already_out:
        small.repair("link-down", "mlx5_1")

    assert "reported disk" in agent.start().await_event("node_held")["message"]
    agent.restart().await_sweeps(3)
    assert agent.faults() == [] and "reported disk" in slurm.reason()
    agent.cli("clear", "reported")
    eventually(lambda: not slurm.reason())


def test_a_crash_after_the_gates_drain_returns_no_broken_node(start, slurm, work):
    def gate():
        agent.cli("gate", "--config", work / "gate.yaml", status=None)

    agent, disk = start(slurm.config())
    (work / "gate.yaml").write_text(json.dumps({**slurm.config(), "state_dir": str(work / "gate")}))
    gate()
    disk.hold()
    assert not agent.call("POST", "/v1/reports", REPORT)["stored"]
    gate()
    assert "reported disk" in slurm.reason()
    crash(agent, disk)
    agent.start()
    gate()
    assert agent.events("node_held") and "reported disk" in slurm.reason()


def test_a_crash_after_the_drain_strands_no_repaired_node(start, small, slurm):
    agent, disk = start(slurm.config(drain=True))
    disk.hold()
    small.inject("link-down", "mlx5_1")
    eventually(slurm.reason)
    crash(agent, disk)
    small.repair("link-down", "mlx5_1")
    agent.start().await_event("node_put_back")
    assert not slurm.reason()
