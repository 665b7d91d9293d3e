/*
 * The agent's part for watches. The watches themselves are on the watch thread (thread.h). This
 * file writes that thread's notices to the journal, and serves its routes, metrics and status.
 */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "agent/timer.h"
#include "agent/watches/evidence.h"
#include "base/array.h"
#include "base/metrics.h"
#include "base/text.h"
#include "explain/explain.h"
#include "http/server.h"
#include "journal/journal.h"

/* Events are recorded for this many milliseconds at a time, and then the loop does other work. */
#define SLICE 2
/* One request for evidence records at most this many notices on the loop. */
#define EVIDENCE_NOTICES 1024
/* Recording pauses while the journal has this many events to write, up to LONGEST_PAUSE. */
#define PAUSE_AT_EVENTS 2000
#define LONGEST_PAUSE (5 * SECOND)

struct watches {
	struct agent *agent;
	struct watch_thread *thread;
	struct backlog *backlog;
	struct event *news, *writing;
	/* Counts of notices: those recorded, and those that the latest wait for the disk covers. */
	uint64_t recorded, awaited;
	bool awaiting;
	int64_t paused_since; /* the first pause since the backlog was last empty, or 0 */
};

static void await_disk(struct watches *watches);

/* If the disk is full or hangs, records are saved anyway, or ended clients would pile up. */
static void on_stored(void *arg, bool stored)
{
	struct watches *watches = arg;

	watches->awaiting = false;
	watch_thread_stored(watches->thread, watches->awaited);
	await_disk(watches);
}

static void await_disk(struct watches *watches)
{
	if (watches->awaiting || watches->awaited == watches->recorded)
		return;
	watches->awaiting = true;
	watches->awaited = watches->recorded;
	agent_await_stored(watches->agent, STORE_HUNG_AFTER, on_stored, watches);
}

/* Returns whether the backlog is empty. */
static bool write_until(struct watches *watches, int64_t until)
{
	struct notice notice;

	while (backlog_take(watches->backlog, &notice, &watches->recorded)) {
		agent_record(watches->agent, notice_event(&notice));
		if (clock_mono() >= until)
			return false;
	}
	watches->paused_since = 0;
	await_disk(watches);
	return true;
}

/*
 * A notice takes far less memory than its event, so a storm is recorded at the pace of the disk. If
 * the disk is slow or never catches up, the pause ends, since alarms depend on the events. The
 * journal then drops what it cannot hold.
 */
static bool must_pause(struct watches *watches, int64_t now)
{
	struct journal_state journal = journal_state(agent_journal(watches->agent));

	if (journal.waiting < PAUSE_AT_EVENTS || journal.commit_age > JOURNAL_SLOW_AFTER)
		return false;
	if (!watches->paused_since)
		watches->paused_since = now;
	return now < watches->paused_since + LONGEST_PAUSE;
}

static void on_writing(evutil_socket_t fd, short what, void *arg)
{
	struct watches *watches = arg;
	int64_t now = clock_mono(), delay = backlog_delay(watches->backlog, now);

	/*
	 * A death that left the backlog now would be in neither the evidence's events nor its list.
	 */
	if (watch_thread_will_list_deaths(watches->thread))
		timer_start(watches->writing, 1);
	else if (delay > 0)
		timer_start(watches->writing, delay);
	else if (must_pause(watches, now))
		timer_start(watches->writing, SLICE);
	else if (!write_until(watches, now + SLICE))
		timer_start(watches->writing, 0);
}

static void on_news(evutil_socket_t fd, short what, void *arg)
{
	struct watches *watches = arg;
	eventfd_t ignored;

	eventfd_read(fd, &ignored);
	timer_start(watches->writing, 0);
}

static struct evidence *ask_for_list(struct watches *watches, struct http_request *request,
				     struct watch_query query)
{
	struct evidence *evidence = calloc(1, sizeof *evidence);

	if (!evidence) {
		http_reply_error(request, 500, "out of memory");
		return NULL;
	}
	evidence->thread = watches->thread;
	evidence->job = query.job;
	watch_thread_ask_list(watches->thread, query);
	return evidence;
}

static void *prepare_list(struct http_request *request, void *arg)
{
	return ask_for_list(arg, request, (struct watch_query){.job = http_query(request, "job")});
}

/* Records the notices that wait, so that the evidence has them. Returns whether it has them all. */
static bool write_for_evidence(struct watches *watches, const char *job)
{
	struct notice *notices = malloc(EVIDENCE_NOTICES * sizeof *notices);
	bool more = !notices;
	size_t count = notices ? backlog_take_for_job(watches->backlog, job, notices,
						      EVIDENCE_NOTICES, &more)
			       : 0;

	for (size_t i = 0; i < count; i++)
		agent_record(watches->agent, notice_event(&notices[i]));
	free(notices);
	return !more;
}

static void *prepare_evidence(struct http_request *request, void *arg)
{
	struct watches *watches = arg;
	const struct http_peer *peer = http_peer(request);
	struct watch_query query = {http_query(request, "job"), .for_evidence = true};
	const char *name = query.job ? query.job : (query.launch = http_query(request, "launch"));
	struct evidence *evidence;
	bool complete;

	if (!name || !name[0]) {
		http_reply_error(request, 400, "name the job: " EXPLAIN_ROUTE "?job=JOB");
		return NULL;
	}
	complete = write_for_evidence(watches, name);
	if (!(evidence = ask_for_list(watches, request, query)))
		return NULL;
	evidence->agent = watches->agent;
	evidence->reader = (struct trace_reader){.uid = peer->local ? (int64_t)peer->uid : -1,
						 .launch = query.launch};
	evidence->now = clock_wall();
	evidence->truncated = !complete;
	TEXT_SET(evidence->node, agent_snapshot(watches->agent)->hostname);
	return evidence;
}

static void *prepare_all_evidence(struct http_request *request, void *arg)
{
	struct evidence *evidence = prepare_evidence(request, arg);

	if (evidence)
		evidence->reader.may_write = true;
	return evidence;
}

static const struct read_type list_read = {prepare_list, evidence_write_watches, evidence_destroy};
static const struct read_type all_evidence_read = {prepare_all_evidence, evidence_write,
						   evidence_destroy, .uses_journal = true};
static const struct read_type evidence_read = {prepare_evidence, evidence_write, evidence_destroy,
					       .uses_journal = true,
					       .for_writers = &all_evidence_read};

/* Half of the descriptors that the agent may have are left to the rest of it. */
static size_t room_for_processes(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, 65536));
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(limit.rlim_cur, 65536) / 2 / CLIENT_FDS;
}

static int read_config(const struct yaml *node, struct registry_options *options, struct error *err)
{
	static const char *const keys[] = {"per_user", "processes_per_user", NULL};
	int64_t per_user = 16384, processes = 1024;

	if (yaml_map(node, keys, err) < 0 ||
	    yaml_integer(yaml_get(node, "per_user"), 0, 1000000, &per_user, err) < 0 ||
	    yaml_integer(yaml_get(node, "processes_per_user"), 0, 4096, &processes, err) < 0)
		return -1;
	options->per_user = (size_t)per_user;
	options->processes = room_for_processes();
	options->processes_per_user = MIN((size_t)processes, options->processes / 2);
	return 0;
}

static int start(struct watches *watches, const struct registry_options *options, struct error *err)
{
	struct event_base *loop = agent_loop(watches->agent);

	if (!(watches->thread = watch_thread_create(agent_socket(watches->agent), *options, err)))
		return -1;
	watches->backlog = watch_thread_backlog(watches->thread);
	if (timer_new(&watches->writing, loop, on_writing, watches, err) < 0 ||
	    reader_new(&watches->news, loop, watch_thread_fd(watches->thread), on_news, watches,
		       err) < 0)
		return -1;
	if (agent_read_route(watches->agent, "/v1/watches", &list_read, watches, err) < 0)
		return -1;
	return agent_read_route(watches->agent, EXPLAIN_ROUTE, &evidence_read, watches, err);
}

static void destroy(void *part)
{
	struct watches *watches = part;

	if (!watches)
		return;
	timer_free(watches->news);
	timer_free(watches->writing);
	watch_thread_destroy(watches->thread);
	free(watches);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct watches *watches = calloc(1, sizeof *watches);
	struct registry_options options = {0};

	if (!watches) {
		error_no_memory(err);
		return NULL;
	}
	watches->agent = agent;
	if (read_config(yaml_get(config, "watches"), &options, err) == 0 &&
	    start(watches, &options, err) == 0)
		return watches;
	destroy(watches);
	return NULL;
}

static void metrics(void *part, struct buf *out)
{
	struct watches *watches = part;
	struct registry_counts counts = watch_thread_counts(watches->thread);

	metrics_family(out, "ripstop_watches", "gauge", "Heartbeat watches, by status.");
	for (size_t i = 0; i < COUNT(counts.watches); i++)
		metrics_u64(out, "ripstop_watches", LABELS("status", watch_status_names[i]),
			    counts.watches[i]);
	metrics_family(out, "ripstop_watch_events_total", "counter", "Events of watches, by kind.");
	for (size_t i = 0; i < NOTICE_KINDS; i++)
		metrics_u64(out, "ripstop_watch_events_total", LABELS("kind", notice_names[i]),
			    backlog_total(watches->backlog, (enum notice_kind)i));
	metrics_single(out, "ripstop_watch_processes", "gauge", "Processes that use libripstop.",
		       (double)counts.processes);
	metrics_single(out, "ripstop_watch_thread_blocked", "gauge",
		       "1 if a process blocks the thread that checks watches.",
		       watch_thread_is_blocked(watches->thread));
	metrics_single(out, "ripstop_watch_refusals_total", "counter",
		       "Requests on the watch socket that were malformed or past a limit.",
		       (double)counts.refused);
}

static void status(void *part, json_t *status)
{
	struct watches *watches = part;
	struct registry_counts counts = watch_thread_counts(watches->thread);
	size_t stalled = counts.watches[WATCH_STALLED];
	json_t *by_status = json_object();

	for (size_t i = 0; i < COUNT(counts.watches); i++)
		json_object_set_new(by_status, watch_status_names[i],
				    json_integer((json_int_t)counts.watches[i]));
	json_object_set_new(status, "watches", by_status);
	if (watch_thread_is_blocked(watches->thread))
		status_note(status, "%s", WATCH_THREAD_BLOCKED);
	if (stalled)
		status_note(status, "%zu %s stalled; see ripstop watches", stalled,
			    stalled == 1 ? "watch has" : "watches have");
}

static const char *busy(void *part)
{
	struct watches *watches = part;

	return watch_thread_counts(watches->thread).processes ? "a job is being watched" : NULL;
}

static int check(const struct yaml *config, struct error *err)
{
	return read_config(yaml_get(config, "watches"), &(struct registry_options){0}, err);
}

const struct part_type watches_part = {
	.keys = TEXTS("watches"),
	.create = create,
	.destroy = destroy,
	.check = check,
	.busy = busy,
	.metrics = metrics,
	.status = status,
};
