"""What the PyTorch producer records, and what it leaves alone, in ranks forked after one import."""
import json
import random
import re
import signal

import pytest
from harness import CACHE, RELEASE, eventually
from harness.agent import Agent
from harness.training import (NEWEST, OLDER, TRAIN, TROUBLES, ForkingLauncher, explain, is_named,
                              traced, train)
from simnode import Node

START = "import os, sys, time, torch, torch.distributed as dist\ndist.init_process_group('gloo')\n"


@pytest.fixture(scope="module", params=[NEWEST, OLDER], ids=["newest", "older"])
def launcher(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    node = Node.create(folder / "node", adapters=2, gpus=0, small=True)
    with Agent(folder, node) as agent, ForkingLauncher(agent, folder, request.param) as launcher:
        yield launcher


def start(launcher, text, world=2, start=START, **options):
    path = launcher.folder / "job.py"
    path.write_text(start + text)
    return launcher.start([path], world, **{"period": 600, **options})


def await_named(job, trouble, rank):
    def named():
        explanation = explain(job.launcher.agent, job.name)
        assert is_named(explanation, trouble, rank), json.dumps(explanation, indent=1)
        return explanation

    job.await_stall_or_end()
    return eventually(named, every=0.2)


def test_the_records_are_those_of_pytorchs_own_dump(launcher):
    """More calls than the recorder holds, so that its ring grows, fills and wraps."""
    with start(launcher, """
for i in range(2100):
    dist.all_reduce(torch.ones(2, i % 7 + 1))
dist.broadcast(torch.ones(1, 2, 1, 3, 1, 2, 1, 1, 5, dtype=torch.bfloat16), 0)
dist.all_gather([torch.ones(3, dtype=torch.int64)] * 2, torch.ones(3, dtype=torch.int64))
dist.barrier()
print(torch._C._distributed_c10d._dump_fr_trace_json().decode())
""") as job:
        assert job.wait() == [0, 0]
        entries = json.loads(job.log(1).splitlines()[-1])["entries"]
        [group] = job.ranks()[1]["groups"]
    assert group["enqueued"] == entries[-1]["collective_seq_id"] == 2103
    assert group["completed"] >= 2102
    assert [call[1:3] for call in group["calls"][-4:]] == [
        ["all_reduce", 14], ["broadcast", 60], ["all_gather", 3], ["barrier", None]]
    assert [call[3] for call in group["calls"][-4:-1]] == ["float32", "bfloat16", "int64"]
    last = group["times"]["base_us"] + sum(map(int, group["times"]["enqueued"].split()))
    assert abs(last - entries[-1]["time_created_ns"] // 1000) <= 128


@pytest.mark.parametrize("trouble, flags", [
    ("loader", ["--shape", "subgroups"]), ("deadlock", ["--shape", "pipeline"]), ("gil", []),
    ("stop", []),
    ("error_exit", []), ("exception", ["--shape", "subgroups"]),
])
def test_troubles(launcher, trouble, flags):
    rank = random.randrange(4)
    period = 1 if TROUBLES[trouble][0] == "rank_stalled" else 600
    with launcher.start(train(trouble, rank, *flags), period=period) as job:
        await_named(job, trouble, rank)


def test_a_stopped_rank_is_named_after_its_peers_time_out_and_it_is_killed(launcher):
    """Its period never passes, and it is stopped inside the collective."""
    with start(launcher, """
import datetime, signal
pid = torch.tensor(os.getpid())
dist.broadcast(pid, 1)
group = dist.new_group(timeout=datetime.timedelta(seconds=5))
if dist.get_rank() == 1:
    dist.all_reduce(torch.ones(1), group=group, async_op=True)
    time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGSTOP)
while "(stopped)" not in open(f"/proc/{int(pid)}/status").read():
    time.sleep(0.02)
dist.all_reduce(torch.ones(1), group=group)
""", 3) as job:
        eventually(lambda: sum("end" in rank for rank in job.ranks()) == 2, 120, every=0.2)
    job.await_stall_or_end()
    assert explain(launcher.agent, job.name)["summary"].startswith("Rank 1 on gpu001 was stopped")


@pytest.mark.parametrize("flags", [["--layers", 40, "--seconds", 1.2, "--steps", 12],
                                   ["--shape", "stages", "--last-stage", 1.4]],
                         ids=["many collectives", "unbalanced pipeline"])
def test_a_slow_rank_is_named_after_the_end(launcher, flags):
    rank = random.randrange(4)
    with launcher.start(train("slow", rank, *flags), period=600) as job:
        assert job.wait() == [0] * 4
    await_named(job, "slow", rank)


def test_the_line_is_exact(launcher):
    with launcher.start(train("deadlock", 1), world=2, period=1) as job:
        explanation = await_named(job, "deadlock", 1)
    line = TRAIN.read_text().splitlines().index("        with second:") + 1
    assert f"train.py:{line} in take_both" in json.dumps(explanation)


def test_a_checkpoint_past_the_period_is_withdrawn(launcher):
    with launcher.start(train("checkpoint", 0), world=2, period=1) as job:
        job.await_stall_or_end()
        (launcher.folder / "saved").touch()
        assert job.wait() == [0, 0]
    (launcher.folder / "saved").unlink()
    assert explain(launcher.agent, job.name)["cause"]["kind"] == "none"


def test_sizes_that_may_differ_and_a_second_default_group_are_healthy(launcher):
    with start(launcher, """
rank = dist.get_rank()
dist.all_to_all_single(torch.ones(3), torch.ones(2 * rank + 2), [1, 2], [rank + 1] * 2)
dist.gather_object("x" * (rank + 1), [None] * 2 if rank == 0 else None)
dist.scatter(torch.ones(1), [torch.ones(1)] * 2 if rank == 0 else None)
dist.barrier()
dist.destroy_process_group()
dist.init_process_group("gloo", f"file://{os.environ['RIPSTOP_JOB']}-store".replace(
    "//", "//" + os.getcwd() + "/"), rank=rank, world_size=2)
dist.barrier()
try:
    sys.exit(2)
except SystemExit:
    pass
""") as job:
        assert job.wait() == [0, 0], job.log(0)
    assert [len(rank["groups"]) for rank in job.ranks()] == [2, 2]
    assert not any("exception" in rank for rank in job.ranks())
    assert explain(launcher.agent, job.name)["cause"]["kind"] == "none"


def test_the_job_behaves_as_it_does_untraced(launcher):
    """Its signal handlers, forks, exit handlers, output, traceback and status."""
    text = """
import atexit, signal, warnings
warnings.simplefilter("ignore")  # that of fork has the pid
dist.send(torch.ones(1), 1) if dist.get_rank() == 0 else dist.recv(torch.ones(1), 0)
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
os.kill(os.getpid(), signal.SIGUSR1)
print([line for line in open("/proc/self/status") if line[:6] in ("SigCgt", "SigBlk", "SigIgn")])
print(sys.path[1:], flush=True)
if os.fork() == 0:
    atexit.register(os._exit, 5)
    raise KeyError("in a child")
print(os.wait()[1], flush=True)
try:
    os.wait()
except ChildProcessError:
    print("no other child")
dist.barrier()
atexit.register(print, "at exit")
if dist.get_rank() == 0:
    dist.group.WORLD.send([], 1, 0)
time.sleep(600)
"""
    seen = []
    for env in {"RIPSTOP_TRACE": "0"}, {}:
        with start(launcher, text, env=env) as job:
            seen.append((job.wait(), job.log(0)))
    assert seen[0] == seen[1] and seen[0][0] == [1, -signal.SIGTERM]
    assert all(word in seen[0][1] for word in ("handled", "1280", "no other child", "at exit"))
    assert "ripstop_torch" not in seen[1][1]
    assert job.ranks()[0]["exception"]["text"].startswith("NotImplementedError")


def test_an_exception_under_the_jobs_own_hook(launcher):
    text = "sys.excepthook = lambda *_: print('mine')\nraise OSError('full')"
    with start(launcher, text, 1) as job:
        assert job.wait() == [1] and job.log(0).endswith("mine\n")
    assert job.ranks()[0]["exception"]["text"] == "OSError: full"


def test_an_exception_that_the_job_turns_into_an_exit(launcher):
    with start(launcher, "try:\n    {}['key']\nexcept KeyError:\n    sys.exit(1)", 1) as job:
        assert job.wait() == [1]
    assert job.ranks()[0]["exception"]["text"] == "KeyError: 'key'"


@pytest.mark.parametrize("slow_part, status", [
    ("atexit.register(lambda: Lingers())", 3),
    ("threading.Thread(target=lambda: threading.main_thread().join() or Lingers()).start()", 3),
    ("local = Lingers()", "no data"),
], ids=["exit handler", "thread", "destructor"])
def test_an_exit_is_named_though_the_launcher_kills_the_shutdown(launcher, slow_part, status):
    """The shutdown closes the rank's sockets, so that its peers fail, and then never ends."""
    with start(launcher, f"""
import atexit, threading
class Lingers:
    def __del__(self):
        dist.destroy_process_group()
        time.sleep(600)
def main():
    dist.barrier()
    if dist.get_rank() == 1:
        {slow_part}
        sys.exit({status!r})
    dist.all_reduce(torch.ones(1))
main()
""", 3) as job:
        assert job.wait()[1] == -signal.SIGTERM
    job.await_stall_or_end()
    explanation = explain(launcher.agent, job.name)
    cause = explanation["cause"]
    assert (cause["kind"], cause["rank"]) == ("rank_failed", 1)
    assert explanation["summary"].startswith("Rank 1 on gpu001 called sys.exit")
    assert cause["where"] == f"SystemExit: {status}\njob.py:15 in <module>, job.py:13 in main"


def test_a_peer_that_answers_gloos_error_with_an_exit_is_no_suspect(launcher):
    with start(launcher, """
joined = os.environ["RIPSTOP_JOB"] + ".joined"
if dist.get_rank() == 1:
    while not os.path.exists(joined):
        time.sleep(0.02)
    dist.destroy_process_group()
    time.sleep(600)
open(joined, "w").close()
try:
    dist.all_reduce(torch.ones(1))
except RuntimeError:
    pass
sys.exit(1)
""") as job:
        assert job.wait() == [1, -signal.SIGTERM]
    job.await_stall_or_end()
    assert explain(launcher.agent, job.name)["cause"]["rank"] == 1


def test_an_exit_with_what_main_returns_is_recorded(launcher):
    text = "def main():\n    dist.init_process_group('gloo')\n    return 3\nsys.exit(main())"
    with start(launcher, text, 1, "import sys, torch.distributed as dist\n") as job:
        assert job.wait() == [3]
    assert job.ranks()[0]["exception"]["text"] == "SystemExit: 3"


def test_an_exit_whose_status_the_job_changes_to_0_is_withdrawn(launcher):
    text = "try:\n    sys.exit(3)\nexcept SystemExit as error:\n    error.code = 0\n    raise"
    with start(launcher, text, 1) as job:
        assert job.wait() == [0]
    assert "exception" not in job.ranks()[0]


@pytest.mark.parametrize("before, env, why", [
    ("", {"TORCH_FR_BUFFER_SIZE": "0"}, "flight recorder is turned off"),
    ("", {"RIPSTOP_SOCKET": "/nonexistent/socket"}, "agent"),
    ("import torch; torch.version.__version__ = '3.0.0'\n", {}, "and this is 3.0.0"),
    ("import ripstop_torch; ripstop_torch.members_of = None\n", {}, "TypeError"),
    # The recorder is made before the variable changes, so none that fits is found.
    ("import os, torch; torch._C._distributed_c10d._dump_fr_trace_json()\n"
     "os.environ['TORCH_FR_BUFFER_SIZE'] = '1999'\n", {}, "no flight recorder that Ripstop knows"),
])
def test_tracing_turns_off_with_one_line(launcher, before, env, why):
    with start(launcher, "dist.new_group([0])\ndist.barrier()\nsys.exit(7)", 1, before + START,
               env=env) as job:
        assert job.wait() == [7]
    [line] = [line for line in job.log(0).splitlines() if "ripstop" in line]
    assert line.startswith("ripstop: tracing is off: ") and why in line
    assert not any(rank["groups"] for rank in job.ranks())


STACKS = """
import ctypes, os, subprocess, sys, threading, time
def wait(pipe):
    for _ in (1,):



        os.read(pipe, 1)
def größe(pipe):
    [wait(pipe) for _ in "x"]
if len(sys.argv) > 2:
    größe(0)
    sys.exit()
child = subprocess.Popen([sys.executable, *sys.argv, "child"], stdin=subprocess.PIPE)
assert ctypes.CDLL(sys.argv[1]).ripstop_torch_start(0, 1) & 1
threading.Thread(target=größe, args=(os.pipe()[0],), daemon=True).start()
def hold():
    while all(f.f_lineno != 8 for f in sys._current_frames().values()): time.sleep(0.01)
    ctypes.PyDLL(None).sleep(600)
hold()
"""


@pytest.mark.parametrize("version", [CACHE / "pythons/3.10", OLDER, CACHE / "pythons/3.12", NEWEST,
                                     CACHE / "python-3.14.0", CACHE / "pythons/3.14"],
                         ids=lambda path: path.name)
def test_stacks_in_each_python(agents, small, work, background, version):
    """Of a thread that holds the GIL, of another thread, and of a child that was not forked."""
    agent = agents(small)
    (work / "job.py").write_text(STACKS)
    background(*traced(agent, "--period", "200ms"), version / "bin/python", "job.py",
               RELEASE / "libripstop-trace-torch.so", cwd=work, env={"RIPSTOP_JOB": "j"})

    def has_all():
        evidence = agent.get("/v1/evidence?job=j")
        threads = [thread for attempt in evidence.get("attempts", [])
                   for thread in attempt["ranks"][0].get("stacks", {}).get("threads", [])]
        seen = "\n".join(f"{thread['role']} {thread['thread']}: " +
                         evidence["frames"][thread["frames"]].replace("\n", ", ")
                         for thread in threads)
        waits = r"\S*job.py:8 in wait, (\S+ in <listcomp>, )?\S*job.py:10 in größe"
        for pattern in (r"rank MainThread \(holds the GIL\): \S*job.py:19 in hold, \S*job.py:20 in",
                        f"rank thread[ 0-9]*: {waits}", f"child MainThread: {waits}"):
            assert re.search(pattern, seen), seen
        return True

    eventually(has_all)
