#include "ticket/ticket.h"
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

static int take_page(struct gathered *gathered, const json_t *events, int64_t starts)
{
	const json_t *event;
	int rc = 0;

	if (!gathered->faults.list) {
		gathered->journal_starts =
			starts ? starts : json_get_time(json_array_get(events, 0), "time", 0);
		rc = faults_add_outages(&gathered->faults,
					json_object_get(gathered->history, "outages"),
					gathered->journal_starts);
	}
	FOR_EACH_ITEM (events, event)
		rc |= faults_add_event(&gathered->faults, event);
	return rc;
}

/* It reads the whole journal, since a finding of the window may have been raised long before. */
static int read_faults(struct gathered *gathered, struct past *past, struct error *err)
{
	const json_t *state = gathered->now ? gathered->now : gathered->stored;
	struct past_cursor cursor = {0};
	int rc;

	do {
		json_t *events = past_events(past, &(struct event_filter){0}, &cursor, err);

		if (!events)
			return -1;
		rc = take_page(gathered, events, cursor.starts);
		json_decref(events);
	} while (rc == 0 && cursor.more);
	if (rc < 0 || faults_finish(&gathered->faults, json_object_get(state, "findings")) < 0)
		return error_no_memory(err);
	return 0;
}

static json_t *write_ticket(struct ticket_request *request, struct past *past, struct error *err)
{
	struct gathered gathered = {0};
	json_t *ticket = NULL;

	if (read_state(&gathered, past, err) == 0 && read_faults(&gathered, past, err) == 0) {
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
