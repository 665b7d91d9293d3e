#include "plugins/pmix/monitors.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/pmix/real.h"
#include "ripstop.h"

struct monitor {
	struct ripstop_watch *_Atomic watch; /* NULL while this entry is free */
	char *id;
	char name[RIPSTOP_ID_MAX + 1]; /* the watch's id, which no other monitor has */
	pmix_data_range_t range;
};

/* This must stay valid until PMIx has sent the event. */
struct notification {
	pmix_info_t info[1];
	char id[];
};

/* PMIx's calls take no context, so this state is global. */
static struct {
	pthread_once_t once;
	pthread_mutex_t lock;	 /* held by every call except a beat */
	pthread_mutex_t raising; /* recursive, since a handler may finalize */
	bool relaying;
	_Atomic size_t used;
	struct monitor items[MONITORS_MAX];
} monitors = {
	.once = PTHREAD_ONCE_INIT,
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.raising = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
};

static struct monitor *find(const char *name)
{
	for (size_t i = 0; i < monitors.used; i++)
		if (monitors.items[i].watch && !strcmp(monitors.items[i].name, name))
			return &monitors.items[i];
	return NULL;
}

static struct notification *prepare(const char *name, pmix_data_range_t *range)
{
	const struct monitor *monitor = find(name);
	const char *id = monitor && monitor->id ? monitor->id : "";
	struct notification *note = monitor ? calloc(1, sizeof *note + strlen(id) + 1) : NULL;

	if (!note)
		return NULL;
	*range = monitor->range;
	memcpy(note->id, id, strlen(id) + 1);
	note->info[0] = (pmix_info_t){.key = PMIX_MONITOR_ID,
				      .value = {.type = PMIX_STRING, .data.string = note->id}};
	return note;
}

static void on_sent(pmix_status_t status, void *note)
{
	free(note);
}

/* The agent alerts only this process. PMIx delivers the event to others, on other nodes too. */
static void raise_event(const char *name)
{
	__typeof__(PMIx_Notify_event) *notify = REAL(PMIx_Notify_event);
	struct notification *note;
	pmix_data_range_t range;

	pthread_mutex_lock(&monitors.lock);
	note = prepare(name, &range);
	pthread_mutex_unlock(&monitors.lock);
	if (note && (!notify || notify(PMIX_MONITOR_HEARTBEAT_ALERT, NULL, range, note->info, 1,
				       on_sent, note) != PMIX_SUCCESS))
		free(note);
}

void monitors_hold_events(bool hold)
{
	(hold ? pthread_mutex_lock : pthread_mutex_unlock)(&monitors.raising);
}

static void *relay(void *unused)
{
	struct ripstop_alert alert;

	/* The descriptor changes if the agent loses its files and a new monitor starts. */
	for (;;) {
		poll(&(struct pollfd){.fd = ripstop_alert_fd(), .events = POLLIN}, 1, 1000);
		monitors_hold_events(true);
		while (ripstop_alert_read(&alert))
			if (alert.own && alert.kind == RIPSTOP_STALLED)
				raise_event(alert.id);
		monitors_hold_events(false);
	}
	return NULL;
}

static void forget_after_fork(void)
{
	monitors.used = 0;
	monitors.relaying = false;
	monitors.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	monitors.raising = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_after_fork);
}

/* The thread blocks all signals, so that it receives none of the program's. */
static int start_relay(void)
{
	sigset_t all, before;
	pthread_t thread;

	if (monitors.relaying)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	monitors.relaying = pthread_create(&thread, NULL, relay, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return monitors.relaying ? pthread_detach(thread) : -1;
}

/*
 * An alert names its watch by id. The agent changes an id that is not printable, so this avoids
 * one.
 */
static void choose_name(struct monitor *monitor, const char *id)
{
	snprintf(monitor->name, sizeof monitor->name, "%.100s", id && id[0] ? id : "pmix");
	for (char *c = monitor->name; *c; c++)
		if (*c < ' ' || *c > '~' || *c == '#')
			*c = '_';
	if (find(monitor->name))
		snprintf(monitor->name + strlen(monitor->name), 16, "#%d",
			 (int)(monitor - monitors.items));
}

static pmix_status_t start_locked(const struct monitor_request *request)
{
	uint32_t period =
		request->seconds > UINT32_MAX / 1000 ? UINT32_MAX : request->seconds * 1000;
	struct monitor *monitor = monitors.items;
	size_t index = 0;

	while (index < monitors.used && monitor->watch)
		monitor = &monitors.items[++index];
	if (index == MONITORS_MAX || start_relay() < 0)
		return PMIX_ERR_OUT_OF_RESOURCE;
	free(monitor->id);
	monitor->id = request->id ? strdup(request->id) : NULL;
	if (request->id && !monitor->id)
		return PMIX_ERR_NOMEM;
	monitor->range = request->range;
	monitor->watch = NULL;
	choose_name(monitor, request->id);
	monitor->watch = ripstop_watch_start_range(monitor->name, period, request->drops,
						   RIPSTOP_RANGE_PROCESS);
	if (!monitor->watch)
		return errno == EDQUOT ? PMIX_ERR_OUT_OF_RESOURCE : PASS_ON;
	if (index == monitors.used)
		monitors.used++;
	return PMIX_SUCCESS;
}

pmix_status_t monitors_start(const struct monitor_request *request)
{
	pmix_status_t status;

	if (ripstop_alert_fd() < 0)
		return PASS_ON;
	pthread_once(&monitors.once, prepare_for_forks);
	pthread_mutex_lock(&monitors.lock);
	status = start_locked(request);
	pthread_mutex_unlock(&monitors.lock);
	return status;
}

int monitors_cancel(const char *id)
{
	int count = 0;

	pthread_mutex_lock(&monitors.lock);
	for (struct monitor *m = monitors.items; m < monitors.items + monitors.used; m++) {
		if (m->watch && (!id || (m->id && !strcmp(m->id, id)))) {
			ripstop_watch_stop(atomic_exchange(&m->watch, NULL));
			count++;
		}
	}
	pthread_mutex_unlock(&monitors.lock);
	return count;
}

bool monitors_beat(void)
{
	size_t used = monitors.used;

	for (size_t i = 0; i < used; i++)
		ripstop_beat(monitors.items[i].watch);
	return used;
}
