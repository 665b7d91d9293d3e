import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import CACHE, Process, run, shared

pytest_plugins = [f"harness.{name}" for name in ("agent", "kube", "nodes", "ranks", "slurm", "tls")]

os.environ["PATH"] += f":/usr/sbin:/sbin:{CACHE}/conda/bin"
os.environ.setdefault("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1")
# No test may reach the machine's own agent or cluster, or go through a proxy.
os.environ.update(RIPSTOP_SOCKET="/nonexistent/socket", SLURM_CONF="/dev/null",
                  KUBECONFIG="/dev/null", no_proxy="*", NO_PROXY="*")
# Under nohup or a shell's &, these are ignored, and every program that a test starts inherits that.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN,
               signal.SIGTTOU):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)  # unlike SIG_IGN, a handler ends at exec


@pytest.fixture
def work():
    """A scratch folder that any user may enter, with a path short enough for sockets."""
    path = Path(tempfile.mkdtemp(prefix="rs-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def background(work):
    """Starts programs that are stopped when the test ends."""
    started = []

    def start(*argv, **options):
        started.append(Process(argv, work / f"process-{len(started)}.log", **options))
        return started[-1]

    yield start
    for process in started:
        process.popen.terminate()
    for process in started:
        process.stop()


def unpack(name, folder):
    run("tar", "-xf", shared(f"nodes/{name}.tar.gz"), "-C", folder, "--no-same-owner")
    return folder / name


@pytest.fixture
def infiniband(work):
    """A fresh copy of a real InfiniBand node's tree."""
    return unpack("h100-infiniband", work)


@pytest.fixture
def roce(work):
    """A fresh copy of a real RoCE node's tree."""
    return unpack("h100-roce", work)
