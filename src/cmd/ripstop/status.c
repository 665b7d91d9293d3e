#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "render/report.h"

static int read_judgement(const json_t *status, struct judgement *judgement, struct error *err)
{
	const json_t *findings = json_object_get(status, "findings");

	judgement->has_spec = json_get_text(json_object_get(status, "spec"), "digest")[0];
	judgement->in_boot_grace = json_is_true(json_object_get(status, "boot_grace"));
	TEXT_SET(judgement->reason, json_get_text(status, "reason"));
	text_clean(judgement->reason);
	for (size_t i = 0; i < json_array_size(findings); i++) {
		struct finding finding;

		if (finding_from_json(&finding, json_array_get(findings, i)) < 0)
			return error_set(err, "the agent is of a newer version; use --json");
		if (!findings_add(&judgement->findings, &finding))
			return error_no_memory(err);
	}
	return 0;
}

static void print_spec(struct buf *out, const json_t *spec)
{
	const json_t *sources = json_object_get(spec, "sources");

	if (!json_get_text(spec, "digest")[0]) {
		buf_puts(out, "spec      none\n");
		return;
	}
	buf_puts(out, "spec      ");
	buf_clean(out, json_get_text(spec, "digest"));
	for (size_t i = 0; i < json_array_size(sources); i++) {
		buf_puts(out, i ? ", " : " from ");
		buf_clean(out, json_string_value(json_array_get(sources, i)));
	}
	buf_putc(out, '\n');
}

static void print_notes(struct buf *out, const json_t *notes)
{
	for (size_t i = 0; i < json_array_size(notes); i++) {
		buf_puts(out, "note      ");
		buf_clean(out, json_string_value(json_array_get(notes, i)));
		buf_putc(out, '\n');
	}
}

static json_t *ask_verdict(const char *socket, struct error *err)
{
	return client_ask_json(&(struct client_call){.socket = socket, .path = "/v1/verdict"}, err);
}

/* The verdict is known by now, so a failure here must not change the exit status. */
static void print_tables(struct buf *out, const char *socket)
{
	struct error err;
	json_t *node = ask_verdict(socket, &err);

	if (!node)
		log_warning("the devices are left out: %s", err.text);
	render_status_tables(out, node);
	json_decref(node);
}

static int print_status(struct buf *out, const json_t *status, enum verdict verdict,
			const char *socket, struct error *err)
{
	struct judgement judgement = {.verdict = verdict};
	int rc = read_judgement(status, &judgement, err);

	if (rc == 0) {
		render_verdict_text(out, json_get_text(status, "node"), &judgement, cli_colour());
		print_tables(out, socket);
		buf_putc(out, '\n');
		print_spec(out, json_object_get(status, "spec"));
		print_notes(out, json_object_get(status, "notes"));
	}
	judgement_free(&judgement);
	return rc;
}

/* The verdict's own object, as `check --json` prints it, with the agent's state beside it. */
static int print_json(struct buf *out, json_t *status, const char *socket, struct error *err)
{
	json_t *verdict = ask_verdict(socket, err);

	if (!verdict)
		return -1;
	out->failed |= json_object_update_missing(status, verdict) < 0;
	json_decref(verdict);
	buf_json(out, status);
	buf_putc(out, '\n');
	return 0;
}

int cmd_status(int argc, char **argv)
{
	struct client_call call = {.path = "/v1/status"};
	bool as_json = false;
	const struct flag flags[] = {
		{"json", NULL, "print one JSON object", .on = &as_json},
		CLIENT_SOCKET_FLAG(&call.socket),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop status [OPTION...]",
		.about = "Shows the agent's verdict, with the findings that only time can show.\n"
			 "The exit status is 0 for fit, 1 degraded, 2 unfit, 3 unknown.",
		.flags = flags,
	};
	struct buf out = {0};
	struct error err;
	json_t *status;
	int rc;

	cli_parse(&cli, argc, argv);
	if (!(status = client_ask_json(&call, &err)))
		return cli_fail(&err);
	rc = name_index(verdict_names, json_get_text(status, "verdict"));
	if (rc < 0)
		error_set(&err, "the agent's reply has no verdict");
	else if (as_json ? print_json(&out, status, call.socket, &err) < 0
			 : print_status(&out, status, (enum verdict)rc, call.socket, &err) < 0)
		rc = -1;
	json_decref(status);
	return rc < 0 ? cli_fail(&err) : cli_print(&out, rc);
}
