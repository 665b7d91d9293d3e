"""What only time can show, through a real agent on the simulated node."""
import pytest
from harness import check, eventually
from harness.agent import FAST, SLOW, preload
from simnode import Node

PORT = "mlx5_1:1"
HANG = "sys/class/infiniband/mlx5_1/ports/1/state.hang"
RATED = """port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets port_xmit_wait
    np_ecn_marked_roce_packets rp_cnp_handled req_cqe_error req_remote_access_errors
    req_remote_invalid_request duplicate_request resp_cqe_error resp_local_length_error
    resp_remote_access_errors rx_icrc_encapsulated rnr_nak_retry_err out_of_buffer out_of_sequence
    packet_seq_err local_ack_timeout_err""".split()


@pytest.fixture
def pair(work):
    """Two GPUs with their adapters."""
    return Node.create(work / "pair", adapters=2, gpus=2)


def transitions(agent):
    return [(e["kind"].removeprefix("finding_"), e["code"], e["subject"]) for e in agent.events()
            if e["kind"].startswith("finding_") and e["severity"] != "info"]


def port_of(agent, device):
    return next(port for port in agent.get("/v1/ports")["ports"] if port["device"] == device)


def test_a_fault_is_raised_once_and_cleared_once(agents, pair):
    agent = agents(pair, pair.spec)
    assert agent.verdict()["verdict"] == "fit"
    pair.inject("slow-cable", "mlx5_1")
    report = agent.await_verdict("unfit", [("rate_low", PORT)])
    oneshot = check(pair, agent.spec_file)
    assert [{**f, "since": None} for f in report["findings"]] == [
        {**f, "since": None} for f in oneshot["findings"]]
    assert report["ports"] == oneshot["ports"]
    assert agent.metric("ripstop_finding", code="rate_low", subject=PORT) == 1
    assert agent.metric("ripstop_verdict", verdict="unfit") == 1

    agent.restart()
    assert agent.verdict()["findings"] == report["findings"]
    pair.repair("slow-cable", "mlx5_1")
    agent.await_verdict("fit")
    assert transitions(agent) == [("raised", "rate_low", PORT), ("cleared", "rate_low", PORT)]
    assert agent.metric("ripstop_finding", code="rate_low") is None


def test_a_repair_while_the_agent_is_away_is_a_clear(agents, small):
    small.inject("link-down", "mlx5_1")
    agent = agents(small, small.spec)
    agent.kill()
    small.repair("link-down", "mlx5_1")
    agent.start()
    assert transitions(agent) == [("raised", "link_down", PORT), ("cleared", "link_down", PORT)]


def test_devices_that_vanish_return_and_are_renamed_are_followed(agents, small):
    agent = agents(small, small.spec)
    small.inject("vanish", "mlx5_1")
    agent.await_verdict("unfit", [("port_missing", PORT)])
    small.repair("vanish", "mlx5_1")
    agent.await_verdict("fit")
    (small / "sys/class/infiniband/mlx5_1").rename(small / "sys/class/infiniband/rail1")
    eventually(lambda: [p["device"] for p in agent.verdict()["ports"]] == ["mlx5_0", "rail1"])


def test_every_counter_has_a_rate_and_a_reset_is_no_spike(agents, pair):
    agent = agents(pair, pair.spec)
    eventually(lambda: all(port_of(agent, "mlx5_1")["rates"].get(name) == 0 for name in RATED))
    assert all(agent.metric("ripstop_port_counter_total", device="mlx5_1", counter=name) is not None
               for name in RATED)

    def busy():
        pair.add("mlx5_1", "port_rcv_data", 10**9)
        port = port_of(agent, "mlx5_1")
        assert port["rates"]["port_rcv_data"] > 0
        return port

    port = eventually(busy)
    assert port["receive_bits_per_second"] == pytest.approx(port["rates"]["port_rcv_data"] * 32)

    eventually(lambda: port_of(agent, "mlx5_1")["rates"]["port_rcv_data"] == 0)
    pair.repair("counter", "mlx5_1")
    goal = agent.status()["sweeps"]["counters"] + 3
    while agent.status()["sweeps"]["counters"] < goal:
        assert not any(port_of(agent, "mlx5_1")["rates"].values())
    assert transitions(agent) == []


def test_an_error_rate_outlasts_silence_and_a_restart_until_it_is_cleared(agents, pair):
    agent = agents(pair, pair.spec)
    pair.inject("counter", "mlx5_1", "symbol_error+1000")
    finding, = agent.await_verdict("unfit", [("counter_rate", PORT)])["findings"]
    assert "ripstop clear" in finding["clears"]
    agent.await_sweeps()
    agent.kill()
    agent.start().await_sweeps()
    assert agent.faults() == [("counter_rate", PORT)]

    assert "no counter_rate is open on mlx5_0:1" in agent.cli(
        "clear", "counter_rate", "mlx5_0:1", status=1).stderr
    assert agent.cli("clear", "counter_rate", PORT).stdout == "cleared 1; the node is fit\n"
    agent.kill()
    agent.start().await_sweeps()
    assert transitions(agent) == [("raised", "counter_rate", PORT),
                                  ("cleared", "counter_rate", PORT)]


def test_a_fault_that_still_shows_cannot_be_cleared(agents, small):
    small.inject("link-down", "mlx5_1")
    agent = agents(small, small.spec)
    assert "stays open" in agent.cli("clear", "link_down", status=1).stderr
    assert "did you mean 'link_flap'" in agent.cli("clear", "linkflap", status=3).stderr
    assert transitions(agent) == [("raised", "link_down", PORT)]


def test_a_replaced_card_starts_clean(agents, pair):
    agent = agents(pair, pair.spec)
    pair.inject("counter", "mlx5_1", "symbol_error+1000")
    agent.await_verdict("unfit")
    pair.inject("card-replaced", "mlx5_1")
    agent.await_verdict("fit")


def test_flaps_too_short_for_a_poll_add_up_across_a_restart(agents, small):
    agent = agents(small, small.spec)
    small.inject("flap", "mlx5_1", 2)
    agent.await_sweeps()
    assert agent.faults() == []
    agent.kill()
    agent.start()
    small.inject("flap", "mlx5_1", 1)
    agent.await_verdict("unfit", [("link_flap", PORT)])


def test_a_flap_clears_after_its_quiet_time(agents, small):
    agent = agents(small, small.spec + "flap: {count: 3, within: 10m, clear_after: 1s}\n")
    small.inject("flap", "mlx5_1", 3)
    agent.await_event("finding_cleared", code="link_flap")
    assert transitions(agent) == [("raised", "link_flap", PORT), ("cleared", "link_flap", PORT)]


def test_pcie_errors_are_judged_by_rate(agents, pair):
    agent = agents(pair, pair.spec)
    pair.inject("aer-correctable", "mlx5_1")
    agent.await_verdict("degraded", [("pcie_errors", pair.function("mlx5_1").address)])


def test_the_kernel_log_needs_no_poll_is_read_once_and_ends_at_a_reboot(agents, pair):
    agent = agents(pair, pair.spec, {"intervals": SLOW})
    gpu = pair.function("gpu1").address
    pair.inject("xid", "gpu0", 31)  # the application's own
    pair.inject("xid", "gpu1", 79)
    agent.await_verdict("unfit", [("gpu_xid", gpu)])
    agent.cli("clear", "gpu_xid", gpu)
    agent.kill()

    pair.inject("kernel-log", "mlx5_1")
    finding, = [f for f in agent.start().verdict()["findings"] if f["severity"] != "info"]
    assert (finding["code"], finding["pci"]) == ("kernel_error", pair.function("mlx5_1").address)
    agent.stop()
    pair.inject("reboot")
    assert agent.start().verdict()["verdict"] == "fit"
    assert [step[:2] for step in transitions(agent)] == [
        ("raised", "gpu_xid"), ("cleared", "gpu_xid"),
        ("raised", "kernel_error"), ("cleared", "kernel_error")]


def test_a_long_kernel_log_is_read_before_the_first_answer(agents, pair):
    with open(pair / "dev/kmsg", "a") as log:
        log.writelines(f"6,{100000 + n},1000,-;veth{n}: renamed\n" for n in range(5000))
        log.write(f"4,200000,2000,-;NVRM: Xid (PCI:{pair.function('gpu0').address[:-2]}): 79, x\n")
    assert agents(pair, pair.spec, {"intervals": SLOW}).verdict()["verdict"] == "unfit"


def test_a_hung_read_is_a_finding_and_delays_nothing_else(agents, small):
    agent = agents(small, small.spec, {"read_timeout": "1s"}, preload("hang"))
    (small / HANG).touch()
    agent.await_verdict("unfit", [("device_unresponsive", PORT)])
    small.inject("link-down", "mlx5_0")
    agent.await_verdict("unfit", [("device_unresponsive", PORT), ("link_down", "mlx5_0:1")])

    agent.restart()  # which must not wait for the read, at either end
    assert ("device_unresponsive", PORT) in agent.faults()
    (small / HANG).unlink()
    agent.await_verdict("unfit", [("link_down", "mlx5_0:1")])


def test_other_devices_do_not_wait_for_a_hung_reads_deadline(agents, small):
    agent = agents(small, small.spec, {"read_timeout": "1h"}, preload("hang"))
    (small / HANG).touch()
    agent.await_sweeps(part="state")
    small.inject("link-down", "mlx5_0")
    agent.await_verdict("unfit", [("link_down", "mlx5_0:1")])


def test_a_far_end_outlasts_a_restart_and_its_change_is_an_event(agents, small):
    far_end = small / "ripstop/infiniband/mlx5_1/far_end_1"  # as in a capture
    far_end.parent.mkdir(parents=True, exist_ok=True)
    far_end.write_text("leaf1\n02:00:00:00:00:01\nEthernet7\n")
    agent = agents(small, small.spec, {"intervals": {**FAST, "cables": "50ms"}})
    eventually(lambda: port_of(agent, "mlx5_1")["far_end"])
    agent.await_sweeps(1, "cables")
    agent.kill()

    small.inject("link-down", "mlx5_1")
    finding, = agent.start().verdict()["findings"]
    assert finding["far_end"] == {"switch": "leaf1", "id": "02:00:00:00:00:01", "port": "Ethernet7"}
    assert agent.await_event("finding_raised")["far_end"] == finding["far_end"]

    far_end.write_text("leaf1\n02:00:00:00:00:01\nEthernet9\n")
    small.repair("link-down", "mlx5_1")
    event = agent.await_event("far_end_changed", subject=PORT)
    assert (event["previous"], event["far_end"]["port"]) == (finding["far_end"], "Ethernet9")
    agent.restart().await_sweeps(part="cables")
    assert len(agent.events("far_end_changed")) == 1


def test_maintenance_latches_nothing_and_outlasts_a_restart(agents, small):
    agent = agents(small, small.spec)
    agent.cli("maintenance", "--for", "2h", "--reason", "new \x1b[2Jcables")
    small.inject("flap", "mlx5_1", 5)
    agent.await_sweeps()
    agent.kill()
    assert agent.start().metric("ripstop_maintenance") == 1
    assert "in maintenance until" in agent.cli("status").stdout
    assert agent.cli("maintenance").stdout.endswith(": new ?[2Jcables\n")

    assert agent.cli("maintenance", "--end").stdout == "maintenance has ended\n"
    assert agent.cli("maintenance", "--end").stdout == "not in maintenance\n"
    agent.await_sweeps()
    assert agent.metric("ripstop_maintenance") == 0
    assert [e["kind"] for e in agent.events()] == ["maintenance_started", "maintenance_ended"]
    assert agent.faults() == []


def test_maintenance_ends_by_itself(agents, small):
    agent = agents(small, small.spec, {"intervals": SLOW})
    agent.call("POST", "/v1/maintenance", {"for": "200ms"})
    assert agent.await_event("maintenance_ended")["by"] is None
    assert agent.restart().status()["maintenance"] is None
