"""ripstop fleet check beside xargs and curl, how it grows, and what a node gives Prometheus."""
import statistics
import subprocess
import time
from pathlib import Path

from figures import figure, real_tree
from growth import fleet_growth
from harness import RELEASE
from harness.agent import Agent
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
        answer = one_node(work, "h100-roce")
        figure("an answer of a real 8-GPU node", len(answer) / 1024, "KiB")
        fleet_growth(work, "fleet check", CHECK, lambda index: answer)
        beside_curl(work)


if __name__ == "__main__":
    main()
