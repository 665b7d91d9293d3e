"""The faults, by name. Most set one value, and are repaired by setting the healthy one."""
from collections.abc import Callable
from dataclasses import dataclass

from . import cables, drivers, host, pci, rdma
from .layout import (FIRMWARE, LOSSLESS_PRIORITY, MODULES, RATE, READ_REQUEST, SPEED, WIDTH,
                     Function, Layout)
from .tree import Tree

Setter = Callable[[Tree, Layout, str, str], None]
Repair = Callable[[Tree, Layout, str], None]


@dataclass(frozen=True)
class Fault:
    target: str  # what it is done to: an adapter, a gpu, a module, or any pci function
    code: str  # the finding that it gives under the node's own spec
    about: str
    value: str  # the default, for a fault that takes one
    inject: Setter
    repair: Repair


FAULTS: dict[str, Fault] = {}


def fault(name: str, target: str, code: str, about: str, value: str = "",
          healthy: object = "repair", repair: Repair | None = None) -> Callable[[Setter], Setter]:
    """Unless `repair` is given, the setter repairs too: it is called with `healthy`."""
    def register(setter: Setter) -> Setter:
        def set_healthy(tree: Tree, layout: Layout, subject: str) -> None:
            setter(tree, layout, subject, str(healthy))

        FAULTS[name] = Fault(target, code, about, value, setter, repair or set_healthy)
        return setter
    return register


def leave(tree: Tree, layout: Layout, target: str) -> None:
    """A repair does nothing, since a log keeps its lines."""


def reset_counters(tree: Tree, layout: Layout, target: str) -> None:
    rdma.reset_counters(tree, layout.adapter(target))


@fault("link-down", "adapter", "link_down", "the cable is pulled")
def link_down(tree: Tree, layout: Layout, target: str, value: str) -> None:
    rdma.set_link(tree, layout.adapter(target), up=value == "repair")


@fault("port-inactive", "adapter", "port_inactive", "up, but in this state", "2: INIT", "4: ACTIVE")
def port_inactive(tree: Tree, layout: Layout, target: str, value: str) -> None:
    tree.write(f"{layout.adapter(target).port_path}/state", value)


@fault("slow-cable", "adapter", "rate_low", "runs at this many Gb/s", "200", RATE)
def slow_cable(tree: Tree, layout: Layout, target: str, value: str) -> None:
    tree.write(f"{layout.adapter(target).port_path}/rate", rdma.rate_text(float(value)))


@fault("link-layer", "adapter", "link_layer_mismatch", "switches to the other link layer")
def link_layer(tree: Tree, layout: Layout, target: str, value: str) -> None:
    ethernet = layout.roce == (value == "repair")
    tree.write(f"{layout.adapter(target).port_path}/link_layer",
               "Ethernet" if ethernet else "InfiniBand")


@fault("mtu", "adapter", "mtu_mismatch", "its netdev has this MTU", "1500")
def mtu(tree: Tree, layout: Layout, target: str, value: str) -> None:
    tree.write(f"{layout.adapter(target).netdev_path}/mtu",
               layout.mtu if value == "repair" else int(value))


@fault("firmware", "adapter", "firmware_mismatch", "has this firmware", "28.39.1002", FIRMWARE)
def firmware(tree: Tree, layout: Layout, target: str, value: str) -> None:
    tree.write(f"{layout.adapter(target).path}/fw_ver", value)


@fault("gid-missing", "adapter", "gid_missing", "its netdev loses its address (RoCE)")
def gid_missing(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    if not layout.roce:
        raise ValueError("gid-missing needs a RoCE node")
    for index in rdma.ADDRESS_GIDS:
        # The kernel keeps the files of an unused entry; its attributes then fail to read.
        tree.write(f"{adapter.port_path}/gids/{index}",
                   rdma.gid(adapter, index) if value == "repair" else rdma.hex_groups(0, 8))
        for attribute in ("types", "ndevs"):
            (tree.restore if value == "repair" else tree.hide)(
                f"{adapter.port_path}/gid_attrs/{attribute}/{index}")


@fault("ecn-off", "adapter", "qos_mismatch", "ECN is turned off (RoCE)")
def ecn_off(tree: Tree, layout: Layout, target: str, value: str) -> None:
    if not layout.roce or layout.small:
        raise ValueError("ecn-off needs a RoCE node that is not small")
    tree.write(f"{layout.adapter(target).netdev_path}/ecn/roce_rp/enable/{LOSSLESS_PRIORITY}",
               int(value == "repair"))


def set_present(tree: Tree, paths: list[str], present: bool) -> None:
    """The first path is how a reader finds the device: it goes first, and comes back last."""
    for path in reversed(paths) if present else paths:
        (tree.restore if present else tree.hide)(path)


def pci_paths(function: Function) -> list[str]:
    return [f"sys/bus/pci/devices/{function.address}", function.path]


@fault("vanish", "adapter", "port_missing", "the card is gone")
def vanish(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    paths = [f"sys/class/infiniband/{adapter.name}", f"sys/class/net/{adapter.netdev}"]
    paths += pci_paths(adapter.function) if adapter.function else []
    set_present(tree, paths, value == "repair")


@fault("driver-failed", "adapter", "port_missing", "on the bus, with no RDMA device or netdev")
def driver_failed(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    drivers.card(adapter)
    set_present(tree, drivers.device_paths(adapter), value == "repair")


@fault("lend-to-guest", "adapter", "", "it is bound to vfio-pci")
def lend_to_guest(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    if value != "repair":
        drivers.bind(tree, drivers.card(adapter), "vfio-pci")
    set_present(tree, drivers.device_paths(adapter), value == "repair")
    if value == "repair":
        drivers.bind(tree, drivers.card(adapter), "mlx5_core")


@fault("lend-device", "adapter", "", "a pod has its RDMA device and its netdev")
def lend_device(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    drivers.show_verbs(tree, adapter, True)
    set_present(tree, drivers.device_paths(adapter), value == "repair")
    drivers.show_verbs(tree, adapter, value != "repair")


@fault("lend-netdev", "adapter", "", "a pod has its netdev, under this name (RoCE)", "eth0")
def lend_netdev(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    if not layout.roce or layout.small:
        raise ValueError("lend-netdev needs a RoCE node that is not small")
    set_present(tree, drivers.netdev_paths(adapter), value == "repair")
    drivers.name_netdev(tree, adapter, adapter.netdev if value == "repair" else value)


@fault("card-replaced", "adapter", "", "a new card with this serial", "SIMSPARE0001", "")
def card_replaced(tree: Tree, layout: Layout, target: str, value: str) -> None:
    adapter = layout.adapter(target)
    listing = f"sys/class/infiniband/{adapter.name}"
    if len(value.encode()) > 255:
        raise ValueError("expected a serial of at most 255 bytes")
    tree.hide(listing)
    rdma.reset_counters(tree, adapter)
    tree.write(f"{adapter.netdev_path}/carrier_down_count", 0)
    tree.write(f"{adapter.path}/node_guid",
               rdma.hex_groups(adapter.guid ^ sum(value.encode()) << 16, 4))
    if adapter.function:
        tree.write(f"{adapter.home}/vpd", pci.vpd(value or adapter.serial))
    tree.renew(adapter.path)
    tree.restore(listing)


fault("cable-replaced", "adapter", "", "a new cable with this serial", "SIMSPARECABLE1",
      "")(cables.replace)
fault("dim-light", "adapter", "cable_threshold", "its first lane receives this many mW", "0.05",
      cables.RECEIVED)(cables.dim)
fault("cable-moved", "adapter", "", "its far end is now this PORT or SWITCH:PORT", "64",
      "")(cables.move)


@fault("pcie-speed", "pci", "pcie_speed", "the link above it runs at this GT/s", "16", SPEED)
def pcie_speed(tree: Tree, layout: Layout, target: str, value: str) -> None:
    pci.set_speed(tree, layout.function(target), float(value))


@fault("pcie-width", "pci", "pcie_width", "the link above it has this many lanes", "8", WIDTH)
def pcie_width(tree: Tree, layout: Layout, target: str, value: str) -> None:
    pci.set_width(tree, layout.function(target), int(value))


def aer_fault(kind: str, default: str) -> None:
    @fault(f"aer-{kind}", "pci", "pcie_errors", f"this many more {kind} errors", default)
    def add(tree: Tree, layout: Layout, target: str, value: str) -> None:
        function = layout.function(target)
        count = 0 if value == "repair" else pci.aer_count(tree, function, kind) + int(value)
        pci.set_aer_count(tree, function, kind, count)


aer_fault("fatal", "1")
aer_fault("nonfatal", "1000")
aer_fault("correctable", "100000")


@fault("read-request", "pci", "pcie_read_request", "has this MaxReadReq", "512", READ_REQUEST)
def read_request(tree: Tree, layout: Layout, target: str, value: str) -> None:
    pci.set_bits(tree, layout.function(target), pci.DEVICE_CONTROL, 0x7000,
                 pci.read_request_bits(int(value)))


@fault("ats", "pci", "pcie_ats", "ATS is turned on")
def ats(tree: Tree, layout: Layout, target: str, value: str) -> None:
    pci.set_bits(tree, layout.function(target), pci.ATS_CONTROL, pci.ATS_ENABLE,
                 0 if value == "repair" else pci.ATS_ENABLE)


@fault("acs", "pci", "pcie_acs", "the port above it redirects peer traffic")
def acs(tree: Tree, layout: Layout, target: str, value: str) -> None:
    function = layout.function(target)
    port = function.parent if function.ends_link and function.parent else function
    pci.set_bits(tree, port, pci.ACS_CONTROL, pci.ACS_REDIRECTING,
                 0 if value == "repair" else pci.ACS_REDIRECTING)


def gpu(layout: Layout, target: str) -> Function:
    function = layout.function(target)
    if function.kind != "gpu":
        raise ValueError(f"expected a GPU such as gpu0, saw '{target}'")
    return function


@fault("gpu-vanish", "gpu", "gpu_missing", "the GPU is gone")
def gpu_vanish(tree: Tree, layout: Layout, target: str, value: str) -> None:
    set_present(tree, pci_paths(gpu(layout, target)), value == "repair")


@fault("gpu-fallen", "gpu", "gpu_missing", "still listed, but its registers read as all ones")
def gpu_fallen(tree: Tree, layout: Layout, target: str, value: str) -> None:
    function = gpu(layout, target)
    tree.write(f"{function.path}/config",
               pci.config_space(function) if value == "repair" else b"\xff" * pci.CONFIG_SIZE)


@fault("lend-gpu", "gpu", "", "it is bound to vfio-pci")
def lend_gpu(tree: Tree, layout: Layout, target: str, value: str) -> None:
    drivers.bind(tree, gpu(layout, target), "nvidia" if value == "repair" else "vfio-pci")


def known_module(name: str) -> str:
    if name not in MODULES:
        raise ValueError(f"expected one of {', '.join(MODULES)}, saw '{name}'")
    return name


@fault("module-unloaded", "module", "module_missing", "the module is unloaded")
def module_unloaded(tree: Tree, layout: Layout, target: str, value: str) -> None:
    host.set_loaded(tree, known_module(target), value == "repair")


@fault("module-version", "module", "module_version", "has this version", "5.8-1.0.1", "")
def module_version(tree: Tree, layout: Layout, target: str, value: str) -> None:
    tree.write(f"sys/module/{known_module(target)}/version", value or MODULES[target])


@fault("counter", "adapter", "counter_rate", "a counter grows", "symbol_error+1000",
       repair=reset_counters)
def counter(tree: Tree, layout: Layout, target: str, value: str) -> None:
    name, _, amount = value.partition("+")
    rdma.add_to_counter(tree, layout.adapter(target), name, int(amount or 1))


@fault("flap", "adapter", "link_flap", "down and up this often, too fast for a poll", "3",
       repair=leave)
def flap(tree: Tree, layout: Layout, target: str, value: str) -> None:
    rdma.count_link_loss(tree, layout.adapter(target), int(value))


@fault("kernel-log", "adapter", "kernel_error", "its driver logs this",
       "device's health compromised - reached miss count", repair=leave)
def kernel_log(tree: Tree, layout: Layout, target: str, value: str) -> None:
    host.log(tree, f"mlx5_core {layout.function(layout.adapter(target).name).address}: {value}")


@fault("xid", "gpu", "gpu_xid", "its driver logs this Xid", "79", repair=leave)
def xid(tree: Tree, layout: Layout, target: str, value: str) -> None:
    address = gpu(layout, target).address.removesuffix(".0")
    host.log(tree, f"NVRM: Xid (PCI:{address}): {int(value)}, pid=4242, name=python3", 4)


@fault("reboot", "", "", "a new boot, this many seconds ago; counts start again", "60",
       repair=lambda tree, *_: tree.write("proc/uptime", host.uptime_text(host.UPTIME)))
def reboot(tree: Tree, layout: Layout, target: str, value: str) -> None:
    host.reboot(tree, float(value))
    for adapter in layout.adapters:
        if tree.exists(adapter.path):
            rdma.reset_counters(tree, adapter)
            tree.write(f"{adapter.netdev_path}/carrier_down_count", 0)
    for function in layout.functions:
        for kind in pci.AER_LINES:
            if tree.exists(function.path) and pci.aer_count(tree, function, kind):
                pci.set_aer_count(tree, function, kind, 0)
