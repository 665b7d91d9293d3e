#include "agent/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

#define CANNOT_STORE_ALARM "RipstopCannotStore"
#define RETRY_EVERY (2 * SECOND)

/* So many in a second of the node's events, and in a minute of those that jobs cause. */
enum { LOGGED_EVENTS = 50 };

struct log_budget {
	int64_t period; /* its number, on the monotonic clock */
	unsigned count;
};

struct recorder {
	recorder_listener *listener;
	void *arg;
	int64_t max_age;
	struct journal *journal;
	struct event *commit, *expiry;
	json_t *untold; /* events that the parts have not heard of */
	bool may_tell, telling;
	bool failing;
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

/* When thousands of ranks stall at once, the journal has them all and the log the first few. */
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

static void commit_soon(struct recorder *recorder)
{
	if (!recorder->failing)
		event_active(recorder->commit, EV_TIMEOUT, 0);
}

void recorder_add(struct recorder *recorder, json_t *event)
{
	if (!event || journal_add(recorder->journal, event, NULL) < 0 ||
	    json_array_append(recorder->untold, event) < 0)
		log_error("out of memory: an event is lost");
	if (event && log_has_room(recorder, event))
		log_event(event);
	json_decref(event);
	commit_soon(recorder);
}

int recorder_set(struct recorder *recorder, const char *key, json_t *value)
{
	int rc = value ? journal_set(recorder->journal, key, value, NULL) : -1;

	if (rc < 0)
		log_error("out of memory: cannot store the state '%s'", key);
	json_decref(value);
	commit_soon(recorder);
	return rc;
}

void recorder_tell(struct recorder *recorder)
{
	if (recorder->telling || !recorder->may_tell)
		return;
	recorder->telling = true;
	for (size_t i = 0; i < json_array_size(recorder->untold); i++)
		recorder->listener(recorder->arg, json_array_get(recorder->untold, i));
	json_array_clear(recorder->untold);
	recorder->telling = false;
}

void recorder_start_telling(struct recorder *recorder)
{
	recorder->may_tell = true;
}

/* `failure` is NULL once it is over. */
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

static void follow_outcome(struct recorder *recorder)
{
	const char *failure = journal_state(recorder->journal).failure;
	bool was_failing = recorder->failing;

	recorder->failing = failure != NULL;
	if (recorder->failing)
		timer_start(recorder->commit, RETRY_EVERY);
	if (recorder->failing == was_failing)
		return;
	recorder_add(recorder, storage_event(failure));
	event_active(recorder->commit, EV_TIMEOUT, 0); /* which tells the parts */
}

int recorder_flush(struct recorder *recorder, struct error *err)
{
	if (!recorder->failing) {
		journal_commit(recorder->journal, clock_wall(), NULL);
		follow_outcome(recorder);
	}
	if (!recorder->failing)
		return 0;
	errno = EIO;
	return error_set(err, "cannot store the journal: %s",
			 journal_state(recorder->journal).failure);
}

static void on_commit(int fd, short what, void *arg)
{
	struct recorder *recorder = arg;

	journal_commit(recorder->journal, clock_wall(), NULL);
	follow_outcome(recorder);
	recorder_tell(recorder);
}

static void await_expiry(struct recorder *recorder)
{
	timer_start(recorder->expiry, MIN(recorder->max_age, HOUR));
}

static void on_expiry(int fd, short what, void *arg)
{
	struct recorder *recorder = arg;

	journal_expire(recorder->journal, clock_wall(), NULL);
	follow_outcome(recorder);
	await_expiry(recorder);
}

static int set_up(struct recorder *recorder, struct event_base *loop, const char *state_dir,
		  const struct journal_limits *limits, struct error *err)
{
	recorder->max_age = limits->max_age;
	recorder->journal = journal_open(state_dir, limits, clock_wall(), err);
	if (!recorder->journal ||
	    timer_new(&recorder->commit, loop, on_commit, recorder, err) < 0 ||
	    timer_new(&recorder->expiry, loop, on_expiry, recorder, err) < 0)
		return -1;
	if (!(recorder->untold = json_array()))
		return error_no_memory(err);
	await_expiry(recorder);
	return 0;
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

void recorder_destroy(struct recorder *recorder)
{
	struct error err;

	if (!recorder)
		return;
	if (recorder->journal && journal_commit(recorder->journal, clock_wall(), &err) < 0)
		log_error("cannot store the journal, so %zu events are lost: %s",
			  journal_state(recorder->journal).waiting, err.text);
	journal_close(recorder->journal);
	timer_free(recorder->commit);
	timer_free(recorder->expiry);
	json_decref(recorder->untold);
	free(recorder);
}

struct journal *recorder_journal(const struct recorder *recorder)
{
	return recorder->journal;
}

int recorder_status(const struct recorder *recorder, json_t *status)
{
	struct journal_state state = journal_state(recorder->journal);
	int rc = json_object_set_new(status, "storage",
				     json_pack("{s:b, s:o, s:I, s:I}", "ok", !state.failure,
					       "error", json_text(state.failure), "waiting",
					       (json_int_t)state.waiting, "last_id",
					       (json_int_t)state.last_id));

	if (state.failure)
		rc |= status_note(status, "cannot store the journal; %zu events wait in memory: %s",
				  state.waiting, state.failure);
	return rc;
}

void recorder_metrics(const struct recorder *recorder, struct buf *out)
{
	struct journal_state state = journal_state(recorder->journal);

	metrics_single(out, "ripstop_journal_failing", "gauge",
		       "1 while the journal cannot be written.", state.failure != NULL);
	metrics_single(out, "ripstop_journal_waiting_events", "gauge",
		       "Events that wait in memory to be stored.", (double)state.waiting);
}

void recorder_record(struct recorder *recorder, json_t *event)
{
	recorder_add(recorder, event);
	recorder_tell(recorder);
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
	return recorder_flush(recorder, err);
}
