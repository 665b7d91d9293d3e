"""The reader of GPUs, against a library that hangs, crashes, lacks symbols and talks nonsense."""
import json
from pathlib import Path

import pytest
from harness import BUILD, check, eventually, faults, ripstop
from harness.agent import preload
from harness.nvml import StandIn

SHORT_DEADLINE = {"read_timeout": "1s"}
ASKING = "gpus: {ecc: true}\n"


@pytest.fixture
def gpus(node):
    gpus = StandIn.beside(node)
    gpus.set(None, log=gpus.log)
    yield gpus
    gpus.path.unlink()  # which ends every hang


def states(report):
    return {gpu["pci"]: gpu["state"] for gpu in report["gpus"] if gpu["state"] != "answered"}


def message(report, subject):
    return "".join(f["message"] for f in report["findings"] if f["subject"] == subject)


def helpers(gpus):
    """The processes that have loaded the library, and still exist."""
    return {pid for pid, _ in gpus.calls() if Path(f"/proc/{pid}").exists()}


def test_one_helper_reads_all_gpus_and_lets_go_of_nvml(node, gpus):
    report = gpus.check(node)
    assert (report["verdict"], len(report["gpus"]), states(report)) == ("fit", 8, {})
    pids, functions = zip(*gpus.calls())
    assert (len(set(pids)), functions[0], functions[-1]) == (1, "nvmlInit_v2", "nvmlShutdown")
    assert helpers(gpus) == set()


@pytest.mark.parametrize("name, fault, state, code", [
    ("calls", "error 15", "lost", "gpu_missing"),
    ("temperature", "error 15", "lost", "gpu_missing"),
    ("calls", "error 16", "failed", "gpu_needs_reset"),
    ("calls", "error 999", "failed", "unreadable"),
    ("calls", "crash", "failed", "unreadable"),
    ("nvlink_state", "crash", "failed", "unreadable"),
    ("calls", "hang", "timed_out", "unreadable"),
    ("power", "hang", "timed_out", "unreadable")])
def test_one_gpus_trouble_costs_no_other_its_reading(work, node, gpus, name, fault, state, code):
    sick, other = gpus.addresses[2], gpus.addresses[6]
    gpus.set(sick, **{name: fault})
    gpus.set(other, remap_failed=1)
    timeout = ["--timeout", "2s" if fault == "hang" else "1m"]
    ripstop("capture", "--root", node, *timeout, work / "capture", env=gpus.env)
    report = check(work / "capture")  # which has no library
    assert (len(report["gpus"]), states(report)) == (8, {sick: state})
    assert set(faults(report)) == {(code, sick), ("gpu_remap", other)}


def test_a_gpu_that_hangs_with_the_librarys_lock_is_unresponsive_alone(node, gpus, agents):
    sick, other = gpus.addresses[0], gpus.addresses[6]
    agent = agents(node, node.spec, SHORT_DEADLINE, gpus.env)
    eventually(lambda: len(agent.verdict()["gpus"]) == 8)
    gpus.set(None, lock="on")
    gpus.set(sick, calls="hang")
    gpus.set(other, remap_pending=1)
    report = agent.await_verdict("unfit", [("device_unresponsive", sick), ("gpu_remap", other)])
    assert report["gpus"][0]["uuid"] == gpus.sections[sick]["uuid"]
    gpus.set(sick, calls=None)
    agent.await_verdict("degraded", [("gpu_remap", other)])
    eventually(lambda: gpus.log.unlink() or gpus.await_readings(2) or
               "nvmlDeviceGetHandleByPciBusId_v2" not in dict(map(reversed, gpus.calls())))


@pytest.mark.parametrize("name", ["init", "calls"])
def test_stuck_helpers_blame_no_gpu_do_not_pile_up_and_delay_no_link(node, gpus, agents, name):
    agent = agents(node, node.spec, SHORT_DEADLINE, {**gpus.env, **preload("unkillable")})
    eventually(lambda: len(agent.verdict()["gpus"]) == 8)
    gpus.set(None, **{name: "hang"})
    eventually(lambda: "is still stuck" in message(agent.verdict(), "gpu"))
    stuck = helpers(gpus)
    node.inject("link-down", "mlx5_0")
    agent.await_sweeps(5)
    assert [fault for fault in agent.await_verdict("unfit")["findings"]
            if fault["code"] not in ("link_down", "unreadable")] == []
    assert helpers(gpus) == stuck and len(stuck) <= (1 if name == "init" else 9)
    gpus.set(None, **{name: None})
    agent.await_verdict("unfit", [("link_down", "mlx5_0:1")])


@pytest.mark.parametrize("name", ["init", "calls"])
def test_check_gives_its_report_when_every_call_hangs(node, gpus, name):
    node.install_spec()
    node.inject("link-down", "mlx5_0")
    gpus.set(None, **{name: "hang"})
    report = gpus.check(node, "--timeout", "2s")
    assert ("link_down", "mlx5_0:1") in faults(report)
    assert {code for code, _ in faults(report)} <= {"link_down", "unreadable"}


@pytest.mark.parametrize("values, words", [
    ({"init": "error 18"}, "Driver/library version mismatch"),
    ({"init": "error 999"}, "Unknown Error"),
    ({"init": "crash"}, "signal 11"),
    ({"lacks": "nvmlInit_v2"}, "Function Not Found"),
    ({"count": 4_000_000_000}, "the limit is 64")])
def test_a_failed_start_is_a_note_unless_the_spec_asks(work, node, gpus, values, words):
    gpus.set(None, **values)
    report = gpus.check(node)
    assert (report["verdict"], report["gpus"]) == ("fit", []) and words in report["reason"]
    (work / "spec").write_text(ASKING)
    report = gpus.check(node, "--spec", work / "spec")
    assert faults(report) == [("unreadable", "gpu")] and words in message(report, "gpu")


def test_a_library_that_is_named_must_exist(node, gpus):
    report = gpus.check(node, env={"RIPSTOP_NVML_LIBRARY": "/nonexistent/nvml.so"})
    assert "RIPSTOP_NVML_LIBRARY: /nonexistent/nvml.so" in report["reason"]


def test_without_the_variable_a_simulated_node_has_no_library(work, node, gpus):
    (work / "libnvidia-ml.so.1").symlink_to(gpus.env["RIPSTOP_NVML_LIBRARY"])
    report = gpus.check(node, env={"RIPSTOP_NVML_LIBRARY": "", "LD_LIBRARY_PATH": str(work)})
    assert (report["verdict"], report["gpus"], gpus.calls()) == ("fit", [], [])
    assert not report.get("reason")


def test_a_start_that_is_slower_than_the_deadline_gets_more_time(node, gpus, agents):
    gpus.set(None, init="sleep 1200")
    agent = agents(node, node.spec, SHORT_DEADLINE, gpus.env)
    eventually(lambda: len(agent.verdict()["gpus"]) == 8)
    assert agent.await_verdict("fit") and agent.events("finding_raised") == []


def test_without_persistence_sweeps_repeat_one_reading(node, gpus, agents):
    gpus.set(None, persistence=0)
    agent = agents(node, env=gpus.env)
    eventually(lambda: len(agent.verdict()["gpus"]) == 8)
    before = gpus.calls()
    agent.await_sweeps(5)
    assert gpus.calls() == before and len(agent.verdict()["gpus"]) == 8


def test_maintenance_leaves_nvml_alone_and_keeps_the_findings(node, gpus, agents):
    bad = gpus.addresses[2]
    gpus.set(None, persistence=0)  # so that a reading after the maintenance is not due anyway
    gpus.set(bad, ecc_uncorrected=1)
    agent = agents(node, node.spec, env=gpus.env)
    agent.await_verdict("unfit", [("gpu_ecc", bad)])
    agent.cli("maintenance", "--for", "1h")
    gpus.set(bad, ecc_uncorrected=0)
    eventually(lambda: agent.verdict().get("reason") == "gpu is not read during maintenance")
    assert faults(agent.verdict()) == [("gpu_ecc", bad)]
    agent.cli("maintenance", "--end")
    agent.await_verdict("fit")

    agent.cli("maintenance", "--for", "1h")
    before = gpus.calls()
    gpus.set(bad, remap_failed=1)
    agent.restart().await_sweeps(3)
    assert gpus.calls() == before and not agent.verdict().get("gpus")
    agent.cli("maintenance", "--end")
    agent.await_verdict("unfit", [("gpu_remap", bad)])


@pytest.mark.parametrize("reader", ["agent", "check"])
def test_maintenance_returns_only_when_nvml_is_closed(node, gpus, agents, background, reader):
    gpus.set(None, shutdown="hang")
    agent = agents(node, node.spec, {"read_timeout": "5m"}, gpus.env if reader == "agent" else {})
    beside = {"RIPSTOP_SOCKET": str(agent.socket)}
    if reader == "check":
        background(BUILD / "ripstop", "check", "--root", node, "--timeout", "5m",
                   env={**gpus.env, **beside})
    eventually(lambda: any(call[-1] == "nvmlShutdown" for call in gpus.calls()))
    command = background(BUILD / "ripstop", "maintenance", "--for", "1h", env=beside).popen
    eventually(lambda: agent.status()["maintenance"])
    agent.await_sweeps(5)
    assert command.poll() is None
    gpus.set(None, shutdown=None)
    assert command.wait(60) == 0 and helpers(gpus) == set()
    before = gpus.calls()
    agent.await_sweeps(3)
    assert gpus.calls() == before
    assert agent.cli("maintenance", "--for", "1h").stderr == ""


def test_maintenance_warns_of_a_helper_that_is_stuck_in_nvml(node, gpus, agents):
    gpus.set(None, init="hang")
    agent = agents(node, node.spec, SHORT_DEADLINE, {**gpus.env, **preload("unkillable")})
    eventually(lambda: helpers(gpus))
    assert "still has NVML open" in agent.cli("maintenance", "--for", "1h").stderr
    gpus.set(None, init=None)
    eventually(lambda: agent.cli("maintenance", "--for", "1h").stderr == "")


def test_a_maintenance_between_two_sweeps_is_followed_by_a_reading(node, gpus, agents):
    bad = gpus.addresses[2]
    gpus.set(bad, ecc_uncorrected=1)
    agent = agents(node, node.spec, {"intervals": {"counters": "1h"}, "read_timeout": "5m"},
                   gpus.env)
    agent.await_verdict("unfit", [("gpu_ecc", bad)])
    agent.cli("maintenance", "--for", "1h")
    gpus.set(bad, ecc_uncorrected=0)
    agent.cli("maintenance", "--end")
    agent.await_verdict("fit")


@pytest.mark.parametrize("argv", ["env --policy jobs.yaml", "spec show", "probe"])
def test_commands_that_need_no_gpu_leave_nvml_alone(work, node, gpus, argv):
    node.install_spec()
    (work / "jobs.yaml").write_text('env: [{set: {HCA: "${ports.compute}"}}]')
    done = ripstop(*argv.split(), "--root", node, cwd=work, env=gpus.env, status=None)
    assert "mlx5_" in done.stdout and gpus.calls() == []


def test_a_gpu_that_a_cgroup_hides_is_no_fault(node, gpus):
    gpus.set(gpus.addresses[1], calls="error 4")
    report = gpus.check(node)
    assert (report["verdict"], len(report["gpus"])) == ("fit", 7)


def test_a_gpu_that_cannot_be_named_is_not_passed_as_healthy(small, gpus):
    gpus.set(gpus.addresses[1], pci="unterminated")
    assert faults(gpus.check(small)) == [("unreadable", "gpus")]


def test_an_old_driver_is_asked_by_its_older_calls(work, node, gpus):
    gpus.set(None, nvlink_state=None, nvlink_replay=None, nvlink_recovery=None, nvlink_crc=None,
             old_nvlink_state=1, old_nvlink_crc="0 7 0", recovery_action=None,
             lacks="nvmlDeviceGetCurrentClocksEventReasons nvmlDeviceGetGpuFabricInfoV "
                   "nvmlDeviceGetMarginTemperature nvmlDeviceGetSramEccErrorStatus")
    gpus.set(gpus.addresses[4], clock_reasons=0x88)
    ripstop("capture", "--root", node, work / "capture", env=gpus.env)
    report = check(work / "capture")
    assert faults(report) == [("gpu_throttled", gpus.addresses[4])]
    expected = {"nvlinks_up": 18, "fabric_state": "completed", "temperature_margin": None,
                "error": None}
    assert {name: report["gpus"][0][name] for name in expected} == expected
    assert "\nnvlink_crc 0 7 0 " in (work / "capture/ripstop/helpers/gpu/all.answer").read_text()


def test_the_fabric_is_read_through_the_older_struct(node, gpus):
    gpus.set(gpus.addresses[4], fabric_version=2, fabric_health=0x9a)
    assert faults(gpus.check(node)) == [("gpu_fabric", gpus.addresses[4])]


def test_absurd_values_and_unterminated_names_are_unknown(node, gpus):
    absurd = {"temperature": 65535, "temperature_margin": -100000, "remap_failed": 77,
              "ecc_uncorrected": 2**64 - 1, "ecc_corrected": 2**32 - 1, "recovery_action": 99,
              "nvlink_count": 100000, "utilization": 101, "fabric_state": 200,
              "model": "unterminated", "uuid": "unterminated", "serial": "\x1b[2J"}
    gpus.set(gpus.addresses[0], clock_reasons=2**64 - 1, **absurd)
    gpus.set(None, driver="unterminated")
    report = gpus.check(node)
    assert faults(report) == []
    assert {report["gpus"][0][name] for name in (*absurd, "driver", "slowdowns")} == {None}


def test_a_truncated_answer_is_unknown(work, node, gpus):
    gpus.set(None, ecc_uncorrected=10)
    ripstop("capture", "--root", node, work / "capture", env=gpus.env)
    answer = work / "capture/ripstop/helpers/gpu/all.answer"
    whole = answer.read_text()
    assert json.dumps(check(work / "capture")["gpus"]) == json.dumps(gpus.check(node)["gpus"])
    for length in (0, 9, whole.index("pci 0") + 7, whole.rindex("ecc_uncorrected 10") + 17):
        answer.write_text(whole[:length])
        report = check(work / "capture")
        counts = [gpu["ecc_uncorrected"] for gpu in report["gpus"]]
        assert set(counts) <= {10, None} and counts.count(10) < 8
        assert report["verdict"] != "fit" or "truncated" in report["reason"]
