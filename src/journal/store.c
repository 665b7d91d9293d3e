#include "journal/store.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "journal/file.h"

enum { READ_WAIT_SECONDS = 5 };

struct store {
	struct journal_limits limits;
	/*
	 * Readers share the writer's connection, since a second one's lock would fail commits. They
	 * wait on a condition, because before glibc 2.30 a mutex times out only by the wall clock.
	 */
	pthread_mutex_t mutex; /* guards `taken` */
	pthread_cond_t released;
	bool taken; /* by one thread, which alone may use the members below */
	struct journal_file file;
	bool suspect; /* a commit has failed, or a read has found damage */
};

static void init_turns(struct store *store)
{
	pthread_condattr_t monotonic;

	pthread_mutex_init(&store->mutex, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&store->released, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

/* Returns false if the deadline comes first. It is monotonic, or NULL for none. */
static bool take_turn(struct store *store, const struct timespec *deadline)
{
	bool got_it;
	int rc = 0;

	pthread_mutex_lock(&store->mutex);
	while (store->taken && rc == 0)
		rc = deadline ? pthread_cond_timedwait(&store->released, &store->mutex, deadline)
			      : pthread_cond_wait(&store->released, &store->mutex);
	got_it = !store->taken;
	store->taken = true;
	pthread_mutex_unlock(&store->mutex);
	return got_it;
}

static void end_turn(struct store *store)
{
	int saved = errno;

	pthread_mutex_lock(&store->mutex);
	store->taken = false;
	pthread_cond_broadcast(&store->released);
	pthread_mutex_unlock(&store->mutex);
	errno = saved;
}

struct store *store_open(const char *folder, const struct journal_limits *limits,
			 struct batch *batch, struct error *err)
{
	struct store *store = calloc(1, sizeof *store);

	if (!store) {
		error_no_memory(err);
		return NULL;
	}
	store->limits = *limits;
	init_turns(store);
	if (journal_file_load(&store->file, folder, batch, &batch->failure) == 0)
		return store;
	error_set(err, "%s", batch->failure.text);
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	int saved = errno;

	if (!store)
		return;
	journal_file_close(&store->file);
	pthread_cond_destroy(&store->released);
	pthread_mutex_destroy(&store->mutex);
	free(store);
	errno = saved;
}

static bool must_reopen(const struct store *store)
{
	return store->suspect || journal_file_changed(&store->file);
}

static bool must_write(const struct store *store, const struct batch *batch)
{
	return batch->expire || json_array_size(batch->events) ||
	       !json_equal(batch->values, store->file.values) || must_reopen(store);
}

static int write_batch(struct store *store, struct batch *batch, struct error *err)
{
	struct journal_file *file = &store->file;
	struct database_change change = {batch->events, batch->values, file->values,
					 .wall = batch->wall, .limits = store->limits};

	if ((!file->database || must_reopen(store)) && journal_file_reopen(file, batch, err) < 0)
		return -1;
	change.last_id = batch->last_id;
	if (database_apply(file->database, &change, err) < 0)
		return -1;
	batch->stored_id = batch->last_id = change.last_id;
	/*
	 * If memory runs out here, the only cost is that the next commit writes some values again.
	 */
	json_object_clear(file->values);
	json_object_update(file->values, batch->values);
	stat(file->path, &file->status);
	return 0;
}

static int write_or_replace(struct store *store, struct batch *batch, struct error *err)
{
	if (write_batch(store, batch, err) == 0)
		return 0;
	if (errno != EBADMSG || journal_file_set_aside(&store->file, batch, err) < 0)
		return -1;
	return write_batch(store, batch, err);
}

static void write_receipt(struct journal_file *file, const struct batch *batch)
{
	if (!file->database || database_is_empty(file->database))
		return;
	file->expected = (struct receipt){.exists = true, .last_id = batch->last_id};
	folder_write_receipt(&file->folder, batch->last_id,
			     batch->has_summary ? batch->summary : NULL);
}

void store_commit(struct store *store, struct batch *batch)
{
	if (batch->failed)
		return;
	take_turn(store, NULL);
	batch->failed =
		must_write(store, batch) && write_or_replace(store, batch, &batch->failure) < 0;
	store->suspect = batch->failed;
	if (!batch->failed)
		write_receipt(&store->file, batch);
	end_turn(store);
}

int store_read(struct store *store, const struct journal_query *query, struct database_slice *slice,
	       struct error *err)
{
	struct timespec deadline;
	int rc = 0;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += READ_WAIT_SECONDS;
	if (!take_turn(store, &deadline)) {
		errno = EBUSY;
		return error_set(err, "a commit has held the journal for over %d s",
				 READ_WAIT_SECONDS);
	}
	if (store->file.database)
		rc = database_events(store->file.database, query, slice, err);
	store->suspect |= rc < 0 && errno == EBADMSG;
	end_turn(store);
	return rc;
}
