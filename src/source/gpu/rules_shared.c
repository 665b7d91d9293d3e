/* What all of the rules use: a GPU's history, and the ways to raise a finding about it. */
#include "source/gpu/rules.h"

struct finding gpu_finding(const struct judged_gpu *judged, const struct code *code)
{
	struct finding finding = finding_about(code, judged->gpu->pci);

	TEXT_SET(finding.pci, judged->gpu->pci);
	/* `explain` takes a finding that affects a GPU for a possible cause of a stopped job. */
	if (code->flags & CODE_OF_GPU || code == &code_device_unresponsive)
		WORDS_ADD(finding.affects, finding.pci);
	return finding;
}

void gpu_keep_open(const struct judged_gpu *judged, const struct code *code)
{
	evaluation_keep_open(judged->evaluation, code, judged->gpu->pci);
}

void gpu_unreadable(const struct judged_gpu *judged, const struct code *code, const char *value)
{
	struct finding finding = gpu_finding(judged, &code_unreadable);

	gpu_keep_open(judged, code);
	if (!judged->gpu->error[0])
		evaluation_unreadable(judged->evaluation, &finding, value, false,
				      SEVERITY_CRITICAL);
}

struct gpu_history *gpu_history_at(const struct judge_memory *memory, const char *pci)
{
	const struct gpu_histories *histories = gpu_histories(memory);

	for (size_t i = 0; i < histories->count; i++)
		if (text_equal(histories->gpus[i].pci, pci))
			return &histories->gpus[i];
	return NULL;
}
