"""The cost of a beat beside libpmix's, and the agent under 10,000 watches."""
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from figures import cpu_seconds, figure, memory_mib
from harness import RELEASE, run
from harness.agent import Agent
from harness.jobs import compile_against_library, mpirun
from simnode import Node

PROCESSES, WATCHES = 100, 100
STEADY_SECONDS = 5
RUNS = 5  # the alerts take 10 ms, so one short pause can spoil a run


class LoadResult(NamedTuple):
    share: float
    memory: float
    false_alerts: int
    median: float
    p99: float


def cost(*argv: object, env: dict[str, str]) -> float:
    """The least of three runs, in nanoseconds of the beating process's processor time."""
    return min(float(re.findall(r"cost (\S+) ns", run(*argv, env=env).stdout)[0]) for _ in range(3))


def beats(load: Path, work: Path, env: dict[str, str]) -> None:
    job = [RELEASE / "tests/pmix_job", *"monitor a 600 0 job cost 200000".split()]
    ours = cost(load, "cost", env=env)
    stock = cost(*mpirun(work, 1), *job, env=env)
    preloaded = cost(*mpirun(work, 1, "-x", f"LD_PRELOAD={RELEASE}/libripstop-pmix.so"), *job,
                     env=env)
    figure("ripstop_beat", ours, "ns")
    figure("PMIx_Heartbeat, libpmix (the client alone, without the server)", stock, "ns")
    figure("PMIx_Heartbeat, with libripstop-pmix.so", preloaded, "ns")
    figure("ripstop_beat is cheaper than libpmix's by", stock / ours, "times", at_least=100)


def run_load(load: Path, agent: Agent, groups: int) -> LoadResult:
    pid, env = agent.pid, {"RIPSTOP_SOCKET": str(agent.socket)}
    jobs = [subprocess.Popen([load, str(WATCHES), str(groups)], env={**os.environ, **env},
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            for _ in range(PROCESSES)]
    try:
        assert all(job.stdout and job.stdout.readline() == "ready\n" for job in jobs)
        time.sleep(1)
        before = cpu_seconds(pid)
        time.sleep(STEADY_SECONDS)
        share = (cpu_seconds(pid) - before) / STEADY_SECONDS * 100
        memory = memory_mib(pid, "Rss")
        for job in jobs:
            assert job.stdin
            print(file=job.stdin, flush=True)
        results = [job.communicate(timeout=60)[0].split() for job in jobs]
    finally:
        for job in jobs:
            job.kill()
    late = sorted(float(word) for result in results for word in result[1:])
    return LoadResult(share, memory, sum(int(result[0]) for result in results),
                      late[len(late) // 2], late[len(late) * 99 // 100])


def report(runs: list[LoadResult], title: str) -> None:
    print(f"  {PROCESSES * WATCHES:,} watches in {PROCESSES} processes, {title}, {len(runs)} runs:")
    figure("  the agent, while they beat", max(r.share for r in runs), "% core", at_most=2)
    figure("  the agent's resident memory", max(r.memory for r in runs), "MiB")
    figure("  false alerts", sum(r.false_alerts for r in runs), at_most=0)
    figure("  deadline to the alert in the job, median", median(r.median for r in runs), "ms")
    figure("  its 99th percentile, in the middle run", median(r.p99 for r in runs), "ms",
           at_most=20)
    figure("  its 99th percentile, in the worst run", max(r.p99 for r in runs), "ms", at_most=20)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="rs-") as folder:
        work = Path(folder)
        load = compile_against_library("bench/beats_load.c", work / "load")
        node = Node.create(work / "node", adapters=2, gpus=0, small=True)

        def fresh_agent(name: str) -> Agent:
            return Agent(work / name, node, config={"intervals": {}}, build=RELEASE)

        with fresh_agent("cost") as agent:
            beats(load, work, {"RIPSTOP_SOCKET": str(agent.socket)})
        for groups, title in [(10, "which stall within a second"), (1, "which stall all at once")]:
            runs = []
            for turn in range(RUNS):
                with fresh_agent(f"{groups}-{turn}") as agent:
                    runs.append(run_load(load, agent, groups))
            report(runs, title)


if __name__ == "__main__":
    main()
