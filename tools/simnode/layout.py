"""Which parts a simulated node has, and where they are.

Each rail is a root port with one switch, which holds an adapter and a GPU. On rail 4:

    0000:50:01.0 root port
      0000:51:00.0 switch ("mlx5_4+1" and "gpu4+1": one link above either)
        0000:52:00.0 - 0000:53:00.0 gpu4
        0000:52:01.0 - 0000:54:00.0 mlx5_4
"""
from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from functools import cached_property

FABRICS = ("roce", "infiniband")
MOST_RAILS = 1024
RAILS_IN_DOMAIN = 8

PRODUCT = "Ripstop Simulated 8-GPU"
FIRMWARE = "28.41.1000"
RATE = 400
SPEED = 32.0
WIDTH = 16
READ_REQUEST = 4096
LOSSLESS_PRIORITY = 3
MODULES = {"ib_core": "", "mlx5_core": "24.10-1.1.4", "mlx5_ib": "", "nvidia": "550.90.07",
           "nvidia_peermem": "550.90.07"}


@dataclass(frozen=True)
class Function:
    """A PCI function: a root, upstream or downstream port, a gpu or an adapter."""
    address: str
    kind: str
    rail: int
    parent: Function | None = field(default=None, repr=False)

    @property
    def path(self) -> str:
        above = self.parent.path if self.parent else f"sys/devices/pci{self.address[:7]}"
        return f"{above}/{self.address}"

    @property
    def ends_link(self) -> bool:
        return self.kind not in ("root", "downstream")


@dataclass(frozen=True)
class Adapter:
    name: str
    index: int
    netdev: str
    guid: int
    serial: str
    function: Function | None

    @property
    def port(self) -> str:
        """Its subject in a finding."""
        return f"{self.name}:1"

    @property
    def pci(self) -> str:
        return self.function.address if self.function else ""

    @property
    def home(self) -> str:
        return self.function.path if self.function else "sys/devices/virtual"

    @property
    def path(self) -> str:
        return f"{self.home}/infiniband/{self.name}"

    @property
    def port_path(self) -> str:
        return f"{self.path}/ports/1"

    @property
    def netdev_path(self) -> str:
        return f"{self.home}/net/{self.netdev}"


@dataclass(frozen=True)
class Layout:
    fabric: str = "roce"
    adapter_count: int = 8
    gpu_count: int = 8
    hostname: str = "gpu001"
    small: bool = False
    cables: bool = False
    per_switch: int = 32

    def __post_init__(self) -> None:
        if self.fabric not in FABRICS:
            raise ValueError(f"expected the fabric roce or infiniband, saw '{self.fabric}'")
        if self.per_switch < 1:
            raise ValueError(f"expected at least 1 node on a switch, saw {self.per_switch}")
        for count in (self.adapter_count, self.gpu_count):
            if not 0 <= count <= MOST_RAILS:
                raise ValueError(f"expected 0 to {MOST_RAILS} adapters and GPUs, saw {count}")

    @property
    def roce(self) -> bool:
        return self.fabric == "roce"

    @property
    def mtu(self) -> int:
        return 9000 if self.roce else 4092

    @property
    def host_id(self) -> int:
        """Keeps the GUIDs and serials of a simulated fleet apart."""
        return zlib.crc32(self.hostname.encode())

    def rail(self, index: int) -> list[Function]:
        domain, slot = divmod(index, RAILS_IN_DOMAIN)

        def make(bus: int, device: int, kind: str, parent: Function | None) -> Function:
            address = f"{domain:04x}:{0x10 * (slot + 1) + bus:02x}:{device:02x}.0"
            return Function(address, kind, index, parent)

        root = make(0, 1, "root", None)
        switch = make(1, 0, "upstream", root)
        functions = [root, switch]
        for device, (kind, count) in enumerate((("gpu", self.gpu_count),
                                                ("adapter", self.adapter_count))):
            if index < count:
                port = make(2, device, "downstream", switch)
                functions += [port, make(3 + device, 0, kind, port)]
        return functions

    @cached_property
    def functions(self) -> list[Function]:
        rails = 0 if self.small else max(self.adapter_count, self.gpu_count)
        return [function for index in range(rails) for function in self.rail(index)]

    @cached_property
    def gpus(self) -> list[Function]:
        return [function for function in self.functions if function.kind == "gpu"]

    @cached_property
    def adapters(self) -> list[Adapter]:
        cards = {f.rail: f for f in self.functions if f.kind == "adapter"}
        return [Adapter(name=f"mlx5_{i}", index=i, netdev=f"{'eth' if self.roce else 'ib'}{i}",
                        guid=2 << 56 | self.host_id << 16 | i, function=cards.get(i),
                        serial=f"SIM{self.host_id:08X}{i:04}")
                for i in range(self.adapter_count)]

    def adapter(self, name: str) -> Adapter:
        """By its name, its port's, or its PCI address."""
        for adapter in self.adapters:
            if name and name in (adapter.name, adapter.port, adapter.pci):
                return adapter
        raise ValueError(f"expected an adapter such as mlx5_0, saw '{name}'")

    def function(self, name: str) -> Function:
        """By address, or as mlx5_4 or gpu4; "+1" behind either means one link further up."""
        names = {function.address: function for function in self.functions}
        names.update({f"gpu{gpu.rail}": gpu for gpu in self.gpus})
        names.update({a.name: a.function for a in self.adapters if a.function})
        found = names.get(name.removesuffix("+1"))
        if found and name.endswith("+1"):
            found = found.parent and found.parent.parent
        if not found:
            raise ValueError("a small node has no PCI devices" if self.small else
                             f"expected mlx5_0, gpu0, mlx5_0+1 or a PCI address, saw '{name}'")
        return found
