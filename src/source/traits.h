/*
 * A trait is a value that nodes of the same hardware should share. `ripstop fleet diff` gets each
 * node's GET /v1/ports, and a source's `traits` hook passes its part of that JSON to a sink. The
 * JSON may come from any release, or be malformed. Any thread.
 */
#ifndef RIPSTOP_SOURCE_TRAITS_H
#define RIPSTOP_SOURCE_TRAITS_H

#include "base/json.h"

/* The longest list that is read, so that no node's answer can swell the comparison. */
#define TRAITS_MOST_PARTS 256

/* Only values that are known are passed on. Each call here returns -1 without memory. */
struct traits_sink {
	/* A value that should equal the peers'. The subject is "" for the node as a whole. */
	int (*setting)(void *arg, const char *what, const char *subject, const char *value);
	/* A count that should not be far above the peers'. */
	int (*errors)(void *arg, const char *counter, const char *subject, double total,
		      double rate /* per second; negative if unknown */);
	/*
	 * One of the parts that traits_put_count counts as `what`, so that a missing one is named.
	 */
	int (*part)(void *arg, const char *what, const char *subject);
	void *arg;
	bool links; /* ports' states and rates are settings too */
};

/* A JSON member, and what the report calls it. A list of these ends with {0}. */
struct trait {
	const char *key, *what;
};

/* These pass on settings, and skip a value that is missing or null. */
int traits_put_value(const struct traits_sink *sink, const char *what, const char *subject,
		     const json_t *value);
int traits_put_members(const struct traits_sink *sink, const struct trait *traits,
		       const char *subject, const json_t *part);
int traits_put_count(const struct traits_sink *sink, const char *what, size_t count);
/* Skips a negative total, which means unknown. */
int traits_put_errors(const struct traits_sink *sink, const char *counter, const char *subject,
		      double total, double rate);

/* How many items of the list to read. */
size_t traits_limit(const json_t *list);
/* False for a port of a virtual function, since those come and go with jobs. */
bool traits_is_physical(const json_t *port);

#endif
