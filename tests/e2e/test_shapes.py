"""Bonds, planes, representors and other shapes in which sysfs does not say what it seems to."""
from pathlib import Path

import pytest
from harness import check, eventually, faults, ripstop
from harness.agent import preload
from harness.trees import Machine, function, port_of, put

DOWN = {"state": "1: DOWN", "phys_state": "3: Disabled"}
ADDRESSED = {"link_layer": "Ethernet", "gid_attrs/types/1": "RoCE v2",
             "gids/1": "0000:0000:0000:0000:0000:ffff:c000:0201"}


@pytest.fixture
def machine(work):
    return Machine(work)


def rate(gbps):
    return f"{gbps} Gb/sec (4X EDR)"


def set_bond(machine, speed, down=None):
    """Two members of 100 Gb/s. mlx5 shows the rate of the first, and 40 if that has no link."""
    machine.add("mlx5_bond_0", link_layer="Ethernet", rate=rate(40 if down == "eth0" else 100),
                **{"gid_attrs/ndevs/0": "bond0"})
    put(machine.root / "sys/class/net", {
        "bond0/bonding/slaves": "eth0 eth1", "bond0/speed": speed,
        **{f"{name}/operstate": "down" if name == down else "up" for name in ("eth0", "eth1")}})


@pytest.mark.parametrize("lost", ["eth0", "eth1"])
@pytest.mark.parametrize("speed, needed, code", [
    (200000, 200, "rate_low"), (200000, 100, "bond_degraded"),
    pytest.param(100000, 100, "bond_degraded", id="active-backup")])
def test_a_bond_runs_at_its_netdevs_speed(machine, speed, needed, code, lost):
    spec = f"groups: {{a: {{ports: mlx5_bond_0, rate: {needed}}}}}"
    set_bond(machine, speed)
    report = machine.check(spec)
    assert (report["findings"], report["ports"][0]["rate_gbps"]) == ([], speed / 1000)
    set_bond(machine, 100000, down=lost)
    [finding] = machine.check(spec)["findings"]
    assert finding["code"] == code and lost in finding["message"]


def test_a_bond_without_a_speed_is_not_slow_for_its_first_member(machine):
    set_bond(machine, -1, down="eth0")
    assert machine.check("groups: {a: {ports: mlx5_bond_0, rate: 100}}")["verdict"] == "degraded"


def test_the_agent_follows_a_bond_and_node_exporters_name_keeps_its_meaning(machine, agents):
    set_bond(machine, 200000)
    agent = agents(machine.root, "groups: {a: {ports: mlx5_bond_0, rate: 200}}")
    assert agent.faults() == []
    assert "rate_bytes_per_second{device=\"mlx5_bond_0\",port=\"1\"} 12500000000" in agent.request(
        "GET", "/metrics/node_exporter").text
    set_bond(machine, 100000, down="eth1")
    agent.await_verdict("unfit", [("rate_low", "mlx5_bond_0:1")])
    set_bond(machine, 200000)
    agent.await_verdict("fit")


def test_a_member_that_is_lost_during_the_read_of_the_speed_is_named(machine, agents):
    set_bond(machine, 200000)
    agent = agents(machine.root, "groups: {a: {ports: mlx5_bond_0, rate: 200}}",
                   {"read_timeout": "2m"}, env=preload("hang"))
    speed = machine.root / "sys/class/net/bond0/speed"
    mark = speed.with_suffix(".hang")
    mark.touch()
    eventually(lambda: speed in [fd.readlink() for fd in Path(f"/proc/{agent.pid}/fd").iterdir()])
    set_bond(machine, 100000, down="eth1")
    mark.unlink()
    raised = eventually(lambda: agent.events("finding_raised", code="rate_low"))
    assert "eth1" in raised[0]["message"]


def test_a_bond_of_two_cards_leaves_each_its_own_rate_and_its_backup_no_gid(machine):
    net = machine.root / "sys/class/net"
    for index, state in enumerate(["active", "backup"]):
        pci, name = f"0000:0{index + 1}:00.0", f"eth{index}"
        machine.add(f"mlx5_{index}", pci, rate=rate(100), link_layer="Ethernet",
                    function={f"infiniband/mlx5_{index}/node_type": "1: CA"},
                    **{"gid_attrs/ndevs/0": "bond0", "gid_attrs/types/0": "IB/RoCE v1"})
        put(net / name, {"operstate": "up", "speed": 100000, "bonding_slave/state": state})
        (net / name / "device").symlink_to(f"../../../devices/pci0000:00/{pci}")
    put(net, {"bond0/bonding/slaves": "eth0 eth1", "bond0/speed": 200000})
    report = machine.check("groups: {a: {ports: 'mlx5_[0-1]'}}")
    assert [port["rate_gbps"] for port in report["ports"]] == [100, 100]
    assert faults(report) == [("gid_missing", "mlx5_0:1")]


@pytest.mark.parametrize("driver, shown, speed, true", [
    ("mlx5_core", 100, 400000, 400), ("mlx5_core", 100, 50000, 50), ("mlx5_core", 40, 800000, 800),
    ("mlx5_core", 100, -1, 100), ("mlx5_core", 100, 4294967295, 100),
    ("mlx5_core", 200, 400000, 200), ("bnxt_en", 100, 400000, 400), ("bnxt_en", 10, 800000, 800),
    ("ice", 100, 50000, 50)])
def test_where_rate_cannot_show_the_speed_the_netdev_is_believed(machine, driver, shown, speed,
                                                                 true):
    port = machine.add("rdma0", "0000:01:00.0", link_layer="Ethernet", rate=rate(shown),
                       function={"net/eth0/speed": speed})
    (port.parents[1] / "device/driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
    report = machine.check("groups: {a: {ports: rdma0, rate: 400}}")
    assert report["ports"][0]["rate_gbps"] == true
    assert faults(report) == ([] if true >= 400 else [("rate_low", "rdma0:1")])


def test_ipoibs_speed_is_not_the_ports(machine):
    machine.add("mlx5_0", "0000:01:00.0", rate=rate(100), function={"net/ib0/speed": 400000})
    assert machine.check()["ports"][0]["rate_gbps"] == 100


def add_xdr(machine, index, planes):
    pci = f"0000:0{index + 1}:00.0"
    machine.add(f"mlx5_{index}", pci, rate="800 Gb/sec (4X XDR)")
    for number in range(1, 5):
        machine.add(f"{planes}{index}", pci, number=number, rate="200 Gb/sec (1X XDR)")


@pytest.mark.parametrize("planes", ["smi", "a_plane"])
@pytest.mark.parametrize("group, code", [
    ("count: 2", "port_count"), ("link_layer: infiniband, count: 2", "port_count"),
    ("ports: '*', count: 2, rate: 800", "port_count"),
    ("ports: ['01:00.0', '02:00.0'], rate: 800", "port_missing")])
def test_planes_are_not_cables(machine, planes, group, code):
    spec = f"groups: {{a: {{{group}}}}}"
    add_xdr(machine, 0, planes)
    report = machine.check(spec)
    assert (report["verdict"], [found for found, _ in faults(report)]) == ("unfit", [code])
    assert port_of(report, f"{planes}0")["role"] == "planes"
    add_xdr(machine, 1, planes)
    assert machine.check(spec)["findings"] == []


def test_planes_are_not_learnt_but_may_be_named(machine):
    add_xdr(machine, 0, "smi")
    learnt = machine.learn()
    assert '"0000:01:00.0"' in learnt and "smi" not in learnt
    machine.add("smi0", number=3, **DOWN)
    assert faults(machine.check("groups: {a: {ports: smi0}}")) == [("link_down", "smi0:3")]


def add_connectx8(machine, named_by, down=None):
    """Each of four functions has a port for itself, for a virtual function and for its uplink."""
    answer = ""
    for number in range(1, 13):
        plane, kind = divmod(number - 1, 3)
        netdev, name = [(None, None), (f"rep{plane}", f"pf{plane}vf0"),
                        (f"eth{plane}", f"p{plane}")][kind]
        is_up = (kind == 2 or (kind == 1 and named_by)) and number != down
        port = machine.add("mlx5_0", "0000:01:00.0", number=number, link_layer="Ethernet",
                           function={"net/eth0/dev_port": 0}, **({} if is_up else DOWN))
        if netdev and named_by:
            put(machine.root / "sys/class/net" / netdev, {"phys_port_name": name})
            answer += f"{netdev} {number}\n"
        if netdev and named_by == "gids":
            put(port, {"gid_attrs/ndevs/0": netdev})
    if named_by == "netlink":
        put(machine.root, {"ripstop/infiniband/mlx5_0/netdevs": answer})


@pytest.mark.parametrize("named_by", ["netlink", "gids", None])
def test_only_the_uplinks_of_an_embedded_switch_are_judged(machine, named_by):
    add_connectx8(machine, named_by)
    for ports in ("mlx5_0", "'01:00.0'", "'mlx5_*'"):
        report = machine.check(f"groups: {{a: {{ports: {ports}}}}}")
        assert report["findings"] == []
        assert [port["port"] for port in report["ports"] if port["judged"]] == [3, 6, 9, 12]
    learnt = machine.learn()
    assert machine.check(learnt)["findings"] == []
    add_connectx8(machine, named_by, down=6)
    assert faults(machine.check(learnt)) == [("link_down", "mlx5_0:6")]
    assert faults(machine.check("groups: {a: {count: 4}}")) == [("port_count", "a")]
    if named_by:
        assert faults(machine.check("groups: {a: {ports: mlx5_0}}")) == [("link_down", "mlx5_0:6")]


def test_the_uplink_is_found_after_hundreds_of_representors(machine):
    for number in range(1, 300):
        machine.add("mlx5_0", "0000:01:00.0", {}, number=number, link_layer="Ethernet", **DOWN)
    machine.add("mlx5_0", number=300, link_layer="Ethernet")
    report = machine.check("groups: {a: {ports: mlx5_0}}")
    assert report["findings"] == []
    assert [port["port"] for port in report["ports"] if port["judged"]] == [300]


@pytest.mark.parametrize("board", ["MT_0000001121", "NVD0000000079"])
def test_the_management_card_is_known_without_its_vpd(machine, board):
    put(machine.add("mlx5_0", "0000:05:00.0", state="2: INIT").parents[1], {"board_id": board})
    machine.add("mlx5_1", "0000:05:00.1")
    machine.add("mlx5_2", "0000:06:00.0")
    report = machine.check("groups: {a: {count: 2}}")
    assert faults(report) == [("port_count", "a")]
    assert [(port["role"], bool(port["counters"])) for port in report["ports"]] == [
        ("management", False), ("management", False), ("physical", True)]


@pytest.mark.parametrize("allowed, code", [
    ("MT_0000000838", None), ("mt_0000000838", None), ("[DEL0000000001, 'MT_*838']", None),
    ("MT_0000000839", "firmware_mismatch")])
def test_a_group_may_ask_for_a_board(roce, work, allowed, code):
    (work / "spec").write_text(f"groups: {{a: {{ports: mlx5_4, board: {allowed}}}}}")
    report = check(roce, work / "spec")
    assert [(f["code"], f["expected"], f["observed"], f["repair"]) for f in report["findings"]] == (
        [(code, allowed, "MT_0000000838", "replace")] if code else [])
    (roce / "sys/class/infiniband/mlx5_4/board_id").unlink()
    assert faults(check(roce, work / "spec")) == [("unreadable", "mlx5_4:1")]


@pytest.mark.parametrize("board", ["[]", "''", "'MT_1, MT_2'", "{a: b}", "x" * 64, "MT\uff3f1"])
def test_a_board_that_is_no_id_is_refused(work, board):
    (work / "spec").write_text(f"groups:\n  a:\n    ports: mlx5_4\n    board: {board}")
    assert "spec:4" in ripstop("spec", "validate", work / "spec", status=3).stderr


@pytest.mark.parametrize("vendor", ["0x1002", "0x1022"])
def test_an_idle_amd_gpu_slows_the_link_above_its_own_switch(roce, work, vendor):
    """Here the GPU's package holds the switch 49:00.0, which is all that its root port leads to."""
    for device in ("infiniband/mlx5_4", "net/enp77s0np0"):
        (roce / "sys/class" / device).unlink()
    (roce / "sys/bus/pci/devices/0000:4d:00.0").unlink()
    gpu = function(roce, "0000:4c:00.0")
    put(gpu, {"vendor": "0x1002", "class": "0x120000"})
    put(gpu.parents[1], {"current_link_speed": "2.5 GT/s PCIe"})
    assert faults(check(roce)) == [("pcie_speed", "0000:49:00.0")]
    for bridge in gpu.parents[:2]:
        put(bridge, {"vendor": vendor})
    (work / "spec").write_text("gpus: {count: 8, pcie: {speed: 32, width: 16}}")
    assert check(roce)["findings"] == check(roce, work / "spec")["findings"] == []
    assert "weak link" not in ripstop("topo", "--root", roce).stdout
    put(gpu.parents[1], {"current_link_width": 8})
    assert faults(check(roce, work / "spec")) == [("pcie_width", "0000:49:00.0")]

    # Some models also narrow it, to the widths that their driver lists.
    (gpu / "driver").unlink()
    (gpu / "driver").symlink_to("/sys/bus/pci/drivers/amdgpu")
    put(gpu, {"pp_dpm_pcie": "0: 2.5GT/s, x1 78Mhz *\n1: 5.0GT/s, x4 156Mhz \n"
                             "2: 16.0GT/s, x16 623Mhz \n3: 32.0GT/s, x99999999999999999999"})
    assert faults(check(roce, work / "spec")) == [("pcie_width", "0000:49:00.0")]
    for width in (1, 4):
        put(gpu.parents[1], {"current_link_width": width})
        assert check(roce)["findings"] == check(roce, work / "spec")["findings"] == []
        assert "weak link" not in ripstop("topo", "--root", roce).stdout


def test_a_spec_learnt_under_gen4_uplinks_sees_a_gen5_card_drop(roce, work):
    for card in (roce / "sys/class/infiniband").iterdir():
        uplink = (card / "device").resolve().parents[1]
        put(uplink.parent, {"max_link_speed": "16.0 GT/s PCIe"})
        put(uplink, {"current_link_speed": "16.0 GT/s PCIe"})
    (work / "spec").write_text(ripstop("spec", "learn", "--root", roce).stdout)
    assert "speed: 32" not in (work / "spec").read_text()
    assert check(roce, work / "spec")["findings"] == []
    put(function(roce, "0000:4d:00.0"), {"current_link_speed": "16.0 GT/s PCIe"})
    report = check(roce, work / "spec")
    assert (report["verdict"], faults(report)) == ("unfit", [("pcie_speed", "0000:4d:00.0")])


def cloud_vm(folder, front_end, domain, fabric=2, firmware="16.30.1284"):
    """Each device has a PCI domain of its own. The front end has no address, nor a fixed name."""
    machine = Machine(folder)
    names = [f"mlx5_{index}" for index in range(fabric + 1)]
    port = machine.add(names.pop(front_end), f"{domain}:00:02.0", link_layer="Ethernet",
                       rate=rate(100), **({"gid_attrs/types/0": "IB/RoCE v1"} if fabric
                                          else {"gid_attrs/types/1": "RoCE v2",
                                                "gids/1": ADDRESSED["gids/1"]}))
    put(port.parents[1], {"fw_ver": firmware})
    for index, name in enumerate(names, 1):
        machine.add(name, f"010{index}:00:00.0")
        gpu = f"000{index}:00:00.0"
        put(machine.root / "sys/devices/pci0000:00" / gpu,
            {"class": "0x030200", "vendor": "0x10de"})
        put(machine.root / "sys/bus/pci/devices", {gpu: None})
        (machine.root / "sys/bus/pci/devices" / gpu).symlink_to(
            f"../../../devices/pci0000:00/{gpu}")
    return machine


@pytest.mark.parametrize("fabric", [0, 1, 2])
def test_a_spec_learnt_on_a_cloud_vm_holds_on_the_next(work, fabric):
    learnt = cloud_vm(work / "a", 0, "7870", fabric).learn()
    other = cloud_vm(work / "b", -1, "c2f1", fabric, firmware="16.35.2000")
    report = other.check(learnt)
    assert report["findings"] == []
    assert [port["group"] for port in report["ports"]].count("compute") == max(fabric, 1)
    other.add(f"mlx5_{fabric}", link_layer="Ethernet", **DOWN)
    assert other.check(learnt)["verdict"] == ("degraded" if fabric else "unfit")
    other.add("mlx5_0", **DOWN)
    assert other.check(learnt)["verdict"] == "unfit"


def test_the_fabric_is_compute_though_the_front_end_has_more_ports(machine):
    machine.add("fabric", "0000:01:00.0", rate=rate(200))
    for card in (2, 3):
        machine.add(f"front{card}", f"0000:0{card}:00.0", link_layer="Ethernet", rate=rate(100))
    learnt = machine.learn()
    machine.add("fabric", **DOWN)
    assert machine.check(learnt)["verdict"] == "unfit"


def add_virtual(machine, name, pci, physical, **port):
    device = machine.add(name, pci, **port).parents[1]
    (device / "device/physfn").symlink_to(f"../{physical}")


@pytest.mark.parametrize("physical, virtual", [
    (DOWN, {}), ({"link_layer": "Ethernet", "gid_attrs/types/0": "IB/RoCE v1"}, ADDRESSED)])
def test_virtual_functions_that_carry_the_traffic_are_learnt(machine, physical, virtual):
    for card in (1, 2):
        machine.add(f"pf{card}", f"0000:0{card}:00.0", **physical)
        add_virtual(machine, f"vf{card}", f"0000:0{card}:01.2", f"0000:0{card}:00.0", **virtual)
    add_virtual(machine, "spare", "0000:01:01.3", "0000:01:00.0", **DOWN)
    learnt = machine.learn()
    report = machine.check(learnt)
    assert report["findings"] == []
    assert [port["device"] for port in report["ports"] if port["group"]] == ["vf1", "vf2"]
    machine.add("vf2", **{**virtual, **DOWN})
    assert faults(machine.check(learnt)) == [("link_down", "vf2:1")]


@pytest.mark.parametrize("port", [{}, ADDRESSED])
def test_a_pool_of_virtual_functions_is_not_learnt(machine, port):
    machine.add("pf", "0000:01:00.0", **port)
    add_virtual(machine, "vf", "0000:01:01.2", "0000:01:00.0", **port)
    assert "01:01.2" not in machine.learn()
