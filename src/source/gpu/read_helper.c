/*
 * The helper starts NVML, reads the GPUs, shuts NVML down and ends, so that it holds the driver
 * only while it reads. Each GPU has a thread, so that one whose calls hang holds up no other.
 */
#include "source/gpu/read_helper.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "reader/values.h"
#include "source/gpu/parts.h"
#include "source/gpu/read_nvml.h"

#define LIBRARY "libnvidia-ml.so.1"

struct session {
	const struct helper *helper;
	struct nvml nvml;
	pthread_mutex_t sending;
};

/* The reading of one GPU. */
struct job {
	struct session *session;
	unsigned index;
	pthread_t thread;
	bool has_thread;
};

const char *gpu_library_override(void)
{
	const char *name = secure_getenv("RIPSTOP_NVML_LIBRARY");

	return name && name[0] ? name : NULL;
}

/* Frees the part. */
static void send_part(struct session *session, struct buf *part)
{
	pthread_mutex_lock(&session->sending);
	if (!part->failed)
		answer_send_part(session->helper->fd, part->data, part->len);
	pthread_mutex_unlock(&session->sending);
	buf_free(part);
}

static void send_start(struct session *session, const struct gpu_start *start)
{
	struct buf part = {0};

	gpu_start_write(start, &part);
	send_part(session, &part);
}

static void send_gpu(struct session *session, const struct gpu *gpu)
{
	struct buf part = {0};

	gpu_part_write(gpu, &part);
	send_part(session, &part);
}

/* NVML writes 00000000:3B:00.0 where sysfs has 0000:3b:00.0. */
static bool find_address(const struct query *query)
{
	struct nvml_pci pci = {0};
	const char *address = pci.address;

	if (QUERY(query, nvmlDeviceGetPciInfo_v3, &pci) < 0 ||
	    !memchr(address, '\0', sizeof pci.address))
		return false;
	text_lower(pci.address);
	while (address[0] == '0' && strcspn(address, ":") > 4)
		address++;
	return value_is_pci_address(address, strlen(address)) && TEXT_SET(query->gpu->pci, address);
}

/* The GPU is not this process's to see, as under a job's cgroup. */
static bool means_hidden(int code)
{
	return code == NVML_ERROR_NOT_FOUND || code == NVML_ERROR_NO_PERMISSION ||
	       code == NVML_ERROR_OPERATING_SYSTEM;
}

/* A GPU that fails here has no address yet. The parent then asks for it by its address. */
static bool open_by_index(struct session *session, struct query *query, unsigned index)
{
	int code = NVML_CALL(query->nvml, nvmlDeviceGetHandleByIndex_v2, index, &query->device);
	struct buf part = {0};

	if (means_hidden(code)) {
		buf_puts(&part, HIDDEN_GPU_PART);
		send_part(session, &part);
	}
	return code == NVML_SUCCESS && find_address(query);
}

/* NVML's form of the address has a domain of eight digits. */
static int get_handle(struct query *query, const char *address)
{
	int domain = (int)strcspn(address, ":");
	char padded[32];

	TEXT_FORMAT(padded, "%.*s%s", domain < 8 ? 8 - domain : 0, "00000000", address);
	for (char *c = padded; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return NVML_CALL(query->nvml, nvmlDeviceGetHandleByPciBusId_v2, padded, &query->device);
}

static bool open_by_address(struct session *session, struct query *query)
{
	int code = get_handle(query, session->helper->key);
	struct gpu *gpu = query->gpu;

	TEXT_SET(gpu->pci, session->helper->key);
	if (code == NVML_SUCCESS || means_hidden(code))
		return code == NVML_SUCCESS;
	gpu->state = code == NVML_ERROR_GPU_IS_LOST ? GPU_LOST : GPU_FAILED;
	gpu->reset_required = code == NVML_ERROR_RESET_REQUIRED;
	TEXT_FORMAT(gpu->error, "NVML cannot open it: %s", nvml_error_text(code).text);
	send_gpu(session, gpu);
	return false;
}

static bool reads_all(const struct session *session)
{
	return text_equal(session->helper->key, ALL_GPUS);
}

static void *read_gpu(void *arg)
{
	const struct job *job = arg;
	struct session *session = job->session;
	struct gpu gpu, named;
	struct query query = {&session->nvml, .gpu = &gpu};

	gpu_init(&gpu, "");
	gpu.state = GPU_TIMED_OUT; /* until the last call has returned */
	if (reads_all(session) ? !open_by_index(session, &query, job->index)
			       : !open_by_address(session, &query))
		return NULL;
	query_identity(&query);
	send_gpu(session, &gpu);
	named = gpu;
	query_health(&query);
	query_nvlinks(&query);
	query_fabric(&query);
	if (gpu.state == GPU_LOST) {
		/* Some calls may still succeed, and their values would show it as healthy. */
		named.state = GPU_LOST;
		TEXT_SET(named.error, gpu.error);
		gpu = named;
	} else {
		gpu.state = GPU_ANSWERED;
	}
	send_gpu(session, &gpu);
	return NULL;
}

static void read_gpus(struct session *session, unsigned count)
{
	struct job jobs[MAX_GPUS];

	for (unsigned i = 0; i < count; i++) {
		jobs[i] = (struct job){session, i};
		jobs[i].has_thread = i + 1 < count &&
				     pthread_create(&jobs[i].thread, NULL, read_gpu, &jobs[i]) == 0;
		if (!jobs[i].has_thread)
			read_gpu(&jobs[i]);
	}
	for (unsigned i = 0; i < count; i++)
		if (jobs[i].has_thread)
			pthread_join(jobs[i].thread, NULL);
}

static int read_started(struct session *session, struct error *err)
{
	struct gpu_start start = {0};
	char driver[GPU_TEXT_SIZE] = "";
	unsigned count = 1;
	int code = reads_all(session) ? NVML_CALL(&session->nvml, nvmlDeviceGetCount_v2, &count)
				      : NVML_SUCCESS;

	if (code != NVML_SUCCESS)
		return error_set(err, "it cannot count the GPUs: %s", nvml_error_text(code).text);
	if (count > MAX_GPUS)
		return error_set(err, "it counts %u GPUs, and the limit is %d", count, MAX_GPUS);
	if (NVML_CALL(&session->nvml, nvmlSystemGetDriverVersion, driver, sizeof driver) ==
	    NVML_SUCCESS)
		nvml_copy_text(start.driver, driver);
	start.count = count;
	send_start(session, &start);
	read_gpus(session, count);
	return 0;
}

/* A node without the driver's library is no failure, but one whose library cannot be loaded is. */
static int report_unloaded(struct session *session, const char *why, struct error *err)
{
	if (gpu_library_override())
		return error_set(err, "RIPSTOP_NVML_LIBRARY: %s", why);
	if (!text_starts(why, LIBRARY ": ") || !text_ends(why, strerror(ENOENT)))
		return error_set(err, "%s", why);
	send_start(session, &(struct gpu_start){.absent = LIBRARY " is not installed"});
	return 0;
}

int gpu_helper(const struct helper *helper, struct error *err)
{
	struct session session = {helper, .sending = PTHREAD_MUTEX_INITIALIZER};
	void *library =
		dlopen(gpu_library_override() ? gpu_library_override() : LIBRARY, RTLD_LAZY);
	int rc;

	if (!library)
		return report_unloaded(&session, dlerror(), err);
#define RESOLVE(name, parameters) *(void **)&session.nvml.name = dlsym(library, #name);
	NVML_FUNCTIONS(RESOLVE)
	if ((rc = NVML_CALL(&session.nvml, nvmlInit_v2, )) != NVML_SUCCESS)
		return error_set(err, "nvmlInit_v2 failed: %s", nvml_error_text(rc).text);
	rc = read_started(&session, err);
	if (session.nvml.nvmlShutdown)
		session.nvml.nvmlShutdown();
	return rc;
}
