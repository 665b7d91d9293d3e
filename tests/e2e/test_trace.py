"""The tracer and the evidence that the agent makes of it, with real processes."""
import signal
import subprocess

import pytest
from harness import eventually
from harness.jobs import await_history, history, watches
from harness.ranks import MPI, NCCL, TORCH, await_status, evidence, traces

EPOCH_US = 1_800_000_000_000_000


@pytest.fixture
def agent(agents, small):
    return agents(small)


def at(microseconds):
    return (EPOCH_US + microseconds) * 1000


def test_the_evidence_shows_who_a_rank_is_and_what_it_called(agent, ranks):
    rank = ranks(agent, 5, 8, env={"TORCHELASTIC_RESTART_COUNT": "2", "SLURM_STEP_ID": "3",
                                   "MASTER_ADDR": "gpu001", "MASTER_PORT": "29500"})
    rank("gpu", "0000:4c:00.0")
    rank("enqueue", 0, "all_reduce", 1024, "float32", at(0))
    rank("complete", 0, 1, at(900))
    rank("enqueue", 0, "all_to_all", -1, "byte", -1)
    rank("enqueue", 0, "broadcast", 7, "int64", at(5000))
    attempt, = evidence(agent)["attempts"]
    trace, = attempt["ranks"]
    watch, = watches(agent)
    assert [attempt[key] for key in ("world", "restarts", "step", "rendezvous", "ended")] == [
        8, 2, "3", "gpu001:29500", None]
    assert [trace[key] for key in ("rank", "pid", "gpu", "status", "stalled", "process")] == [
        5, rank.pid, "0000:4c:00.0", "running", None, watch["process"]]
    assert (watch["watch"], watch["rank"]) == ("collectives", 5)
    assert trace["groups"] == [{
        "source": "torch", "id": "0", "name": "0", "rank": 5, "size": 8, "members": [[0, 8, 1]],
        "enqueued": 3, "completed": 1,
        "calls": [[1, "all_reduce", 1024, "float32"], [2, "all_to_all", None, "byte"],
                  [3, "broadcast", 7, "int64"]],
        "times": {"first": 1, "base_us": EPOCH_US, "enqueued": "0 - 5000", "waited": "900 - -"}}]
    assert "attempts" not in evidence(agent, "43")


def test_the_calls_shown_are_the_last_and_those_around_the_oldest_that_waits(agent, ranks):
    rank = ranks(agent)
    rank("steps", 0, 1000)
    for _ in range(100):
        rank("enqueue", 0, "barrier", 1, "byte")
    group, = traces(agent)[0]["groups"]
    assert [call[0] for call in group["calls"]] == [*range(997, 1005), *range(1093, 1101)]
    assert group["times"]["first"] == 973 and len(group["times"]["enqueued"].split()) == 128


def test_a_producer_that_polls_may_skip_collectives_and_add_them_later(agent, ranks):
    rank = ranks(agent)
    rank("enqueue", 0, "broadcast", 1, "byte", 0, 300)
    rank("complete", 0, 299)
    rank("enqueue", 0, "all_gather", 2, "byte", 0, 298)
    rank("enqueue", 0, "stale", 3, "byte", 0, 300 - 256)
    rank("complete", 0, 298)
    group, = traces(agent)[0]["groups"]
    assert (group["enqueued"], group["completed"]) == (300, 299)
    assert [call[:2] for call in group["calls"]] == [[298, "all_gather"], [300, "broadcast"]]


def test_a_rank_that_is_read_while_it_runs_shows_only_whole_calls(agent, ranks):
    rank = ranks(agent)
    rank.tell("steps", 0, 2**50)
    seen = set()
    while len(seen) < 20:
        group, = traces(agent)[0]["groups"]
        assert all(call[1:] == ["all_reduce", call[0], "float32"] for call in group["calls"])
        seen.add(group["enqueued"])


@pytest.mark.parametrize("members, ranges", [
    ([3], [[3, 1, 1]]),
    ([1, 9, 17, 25], [[1, 4, 8]]),
    ([0, 1, 2, 8, 9, 4], [[0, 3, 1], [8, 2, 1], [4, 1, 1]]),
    (list(range(17, 0, -1)), None),
])
def test_members_are_ranges_or_unknown(agent, ranks, members, ranges):
    ranks(agent).group("tensor", 0, members)
    assert traces(agent)[0]["groups"][1].get("members") == ranges


def test_sends_and_receives_are_counted_for_each_peer(agent, ranks):
    rank = ranks(agent, 1, 128)
    for words in ["enqueue_message 0 send 2", "complete_message 0 send 2",
                  "enqueue_message 0 receive 66", "enqueue_message 0 receive -1"]:
        rank(words)
    group, = traces(agent)[1]["groups"]
    assert {peer["peer"]: (peer["sends"], peer["receives"]) for peer in group["peers"]} == {
        2: ([1, 1], [0, 0]), 66: ([0, 0], [1, 0]), None: ([0, 0], [1, 0])}
    assert group["enqueued"] == 0 and "peers_left_out" not in group
    for peer in range(128):
        rank("enqueue_message", 0, "send", peer)
    group, = traces(agent)[1]["groups"]
    assert len(group["peers"]) == 64 and group["peers_left_out"]


def test_groups_beyond_the_limit_take_the_places_of_closed_ones_or_only_beat(agent, ranks):
    rank = ranks(agent, period=50)
    for number in range(1, 65):
        last = rank.group(f"g{number}", 0, [0])
    trace = await_status(agent, "stalled")
    assert len(trace["groups"]) == 64 and trace["groups_left_out"]
    resumed = history(agent).count("resumed")
    rank("steps", last, 1)
    eventually(lambda: history(agent).count("resumed") > resumed)
    rank("close", 7)
    assert traces(agent)[0]["groups"][7]["closed"]
    rank.group("new", 0, [0])
    assert traces(agent)[0]["groups"][7]["id"] == "new"


def test_a_stall_has_its_stacks_at_once_and_is_withdrawn_when_the_rank_goes_on(agent, ranks):
    rank = ranks(agent, period=100)
    rank("stacks", "811 rank MainThread| loader.py:31 in wait| train.py:88 in main|"
                   "junk| lost.py:1 in f|840 child Thread-1 (run)| loader.py:31 in wait|"
                   " train.py:88 in main|841 child \x1b[2J| \"a\".py:1 in \x07")
    trace = await_status(agent, "stalled")
    assert trace["stalled"] > trace["last_beat"] and trace["period_ms"] == 100
    assert trace["stacks"]["threads"] == [
        {"pid": 811, "role": "rank", "thread": "MainThread", "frames": 0},
        {"pid": 840, "role": "child", "thread": "Thread-1 (run)", "frames": 0},
        {"pid": 841, "role": "child", "thread": "?[2J", "frames": 1}]
    assert evidence(agent)["frames"] == ["loader.py:31 in wait\ntrain.py:88 in main",
                                         "\"a\".py:1 in ?"]
    silence, period = map(int, rank("silence").split())
    assert silence >= 90 and period == 100
    rank.tell("steps", 0, 2**50)
    assert await_status(agent, "running")["stalled"] is None
    assert agent.await_event("watch_resumed")["alarm"]["name"] == "RipstopWatchStalled"


def test_a_stopped_rank_keeps_the_stacks_that_it_took_last(agent, ranks):
    rank = ranks(agent, period=100)
    rank("stacks", "1 rank MainThread| old.py:1 in f")
    rank("stacks", "1 rank MainThread| new.py:2 in g")
    rank.tell("steps", 0, 2**50)
    await_status(agent, "running")
    rank.popen.send_signal(signal.SIGSTOP)
    eventually(lambda: traces(agent)[0]["stalled"])
    assert evidence(agent)["frames"] == ["new.py:2 in g"]


def test_the_watch_lasts_while_any_producer_has_a_group(agent, ranks):
    rank = ranks(agent)
    assert rank("open", 7, 8) == "1"
    nccl = rank.group("0", 0, [0], NCCL)
    rank("steps", nccl, 3)
    assert [(group["source"], group["enqueued"]) for group in traces(agent)[0]["groups"]] == [
        ("torch", 0), ("nccl", 3)]
    rank("close", 0)
    assert len(watches(agent)) == 1
    rank("close", nccl)
    assert traces(agent)[0]["status"] == "idle" and not watches(agent)
    rank.group("world", 0, [0], MPI)
    assert traces(agent)[0]["status"] == "running"


def test_a_producer_that_gives_up_leaves_no_groups_and_no_stall(agent, ranks):
    rank = ranks(agent, stderr=subprocess.PIPE)
    rank("give_up", TORCH, "PyTorch 9 is unknown")
    rank("give_up", TORCH, "again")
    trace = traces(agent)[0]
    assert (trace["status"], trace["groups"], trace["gave_up"]) == ("idle", [], True)
    assert rank.popen.communicate()[1] == "ripstop: tracing is off: PyTorch 9 is unknown\n"


@pytest.mark.parametrize("env, line", [
    ({}, "ripstop: tracing is off: no Ripstop agent is listening; start ripstopd, or set "
         "RIPSTOP_SOCKET\n"),
    ({"RIPSTOP_TRACE_PERIOD_MS": "10m"}, "ripstop: tracing is off: RIPSTOP_TRACE_PERIOD_MS must be "
                                         "a number of milliseconds from 1 to 2147483647\n"),
    ({"RIPSTOP_TRACE": "0"}, ""),
])
def test_without_an_agent_the_job_goes_on_after_one_line(work, ranks, env, line):
    rank = ranks.process(work / "socket", env, stderr=subprocess.PIPE)
    assert [rank("open", 0, 1), rank("open", 0, 1)] == ["0", "0"]
    rank("steps", rank.group("0", 0, [0]), 3)
    rank("stacks", "1 rank MainThread")
    rank("give_up", TORCH, "again")
    assert rank.popen.communicate()[1] == line and rank.popen.returncode == 0


def test_the_line_raises_no_sigpipe(work, ranks):
    rank = ranks.process(work / "socket", {}, stderr=subprocess.PIPE)
    rank.popen.stderr.close()
    assert rank("open", 0, 1) == "0"


def test_a_forked_child_changes_nothing(agent, ranks):
    rank = ranks(agent)
    for command in ["steps 0 5", "stacks 1 rank MainThread", "close 0", "open 1 2"]:
        rank("in_child", command)
    trace, = traces(agent).values()
    assert trace["status"] == "running" and trace["groups"][0]["enqueued"] == 0
    rank.kill()
    trace = await_status(agent, "ended")
    assert "stacks" not in trace and trace["end"]["exit_status"] is None


def test_a_child_that_is_forked_before_the_tracer_opens_can_be_a_rank(agent, ranks):
    ranks.process(agent, {"RIPSTOP_JOB": "42"})("in_child", "open", 3, 4)
    assert await_status(agent, "ended", 3)["end"]["exit_status"] == 7


def test_a_watch_that_only_reports_is_not_acted_on(agents, small, work, ranks):
    for program in (work / "scontrol", work / "squeue"):
        program.write_text(f'#!/bin/sh\necho "$@" >>{work}/asked\n')
        program.chmod(0o755)
    agent = agents(small, None, {"slurm": {"bin": str(work), "node": "n1", "on_stall": "cancel"}})
    ranks(agent, job="1111", period=50, env={"RIPSTOP_TRACE_REPORT_ONLY": "1"})
    assert agent.await_event("watch_stalled", job="1111")["report_only"]
    ranks(agent, job="2222", period=50)
    assert "report_only" not in agent.await_event("watch_stalled", job="2222")
    eventually(lambda: "2222" in (work / "asked").read_text())
    agent.stop()
    assert "1111" not in (work / "asked").read_text()


def test_a_job_without_a_stall_has_no_events(agent, ranks):
    ranks(agent).exit(1)
    await_status(agent, "ended")
    await_history(agent, [])
