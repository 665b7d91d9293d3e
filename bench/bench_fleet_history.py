"""ripstop fleet events and offenders beside xargs, curl and jq, and how they grow."""
import json
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from figures import figure
from growth import fleet_growth
from harness import RELEASE
from harness.agent import Agent
from harness.fleets import Fleet, scratch
from harness.journals import event, fault, stamp, write_journal

HOUR, DAY = 3600, 86400
NOW = time.time()
FLEET = [str(RELEASE / "ripstop"), "fleet"]
OPTIONS = ["--json", "--timeout", "120s"]
# One jq for all nodes is the quickest way to use it. Neither program corrects clocks or pages.
CURL = "xargs -P 32 -L 1 curl -sf && jq -cs \"$0\" *.json"
MERGE = "[.[] | .node as $node | .events[] | .node = $node] | sort_by(.time)"
RANK = """def seconds: .[:19] + "Z" | fromdate;
    [.[] | .node as $node | .outages[] | select(.excused == null) | .node = $node]
    | group_by(.serial)
    | map({node: last.node, serial: last.serial, count: length, codes: map(.codes[]) | unique,
           hours_out: (map((.end | seconds) - (.start | seconds)) | add / 3600)})
    | sort_by(-.count, -.hours_out)"""


def ninety_days(node: int) -> list[dict[str, Any]]:
    """Ten jobs a day, an outage a week, and one that every node had 20 days ago."""
    chance = random.Random(node)
    events = [event(NOW - chance.uniform(0, 89 * DAY), "watch_ended", job=str(job), uid=1000)
              for job in range(900)]
    for start in [NOW - 20 * DAY] + [NOW - chance.uniform(DAY, 89 * DAY) for _ in range(12)]:
        gpu = chance.randrange(8)
        events += fault(start, start + chance.uniform(60, HOUR / 2), "gpu_xid", f"0000:1{gpu}:00.0",
                        serial=f"SERIAL{node}X{gpu}", message="logged Xid 79", xid=79,
                        observed="GPU has fallen off the bus.", action="Power-cycle the node.")
    return events


def timed(argv: list[str], lines: list[str], folder: Path) -> tuple[float, bytes]:
    start = time.monotonic()
    done = subprocess.run(argv, input="\n".join(lines).encode(), stdout=subprocess.PIPE,
                          cwd=folder, check=True)
    return time.monotonic() - start, done.stdout


def beside_curl(work: Path, agents: list[Agent], what: str, argv: list[str], path: str,
                program: str) -> None:
    addresses = [agent.address for agent in agents]
    calls = [f"-o {i}.json {agent.url}{path}" for i, agent in enumerate(agents)]
    ours, theirs = [], []
    for _ in range(3):
        seconds, result = timed([*FLEET, *argv, *OPTIONS, "--nodes-file", "-"], addresses, work)
        ours.append(seconds)
        seconds, reference = timed(["sh", "-c", CURL, program], calls, work)
        theirs.append(seconds)
    rows = len(json.loads(result)[argv[0]])
    assert rows == len(json.loads(reference)), "the two did different work"
    figure(f"{what} ({rows:,} rows)", statistics.median(ours) * 1000, "ms")
    figure("xargs -P 32 curl and jq for the same", statistics.median(theirs) * 1000, "ms")
    figure("it is faster by", statistics.median(theirs) / statistics.median(ours), "times",
           at_least=10)


def growth(work: Path, argv: list[str], answer: dict[str, Any]) -> None:
    """Every target serves one real answer, with serial numbers of its own."""
    text = json.dumps({**answer, "time": "NOW"}, separators=(",", ":"))

    def reply(index: int) -> bytes:
        return text.replace("SERIAL", f"S{index}").replace("NOW", stamp(time.time())).encode()

    fleet_growth(work, f"fleet {argv[0]}", [*FLEET, *argv, *OPTIONS], reply)


def main() -> None:
    since, until = stamp(NOW - 20 * DAY - 60), stamp(NOW - 20 * DAY - 60 + HOUR)
    with scratch() as work:
        hosts = Fleet(work, 256, config={"intervals": {}})
        for node, agent in enumerate(hosts.agents):
            write_journal(agent.state, ninety_days(node))
        with hosts:
            beside_curl(work, hosts.agents, "fleet events of one hour",
                        ["events", "--since", since, "--until", until],
                        f"/v1/events?since={since}&until={until}", MERGE)
            beside_curl(work, hosts.agents, "fleet events of all 90 days", ["events"],
                        "/v1/events", MERGE)
            beside_curl(work, hosts.agents, "fleet offenders of 90 days",
                        ["offenders", "--since", "90d"], "/v1/history?brief=1", RANK)
            day = hosts.agents[0].get(f"/v1/events?since={stamp(NOW - 21 * DAY)}&until={until}")
            history = hosts.agents[0].get("/v1/history?brief=1")
        growth(work, ["events"], day)
        growth(work, ["offenders", "--since", "90d"], history)


if __name__ == "__main__":
    main()
