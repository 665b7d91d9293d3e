"""Traces outlive their ranks and the agent, and are kept apart by attempt and job."""
import os
import signal
from pathlib import Path

import pytest
from harness import eventually
from harness.agent import preload
from harness.jobs import history
from harness.ranks import await_status, evidence, traces


@pytest.fixture
def agent(agents, small):
    return agents(small, small.spec)


def end_of(agent, rank):
    end = await_status(agent, "ended", rank)["end"]
    return end["exit_status"], end["signal"], end["by_launcher"]


def files(agent, suffix):
    return list((agent.socket.parent / "watch.state").glob(f"*.{suffix}"))


def test_a_failed_rank_keeps_its_records_and_those_that_are_killed_after_it_say_so(agent, ranks):
    job = [ranks(agent, rank, 5) for rank in range(5)]
    for rank in job:
        rank("steps", 0, 21)
    running = traces(agent)
    job[2]("exception", "ValueError: bad batch| train.py:3 in step")
    job[2].exit(1)
    assert end_of(agent, 2) == (1, None, False)
    # Nobody waits for these yet, so any kernel shows their status.
    for rank, number in [(0, signal.SIGTERM), (1, signal.SIGKILL), (3, signal.SIGABRT)]:
        os.kill(job[rank].pid, number)
        assert end_of(agent, rank) == (None, number, number != signal.SIGABRT)
    assert evidence(agent)["attempts"][0]["ended"] is None
    job[4].tell("_exit", 3)
    assert end_of(agent, 4) == (3, None, False)
    ended = traces(agent)
    assert all(ended[rank]["groups"] == running[rank]["groups"] for rank in range(5))
    assert evidence(agent)["attempts"][0]["ended"] == ended[4]["end"]["time"]
    assert ended[2]["exception"]["text"] == "ValueError: bad batch"
    assert evidence(agent)["frames"] == ["train.py:3 in step"]
    assert history(agent) == ["died"] * 2
    assert [event["rank"] for event in agent.events("watch_died")] == [1, 3]
    assert not files(agent, "segment")


def test_a_rank_that_is_killed_while_it_stalls_says_since_when(agent, ranks):
    rank = ranks(agent, period=50)
    await_status(agent, "stalled")
    os.kill(rank.pid, signal.SIGTERM)
    trace = await_status(agent, "ended")
    assert trace["last_beat"] < trace["stalled"] <= trace["end"]["time"]
    assert history(agent)[-2:] == ["stalled", "ended"]


def test_traces_outlive_an_agent_that_is_killed(agent, ranks):
    before, during, exits, after = (ranks(agent, rank, 4) for rank in range(4))
    before.exit()
    stored = await_status(agent, "ended", 0)
    agent.kill()
    for rank in (during, exits, after):
        rank("steps", 0, 5)
    during.kill()
    exits.exit(2)
    agent.start()
    assert end_of(agent, 2) == (2, None, False) and "unseen" not in traces(agent)[2]["end"]
    assert await_status(agent, "ended", 1)["end"]["unseen"]
    after("steps", 0, 1)
    found = traces(agent)
    assert found[0] == stored and found[3]["status"] == "running"
    assert [found[rank]["groups"][0]["enqueued"] for rank in range(4)] == [0, 5, 5, 6]
    after.exit()
    assert end_of(agent, 3) == (0, None, False)


def test_damaged_files_cost_only_their_own_trace(agent, ranks):
    for rank in range(3):
        ranks(agent, rank, 4).exit()
        await_status(agent, "ended", rank)
    damaged, newer, _ = sorted(files(agent, "trace"))
    ranks(agent, 3, 4)("steps", 0, 2)
    agent.stop()
    damaged.write_text("junk")
    newer.write_text('{"version": 2}\n')
    for record in files(agent, "json"):
        record.unlink()
    agent.start()
    found = traces(agent)
    assert len(found) == 2 and found[3]["end"]["unseen"] and found[3]["groups"][0]["enqueued"] == 2
    assert newer.exists() and not damaged.exists() and "a newer ripstopd" in agent.log


def test_a_full_folder_loses_a_trace_with_a_warning_and_refuses_more(agents, small, work, ranks):
    agent = agents(small, start=False)
    agent.env = preload("full", FULL_WHILE=work / "full", FULL_FOLDER=agent.socket.parent)
    rank = ranks(agent.start())
    (work / "full").touch()
    rank.exit()
    eventually(lambda: "the trace of a rank that has ended is lost: No space" in agent.log)
    assert ranks.process(agent, {})("open", 0, 1) == "0"
    assert not files(agent, "segment") + files(agent, "trace") + files(agent, "draft")


@pytest.mark.parametrize("variable", ["TORCHELASTIC_RESTART_COUNT", "SLURM_STEP_ID", "MASTER_PORT"])
def test_ranks_that_were_not_started_together_are_in_different_attempts(agent, ranks, variable):
    for rank, value in [(0, "1"), (1, "2"), (2, "1")]:
        ranks(agent, rank, 4, env={variable: value})
    assert [[trace["rank"] for trace in attempt["ranks"]]
            for attempt in evidence(agent)["attempts"]] == [[0, 2], [1]]


def test_a_job_that_runs_again_has_a_new_attempt_and_the_newest_four_are_shown(agent, ranks):
    for run in range(6):
        for rank in [ranks(agent, 0, 2), ranks(agent, 1, 2)]:
            rank("steps", 0, run)
            rank.exit()
    assert [[trace["groups"][0]["enqueued"] for trace in attempt["ranks"]]
            for attempt in evidence(agent)["attempts"]] == [[2, 2], [3, 3], [4, 4], [5, 5]]


def test_jobs_whose_run_id_is_none_get_names_of_their_own(agent, ranks):
    torchrun = {"TORCHELASTIC_RUN_ID": "none", "RANK": "1", "WORLD_SIZE": "4",
                "MASTER_ADDR": "gpu001", "MASTER_PORT": "29500", "LOCAL_WORLD_SIZE": "4"}
    for job, env in {
        f"pid-{os.getpid()}": {},
        "torch-gpu001-29500": {"LOCAL_WORLD_SIZE": "2"},
        "torch-gpu001-29501": {"LOCAL_WORLD_SIZE": "2", "MASTER_PORT": "29501"},
        "run-01234567": {"RIPSTOP_TRACE_LAUNCH": "0123456789abcdef"},
        "77": {"SLURM_JOB_ID": "77", "SLURM_PROCID": "0", "SLURM_NTASKS": "1"},
    }.items():
        rank = ranks.process(agent, {**torchrun, **env})
        assert rank("open", -1, -1) == "1"
        attempt, = evidence(agent, job)["attempts"]
        assert attempt["world"] == 4
        assert [(trace["rank"], trace["pid"]) for trace in attempt["ranks"]] == [(1, rank.pid)]


def test_deepspeed_in_a_batch_script_gives_the_rank(agent, ranks):
    rank = ranks.process(agent, {"SLURM_JOB_ID": "42", "SLURM_PROCID": "0", "SLURM_NTASKS": "1",
                                 "CROSS_RANK": "0", "LOCAL_SIZE": "4", "RANK": "3",
                                 "WORLD_SIZE": "4"})
    assert rank("open", -1, -1) == "1"
    attempt, = evidence(agent)["attempts"]
    assert (attempt["world"], attempt["ranks"][0]["rank"]) == (4, 3)


def test_a_launch_finds_its_job_and_its_whole_attempt(agent, ranks):
    nothing = agent.get("/v1/evidence?launch=ours")
    assert (nothing["job"], nothing["events"], "attempts" in nothing) == ("", [], False)
    ranks(agent, 0, 2, env={"RIPSTOP_TRACE_LAUNCH": "ours"})
    ranks(agent, 1, 2, env={"RIPSTOP_TRACE_LAUNCH": "peer"})
    ranks(agent, 0, 2, env={"RIPSTOP_TRACE_LAUNCH": "later"})
    found = agent.get("/v1/evidence?launch=ours")
    assert found["job"] == "42" and [len(attempt["ranks"]) for attempt in found["attempts"]] == [2]
    assert agent.request("GET", "/v1/evidence?launch=").status == 400


def test_a_job_that_ended_well_has_the_findings_that_were_open_at_its_start(agents, small, ranks):
    agent = agents(small, small.spec, env=preload("skew", SKEW_SECONDS=-3600))
    for name in ("again", "gone", "stays"):
        agent.cli("report", name, "--severity", "warning", "--message", "first")
    for name in ("again", "gone"):
        agent.cli("report", name, "--ok")
    agent.cli("report", "again", "--severity", "warning", "--message", "second")
    agent.kill()  # with that clock, it would not wait for its threads
    agent.env = {}
    ranks(agent.start()).exit()
    await_status(agent, "ended")
    assert [(event["kind"], event["subject"]) for event in evidence(agent)["events"]] == [
        ("finding_raised", "stays"), ("finding_raised", "again")]


def test_ranks_wait_for_an_agent_that_is_busy(agent, ranks):
    rank = ranks.process(agent, {"RIPSTOP_JOB": "42"})
    rank("silence")
    os.kill(agent.pid, signal.SIGSTOP)
    try:
        rank.tell("open", 0, 1)
        eventually(lambda: "poll" in Path(f"/proc/{rank.pid}/wchan").read_text())
    finally:
        os.kill(agent.pid, signal.SIGCONT)
    assert rank.popen.stdout.readline() == "1\n"


def test_a_rank_that_grows_or_spoils_its_segment_harms_no_other(agent, ranks):
    ranks(agent, 0, 2)
    segment, = files(agent, "segment")
    size = segment.stat().st_size
    ranks(agent, 1, 2)("steps", 0, 3)
    with segment.open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 4 * size)
    eventually(lambda: segment.stat().st_size == size)
    assert evidence(agent)["attempts"][-1]["ranks"][0]["groups"][0]["enqueued"] == 3
    os.truncate(segment, 0)
    assert list(traces(agent)) == [1]
