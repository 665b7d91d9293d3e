/*
 * Reads the host's list of mounts, and probes those of the spec, each in a helper process.
 *
 * - A mount is probed when it is due; otherwise its last values are kept. The pause is random,
 *   from 2/3 to 4/3 of the spec's `every`, so that nodes that start together drift apart.
 * - A mount with a fault is due again sooner, to confirm the fault or to see it end.
 * - A file server that has accepted a write gets the next only SERVER_WRITE_EVERY probes later.
 * - An agent's first probe cannot wait, since the verdict needs it, and a start or a push reaches
 *   all nodes at once. So that probe only reads from a server, and leaves the write to the second.
 * - A helper's key includes the mount's id. So a helper that is stuck in an old mount does not
 *   count against a new one at the same place.
 * - A helper says which mount it reached. If the list has another there, an automounter has acted
 *   or the list was cut short, and the whole list is read again.
 * - `check` has no later reading, so it probes a mount that does not answer twice in one.
 */
#include "source/host/read_mounts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "reader/capture.h"
#include "reader/tree.h"
#include "source/source.h"

#define RETRY_EVERY (10 * SECOND)
enum { SERVER_WRITE_EVERY = 10 };

/* The probes that run together. */
struct round {
	struct mount_probe *probes[MOST_MOUNTS];
	char keys[MOST_MOUNTS][SUBJECT_SIZE + 16];
	struct helper_call calls[MOST_MOUNTS];
	size_t count;
};

static void forget_values(struct mount_probe *probe)
{
	probe->space = probe->inodes = (struct mount_usage){UNKNOWN, UNKNOWN};
	probe->writable = UNKNOWN;
	probe->write_due = 0;
}

static int prepare(void *values, const struct snapshot *snapshot, const struct spec *spec)
{
	const struct mounts_spec *section = spec_section(spec, SOURCE_MOUNTS);
	struct mounts_reading *reading = values;

	for (size_t i = 0; i < section->count; i++) {
		const struct mount_needed *needed = &section->mounts[i];
		const struct mount_probe *last =
			mounts_find_probe(mounts_reading(snapshot), needed->name);
		struct mount_probe *probe = ARRAY_PUSH(reading->probes, reading->probe_count);

		if (!probe)
			return -1;
		if (last && last->tests_writing == needed->writable &&
		    last->every == needed->every) {
			*probe = *last;
			continue;
		}
		*probe = (struct mount_probe){
			.tests_writing = needed->writable, .is_new = true, .every = needed->every};
		TEXT_SET(probe->name, needed->name);
		forget_values(probe);
	}
	return 0;
}

static int64_t time_after_about(int64_t pause)
{
	return clock_mono() + pause * 2 / 3 + random_below(pause * 2 / 3);
}

static void conclude(struct mount_probe *probe, enum probe_result result, const char *why)
{
	bool is_well = result == PROBE_ANSWERED && probe->writable != 0;

	probe->last = clock_mono();
	if (result != probe->result || !probe->repeats) {
		probe->first = probe->last;
		probe->repeats = 0;
	}
	probe->repeats = MIN(probe->repeats + 1, INT16_MAX);
	probe->result = result;
	TEXT_SET(probe->why, why);
	text_clean(probe->why);
	if (result != PROBE_ANSWERED)
		forget_values(probe);
	probe->due = time_after_about(is_well ? probe->every : MIN(probe->every, RETRY_EVERY));
}

static struct mount_usage usage_of(const json_t *values, const char *total, const char *free)
{
	struct mount_usage usage = {json_get_int(values, total, 0),
				    json_get_int(values, free, UNKNOWN)};

	return usage.total > 0 && usage.free >= 0 ? usage : (struct mount_usage){UNKNOWN, UNKNOWN};
}

/* What a file system returns once it has lost its server or its disk. */
static bool is_failure(int error)
{
	return error == EIO || error == ESTALE || error == ENOTCONN || error == ECONNABORTED ||
	       error == ETIMEDOUT || error == EHOSTDOWN || error == EHOSTUNREACH ||
	       error == ESHUTDOWN || error == EUCLEAN || error == EBADMSG;
}

/*
 * A file system that is full has accepted the write. One that refuses root says nothing of users.
 */
static void take_write(struct mount_probe *probe, const struct mount *mount, int error)
{
	probe->write_error = error;
	probe->write_put_off = false;
	if (error == EROFS || is_failure(error))
		probe->writable = 0;
	else
		probe->writable = !error || error == ENOSPC || error == EDQUOT ? 1 : UNKNOWN;
	probe->write_due = probe->writable && !mount_is_on_disk(mount)
				   ? time_after_about(probe->every * SERVER_WRITE_EVERY)
				   : 0;
}

static void take_values(struct mount_probe *probe, const struct mount *mount, const json_t *values)
{
	int error = (int)json_get_int(values, "error", 0);

	if (!mount || mount_is_trigger(mount)) {
		conclude(probe, PROBE_NONE, "");
	} else if (error) {
		conclude(probe, is_failure(error) ? PROBE_UNANSWERED : PROBE_UNKNOWN,
			 strerror(error));
	} else if (json_get_int(values, "id", UNKNOWN) != mount->id) {
		conclude(probe, PROBE_UNKNOWN, "the path leads this process to another mount");
	} else {
		probe->space = usage_of(values, "bytes", "free_bytes");
		probe->inodes = usage_of(values, "inodes", "free_inodes");
		if (json_object_get(values, "write_error"))
			take_write(probe, mount, (int)json_get_int(values, "write_error", 0));
		conclude(probe, PROBE_ANSWERED, "");
	}
}

/* NULL unless the helper got to its end. */
static json_t *values_of(const struct answer *answer)
{
	return answer->count == 2 ? json_loadb(answer->parts[1].data, answer->parts[1].len, 0, NULL)
				  : NULL;
}

static int id_at(const struct mounts_reading *reading, const char *name)
{
	const struct mount *mount = mounts_find(reading, name);

	return mount ? mount->id : 0;
}

static void take_answer(struct mount_probe *probe, const struct mounts_reading *reading,
			const struct answer *answer, bool live)
{
	json_t *values = values_of(answer);

	probe->mount_id = id_at(reading, probe->name);
	if (values)
		take_values(probe, mounts_find(reading, probe->name), values);
	else if (answer->end == ANSWER_STUCK || (answer->end == ANSWER_TIMED_OUT && answer->count))
		conclude(probe, PROBE_UNANSWERED, answer->why.text);
	else if (answer->end == ANSWER_NOT_RUN && !live)
		conclude(probe, PROBE_NONE, "");
	else
		conclude(probe, PROBE_UNKNOWN,
			 answer->why.text[0] ? answer->why.text
					     : "the helper's answer is malformed");
	json_decref(values);
}

static void add_call(struct round *round, struct mount_probe *probe, bool may_write)
{
	size_t i = round->count++;
	bool is_write_due = probe->tests_writing && clock_mono() >= probe->write_due;
	bool writes = is_write_due && may_write;

	probe->write_put_off = is_write_due && !may_write;
	round->probes[i] = probe;
	TEXT_FORMAT(round->keys[i], "%s@%d", probe->name, probe->mount_id);
	round->calls[i] = (struct helper_call){round->keys[i], writes ? MOUNT_TEST_WRITE : NULL};
}

static void plan_round(struct round *round, struct mounts_reading *reading, bool probes_again)
{
	for (size_t i = 0; i < reading->probe_count; i++) {
		struct mount_probe *probe = &reading->probes[i];
		const struct mount *mount = mounts_find(reading, probe->name);
		bool is_local = mount && !mount_is_on_server(mount) && !mount_is_trigger(mount);
		bool may_write = is_local || !probe->is_new || !probes_again;
		int id = id_at(reading, probe->name);

		probe->is_new = false;
		if (id != probe->mount_id) {
			probe->mount_id = id;
			probe->due = probe->repeats = 0;
			forget_values(probe);
		}
		if (clock_mono() < probe->due)
			continue;
		if (mount || mounts_is_automounted(reading, probe->name))
			add_call(round, probe, may_write);
		else
			conclude(probe, PROBE_NONE, "");
	}
}

static bool reached_another_mount(const struct round *round)
{
	bool another = false;

	for (size_t i = 0; i < round->count; i++) {
		json_t *values = values_of(&round->calls[i].answer);
		int listed = round->probes[i]->mount_id;

		another |= json_get_int(values, "id", listed) != listed;
		json_decref(values);
	}
	return another;
}

static int run_round(struct mounts_reading *reading, struct reader *reader, int64_t timeout,
		     struct buf *lines, struct error *err)
{
	struct round *round = calloc(1, sizeof *round);
	int rc = 0;

	if (!round)
		return error_no_memory(err);
	plan_round(round, reading, reader->tree->follows_log && !reader->is_dry_run);
	if (round->count)
		reader_run_helpers(reader, &(struct helper_batch){"mounts", round->calls,
								  round->count, timeout});
	if (reached_another_mount(round))
		rc = mounts_read_list(reading, reader, true, lines, err);
	for (size_t i = 0; i < round->count; i++) {
		take_answer(round->probes[i], reading, &round->calls[i].answer, reader->tree->live);
		answer_free(&round->calls[i].answer);
	}
	free(round);
	return rc;
}

static bool make_unanswered_due(struct mounts_reading *reading)
{
	bool any = false;

	for (size_t i = 0; i < reading->probe_count; i++) {
		bool unanswered = reading->probes[i].result == PROBE_UNANSWERED;

		reading->probes[i].due = unanswered ? 0 : INT64_MAX;
		any |= unanswered;
	}
	return any;
}

/* A capture holds one answer for each mount, so it gives all its time to one round. */
static int probe_mounts(struct mounts_reading *reading, struct reader *reader, struct buf *lines,
			struct error *err)
{
	const struct tree *tree = reader->tree;
	int64_t third = reader_time_left(reader) / 300 * 100;

	if (tree->follows_log || tree->capture || !tree->live || !third)
		return run_round(reading, reader, HOUR, lines, err);
	if (run_round(reading, reader, 2 * third, lines, err) < 0)
		return -1;
	return make_unanswered_due(reading) ? run_round(reading, reader, third, lines, err) : 0;
}

/* Older captures have no list of mounts, which matters only if the spec names some. */
static int read_mounts(void *values, struct reader *reader, struct error *err)
{
	struct mounts_reading *reading = values;
	struct buf lines = {0};
	int rc = mounts_read_list(reading, reader, false, &lines, err);

	if (rc == 0)
		rc = probe_mounts(reading, reader, &lines, err);
	if (rc == 0)
		capture_file(reader->tree->capture, HOST_MOUNTINFO, lines.data, lines.len);
	buf_free(&lines);
	return reading->probe_count ? rc : 0;
}

static int64_t next_read(const void *values)
{
	const struct mounts_reading *reading = values;
	int64_t first = 0;

	for (size_t i = 0; i < reading->probe_count; i++)
		if (!first || reading->probes[i].due < first)
			first = reading->probes[i].due;
	return first;
}

static void free_values(void *values)
{
	struct mounts_reading *reading = values;

	free(reading->mounts);
	free(reading->probes);
}

const struct source_reader mounts_reader = {
	.sweeps = SWEEP_CONFIG,
	.size = sizeof(struct mounts_reading),
	.open = mounts_watch_open,
	.close = mounts_watch_close,
	.prepare = prepare,
	.read = read_mounts,
	.helper = mounts_helper,
	.next_read = next_read,
	.free_values = free_values,
};
