"""How soon a lost link is in the verdict while one user floods the agent. It needs root."""
import os
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import median

from figures import cpu_seconds, figure, memory_mib
from harness import RELEASE
from harness.agent import Agent
from harness.flood import WORST, flood
from simnode import Node

LOSSES = 30
# A simulated node cannot wake the agent as a kernel does, so a short poll stands in for that.
CONFIG = {"intervals": {"state": "50ms"}}
SPEC = "flap: {count: 1000}\nrepeat: {count: off}\ngroups: {compute: {ports: [mlx5_0, mlx5_1]}}\n"


def time_to_verdict(agent: Agent, node: Node) -> float:
    """In milliseconds, as seen by a client that connects again for each request."""
    node.inject("link-down", "mlx5_1")
    start = time.monotonic()
    while agent.verdict()["verdict"] != "unfit":
        time.sleep(0.005)
    took = time.monotonic() - start
    node.repair("link-down", "mlx5_1")
    agent.await_verdict("fit")
    time.sleep(0.4)
    return took * 1000


def measure(work: Path, title: str, acts: tuple[str, ...]) -> None:
    node = Node.create(work / "node", adapters=2, gpus=0, small=True)
    with Agent(work / "agent", node, SPEC, CONFIG, build=RELEASE) as agent:
        time_to_verdict(agent, node)
        history = agent.journal()
        start, used = time.monotonic(), cpu_seconds(agent.pid)
        with flood(agent, *acts) if acts else nullcontext():
            times = [time_to_verdict(agent, node) for _ in range(LOSSES)]
            share = (cpu_seconds(agent.pid) - used) / (time.monotonic() - start) * 100
            memory = memory_mib(agent.pid, "Rss")
        kept = agent.get(f"/v1/events?limit={len(history)}")["events"]
        raised = agent.get("/v1/events?kind=finding_raised")["events"]
        print(f"  {title}, {LOSSES} lost links, {agent.status()['storage']['last_id']:,} events:")
    figure("  link down to the verdict, median", median(times), "ms")
    figure("  link down to the verdict, worst", max(times), "ms", at_most=1000)
    figure("  events of the node that are missing", sum(event not in kept for event in history) +
           LOSSES + 1 - sum(event["code"] == "link_down" for event in raised), at_most=0)
    figure("  the agent's processor time", share, "% core")
    figure("  the agent's resident memory", memory, "MiB")


def main() -> None:
    if os.geteuid() != 0:
        print("  not run: only root can act as a second user")
        return
    for title, acts in [("a quiet node", ()), ("one user's worst", WORST),
                        ("the same with alerts to 512 listeners", ("alerts", *WORST[1:]))]:
        with tempfile.TemporaryDirectory(prefix="rs-") as folder:
            Path(folder).chmod(0o755)
            measure(Path(folder), title, acts)


if __name__ == "__main__":
    main()
