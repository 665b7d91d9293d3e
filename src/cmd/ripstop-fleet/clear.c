#include "fleet/clear.h"

#include "cmd/ripstop-fleet/commands.h"

static int print(struct options *options, const struct clearing *clearing, int result)
{
	static const int statuses[] = {
		[CLEAR_DONE] = 0, [CLEAR_NOT_DONE] = 1, [CLEAR_MISSED] = EXIT_UNKNOWN};
	json_t *json = clearing_to_json(clearing);
	int status = json ? print_outcomes(options, &clearing->outcomes, json, "", statuses[result])
			  : error_no_memory(&options->err);

	json_decref(json);
	return status;
}

int cmd_clear(struct options *options, int argc, char **argv)
{
	struct clear_order order = {0};
	const struct flag flags[] = {
		{"dry-run", NULL, "only say what it would clear", .on = &order.dry_run},
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet clear CODE [SUBJECT] --nodes HOSTLIST [OPTION...]",
		.about =
			"Clears a latched finding on many nodes after a repair, and says which are still\n"
			"out, and why. The exit status is 1 if the fault still shows or nothing was open,\n"
			"and 3 if any node was missed.",
		.flags = flags,
		.min_args = 1,
		.max_args = 2,
	};
	struct clearing clearing = {0};
	int status;

	cli_parse(&cli, argc, argv);
	order.code = argv[1];
	order.subject = argv[2];
	if (clear_check(&order, &options->err) < 0 || options_open(options) < 0)
		return -1;
	if ((status = clear_run(&options->fleet, &order, &clearing, &options->err)) >= 0)
		status = print(options, &clearing, status);
	clearing_free(&clearing);
	return status;
}
