#include "journal/writer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"

struct writer {
	struct store *store;
	pthread_t thread;
	struct batch *batch; /* the next to commit; NULL tells the thread to exit */
	sem_t started;
	atomic_bool ended; /* hands the batch back */
	int wake_up;	   /* an eventfd, written once `ended` is set */
};

static void *run(void *arg)
{
	struct writer *writer = arg;

	for (;;) {
		if (sem_wait(&writer->started) < 0)
			continue; /* interrupted by a signal */
		if (!writer->batch)
			return NULL;
		store_commit(writer->store, writer->batch);
		writer->ended = true;
		eventfd_write(writer->wake_up, 1);
	}
}

struct writer *writer_create(struct store *store, struct error *err)
{
	struct writer *writer = calloc(1, sizeof *writer);

	if (!writer) {
		error_no_memory(err);
		return NULL;
	}
	writer->store = store;
	sem_init(&writer->started, 0, 0);
	writer->wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (writer->wake_up >= 0 &&
	    (errno = pthread_create(&writer->thread, NULL, run, writer)) == 0)
		return writer;
	error_errno(err, "cannot start the thread that writes the journal");
	file_close(writer->wake_up);
	free(writer);
	return NULL;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	writer_start(writer, NULL);
	pthread_join(writer->thread, NULL);
	sem_destroy(&writer->started);
	file_close(writer->wake_up);
	free(writer);
}

void writer_start(struct writer *writer, struct batch *batch)
{
	writer->batch = batch;
	sem_post(&writer->started);
}

int writer_fd(const struct writer *writer)
{
	return writer->wake_up;
}

bool writer_wait(struct writer *writer, int64_t timeout)
{
	struct pollfd wake_up = {writer->wake_up, POLLIN};
	int64_t deadline = clock_mono() + timeout;
	eventfd_t count;

	while (eventfd_read(writer->wake_up, &count) < 0) {
		int64_t left = deadline - clock_mono();

		if (left <= 0)
			return false;
		poll(&wake_up, 1, (int)left);
	}
	return atomic_exchange(&writer->ended, false);
}
