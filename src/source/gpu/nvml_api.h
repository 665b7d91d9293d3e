/*
 * The part of NVML's interface that Ripstop uses, so that building needs nothing from NVIDIA. The
 * constants and functions have NVIDIA's names, and tests/lab/test_nvml_header.py compares all of
 * this file with NVIDIA's nvml.h.
 */
#ifndef RIPSTOP_SOURCE_GPU_NVML_API_H
#define RIPSTOP_SOURCE_GPU_NVML_API_H

enum {
	NVML_SUCCESS = 0,
	NVML_ERROR_INVALID_ARGUMENT = 2,
	NVML_ERROR_NOT_SUPPORTED = 3,
	NVML_ERROR_NO_PERMISSION = 4,
	NVML_ERROR_NOT_FOUND = 6,
	NVML_ERROR_DRIVER_NOT_LOADED = 9,
	NVML_ERROR_TIMEOUT = 10,
	NVML_ERROR_FUNCTION_NOT_FOUND = 13,
	NVML_ERROR_CORRUPTED_INFOROM = 14,
	NVML_ERROR_GPU_IS_LOST = 15,
	NVML_ERROR_RESET_REQUIRED = 16,
	NVML_ERROR_OPERATING_SYSTEM = 17,
	NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
	NVML_ERROR_IN_USE = 19,
	NVML_ERROR_NO_DATA = 21,
	NVML_ERROR_VGPU_ECC_NOT_SUPPORTED = 22,
	NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
	NVML_ERROR_DEPRECATED = 26,
	NVML_ERROR_NOT_READY = 27,
	NVML_ERROR_UNKNOWN = 999,
};

enum {
	NVML_VALUE_TYPE_DOUBLE = 0,
	NVML_VALUE_TYPE_UNSIGNED_INT = 1,
	NVML_VALUE_TYPE_UNSIGNED_LONG = 2,
	NVML_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
	NVML_VALUE_TYPE_SIGNED_LONG_LONG = 4,
	NVML_VALUE_TYPE_SIGNED_INT = 5,
	NVML_VALUE_TYPE_UNSIGNED_SHORT = 6,
};

enum {
	NVML_CLOCK_SM = 1,
	NVML_CLOCK_MEM = 2,
	NVML_TEMPERATURE_GPU = 0,
	NVML_TEMPERATURE_THRESHOLD_MEM_MAX = 2,
	NVML_TEMPERATURE_THRESHOLD_GPU_MAX = 3,
	NVML_NVLINK_ERROR_DL_REPLAY = 0,
	NVML_NVLINK_ERROR_DL_RECOVERY = 1,
	NVML_NVLINK_ERROR_DL_CRC_FLIT = 2,
};

/*
 * The ids of fields. Those from 251 on were renumbered between CUDA 12.9 and 13, and the library
 * does not say which numbering it has, so none of them may be used.
 */
enum {
	NVML_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
	NVML_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
	NVML_FI_DEV_ECC_SBE_AGG_TOTAL = 5,
	NVML_FI_DEV_ECC_DBE_AGG_TOTAL = 6,
	NVML_FI_DEV_RETIRED_SBE = 29,
	NVML_FI_DEV_RETIRED_DBE = 30,
	NVML_FI_DEV_RETIRED_PENDING = 31,
	NVML_FI_DEV_MEMORY_TEMP = 82,
	NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION = 83,
	NVML_FI_DEV_NVLINK_LINK_COUNT = 91,
	NVML_FI_DEV_PCIE_REPLAY_COUNTER = 94,
	NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138,
	NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX = 139,
	NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY = 161,
	NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY = 162,
	NVML_FI_DEV_NVLINK_ERROR_DL_CRC = 163,
	NVML_FI_DEV_NVLINK_GET_STATE = 165,
	NVML_FI_DEV_POWER_DEFAULT_LIMIT = 189,
	NVML_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS = 206,
	NVML_FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS = 207,
	NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS = 208,
	NVML_FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS = 209,
	NVML_FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS = 210,
	NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS = 211,
	NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS = 213,
	NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS = 214,
	NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS = 219,
	NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER = 220,
	NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS = 221,
	NVML_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
};

/* The scope of a field that sums it over all links. */
#define NVML_ALL_LINKS 0xffffffffU

/* The fields that give a number of struct gpu, with their scopes. */
#define NVML_GPU_FIELDS(X)                                                        \
	X(ecc_corrected, NVML_FI_DEV_ECC_SBE_VOL_TOTAL, 0)                        \
	X(ecc_uncorrected, NVML_FI_DEV_ECC_DBE_VOL_TOTAL, 0)                      \
	X(ecc_corrected_lifetime, NVML_FI_DEV_ECC_SBE_AGG_TOTAL, 0)               \
	X(ecc_uncorrected_lifetime, NVML_FI_DEV_ECC_DBE_AGG_TOTAL, 0)             \
	X(pages_corrected, NVML_FI_DEV_RETIRED_SBE, 0)                            \
	X(pages_uncorrected, NVML_FI_DEV_RETIRED_DBE, 0)                          \
	X(pages_pending, NVML_FI_DEV_RETIRED_PENDING, 0)                          \
	X(memory_temperature, NVML_FI_DEV_MEMORY_TEMP, 0)                         \
	X(energy, NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION, 0)                        \
	X(nvlink_count, NVML_FI_DEV_NVLINK_LINK_COUNT, 0)                         \
	X(pcie_replays, NVML_FI_DEV_PCIE_REPLAY_COUNTER, 0)                       \
	X(nvlink_sent, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, NVML_ALL_LINKS)     \
	X(nvlink_received, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, NVML_ALL_LINKS) \
	X(default_power_limit, NVML_FI_DEV_POWER_DEFAULT_LIMIT, 0)                \
	X(recovery_action, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, 0)

/* The field of each enum nvlink_counter. Its scope is the link's number. */
#define NVML_LINK_FIELDS(X)                                                                    \
	X(NVLINK_REPLAY, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY)                                   \
	X(NVLINK_RECOVERY, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY)                               \
	X(NVLINK_CRC, NVML_FI_DEV_NVLINK_ERROR_DL_CRC)                                         \
	X(NVLINK_MALFORMED_PACKETS, NVML_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS)          \
	X(NVLINK_BUFFER_OVERRUNS, NVML_FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS)              \
	X(NVLINK_RCV_ERRORS, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS)                              \
	X(NVLINK_RCV_REMOTE_ERRORS, NVML_FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS)                \
	X(NVLINK_RCV_GENERAL_ERRORS, NVML_FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS)              \
	X(NVLINK_INTEGRITY_ERRORS, NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS)       \
	X(NVLINK_RECOVERY_SUCCEEDED, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS) \
	X(NVLINK_RECOVERY_FAILED, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS)        \
	X(NVLINK_EFFECTIVE_ERRORS, NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS)                  \
	X(NVLINK_SYMBOL_ERRORS, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS)

/* The first member of a versioned struct, which the caller sets. */
#define NVML_VERSION(size, number) ((unsigned)(size) | (unsigned)(number) << 24)

struct nvml_device;

struct nvml_field {
	unsigned id, scope;
	long long timestamp, latency;
	int type, result;
	union {
		double real;
		int signed_int;
		unsigned unsigned_int;
		unsigned short unsigned_short;
		unsigned long long wide;
	} value;
};

struct nvml_pci {
	char legacy_address[16];
	unsigned domain, bus, device, id, subsystem_id;
	char address[32];
};

struct nvml_utilization {
	unsigned gpu, memory;
};

struct nvml_memory {
	unsigned version; /* 2 */
	unsigned long long total, reserved, free, used;
};

struct nvml_margin {
	unsigned version; /* 1 */
	int degrees;
};

struct nvml_addressing {
	unsigned version; /* 1 */
	unsigned mode;
};

struct nvml_sram {
	unsigned version; /* 1 */
	unsigned long long counts[11];
	unsigned threshold_exceeded;
};

struct nvml_fabric_v1 {
	unsigned char cluster[16];
	int status;
	unsigned clique;
	unsigned char state;
};

/* Version 2 ends before `summary`. */
struct nvml_fabric {
	unsigned version; /* 3 */
	struct nvml_fabric_v1 base;
	unsigned health;
	unsigned char summary;
};

/* Each returns one of the codes above. Any of them may be missing from a driver's library. */
#define NVML_FUNCTIONS(X)                                                                          \
	X(nvmlInit_v2, (void))                                                                     \
	X(nvmlShutdown, (void))                                                                    \
	X(nvmlSystemGetDriverVersion, (char *, unsigned))                                          \
	X(nvmlDeviceGetCount_v2, (unsigned *))                                                     \
	X(nvmlDeviceGetHandleByIndex_v2, (unsigned, struct nvml_device **))                        \
	X(nvmlDeviceGetHandleByPciBusId_v2, (const char *, struct nvml_device **))                 \
	X(nvmlDeviceGetPciInfo_v3, (struct nvml_device *, struct nvml_pci *))                      \
	X(nvmlDeviceGetUUID, (struct nvml_device *, char *, unsigned))                             \
	X(nvmlDeviceGetSerial, (struct nvml_device *, char *, unsigned))                           \
	X(nvmlDeviceGetName, (struct nvml_device *, char *, unsigned))                             \
	X(nvmlDeviceGetBoardPartNumber, (struct nvml_device *, char *, unsigned))                  \
	X(nvmlDeviceGetVbiosVersion, (struct nvml_device *, char *, unsigned))                     \
	X(nvmlDeviceGetInforomImageVersion, (struct nvml_device *, char *, unsigned))              \
	X(nvmlDeviceGetIndex, (struct nvml_device *, unsigned *))                                  \
	X(nvmlDeviceGetMinorNumber, (struct nvml_device *, unsigned *))                            \
	X(nvmlDeviceGetModuleId, (struct nvml_device *, unsigned *))                               \
	X(nvmlDeviceGetPersistenceMode, (struct nvml_device *, unsigned *))                        \
	X(nvmlDeviceGetMigMode, (struct nvml_device *, unsigned *, unsigned *))                    \
	X(nvmlDeviceGetAddressingMode, (struct nvml_device *, struct nvml_addressing *))           \
	X(nvmlDeviceGetEccMode, (struct nvml_device *, unsigned *, unsigned *))                    \
	X(nvmlDeviceGetSramEccErrorStatus, (struct nvml_device *, struct nvml_sram *))             \
	X(nvmlDeviceGetRemappedRows,                                                               \
	  (struct nvml_device *, unsigned *, unsigned *, unsigned *, unsigned *))                  \
	X(nvmlDeviceGetCurrentClocksEventReasons, (struct nvml_device *, unsigned long long *))    \
	X(nvmlDeviceGetCurrentClocksThrottleReasons, (struct nvml_device *, unsigned long long *)) \
	X(nvmlDeviceGetClockInfo, (struct nvml_device *, unsigned, unsigned *))                    \
	X(nvmlDeviceGetTemperature, (struct nvml_device *, unsigned, unsigned *))                  \
	X(nvmlDeviceGetTemperatureThreshold, (struct nvml_device *, unsigned, unsigned *))         \
	X(nvmlDeviceGetMarginTemperature, (struct nvml_device *, struct nvml_margin *))            \
	X(nvmlDeviceGetPowerUsage, (struct nvml_device *, unsigned *))                             \
	X(nvmlDeviceGetEnforcedPowerLimit, (struct nvml_device *, unsigned *))                     \
	X(nvmlDeviceGetUtilizationRates, (struct nvml_device *, struct nvml_utilization *))        \
	X(nvmlDeviceGetEncoderUtilization, (struct nvml_device *, unsigned *, unsigned *))         \
	X(nvmlDeviceGetDecoderUtilization, (struct nvml_device *, unsigned *, unsigned *))         \
	X(nvmlDeviceGetMemoryInfo_v2, (struct nvml_device *, struct nvml_memory *))                \
	X(nvmlDeviceGetCurrPcieLinkGeneration, (struct nvml_device *, unsigned *))                 \
	X(nvmlDeviceGetMaxPcieLinkGeneration, (struct nvml_device *, unsigned *))                  \
	X(nvmlDeviceGetCurrPcieLinkWidth, (struct nvml_device *, unsigned *))                      \
	X(nvmlDeviceGetMaxPcieLinkWidth, (struct nvml_device *, unsigned *))                       \
	X(nvmlDeviceGetFieldValues, (struct nvml_device *, int, struct nvml_field *))              \
	X(nvmlDeviceGetNvLinkState, (struct nvml_device *, unsigned, unsigned *))                  \
	X(nvmlDeviceGetNvLinkErrorCounter,                                                         \
	  (struct nvml_device *, unsigned, unsigned, unsigned long long *))                        \
	X(nvmlDeviceGetGpuFabricInfo, (struct nvml_device *, struct nvml_fabric_v1 *))             \
	X(nvmlDeviceGetGpuFabricInfoV, (struct nvml_device *, struct nvml_fabric *))

#endif
