"""ripstop run --trace as a guest, in commands without PyTorch. The lab has the real jobs."""
import itertools
import os
import shutil
import select
import signal
import socket
import sys
from datetime import datetime

import pytest
from harness import BUILD, RELEASE, eventually, ripstop, run

SHOW = "import sys, sitecustomize as s; print(sys.path, getattr(s, 'MINE', None)); sys.exit(7)"


@pytest.fixture
def agent(agents, small):
    return agents(small)


def traced(agent, *argv, **options):
    return agent.cli("run", "--trace", "--", *argv, **options)


def test_the_variables_keep_the_jobs_own_path_and_do_not_grow(agent):
    done = traced(agent, RELEASE / "ripstop", "run", "--trace", "--period", "90s", "--",
                  RELEASE / "ripstop", "run", "--trace", "--period", "2m", "--", "env",
                  env={"PYTHONPATH": "/a:/b"})
    env = dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)
    assert env["PYTHONPATH"].split(":") == [*dict.fromkeys(map(str, (RELEASE, BUILD))), "/a", "/b"]
    assert (env["RIPSTOP_TRACE"], env["RIPSTOP_TRACE_PERIOD_MS"]) == ("1", "120000")
    assert done.stderr == ""


@pytest.mark.parametrize("own", [None, "MINE = 1; print('mine ran')", "import missing_module"])
def test_python_and_its_own_sitecustomize_behave_as_before(agent, work, own):
    if own:
        (work / "sitecustomize.py").write_text(own)
    options = {"env": {"PYTHONPATH": str(work)}, "status": None}
    alone = run(sys.executable, "-c", SHOW, **options)
    done = run(RELEASE / "ripstop", "run", "--trace", "--socket", agent.socket, sys.executable,
               "-c", SHOW, **options)
    assert (done.returncode, done.stdout) == (alone.returncode, alone.stdout)
    assert done.stderr.splitlines()[:2] == alone.stderr.splitlines()[:2]
    assert own is None or "mine ran" in done.stdout or "missing_module" in done.stderr


@pytest.mark.parametrize("has_user_base", [False, True])
def test_a_script_that_puts_its_own_sitecustomize_ahead_of_ours(agent, work, has_user_base):
    (work / "sitecustomize.py").write_text("MINE = 1")
    user = work / ("base" if has_user_base else ".local")
    user /= "lib/python{}.{}/site-packages".format(*sys.version_info)
    user.mkdir(parents=True)
    (user / "usercustomize.py").write_text("print('user')")
    env = {"HOME": str(work), **({"PYTHONUSERBASE": str(work / "base")} if has_user_base else {})}
    show = ("import os, sys; print(sys.path, os.getenv('PYTHONUSERBASE')); "
            "print(type(sys.meta_path[0]).__name__)")
    script = ("sh", "-c", 'PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} exec "$@"', "sh",
              sys._base_executable, "-c", show)
    alone = run(*script, env=env, cwd=work).stdout.splitlines()
    done = run(RELEASE / "ripstop", "run", "--trace", "--socket", agent.socket, *script, env=env,
               cwd=work)
    assert (done.stdout.splitlines(), done.stderr) == (["user", alone[1], "TorchImportHook"], "")


def test_an_unknown_pytorch_turns_tracing_off_with_one_line(agent, work):
    (work / "torch/distributed").mkdir(parents=True)
    (work / "torch/distributed/distributed_c10d.py").write_text("print('imported')")
    done = run(RELEASE / "ripstop", "run", "--trace", "--socket", agent.socket, sys.executable,
               "-c", "import torch.distributed.distributed_c10d", cwd=work)
    [line] = done.stderr.splitlines()
    assert done.stdout == "imported\n" and line.startswith("ripstop: tracing is off: ")


def test_without_an_agent_the_command_runs_untraced():
    done = ripstop("run", "--trace", "--kill", "sh", "-c", "echo x$RIPSTOP_TRACE; exit 7", status=7)
    [line] = done.stderr.splitlines()
    assert done.stdout == "x\n" and "tracing is off: " in line and "/nonexistent/socket" in line


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_pod_with_only_the_folder_for_watches_is_traced(agent, work, by_flag):
    """The socket's path is relative too, and the rank leaves that folder."""
    (work / "pod").mkdir()
    (work / "pod/watch").symlink_to(agent.socket.parent / "watch")
    done = ripstop("run", "--trace", "--kill", *(["--socket", "pod/socket"] if by_flag else []),
                   "sh", "-c", f"cd / && echo open 0 1 | {BUILD}/tests/traced_rank", cwd=work,
                   env={"RIPSTOP_JOB": "42", "ASAN_OPTIONS": "verify_asan_link_order=0",
                        **({} if by_flag else {"RIPSTOP_SOCKET": "pod/socket"})})
    [line] = done.stderr.splitlines()
    assert "no answer is printed and no signal is sent" in line
    assert agent.get("/v1/evidence?job=42")["attempts"]


def test_a_folder_that_a_search_path_cannot_hold(agent, work):
    (work / "a:b").mkdir()
    shutil.copy(BUILD / "libripstop-trace.so", work / "a:b")
    done = run(shutil.copy(BUILD / "ripstop", work / "a:b"), "run", "--trace", "--socket",
               agent.socket, "sh", "-c", "echo x$RIPSTOP_TRACE")
    assert done.stdout == "x\n" and "without a colon" in done.stderr


def test_a_command_without_ranks_has_no_deadline(agent):
    done = agent.cli("run", "--trace", "--period", "10ms", "--kill", "sleep", "0.5")
    assert done.stderr == "" and agent.events("watch_stalled") == []


def test_a_job_in_which_no_rank_appears_is_told_so_once_and_not_ended(agent, work, background):
    job = background(BUILD / "ripstop", "run", "--trace", "--socket", agent.socket, "--period",
                     "10ms", "--startup", "100ms", "--kill", "sh", "-c",
                     "until [ -e done ]; do sleep 0.05; done", cwd=work)
    eventually(lambda: "no rank is traced after 100ms" in job.log)
    (work / "done").touch()
    assert job.popen.wait(60) == 0 and len(job.log.splitlines()) == 1


@pytest.mark.parametrize("flags", [["--on", "beat"], ["--drops", "1"], ["--id", "x"],
                                   ["--period", "0"]])
def test_flags_that_do_not_fit(flags):
    assert flags[0] in ripstop("run", "--trace", *flags, "true", status=3).stderr


def start_two_ranks(agent, work, background, *flags, source=1, **env):
    """Returns run, and the input of the ranks, which are below a shell."""
    inputs = []
    for rank in 0, 1:
        os.mkfifo(work / str(rank))
        inputs.append(open(os.open(work / str(rank), os.O_RDWR), "w", buffering=1))
        print(f"open {rank} 2\ngroup {source} 0 {rank} 2 0 1", file=inputs[rank])
    rank = BUILD / "tests/traced_rank"
    job = background(BUILD / "ripstop", "run", "--trace", "--socket", agent.socket, "--period",
                     "1s", *flags, "sh", "-c", f"{rank} <0 >out & {rank} <1 >out; wait", cwd=work,
                     env={"RIPSTOP_JOB": "42", "ASAN_OPTIONS": "verify_asan_link_order=0", **env})
    return job, inputs


def stall_rank_1(agent, work, background, *flags, **options):
    job, inputs = start_two_ranks(agent, work, background, *flags, **options)
    print("enqueue 0 all_reduce 8 float32", file=inputs[0])
    eventually(lambda: "Rank 1 on gpu001 never reached all_reduce 1" in job.log)
    eventually(lambda: "ripstop fleet explain 42 --nodes HOSTLIST" in job.log)
    return job, inputs


def test_a_stall_is_answered_and_then_withdrawn(agent, work, background):
    job, inputs = stall_rank_1(agent, work, background)
    print("enqueue 0 all_reduce 8 float32", file=inputs[1])
    numbers = itertools.count(2)

    def goes_on():
        number = next(numbers)
        for rank in inputs:
            print(f"enqueue 0 all_reduce 8 float32\ncomplete 0 {number}", file=rank)
        return "the ranks have resumed" in job.log

    eventually(goes_on, every=0.1)
    for rank in inputs:
        rank.close()
    assert job.popen.wait(60) == 0


def test_a_slow_first_step_is_not_killed_during_startup(agent, work, background):
    job, inputs = start_two_ranks(agent, work, background, "--kill", "--startup", "5s")
    assert job.popen.wait(60) == -signal.SIGTERM
    [attempt] = eventually(lambda: [attempt for attempt in agent.get(
        "/v1/evidence?job=42")["attempts"] if attempt["ended"]])
    started, ended = (datetime.fromisoformat(attempt[key][:-1]) for key in ("started", "ended"))
    assert (ended - started).total_seconds() >= 4.9


def test_a_stall_that_names_no_rank_still_shows_where_the_ranks_are(agent, work, background):
    job, inputs = start_two_ranks(agent, work, background)

    def is_shown():
        for rank in inputs:
            print("stacks 1 rank MainThread| /job/train.py:7 in load|", file=rank)
        return "ranks 0-1: train.py:7 in load" in job.log

    eventually(is_shown, every=0.05)
    assert "names no rank" in job.log


@pytest.mark.parametrize("kills", [False, True])
def test_a_kill_does_not_wait_for_ras_once_a_rank_is_named(agent, work, background, kills):
    with socket.create_server(("127.0.0.1", 0)) as ras:
        job, _ = stall_rank_1(agent, work, background, *["--kill"] * kills, source=2,
                              NCCL_RAS_ADDR=f"localhost:{ras.getsockname()[1]}")
        if kills:
            assert job.popen.wait(60) == -signal.SIGTERM
        assert bool(select.select([ras], [], [], 0 if kills else 60)[0]) != kills


def test_the_answer_comes_before_the_kill_and_outlasts_it(agent, work, background):
    job, inputs = stall_rank_1(agent, work, background, "--kill")
    assert job.popen.wait(60) == -signal.SIGTERM
    assert job.log.index("never reached") < job.log.index("signalling sh")
    eventually(lambda: agent.get("/v1/evidence?job=42")["attempts"][0]["ended"])
    assert "Rank 1 on gpu001 never reached all_reduce 1" in agent.cli("explain", "42").stdout
