/* The times of a member's latest collectives, as the evidence gives them. Pure. Any thread. */
#ifndef RIPSTOP_EXPLAIN_SERIES_H
#define RIPSTOP_EXPLAIN_SERIES_H

#include "explain/attempt.h"

#define MOST_CALLS 128
#define LONGEST_US (DAY * 1000)

/* In microseconds, on the asker's clock. A time is NOT_KNOWN if the evidence lacks it. */
struct series {
	int64_t enqueued[MOST_CALLS], waited[MOST_CALLS];
};

/* Takes the next of the words that spaces separate. Returns its number, or NOT_KNOWN. */
int64_t next_word(const char **at);

/* The number of the oldest collective that is in every member's times. */
int64_t series_first(const struct group *group);
void series_read(struct series *series, const struct membership *member, int64_t first);

/* Whether the group's times show who came last. A host runs ahead of its GPU, so those do not. */
bool series_show_arrivals(const struct group *group);
/* Whether its waits can be used. PyTorch's recorder is polled, and dates an end too coarsely. */
bool series_have_waits(const struct group *group);
/* After how many calls the latest ones repeat, if that can be seen; otherwise 1. */
size_t calls_in_cycle(const struct membership *member);

#endif
