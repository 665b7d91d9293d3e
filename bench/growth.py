"""How the cost of a fleet command grows with the number of its targets."""
import subprocess
from collections.abc import Callable
from pathlib import Path

from figures import figure
from harness.fake_agents import FakeAgents


def cost(work: Path, argv: list[str], addresses: list[str]) -> tuple[float, float]:
    """CPU seconds and peak MiB. A direct child would inherit this process's large peak."""
    subprocess.run(["time", "-o", str(work / "time"), "-f", "%U %S %M", *argv,
                    "--nodes-file", "-"],
                   input="\n".join(addresses), text=True, stdout=subprocess.DEVNULL, check=True)
    user, system, peak = map(float, (work / "time").read_text().split())
    return user + system, peak / 1024


def fleet_growth(work: Path, what: str, argv: list[str], reply: Callable[[int], bytes]) -> None:
    """10,000 agents do not fit on one machine, so 10,000 addresses serve reply(index)."""
    with FakeAgents(10_000, reply) as fakes:
        costs = {count: cost(work, argv, fakes.addresses[:count])
                 for count in (2_500, 5_000, 10_000)}
    for count, (cpu, peak) in costs.items():
        figure(f"{what}, {count:,} targets: processor time", cpu, "s")
        figure(f"{what}, {count:,} targets: peak memory", peak, "MiB")
    for index, resource in enumerate(["time", "memory"]):
        figure(f"{resource} for each target, at 10,000 against 2,500",
               costs[10_000][index] / costs[2_500][index] / 4, "times", at_most=1.25)
