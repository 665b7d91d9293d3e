"""Real mounts that hang or refuse writes, seen by `check` and the agent."""
import json
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import RELEASE, faults, run

INSECURE_PORT, ROOT_SQUASH, NO_SUBTREE_CHECK, FSID, READ_ONLY = 2, 4, 0x400, 0x2000, 1
PATIENCE = 300


def spec_of(mounts, **needs):
    entries = {str(path): {"every": "1s", **needs} for path in mounts}
    return json.dumps({"host": {"mounts": entries}})


def check(spec, *argv):
    Path("/run/spec.yaml").write_text(spec)
    return json.loads(run(RELEASE / "ripstop", "check", "--json", "--spec",
                          "/run/spec.yaml", *(argv or ["--timeout", "2m"]), status=None).stdout)


@contextmanager
def mounted(path, *argv, **options):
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
    run("modprobe", "-a", "nfsd", "nfsv4", "sch_netem")
    run("mount", "-t", "nfsd", "nfsd", "/proc/fs/nfsd")
    with mounted("/run/export", "-t", "tmpfs", "-o", "mode=755", "export") as folder:
        for name, value in [("versions", "-3 +4"), ("portlist", "tcp 2049"), ("threads", "2")]:
            Path("/proc/fs/nfsd", name).write_text(f"{value}\n")
        yield folder


@pytest.fixture
def nfs(server):
    export(0)
    with mounted("/run/nfs", "-t", "nfs4", "-o", "addr=127.0.0.1,vers=4.2", "127.0.0.1:/") as path:
        yield path


@contextmanager
def lost_packets():
    run("tc", "qdisc", "add", "dev", "lo", "root", "netem", "loss", "100%")
    try:
        yield
    finally:
        run("tc", "qdisc", "del", "dev", "lo", "root")


def test_a_server_that_squashes_root_is_writable_and_a_read_only_export_is_not(nfs, server):
    spec = spec_of([nfs], type="nfs", writable=True)
    changed = server.stat().st_mtime_ns
    report = check(spec)
    assert faults(report) == [] and report["mounts"][0]["writable"] is True
    export(ROOT_SQUASH)
    report = check(spec)
    assert faults(report) == [] and report["mounts"][0]["writable"] is None
    export(ROOT_SQUASH | READ_ONLY)
    report = check(spec)
    assert faults(report) == [("mount_read_only", str(nfs))]
    assert "is mounted rw" in report["findings"][0]["message"]
    assert server.stat().st_mtime_ns == changed  # no name was ever made there


def test_a_hung_nfs_mount_is_found_and_clears(nfs, agents):
    spec = spec_of([nfs, "/run"], writable=True)
    agent = agents("/", spec, build=RELEASE)
    agent.await_verdict("fit")
    with lost_packets():
        assert faults(check(spec, "--timeout", "10s")) == [("mount_unresponsive", str(nfs))]
        agent.await_verdict("unfit", [("mount_unresponsive", str(nfs))])
    agent.await_verdict("fit", timeout=PATIENCE)
