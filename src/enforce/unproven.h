/*
 * The links that have had a critical fault since the node was last in service. With
 * enforce.return_probe, each must carry traffic before the node returns. Start it as {0}. Any
 * thread, one at a time.
 */
#ifndef RIPSTOP_ENFORCE_UNPROVEN_H
#define RIPSTOP_ENFORCE_UNPROVEN_H

#include "model/finding.h"

enum { MOST_UNPROVEN = 96 }; /* more than a probe has ports */

struct unproven_link {
	char subject[SUBJECT_SIZE]; /* a port, or a group */
	char group[NAME_SIZE];	    /* the port's, or "" */
};

struct unproven {
	struct unproven_link links[MOST_UNPROVEN];
	size_t count;
};

/* Whether a cause, or the fault of a reason, is about a link. */
bool cause_is_link(const char *cause);

/* These add what is about a link, and return whether anything was new. */
bool unproven_add_findings(struct unproven *unproven, const struct findings *findings);
bool unproven_add_cause(struct unproven *unproven, const char *cause);

/*
 * Whether the port must carry traffic. `group` is its own, or "". If a listed port is gone, as when
 * its card was replaced and got another name, every port of its group stands in for it.
 */
bool unproven_includes(const struct unproven *unproven, const struct snapshot *snapshot,
		       const char *port, const char *group);

/* NULL without memory. */
json_t *unproven_to_json(const struct unproven *unproven);
/* Accepts any value, and NULL. */
void unproven_from_json(struct unproven *unproven, const json_t *json);

#endif
