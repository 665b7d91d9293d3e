/*
 * Reads a state folder for `ripstop --state-dir`. It is a program of its own because `ripstop` is
 * also the gate and every helper process, and loading SQLite would triple the cost of their start.
 */
#include "base/cli.h"
#include "base/text.h"
#include "base/units.h"
#include "journal/offline.h"

static int put_json(struct buf *out, json_t *json)
{
	if (!json)
		return -1;
	buf_json(out, json);
	buf_putc(out, '\n');
	json_decref(json);
	return 0;
}

static int answer(struct offline *offline, const char *what, const char *key,
		  const struct journal_query *query, struct buf *out, struct error *err)
{
	if (text_equal(what, "events") && !key)
		return offline_events(offline, query, out, err);
	if (text_equal(what, "history") && !key)
		return put_json(out, offline_history(offline, &(struct history_query){0}, err));
	if (!text_equal(what, "state") || !key)
		return error_set(err, "expected events, history or state KEY, saw '%.80s'", what);
	return put_json(out, offline_value(offline, key, err));
}

static int read_range(struct journal_query *query, const char *after, const char *since,
		      const char *until, struct error *err)
{
	if ((since && clock_parse(since, &query->since) < 0) ||
	    (until && clock_parse(until, &query->until) < 0))
		return error_set(err, "expected times like 2026-01-01T00:00:00Z");
	return units_integer(after, 0, INT64_MAX, &query->after, err);
}

int main(int argc, char **argv)
{
	/* Each page costs a process, so only its bytes limit it. */
	struct journal_query query = {.limit = SIZE_MAX};
	const char *after = "0", *since = NULL, *until = NULL;
	const struct flag flags[] = {
		{"after", "ID", "only the events after this one", .text = &after},
		{"since", "TIME", "only those from then on, in RFC 3339", .text = &since},
		{"until", "TIME", "only those up to then", .text = &until},
		{"kind", "KIND", "only those of a kind", .text = &query.kind},
		{"code", "CODE", "only those of a finding's code", .text = &query.code},
		{"subject", "NAME", "only those about a subject", .text = &query.subject},
		{"job", "JOB", "only those about a job", .text = &query.job},
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop-journal [OPTION...] DIR events | history | state KEY",
		.about =
			"Reads the journal in DIR for ripstop events --state-dir, and prints JSON.",
		.flags = flags,
		.min_args = 2,
		.max_args = 3,
	};
	struct offline *offline;
	struct buf out = {0};
	struct error err;
	int rc;

	cli_parse(&cli, argc, argv);
	cli_guard_json();
	if (read_range(&query, after, since, until, &err) < 0 ||
	    !(offline = offline_open(argv[1], &err)))
		return cli_fail(&err);
	rc = answer(offline, argv[2], argv[3], &query, &out, &err);
	offline_close(offline);
	if (rc == 0)
		return cli_print(&out, 0);
	buf_free(&out);
	return cli_fail(&err);
}
