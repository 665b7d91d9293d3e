/*
 * The thread works in rounds. It waits for events and handles them, saves the records whose notices
 * are stored, and signals the agent's loop. That loop only reads the registry's counts. For
 * anything else it sets `stored`, `request` or `stopping`, and wakes the thread.
 */
#include "agent/watches/thread.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/timer.h"
#include "agent/watches/listener.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define PRIVATE_FOLDER "watch.state"
/* A round of the thread's loop takes milliseconds. If none ends for this long, it is blocked. */
#define BLOCKED_AFTER (3 * SECOND)
/* Records are saved for this many milliseconds at a time, so that deadlines are met in between. */
#define SAVE_SLICE 2

struct list_request {
	uint64_t number;
	bool all, by_launch, for_evidence;
	/* The job or the launch, with one more byte, so that a name too long matches none. */
	char name[RIPSTOP_JOB_MAX + 2];
};

struct watch_thread {
	/* Once the thread runs, only it uses these, except for registry_counts. */
	struct event_base *loop;
	struct registry *registry;
	struct watch_listener *listener;
	struct event *due, *woken;
	bool has_news;
	char folder[PATH_MAX];

	pthread_t id;
	bool started;
	int wake_fd, news_fd, listed_fd; /* eventfds: to the thread, to the loop, to a reader */
	struct backlog backlog;
	_Atomic uint64_t stored;
	_Atomic int64_t woken_at; /* the first wake-up that no round has followed yet, or 0 */
	_Atomic int64_t last_round;
	atomic_bool stopping;

	pthread_mutex_t lock; /* for the members below */
	struct list_request request;
	uint64_t listed; /* the number of the request that `list` answers */
	struct watch_answer list;
	int list_result;
};

static void on_notice(void *arg, const struct notice *notice)
{
	struct watch_thread *thread = arg;

	if (backlog_add(&thread->backlog, notice) < 0)
		log_warning("out of memory: a %s event of job %s is lost",
			    notice_names[notice->kind], notice->job);
	thread->has_news = true;
}

static void on_charge(void *arg, uid_t uid, pid_t pid, int64_t cpu_us)
{
	struct watch_thread *thread = arg;

	watch_listener_charge(thread->listener, &(struct ucred){.pid = pid, .uid = uid}, cpu_us);
}

void watch_answer_free(struct watch_answer *answer)
{
	free(answer->watches.items);
	free(answer->traces.items);
}

static int list_for_evidence(struct watch_thread *thread, const char *job,
			     struct watch_answer *list)
{
	if (backlog_list_deaths(&thread->backlog, job, &list->watches) < 0)
		return -1;
	return registry_list_traces(thread->registry, job, &list->traces);
}

static void make_list(struct watch_thread *thread, const struct list_request *request)
{
	struct watch_answer list = {0};
	char job[sizeof request->name];
	int rc;

	TEXT_SET(job, request->by_launch ? registry_job_of_launch(thread->registry, request->name)
					 : request->name);
	rc = registry_list(thread->registry, request->all ? NULL : job, &list.watches);
	if (rc == 0 && request->for_evidence)
		rc = list_for_evidence(thread, job, &list);
	pthread_mutex_lock(&thread->lock);
	watch_answer_free(&thread->list);
	thread->list = list;
	thread->list_result = rc;
	thread->listed = request->number;
	pthread_mutex_unlock(&thread->lock);
	eventfd_write(thread->listed_fd, 1);
	thread->has_news = true;
}

static void on_woken(evutil_socket_t fd, short what, void *arg)
{
	struct watch_thread *thread = arg;
	struct list_request request;
	eventfd_t ignored;

	eventfd_read(fd, &ignored);
	pthread_mutex_lock(&thread->lock);
	request = thread->request;
	pthread_mutex_unlock(&thread->lock);
	if (request.number != thread->listed)
		make_list(thread, &request);
}

static void on_due(evutil_socket_t fd, short what, void *arg)
{
	registry_run(((struct watch_thread *)arg)->registry);
}

/* Signals the agent's loop if the last round has news for it. */
static void publish(struct watch_thread *thread)
{
	struct registry_counts counts = registry_counts(thread->registry);
	size_t watches = 0;

	if (thread->has_news)
		eventfd_write(thread->news_fd, 1);
	thread->has_news = false;
	for (size_t i = 0; i < WATCH_STATUSES; i++)
		watches += counts.watches[i];
	backlog_reserve(&thread->backlog, watches);
}

/* Returns whether there is more to save. */
static bool save_until(struct watch_thread *thread, int64_t until)
{
	while (registry_save(thread->registry, thread->stored))
		if (clock_mono() >= until)
			return true;
	return false;
}

static void close_registry(struct watch_thread *thread)
{
	timer_free(thread->due);
	timer_free(thread->woken);
	watch_listener_destroy(thread->listener);
	registry_destroy(thread->registry);
	if (thread->loop)
		event_base_free(thread->loop);
}

/* Notices that are not yet stored are not saved as reported, so the next agent reports them. */
static void *run(void *arg)
{
	struct watch_thread *thread = arg;

	registry_recover(thread->registry, thread->folder);
	eventfd_write(thread->listed_fd, 1);
	while (!thread->stopping) {
		bool more = save_until(thread, clock_mono() + SAVE_SLICE);

		publish(thread);
		thread->last_round = clock_mono();
		thread->woken_at = 0;
		event_base_loop(thread->loop, EVLOOP_ONCE | (more ? EVLOOP_NONBLOCK : 0));
	}
	save_until(thread, INT64_MAX);
	close_registry(thread);
	return NULL;
}

static int open_registry(struct watch_thread *thread, const char *socket,
			 const struct registry_options *options, struct error *err)
{
	char parent[PATH_MAX], public[PATH_MAX];

	if (wire_path(socket, ".", parent, sizeof parent) < 0 ||
	    wire_path(socket, PRIVATE_FOLDER, thread->folder, sizeof thread->folder) < 0 ||
	    wire_path(socket, WIRE_FOLDER, public, sizeof public) < 0)
		return error_errno(err, "%s", socket);
	if (file_make_dirs(parent, 0755, err) < 0 ||
	    !(thread->registry = registry_create(thread->folder, options, err)) ||
	    !(thread->listener =
		      watch_listener_create(thread->loop, public, thread->registry, err)))
		return -1;
	return reader_new(&thread->due, thread->loop, registry_fd(thread->registry), on_due, thread,
			  err);
}

static int open_loop(struct watch_thread *thread, struct error *err)
{
	if ((thread->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    (thread->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    (thread->listed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    !(thread->loop = event_base_new()))
		return error_errno(err, "cannot make the event loop for watches");
	return reader_new(&thread->woken, thread->loop, thread->wake_fd, on_woken, thread, err);
}

static int start(struct watch_thread *thread, struct error *err)
{
	if ((errno = pthread_create(&thread->id, NULL, run, thread)))
		return error_errno(err, "cannot start the thread for watches");
	pthread_setname_np(thread->id, "watches");
	thread->started = true;
	/* Wait for the recovery, so that the first metrics count the earlier agent's watches. */
	poll(&(struct pollfd){.fd = thread->listed_fd, .events = POLLIN}, 1, BLOCKED_AFTER);
	return 0;
}

struct watch_thread *watch_thread_create(const char *socket, struct registry_options limits,
					 struct error *err)
{
	struct watch_thread *thread = calloc(1, sizeof *thread);

	if (!thread) {
		error_no_memory(err);
		return NULL;
	}
	thread->wake_fd = thread->news_fd = thread->listed_fd = -1;
	pthread_mutex_init(&thread->lock, NULL);
	pthread_mutex_init(&thread->backlog.lock, NULL);
	limits.notify = on_notice;
	limits.charge = on_charge;
	limits.arg = thread;
	limits.warn = log_warning;
	if (open_loop(thread, err) == 0 && open_registry(thread, socket, &limits, err) == 0 &&
	    start(thread, err) == 0)
		return thread;
	watch_thread_destroy(thread);
	return NULL;
}

static void wake(struct watch_thread *thread)
{
	atomic_compare_exchange_strong(&thread->woken_at, &(int64_t){0}, clock_mono());
	eventfd_write(thread->wake_fd, 1);
}

/* A timed join goes by the wall clock, and ThreadSanitizer does not know the monotonic one. */
static bool stop(struct watch_thread *thread)
{
	int64_t deadline = clock_mono() + BLOCKED_AFTER;

	thread->stopping = true;
	wake(thread);
	while (pthread_tryjoin_np(thread->id, NULL) != 0) {
		if (!clock_left(deadline))
			return false;
		usleep(1000);
	}
	return true;
}

void watch_thread_destroy(struct watch_thread *thread)
{
	if (!thread)
		return;
	if (!thread->started) {
		close_registry(thread);
	} else if (!stop(thread)) {
		log_warning("the thread for watches is blocked; stopping without it");
		pthread_detach(thread->id);
		return;
	}
	file_close(thread->wake_fd);
	file_close(thread->news_fd);
	file_close(thread->listed_fd);
	free(thread->backlog.items);
	watch_answer_free(&thread->list);
	free(thread);
}

struct backlog *watch_thread_backlog(struct watch_thread *thread)
{
	return &thread->backlog;
}

int watch_thread_fd(const struct watch_thread *thread)
{
	return thread->news_fd;
}

void watch_thread_stored(struct watch_thread *thread, uint64_t count)
{
	if (atomic_exchange(&thread->stored, count) != count)
		wake(thread);
}

struct registry_counts watch_thread_counts(struct watch_thread *thread)
{
	return registry_counts(thread->registry);
}

bool watch_thread_is_blocked(struct watch_thread *thread)
{
	int64_t since = thread->woken_at, now = clock_mono();

	if (!since && now - thread->last_round > SECOND)
		wake(thread);
	return since && now - since >= BLOCKED_AFTER;
}

void watch_thread_ask_list(struct watch_thread *thread, struct watch_query query)
{
	pthread_mutex_lock(&thread->lock);
	thread->request.number++;
	thread->request.all = !query.job && !query.launch;
	thread->request.by_launch = query.launch != NULL;
	thread->request.for_evidence = query.for_evidence;
	TEXT_SET(thread->request.name, query.launch ? query.launch : query.job);
	pthread_mutex_unlock(&thread->lock);
	wake(thread);
}

bool watch_thread_will_list_deaths(struct watch_thread *thread)
{
	bool asked;

	pthread_mutex_lock(&thread->lock);
	asked = thread->request.for_evidence && thread->listed != thread->request.number;
	pthread_mutex_unlock(&thread->lock);
	return asked && !watch_thread_is_blocked(thread);
}

static bool take_list(struct watch_thread *thread, struct watch_answer *list, int *result)
{
	bool ready;

	pthread_mutex_lock(&thread->lock);
	if ((ready = thread->listed == thread->request.number)) {
		*list = thread->list;
		*result = thread->list_result;
		thread->list = (struct watch_answer){0};
	}
	pthread_mutex_unlock(&thread->lock);
	return ready;
}

int watch_thread_await_list(struct watch_thread *thread, struct watch_answer *answer,
			    struct error *err)
{
	eventfd_t ignored;
	int result;

	while (!take_list(thread, answer, &result)) {
		if (watch_thread_is_blocked(thread))
			return error_set(err, "%s", WATCH_THREAD_BLOCKED);
		poll(&(struct pollfd){.fd = thread->listed_fd, .events = POLLIN}, 1, 100);
		eventfd_read(thread->listed_fd, &ignored);
	}
	return result < 0 ? error_no_memory(err) : 0;
}
