"""Real mounts and their faults, for tests in the guest."""
import json
import struct
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import Process, run

INSECURE_PORT, ROOT_SQUASH, NO_SUBTREE_CHECK, FSID, READ_ONLY = 2, 4, 0x400, 0x2000, 1
NFS = ("-t", "nfs4", "-o", "addr=127.0.0.1,vers=4.2", "127.0.0.1:/")


def spec_of(mounts, **needs):
    entries = {str(path): {"every": "1s", **needs} for path in mounts}
    return json.dumps({"host": {"mounts": entries}})


@contextmanager
def mounted(path, *argv, run=run, **options):
    """The flags keep mount and umount from touching the path, which may hang."""
    Path(path).mkdir(exist_ok=True)
    run("mount", "-i", "--no-canonicalize", *argv, path, **options)
    try:
        yield Path(path)
    finally:
        run("umount", "-i", "--no-canonicalize", "--lazy", path)


def export(flags):
    """Fills the kernel's caches as rpc.mountd would, so that the guest needs no NFS tools."""
    until = int(time.time()) + 86400
    flags |= INSECURE_PORT | NO_SUBTREE_CHECK | FSID
    for cache, line in [("auth.unix.ip", f"nfsd 127.0.0.1 {until} guest"),
                        ("nfsd.export", f"guest /run/export {until} {flags} 65534 65534 0"),
                        ("nfsd.fh", f"guest 1 \\x00000000 {until} /run/export")]:
        Path(f"/proc/net/rpc/{cache}/channel").write_text(f"{line}\n")


@pytest.fixture(scope="module")
def server():
    """The folder that an NFS server on loopback exports."""
    run("modprobe", "-a", "nfsd", "nfsv4", "sch_netem")
    run("mount", "-t", "nfsd", "nfsd", "/proc/fs/nfsd")
    with mounted("/run/export", "-t", "tmpfs", "-o", "mode=755", "export") as folder:
        for name, value in [("versions", "-3 +4"), ("portlist", "tcp 2049"), ("threads", "2")]:
            Path("/proc/fs/nfsd", name).write_text(f"{value}\n")
        export(0)
        yield folder


@contextmanager
def lost_packets():
    run("tc", "qdisc", "add", "dev", "lo", "root", "netem", "loss", "100%")
    try:
        yield
    finally:
        run("tc", "qdisc", "del", "dev", "lo", "root")


@contextmanager
def fuse(path, server=("dd", "bs=1M")):
    """
    Mounts a FUSE file system and gives its server, which by default never answers what it reads.
    Callers survive SIGKILL until the device is closed, so only the server keeps it open.
    """
    run("modprobe", "fuse")
    device = open("/dev/fuse", "r+b", buffering=0)
    options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0"
    with mounted(path, "-t", "fuse", "-o", options, "test", pass_fds=[device.fileno()]):
        with device:
            init_id = device.read(1 << 20)[8:16]
            device.write(struct.pack("=Ii8sII56x", 80, 0, init_id, 7, 31))
            process = Process(server, "/dev/null", stdin=device)
        try:
            yield process
        finally:
            process.kill()
