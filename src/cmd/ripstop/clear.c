#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"

static void describe_enforcement(const json_t *entry, struct buf *out)
{
	const char *wait = json_get_text(entry, "waits_for");
	const char *other = json_get_text(entry, "other");
	bool real = !json_is_true(json_object_get(entry, "dry_run")) ||
		    json_is_true(json_object_get(entry, "really_out"));
	char line[2048];

	TEXT_FORMAT(line, "%s: %s ", json_get_text(entry, "scheduler"),
		    json_get_text(entry, "node"));
	if (json_is_true(json_object_get(entry, "out")))
		TEXT_APPEND(line, "%s (%s), and %s%s", real ? "is still out" : "would still be out",
			    json_get_text(entry, "reason"), *wait ? "waits for " : "returns now",
			    wait);
	else if (*other)
		TEXT_APPEND(line, "is still out, kept by someone else (%s)", other);
	else
		TEXT_APPEND(line, "is not kept out by Ripstop");
	if (*json_get_text(entry, "error"))
		TEXT_APPEND(line, "; the last call failed: %s", json_get_text(entry, "error"));
	buf_clean(out, line);
	buf_putc(out, '\n');
}

/* Returns the exit status: 0 if something was cleared and none of it was raised again, else 1. */
static int tell(const json_t *reply, const char *code, const char *subject)
{
	const json_t *open = json_object_get(reply, "still_open");
	const json_t *entries = json_object_get(reply, "enforce");
	int64_t cleared = json_get_int(reply, "cleared", 0);
	bool done = cleared > 0 && json_array_size(open) == 0;
	struct buf out = {0};

	for (size_t i = 0; i < json_array_size(open); i++)
		log_warning("%s stays open, since the fault still shows: %s %s", code,
			    json_get_text(json_array_get(open, i), "subject"),
			    json_get_text(json_array_get(open, i), "message"));
	if (cleared == 0 && json_array_size(open) == 0)
		log_warning("no %s is open%s%s; see ripstop status", code, subject ? " on " : "",
			    subject ? subject : "");
	if (done) {
		buf_printf(&out, "cleared %lld; the node is ", (long long)cleared);
		buf_clean(&out, json_get_text(reply, "verdict"));
		buf_putc(&out, '\n');
	}
	for (size_t i = 0; i < json_array_size(entries); i++)
		describe_enforcement(json_array_get(entries, i), &out);
	return cli_print(&out, done ? 0 : 1);
}

int cmd_clear(int argc, char **argv)
{
	struct client_call call = {.path = "/v1/findings/clear"};
	const struct flag flags[] = {CLIENT_SOCKET_FLAG(&call.socket), {0}};
	const struct cli cli = {
		.usage = "ripstop clear [OPTION...] CODE [SUBJECT]",
		.about = "Clears a latched finding after a repair: link_flap mlx5_4:1, say.\n"
			 "Without a subject, it clears every finding of that code.",
		.flags = flags,
		.min_args = 1,
		.max_args = 2,
	};
	json_t *body, *reply = NULL;
	struct error err;
	int status;

	cli_parse(&cli, argc, argv);
	call.json = body = json_pack("{s:s, s:s?}", "code", argv[1], "subject", argv[2]);
	if (body)
		reply = client_ask_json(&call, &err);
	else
		error_set(&err, "expected a code and a subject in UTF-8");
	status = reply ? tell(reply, argv[1], argv[2]) : cli_fail(&err);
	if (reply && client_check_stored(reply, &err) < 0)
		status = cli_fail(&err);
	json_decref(reply);
	json_decref(body);
	return status;
}
