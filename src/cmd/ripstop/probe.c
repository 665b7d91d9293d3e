/*
 * The node is read twice, each time in a child that can be abandoned: first for its ports, and
 * after the traffic for its counters. The traffic is driven from this process, so it ends when this
 * does.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "cmd/ripstop/probe_jobs.h"
#include "probe/node.h"
#include "probe/report.h"
#include "spec/spec.h"

#define SHORTEST_TIMEOUT (5 * SECOND)
#define READ_TIMEOUT (10 * SECOND)

struct command {
	struct oneshot_options node;
	const char *socket;
	int64_t timeout;
	bool json, force, colour;
	struct strlist idle; /* the devices on which a new job stops the probe */
	struct probe_report report;
};

static void put_idle_devices(struct buf *out, const struct oneshot *oneshot)
{
	for (size_t i = 0; i < oneshot->snapshot->device_count; i++) {
		const struct device *device = &oneshot->snapshot->devices[i];

		if (!device->jobs[0] && !device->hung_file[0] &&
		    !spec_ignores(oneshot->spec, device))
			buf_add(out, device->name, strlen(device->name) + 1);
	}
}

/*
 * The output is the setup itself, which is plain data, and then the names of the idle devices. Or
 * else it is the reason why there is no setup.
 */
static int choose_ports(const struct oneshot *oneshot, void *arg, struct buf *out,
			struct buf *messages)
{
	const struct command *command = arg;
	struct probe_setup *setup = NULL;
	struct error err;

	if (oneshot->spec_error || oneshot->snapshot->unreadable[0])
		error_set(&err, "%s",
			  oneshot->spec_error ? oneshot->spec_error
					      : oneshot->snapshot->unreadable);
	else
		setup = probe_setup_create(oneshot->snapshot, oneshot->spec, command->force, &err);
	if (!setup) {
		buf_puts(out, err.text);
		return EXIT_UNKNOWN;
	}
	buf_add(out, setup, sizeof *setup);
	put_idle_devices(out, oneshot);
	free(setup);
	return 0;
}

static int take_idle_devices(struct command *command, const struct buf *out)
{
	for (size_t at = sizeof(struct probe_setup); at < out->len;
	     at += strlen(out->data + at) + 1)
		if (strlist_add(&command->idle, out->data + at) < 0)
			return -1;
	return 0;
}

static struct probe_setup *read_setup(struct command *command, struct error *err)
{
	struct buf out = {0};
	int status = oneshot_run(&command->node, choose_ports, command, &out, err);

	if (status == 0 && !out.failed && take_idle_devices(command, &out) == 0)
		return (struct probe_setup *)buf_take(&out);
	if (status >= 0)
		error_set(err, "%s", status ? buf_text(&out) : "out of memory");
	buf_free(&out);
	return NULL;
}

static int print_report(const struct command *command, struct buf *out)
{
	if (command->json)
		probe_report_json(out, &command->report, clock_wall());
	else
		probe_report_text(out, &command->report, command->colour);
	return (int)command->report.judgement.verdict;
}

static int report(const struct oneshot *oneshot, void *arg, struct buf *out, struct buf *messages)
{
	struct command *command = arg;
	struct judgement *judgement = &command->report.judgement;
	struct error err;

	buf_reset(messages); /* the spec's warnings were printed after the first reading */
	command->report.snapshot = oneshot->snapshot;
	command->report.spec = oneshot->spec;
	if (probe_report_judge(&command->report, &err) < 0) {
		judgement->verdict = VERDICT_UNKNOWN;
		TEXT_SET(judgement->reason, err.text);
	}
	return print_report(command, out);
}

/* Prints an unknown verdict, so that a script that reads our output still gets one. */
static int report_failure(struct command *command, const struct error *err, struct buf *out)
{
	struct snapshot snapshot;

	snapshot_init(&snapshot);
	gethostname(snapshot.hostname, sizeof snapshot.hostname - 1);
	command->report = (struct probe_report){.snapshot = &snapshot};
	command->report.judgement.verdict = VERDICT_UNKNOWN;
	TEXT_SET(command->report.judgement.reason, err->text);
	buf_reset(out);
	print_report(command, out);
	command->report.snapshot = NULL;
	return VERDICT_UNKNOWN;
}

/* NULL if no port was tested, or without memory. */
static json_t *conclusions_to_json(const struct probe_setup *setup, struct probe_plan *plan)
{
	const struct probe_outcome *outcomes = probe_plan_outcomes(plan);
	json_t *ports = json_array();
	bool tested = false;
	int rc = 0;

	for (size_t i = 0; outcomes && i < setup->count; i++) {
		struct probe_conclusion conclusion = probe_conclusion_of(setup->ports, outcomes, i);

		tested |= outcomes[i].tries > 0;
		rc |= json_array_append_new(ports, probe_conclusion_to_json(&conclusion));
	}
	return json_pack("{s:o}", "ports", json_unless_failed(ports, tested ? rc : -1));
}

static void tell_agent(const struct command *command, const struct probe_setup *setup,
		       struct probe_plan *plan)
{
	json_t *body = conclusions_to_json(setup, plan), *reply = NULL;
	struct client_call call = {command->socket, .path = "/v1/probe/conclude", .json = body,
				   .timeout = command->node.timeout};
	struct error err;

	if (body && !(reply = client_ask_json(&call, &err)) && !call.no_agent)
		log_warning("the agent's verdict does not have this result: %s", err.text);
	else if (reply && client_check_stored(reply, &err) < 0)
		log_warning("%s", err.text);
	json_decref(reply);
	json_decref(body);
}

static struct probe_plan *send_traffic(const struct command *command, struct probe_run *run,
				       struct error *err)
{
	struct job_watch *watch = NULL;
	struct probe_plan *plan;

	if (!command->force && !(watch = job_watch_create(run->root, &command->idle, err)))
		return NULL;
	run->stopping = watch ? &watch->arrived : NULL;
	plan = probe_node(run, err);
	run->stopping = NULL;
	if (!plan && watch && watch->arrived)
		error_set(err,
			  "the probe was stopped, since %s; wait for it to end, or add --force",
			  watch->who.text);
	job_watch_destroy(watch);
	return plan;
}

/* The traffic stops in time for the helpers' end, the agent's answer and the second reading. */
static int probe(struct command *command, struct buf *out, struct error *err)
{
	int64_t end = clock_mono() + command->timeout - SECOND - 2 * command->node.timeout;
	struct probe_run run = {read_setup(command, err), command->node.root};
	struct probe_plan *plan;
	int status = -1;

	if (!run.setup)
		return -1;
	run.timeout = end - clock_mono();
	run.timeout = MAX(run.timeout, 1);
	if ((plan = send_traffic(command, &run, err))) {
		tell_agent(command, run.setup, plan);
		command->report = (struct probe_report){run.setup, plan, run.timed_out};
		status = oneshot_run(&command->node, report, command, out, err);
	}
	probe_plan_destroy(plan);
	free(run.setup);
	return status;
}

int cmd_probe(int argc, char **argv)
{
	struct command command = {.node = {.without_helpers = true},
				  .timeout = PROBE_DEFAULT_TIMEOUT,
				  .colour = cli_colour()};
	const struct flag flags[] = {
		{"json", NULL, "print one JSON object", .on = &command.json},
		{"force", NULL, "also use ports that jobs are using", .on = &command.force},
		{"timeout", "TIME", "end within this time (2m)", .duration = &command.timeout},
		ONESHOT_SPEC_FLAGS(command.node),
		{"root", "DIR", "where the node's files are (/)", .text = &command.node.root},
		CLIENT_SOCKET_FLAG(&command.socket),
		{0},
	};
	struct buf out = {0};
	struct error err;
	int verdict;

	cli_parse(&(struct cli){"ripstop probe [OPTION...]",
				"Sends RDMA traffic between the node's ports, and names any that "
				"fails or is slow.\n"
				"Exit status: 0 fit, 1 degraded, 2 unfit, 3 unknown.",
				flags},
		  argc, argv);
	if (command.timeout < SHORTEST_TIMEOUT || command.timeout > HOUR) {
		log_error("--timeout: expected from 5s to 1h, saw %s",
			  units_format_duration(command.timeout).text);
		return EXIT_UNKNOWN;
	}
	command.node.timeout = MIN(command.timeout / 5, READ_TIMEOUT);
	if ((verdict = probe(&command, &out, &err)) < 0)
		verdict = report_failure(&command, &err, &out);
	strlist_free(&command.idle);
	return cli_print(&out, verdict);
}
