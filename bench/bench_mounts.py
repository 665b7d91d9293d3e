"""`check` of this host beside NHC, whose source folder NHC_DIR names, and the cost of mounts."""
import json
import os
import re
import tempfile
import time
from pathlib import Path

from bench_check import BUILD, milliseconds
from figures import cpu_seconds, figure, memory_mib
from harness.agent import Agent

IDLE_SECONDS = 60
MOUNTS = ["/", "/dev", "/dev/shm", "/proc", "/dev/pts"]


def write_spec(work: Path) -> Path:
    mounts = {path: {"writable": True, "free": "1%"} if index < 3 else "mounted"
              for index, path in enumerate(MOUNTS)}
    (work / "spec.yaml").write_text(json.dumps(
        {"host": {"memory": "1G", "cpus": os.cpu_count(), "mounts": mounts}}))
    return work / "spec.yaml"


def beside_nhc(work: Path, nhc: Path) -> None:
    cpus = Path("/proc/cpuinfo").read_text()
    sockets = len(set(re.findall(r"physical id.*", cpus)))
    cores = sockets * int(re.findall(r"cpu cores\s*: (\d+)", cpus)[0])
    checks = ["check_hw_physmem 1GB 100TB", f"check_hw_cpuinfo {sockets} {cores} {os.cpu_count()}",
              *(f"check_fs_mount_rw -f {path}" for path in MOUNTS[:3]),
              *(f"check_fs_mount -f {path}" for path in MOUNTS[3:]),
              *(f"check_fs_free {path} 1%" for path in MOUNTS[:3])]
    (work / "nhc.conf").write_text("".join(f"* || {check}\n" for check in checks))
    ours, theirs = milliseconds(
        work, [BUILD / "ripstop", "check", "--spec", write_spec(work)],
        ["bash", nhc / "nhc", "-D", nhc, "-c", work / "nhc.conf", "-l", work / "nhc.log",
         "MARK_OFFLINE=0", "NHC_RM=none", f"RESULTFILE={work}/nhc.status"])
    figure("check of memory, CPUs and five mounts", ours, "ms")
    figure("NHC with the same checks", theirs, "ms")
    figure("ratio", ours / theirs, "times", at_most=0.2)


def growth(work: Path) -> None:
    commands: list[list[object]] = []
    for count in 50, 10000:
        root = work / str(count)
        (root / "proc/1").mkdir(parents=True)
        (root / "proc/1/mountinfo").write_text("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n" + "".join(
            f"{n} 1 0:9 / /run/pods/{n} rw - tmpfs shm rw\n" for n in range(2, count + 1)))
        (root / "sys/class/infiniband").mkdir(parents=True)
        (root / "spec.yaml").write_text("host: {mounts: {/: mounted}}")
        commands.append([BUILD / "ripstop", "check", "--root", root, "--spec", root / "spec.yaml"])
    few, many = milliseconds(work, *commands)
    figure("check with 10,000 simulated mounts, against 50", many / few, "times", at_most=1.5)


def idle(work: Path) -> None:
    def seconds(pid: int) -> float:
        helpers = Path(f"/proc/{pid}/stat").read_text().split()[15:17]
        return cpu_seconds(pid) + sum(map(int, helpers)) / os.sysconf("SC_CLK_TCK")

    with Agent(work / "idle", "/", write_spec(work).read_text(), {"intervals": {}}) as agent:
        time.sleep(1)
        before = seconds(agent.pid)
        time.sleep(IDLE_SECONDS)
        figure("idle agent with five mounts, and its helpers: CPU",
               (seconds(agent.pid) - before) / IDLE_SECONDS * 100, "%", at_most=0.25)
        figure("  private memory", memory_mib(agent.pid, "Private_Dirty"), "MiB", at_most=4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RIPSTOP_SOCKET"] = f"{folder}/socket"
        if "NHC_DIR" in os.environ:
            beside_nhc(Path(folder), Path(os.environ["NHC_DIR"]))
        else:
            print("  NHC_DIR is not set, so NHC is not timed")
        growth(Path(folder))
        idle(Path(folder))
