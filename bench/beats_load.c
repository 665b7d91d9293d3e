/*
 * usage: beats_load cost | beats_load WATCHES GROUPS
 * The first times ripstop_beat. The second holds watches (period 1 s, one drop) and beats one group
 * of them after another, once a second each. At a line on standard input it stops beating, and
 * prints how many alerts were false, then how late each true one came, in milliseconds.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <ripstop.h>

#define PERIOD 1000
#define WINDOW (2 * PERIOD)
#define TIMED_BEATS 100000000

struct load {
	int count, groups;
	struct ripstop_watch *watches[RIPSTOP_WATCHES_MAX];
	double beaten[RIPSTOP_WATCHES_MAX], late[RIPSTOP_WATCHES_MAX];
	int false_alerts;
};

static double milliseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void give_up(void)
{
	fprintf(stderr, "beats_load: %s\n", ripstop_strerror(errno));
	exit(1);
}

static struct ripstop_watch *start(int number)
{
	struct ripstop_watch *watch;
	char id[16];

	snprintf(id, sizeof id, "%d", number);
	if (!(watch = ripstop_watch_start_range(id, PERIOD, 1, RIPSTOP_RANGE_PROCESS)))
		give_up();
	ripstop_allow(watch, 60000);
	return watch;
}

static void time_beats(void)
{
	struct ripstop_watch *watch = start(0);
	double before = milliseconds(CLOCK_PROCESS_CPUTIME_ID);

	for (int i = 0; i < TIMED_BEATS; i++)
		ripstop_beat(watch);
	printf("cost %.2f ns\n",
	       (milliseconds(CLOCK_PROCESS_CPUTIME_ID) - before) * 1e6 / TIMED_BEATS);
}

/* All processes beat at the same moments, as the ranks of a job do. */
static void beat_until_told(struct load *load)
{
	struct pollfd told = {.fd = STDIN_FILENO, .events = POLLIN};
	int interval = PERIOD / load->groups, group = 0;

	do {
		for (int i = group; i < load->count; i += load->groups) {
			load->beaten[i] = milliseconds(CLOCK_MONOTONIC);
			ripstop_beat(load->watches[i]);
		}
		group = (group + 1) % load->groups;
	} while (!poll(&told, 1, interval - (int)((long)milliseconds(CLOCK_MONOTONIC) % interval)));
}

static void collect_alerts(struct load *load)
{
	struct pollfd readable = {.fd = ripstop_alert_fd(), .events = POLLIN};
	struct ripstop_alert alert;

	for (int left = load->count; left && poll(&readable, 1, 5 * WINDOW) > 0;) {
		while (ripstop_alert_read(&alert)) {
			long i = strtol(alert.id, NULL, 10);
			double late = milliseconds(CLOCK_MONOTONIC) - load->beaten[i] - WINDOW;

			if (alert.kind != RIPSTOP_STALLED)
				continue;
			load->false_alerts += late < 0;
			load->late[i] = late;
			left -= late >= 0;
		}
	}
}

static void hold_watches(struct load *load)
{
	for (int i = 0; i < load->count; i++) {
		load->watches[i] = start(i);
		load->late[i] = 1e9;
	}
	if (ripstop_alert_fd() < 0)
		give_up();
	puts("ready");
	fflush(stdout);
	beat_until_told(load);
	collect_alerts(load);
	sleep(1); /* leave the CPU to processes that still wait for an alert */
	printf("%d", load->false_alerts);
	for (int i = 0; i < load->count; i++)
		printf(" %.2f", load->late[i]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	static struct load load;

	if (argc == 3) {
		load.count = (int)strtol(argv[1], NULL, 10);
		load.groups = (int)strtol(argv[2], NULL, 10);
		hold_watches(&load);
	} else {
		time_beats();
	}
	ripstop_watch_stop_all();
	return 0;
}
