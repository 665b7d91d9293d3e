#include "journal/sql.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

int sql_fail(const struct database *database, struct error *err)
{
	int code = sqlite3_errcode(database->sql), cause = sqlite3_system_errno(database->sql);

	error_set(err, "%s: %s", database->path, sqlite3_errmsg(database->sql));
	if (err && cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		TEXT_APPEND(err->text, " (%s)", strerror(cause));
	/* The statements are fixed, so a plain error means that the tables are not ours. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		errno = EBADMSG;
	else
		errno = code == SQLITE_NOMEM ? ENOMEM : EIO;
	return -1;
}

int sql_execute(struct database *database, const char *sql, struct error *err)
{
	return sqlite3_exec(database->sql, sql, NULL, NULL, NULL) ? sql_fail(database, err) : 0;
}

sqlite3_stmt *sql_prepare(struct database *database, const char *sql, struct parameters given,
			  struct error *err)
{
	sqlite3_stmt *statement;

	if (sqlite3_prepare_v2(database->sql, sql, -1, &statement, NULL)) {
		sql_fail(database, err);
		return NULL;
	}
	for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
		if (i < 3)
			sqlite3_bind_int64(statement, i + 1, given.numbers[i]);
		else
			sqlite3_bind_text(statement, i + 1, given.texts[i - 3], -1, SQLITE_STATIC);
	}
	return statement;
}

int sql_step(struct database *database, sqlite3_stmt *statement, struct error *err)
{
	int code;

	if (!statement)
		return -1;
	code = sqlite3_step(statement);
	return code == SQLITE_ROW ? 1 : code == SQLITE_DONE ? 0 : sql_fail(database, err);
}

int sql_finish(sqlite3_stmt *statement, int rc)
{
	int saved = errno;

	sqlite3_finalize(statement);
	errno = saved;
	return rc < 0 ? -1 : 0;
}

int sql_run(struct database *database, const char *sql, struct parameters given, struct error *err)
{
	sqlite3_stmt *statement = sql_prepare(database, sql, given, err);

	return sql_finish(statement, sql_step(database, statement, err));
}

int sql_number(struct database *database, const char *sql, int64_t *number, struct error *err)
{
	sqlite3_stmt *statement = sql_prepare(database, sql, (struct parameters){0}, err);
	int rc = sql_step(database, statement, err);

	*number = rc > 0 ? sqlite3_column_int64(statement, 0) : 0;
	return sql_finish(statement, rc);
}

const char *sql_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column);
}

int sql_insert_event(struct database *database, const json_t *event, struct error *err)
{
	const char *job = json_string_value(json_object_get(event, "job"));
	struct parameters row = {{json_get_int(event, "id", 0), json_get_time(event, "time", 0)},
				 {json_get_text(event, "kind"), job}};
	struct buf body = {0};
	int rc;

	buf_json(&body, event);
	row.texts[2] = body.data;
	/* REPLACE is needed because a commit that reported failure may have reached the disk. */
	rc = body.failed ? error_no_memory(err)
			 : sql_run(database, "REPLACE INTO events VALUES (?1, ?2, ?4, ?5, ?6)", row,
				   err);
	buf_free(&body);
	return rc;
}
