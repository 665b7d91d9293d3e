/*
 * A probe between nodes goes through: open, the rounds (probe_rounds.c), conclude
 * (probe_conclude.c), close. Only conclude changes a verdict, so a probe that is interrupted leaves
 * no finding. If this process is killed, each agent ends its session after the `idle` time that
 * open gave it.
 */
#include "fleet/probe.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "fleet/probe_answers.h"
#include "fleet/probe_private.h"
#include "probe/session.h"

#define LONGEST_STEP MAX(PROBE_OPEN_LIMIT, PROBE_RUN_LIMIT)
#define HURRIED_CLOSE (2 * SECOND)
#define IDLE_MARGIN (5 * SECOND)

/*
 * The longest that a session can wait between two steps. If not all agents can be asked at once,
 * one may be the first in a step and the last in the next.
 */
static int64_t longest_wait(const struct fleet *fleet)
{
	size_t at_once = http_most_at_once((size_t)fleet->parallel);
	size_t waves = MAX((fleet->targets.count + at_once - 1) / at_once, 1);

	return (int64_t)(2 * waves - 1) * fleet->timeout + IDLE_MARGIN;
}

static void put_open(struct buf *out, const struct coordinator *coordinator)
{
	const struct probe_order *order = coordinator->order;

	buf_printf(out,
		   "{\"session\":\"%s\",\"force\":%s,\"timeout\":\"%" PRId64
		   "ms\",\"idle\":\"%" PRId64 "ms\"",
		   coordinator->session, order->force ? "true" : "false", order->limit,
		   MIN(longest_wait(&coordinator->fleet), order->limit));
	if (order->ports) {
		buf_puts(out, ",\"ports\":[");
		for (size_t i = 0; i < order->ports->count; i++) {
			buf_puts(out, i ? ",{\"port\":" : "{\"port\":");
			buf_json_string(out, order->ports->items[i]);
			buf_putc(out, '}');
		}
		buf_putc(out, ']');
	}
	buf_putc(out, '}');
}

static int on_opened(void *arg, const struct answer *answer)
{
	const struct coordinator *coordinator = arg;
	struct probed_node *node = &coordinator->probe->nodes[answer->node];
	int status = answer->response ? answer->response->status : 0;
	struct error err;

	node->refused = status / 100 == 4;
	if (status == 404)
		TEXT_SET(node->failure, "its agent cannot probe (HTTP status 404); upgrade it");
	else if (answer->failure)
		TEXT_SET(node->failure, answer->failure);
	else if (probed_node_read(node, json_object_get(answer->json, "ports"), &err) < 0)
		TEXT_FORMAT(node->failure, PROBE_BAD_ANSWER ": %s", err.text);
	else if (!node->port_count)
		TEXT_SET(node->failure, "it has no RDMA port to test");
	text_clean(node->failure);
	return 0;
}

static int open_sessions(struct coordinator *coordinator, struct error *err)
{
	struct buf body = {0};
	struct question question = {
		.doing = "opening ports",
		.path = "/v1/probe/open",
		.members = TEXTS("ports"),
		.answered = on_opened,
		.arg = coordinator,
		.cancel = coordinator->order->cancel,
	};
	int rc;

	put_open(&body, coordinator);
	question.body = buf_text(&body);
	rc = body.failed ? error_no_memory(err) : fleet_ask(&coordinator->fleet, &question, err);
	buf_free(&body);
	return rc;
}

int probe_make_plan(struct fleet_probe *probe, struct error *err)
{
	struct probe_port *ports;
	size_t count = 0;

	if (probe_match_rails(probe, err) < 0)
		return -1;
	for (size_t node = 0; node < probe->targets->count; node++) {
		probe->nodes[node].first_port = count;
		count += probe->nodes[node].port_count;
	}
	probe->owners = calloc(count + 1, sizeof *probe->owners);
	if (!probe->owners || !(ports = calloc(count + 1, sizeof *ports)))
		return error_no_memory(err);
	for (size_t node = 0, at = 0; node < probe->targets->count; node++)
		for (size_t i = 0; i < probe->nodes[node].port_count; i++, at++) {
			ports[at] = probe->nodes[node].ports[i].port;
			TEXT_SET(ports[at].node, probe->targets->items[node].name);
			probe->owners[at] = node;
		}
	probe->plan = probe_plan_create(ports, count, PROBE_FLEET, UNKNOWN);
	free(ports);
	return probe->plan ? 0 : error_no_memory(err);
}

/* One whose answer was lost may have opened it all the same. */
static bool may_have_session(void *arg, size_t node)
{
	const struct coordinator *coordinator = arg;

	return !coordinator->probe->nodes[node].refused;
}

static void hurry_close(void *arg, size_t node, struct http_call *call)
{
	const struct coordinator *coordinator = arg;

	if (coordinator->probe->nodes[node].failure[0] || coordinator_is_cancelled(coordinator))
		call->timeout = HURRIED_CLOSE;
}

/* A session that could not be closed ends by itself. */
static int on_closed(void *arg, const struct answer *answer)
{
	return 0;
}

static void close_sessions(const struct fleet *fleet, struct coordinator *coordinator)
{
	char body[sizeof coordinator->session + 16];
	struct question question = {
		.doing = "closing ports",
		.path = "/v1/probe/close",
		.body = body,
		.adjust = hurry_close,
		.answered = on_closed,
		.arg = coordinator,
	};

	TEXT_FORMAT(body, "{\"session\":\"%s\"}", coordinator->session);
	fleet_ask_those(fleet, question, may_have_session, NULL);
}

static int coordinate(const struct fleet *fleet, struct coordinator *coordinator, struct error *err)
{
	struct fleet_probe *probe = coordinator->probe;

	if (open_sessions(coordinator, err) < 0 || probe_make_plan(probe, err) < 0 ||
	    probe_play_rounds(coordinator, err) < 0)
		return -1;
	if (coordinator_is_cancelled(coordinator))
		return error_set(err, "the probe was stopped, and no verdict was changed");
	if (probe_draw_conclusions(probe, err) < 0)
		return -1;
	return coordinator->order->conclude ? probe_send_conclusions(fleet, probe, err) : 0;
}

struct fleet_probe *fleet_probe_run(const struct fleet *fleet, const struct probe_order *order,
				    struct error *err)
{
	struct fleet_probe *probe = calloc(1, sizeof *probe);
	int64_t step = MIN(LONGEST_STEP, order->limit / 4);
	struct coordinator coordinator = {*fleet, order, probe,
					  .last_start = clock_mono() + order->limit - step};
	int rc;

	if (!probe || !(probe->nodes = calloc(fleet->targets.count + 1, sizeof *probe->nodes))) {
		free(probe);
		error_no_memory(err);
		return NULL;
	}
	probe->targets = &fleet->targets;
	coordinator.fleet.timeout += step;
	TEXT_FORMAT(coordinator.session, "fleet-%" PRIx64 "-%x", clock_us(CLOCK_REALTIME),
		    (unsigned)getpid());
	rc = coordinate(fleet, &coordinator, err);
	close_sessions(fleet, &coordinator);
	if (rc == 0)
		return probe;
	fleet_probe_destroy(probe);
	errno = coordinator_is_cancelled(&coordinator) ? ECANCELED : ENOMEM;
	return NULL;
}

void fleet_probe_destroy(struct fleet_probe *probe)
{
	if (!probe)
		return;
	for (size_t node = 0; node < probe->targets->count; node++)
		probed_node_free(&probe->nodes[node]);
	probe_plan_destroy(probe->plan);
	free(probe->nodes);
	free(probe->owners);
	free(probe);
}
