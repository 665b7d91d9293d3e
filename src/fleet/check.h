/* Collects every node's verdict, and sums them up. Any thread, one at a time for each check. */
#ifndef RIPSTOP_FLEET_CHECK_H
#define RIPSTOP_FLEET_CHECK_H

#include "fleet/verdict.h"

/* How much of each answer is kept. */
enum check_depth { CHECK_SUMMARIES, CHECK_FINDINGS, CHECK_RAILS };

struct check;

/* The fleet must outlive the result. */
struct check *check_run(const struct fleet *fleet, enum check_depth depth, struct error *err);
void check_destroy(struct check *check);

/*
 * Asks the nodes that answered for the outages of a window, as offenders_run does. From then on the
 * text has the offenders, and the JSON has "history". If that cannot be read, they say why.
 */
void check_add_history(struct check *check, const struct fleet *fleet, int64_t since,
		       int64_t until);

enum verdict check_verdict(const struct check *check);
void check_text(const struct check *check, bool colour, struct buf *out);
/* It needs CHECK_FINDINGS at least. */
void check_json(const struct check *check, struct buf *out);

#endif
