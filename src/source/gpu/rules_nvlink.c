/*
 * A GPU's NVLinks, and its registration with the fabric that they lead to.
 *
 * Links are down on a healthy machine too, and are then not judged:
 * - while they train, after a boot or a reset;
 * - under MIG, which turns them off;
 * - if they may lead straight to a GPU that is under MIG, in a guest, or not answering.
 */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "source/gpu/rules.h"

/* How long after a reset the links may take to train, and the GPU to register again. */
#define TRAINING_TIME (2 * MINUTE)

/* From nvml.h. A flag of the health mask has two bits, and is set if they are 1. */
enum { STATUS_SUCCESS = 0, STATUS_UNSUPPORTED = 3 };
enum { DEGRADED_BANDWIDTH = 0, ROUTE_RECOVERY = 2, ROUTE_UNHEALTHY = 4, TIMEOUT_RECOVERY = 6 };
enum { CONFIGURATION_SHIFT = 8, CONFIGURATION_MASK = 0xf, CONFIGURATION_CORRECT = 1 };
enum { PARTITION_SHIFT = 12, PARTITION_NOT_ASSIGNED = 2 };

static bool is_registering(const struct gpu *gpu)
{
	return gpu->fabric_state == GPU_FABRIC_NOT_STARTED ||
	       gpu->fabric_state == GPU_FABRIC_IN_PROGRESS;
}

static bool in_boot_grace(const struct evaluation *evaluation)
{
	int64_t uptime = evaluation->snapshot->uptime;

	return uptime != UNKNOWN && uptime < spec_boot_grace(evaluation->spec);
}

/* Before H100 there is no state to show that the fabric manager has yet to train the links. */
static bool looks_untrained(const struct gpu *gpu)
{
	return is_registering(gpu) ||
	       (gpu->fabric_state < 0 && gpu->nvlink_count > 0 && gpu_nvlinks_up(gpu) == 0);
}

bool gpu_links_are_training(const struct judged_gpu *judged)
{
	return judged->history->reset_at ||
	       (in_boot_grace(judged->evaluation) && looks_untrained(judged->gpu));
}

void follow_gpu_links(const struct judged_gpu *judged, int64_t at)
{
	struct gpu_history *history = judged->history;
	const struct gpu *gpu = judged->gpu;

	if (at - history->reset_at >= TRAINING_TIME ||
	    (!is_registering(gpu) && gpu_nvlinks_up(gpu) >= gpu->nvlink_count))
		history->reset_at = 0;
}

/* A GPU that registers with a fabric has its links to switches, and so depends on no neighbour. */
static bool may_lack_a_peer(const struct judged_gpu *judged)
{
	const struct snapshot *snapshot = judged->evaluation->snapshot;
	const struct gpu_reading *reading = gpu_reading(snapshot);

	if (judged->gpu->fabric_state > 0)
		return false;
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU && driver_is_vfio(snapshot->pci[i].driver))
			return true;
	for (size_t i = 0; i < reading->count; i++) {
		const struct gpu *other = &reading->gpus[i];
		const struct gpu_history *history =
			gpu_history_at(judged->evaluation->memory, other->pci);

		if (other->mig == 1 || other->state != GPU_ANSWERED ||
		    (history && history->reset_at))
			return true;
	}
	return false;
}

/* Cards in slots are bridged in pairs or not at all, so one without any link is no fault. */
static bool may_be_unbridged(const struct gpu *gpu)
{
	return strcasestr(gpu->model, "PCIe") || strstr(gpu->model, "NVL") ||
	       strstr(gpu->model, "RTX") || text_ends(gpu->model, " A30") ||
	       text_ends(gpu->model, " A40");
}

/* The most links that are up on a GPU of the same model. */
static int neighbours_links(const struct judged_gpu *judged)
{
	const struct gpu_reading *reading = gpu_reading(judged->evaluation->snapshot);
	int most = 0;

	for (size_t i = 0; i < reading->count; i++)
		if (reading->gpus[i].model[0] &&
		    text_equal(reading->gpus[i].model, judged->gpu->model))
			most = MAX(most, gpu_nvlinks_up(&reading->gpus[i]));
	return most;
}

static void raise_down(const struct judged_gpu *judged, int needed, const char *by_whom,
		       enum severity severity)
{
	struct finding finding;
	const struct gpu *gpu = judged->gpu;
	const char *before = "; down: link ";
	int up = gpu_nvlinks_up(gpu);

	/* A node that is out stays out until its links have trained. */
	judged->evaluation->incomplete |=
		severity == SEVERITY_CRITICAL && gpu_links_are_training(judged);
	if (gpu_links_are_training(judged) || may_lack_a_peer(judged)) {
		gpu_keep_open(judged, &code_nvlink_down);
		return;
	}
	finding = gpu_finding(judged, &code_nvlink_down);
	TEXT_FORMAT(finding.expected, "%d", needed);
	TEXT_FORMAT(finding.observed, "%d", up);
	TEXT_FORMAT(finding.message, "has %d NVLink%s up; %s %d", up, up == 1 ? "" : "s", by_whom,
		    needed);
	for (int64_t i = 0; up && i < gpu->nvlink_count; i++)
		if (gpu->nvlinks[i].state == NVLINK_INACTIVE) {
			TEXT_APPEND(finding.message, "%s%" PRId64, before, i);
			before = ", ";
		}
	finding.severity = severity;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_link_count(const struct judged_gpu *judged)
{
	int needed = gpu_spec(judged->evaluation->spec)->nvlinks, up = gpu_nvlinks_up(judged->gpu);

	if (judged->gpu->mig == 1 || needed == 0)
		return;
	if (up < 0 && needed > 0)
		gpu_unreadable(judged, &code_nvlink_down, "NVLinks");
	else if (up == UNKNOWN || judged->gpu->mig == UNKNOWN)
		gpu_keep_open(judged, &code_nvlink_down);
	else if (up >= 0 && up < needed)
		raise_down(judged, needed, "the spec needs", SEVERITY_CRITICAL);
	else if (up >= 0 && up < neighbours_links(judged) && (up || !may_be_unbridged(judged->gpu)))
		raise_down(judged, neighbours_links(judged), "its neighbours have",
			   SEVERITY_WARNING);
}

static void raise_fabric(const struct judged_gpu *judged, const char *observed,
			 enum severity severity)
{
	struct finding finding = gpu_finding(judged, &code_gpu_fabric);

	TEXT_SET(finding.expected, "registered and healthy");
	TEXT_SET(finding.observed, observed);
	TEXT_FORMAT(finding.message, "has a fault in its NVLink fabric: %s", observed);
	finding.severity = severity;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static bool has_flag(const struct gpu *gpu, int shift)
{
	return gpu->fabric_health > 0 && (gpu->fabric_health >> shift & 3) == 1;
}

static bool is_misconfigured(const struct gpu *gpu)
{
	int64_t mask = MAX(gpu->fabric_health, 0);

	return (mask >> CONFIGURATION_SHIFT & CONFIGURATION_MASK) > CONFIGURATION_CORRECT ||
	       (mask >> PARTITION_SHIFT & 3) == PARTITION_NOT_ASSIGNED;
}

/*
 * The driver's summary is also "unhealthy" for a GPU in no partition, and while it recovers from a
 * timeout, which a fault in another node can cause. So the mask is judged first.
 */
static void judge_fabric_health(const struct judged_gpu *judged)
{
	const struct gpu *gpu = judged->gpu;

	if (has_flag(gpu, ROUTE_UNHEALTHY))
		raise_fabric(judged, "its routes are unhealthy", SEVERITY_CRITICAL);
	else if (is_misconfigured(gpu)) /* a GPU may be left out of every partition on purpose */
		raise_fabric(judged, "its configuration is incorrect, as nvidia-smi -q details",
			     gpu_spec(judged->evaluation->spec)->nvlinks > 0 ? SEVERITY_CRITICAL
									     : SEVERITY_WARNING);
	else if (gpu->fabric_summary == GPU_FABRIC_UNHEALTHY && !has_flag(gpu, TIMEOUT_RECOVERY))
		raise_fabric(judged, "the driver calls it unhealthy", SEVERITY_CRITICAL);
	else if (has_flag(gpu, DEGRADED_BANDWIDTH) || gpu->fabric_summary == GPU_FABRIC_LIMITED)
		raise_fabric(judged, "its bandwidth is degraded", SEVERITY_WARNING);
	else if (has_flag(gpu, ROUTE_RECOVERY) || has_flag(gpu, TIMEOUT_RECOVERY))
		raise_fabric(judged, "a recovery is in progress", SEVERITY_WARNING);
	else if (gpu->fabric_status == UNKNOWN || gpu->fabric_health == UNKNOWN)
		gpu_keep_open(judged, &code_gpu_fabric);
}

static void judge_fabric(const struct judged_gpu *judged)
{
	const struct gpu *gpu = judged->gpu;
	char failure[64];

	if (gpu->fabric_state == UNSUPPORTED)
		return;
	if (gpu->fabric_state != GPU_FABRIC_COMPLETED || gpu->fabric_status == STATUS_UNSUPPORTED) {
		/*
		 * Restarting a registration that failed does not cure it. Nor does giving it up:
		 * the driver calls that of a degraded GPU complete, and unsupported.
		 */
		gpu_keep_open(judged, &code_gpu_fabric);
		if (is_registering(gpu) && gpu->mig != 1 && !gpu_links_are_training(judged))
			raise_fabric(judged,
				     gpu->fabric_state == GPU_FABRIC_NOT_STARTED
					     ? "its registration has not started"
					     : "its registration has not finished",
				     SEVERITY_WARNING);
	} else if (gpu->fabric_status > STATUS_SUCCESS) {
		TEXT_FORMAT(failure, "its registration failed with NVML's error %" PRId64,
			    gpu->fabric_status);
		raise_fabric(judged, failure, SEVERITY_CRITICAL);
	} else if (gpu->mig != 1) {
		judge_fabric_health(judged);
	}
}

void judge_gpu_links(const struct judged_gpu *judged)
{
	judge_link_count(judged);
	judge_fabric(judged);
}
