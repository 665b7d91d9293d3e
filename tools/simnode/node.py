"""One simulated node, in one folder."""
from __future__ import annotations

import dataclasses
import json
import os
from pathlib import Path

from . import drivers, host, host_faults, layout, pci, rdma
from . import cables as cabling
from . import nvml as gpu_library
from .faults import FAULTS, Fault
from .layout import Adapter, Function, Layout
from .tree import Tree

MANIFEST = "simnode.json"
VERSION = 1
ALL_FAULTS = {**FAULTS, **gpu_library.GPU_FAULTS, **host_faults.HOST_FAULTS}


class Node:
    """It stands for its root wherever a path is expected."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        """Opens a node that create() wrote; no other tree is ever changed."""
        self.root = Path(root)
        self.tree = Tree(self.root)
        if not self.tree.exists(MANIFEST):
            raise ValueError(f"{self.root} is not a simulated node; make one with 'create'")
        manifest = json.loads(self.tree.read(MANIFEST))
        if manifest.pop("version", None) != VERSION:
            raise ValueError(f"{self.root} is from another version of simnode; create it again")
        self.layout = Layout(**manifest)

    @classmethod
    def create(cls, root: str | os.PathLike[str], *, fabric: str = "roce", adapters: int = 8,
               gpus: int = 8, hostname: str = "gpu001", small: bool = False,
               nvml: bool = False, mounts: bool = False, cables: bool = False,
               per_switch: int = 32) -> Node:
        """Writes a healthy node. A small one has no PCI devices or GPUs, and five counters."""
        plan = Layout(fabric, adapters, gpus, hostname, small, cables, per_switch)
        tree = Tree(Path(root))
        if tree.root.exists() and any(tree.root.iterdir()):
            raise ValueError(f"{tree.root} is not empty; name a new folder")
        host.create(tree, plan)
        for function in plan.functions:
            pci.create(tree, function)
        for adapter in plan.adapters:
            rdma.create(tree, plan, adapter)
            if cables:
                cabling.create(tree, plan, adapter)
        if nvml:
            gpu_library.create(tree, plan)
        if mounts:
            host_faults.create(tree, plan)
        tree.write(MANIFEST, json.dumps({"version": VERSION, **dataclasses.asdict(plan)}))
        return cls(root)

    def __fspath__(self) -> str:
        return str(self.root)

    def __str__(self) -> str:
        return str(self.root)

    def __truediv__(self, path: str) -> Path:
        return self.root / path

    def adapter(self, name: str) -> Adapter:
        return self.layout.adapter(name)

    def cable_serial(self, adapter: str) -> str:
        """Of the cable that the port had when the node was created."""
        return cabling.serial_of(self.layout, self.adapter(adapter))

    def function(self, name: str) -> Function:
        return self.layout.function(name)

    def inject(self, name: str, target: str = "", value: object = None) -> None:
        fault = find_fault(name)
        if value is not None and not fault.value:
            raise ValueError(f"{name} takes no value")
        fault.inject(self.tree, self.layout, target, fault.value if value is None else str(value))
        if name == "reboot" and gpu_library.is_on(self.tree):
            for gpu in self.layout.gpus:
                gpu_library.reset(self.tree, self.layout, gpu.address)
        self.publish_gpus()

    def repair(self, name: str, target: str = "") -> None:
        find_fault(name).repair(self.tree, self.layout, target)
        self.publish_gpus()

    def publish_gpus(self) -> None:
        if gpu_library.is_on(self.tree):
            gpu_library.publish(self.tree, self.layout)

    def nvml_env(self, build: Path) -> dict[str, str]:
        """The environment in which Ripstop's programs ask this node's GPUs."""
        return {"RIPSTOP_NVML_LIBRARY": str(build / "tests/nvml.so"),
                "RIPSTOP_NVML_STANDIN": str(self.root.absolute() / gpu_library.ANSWERS)}

    def add(self, adapter: str, counter: str, amount: int) -> None:
        rdma.add_to_counter(self.tree, self.adapter(adapter), counter, amount)

    def add_virtual_functions(self, adapter: str, count: int) -> None:
        drivers.add_virtual_functions(self.tree, self.layout, self.adapter(adapter), count)

    def log(self, text: str, priority: int = 3) -> None:
        host.log(self.tree, text, priority)

    def set_uptime(self, seconds: float) -> None:
        self.tree.write("proc/uptime", host.uptime_text(seconds))

    @property
    def spec(self) -> str:
        """A spec that the healthy node fits, and under which every fault shows."""
        plan = self.layout
        lines = ["version: 1", *(["groups:", *group_lines(plan)] if plan.adapters else [])]
        if plan.gpus:
            more = f", {gpu_library.SPEC}" if gpu_library.is_on(self.tree) else ""
            lines += [f"gpus: {{count: {len(plan.gpus)}, pcie: {{width: {layout.WIDTH}}}{more}}}",
                      "acs: false"]
        lines += ['modules: {nvidia_peermem: loaded, mlx5_core: ">=24.10"}']
        if host_faults.is_on(self.tree):
            lines += [host_faults.SPEC]
        return "\n".join(lines) + "\n"

    def install_spec(self, text: str | None = None) -> Path:
        """Puts a spec, by default the node's own, where Ripstop looks under the root."""
        self.tree.fill("etc/ripstop", {})
        self.tree.write("etc/ripstop/spec.yaml", (self.spec if text is None else text).encode())
        return self.root / "etc/ripstop/spec.yaml"


def find_fault(name: str) -> Fault:
    if name not in ALL_FAULTS:
        raise ValueError(f"no fault is called '{name}'; there are {', '.join(ALL_FAULTS)}")
    return ALL_FAULTS[name]


def group_lines(plan: Layout) -> list[str]:
    keys = [f'ports: ["mlx5_[0-{len(plan.adapters) - 1}]"]',
            f"link_layer: {'ethernet' if plan.roce else 'infiniband'}",
            f"rate: {layout.RATE}", f"mtu: {plan.mtu}", f'firmware: ">={layout.FIRMWARE}"']
    if not plan.small:
        keys += [f"pcie: {{speed: {layout.SPEED:g}, width: {layout.WIDTH}, "
                 f"max_read_request: {layout.READ_REQUEST}, ats: false}}"]
    if plan.roce and not plan.small:
        keys += [f"roce: {{gid: true, ecn: [{layout.LOSSLESS_PRIORITY}]}}"]
    return ["  compute:", *(f"    {key}" for key in keys)]
