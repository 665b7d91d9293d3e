/* Deletes old events when the journal passes its size limit. One thread at a time. */
#ifndef RIPSTOP_JOURNAL_BUDGET_H
#define RIPSTOP_JOURNAL_BUDGET_H

#include "journal/database.h"

/* Call it within the change's transaction. It adds events_lost, and so may raise `last_id`. */
int budget_trim(struct database *database, struct database_change *change, struct error *err);

#endif
