"""How every benchmark reports, and measures another process."""
import subprocess
from pathlib import Path
from time import clock_gettime

from simnode import Node


def figure(what: str, value: float, unit: str = "", *, at_most: float | None = None,
           at_least: float | None = None) -> None:
    """Prints one line. A missed target is reported, but is not a failure: machines differ."""
    line = f"  {what:<66}{value:>12,.{0 if abs(value) >= 1000 else 2}f} {unit:<8}"
    if at_most is not None:
        line += f"target at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        line += f"target at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(line.rstrip(), flush=True)


def cpu_seconds(pid: int) -> float:
    """The processor time of all of its threads so far, ended ones too, to the nanosecond."""
    return clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives


def memory_mib(pid: int, *fields: str) -> float:
    """The sum of those fields of smaps_rollup, such as "Rss" or "Private_Dirty"."""
    rows = [line.split() for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(row[1]) for row in rows if row[0].rstrip(":") in fields) / 1024


def real_tree(name: str, work: Path) -> Path:
    """Unpacks one of the real nodes that the tests use; without them, a simulated one stands in."""
    archive = Path(__file__).resolve().parents[2] / f"shared/nodes/{name}.tar.gz"
    if archive.exists():
        subprocess.run(["tar", "-xf", archive, "-C", work, "--no-same-owner"], check=True)
    else:
        print(f"  {archive} is missing, so these figures are for a simulated node")
        Node.create(work / name, fabric=name.split("-")[1])
    return work / name
