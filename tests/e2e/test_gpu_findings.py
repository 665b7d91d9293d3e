"""GPUs in the commands, the agent and the fleet, on simulated nodes with a stand-in for NVML."""
import json
import re

import pytest
import yaml
from harness import BUILD, PROJECT, eventually, faults, ripstop
from harness.fleets import fleet_json, names
from harness.jobs import Puppet
from harness.nvml import StandIn
from simnode import Node
from simnode.nvml import GPU_FAULTS

GPU = "0000:23:00.0"
NEED_TIME = {"nvlink-errors", "gpu-hang"}


def make(folder, **options):
    return Node.create(folder, adapters=2, gpus=3, nvml=True, **options)


@pytest.fixture
def node(work):
    node = make(work / "node")
    node.install_spec()
    return node


def on(node, *argv, status=None):
    return ripstop(*argv, "--root", node, env=node.nvml_env(BUILD), status=status).stdout


def check(node):
    return json.loads(on(node, "check", "--json"))


@pytest.mark.parametrize("name", [name for name in GPU_FAULTS if name not in NEED_TIME])
def test_each_fault_names_its_gpu_and_its_repair_ends_it(node, name):
    healthy = check(node)["gpus"][1]
    node.inject(name, "gpu1")
    report = check(node)
    code = GPU_FAULTS[name].code
    assert faults(report) == ([(code, GPU)] if code else [])
    for finding in report["findings"]:
        assert finding["pci"] == GPU and finding["repair"]
        if name != "gpu-lost":
            assert (finding["uuid"], finding["serial"]) == (healthy["uuid"], healthy["serial"])
    node.repair(name, "gpu1")
    assert check(node)["findings"] == []


def test_a_gpu_in_a_guest_is_no_fault_and_one_off_the_bus_is_one_finding(node):
    node.inject("lend-gpu", "gpu0")
    assert faults(check(node)) == []
    node.inject("gpu-fallen", "gpu1")
    assert faults(check(node)) == [("gpu_missing", GPU)]


def test_learn_asks_for_what_most_gpus_have(node, work):
    node.inject("power-limit", "gpu1")
    node.inject("nvlink-down", "gpu2")
    text = on(node, "spec", "learn", status=0)
    assert yaml.safe_load(text)["gpus"] == {
        "count": 3, "pcie": {"width": 16}, "model": "NVIDIA H100 80GB HBM3",
        "driver": ">=580.105.08", "nvlinks": 18, "ecc": True, "power_limit": 700}
    node.install_spec(text)
    assert faults(check(node)) == [("nvlink_down", "0000:33:00.0"), ("gpu_mismatch", GPU)]


def test_learn_warns_when_nvml_cannot_start(node):
    gpus = StandIn.beside(node)
    gpus.set(None, init="error 18")
    done = ripstop("spec", "learn", "--root", node, env=gpus.env)
    assert re.search("NVLinks and settings are left out: .* mismatch", done.stderr)
    assert "nvlinks" not in yaml.safe_load(done.stdout)["gpus"]


@pytest.mark.parametrize("name", ["remap-pending", "gpu-recovery"])
def test_the_advice_resets_only_the_faulty_gpu(node, name):
    node.inject(name, "gpu1")
    assert f"maintenance, with nvidia-smi -r -i {GPU}," in check(node)["findings"][0]["action"]


def test_a_lost_gpu_shows_no_value_although_some_calls_succeed(agents, node):
    gpus = StandIn.beside(node)
    gpus.set(GPU, temperature="error 15")
    agent = agents(node, node.spec, env=gpus.env)
    assert agent.await_verdict("unfit", [("gpu_missing", GPU)])["findings"][0]["serial"]
    series = re.findall(rf'^ripstop_gpu_(\w+){{pci="{GPU}"', agent.request("GET", "/metrics").text,
                        re.MULTILINE)
    assert series == ["info", "answers"]
    assert GPU not in agent.request("GET", "/metrics/dcgm_exporter").text


def test_of_many_nvlink_counters_the_gravest_is_described(agents, node):
    gpus = StandIn.beside(node)
    agent = agents(node, node.spec, env=gpus.env)
    eventually(lambda: agent.metric("ripstop_gpu_answers", pci=GPU))
    gpus.set(GPU, nvlink_replay="100 0", nvlink_recovery="1 0", nvlink_crc="0 0 90000 0")
    message = agent.await_verdict("unfit", [("nvlink_errors", GPU)])["findings"][0]["message"]
    assert re.fullmatch("nvlink_crc rose by [^;]* link 2 [^;]*; 2 more counters are over the limit",
                        message)


@pytest.mark.parametrize("text, message", [
    ("nvlinks: 37", "36"), ("power_limit: 700000", "watts"), ("power_limit: [700]", "power_limit"),
    ("ecc: maybe", "maybe"), ("model: 'H100, H200'", "in brackets"), ("model: []", "no model"),
    ("nvlink: 18", "nvlinks")])
def test_a_mistake_in_the_spec_is_named(node, text, message):
    node.install_spec(f"gpus:\n  {text}\n")
    report = check(node)
    assert report["verdict"] == "unknown" and message in report["reason"]


def test_check_and_topo_show_the_gpus(node):
    node.inject("nvlink-down", "gpu1")
    text = on(node, "check", status=2)
    assert "has 17 NVLinks up; the spec needs 18; down: link 5" in text
    assert re.search(r"serial SIMG\w+, GPU-", text) and "NVIDIA driver 580.105.08" in text
    assert re.search(rf"{GPU} +NVIDIA H100 80GB HBM3 +SIMG\w+ +30 +70/700 +17/18", text)
    assert "GPU 1, NVIDIA H100 80GB HBM3, 17/18 NVLinks" in on(node, "topo", status=0)


@pytest.mark.parametrize("values, note", [
    ({"clock_reasons": 0x88}, "power_brake"), ({"mig": 1}, "MIG"),
    ({"power": "error 999"}, "a call failed"), ({"temperature": "error 15"}, "lost"),
    ({"calls": "error 999"}, "no answer")])
def test_status_has_the_table_of_check_and_top_its_notes(agents, node, values, note):
    gpus = StandIn.beside(node)
    gpus.set(GPU, **values)
    agent = agents(node, node.spec, env=gpus.env)
    eventually(lambda: agent.verdict()["gpus"])
    checked = ripstop("check", "--root", node, env=gpus.env, status=None)
    table, = [part for part in checked.stdout.split("\n\n") if part.startswith("GPU ")]
    text = agent.cli("status", status=checked.returncode).stdout
    assert text.splitlines()[0] == checked.stdout.splitlines()[0]
    assert f"\n\n{table}\n\nspec " in text
    for shown in (table, agent.cli("top", "--once").stdout):
        assert re.search(rf"^{GPU} .*  {note}$", shown, re.MULTILINE)


def test_the_agent_serves_the_gpus(agents, node):
    node.inject("power-brake", "gpu1")
    agent = agents(node, node.spec, env=node.nvml_env(BUILD))
    report = agent.await_verdict("degraded", [("gpu_throttled", GPU)])
    schemas = yaml.safe_load((PROJECT / "docs/openapi.yaml").read_text())["components"]["schemas"]
    assert set(report["gpus"][1]) == set(schemas["Gpu"]["properties"])
    assert agent.metric("ripstop_gpu_slowdown", pci=GPU, reason="power_brake") == 1
    assert agent.metric("ripstop_gpu_power_limit_watts", pci=GPU) == 700
    top = agent.cli("top", "--once", status=None).stdout
    assert re.search(rf"{GPU} .* 18/18 +power_brake", top)

    text = agent.request("GET", "/metrics/dcgm_exporter").text
    labels = (f'gpu="1",UUID="{report["gpus"][1]["uuid"]}",pci_bus_id="00000000:23:00.0",'
              'device="nvidia1",modelName="NVIDIA H100 80GB HBM3",Hostname="gpu001",'
              'hostname="gpu001",DCGM_FI_DRIVER_VERSION="580.105.08"')
    for name, value in (("POWER_USAGE", 70), ("FB_RESERVED", 512), ("SM_CLOCK", 345),
                        ("TOTAL_ENERGY_CONSUMPTION", 1000000)):
        assert f"DCGM_FI_DEV_{name}{{{labels}}} {value}\n" in text
    assert "# TYPE DCGM_FI_DEV_PCIE_REPLAY_COUNTER counter\n" in text


def test_errors_outlast_a_restart_and_a_reset_ends_them_with_the_xid(agents, node):
    agent = agents(node, node.spec, env=node.nvml_env(BUILD))
    eventually(lambda: agent.metric("ripstop_gpu_answers", pci=GPU))
    node.inject("xid", "gpu1", 48)
    agent.await_verdict("unfit", [("gpu_xid", GPU)])
    node.inject("gpu-ecc", "gpu1")
    node.inject("nvlink-errors", "gpu1")
    expected = [("gpu_xid", GPU), ("gpu_ecc", GPU), ("nvlink_errors", GPU)]
    report = agent.await_verdict("unfit", expected)
    assert {finding["uuid"] for finding in report["findings"]} == {report["gpus"][1]["uuid"]}
    agent.restart().await_sweeps()
    agent.await_verdict("unfit", expected)
    node.inject("gpu-reset", "gpu1")
    agent.await_verdict("fit")


def test_explain_names_a_gpus_fault_as_the_cause(agents, node):
    node.inject("gpu-ecc", "gpu1")
    agent = agents(node, node.spec, env=node.nvml_env(BUILD))
    agent.await_verdict("unfit")
    rank = Puppet(agent.socket, {"RIPSTOP_JOB": "train", "RIPSTOP_RANK": "0"})
    try:
        rank.start("step", 200)
        agent.await_event("watch_stalled")
        assert f"after {GPU} had GPU memory errors" in agent.cli("explain", "train").stdout
    finally:
        rank.kill()


def test_fleet_diff_finds_the_odd_gpus(agents, work):
    nodes = [make(work / f"n{number}", hostname=f"n{number}") for number in range(3)]
    stand_ins = [StandIn.beside(node) for node in nodes]
    stand_ins[0].set(None, driver="570.86.15")
    stand_ins[1].set(GPU, vbios="96.00.61.00.01", power_limit=500_000)
    stand_ins[2].set(GPU, temperature=62)
    # A node that is hot because it is busy is not odd.
    stand_ins[0].set(None, temperature=75, utilization=100)
    hosts = [agents(node, node.spec, env=gpus.env) for node, gpus in zip(nodes, stand_ins)]
    for host in hosts:
        eventually(lambda: host.verdict()["gpus"])
    diff = fleet_json("diff", "--nodes", names(hosts), status=1)
    assert {(d["what"], d["value"], *d["nodes"]) for d in diff["kinds"][0]["differences"]} == {
        ("gpu_driver", "570.86.15", hosts[0].address),
        ("gpu_vbios", "96.00.61.00.01", hosts[1].address),
        ("gpu_power_limit", "500", hosts[1].address),
        ("gpu_temperature", "62 C, 32 above its neighbours", hosts[2].address)}
