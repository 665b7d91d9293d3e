"""The host as the shipped unit sees it from its sandbox, under a real systemd."""
import ctypes
import json
import re
import shutil
import struct
from pathlib import Path

import pytest
from guest import test_unit
from guest.test_unit import ETC, PATIENCE, UNITS, status
from harness import RELEASE, eventually, faults, run
from harness.mounts import NFS, lost_packets, mounted

inside, systemctl = test_unit.inside, test_unit.systemctl  # fixtures

ADJ_MAXERROR, ADJ_STATUS, STA_UNSYNC = 0x4, 0x10, 0x40


@pytest.fixture
def start(systemctl):
    """With `ripstop` beside the agent, as in the package, its helpers start much sooner."""
    program = re.search(r"^ExecStart=(\S+)", (UNITS / "ripstopd.service").read_text(), re.M)[1]
    shutil.copy(RELEASE / "ripstop", Path(program).parent)

    def start_with(**host):
        (ETC / "spec.yaml").write_text(json.dumps({"boot_grace": "0s", "host": host}))
        (ETC / "ripstopd.yaml").write_text("{read_timeout: 10s, intervals: {pcie: 2s}}")
        systemctl("start", "ripstopd")

    return start_with


def writable(*paths, **needs):
    return {path: {"writable": True, "every": "3s", **needs} for path in paths}


def await_faults(*expected):
    def reached():
        report = status()
        assert not report.get("reason") and sorted(faults(report)) == sorted(expected), report
        return report

    return eventually(reached, PATIENCE, every=1)


def test_the_sandbox_makes_no_mount_read_only_and_hides_none(start, inside):
    paths = ["/", "/var/lib", "/var/log", "/tmp", "/proc", "/sys", "/dev/pts", "/run/later"]
    start(mounts=writable(*paths))
    await_faults(("mount_missing", "/run/later"))
    with mounted("/run/later", "-t", "tmpfs", "later", run=inside):
        assert [mount["writable"] for mount in await_faults()["mounts"]] == [True] * len(paths)
        # That is refused while a probe writes.
        eventually(lambda: inside("mount", "-o", "remount,ro", "/run/later"))
        await_faults(("mount_read_only", "/run/later"))
        inside("mount", "-o", "remount,rw", "/run/later")
        await_faults()


def test_an_automounted_path_is_mounted_and_one_that_fails_is_missing(start, systemctl, inside):
    run("modprobe", "autofs4")
    for name, kind in ("good", "tmpfs"), ("bad", "nosuchfs"):
        unit = "[Unit]\nDefaultDependencies=no\nStartLimitIntervalSec=0\n"
        (UNITS / f"run-{name}.automount").write_text(f"{unit}[Automount]\nWhere=/run/{name}\n")
        (UNITS / f"run-{name}.mount").write_text(
            f"{unit}[Mount]\nWhat=none\nWhere=/run/{name}\nType={kind}\n")
    systemctl("daemon-reload")
    systemctl("start", "run-good.automount", "run-bad.automount")
    assert inside("findmnt", "-no", "FSTYPE", "/run/good").stdout.split() == ["autofs"]
    start(mounts=writable("/run/good", "/run/bad", type="tmpfs"))
    report = await_faults(("mount_missing", "/run/bad"))
    assert "the automounter did not mount it" in report["findings"][0]["message"]
    # As when it expires. That is refused while a probe has it open.
    eventually(lambda: inside("systemctl", "stop", "run-good.mount"), PATIENCE, every=1)
    eventually(lambda: systemctl("is-active", "run-good.mount"), PATIENCE, every=1)
    await_faults(("mount_missing", "/run/bad"))
    systemctl("stop", "ripstopd", "run-good.automount", "run-bad.automount")


def test_the_unit_restarts_beside_a_hung_nfs_mount(start, systemctl, inside, server):
    """systemd visits every mount to build the sandbox. With noac, no cache answers for this one."""
    hung = ("mount_unresponsive", "/run/nfs")
    with mounted("/run/nfs", "-o", "noac", *NFS, run=inside):
        start(mounts=writable("/run/nfs"))
        eventually(lambda: await_faults()["mounts"][0]["writable"], PATIENCE, every=1)
        with lost_packets():
            await_faults(hung)
            systemctl("restart", "ripstopd")
            eventually(lambda: await_faults(hung)["mounts"][0]["responds"] is False, PATIENCE, 1)
        await_faults()


def test_a_dead_disk_is_read_only_while_it_is_listed_as_rw(start, inside):
    def load(target):
        run("dmsetup", "load", "disk", "--table", f"0 32768 {target}")
        run("dmsetup", "resume", "--noudevsync", "--nolockfs", "disk")

    inside("mount", "--make-rshared", "/")  # as on a host, so that the sandbox follows an unmount
    run("modprobe", "-a", "brd", "dm_mod", "ext4", "crc32c_generic")
    run("dmsetup", "create", "--noudevsync", "disk", "--table", "0 32768 linear /dev/ram0 0")
    run("mkfs.ext4", "-q", "-O", "^has_journal", "/dev/dm-0")  # a failed journal would remount it
    with mounted("/run/disk", "/dev/dm-0", run=inside):
        start(mounts=writable("/run/disk"))
        await_faults()
        load("error")
        report = await_faults(("mount_read_only", "/run/disk"), ("disk_errors", "dm-0"))
        messages = {finding["code"]: finding["message"] for finding in report["findings"]}
        assert "is mounted rw, but a write fails" in messages["mount_read_only"]
        assert "/run/disk ext4 rw," in inside("cat", "/proc/mounts").stdout
    load("linear /dev/ram0 0")
    with mounted("/run/disk", "/dev/dm-0", run=inside):
        eventually(lambda: status()["mounts"][0]["writable"], PATIENCE, every=1)
        assert ("mount_read_only", "/run/disk") not in faults(status())


def set_clock_status(bits):
    timex = ctypes.create_string_buffer(struct.pack("=I36xi", ADJ_STATUS | ADJ_MAXERROR, bits), 208)
    assert ctypes.CDLL(None).adjtimex(timex) >= 0


def test_the_clock_and_the_smart_log_are_read(start):
    clock, worn = ("clock_unsynchronised", "host"), ("disk_errors", "nvme0")
    set_clock_status(STA_UNSYNC)
    run("modprobe", "nvme")
    eventually(Path("/dev/nvme0n1").exists)
    start(clock=True)
    await_faults(clock, worn)
    set_clock_status(0)
    await_faults(worn)
    Path("/sys/class/nvme/nvme0/device/remove").write_text("1")
    await_faults()
