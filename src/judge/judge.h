/*
 * The judge: (snapshot, kernel log, memory, spec, now) -> (findings, new memory). It is pure: no
 * I/O and no clock of its own. Any thread, one at a time for each memory.
 */
#ifndef RIPSTOP_JUDGE_JUDGE_H
#define RIPSTOP_JUDGE_JUDGE_H

#include "base/clock.h"
#include "model/finding.h"

struct spec;

/* The open findings, flap history, error-rate windows, reports, and the place in the kernel log. */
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
};

/*
 * Fills `judgement`, for judgement_free. With a NULL memory this is one look: no rule over time
 * applies, what the log says is at most a warning, and `raised` and `cleared` stay empty. It fails
 * only for lack of memory, and then `judgement` holds nothing to free and the next call reports
 * what this one would have.
 */
int judge(const struct judge_input *input, struct judge_memory *memory, struct judgement *judgement,
	  struct error *err);

/* These give NULL without memory. A copy serves a dry run of another spec. */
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
 * Whether a restart would lose something since judge_memory_stored. It is always so after a raise
 * or a clear, which belong in one transaction with the memory, and never so on an idle node.
 */
bool judge_memory_changed(const struct judge_memory *memory);
void judge_memory_stored(struct judge_memory *memory);

/*
 * The calls below take effect in the next judgement, which also reports what they raised and
 * cleared: call judge right after them.
 */

/*
 * Lets go of the open findings of that code, and of the history behind them; `subject` may be NULL
 * for all. Returns how many. One whose fault still shows stays open.
 */
int judge_clear(struct judge_memory *memory, const struct code *code, const char *subject);

enum { JUDGE_MAX_REPORTS = 64, JUDGE_MAX_REPORT_NAME = 63 };

/* A name has letters, digits and "._-:/@"; any other fails with errno EINVAL. */
int judge_check_report_name(const char *name, struct error *err);
/*
 * Raises or renews the finding `reported`. A `ttl` of 0 never ends. Fails with errno EINVAL for a
 * bad name, message or ttl, and ENOSPC for one too many.
 */
int judge_report(struct judge_memory *memory, const char *name, enum severity severity,
		 const char *message, int64_t ttl, struct error *err);
/* Ends a report; that none is open is no failure, but a bad name is. */
int judge_report_ok(struct judge_memory *memory, const char *name, struct error *err);

#endif
