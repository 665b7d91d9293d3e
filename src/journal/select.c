/*
 * database_events. The index on time gives the range of ids that a window of time can hold, and
 * that range is read in slices. The filter is outside the WHERE clause, so that rows that do not
 * match also count in a slice, and no query holds the file for long.
 */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "journal/sql.h"

#define SELECT_SLICE "SELECT id, time, kind, job, body FROM events WHERE id BETWEEN ?1 AND ?2 "
/*
 * The journal is whole since the last event that expired, which is stored as [id,time]. If the
 * next one is gone too, for lack of room or under an older release, it starts with its oldest.
 */
#define SELECT_START                                                                  \
	"SELECT ifnull((SELECT substr(value, instr(value, ',') + 1) + 1 FROM state"   \
	" WHERE key = 'expired' AND substr(value, 2) + 1 ="                           \
	" ifnull((SELECT min(id) FROM events), (SELECT last_id + 1 FROM sequence)))," \
	" (SELECT min(time) FROM events))"
enum { ID, TIME, KIND, JOB, BODY };

static int narrow_to_window(struct database *database, const struct journal_query *query,
			    struct database_slice *slice, struct error *err)
{
	struct parameters window = {{query->since, query->until ? query->until : INT64_MAX}};
	sqlite3_stmt *row = sql_prepare(
		database, "SELECT min(id), max(id) FROM events WHERE time BETWEEN ?1 AND ?2",
		window, err);
	int rc = sql_step(database, row, err);

	/* An empty window gives NULL, which reads as 0, and no event has that id. */
	if (rc > 0) {
		slice->first_id = MAX(slice->first_id, sqlite3_column_int64(row, 0));
		slice->last_id = sqlite3_column_int64(row, 1);
	}
	return sql_finish(row, rc);
}

static int begin(struct database *database, const struct journal_query *query,
		 struct database_slice *slice, struct error *err)
{
	slice->begun = true;
	slice->first_id = MIN(query->after, INT64_MAX - 1) + 1;
	slice->last_id = INT64_MAX;
	if (sql_number(database, SELECT_START, &slice->starts, err) < 0)
		return -1;
	/* A later page of a query without an end is already in its window. */
	if (query->until || (query->since > slice->starts && !query->after))
		return narrow_to_window(database, query, slice, err);
	return 0;
}

static bool column_is(sqlite3_stmt *row, int column, const char *wanted)
{
	const char *text = wanted ? sql_text(row, column) : NULL;

	return !wanted || (text && text_equal(text, wanted));
}

/*
 * Whether the JSON holds the start of a name, as far as that has only characters that JSON keeps.
 */
static bool mentions(const char *body, const char *name)
{
	char start[64] = "";

	for (size_t i = 0;
	     name && i + 1 < sizeof start && (isalnum((unsigned char)name[i]) || name[i] == '_');
	     i++)
		start[i] = name[i];
	return strstr(body, start);
}

static int take_row(struct database_slice *slice, const struct journal_query *query,
		    sqlite3_stmt *row)
{
	int64_t time = sqlite3_column_int64(row, TIME);
	const char *body;
	char *copy;

	if (time < query->since || (query->until && time > query->until) ||
	    !column_is(row, KIND, query->kind) || !column_is(row, JOB, query->job) ||
	    (query->no_jobs && sqlite3_column_type(row, JOB) != SQLITE_NULL))
		return 0;
	if (!(body = sql_text(row, BODY)))
		return -1;
	if (!mentions(body, query->code) || !mentions(body, query->subject))
		return 0;
	if (!(copy = strdup(body)))
		return -1;
	slice->rows[slice->count++] =
		(struct database_row){sqlite3_column_int64(row, ID), time, copy};
	return 0;
}

int database_events(struct database *database, const struct journal_query *query,
		    struct database_slice *slice, struct error *err)
{
	sqlite3_stmt *rows;
	int rc = 0;

	if (!database->has_tables)
		return 0;
	if (!slice->begun && begin(database, query, slice, err) < 0)
		return -1;
	rows = sql_prepare(database,
			   query->newest_first ? SELECT_SLICE "ORDER BY id DESC"
					       : SELECT_SLICE "ORDER BY id",
			   (struct parameters){{slice->first_id, slice->last_id}}, err);
	for (int i = 0; i < DATABASE_SLICE && (rc = sql_step(database, rows, err)) > 0; i++) {
		int64_t id = sqlite3_column_int64(rows, ID);

		if (query->newest_first)
			slice->last_id = MAX(id, 0) - 1;
		else
			slice->first_id = MIN(id, INT64_MAX - 1) + 1;
		if (take_row(slice, query, rows) < 0)
			return sql_finish(rows, error_no_memory(err));
	}
	slice->more = rc > 0;
	return sql_finish(rows, rc);
}
