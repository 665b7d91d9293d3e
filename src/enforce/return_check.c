#include "enforce/return_check.h"

#include <stdlib.h>
#include <string.h>

#include "model/event.h"

#define OUTPUT_LIMIT ((size_t)16 << 20)

static int run(const struct return_check *check, struct error *err)
{
	const struct strlist *command = check->command;
	const char **argv = calloc(command->count + 1, sizeof(*argv));
	struct spawn spawn = {
		.argv = argv,
		.timeout = check->timeout,
		.output_limit = OUTPUT_LIMIT,
		.cancel = check->cancel,
	};
	int result;

	if (!argv)
		return error_no_memory(err);
	memcpy(argv, command->items, command->count * sizeof(*argv));
	result = check->runner(&spawn, err);
	buf_free(&spawn.output);
	free(argv);
	return result;
}

json_t *return_check_event(int64_t wall, const char *failure)
{
	struct error message;

	if (!failure)
		return event_create(EVENT_RETURN_CHECK_PASSED, wall, "the return check passed");
	error_set(&message, "the node stays out, since the return check failed: %s", failure);
	return event_create(EVENT_RETURN_CHECK_FAILED, wall, message.text);
}

json_t *return_check_run(const struct return_check *check, bool *passed)
{
	struct error err;

	*passed = run(check, &err) == 0;
	return return_check_event(check->clock(), *passed ? NULL : err.text);
}
