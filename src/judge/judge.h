/*
 * The judge: (snapshot, kernel log, memory, spec, now) -> (findings, new memory). It is pure: no
 * I/O and no clock of its own. Any thread, one at a time for each memory.
 */
#ifndef RIPSTOP_JUDGE_JUDGE_H
#define RIPSTOP_JUDGE_JUDGE_H

#include "base/clock.h"
#include "model/finding.h"

struct offences;
struct spec;

/* The open findings, the latches, and each source's own state. */
struct judge_memory;

struct judge_input {
	const struct snapshot *snapshot;
	const struct spec *spec; /* NULL if there is none */
	/*
	 * Why the spec cannot be read, or fits no such node; else NULL. The node is then judged as
	 * without a spec, and the verdict is unknown unless something critical is found anyway.
	 */
	const char *spec_error;
	/*
	 * Records read since the last call, oldest first, or NULL. Those that the memory has seen
	 * in this boot are skipped, so a reader may start from the oldest. After a failure, pass
	 * them again.
	 */
	const struct kernel_log *log;
	bool maintenance; /* excuses flaps, counters, and what a reset causes */
	struct instant now;
	const struct offences *offences; /* see model/history.h; NULL if they are not known */
};

/*
 * Fills `judgement`; free it with judgement_free. With a NULL memory this is a one-shot check: no
 * rule over time applies, a line of the log is at most a warning, and `raised` and `cleared` stay
 * empty. It fails only for lack of memory. `judgement` then holds nothing to free, and the next
 * call reports what this one would have.
 */
int judge(const struct judge_input *input, struct judge_memory *memory, struct judgement *judgement,
	  struct error *err);

/* These return NULL without memory. A copy is used for a dry run of another spec. */
struct judge_memory *judge_memory_create(void);
struct judge_memory *judge_memory_copy(const struct judge_memory *memory);
void judge_memory_destroy(struct judge_memory *memory);

/* NULL without memory. */
json_t *judge_memory_to_json(const struct judge_memory *memory);
/* Fails with errno ENOTSUP for the format of a newer version, and EINVAL for a damaged one. */
struct judge_memory *judge_memory_from_json(const json_t *json, struct error *err);
/* How many open findings of a later release it holds, of which only critical ones count. */
size_t judge_memory_unknown(const struct judge_memory *memory);
/*
 * Whether a restart would lose anything since the last judge_memory_stored. It is never true on an
 * idle node. It is always true after a raise or a clear, whose event must be stored in one
 * transaction with the memory.
 */
bool judge_memory_changed(const struct judge_memory *memory);
void judge_memory_stored(struct judge_memory *memory);

/*
 * Releases the open findings of that code and subject, and resets the history behind them. A NULL
 * subject matches all. Returns how many matched. A finding whose fault still shows stays open.
 * It takes effect in the next judgement, which reports what has cleared.
 */
int judge_clear(struct judge_memory *memory, const struct code *code, const char *subject);
/* An operator may name a part by its subject, its device or its PCI address. NULL names all. */
bool judge_clear_names(const struct finding *finding, const char *name);

#endif
