"""
Tracing real PyTorch jobs: what it costs a training step, and how often the answer is right.

It needs the lab's PyTorch. An argument picks parts: "step", "healthy", or a trouble's name.
RIPSTOP_RUNS=N repeats each part only N times, at least 2.
"""
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from figures import figure
from harness.agent import Agent
from harness.training import NEWEST, TROUBLES, ForkingLauncher, explain, is_named, train
from simnode import Node

RUNS, TURNS = (int(os.environ.get("RIPSTOP_RUNS", usual)) for usual in (20, 30))
WORLD, PERIOD = 4, 1.0
SHAPES = ["plain", "ddp", "subgroups", "pipeline", "stages"]
# One stage of a single pipeline that is slow looks just like one that has more work.
SLOW_JOBS = [["--shape", "plain"], ["--shape", "ddp"], ["--shape", "subgroups"],
             ["--shape", "stages", "--last-stage", 1.4],
             ["--layers", 40, "--seconds", 0.6, "--steps", 15]]

# Prints the seconds of a step, and the share of a core that Ripstop's thread took meanwhile.
TIMED_JOB = """
import pathlib, time, torch, torch.distributed as dist
def ours():
    return sum(int((task / "schedstat").read_text().split()[0]) / 1e9
               for task in pathlib.Path("/proc/self/task").iterdir()
               if (task / "comm").read_text() == "ripstop\\n")
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(
    torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(8))), bucket_cap_mb=0.5)
batch, optimizer = torch.ones(256, 256), torch.optim.SGD(model.parameters(), 1e-9)
for step in range(110):
    if step == 10:
        start, used = time.perf_counter(), ours()
    optimizer.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
took = time.perf_counter() - start
print(took / 100, (ours() - used) / took)
dist.destroy_process_group()
"""


def step_cost(launcher: Any) -> None:
    path = launcher.folder / "timed.py"
    path.write_text(TIMED_JOB)
    steps: dict[bool, list[float]] = {False: [], True: []}
    shares = []
    for turn in range(TURNS):
        for traced in (False, True) if turn % 2 else (True, False):
            with launcher.start([path], 2, 600, {"RIPSTOP_TRACE": str(int(traced))}) as job:
                assert job.wait() == [0, 0] and bool(job.ranks()) == traced, job.log(0)
            seconds, share = map(float, job.log(0).split()[-2:])
            steps[traced].append(seconds)
            shares += [share] if traced else []
    slower = [100 * (on / off - 1) for off, on in zip(steps[False], steps[True])]
    figure("an untraced DDP step of 2 ranks", 1000 * statistics.median(steps[False]), "ms")
    figure(f"a traced one is slower by, median of {TURNS} turns", statistics.median(slower), "%",
           at_most=1)
    figure("  the standard error of a mean of those", statistics.stdev(slower) / TURNS ** 0.5, "%")
    figure("the tracer's thread takes", 100 * statistics.median(shares), "% core")


def keep_for_study(launcher: Any, job: Any, argv: list[str]) -> None:
    with tempfile.NamedTemporaryFile("w", prefix="ripstop-", suffix=".json", delete=False) as file:
        json.dump(launcher.agent.get(f"/v1/evidence?job={job.name}"), file)
    print(f"  wrong for {' '.join(argv[1:])}; see {file.name}")
    print("   ", explain(launcher.agent, job.name)["summary"], flush=True)


def seconds_past_deadline(job: Any) -> float:
    beats = [datetime.fromisoformat(rank["last_beat"]).timestamp() for rank in job.ranks()]
    return time.time() - min(beats) - PERIOD


def name_trouble(launcher: Any, trouble: str) -> None:
    """A stall is explained while it lasts, and the other troubles once the job has ended."""
    right, delays, stalls = 0, [], TROUBLES[trouble][0] == "rank_stalled"
    jobs = SLOW_JOBS if trouble == "slow" else [["--shape", shape] for shape in SHAPES]
    for _ in range(RUNS):
        rank = random.randrange(WORLD)
        argv = train(trouble, rank, *random.choice(jobs), "--at", random.randrange(2, 20))
        with launcher.start(argv, WORLD, 60 if trouble == "slow" else PERIOD) as job:
            job.await_stall_or_end()
            if is_named(explain(launcher.agent, job.name), trouble, rank):
                right += 1
                delays += [seconds_past_deadline(job)] if stalls else []
            else:
                keep_for_study(launcher, job, argv)
    figure(f"{trouble}: named rightly, of {RUNS}", right, at_least=RUNS)
    if delays:
        figure("  the latest answer after the deadline", max(delays), "s", at_most=2)


def healthy_runs(launcher: Any) -> None:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
                for _ in os.sched_getaffinity(0)]
    blamed = 0
    try:
        for run in range(RUNS):
            shape = SHAPES[run % len(SHAPES)]
            argv = train("none", 0, "--shape", shape, "--steps", 100,
                         "--seconds", random.choice([0, 0.002, 0.02, 0.05]),
                         "--last-stage", 1.4 if shape in ("pipeline", "stages") else 1)
            with launcher.start(argv, WORLD, 60) as job:
                assert job.wait() == [0] * WORLD and len(job.ranks()) == WORLD, job.log(0)
            if explain(launcher.agent, job.name)["cause"]["kind"] != "none":
                blamed += 1
                keep_for_study(launcher, job, argv)
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    figure(f"healthy runs on a busy machine that get a cause, of {RUNS}", blamed, at_most=0)


def main() -> None:
    if not NEWEST.exists():
        print(f"  {NEWEST} is missing; run tools/setup lab")
        return
    with tempfile.TemporaryDirectory(prefix="rs-") as folder:
        work = Path(folder)
        node = Node.create(work / "node", adapters=2, gpus=0, small=True)
        with Agent(work, node) as agent, ForkingLauncher(agent, work, ddp=True) as launcher:
            for part in sys.argv[1:] or ["step", *TROUBLES, "healthy"]:
                if part == "step":
                    step_cost(launcher)
                elif part == "healthy":
                    healthy_runs(launcher)
                else:
                    name_trouble(launcher, part)


if __name__ == "__main__":
    main()
