"""What is not a device: identity, modules, uptime and the kernel log."""
import uuid

from .layout import MODULES, PRODUCT, Layout
from .tree import Tree

UPTIME = 86400
MEMORY_KIB = 2 << 30
CPUS = 224


def module_list(tree: Tree) -> str:
    return "\n".join(f"{name} 65536 0 - Live 0x0000000000000000"
                     for name in MODULES if tree.exists(f"sys/module/{name}"))


def uptime_text(seconds: float) -> str:
    return f"{seconds:.2f} {seconds * CPUS:.2f}"


def create(tree: Tree, layout: Layout) -> None:
    for name, version in MODULES.items():
        tree.fill(f"sys/module/{name}",
                  {"initstate": "live", **({"version": version} if version else {})})
    tree.fill("sys/class/infiniband", {})
    tree.fill("sys/class/dmi/id", {"product_name": PRODUCT, "sys_vendor": "Ripstop",
                                   "product_serial": f"SIMM{layout.host_id:08X}",
                                   "product_uuid": uuid.UUID(int=layout.host_id, version=4)})
    tree.fill("sys/devices/system/cpu", {"online": f"0-{CPUS - 1}"})
    tree.fill("proc/sys/kernel", {"hostname": layout.hostname, "osrelease": "6.8.0-simulated"})
    tree.fill("proc/sys/kernel/random", {"boot_id": uuid.uuid4()})
    tree.fill("proc", {"uptime": uptime_text(UPTIME), "modules": module_list(tree),
                       "meminfo": f"MemTotal:       {MEMORY_KIB} kB\n"
                                  f"MemFree:        {MEMORY_KIB // 2} kB"})
    tree.fill("dev", {"kmsg": b""})


def set_loaded(tree: Tree, module: str, loaded: bool) -> None:
    (tree.restore if loaded else tree.hide)(f"sys/module/{module}")
    tree.write("proc/modules", module_list(tree))


def log(tree: Tree, text: str, priority: int = 3) -> None:
    """Appends a record as /dev/kmsg gives it. A priority above 7 is not the kernel's own."""
    sequence = tree.read_bytes("dev/kmsg").count(b"\n") + 1
    microseconds = int(float(tree.read("proc/uptime").split()[0]) * 1e6) + sequence
    escaped = "".join(chr(byte) if 32 <= byte < 127 and byte != ord("\\") else f"\\x{byte:02x}"
                      for byte in text.encode())
    with open(tree.root / "dev/kmsg", "a") as kmsg:
        kmsg.write(f"{priority},{sequence},{microseconds},-;{escaped}\n")


def reboot(tree: Tree, uptime: float) -> None:
    tree.write("dev/kmsg", b"")
    tree.write("proc/uptime", uptime_text(uptime))
    tree.write("proc/sys/kernel/random/boot_id", uuid.uuid4())
