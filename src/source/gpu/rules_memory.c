/*
 * The faults that a GPU reports about itself: memory errors, and the recovery that its driver asks
 * for. The severities follow DcgmHealthWatch.cpp of DCGM 4.6.
 */
#include <inttypes.h>

#include "source/gpu/rules.h"

/* DCGM_LIMIT_MAX_RETIRED_PAGES. The card's table has room for 64. */
enum { TOO_MANY_PAGES = 63 };

#define CLEARS_AT_RESET "at a reset of the GPU, or a reboot"
#define CLEARS_WITH_NEW_CARD "when the GPU is replaced"

static void raise_worn_out(const struct judged_gpu *judged, struct finding *finding)
{
	TEXT_SET(finding->action, code_gpu_remap.action);
	TEXT_SET(finding->clears, CLEARS_WITH_NEW_CARD);
	finding->repair = REPAIR_REPLACE;
	finding->broken = true;
	evaluation_raise(judged->evaluation, finding, SEVERITY_CRITICAL);
}

static void raise_sram(const struct judged_gpu *judged)
{
	struct finding finding = gpu_finding(judged, &code_gpu_ecc);

	TEXT_SET(finding.expected, "SRAM errors below NVIDIA's threshold");
	TEXT_SET(finding.observed, "the threshold is exceeded");
	TEXT_SET(finding.message,
		 "has had more uncorrected SRAM errors than NVIDIA's threshold for replacing it");
	raise_worn_out(judged, &finding);
}

static void raise_uncorrected(const struct judged_gpu *judged, int64_t count)
{
	struct finding finding = gpu_finding(judged, &code_gpu_ecc);

	TEXT_SET(finding.expected, "no uncorrected error");
	TEXT_FORMAT(finding.observed, "%" PRId64 " uncorrected", count);
	TEXT_FORMAT(finding.message,
		    "has had %" PRId64 " uncorrected ECC error%s since its last reset", count,
		    count == 1 ? "" : "s");
	TEXT_SET(finding.clears, CLEARS_AT_RESET);
	finding.broken = true;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void raise_failed_remap(const struct judged_gpu *judged)
{
	struct finding finding = gpu_finding(judged, &code_gpu_remap);

	TEXT_SET(finding.expected, "no failed remap");
	TEXT_SET(finding.observed, "a remap has failed");
	TEXT_SET(finding.message, "failed to remap a faulty row of its memory, which stays in use");
	raise_worn_out(judged, &finding);
}

static void raise_retired_pages(const struct judged_gpu *judged, int64_t count)
{
	struct finding finding = gpu_finding(judged, &code_gpu_remap);

	TEXT_FORMAT(finding.expected, "fewer than %d retired pages", TOO_MANY_PAGES);
	TEXT_FORMAT(finding.observed, "%" PRId64 " retired pages", count);
	TEXT_FORMAT(finding.message,
		    "has retired %" PRId64 " faulty pages of its memory; from %d it is worn out",
		    count, TOO_MANY_PAGES);
	raise_worn_out(judged, &finding);
}

static void raise_pending(const struct judged_gpu *judged, const char *what)
{
	struct finding finding = gpu_finding(judged, &code_gpu_remap);

	TEXT_SET(finding.expected, "nothing pending");
	TEXT_FORMAT(finding.observed, "%s is pending", what);
	TEXT_FORMAT(finding.message, "has faulty memory that a reset will take out of use: %s",
		    finding.observed);
	TEXT_FORMAT(finding.action, "When the GPU's jobs have ended, " RESET_GPU("%s"),
		    finding.pci);
	TEXT_SET(finding.clears, CLEARS_AT_RESET);
	finding.repair = REPAIR_RESET;
	finding.severity = SEVERITY_WARNING;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

void judge_gpu_memory(const struct judged_gpu *judged)
{
	const struct gpu_history *known = judged->history;

	if (known->sram_threshold_exceeded)
		raise_sram(judged);
	else if (known->ecc_uncorrected)
		raise_uncorrected(judged, known->ecc_uncorrected);

	if (known->remap_failed)
		raise_failed_remap(judged);
	else if (known->retired_pages >= TOO_MANY_PAGES)
		raise_retired_pages(judged, known->retired_pages);
	else if (known->remap_pending)
		raise_pending(judged, "a row remap");
	else if (known->pages_pending)
		raise_pending(judged, "a page retirement");
}

/* A bug in the driver or in its firmware asks for these too, so none shows failed hardware. */
void judge_gpu_recovery(const struct judged_gpu *judged)
{
	int64_t action = judged->history->recovery_action;
	struct finding finding;

	if (action == GPU_RECOVERY_NONE)
		return;
	finding = gpu_finding(judged, &code_gpu_needs_reset);
	TEXT_FORMAT(finding.action, ACTION_RESET_GPU("%s"), finding.pci);
	TEXT_SET(finding.expected, "no recovery action");
	TEXT_SET(finding.observed,
		 action == GPU_RECOVERY_DRAIN_AND_RESET ? "a drain and a reset" : "a reset");
	if (action == GPU_RECOVERY_REBOOT) {
		TEXT_SET(finding.observed, "a reboot of the node");
		TEXT_SET(finding.action, "Reboot the node.");
		finding.repair = REPAIR_REBOOT;
	} else if (action == GPU_RECOVERY_DRAIN_P2P) {
		TEXT_SET(finding.observed, "a drain of its traffic with other GPUs");
		TEXT_SET(
			finding.action,
			"End the jobs that use this GPU with others; its driver then says whether it needs a reset.");
		finding.severity = SEVERITY_WARNING;
	}
	TEXT_FORMAT(finding.message, "needs %s, says its driver", finding.observed);
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}
