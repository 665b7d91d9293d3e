/* Warns when Slurm skips the job policy's plugin, as it does after a major upgrade. */
#include <stdlib.h>

#include "agent/part.h"
#include "agent/timer.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "slurm/plugin.h"

#define ASK_EVERY (10 * MINUTE)

struct answer {
	int skipped; /* as slurm_skips_plugin returns it */
	struct error why;
};

struct spank {
	struct agent *agent;
	struct slurm_config slurm;
	struct event *timer;
	struct answer last;
	struct answer next; /* the thread owns it until `answered` runs */
};

static void ask(void *arg, const atomic_bool *stopping)
{
	struct spank *spank = arg;

	spank->next.skipped = slurm_skips_plugin(&spank->slurm, stopping, &spank->next.why);
}

static void answered(void *arg)
{
	struct spank *spank = arg;

	if (spank->next.skipped > 0 && spank->last.skipped <= 0)
		log_warning("%s", spank->next.why.text);
	spank->last = spank->next;
	timer_start(spank->timer, ASK_EVERY);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct spank *spank = arg;

	if (agent_offload(spank->agent, ask, answered, spank, NULL) < 0)
		timer_start(spank->timer, ASK_EVERY);
}

static void destroy(void *part)
{
	struct spank *spank = part;

	timer_free(spank->timer);
	free(spank);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct spank *spank = malloc(sizeof *spank);

	if (!spank) {
		error_no_memory(err);
		return NULL;
	}
	*spank = (struct spank){.agent = agent, .last.skipped = -1};
	if (slurm_config_parse(&spank->slurm, yaml_get(config, "slurm"), err) < 0 ||
	    timer_new(&spank->timer, agent_loop(agent), on_timer, spank, err) < 0) {
		destroy(spank);
		return NULL;
	}
	if (spank->slurm.present)
		timer_start(spank->timer, 0);
	return spank;
}

static void metrics(void *part, struct buf *out)
{
	const struct spank *spank = part;

	if (spank->last.skipped >= 0)
		metrics_single(out, "ripstop_spank_skipped", "gauge",
			       "Whether Slurm fails to load the job policy's plugin.",
			       spank->last.skipped);
}

static void status(void *part, json_t *json)
{
	const struct spank *spank = part;

	if (spank->last.skipped > 0)
		status_note(json, "warning: %s", spank->last.why.text);
}

/* The enforcer owns and checks the key `slurm`. */
const struct part_type spank_part = {
	.keys = (const char *const[]){NULL},
	.create = create,
	.destroy = destroy,
	.metrics = metrics,
	.status = status,
};
