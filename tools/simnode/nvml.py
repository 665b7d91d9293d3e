"""What NVML says of the GPUs, as a file for the stand-in library in tests/shims/nvml.c."""
from __future__ import annotations

import json
import uuid
from collections.abc import Callable

from .faults import Fault, gpu
from .layout import Function, Layout
from .tree import Tree

ANSWERS = "nvml"
CHANGES = ".nvml.json"  # how each GPU differs from a healthy one

Values = dict[str, object]

H100: Values = {
    "driver": "580.105.08", "model": "NVIDIA H100 80GB HBM3", "part": "SIM-H100",
    "vbios": "96.00.74.00.01", "inforom": "G520.0200.00.05", "persistence": 1, "mig": 0,
    "addressing_mode": 0, "recovery_action": 0, "ecc": 1, "ecc_corrected": 0, "ecc_uncorrected": 0,
    "ecc_corrected_lifetime": 0, "ecc_uncorrected_lifetime": 0, "sram_threshold_exceeded": 0,
    "remap_failed": 0, "clock_reasons": 1, "sm_clock": 345, "memory_clock": 2619,
    "temperature": 30, "memory_temperature": 38, "temperature_margin": 57, "power": 70_000,
    "power_limit": 700_000, "default_power_limit": 700_000, "energy": 1_000_000, "utilization": 0,
    "encoder_utilization": 0, "decoder_utilization": 0, "memory_total": 80 << 30,
    "memory_reserved": 1 << 29, "memory_used": 0, "memory_free": (80 << 30) - (1 << 29),
    "pcie_generation": 5, "pcie_max_generation": 5, "pcie_width": 16, "pcie_max_width": 16,
    "pcie_replays": 0, "nvlink_count": 18, "nvlink_state": 1, "nvlink_replay": 0,
    "nvlink_recovery": 0, "nvlink_crc": 0, "nvlink_sent": 0, "nvlink_received": 0,
    "fabric_state": 3,
}
# What a reset leaves as it is: faults of the card itself, its surroundings, and its settings.
OUTLASTS_RESET = ("uuid", "serial", "remap_failed", "sram_threshold_exceeded", "clock_reasons",
                  "temperature", "temperature_margin", "vbios", "power_limit", "mig")
SPEC = f'model: "NVIDIA H100*", driver: ">={H100["driver"]}", nvlinks: 18, ecc: true, ' \
       "power_limit: 700"

GPU_FAULTS: dict[str, Fault] = {}


def is_on(tree: Tree) -> bool:
    return tree.exists(CHANGES)


def create(tree: Tree, layout: Layout) -> None:
    if not 1 <= len(layout.gpus) <= 64:
        raise ValueError(f"expected 1 to 64 GPUs for NVML, saw {len(layout.gpus)}")
    tree.write(CHANGES, json.dumps({function.address: {} for function in layout.gpus}))
    publish(tree, layout)


def identity(serial: str) -> Values:
    return {"serial": serial, "uuid": f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, serial)}"}


def has_driver(tree: Tree, function: Function) -> bool:
    return (tree.root / function.path / "driver").resolve().name == "nvidia"


def publish(tree: Tree, layout: Layout) -> None:
    """NVML lists only the GPUs that are on the bus and have NVIDIA's driver."""
    changes = json.loads(tree.read(CHANGES))
    lines = [f"{name} {value}" for name, value in H100.items()]
    for function in layout.gpus:
        if not has_driver(tree, function):
            continue
        values = {**identity(f"SIMG{layout.host_id:08X}{function.rail:02}"),
                  **changes[function.address]}
        if tree.read_bytes(f"{function.path}/config").startswith(b"\xff\xff"):
            values["calls"] = "error 15"
        lines += [f"gpu {function.address}", *(f"{name} {values[name]}" for name in values)]
    tree.write(ANSWERS, "\n".join(lines))


def change(tree: Tree, layout: Layout, target: str, edit: Callable[[Values], Values]) -> None:
    if not is_on(tree):
        raise ValueError("this fault needs a node that was created with --nvml")
    changes, address = json.loads(tree.read(CHANGES)), gpu(layout, target).address
    changes[address] = edit(changes[address])
    tree.write(CHANGES, json.dumps(changes))


def fault(name: str, code: str, about: str, default: str, values: Callable[[str], Values]) -> None:
    """A fault that sets `values`, and is repaired by taking them away."""
    def inject(tree: Tree, layout: Layout, target: str, value: str) -> None:
        if not value.isprintable():
            raise ValueError(f"expected a value on one line, saw {value!r}")
        change(tree, layout, target, lambda old: {**old, **values(value)})

    def repair(tree: Tree, layout: Layout, target: str) -> None:
        change(tree, layout, target,
               lambda old: {key: old[key] for key in old if key not in values(default)})

    GPU_FAULTS[name] = Fault("gpu", code, about, default, inject, repair)


fault("gpu-ecc", "gpu_ecc", "this many uncorrected errors", "1",
      lambda value: {"ecc_uncorrected": int(value)})
fault("gpu-sram", "gpu_ecc", "too many SRAM errors", "", lambda _: {"sram_threshold_exceeded": 1})
fault("remap-failed", "gpu_remap", "a row cannot be remapped", "", lambda _: {"remap_failed": 1})
fault("remap-pending", "gpu_remap", "a remap waits for a reset", "", lambda _: {"remap_pending": 1})
fault("gpu-recovery", "gpu_needs_reset", "1 asks for a reset, 2 for a reboot", "1",
      lambda value: {"recovery_action": int(value)})
fault("power-brake", "gpu_throttled", "the power supply slows it", "",
      lambda _: {"clock_reasons": 0x88})
fault("gpu-hot", "gpu_temperature", "it is this hot, and its limit is 87", "85",
      lambda value: {"temperature": int(value), "temperature_margin": 87 - int(value)})
fault("nvlink-down", "nvlink_down", "this link is down", "5",
      lambda value: {"nvlink_state": "1 " * min(int(value), 18) + "0 1"})
fault("nvlink-errors", "nvlink_errors", "its first link has this many CRC errors", "100000",
      lambda value: {"nvlink_crc": f"{int(value)} 0"})
fault("gpu-fabric", "gpu_fabric", "its registration failed", "", lambda _: {"fabric_status": 999})
fault("power-limit", "gpu_mismatch", "it is limited to this many watts", "500",
      lambda value: {"power_limit": int(value) * 1000})
fault("gpu-vbios", "", "it has this VBIOS", "96.00.61.00.01", lambda value: {"vbios": value})
fault("gpu-mig", "", "MIG is on, so its links are down", "",
      lambda _: {"mig": 1, "nvlink_state": 0})
fault("gpu-lost", "gpu_missing", "NVML says that it is lost", "", lambda _: {"calls": "error 15"})
fault("gpu-hang", "device_unresponsive", "its calls hang", "", lambda _: {"calls": "hang"})


def reset(tree: Tree, layout: Layout, target: str, value: str = "") -> None:
    change(tree, layout, target, lambda old: {
        **{key: old[key] for key in old if key in OUTLASTS_RESET},
        "energy": int(str(old.get("energy", H100["energy"]))) // 4})


def replace(tree: Tree, layout: Layout, target: str, serial: str = "") -> None:
    if not serial.isprintable():
        raise ValueError(f"expected a serial on one line, saw {serial!r}")
    change(tree, layout, target, lambda _: identity(serial) if serial else {})


GPU_FAULTS["gpu-reset"] = Fault("gpu", "", "it is reset", "", reset, lambda *_: None)
GPU_FAULTS["gpu-replaced"] = Fault("gpu", "", "a new GPU with this serial", "SIMSPAREGPU1",
                                   replace, replace)
