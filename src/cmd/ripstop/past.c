#include "cmd/ripstop/past.h"

#include "base/text.h"
#include "client/client.h"
#include "journal/offline.h"

/* Longer than the agent waits for a slow state disk, so that its own error is shown. */
#define REPLY_TIMEOUT (40 * SECOND)

static int open_folder(struct past *past, struct error *err)
{
	if (past->socket)
		return error_set(err, "give --socket or --state-dir, not both");
	return past->offline || (past->offline = offline_open(past->state_dir, err)) ? 0 : -1;
}

static json_t *ask(const struct past *past, const char *path, struct error *err)
{
	struct client_call call = {.socket = past->socket, .path = path, .timeout = REPLY_TIMEOUT};
	json_t *reply = client_ask_json(&call, err);

	if (!reply && call.no_agent)
		TEXT_APPEND(err->text, "; --state-dir reads the journal without one");
	else if (call.status == 404)
		error_set(err, "the agent is too old to keep a history; upgrade it, or use "
			       "--state-dir");
	return reply;
}

static void add_parameter(struct buf *path, const char *name, const char *value)
{
	if (value)
		client_query(path, name, value);
}

static json_t *ask_page(const struct past *past, const struct event_filter *filter, int64_t after,
			struct error *err)
{
	struct buf path = {0};
	json_t *page = NULL;

	buf_printf(&path, "/v1/events?after=%lld", (long long)after);
	add_parameter(&path, "since", filter->since ? clock_format(filter->since).text : NULL);
	add_parameter(&path, "until", filter->until ? clock_format(filter->until).text : NULL);
	add_parameter(&path, "kind", filter->kind);
	add_parameter(&path, "code", filter->code);
	add_parameter(&path, "subject", filter->subject);
	add_parameter(&path, "job", filter->job);
	if (path.failed)
		error_no_memory(err);
	else
		page = ask(past, path.data, err);
	buf_free(&path);
	return page;
}

static json_t *read_page(struct past *past, const struct event_filter *filter, int64_t after,
			 struct error *err)
{
	struct journal_query query = {
		.after = after,
		.since = filter->since,
		.until = filter->until,
		.kind = filter->kind,
		.job = filter->job,
		.code = filter->code,
		.subject = filter->subject,
		.limit = JOURNAL_PAGE_EVENTS,
	};

	return open_folder(past, err) < 0 ? NULL : offline_events(past->offline, &query, err);
}

json_t *past_events(struct past *past, const struct event_filter *filter,
		    struct past_cursor *cursor, struct error *err)
{
	json_t *page = past->state_dir ? read_page(past, filter, cursor->after, err)
				       : ask_page(past, filter, cursor->after, err);
	json_t *events = json_object_get(page, "events"), *passed = page ? json_array() : NULL;
	bool filtered = json_object_get(page, "starts"); /* an older agent has neither */
	int rc = 0;

	if (!page)
		return NULL;
	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);

		if (filtered || event_filter_passes(filter, event))
			rc |= json_array_append(passed, event);
		cursor->after = json_get_int(event, "id", cursor->after);
	}
	cursor->more = json_is_true(json_object_get(page, "more")) && json_array_size(events);
	cursor->starts = json_get_time(page, "starts", 0);
	json_decref(page);
	if (!(passed = json_unless_failed(passed, rc)))
		error_no_memory(err);
	return passed;
}

json_t *past_history(struct past *past, struct error *err)
{
	if (!past->state_dir)
		return ask(past, "/v1/history", err);
	if (open_folder(past, err) < 0)
		return NULL;
	return offline_history(past->offline, &(struct history_query){0}, err);
}

void past_close(struct past *past)
{
	offline_close(past->offline);
	past->offline = NULL;
}
