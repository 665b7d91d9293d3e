"""Cards without a device on the host: lent to a pod or a guest, or left without a driver."""
import shutil

import pytest
from harness import check, faults, ripstop
from harness.agent import FAST

PCI = "sys/bus/pci/devices"
CARD, TWIN, OTHER = "0000:4d:00.0", "0000:1b:00.1", "0000:5e:00.0"
NAMED = 'groups: {compute: {ports: ["mlx5_[0,3-6,9-11]"], rate: 400, mtu: 9000}}\nacs: false'
COUNTED = "groups: {compute: {link_layer: ethernet, rate: 400, count: 8, mtu: 9000}}"
GLOB = 'groups: {compute: {ports: ["mlx5_*"], rate: 400, count: 8}}'
LENDINGS = ("lend-to-guest", "lend-device", "lend-netdev")


def listed(report):
    return [(f["severity"], f["code"], f["subject"]) for f in report["findings"]]


def under(root, text):
    (root.parent / "spec.yaml").write_text(text)
    return check(root, root.parent / "spec.yaml")


def strip(root, address, driver="mlx5_core", classes=("infiniband", "net")):
    """Takes a function's devices away, and leaves it with that driver."""
    function = (root / PCI / address).resolve()
    for name in classes:
        for child in (function / name).iterdir():
            (root / "sys/class" / name / child.name).unlink()
            shutil.rmtree(child)
    (function / "driver").unlink()
    if driver:
        (function / "driver").symlink_to(f"/sys/bus/pci/drivers/{driver}")
    return function


def replayed(root, work):
    ripstop("capture", work / "saved", "--root", root)
    return check(work / "saved")


@pytest.mark.parametrize("driver", ["mlx5_core", None])
def test_a_card_without_device_or_netdev_is_unusable(roce, work, driver):
    strip(roce, CARD, driver)
    report = check(roce)
    assert listed(report) == [("warning", "adapter_unusable", CARD)]
    assert replayed(roce, work)["findings"] == report["findings"]
    [finding] = under(roce, NAMED)["findings"]
    assert (finding["severity"], finding["code"], finding["pci"]) == (
        "critical", "port_missing", CARD)
    assert ("port_count", "compute") in faults(under(roce, COUNTED))
    for name in (CARD, "mlx5_4"):
        assert under(roce, f"ignore: ['{name}']")["findings"] == []
    assert faults(under(roce, "ignore: [mlx5_77]")) == [("adapter_unusable", CARD)]


def test_what_only_looks_like_an_unusable_card(roce, work):
    strip(roce, "0000:1a:00.0", classes=["infiniband"])
    strip(roce, "0000:3c:00.0", "uio_pci_generic")
    (strip(roce, "0000:9c:00.0", None) / "driver_override").write_text("none\n")
    (strip(roce, "0000:bc:00.0") / "physfn").symlink_to("../0000:bc:00.1")
    (strip(roce, "0000:cc:00.0") / "vpd").write_bytes(b"\x90\x0e\x00VA\x0bSMDL=SW_MNG\x78")
    (strip(roce, "0000:dc:00.0") / "class").write_text("0x080100\n")  # a BlueField's SoC
    assert check(roce)["findings"] == replayed(roce, work)["findings"] == []


def test_a_driver_that_has_yet_to_start_is_a_note(roce):
    strip(roce, CARD, None)
    for path, text in (("proc/uptime", "20.00 1.00"), ("sys/module/mlx5_core/initstate", "coming")):
        before = (roce / path).read_text()
        (roce / path).write_text(text)
        assert listed(check(roce)) == [("info", "adapter_unusable", CARD)]
        (roce / path).write_text(before)
    shutil.rmtree(roce / "sys/module/mlx5_core")
    [finding] = check(roce)["findings"]
    assert (finding["severity"], finding["repair"]) == ("warning", "configure")
    shutil.rmtree(roce / "sys/class/net")
    assert check(roce)["findings"] == []


def test_a_card_bound_to_vfio_keeps_the_node_in_service(roce, work):
    learnt = ripstop("spec", "learn", "--root", roce).stdout
    function = strip(roce, CARD, "vfio-pci")
    for report in (check(roce), replayed(roce, work),
                   under(roce, learnt), under(roce, NAMED)):
        assert listed(report) == [("info", "port_lent", CARD)]
    for text in (COUNTED, GLOB):  # which select the two storage ports too
        assert faults(under(roce, text)) == [("rate_low", "mlx5_1:1"), ("rate_low", "mlx5_7:1")]
    (function / "config").write_bytes(b"\xff" * 4096)
    report = check(roce, None, "--timeout", "2s")
    assert listed(report) == [("critical", "device_unresponsive", CARD)]


@pytest.mark.parametrize("lent", [TWIN, CARD])
def test_a_lent_card_never_stands_in_for_a_dead_one(roce, lent):
    strip(roce, lent, "vfio-pci")
    strip(roce, OTHER)
    (roce / PCI / OTHER).unlink()
    assert faults(under(roce, NAMED)) == [("port_missing", "mlx5_5:1")]
    for text in (COUNTED, GLOB):
        assert faults(under(roce, text)) == [("port_count", "compute")]


def test_the_uncabled_port_of_a_lent_card_never_stands_in_for_a_dead_one(roce):
    spec = "groups: {all: {link_layer: ethernet, rate: 100, count: 10}}"
    for address in ("0000:1b:00.0", TWIN):
        strip(roce, address, "vfio-pci")
    assert faults(under(roce, spec)) == []
    strip(roce, OTHER)
    (roce / PCI / OTHER).unlink()
    assert faults(under(roce, spec)) == [("port_count", "all")]


def test_a_card_that_was_lent_at_boot_shifts_the_names(node):
    node.inject("lend-to-guest", "mlx5_6")
    devices = node / "sys/class/infiniband"
    (devices / "mlx5_7").rename(devices / "mlx5_6")
    assert listed(under(node.root, node.spec)) == [
        ("info", "port_lent", node.adapter("mlx5_6").pci)]


def test_a_name_from_udev_fits_only_its_own_bus(node):
    node.inject("lend-to-guest", "mlx5_4")  # on bus 0x54
    assert faults(under(node.root, "groups: {a: {ports: rocep84s0}}")) == []
    assert faults(under(node.root, "groups: {a: {ports: rocep99s0}}")) == [
        ("port_missing", "rocep99s0:1")]


def test_every_card_may_be_lent_at_once(node, work):
    for adapter in node.layout.adapters:
        node.inject(LENDINGS[adapter.index % 3], adapter.name)
    lent = [("info", "port_lent", adapter.pci) for adapter in node.layout.adapters]
    for text in (node.spec, COUNTED, GLOB):
        assert listed(under(node.root, text)) == lent
    assert listed(replayed(node, work)) == lent


def test_only_a_virtual_function_that_the_spec_names_counts_as_lent(node):
    node.add_virtual_functions("mlx5_0", 2)
    for address in ("1000:00:00.0", "1000:00:00.1"):
        strip(node.root, address, "mlx5_vfio_pci")
    assert check(node)["findings"] == []
    assert listed(under(node.root, "groups: {a: {ports: '1000:00:00.1'}}")) == [
        ("info", "port_lent", "1000:00:00.1")]


@pytest.mark.parametrize("folder_stays", [True, False])
def test_the_hosts_virtual_netdev_of_that_name_is_another_one(node, spec_file, folder_stays):
    node.inject("lend-netdev", "mlx5_4", "net1")
    node.tree.fill("sys/devices/virtual/net/net1", {"mtu": 1500})
    node.tree.link("sys/class/net/net1", "sys/devices/virtual/net/net1")
    if not folder_stays:
        (node / node.adapter("mlx5_4").home / "net").rmdir()
    assert listed(check(node, spec_file)) == [("info", "port_lent", node.adapter("mlx5_4").pci)]


def test_a_netdev_in_a_pod_hides_no_slow_cable(node, spec_file):
    node.inject("lend-netdev", "mlx5_4")
    node.inject("slow-cable", "mlx5_4")
    assert faults(check(node, spec_file)) == [("rate_low", "mlx5_4:1")]


def test_pods_come_and_go_without_a_fault(agents, node):
    """In its pod the netdev is called eth0, as is the host's netdev of mlx5_0."""
    spec = node.spec.replace("0-7", "1-7") + "ignore: [mlx5_0]\n"
    node.inject("mtu", "mlx5_0")
    agent = agents(node, spec)
    lent = [("info", "port_lent", node.adapter("mlx5_4").pci)]
    for lending in LENDINGS:
        node.inject(lending, "mlx5_4")
        agent.await_sweeps(2, "config")
        if lending == "lend-netdev":
            node.inject("flap", "mlx5_0", 5)
            node.inject("flap", "mlx5_4", 5)
            node.inject("gid-missing", "mlx5_4")
            node.inject("link-down", "mlx5_4")
            agent.await_sweeps(2, "config")
        assert listed(agent.verdict()) == listed(agent.restart().verdict()) == lent
        agent.stop()
        for fault in ("gid-missing", "link-down") if lending == "lend-netdev" else ():
            node.repair(fault, "mlx5_4")
        node.repair(lending, "mlx5_4")
        agent.start().await_sweeps(2)
        assert agent.verdict()["findings"] == []
    # A sweep in the middle of a handover sees a card without its device.
    raised = {(event["severity"], event["code"]) for event in agent.events("finding_raised")}
    assert raised - {("warning", "adapter_unusable")} == {("info", "port_lent")}


def test_on_a_live_node_a_reload_is_a_warning_for_a_minute(agents, node, work):
    agent = agents(node, node.spec, {"intervals": FAST}, args=["--assume-live"])
    node.inject("driver-failed", "mlx5_4")
    node.inject("module-unloaded", "nvidia_peermem")
    agent.await_verdict("degraded", [("adapter_unusable", node.adapter("mlx5_4").pci),
                                     ("module_missing", "nvidia_peermem")])
    assert {event["severity"] for event in agent.events("finding_raised")} == {"warning"}
    agent.restart().await_verdict("unfit", [("port_missing", "mlx5_4:1"),
                                            ("module_missing", "nvidia_peermem")])


def test_gpus_in_guests_need_no_driver_on_the_host(node, spec_file):
    node.inject("module-unloaded", "nvidia_peermem")
    for gpu in node.layout.gpus[1:]:
        node.inject("lend-gpu", gpu.address)
    assert faults(check(node, spec_file)) == [("module_missing", "nvidia_peermem")]
    node.inject("lend-gpu", "gpu0")
    assert listed(check(node, spec_file)) == [("info", "module_missing", "nvidia_peermem")]
