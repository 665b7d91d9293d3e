#include "agent/file_worker.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/file.h"
#include "base/log.h"
#include "base/units.h"

#define OVERDUE_FORMAT "access to %s has been blocked for over %s, so %s; check the file system"

enum { SHUTDOWN_WAIT_MS = 500 };

struct file_worker {
	struct file_worker_options options;
	pthread_t thread;
	bool has_thread;
	int finished_fd; /* an eventfd, written after each operation */
	struct event *finished, *timer;

	void (*done)(void *owner); /* NULL unless it is busy */
	int64_t deadline;
	bool overdue;

	/* The lock guards these, and orders the two threads' use of the job. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	void (*work)(void *job);
	bool (*has_news)(const void *job); /* NULL if the loop is to be woken in any case */
	bool quit;
};

/* Called with the lock, which it releases first, so that the loop does not wake to wait for it. */
static void wake_loop(struct file_worker *worker)
{
	pthread_mutex_unlock(&worker->lock);
	eventfd_write(worker->finished_fd, 1);
	pthread_mutex_lock(&worker->lock);
}

static void *run_thread(void *arg)
{
	struct file_worker *worker = arg;

	pthread_mutex_lock(&worker->lock);
	while (!worker->quit) {
		void (*work)(void *job) = worker->work;

		if (!work) {
			pthread_cond_wait(&worker->wake, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		work(worker->options.job);
		pthread_mutex_lock(&worker->lock);
		worker->work = NULL;
		if (!worker->has_news || worker->has_news(worker->options.job))
			wake_loop(worker);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* If it has not, the thread will wake the loop when it does. */
static bool has_finished(struct file_worker *worker)
{
	bool finished;

	pthread_mutex_lock(&worker->lock);
	finished = !worker->work;
	worker->has_news = NULL;
	pthread_mutex_unlock(&worker->lock);
	return finished;
}

static bool await_finish(struct file_worker *worker, int64_t timeout)
{
	int64_t until = clock_mono() + timeout;

	for (int64_t left = timeout; !has_finished(worker) && left > 0; left = until - clock_mono())
		poll(&(struct pollfd){worker->finished_fd, POLLIN}, 1, (int)left);
	return has_finished(worker);
}

static void finish(struct file_worker *worker)
{
	void (*done)(void *owner) = worker->done;

	evtimer_del(worker->timer);
	if (worker->overdue)
		log_info("access to %s works again", worker->options.files);
	worker->done = NULL;
	worker->overdue = false;
	done(worker->options.owner);
}

static void become_overdue(struct file_worker *worker)
{
	evtimer_del(worker->timer);
	worker->overdue = true;
	log_warning(OVERDUE_FORMAT, worker->options.files,
		    units_format_duration(worker->deadline).text, worker->options.effect);
	if (worker->options.overdue)
		worker->options.overdue(worker->options.owner);
}

/* Serves both the eventfd and the timer, since either may come first when both are due. */
static void on_event(int fd, short what, void *arg)
{
	struct file_worker *worker = arg;

	if (what & EV_READ)
		eventfd_read(worker->finished_fd, &(eventfd_t){0});
	if (worker->done && has_finished(worker))
		finish(worker);
	else if (what & EV_TIMEOUT)
		become_overdue(worker);
}

static int set_up(struct file_worker *worker, struct event_base *loop, struct error *err)
{
	if ((worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return error_errno(err, "cannot make an eventfd");
	if (reader_new(&worker->finished, loop, worker->finished_fd, on_event, worker, err) < 0 ||
	    timer_new(&worker->timer, loop, on_event, worker, err) < 0)
		return -1;
	if ((errno = pthread_create(&worker->thread, NULL, run_thread, worker)))
		return error_errno(err, "cannot start a thread");
	worker->has_thread = true;
	return 0;
}

struct file_worker *file_worker_create(struct event_base *loop,
				       const struct file_worker_options *options, struct error *err)
{
	struct file_worker *worker = options->job ? malloc(sizeof *worker) : NULL;

	if (!worker) {
		if (options->job)
			options->free_job(options->job);
		error_no_memory(err);
		return NULL;
	}
	*worker = (struct file_worker){*options, .lock = PTHREAD_MUTEX_INITIALIZER,
				       .wake = PTHREAD_COND_INITIALIZER};
	if (set_up(worker, loop, err) == 0)
		return worker;
	file_worker_destroy(worker);
	return NULL;
}

void file_worker_destroy(struct file_worker *worker)
{
	if (!worker)
		return;
	timer_free(worker->finished);
	timer_free(worker->timer);
	if (!await_finish(worker, worker->overdue ? 0 : SHUTDOWN_WAIT_MS)) {
		pthread_detach(worker->thread); /* it keeps its memory until the process exits */
		return;
	}
	pthread_mutex_lock(&worker->lock);
	worker->quit = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
	if (worker->has_thread)
		pthread_join(worker->thread, NULL);
	worker->options.free_job(worker->options.job);
	file_close(worker->finished_fd);
	free(worker);
}

void file_worker_poll(struct file_worker *worker, void (*work)(void *job),
		      bool (*has_news)(const void *job), void (*done)(void *owner),
		      int64_t deadline)
{
	struct timeval after = clock_timeval(deadline);

	assert(!worker->done);
	worker->done = done;
	worker->deadline = deadline;
	/* Not timer_start, which fires at once without memory, and would report a hang. */
	evtimer_add(worker->timer, &after);
	pthread_mutex_lock(&worker->lock);
	worker->work = work;
	worker->has_news = has_news;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
}

void file_worker_start(struct file_worker *worker, void (*work)(void *job),
		       void (*done)(void *owner), int64_t deadline)
{
	file_worker_poll(worker, work, NULL, done, deadline);
}

void file_worker_collect(struct file_worker *worker)
{
	if (worker->done && has_finished(worker))
		event_active(worker->timer, EV_TIMEOUT, 0);
}

void file_worker_wait(struct file_worker *worker)
{
	if (await_finish(worker, worker->deadline))
		finish(worker);
	else
		become_overdue(worker);
}

bool file_worker_is_busy(const struct file_worker *worker)
{
	return worker->done != NULL;
}

bool file_worker_is_overdue(const struct file_worker *worker)
{
	return worker->overdue;
}

int file_worker_status(const struct file_worker *worker, json_t *status)
{
	if (!worker->overdue)
		return 0;
	return status_note(status, OVERDUE_FORMAT, worker->options.files,
			   units_format_duration(worker->deadline).text, worker->options.effect);
}
