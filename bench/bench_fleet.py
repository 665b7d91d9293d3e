"""ripstop fleet check beside xargs and curl, how it grows, and what a node gives Prometheus."""
import statistics
import subprocess
import time
from pathlib import Path

from figures import figure, real_tree
from harness import RELEASE
from harness.agent import Agent
from harness.fake_agents import FakeAgents
from harness.fleets import Fleet, scratch
from harness.web import series

CHECK = [str(RELEASE / "ripstop"), "fleet", "check", "--json", "--timeout", "60s"]
DEFAULT_INTERVALS: dict[str, dict[str, str]] = {"intervals": {}}


def seconds(argv: list[str], text: str = "") -> float:
    start = time.monotonic()
    subprocess.run(argv, input=text, text=True, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def beside_curl(work: Path) -> None:
    with Fleet(work, 256, config=DEFAULT_INTERVALS, adapters=8) as hosts:
        urls = "\n".join(f"{agent.url}/v1/verdict" for agent in hosts.agents)
        runs = [(seconds([*CHECK, "--nodes", hosts.hostlist]),
                 seconds(["xargs", "-P", "32", "-n", "1", "curl", "-sf"], urls)) for _ in range(5)]
    ours, theirs = (statistics.median(column) for column in zip(*runs))
    figure("fleet check --json of 256 agents", ours * 1000, "ms")
    figure("xargs -P 32 curl of the same", theirs * 1000, "ms")
    figure("fleet check is faster by", theirs / ours, "times", at_least=10)


def cost(work: Path, addresses: list[str]) -> tuple[float, float]:
    """CPU seconds and peak MiB. A direct child would inherit this process's large peak."""
    seconds(["time", "-o", str(work / "time"), "-f", "%U %S %M", *CHECK, "--nodes-file", "-"],
            "\n".join(addresses))
    user, system, peak = map(float, (work / "time").read_text().split())
    return user + system, peak / 1024


def growth(work: Path, answer: bytes) -> None:
    """10,000 agents do not fit on one machine, so 10,000 addresses serve one real answer."""
    figure("an answer of a real 8-GPU node", len(answer) / 1024, "KiB")
    with FakeAgents(10_000, lambda index: answer) as fakes:
        costs = {count: cost(work, fakes.addresses[:count]) for count in (2_500, 5_000, 10_000)}
    for count, (cpu, peak) in costs.items():
        figure(f"{count:,} targets: processor time", cpu, "s")
        figure(f"{count:,} targets: peak memory", peak, "MiB")
    for index, what in enumerate(["time", "memory"]):
        figure(f"{what} for each target, at 10,000 against 2,500",
               costs[10_000][index] / costs[2_500][index] / 4, "times", at_most=1.25)


def one_node(work: Path, name: str) -> bytes:
    """Reports on its metrics, and returns its verdict."""
    with Agent(work / f"agent-{name}", real_tree(name, work), config=DEFAULT_INTERVALS) as agent:
        scrape = agent.request("GET", "/metrics").text
        figure(f"{name}: series in a scrape", len(series(scrape)))
        figure(f"{name}: size of a scrape", len(scrape) / 1024, "KiB")
        return bytes(agent.request("GET", "/v1/verdict").text, "utf-8")


def main() -> None:
    with scratch() as work:
        one_node(work, "h100-infiniband")
        growth(work, one_node(work, "h100-roce"))
        beside_curl(work)


if __name__ == "__main__":
    main()
