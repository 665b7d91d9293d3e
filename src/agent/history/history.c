#include "agent/history/history.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/history/causes.h"
#include "agent/history/hardware.h"
#include "agent/history/offences.h"
#include "agent/history/relinks.h"
#include "agent/history/runs.h"
#include "agent/history/sightings.h"
#include "base/log.h"
#include "base/text.h"
#include "journal/outage_list.h"
#include "journal/outages.h"
#include "source/report/codes.h"

struct history {
	struct recorder *recorder;
	struct runs runs;
	struct causes causes;

	json_t *hardware;
	uint64_t sightings; /* their digest when `hardware` was last updated */
	struct relinks relinks;

	json_t *outages;
	bool outages_changed; /* since they were stored */
	bool judging;	      /* which stores them once, however many findings change */

	struct offences offences;
	bool offences_stale;
};

/* `result` is that of outages_apply. */
static void note_outages(struct history *history, int result)
{
	if (result < 0)
		log_error("out of memory: the record of outages may lack one");
	history->outages_changed |= result != 0;
	history->offences_stale |= result != 0;
	if (history->outages_changed && !history->judging)
		history->outages_changed = recorder_set(history->recorder, OUTAGES_KEY,
							outage_list_to_store(history->outages)) < 0;
}

static void note_request(struct history *history, const struct code *code, const char *subject,
			 const char *by)
{
	struct request *request = &history->causes.request;

	request->code = code;
	TEXT_SET(request->subject, subject);
	TEXT_SET(request->by, by);
}

static void on_event(void *arg, const json_t *event)
{
	struct history *history = arg;

	if (json_get_text(event, "job")[0])
		return;
	if (text_equal(json_get_text(event, "kind"), EVENT_CLEAR_REQUESTED))
		note_request(history, code_find(json_get_text(event, "code")),
			     json_get_text(event, "subject"), json_get_text(event, "by"));
	history->causes.probed |= text_equal(json_get_text(event, "kind"), "probe_finished");
	note_outages(history, outages_apply(history->outages, event));
}

void history_report_ok(struct history *history, const char *name)
{
	note_request(history, &code_reported, name, "");
}

static int apply_stored(void *arg, json_t *event, const char *text)
{
	struct history *history = arg;

	history->outages_changed = true;
	return outages_apply(history->outages, event) < 0 ? -1 : 0;
}

/* A journal that cannot be read must not keep the agent from judging the node. */
static int catch_up(struct history *history)
{
	struct journal_query unseen = {.since = outages_seen_until(history->outages) + 1,
				       .no_jobs = true};
	struct error err;

	if (journal_scan(recorder_journal(history->recorder), &unseen, apply_stored, history,
			 &err) == 0)
		return 0;
	if (errno == ENOMEM)
		return -1;
	log_warning("the record of outages may lack some: %s", err.text);
	return 0;
}

static json_t *load(struct recorder *recorder, const char *key, json_t *(*adopt)(json_t *))
{
	json_t *stored = recorder_load(recorder, key);

	return stored || errno != ENOMEM ? adopt(stored) : NULL;
}

struct history *history_create(struct recorder *recorder, struct error *err)
{
	struct history *history = calloc(1, sizeof *history);

	if (history) {
		*history = (struct history){.recorder = recorder, .offences_stale = true};
		if ((history->hardware = load(recorder, HARDWARE_KEY, hardware_adopt)) &&
		    (history->outages = load(recorder, OUTAGES_KEY, outages_adopt)) &&
		    runs_load(&history->runs, recorder) == 0 && catch_up(history) == 0) {
			history->causes.hardware = history->hardware;
			recorder_observe(recorder, on_event, history);
			return history;
		}
	}
	history_destroy(history);
	error_no_memory(err);
	return NULL;
}

void history_destroy(struct history *history)
{
	if (!history)
		return;
	recorder_observe(history->recorder, NULL, NULL);
	json_decref(history->hardware);
	relinks_free(&history->relinks);
	json_decref(history->outages);
	free(history->offences.items);
	free(history);
}

static void update_hardware(struct history *history, const struct snapshot *snapshot, int64_t wall)
{
	json_t *events = json_array();
	int rc = events ? hardware_update(history->hardware, snapshot, wall, events) : -1;

	for (size_t i = 0; i < json_array_size(events); i++)
		recorder_add(
			history->recorder,
			relinks_date(&history->relinks, json_incref(json_array_get(events, i))));
	json_decref(events);
	rc |= recorder_set(history->recorder, HARDWARE_KEY, json_incref(history->hardware));
	history->sightings = rc < 0 ? 0 : sightings_digest(snapshot); /* 0 tries again */
	history->offences_stale = true;
}

void history_stop(struct history *history, const struct snapshot *snapshot)
{
	if (!history->runs.started)
		return;
	update_hardware(history, snapshot, clock_wall());
	runs_stop(&history->runs, history->recorder);
}

void history_prepare(struct history *history, struct judge_input *input)
{
	struct run_news news = runs_update(&history->runs, history->recorder, input);

	if (news.rebooted)
		history->causes.rebooted_at = input->now.wall;
	history->causes.new_spec |= news.new_spec;
	history->causes.maintenance = input->maintenance;
	if (sightings_digest(input->snapshot) != history->sightings)
		update_hardware(history, input->snapshot, input->now.wall);
	relinks_follow(&history->relinks, input->snapshot, input->now.wall);
	input->offences = history_offences(history);
}

const struct offences *history_offences(struct history *history)
{
	if (history->offences_stale &&
	    offences_find(&history->offences, history->outages, history->hardware) < 0)
		return NULL;
	history->offences_stale = false;
	return &history->offences;
}

static bool has_pending_source(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < MOST_SOURCES; i++)
		if (snapshot->readings[i].state == READING_PENDING)
			return true;
	return false;
}

static void forget_causes(struct causes *causes, const struct snapshot *snapshot,
			  const struct judgement *judgement)
{
	causes->request.code = NULL;
	causes->probed = false;
	if (has_pending_source(snapshot))
		return;
	causes->new_spec = false;
	if (!judgement->in_boot_grace)
		causes->rebooted_at = 0;
}

bool history_judged(struct history *history, const struct judge_input *input,
		    const struct judgement *judgement)
{
	const struct findings *cleared = &judgement->cleared, *raised = &judgement->raised;
	struct causes *causes = &history->causes;
	int64_t wall = input->now.wall;

	/* Error counts and light levels change all the time, so they are stored only at a fault. */
	if (findings_verdict(raised) != VERDICT_FIT)
		update_hardware(history, input->snapshot, wall);
	history->judging = true;
	for (size_t i = 0; i < cleared->count; i++)
		recorder_add(history->recorder,
			     causes_cleared(causes, judgement, &cleared->items[i], wall));
	for (size_t i = 0; i < raised->count; i++)
		recorder_add(history->recorder,
			     causes_raised(causes, judgement, &raised->items[i], wall));
	history->judging = false;
	note_outages(history, outages_reconcile(history->outages, judgement, wall));
	forget_causes(causes, input->snapshot, judgement);
	return history->offences_stale && (cleared->count || raised->count);
}

json_t *history_page(const struct history *history, const struct history_query *query)
{
	return page_of_history(history->outages, history->hardware, query, clock_wall());
}
