/* Puts the registry of watches on the agent's loop, and its notices into the journal. */
#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "agent/watches/evidence.h"
#include "agent/watches/listener.h"
#include "base/array.h"
#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "explain/explain.h"
#include "http/server.h"

#define PRIVATE_FOLDER "watch.state"
/* Events are written in slices of this many milliseconds, between which deadlines are met. */
#define SLICE 2
/* The disk would delay a storm's later alerts, so its events wait a little for a lull. */
#define STORM 64 /* notices */
#define LULL 150
#define LONGEST_WAIT (2 * SECOND)
/* Nor does a commit begin this near to a deadline: the ranks of a job stall within moments. */
#define COMMIT_TIME 30
#define LONGEST_YIELD 100
/* One request for evidence writes at most so many on the loop. */
#define EVIDENCE_NOTICES 1024

struct watches {
	struct agent *agent;
	struct registry *registry;
	struct watch_listener *listener;
	struct event *due, *writing;
	struct notice *outbox;
	size_t room, waiting, written;
	uint64_t totals[NOTICE_KINDS];
};

static void write_soon(void *arg)
{
	struct watches *watches = arg;

	if (!evtimer_pending(watches->writing, NULL))
		evtimer_add(watches->writing, &(struct timeval){0});
}

static bool resize_outbox(struct watches *watches, size_t room)
{
	struct notice *outbox = reallocarray(watches->outbox, room, sizeof *outbox);

	if (!outbox)
		return false;
	watches->outbox = outbox;
	watches->room = room;
	return true;
}

/* For a notice from each watch, and touched now: page faults would delay a storm's last alerts. */
static void prepare_outbox(struct watches *watches)
{
	size_t wanted = (registry_size(watches->registry) / STORM + 1) * STORM;
	size_t had = watches->room;

	if (wanted != had && resize_outbox(watches, wanted) && wanted > had)
		memset(watches->outbox + had, 0, (wanted - had) * sizeof *watches->outbox);
}

static void on_notice(void *arg, const struct notice *notice)
{
	struct watches *watches = arg;

	watches->totals[notice->kind]++;
	if (watches->waiting < watches->room || resize_outbox(watches, 2 * watches->room + STORM))
		watches->outbox[watches->waiting++] = *notice;
	else
		agent_record(watches->agent, notice_event(notice));
	write_soon(watches);
}

/* Returns whether it has finished. */
static bool write_until(struct watches *watches, int64_t until)
{
	while (watches->written < watches->waiting) {
		if (clock_mono() >= until)
			return false;
		agent_record(watches->agent, notice_event(&watches->outbox[watches->written++]));
	}
	watches->waiting = watches->written = 0;
	prepare_outbox(watches);
	while (registry_save(watches->registry))
		if (clock_mono() >= until)
			return false;
	return true;
}

static int64_t time_to_wait(const struct watches *watches)
{
	size_t count = watches->waiting - watches->written;
	int64_t now = clock_mono(), until = now, deadline, oldest;

	if (!count)
		return 0;
	oldest = watches->outbox[watches->written].time.mono;
	deadline = registry_next_deadline(watches->registry, now - COMMIT_TIME);
	if (deadline <= now + COMMIT_TIME)
		until = MAX(deadline, now) + 1;
	if (count <= STORM)
		return MIN(until, oldest + LONGEST_YIELD) - now;
	until = MAX(until, watches->outbox[watches->waiting - 1].time.mono + LULL);
	return MIN(until, oldest + LONGEST_WAIT) - now;
}

static void on_writing(evutil_socket_t fd, short what, void *arg)
{
	struct watches *watches = arg;
	int64_t wait = time_to_wait(watches);

	if (wait > 0)
		evtimer_add(watches->writing, &(struct timeval){.tv_usec = wait * 1000});
	else if (!write_until(watches, clock_mono() + SLICE))
		write_soon(watches);
}

static void on_due(evutil_socket_t fd, short what, void *arg)
{
	struct watches *watches = arg;

	registry_run(watches->registry);
	write_soon(watches);
}

static void *prepare_list(struct http_request *request, void *arg)
{
	struct watches *watches = arg;
	struct evidence *evidence = calloc(1, sizeof *evidence);

	write_soon(watches);
	if (evidence) {
		evidence->job = http_query(request, "job");
		if (registry_list(watches->registry, evidence->job, &evidence->watches) == 0)
			return evidence;
		evidence_destroy(evidence);
	}
	http_reply_error(request, 500, "out of memory");
	return NULL;
}

/*
 * Records the notices that wait, so that the evidence has them. In a storm it takes only the job's
 * own, and not too many of them. Returns whether the job has none left.
 */
static bool write_for_evidence(struct watches *watches, const char *job)
{
	bool storm = watches->waiting - watches->written > EVIDENCE_NOTICES;
	size_t kept = watches->written, room = EVIDENCE_NOTICES;
	bool complete = true;

	for (size_t i = watches->written; i < watches->waiting; i++) {
		const struct notice *notice = &watches->outbox[i];
		bool wanted = !storm || text_equal(notice->job, job);

		if (wanted && room) {
			agent_record(watches->agent, notice_event(notice));
			room--;
		} else {
			watches->outbox[kept++] = *notice;
			complete &= !wanted;
		}
	}
	watches->waiting = kept;
	return complete;
}

static void *prepare_evidence(struct http_request *request, void *arg)
{
	struct watches *watches = arg;
	const char *job = http_query(request, "job");
	struct evidence *evidence;

	if (!job || !job[0]) {
		http_reply_error(request, 400, "name the job: " EXPLAIN_ROUTE "?job=JOB");
		return NULL;
	}
	if (!(evidence = prepare_list(request, watches)))
		return NULL;
	evidence->agent = watches->agent;
	evidence->now = clock_wall();
	evidence->tick = registry_tick(watches->registry);
	TEXT_SET(evidence->node, agent_snapshot(watches->agent)->hostname);
	evidence->truncated = !write_for_evidence(watches, job);
	return evidence;
}

static const struct read_type list_read = {prepare_list, evidence_write_watches, evidence_destroy};
static const struct read_type evidence_read = {prepare_evidence, evidence_write, evidence_destroy,
					       .uses_journal = true};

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

static int open_folders(struct watches *watches, const struct registry_options *options,
			struct error *err)
{
	const char *socket = agent_socket(watches->agent);
	char parent[PATH_MAX], private[PATH_MAX], public[PATH_MAX];

	if (wire_path(socket, ".", parent, sizeof parent) < 0 ||
	    wire_path(socket, PRIVATE_FOLDER, private, sizeof private) < 0 ||
	    wire_path(socket, WIRE_FOLDER, public, sizeof public) < 0)
		return error_errno(err, "%s", socket);
	if (file_make_dirs(parent, 0755, err) < 0 ||
	    !(watches->registry = registry_create(private, options, err)))
		return -1;
	watches->listener = watch_listener_create(agent_loop(watches->agent), public,
						  watches->registry, write_soon, watches, err);
	return watches->listener ? 0 : -1;
}

static int start(struct watches *watches, const struct registry_options *options, struct error *err)
{
	struct event_base *loop = agent_loop(watches->agent);

	if (open_folders(watches, options, err) < 0)
		return -1;
	watches->writing = evtimer_new(loop, on_writing, watches);
	watches->due = event_new(loop, registry_fd(watches->registry), EV_READ | EV_PERSIST, on_due,
				 watches);
	if (!watches->writing || !watches->due || event_add(watches->due, NULL) < 0)
		return error_no_memory(err);
	if (agent_read_route(watches->agent, "/v1/watches", &list_read, watches, err) < 0)
		return -1;
	return agent_read_route(watches->agent, EXPLAIN_ROUTE, &evidence_read, watches, err);
}

/* Notices that still wait are not saved as reported, so the next agent reports them. */
static void destroy(void *part)
{
	struct watches *watches = part;

	if (!watches)
		return;
	if (watches->due)
		event_free(watches->due);
	if (watches->writing)
		event_free(watches->writing);
	watch_listener_destroy(watches->listener);
	while (watches->registry && !watches->waiting && registry_save(watches->registry))
		continue;
	registry_destroy(watches->registry);
	free(watches->outbox);
	free(watches);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct watches *watches = calloc(1, sizeof *watches);
	struct registry_options options = {
		.notify = on_notice, .arg = watches, .warn = log_warning};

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
	struct registry_counts counts = registry_counts(watches->registry);

	metrics_family(out, "ripstop_watches", "gauge", "Heartbeat watches, by status.");
	for (size_t i = 0; i < COUNT(counts.watches); i++)
		metrics_u64(out, "ripstop_watches", LABELS("status", watch_status_names[i]),
			    counts.watches[i]);
	metrics_family(out, "ripstop_watch_events_total", "counter", "Events of watches, by kind.");
	for (size_t i = 0; i < NOTICE_KINDS; i++)
		metrics_u64(out, "ripstop_watch_events_total", LABELS("kind", notice_names[i]),
			    watches->totals[i]);
	metrics_single(out, "ripstop_watch_processes", "gauge", "Processes that use libripstop.",
		       (double)counts.processes);
	metrics_single(out, "ripstop_watch_refusals_total", "counter",
		       "Requests on the watch socket that were malformed or past a limit.",
		       (double)counts.refused);
}

static void status(void *part, json_t *status)
{
	struct watches *watches = part;
	struct registry_counts counts = registry_counts(watches->registry);
	size_t stalled = counts.watches[WATCH_STALLED];
	json_t *by_status = json_object();

	for (size_t i = 0; i < COUNT(counts.watches); i++)
		json_object_set_new(by_status, watch_status_names[i],
				    json_integer((json_int_t)counts.watches[i]));
	json_object_set_new(status, "watches", by_status);
	if (stalled)
		status_note(status, "%zu %s stalled; see ripstop watches", stalled,
			    stalled == 1 ? "watch has" : "watches have");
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
	.metrics = metrics,
	.status = status,
};
