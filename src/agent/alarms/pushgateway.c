/*
 * The agent's part for `push:`. It sends /metrics to a Pushgateway, on a timer and on a new
 * verdict.
 */
#include <stdlib.h>

#include "agent/part.h"
#include "agent/timer.h"
#include "alarm/endpoint.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

struct pusher {
	struct agent *agent;
	struct endpoint endpoint;
	int64_t every;
	struct event *timer; /* NULL without `push:`, and then the part does nothing */
	int verdict;	     /* the last one seen, or UNKNOWN */
	bool busy, again;
	uint64_t failures;
	struct error last_error; /* why the last push failed; empty if it did not */

	/* The worker owns these while `busy` is set. */
	struct buf url, body;
	struct error failure;
};

/* PUT replaces the node's whole group, so the series of a finding that has cleared go away. */
static void work(void *arg, const atomic_bool *stopping)
{
	struct pusher *pusher = arg;
	struct http_call call = {
		.url = pusher->url.data,
		.method = "PUT",
		.body = pusher->body.data,
		.content_type = METRICS_CONTENT_TYPE,
		.cancel = stopping,
	};
	struct http_response response;

	endpoint_send(&pusher->endpoint, call, &response, &pusher->failure);
}

static void done(void *arg)
{
	struct pusher *pusher = arg;
	bool failed = pusher->failure.text[0];

	if (failed && !pusher->last_error.text[0])
		log_warning("cannot push metrics to %s: %s", pusher->endpoint.name,
			    pusher->failure.text);
	if (!failed && pusher->last_error.text[0])
		log_info("the Pushgateway %s answers again", pusher->endpoint.name);
	pusher->last_error = pusher->failure;
	pusher->failures += failed;
	buf_free(&pusher->url);
	buf_free(&pusher->body);
	timer_start(pusher->timer, pusher->again ? 0 : pusher->every);
	pusher->busy = pusher->again = false;
}

static int prepare(struct pusher *pusher, struct error *err)
{
	const char *node = agent_snapshot(pusher->agent)->hostname;
	struct buf path = {0};

	buf_puts(&path, "/metrics/job/ripstop/instance/");
	http_escape(&path, node[0] ? node : "unknown");
	endpoint_url(&pusher->endpoint, buf_text(&path), "/metrics/job", &pusher->url);
	pusher->url.failed |= path.failed;
	buf_free(&path);
	agent_metrics(pusher->agent, &pusher->body);
	return pusher->url.failed || pusher->body.failed ? error_no_memory(err) : 0;
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct pusher *pusher = arg;

	pusher->busy = true;
	pusher->failure.text[0] = '\0';
	if (prepare(pusher, &pusher->failure) < 0 ||
	    agent_offload(pusher->agent, work, done, pusher, &pusher->failure) < 0)
		done(pusher);
}

static void judged(void *part, const struct judgement *judgement)
{
	struct pusher *pusher = part;

	if (!pusher->timer || pusher->verdict == (int)judgement->verdict)
		return;
	pusher->verdict = (int)judgement->verdict;
	if (pusher->busy)
		pusher->again = true;
	else
		timer_start(pusher->timer, 0);
}

static void metrics(void *part, struct buf *out)
{
	const struct pusher *pusher = part;

	if (pusher->timer)
		metrics_single(out, "ripstop_pushgateway_failures_total", "counter",
			       "Pushes of these metrics that failed.", (double)pusher->failures);
}

static void status(void *part, json_t *object)
{
	const struct pusher *pusher = part;

	if (pusher->last_error.text[0])
		status_note(object, "cannot push metrics to %s: %s", pusher->endpoint.name,
			    pusher->last_error.text);
}

static int configure(struct pusher *pusher, const struct yaml *map, struct error *err)
{
	static const char *const keys[] = {"url", "every", ENDPOINT_KEYS, NULL};

	if (yaml_map(map, keys, err) < 0 ||
	    yaml_duration(yaml_get(map, "every"), SECOND / 10, &pusher->every, err) < 0)
		return -1;
	return map && map->count ? endpoint_open(&pusher->endpoint, map, "url", err) : 0;
}

static void destroy(void *part)
{
	struct pusher *pusher = part;

	if (!pusher)
		return;
	timer_free(pusher->timer);
	endpoint_close(&pusher->endpoint);
	free(pusher);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct pusher *pusher = malloc(sizeof *pusher);

	if (!pusher) {
		error_no_memory(err);
		return NULL;
	}
	*pusher = (struct pusher){.agent = agent, .every = MINUTE, .verdict = UNKNOWN};
	if (configure(pusher, yaml_get(config, "push"), err) == 0 &&
	    (!pusher->endpoint.url ||
	     timer_new(&pusher->timer, agent_loop(agent), on_timer, pusher, err) == 0))
		return pusher;
	destroy(pusher);
	return NULL;
}

static int check(const struct yaml *config, struct error *err)
{
	struct pusher pusher = {0};
	int rc = configure(&pusher, yaml_get(config, "push"), err);

	endpoint_close(&pusher.endpoint);
	return rc;
}

const struct part_type pushgateway_part = {
	.keys = TEXTS("push"),
	.create = create,
	.destroy = destroy,
	.check = check,
	.judged = judged,
	.metrics = metrics,
	.status = status,
};
