#include "ticket/ticket.h"

#include <string.h>
#include <sys/param.h>

#include "base/json_scan.h"
#include "base/log.h"
#include "base/when.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/open_findings.h"
#include "cmd/ripstop/past.h"
#include "ticket/faults.h"
#include "ticket/members.h"

struct gathered {
	json_t *history, *now;
	json_t *stored; /* the open findings, if there is no `now` */
	struct faults faults;
	int64_t journal_starts;
};

static int read_state(struct gathered *gathered, struct past *past, struct error *err)
{
	struct client_call call = {.socket = past->socket, .path = "/v1/verdict"};

	if (past->state_dir) {
		if (!(gathered->history = past_history(past, err)))
			return -1;
		gathered->stored = open_findings_stored(past, err);
		return gathered->stored ? 0 : -1;
	}
	if (!(gathered->now = client_ask_json(&call, err))) {
		if (call.no_agent)
			TEXT_APPEND(err->text, "; --state-dir writes the ticket without one");
		return -1;
	}
	if (!(gathered->history = past_history(past, err)))
		log_warning("parts that were swapped are known only from findings: %s", err->text);
	return 0;
}

/* What came before the events that are read is taken from the record of outages. */
static int begin_faults(struct gathered *gathered, const char *lines, int64_t starts, int64_t since)
{
	json_t *first = starts ? NULL : json_scan_members(lines, TEXTS("time"));

	gathered->journal_starts = json_get_time(first, "time", starts);
	json_decref(first);
	return faults_add_outages(&gathered->faults, json_object_get(gathered->history, "outages"),
				  gathered->journal_starts ? MAX(gathered->journal_starts, since)
							   : 0);
}

static int take_lines(struct faults *faults, char *lines)
{
	int rc = 0;

	while (rc == 0 && lines && *lines) {
		json_t *event = json_scan_members(strsep(&lines, "\n"), TEXTS(FAULT_MEMBERS));

		rc = event ? faults_add_event(faults, event) : -1;
		json_decref(event);
	}
	return rc;
}

/* An agent without a history cannot say where its journal starts, so all of that is read. */
static int read_faults(struct gathered *gathered, struct past *past, int64_t since,
		       struct error *err)
{
	const json_t *state = gathered->now ? gathered->now : gathered->stored;
	struct event_filter filter = {.since = gathered->history ? since : 0};
	struct past_cursor cursor = {0};
	struct buf lines = {0};
	int rc;

	do {
		rc = past_event_lines(past, &filter, &cursor, &lines, err);
		if (rc == 0 && !gathered->faults.list &&
		    begin_faults(gathered, buf_text(&lines), cursor.starts, filter.since) < 0)
			rc = error_no_memory(err);
		if (rc == 0 && take_lines(&gathered->faults, lines.data) < 0)
			rc = error_no_memory(err);
	} while (rc == 0 && cursor.more);
	buf_free(&lines);
	if (rc == 0 && faults_finish(&gathered->faults, json_object_get(state, "findings")) < 0)
		return error_no_memory(err);
	return rc;
}

static json_t *write_ticket(struct ticket_request *request, struct past *past, struct error *err)
{
	struct gathered gathered = {0};
	json_t *ticket = NULL;

	if (read_state(&gathered, past, err) == 0 &&
	    read_faults(&gathered, past, request->since, err) == 0) {
		request->history = gathered.history;
		request->now = gathered.now;
		request->faults = gathered.faults.list;
		request->journal_starts = gathered.journal_starts;
		ticket = ticket_create(request, err);
	}
	faults_free(&gathered.faults);
	json_decref(gathered.history);
	json_decref(gathered.now);
	json_decref(gathered.stored);
	return ticket;
}

int cmd_ticket(int argc, char **argv)
{
	struct ticket_request request = {.wall = clock_wall()};
	const char *since = NULL;
	struct past past = {0};
	bool as_json = false;
	const struct flag flags[] = {
		{"json", NULL, "print one JSON object", .on = &as_json},
		{"since", "TIME", "leave out what was over by then: 30d or 2026-12-22, say",
		 .text = &since},
		CLIENT_SOCKET_FLAG(&past.socket),
		PAST_STATE_DIR_FLAG(&past),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop ticket [OPTION...] [SUBJECT]",
		.about =
			"Prints what a vendor asks for about a part. SUBJECT is a port, an adapter,\n"
			"a PCI address, a GPU's index or UUID, a disk, a DIMM or a serial number.\n"
			"Without one, it takes the parts that had a finding in the last 7 days.",
		.flags = flags,
		.max_args = 1,
	};
	struct buf out = {0};
	struct error err;
	json_t *ticket;

	if (cli_parse(&cli, argc, argv))
		request.subject = text_trim(argv[1]);
	if (since && when_parse(since, request.wall, 0, &request.since, &err) < 0) {
		error_prefix(&err, "--since");
		return cli_fail(&err);
	}
	if (!(ticket = write_ticket(&request, &past, &err)))
		return cli_fail(&err);
	if (as_json) {
		buf_json(&out, ticket);
		buf_putc(&out, '\n');
	} else {
		ticket_text(&out, ticket);
	}
	json_decref(ticket);
	return cli_print(&out, 0);
}
