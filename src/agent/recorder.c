#include "agent/recorder.h"

#include <stdlib.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/units.h"
#include "http/server.h"

#define CANNOT_STORE_ALARM "RipstopCannotStore"

/* The log takes this many of the node's events a second, and this many of jobs' a minute. */
enum { LOGGED_EVENTS = 50 };

struct log_budget {
	int64_t period; /* which second or minute of the monotonic clock */
	unsigned count;
};

struct recorder {
	recorder_listener *listener;
	void *arg;
	recorder_listener *observer;
	void *observer_arg;
	struct journal *journal;
	struct committer *committer;
	struct event *tell;
	json_t *untold; /* events that the listener has not received yet */
	bool may_dispatch, dispatching;
	struct log_budget node_log, job_log;
};

static void log_event(const json_t *event)
{
	const char *kind = json_get_text(event, "kind"), *code = json_get_text(event, "code");

	if (text_equal(kind, EVENT_FINDING_CLEARED))
		log_info("%s: %s %s", kind, code, json_get_text(event, "subject"));
	else if (text_equal(kind, EVENT_FINDING_RAISED))
		log_info("%s: %s %s %s: %s", kind, json_get_text(event, "severity"), code,
			 json_get_text(event, "subject"), json_get_text(event, "message"));
	else
		log_info("%s: %s", kind, json_get_text(event, "message"));
}

/* When thousands of ranks stall at once, the journal gets every event and the log a few. */
static bool log_has_room(struct recorder *recorder, const json_t *event)
{
	bool of_job = event_user(event) != EVENT_NO_USER;
	struct log_budget *budget = of_job ? &recorder->job_log : &recorder->node_log;
	int64_t period = clock_mono() / (of_job ? MINUTE : SECOND);

	if (period != budget->period)
		*budget = (struct log_budget){period};
	if (++budget->count == LOGGED_EVENTS + 1)
		log_info("more events follow than are logged; see ripstop events");
	return budget->count <= LOGGED_EVENTS;
}

void recorder_add(struct recorder *recorder, json_t *event)
{
	if (!event || journal_add(recorder->journal, event, NULL) < 0 ||
	    json_array_append(recorder->untold, event) < 0)
		log_error("out of memory: an event is lost");
	if (event && log_has_room(recorder, event))
		log_event(event);
	if (event && recorder->observer)
		recorder->observer(recorder->observer_arg, event);
	json_decref(event);
	committer_request(recorder->committer);
	event_active(recorder->tell, EV_TIMEOUT, 0);
}

void recorder_observe(struct recorder *recorder, recorder_listener *observer, void *arg)
{
	recorder->observer = observer;
	recorder->observer_arg = arg;
}

int recorder_set(struct recorder *recorder, const char *key, json_t *value)
{
	int rc = value ? journal_set(recorder->journal, key, value, NULL) : -1;

	if (rc < 0)
		log_error("out of memory: cannot store the state '%s'", key);
	json_decref(value);
	committer_request(recorder->committer);
	return rc;
}

void recorder_dispatch(struct recorder *recorder)
{
	if (recorder->dispatching || !recorder->may_dispatch)
		return;
	recorder->dispatching = true;
	for (size_t i = 0; i < json_array_size(recorder->untold); i++)
		recorder->listener(recorder->arg, json_array_get(recorder->untold, i));
	json_array_clear(recorder->untold);
	recorder->dispatching = false;
}

void recorder_start_dispatching(struct recorder *recorder)
{
	recorder->may_dispatch = true;
}

/* `failure` is NULL when storing works again. */
static json_t *storage_event(const char *failure)
{
	char message[1024];
	json_t *event;

	if (!failure) {
		event = event_create("storage_restored", clock_wall(), "the journal stores again");
		event_end_alarm(event, CANNOT_STORE_ALARM, "journal");
		return event;
	}
	TEXT_FORMAT(message, "cannot store the journal, so events wait in memory: %s", failure);
	event = event_create("storage_failed", clock_wall(), message);
	event_start_alarm(event, CANNOT_STORE_ALARM, "journal", SEVERITY_WARNING);
	return event;
}

static void on_storage_change(void *recorder, const char *failure)
{
	recorder_add(recorder, storage_event(failure));
}

static void on_tell(int fd, short what, void *recorder)
{
	recorder_dispatch(recorder);
}

static int set_up(struct recorder *recorder, struct event_base *loop, const char *state_dir,
		  const struct journal_limits *limits, struct error *err)
{
	if (!(recorder->journal = journal_open(state_dir, limits, clock_wall(), err)) ||
	    !(recorder->committer = committer_create(loop, recorder->journal, limits->max_age,
						     on_storage_change, recorder, err)) ||
	    timer_new(&recorder->tell, loop, on_tell, recorder, err) < 0)
		return -1;
	return (recorder->untold = json_array()) ? 0 : error_no_memory(err);
}

struct recorder *recorder_create(struct event_base *loop, const char *state_dir,
				 const struct journal_limits *limits, recorder_listener *listener,
				 void *arg, struct error *err)
{
	struct recorder *recorder = malloc(sizeof *recorder);

	if (!recorder) {
		error_no_memory(err);
		return NULL;
	}
	*recorder = (struct recorder){.listener = listener, .arg = arg};
	if (set_up(recorder, loop, state_dir, limits, err) == 0)
		return recorder;
	recorder_destroy(recorder);
	return NULL;
}

void recorder_stop(struct recorder *recorder)
{
	if (recorder)
		committer_flush(recorder->committer);
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	recorder_stop(recorder);
	if (recorder->committer && committer_failure(recorder->committer))
		log_error("cannot store the journal, so %zu events are lost: %s",
			  journal_state(recorder->journal).waiting,
			  committer_failure(recorder->committer));
	committer_destroy(recorder->committer);
	journal_close(recorder->journal);
	timer_free(recorder->tell);
	json_decref(recorder->untold);
	free(recorder);
}

struct committer *recorder_committer(const struct recorder *recorder)
{
	return recorder->committer;
}

struct journal *recorder_journal(const struct recorder *recorder)
{
	return recorder->journal;
}

/* How long the current commit has taken, once that counts as slow; otherwise 0. */
static int64_t time_behind(const struct journal_state *state)
{
	return state->commit_age > JOURNAL_SLOW_AFTER ? state->commit_age : 0;
}

int recorder_status(const struct recorder *recorder, json_t *status)
{
	struct journal_state state = journal_state(recorder->journal);
	const char *failure = committer_failure(recorder->committer);
	int64_t behind = time_behind(&state);
	int rc = json_object_set_new(
		status, "storage",
		json_pack("{s:b, s:o, s:I, s:I, s:I}", "ok", !failure, "error", json_text(failure),
			  "waiting", (json_int_t)state.waiting, "last_id",
			  (json_int_t)state.last_id, "behind_ms", (json_int_t)behind));

	if (failure)
		rc |= status_note(status, "cannot store the journal; %zu events wait in memory: %s",
				  state.waiting, failure);
	else if (behind)
		rc |= status_note(status,
				  "the state disk is behind: a commit has taken %s so far, and %zu "
				  "events wait in memory",
				  units_format_duration(behind - behind % SECOND).text,
				  state.waiting);
	return rc;
}

void recorder_metrics(const struct recorder *recorder, struct buf *out)
{
	struct journal_state state = journal_state(recorder->journal);

	metrics_single(out, "ripstop_journal_failing", "gauge",
		       "1 while the journal cannot be written.",
		       committer_failure(recorder->committer) != NULL);
	metrics_single(out, "ripstop_journal_waiting_events", "gauge",
		       "Events that wait in memory to be stored.", (double)state.waiting);
	metrics_single(out, "ripstop_journal_behind_seconds", "gauge",
		       "How long the current commit has taken, once that is over a second.",
		       (double)time_behind(&state) / SECOND);
}

void recorder_record(struct recorder *recorder, json_t *event)
{
	recorder_add(recorder, event);
	recorder_dispatch(recorder);
}

json_t *recorder_load(struct recorder *recorder, const char *key)
{
	return journal_get(recorder->journal, key);
}

int recorder_store(struct recorder *recorder, const char *key, const json_t *value,
		   struct error *err)
{
	if (journal_set(recorder->journal, key, value, err) < 0)
		return -1;
	committer_request(recorder->committer);
	return 0;
}

struct pending_reply {
	struct http_request *request;
	json_t *body;
};

static void send_reply(void *arg, bool stored)
{
	struct pending_reply *reply = arg;

	if (json_object_get(reply->body, "stored"))
		reply->body = json_with(reply->body, "stored", json_boolean(stored));
	http_reply_json(reply->request, 200, reply->body);
	free(reply);
}

void recorder_reply(struct recorder *recorder, struct http_request *request, json_t *body)
{
	struct pending_reply *reply = malloc(sizeof *reply);

	if (!reply) {
		json_decref(body);
		http_reply_error(request, 500, "out of memory");
		return;
	}
	*reply = (struct pending_reply){request, body};
	committer_await(recorder->committer, STORE_REPLY_WAIT, send_reply, reply);
}
