"""GPUs behind the stand-in for NVML. tests/shims/nvml.c describes the names and the faults.

    gpus = StandIn.beside(node)
    gpus.set(gpus.addresses[3], remap_failed=1)
    report = gpus.check(node)
"""
import json
from pathlib import Path

from harness import BUILD, eventually, ripstop
from simnode.nvml import H100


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

    def await_readings(self, count):
        """Waits until NVML has been shut down that many more times. It needs the log."""
        def readings():
            return sum(call[-1] == "nvmlShutdown" for call in self.calls())

        goal = readings() + count
        eventually(lambda: readings() >= goal)

    def check(self, root, *argv, env=None):
        done = ripstop("check", "--json", "--root", root, *argv, env={**self.env, **(env or {})},
                       status=None)
        return json.loads(done.stdout)
