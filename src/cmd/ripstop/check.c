#include <strings.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "render/report.h"

struct format {
	bool json, colour;
};

static void advise(const struct oneshot *oneshot, struct buf *messages)
{
	if (oneshot->snapshot->needs_root)
		buf_puts(messages,
			 "ripstop: serial numbers, MaxReadReq, ATS and ACS need root, and are "
			 "unknown\n");
	if (!oneshot->spec && !oneshot->spec_error && oneshot->snapshot->device_count)
		buf_puts(messages, "ripstop: with no spec, a missing or slow port goes unnoticed; "
				   "'ripstop spec learn' writes one\n");
}

static int report(const struct oneshot *oneshot, void *arg, struct buf *out, struct buf *messages)
{
	const struct format *format = arg;

	if (oneshot->spec_error)
		buf_printf(messages, "ripstop: error: %s\n", oneshot->spec_error);
	if (format->json) {
		render_verdict_json(out, oneshot->snapshot, oneshot->spec, oneshot->judgement,
				    clock_wall());
	} else {
		render_verdict_text(out, oneshot->snapshot->hostname, oneshot->judgement,
				    format->colour);
		render_node_text(out, oneshot->snapshot, oneshot->spec);
		advise(oneshot, messages);
	}
	return (int)oneshot->judgement->verdict;
}

/* Prints an unknown verdict, so that a script that reads our output still gets one. */
static int report_failure(const struct error *err, struct format *format, struct buf *out)
{
	struct judgement judgement = {.verdict = VERDICT_UNKNOWN};
	struct snapshot snapshot;

	snapshot_init(&snapshot);
	gethostname(snapshot.hostname, sizeof snapshot.hostname - 1);
	TEXT_SET(judgement.reason, err->text);
	buf_reset(out);
	cli_fail(err);
	return report(&(struct oneshot){.snapshot = &snapshot, .judgement = &judgement}, format,
		      out, &(struct buf){0});
}

static int parse_threshold(const char *name, enum verdict *threshold)
{
	for (*threshold = VERDICT_DEGRADED; verdict_names[*threshold]; ++*threshold)
		if (strcasecmp(verdict_names[*threshold], name) == 0)
			return 0;
	log_error("--fail-on: expected unfit, unknown or degraded, saw '%.80s'", name);
	return -1;
}

int cmd_check(int argc, char **argv)
{
	struct format format = {.colour = cli_colour()};
	struct oneshot_options options = {.kernel_log = true};
	const char *fail_on = "degraded";
	const struct flag flags[] = {
		ONESHOT_SPEC_FLAGS(options),
		ONESHOT_ROOT_FLAGS(options),
		{"json", NULL, "print one JSON object", .on = &format.json},
		{"fail-on", "VERDICT", "exit 0 unless the verdict is this bad", .text = &fail_on},
		{"cables", NULL, "also read every cable's module", .on = &options.cables},
		{0},
	};
	enum verdict threshold;
	struct buf out = {0};
	struct error err;
	int verdict;

	cli_parse(&(struct cli){"ripstop check [OPTION...]",
				"Looks at the node once, and says whether it is fit for a job.\n"
				"Exit status: 0 fit, 1 degraded, 2 unfit, 3 unknown.",
				flags},
		  argc, argv);
	if (parse_threshold(fail_on, &threshold) < 0)
		return EXIT_UNKNOWN;
	if ((verdict = oneshot_run(&options, report, &format, &out, &err)) < 0)
		verdict = report_failure(&err, &format, &out);
	return cli_print(&out, (int)verdict_worse(verdict, threshold) == verdict ? verdict : 0);
}
