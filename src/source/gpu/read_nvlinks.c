/* The calls that give one GPU's NVLinks, and its registration with the NVLink fabric. */
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "source/gpu/read_nvml.h"

enum { MOST_FIELDS = MAX_NVLINKS * (NVLINK_COUNTER_COUNT + 2) };

/* The fields of one call. */
struct request {
	struct nvml_field fields[MOST_FIELDS];
	int64_t *values[MOST_FIELDS];
	size_t count;
};

static void add_field(struct request *request, unsigned id, unsigned link, int64_t *value)
{
	request->fields[request->count] = (struct nvml_field){.id = id, .scope = link};
	request->values[request->count++] = value;
}

static void ask_states(const struct query *query, unsigned count)
{
	struct nvlink *links = query->gpu->nvlinks;
	struct request request;

	request.count = 0;
	for (unsigned i = 0; i < count; i++)
		add_field(&request, NVML_FI_DEV_NVLINK_GET_STATE, i, &links[i].state);
	query_fields(query, request.fields, request.values, request.count);
	/* A driver without that field has no links that sleep. */
	for (unsigned i = 0; i < count; i++) {
		unsigned active = UINT32_MAX;
		int status;

		if (links[i].state != UNSUPPORTED)
			continue;
		status = QUERY(query, nvmlDeviceGetNvLinkState, i, &active);
		links[i].state = query_value(status, active);
	}
}

/* The counters of a link that is not up can fail, and that says nothing new about the GPU. */
static void ask_counters(const struct query *query, unsigned count)
{
	struct request request;

	request.count = 0;
	for (unsigned i = 0; i < count; i++) {
		struct nvlink *link = &query->gpu->nvlinks[i];

		if (!nvlink_is_up(link))
			continue;
#define ADD_COUNTER(counter, id) add_field(&request, id, i, &link->counters[counter]);
		NVML_LINK_FIELDS(ADD_COUNTER)
		add_field(&request, NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, i, &link->error_rate);
	}
	query_fields(query, request.fields, request.values, request.count);
}

/* Before NVLink 4 the counters have no fields, and each takes a call. */
static void ask_older_counters(const struct query *query, unsigned number)
{
	static const unsigned ids[] = {
		[NVLINK_REPLAY] = NVML_NVLINK_ERROR_DL_REPLAY,
		[NVLINK_RECOVERY] = NVML_NVLINK_ERROR_DL_RECOVERY,
		[NVLINK_CRC] = NVML_NVLINK_ERROR_DL_CRC_FLIT,
	};
	int64_t *counters = query->gpu->nvlinks[number].counters;

	if (counters[NVLINK_REPLAY] != UNSUPPORTED || counters[NVLINK_RCV_ERRORS] != UNSUPPORTED)
		return;
	for (size_t i = 0; i < COUNT(ids); i++) {
		unsigned long long value = UINT64_MAX;
		int status = QUERY(query, nvmlDeviceGetNvLinkErrorCounter, number, ids[i], &value);

		counters[i] = query_value(status, value);
	}
}

void query_nvlinks(const struct query *query)
{
	int64_t count = query->gpu->nvlink_count;

	if (count <= 0 || count > MAX_NVLINKS)
		return;
	ask_states(query, (unsigned)count);
	ask_counters(query, (unsigned)count);
	for (unsigned i = 0; i < count; i++)
		ask_older_counters(query, i);
}

/* Tries the newest form first. What an older one lacks stays zero, which means unsupported. */
static int ask_fabric(const struct query *query, struct nvml_fabric *fabric)
{
	int status;

	fabric->version = NVML_VERSION(sizeof *fabric, 3);
	if ((status = QUERY(query, nvmlDeviceGetGpuFabricInfoV, fabric)) != UNSUPPORTED)
		return status;
	fabric->version = NVML_VERSION(offsetof(struct nvml_fabric, summary), 2);
	if ((status = QUERY(query, nvmlDeviceGetGpuFabricInfoV, fabric)) != UNSUPPORTED)
		return status;
	return QUERY(query, nvmlDeviceGetGpuFabricInfo, &fabric->base);
}

/* Only systems with NVLink between nodes have a cluster, and a clique within it. */
static void set_cluster(struct gpu *gpu, const struct nvml_fabric_v1 *fabric)
{
	static const unsigned char none[sizeof fabric->cluster];

	gpu->fabric_clique = UNSUPPORTED;
	if (memcmp(fabric->cluster, none, sizeof none) == 0)
		return;
	gpu->fabric_clique = fabric->clique;
	for (size_t i = 0; i < sizeof none; i++)
		TEXT_APPEND(gpu->fabric_cluster, "%s%02x",
			    i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", fabric->cluster[i]);
}

void query_fabric(const struct query *query)
{
	struct nvml_fabric fabric = {0};
	int status = ask_fabric(query, &fabric);
	struct gpu *gpu = query->gpu;

	if (status == 0 && fabric.base.state == 0)
		status = UNSUPPORTED;
	gpu->fabric_state = query_value(status, fabric.base.state);
	if (status == 0 && fabric.base.state != GPU_FABRIC_COMPLETED)
		status = UNKNOWN;
	gpu->fabric_status = query_value(status, (unsigned)fabric.base.status);
	gpu->fabric_health = query_value(status, fabric.health);
	gpu->fabric_summary =
		status == 0 && !fabric.summary ? UNSUPPORTED : query_value(status, fabric.summary);
	gpu->fabric_clique = status;
	if (status == 0)
		set_cluster(gpu, &fabric.base);
}
