#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "reader/helper_locks.h"

/* A wait may last for hours, and must outlast a restart of the agent. */
enum { POLL_SECONDS = 1, MOST_MISSES = 30 };
/* With the default read_timeout, a reading of the GPUs ends within 30 s. */
#define GPU_READING_WAIT MINUTE
enum { GPU_POLL_MICROSECONDS = 20000 };

struct order {
	const char *socket, *duration, *reason;
	bool end, drain, no_wait;
};

static const char *drain_says(const json_t *reply, const char *key)
{
	return json_get_text(json_object_get(reply, "maintenance"), key);
}

static void put_drain(struct buf *out, const json_t *reply)
{
	if (!drain_says(reply, "detail")[0])
		return;
	buf_puts(out, "the node is ");
	buf_clean(out, drain_says(reply, "detail"));
	buf_putc(out, '\n');
}

static int tell(const json_t *reply)
{
	const json_t *maintenance = json_object_get(reply, "maintenance");
	const char *reason = json_get_text(maintenance, "reason");
	struct buf out = {0};

	if (json_is_object(maintenance)) {
		buf_puts(&out, "in maintenance until ");
		buf_clean(&out, json_get_text(maintenance, "until"));
		buf_puts(&out, reason[0] ? ": " : "");
		buf_clean(&out, reason);
	} else if (json_is_true(json_object_get(reply, "ended"))) {
		buf_puts(&out, "maintenance has ended");
	} else {
		buf_puts(&out, "not in maintenance");
	}
	buf_putc(&out, '\n');
	put_drain(&out, reply);
	return cli_print(&out, 0);
}

/* An older agent refuses the member "drain", so it is sent only when it is true. */
static json_t *start(const struct order *order, struct error *err)
{
	json_t *body =
		json_pack("{s:o, s:o, s:o*}", "for", json_text(order->duration), "reason",
			  json_text(order->reason), "drain", order->drain ? json_true() : NULL);
	struct client_call call = {
		.socket = order->socket, .path = "/v1/maintenance", .json = body};
	json_t *reply = NULL;

	if (!body)
		error_no_memory(err);
	else if (!(reply = client_ask_json(&call, err)) && strstr(err->text, "unknown key 'drain'"))
		error_set(err,
			  "the agent is too old for --drain, and nothing was changed; restart it "
			  "after the upgrade, or drain the node by hand and leave out --drain");
	json_decref(body);
	return reply;
}

static json_t *ask(const struct order *order, struct error *err)
{
	struct client_call call = {.socket = order->socket, .path = "/v1/status"};

	if (order->duration)
		return start(order, err);
	if (order->end) {
		call.method = "DELETE";
		call.path = "/v1/maintenance";
	}
	return client_ask_json(&call, err);
}

static int check_order(const struct order *order, struct error *err)
{
	if (order->end ? order->duration || order->reason : order->reason && !order->duration)
		return error_set(err, "expected either --for TIME with its --reason, or --end");
	if (order->drain && !order->duration)
		return error_set(err, "--drain needs --for TIME");
	return order->no_wait && !order->drain ? error_set(err, "--no-wait needs --drain") : 0;
}

/*
 * Prints each change of progress, and leaves the last answer in `reply`. The wait ends at the
 * latest when the maintenance does.
 */
static int await_drain(const char *socket, json_t **reply, struct error *err)
{
	for (int misses = 0; text_equal(drain_says(*reply, "progress"), "draining");) {
		struct client_call call = {.socket = socket, .path = "/v1/status"};
		struct buf out = {0};
		json_t *next;

		sleep(POLL_SECONDS);
		if (!(next = client_ask_json(&call, err))) {
			if (++misses == MOST_MISSES)
				return error_prefix(err, "cannot tell whether the node is empty");
			continue;
		}
		misses = 0;
		if (!text_equal(drain_says(next, "detail"), drain_says(*reply, "detail")))
			put_drain(&out, next);
		cli_print(&out, 0);
		json_decref(*reply);
		*reply = next;
	}
	return 0;
}

static int follow_drain(const struct order *order, json_t **reply, struct error *err)
{
	if (!order->no_wait && await_drain(order->socket, reply, err) < 0)
		return -1;
	if (text_equal(drain_says(*reply, "progress"), "cannot_drain"))
		return error_set(err,
				 "the maintenance has started, but the node may still take jobs");
	if (text_equal(drain_says(*reply, "progress"), "unknown"))
		return error_set(err, "jobs may still run on the node; see for yourself");
	if (!drain_says(*reply, "progress")[0])
		return error_set(err, "the drain ended before the node was empty");
	return 0;
}

/*
 * The agent starts no more readings, but one may be under way, and a GPU reset would then fail.
 * If NVML stays open that is only a warning, since most maintenance does not touch the GPUs.
 */
static void await_gpu_reading(const char *socket)
{
	int64_t deadline = clock_mono() + GPU_READING_WAIT;
	char path[PATH_MAX];
	bool reading;
	int locks;

	helper_locks_path(client_socket(socket), path, sizeof path);
	locks = helper_locks_open(path, false);
	while ((reading = helper_locks_in_use(locks, "gpu", USE_READING)) && clock_left(deadline))
		usleep(GPU_POLL_MICROSECONDS);
	if (reading || helper_locks_in_use(locks, "gpu", USE_HELPER))
		log_warning(
			"a helper process still has NVML open, so a GPU reset or a driver upgrade "
			"may fail; if `pgrep -a ripstop-helper` goes on showing it, reboot instead");
	file_close(locks);
}

int cmd_maintenance(int argc, char **argv)
{
	struct order order = {0};
	const struct flag flags[] = {
		{"for", "TIME", "start it, and let it end after 2h, say", .text = &order.duration},
		{"reason", "TEXT", "what is being done", .text = &order.reason},
		{"drain", NULL, "also take the node out, and wait until it is empty",
		 .on = &order.drain},
		{"no-wait", NULL, "with --drain, do not wait", .on = &order.no_wait},
		{"end", NULL, "end it now", .on = &order.end},
		CLIENT_SOCKET_FLAG(&order.socket),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop maintenance [--for TIME --reason TEXT [--drain] | --end]",
		.about =
			"Marks a time of planned work, in which no alarm is sent and the node is not\n"
			"returned to service. Alone, it says whether that is so now.",
		.flags = flags,
	};
	struct error err;
	json_t *reply;
	int status;

	cli_parse(&cli, argc, argv);
	if (check_order(&order, &err) < 0 || !(reply = ask(&order, &err)))
		return cli_fail(&err);
	status = tell(reply);
	if (client_check_stored(reply, &err) < 0)
		status = cli_fail(&err);
	if (order.drain && follow_drain(&order, &reply, &err) < 0)
		status = cli_fail(&err);
	if (order.duration && !order.no_wait)
		await_gpu_reading(order.socket);
	json_decref(reply);
	return status;
}
