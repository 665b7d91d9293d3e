/*
 * The side effects of a push that make no verdict worse, and so are easy to miss. A push replaces
 * the previous one entirely, so a shorter file can switch checks off and return broken nodes to
 * service. Start it as {0}. Pure. Any thread.
 */
#ifndef RIPSTOP_FLEET_EFFECTS_H
#define RIPSTOP_FLEET_EFFECTS_H

#include "base/json.h"

struct effects {
	json_t *unjudged;  /* {"groups.compute, gpus": {"keys", "certain", "nodes"}} */
	json_t *returning; /* [NAME, ...] */
};

/*
 * Adds the list of dropped keys that an agent sent. Returns 1 if it is not empty, 0 if it is, and
 * -1 without memory.
 */
int effects_add_unjudged(struct effects *effects, const char *node, const json_t *keys);
/*
 * An older agent sends no such list, so this derives it from the old and the new pushed text,
 * either of which may be NULL. It is a guess, since the node's own files may still ask for what the
 * push drops.
 */
int effects_guess_unjudged(struct effects *effects, const char *node, const char *before,
			   const char *after);
int effects_add_returning(struct effects *effects, const char *node);
void effects_free(struct effects *effects);

bool effects_any(const struct effects *effects);
/*
 * {"no_longer_judged": [{"keys", "certain", "nodes", "hostlist"}, ...], "returning": [NAME, ...]}
 */
json_t *effects_to_json(const struct effects *effects);
/* A line for each effect. */
void effects_text(const struct effects *effects, struct buf *out);

#endif
