"""ripstop fleet explain on simulated jobs of up to 16,384 ranks, eight to a node."""
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from figures import figure
from harness import RELEASE
from harness.fake_agents import FakeAgents
from harness.fleets import scratch
from harness.simjob import JOB, TROUBLES, Job, encode

NODES = (512, 1024, 2048)
TENSOR, PIPELINE = 8, 4
RUNS = 3
SAMPLES = 120
CASES = {"hang": "one hangs", "slow": "one slow GPU", None: "healthy"}


class SampledJob(Job):  # type: ignore[misc]
    """Each group has a full ring of NCCL's samples, which is the most that a rank can send."""

    def group_json(self, node: int, rank: Any, part: Any) -> Any:
        group: dict[str, Any] = {**super().group_json(node, rank, part), "source": "nccl"}
        group.pop("times", None)
        if part.calls:
            group["enqueued"] = group["completed"] = 99999
            group["stretches"] = {"numbers": "137 " * SAMPLES, "ms": "400 " * SAMPLES,
                                  "us": f"{13000 if rank is self.culprit else 10000} " * SAMPLES,
                                  "pure": ("1" if part is rank.parts["tensor"] else "0") * SAMPLES}
        return group


def explain(work: Path, job: Job, addresses: list[str]) -> tuple[float, float, float]:
    """Seconds by the clock and of CPU, and peak MiB. A wrong answer fails the benchmark."""
    argv = ["time", "-o", str(work / "time"), "-f", "%U %S %M", str(RELEASE / "ripstop"), "fleet",
            "explain", JOB, "--json", "--timeout", "60s", "--nodes-file", "-"]
    with open(work / "report", "w") as report:
        start = time.monotonic()
        subprocess.run(argv, input="\n".join(addresses), text=True, stdout=report, check=True)
        seconds = time.monotonic() - start
    cause = json.loads((work / "report").read_text())["cause"]
    assert cause["kind"] == TROUBLES[job.trouble], cause
    assert cause["rank"] == (job.culprit.number if job.trouble else None), cause
    user, system, peak = map(float, (work / "time").read_text().split())
    return seconds, user + system, peak / 1024


def measure(work: Path, nodes: int, trouble: str | None) -> float:
    """Reports on one job, and returns the processor time."""
    shape = {"data": nodes // PIPELINE, "tensor": TENSOR, "pipeline": PIPELINE}
    job = (SampledJob(1, trouble, **shape, steps=4) if trouble == "slow" else
           Job(1, trouble, **shape, steps=32, trouble_at=32))
    bodies = [encode(job.evidence(node)) for node in range(nodes)]
    with FakeAgents(nodes, lambda node: job.answer(node, bodies[node])) as fakes:
        runs = [explain(work, job, fakes.addresses) for _ in range(RUNS)]
    seconds, cpu, peak = (statistics.median(column) for column in zip(*runs))
    what = f"{len(job.ranks):,} ranks, {CASES[trouble]}"
    figure(f"{what}: evidence", sum(map(len, bodies)) / 2**20, "MiB")
    figure(f"{what}: time", seconds, "s", at_most=2)
    figure(f"{what}: processor time", cpu, "s")
    figure(f"{what}: peak memory", peak, "MiB")
    return float(cpu)


def main() -> None:
    with scratch() as work:
        cpu = [measure(work, nodes, "hang") for nodes in NODES]
        figure(f"processor time for each rank, on {NODES[-1]:,} nodes against {NODES[0]}",
               cpu[-1] / cpu[0] * NODES[0] / NODES[-1], "times", at_most=1.25)
        measure(work, NODES[-1], "slow")
        measure(work, NODES[-1], None)


if __name__ == "__main__":
    main()
