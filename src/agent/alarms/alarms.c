/* The part behind `alarms:`. It feeds the table, journals what that says, and has it delivered. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/alarms/receiver.h"
#include "agent/timer.h"
#include "base/array.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "alarm/table.h"

#define STATE_KEY "alarms"
#define STATE_VERSION 1
#define MAX_RECEIVERS 16

struct alarms {
	struct agent *agent;
	struct alarm_table_rules rules;
	json_t *labels; /* the operator's own */
	struct receiver *receivers;
	size_t receiver_count;
	struct alarm_table *table; /* NULL without receivers, and then the part does nothing */
	struct event *timer;
	bool unsaved;
	int64_t overflow_logged;
};

static json_t *state_of(const struct alarms *alarms, struct instant now)
{
	json_t *waiting = json_object();
	int rc = 0;

	for (size_t i = 0; i < alarms->receiver_count; i++)
		rc |= json_object_set(waiting, alarms->receivers[i].key,
				      alarms->receivers[i].outbox.notices);
	if (rc == 0)
		return json_pack("{s:i, s:o, s:o}", "version", STATE_VERSION, "waiting", waiting,
				 "book", alarm_table_save(alarms->table, now));
	json_decref(waiting);
	return NULL;
}

/*
 * Book and outboxes are one value, so that no crash parts what was said from what is owed. If the
 * disk is full, the core says so and stores the value later; the alarms are sent all the same.
 */
static void save(struct alarms *alarms, struct instant now)
{
	struct error err;
	json_t *state;

	alarms->unsaved |= alarm_table_take_changed(alarms->table);
	if (!alarms->unsaved || !(state = state_of(alarms, now)))
		return;
	alarms->unsaved = agent_store(alarms->agent, STATE_KEY, state, &err) < 0 && errno == ENOMEM;
	json_decref(state);
}

static void schedule(struct alarms *alarms, bool muted, int64_t now)
{
	int64_t due = alarm_table_due(alarms->table, muted);

	/* Either memory ran out, or there is a silence whose end nothing announces. */
	if (due <= now || (muted && (due != ALARM_TABLE_NEVER || alarm_table_count(alarms->table, false))))
		due = now + SECOND;
	for (size_t i = 0; i < alarms->receiver_count; i++) {
		const struct outbox *outbox = &alarms->receivers[i].outbox;

		if (outbox_waiting(outbox) && outbox->retry_at < due)
			due = outbox->retry_at;
	}
	if (due != ALARM_TABLE_NEVER)
		timer_start(alarms->timer, due > now ? due - now : 0);
}

static void queue_notices(struct alarms *alarms, bool muted, struct instant now)
{
	json_t *node = alarm_node_labels(agent_snapshot(alarms->agent), alarms->labels);
	json_t *notices = json_array();

	if (!node || !notices || alarm_table_advance(alarms->table, node, muted, now, notices) < 0)
		log_error("out of memory: some alarms are late");
	for (size_t i = 0; i < alarms->receiver_count; i++)
		receiver_add(&alarms->receivers[i], notices);
	json_decref(notices);
	json_decref(node);
}

static bool is_muted(const struct alarms *alarms)
{
	const struct judgement *judgement = agent_judgement(alarms->agent);

	return (judgement && judgement->in_boot_grace) || agent_in_maintenance(alarms->agent);
}

static void advance(struct alarms *alarms)
{
	/* Two repeats may be lost before Alertmanager takes the alarm for resolved. */
	int64_t lifetime = 3 * alarms->rules.repeat + MINUTE;
	struct instant now = clock_now();
	bool muted = is_muted(alarms);

	if (!agent_judgement(alarms->agent))
		return;
	queue_notices(alarms, muted, now);
	save(alarms, now);
	for (size_t i = 0; i < alarms->receiver_count; i++)
		receiver_deliver(&alarms->receivers[i], alarms->agent, lifetime, now);
	schedule(alarms, muted, now.mono);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	advance(arg);
}

/* The next delivery starts from the timer, which never fires once the agent is stopping. */
static void on_delivered(void *arg, bool progress)
{
	struct alarms *alarms = arg;

	alarms->unsaved |= progress;
	save(alarms, clock_now());
	timer_start(alarms->timer, 0);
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
	/* A job's ranks stall together, and one write to the journal does for all of them. */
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
		for (size_t i = 0; i < alarms->receiver_count; i++) {
			const struct receiver *to = &alarms->receivers[i];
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

	for (size_t i = 0; i < alarms->receiver_count; i++) {
		const struct receiver *to = &alarms->receivers[i];

		if (to->trouble.text[0])
			status_note(object, "cannot send alarms to %s %s: %s; %zu waiting",
				    receiver_kinds[to->kind], to->endpoint.name, to->trouble.text,
				    json_array_size(to->outbox.notices));
	}
}

static bool is_label_name(const char *name)
{
	static const char allowed[] =
		"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

	return name[0] > '9' && !name[strspn(name, allowed)] && !text_starts(name, "__");
}

static int read_labels(struct alarms *alarms, const struct yaml *map, struct error *err)
{
	if (yaml_map(map, NULL, err) < 0)
		return -1;
	if (!(alarms->labels = json_object()))
		return error_no_memory(err);
	for (size_t i = 0; map && i < map->count; i++) {
		const struct yaml *label = map->items[i];
		const char *value = "";

		if (!is_label_name(label->key))
			return yaml_error(label, err,
					  "expected a label's name: a letter, then letters, digits "
					  "and _");
		if (yaml_string(label, &value, err) < 0)
			return -1;
		if (value[0] &&
		    json_object_set_new(alarms->labels, label->key, json_text(value)) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int read_receivers(struct alarms *alarms, const struct yaml *list, struct error *err)
{
	size_t count = yaml_count(list);

	if (count > MAX_RECEIVERS)
		return yaml_error(list, err, "expected at most %d receivers, not %zu",
				  MAX_RECEIVERS, count);
	if (count && !(alarms->receivers = calloc(count, sizeof *alarms->receivers)))
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct receiver *receiver = &alarms->receivers[alarms->receiver_count++];

		receiver->delivered = on_delivered;
		receiver->arg = alarms;
		if (receiver_open(receiver, yaml_item(list, i), err) < 0)
			return -1;
		for (size_t j = 0; j < i; j++)
			if (text_equal(alarms->receivers[j].key, receiver->key))
				return yaml_error(yaml_item(list, i), err,
						  "this receiver is the same as number %zu", j + 1);
	}
	return 0;
}

static int configure(struct alarms *alarms, const struct yaml *map, struct error *err)
{
	static const char *const keys[] = {"for",    "unknown_for", "repeat", "refresh",
					   "labels", "to",	    NULL};
	struct alarm_table_rules *rules = &alarms->rules;

	*rules = (struct alarm_table_rules){.unknown_wait = 5 * SECOND, .repeat = HOUR, .refresh = MINUTE};
	if (yaml_map(map, keys, err) < 0 ||
	    yaml_duration(yaml_get(map, "for"), 0, &rules->wait, err) < 0 ||
	    yaml_duration(yaml_get(map, "unknown_for"), 0, &rules->unknown_wait, err) < 0 ||
	    yaml_duration(yaml_get(map, "repeat"), SECOND / 10, &rules->repeat, err) < 0 ||
	    yaml_duration(yaml_get(map, "refresh"), SECOND / 10, &rules->refresh, err) < 0 ||
	    read_labels(alarms, yaml_get(map, "labels"), err) < 0)
		return -1;
	return read_receivers(alarms, yaml_get(map, "to"), err);
}

/* A receiver that is new to the config file hears of what is firing. */
static int restore(struct alarms *alarms, const json_t *state, struct error *err)
{
	int64_t version = json_get_int(state, "version", STATE_VERSION);
	struct instant now = clock_now();
	json_t *recap;

	if (version > STATE_VERSION)
		return error_set(
			err,
			"the journal's alarms are of version %lld, and this ripstopd reads "
			"%d: upgrade it, or move the journal away",
			(long long)version, STATE_VERSION);
	if (!(recap = json_array()) ||
	    alarm_table_restore(alarms->table, json_object_get(state, "book"), now) < 0 ||
	    alarm_table_recap(alarms->table, now, recap) < 0) {
		json_decref(recap);
		return error_no_memory(err);
	}
	for (size_t i = 0; i < alarms->receiver_count; i++) {
		const json_t *waiting = json_object_get(json_object_get(state, "waiting"),
							alarms->receivers[i].key);

		receiver_add(&alarms->receivers[i], waiting ? waiting : recap);
	}
	json_decref(recap);
	return 0;
}

static int start(struct alarms *alarms, struct error *err)
{
	json_t *state;
	int rc;

	if (!(alarms->table = alarm_table_create(&alarms->rules)) ||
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
	/* Without the timer it never started, and the journal is not its to overwrite. */
	if (alarms->timer)
		save(alarms, clock_now());
	for (size_t i = 0; i < alarms->receiver_count; i++)
		receiver_close(&alarms->receivers[i]);
	free(alarms->receivers);
	timer_free(alarms->timer);
	alarm_table_destroy(alarms->table);
	json_decref(alarms->labels);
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
	if (configure(alarms, yaml_get(config, "alarms"), err) == 0 &&
	    (!alarms->receiver_count || start(alarms, err) == 0))
		return alarms;
	destroy(alarms);
	return NULL;
}

static int check(const struct yaml *config, struct error *err)
{
	struct alarms *alarms = calloc(1, sizeof *alarms);
	int rc = alarms ? configure(alarms, yaml_get(config, "alarms"), err) : error_no_memory(err);

	destroy(alarms);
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
