"""GPUs behind the stand-in for NVML. tests/shims/nvml.c describes the names and the faults.

    gpus = StandIn.beside(node)
    gpus.set(gpus.addresses[3], remap_failed=1)
    report = gpus.check(node)
"""
import json
from pathlib import Path

from harness import BUILD, ripstop

H100 = {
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


class StandIn:
    """`gpus` maps each address to its own values. `defaults` are for the library and every GPU."""

    def __init__(self, path, gpus, defaults=H100, build=BUILD):
        self.path, self.log = Path(path), Path(f"{path}.log")
        self.sections = {None: dict(defaults), **gpus}
        self.addresses = list(gpus)
        self.env = {"RIPSTOP_NVML_LIBRARY": str(build / "tests/nvml.so"),
                    "RIPSTOP_NVML_STANDIN": str(path)}
        self.set(None)

    @classmethod
    def beside(cls, node, **options):
        """A healthy H100 for each GPU of a simulated node."""
        gpus = {gpu.address: {"uuid": f"GPU-00000000-0000-0000-0000-{number:012}",
                              "serial": f"16500000{number:05}"}
                for number, gpu in enumerate(node.layout.gpus)}
        return cls(f"{Path(node)}.nvml", gpus, **options)

    def set(self, address, **values):
        """Changes one GPU, or with None the defaults. A value of None is taken out."""
        self.sections[address].update(values)
        lines = []
        for section, settings in self.sections.items():
            lines += [f"gpu {section}"] if section else []
            lines += [f"{name} {value}" for name, value in settings.items() if value is not None]
        draft = Path(f"{self.path}.new")
        draft.write_text("\n".join(lines) + "\n")
        draft.rename(self.path)

    def calls(self):
        """(pid, function) of each call since set(None, log=self.log)."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [tuple(line.split()) for line in lines]

    def check(self, root, *argv, env=None):
        done = ripstop("check", "--json", "--root", root, *argv, env={**self.env, **(env or {})},
                       status=None)
        return json.loads(done.stdout)
