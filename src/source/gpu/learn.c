/* `spec learn` writes what most of the node's GPUs have now, and this driver or a newer one. */
#include "base/text.h"
#include "source/gpu/output.h"
#include "source/gpu/spec.h"
#include "spec/consensus.h"
#include "spec/values.h"

/* A model that holds a character of a glob or of a list would not be read back as it is. */
static struct learnt_value model_of(const struct gpu *gpu)
{
	struct learnt_value value = {""};

	if (gpu->model[0] && spec_is_exact_name(gpu->model))
		TEXT_FORMAT(value.text, "\"%s\"", gpu->model);
	return value;
}

static struct learnt_value nvlinks_of(const struct gpu *gpu)
{
	int up = gpu_nvlinks_up(gpu);

	return up > 0 ? learnt_number(up) : (struct learnt_value){""};
}

static struct learnt_value ecc_of(const struct gpu *gpu)
{
	struct learnt_value value = {""};

	if (gpu->ecc >= 0)
		TEXT_SET(value.text, gpu->ecc ? "true" : "false");
	return value;
}

static struct learnt_value power_limit_of(const struct gpu *gpu)
{
	int64_t watts = gpu->power_limit / 1000;

	return watts >= GPU_LEAST_WATTS ? learnt_number((double)watts) : (struct learnt_value){""};
}

/* Writes the key unless a GPU has no value for it. */
static void learn_key(struct learner *learner, const char *key, struct consensus consensus,
		      struct learnt_value (*value_of)(const struct gpu *), const char *comment)
{
	const struct gpu_reading *reading = gpu_current_reading(learner->snapshot);
	struct learnt_value value;

	for (size_t i = 0; i < reading->count; i++)
		if (reading->gpus[i].state == GPU_ANSWERED)
			consensus_add(&consensus, learner, reading->gpus[i].pci,
				      value_of(&reading->gpus[i]));
	value = consensus_finish(&consensus, learner);
	if (value.text[0])
		learn_write(learner, "gpus", "%s: %s%s", key, value.text, comment);
}

void gpu_learn(struct learner *learner)
{
	const struct gpu_reading *reading = gpu_current_reading(learner->snapshot);
	const struct source_reading *source = &learner->snapshot->readings[SOURCE_GPU];

	if (source->state == READING_LATE || source->state == READING_UNREADABLE)
		learn_warn(learner, "the GPUs' model, NVLinks and settings are left out: %s",
			   source->why);
	learn_key(learner, "model", (struct consensus){"the model"}, model_of, "");
	if (reading->count && spec_is_exact_version(reading->driver))
		learn_write(learner, "gpus", "driver: \">=%s\"", reading->driver);
	learn_key(learner, "nvlinks", (struct consensus){"an NVLink count of"}, nvlinks_of,
		  "  # up, on each GPU");
	learn_key(learner, "ecc", (struct consensus){"ecc"}, ecc_of, "");
	learn_key(learner, "power_limit", (struct consensus){"a power limit of"}, power_limit_of,
		  "  # W, at least");
}
