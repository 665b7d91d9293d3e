"""Our declarations of NVML against NVIDIA's nvml.h, as conda-forge has it."""
import re

import pytest
from harness import CACHE, PROJECT, run

OURS = PROJECT / "src/source/gpu/nvml_api.h"
FABRIC = {"cluster": "clusterUuid", "status": "status", "clique": "cliqueId", "state": "state"}
# Our struct: NVIDIA's, and their name for each of our members.
STRUCTS = {
    "nvml_field": ("nvmlFieldValue_t", {
        "id": "fieldId", "scope": "scopeId", "timestamp": "timestamp", "latency": "latencyUsec",
        "type": "valueType", "result": "nvmlReturn", "value.real": "value.dVal",
        "value.signed_int": "value.siVal", "value.unsigned_int": "value.uiVal",
        "value.unsigned_short": "value.usVal", "value.wide": "value.ullVal"}),
    "nvml_pci": ("nvmlPciInfo_t", {"address": "busId"}),
    "nvml_utilization": ("nvmlUtilization_t", {"gpu": "gpu", "memory": "memory"}),
    "nvml_memory": ("nvmlMemory_v2_t",
                    {name: name for name in ("version", "total", "reserved", "free", "used")}),
    "nvml_margin": ("nvmlMarginTemperature_t", {"degrees": "marginTemperature"}),
    "nvml_addressing": ("nvmlDeviceAddressingMode_t", {"mode": "value"}),
    "nvml_sram": ("nvmlEccSramErrorStatus_t", {"threshold_exceeded": "bThresholdExceeded"}),
    "nvml_fabric_v1": ("nvmlGpuFabricInfo_t", FABRIC),
    "nvml_fabric": ("nvmlGpuFabricInfo_v3_t", {
        **{f"base.{ours}": theirs for ours, theirs in FABRIC.items()},
        "health": "healthMask", "summary": "healthSummary"}),
}
OTHERS = {
    "NVML_VERSION(sizeof(struct nvml_memory), 2)": "nvmlMemory_v2",
    "NVML_VERSION(sizeof(struct nvml_margin), 1)": "nvmlMarginTemperature_v1",
    "NVML_VERSION(sizeof(struct nvml_sram), 1)": "nvmlEccSramErrorStatus_v1",
    "NVML_VERSION(sizeof(struct nvml_addressing), 1)": "nvmlDeviceAddressingMode_v1",
    "NVML_VERSION(sizeof(struct nvml_fabric), 3)": "nvmlGpuFabricInfo_v3",
    "NVML_VERSION(offsetof(struct nvml_fabric, summary), 2)": "nvmlGpuFabricInfo_v2",
    "offsetof(struct nvml_fabric, health)": "offsetof(nvmlGpuFabricInfo_v2_t, healthMask)",
    "GPU_TEXT_SIZE": "NVML_DEVICE_UUID_V2_BUFFER_SIZE",
    "NVLINK_INACTIVE": "NVML_NVLINK_STATE_INACTIVE",
    "NVLINK_ACTIVE": "NVML_NVLINK_STATE_ACTIVE",
    "NVLINK_ASLEEP": "NVML_NVLINK_STATE_SLEEP",
    "GPU_RECOVERY_NONE": "NVML_GPU_RECOVERY_ACTION_NONE",
    "GPU_RECOVERY_RESET": "NVML_GPU_RECOVERY_ACTION_GPU_RESET",
    "GPU_RECOVERY_REBOOT": "NVML_GPU_RECOVERY_ACTION_NODE_REBOOT",
    "GPU_RECOVERY_DRAIN_P2P": "NVML_GPU_RECOVERY_ACTION_DRAIN_P2P",
    "GPU_RECOVERY_DRAIN_AND_RESET": "NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET",
    "GPU_FABRIC_NOT_STARTED": "NVML_GPU_FABRIC_STATE_NOT_STARTED",
    "GPU_FABRIC_IN_PROGRESS": "NVML_GPU_FABRIC_STATE_IN_PROGRESS",
    "GPU_FABRIC_COMPLETED": "NVML_GPU_FABRIC_STATE_COMPLETED",
    "GPU_FABRIC_HEALTHY": "NVML_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY",
    "GPU_FABRIC_UNHEALTHY": "NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY",
    "GPU_FABRIC_LIMITED": "NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY",
    "GPU_CLOCK_IDLE": "nvmlClocksEventReasonGpuIdle",
    "GPU_CLOCK_POWER_CAP": "nvmlClocksEventReasonSwPowerCap",
    "GPU_CLOCK_HW_SLOWDOWN": "nvmlClocksThrottleReasonHwSlowdown",
    "GPU_CLOCK_SW_THERMAL": "nvmlClocksEventReasonSwThermalSlowdown",
    "GPU_CLOCK_HW_THERMAL": "nvmlClocksThrottleReasonHwThermalSlowdown",
    "GPU_CLOCK_POWER_BRAKE": "nvmlClocksThrottleReasonHwPowerBrakeSlowdown",
}
# What came after 12.9. A library without it refuses the struct's version, or lacks the symbol.
NEW_IN_13 = r"AddressingMode|FabricInfo_v3|HEALTH_SUMMARY"
# NVIDIA's types that are an int or an unsigned, as its enums are.
INTEGERS = (r"unsigned int|\bint\b|nvml(EnableState|ClockType|TemperatureSensors|"
            r"TemperatureThresholds|NvLinkErrorCounter)_t")


@pytest.fixture(params=["12.9", "13"])
def header(request):
    found = list((CACHE / f"nvml-{request.param}").glob("targets/*/include/nvml.h"))
    assert found, "nvml.h is missing; run tools/setup lab"
    return found[0], NEW_IN_13 if request.param == "12.9" else "^$"


def evaluate(work, includes, expressions):
    """The two headers use the same names, so each gets a program of its own."""
    (work / "values.c").write_text(
        "".join(f'#include "{name}"\n' for name in ("stddef.h", "stdio.h", *includes)) +
        "int main(void) {\n" +
        "".join(f'printf("%lld\\n", (long long)({text}));\n' for text in expressions) + "}\n")
    run("cc", "-w", "-I", PROJECT / "src", "-o", work / "values", work / "values.c")
    return run(work / "values").stdout.split()


def expressions():
    constants = re.findall(r"^\t(NVML_\w+) = ", OURS.read_text(), re.MULTILINE)
    pairs = [*OTHERS.items(), *zip(constants, constants)]
    assert set(re.findall(r"^struct (\w+) \{", OURS.read_text(), re.MULTILINE)) == set(STRUCTS)
    for ours, (theirs, members) in STRUCTS.items():
        pairs.append((f"sizeof(struct {ours})", f"sizeof({theirs})"))
        for own, their in members.items():
            pairs += [(f"offsetof(struct {ours}, {own})", f"offsetof({theirs}, {their})"),
                      (f"sizeof ((struct {ours} *)0)->{own}", f"sizeof (({theirs} *)0)->{their}")]
    return pairs


def test_constants_sizes_and_offsets(header, work):
    path, newer = header
    ours, theirs = zip(*(pair for pair in expressions() if not re.search(newer, pair[1])))
    assert len(ours) > 100
    assert (dict(zip(ours, evaluate(work, [OURS, "source/gpu/gpu.h"], ours))) ==
            dict(zip(ours, evaluate(work, [path], theirs))))


def in_our_types(parameter):
    """One parameter of NVIDIA's prototype, without its name."""
    text = parameter if parameter == "void" else re.sub(r"\w+\s*$", "", parameter)
    text = re.sub(INTEGERS, "unsigned", text.replace("nvmlDevice_t", "struct nvml_device *"))
    text = text.replace("nvmlGpuFabricInfoV_t", "nvmlGpuFabricInfo_v3_t")
    for ours, (theirs, _) in STRUCTS.items():
        text = text.replace(theirs, f"struct {ours}")
    return text.replace(" ", "")


def test_functions(header):
    path, newer = header
    declared = dict(re.findall(r"nvmlReturn_t DECLDIR (\w+)\s*\(([^)]*)\)", path.read_text()))
    ours = re.findall(r"X\((nvml\w+),[\s\\]*\(([^)]*)\)\)", OURS.read_text())
    assert len(ours) == OURS.read_text().count("X(nvml") > 40
    for name, parameters in ours:
        if not re.search(newer, name):
            expected = [in_our_types(text.strip()) for text in declared[name].split(",")]
            assert re.sub(r"[\s\\]", "", re.sub(r"\bint\b", "unsigned", parameters)).split(",") == (
                expected), name


def test_no_field_is_among_those_that_were_renumbered():
    assert max(map(int, re.findall(r"NVML_FI_\w+ = (\d+)", OURS.read_text()))) < 251
