/*
 * How much of each node's past an answer covers. A list of events that lacks a node looks just like
 * one in which nothing happened there, so every result has this beside it. Pure. Any thread.
 */
#ifndef RIPSTOP_FLEET_COVERAGE_H
#define RIPSTOP_FLEET_COVERAGE_H

#include "fleet/ask.h"

/* Start it as {0}. */
struct coverage {
	char *failure, *hostname;
	int64_t starts;	    /* on our clock; 0 if it has recorded nothing */
	int64_t offset;	    /* its clock minus ours; 0 if the two cannot be told apart */
	int64_t dropped;    /* outages that its record no longer has */
	bool first_release; /* its agent knows neither the newer filters nor /v1/history */
};

/* -1 without memory. */
int coverage_fail(struct coverage *coverage, const char *why);
/*
 * Parses an answer that has the node's "time" and a list named `list`. It gives NULL for any other,
 * with the reason in `err`.
 */
json_t *coverage_parse(const struct answer *answer, const char *list, struct error *err);
/* Whether it has that list and the node's time, as coverage_parse demands. */
bool coverage_is_page(const json_t *page, const char *list);
/* Takes the node's name, its clock and its "starts" from a parsed answer. -1 without memory. */
int coverage_read(struct coverage *coverage, const json_t *page,
		  const struct http_response *response);
void coverage_free_all(struct coverage *all, size_t count);

/* The "nodes" of a result. `asked` is the time from which records are wanted, or 0. */
json_t *coverage_to_json(const struct coverage *all, const struct targets *targets, int64_t asked);
/* These two take a whole result. The text is empty if nothing is missing or corrected. */
bool coverage_all_answered(const json_t *result);
void coverage_text(const json_t *result, struct buf *out);

#endif
