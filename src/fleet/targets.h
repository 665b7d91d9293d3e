/* The nodes to ask; start it as {0}. Any thread, one at a time for each set. */
#ifndef RIPSTOP_FLEET_TARGETS_H
#define RIPSTOP_FLEET_TARGETS_H

#include "base/strlist.h"

#define TARGETS_MAX 65536

struct target {
	char *name;	     /* as the operator or the scheduler gave it */
	const char *address; /* HOST or HOST:PORT; it lies in the memory of `name` */
};

struct targets {
	struct target *items;
	size_t count;
};

/* A NULL address means the name. An address that holds more than a host and a port is refused. */
int targets_add(struct targets *targets, const char *name, const char *address, struct error *err);
int targets_add_list(struct targets *targets, const char *hostlist, struct error *err);
/* Host lists, on any number of lines, with comments after '#'. `file` is for messages. */
int targets_add_lines(struct targets *targets, const char *text, size_t len, const char *file,
		      struct error *err);
/* Sorts them, and drops repeats and those in `excluded`, which is sorted as by strlist_sort. */
void targets_settle(struct targets *targets, const struct strlist *excluded);
void targets_free(struct targets *targets);

bool target_has_port(const struct target *target);
bool target_is_loopback(const struct target *target);

#endif
