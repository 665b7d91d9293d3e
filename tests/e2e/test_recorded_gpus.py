"""What ten real machines' GPUs reported, replayed through the stand-in for NVML."""
import pytest
from harness import faults, ripstop
from harness.recorded_gpus import recorded
from harness.trees import put


@pytest.mark.parametrize("name, count, model, celsius", [
    ("a100", 1, "A100", 33), ("b200", 8, "B200", 39), ("gb200", 4, "GB200", 27),
    ("gb300", 4, "GB300", 38), ("h100", 8, "H100", 29), ("l40s", 1, "L40S", 29),
    ("t4", 1, "T4", 33)])
def test_a_healthy_machine_gives_no_warning(work, small, name, count, model, celsius):
    gpus = recorded(f"healthy-{name}.xml", work / "gpus")
    report = gpus.check(small)
    assert (report["verdict"], faults(report)) == ("fit", [])
    assert [gpu["pci"] for gpu in report["gpus"]] == gpus.addresses and len(gpus.addresses) == count
    first = report["gpus"][0]
    assert model in first["model"]
    assert (first["temperature"], first["ecc_uncorrected"]) == (celsius, 0)

    for address in gpus.addresses:
        put(small / f"sys/devices/pci0000:00/{address}", {"class": "0x030200", "vendor": "0x10de"})
        small.tree.link(f"sys/bus/pci/devices/{address}", f"sys/devices/pci0000:00/{address}")
    (work / "spec").write_text(ripstop("spec", "learn", "--root", small, env=gpus.env).stdout)
    assert faults(gpus.check(small, "--spec", work / "spec")) == []


def test_an_agent_takes_old_counts_for_no_growth(work, small, agents):
    gpus = recorded("healthy-h100.xml", work / "gpus")
    gpus.set(None, log=gpus.log)
    agent = agents(small, env=gpus.env)
    gpus.await_readings(4)
    assert min(gpu["pcie_replays"] for gpu in agent.await_verdict("fit", [])["gpus"]) == 106
    assert agent.events("finding_raised") == []


@pytest.mark.parametrize("name, code, words, count", [
    ("h100-power-brake", "gpu_throttled", "power brake", 8),
    ("a10-remap-pending", "gpu_remap", "pending", 1),
    ("rtx4090-unknown-error", "unreadable", "Unknown Error", 8)])
def test_a_faulty_machine_is_named(work, small, name, code, words, count):
    gpus = recorded(f"{name}.txt", work / "gpus")
    report = gpus.check(small)
    assert report["verdict"] == "degraded"
    assert sorted(faults(report)) == [(code, address) for address in gpus.addresses]
    assert len(gpus.addresses) == count
    for finding in report["findings"]:
        assert words in finding["message"] + finding["observed"]
        assert finding["uuid"] == gpus.sections[finding["subject"]]["uuid"]
