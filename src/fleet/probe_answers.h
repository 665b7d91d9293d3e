/* Reads what agents answer during a probe between nodes. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_PROBE_ANSWERS_H
#define RIPSTOP_FLEET_PROBE_ANSWERS_H

#include "fleet/probe.h"

/* What an agent says of one port after connect, run or check. */
struct step_answer {
	char problem[PROBE_REASON_SIZE]; /* why its pair does not count, or "" */
	char skipped[PROBE_REASON_SIZE]; /* why it takes no further part, or "" */
	struct probe_path path;		 /* after run; `from` and `to` are not set */
};

/* Takes the `ports` of the answer to an open. After a failure the node has none. */
int probed_node_read(struct probed_node *node, const json_t *ports, struct error *err);
void probed_node_free(struct probed_node *node);

/* `item` must be about the port of this name. */
int step_answer_read(struct step_answer *answer, const json_t *item, const char *port,
		     bool has_path, struct error *err);

#endif
