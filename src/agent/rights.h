/* Who may change the agent's state. Anyone who can connect may read. The loop's thread. */
#ifndef RIPSTOP_AGENT_RIGHTS_H
#define RIPSTOP_AGENT_RIGHTS_H

#include "agent/config.h"

enum { RIGHTS_GRANTED = 0, RIGHTS_BY_TOKEN = 1 };

/*
 * Returns RIGHTS_GRANTED if the request may write, and RIGHTS_BY_TOKEN if it may provided that its
 * token is right. Otherwise it returns the HTTP status of the refusal, with the cause in `err`.
 */
int rights_check(const struct config *config, const struct http_request *request,
		 struct error *err);

#endif
