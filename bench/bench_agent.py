"""
The agent beside node_exporter on a real node's InfiniBand tree, idle on a real RoCE tree, and from
link down to verdict under a real kernel.
"""
import fcntl
import http.client
import re
import shutil
import socket
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from figures import cpu_seconds, figure, memory_mib, real_tree
from harness import LAB, PROJECT, RELEASE, Process, eventually, free_port, ripstop, run
from harness.agent import SLOW, Agent

PERIOD = 0.02
SCRAPES = 100
IDLE_SECONDS = 10


def scraper(port: int, path: str) -> Callable[[], bytes]:
    """On a connection that is kept alive, and without compression."""
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def scrape() -> bytes:
        connection.request("GET", path)
        return connection.getresponse().read()

    return scrape


def paced_cpu(pid: int, scrape: Callable[[], bytes]) -> float:
    """Milliseconds of processor time for each period, in which there is one scrape."""
    assert b"node_infiniband_port_data_received_bytes_total" in scrape()
    cpu, start = cpu_seconds(pid), time.monotonic()
    for turn in range(1, SCRAPES + 1):
        scrape()
        time.sleep(max(0, start + turn * PERIOD - time.monotonic()))
    return float(cpu_seconds(pid) - cpu) * 1000 / SCRAPES


def requests_per_second(port: int, path: str) -> float:
    report = run("wrk", "-t1", "-c8", "-d2s", f"http://127.0.0.1:{port}{path}").stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec: +([\d.]+)", report)[0])


def sweep_and_scrape(work: Path, tree: Path, *args: str) -> float:
    """The agent reads every state and counter in each period, and judges, as well."""
    intervals = {**SLOW, "state": f"{PERIOD}s", "counters": f"{PERIOD}s"}
    with Agent(work / "paced", tree, config={"intervals": intervals}, args=args) as agent:
        before = agent.status()["sweeps"]["counters"]
        cost = paced_cpu(agent.pid, scraper(agent.port, "/metrics/node_exporter"))
        sweeps = int(agent.status()["sweeps"]["counters"] - before)
    return cost * SCRAPES / min(sweeps, SCRAPES)  # skipped sweeps must not lower the cost


def beside_node_exporter(work: Path, tree: Path) -> None:
    port = free_port()
    with Process(["prometheus-node-exporter", "--collector.disable-defaults",
                  "--collector.infiniband", "--web.disable-exporter-metrics",
                  f"--path.sysfs={tree}/sys", f"--web.listen-address=127.0.0.1:{port}"],
                 work / "exporter.log") as exporter:
        eventually(lambda: scraper(port, "/metrics")())
        theirs = paced_cpu(exporter.pid, scraper(port, "/metrics"))
        their_rate = requests_per_second(port, "/metrics")
    figure("node_exporter: CPU of a scrape", theirs, "ms")
    # node_exporter leaves out hw_counters, which are half of the files.
    same = work / "same"
    shutil.copytree(tree, same, ignore=shutil.ignore_patterns("hw_counters"))
    for how, args, target in [("by name", (), 0.5), ("kept open", ("--assume-live",), 0.25)]:
        ours = sweep_and_scrape(work, same, *args)
        figure(f"ripstopd: CPU of a sweep of those files, {how}, and a scrape", ours, "ms")
        figure("  as a share of node_exporter's", ours / theirs, at_most=target)
        figure("  with hw_counters too", sweep_and_scrape(work, tree, *args), "ms")

    figure("node_exporter: requests", their_rate, "/s")
    with Agent(work / "served", tree, config={"intervals": {}}) as agent:
        for path in ("/metrics/node_exporter", "/metrics"):
            rate = requests_per_second(agent.port, path)
            figure(f"ripstopd: requests for {path}", rate, "/s")
            figure("  as a multiple of node_exporter's", rate / their_rate, at_least=20)


def idle(work: Path, tree: Path) -> None:
    """Both ways of reading at once, since neither wakes often enough to disturb the other."""
    spec = ripstop("spec", "learn", "--root", tree).stdout
    with Agent(work / "idle", tree, spec, {"intervals": {}}) as by_name, \
            Agent(work / "idle-live", tree, spec, {"intervals": {}},
                  args=["--assume-live"]) as kept:
        agents = {"by name": by_name, "kept open": kept}
        time.sleep(0.5)
        before = {how: cpu_seconds(agent.pid) for how, agent in agents.items()}
        time.sleep(IDLE_SECONDS)
        for how, agent in agents.items():
            figure(f"idle at the default intervals, files {how}: CPU",
                   (cpu_seconds(agent.pid) - before[how]) / IDLE_SECONDS * 100, "%", at_most=0.25)
            # Clean pages of libraries count as private whenever no other process maps them.
            figure("  private memory", memory_mib(agent.pid, "Private_Dirty"), "MiB", at_most=4)


def set_link(name: str, up: bool) -> None:
    """By ioctl, since starting `ip` in the guest takes longer than what is measured."""
    get_flags, set_flags, request = 0x8913, 0x8914, struct.Struct("16sH22x")
    with socket.socket() as handle:
        flags = request.unpack(fcntl.ioctl(handle, get_flags, request.pack(name.encode(), 0)))[1]
        fcntl.ioctl(handle, set_flags, request.pack(name.encode(), flags & ~1 | up))


def link_down_in_guest(work: Path) -> None:
    spec = "groups: {compute: {ports: [rxe0, rxe1]}}\nflap: {count: 100}\nrepeat: {count: off}\n"
    times, kernel = [], []
    with Agent(work, "/", spec, {"intervals": dict.fromkeys(SLOW, "60s")}) as agent:
        verdict = scraper(agent.port, "/v1/verdict")
        for _ in range(7):
            eventually(lambda: b'"verdict":"fit"' in verdict())
            time.sleep(0.4)
            start = time.monotonic()
            set_link("veth0", False)
            kernel.append((time.monotonic() - start) * 1000)
            eventually(lambda: b'"verdict":"unfit"' in verdict(), every=0.002)
            times.append((time.monotonic() - start) * 1000)
            set_link("veth0", True)
    figure("link down to verdict, in an emulated guest: median", statistics.median(times), "ms",
           at_most=100)
    figure("  of which the kernel's own call", statistics.median(kernel), "ms")
    figure("  slowest of 7", max(times), "ms")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="rs-") as folder:
        work = Path(folder)
        if sys.argv[1:] == ["in-guest"]:
            link_down_in_guest(work)
            return
        beside_node_exporter(work, real_tree("h100-infiniband", work))
        idle(work, real_tree("h100-roce", work))
    print(run(LAB / "vm-run", "env", f"RIPSTOP_BUILD={RELEASE}",
              f"PYTHONPATH={PROJECT}/tests:{PROJECT}/tools", sys.executable, __file__, "in-guest",
              cwd=PROJECT, timeout=600).stdout, end="")


if __name__ == "__main__":
    main()
