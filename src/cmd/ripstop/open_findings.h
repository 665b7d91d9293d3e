/* The findings that a node's agent has open, or had when it stopped. It blocks. Main thread. */
#ifndef RIPSTOP_CMD_RIPSTOP_OPEN_FINDINGS_H
#define RIPSTOP_CMD_RIPSTOP_OPEN_FINDINGS_H

#include "cmd/ripstop/past.h"

/* Returns {"boot_id", "findings"} from the state folder. */
json_t *open_findings_stored(struct past *past, struct error *err);

#endif
