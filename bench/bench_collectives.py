"""What NCCL's plugin and MPI's preload add to a collective, in processor time."""
import shutil
import statistics
import tempfile
from pathlib import Path

from figures import figure
from harness import PROJECT, RELEASE, run
from harness.agent import Agent
from harness.jobs import mpirun
from simnode import Node


def nccl_time(env: dict[str, str]) -> float:
    """The test's host program plays NCCL, with two channels. Without a mask it makes no call."""
    done = run("sh", "-c", r"printf 'load 5 1\ninit 1 0 2\ntime\n' | $0",
               RELEASE / "tests/nccl_host",
               env={**env, "NCCL_PROFILER_PLUGIN": str(RELEASE / "libripstop-trace-nccl.so")})
    assert not done.stderr, done.stderr
    return float(done.stdout.split()[-1])


def mpi_cost(work: Path, env: dict[str, str]) -> float:
    run("mpicc", "-O2", PROJECT / "tests/programs/mpi_collectives.c", "-o", work / "job")
    done = run(*mpirun(work, 2), "env", f"LD_PRELOAD={RELEASE}/libripstop-trace-mpi.so",
               work / "job", "time", env=env)
    assert "tracing is off" not in done.stderr, done.stderr
    return statistics.median(map(float, done.stdout.split()))


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="rs-") as folder:
        work = Path(folder)
        with Agent(work, Node.create(work / "node", adapters=2, gpus=0, small=True)) as agent:
            env = {"RIPSTOP_SOCKET": str(agent.socket), "RIPSTOP_TRACE": "1"}
            added = [nccl_time(env) - nccl_time({"RIPSTOP_TRACE": "0"}) for _ in range(7)]
            figure("NCCL's plugin, for a collective on two channels", statistics.median(added),
                   "ns", at_most=100)
            if shutil.which("mpicc"):
                figure("MPI's preload, for a blocking collective", mpi_cost(work, env), "ns",
                       at_most=100)
            else:
                print("  mpicc is missing; run tools/setup lab")


if __name__ == "__main__":
    main()
