"""ripstop fleet probe over 4,096 simulated agents with 8 ports each, of which 1% are bad."""
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from figures import figure
from harness import RELEASE
from harness.fake_agents import FakeAgents
from harness.fleet_probes import SimulatedAgents

NODES, RAILS = int(os.environ.get("PROBE_NODES", 4096)), 8
FAULTS = [(0.15, 390), (1.0, 390), (0.0, 200)]  # loss and Gb/s


def main() -> None:
    chance = random.Random(1)
    ports = [(node, rail) for node in range(NODES) for rail in range(RAILS)]
    faults = {port: chance.choice(FAULTS) for port in chance.sample(ports, len(ports) // 100)}
    with (FakeAgents(NODES, SimulatedAgents(RAILS, faults), with_request=True) as fakes,
          tempfile.TemporaryDirectory() as work):
        done = subprocess.run(
            ["time", "-qo", f"{work}/time", "-f", "%e %U %S %M", str(RELEASE / "ripstop"), "fleet",
             "probe", "--json", "--timeout", "60s", "--nodes-file", "-"],
            input="\n".join(fakes.addresses), text=True, stdout=subprocess.PIPE)
        wall, user, system, peak = map(float, Path(work, "time").read_text().split())
    report = json.loads(done.stdout)
    bad = {(fakes.addresses[node], f"mlx5_{rail}:1") for node, rail in faults}
    named = {(node["node"], port["port"]) for node in report["nodes"] for port in node["ports"]
             if port["result"] in ("failed", "slow")}
    figure(f"{NODES:,} nodes with {len(bad)} bad ports: rounds", report["rounds"], at_most=4)
    figure("bad ports that were not named", len(bad - named), at_most=0)
    figure("good ports that did not pass", len(ports) - len(bad) - report["counts"]["passed"],
           at_most=0)
    figure("time, with one thread answering for all and no traffic", wall, "s")
    figure("the coordinator's processor time", user + system, "s")
    figure("its peak memory", peak / 1024, "MiB")


if __name__ == "__main__":
    main()
