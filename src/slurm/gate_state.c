#include "slurm/gate_state.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"

#define STATE_LIMIT ((size_t)64 << 10)
#define LOCK_WAIT (5 * SECOND)

static int read_state(struct gate_state *state, struct enforce_memory *memory, struct error *err)
{
	struct buf text = {0};
	int result = file_read(state->path, STATE_LIMIT, &text, err);

	if (result < 0) {
		result = errno == ENOENT ? 0 : -1;
	} else {
		/* A damaged file counts as none. One of a newer version must not be replaced. */
		state->as_read = json_parse(buf_text(&text), text.len, NULL);
		if (state->as_read && enforce_memory_from_json(memory, state->as_read, err) < 0)
			result = error_prefix(err, "%s", state->path);
	}
	state->good_since.mono = json_get_int(state->as_read, "good_since_mono", 0);
	state->good_since.wall = json_get_int(state->as_read, "good_since", 0);
	memory->next_count = json_get_int(state->as_read, "next_count", 0);
	buf_free(&text);
	return result;
}

int gate_state_open(struct gate_state *state, const char *dir, const char *node, bool dry_run,
		    struct enforce_memory *memory, struct error *err)
{
	/* A manual dry run must not overwrite the real gate's state. */
	const char *mode = dry_run ? ".dry-run" : "";
	char lock[PATH_MAX];

	*state = (struct gate_state){.lock = -1};
	if (!TEXT_FORMAT(state->path, "%s/gate-%s%s.json", dir, node, mode) ||
	    !TEXT_FORMAT(lock, "%s/gate-%s.lock", dir, node))
		return error_set(err, "the path of the state folder is too long");
	if (file_make_dirs(dir, 0755, err) < 0 ||
	    (state->lock = file_lock(lock, LOCK_WAIT, err)) < 0)
		return -1;
	if (read_state(state, memory, err) == 0)
		return 0;
	file_close(state->lock);
	return state->lock = -1;
}

int gate_state_save(const struct gate_state *state, const struct enforce_memory *memory,
		    struct error *err)
{
	json_t *json = enforce_memory_to_json(memory);
	struct buf text = {0};
	int result = 0;

	if (json_object_set_new(json, "next_count", json_integer(memory->next_count)) < 0 ||
	    json_object_set_new(json, "good_since", json_integer(state->good_since.wall)) < 0 ||
	    json_object_set_new(json, "good_since_mono", json_integer(state->good_since.mono)) <
		    0) {
		result = error_no_memory(err);
	} else if (!json_equal(json, state->as_read)) {
		buf_json(&text, json);
		result = text.failed ? error_no_memory(err)
				     : file_replace(state->path, text.data, text.len, 0644, err);
	}
	buf_free(&text);
	json_decref(json);
	return result;
}

/* Both clocks must agree: the monotonic one restarts at a reboot, and the wall clock may step. */
bool gate_state_hold_down_done(struct gate_state *state, bool good, int64_t hold_down)
{
	struct instant now = clock_now(), *since = &state->good_since;

	if (!good) {
		*since = (struct instant){0};
		return false;
	}
	if (since->wall <= 0 || since->mono <= 0 || since->wall > now.wall ||
	    since->mono > now.mono)
		*since = now;
	return now.mono - since->mono >= hold_down && now.wall - since->wall >= hold_down;
}

void gate_state_close(struct gate_state *state)
{
	file_close(state->lock);
	json_decref(state->as_read);
}
