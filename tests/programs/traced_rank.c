/*
 * A rank that a test controls: one call of the tracer for each line of standard input, and one line
 * of answer. Groups are known by the numbers that "group" gives them. A time is in nanoseconds, or
 * 0 for now. In a text, "|" stands for the end of a line.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracer/tracer.h"

#define MOST 1024

static struct tracer_group *groups[MOST];
static int group_count;

static const char *word(void)
{
	return strtok(NULL, " \n");
}

static int64_t number(void)
{
	const char *text = word();

	return text ? strtoll(text, NULL, 10) : 0;
}

static struct tracer_group *group(void)
{
	return groups[number()];
}

static const char *rest(void)
{
	char *text = strtok(NULL, "\n");

	for (char *bar = text; bar && (bar = strchr(bar, '|'));)
		*bar = '\n';
	return text;
}

/* open RANK WORLD */
static void open_tracer(void)
{
	int rank = (int)number();

	printf("%d", tracer_open(rank, (int)number()));
}

/* group SOURCE ID RANK SIZE [MEMBER...] */
static void add_group(void)
{
	struct tracer_group_info info = {.source = (enum segment_source)number()};
	int members[MOST], count = 0;

	info.id = info.name = word();
	info.rank = (int)number();
	info.size = (int)number();
	for (const char *text; count < MOST && (text = word());)
		members[count++] = (int)strtol(text, NULL, 10);
	info.members = count == info.size ? members : NULL;
	groups[group_count] = tracer_add_group(&info);
	printf("%d", group_count++);
}

/* enqueue GROUP NAME COUNT TYPE [TIME [SEQ]] */
static void enqueue(void)
{
	struct tracer_group *in = group();
	struct tracer_call call = {.name = word()};

	call.count = number();
	call.type = word();
	call.time_ns = number();
	call.seq = (uint64_t)number();
	printf("%" PRIu64, tracer_enqueue(in, &call));
}

/* complete GROUP SEQ [TIME] */
static void complete(void)
{
	struct tracer_group *in = group();
	uint64_t seq = (uint64_t)number();

	tracer_complete(in, seq, number());
}

/* steps GROUP COUNT: that many whole collectives, whose number is also their count of elements. */
static void steps(void)
{
	struct tracer_group *in = group();
	struct tracer_call call = {.name = "all_reduce", .type = "float32"};

	for (int64_t left = number(); left > 0; left--) {
		call.count++;
		tracer_complete(in, tracer_enqueue(in, &call), TRACER_NOW);
	}
}

/* GROUP send|receive PEER */
static void message(void (*record)(struct tracer_group *, enum tracer_direction, int))
{
	struct tracer_group *in = group();
	enum tracer_direction direction = strcmp(word(), "send") ? TRACER_RECEIVE : TRACER_SEND;

	record(in, direction, (int)number());
}

static void give_up(void)
{
	enum segment_source source = (enum segment_source)number();

	tracer_give_up(source, rest());
}

static void run(const char *verb);

/* in_child COMMAND: a forked child runs the command, and exits with 7. */
static void in_child(void)
{
	if (fork() == 0) {
		if (freopen("/dev/null", "w", stdout))
			run(word());
		exit(7);
	}
	wait(NULL);
}

static void run(const char *verb)
{
	if (!strcmp(verb, "open"))
		open_tracer();
	else if (!strcmp(verb, "group"))
		add_group();
	else if (!strcmp(verb, "close"))
		tracer_close_group(group());
	else if (!strcmp(verb, "enqueue"))
		enqueue();
	else if (!strcmp(verb, "complete"))
		complete();
	else if (!strcmp(verb, "steps"))
		steps();
	else if (!strcmp(verb, "enqueue_message"))
		message(tracer_enqueue_message);
	else if (!strcmp(verb, "complete_message"))
		message(tracer_complete_message);
	else if (!strcmp(verb, "gpu"))
		tracer_set_gpu(word());
	else if (!strcmp(verb, "stacks"))
		tracer_set_stacks(rest());
	else if (!strcmp(verb, "exception"))
		tracer_set_exception(rest());
	else if (!strcmp(verb, "silence"))
		printf("%" PRId64 " %" PRId64, tracer_silence_ms(), tracer_period_ms());
	else if (!strcmp(verb, "give_up"))
		give_up();
	else if (!strcmp(verb, "in_child"))
		in_child();
	else if (!strcmp(verb, "exit"))
		exit((int)number());
	else if (!strcmp(verb, "_exit"))
		_exit((int)number());
	else
		abort();
}

int main(void)
{
	static char line[4 * SEGMENT_STACKS_SIZE];

	while (fgets(line, sizeof line, stdin)) {
		run(strtok(line, " \n"));
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
