/* Events are kept as the journal's text, since JSON trees would take four times the memory. */
#include "agent/watches/evidence.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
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

	size_t room;   /* for more events of the kind that is being read */
	int64_t until; /* later events are left out */
	/* Of the job's watches and events. */
	int64_t first_beat, last_time, user;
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

static int keep_of_job(void *arg, json_t *event, const char *text)
{
	struct gathering *gathering = arg;

	gathering->first_beat =
		MIN(gathering->first_beat, json_get_time(event, "last_beat", INT64_MAX));
	gathering->last_time = MAX(gathering->last_time, json_get_time(event, "time", 0));
	if (event_user(event) != EVENT_NO_USER)
		gathering->user = event_user(event);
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

static int gather(struct gathering *gathering, struct error *err)
{
	struct watch_list *watches = &gathering->evidence->watches;
	struct journal_query query = {.job = gathering->evidence->job};

	if (watch_thread_await_list(gathering->evidence->thread, watches, err) < 0)
		return -1;
	for (size_t i = 0; i < watches->count; i++)
		gathering->first_beat =
			MIN(gathering->first_beat, notice_last_beat(&watches->items[i].notice));
	if (scan(gathering, query, keep_of_job, err) < 0)
		return -1;
	if (gathering->first_beat == INT64_MAX)
		return 0;
	if (!watches->count)
		gathering->until = gathering->last_time + MARGIN;
	query = (struct journal_query){.since = gathering->first_beat - MARGIN - EXPLAIN_LOOK_BACK};
	query.kind = EVENT_FINDING_RAISED;
	if (scan(gathering, query, keep, err) < 0)
		return -1;
	query.kind = EVENT_FINDING_CLEARED;
	if (scan(gathering, query, keep, err) < 0)
		return -1;
	query.kind = EVENT_EVENTS_LOST;
	return scan(gathering, query, note_loss, err);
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

	if (watch_thread_await_list(evidence->thread, &evidence->watches, err) < 0)
		return -1;
	buf_putc(body, '{');
	write_watches(&evidence->watches, body);
	buf_puts(body, "}\n");
	return 0;
}

static void write_head(const struct evidence *evidence, struct buf *body)
{
	json_t *node = json_text(evidence->node), *job = json_text(evidence->job);

	buf_puts(body, "{\"version\":1,\"node\":");
	buf_json(body, node);
	buf_puts(body, ",\"job\":");
	buf_json(body, job);
	buf_printf(body, ",\"now\":\"%s\",\"tick_ms\":%lld,\"truncated\":%s,",
		   clock_format(evidence->now).text, (long long)registry_tick(),
		   evidence->truncated ? "true" : "false");
	json_decref(node);
	json_decref(job);
}

int evidence_write(void *evidence, struct buf *body, struct error *err)
{
	struct gathering gathering = {evidence, .until = INT64_MAX, .first_beat = INT64_MAX,
				      .user = EVENT_NO_USER};
	int rc = gather(&gathering, err);

	ARRAY_SORT(gathering.events, gathering.count, by_id);
	write_head(evidence, body);
	write_watches(&gathering.evidence->watches, body);
	buf_puts(body, ",\"events\":[");
	for (size_t i = 0; i < gathering.count; i++) {
		if (rc == 0) {
			buf_puts(body, i ? "," : "");
			buf_puts(body, gathering.events[i].text);
		}
		free(gathering.events[i].text);
	}
	buf_puts(body, "]}\n");
	free(gathering.events);
	return rc;
}

void evidence_destroy(void *evidence)
{
	free(((struct evidence *)evidence)->watches.items);
	free(evidence);
}
