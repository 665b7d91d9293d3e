/*
 * One file_worker does all I/O on the spec's files, so no read overlaps a store. When the worker is
 * free, start_next gives it the first of these that is waiting:
 *
 *   reload  Read the files, and load them.
 *   push    Read the files, and compile the push on top of them. Store it, adopt it, and answer.
 *           A push with make_text begins with a reload. A push ends with one if the files were
 *           refused, since the push may have replaced the broken file.
 *   poll    Read the files. Load them if they have changed, and are still the same SETTLE_MS later.
 *
 * Before a push or a dry run is answered, it waits up to SOURCES_WAIT for the sources that depend
 * on the spec to be read under it. No other operation starts meanwhile.
 *
 * When an operation is overdue, the spec in force stays, and every push fails until the operation
 * ends. If that was a store which succeeds after all, a later poll finds the file.
 */
#include "agent/spec_updates.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/file_worker.h"
#include "agent/timer.h"
#include "reader/node.h"

/* Long enough for two syncs of a slow disk, and short of the 10 s after which clients give up. */
#define STORE_DEADLINE (9 * SECOND)
#define SOURCES_WAIT (2 * SECOND)
#define FILES_HANG "reading or writing the spec's files hangs; check their file systems"

/* An editor may write a file in parts, and the first part may be a valid spec. */
enum { SETTLE_MS = 150 };
enum { MAX_PUSHES = 256 };

enum push_stage { PUSH_WAITING, PUSH_READING, PUSH_TRYING, PUSH_STORING, PUSH_ADOPTED };

struct spec_updates {
	struct specs *specs;
	struct node *node;
	struct file_worker *worker;
	struct spec_files *files; /* the worker's job */
	bool started, reload_wanted, poll_wanted;

	struct spec_reading edited; /* an edit that may be incomplete */
	struct event *settle;
	bool settled; /* SETTLE_MS have passed since `edited` was read */

	struct push *pushes;	     /* oldest first */
	enum push_stage stage;	     /* of the oldest */
	struct spec_version version; /* of the oldest, while it is being tried or stored */
	struct event *answer;	     /* pending while the oldest waits for sources */
};

static void start_next(struct spec_updates *updates);

static void load_files(struct spec_updates *updates)
{
	spec_reading_move(&updates->files->loaded, &updates->files->reading);
	/* After a lack of memory no reading equals this one, so the next poll tries again. */
	if (!specs_load_files(updates->specs, &updates->files->loaded))
		error_no_memory(&updates->files->loaded.error);
	if (updates->started) /* before that, the first sweep is still to come */
		specs_judge(updates->specs);
}

static void on_reloaded(void *arg)
{
	load_files(arg);
	start_next(arg);
}

static void on_polled(void *arg)
{
	struct spec_updates *updates = arg;
	struct spec_reading *now = &updates->files->reading;
	bool changed = spec_files_changed(updates->files);

	if (changed && updates->settled && spec_readings_equal(now, &updates->edited)) {
		load_files(updates);
	} else if (changed) {
		spec_reading_move(&updates->edited, now);
		timer_start(updates->settle, SETTLE_MS);
	}
	updates->settled = false;
	start_next(updates);
}

static void on_settled(int fd, short what, void *arg)
{
	struct spec_updates *updates = arg;

	updates->settled = true;
	spec_updates_poll(updates);
}

static struct push *remove_push(struct spec_updates *updates)
{
	struct push *push = updates->pushes;

	if (updates->stage == PUSH_TRYING)
		node_end_trial(updates->node);
	evtimer_del(updates->answer);
	updates->pushes = push->next;
	updates->stage = PUSH_WAITING;
	return push;
}

static void end_push(struct spec_updates *updates, int error, const char *message)
{
	struct push *push = remove_push(updates);

	spec_version_free(&updates->version);
	push->done(push, error, message);
}

static void end_dry_run(struct spec_updates *updates)
{
	struct push *push = updates->pushes;

	updates->pushes = push->next; /* since the hook frees it */
	updates->stage = PUSH_WAITING;
	push->dry_run(push, &updates->version);
	node_end_trial(updates->node);
	spec_version_free(&updates->version);
}

static void on_answer(int fd, short what, void *arg)
{
	struct spec_updates *updates = arg;

	if (updates->stage == PUSH_TRYING)
		end_dry_run(updates);
	else
		end_push(updates, 0, "");
	start_next(updates);
}

static void answer_after_sources(struct spec_updates *updates)
{
	timer_start(updates->answer, node_awaits_sources(updates->node) ? SOURCES_WAIT : 0);
}

void spec_updates_judged(struct spec_updates *updates)
{
	if (evtimer_pending(updates->answer, NULL) && !node_awaits_sources(updates->node))
		timer_start(updates->answer, 0);
}

static void on_reloaded_after_push(void *arg)
{
	struct spec_updates *updates = arg;

	load_files(updates);
	if (updates->stage == PUSH_ADOPTED)
		answer_after_sources(updates);
	start_next(updates);
}

static void adopt_push(struct spec_updates *updates)
{
	struct spec_reading on_disk = {.texts = updates->files->to_store};

	specs_adopt(updates->specs, &updates->version, updates->pushes->by);
	updates->stage = PUSH_ADOPTED;
	if (specs_files_are_refused(updates->specs)) {
		file_worker_start(updates->worker, spec_files_read, on_reloaded_after_push,
				  FILE_READ_DEADLINE);
	} else {
		updates->files->to_store = (struct spec_texts){0};
		spec_reading_move(&updates->files->loaded, &on_disk);
		answer_after_sources(updates);
	}
}

static void on_stored(void *arg)
{
	struct spec_updates *updates = arg;
	const struct spec_files *files = updates->files;

	if (updates->stage == PUSH_STORING && files->store_errno)
		end_push(updates, files->store_errno, files->store_error.text);
	else if (updates->stage == PUSH_STORING)
		adopt_push(updates);
	start_next(updates);
}

static void store_push(struct spec_updates *updates)
{
	struct error err;

	spec_texts_free(&updates->files->to_store);
	if (spec_texts_copy(&updates->files->to_store, &updates->version.texts, &err) < 0) {
		end_push(updates, ENOMEM, err.text);
		return;
	}
	updates->stage = PUSH_STORING;
	file_worker_start(updates->worker, spec_files_store, on_stored, STORE_DEADLINE);
}

static void compile_push(struct spec_updates *updates)
{
	struct push *push = updates->pushes;
	struct error err;

	if (specs_prepare(updates->specs, &updates->files->reading, push->text, push->len,
			  &updates->version, &err) < 0) {
		end_push(updates, errno == EINVAL ? EINVAL : ENOMEM, err.text);
	} else if (push->dry_run) {
		updates->stage = PUSH_TRYING;
		node_begin_trial(updates->node, updates->version.spec);
		answer_after_sources(updates);
	} else {
		store_push(updates);
	}
}

static void on_read_for_push(void *arg)
{
	struct spec_updates *updates = arg;

	if (updates->stage == PUSH_READING)
		compile_push(updates);
	start_next(updates);
}

static void make_text(struct spec_updates *updates)
{
	struct push *push = remove_push(updates); /* since the hook may free it */

	if (!push->make_text(push))
		return;
	updates->pushes = push;
	updates->stage = PUSH_READING;
	file_worker_start(updates->worker, spec_files_read_unpushed, on_read_for_push,
			  FILE_READ_DEADLINE);
}

static void on_reloaded_before_push(void *arg)
{
	struct spec_updates *updates = arg;

	load_files(updates);
	if (updates->stage == PUSH_READING)
		make_text(updates);
	start_next(updates);
}

static void start_next(struct spec_updates *updates)
{
	struct file_worker *worker = updates->worker;

	file_worker_collect(worker);
	if (file_worker_is_busy(worker) || evtimer_pending(updates->answer, NULL))
		return;
	if (updates->reload_wanted) {
		updates->reload_wanted = false;
		file_worker_start(worker, spec_files_read, on_reloaded, FILE_READ_DEADLINE);
	} else if (updates->pushes && updates->pushes->make_text) {
		updates->stage = PUSH_READING;
		file_worker_start(worker, spec_files_read, on_reloaded_before_push,
				  FILE_READ_DEADLINE);
	} else if (updates->pushes) {
		updates->stage = PUSH_READING;
		file_worker_start(worker, spec_files_read_unpushed, on_read_for_push,
				  FILE_READ_DEADLINE);
	} else if (updates->poll_wanted && !evtimer_pending(updates->settle, NULL)) {
		updates->poll_wanted = false;
		file_worker_poll(worker, spec_files_read, spec_files_changed, on_polled,
				 FILE_READ_DEADLINE);
	}
}

/* Tells each sender how far its push has come. */
static void abort_pushes(struct spec_updates *updates, int error, const char *why)
{
	while (updates->pushes) {
		struct error message;

		error_set(&message, "%s: %s",
			  updates->stage == PUSH_STORING
				  ? "the spec is not stored yet, but may still take effect"
				  : "nothing was changed",
			  why);
		end_push(updates, updates->stage == PUSH_ADOPTED ? 0 : error, message.text);
	}
}

static void on_overdue(void *updates)
{
	abort_pushes(updates, ETIMEDOUT, FILES_HANG);
}

/* Reading the small files whole is as cheap as a stat of each, and also sees a swap of links. */
void spec_updates_poll(struct spec_updates *updates)
{
	updates->poll_wanted = true;
	start_next(updates);
}

void spec_updates_reload(struct spec_updates *updates)
{
	updates->reload_wanted = true;
	start_next(updates);
}

void spec_updates_push(struct spec_updates *updates, struct push *push)
{
	struct push **end = &updates->pushes;
	size_t waiting = 0;

	for (; *end; end = &(*end)->next)
		waiting++;
	if (waiting >= MAX_PUSHES) {
		push->done(push, EBUSY, "the agent is busy with other pushes; try again");
		return;
	}
	push->next = NULL;
	*end = push;
	if (file_worker_is_overdue(updates->worker))
		on_overdue(updates);
	start_next(updates);
}

static int set_up(struct spec_updates *updates, struct event_base *loop,
		  const struct spec_paths *paths, struct error *err)
{
	struct file_worker_options options = {
		.files = "the spec's files",
		.effect = "the last good spec stays and pushes fail",
		.job = updates->files = spec_files_create(paths),
		.free_job = spec_files_destroy,
		.overdue = on_overdue,
		.owner = updates,
	};

	if (!(updates->worker = file_worker_create(loop, &options, err)) ||
	    timer_new(&updates->settle, loop, on_settled, updates, err) < 0 ||
	    timer_new(&updates->answer, loop, on_answer, updates, err) < 0)
		return -1;
	spec_updates_reload(updates);
	file_worker_wait(updates->worker);
	if (file_worker_is_overdue(updates->worker))
		specs_lack_files(updates->specs, &(struct error){FILES_HANG});
	updates->started = true;
	return 0;
}

struct spec_updates *spec_updates_create(struct event_base *loop, const struct spec_paths *paths,
					 struct specs *specs, struct node *node, struct error *err)
{
	struct spec_updates *updates = calloc(1, sizeof *updates);

	if (!updates) {
		error_no_memory(err);
		return NULL;
	}
	updates->specs = specs;
	updates->node = node;
	if (set_up(updates, loop, paths, err) == 0)
		return updates;
	spec_updates_destroy(updates);
	return NULL;
}

void spec_updates_destroy(struct spec_updates *updates)
{
	if (!updates)
		return;
	abort_pushes(updates, ECANCELED, "the agent is stopping");
	file_worker_destroy(updates->worker);
	timer_free(updates->settle);
	timer_free(updates->answer);
	spec_texts_free(&updates->edited.texts);
	free(updates);
}

int spec_updates_status(const struct spec_updates *updates, json_t *status)
{
	return file_worker_status(updates->worker, status);
}
