"""Real mounts that hang, fill up or refuse writes, seen by `check` and the agent."""
import json
import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import RELEASE, eventually, faults, run
from harness.agent import SLOW
from harness.mounts import NFS, READ_ONLY, ROOT_SQUASH, export, fuse, lost_packets, mounted, spec_of

PATIENCE = 300
TMPFS = ("-t", "tmpfs", "tmpfs")
# As the chart's pod: a read-only root, the host's /proc and /sys, and none of the host's mounts.
POD = ("unshare", "--mount", "sh", "-ec", """
for folder in proc sys; do
    mkdir -p /run/host/$folder
    mount --bind -o ro /$folder /run/host/$folder
done
umount /run/nfs
mount -o remount,bind,ro /
exec "$@"
""", "pod")
# A FUSE server that answers statfs, fails setattr with EIO, and knows no other request.
LIKE_S3FS = """
import errno, os, struct
while True:
    kind, unique = struct.unpack_from("=4xIQ", os.read(0, 1 << 20))
    error, body = {17: (0, bytes(80)), 4: (errno.EIO, b"")}.get(kind, (errno.ENOSYS, b""))
    os.write(0, struct.pack("=IiQ", 16 + len(body), -error, unique) + body)
"""


def check(spec, timeout="2m", env=None):
    Path("/run/spec.yaml").write_text(spec)
    return json.loads(run(RELEASE / "ripstop", "check", "--json", "--spec", "/run/spec.yaml",
                          "--timeout", timeout, status=None, env=env).stdout)


def helpers_of(path):
    return run("pgrep", "--full", f"^ripstop-helper mounts {path}@", status=None).stdout.split()


@pytest.fixture
def start(agents):
    """Only a probe that is due, or the kernel, wakes this agent. An emulator is slow to fork."""
    return lambda spec, root="/", **options: agents(
        root, spec, {"intervals": SLOW, "read_timeout": "10s"}, build=RELEASE, **options)


@pytest.fixture
def nfs(server):
    export(0)
    with mounted("/run/nfs", *NFS) as path:
        yield path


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


def test_a_start_or_a_push_writes_to_no_server_and_a_dry_run_does(nfs, server, start):
    hourly = spec_of([nfs], writable=True, every="1h")
    os.utime(server, (1, 1))
    agent = start(hourly)
    eventually(lambda: any(mount["responds"] for mount in agent.verdict()["mounts"]))
    agent.push(spec_of([nfs], writable=True, every="2h"))
    eventually(lambda: not agent.verdict().get("reason"))
    assert server.stat().st_atime == 1

    export(READ_ONLY)
    eventually(lambda: "mount_read_only" in agent.request("PUT", "/v1/spec?dry_run=1", hourly).text)
    agent.push(spec_of([nfs], writable=True))
    agent.await_verdict("unfit", [("mount_read_only", str(nfs))])
    agent.push(hourly)
    eventually(lambda: agent.verdict()["mounts"][0]["writable"] is None)
    assert not agent.events("finding_cleared")


def test_a_hung_nfs_mount_is_found_from_a_pod_and_clears(nfs, start):
    spec = spec_of([nfs, "/"], writable=True)
    agent = start(spec, "/run/host", prefix=POD)
    eventually(lambda: [mount["writable"] for mount in agent.verdict()["mounts"]] == [True, True])
    assert agent.verdict()["verdict"] == "fit"
    assert str(nfs) not in Path(f"/proc/{agent.pid}/mountinfo").read_text()
    with lost_packets():
        assert faults(check(spec, "20s")) == [("mount_unresponsive", str(nfs))]
        agent.await_verdict("unfit", [("mount_unresponsive", str(nfs))])
    agent.await_verdict("fit", timeout=PATIENCE)


def test_a_fuse_server_that_never_answers_holds_one_helper_and_nothing_else(start):
    spec = spec_of(["/run/fuse", "/run"])
    hung = ("mount_unresponsive", "/run/fuse")
    with fuse("/run/fuse") as server:
        agent = start(json.dumps({**json.loads(spec), "groups": {"compute": {"ports": ["rxe0"]}}}))
        agent.await_verdict("unfit", [hung])
        stuck = helpers_of("/run/fuse")
        assert len(stuck) == 1

        run("ip", "link", "set", "veth0", "down")
        agent.await_verdict("unfit", [hung, ("link_down", "rxe0:1")])
        run("ip", "link", "set", "veth0", "up")
        agent.await_verdict("unfit", [hung])

        agent.restart()
        eventually(lambda: [m["responds"] for m in agent.verdict()["mounts"]] == [False, True])
        assert faults(check(spec, env={"RIPSTOP_SOCKET": str(agent.socket)})) == [hung]
        assert helpers_of("/run/fuse") == stuck and agent.faults() == [hung]

        server.kill()
        eventually(lambda: "not connected" in agent.verdict()["findings"][0]["message"])
        assert agent.status()["abandoned_helpers"] == 0
    agent.await_verdict("unfit", [("mount_missing", "/run/fuse")])
    with mounted("/run/fuse", *TMPFS):
        agent.await_verdict("fit")


def test_checks_on_a_node_that_never_had_an_agent_leave_one_stuck_helper():
    assert not Path("/run/ripstop").exists()
    with fuse("/run/fuse"):
        for _ in range(2):
            report = check(spec_of(["/run/fuse"]), "20s", {"RIPSTOP_SOCKET": ""})
            assert faults(report) == [("mount_unresponsive", "/run/fuse")]
        assert len(helpers_of("/run/fuse")) == 1


def test_a_full_file_system_is_a_warning_and_is_not_read_only(start):
    def message_after(fill):
        """The test of writing can hold a page and an inode just as a fill ends."""
        run("sh", "-c", fill, cwd=path, status=None)
        return agent.await_verdict("degraded", [("disk_full", str(path))])["findings"][0]["message"]

    with mounted("/run/small", "-o", "size=1M,nr_inodes=10", *TMPFS) as path:
        agent = start(spec_of([path], writable=True, free="10%", inodes=2))
        for fill, lacks in [("head -c 1M /dev/zero >>all", "0 B"), ("touch $(seq 9)", "0 inodes")]:
            eventually(lambda: f"has {lacks}" in message_after(fill))
            for file in path.iterdir():
                file.unlink()
            agent.await_verdict("fit")
        assert not agent.events(code="mount_read_only") and not list(path.iterdir())


def test_the_kernels_own_file_systems_are_writable_unless_mounted_read_only():
    """NHC's sample asks that of /proc, /sys and /dev/pts."""
    with ExitStack() as stack:
        paths = ["/proc", "/sys", "/dev", "/dev/pts", "/dev/shm", "/sys/fs/cgroup"] + [
            stack.enter_context(mounted(f"/run/{kind}", "-t", kind, kind))
            for kind in ("hugetlbfs", "mqueue", "debugfs", "securityfs", "bpf", "ramfs")]
        assert faults(check(spec_of(paths, writable=True))) == []
        run("mount", "-o", "remount,bind,ro", "/run/mqueue")
        assert faults(check(spec_of(paths, writable=True))) == [("mount_read_only", "/run/mqueue")]


def test_a_file_system_that_cannot_set_the_times_of_its_top_folder_is_not_read_only():
    with fuse("/run/bucket", [sys.executable, "-Sc", LIKE_S3FS]):
        report = check(spec_of(["/run/bucket"], writable=True))
    assert faults(report) == [] and report["mounts"][0]["responds"]


def test_a_mount_point_with_any_bytes_is_probed_and_stays_text():
    name = "/run/a b\\012\\377\\134"
    with mounted(os.fsdecode(b"/run/a b\n\xff\\"), *TMPFS):
        mount, = check(spec_of([name], writable=True))["mounts"]
    assert (mount["path"], mount["writable"]) == (name, True)


def test_a_missing_mount_is_sought_among_thousands_only_when_they_change(start):
    def bytes_read():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{agent.pid}/io").read_text())[1])

    def free_inodes():
        return agent.verdict()["mounts"][1]["free_inodes"]

    def await_probe():
        before = free_inodes()
        (many / f"file{before}").touch()
        eventually(lambda: free_inodes() < before, every=0.3)

    with mounted("/run/many", *TMPFS) as many:
        run("sh", "-ec", "for i in $(seq 13); do mkdir $i; mount --rbind . $i; done", cwd=many)
        size = len(Path("/proc/1/mountinfo").read_bytes())
        agent = start(spec_of(["/run/late", many]))
        agent.await_verdict("unfit", [("mount_missing", "/run/late")])
        before = bytes_read()
        for _ in range(3):
            await_probe()
        assert bytes_read() - before < size
        with mounted("/run/late", *TMPFS):
            agent.await_verdict("fit")
