/* Statements on the journal's file, for database.c, select.c and budget.c. One thread at a time. */
#ifndef RIPSTOP_JOURNAL_SQL_H
#define RIPSTOP_JOURNAL_SQL_H

#include <sqlite3.h>

#include "journal/database.h"

struct database {
	sqlite3 *sql;
	char *path;
	bool has_tables;
	int64_t last_id;
	int64_t tolerated_size; /* a size above max_size at which budget_trim could drop nothing */
};

/* A statement's parameters: ?1 to ?3 are numbers, and ?4 to ?6 texts. */
struct parameters {
	int64_t numbers[3];
	const char *texts[3];
};

/* Sets the message and errno from SQLite's last error, and returns -1. */
int sql_fail(const struct database *database, struct error *err);
int sql_execute(struct database *database, const char *sql, struct error *err);
sqlite3_stmt *sql_prepare(struct database *database, const char *sql, struct parameters given,
			  struct error *err);
/* Returns 1 for a row, 0 at the end, and -1 on failure or for a NULL statement. */
int sql_step(struct database *database, sqlite3_stmt *statement, struct error *err);
/* Frees the statement, and returns -1 if `rc` is negative, else 0. */
int sql_finish(sqlite3_stmt *statement, int rc);
int sql_run(struct database *database, const char *sql, struct parameters given, struct error *err);
int sql_number(struct database *database, const char *sql, int64_t *number, struct error *err);
const char *sql_text(sqlite3_stmt *statement, int column);
int sql_insert_event(struct database *database, const json_t *event, struct error *err);

#endif
