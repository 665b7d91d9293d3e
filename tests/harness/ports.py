"""
TCP ports that a test chooses now and a program binds later, or again after a restart.

A port that the kernel chose could go to another test in between. So these lie below its ephemeral
range and those of tools/lab, and each test process claims its own by locks that end with it.
"""
import fcntl
import functools
import itertools
import os
import socket
import tempfile

PORTS = range(11000, 18000)
CANDIDATES = itertools.cycle(PORTS)


@functools.cache
def claims():
    """A file in which byte N stands for port N."""
    return os.open(f"{tempfile.gettempdir()}/ripstop-ports-{os.geteuid()}",
                   os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def claim(port):
    try:
        fcntl.lockf(claims(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
        with socket.socket() as trial:
            trial.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True


def free_ports(count):
    """That many consecutive ports."""
    found = range(0)
    for port in itertools.islice(CANDIDATES, len(PORTS) + count):
        if claim(port):
            found = range(found.start if port == found.stop else port, port + 1)
            if len(found) == count:
                return found
    raise RuntimeError(f"no {count} consecutive ports are free from {PORTS[0]} to {PORTS[-1]}")
