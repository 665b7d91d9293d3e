/*
 * One call of the judge, as a source's rules see it. The judge's thread.
 *
 * A rule raises each fault that it sees, on every call. Where it cannot tell, it keeps the finding
 * open. An open finding that no source raises or keeps open clears.
 */
#ifndef RIPSTOP_JUDGE_EVALUATION_H
#define RIPSTOP_JUDGE_EVALUATION_H

#include "base/array.h"
#include "base/text.h"
#include "judge/memory.h"
#include "spec/spec.h"

struct evaluation {
	const struct snapshot *snapshot;
	const struct kernel_log *log; /* as in struct judge_input */
	const struct spec *spec;      /* NULL if there is none, or it cannot be read */
	bool spec_unknown;	      /* there is a spec, but it cannot be read */
	bool maintenance;
	const struct offences *offences; /* as in struct judge_input */

	/* In `ripstop check` the memory starts empty, and is discarded after this one call. */
	bool oneshot;
	struct judge_memory *memory;
	struct judged_node *node; /* see inventory/inventory.h */

	enum source_id source; /* whose rules are running */
	struct findings found; /* so far, by this source and those above it in the table */
	json_t *events;	       /* see evaluation_record */
	bool incomplete;       /* a rule sets this while it cannot yet rule out a critical fault */
	bool failed;	       /* a rule sets this when it runs out of memory */
};

/* The finding's severity after the spec's `severity` is applied. */
enum severity evaluation_severity(const struct evaluation *evaluation,
				  const struct finding *finding);
/*
 * Raises the finding with that severity, but no worse than `max_severity`. Of two findings with the
 * same code and subject the worse one stays, or the first if they are equal.
 */
void evaluation_raise(struct evaluation *evaluation, const struct finding *finding,
		      enum severity max_severity);
/*
 * Reports that the spec asks about a `value` of the subject that cannot be read. `finding` must
 * have the code `unreadable`. A subject gets one such finding, which lists all of its values.
 */
void evaluation_unreadable(struct evaluation *evaluation, struct finding *finding,
			   const char *value, bool takes_root, enum severity max_severity);

/*
 * Has the agent record something that is no finding: see model/event.h. It takes the reference. The
 * memory is stored with the event, so a rule that notes there how far it has come repeats none.
 */
void evaluation_record(struct evaluation *evaluation, json_t *event);

/* Keeps the finding open if it is open, and returns whether it is. */
bool evaluation_keep_open(struct evaluation *evaluation, const struct code *code,
			  const char *subject);
/* Keeps open each of the running source's findings for which `is_unsure` returns true. */
void evaluation_keep_open_if(struct evaluation *evaluation,
			     bool (*is_unsure)(const struct evaluation *, const struct finding *));

/* Converts the monotonic time of a reading to the memory's clock. */
int64_t evaluation_time(const struct evaluation *evaluation, int64_t mono);
/* Whether maintenance can explain what a counter has gained since its reading at `since`. */
bool evaluation_is_excused(const struct evaluation *evaluation, int64_t since);

#endif
