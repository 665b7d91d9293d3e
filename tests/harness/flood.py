"""An ordinary user who floods a test's own agent. It needs root."""
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

from harness import PROJECT

FLOODER, BYSTANDER = 65534, 65533
WORST = ("watches", "reads", "requests", "connections")


def as_user(uid):
    """Options for subprocess.Popen."""
    return {"user": uid, "group": uid, "extra_groups": []}


@contextmanager
def flood(agent, *acts):
    """Runs those acts of tests/programs/flood.py, as text: the user may not read the checkout."""
    source = (PROJECT / "tests/programs/flood.py").read_text()
    with subprocess.Popen([sys.executable, "-c", source, agent.socket, agent.state, *acts], cwd="/",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          start_new_session=True, **as_user(FLOODER)) as job:
        try:
            assert job.stdout.readline() == "ready\n"
            yield job
        finally:
            os.killpg(job.pid, signal.SIGKILL)
