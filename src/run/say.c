#include "run/say.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/compat.h"
#include "lib/call.h"

#define LONGEST_WAIT 1000

struct line {
	const struct run_options *options;
	char text[];
};

static void *write_line(void *arg)
{
	struct line *line = arg;
	char *rest;

	for (char *text = strtok_r(line->text, "\n", &rest); text;
	     text = strtok_r(NULL, "\n", &rest))
		line->options->say("%s", text);
	free(line);
	return NULL;
}

void say_without_blocking(const struct run_options *options, const char *text)
{
	struct timespec deadline = call_deadline_in(LONGEST_WAIT);
	struct line *line = malloc(sizeof *line + strlen(text) + 1);
	pthread_t thread;

	if (!line)
		return;
	line->options = options;
	memcpy(line->text, text, strlen(text) + 1);
	if (pthread_create(&thread, NULL, write_line, line))
		write_line(line);
	else if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline))
		pthread_detach(thread);
}
