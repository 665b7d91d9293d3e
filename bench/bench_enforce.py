"""From a fault to a drain in real Slurm and to a taint in real Kubernetes, and what that costs."""
import socket
import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any, Callable

from figures import cpu_seconds, figure
from harness import RELEASE, eventually, run
from harness.agent import Agent
from harness.kube import Kube
from harness.slurm import Slurm
from simnode import Node

ROUNDS = 7
GATE_RUNS = 100
CLUSTER_NODES = 4000
READS = 50


def time_of(event: dict[str, Any]) -> float:
    return datetime.fromisoformat(event["time"].replace("Z", "+00:00")).timestamp()


def start_agent(folder: Path, config: dict[str, Any], env: dict[str, str]) -> tuple[Node, Any]:
    node = Node.create(folder / "root")
    enforce = {"hold_down": "0s", "bounce": {"count": 0}}
    return node, Agent(folder, node, node.spec, {"intervals": {}, "enforce": enforce, **config},
                       env, build=RELEASE)


def measure(what: str, node: Node, agent: Any, is_out: Callable[[], bool]) -> None:
    """The agent polls at its default interval, and the scheduler itself is asked for the result."""
    after_fault, after_verdict = [], []
    for turn in range(ROUNDS):
        time.sleep(turn / ROUNDS)  # so that the faults are spread over the agent's poll
        fault = time.time()
        node.inject("link-down", f"mlx5_{turn}")
        eventually(is_out, every=0.005)
        out = time.time()
        after_fault.append(out - fault)
        after_verdict.append(out - time_of(agent.events("finding_raised")[-1]))
        node.repair("link-down", f"mlx5_{turn}")
        eventually(lambda: not is_out())
    figure(f"verdict to {what}, median", statistics.median(after_verdict) * 1000, "ms")
    figure(f"verdict to {what}, worst of {ROUNDS}", max(after_verdict) * 1000, "ms", at_most=1000)
    figure(f"fault to {what}, found by the 1 s poll, median",
           statistics.median(after_fault) * 1000, "ms")


def measure_gate(agent: Any) -> None:
    times = []
    for _ in range(GATE_RUNS):
        start = time.perf_counter()
        run(RELEASE / "ripstop", "gate", "--config", agent.config_file, "--socket", agent.socket,
            env={"SLURM_JOB_ID": "1"})
        times.append(time.perf_counter() - start)
    figure("ripstop gate, fit node with an agent, median", statistics.median(times) * 1000, "ms")


def is_quiet(pid: int) -> bool:
    before = cpu_seconds(pid)
    time.sleep(2)
    return cpu_seconds(pid) - before < 0.05


def measure_controller(folder: Path) -> None:
    """The gate, as a health check on a fit node, reads its node once and does nothing else."""
    node = Node.create(folder, adapters=1, gpus=0, small=True)
    node.install_spec()
    # The added nodes have no slurmd: their port is held here, and refuses connections.
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        conf = "".join(f"NodeName=c{number} NodeAddr=127.0.0.1 Port={nowhere.getsockname()[1]} "
                       "State=DOWN\n" for number in range(CLUSTER_NODES))
        conf += f"PartitionName=all Nodes=c[0-{CLUSTER_NODES - 1}]\nSlurmdTimeout=0\n"
        with Slurm(conf) as slurm:
            controller = int((slurm.dir / "slurmctld.pid").read_text())
            eventually(lambda: is_quiet(controller), 300)  # it first tries to reach every node
            config = slurm.write("gate.yaml", "version: 1\n")
            gate = [RELEASE / "ripstop", "gate", "--config", config, "--root", node, "--node", "n1",
                    "--socket", folder / "no-agent"]
            commands = {"Ripstop's read of one node": gate,
                        "scontrol show node NAME": ["scontrol", "show", "node", "n1"],
                        "sinfo of all nodes, as for a count": ["sinfo", "--all"]}
            costs: dict[str, list[float]] = {what: [] for what in commands}
            # They take turns, so that the controller's own work affects all equally.
            for what in list(commands) * READS:
                before = cpu_seconds(controller)
                slurm.run(*commands[what])
                costs[what].append(cpu_seconds(controller) - before)
    for what, times in costs.items():
        figure(f"slurmctld, {CLUSTER_NODES} nodes: {what}", statistics.median(times) * 1000,
               "CPU ms")


def main(work: Path) -> None:
    with Slurm() as slurm:
        node, agent = start_agent(work / "slurm", {"slurm": {"drain": True, "node": "n1"}},
                                  slurm.env)
        with agent:
            measure("drain", node, agent, lambda: "n1" in slurm.drains())
            measure_gate(agent)
    measure_controller(work / "load")
    with Kube() as kube:
        settings = {"taint": True, "condition": True, "node": "gpu001",
                    "kubeconfig": kube.kubeconfig}
        node, agent = start_agent(work / "kube", {"kubernetes": settings}, {})
        with agent:
            measure("taint", node, agent, lambda: "ripstop/unfit" in kube.taints("gpu001"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="rs-") as scratch:
        main(Path(scratch))
