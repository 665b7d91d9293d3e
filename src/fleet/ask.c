#include "fleet/ask.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

#define API_VERSION 1

struct round {
	const struct fleet *fleet;
	const struct question *question;
	struct buf url;
	size_t done, count;
	bool failed;
};

/* As in NTP: the node read its clock during the round trip, so the midpoint is the best guess. */
struct clock_offset fleet_clock_offset(const struct http_response *response, int64_t now)
{
	int64_t half = (response->received.mono - response->sent.mono + 1) / 2;

	return (struct clock_offset){now - (response->sent.wall + half), half};
}

int fleet_check_safe(const struct fleet *fleet, struct error *err)
{
	for (size_t i = 0; fleet->token && !fleet->tls && i < fleet->targets.count; i++)
		if (!target_is_loopback(&fleet->targets.items[i]))
			return error_set(err, "the token would go to %s unencrypted; add --tls",
					 fleet->targets.items[i].name);
	return 0;
}

static size_t node_at(const struct round *round, size_t index)
{
	return round->question->nodes ? round->question->nodes[index] : index;
}

static const char *url_of(struct round *round, const struct target *target)
{
	buf_reset(&round->url);
	buf_printf(&round->url, "%s://%s", round->fleet->tls ? "https" : "http", target->address);
	if (!target_has_port(target))
		buf_printf(&round->url, ":%" PRId64, round->fleet->port);
	buf_puts(&round->url, round->question->path);
	round->failed |= round->url.failed;
	return round->url.failed ? "" : round->url.data;
}

static void prepare(void *arg, size_t index, struct http_call *call)
{
	struct round *round = arg;
	const struct fleet *fleet = round->fleet;
	const struct question *question = round->question;

	*call = (struct http_call){
		.url = url_of(round, &fleet->targets.items[node_at(round, index)]),
		.method = question->method,
		.body = question->body,
		.token = fleet->token,
		.ca.file = fleet->ca,
		.cert.file = fleet->cert,
		.key.file = fleet->key,
		.direct = true,
		.timeout = fleet->timeout,
		.reply_limit = FLEET_ANSWER_LIMIT,
	};
	if (question->adjust)
		question->adjust(question->arg, node_at(round, index), call);
}

/* Fails for a status that is not a success, with the agent's own message if it sent one. */
static int check_status(const struct http_response *response, struct error *err)
{
	json_t *body;

	if (response->status / 100 == 3)
		return error_set(err, "HTTP status %d: a redirect, which is never followed",
				 response->status);
	if (http_expect_ok(response, err) == 0)
		return 0;
	body = skim_object(buf_text(&response->body), response->body.len, TEXTS("error"), NULL);
	if (json_get_text(body, "error")[0])
		error_set(err, "HTTP status %d: %.400s", response->status,
			  json_get_text(body, "error"));
	json_decref(body);
	if (response->status == 401)
		error_prefix(err, "give the agents' token with --token-file");
	return -1;
}

static int read_answer(struct answer *answer, const char *const *members, struct error *err)
{
	const struct buf *body = &answer->response->body;
	double version;

	if (check_status(answer->response, err) < 0)
		return -1;
	if (members && !(answer->json = skim_object(buf_text(body), body->len, members, err)))
		return -1;
	if ((version = json_get_real(answer->json, "version", API_VERSION)) <= API_VERSION)
		return 0;
	json_decref(answer->json);
	answer->json = NULL;
	return error_set(err, "it answers in version %g, and this ripstop knows %d; upgrade it",
			 version, API_VERSION);
}

static void on_done(void *arg, size_t index, struct http_response *response, const char *why)
{
	struct round *round = arg;
	const struct question *question = round->question;
	struct answer answer = {.node = node_at(round, index), .response = response};
	struct error err;

	/*
	 * libcurl's message for a failed lookup names the host, so equal failures could not be
	 * grouped.
	 */
	if (!response)
		answer.failure = errno == EHOSTUNREACH ? "its name cannot be resolved" : why;
	else if (read_answer(&answer, question->members, &err) < 0)
		answer.failure = err.text;
	round->failed |= question->answered(question->arg, &answer) < 0;
	json_decref(answer.json);
	if (round->fleet->progress)
		round->fleet->progress(question->doing, ++round->done, round->count);
}

int fleet_ask(const struct fleet *fleet, const struct question *question, struct error *err)
{
	struct round round = {
		.fleet = fleet,
		.question = question,
		.count = question->nodes ? question->node_count : fleet->targets.count,
	};
	const struct http_batch batch = {
		.count = round.count,
		.concurrency = (size_t)fleet->parallel,
		.prepare = prepare,
		.done = on_done,
		.arg = &round,
		.cancel = question->cancel,
	};
	int rc = http_fetch_all(&batch, err);

	buf_free(&round.url);
	return rc == 0 && round.failed ? error_no_memory(err) : rc;
}

int fleet_ask_those(const struct fleet *fleet, struct question question,
		    bool (*chosen)(void *arg, size_t node), struct error *err)
{
	size_t *nodes = calloc(fleet->targets.count, sizeof *nodes);
	int rc;

	if (!nodes)
		return error_no_memory(err);
	question.nodes = nodes;
	for (size_t node = 0; node < fleet->targets.count; node++)
		if (chosen(question.arg, node))
			nodes[question.node_count++] = node;
	rc = question.node_count ? fleet_ask(fleet, &question, err) : 0;
	free(nodes);
	return rc;
}
