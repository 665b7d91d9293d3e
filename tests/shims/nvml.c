/*
 * A stand-in for NVML, for RIPSTOP_NVML_LIBRARY. It answers from the file that RIPSTOP_NVML_STANDIN
 * names, whose lines are "NAME VALUE", with the names and units of struct gpu:
 *
 *   driver 580.105.08
 *   temperature 31              before the first GPU, a default for all
 *   gpu 0000:19:00.0            opens a GPU, or opens it again; the last line with a name wins
 *   nvlink_state 1 1 0 1        a word for each link; the last repeats
 *   power error 999
 *
 * A value that is left out is unsupported. In place of any value there may be "error CODE", "hang",
 * "crash" or "sleep MS"; a text may be "unterminated". These names take only such a fault:
 *
 *   init, shutdown, count       for the library
 *   handle, calls               for opening a GPU, and for that and every call about it
 *
 * "lacks SYMBOL..." hides functions, "lock on" lets only one call run at a time, "fabric_version 2"
 * refuses the newer struct, "device PATH" creates and opens a device at the start, and "log FILE"
 * appends a line "PID FUNCTION" for each call. A hang ends, with the process, when the file is
 * replaced or removed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "source/gpu/gpu.h"
#include "source/gpu/nvml_api.h"

enum { MOST_SETTINGS = 256, MOST_BYTES = 1 << 20, ERROR_UNINITIALIZED = 1 };

struct nvml_device {
	const char *address;
	struct {
		const char *name, *value;
	} settings[MOST_SETTINGS];
	size_t count;
};

static struct nvml_device defaults, gpus[MAX_GPUS];
static unsigned gpu_count;
static const char *path;
static ino_t inode;
static int log_fd = -1;
static bool started, locking;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *setting(const struct nvml_device *gpu, const char *name)
{
	for (size_t i = gpu->count; i--;)
		if (gpu->settings[i].name[0] == name[0] && strcmp(gpu->settings[i].name, name) == 0)
			return gpu->settings[i].value;
	return gpu == &defaults ? NULL : setting(&defaults, name);
}

static struct nvml_device *open_section(const char *address)
{
	for (unsigned i = 0; i < gpu_count; i++)
		if (strcmp(gpus[i].address, address) == 0)
			return &gpus[i];
	if (gpu_count == MAX_GPUS)
		abort();
	gpus[gpu_count].address = address;
	return &gpus[gpu_count++];
}

static void parse(char *rest)
{
	struct nvml_device *section = &defaults;

	for (char *value; (value = strsep(&rest, "\n"));) {
		const char *name;

		value += strspn(value, " \t");
		name = strsep(&value, " ");
		if (!value || name[0] == '#')
			continue;
		if (strcmp(name, "gpu") == 0) {
			section = open_section(value);
		} else if (section->count < MOST_SETTINGS) {
			section->settings[section->count].name = name;
			section->settings[section->count++].value = value;
		}
	}
}

__attribute__((constructor)) static void load(void)
{
	static char text[MOST_BYTES];
	struct stat status;
	int fd = (path = getenv("RIPSTOP_NVML_STANDIN")) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	const char *log;

	if (fd < 0 || fstat(fd, &status) < 0 || read(fd, text, sizeof text - 1) < 0)
		return;
	inode = status.st_ino; /* the file stays open, so that no other gets this number */
	parse(text);
	locking = setting(&defaults, "lock");
	if ((log = setting(&defaults, "log")))
		log_fd = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

static void hang(void)
{
	struct stat status;

	while (stat(path, &status) == 0 && status.st_ino == inode)
		usleep(20000);
	_exit(1);
}

/* Acts on a value that is a fault, and returns the call's result. */
static int obey(const char *value)
{
	if (!value || !strchr("ehcs", value[0]))
		return NVML_SUCCESS;
	if (locking)
		pthread_mutex_lock(&lock);
	if (strcmp(value, "hang") == 0)
		hang();
	if (strcmp(value, "crash") == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	if (strncmp(value, "sleep ", 6) == 0)
		usleep((useconds_t)strtol(value + 6, NULL, 10) * 1000);
	if (locking)
		pthread_mutex_unlock(&lock);
	return strncmp(value, "error ", 6) == 0 ? (int)strtol(value + 6, NULL, 10) : NVML_SUCCESS;
}

/* Begins each call. */
static int enter(const char *function, const struct nvml_device *gpu)
{
	if (log_fd >= 0)
		dprintf(log_fd, "%d %s\n", (int)getpid(), function + strlen("do_"));
	if (locking) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
	if (!started)
		return ERROR_UNINITIALIZED;
	return gpu ? obey(setting(gpu, "calls")) : NVML_SUCCESS;
}

static int look_up(const struct nvml_device *gpu, const char *name, const char **value)
{
	return (*value = setting(gpu, name)) ? obey(*value) : NVML_ERROR_NOT_SUPPORTED;
}

static int get_wide(const struct nvml_device *gpu, const char *name, unsigned long long *number)
{
	const char *value;
	int rc = look_up(gpu, name, &value);

	if (rc == NVML_SUCCESS)
		*number = strtoull(value, NULL, 0);
	return rc;
}

static int get(const struct nvml_device *gpu, const char *name, unsigned *number)
{
	unsigned long long wide;
	int rc = get_wide(gpu, name, &wide);

	if (rc == NVML_SUCCESS)
		*number = (unsigned)wide;
	return rc;
}

/* For the further results of a call, which are zero if the file leaves them out. */
static int also(const struct nvml_device *gpu, const char *name, unsigned *number)
{
	*number = 0;
	return setting(gpu, name) ? get(gpu, name, number) : NVML_SUCCESS;
}

static int get_text(const struct nvml_device *gpu, const char *name, char *text, unsigned size)
{
	const char *value;
	int rc = look_up(gpu, name, &value);

	if (rc == NVML_SUCCESS && strcmp(value, "unterminated") == 0)
		memset(text, 'A', size);
	else if (rc == NVML_SUCCESS)
		snprintf(text, size, "%s", value);
	return rc;
}

static int get_link_word(const struct nvml_device *gpu, const char *name, unsigned link,
			 const char **word)
{
	int rc = look_up(gpu, name, word);

	for (const char *space; rc == NVML_SUCCESS && link-- && (space = strchr(*word, ' '));)
		*word = space + 1;
	return rc;
}

static int get_link(const struct nvml_device *gpu, const char *name, unsigned link,
		    unsigned long long *number)
{
	const char *word;
	int rc = get_link_word(gpu, name, link, &word);

	if (rc == NVML_SUCCESS)
		*number = strtoull(word, NULL, 0);
	return rc;
}

/* Packs 1e-12 as NVML does: the mantissa in bits 8 to 11, and the exponent below. */
static int get_error_rate(const struct nvml_device *gpu, struct nvml_field *field)
{
	const char *word;
	char *end;
	int rc = get_link_word(gpu, "nvlink_error_rate", field->scope, &word);

	if (rc != NVML_SUCCESS)
		return rc;
	field->value.wide = strtoul(word, &end, 10) << 8;
	field->value.wide |= strncmp(end, "e-", 2) == 0 ? strtoul(end + 2, NULL, 10) : 0;
	return rc;
}

static int get_field(const struct nvml_device *gpu, struct nvml_field *field)
{
#define COUNTER_NAME(id, name) "nvlink_" #name,
	static const char *const counters[] = {NVLINK_COUNTERS(COUNTER_NAME)};

	switch (field->id) {
#define GPU_FIELD(name, id, scope) \
	case id:                   \
		return get_wide(gpu, #name, &field->value.wide);
		NVML_GPU_FIELDS(GPU_FIELD)
#define LINK_FIELD(counter, id) \
	case id:                \
		return get_link(gpu, counters[counter], field->scope, &field->value.wide);
		NVML_LINK_FIELDS(LINK_FIELD)
	case NVML_FI_DEV_NVLINK_GET_STATE:
		return get_link(gpu, "nvlink_state", field->scope, &field->value.wide);
	case NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER:
		return get_error_rate(gpu, field);
	default:
		return NVML_ERROR_NOT_SUPPORTED;
	}
}

static int get_fields(const struct nvml_device *gpu, int count, struct nvml_field *fields)
{
	for (int i = 0; i < count; i++) {
		fields[i].type = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
		fields[i].result = get_field(gpu, &fields[i]);
	}
	return NVML_SUCCESS;
}

static int get_fabric(const struct nvml_device *gpu, struct nvml_fabric_v1 *fabric)
{
	const char *cluster = setting(gpu, "fabric_cluster");
	unsigned state = 0, status = 0;
	int rc = get(gpu, "fabric_state", &state);

	*fabric = (struct nvml_fabric_v1){.state = (unsigned char)state};
	for (size_t i = 0; cluster && i < sizeof fabric->cluster && strlen(cluster) >= 2; i++) {
		cluster += cluster[0] == '-';
		fabric->cluster[i] =
			(unsigned char)strtoul((char[]){cluster[0], cluster[1], 0}, NULL, 16);
		cluster += 2;
	}
	also(gpu, "fabric_clique", &fabric->clique);
	also(gpu, "fabric_status", &status);
	fabric->status = (int)status;
	return rc;
}

static int get_versioned_fabric(const struct nvml_device *gpu, struct nvml_fabric *fabric)
{
	bool is_v2 = fabric->version == NVML_VERSION(offsetof(struct nvml_fabric, summary), 2);
	unsigned summary;

	if (!is_v2 &&
	    (fabric->version != NVML_VERSION(sizeof *fabric, 3) || setting(gpu, "fabric_version")))
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	also(gpu, "fabric_health", &fabric->health);
	also(gpu, "fabric_summary", &summary);
	if (!is_v2)
		fabric->summary = (unsigned char)summary;
	return get_fabric(gpu, &fabric->base);
}

static void format_address(const struct nvml_device *gpu, char address[32])
{
	char *rest;
	unsigned long domain = strtoul(gpu->address, &rest, 16);

	snprintf(address, 32, "%08lX%s", domain, rest);
	for (char *c = address; *c; c++)
		*c = (char)(*c >= 'a' ? *c - 'a' + 'A' : *c);
}

static int get_pci(const struct nvml_device *gpu, struct nvml_pci *pci)
{
	if (setting(gpu, "pci"))
		return get_text(gpu, "pci", pci->address, sizeof pci->address);
	format_address(gpu, pci->address);
	return NVML_SUCCESS;
}

static int get_handle(unsigned index, struct nvml_device **handle)
{
	int rc;

	if (index >= gpu_count)
		return NVML_ERROR_NOT_FOUND;
	*handle = &gpus[index];
	rc = obey(setting(*handle, "calls"));
	return rc ? rc : obey(setting(*handle, "handle"));
}

static unsigned index_at(const char *wanted)
{
	char address[32];
	unsigned index = 0;

	for (; index < gpu_count; index++) {
		format_address(&gpus[index], address);
		if (strcasecmp(address, wanted) == 0)
			break;
	}
	return index;
}

static int get_count(unsigned *count)
{
	*count = gpu_count;
	return setting(&defaults, "count") ? get(&defaults, "count", count) : NVML_SUCCESS;
}

static int get_index(const struct nvml_device *gpu, const char *name, unsigned *index)
{
	*index = (unsigned)(gpu - gpus);
	return setting(gpu, name) ? get(gpu, name, index) : NVML_SUCCESS;
}

static int get_memory(const struct nvml_device *gpu, struct nvml_memory *memory)
{
	get_wide(gpu, "memory_reserved", &memory->reserved);
	get_wide(gpu, "memory_used", &memory->used);
	get_wide(gpu, "memory_free", &memory->free);
	return get_wide(gpu, "memory_total", &memory->total);
}

static int get_rows(const struct nvml_device *gpu, unsigned *const rows[4])
{
	int rc = get(gpu, "remap_failed", rows[3]);

	rc = rc ? rc : also(gpu, "rows_corrected", rows[0]);
	rc = rc ? rc : also(gpu, "rows_uncorrected", rows[1]);
	return rc ? rc : also(gpu, "remap_pending", rows[2]);
}

static int get_two(const struct nvml_device *gpu, const char *name, unsigned *first,
		   const char *other, unsigned *second)
{
	int rc = get(gpu, name, first);

	return rc ? rc : also(gpu, other, second);
}

/*
 * An older driver has no field for these, and the file then calls them old_nvlink_state and so on.
 */
static int get_old_state(const struct nvml_device *gpu, unsigned link, unsigned *state)
{
	unsigned long long wide = 0;
	int rc = get_link(gpu, "old_nvlink_state", link, &wide);

	*state = (unsigned)wide;
	return rc;
}

static const char *const old_counters[] = {
	[NVML_NVLINK_ERROR_DL_REPLAY] = "old_nvlink_replay",
	[NVML_NVLINK_ERROR_DL_RECOVERY] = "old_nvlink_recovery",
	[NVML_NVLINK_ERROR_DL_CRC_FLIT] = "old_nvlink_crc",
};

/* As NVML does with /dev/nvidiactl, but the node is that of /dev/zero. */
static bool opens_device(const char *device)
{
	mknod(device, S_IFCHR | 0666, makedev(1, 5));
	return open(device, O_RDWR | O_CLOEXEC) >= 0;
}

static int start(void)
{
	const char *device = setting(&defaults, "device");
	int rc = inode ? obey(setting(&defaults, "init")) : NVML_ERROR_DRIVER_NOT_LOADED;

	if (device && !opens_device(device))
		rc = NVML_ERROR_OPERATING_SYSTEM;
	started = rc == NVML_SUCCESS;
	return rc;
}

static bool lacks(const char *symbol)
{
	const char *list = setting(&defaults, "lacks");
	size_t length = strlen(symbol);

	for (; list && (list = strstr(list, symbol)); list += length)
		if (list[length] == ' ' || !list[length])
			return true;
	return false;
}

/*
 * Each symbol is an indirect function: dlsym calls its resolver, which may say that it is missing.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): they declare functions */
#define EXPORT(name, parameters)                                           \
	__attribute__((used)) static int(*resolve_##name(void)) parameters \
	{                                                                  \
		return lacks(#name) ? NULL : do_##name;                    \
	}                                                                  \
	int name parameters __attribute__((ifunc("resolve_" #name)));

#define FUNCTION(name, gpu, result, ...)         \
	static int do_##name(__VA_ARGS__)        \
	{                                        \
		int rc = enter(__func__, (gpu)); \
		return rc ? rc : (result);       \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
#define DEVICE(name, result, ...) \
	FUNCTION(nvmlDevice##name, gpu, result, struct nvml_device *gpu, __VA_ARGS__)
#define NUMBER(name, value) DEVICE(name, get(gpu, value, number), unsigned *number)
#define TEXT(name, value) DEVICE(name, get_text(gpu, value, text, size), char *text, unsigned size)
#define TWO(name, value, other) \
	DEVICE(name, get_two(gpu, value, a, other, b), unsigned *a, unsigned *b)
#define CHOICE(name, value) DEVICE(name, get(gpu, value, number), unsigned which, unsigned *number)
#define VERSIONED(name, type, number, result)                    \
	DEVICE(name,                                             \
	       out->version == NVML_VERSION(sizeof *out, number) \
		       ? (result)                                \
		       : NVML_ERROR_ARGUMENT_VERSION_MISMATCH,   \
	       struct type * out)

static int do_nvmlInit_v2(void)
{
	enter(__func__, NULL);
	return start();
}

/* clang-format off */
FUNCTION(nvmlShutdown, NULL, obey(setting(&defaults, "shutdown")), void)
FUNCTION(nvmlSystemGetDriverVersion, NULL, get_text(&defaults, "driver", text, size),
	 char *text, unsigned size)
FUNCTION(nvmlDeviceGetCount_v2, NULL, get_count(count), unsigned *count)
FUNCTION(nvmlDeviceGetHandleByIndex_v2, NULL, get_handle(index, handle),
	 unsigned index, struct nvml_device **handle)
FUNCTION(nvmlDeviceGetHandleByPciBusId_v2, NULL, get_handle(index_at(address), handle),
	 const char *address, struct nvml_device **handle)
DEVICE(GetPciInfo_v3, get_pci(gpu, pci), struct nvml_pci *pci)
TEXT(GetUUID, "uuid")
TEXT(GetSerial, "serial")
TEXT(GetName, "model")
TEXT(GetBoardPartNumber, "part")
TEXT(GetVbiosVersion, "vbios")
TEXT(GetInforomImageVersion, "inforom")
DEVICE(GetIndex, get_index(gpu, "index", index), unsigned *index)
DEVICE(GetMinorNumber, get_index(gpu, "minor", minor), unsigned *minor)
NUMBER(GetModuleId, "module")
NUMBER(GetPersistenceMode, "persistence")
TWO(GetMigMode, "mig", "mig")
VERSIONED(GetAddressingMode, nvml_addressing, 1, get(gpu, "addressing_mode", &out->mode))
TWO(GetEccMode, "ecc", setting(gpu, "ecc_pending") ? "ecc_pending" : "ecc")
VERSIONED(GetSramEccErrorStatus, nvml_sram, 1,
	  get(gpu, "sram_threshold_exceeded", &out->threshold_exceeded))
DEVICE(GetRemappedRows, get_rows(gpu, (unsigned *const[]){a, b, c, d}),
       unsigned *a, unsigned *b, unsigned *c, unsigned *d)
DEVICE(GetCurrentClocksEventReasons, get_wide(gpu, "clock_reasons", bits), unsigned long long *bits)
DEVICE(GetCurrentClocksThrottleReasons, get_wide(gpu, "clock_reasons", bits),
       unsigned long long *bits)
CHOICE(GetClockInfo, which == NVML_CLOCK_SM ? "sm_clock" : "memory_clock")
CHOICE(GetTemperature, "temperature")
CHOICE(GetTemperatureThreshold,
       which == NVML_TEMPERATURE_THRESHOLD_GPU_MAX ? "temperature_limit"
						   : "memory_temperature_limit")
VERSIONED(GetMarginTemperature, nvml_margin, 1,
	  get(gpu, "temperature_margin", (unsigned *)&out->degrees))
NUMBER(GetPowerUsage, "power")
NUMBER(GetEnforcedPowerLimit, "power_limit")
DEVICE(GetUtilizationRates,
       get_two(gpu, "utilization", &out->gpu, "memory_utilization", &out->memory),
       struct nvml_utilization *out)
TWO(GetEncoderUtilization, "encoder_utilization", "period")
TWO(GetDecoderUtilization, "decoder_utilization", "period")
VERSIONED(GetMemoryInfo_v2, nvml_memory, 2, get_memory(gpu, out))
NUMBER(GetCurrPcieLinkGeneration, "pcie_generation")
NUMBER(GetMaxPcieLinkGeneration, "pcie_max_generation")
NUMBER(GetCurrPcieLinkWidth, "pcie_width")
NUMBER(GetMaxPcieLinkWidth, "pcie_max_width")
DEVICE(GetFieldValues, get_fields(gpu, count, fields), int count, struct nvml_field *fields)
DEVICE(GetNvLinkState, get_old_state(gpu, link, state), unsigned link, unsigned *state)
DEVICE(GetNvLinkErrorCounter, get_link(gpu, old_counters[which % 3], link, number),
       unsigned link, unsigned which, unsigned long long *number)
DEVICE(GetGpuFabricInfo, get_fabric(gpu, out), struct nvml_fabric_v1 *out)
DEVICE(GetGpuFabricInfoV, get_versioned_fabric(gpu, out), struct nvml_fabric *out)

NVML_FUNCTIONS(EXPORT)
/* clang-format on */
