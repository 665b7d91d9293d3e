"""Faults of disks, memory and the kernel. One agent sees them all, and each test leaves it fit."""
import mmap
import os
import subprocess
from pathlib import Path

import pytest
from harness import PROJECT, RELEASE, eventually, run
from harness.agent import Agent

SPEC = "boot_grace: 0s\nhost: {memory: 900M, cpus: 2, mounts: {/tmp/disk: {type: ext4}}}\n"
CONFIG = {"intervals": {"state": "1s", "counters": "5s", "pcie": "1s", "config": "1h"}}
FAULTS = Path("/sys/module/faults/parameters")
DIMM = "CPU0 DIMM A1"
MADV_HWPOISON, MADV_SOFT_OFFLINE = 100, 101


def sh(command, status=0):
    return run("sh", "-c", command, status=status, timeout=300)


@pytest.fixture(scope="module")
def agent():
    sh(f"insmod {PROJECT}/build/host-faults/faults.ko && modprobe -a brd dm_mod ext4 crc32c_generic"
       " && dmsetup create --noudevsync disk --table '0 32768 linear /dev/ram0 0'"
       " && mkfs.ext4 -q /dev/dm-0 && mkdir /tmp/disk && mount /dev/dm-0 /tmp/disk")
    with Agent("/tmp/agent", "/", SPEC, CONFIG, build=RELEASE) as started:
        yield started


def found(agent, code, subject=None):
    return [f for f in agent.verdict()["findings"]
            if f["code"] == code and subject in (None, f["subject"])]


def await_finding(agent, severity, code, subject):
    return eventually(lambda: [f for f in found(agent, code, subject) if f["severity"] == severity],
                      every=0.3)[0]


def clear(agent, code, subject):
    """A count that is read after its line could raise the finding again."""
    agent.await_sweeps(2, "pcie")
    agent.cli("clear", code, subject)
    eventually(lambda: not found(agent, code, subject), every=0.3)


def advise(advice):
    if not (pid := os.fork()):
        page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
        page[0] = 1
        page.madvise(advice)
        os._exit(0)
    os.waitpid(pid, 0)


def test_load_a_soft_offline_and_a_job_out_of_memory_are_no_findings(agent):
    agent.push("host: {mounts: {/tmp/disk: {writable: true, every: 1s}}}")
    advise(MADV_SOFT_OFFLINE)
    (FAULTS / "corrected").write_text("1")
    sh("for i in 1 2 3; do dd if=/dev/zero of=/tmp/disk/load bs=1M count=8 conv=fsync; done &"
       "dd if=/dev/zero of=/dev/null bs=300M count=1; wait")
    sh("cd /sys/fs/cgroup && echo +memory >cgroup.subtree_control && mkdir job_42 &&"
       "echo 16M >job_42/memory.max && echo $$ >job_42/cgroup.procs &&"
       "exec setpriv --reuid 1000 dd if=/dev/zero of=/dev/null bs=64M count=1", status=-9)
    assert agent.await_event("oom_kill", job="42")["uid"] == 1000
    assert "its cgroup was out of memory" in agent.cli("explain", "42", status=None).stdout
    agent.await_sweeps(2, "pcie")
    host = agent.verdict()["host"]
    assert (host["memory_retired_bytes"], host["memory_corrected_errors"]) == (mmap.PAGESIZE, 1)
    assert agent.events("finding_raised") == [] and agent.verdict()["mounts"][0]["writable"]
    agent.call("DELETE", "/v1/spec")


def test_a_poisoned_page(agent):
    advise(MADV_HWPOISON)
    assert await_finding(agent, "critical", "memory_errors", "host")["broken"]
    clear(agent, "memory_errors", "host")


@pytest.mark.parametrize("kind, count, severity",
                         [("corrected", 30, "warning"), ("uncorrected", 1, "critical")])
def test_edac_names_the_dimm(agent, kind, count, severity):
    (FAULTS / kind).write_text(str(count))
    await_finding(agent, severity, "memory_errors", DIMM)
    clear(agent, "memory_errors", DIMM)


def test_a_soft_lockup_in_a_process_is_a_warning(agent):
    threshold = Path("/proc/sys/kernel/watchdog_thresh")
    threshold.write_text("2")
    (FAULTS / "spin").write_text("12")
    assert "soft lockup" in sh("dmesg").stdout
    threshold.write_text("60")
    assert "soft lockup" in await_finding(agent, "warning", "kernel_lockup", "host")["message"]
    clear(agent, "kernel_lockup", "host")
    threads = Path("/proc/2/task/2/children").read_text().split()
    assert "3" in threads and str(os.getpid()) not in threads


def controller(agent, serial):
    return eventually(lambda: [nvme["name"] for nvme in agent.verdict()["host"]["nvme"]
                               if nvme["serial"] == serial and nvme["state"] == "live"])[0]


def test_nvme_that_holds_no_mount_warns_of_wear_and_of_a_read_error(agent):
    sh("modprobe nvme")
    worn, bad = controller(agent, "WORN"), controller(agent, "BAD") + "n1"
    assert "reliability" in await_finding(agent, "warning", "disk_errors", worn)["message"]
    eventually(Path("/dev", bad).exists)
    sh(f"dd if=/dev/{bad} of=/dev/null iflag=direct skip=4096 count=1", status=1)
    assert await_finding(agent, "warning", "disk_errors", bad)["serial"] == "BAD"
    clear(agent, "disk_errors", bad)
    Path(f"/sys/class/nvme/{worn}/device/remove").write_text("1")
    eventually(lambda: not found(agent, "disk_errors"), every=0.3)


def test_a_mirror_that_loses_a_member_is_a_warning(agent):
    """The array is made through sysfs, so that the guest needs no mdadm."""
    sh("""set -e; modprobe raid1; echo md0 >/sys/module/md_mod/parameters/new_array
        cd /sys/block/md0/md
        echo none >metadata_version; echo raid1 >level; echo 2 >raid_disks
        for i in 1 2; do
            dmsetup create --noudevsync member$i --table "0 32768 linear /dev/ram$i 0"
            cat /sys/block/dm-$i/dev >new_dev; echo $((i - 1)) >dev-dm-$i/slot
        done
        echo 16384 >component_size; echo none >resync_start; echo active >array_state
        mkfs.ext4 -q /dev/md0; mkdir /tmp/mirror; mount /dev/md0 /tmp/mirror""")
    agent.push("host: {mounts: {/tmp/mirror: {writable: true, every: 1s}}}")
    agent.await_sweeps(2, "pcie")
    agent.await_verdict("fit")
    before = len(agent.events("finding_raised", severity="critical"))
    sh("dmsetup load member2 --table '0 32768 error' && dmsetup resume --noudevsync member2")
    finding = await_finding(agent, "warning", "disk_errors", "md0")
    assert "it holds /tmp/mirror" in finding["message"]
    agent.await_sweeps(2, "pcie")
    assert len(agent.events("finding_raised", severity="critical")) == before
    agent.call("DELETE", "/v1/spec")
    eventually(lambda: sh("umount /tmp/mirror"), every=0.3)
    eventually(lambda: sh("echo clear >/sys/block/md0/md/array_state"), every=0.3)
    agent.await_verdict("fit")


def test_a_dead_disk_under_ext4(agent):
    sh("dmsetup load disk --table '0 32768 error' && dmsetup resume --noudevsync disk")
    subprocess.run("for i in 1 2; do touch /tmp/disk/$i; sync /tmp/disk; done", shell=True)
    finding = await_finding(agent, "critical", "disk_errors", "dm-0")
    assert "it holds /tmp/disk" in finding["message"]
    sh("umount /tmp/disk")
    clear(agent, "disk_errors", "dm-0")
