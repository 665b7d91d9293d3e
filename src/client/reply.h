/* As much of HTTP as the agent's replies need: they are never chunked. Any thread. */
#ifndef RIPSTOP_CLIENT_REPLY_H
#define RIPSTOP_CLIENT_REPLY_H

#include "base/buf.h"

enum reply_state { REPLY_PARTIAL, REPLY_WHOLE, REPLY_CUT, REPLY_JUNK };

struct reply {
	int status;
	const char *body; /* in the buffer that was parsed */
	size_t len;
};

/* Parses all that was received so far. `ended` says that no more will come. */
enum reply_state reply_parse(struct reply *reply, const struct buf *received, bool ended);

#endif
