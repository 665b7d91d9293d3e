"""Ripstop's way into a traced job: Python imports this file at its start, through PYTHONPATH.

It waits for the import of torch.distributed, and only then loads ripstop_torch.py. It takes its
folder off sys.path, and runs the sitecustomize that it was hiding. Every Python 3 below the
command runs this file, so it uses nothing new and imports nothing slow.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))


def load_producer(folder: str) -> "Any":
    path = os.path.join(folder, "ripstop_torch.py")
    module = type(sys)("ripstop_torch")
    module.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), module.__dict__)
    sys.modules[module.__name__] = module
    return module


class TorchImportHook:
    """A finder for sys.meta_path that waits for one module, and leaves the rest to the others."""

    def __init__(self) -> None:
        self.is_waiting = True

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        if name == "torch.distributed.distributed_c10d" and self.is_waiting:
            self.is_waiting = False
            try:
                return load_producer(FOLDER).install(name, path)
            except Exception as error:
                say_off(error)
        return None


def say_off(error: Exception) -> None:
    try:
        os.write(2, "ripstop: tracing is off: {!r}\n".format(error).encode())
    except OSError:
        pass


def run_hidden_sitecustomize() -> None:
    """The import in progress then returns the hidden module, as if this one did not exist."""
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = ours


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
if os.environ.get("RIPSTOP_TRACE") == "1":
    # With two copies of Ripstop on the path, the first one traces.
    if not any(type(finder).__name__ == "TorchImportHook" for finder in sys.meta_path):
        sys.meta_path.insert(0, TorchImportHook())
if __name__ == "sitecustomize":  # usercustomize.py runs this file under another name
    run_hidden_sitecustomize()
