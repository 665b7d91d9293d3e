/* Sums up the outages of one offender or place, for ranking.c. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_RANKING_ROW_H
#define RIPSTOP_FLEET_RANKING_ROW_H

#include "base/json.h"

#define STILL_OPEN INT64_MAX

/* Outages whose `name` is empty are left out of a step. */
struct key {
	const char *scope, *name;
};

struct outage {
	json_t *json; /* it owns the texts below, which are empty if unknown */
	const char *node, *subject, *serial, *cable, *excused;
	int64_t start, end;
	bool link, cable_to_blame;
	bool of_node, merged; /* of GPUs that failed together, the first stands for the others */
	struct key key;
};

/* Outages with equal keys, oldest first. Both ends are included. */
struct run {
	struct outage *first, *last;
};

/* The members that offenders and places have in common. NULL without memory. */
json_t *ranking_row(struct run run, int64_t since, int64_t until);
/* Worst first; as for json_sorted. */
int ranking_compare_rows(const void *first, const void *second);

#endif
