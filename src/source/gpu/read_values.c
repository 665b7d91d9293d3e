/* The calls that give one GPU's identity and health. gpu_part_parse checks each value's range. */
#include <sys/param.h>

#include "base/array.h"
#include "source/gpu/read_nvml.h"

typedef int text_call(struct nvml_device *device, char *text, unsigned size);
typedef int number_call(struct nvml_device *device, unsigned *value);
typedef int pair_call(struct nvml_device *device, unsigned *first, unsigned *second);
typedef int choice_call(struct nvml_device *device, unsigned which, unsigned *value);

/* A function's name and its pointer, as the ask_ functions take them. */
#define CALL(name) query, #name, query->nvml->name

static void ask_text(const struct query *query, const char *name, text_call *call, char *text)
{
	char raw[GPU_TEXT_SIZE] = "";

	if (call && query_status(query, name, call(query->device, raw, sizeof raw)) == 0)
		nvml_copy_text(text, raw);
}

/* Each result starts as all ones, so that a call that succeeds and sets nothing gives unknown. */
static int64_t ask_number(const struct query *query, const char *name, number_call *call)
{
	unsigned value = UINT32_MAX;
	int status = call ? query_status(query, name, call(query->device, &value)) : UNSUPPORTED;

	return query_value(status, value);
}

static int64_t ask_pair(const struct query *query, const char *name, pair_call *call,
			int64_t *second)
{
	unsigned values[] = {UINT32_MAX, UINT32_MAX};
	int status = call ? query_status(query, name, call(query->device, &values[0], &values[1]))
			  : UNSUPPORTED;

	if (second)
		*second = query_value(status, values[1]);
	return query_value(status, values[0]);
}

static int64_t ask_choice(const struct query *query, const char *name, choice_call *call,
			  unsigned which)
{
	unsigned value = UINT32_MAX;
	int status =
		call ? query_status(query, name, call(query->device, which, &value)) : UNSUPPORTED;

	return query_value(status, value);
}

void query_identity(const struct query *query)
{
	struct gpu *gpu = query->gpu;

	ask_text(CALL(nvmlDeviceGetUUID), gpu->uuid);
	ask_text(CALL(nvmlDeviceGetSerial), gpu->serial);
	ask_text(CALL(nvmlDeviceGetName), gpu->model);
	ask_text(CALL(nvmlDeviceGetBoardPartNumber), gpu->part);
	ask_text(CALL(nvmlDeviceGetVbiosVersion), gpu->vbios);
	ask_text(CALL(nvmlDeviceGetInforomImageVersion), gpu->inforom);
	gpu->index = ask_number(CALL(nvmlDeviceGetIndex));
	gpu->minor = ask_number(CALL(nvmlDeviceGetMinorNumber));
	gpu->module = ask_number(CALL(nvmlDeviceGetModuleId));
	gpu->persistence = ask_number(CALL(nvmlDeviceGetPersistenceMode));
}

static void ask_fields(const struct query *query)
{
#define FIELD(name, field_id, field_scope) {.id = (field_id), .scope = (field_scope)},
#define VALUE(name, field_id, field_scope) &query->gpu->name,
	struct nvml_field fields[] = {NVML_GPU_FIELDS(FIELD)};
	int64_t *const values[] = {NVML_GPU_FIELDS(VALUE)};

	query_fields(query, fields, values, COUNT(fields));
}

static void ask_modes(const struct query *query)
{
	struct nvml_addressing addressing = {NVML_VERSION(sizeof addressing, 1), UINT32_MAX};
	int status = QUERY(query, nvmlDeviceGetAddressingMode, &addressing);
	struct gpu *gpu = query->gpu;

	gpu->addressing_mode = query_value(status, addressing.mode);
	gpu->mig = ask_pair(CALL(nvmlDeviceGetMigMode), NULL);
	gpu->ecc = ask_pair(CALL(nvmlDeviceGetEccMode), &gpu->ecc_pending);
}

static void ask_memory_faults(const struct query *query)
{
	struct nvml_sram sram = {NVML_VERSION(sizeof sram, 1), .threshold_exceeded = UINT32_MAX};
	unsigned rows[] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
	int status = QUERY(query, nvmlDeviceGetSramEccErrorStatus, &sram);
	struct gpu *gpu = query->gpu;

	gpu->sram_threshold_exceeded = query_value(status, sram.threshold_exceeded);
	status = QUERY(query, nvmlDeviceGetRemappedRows, &rows[0], &rows[1], &rows[2], &rows[3]);
	gpu->rows_corrected = query_value(status, rows[0]);
	gpu->rows_uncorrected = query_value(status, rows[1]);
	gpu->remap_pending = query_value(status, rows[2]);
	gpu->remap_failed = query_value(status, rows[3]);
}

/* Driver 535 gave the call for the reasons its present name. */
static void ask_clocks(const struct query *query)
{
	unsigned long long reasons = UINT64_MAX;
	int status = QUERY(query, nvmlDeviceGetCurrentClocksEventReasons, &reasons);
	struct gpu *gpu = query->gpu;

	if (status == UNSUPPORTED)
		status = QUERY(query, nvmlDeviceGetCurrentClocksThrottleReasons, &reasons);
	gpu->clock_reasons = query_value(status, reasons);
	gpu->sm_clock = ask_choice(CALL(nvmlDeviceGetClockInfo), NVML_CLOCK_SM);
	gpu->memory_clock = ask_choice(CALL(nvmlDeviceGetClockInfo), NVML_CLOCK_MEM);
}

static void ask_temperatures(const struct query *query)
{
	enum { LEAST_MARGIN = -50 };
	struct nvml_margin margin = {NVML_VERSION(sizeof margin, 1), INT32_MIN};
	int status = QUERY(query, nvmlDeviceGetMarginTemperature, &margin);
	struct gpu *gpu = query->gpu;

	if (status == 0 && margin.degrees < LEAST_MARGIN)
		status = UNKNOWN;
	gpu->temperature_margin = query_value(status, (unsigned)MAX(margin.degrees, 0));
	gpu->temperature = ask_choice(CALL(nvmlDeviceGetTemperature), NVML_TEMPERATURE_GPU);
	gpu->temperature_limit = ask_choice(CALL(nvmlDeviceGetTemperatureThreshold),
					    NVML_TEMPERATURE_THRESHOLD_GPU_MAX);
	gpu->memory_temperature_limit = ask_choice(CALL(nvmlDeviceGetTemperatureThreshold),
						   NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
}

static void ask_load(const struct query *query)
{
	struct nvml_utilization busy = {UINT32_MAX, UINT32_MAX};
	int status = QUERY(query, nvmlDeviceGetUtilizationRates, &busy);
	struct gpu *gpu = query->gpu;

	gpu->utilization = query_value(status, busy.gpu);
	gpu->memory_utilization = query_value(status, busy.memory);
	gpu->encoder_utilization = ask_pair(CALL(nvmlDeviceGetEncoderUtilization), NULL);
	gpu->decoder_utilization = ask_pair(CALL(nvmlDeviceGetDecoderUtilization), NULL);
	gpu->power = ask_number(CALL(nvmlDeviceGetPowerUsage));
	gpu->power_limit = ask_number(CALL(nvmlDeviceGetEnforcedPowerLimit));
}

static void ask_memory_use(const struct query *query)
{
	struct nvml_memory memory = {NVML_VERSION(sizeof memory, 2), UINT64_MAX, UINT64_MAX,
				     UINT64_MAX, UINT64_MAX};
	int status = QUERY(query, nvmlDeviceGetMemoryInfo_v2, &memory);
	struct gpu *gpu = query->gpu;

	gpu->memory_total = query_value(status, memory.total);
	gpu->memory_reserved = query_value(status, memory.reserved);
	gpu->memory_used = query_value(status, memory.used);
	gpu->memory_free = query_value(status, memory.free);
}

static void ask_pcie(const struct query *query)
{
	struct gpu *gpu = query->gpu;

	gpu->pcie_generation = ask_number(CALL(nvmlDeviceGetCurrPcieLinkGeneration));
	gpu->pcie_max_generation = ask_number(CALL(nvmlDeviceGetMaxPcieLinkGeneration));
	gpu->pcie_width = ask_number(CALL(nvmlDeviceGetCurrPcieLinkWidth));
	gpu->pcie_max_width = ask_number(CALL(nvmlDeviceGetMaxPcieLinkWidth));
}

void query_health(const struct query *query)
{
	ask_fields(query);
	ask_modes(query);
	ask_memory_faults(query);
	ask_clocks(query);
	ask_temperatures(query);
	ask_load(query);
	ask_memory_use(query);
	ask_pcie(query);
}
