/*
 * The journal's SQLite file. A failure sets errno: EBADMSG for a damaged file, ENOTSUP for one of a
 * newer version. One thread at a time.
 */
#ifndef RIPSTOP_JOURNAL_DATABASE_H
#define RIPSTOP_JOURNAL_DATABASE_H

#include "journal/types.h"

struct database_change {
	const json_t *events; /* a list */
	const json_t *values; /* key: JSON text, or null to remove it */
	const json_t *stored; /* the values that the file holds already, which are skipped */
	int64_t last_id;      /* raised by each events_lost that the change causes */
	int64_t wall;
	struct journal_limits limits;
};

enum { DATABASE_SLICE = 256 };

struct database_row {
	int64_t id, time;
	char *body; /* the caller frees it */
};

/*
 * The rows that may match a query, among the next DATABASE_SLICE rows. Start it as {0}, and set
 * `count` to 0 before each read.
 */
struct database_slice {
	bool begun;
	int64_t first_id, last_id; /* of the rows that are still to be read */
	int64_t starts;		   /* since when the journal is whole; 0 if it is empty */
	bool more;
	size_t count;
	struct database_row rows[DATABASE_SLICE];
};

/* Checks the whole file. It writes nothing; the first change creates the tables. */
struct database *database_open(const char *path, struct error *err);
/* Does not check it, and cannot change it. EUCLEAN if a commit must be rolled back first. */
struct database *database_open_read_only(const char *path, struct error *err);
void database_close(struct database *database);

bool database_is_empty(const struct database *database);
/* The highest id that was ever stored; 0 in a new file. */
int64_t database_last_id(const struct database *database);
/* Adds each value to the object, as JSON text. */
int database_values(struct database *database, json_t *values, struct error *err);
/* Parses one value, and sets it to NULL if it is missing or garbled. */
int database_value(struct database *database, const char *key, json_t **value, struct error *err);
int database_events(struct database *database, const struct journal_query *query,
		    struct database_slice *slice, struct error *err);
/* Applies the whole change in one transaction, or none of it. */
int database_apply(struct database *database, struct database_change *change, struct error *err);

#endif
