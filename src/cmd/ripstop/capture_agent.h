/* What a capture takes from the node's agent. Main thread. */
#ifndef RIPSTOP_CMD_RIPSTOP_CAPTURE_AGENT_H
#define RIPSTOP_CMD_RIPSTOP_CAPTURE_AGENT_H

#include "cmd/ripstop/oneshot.h"

/*
 * Returns the agent's status or, if it does not answer, what it has stored. NULL if there is
 * neither; it then logs a warning, unless the node seems to have no agent. It blocks.
 */
json_t *capture_ask_agent(const char *socket, const struct oneshot_options *options);
/* Appends the text of SAVED_FINDINGS_FILE, or nothing. `agent` may be NULL. */
void capture_agent_findings(const json_t *agent, const struct oneshot *oneshot, struct buf *text,
			    enum verdict *verdict, struct buf *messages);

#endif
