"""`ripstop probe` between four soft-RoCE ports in the guest, and beside perftest's ib_write_bw."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import figure
from harness import BUILD, LAB, Process, eventually, run
from harness.fabric import probe
from harness.soft_roce import Switch

HEALTHY_RUNS = int(os.environ.get("PROBE_RUNS", 20))
# Both are well below what the guest can carry, so that the link sets the pace.
CAPS = (10, 25)


def healthy() -> None:
    seconds, spoilt = [], 0
    for _ in range(HEALTHY_RUNS):
        start = time.monotonic()
        report = probe()
        seconds.append(time.monotonic() - start)
        if report["findings"] or any(port["result"] != "passed" for port in report["ports"]):
            spoilt += 1
            print(report)
    figure("four healthy ports, median", statistics.median(seconds), "s")
    figure(f"the slowest of {HEALTHY_RUNS} runs", max(seconds), "s", at_most=10)
    figure("runs with a finding, or a port that did not pass", spoilt, at_most=0)


def perftest(work: Path) -> float:
    """Mb/s from port 0 to port 1, with perftest's own size, depth and queue pairs."""
    # With its usual ack timeout, it fails on a link this slow.
    options = ["-x", "1", "-F", "-n", "200", "--qp-timeout", "18"]
    with Process(["ib_write_bw", "-d", "roce1", *options], work / "server.log"):
        eventually(lambda: run("ss", "-Hltn", "sport", "=", "18515").stdout)
        table = run("ib_write_bw", "-d", "roce0", *options, "127.0.0.1").stdout
    row, = [line.split() for line in table.splitlines() if line.split()[:1] == ["65536"]]
    return float(row[3]) * 2 ** 20 * 8 / 1e6  # its MB has 2^20 bytes


def capped(switch: Switch, work: Path, megabits: int) -> None:
    (work / "spec.yaml").write_text(switch.spec(0, 1))
    with switch.cap(1, megabits):
        theirs = perftest(work)
        paths = probe("--spec", work / "spec.yaml")["paths"]
    ours, = [path["gbps"] * 1000 for path in paths if path["to"] == "roce1:1"]
    figure(f"on a link capped at {megabits} Mb/s", ours, "Mb/s")
    figure("ib_write_bw on that link", theirs, "Mb/s")
    figure("difference", abs(ours / theirs - 1) * 100, "%", at_most=10)


def main() -> int:
    if not os.environ.get("RIPSTOP_GUEST"):
        return subprocess.run(
            [LAB / "vm-run", "env", "RIPSTOP_GUEST=1", f"RIPSTOP_BUILD={BUILD}",
             f"PYTHONPATH={os.environ['PYTHONPATH']}", f"PROBE_RUNS={HEALTHY_RUNS}",
             "/usr/bin/python3", __file__], env={**os.environ, "VM_TIMEOUT": "1200"}).returncode
    switch = Switch(4)
    with tempfile.TemporaryDirectory() as work:
        for megabits in CAPS:
            capped(switch, Path(work), megabits)
    healthy()
    return 0


if __name__ == "__main__":
    sys.exit(main())
