#include "journal/database.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "journal/budget.h"
#include "journal/sql.h"

#define FORMAT 1
#define STRINGIFY(number) #number
#define AS_TEXT(number) STRINGIFY(number)

/* A reader such as the sqlite3 shell may delay a commit this long; then the commit fails. */
enum { BUSY_MS = 100, READER_BUSY_MS = 5000 };

/*
 * A rollback journal, not WAL: it can be read on a full disk, and it works on the network file
 * systems of diskless nodes. Writes are too rare for the extra syncs to matter.
 */
static const char settings[] = "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;"
			       "PRAGMA cache_size = -128; PRAGMA temp_store = MEMORY;";

static const char tables[] =
	"CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,"
	" job TEXT, body TEXT NOT NULL);"
	"CREATE INDEX events_by_time ON events (time);"
	"CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
	"CREATE TABLE sequence (last_id INTEGER NOT NULL); INSERT INTO sequence VALUES (0);"
	"PRAGMA user_version = " AS_TEXT(FORMAT) ";";

static int check_format(struct database *database, struct error *err)
{
	int64_t format;

	if (sql_number(database, "PRAGMA user_version", &format, err) < 0)
		return -1;
	if (format > FORMAT) {
		errno = ENOTSUP;
		return error_set(err,
				 "%s has format %lld, and this version reads only %d; upgrade "
				 "Ripstop, or move the file away",
				 database->path, (long long)format, FORMAT);
	}
	database->has_tables = format == FORMAT;
	return 0;
}

static int check(struct database *database, struct error *err)
{
	int64_t intact;

	if (check_format(database, err) < 0 ||
	    sql_number(database, "SELECT quick_check = 'ok' FROM pragma_quick_check", &intact, err))
		return -1;
	if (!intact) {
		errno = EBADMSG;
		return error_set(err, "%s fails SQLite's integrity check", database->path);
	}
	if (!database->has_tables)
		return 0;
	return sql_number(database, "SELECT last_id FROM sequence", &database->last_id, err);
}

static int connect_to(struct database *database, struct error *err)
{
	if (sqlite3_open_v2(database->path, &database->sql,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL))
		return sql_fail(database, err);
	sqlite3_busy_timeout(database->sql, BUSY_MS);
	return check(database, err) < 0 ? -1 : sql_execute(database, settings, err);
}

/* The sqlite3 shell's .dump leaves out the format, and such a copy must not be read as empty. */
static int find_tables(struct database *database, struct error *err)
{
	int64_t count;

	if (database->has_tables)
		return 0;
	if (sql_number(database, "SELECT count(*) FROM sqlite_master", &count, err) < 0)
		return -1;
	database->has_tables = count > 0;
	return 0;
}

static int connect_read_only(struct database *database, struct error *err)
{
	if (sqlite3_open_v2(database->path, &database->sql,
			    SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL))
		return sql_fail(database, err);
	sqlite3_busy_timeout(database->sql, READER_BUSY_MS);
	if (check_format(database, err) == 0)
		return find_tables(database, err);
	if (sqlite3_extended_errcode(database->sql) != SQLITE_READONLY_ROLLBACK)
		return -1;
	errno = EUCLEAN;
	return error_set(err, "%s has a commit that was cut short", database->path);
}

static struct database *open_with(int (*start)(struct database *, struct error *), const char *path,
				  struct error *err)
{
	struct database *database = calloc(1, sizeof *database);

	if (!database || !(database->path = strdup(path)))
		error_no_memory(err);
	else if (start(database, err) == 0)
		return database;
	database_close(database);
	return NULL;
}

struct database *database_open(const char *path, struct error *err)
{
	return open_with(connect_to, path, err);
}

struct database *database_open_read_only(const char *path, struct error *err)
{
	return open_with(connect_read_only, path, err);
}

void database_close(struct database *database)
{
	int saved = errno;

	if (!database)
		return;
	sqlite3_close(database->sql);
	free(database->path);
	free(database);
	errno = saved;
}

bool database_is_empty(const struct database *database)
{
	return !database->has_tables;
}

int64_t database_last_id(const struct database *database)
{
	return database->last_id;
}

int database_values(struct database *database, json_t *values, struct error *err)
{
	sqlite3_stmt *rows;
	int rc;

	if (!database->has_tables)
		return 0;
	rows = sql_prepare(database, "SELECT ifnull(key, ''), value FROM state",
			   (struct parameters){0}, err);
	while ((rc = sql_step(database, rows, err)) > 0)
		if (json_object_set_new_nocheck(values, sql_text(rows, 0),
						json_string_nocheck(sql_text(rows, 1))) < 0)
			return sql_finish(rows, error_no_memory(err));
	return sql_finish(rows, rc);
}

int database_value(struct database *database, const char *key, json_t **value, struct error *err)
{
	sqlite3_stmt *row;
	int rc;

	*value = NULL;
	if (!database->has_tables)
		return 0;
	row = sql_prepare(database, "SELECT value FROM state WHERE key = ?4",
			  (struct parameters){.texts = {key}}, err);
	if ((rc = sql_step(database, row, err)) > 0)
		*value = json_loads(sql_text(row, 0), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	return sql_finish(row, rc);
}

static int write_values(struct database *database, const struct database_change *change,
			struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)change->values, key, value) {
		const char *text = json_string_value(value);

		if (json_equal(value, json_object_get(change->stored, key)))
			continue;
		if (sql_run(database,
			    text ? "REPLACE INTO state VALUES (?4, ?5)"
				 : "DELETE FROM state WHERE key = ?4",
			    (struct parameters){.texts = {key, text}}, err) < 0)
			return -1;
	}
	return 0;
}

/* It notes the last event that expires, since the journal is whole from there on: see select.c. */
static int expire(struct database *database, int64_t before, struct error *err)
{
	struct parameters limit = {{before}};

	if (sql_run(database,
		    "REPLACE INTO state SELECT 'expired', '[' || id || ',' || time || ']' FROM"
		    " (SELECT max(id) AS id, max(time) AS time FROM events WHERE time < ?1)"
		    " WHERE id NOTNULL",
		    limit, err) < 0)
		return -1;
	return sql_run(database, "DELETE FROM events WHERE time < ?1", limit, err);
}

static int write_change(struct database *database, struct database_change *change,
			struct error *err)
{
	size_t count = json_array_size(change->events);

	if (!database->has_tables && sql_execute(database, tables, err) < 0)
		return -1;
	if (expire(database, change->wall - change->limits.max_age, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (sql_insert_event(database, json_array_get(change->events, i), err) < 0)
			return -1;
	if (write_values(database, change, err) < 0 || budget_trim(database, change, err) < 0)
		return -1;
	return sql_run(database,
		       "REPLACE INTO sequence (rowid, last_id) SELECT 1, ?1"
		       " WHERE NOT EXISTS (SELECT 1 FROM sequence WHERE last_id >= ?1)",
		       (struct parameters){{change->last_id}}, err);
}

int database_apply(struct database *database, struct database_change *change, struct error *err)
{
	int saved;

	/* auto_vacuum, which shrinks the file, can only be set before any table exists. */
	if (!database->has_tables && sql_execute(database, "PRAGMA auto_vacuum = FULL", err) < 0)
		return -1;
	if (sql_execute(database, "BEGIN IMMEDIATE", err) == 0 &&
	    write_change(database, change, err) == 0 && sql_execute(database, "COMMIT", err) == 0) {
		database->has_tables = true;
		database->last_id = change->last_id;
		return 0;
	}
	saved = errno;
	sql_execute(database, "ROLLBACK", NULL); /* fails if SQLite has rolled back already */
	errno = saved;
	return -1;
}
