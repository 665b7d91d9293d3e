"""The mounts and memory of a node that was created with `host`, and the host's faults."""
import json
from urllib.parse import quote

from . import host
from .faults import Fault, Setter, leave
from .layout import Layout
from .tree import Tree

ROOT = "1 0 259:2 / / rw - ext4 /dev/nvme0n1p2 rw"
SCRATCH = "2 1 0:52 / /scratch rw - lustre 10.0.0.1@o2ib:/scratch rw"
HEALTHY = {"id": 2, "bytes": 1 << 50, "free_bytes": 1 << 49, "inodes": 1 << 30,
           "free_inodes": 1 << 29, "write_error": 0}
EROFS = 30
DIMMS = 32
SPEC = (f"host: {{memory: {host.MEMORY_KIB >> 20}G, cpus: {host.CPUS}, "
        "mounts: {/scratch: {type: lustre, writable: true, free: 5%, every: 1s}}}")


def is_on(tree: Tree) -> bool:
    return tree.exists("proc/1/mountinfo")


def answer_probe(tree: Tree, parts: list[tuple[str, str]], key: str = "/scratch@2") -> None:
    """What the mount's helper process would say, in the form in which a capture stores it."""
    text = "".join(f"{kind} {len(body)}\n{body}\n" for kind, body in [("part", "{}"), *parts])
    tree.fill("ripstop/helpers/mounts", {f"{quote(key, safe='')}.answer": text.encode()})


def answer_with(tree: Tree, **values: int) -> None:
    answer_probe(tree, [("part", json.dumps({**HEALTHY, **values})), ("done", "")])


def restore_mount(tree: Tree, layout: Layout, target: str) -> None:
    answer_with(tree)
    tree.write("proc/1/mountinfo", f"{ROOT}\n{SCRATCH}")


def create(tree: Tree, layout: Layout) -> None:
    tree.fill("proc/1", {})
    answer_probe(tree, [("part", json.dumps({**HEALTHY, "id": 1})), ("done", "")], "/@1")
    restore_mount(tree, layout, "")


def set_memory(tree: Tree, lost_dimms: int) -> None:
    total = host.MEMORY_KIB // DIMMS * (DIMMS - lost_dimms)
    tree.write("proc/meminfo", f"MemTotal:       {total} kB\nMemFree:        {total // 2} kB")


def set_cpus(tree: Tree, offline: int) -> None:
    tree.write("sys/devices/system/cpu/online", f"0-{host.CPUS - 1 - offline}")


def needs_host(setter: Setter) -> Setter:
    def inject(tree: Tree, layout: Layout, target: str, value: str) -> None:
        if not is_on(tree):
            raise ValueError("this fault needs a node that was created with --host")
        setter(tree, layout, target, value)
    return inject


def mount_fault(code: str, about: str, setter: Setter) -> Fault:
    return Fault("", code, about, "", needs_host(setter), restore_mount)


HOST_FAULTS = {
    "unmount": mount_fault(
        "mount_missing", "/scratch is no longer mounted",
        lambda tree, *_: tree.write("proc/1/mountinfo", ROOT)),
    "mount-hang": mount_fault(
        "mount_unresponsive", "the server of /scratch stops answering",
        lambda tree, *_: answer_probe(tree, [("timed-out", "no answer within 4s")])),
    "mount-read-only": mount_fault(
        "mount_read_only", "writes to /scratch fail, though it is listed as rw",
        lambda tree, *_: answer_with(tree, write_error=EROFS)),
    "disk-full": mount_fault(
        "disk_full", "/scratch has no space left",
        lambda tree, *_: answer_with(tree, free_bytes=0)),
    "dimm-lost": Fault(
        "", "memory_low", f"the node has booted without some of its {DIMMS} DIMMs", "1",
        needs_host(lambda tree, _, __, value: set_memory(tree, int(value))),
        lambda tree, *_: set_memory(tree, 0)),
    "cpu-offline": Fault(
        "", "cpu_missing", "some CPUs are offline", "2",
        needs_host(lambda tree, _, __, value: set_cpus(tree, int(value))),
        lambda tree, *_: set_cpus(tree, 0)),
    "soft-lockup": Fault(
        "", "kernel_lockup", "the kernel logs a soft lockup of that many seconds", "23",
        lambda tree, _, __, value: host.log(
            tree, f"watchdog: BUG: soft lockup - CPU#1 stuck for {int(value)}s! [python3:4242]", 0),
        leave),
}
