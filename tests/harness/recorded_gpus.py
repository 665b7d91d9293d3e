"""Turns recordings of `nvidia-smi -q`, as XML or as text, into files for the stand-in for NVML.

nvidia-smi -q shows nothing about NVLinks and energy, so those are unsupported in a replay.
"""
import re
import tarfile
from xml.etree import ElementTree

from harness import shared
from harness.nvml import StandIn

YES = {"Enabled": 1, "Disabled": 0, "Yes": 1, "No": 0, "Active": 1, "Not Active": 0}
TRUTH = {"N/A": 0, "True": 1, "False": 2}
ERRORS = {"Unknown Error": "error 999", "Insufficient Permissions": "error 4"}


def number(factor=1):
    return lambda text: round(float(re.match(r"-?[\d.]+", text)[0]) * factor)


def one_of(*words, first=0):
    return lambda text: words.index(text) + first


PCIE, TEXT_PCIE = "pci/pci_gpu_link_info/", "PCI/GPU Link Info/"
FLAG, NUMBER, MILLI, MIB = YES.__getitem__, number(), number(1000), number(1 << 20)
# The stand-in's name: how to convert it, its path in the XML, and its path in the text.
VALUES = {
    "model": (str, "product_name", "Product Name"),
    "uuid": (str, "uuid", "GPU UUID"),
    "serial": (str, "serial", "Serial Number"),
    "part": (str, "board_part_number", "Board Part Number"),
    "vbios": (str, "vbios_version", "VBIOS Version"),
    "inforom": (str, "inforom_version/img_version", "Inforom Version/Image Version"),
    "minor": (NUMBER, "minor_number", "Minor Number"),
    "module": (NUMBER, "platformInfo/module_id", "Module ID"),
    "persistence": (FLAG, "persistence_mode", "Persistence Mode"),
    "mig": (FLAG, "mig_mode/current_mig", "MIG Mode/Current"),
    "addressing_mode": (one_of("None", "HMM", "ATS"), "addressing_mode", "Addressing Mode"),
    "recovery_action": (one_of("None", "Reset", "Reboot"), "gpu_recovery_action", None),
    "ecc": (FLAG, "ecc_mode/current_ecc", "ECC Mode/Current"),
    "ecc_pending": (FLAG, "ecc_mode/pending_ecc", "ECC Mode/Pending"),
    "sram_threshold_exceeded": (FLAG, "ecc_errors/aggregate/sram_threshold_exceeded",
                                "ECC Errors/Aggregate/SRAM Threshold Exceeded"),
    "rows_corrected": (NUMBER, "remapped_rows/remapped_row_corr",
                       "Remapped Rows/Correctable Error"),
    "rows_uncorrected": (NUMBER, "remapped_rows/remapped_row_unc",
                         "Remapped Rows/Uncorrectable Error"),
    "remap_pending": (FLAG, "remapped_rows/remapped_row_pending", "Remapped Rows/Pending"),
    "remap_failed": (FLAG, "remapped_rows/remapped_row_failure",
                     "Remapped Rows/Remapping Failure Occurred"),
    "pages_corrected": (NUMBER, "retired_pages/multiple_single_bit_retirement/retired_count",
                        "Retired Pages/Single Bit ECC"),
    "pages_uncorrected": (NUMBER, "retired_pages/double_bit_retirement/retired_count",
                          "Retired Pages/Double Bit ECC"),
    "pages_pending": (FLAG, "retired_pages/pending_retirement",
                      "Retired Pages/Pending Page Blacklist"),
    "sm_clock": (NUMBER, "clocks/sm_clock", "Clocks/SM"),
    "memory_clock": (NUMBER, "clocks/mem_clock", "Clocks/Memory"),
    "temperature": (NUMBER, "temperature/gpu_temp", "Temperature/GPU Current Temp"),
    "memory_temperature": (NUMBER, "temperature/memory_temp", "Temperature/Memory Current Temp"),
    "temperature_margin": (NUMBER, "temperature/gpu_temp_tlimit", "Temperature/GPU T.Limit Temp"),
    "temperature_limit": (NUMBER, "temperature/gpu_temp_max_gpu_threshold",
                          "Temperature/GPU Max Operating Temp"),
    "memory_temperature_limit": (NUMBER, "temperature/gpu_temp_max_mem_threshold",
                                 "Temperature/Memory Max Operating Temp"),
    "power": (MILLI, "gpu_power_readings/instant_power_draw", "GPU Power Readings/Power Draw"),
    "power_limit": (MILLI, "gpu_power_readings/current_power_limit",
                    "GPU Power Readings/Current Power Limit"),
    "default_power_limit": (MILLI, "gpu_power_readings/default_power_limit",
                            "GPU Power Readings/Default Power Limit"),
    "utilization": (NUMBER, "utilization/gpu_util", "Utilization/Gpu"),
    "memory_utilization": (NUMBER, "utilization/memory_util", "Utilization/Memory"),
    "encoder_utilization": (NUMBER, "utilization/encoder_util", "Utilization/Encoder"),
    "decoder_utilization": (NUMBER, "utilization/decoder_util", "Utilization/Decoder"),
    **{f"memory_{name}": (MIB, f"fb_memory_usage/{name}", f"FB Memory Usage/{name.title()}")
       for name in ("total", "reserved", "used", "free")},
    "pcie_generation": (NUMBER, PCIE + "pcie_gen/current_link_gen",
                        TEXT_PCIE + "PCIe Generation/Current"),
    "pcie_max_generation": (NUMBER, PCIE + "pcie_gen/max_link_gen",
                            TEXT_PCIE + "PCIe Generation/Max"),
    "pcie_width": (NUMBER, PCIE + "link_widths/current_link_width",
                   TEXT_PCIE + "Link Width/Current"),
    "pcie_max_width": (NUMBER, PCIE + "link_widths/max_link_width", TEXT_PCIE + "Link Width/Max"),
    "pcie_replays": (NUMBER, "pci/replay_counter", "PCI/Replays Since Reset"),
    "fabric_state": (one_of("Not Started", "In Progress", "Completed", first=1), "fabric/state",
                     "Fabric/State"),
    "fabric_status": (one_of("Success"), "fabric/status", "Fabric/Status"),
    "fabric_clique": (NUMBER, "fabric/cliqueId", None),
    "fabric_cluster": (str, "fabric/clusterUuid", None),
    "fabric_summary": (one_of("Healthy", "Unhealthy", first=1), "fabric/health/summary", None),
}
# A bit of the clocks' event reasons: the end of its name in the XML, and in the text.
REASONS = {
    0x1: ("gpu_idle", "Idle"),
    0x4: ("sw_power_cap", "SW Power Cap"),
    0x8: ("hw_slowdown", "HW Slowdown"),
    0x20: ("sw_thermal_slowdown", "SW Thermal Slowdown"),
    0x40: ("hw_thermal_slowdown", "HW Thermal Slowdown"),
    0x80: ("hw_power_brake_slowdown", "HW Power Brake Slowdown"),
}
# Where each answer about the fabric's health lies in NVML's mask, and its values.
HEALTH = {
    "bandwidth": (0, {"N/A": 0, "Degraded": 1, "Full": 2}),
    "route_recovery_in_progress": (2, TRUTH),
    "route_unhealthy": (4, TRUTH),
    "access_timeout_recovery": (6, TRUTH),
    "incorrect_configuration": (8, {"N/A": 0, "None": 1}),
    "partition_assigned": (12, TRUTH),
}


def flatten(element, prefix=""):
    for child in element:
        yield prefix + child.tag, (child.text or "").strip()
        yield from flatten(child, f"{prefix}{child.tag}/")


def parse_xml(text):
    """Returns the driver's version, and {address: {path: text}}."""
    root = ElementTree.fromstring(text)
    return root.findtext("driver_version"), {gpu.get("id"): dict(flatten(gpu))
                                             for gpu in root.findall("gpu")}


def parse_text(text):
    """The same for the text, in which each level is indented by four more spaces."""
    gpus, gpu, path = {}, None, []
    for line in text.splitlines():
        if line.startswith("GPU "):
            gpu = gpus[line.split()[1]] = {}
        elif line.startswith(" "):
            name, _, value = line.partition(" : ")
            path[(len(line) - len(line.lstrip())) // 4 - 1:] = [name.strip()]
            gpu["/".join(path)] = value.strip()
    return re.search(r"Driver Version +: (\S+)", text)[1], gpus


def ecc_totals(fields):
    """NVML's totals are the sums of what nvidia-smi shows for SRAM and DRAM."""
    for period, suffix in ("volatile", ""), ("aggregate", "_lifetime"):
        for kind in "correct", "uncorrect":
            counts = [int(text) for path, text in fields.items() if text.isdigit() and
                      re.match(rf"ecc.errors/{period}/[sd]ram.{kind}able", path.lower())]
            yield f"ecc_{kind}ed{suffix}", sum(counts) if counts else None


def settings(fields):
    values = dict(ecc_totals(fields))
    for name, (convert, in_xml, in_text) in VALUES.items():
        text = fields.get(in_xml, fields.get(in_text, "N/A"))
        values[name] = None if text == "N/A" else ERRORS.get(text) or convert(text)
    values["clock_reasons"] = sum(
        bit * YES[text] for bit, names in REASONS.items() for path, text in fields.items()
        if path.endswith((f"clocks_event_reason_{names[0]}", f"/{names[1]}")))
    values["fabric_health"] = sum(words[fields.get(f"fabric/health/{name}", "N/A")] << shift
                                  for name, (shift, words) in HEALTH.items())
    return values


def recorded(name, path):
    """The stand-in for one machine of recorded/gpus.tar.gz, with its file at `path`."""
    with tarfile.open(shared("recorded/gpus.tar.gz")) as archive:
        text = archive.extractfile(f"gpus/{name}").read().decode()
    driver, gpus = (parse_xml if name.endswith(".xml") else parse_text)(text)
    sections = {address[4:].lower(): settings(fields) for address, fields in gpus.items()}
    return StandIn(path, sections, {"driver": driver})
