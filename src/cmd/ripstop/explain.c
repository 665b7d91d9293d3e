#include "explain/explain.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "render/html/html.h"

static json_t *explain_here(const char *socket, const char *job, struct error *err)
{
	/* The request may wait behind the same user's other large reads. */
	struct client_call call = {.socket = socket, .timeout = MINUTE};
	json_t *nodes = json_array(), *evidence = NULL, *explanation = NULL;
	struct buf path = {0};

	buf_puts(&path, EXPLAIN_ROUTE);
	client_query(&path, "job", job);
	error_no_memory(err); /* the error, unless a later step sets another */
	if (!path.failed) {
		call.path = path.data;
		evidence = client_ask_json(&call, err);
	}
	if (json_array_append_new(nodes, evidence) == 0)
		explanation = explain_job(job, nodes, err);
	json_decref(nodes);
	buf_free(&path);
	return explanation;
}

int cmd_explain(int argc, char **argv)
{
	const char *socket = NULL, *html = NULL;
	bool json = false;
	const struct flag flags[] = {
		{"json", NULL, "print one JSON object", .on = &json},
		{"html", "FILE", "also write it as a page; - prints only that", .text = &html},
		CLIENT_SOCKET_FLAG(&socket),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop explain JOB [OPTION...]",
		.about =
			"Puts a job's stalls and this node's findings on one timeline, and names\n"
			"the likeliest cause. For a job on several nodes, use ripstop fleet explain.",
		.flags = flags,
		.min_args = 1,
		.max_args = 1,
	};
	struct buf out = {0}, page = {0};
	json_t *explanation;
	struct error err;
	int status;

	cli_parse(&cli, argc, argv);
	if (!(explanation = explain_here(socket, argv[1], &err)))
		return cli_fail(&err);
	if (text_equal(html, "-")) {
		html_explain(explanation, &out);
	} else if (json) {
		buf_json(&out, explanation);
		buf_putc(&out, '\n');
	} else {
		explain_text(explanation, &out);
	}
	status = cli_print(&out, 0);
	if (html && !text_equal(html, "-")) {
		html_explain(explanation, &page);
		status = html_save(html, &page, &err) < 0 ? cli_fail(&err) : status;
	}
	buf_free(&page);
	json_decref(explanation);
	return status;
}
