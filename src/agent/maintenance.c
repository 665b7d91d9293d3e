#include "agent/maintenance.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/text.h"

#define STATE_KEY "maintenance"

struct maintenance {
	struct recorder *recorder;
	struct judging *judging;
	struct event *timer;
	bool on, drain;
	int64_t since, until; /* wall clock */
	char reason[MAINTENANCE_MAX_REASON + 1];
};

/* JSON's null outside maintenance; NULL without memory. */
static json_t *maintenance_to_json(const struct maintenance *maintenance)
{
	if (!maintenance->on)
		return json_null();
	return json_pack("{s:o, s:o, s:o, s:b}", "since", json_time(maintenance->since), "until",
			 json_time(maintenance->until), "reason", json_text(maintenance->reason),
			 "drain", maintenance->drain);
}

static void publish(struct maintenance *maintenance, json_t *event, const char *by)
{
	event = json_with(event, "reason", json_text(maintenance->reason));
	recorder_add(maintenance->recorder, json_with(event, "by", json_text(by)));
	recorder_set(maintenance->recorder, STATE_KEY, maintenance_to_json(maintenance));
	judging_set_maintenance(maintenance->judging, maintenance->on);
	judging_run(maintenance->judging);
}

void maintenance_start(struct maintenance *maintenance, int64_t duration, const char *reason,
		       bool drain, const char *by)
{
	char message[512];
	json_t *event;

	maintenance->on = true;
	maintenance->drain = drain;
	maintenance->since = clock_wall();
	maintenance->until = maintenance->since + duration;
	TEXT_SET(maintenance->reason, reason);
	text_clean(maintenance->reason);
	timer_start(maintenance->timer, duration);

	TEXT_FORMAT(message, "maintenance%s until %s%s%s", drain ? " with a drain" : "",
		    clock_format(maintenance->until).text, reason[0] ? ": " : "",
		    maintenance->reason);
	event = event_create("maintenance_started", maintenance->since, message);
	event = json_with(event, "drain", json_boolean(drain));
	publish(maintenance, json_with(event, "until", json_time(maintenance->until)), by);
}

bool maintenance_end(struct maintenance *maintenance, const char *by)
{
	if (!maintenance->on)
		return false;
	maintenance->on = false;
	evtimer_del(maintenance->timer);
	publish(maintenance,
		event_create("maintenance_ended", clock_wall(),
			     by ? "maintenance was ended" : "maintenance has run out"),
		by);
	return true;
}

static void on_time(int fd, short what, void *arg)
{
	maintenance_end(arg, NULL);
}

/* A window that expired while the agent was stopped ends in the loop's first turn. */
static void resume(struct maintenance *maintenance, const json_t *stored)
{
	int64_t now = clock_wall();

	maintenance->on = json_is_object(stored);
	maintenance->drain = json_is_true(json_object_get(stored, "drain"));
	maintenance->since = json_get_time(stored, "since", now);
	maintenance->until = json_get_time(stored, "until", now);
	TEXT_SET(maintenance->reason, json_get_text(stored, "reason"));
	if (now < maintenance->since)
		now = maintenance->since; /* a clock that was set back must not extend it */
	if (maintenance->on)
		timer_start(maintenance->timer, maintenance->until - now);
}

static int set_up(struct maintenance *maintenance, struct event_base *loop, struct error *err)
{
	json_t *stored;

	if (timer_new(&maintenance->timer, loop, on_time, maintenance, err) < 0)
		return -1;
	stored = recorder_load(maintenance->recorder, STATE_KEY);
	if (!stored && errno == ENOMEM)
		return error_no_memory(err);
	resume(maintenance, stored);
	judging_set_maintenance(maintenance->judging, maintenance->on);
	json_decref(stored);
	return 0;
}

struct maintenance *maintenance_create(struct event_base *loop, struct recorder *recorder,
				       struct judging *judging, struct error *err)
{
	struct maintenance *maintenance = malloc(sizeof *maintenance);

	if (!maintenance) {
		error_no_memory(err);
		return NULL;
	}
	*maintenance = (struct maintenance){.recorder = recorder, .judging = judging};
	if (set_up(maintenance, loop, err) == 0)
		return maintenance;
	maintenance_destroy(maintenance);
	return NULL;
}

void maintenance_destroy(struct maintenance *maintenance)
{
	if (!maintenance)
		return;
	timer_free(maintenance->timer);
	free(maintenance);
}

/* From the best to the worst. */
enum progress { EMPTY, DRAINING, NOT_KNOWN, CANNOT_DRAIN };
static const char *const progress_names[] = {"empty", "draining", "unknown", "cannot_drain"};

struct drain {
	enum progress progress;
	char detail[640];
};

/* `entry` is an item of the list "enforce" in the status. */
static struct drain drain_on(const json_t *entry)
{
	const char *scheduler = json_get_text(entry, "scheduler");
	const char *empty_error = json_get_text(entry, "empty_error");
	const json_t *empty = json_object_get(entry, "empty");
	struct drain drain = {CANNOT_DRAIN};

	if (json_is_true(empty))
		return (struct drain){EMPTY, "out of service, and empty"};
	if (json_is_false(empty))
		return (struct drain){DRAINING, "out of service, and jobs still run"};
	if (empty_error[0]) {
		drain.progress = NOT_KNOWN;
		TEXT_FORMAT(drain.detail,
			    "out of service, but whether it is empty is not known: %s",
			    empty_error);
		return drain;
	}
	if (json_is_true(json_object_get(entry, "dry_run")))
		TEXT_FORMAT(drain.detail,
			    "not drained, since enforce.dry_run is set; take it out of %s by hand",
			    scheduler);
	else if (json_get_text(entry, "error")[0])
		TEXT_FORMAT(drain.detail, "not drained yet, and the agent keeps trying; %s: %s",
			    scheduler, json_get_text(entry, "error"));
	else
		return (struct drain){DRAINING, "being taken out"};
	return drain;
}

static struct drain drain_of(const json_t *entries)
{
	struct drain worst = {
		CANNOT_DRAIN,
		"not drained, since the agent acts on no scheduler; set slurm.drain or "
		"kubernetes.taint, or take it out by hand"};
	bool acts = false;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		struct drain drain = drain_on(entry);

		if (json_is_false(json_object_get(entry, "acts")))
			continue;
		if (!acts || drain.progress > worst.progress)
			worst = drain;
		acts = true;
	}
	return worst;
}

static int add_drain(json_t *status)
{
	struct drain drain = drain_of(json_object_get(status, "enforce"));
	json_t *object = json_object_get(status, "maintenance");

	return json_object_set_new(object, "progress",
				   json_string(progress_names[drain.progress])) |
	       json_object_set_new(object, "detail", json_text(drain.detail)) |
	       (drain.progress == CANNOT_DRAIN ? status_note(status, "the node is %s", drain.detail)
					       : 0);
}

int maintenance_status(const struct maintenance *maintenance, json_t *status)
{
	int rc = json_object_set_new(status, "maintenance", maintenance_to_json(maintenance));

	if (maintenance->on)
		rc |= status_note(status, "in maintenance%s until %s%s%s",
				  maintenance->drain ? " with a drain" : "",
				  clock_format(maintenance->until).text,
				  maintenance->reason[0] ? ": " : "", maintenance->reason);
	if (maintenance->on && maintenance->drain)
		rc |= add_drain(status);
	return rc;
}

bool maintenance_is_on(const struct maintenance *maintenance)
{
	return maintenance->on;
}

bool maintenance_drains(const struct maintenance *maintenance)
{
	return maintenance->on && maintenance->drain;
}

const char *maintenance_reason(const struct maintenance *maintenance)
{
	return maintenance->on ? maintenance->reason : "";
}
