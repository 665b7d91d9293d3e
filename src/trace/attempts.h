/* Sorts a job's ranks into attempts, by the rules in evidence.h. Any thread. */
#ifndef RIPSTOP_TRACE_ATTEMPTS_H
#define RIPSTOP_TRACE_ATTEMPTS_H

#include "base/json.h"

struct attempt_rank {
	uint64_t session;
	json_t *head; /* see files.h */
	int64_t rank, started;
};

struct attempt {
	struct attempt_rank *ranks; /* at least one, in the order in which they started */
	size_t count;
};

struct attempts {
	struct attempt *items; /* oldest first */
	size_t count;
};

/* Sorts `ranks`, and borrows their heads. Returns -1 without memory. Free the result either way. */
int attempts_find(struct attempts *attempts, struct attempt_rank *ranks, size_t count);
void attempts_free(struct attempts *attempts);

int64_t attempt_user(const struct attempt *attempt);
bool attempt_has_launch(const struct attempt *attempt, const char *launch);
/* The members of the attempt's JSON, but for "ranks". */
json_t *attempt_to_json(const struct attempt *attempt);
/* The members of a rank's JSON that come from its head. */
json_t *attempt_rank_to_json(const struct attempt *attempt, const struct attempt_rank *rank);

#endif
