#include "agent/enforcer/stalls.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "slurm/stall.h"
#include "watch/notice.h"

/* A watch may name any job, so one user must not be able to occupy all of the workers. */
#define MAX_JOBS 64
#define MAX_JOBS_OF_USER 16

struct stalled_job {
	struct stalled_job *next;
	struct stalls *stalls;
	size_t watches; /* that have stalled, and neither resumed nor ended */
	struct slurm_stall work;
	json_t *event;
};

static struct stalled_job *find(const struct stalls *stalls, const struct stall *stall)
{
	for (struct stalled_job *job = stalls->jobs; job; job = job->next)
		if (job->watches > 0 && job->work.stall.uid == stall->uid &&
		    text_equal(job->work.stall.job, stall->job))
			return job;
	return NULL;
}

static bool has_room(const struct stalls *stalls, int64_t uid)
{
	size_t all = 0, own = 0;

	for (const struct stalled_job *job = stalls->jobs; job; job = job->next) {
		all++;
		own += job->work.stall.uid == uid;
	}
	return all < MAX_JOBS && own < MAX_JOBS_OF_USER;
}

static void work(void *arg, const atomic_bool *stopping)
{
	struct stalled_job *job = arg;

	job->work.cancel = stopping;
	job->event = slurm_stall_handle(&job->work);
}

static void done(void *arg)
{
	struct stalled_job *job = arg, **link = &job->stalls->jobs;

	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	if (job->event)
		agent_record(job->stalls->agent, job->event);
	free(job);
}

static int start(struct stalls *stalls, const struct stall *stall, struct error *err)
{
	struct stalled_job *job;

	if (!has_room(stalls, stall->uid))
		return error_set(err, "too many stalled jobs are being dealt with already");
	job = calloc(1, sizeof(*job));
	if (!job)
		return error_no_memory(err);
	job->stalls = stalls;
	job->watches = 1;
	job->work.config = stalls->config;
	job->work.dry_run = stalls->dry_run;
	job->work.stall = *stall;
	if (agent_offload(stalls->agent, work, done, job, err) < 0) {
		free(job);
		return -1;
	}
	job->next = stalls->jobs;
	stalls->jobs = job;
	return 0;
}

/* The agent knows the process but could not read its state, so it may only be suspended. */
static bool is_unconfirmed(const json_t *event)
{
	return json_get_int(event, "pid", 0) > 0 && !json_get_text(event, "state")[0];
}

static int add_stall(struct stalls *stalls, const struct stall *stall, const json_t *event,
		     struct error *err)
{
	struct stalled_job *job = find(stalls, stall);

	if (is_unconfirmed(event))
		return error_set(err, "its state cannot be read, so it may only be suspended");
	if (!job)
		return start(stalls, stall, err);
	job->watches++;
	return 0;
}

static void remove_stall(struct stalls *stalls, const struct stall *stall)
{
	struct stalled_job *job = find(stalls, stall);

	if (job && --job->watches == 0)
		atomic_store(&job->work.resumed, true);
}

void stalls_on_event(struct stalls *stalls, const json_t *event)
{
	const char *kind = json_get_text(event, "kind");
	bool stalled = text_equal(kind, EVENT_WATCH_STALLED);
	bool over = text_equal(kind, EVENT_WATCH_RESUMED) || text_equal(kind, EVENT_WATCH_ENDED);
	struct stall stall;
	struct error err;

	if ((!stalled && !over) || stall_from_event(&stall, event) < 0)
		return;
	if (over)
		remove_stall(stalls, &stall);
	else if (add_stall(stalls, &stall, event, &err) < 0 && log_is_due(&stalls->refusal_logged))
		log_warning("did nothing to job %s, whose %s stalled: %s", stall.job, stall.what,
			    err.text);
}
