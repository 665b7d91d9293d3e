"""Simulated nodes whose ports carry a probe's traffic, through tests/shims/verbs.c.

    fabric = Fabric(work / "fabric", node, other_node)      # before their agents start
    fabric.set(node, "mlx5_1", loss=15)                     # at any time; None takes it back
    ripstop("probe", "--root", node, env=fabric.env)        # or Agent(..., env=fabric.env)

A port's settings:

    loss      percent of the datagrams to it        gbps      what it carries (392)
    mtu       larger datagrams are dropped          dead      1: nothing passes
    island    only ports with the same one meet     blocked   fabric.id() of a port it cannot reach
    corrupt   1: written data comes back changed    no_arp    1: its address cannot be resolved
    hang      at open, connect, ping or write       crash     at one of the same steps
    delay     ms that each connection takes         iwarp     1: a transport that is not supported
    pkeys     up to four, as "0x7fff 0x8001"        sm_lid    its subnet manager (1)
    nap       ms before its helper's first datagram, as on a host that is short of CPUs
    away      us for which its helper leaves the queue empty, once in 1,000 completions
    irdma     1: once a queue pair has been reset, none can start
    no_clock  1: completions have no timestamps, so its figures are the host's

A pair takes about 0.1 s of processor time, and 3 s of waiting if nothing passes. So give a node few
adapters: four take three rounds, and eight take seven.
"""
import json
import os
from pathlib import Path

from harness import BUILD, ripstop

VERDICTS = ["fit", "degraded", "unfit", "unknown"]


def probe(*argv, **options):
    """The object that `ripstop probe --json` prints, checked against its exit status."""
    done = ripstop("probe", "--json", *argv, status=None, **options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == VERDICTS.index(report["verdict"])
    return report


def results(report):
    return {port["port"]: port["result"] for port in report["ports"]}


def replace(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(f"{path}.new")
    draft.write_text(text)
    draft.rename(path)


class Fabric:
    def __init__(self, folder, *nodes, build=BUILD):
        self.folder = Path(folder)
        self.env = {"RIPSTOP_VERBS_LIBRARY": str(build / "tests/verbs.so")}
        self.ports = {}
        for node in nodes:
            self.add(node)

    def add(self, node):
        (node / "verbs").mkdir()
        for adapter in node.layout.adapters:
            number = len(self.ports) + 2
            self.ports[str(node), adapter.name] = {"id": number, "gbps": 392}
            self.set(node, adapter.name)
            self.use(node, adapter.name, None)
            os.mkfifo(self.folder / f"{number}.in")
            (node / f"verbs/{adapter.name}").symlink_to(self.folder / str(number))

    def id(self, node, device):
        return self.ports[str(node), device]["id"]

    def set(self, node, device, **values):
        settings = self.ports[str(node), device]
        settings.update(values)
        settings["gbps"] = settings["gbps"] or 392
        replace(self.folder / str(settings["id"]),
                "".join(f"{name} {value}\n" for name, value in settings.items() if value))

    def use(self, node, device, job):
        """Makes a job such as "slurm:7" hold a queue pair on the device, or with None nobody."""
        folder = node / f"ripstop/infiniband/{device}"
        replace(folder / "jobs", f"{job or ''}\n")
        replace(folder / "resources", f"qp {int(bool(job))}\npd {int(bool(job))}\n")

    def log(self, node, device):
        """What helpers did with the port: lines that begin with open, region, connect or hangs,
        and with writes or reads and the time."""
        path = self.folder / f"{self.id(node, device)}.log"
        return path.read_text().splitlines() if path.exists() else []

    def helpers(self):
        """The ids of the helper processes that have opened a port, and are not yet reaped."""
        pids = [int(line.split("=")[1]) for port in self.ports for line in self.log(*port)
                if line.startswith("open")]
        return [pid for pid in pids if is_helper(pid)]

    def probe(self, node, *argv):
        return probe("--root", node, *argv, env=self.env)


def is_helper(pid):
    try:
        name, rest = Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rsplit(") ", 1)
    except OSError:
        return False
    # An orphan that has ended stays in a container whose first process reaps nothing.
    return name == "ripstop-probe" and rest.split()[:2] != ["Z", "1"]
