/* The policy that the webhook serves, reloaded when its files change. One thread. */
#ifndef RIPSTOP_ADMIT_SERVICE_RULES_H
#define RIPSTOP_ADMIT_SERVICE_RULES_H

#include "policy/ports.h"

struct rule_files {
	struct buf policy;
	struct spec_texts spec;
	struct error problem; /* why they cannot be read, or empty */
};

/* Set the two paths, of which `spec_path` may be NULL, and leave the rest zero. */
struct rules {
	const char *policy_path, *spec_path;

	struct policy *policy; /* the last good one */
	struct strlist ports;
	bool current; /* whether it is what the files say */

	struct rule_files seen;
	bool untried; /* `seen` has not been tried yet */
};

/* Loads the files as they are now. On failure the last good policy stays. */
int rules_load(struct rules *rules, struct error *err);
/*
 * Call it often. It loads changed files once two calls in a row have read the same content, since a
 * half-written policy may be valid. Returns 1 after a load, and -1 once for each bad change.
 */
int rules_follow(struct rules *rules, struct error *err);
void rules_free(struct rules *rules);

#endif
