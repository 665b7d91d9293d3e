"""Crashes, a full disk and a damaged journal."""
import http.client
import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from harness import eventually
from harness.agent import FAST, preload

DOWN = [("link_down", "mlx5_1:1")]


def alter_journal(agent, statement, *values):
    with closing(sqlite3.connect(agent.state / "journal.db")) as journal, journal:
        return journal.execute(statement, values).fetchall()


def test_kill_9_loses_no_acknowledged_push_and_no_event_that_was_seen(agents, small):
    agent = agents(small, small.spec)
    moments, seen, sent = random.Random(3), [], 0
    for _ in range(8):
        sent += 1
        agent.push(f"groups: {{compute: {{rate: 100}}}}  # {sent}")
        acknowledged = sent
        killer = threading.Timer(moments.uniform(0, 0.2), agent.process.popen.kill)
        killer.start()
        with pytest.raises((OSError, http.client.HTTPException)):
            while True:
                sent += 1
                agent.push(f"groups: {{compute: {{rate: {800 if sent % 2 else 100}}}}}  # {sent}")
                acknowledged = sent
                seen += agent.get(f"/v1/events?after={seen[-1]['id'] if seen else 0}")["events"]
        killer.join()
        agent.kill()
        agent.start()
        in_force = agent.request("GET", "/v1/spec?layer=pushed").text
        assert int(in_force.split("#")[1]) in (acknowledged, sent)
        assert agent.journal()[:len(seen)] == seen

    agent.push("groups: {compute: {rate: 800}}")
    kinds = [e["kind"] for e in agent.events(code="rate_low", subject="mlx5_0:1")]
    assert kinds == ["finding_raised", "finding_cleared"] * (len(kinds) // 2) + ["finding_raised"]
    assert {file.name for file in agent.state.iterdir()} == {
        "agent.lock", "journal.db", "journal.db-journal", "pushed.yaml"}


@pytest.mark.parametrize("when", ["while running", "at a restart", "at the first start"])
def test_with_the_disk_full_it_judges_serves_and_says_so(agents, small, work, when):
    agent = agents(small, small.spec, start=False)
    agent.env = preload("full", FULL_WHILE=work / "full", FULL_FOLDER=agent.state)
    if when != "at the first start":
        agent.start().push("boot_grace: 1m")
    if when == "at a restart":
        agent.stop()
    (work / "full").touch()
    if not agent.process:
        agent.start()
    stored = agent.events()

    small.inject("link-down", "mlx5_1")
    agent.await_verdict("unfit", DOWN)
    assert "cannot store" in agent.cli("status", status=2).stdout and "cannot store" in agent.log
    assert agent.metric("ripstop_journal_failing") == 1
    assert agent.events() == stored
    refused = agent.request("PUT", "/v1/spec", "ignore: [mlx5_1]")
    assert refused.status == 507 and "No space left" in refused.json["error"]
    assert agent.faults() == DOWN

    (work / "full").unlink()
    agent.await_event("storage_restored")
    agent.kill()
    assert len(agent.start().events("finding_raised", code="link_down")) == 1
    assert agent.status()["storage"]["ok"]


def test_an_idle_agent_writes_nothing(agents, node):
    def files():
        return {file.name: file.stat().st_mtime_ns for file in agent.state.iterdir()}

    agent = agents(node, node.spec)
    agent.await_sweeps(2)
    before, log = files(), agent.log
    for _ in range(3):
        node.add("mlx5_0", "port_rcv_data", 10**9)
        agent.await_sweeps(1, "config")
    assert (files(), agent.log) == (before, log)


def test_a_damaged_journal_is_set_aside(agents, small):
    small.inject("link-down", "mlx5_1")
    agent = agents(small, small.spec)
    last = agent.events()[-1]["id"]
    agent.stop()
    (agent.state / "journal.db").write_bytes(b"junk" * 2000)
    agent.start()
    kept, = agent.state.glob("journal.db.damaged-*[0-9]")
    assert kept.read_bytes() == b"junk" * 2000
    assert str(kept) in agent.log and str(kept) in agent.cli("status", status=2).stdout
    assert [e["kind"] for e in agent.events() if e["id"] > last] == [
        "journal_damaged", "finding_raised"]


def test_a_damaged_memory_is_kept_and_a_newer_one_refused(agents, small):
    small.inject("link-down", "mlx5_1")
    agent = agents(small, small.spec)
    agent.stop()
    (memory,), = alter_journal(agent, "SELECT value FROM state WHERE key = 'judge'")
    replace = "UPDATE state SET value = ? WHERE key = 'judge'"
    alter_journal(agent, replace, json.dumps({**json.loads(memory), "version": 99}))
    assert "99" in agent.refusal()
    alter_journal(agent, replace, "[1]")
    assert agent.start().events("journal_damaged") and agent.faults() == DOWN
    assert alter_journal(agent, "SELECT value FROM state WHERE key = 'judge.damaged'") == [("[1]",)]


def test_old_events_expire_and_ids_still_grow(agents, small):
    agent = agents(small, small.spec, {"journal": {"max_age": "1s"}})
    agent.push("boot_grace: 1m")
    last = agent.status()["storage"]["last_id"]
    eventually(lambda: not agent.journal())
    agent.config = {"intervals": FAST}
    agent.restart().push("boot_grace: 2m")
    assert [(e["id"] - last, e["kind"]) for e in agent.journal()] == [
        (1, "agent_stopped"), (2, "agent_started"), (3, "spec_changed")]


def test_reads_go_on_beside_commits_damage_and_the_agents_end(agents, small):
    """The reads have a thread of their own, so this is also for `make test-threads`."""
    agent = agents(small, small.spec)
    answered = []

    def read(path):
        with suppress(OSError, http.client.HTTPException):
            while True:
                answered.append(agent.request("GET", path).status)

    with ThreadPoolExecutor() as pool:
        readers = pool.map(read, ["/v1/events", "/v1/events?kind=none", "/v1/watches",
                                  "/v1/evidence?job=1"])
        try:
            for turn, junk in enumerate([b"", b"junk" * 2000, b""], 1):
                agent.cli("report", f"disk{turn}", "--severity", "critical", "--message", "broken")
                eventually(lambda: len(answered) > 40 * turn)
                last = agent.status()["storage"]["last_id"]
                (agent.state / "draft").write_bytes(junk)
                (agent.state / "draft").rename(agent.state / "journal.db")
                eventually(lambda: any(e["id"] > last for e in agent.events("journal_damaged")))
        finally:
            agent.stop()
        list(readers)
    assert set(answered) == {200}
    assert agent.start().faults() == [("reported", f"disk{turn}") for turn in (1, 2, 3)]
