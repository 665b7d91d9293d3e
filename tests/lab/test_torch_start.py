"""Ranks of PyTorch that wait, fail or try again in init_process_group."""
import signal

import pytest
from harness import RELEASE, eventually
from harness.agent import Agent
from harness.training import NEWEST, OLDER, ForkingLauncher, explain
from simnode import Node

IMPORTS = """import datetime, os, sys, time, torch, torch.distributed as dist
rank = int(os.environ["RANK"])
"""
LATE = """
while rank == 1 and not os.path.exists(os.environ["RIPSTOP_JOB"] + ".go"):
    time.sleep(0.02)
dist.init_process_group("gloo")
dist.barrier()
"""


@pytest.fixture(scope="module", params=[NEWEST, OLDER], ids=["newest", "older"])
def launcher(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    node = Node.create(folder / "node", adapters=2, gpus=0, small=True)
    with Agent(folder, node) as agent, ForkingLauncher(agent, folder, request.param) as launcher:
        yield launcher


def start(launcher, text, world, period=600, **env):
    path = launcher.folder / "job.py"
    path.write_text(IMPORTS + text)
    return launcher.start([path], world, period, env)


def states(job):
    return {rank["rank"]: rank["status"] for rank in job.ranks()}


def release(job):
    (job.launcher.folder / f"{job.name}.go").touch()
    assert job.wait() == [0] * len(job.pids)


@pytest.mark.parametrize("env, named", [
    ({"LOCAL_WORLD_SIZE": "3"}, 1), ({"SLURM_NTASKS": "3", "SLURM_STEP_TASKS_PER_NODE": "3"}, 1),
    ({"LOCAL_WORLD_SIZE": "2"}, None), ({}, None),
], ids=["torchrun", "slurm", "on another node", "anywhere"])
def test_a_rank_that_is_late_to_join_stalls_the_others_until_it_comes(launcher, env, named):
    with start(launcher, LATE, 3, period=0.2, RIPSTOP_TRACE_STARTUP_MS="300", **env) as job:
        eventually(lambda: states(job) == {0: "stalled", 2: "stalled"})
        explanation = explain(launcher.agent, job.name)
        assert explanation["cause"]["kind"] == "rank_stalled"
        assert explanation["cause"]["rank"] == named
        assert {rank["activity"] for rank in explanation["ranks"]} == {
            "waits in init_process_group 1"}
        release(job)
    eventually(lambda: set(states(job).values()) == {"ended"})
    assert explain(launcher.agent, job.name)["cause"]["kind"] == "none"


def test_a_rank_that_never_joins_is_named_after_the_others_time_out(launcher):
    text = """
time.sleep(600 * rank)
dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=1))
"""
    with start(launcher, text, 2, LOCAL_WORLD_SIZE="2") as job:
        assert job.wait() == [1, -signal.SIGTERM]
    eventually(lambda: states(job) == {0: "ended"})
    explanation = explain(launcher.agent, job.name)
    assert explanation["summary"] == (
        "Rank 1 on gpu001 never reached init_process_group; 1 other rank waited for it there.")
    assert [explanation["cause"][key] for key in ("kind", "rank", "node", "where")] == [
        "rank_stalled", 1, "gpu001", None]


def test_the_start_may_take_longer_than_the_period(launcher):
    """Stacks are sampled often only in a silence, so their time shows that the period is over."""
    with start(launcher, LATE, 2, period=0.2) as job:
        samples = set()

        def has_waited_for_periods():
            samples.update(rank["stacks"]["time"] for rank in job.ranks() if "stacks" in rank)
            return len(samples) > 20

        eventually(has_waited_for_periods)
        assert states(job) == {0: "running"}
        release(job)


def test_a_job_that_goes_on_alone_after_a_timeout_has_no_watch_and_may_try_again(launcher):
    text = """
if rank == 0:
    try:
        dist.init_process_group("gloo", "file://" + os.path.abspath(os.environ["RIPSTOP_JOB"]),
                                datetime.timedelta(seconds=0.1), 2, 0)
    except RuntimeError:
        dist.distributed_c10d._world.group_count = 0
while not os.path.exists(os.environ["RIPSTOP_JOB"] + ".go"):
    time.sleep(0.02)
dist.init_process_group("gloo")
dist.barrier()
"""
    with start(launcher, text, 2) as job:
        eventually(lambda: states(job) == {0: "idle"})
        release(job)
    assert [rank["groups"][0]["enqueued"] for rank in job.ranks()] == [1, 1]


def test_an_error_in_the_call_reads_as_untraced_and_is_recorded(launcher):
    text = "time.sleep(600 * rank)\ndist.init_process_group('gloo', timeout=5)"
    seen = []
    for is_traced in "0", "1":
        with start(launcher, text, 2, RIPSTOP_TRACE=is_traced) as job:
            seen.append((job.wait(), job.log(0)))
    assert seen[0] == seen[1] and "ripstop_torch" not in seen[1][1]
    assert job.ranks()[0]["exception"]["text"].startswith("TypeError")


def test_a_group_with_a_backend_that_has_no_recorder_turns_tracing_off(launcher):
    text = """
dist.init_process_group("gloo")
import ripstop_torch
del ripstop_torch.BACKENDS["ProcessGroupGloo"]
dist.barrier(dist.new_group())
"""
    with start(launcher, text, 2) as job:
        assert job.wait() == [0, 0]
    assert "tracing is off: Ripstop follows gloo and NCCL, and a group uses" in job.log(0)
    assert not any(rank["groups"] for rank in job.ranks())


def test_the_builtin_exit_gives_its_line(launcher):
    with start(launcher, "dist.init_process_group('gloo')\nexit(3)", 1) as job:
        assert job.wait() == [3]
    job.await_stall_or_end()
    assert "job.py:4 in" in explain(launcher.agent, job.name)["cause"]["where"]


def test_the_arguments_outrank_the_variables(launcher):
    text = "dist.init_process_group('gloo', rank=1 - rank, world_size=2)\ndist.barrier()"
    with start(launcher, text, 2) as job:
        assert job.wait() == [0, 0]
    assert [rank["pid"] for rank in job.ranks()] == job.pids[::-1]
    assert not any("gave_up" in rank for rank in job.ranks())


@pytest.mark.parametrize("patch, prefix", [(3, "lib"), (5, "/")])
def test_an_nccl_that_takes_no_path_gets_the_plugin_by_name(launcher, patch, prefix):
    """PyTorch for CPUs has no NCCL, so the job opens the plugin as NCCL would."""
    text = f"""import ctypes
torch._C._nccl_version = lambda: 2 << 32 | 27 << 16 | {patch}
dist.init_process_group("gloo")
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
name = getenv(b"NCCL_PROFILER_PLUGIN").decode()
assert name.startswith("{prefix}") and ctypes.CDLL(name).ncclProfiler_v4
dist.barrier()
"""
    plugin = str(RELEASE / "libripstop-trace-nccl.so")
    with start(launcher, text, 2, NCCL_PROFILER_PLUGIN=plugin) as job:
        assert job.wait() == [0, 0]
