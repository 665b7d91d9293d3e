"""
`ripstop events` for one hour of a full journal, beside the sqlite3 shell for the same rows, and
what queries that read all of it do to the time of a verdict.
"""
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from figures import figure
from harness import RELEASE
from harness.agent import Agent
from harness.journals import fault, stamp, write_journal
from simnode import Node

DAY = 86400
FAULTS = 27_000  # whose events nearly fill the default 32 MiB
BUSY_FAULTS = 500
ROUNDS = 100
FINDING = {
    "pci": "0000:4d:00.0", "serial": "MT0000X00004", "expected": "ACTIVE", "observed": "DOWN",
    "message": "is down (Polling); group compute needs it", "device": "mlx5_4", "netdev": "eth4",
    "action": "Reseat or replace the cable, then check the switch port.", "group": "compute",
    "repair": "reseat", "affects": ["mlx5_4", "0000:4c:00.0"]}


def milliseconds(argv: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000


def compare(agent: Agent, title: str, since: int) -> None:
    shell = ["sqlite3", "-readonly", str(agent.state / "journal.db"), "SELECT body FROM events "
             f"WHERE time BETWEEN {since * 1000} AND {(since + 3600) * 1000} ORDER BY id"]
    events = [str(RELEASE / "ripstop"), "events", "--since", stamp(since), "--until",
              stamp(since + 3600)]
    asked = [*events, "--socket", str(agent.socket)]
    commands = {"sqlite3": shell, "events --json": [*asked, "--json"], "events": asked,
                "events --json --state-dir": [*events, "--json", "--state-dir", str(agent.state)]}
    rows = subprocess.check_output(shell).count(b"\n")
    assert subprocess.check_output(asked).count(b"\n") == rows
    rounds = [{name: milliseconds(argv) for name, argv in commands.items()} for _ in range(ROUNDS)]
    floor = statistics.median(each["sqlite3"] for each in rounds)
    figure(f"{title}, {rows:,} events: sqlite3", floor, "ms")
    for name in list(commands)[1:]:
        figure(f"  {name}", statistics.median(each[name] for each in rounds) / floor, "times",
               at_most=2)


def slowest_verdicts(agent: Agent) -> float:
    times = []
    for _ in range(ROUNDS * 5):
        start = time.perf_counter()
        agent.verdict()
        times.append((time.perf_counter() - start) * 1000)
        time.sleep(0.005)
    return statistics.quantiles(times, n=100)[-1]


def verdicts_beside_queries(agent: Agent) -> None:
    done = threading.Event()

    def query() -> None:
        while not done.is_set():
            agent.cli("events", "--subject", "mlx5_4:2")

    figure("the verdict, 99th percentile: alone", slowest_verdicts(agent), "ms")
    reader = threading.Thread(target=query)
    reader.start()
    figure("  while queries parse the whole journal", slowest_verdicts(agent), "ms")
    done.set()
    reader.join()


def main() -> None:
    now = int(time.time())
    usual, busy = now - 40 * DAY, now - 20 * DAY
    starts = [*(now - 89 * DAY * n / FAULTS for n in range(1, FAULTS)),
              *(busy + 3600 * n / BUSY_FAULTS for n in range(BUSY_FAULTS))]
    with tempfile.TemporaryDirectory(prefix="rs-") as folder:
        node = Node.create(Path(folder) / "node", adapters=2, gpus=0, small=True)
        agent = Agent(Path(folder) / "agent", node, node.spec, {"intervals": {}}, build=RELEASE)
        write_journal(agent.state, [event for start in starts for event in
                                    fault(start, start + 1, "link_down", "mlx5_4:1", **FINDING)])
        start = time.monotonic()
        with agent:
            figure("the first start, which makes the record of outages",
                   time.monotonic() - start, "s")
            figure("the journal", (agent.state / "journal.db").stat().st_size / 2**20, "MiB")
            compare(agent, "a usual hour", usual)
            compare(agent, "a busy hour", busy)
            verdicts_beside_queries(agent)


if __name__ == "__main__":
    main()
