/*
 * Decides which GPUs can be judged, and reports those that cannot.
 *
 * - One that answered is judged by every rule. If a call failed, it is also `unreadable`.
 * - One that is lost is `gpu_missing`. One that times out is `unreadable`, and from the third time
 *   in a row `device_unresponsive`. Any other failure is `unreadable`. Its other findings stay.
 * - One that NVML does not list keeps its findings, until the node boots without it. If it is in a
 *   guest, only those about failed hardware stay.
 *
 * A fault that a GPU reports about itself is critical under any spec. What is a matter of
 * expectation, such as the number of NVLinks, is critical only if the spec asks about it.
 */
#include "source/gpu/rules.h"

enum { UNRESPONSIVE_TIMEOUTS = 3, VENDOR_NVIDIA = 0x10de };

static bool is_in_guest(const struct snapshot *snapshot, const char *pci)
{
	const struct pci_function *function = snapshot_pci(snapshot, pci);

	return function && driver_is_vfio(function->driver);
}

static bool is_ignored(const struct evaluation *evaluation, const char *pci)
{
	struct spec_selector selector = {.port = UNKNOWN, .is_pci = true};

	TEXT_SET(selector.name, pci);
	return spec_ignores_selector(evaluation->spec, &selector);
}

static void raise_lost(const struct judged_gpu *judged)
{
	struct finding finding = gpu_finding(judged, &code_gpu_missing);

	TEXT_SET(finding.expected, "a GPU that answers");
	TEXT_SET(finding.observed, "NVML says that it is lost");
	TEXT_FORMAT(finding.message, "has fallen off the bus or cannot be reached: %s",
		    finding.observed);
	/* Maintenance may take a GPU off the bus on purpose. */
	finding.broken = !judged->evaluation->maintenance;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void raise_unresponsive(const struct judged_gpu *judged)
{
	struct finding finding = gpu_finding(judged, &code_device_unresponsive);

	TEXT_SET(finding.expected, "an answer");
	TEXT_SET(finding.observed, judged->gpu->error);
	TEXT_FORMAT(finding.message,
		    "has not answered NVML in %d readings in a row, while the other GPUs have",
		    judged->gpu->timeouts);
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void raise_failed_call(const struct judged_gpu *judged)
{
	struct finding finding = gpu_finding(judged, &code_unreadable);

	TEXT_SET(finding.expected, "an answer to every call");
	TEXT_SET(finding.observed, judged->gpu->error);
	TEXT_FORMAT(finding.message, "is not known to be healthy: %s", finding.observed);
	TEXT_SET(finding.action,
		 "Run nvidia-smi -q and read the kernel log; if this lasts, reset the GPU.");
	finding.repair = REPAIR_RESET;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_silent(const struct judged_gpu *judged)
{
	const struct gpu *gpu = judged->gpu;

	if (gpu->state == GPU_LOST)
		raise_lost(judged);
	else if (gpu->state == GPU_TIMED_OUT && gpu->timeouts >= UNRESPONSIVE_TIMEOUTS)
		raise_unresponsive(judged);
	else if (gpu->reset_required)
		judge_gpu_recovery(judged);
	else
		raise_failed_call(judged);
}

static void judge_answered(const struct judged_gpu *judged)
{
	if (judged->gpu->error[0] && !judged->gpu->reset_required)
		raise_failed_call(judged);
	judge_gpu_memory(judged);
	judge_gpu_recovery(judged);
	judge_gpu_speed(judged);
	judge_gpu_links(judged);
	judge_gpu_rates(judged);
	judge_gpu_settings(judged);
}

static bool spec_asks(const struct spec *spec)
{
	const struct gpu_spec *asked = gpu_spec(spec);

	return asked->models.count || asked->driver.allowed.count || asked->nvlinks != UNKNOWN ||
	       asked->ecc != UNKNOWN || asked->power_limit > 0;
}

static void raise_unlisted(struct evaluation *evaluation, const char *subject, const char *why)
{
	struct finding finding = finding_about(&code_unreadable, subject);

	TEXT_SET(finding.expected, "readable");
	TEXT_SET(finding.observed, why);
	TEXT_FORMAT(finding.message, "is not being judged: %s", why);
	TEXT_SET(finding.action,
		 "Check NVIDIA's driver, and that Ripstop can reach its library and devices.");
	if (snapshot_pci(evaluation->snapshot, subject))
		TEXT_SET(finding.pci, subject);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

/* A GPU on the bus that NVML does not list matters if the spec asks, or it was listed before. */
static void judge_unlisted(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct gpu_reading *reading = gpu_reading(snapshot);

	if (reading->unnamed > 0)
		raise_unlisted(evaluation, "gpus",
			       "NVML counts a GPU that it can neither open nor name");
	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *function = &snapshot->pci[i];
		const struct gpu_history *history;

		if (function->kind != PCI_GPU || function->vendor != VENDOR_NVIDIA ||
		    function->fallen || driver_is_vfio(function->driver) ||
		    gpu_find(reading, function->address) ||
		    is_ignored(evaluation, function->address))
			continue;
		history = gpu_history_at(evaluation->memory, function->address);
		if (!spec_asks(evaluation->spec) && (!history || history->rebooted))
			continue;
		if (reading->absent[0])
			raise_unlisted(evaluation, "gpu", reading->absent);
		else
			raise_unlisted(evaluation, function->address, "NVML does not list it");
	}
}

/* Whether an open finding must stay, because its GPU could not be judged. */
static bool is_unsure(const struct evaluation *evaluation, const struct finding *open)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct gpu *gpu = gpu_find(gpu_reading(snapshot), open->subject);
	const struct gpu_history *history = gpu_history_at(evaluation->memory, open->subject);

	if (!history || !open->sources || open->code == &code_unreadable ||
	    is_ignored(evaluation, open->subject))
		return false;
	if (is_in_guest(snapshot, open->subject))
		return open->broken;
	if (gpu)
		return gpu->state != GPU_ANSWERED;
	return !history->rebooted || !snapshot->pci_listed || snapshot_pci(snapshot, open->subject);
}

static void judge_gpus(struct evaluation *evaluation)
{
	const struct gpu_reading *reading = gpu_reading(evaluation->snapshot);

	for (const struct gpu *gpu = reading->gpus; gpu && gpu < reading->gpus + reading->count;
	     gpu++) {
		struct judged_gpu judged = {evaluation, gpu,
					    gpu_history_at(evaluation->memory, gpu->pci)};

		if (!judged.history || is_ignored(evaluation, gpu->pci) ||
		    is_in_guest(evaluation->snapshot, gpu->pci))
			continue;
		if (gpu->state == GPU_ANSWERED)
			judge_answered(&judged);
		else
			judge_silent(&judged);
	}
	judge_unlisted(evaluation);
	evaluation_keep_open_if(evaluation, is_unsure);
}

/* Every source's findings about a GPU get its UUID and serial number, even once it is gone. */
static void identify_gpus(struct evaluation *evaluation)
{
	for (size_t i = 0; i < evaluation->found.count; i++) {
		struct finding *finding = &evaluation->found.items[i];
		const struct gpu_history *history =
			gpu_history_at(evaluation->memory, finding->pci);

		/* After a reboot, another card may be at the address. */
		if (!history || history->rebooted)
			continue;
		if (history->uuid[0])
			TEXT_SET(finding->uuid, history->uuid);
		if (history->serial[0])
			TEXT_SET(finding->serial, history->serial);
	}
}

const struct source_rules gpu_rules = {
	.prepare = gpu_follow,
	.judge = judge_gpus,
	.finish = identify_gpus,
	.spec_asks = spec_asks,
	.state = &gpu_state_type,
	.reboot = gpu_reboot,
	.clear = gpu_clear,
};
