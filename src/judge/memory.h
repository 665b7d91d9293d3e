/*
 * What the judge remembers from one call to the next, and across restarts. For the judge and the
 * sources' rules; one thread at a time.
 */
#ifndef RIPSTOP_JUDGE_MEMORY_H
#define RIPSTOP_JUDGE_MEMORY_H

#include "judge/held.h"
#include "judge/latch.h"
#include "judge/meter.h"

/* The inventory has rules and state like a source. Its index follows those of the sources. */
enum { INVENTORY = SOURCE_COUNT, RULES_COUNT };

struct open_finding {
	struct finding finding;
	bool released; /* by `ripstop clear` or a reboot: it stays open only if it is raised anew */
};

struct judge_memory {
	/*
	 * All stored times are on this clock, which never steps and keeps running across reboots.
	 * Its value was `clock` at `instant`.
	 */
	bool started;
	int64_t clock;
	struct instant instant;
	char boot_id[40];
	int64_t uptime;

	int64_t maintenance_at; /* when maintenance was last seen, or 0 */
	unsigned sources_read;	/* the SOURCE_BIT of each source that has been read in this boot */

	/* A rule sets this to have the memory stored. It must not do so on an idle node. */
	bool changed;
	int64_t stored_at;

	struct open_finding *open;
	size_t open_count;
	struct latches latches;
	struct held_list held;
	void *states[RULES_COUNT]; /* by source id: see `state` in struct source_rules */

	json_t *unknown_entries, *unknown_members; /* see memory_unknown.h; NULL in a new memory */
};

extern const struct state_field memory_fields[];

/* The rules of a source, or of INVENTORY. */
const struct source_rules *rules_of(size_t index);

/* Sets the clock. After a reboot, forgets what belonged to the previous boot. */
void memory_advance(struct judge_memory *memory, const struct snapshot *snapshot,
		    struct instant now);
void memory_note_maintenance(struct judge_memory *memory, bool maintenance);
/* Has the memory stored: at once if the meter changed state, and now and then while it climbs. */
void memory_note(struct judge_memory *memory, enum meter_news news);
/* NULL if no such finding is open. */
struct open_finding *memory_find(const struct judge_memory *memory, const struct code *code,
				 const char *subject);

#endif
