/*
 * A held finding comes from work that is not polled, such as a probe. It may have any code and
 * subject. The judge stores it, and the source `report` raises it in every judgement. It ends by
 * held_end, by `ripstop clear`, after its time to live, or at a reboot if its code says so. One
 * about a port follows that card, as the port's history does. The judge's thread.
 */
#ifndef RIPSTOP_JUDGE_HELD_H
#define RIPSTOP_JUDGE_HELD_H

#include "judge/judge.h"
#include "judge/state.h"

enum { MAX_HELD = 256 };

struct held {
	struct finding finding;
	enum severity max_severity; /* the worst that the spec's `severity` may make it */
	int64_t ttl;		    /* 0 for none */

	/* The next judgement sets these. */
	bool judged;
	int64_t at;	      /* on the memory's clock */
	int port;	      /* its number, if the subject is a port; else 0 */
	char guid[GUID_SIZE]; /* of that port's device */
	bool away;	      /* the card is gone, and the subject may now name another */
};

struct held_list {
	struct held *items;
	size_t count;
};

extern const struct state_field held_fields[];

/* Holds the finding, in place of one with its code and subject. ENOSPC beyond MAX_HELD. */
int held_raise(struct judge_memory *memory, const struct finding *finding,
	       enum severity max_severity, int64_t ttl, struct error *err);
/* NULL if there is none. */
const struct held *held_find(const struct judge_memory *memory, const struct code *code,
			     const char *subject);
/* Returns whether such a finding was held. */
bool held_end(struct judge_memory *memory, const struct code *code, const char *subject);
/* Ends those that a reboot ends. */
void held_reboot(struct judge_memory *memory);

#endif
