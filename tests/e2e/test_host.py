"""The host's memory, CPUs, disks and kernel, through the real programs on a simulated tree."""
import json
import re
import shutil
import sys

import pytest
from harness import check, eventually, faults, ripstop

DAY = 86400
POD = "0a1b2c3d-1111-2222-3333-444455556666"
SCRATCH = "host: {mounts: {/scratch: {type: ext4}}}\n"
MEDIUM = "critical medium error, dev {}, sector 8 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 0"
LOCKUP = "watchdog: BUG: soft lockup - CPU#1 stuck for {}s! [{}]"
POISON = "Memory failure: 0x1f00: recovery action for dirty LRU page: Recovered"
KILL = ("Memory cgroup out of memory: Killed process {} (a, UID:0 b) total-vm:9kB, anon-rss:1kB, "
        "file-rss:0kB, shmem-rss:0kB, UID:1000 pgtables:4kB oom_score_adj:0")


def put(root, folder, **files):
    (root / folder).mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (root / folder / ".new").write_text(f"{value}\n")
        (root / folder / ".new").rename(root / folder / name)


def log(root, *lines, age=0, flag="-"):
    with open(root / "dev/kmsg", "a") as kmsg:
        for line in lines:
            kmsg.write(f"4,{kmsg.tell()},{(10 * DAY - age) * 10**6},{flag};{line}\n")


def edac(root, corrected, uncorrected):
    put(root, "sys/devices/system/edac/mc/mc0/dimm3", dimm_label="DIMM A1",
        dimm_ce_count=corrected, dimm_ue_count=uncorrected)
    put(root, "sys/devices/system/edac/mc/mc0", ce_noinfo_count=0, ue_noinfo_count=0,
        ce_count=corrected, ue_count=uncorrected)


def listed(report):
    return sorted((f["severity"], f["code"], f["subject"]) for f in report["findings"]
                  if f["severity"] != "info")


def settled(agent):
    agent.await_sweeps(3, "pcie")
    return listed(agent.verdict())


@pytest.fixture
def root(small, work):
    """/scratch is on dm-0, on md0, on a partition of nvme0n1. sda is idle, and sdb is a BMC's."""
    root = work / "small"
    for folder in "sys/block", "sys/class/nvme", "sys/fs/ext4", "sys/devices/system/edac":
        shutil.rmtree(root / folder, ignore_errors=True)
    put(root, "dev")
    put(root, "scratch")
    put(root, "proc", uptime=f"{10 * DAY}.00 0.00", meminfo=f"MemTotal: {2015 << 20} kB")
    put(root, "sys/devices/system/cpu", online="0-111,112-223")
    for process in "1", "self":
        put(root, f"proc/{process}", mountinfo="20 1 0:20 / / rw - tmpfs none rw\n"
            "21 20 253:0 / /scratch rw - ext4 /dev/mapper/scratch rw")
    put(root, "sys/block/nvme0n1", dev="259:0", device="", removable=0)
    put(root, "sys/block/nvme0n1/nvme0n1p1", dev="259:1")
    put(root, "sys/class/nvme/nvme0", transport="pcie", state="live", serial="S1", nvme0c0n1="")
    put(root, "sys/block/md0/slaves", nvme0n1p1="")
    put(root, "sys/block/dm-0", dev="253:0")
    put(root, "sys/block/dm-0/slaves", md0="")
    put(root, "sys/block/dm-1/slaves", loop0="")
    put(root, "sys/block/sda", dev="8:0", device="", removable=0)
    put(root, "sys/block/sdb", dev="8:16", device="", removable=1)
    put(root, "sys/fs/ext4/dm-0", errors_count=7)
    return root


def test_a_learnt_spec_finds_one_dimm_of_32_and_a_missing_cpu(root, work):
    spec = work / "spec.yaml"
    spec.write_text(ripstop("spec", "learn", "--root", root).stdout)
    assert "  memory: 2015G\n  cpus: 224\n" in spec.read_text()
    for lost, reserved, expected in (40, 0, []), (32 << 10, 32 << 30, []), (
            63 << 10, 0, [("critical", "memory_low", "host")]):
        put(root, "proc", meminfo=f"MemTotal: {(2015 << 20) - (lost << 10)} kB")
        put(root, "sys/kernel", kexec_crash_size=reserved)
        assert listed(check(root, spec)) == expected
    put(root, "sys/devices/system/cpu", online="0-111")
    assert ("critical", "cpu_missing", "host") in listed(check(root, spec))
    put(root, "sys/devices/system/cpu/smt", control="off")
    assert ("warning", "cpu_missing", "host") in listed(check(root, spec))
    assert listed(check(root)) == []
    put(root, "proc", meminfo="MemTotal: lots")
    assert ("unreadable", "host") in faults(check(root, spec))


@pytest.mark.parametrize("needed, online, smt, severity", [
    (224, "0-111", {"control": "on", "active": 0}, "warning"),
    (224, "0-55,112-167", {"control": "on", "active": 1}, "critical"),
    (224, "0-111", {"control": "notsupported", "active": 0}, "critical"),
    (112, "0-55", {"control": "off", "active": 0}, "critical"),
])
def test_a_lost_core_is_told_from_smt_that_is_off(root, work, needed, online, smt, severity):
    (work / "spec.yaml").write_text(f"host: {{cpus: {needed}}}\n")
    put(root, "sys/devices/system/cpu", online=online, present="0-223")
    put(root, "sys/devices/system/cpu/smt", **smt)
    assert listed(check(root, work / "spec.yaml")) == [(severity, "cpu_missing", "host")]


def test_the_kernel_and_the_clock_are_judged_where_the_spec_asks(root, work):
    spec = work / "spec.yaml"
    spec.write_text("host: {kernel: '5.15.*', clock: true}\n")
    put(root, "ripstop", clock="unsynchronised")
    assert listed(check(root)) == []
    assert [code for _, code, _ in listed(check(root, spec))] == [
        "clock_unsynchronised", "kernel_mismatch"]
    put(root, "proc", uptime="5.00 0.00")
    put(root, "proc/sys/kernel", osrelease="5.15.0-9")
    assert listed(check(root, spec)) == []


def test_a_disks_errors_are_rated_by_what_lies_on_it(agents, root):
    agent = agents(root, SCRATCH)
    log(root, *(MEDIUM.format(name) for name in ["loop0", "sr0", "sdb", "sda"]),
        "EXT4-fs error (device dm-1): ext4_lookup:1: inode #2: comm ls: bad",
        "critical target error, dev nvme0n1, sector 8 op 0x3:(DISCARD) flags 0x0")
    assert settled(agent) == [("warning", "disk_errors", "sda")]
    log(root, MEDIUM.format("nvme0c0n1"))
    event = agent.await_event("finding_raised", subject="nvme0n1", severity="critical")
    assert event["serial"] == "S1" and event["message"].endswith("it holds /scratch")
    agent.restart().cli("clear", "disk_errors")
    assert settled(agent.restart()) == []
    put(root, "sys/fs/ext4/dm-0", errors_count=8)
    put(root, "sys/class/nvme/nvme0", state="dead")
    assert settled(agent) == [("critical", "disk_errors", name) for name in ["dm-0", "nvme0"]]


def test_an_error_stays_critical_while_its_disk_is_unmounted(agents, root):
    agent = agents(root, SCRATCH)
    log(root, MEDIUM.format("nvme0c0n1"))
    agent.await_event("finding_raised", subject="nvme0n1", severity="critical")
    for process in "1", "self":
        put(root, f"proc/{process}", mountinfo="20 1 0:20 / / rw - tmpfs none rw")
    agent.await_event("finding_raised", code="mount_missing")
    assert ("critical", "disk_errors", "nvme0n1") in settled(agent)


def test_a_member_is_critical_only_if_its_array_needs_it(agents, root):
    put(root, "sys/block/md0/slaves", sda="")
    put(root, "sys/block/md0/md", level="raid1", raid_disks=2, degraded=0, sync_action="check")
    for member in "sda", "nvme0n1p1":
        put(root, f"sys/block/md0/md/dev-{member}", state="in_sync")
    agent = agents(root, SCRATCH)
    log(root, MEDIUM.format("sda"))
    member, array = ("warning", "disk_errors", "sda"), ("warning", "disk_errors", "md0")
    assert settled(agent) == [member]
    put(root, "sys/block/md0/md/dev-sda", state="faulty")
    put(root, "sys/block/md0/md", degraded=1, sync_action="idle")
    assert settled(agent) == [array, member]
    put(root, "sys/block/md0/md", sync_action="recover")
    log(root, MEDIUM.format("nvme0n1"))
    last_copy = ("critical", "disk_errors", "nvme0n1")
    assert settled(agent) == [last_copy, member]
    put(root, "sys/block/md0/md", level="raid5", raid_disks=3, degraded=2)
    assert settled(agent) == [last_copy, ("critical", "disk_errors", "sda")]


@pytest.mark.parametrize("line", [
    "md/raid1:md0: sda: unrecoverable I/O read error for block 8",
    "md/raid:md0: read error not correctable (sector 8 on sda).",
])
def test_a_block_that_no_member_can_read_is_critical(agents, root, line):
    agent = agents(root, SCRATCH)
    log(root, "md/raid1:md0: sda: rescheduling sector 8", "md/raid1:md0: active with 2 out of 2")
    assert settled(agent) == []
    log(root, line)
    assert settled(agent) == [("critical", "disk_errors", "md0")]


def test_a_failed_read_ahead_is_a_warning_until_the_read_itself_fails(agents, root):
    line = "I/O error, dev nvme0n1, sector 8 op 0x0:(READ) flags {} phys_seg 1 prio class 2"
    agent = agents(root, SCRATCH)
    log(root, line.format("0x80700"))
    assert settled(agent) == [("warning", "disk_errors", "nvme0n1")]
    log(root, line.format("0x0"), "XFS (dm-0): Metadata CRC error detected at xfs_agf_read_verify")
    assert settled(agent) == [("critical", "disk_errors", name) for name in ["dm-0", "nvme0n1"]]


def test_the_rest_of_a_cut_line_imitates_nothing_and_nvidias_lines_still_count(agents, root):
    log(root, POISON, "NVRM: Xid (PCI:0000:33:00): 79, GPU has fallen off the bus.", flag="c")
    assert [code for _, code, _ in settled(agents(root))] == ["gpu_xid"]


def test_the_first_agent_drains_nothing_for_old_errors_and_a_capture_agrees(agents, root, work):
    log(root, MEDIUM.format("nvme0n1"), POISON, LOCKUP.format(300, "swapper/1:0"), age=DAY)
    edac(root, 5000, 1)
    expected = [("warning", "memory_errors", subject) for subject in ["DIMM A1", "host"]]
    assert settled(agents(root, SCRATCH)) == expected
    log(root, MEDIUM.format("md0"))
    ripstop("capture", "--root", root, work / "capture")
    original, copy = check(root), check(work / "capture")
    assert listed(copy) == listed(original) == [("warning", "disk_errors", "md0"), *expected]
    assert copy["host"] == original["host"]


def test_corrected_errors_go_by_their_rate(agents, root):
    edac(root, 0, 0)
    agent = agents(root)
    assert settled(agent) == []
    edac(root, 1, 0)
    assert settled(agent) == []
    edac(root, 40, 0)
    assert settled(agent) == [("warning", "memory_errors", "DIMM A1")]
    assert agent.metric("ripstop_dimm_errors_total", dimm="DIMM A1", kind="corrected") == 40
    edac(root, 40, 1)
    assert settled(agent) == [("critical", "memory_errors", "DIMM A1")]
    agent.stop()
    put(root, "proc/sys/kernel/random", boot_id="another")
    edac(root, 0, 0)
    assert settled(agent.start()) == []


MCE = "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 4: "
GHES = ["{{1}}[Hardware Error]:  Error 0, type: {}", "{{1}}[Hardware Error]:   section_type: {}"]


def ghes(severity, section):
    return [GHES[0].format(severity), GHES[1].format(section)]


def lockup(thread, *seconds):
    return [LOCKUP.format(time, thread) for time in seconds]


LINES = [
    (None, [MCE + "9c0000000000009f", *ghes("corrected", "memory error")]),
    (None, ghes("fatal", "PCIe error")),
    (None, ["INFO: task kworker/0:1:9 blocked for more than 1200 seconds."]),
    (None, ["Oops: 0000 [#1][77]: segfault at 0", "I/O error, dev [77]: segfault at 0"]),
    ("warning", [MCE + "9c0000000000009f"] * 30),
    ("critical", [MCE + "bc0000000000009f"]),
    ("critical", ghes("recoverable", "memory error")),
    ("critical", [POISON]),
    ("warning", ["Oops: 0002 [#1] PREEMPT SMP NOPTI"]),
    ("warning", ["Oops: Oops: 0002 [#1] PREEMPT SMP NOPTI"]),
    ("warning", ["Internal error: Oops: 0000000096000004 [#1] SMP"]),
    ("warning", ["rcu: INFO: rcu_preempt self-detected stall on CPU"]),
    ("warning", ["NMI watchdog: Watchdog detected hard LOCKUP on cpu 3"]),
    ("warning", lockup("kworker/1:0:9", 22, 48)),
    ("warning", lockup("kworker/1:9]:77", 100, 126)),
    ("warning", lockup("swapper/1:0", 900)),
    ("critical", lockup("kworker/1:0:9", 100, 126)),
]


def test_each_kind_of_line_has_its_severity(agents, root):
    put(root, "proc/2/task/2", children="3 9 770 ")
    agent = agents(root, "repeat: {count: off}\n")
    for severity, lines in LINES:
        log(root, *lines)
        found = settled(agent)
        assert [entry[0] for entry in found] == ([severity] if severity else []), lines
        for _, code, _ in found:
            agent.cli("clear", code)


def test_a_jobs_kill_is_its_users_event_and_no_finding(agents, root):
    agent = agents(root)
    for pid, path in enumerate(["/slurm/job_42", f"/kubepods/pod{POD}", "/user.slice/a/job_42"], 7):
        log(root, f"oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg={path},"
            f"task_memcg={path}/a,task=/job_9/,pid={pid},uid=1000", KILL.format(pid))
    agent.await_event("oom_kill", pid=9)
    assert settled(agent.restart()) == []
    assert [(e["uid"], e.get("job"), e.get("pod")) for e in agent.events("oom_kill")] == [
        (1000, "42", None), (1000, None, POD), (1000, None, None)]
    timeline = json.loads(agent.cli("explain", "--json", "42", status=None).stdout)["timeline"]
    assert [(event["kind"], event["pid"]) for event in timeline] == [("oom_kill", 7)]


def test_a_pods_kill_reaches_its_job_by_the_pid_of_a_watch(agents, root):
    agent = agents(root)
    agent.cli("run", "--period", "1h", "--", sys.executable, "-c",
              "import os; os.kill(os.getpid(), 9)", env={"RIPSTOP_JOB": "train"}, status=None)
    pid = agent.await_event("watch_died", job="train")["pid"]
    log(root, KILL.format(pid + 1), KILL.format(pid))
    agent.await_event("oom_kill", pid=pid)
    timeline = json.loads(agent.cli("explain", "--json", "train", status=None).stdout)["timeline"]
    assert [event["pid"] for event in timeline if event["kind"] == "oom_kill"] == [pid]


def test_fleet_diff_finds_a_lost_dimm_and_not_a_few_megabytes(agents, root, work):
    nodes = []
    for lost in 0, 3, 5, 9, 63 << 10:
        copy = shutil.copytree(root, work / f"node{lost}", symlinks=True)
        put(copy, "proc", meminfo=f"MemTotal: {(2015 << 20) - (lost << 10)} kB")
        put(copy, "proc/sys/kernel", hostname=copy.name)
        nodes.append(agents(copy))
    eventually(lambda: all(node.verdict()["host"]["memory_bytes"] for node in nodes))
    text = ripstop("fleet", "diff", "--nodes", ",".join(node.address for node in nodes),
                   status=None).stdout
    assert re.findall(r"about \d+G", text).count("about 1952G") == 1
    assert set(re.findall(r"about \d+G", text)) == {"about 2016G", "about 1952G"}
