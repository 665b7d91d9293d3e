#include "watch/notice.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define ALARM_STALLED "RipstopWatchStalled"
#define ALARM_DIED "RipstopWatchDied"
/* No later event ends that alarm, so it expires. */
#define ALARM_DIED_TTL (10 * MINUTE)

const char *const notice_names[] = {
	[NOTICE_ENDED] = EVENT_WATCH_ENDED,	    [NOTICE_STALLED] = EVENT_WATCH_STALLED,
	[NOTICE_RESUMED] = EVENT_WATCH_RESUMED,	    [NOTICE_DIED] = EVENT_WATCH_DIED,
	[NOTICE_SUSPENDED] = EVENT_WATCH_SUSPENDED, [NOTICE_KINDS] = NULL,
};

struct notice notice_of(enum notice_kind kind, const struct watch_client *client,
			const struct watch *watch, struct instant now)
{
	struct notice notice = {
		.kind = kind,
		.time = now,
		.silence = now.mono - watch->beat,
		.watch = *watch,
		.rank = client->rank,
		.uid = client->uid,
		.pid = client->subject ? client->subject : client->pid,
		.process = (uint32_t)client->session,
		.slot = (uint32_t)(watch - client->watches),
		.unseen = client->ended_unseen,
	};

	memcpy(notice.job, client->job, sizeof notice.job);
	return notice;
}

struct ripstop_alert notice_alert(const struct notice *notice)
{
	struct ripstop_alert alert = {
		.kind = notice->kind,
		.uid = notice->uid,
		.pid = notice->pid,
		.rank = notice->rank,
		.step = notice->watch.step,
		.silent_ms = (uint64_t)notice->silence,
	};

	TEXT_SET(alert.id, notice->watch.id);
	TEXT_SET(alert.job, notice->job);
	return alert;
}

int64_t notice_last_beat(const struct notice *notice)
{
	return notice->time.wall - (notice->time.mono - notice->watch.beat);
}

static json_t *integer_if(bool known, int64_t value)
{
	return known ? json_integer(value) : json_null();
}

static json_t *step_to_json(uint64_t step)
{
	if (step == RIPSTOP_NO_STEP)
		return json_null();
	return step > INT64_MAX ? json_real((double)step) : json_integer((json_int_t)step);
}

/*
 * Adds the fields that events and listings share, and returns `json`. On failure it frees `json`.
 */
static json_t *with_fields(json_t *json, const struct notice *notice)
{
	const struct watch *watch = &notice->watch;
	json_t *fields = json_pack(
		"{s:s, s:s, s:o, s:o, s:I, s:I, s:I, s:o, s:I, s:o, s:I, s:I}", "watch", watch->id,
		"job", notice->job, "rank", integer_if(notice->rank >= 0, notice->rank), "pid",
		integer_if(notice->pid > 0, notice->pid), "uid", (json_int_t)notice->uid, "process",
		(json_int_t)notice->process, "slot", (json_int_t)notice->slot, "last_beat",
		json_time(notice_last_beat(notice)), "silent_ms", (json_int_t)notice->silence,
		"step", step_to_json(watch->step), "period_ms", (json_int_t)watch->period, "drops",
		(json_int_t)watch->drops);

	if (watch->report_only)
		fields = json_with(fields, "report_only", json_true());
	if (json_object_update(json, fields) < 0) {
		json_decref(json);
		json = NULL;
	}
	json_decref(fields);
	return json;
}

struct watch_entry watch_entry_of(const struct watch_client *client, const struct watch *watch,
				  struct instant now)
{
	int64_t left = watch_deadline(watch, client->awake_since) - now.mono;

	return (struct watch_entry){notice_of(NOTICE_ENDED, client, watch, now), now.wall + left};
}

json_t *watch_to_json(const struct watch_entry *entry)
{
	const struct watch *watch = &entry->notice.watch;

	return with_fields(json_pack("{s:s, s:s, s:o}", "status", watch_status_names[watch->status],
				     "range", watch_range_names[watch->range], "deadline",
				     json_time(entry->deadline)),
			   &entry->notice);
}

/* "job 4242 rank 5 (pid 811) watch train" */
static void write_subject(const struct notice *notice, struct buf *out)
{
	buf_printf(out, "job %s", notice->job);
	if (notice->rank >= 0)
		buf_printf(out, " rank %" PRId64, notice->rank);
	if (notice->pid)
		buf_printf(out, " (pid %d)", notice->pid);
	buf_printf(out, " watch %s", notice->watch.id);
}

/* Gives milliseconds below a second, tenths below a minute, and whole seconds above. */
static struct unit_text silence_text(const struct notice *notice)
{
	struct unit_text text = units_format_duration(notice->silence / SECOND * SECOND);

	if (notice->silence < MINUTE)
		TEXT_FORMAT(text.text, "%.*fs", notice->silence < SECOND ? 3 : 1,
			    (double)notice->silence / SECOND);
	return text;
}

static void write_stall(const struct notice *notice, struct buf *out)
{
	const struct activity *activity = &notice->activity;

	buf_printf(out, "no beat for %s, against a period of %s", silence_text(notice).text,
		   units_format_duration(notice->watch.period).text);
	if (activity->state[0])
		buf_printf(out, ", in state %s", activity->state);
	if (activity->wchan[0])
		buf_printf(out, " at %s", activity->wchan);
}

static void write_message(const struct notice *notice, struct buf *out)
{
	write_subject(notice, out);
	buf_puts(out, ": ");
	if (notice->kind == NOTICE_STALLED)
		write_stall(notice, out);
	else if (notice->kind == NOTICE_RESUMED)
		buf_printf(out, "beats again after %s", silence_text(notice).text);
	else if (notice->kind == NOTICE_SUSPENDED)
		buf_printf(out, "suspended, not hung: %s", notice->activity.suspended);
	else if (notice->kind == NOTICE_DIED)
		buf_printf(out, "the process ended without stopping it%s",
			   notice->unseen ? ", while no agent ran" : "");
	else
		buf_printf(out, "ended while %s", watch_status_names[notice->watch.status]);
	if (notice->watch.step != RIPSTOP_NO_STEP)
		buf_printf(out, "; step %" PRIu64, notice->watch.step);
}

static int add_alarm(json_t *event, const struct notice *notice)
{
	char subject[2 * RIPSTOP_ID_MAX + 64];

	/* The subject of a death is the job, so that a job whose ranks all die raises one alarm. */
	TEXT_FORMAT(subject, "job %s", notice->job);
	if (notice->kind == NOTICE_DIED)
		return event_start_alarm(event, ALARM_DIED, subject, SEVERITY_WARNING) |
		       json_object_set_new(json_object_get(event, "alarm"), "ttl_ms",
					   json_integer(ALARM_DIED_TTL));
	if (notice->rank >= 0)
		TEXT_APPEND(subject, " rank %" PRId64, notice->rank);
	TEXT_APPEND(subject, " watch %s (%08" PRIx32 ".%" PRIu32 ")", notice->watch.id,
		    notice->process, notice->slot);
	if (notice->kind == NOTICE_STALLED)
		return event_start_alarm(event, ALARM_STALLED, subject, SEVERITY_WARNING);
	if (notice->watch.status == WATCH_STALLED)
		return event_end_alarm(event, ALARM_STALLED, subject);
	return 0;
}

json_t *notice_event(const struct notice *notice)
{
	struct buf message = {0};
	json_t *event = NULL;

	write_message(notice, &message);
	if (!message.failed)
		event = event_create(notice_names[notice->kind], notice->time.wall, message.data);
	buf_free(&message);
	event = with_fields(event, notice);
	if (json_object_set_new(event, "state", json_text(notice->activity.state)) < 0 ||
	    json_object_set_new(event, "wchan", json_text(notice->activity.wchan)) < 0 ||
	    (notice->unseen && json_object_set_new(event, "unseen", json_true()) < 0) ||
	    add_alarm(event, notice) < 0) {
		json_decref(event);
		return NULL;
	}
	return event;
}
