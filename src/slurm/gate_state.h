/* The file in which the gate keeps its memory between runs, unless an agent drains. Any thread. */
#ifndef RIPSTOP_SLURM_GATE_STATE_H
#define RIPSTOP_SLURM_GATE_STATE_H

#include <limits.h>

#include "base/clock.h"
#include "enforce/memory.h"

struct gate_state {
	char path[PATH_MAX];
	int lock; /* -1 if the state may not be written */
	json_t *as_read;
	struct instant good_since; /* zero while the node is not good */
};

/* Locks the file and reads it into `memory`. Close the state after a failure too. */
int gate_state_open(struct gate_state *state, const char *dir, const char *node, bool dry_run,
		    struct enforce_memory *memory, struct error *err);
/* Writes the file only if something has changed. */
int gate_state_save(const struct gate_state *state, const struct enforce_memory *memory,
		    struct error *err);
void gate_state_close(struct gate_state *state);

/* Records whether the node is good now, and returns whether it has been good for `hold_down`. */
bool gate_state_hold_down_done(struct gate_state *state, bool good, int64_t hold_down);

#endif
