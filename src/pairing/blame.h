/* Concludes from a probe's pairs which ports are at fault. Pure. Any thread. */
#ifndef RIPSTOP_PAIRING_BLAME_H
#define RIPSTOP_PAIRING_BLAME_H

#include "pairing/trials.h"

/* What the next round should do with a port. */
struct standing {
	bool good;    /* it has passed at full speed, and so can vouch for the path to a suspect */
	bool suspect; /* another try with a good port would tell more */
	bool stands_out; /* its failures point to it or the way to it, and not to its partners */
	/* It failed once with its outcome's partner, and both pass with others. */
	bool doubted_pair;
	double least_gbps; /* below which it is slow */
};

/* Fills an outcome and a standing for each port. Returns -1 without memory. */
int probe_blame(const struct trials *trials, struct probe_outcome *outcomes,
		struct standing *standings);

#endif
