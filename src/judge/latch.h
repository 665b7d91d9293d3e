/*
 * A latch records a fault that is reported once and then persists, such as a line in the kernel's
 * log. The source that made it raises its finding, and may end it. The judge stores it, and ends it
 * at a reboot or when `ripstop clear` names its code and subject. The judge's thread.
 */
#ifndef RIPSTOP_JUDGE_LATCH_H
#define RIPSTOP_JUDGE_LATCH_H

#include "judge/state.h"
#include "source/source.h"

enum { MAX_LATCHES = 256 }; /* for each source */

struct latch {
	unsigned source; /* its SOURCE_BIT; 0 if it was stored before latches named their source */
	const struct code *code; /* NULL once it has ended */
	char subject[SUBJECT_SIZE];
	enum severity severity;
	enum repair repair;
	char serial[NAME_SIZE]; /* of the part that had the fault, if known */
	char meaning[96];	/* the start of its finding's message */
	char line[256];		/* the evidence */
	int64_t at;		/* on the memory's clock */
	bool recovered;		/* the part has been reported working since */
	int flags, number;	/* for the source's own use */
};

struct latches {
	struct latch *items; /* oldest first */
	size_t count;
};

extern const struct state_field latch_fields[];

/* The source's next latch after `after`, or its first if that is NULL; NULL if there is none. */
struct latch *latch_next(const struct latches *latches, enum source_id source,
			 const struct latch *after);

/* The body may end latches, but must not add any. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `name` */
#define FOR_EACH_LATCH(latches, source, name)                              \
	for (struct latch *name = latch_next(latches, source, NULL); name; \
	     name = latch_next(latches, source, name))
/* NOLINTEND(bugprone-macro-parentheses) */

bool latches_are_full(const struct latches *latches, enum source_id source);
/* Appends a latch for the caller to fill in. Other latches may move. NULL without memory. */
struct latch *latch_add(struct latches *latches, enum source_id source, const struct code *code);
void latch_end(struct latch *latch);
/* Removes the latches that have ended. */
void latches_compact(struct latches *latches);

#endif
