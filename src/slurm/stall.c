#include "slurm/stall.h"

#include <poll.h>
#include <string.h>

#include "base/text.h"
#include "enforce/backoff.h"
#include "model/event.h"
#include "slurm/command.h"
#include "slurm/parse.h"
#include "slurm/queue.h"

/* Longer than any node takes between seeing that a job has no note and writing its own. */
#define CLAIM_TIME (2 * SECOND)
#define GIVE_UP_AFTER HOUR
#define LONGEST_PAUSE (15 * SECOND)

struct attempt {
	struct slurm_stall *work;
	struct slurm_client client;
	struct job job;
	bool claimed; /* we have written, or tried to write, our note */
	enum stall_action action;
	const char *why_only_note;
	json_t *event;
};

/* Returns false if it was cancelled. */
static bool pause_for(const struct slurm_stall *work, int64_t time)
{
	int64_t end = clock_mono() + time;

	while (!atomic_load(work->cancel) && clock_mono() < end)
		poll(NULL, 0, 50);
	return !atomic_load(work->cancel);
}

static int run(const struct attempt *attempt, const char *const *args, struct buf *out,
	       struct error *err)
{
	return slurm_command(&attempt->client, args, out, err);
}

/* Returns 1, or 0 if Slurm knows no such job. */
static int read_job(struct attempt *attempt, struct error *err)
{
	const char *id = attempt->work->stall.job, *format = SLURM_JOB_FORMAT;
	struct buf out = {0};
	int result = run(attempt, TEXTS("squeue", "--noheader", "--all", "--jobs", id, format),
			 &out, err);

	if (result == 0)
		result = slurm_parse_job(out.data, id, attempt->work->config->node, &attempt->job,
					 err);
	else if (strstr(err->text, "Invalid job id"))
		result = 0;
	buf_free(&out);
	return result;
}

static void make_event(struct attempt *attempt, const char *kind, const char *verb, const char *why)
{
	const struct slurm_stall *work = attempt->work;
	char message[1280];

	TEXT_FORMAT(message, "%s%s job %s, whose %s stalled%s%s", work->dry_run ? "dry run: " : "",
		    verb, work->stall.job, work->stall.what, why ? ": " : "", why ? why : "");
	attempt->event = event_create(kind, clock_wall(), message);
	json_object_set_new(attempt->event, "job", json_string(work->stall.job));
	json_object_set_new(attempt->event, "action",
			    json_string(stall_action_names[attempt->action]));
	json_object_set_new(attempt->event, "dry_run", json_boolean(work->dry_run));
	/*
	 * A real action happens once a run. A user can cause the other events at will, so they
	 * carry the uid, by which they are limited.
	 */
	if (work->dry_run || !text_equal(kind, EVENT_JOB_ACTION))
		json_object_set_new(attempt->event, "uid", json_integer(work->stall.uid));
}

/* Reads the job, and returns 1 if this node should act on it. */
static int consider(struct attempt *attempt, struct error *err)
{
	struct slurm_stall *work = attempt->work;
	int found = atomic_load(&work->resumed) ? 0 : read_job(attempt, err);
	enum stall_decision decision;

	if (found <= 0)
		return found;
	decision = stall_decide(&work->stall, &attempt->job, err);
	if (decision == STALL_REFUSED)
		make_event(attempt, EVENT_JOB_ACTION_REFUSED, "did nothing to", err->text);
	if (decision == STALL_ACT)
		attempt->action =
			stall_action(&work->config->stall, &attempt->job, &attempt->why_only_note);
	return decision == STALL_ACT;
}

static int write_note(struct attempt *attempt, struct error *err)
{
	struct buf comment = {0};
	int result;

	stall_write_note(&comment, &attempt->work->stall, &attempt->job, attempt->action,
			 attempt->work->config->node);
	attempt->claimed = true;
	result = slurm_write_comment(&attempt->client, attempt->job.name, &comment, err);
	buf_free(&comment);
	return result;
}

/* Returns 1 if the job has our note and still runs. */
static int holds_claim(struct attempt *attempt, struct error *err)
{
	int found = read_job(attempt, err);

	if (found <= 0)
		return found;
	return attempt->job.running && stall_noted_by(&attempt->job, attempt->work->config->node);
}

/*
 * Slurm has no compare-and-set, so this is Fischer's lock: a node that saw no note writes one,
 * waits until every other node must have written too, and wins if its own note is still there.
 * Returns 1 if this node has won.
 */
static int claim(struct attempt *attempt, struct error *err)
{
	int result = attempt->claimed ? holds_claim(attempt, err) : 0;

	if (result != 0)
		return result;
	result = consider(attempt, err);
	if (result > 0 && attempt->job.place > 0)
		result = pause_for(attempt->work, stall_delay(&attempt->job))
				 ? consider(attempt, err)
				 : 0;
	if (result <= 0 || attempt->work->dry_run)
		return result;
	if (write_note(attempt, err) < 0)
		return -1;
	if (attempt->job.nodes == 1)
		return 1;
	return pause_for(attempt->work, CLAIM_TIME) ? holds_claim(attempt, err) : 0;
}

static int act(const struct attempt *attempt, struct error *err)
{
	const char *name = attempt->job.whole, *signal = attempt->work->config->signal;

	switch (attempt->action) {
	case STALL_SIGNAL:
		return run(attempt, TEXTS("scancel", "--full", "--signal", signal, name), NULL,
			   err);
	case STALL_REQUEUE:
		return run(attempt, TEXTS("scontrol", "requeue", name), NULL, err);
	case STALL_CANCEL:
		return run(attempt, TEXTS("scancel", name), NULL, err);
	case STALL_NOTE:
		break;
	}
	return 0;
}

static int try_once(struct attempt *attempt, struct error *err)
{
	static const char *const verbs[] = {"left a note on", "signalled", "requeued", "cancelled"};
	int result = claim(attempt, err);

	if (result <= 0)
		return result;
	if (!attempt->work->dry_run && act(attempt, err) < 0) {
		/* The signal may have arrived despite the error, and must not be sent twice. */
		if (attempt->action != STALL_SIGNAL)
			return -1;
		make_event(attempt, EVENT_JOB_ACTION_FAILED, "could not signal", err->text);
		return 0;
	}
	make_event(attempt, EVENT_JOB_ACTION, verbs[attempt->action], attempt->why_only_note);
	return 0;
}

static bool is_permanent(const struct error *err)
{
	return strstr(err->text, "permission denied") || strstr(err->text, "Invalid user id");
}

json_t *slurm_stall_handle(struct slurm_stall *work)
{
	struct attempt attempt = {.work = work,
				  .client = {work->config, work->cancel},
				  .action = work->config->stall.action};
	int64_t deadline = clock_mono() + GIVE_UP_AFTER, pause = SECOND;
	struct error err;

	while (try_once(&attempt, &err) < 0) {
		if (is_permanent(&err) || clock_mono() > deadline) {
			make_event(&attempt, EVENT_JOB_ACTION_FAILED, "could not act on", err.text);
			break;
		}
		if (!pause_for(work, pause) || atomic_load(&work->resumed))
			break;
		pause = back_off(pause, LONGEST_PAUSE);
	}
	buf_free(&attempt.job.comment);
	return attempt.event;
}
