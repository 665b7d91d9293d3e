#include "agent/reads.h"

#include <stdlib.h>

#include "agent/queue.h"
#include "base/clock.h"

struct reads {
	struct offload *offload;
	struct recorder *recorder;
	struct queue *queue;

	/* The read that is under way. */
	struct http_request *request;
	const struct read_type *type;
	void *read;
	/* These are the worker's until it has ended. */
	struct buf body;
	struct error failure;
	int result;
	int64_t used;
};

static void work(void *arg, const atomic_bool *stopping)
{
	struct reads *reads = arg;

	reads->result = reads->type->work(reads->read, &reads->body, &reads->failure);
	reads->used = clock_us(CLOCK_THREAD_CPUTIME_ID); /* the thread is new for each read */
}

static void done(void *arg)
{
	struct reads *reads = arg;

	queue_charge(reads->queue, http_client_name(reads->request), reads->used);
	reads->type->destroy(reads->read);
	if (reads->result == 0) {
		http_reply(reads->request, 200, HTTP_JSON, &reads->body);
	} else {
		buf_free(&reads->body);
		http_reply_error(reads->request, 500, "%s", reads->failure.text);
		recorder_flush(reads->recorder, NULL); /* which sets a damaged file aside */
	}
	queue_pause(reads->queue, false);
}

static void start(struct http_request *request, void *arg)
{
	const struct read_route *route = arg;
	struct reads *reads = route->reads;

	if (!(reads->read = route->type->prepare(request, route->arg)))
		return;
	recorder_flush(reads->recorder, NULL); /* so that it finds all that has happened */
	reads->request = request;
	reads->type = route->type;
	reads->result = -1;
	reads->used = 0;
	queue_pause(reads->queue, true);
	if (offload_start(reads->offload, work, done, reads, &reads->failure) < 0)
		done(reads);
}

void reads_serve(struct http_request *request, void *route)
{
	queue_add(((struct read_route *)route)->reads->queue, http_client_name(request), request,
		  start, route);
}

struct reads *reads_create(struct event_base *loop, struct offload *offload,
			   struct recorder *recorder, struct error *err)
{
	/* A second large reply to one client would take the place of its first in the server. */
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
