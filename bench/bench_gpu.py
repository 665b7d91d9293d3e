"""What eight GPUs cost, against a stand-in for NVML that answers at once."""
import os
import tempfile
import time
from pathlib import Path

from bench_check import check_command, milliseconds
from figures import cpu_seconds, figure, memory_mib, real_tree
from harness import RELEASE, eventually, run
from harness.agent import Agent
from harness.nvml import StandIn
from simnode import Node

IDLE_SECONDS = 20
READINGS = 100


def stand_in(tree: Path, work: Path) -> StandIn:
    addresses = sorted(link.parent.name for link in tree.glob("sys/bus/pci/devices/*/driver")
                       if link.readlink().name == "nvidia")
    return StandIn(work / "gpus", {address: {"uuid": f"GPU-{address}"} for address in addresses},
                   build=RELEASE)


def check_cost(tree: Path, name: str, work: Path) -> None:
    gpus, command = stand_in(tree, work), check_command(tree, work)
    without, with_gpus = milliseconds(work, ["env", *command],
                                      ["env", *map("=".join, gpus.env.items()), *command])
    figure(f"check on {name}, without NVML", without, "ms")
    figure("  with eight GPUs", with_gpus, "ms")
    figure("  ratio", with_gpus / without, "times", at_most=1.25)


def children_cpu(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def agent_cost(tree: Path, work: Path) -> None:
    gpus = stand_in(tree, work)
    with Agent(work / "idle", tree, config={"intervals": {}}, env=gpus.env, build=RELEASE) as agent:
        eventually(lambda: len(agent.verdict()["gpus"]) == 8)
        before = cpu_seconds(agent.pid)
        time.sleep(IDLE_SECONDS)
        figure("idle agent", 100 * (cpu_seconds(agent.pid) - before) / IDLE_SECONDS, "% core",
               at_most=0.25)
        figure("  its private memory", memory_mib(agent.pid, "Private_Dirty"), "MiB", at_most=4)
    with Agent(work / "busy", tree, config={"intervals": {"counters": "100ms"}}, env=gpus.env,
               build=RELEASE) as agent:
        agent.await_sweeps(READINGS)
        figure("CPU of the helper for one reading",
               1000 * children_cpu(agent.pid) / agent.status()["sweeps"]["counters"], "ms")


def calls_and_hangs(tree: Path, work: Path) -> None:
    gpus = stand_in(tree, work)
    command = [RELEASE / "ripstop", "check", "--root", tree]
    gpus.set(None, log=gpus.log)
    run(*command, env=gpus.env, status=None)
    own = sum(name.startswith("nvmlDevice") and "Count_" not in name for _, name in gpus.calls())
    figure("NVML calls for each H100 in a reading", own / len(gpus.addresses))
    figure("  and for the library", len(gpus.calls()) - own)
    for name in ("init", "calls"):
        gpus.set(None, **{"init": None, name: "hang"})
        start = time.monotonic()
        run(*command, "--timeout", "5s", env=gpus.env, status=None)
        figure(f"check --timeout 5s, with a hang in {name}", time.monotonic() - start, "s",
               at_most=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["RIPSTOP_SOCKET"] = f"{folder}/socket"
        roce = real_tree("h100-roce", scratch)
        check_cost(roce, "the RoCE tree", scratch)
        check_cost(Path(Node.create(scratch / "simulated")), "the simulated node", scratch)
        agent_cost(roce, scratch)
        calls_and_hangs(roce, scratch)
