"""ripstop spec import-nhc."""
import fnmatch
import itertools
import json
import re

import pytest

from harness import check, faults, ripstop


@pytest.fixture
def imported(work):
    def run_import(text):
        (work / "nhc.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = ripstop("spec", "import-nhc", work / "nhc.conf")
        (work / "imported.yaml").write_text(done.stdout)
        return done
    return run_import


def spec_for(work, host="gpu001"):
    (work / "root/proc/sys/kernel").mkdir(parents=True, exist_ok=True)
    (work / "root/proc/sys/kernel/hostname").write_text(host + "\n")
    spec = json.loads(ripstop("spec", "show", "--json", "--root", work / "root",
                              work / "imported.yaml").stdout)
    return {key: value for key, value in spec.items() if key != "version"}


def mounts(**more):
    return lambda path, **keys: {"host": {"mounts": {path: keys}}, **more}


MOUNT, SPACE = mounts(), mounts(severity={"disk_full": "critical"})


@pytest.mark.parametrize("line, keys", [
    ("check_fs_mount_rw -f /", MOUNT("/", writable=True)),
    ('check_fs_mount_rw -t "lustre" -F \'/scratch one\' # why',
     MOUNT("/scratch one", type="lustre", writable=True)),
    ("check_fs_mount -tnfs4 /home", MOUNT("/home", type="nfs4")),
    ("check_fs_mount /home '' nfs", MOUNT("/home", type="nfs")),
    ("check_fs_mount /home", MOUNT("/home")),
    ("check_fs_free / 3%", SPACE("/", free="3%")),
    ("check_fs_free / 10GB", SPACE("/", free="10GB")),
    ("check_fs_free / 2048", SPACE("/", free="2048K")),
    ("check_fs_used / 95%", SPACE("/", free="5%")),
    ("check_fs_ifree / 1k", SPACE("/", inodes="1000")),
    ("check_fs_iused / 98%", SPACE("/", inodes="2%")),
    # The spec allows 1% less: 99% of these are 1000m / 1.05, and 1000m - 10m.
    ("check_hw_physmem 1000m 2g 5%", {"host": {"memory": "962M"}}),
    ("check_hw_physmem 1024000 1024000 10MB", {"host": {"memory": "1000M"}}),
    ("check_hw_cpuinfo 2 112 224", {"host": {"cpus": 224}}),
    ("check_hw_ib 400 mlx5_0:1", {"groups": {"ib400": {"ports": ["mlx5_0:1"], "rate": 400}}}),
    ("check_hw_ib 100", {"groups": {"any_ib100": {"count": 1, "rate": 100}}}),
    ("check_file_contents /proc/modules '/^nvidia /' 'lustre *'",
     {"modules": {"nvidia": "loaded", "lustre": "loaded"}}),
    (r"check_cmd_output -t 5 -m '/^gdrdrv\\s/' /sbin/lsmod", {"modules": {"gdrdrv": "loaded"}}),
    ("check_file_test -d /sys/module/ib_core", {"modules": {"ib_core": "loaded"}}),
])
def test_a_check_becomes_keys(imported, work, line, keys):
    assert imported(f" * || {line}\n").stderr == ""
    spec = spec_for(work)
    for mount in spec.get("host", {}).get("mounts", {}).values():
        mount.update({key: str(mount[key]) for key in ("free", "inodes") if key in mount})
    assert spec == keys


@pytest.mark.parametrize("line, why", [
    ("* || check_ps_service -u root sshd", "a spec has no key for it"),
    ("* || export TIMEOUT=15", "a setting of NHC"),
    ("* || check_fs_mount -0 -f /archive", "-0 makes it a note"),
    ("* || check_fs_mount -f relative", "expected a mount point"),
    ("* || check_fs_free /var 5%", "if /var is not a mount point"),
    ("* || check_fs_used / 10g", "limits what is free"),
    ("* || check_hw_mem 40g 40g 5%", "counts swap"),
    ("* || check_hw_physmem lots", "expected a number, saw 'lots'"),
    ("* || check_hw_cpuinfo 2", "counts only sockets"),
    ("* || check_hw_cpuinfo 2 $CORES", "only a shell can work out '$CORES'"),
    ("* || check_fs_mount -f '/a", "quote ' is not closed"),
    ("* || check_file_contents /proc/modules 'mlx5*'", "not one module's whole name"),
    ("* || check_file_contents /proc/modules '!/^nouveau /'", "not one module's whole name"),
    ("!login* || check_hw_ib 400", "cannot express '!login*'"),
    ("/^gpu[0-9]+$/ || check_hw_ib 400", "cannot express '+$'"),
    ("/[a-z][a-z][a-z]/ || check_hw_ib 400", "over 1024 names"),
    ("check_hw_ib 400", "no '||'"),
])
def test_a_line_that_is_not_carried_over_is_listed(imported, work, line, why):
    done = imported(f"# site\n* || check_hw_cpuinfo 1 2 4\n{line}\n")
    assert f"nhc.conf:3: {line}: " in done.stderr and why in done.stderr
    assert re.search(rf"# Line 3: .*{re.escape(why)}.*\n#   {re.escape(line)}\n", done.stdout)
    assert "check-nhc" in done.stderr and "command: [/usr/share/ripstop/checks/" in done.stdout
    assert spec_for(work) == {"host": {"cpus": 4}}


def test_a_check_that_is_carried_over_in_part_says_what_is_missing(imported, work):
    done = imported("* || check_fs_mount_rw -r -s nas:/home -o '*vers=3*' -t nfs -f /home\n")
    assert "without mounting and other actions, the source, the mount options" in done.stderr
    assert spec_for(work) == MOUNT("/home", type="nfs", writable=True)


def test_nothing_in_the_file_is_run(imported, work):
    mark = work / "ran"
    imported(f"* || touch {mark}\n* || check_hw_ib $(touch {mark})\n* || X=`touch {mark}`\n"
             f"* || check_fs_mount -e 'touch {mark}' -f /nowhere\n$(touch {mark}) || true\n")
    assert not mark.exists()


def test_lines_add_up_within_and_across_host_patterns(imported, work):
    done = imported("gpu* || check_fs_free /tmp 5%\ngpu* || check_hw_ib 400 mlx5_0:1\n"
                    "* || check_hw_ib 400 mlx5_9:1\ngpu* || check_hw_ib 400 mlx5_1:1\n"
                    "* || check_fs_mount -f /tmp\ngpu* || check_fs_free /tmp 9%\n")
    assert "nhc.conf:6: " in done.stderr and "already sets 'free'" in done.stderr
    spec = spec_for(work, "gpu001")
    assert [group["ports"] for group in spec["groups"].values()] == [
        ["mlx5_9:1"], ["mlx5_0:1", "mlx5_1:1"]]
    assert spec["host"]["mounts"] == {"/tmp": {"free": "5%"}}
    assert spec_for(work, "login1")["host"]["mounts"] == {"/tmp": {}}


def test_host_patterns_select_what_they_do_in_nhc(imported, work):
    patterns = ["gpu*", "g?u0[1-2]", "/^s(has|gpu)0[19]/", "/u1$/", "/^gpu[0-9]+|^login.*2$/",
                "/a.0/", "{gpu[01-09],shas10}"]
    imported("".join(f"{p} || check_fs_mount -f /{i}\n" for i, p in enumerate(patterns)))

    def selects(pattern, host):
        if pattern[0] == "{":
            return re.fullmatch("gpu0[1-9]|shas10", host)
        if pattern[0] == "/":
            return re.search(pattern[1:-1], host)
        return fnmatch.fnmatchcase(host, pattern)

    for host in map("".join, itertools.product(["gpu", "sgpu", "shas", "login"],
                                               ["", "1", "01", "02", "09", "10", "012"])):
        assert set(spec_for(work, host).get("host", {}).get("mounts", {})) == {
            f"/{i}" for i, pattern in enumerate(patterns) if selects(pattern, host)}, host


CLEAN = "* || check_hw_cpuinfo 2 8 16\n{a[1-2]} || check_fs_mount -t xfs -f /x\n"


@pytest.mark.parametrize("typed", [
    CLEAN.replace("\n", "\r\n"), "\ufeff" + CLEAN, CLEAN.rstrip(), CLEAN.replace(" ", "\t"),
    CLEAN.replace(" ", "\u00a0"), CLEAN.replace(" || ", "||"), CLEAN.replace(" -f", " \\\n -f"),
    CLEAN.replace(" -f", " \\\n -f").replace("\n", "\r\n"), b"# caf\xe9\n" + CLEAN.encode(),
])
def test_a_file_as_people_save_it_gives_the_same_spec(imported, typed):
    assert imported(typed).stdout == imported(CLEAN).stdout


@pytest.mark.parametrize("text, why", [
    (CLEAN.encode("utf-16"), "save it as UTF-8"), (b"groups: {}\n", "expected lines such as"),
    (b"* || " + b"x" * 5000, "nhc.conf:1: past the limit"), (b"#" * (2 << 20), "limit"),
], ids=["utf-16", "a spec", "long line", "large file"])
def test_a_file_that_is_no_nhc_conf_is_refused(work, text, why):
    (work / "nhc.conf").write_bytes(text)
    done = ripstop("spec", "import-nhc", work / "nhc.conf", status=3)
    assert why in done.stderr and not done.stdout


def test_the_imported_spec_passes_a_good_node_and_finds_a_bad_port(imported, work, node):
    imported("* || check_hw_ib 400\n" +
             "".join(f"gpu* || check_hw_ib 400 mlx5_{i}:1\n" for i in range(8)))
    assert check(node.root, work / "imported.yaml")["verdict"] == "fit"
    node.inject("slow-cable", "mlx5_4")
    report = check(node.root, work / "imported.yaml")
    assert report["verdict"] == "unfit" and ("rate_low", "mlx5_4:1") in faults(report)
