"""Each fault, made by editing a real node's tree, gives exactly one finding."""
import re
import shutil
import struct
from contextlib import contextmanager

import pytest
from harness import PROJECT, check, faults, ripstop

ROCE_SPEC = """
groups:
  compute:
    ports: ["mlx5_[0,3-6,9-11]"]
    link_layer: ethernet
    rate: 400
    mtu: 9000
    firmware: ">=28.41.1000"
    pcie: {speed: 32, width: 16, max_read_request: 4096, ats: false}
  storage: {ports: [mlx5_1, mlx5_7], rate: 100, severity: warning}
ignore: [mlx5_2, mlx5_8]
gpus: {count: 8, pcie: {width: 16}}
acs: false
modules: {nvidia_peermem: loaded, mlx5_core: ">=24.10"}
"""
ADAPTER, GPU, SWITCH, BRIDGE = "0000:4d:00.0", "0000:4c:00.0", "0000:49:00.0", "0000:4a:02.0"
DEVICE = "sys/class/infiniband/mlx5_4"
PORT = f"{DEVICE}/ports/1"
PCI = "sys/bus/pci/devices"


def write(files):
    def edit(root):
        for path, text in files.items():
            (root / path).write_text(text + "\n")
    return edit


def port(**files):
    return write({f"{PORT}/{name}": text for name, text in files.items()})


def pci(address, **files):
    return write({f"{PCI}/{address}/{name}": text for name, text in files.items()})


def remove(*paths):
    def edit(root):
        for path in (root / path for path in paths):
            target = path.resolve()
            if path.is_symlink():
                path.unlink()
            shutil.rmtree(target, ignore_errors=True)
    return edit


def set_register(address, capability, offset, mask, value):
    """Changes 16 bits in the PCI Express capability, or in the extended one of that id."""
    def edit(root):
        path = root / PCI / address / "config"
        config = bytearray(path.read_bytes())
        at = 0x100 if capability else config[0x34]
        while capability and struct.unpack_from("<H", config, at)[0] != capability:
            at = struct.unpack_from("<I", config, at)[0] >> 20
            assert at
        while not capability and config[at] != 0x10:
            at = config[at + 1]
            assert at
        before = struct.unpack_from("<H", config, at + offset)[0]
        struct.pack_into("<H", config, at + offset, before & ~mask | value)
        path.write_bytes(config)
    return edit


def fall_off_the_bus(root):
    (root / PCI / GPU / "config").write_bytes(b"\xff" * 4096)


def unload_peermem(root):
    remove("sys/module/nvidia_peermem")(root)
    modules = root / "proc/modules"
    modules.write_text(re.sub(r"(?m)^nvidia_peermem .*\n", "", modules.read_text()))


DOWN = port(state="1: DOWN", phys_state="3: Disabled", rate="10 Gb/sec (4X SDR)")
SLOW = port(rate="200 Gb/sec (2X NDR)")
SLOW_UPLINK = pci(SWITCH, current_link_speed="16.0 GT/s PCIe")
PORT_FAULTS = [
    (DOWN, "link_down", "critical"),
    (port(state="2: INIT"), "port_inactive", "critical"),
    (SLOW, "rate_low", "critical"),
    (write({f"{DEVICE}/fw_ver": "28.9.1002"}), "firmware_mismatch", "warning"),
    (port(state="garbage", phys_state=""), "unreadable", "warning"),
]
ROCE_FAULTS = [(edit, code, "mlx5_4:1", severity) for edit, code, severity in PORT_FAULTS] + [
    (port(link_layer="InfiniBand"), "link_layer_mismatch", "mlx5_4:1", "critical"),
    (write({"sys/class/net/enp77s0np0/mtu": "1500"}), "mtu_mismatch", "mlx5_4:1", "warning"),
    (pci(ADAPTER, current_link_speed="16.0 GT/s PCIe"), "pcie_speed", ADAPTER, "critical"),
    (pci(ADAPTER, current_link_width="8", current_link_speed="8.0 GT/s PCIe"), "pcie_width",
     ADAPTER, "critical"),
    (SLOW_UPLINK, "pcie_speed", SWITCH, "critical"),
    (pci(GPU, current_link_width="8"), "pcie_width", GPU, "critical"),
    (pci(ADAPTER, aer_dev_fatal="DLP 1\nTOTAL_ERR_FATAL 1"), "pcie_errors", ADAPTER, "critical"),
    (set_register(ADAPTER, None, 8, 0x7000, 0x2000), "pcie_read_request", ADAPTER, "warning"),
    (set_register(BRIDGE, 0x0d, 6, 0, 0x1d), "pcie_acs", BRIDGE, "warning"),
    (fall_off_the_bus, "gpu_missing", GPU, "critical"),
    (remove(f"{PCI}/{GPU}"), "gpu_missing", "gpus", "critical"),
    (unload_peermem, "module_missing", "nvidia_peermem", "critical"),
    (write({"sys/module/mlx5_core/version": "24.7-0.6.1"}), "module_version", "mlx5_core",
     "warning"),
]


def spec_file(root, text):
    path = root.parent / "spec.yaml"
    path.write_text(text)
    return path


def learnt(root):
    return spec_file(root, ripstop("spec", "learn", "--root", root).stdout)


def only_fault(root, spec):
    found = [f for f in check(root, spec)["findings"] if f["severity"] != "info"]
    assert len(found) == 1, found
    assert all(found[0][key] for key in ("expected", "observed", "message", "action"))
    return found[0]


@contextmanager
def undone(root):
    """Restores what the faults above touch, which is far quicker than to unpack the tree anew."""
    saved = root.parent / "saved"
    links = {path: path.readlink() for path in (root / PCI / GPU, root / PCI / ADAPTER,
                                                root / DEVICE) if path.is_symlink()}
    parts = (root / part for part in (f"{PCI}/{SWITCH}", DEVICE, "sys/module", "proc"))
    parts = [part.resolve() for part in parts if part.exists()]
    for index, part in enumerate(parts):
        shutil.copytree(part, saved / str(index), symlinks=True)
    yield
    for index, part in enumerate(parts):
        shutil.rmtree(part, ignore_errors=True)
        (saved / str(index)).rename(part)
    for path, target in links.items():
        if not path.is_symlink():
            path.symlink_to(target)


def assert_each_gives_one_finding(root, spec, cases):
    for edit, code, subject, severity in cases:
        with undone(root):
            edit(root)
            found = only_fault(root, spec)
        assert (found["code"], found["subject"], found["severity"]) == (code, subject, severity)
    assert faults(check(root, spec)) == []


def test_the_healthy_roce_node_raises_nothing(roce):
    pci(GPU, current_link_speed="2.5 GT/s PCIe")(roce)
    assert check(roce)["findings"] == []
    assert check(roce, learnt(roce))["findings"] == []
    assert check(roce, spec_file(roce, ROCE_SPEC))["findings"] == []


def test_the_healthy_infiniband_node_gets_notes(infiniband):
    for spec in (None, learnt(infiniband)):
        report = check(infiniband, spec)
        assert report["verdict"] == "fit"
        assert [f["code"] for f in report["findings"]] == ["counter_saturated"] * 9
        assert [f["subject"] for f in report["findings"] if "link_downed" in f["message"]] == [
            "mlx5_1:1"]


def test_roce_faults_against_a_written_spec(roce):
    vanish = (remove(DEVICE, f"{PCI}/{ADAPTER}"), "port_missing", "mlx5_4:1", "critical")
    assert_each_gives_one_finding(roce, spec_file(roce, ROCE_SPEC), ROCE_FAULTS + [vanish])


def test_roce_faults_against_the_learnt_spec(roce):
    vanish = (remove(DEVICE, f"{PCI}/{ADAPTER}"), "port_missing", ADAPTER, "critical")
    cases = [case for case in ROCE_FAULTS if case[1] != "module_version"]
    assert_each_gives_one_finding(roce, learnt(roce), cases + [vanish])


def test_infiniband_faults_against_the_learnt_spec(infiniband):
    cases = PORT_FAULTS + [(port(link_layer="Ethernet"), "link_layer_mismatch", "critical"),
                           (remove(DEVICE), "port_missing", "critical")]
    assert_each_gives_one_finding(infiniband, learnt(infiniband), [
        (edit, code, "mlx5_4:1", severity) for edit, code, severity in cases])


def test_a_finding_names_its_part_and_all_behind_it(roce):
    SLOW_UPLINK(roce)
    found = only_fault(roce, None)
    assert (found["severity"], sorted(found["affects"])) == ("warning", [GPU, "mlx5_4"])
    pci(SWITCH, current_link_speed="32.0 GT/s PCIe")(roce)
    SLOW(roce)
    expected = {"pci": ADAPTER, "serial": "MT0000X0004D", "expected": "400 Gb/s",
                "observed": "200 Gb/s", "affects": ["mlx5_4", GPU]}
    found = only_fault(roce, spec_file(roce, ROCE_SPEC))
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("count, expected", [(8, [("port_count", "infiniband")]), (7, [])])
def test_a_count_without_names(infiniband, count, expected):
    DOWN(infiniband)
    spec = f"groups: {{infiniband: {{link_layer: infiniband, count: {count}, rate: 400}}}}"
    assert faults(check(infiniband, spec_file(infiniband, spec))) == expected


def test_the_manual_lists_every_code_xid_and_threshold():
    manual = (PROJECT / "docs/findings.md").read_text()
    tables = [PROJECT / "src/model/code.h", *PROJECT.glob("src/source/*/codes.h")]
    codes = re.findall(r"\tX\((\w+), ", "".join(table.read_text() for table in tables))
    schemas = "".join(path.read_text() for path in PROJECT.glob("src/source/*/spec.c"))
    counters = re.findall(r'\{"(\w+)", \.\w+ = MORE_THAN', schemas)
    xids = re.findall(r"\{(\d{1,3}), (CRITICAL|WARNING)\(",
                      (PROJECT / "src/source/kmsg/lines_nvidia.c").read_text())
    assert codes and counters and xids
    assert [name for name in codes + counters if f"| `{name}` |" not in manual] == []
    for number, severity in xids:
        assert re.search(rf"(?m)^\| [\d, ]*\b{number}\b[\d, ]* \| {severity.lower()} \|", manual)
