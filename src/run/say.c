#include "run/say.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/compat.h"
#include "lib/call.h"

#define LONGEST_WAIT 1000

struct line {
	const struct run_options *options;
	struct error message;
};

static void *write_line(void *arg)
{
	struct line *line = arg;

	line->options->say("%s", line->message.text);
	free(line);
	return NULL;
}

void say_without_blocking(const struct run_options *options, const struct error *message)
{
	struct timespec deadline = call_deadline_in(LONGEST_WAIT);
	struct line *line = malloc(sizeof *line);
	pthread_t thread;

	if (!line)
		return;
	*line = (struct line){options, *message};
	if (pthread_create(&thread, NULL, write_line, line))
		write_line(line);
	else if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline))
		pthread_detach(thread);
}
