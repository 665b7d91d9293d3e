#include "agent/offload.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "agent/timer.h"
#include "base/clock.h"
#include "base/file.h"

#define STOP_WAIT (5 * SECOND)

struct job {
	struct job *next;
	struct offload *offload;
	pthread_t thread;
	void (*work)(void *arg, const atomic_bool *stopping);
	void (*done)(void *arg);
	void *arg;
	atomic_bool ended;
};

struct offload {
	int ended_fd; /* an eventfd, written when a job ends */
	struct event *ended;
	struct job *jobs;
	atomic_bool stopping;
};

static void *run_job(void *arg)
{
	struct job *job = arg;

	job->work(job->arg, &job->offload->stopping);
	job->ended = true;
	eventfd_write(job->offload->ended_fd, 1);
	return NULL;
}

static void finish(struct job **link)
{
	struct job *job = *link;

	*link = job->next;
	pthread_join(job->thread, NULL);
	if (job->done)
		job->done(job->arg);
	free(job);
}

static void on_ended(int fd, short what, void *arg)
{
	struct offload *offload = arg;
	eventfd_t count;

	eventfd_read(fd, &count);
	for (struct job **link = &offload->jobs; *link;) {
		if ((*link)->ended)
			finish(link);
		else
			link = &(*link)->next;
	}
}

struct offload *offload_create(struct event_base *loop, struct error *err)
{
	struct offload *offload = calloc(1, sizeof *offload);

	if (!offload)
		error_no_memory(err);
	else if ((offload->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		error_errno(err, "cannot make an eventfd");
	else if (reader_new(&offload->ended, loop, offload->ended_fd, on_ended, offload, err) == 0)
		return offload;
	offload_destroy(offload);
	return NULL;
}

int offload_stop(struct offload *offload)
{
	int64_t until = clock_mono() + STOP_WAIT, left;

	if (!offload)
		return 0;
	offload->stopping = true;
	while (offload->jobs && (left = until - clock_mono()) > 0) {
		poll(&(struct pollfd){offload->ended_fd, POLLIN}, 1, (int)left);
		on_ended(offload->ended_fd, EV_READ, offload);
	}
	return offload->jobs ? -1 : 0;
}

bool offload_is_stopping(const struct offload *offload)
{
	return offload->stopping;
}

void offload_destroy(struct offload *offload)
{
	if (!offload)
		return;
	timer_free(offload->ended);
	file_close(offload->ended_fd);
	free(offload);
}

int offload_start(struct offload *offload, void (*work)(void *arg, const atomic_bool *stopping),
		  void (*done)(void *arg), void *arg, struct error *err)
{
	struct job *job;

	errno = ECANCELED;
	if (offload->stopping)
		return error_set(err, "the agent is stopping");
	if (!(job = malloc(sizeof *job)))
		return error_no_memory(err);
	*job = (struct job){offload->jobs, offload, .work = work, .done = done, .arg = arg};
	errno = pthread_create(&job->thread, NULL, run_job, job);
	if (errno) {
		error_errno(err, "cannot start a thread");
		free(job);
		return -1;
	}
	offload->jobs = job;
	return 0;
}
