"""Mounts on a simulated node, whose probes are answered from files. The guest has real ones."""
import json
from urllib.parse import quote

import pytest
from harness import check, eventually, faults, ripstop
from harness.fleets import fleet, names

ROOT = "1 0 259:2 / / rw - ext4 /dev/nvme0n1p2 rw"
SCRATCH = "2 1 0:52 / /scratch rw shared:9 - nfs4 files:/scratch rw,vers=4.2"
HALF_FULL = {"id": 2, "bytes": 1 << 40, "free_bytes": 1 << 39, "inodes": 1000, "free_inodes": 500}
EPERM, EIO, ENOSPC, EROFS, ESTALE = 1, 5, 28, 30, 116


def replace(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("draft").write_text(text)
    path.with_name("draft").rename(path)


def list_mounts(node, *lines):
    replace(node / "proc/1/mountinfo", "".join(f"{line}\n" for line in (ROOT, *lines)))


def answer(node, hangs=False, **values):
    last = ([("timed-out", "no answer within 4s")] if hangs
            else [("part", json.dumps({**HALF_FULL, **values})), ("done", "")])
    replace(node / f"ripstop/helpers/mounts/{quote('/scratch@2', safe='')}.answer",
            "".join(f"{kind} {len(text)}\n{text}\n" for kind, text in [("part", "{}"), *last]))


def spec(name="/scratch", **needs):
    return json.dumps({"host": {"mounts": {name: {"every": "1s", **needs}}}})


def judge(node, work, text):
    replace(work / "mounts.yaml", text)
    return check(node, work / "mounts.yaml")


@pytest.mark.parametrize("needs, values, code", [
    ({"type": "nfs", "writable": True, "free": "50%", "inodes": 500}, {"write_error": 0}, None),
    ({"type": ["lustre", "gpfs"]}, {}, "mount_missing"),
    ({}, {"hangs": True}, "mount_unresponsive"),
    ({}, {"error": ESTALE}, "mount_unresponsive"),
    ({}, {"id": 7}, "unreadable"),
    ({"writable": True}, {"write_error": EROFS}, "mount_read_only"),
    ({"writable": True}, {"write_error": EIO}, "mount_read_only"),
    ({"writable": True}, {"write_error": EPERM}, None),
    ({"writable": True}, {"write_error": ENOSPC}, None),
    ({"free": "513G"}, {}, "disk_full"),
    ({"free": "1%"}, {"bytes": 0, "free_bytes": 0}, "unreadable"),
    ({"inodes": "51%"}, {}, "disk_full"),
    ({"inodes": "51%"}, {"inodes": 0, "free_inodes": 0}, None),
])
def test_an_answer_is_judged_and_a_capture_says_the_same(node, work, needs, values, code):
    list_mounts(node, SCRATCH)
    answer(node, **values)
    report = judge(node, work, spec(**needs))
    assert faults(report) == ([(code, "/scratch")] if code else [])
    assert (report["verdict"] == "unfit") == str(code).startswith("mount_")
    ripstop("capture", "--root", node, "--spec", work / "mounts.yaml", work / "capture")
    assert check(work / "capture", work / "mounts.yaml")["mounts"] == report["mounts"]


def test_only_the_spec_makes_a_mount_matter_or_a_full_disk_critical(node, work):
    list_mounts(node, SCRATCH)
    answer(node, free_bytes=0)
    assert check(node)["verdict"] == "fit"
    raised = "host: {mounts: {/scratch: {free: 1%}}}\nseverity: {disk_full: critical}"
    assert judge(node, work, raised)["verdict"] == "unfit"


def test_an_agent_keeps_a_finding_while_the_mount_hangs_and_clears_both(agents, node):
    list_mounts(node, SCRATCH)
    answer(node, free_bytes=0)
    agent = agents(node, spec(free="5%"))
    agent.await_verdict("degraded", [("disk_full", "/scratch")])
    assert agent.metric("ripstop_mount_free_bytes", mountpoint="/scratch") == 0
    answer(node, hangs=True)
    report = agent.await_verdict(
        "unfit", [("mount_unresponsive", "/scratch"), ("disk_full", "/scratch")])
    assert "nfs4, from files:/scratch" in report["findings"][0]["message"]
    answer(node)
    agent.await_verdict("fit")


def test_learn_leaves_out_what_comes_and_goes(node, work):
    list_mounts(node, SCRATCH,
                r"3 1 8:1 / /a\040b\012é\377* ro - xfs /dev/sda1 rw",
                "4 1 0:41 / /home rw - autofs auto.home rw",
                "5 4 0:53 / /home/alice rw - nfs4 files:/alice rw",
                "6 2 0:54 / /scratch/inner rw - nfs4 files:/scratch/inner rw",
                "7 1 7:0 / /mnt/image rw - ext4 /dev/loop0 rw",
                "8 1 8:2 / /var/lib/kubelet/pods/1/volume rw - ext4 /dev/sdb rw",
                "9 1 259:2 /jobs/7 /job rw - ext4 /dev/nvme0n1p2 rw")
    report = judge(node, work, ripstop("spec", "learn", "--root", node).stdout)
    assert [mount["path"] for mount in report["mounts"]] == ["/", "/scratch", r"/a b\012é\377*"]
    assert report["verdict"] == "fit"
    list_mounts(node, SCRATCH.replace("rw,vers", "ro,vers"))
    assert faults(check(node, work / "mounts.yaml")) == [
        ("mount_missing", r"/a b\012é\377*"), ("mount_read_only", "/scratch")]


def test_a_mount_is_found_after_10000_others(node, work):
    list_mounts(node, *(f"{n} 1 0:9 / /run/pods/{n} rw - tmpfs shm rw" for n in range(9, 10009)),
                SCRATCH)
    assert judge(node, work, spec(type="nfs4"))["verdict"] == "fit"


def test_fleet_diff_compares_mounts(agents, node, small):
    list_mounts(node, SCRATCH)
    list_mounts(small, SCRATCH.replace("nfs4", "lustre"))
    peers = [agents(node), agents(small)]
    eventually(lambda: all(peer.get("/v1/ports")["mounts"] for peer in peers))
    assert "lustre" in fleet("diff", "--nodes", names(peers), status=None).stdout


@pytest.mark.parametrize("mounts, message", [
    ("{scratch: mounted}", "an absolute path"),
    ("{/a: mounted, /a/: mounted}", "repeats the mount /a"),
    ("{/scratch/*: mounted}", "saw a pattern"),
    ("{/a: {free: 5}}", "a percentage such as 5%"),
    ("{/a: lustre}", "expected 'mounted'"),
    (f"{{/{'a' * 95}: mounted}}", "up to 95 bytes"),
])
def test_a_mistake_in_the_spec_is_named(node, work, mounts, message):
    assert message in judge(node, work, f"host: {{mounts: {mounts}}}")["reason"]


def test_a_layer_of_mounts_is_not_a_spec_for_a_node_that_no_document_matches(node):
    node.install_spec("match: {host: another}\ngpus: {count: 8}\n")
    replace(node / "etc/ripstop/spec.d/mounts.yaml", spec("/"))
    assert "no document matches" in check(node)["reason"]
