/*
 * For `spec learn`: chooses the one value that the spec asks of several similar parts, and warns of
 * each part that differs from most. Any thread.
 */
#ifndef RIPSTOP_SPEC_CONSENSUS_H
#define RIPSTOP_SPEC_CONSENSUS_H

#include "spec/learn.h"

/* As the spec writes it. Empty if unknown. */
struct learnt_value {
	char text[NAME_SIZE + 2];
};

/* Set the first two members, and leave the rest zero. */
struct consensus {
	const char *what; /* completes "mlx5_0:1 has ... 4096" */
	bool take_least;  /* ask for the lowest number, instead of the most common value */
	struct consensus_sample *samples;
	size_t count;
};

struct learnt_value learnt_number(double number);

/* `subject` must stay valid until consensus_finish(). */
void consensus_add(struct consensus *consensus, struct learner *learner, const char *subject,
		   struct learnt_value value);
/* Frees the samples. The result is unknown if there are none, or if any of them is unknown. */
struct learnt_value consensus_finish(struct consensus *consensus, struct learner *learner);

#endif
