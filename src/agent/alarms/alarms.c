/* The agent's part for `alarms:`. It feeds the table, and stores and delivers its notices. */
#include <errno.h>
#include <stdlib.h>

#include "agent/alarms/config.h"
#include "agent/part.h"
#include "agent/timer.h"
#include "base/array.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

#define STATE_KEY "alarms"
#define STATE_VERSION 1

struct alarms {
	struct agent *agent;
	struct alarms_config config;
	struct alarm_table *table; /* NULL without receivers, and then the part does nothing */
	struct event *timer;
	bool unsaved;
	bool storing; /* deliveries wait for the outboxes to reach the disk */
	int64_t overflow_logged;
};

/* The table is stored under "book", the key that the first release reads. */
static json_t *state_of(const struct alarms *alarms, struct instant now)
{
	json_t *waiting = json_object();
	int rc = 0;

	for (size_t i = 0; i < alarms->config.receiver_count; i++)
		rc |= json_object_set(waiting, alarms->config.receivers[i].key,
				      alarms->config.receivers[i].outbox.notices);
	if (rc == 0)
		return json_pack("{s:i, s:o, s:o}", "version", STATE_VERSION, "waiting", waiting,
				 "book", alarm_table_save(alarms->table, now));
	json_decref(waiting);
	return NULL;
}

/*
 * The table and the outboxes are stored as one value, so that a crash cannot leave an alarm marked
 * as sent without its notice. If the disk is full, the journal stores the value later, and the
 * alarms are still sent. Returns whether there was a change to store.
 */
static bool save(struct alarms *alarms, struct instant now)
{
	json_t *state;

	alarms->unsaved |= alarm_table_take_changed(alarms->table);
	if (!alarms->unsaved || !(state = state_of(alarms, now)))
		return false;
	alarms->unsaved = agent_store(alarms->agent, STATE_KEY, state, NULL) < 0;
	json_decref(state);
	return true;
}

static void schedule(struct alarms *alarms, bool muted, int64_t now)
{
	int64_t due = alarm_table_due(alarms->table, muted);

	/* Poll if memory ran out, or while muted, since nothing signals the end of that. */
	if (due <= now ||
	    (muted && (due != ALARM_TABLE_NEVER || alarm_table_count(alarms->table, false))))
		due = now + SECOND;
	for (size_t i = 0; i < alarms->config.receiver_count; i++) {
		const struct outbox *outbox = &alarms->config.receivers[i].outbox;

		if (outbox_waiting(outbox) && outbox->retry_at < due)
			due = outbox->retry_at;
	}
	if (due != ALARM_TABLE_NEVER)
		timer_start(alarms->timer, due > now ? due - now : 0);
}

static void queue_notices(struct alarms *alarms, bool muted, struct instant now)
{
	json_t *node = alarm_node_labels(agent_snapshot(alarms->agent), alarms->config.labels);
	json_t *notices = json_array();

	if (!node || !notices || alarm_table_advance(alarms->table, node, muted, now, notices) < 0)
		log_error("out of memory: some alarms are late");
	for (size_t i = 0; i < alarms->config.receiver_count; i++)
		receiver_add(&alarms->config.receivers[i], notices);
	json_decref(notices);
	json_decref(node);
}

static bool is_muted(const struct alarms *alarms)
{
	const struct judgement *judgement = agent_judgement(alarms->agent);

	return (judgement && judgement->in_boot_grace) || agent_in_maintenance(alarms->agent);
}

static void send_notices(void *receiver, const atomic_bool *stopping)
{
	receiver_send(receiver, stopping);
}

/* The next delivery starts from the timer, which never fires once the agent is stopping. */
static void on_sent(void *arg)
{
	struct receiver *receiver = arg;
	struct alarms *alarms = receiver->owner;

	alarms->unsaved |= receiver_finish(receiver);
	save(alarms, clock_now());
	timer_start(alarms->timer, 0);
}

/* Each receiver gets a worker of its own, so that one that is down delays no other. */
static void deliver(struct alarms *alarms, struct receiver *receiver, struct instant now)
{
	/* Two repeats may be lost before Alertmanager considers the alarm resolved. */
	int64_t expires = now.wall + 3 * alarms->config.rules.repeat + MINUTE;

	if (now.mono < receiver->outbox.retry_at || !receiver_begin(receiver, expires))
		return;
	receiver->owner = alarms;
	if (agent_offload(alarms->agent, send_notices, on_sent, receiver,
			  &receiver->delivery.failure) < 0)
		on_sent(receiver);
}

static void deliver_all(struct alarms *alarms)
{
	struct instant now = clock_now();

	for (size_t i = 0; i < alarms->config.receiver_count; i++)
		deliver(alarms, &alarms->config.receivers[i], now);
	schedule(alarms, is_muted(alarms), now.mono);
}

static void on_stored(void *arg, bool stored)
{
	struct alarms *alarms = arg;

	alarms->storing = false;
	deliver_all(alarms);
}

static void advance(struct alarms *alarms)
{
	struct instant now = clock_now();
	bool changed;

	if (!agent_judgement(alarms->agent))
		return;
	queue_notices(alarms, is_muted(alarms), now);
	changed = save(alarms, now);
	if (alarms->storing)
		return;
	alarms->storing = changed;
	if (changed)
		agent_await_stored(alarms->agent, STORE_BRIEF_WAIT, on_stored, alarms);
	else
		deliver_all(alarms);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	advance(arg);
}

static void judged(void *part, const struct judgement *judgement)
{
	struct alarms *alarms = part;

	if (!alarms->table)
		return;
	if (alarm_table_judged(alarms->table, judgement, clock_now()) < 0)
		log_error("out of memory: some alarms are late");
	advance(alarms);
}

static void on_event(void *part, const json_t *event)
{
	struct alarms *alarms = part;
	json_t *labelled;
	bool failed;

	if (!alarms->table || !json_object_get(event, "alarm"))
		return;
	labelled = alarm_with_lost_link(event, agent_judgement(alarms->agent));
	failed = alarm_table_event(alarms->table, labelled ? labelled : event, clock_now()) < 0;
	if (failed && log_is_due(&alarms->overflow_logged))
		log_warning("no alarm for '%s', nor perhaps for the next: %s",
			    json_get_text(event, "message"),
			    errno == ENOSPC ? "too many are open" : "out of memory");
	json_decref(labelled);
	/* Deferred, since a job's ranks stall together and one write then covers them all. */
	timer_start(alarms->timer, 0);
}

static int clear(void *part, const char *code, const char *subject)
{
	struct alarms *alarms = part;
	int count = alarms->table ? alarm_table_end(alarms->table, code, subject) : 0;

	if (count)
		advance(alarms);
	return count;
}

static void metrics(void *part, struct buf *out)
{
	static const char *const families[][3] = {
		{"ripstop_alarm_notices_waiting", "gauge", "Notices that are not delivered yet."},
		{"ripstop_alarm_notices_sent_total", "counter", "Notices that were delivered."},
		{"ripstop_alarm_notices_dropped_total", "counter", "Notices refused or given up."},
		{"ripstop_alarm_delivery_failures_total", "counter", "Attempts that failed."},
	};
	const struct alarms *alarms = part;

	if (!alarms->table)
		return;
	metrics_single(out, "ripstop_alarms_firing", "gauge", "Alarms that are not resolved.",
		       (double)alarm_table_count(alarms->table, true));
	for (size_t family = 0; family < COUNT(families); family++) {
		metrics_family(out, families[family][0], families[family][1], families[family][2]);
		for (size_t i = 0; i < alarms->config.receiver_count; i++) {
			const struct receiver *to = &alarms->config.receivers[i];
			const uint64_t values[] = {json_array_size(to->outbox.notices), to->sent,
						   to->outbox.dropped, to->failures};
			char number[24];

			TEXT_FORMAT(number, "%zu", i + 1);
			metrics_u64(out, families[family][0],
				    LABELS("receiver", number, "kind", receiver_kinds[to->kind]),
				    values[family]);
		}
	}
}

static void status(void *part, json_t *object)
{
	const struct alarms *alarms = part;

	for (size_t i = 0; i < alarms->config.receiver_count; i++) {
		const struct receiver *to = &alarms->config.receivers[i];

		if (to->last_error.text[0])
			status_note(object, "cannot send alarms to %s %s: %s; %zu waiting",
				    receiver_kinds[to->kind], to->endpoint.name,
				    to->last_error.text, json_array_size(to->outbox.notices));
	}
}

/* A receiver that is new in the config file is sent the alarms that are firing. */
static int restore(struct alarms *alarms, const json_t *state, struct error *err)
{
	int64_t version = json_get_int(state, "version", STATE_VERSION);
	struct instant now = clock_now();
	json_t *firing;

	if (version > STATE_VERSION)
		return error_set(
			err,
			"the journal's alarms are of version %lld, and this ripstopd reads "
			"%d: upgrade it, or move the journal away",
			(long long)version, STATE_VERSION);
	if (!(firing = json_array()) ||
	    alarm_table_restore(alarms->table, json_object_get(state, "book"), now) < 0 ||
	    alarm_table_list_firing(alarms->table, now, firing) < 0) {
		json_decref(firing);
		return error_no_memory(err);
	}
	for (size_t i = 0; i < alarms->config.receiver_count; i++) {
		const json_t *waiting = json_object_get(json_object_get(state, "waiting"),
							alarms->config.receivers[i].key);

		receiver_add(&alarms->config.receivers[i], waiting ? waiting : firing);
	}
	json_decref(firing);
	return 0;
}

static int start(struct alarms *alarms, struct error *err)
{
	json_t *state;
	int rc;

	if (!(alarms->table = alarm_table_create(&alarms->config.rules)) ||
	    (!(state = agent_load(alarms->agent, STATE_KEY)) && errno == ENOMEM))
		return error_no_memory(err);
	rc = restore(alarms, state, err);
	json_decref(state);
	return rc < 0 ? -1
		      : timer_new(&alarms->timer, agent_loop(alarms->agent), on_timer, alarms, err);
}

static void destroy(void *part)
{
	struct alarms *alarms = part;

	if (!alarms)
		return;
	/* Without a timer the part never started, and must not overwrite the stored state. */
	if (alarms->timer)
		save(alarms, clock_now());
	alarms_config_free(&alarms->config);
	timer_free(alarms->timer);
	alarm_table_destroy(alarms->table);
	free(alarms);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct alarms *alarms = calloc(1, sizeof *alarms);

	if (!alarms) {
		error_no_memory(err);
		return NULL;
	}
	alarms->agent = agent;
	if (alarms_config_parse(&alarms->config, yaml_get(config, "alarms"), err) == 0 &&
	    (!alarms->config.receiver_count || start(alarms, err) == 0))
		return alarms;
	destroy(alarms);
	return NULL;
}

static int check(const struct yaml *config, struct error *err)
{
	struct alarms_config parsed = {0};
	int rc = alarms_config_parse(&parsed, yaml_get(config, "alarms"), err);

	alarms_config_free(&parsed);
	return rc;
}

const struct part_type alarms_part = {
	.keys = TEXTS("alarms"),
	.create = create,
	.destroy = destroy,
	.check = check,
	.judged = judged,
	.event = on_event,
	.clear = clear,
	.metrics = metrics,
	.status = status,
};
