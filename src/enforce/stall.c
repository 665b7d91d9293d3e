#include "enforce/stall.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define NOTE_START "[ripstop: run="
#define CLOCK_SKEW (5 * SECOND)

const char *const stall_action_names[] = {"note", "signal", "requeue", "cancel", NULL};

/* [ripstop: run=0 requeues=1 by=n1 requeue: watch step of rank 3 stalled] */
struct note {
	size_t start, end; /* in the comment; both at its end if there is no note */
	int64_t run, requeues;
	const char *by;
};

static struct note find_note(const struct job *job)
{
	const char *text = buf_text(&job->comment), *start = strstr(text, NOTE_START);
	const char *end = start ? strchr(start, ']') : NULL;
	struct note note = {.start = strlen(text), .end = strlen(text), .run = -1, .by = ""};
	char *at;

	if (!end)
		return note;
	note.start = (size_t)(start - text);
	note.end = (size_t)(end - text) + 1;
	note.run = strtoll(start + strlen(NOTE_START), &at, 10);
	if (text_starts(at, " requeues="))
		note.requeues = strtoll(at + strlen(" requeues="), &at, 10);
	if (text_starts(at, " by="))
		note.by = at + strlen(" by=");
	return note;
}

static void describe(struct stall *stall, const json_t *event)
{
	const json_t *rank = json_object_get(event, "rank");

	TEXT_FORMAT(stall->what, "watch %.96s", json_get_text(event, "watch"));
	if (json_is_integer(rank))
		TEXT_APPEND(stall->what, " of rank %lld", (long long)json_integer_value(rank));
	else if (json_is_string(rank))
		TEXT_APPEND(stall->what, " of rank %.20s", json_string_value(rank));
	/* The client chose this text, so it must not be able to end our note or start one. */
	text_clean(stall->what);
	for (char *c = stall->what; (c = strpbrk(c, "[]"));)
		*c = '_';
}

int stall_from_event(struct stall *stall, const json_t *event)
{
	const char *job = json_get_text(event, "job");
	size_t digits = strspn(job, DIGITS);

	*stall = (struct stall){
		.uid = json_get_int(event, "uid", -1),
		.last_beat = json_get_time(event, "last_beat", json_get_time(event, "time", 0)),
	};
	if (digits == 0 || digits > 10 || job[digits] || job[0] == '0' ||
	    json_is_true(json_object_get(event, "report_only")))
		return -1;
	TEXT_SET(stall->job, job);
	describe(stall, event);
	return 0;
}

enum stall_decision stall_decide(const struct stall *stall, const struct job *job,
				 struct error *why)
{
	if (stall->uid < 0 || stall->uid != job->uid) {
		error_set(why, "the watch belongs to uid %lld, and the job to uid %lld",
			  (long long)stall->uid, (long long)job->uid);
		return STALL_REFUSED;
	}
	if (!job->running || job->started - CLOCK_SKEW > stall->last_beat ||
	    find_note(job).run == job->run)
		return STALL_OVER;
	if (job->place < 0) {
		error_set(why, "the job does not run on this node");
		return STALL_REFUSED;
	}
	return STALL_ACT;
}

enum stall_action stall_action(const struct stall_policy *policy, const struct job *job,
			       const char **why)
{
	*why = NULL;
	if (policy->action == STALL_REQUEUE && !job->can_requeue)
		*why = "it is interactive, or was submitted with --no-requeue";
	else if (policy->action == STALL_REQUEUE && find_note(job).requeues >= policy->max_requeues)
		*why = "it has been requeued as often as slurm.max_requeues allows";
	return *why ? STALL_NOTE : policy->action;
}

int64_t stall_delay(const struct job *job)
{
	int64_t delay = 0;

	for (int place = job->place; place > 0; place /= 2)
		delay += SECOND;
	return delay;
}

void stall_write_note(struct buf *out, const struct stall *stall, const struct job *job,
		      enum stall_action action, const char *node)
{
	const char *comment = buf_text(&job->comment);
	struct note old = find_note(job);
	bool counts = action == STALL_REQUEUE && old.requeues < INT64_MAX;

	buf_add(out, comment, old.start);
	if (old.start > 0 && old.start == old.end)
		buf_putc(out, ' ');
	buf_printf(out, NOTE_START "%lld requeues=%lld by=%s %s: %s stalled]%s",
		   (long long)job->run, (long long)old.requeues + counts, node,
		   stall_action_names[action], stall->what, comment + old.end);
}

bool stall_noted_by(const struct job *job, const char *node)
{
	struct note note = find_note(job);

	return note.run == job->run && text_starts(note.by, node) && note.by[strlen(node)] == ' ';
}
