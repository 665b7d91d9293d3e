/* What the files of a pass share. Nothing outside src/enforce includes this. */
#ifndef RIPSTOP_ENFORCE_PASS_STEPS_H
#define RIPSTOP_ENFORCE_PASS_STEPS_H

#include "enforce/pass.h"

/* pass_events.c */

/*
 * Adds an event to pass->events, which owns it. NULL without memory, which never stops an action.
 */
json_t *pass_event(struct enforce_pass *pass, const char *kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
void pass_trip_breaker(struct enforce_pass *pass);
void pass_reset_breaker(struct enforce_pass *pass);
void pass_latch(struct enforce_pass *pass);
void pass_unlatch(struct enforce_pass *pass, const char *why);
void pass_end_hold(struct enforce_pass *pass, const char *why);

/* pass_reconcile.c */

/* Whether an outage that begins now is one bounce too many. */
bool pass_would_latch(const struct enforce_pass *pass);
void pass_remember_out(struct enforce_pass *pass, const struct mark *mark);
/* Corrects the memory to match the node's state that was just read. */
void pass_reconcile(struct enforce_pass *pass);

/* pass_mark.c */

int pass_write(struct enforce_pass *pass, const struct mark *mark, struct error *err);
/* Writes the reason if it is new. The node keeps its place in the breaker's order. */
int pass_reword(struct enforce_pass *pass, const struct reason *reason, struct error *err);
/* Removes our mark and returns 1, or returns 0 if the scheduler keeps the node out itself. */
int pass_remove_mark(struct enforce_pass *pass, struct error *err);

/* pass_breaker.c */

int pass_take_out(struct enforce_pass *pass, struct error *err);
/* Counts again if that is due, and returns the node if it has lost its place. */
int pass_keep_place(struct enforce_pass *pass, struct error *err);

#endif
