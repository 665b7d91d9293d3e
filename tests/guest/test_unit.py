"""The shipped units, unchanged, under a real systemd."""
import json
import os
import re
import select
import shutil
import struct
import urllib.request
from pathlib import Path

import pytest
from harness import RELEASE, Process, check, eventually, run, script
from harness.nvml import StandIn

UNITS = Path("/run/units")
ETC = Path("/etc/ripstop")
LOG = Path("/run/units.log")
ENV = {"RIPSTOP_SOCKET": "/run/ripstop/socket"}
PATIENCE = 300
FUSE_LOOKUP, FUSE_OPEN, FUSE_STATFS, FUSE_FLUSH = 1, 14, 17, 25
# What NHC does with its stock settings. Each line fails in the agent's sandbox.
LIKE_NHC = """set -e
echo ran >>/var/log/nhc.log
grep -Eq '^[^ ]+ / [^ ]+ rw,' /proc/mounts
test -e /tmp/of-the-host
test -w "$HOME"
unshare --mount true"""


def install_units():
    UNITS.mkdir()
    for unit in (RELEASE / "deploy").glob("ripstop*.s*"):
        shutil.copy(unit, UNITS)
        for program in re.findall(r"^ExecStart=(\S+)", unit.read_text(), re.MULTILINE):
            Path(program).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(RELEASE / Path(program).name, program)
    (UNITS / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
    (UNITS / "service.d").mkdir()
    (UNITS / "service.d/log.conf").write_text(f"[Service]\nStandardError=append:{LOG}\n")


@pytest.fixture(scope="module")
def inside():
    """Runs a command where systemd is process 1, and knows no unit but ours."""
    for folder in ("/var/lib", "/var/log", "/var/tmp"):
        run("mount", "-t", "tmpfs", "scratch", folder)
    shutil.rmtree(ETC, ignore_errors=True)
    ETC.mkdir()
    Path("/tmp/of-the-host").touch()
    install_units()
    init = Process(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                    "/lib/systemd/systemd", "--unit=sysinit.target"], LOG,
                   {"container": "test", "SYSTEMD_UNIT_PATH": str(UNITS),
                    "SYSTEMD_GENERATOR_PATH": "/nonexistent"})

    def enter(*argv, **options):
        child = Path(f"/proc/{init.pid}/task/{init.pid}/children").read_text().strip()
        return run("nsenter", "--all", "--target", child, *argv, timeout=PATIENCE, **options)

    eventually(lambda: enter("systemctl", "is-active", "sysinit.target"), PATIENCE, every=1)
    yield enter
    init.kill()


@pytest.fixture
def systemctl(inside):
    yield lambda *argv, **options: inside("systemctl", *argv, **options).stdout.strip()
    inside("systemctl", "stop", "ripstopd", "ripstop-lease")
    print(LOG.read_text(errors="replace"))
    shutil.rmtree("/var/lib/ripstop", ignore_errors=True)
    (ETC / "ripstopd.yaml").unlink(missing_ok=True)


def status():
    return json.loads(run(RELEASE / "ripstop", "status", "--json", env=ENV, status=None).stdout)


def configure(path=ETC / "ripstopd.yaml", timeouts=None, **programs):
    """Makes a check of each piece of shell."""
    path.write_text(json.dumps({"checks": [
        {"name": name, "command": [script(f"/var/lib/{name}", body)], "every": "1h",
         "timeout": (timeouts or {}).get(name, "5m")} for name, body in programs.items()]}))


def await_reports(count):
    def reports():
        found = {finding["subject"]: (finding["severity"], finding["message"])
                 for finding in status()["findings"] if finding["code"] == "reported"}
        return len(found) == count and found

    return eventually(reports, PATIENCE, every=1)


def sleepers():
    return run("pgrep", "--full", "^sleep 12345", status=None).stdout.split()


def test_the_agent_reads_all_that_root_can_and_keeps_its_state(systemctl):
    systemctl("start", "ripstopd")
    seen, as_root = status(), check("/")
    assert (seen["needs_root"], seen["notes"]) == (False, [])
    assert [sorted(port["counters"]) for port in seen["ports"]] == [
        sorted(port["counters"]) for port in as_root["ports"]]
    assert seen["ports"][0]["resources"] == as_root["ports"][0]["resources"]
    assert seen["stack"] == as_root["stack"]

    run(RELEASE / "ripstop", "report", "test", "--severity", "critical", "--message", "m", env=ENV)
    systemctl("restart", "ripstopd")
    assert status()["verdict"] == "unfit"
    assert systemctl("show", "--value", "-p", "StatusText", "ripstopd") == "The node is unfit"
    systemctl("stop", "ripstopd")
    assert systemctl("show", "--value", "-p", "Result", "ripstopd") == "success"


def test_the_agent_probes_in_its_sandbox(systemctl):
    systemctl("start", "ripstopd")
    report = json.loads(run("curl", "-sS", "--unix-socket", ENV["RIPSTOP_SOCKET"], "--json",
                            '{"timeout": "5m"}', "http://localhost/v1/probe",
                            timeout=PATIENCE).stdout)
    assert [port["result"] for port in report["ports"]] == ["passed", "passed"], report


def test_checks_see_the_host_and_leave_nothing_while_the_agent_keeps_its_sandbox(systemctl, inside):
    configure(nhc=f"{LIKE_NHC}\nsetsid sleep 12345 &\necho 'all seen | time=1'; exit 2",
              slow="setsid sleep 12345 &\nsleep 12345", timeouts={"slow": "2s"})
    systemctl("start", "ripstopd")
    reports = await_reports(2)
    assert reports["nhc"][0] == "critical" and reports["nhc"][1].endswith("all seen")
    assert reports["slow"][0] == "warning" and "did not end within 2s" in reports["slow"][1]
    assert Path("/var/log/nhc.log").read_text() == "ran\n"
    eventually(lambda: not sleepers(), PATIENCE, every=1)

    agent = systemctl("show", "--value", "-p", "MainPID", "ripstopd")
    assert "Seccomp:\t2" in inside("cat", f"/proc/{agent}/status").stdout
    assert inside("findmnt", "--task", agent, "-no", "VFS-OPTIONS", "/").stdout.startswith("ro")
    assert Path("/run/ripstopd-checks.socket").stat().st_mode & 0o777 == 0o600


def test_a_running_check_ends_with_the_agent(systemctl):
    configure(slow="sleep 12345")
    systemctl("start", "ripstopd")
    eventually(sleepers, PATIENCE, every=1)
    systemctl("stop", "ripstopd")
    eventually(lambda: not sleepers(), PATIENCE, every=1)
    assert "ripstop" not in systemctl("list-units", "--failed")


def test_an_agent_with_another_config_file_runs_its_checks_itself(systemctl):
    configure(ETC / "other.yaml", where="test -w /var/log || echo in the sandbox; exit 1")
    program = re.search(r"^ExecStart=(\S+)", (UNITS / "ripstopd.service").read_text(), re.M)[1]
    drop_in = UNITS / "ripstopd.service.d"
    drop_in.mkdir()
    (drop_in / "config.conf").write_text(
        f"[Service]\nExecStart=\nExecStart={program} --config {ETC}/other.yaml\n")
    systemctl("daemon-reload")
    systemctl("start", "ripstopd")
    shutil.rmtree(drop_in)
    systemctl("daemon-reload")
    assert await_reports(1)["where"][1].endswith("in the sandbox")
    assert "check programs run inside the agent's sandbox" in LOG.read_text()


@pytest.fixture
def fuse(inside):
    """The device of a FUSE mount on /mnt. A request that is read from it is never answered."""
    run("modprobe", "fuse")
    with open("/dev/fuse", "r+b", buffering=0) as device:
        inside("mount", "-i", "-t", "fuse", "-o",
               f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0", "hung", "/mnt",
               pass_fds=[device.fileno()])
        init_id = device.read(1 << 20)[8:16]
        device.write(struct.pack("=Ii8sII56x", 80, 0, init_id, 7, 31))
        os.set_blocking(device.fileno(), False)
        yield device
    inside("umount", "--lazy", "/mnt")


def serve_until(fuse, last):
    """Lets any name be opened as a file, and takes the request `last` without answering it."""
    replies = {FUSE_LOOKUP: struct.pack("=Q32xQ52xII20x", 2, 2, 0o100644, 1), FUSE_OPEN: bytes(16)}
    while True:
        request = eventually(lambda: fuse.read(1 << 20), PATIENCE)
        kind, unique = struct.unpack_from("=4xIQ", request)
        if kind == last:
            return
        fuse.write(struct.pack("=IiQ", 16 + len(replies[kind]), 0, unique) + replies[kind])


def test_the_unit_restarts_while_a_slurm_command_hangs_in_exec(fuse, systemctl):
    """Until its exec ends, that process holds the agent's socket and its lock on the state."""
    (ETC / "ripstopd.yaml").write_text(json.dumps(
        {"slurm": {"drain": True, "node": "n1", "bin": "/mnt", "conf": "/dev/null"}}))
    systemctl("start", "ripstopd")
    assert select.select([fuse], [], [], PATIENCE)[0]
    systemctl("restart", "ripstopd")
    assert status()["verdict"]
    systemctl("stop", "ripstopd")
    assert systemctl("show", "--value", "-p", "Result", "ripstopd") == "success"
    eventually(lambda: not run("pgrep", "-x", "ripstopd", status=None).stdout, PATIENCE, every=1)


@pytest.mark.parametrize("call, hangs_at", [("/mnt\tstatvfs", FUSE_STATFS),
                                            ("/mnt/file\topen", FUSE_FLUSH)], ids=["call", "exit"])
def test_the_unit_restarts_beside_a_helper_that_survives_sigkill(fuse, systemctl, call, hangs_at):
    def helpers():
        return run("pgrep", "-x", "ripstop-helper", status=None).stdout.split()

    programs, drop_in = Path("/run/with-helpers"), UNITS / "ripstopd.service.d"
    answers = Path("/run/ripstop/answers")
    programs.mkdir()
    for name in ("ripstop", "ripstopd"):
        shutil.copy(RELEASE / f"tests/{name}_with_helpers", programs / name)
    Path("/calls").write_text(f"5000\n{call}\n")
    drop_in.mkdir()
    (drop_in / "helpers.conf").write_text(
        f"[Service]\nExecStart=\nExecStart={programs}/ripstopd\nTimeoutStopSec=infinity\n"
        f"Environment=ANSWERS={answers}\n")
    try:
        systemctl("daemon-reload")
        systemctl("start", "--no-block", "ripstopd")
        serve_until(fuse, hangs_at)
        eventually(lambda: status()["abandoned_helpers"] == 1, PATIENCE, every=1)
        stuck = helpers()
        systemctl("stop", "ripstopd")
        answers.unlink()
        systemctl("start", "ripstopd")
        assert '"stuck"' in eventually(answers.read_text, PATIENCE)
        assert len(stuck) == 1 and helpers() == stuck and status()["abandoned_helpers"] == 1
        fuse.close()
        eventually(lambda: status()["abandoned_helpers"] == 0, PATIENCE, every=1)
    finally:
        shutil.rmtree(programs)
        shutil.rmtree(drop_in)
        systemctl("daemon-reload")


def test_the_lease_service_shares_its_store_and_reaches_the_partitions_file(systemctl, inside):
    def lease(*argv):
        return inside("setpriv", "--reuid=slurm", "--regid=slurm", "--clear-groups", program,
                      *argv).stdout

    def metrics():
        with urllib.request.urlopen("http://127.0.0.1:19316/metrics", timeout=60) as reply:
            return reply.read().decode()

    program = re.search(r"^ExecStart=(\S+)", (UNITS / "ripstop-lease.service").read_text(), re.M)[1]
    partitions, rules = Path("/etc/opensm/partitions.conf"), "Default=0x7fff : ALL=limited ;\n"
    partitions.parent.mkdir(exist_ok=True)
    partitions.write_text(rules)
    run("chown", "-R", "slurm:", partitions.parent)
    (ETC / "guids").write_text("n1 0x0002c90300001231\n")
    (ETC / "lease.yaml").write_text(json.dumps({
        "store": "/var/lib/ripstop-lease/leases.db", "renew_every": "1s",
        "pool": {"kind": "pkey", "range": "0x0100-0x0103"},
        "opensm": {"partitions": str(partitions), "guids": f"{ETC}/guids", "reload": ["true"]}}))
    systemctl("start", "ripstop-lease")
    assert "ripstop_lease_" in eventually(metrics, PATIENCE, every=1)
    lease("acquire", "train", "--nodes", "n1")
    programmed = partitions.read_text()
    assert "0x0100" in programmed

    partitions.write_text(rules)
    systemctl("restart", "ripstop-lease")
    eventually(lambda: partitions.read_text() == programmed, PATIENCE, every=1)
    systemctl("stop", "ripstop-lease")
    assert systemctl("show", "--value", "-p", "Result", "ripstop-lease") == "success"


@pytest.fixture
def gpus():
    """The stand-in under the name of NVIDIA's library, in /run/nvml."""
    gpus = StandIn("/run/gpus", {"0000:19:00.0": {"uuid": "GPU-1"}}, build=RELEASE)
    gpus.set(None, device="/dev/standinctl", log=gpus.log)
    Path("/run/nvml").mkdir(exist_ok=True)
    shutil.copy(gpus.env["RIPSTOP_NVML_LIBRARY"], "/run/nvml/libnvidia-ml.so.1")
    return gpus


def test_nvml_makes_its_devices_in_the_sandbox_and_is_not_asked_at_each_sweep(systemctl, gpus):
    (ETC / "ripstopd.yaml").write_text("intervals: {counters: 200ms}")
    systemctl("set-environment", "RIPSTOP_NVML_LIBRARY=/run/nvml/libnvidia-ml.so.1",
              f"RIPSTOP_NVML_STANDIN={gpus.path}")
    gpus.set(None, log="/run/ripstop/calls")
    systemctl("start", "ripstopd")
    systemctl("unset-environment", *gpus.env)
    eventually(lambda: [gpu["uuid"] for gpu in status()["gpus"]] == ["GPU-1"], PATIENCE, every=1)
    goal = status()["sweeps"]["counters"] + 20
    eventually(lambda: status()["sweeps"]["counters"] >= goal, PATIENCE, every=1)
    assert 0 < Path("/run/ripstop/calls").read_text().count("nvmlInit") < 10


def test_nvml_is_loaded_only_if_a_gpu_has_its_driver_and_need_not_be_installed(gpus):
    by_name = {"RIPSTOP_NVML_LIBRARY": "", "LD_LIBRARY_PATH": "/run/nvml"}

    def seen(env):
        report = json.loads(run(RELEASE / "ripstop", "check", "--json", "--timeout", "2m",
                                env={**gpus.env, **env}, status=None).stdout)
        return len(report["gpus"]), "NVML" in json.dumps([report["findings"], report.get("reason")])

    assert seen(by_name) == (0, False) and gpus.calls() == []
    run("mount", "-t", "tmpfs", "drivers", "/sys/bus/pci/drivers")
    try:
        Path("/sys/bus/pci/drivers/nvidia/0000:19:00.0").mkdir(parents=True)
        assert seen({"RIPSTOP_NVML_LIBRARY": ""}) == (0, False)
        assert seen(by_name) == (1, False)
    finally:
        run("umount", "/sys/bus/pci/drivers")
