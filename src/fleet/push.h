/*
 * Rolls a spec out, or back. It reads each node's pushed spec, asks each node for a dry run,
 * records what will be replaced, and only then changes the nodes, a batch at a time. Any thread.
 */
#ifndef RIPSTOP_FLEET_PUSH_H
#define RIPSTOP_FLEET_PUSH_H

#include "fleet/ask.h"
#include "fleet/effects.h"
#include "fleet/outcomes.h"
#include "model/finding.h"

struct push {
	const char *spec;   /* its text; for a rollback, NULL means the last one pushed */
	const char *record; /* the path of the record of pushes */
	bool rollback;
	bool dry_run;
	bool force; /* go on even if nodes get worse, refuse the spec, or have had a later push */
	int64_t batch;
	int64_t pause; /* after each batch, before its verdicts are checked again */
	/* prints the progress of each batch */
	void (*tell)(const char *format, ...) PRINTF_LIKE(1, 2);
	/* Prints the side effects, if there are any, before anything is changed. */
	void (*warn)(const char *lines);
	/* If not NULL, it is called after `warn`, and cancels the push by returning false. */
	bool (*confirm)(void);

	/* Results. The caller frees the outcomes and the effects, after a failure too. */
	struct outcomes outcomes;
	struct effects effects;
	char stopped[256]; /* why it did not go on; empty if it did */
};

int push_run(const struct fleet *fleet, struct push *push, struct error *err);
/* Unfit if it stopped, else unknown if any node was missed. */
enum verdict push_verdict(const struct push *push);

#endif
