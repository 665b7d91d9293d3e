#include "agent/pull.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/yaml.h"
#include "http/client.h"

#define RETRY_AFTER (30 * SECOND)

struct pull {
	struct push push; /* first, so that on_pushed finds the rest */
	struct pull_deps deps;
	struct event *timer;
	bool busy;	      /* fetching or pushing */
	struct error failure; /* of the last try; empty if it went well */

	/* The thread owns these while it fetches. */
	struct http_response response;
	struct error error;
	bool fetched, cancelled;
};

static void fetch(void *arg, const atomic_bool *stopping)
{
	struct pull *pull = arg;
	struct http_call call = {
		.url = pull->deps.url,
		.reply_limit = YAML_MAX_BYTES,
		.cancel = stopping,
	};

	pull->response = (struct http_response){0};
	pull->fetched = http_fetch(NULL, &call, &pull->response, &pull->error) == 0 &&
			http_expect_ok(&pull->response, &pull->error) == 0;
	pull->cancelled = *stopping;
}

/* Reports a failure only if it differs from the last one. */
static void fail(struct pull *pull, bool refused)
{
	if (text_equal(pull->failure.text, pull->error.text))
		return;
	pull->failure = pull->error;
	if (refused)
		specs_refuse(pull->deps.specs, "spec_url", pull->error.text);
	else
		log_warning("spec_url: %s", pull->error.text);
}

static void await_next(struct pull *pull)
{
	int64_t every = pull->deps.interval;

	timer_start(pull->timer, !pull->fetched && every > RETRY_AFTER ? RETRY_AFTER : every);
}

static void finish(struct pull *pull)
{
	buf_free(&pull->response.body);
	pull->busy = false;
	await_next(pull);
}

static void on_pushed(struct push *push, int error, const char *message)
{
	struct pull *pull = (struct pull *)push;

	if (!error) {
		pull->failure.text[0] = '\0';
	} else if (error != ECANCELED) {
		TEXT_SET(pull->error.text, message);
		fail(pull, error == EINVAL);
	}
	finish(pull);
}

static void on_fetched(void *arg)
{
	struct pull *pull = arg;
	const struct buf *body = &pull->response.body;

	if (pull->fetched && !pull->cancelled) {
		pull->push =
			(struct push){buf_text(body), body->len, "spec_url", .done = on_pushed};
		spec_updates_push(pull->deps.updates, &pull->push);
		return;
	}
	if (!pull->cancelled)
		fail(pull, false);
	finish(pull);
}

void pull_now(struct pull *pull)
{
	if (pull->busy)
		return;
	pull->fetched = false;
	pull->busy = offload_start(pull->deps.offload, fetch, on_fetched, pull, &pull->error) == 0;
	if (pull->busy)
		return;
	fail(pull, false);
	await_next(pull);
}

static void on_time(int fd, short what, void *arg)
{
	pull_now(arg);
}

struct pull *pull_create(const struct pull_deps *deps, struct error *err)
{
	struct pull *pull = calloc(1, sizeof *pull);

	if (!pull) {
		error_no_memory(err);
		return NULL;
	}
	pull->deps = *deps;
	if (timer_new(&pull->timer, deps->loop, on_time, pull, err) < 0) {
		free(pull);
		return NULL;
	}
	timer_start(pull->timer, 0);
	return pull;
}

void pull_destroy(struct pull *pull)
{
	if (!pull)
		return;
	timer_free(pull->timer);
	free(pull);
}

int pull_status(const struct pull *pull, json_t *status)
{
	if (!pull->failure.text[0])
		return 0;
	return status_note(status, "spec_url gave no usable spec, so the last one stays: %s",
			   pull->failure.text);
}

void pull_metrics(const struct pull *pull, struct buf *out)
{
	metrics_single(out, "ripstop_spec_url_failing", "gauge",
		       "1 if the last fetch of spec_url gave no usable spec.",
		       pull->failure.text[0] != '\0');
}
