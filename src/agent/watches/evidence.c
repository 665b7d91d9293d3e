/* Events are kept as the journal's text, since JSON trees would take four times the memory. */
#include "agent/watches/evidence.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "explain/explain.h"
#include "journal/journal.h"

#define MAX_EVENTS 20000 /* of each kind; the newest are kept */
/* The rank that stopped first may be on another node, and well before those here. */
#define MARGIN (10 * MINUTE)

struct kept_event {
	int64_t id;
	char *text;
};

struct gathering {
	struct evidence *evidence;
	struct kept_event *events;
	size_t count;

	size_t room;	      /* for more events of the kind that is being read */
	int64_t since, until; /* the findings' events that are wanted */
	/*
	 * For the events before `since`: the newest id of each finding, and how many more to read.
	 */
	json_t *earlier;
	size_t room_for_earlier;
	/* Of the job's watches and events. */
	int64_t first_beat, last_time, user;
	json_t *pids; /* an object with a key for each */
};

static int keep(void *arg, json_t *event, const char *text)
{
	struct gathering *gathering = arg;
	struct kept_event *kept;

	if (json_get_time(event, "time", 0) > gathering->until)
		return 0;
	if (!gathering->room) {
		gathering->evidence->truncated = true;
		return 1;
	}
	if (!(kept = ARRAY_PUSH(gathering->events, gathering->count)))
		return -1;
	gathering->room--;
	*kept = (struct kept_event){json_get_int(event, "id", 0), strdup(text)};
	return kept->text ? 0 : -1;
}

static struct unit_text pid_of(const json_t *event)
{
	struct unit_text key;

	TEXT_FORMAT(key.text, "%lld", (long long)json_get_int(event, "pid", 0));
	return key;
}

/* A pod's cgroup does not name its job, so a kill there is known by the pid of a watch. */
static int keep_kill(void *arg, json_t *event, const char *text)
{
	struct gathering *gathering = arg;

	if (json_get_text(event, "job")[0] || !json_object_get(gathering->pids, pid_of(event).text))
		return 0;
	return keep(arg, event, text);
}

static int keep_of_job(void *arg, json_t *event, const char *text)
{
	struct gathering *gathering = arg;

	gathering->first_beat =
		MIN(gathering->first_beat, json_get_time(event, "last_beat", INT64_MAX));
	gathering->last_time = MAX(gathering->last_time, json_get_time(event, "time", 0));
	if (event_user(event) != EVENT_NO_USER)
		gathering->user = event_user(event);
	if (json_object_set_new(gathering->pids, pid_of(event).text, json_true()) < 0)
		return -1;
	return keep(arg, event, text);
}

/* Marks the evidence as truncated if the job's user lost events after the job's earliest beat. */
static int note_loss(void *arg, json_t *event, const char *text)
{
	struct gathering *gathering = arg;

	if (event_user(event) == gathering->user &&
	    json_get_time(event, "until", 0) >= gathering->first_beat)
		gathering->evidence->truncated = true;
	return gathering->evidence->truncated;
}

static int scan(struct gathering *gathering, struct journal_query query, journal_visitor *visit,
		struct error *err)
{
	query.newest_first = true;
	gathering->room = MAX_EVENTS;
	return journal_scan(agent_journal(gathering->evidence->agent), &query, visit, gathering,
			    err);
}

/* The newest event from before `since` tells whether a finding was open then. */
static int note_earlier(void *arg, json_t *event, const char *text)
{
	struct gathering *gathering = arg;
	int64_t id = json_get_int(event, "id", 0);
	char key[512];

	if (json_get_time(event, "time", 0) >= gathering->since)
		return 0;
	if (!gathering->room_for_earlier)
		return 1;
	gathering->room_for_earlier--;
	TEXT_FORMAT(key, "%s %s", json_get_text(event, "code"), json_get_text(event, "subject"));
	if (json_get_int(gathering->earlier, key, 0) > id)
		return 0;
	if (json_object_set_new_nocheck(gathering->earlier, key, json_integer(id)) < 0)
		return -1;
	return text_equal(json_get_text(event, "kind"), EVENT_FINDING_RAISED)
		       ? keep(arg, event, text)
		       : 0;
}

/* A finding from before a traced job's start, such as a slow link, can explain a slow rank. */
static int gather_open_findings(struct gathering *gathering, struct error *err)
{
	int rc = 0;

	gathering->earlier = json_object();
	for (const char *const *kind = TEXTS(EVENT_FINDING_CLEARED, EVENT_FINDING_RAISED);
	     rc == 0 && *kind; kind++) {
		gathering->room_for_earlier = MAX_EVENTS;
		rc = scan(gathering, (struct journal_query){.kind = *kind}, note_earlier, err);
	}
	json_decref(gathering->earlier);
	return rc;
}

static int gather_findings(struct gathering *gathering, struct error *err)
{
	struct journal_query query = {.since = gathering->since, .kind = EVENT_FINDING_RAISED};

	if (scan(gathering, query, keep, err) < 0)
		return -1;
	query.kind = EVENT_FINDING_CLEARED;
	if (scan(gathering, query, keep, err) < 0)
		return -1;
	query.kind = EVENT_OOM_KILL;
	if (scan(gathering, query, keep_kill, err) < 0)
		return -1;
	query.kind = EVENT_EVENTS_LOST;
	if (scan(gathering, query, note_loss, err) < 0)
		return -1;
	return gathering->evidence->listed.traces.count ? gather_open_findings(gathering, err) : 0;
}

static int gather(struct gathering *gathering, struct error *err)
{
	struct evidence *evidence = gathering->evidence;
	const struct watch_list *watches = &evidence->listed.watches;
	const struct trace_list *traces = &evidence->listed.traces;

	if (watch_thread_await_list(evidence->thread, &evidence->listed, err) < 0)
		return -1;
	if (evidence->reader.launch && !(evidence->job = traces->job)[0])
		return 0;
	gathering->first_beat = traces->started;
	for (size_t i = 0; i < watches->count; i++)
		gathering->first_beat =
			MIN(gathering->first_beat, notice_last_beat(&watches->items[i].notice));
	if (scan(gathering, (struct journal_query){.job = evidence->job}, keep_of_job, err) < 0)
		return -1;
	if (gathering->first_beat == INT64_MAX)
		return 0;
	if (!watches->count && traces->ended != INT64_MAX)
		gathering->until = MAX(gathering->last_time, traces->ended) + MARGIN;
	gathering->since = gathering->first_beat - MARGIN - EXPLAIN_LOOK_BACK;
	return gather_findings(gathering, err);
}

static int by_id(const void *a, const void *b)
{
	const struct kept_event *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

static void write_watches(const struct watch_list *watches, struct buf *body)
{
	buf_puts(body, "\"watches\":[");
	for (size_t i = 0; i < watches->count; i++) {
		json_t *watch = watch_to_json(&watches->items[i]);

		buf_puts(body, i ? "," : "");
		buf_json(body, watch);
		json_decref(watch);
	}
	buf_putc(body, ']');
}

int evidence_write_watches(void *arg, struct buf *body, struct error *err)
{
	struct evidence *evidence = arg;

	if (watch_thread_await_list(evidence->thread, &evidence->listed, err) < 0)
		return -1;
	buf_putc(body, '{');
	write_watches(&evidence->listed.watches, body);
	buf_puts(body, "}\n");
	return 0;
}

static void write_head(const struct evidence *evidence, struct buf *body)
{
	json_t *node = json_text(evidence->node);

	buf_puts(body, "{\"version\":1,\"node\":");
	buf_json(body, node);
	buf_puts(body, ",\"job\":");
	buf_json_string(body, evidence->job ? evidence->job : "");
	buf_printf(body, ",\"now\":\"%s\",\"tick_ms\":%lld,", clock_format(evidence->now).text,
		   (long long)registry_tick());
	json_decref(node);
}

int evidence_write(void *arg, struct buf *body, struct error *err)
{
	struct evidence *evidence = arg;
	struct gathering gathering = {evidence, .until = INT64_MAX, .first_beat = INT64_MAX,
				      .user = EVENT_NO_USER, .pids = json_object()};
	int rc = gather(&gathering, err);

	json_decref(gathering.pids);
	ARRAY_SORT(gathering.events, gathering.count, by_id);
	write_head(evidence, body);
	write_watches(&evidence->listed.watches, body);
	buf_puts(body, ",\"events\":[");
	for (size_t i = 0; i < gathering.count; i++) {
		if (rc == 0) {
			buf_puts(body, i ? "," : "");
			buf_puts(body, gathering.events[i].text);
		}
		free(gathering.events[i].text);
	}
	buf_putc(body, ']');
	if (rc == 0 && !trace_write_evidence(&evidence->listed.traces, evidence->reader, body))
		evidence->truncated = true;
	buf_printf(body, ",\"truncated\":%s}\n", evidence->truncated ? "true" : "false");
	free(gathering.events);
	return rc;
}

void evidence_destroy(void *evidence)
{
	watch_answer_free(&((struct evidence *)evidence)->listed);
	free(evidence);
}
