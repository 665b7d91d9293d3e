/*
 * A program that knows only pmix.h. Its arguments are its script, and it prints what happens.
 *
 *   monitor ID SECONDS DROPS RANGE   monitor-nb (the same)   cancel ID|all   file-monitor
 *   beat MS (beat for that long)   sleep MS   await N (alerts)   fence   cost N (time N beats)
 *   only RANK (the next word is for that rank alone)
 */
#include <dlfcn.h>
#include <pmix.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pmix_proc_t self;
static sem_t answered, alerted;
static _Atomic pmix_status_t answer;
static _Atomic double last_beat;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void on_alert(size_t handler, pmix_status_t status, const pmix_proc_t *source,
		     pmix_info_t info[], size_t ninfo, pmix_info_t results[], size_t nresults,
		     pmix_event_notification_cbfunc_fn_t done, void *data)
{
	const char *id = "-";

	for (size_t i = 0; i < ninfo; i++)
		if (PMIX_CHECK_KEY(&info[i], PMIX_MONITOR_ID))
			id = info[i].value.data.string;
	printf("%u alert from %u id %s after %.3f\n", self.rank, source->rank, id,
	       now() - last_beat);
	sem_post(&alerted);
	done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

static void on_answer(pmix_status_t status, pmix_info_t *info, size_t ninfo, void *data,
		      pmix_release_cbfunc_t release, void *release_data)
{
	answer = status;
	if (release)
		release(release_data);
	sem_post(&answered);
}

static void request(const char *what, const pmix_info_t *monitor, const pmix_info_t *directives,
		    size_t count, bool blocking)
{
	const pmix_status_t code = PMIX_MONITOR_HEARTBEAT_ALERT;
	pmix_info_t *results = NULL;
	size_t nresults = 0;
	pmix_status_t status;

	if (blocking)
		status =
			PMIx_Process_monitor(monitor, code, directives, count, &results, &nresults);
	else
		status = PMIx_Process_monitor_nb(monitor, code, directives, count, on_answer, NULL);
	if (!blocking && status == PMIX_SUCCESS && sem_wait(&answered) == 0)
		status = answer;
	printf("%u %s %s\n", self.rank, what, PMIx_Error_string(status));
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void monitor(char **words)
{
	uint32_t seconds = number(words[2]), drops = number(words[3]);
	pmix_data_range_t range = !strcmp(words[4], "process") ? PMIX_RANGE_PROC_LOCAL
				  : !strcmp(words[4], "node")  ? PMIX_RANGE_LOCAL
							       : PMIX_RANGE_NAMESPACE;
	pmix_info_t kind, directives[4];

	PMIX_INFO_LOAD(&kind, PMIX_MONITOR_HEARTBEAT, NULL, PMIX_POINTER);
	PMIX_INFO_LOAD(&directives[0], PMIX_MONITOR_ID, words[1], PMIX_STRING);
	PMIX_INFO_LOAD(&directives[1], PMIX_MONITOR_HEARTBEAT_TIME, &seconds, PMIX_UINT32);
	PMIX_INFO_LOAD(&directives[2], PMIX_MONITOR_HEARTBEAT_DROPS, &drops, PMIX_UINT32);
	PMIX_INFO_LOAD(&directives[3], PMIX_RANGE, &range, PMIX_DATA_RANGE);
	last_beat = now();
	request("monitor", &kind, directives, 4, !strcmp(words[0], "monitor"));
	PMIX_INFO_DESTRUCT(&directives[0]);
}

static void simple_request(const char *what, const char *key, const char *text)
{
	pmix_info_t kind;

	PMIX_INFO_LOAD(&kind, key, text, PMIX_STRING);
	request(what, &kind, NULL, 0, true);
	PMIX_INFO_DESTRUCT(&kind);
}

static void beat_for(long ms)
{
	/* Built with the headers of PMIx 6, a program calls this function in place of the macro. */
	void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD);
	void (*function)(void) =
		dlsym(library, "PMIx_Heartbeat") ? dlsym(RTLD_DEFAULT, "PMIx_Heartbeat") : NULL;

	for (double end = now() + (double)ms / 1e3; now() < end; usleep(20000)) {
		last_beat = now();
		if (function)
			function();
		else
			PMIx_Heartbeat();
	}
}

static void time_beats(long count)
{
	struct timespec before, after;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &before);
	for (long i = 0; i < count; i++)
		PMIx_Heartbeat();
	/* A request to the server queues behind the beats that libpmix has yet to send. */
	simple_request("file-monitor", PMIX_MONITOR_FILE, "/dev/null");
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &after);
	printf("%u cost %.1f ns\n", self.rank,
	       ((double)(after.tv_sec - before.tv_sec) * 1e9 +
		(double)(after.tv_nsec - before.tv_nsec)) /
		       (double)count);
}

static int length_of(const char *verb)
{
	if (!strncmp(verb, "monitor", strlen("monitor")))
		return 5;
	return strcmp(verb, "fence") != 0 && strcmp(verb, "file-monitor") != 0 ? 2 : 1;
}

static void run_command(char **words)
{
	const char *verb = words[0];

	if (length_of(verb) == 5)
		monitor(words);
	else if (!strcmp(verb, "cancel"))
		simple_request(verb, PMIX_MONITOR_CANCEL,
			       strcmp(words[1], "all") ? words[1] : NULL);
	else if (!strcmp(verb, "file-monitor"))
		simple_request(verb, PMIX_MONITOR_FILE, "/dev/null");
	else if (!strcmp(verb, "beat"))
		beat_for(number(words[1]));
	else if (!strcmp(verb, "sleep"))
		usleep(number(words[1]) * 1000);
	else if (!strcmp(verb, "fence"))
		PMIx_Fence(NULL, 0, NULL, 0);
	else if (!strcmp(verb, "cost"))
		time_beats(number(words[1]));
	else
		for (long left = number(words[1]); left > 0;)
			left -= sem_wait(&alerted) == 0;
}

int main(int argc, char **argv)
{
	pmix_status_t code = PMIX_MONITOR_HEARTBEAT_ALERT;

	alarm(100); /* rather than wait for good */
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&answered, 0, 0);
	sem_init(&alerted, 0, 0);
	if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS ||
	    PMIx_Register_event_handler(&code, 1, NULL, 0, on_alert, NULL, NULL) < 0)
		return 1;
	for (char **words = argv + 1; *words; words += length_of(*words)) {
		bool mine = strcmp(*words, "only") != 0 || number(words[1]) == self.rank;

		words += strcmp(*words, "only") ? 0 : 2;
		if (mine)
			run_command(words);
	}
	return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
