/* Sums up an agent's verdict in one line. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_VERDICT_H
#define RIPSTOP_FLEET_VERDICT_H

#include "fleet/ask.h"
#include "model/finding.h"

/* What verdict_read needs of an answer. */
#define VERDICT_MEMBERS "version", "verdict", "reason", "findings"

struct node_verdict {
	enum verdict verdict;
	char summary[512]; /* "rate_low mlx5_4:1, ...", or why it is unknown */
};

/* Fails if the node gave no verdict: then it is unknown, and the summary says why. */
int verdict_read(struct node_verdict *read, const struct answer *answer);

#endif
