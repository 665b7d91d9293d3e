#include "agent/reads.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/queue.h"
#include "base/clock.h"

/* Requests that may wait for a commit before they join the queue. Others join it at once. */
enum { MAX_ARRIVALS = 256 };

struct arrival {
	struct http_request *request;
	struct read_route *route;
};

struct reads {
	struct offload *offload;
	struct recorder *recorder;
	struct queue *queue;
	size_t arrivals;

	/* The read that is under way. */
	struct http_request *request;
	const struct read_type *type;
	void *read;
	/* These belong to the worker until it has ended. */
	struct buf body;
	struct error failure;
	int result;
	bool disk_busy;
	int64_t used;
};

static void reply_disk_busy(struct http_request *request)
{
	http_add_header(request, "Retry-After", "5");
	http_reply_error(request, 503,
			 "the journal cannot be read until the state disk finishes a commit; try "
			 "again, and see ripstop status");
}

static void work(void *arg, const atomic_bool *stopping)
{
	struct reads *reads = arg;

	reads->result = reads->type->work(reads->read, &reads->body, &reads->failure);
	reads->disk_busy = reads->result < 0 && errno == EBUSY;
	reads->used = clock_us(CLOCK_THREAD_CPUTIME_ID); /* the thread is new for each read */
}

static void done(void *arg)
{
	struct reads *reads = arg;

	queue_charge(reads->queue, http_client_name(reads->request), reads->used);
	reads->type->destroy(reads->read);
	if (reads->result == 0) {
		http_reply(reads->request, 200, HTTP_JSON, &reads->body);
	} else if (reads->disk_busy) {
		reply_disk_busy(reads->request);
	} else {
		http_reply_error(reads->request, 500, "%s", reads->failure.text);
		committer_check(recorder_committer(reads->recorder)); /* the file may be damaged */
	}
	buf_free(&reads->body);
	queue_pause(reads->queue, false);
}

static void start_worker(void *arg, bool stored)
{
	struct reads *reads = arg;

	/* The queue stays paused, and this request is dropped with the others that wait. */
	if (offload_is_stopping(reads->offload))
		reads->type->destroy(reads->read);
	else if (offload_start(reads->offload, work, done, reads, &reads->failure) < 0)
		done(reads);
}

static void start(struct http_request *request, void *arg)
{
	const struct read_route *route = arg;
	struct reads *reads = route->reads;
	struct journal *journal = recorder_journal(reads->recorder);
	struct journal_state before = journal_state(journal);

	if (route->type->uses_journal && before.commit_age >= STORE_REPLY_WAIT) {
		reply_disk_busy(request);
		return;
	}
	if (!(reads->read = route->type->prepare(request, route->arg)))
		return;
	reads->request = request;
	reads->type = route->type;
	reads->result = -1;
	reads->disk_busy = false;
	reads->used = 0;
	queue_pause(reads->queue, true);
	/* `prepare` may have recorded events that the reply should contain. */
	if (journal_state(journal).waiting != before.waiting)
		committer_await(recorder_committer(reads->recorder), STORE_REPLY_WAIT, start_worker,
				reads);
	else
		start_worker(reads, true);
}

static void enqueue(struct http_request *request, struct read_route *route)
{
	queue_add(route->reads->queue, http_client_name(request), request, start, route);
}

static void on_readable(void *arg, bool stored)
{
	struct arrival *arrival = arg;

	arrival->route->reads->arrivals--;
	enqueue(arrival->request, arrival->route);
	free(arrival);
}

/*
 * A read of the journal first waits for earlier events to be stored, so that it finds them. It
 * waits outside the queue, where it delays no other read.
 */
void reads_serve(struct http_request *request, void *arg)
{
	struct read_route *route = arg;
	struct reads *reads = route->reads;
	bool waits = route->type->uses_journal && reads->arrivals < MAX_ARRIVALS;
	struct arrival *arrival = waits ? malloc(sizeof *arrival) : NULL;

	if (!arrival) {
		enqueue(request, route);
		return;
	}
	*arrival = (struct arrival){request, route};
	reads->arrivals++;
	committer_await_readable(recorder_committer(reads->recorder), on_readable, arrival);
}

struct reads *reads_create(struct event_base *loop, struct offload *offload,
			   struct recorder *recorder, struct error *err)
{
	/* A second large reply to one client would displace its first in the server. */
	const struct queue_options options = {
		.burst = 2 * SECOND, .per_client = 64, .must_wait = http_client_is_receiving};
	struct reads *reads = calloc(1, sizeof *reads);

	if (!reads) {
		error_no_memory(err);
		return NULL;
	}
	reads->offload = offload;
	reads->recorder = recorder;
	if ((reads->queue = queue_create(loop, &options, err)))
		return reads;
	free(reads);
	return NULL;
}

void reads_destroy(struct reads *reads)
{
	if (!reads)
		return;
	queue_destroy(reads->queue);
	free(reads);
}
