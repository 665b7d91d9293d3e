#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "render/report.h"

static int draw(const struct oneshot *oneshot, void *colour, struct buf *out, struct buf *messages)
{
	if (oneshot->snapshot->unreadable[0]) {
		buf_printf(messages, "ripstop: error: %s\n", oneshot->snapshot->unreadable);
		return EXIT_UNKNOWN;
	}
	render_topology(out, oneshot->snapshot, *(bool *)colour);
	return 0;
}

int cmd_topo(int argc, char **argv)
{
	struct oneshot_options options = {.cables = true};
	const struct flag flags[] = {ONESHOT_SPEC_FLAGS(options), ONESHOT_ROOT_FLAGS(options), {0}};
	bool colour = cli_colour();
	struct buf out = {0};
	struct error err;
	int status;

	cli_parse(
		&(struct cli){
			"ripstop topo [OPTION...]",
			"Draws the PCIe tree of the GPUs and adapters, marks weak links, and\n"
			"pairs each GPU with its adapter.",
			flags},
		argc, argv);
	if ((status = oneshot_run(&options, draw, &colour, &out, &err)) >= 0)
		return cli_print(&out, status);
	buf_free(&out);
	return cli_fail(&err);
}
