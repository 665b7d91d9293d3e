/*
 * An event belongs to a user if their job caused it (see event_user), and otherwise to the node.
 *
 * The node's events may use all of max_size, and are deleted only to make room for newer events of
 * the node. Users share the space that the node leaves free. They always get at least an eighth of
 * max_size, so the file may grow past its limit by that much. The users who hold most are cut down
 * to a common level, so a user who floods the journal loses only their own events.
 *
 * An owner loses their oldest events, and gets an events_lost that counts against their own share.
 * A sixteenth of max_size is freed at a time, because measuring the shares reads every row.
 */
#include "journal/budget.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "journal/loss.h"
#include "journal/sql.h"

/* The id, the other columns and the index cost about this much beside the body. */
enum { ROW_OVERHEAD = 64, MAX_ROUNDS = 8 };

struct account {
	int64_t bytes, allowed;
	struct loss loss; /* which also names the owner */
};

struct usage {
	struct account *accounts; /* the node's is the first */
	size_t count;
	int64_t file, state, users; /* bytes */
};

#define SELECT_ROWS \
	"SELECT id, time, job IS NOT NULL OR kind = '" EVENT_EVENTS_LOST "', body FROM events"
enum { ID, TIME, MAY_BE_USERS, BODY };

/*
 * The table has no uid column, so this searches the JSON. A user's text cannot match, because
 * quotes inside JSON strings are escaped.
 */
static int64_t user_of(sqlite3_stmt *row)
{
	static const char member[] = ",\"uid\":";
	const char *body = sqlite3_column_int(row, MAY_BE_USERS) ? sql_text(row, BODY) : NULL;
	const char *found = body ? strstr(body, member) : NULL;

	return found ? strtoll(found + strlen(member), NULL, 10) : EVENT_NO_USER;
}

static int64_t size_of(sqlite3_stmt *row)
{
	return sqlite3_column_bytes(row, BODY) + ROW_OVERHEAD;
}

static struct account *account_of(struct usage *usage, int64_t user)
{
	struct account *account;

	for (size_t i = 0; i < usage->count; i++)
		if (usage->accounts[i].loss.user == user)
			return &usage->accounts[i];
	if ((account = ARRAY_PUSH(usage->accounts, usage->count)))
		*account = (struct account){.loss.user = user, .allowed = INT64_MAX};
	return account;
}

static int measure(struct database *database, struct usage *usage, struct error *err)
{
	sqlite3_stmt *rows;
	int rc;

	if (!account_of(usage, EVENT_NO_USER))
		return error_no_memory(err);
	if (sql_number(database, "SELECT sum(length(value)) FROM state", &usage->state, err) < 0)
		return -1;
	rows = sql_prepare(database, SELECT_ROWS, (struct parameters){0}, err);
	while ((rc = sql_step(database, rows, err)) > 0) {
		struct account *account = account_of(usage, user_of(rows));

		if (!account)
			return sql_finish(rows, error_no_memory(err));
		account->bytes += size_of(rows);
		if (account->loss.user != EVENT_NO_USER)
			usage->users += size_of(rows);
	}
	return sql_finish(rows, rc);
}

static int64_t users_bytes_up_to(const struct usage *usage, int64_t level)
{
	int64_t bytes = 0;

	for (size_t i = 1; i < usage->count; i++)
		bytes += MIN(usage->accounts[i].bytes, level);
	return bytes;
}

/* Finds the highest level at which all users together keep no more than `total`. */
static void share_among_users(struct usage *usage, int64_t total)
{
	int64_t low = 0, high = total;

	while (low < high) {
		int64_t level = (low + high + 1) / 2;

		if (users_bytes_up_to(usage, level) <= total)
			low = level;
		else
			high = level - 1;
	}
	for (size_t i = 1; i < usage->count; i++)
		usage->accounts[i].allowed = low;
}

/* Sets what each account may keep, and returns whether any must drop events. */
static bool plan(struct usage *usage, int64_t max_size)
{
	struct account *node = &usage->accounts[0];
	int64_t reserve = max_size / 8, step = max_size / 16;
	/* Pages may be half empty, so a row can take twice its size. */
	int64_t node_excess = usage->file - 2 * (usage->users + usage->state) - max_size;

	if (usage->users > reserve + step / 4) {
		share_among_users(usage,
				  MAX(usage->users - (usage->file - max_size) - step, reserve));
		return true;
	}
	if (node_excess <= 0 || node->bytes <= max_size / 2)
		return false;
	node->allowed = MAX(node->bytes - node_excess - step, max_size / 2);
	return true;
}

static int drop_oldest(struct database *database, struct usage *usage, int64_t first_new_id,
		       struct error *err)
{
	sqlite3_stmt *rows =
		sql_prepare(database, SELECT_ROWS " ORDER BY id", (struct parameters){0}, err);
	int rc;

	while ((rc = sql_step(database, rows, err)) > 0) {
		struct account *account = account_of(usage, user_of(rows));
		int64_t id = sqlite3_column_int64(rows, ID);

		if (!account)
			return sql_finish(rows, error_no_memory(err));
		if (account->bytes <= account->allowed ||
		    (account->loss.user == EVENT_NO_USER && id >= first_new_id))
			continue;
		account->bytes -= size_of(rows);
		loss_add(&account->loss, sqlite3_column_int64(rows, TIME));
		if (sql_run(database, "DELETE FROM events WHERE id = ?1", (struct parameters){{id}},
			    err) < 0)
			return sql_finish(rows, -1);
	}
	return sql_finish(rows, rc);
}

static json_t *journal_full_event(const struct loss *loss, int64_t wall)
{
	char whose[64] = "the node", message[256];

	if (loss->user != EVENT_NO_USER)
		TEXT_FORMAT(whose, "the jobs of uid %lld", (long long)loss->user);
	TEXT_FORMAT(message,
		    "the journal is full, so the oldest %lld events of %s were dropped, up to %s; "
		    "raise journal.max_size to keep more",
		    (long long)loss->count, whose, clock_format(loss->until).text);
	return loss_event(loss, wall, message);
}

/* Returns how many accounts lost events, or -1. */
static int record_losses(struct database *database, const struct usage *usage,
			 struct database_change *change, struct error *err)
{
	int count = 0;

	for (size_t i = 0; i < usage->count; i++) {
		json_t *event;
		int rc;

		if (!usage->accounts[i].loss.count)
			continue;
		event = json_with(journal_full_event(&usage->accounts[i].loss, change->wall), "id",
				  json_integer(++change->last_id));
		rc = event ? sql_insert_event(database, event, err) : error_no_memory(err);
		json_decref(event);
		if (rc < 0)
			return -1;
		count++;
	}
	return count;
}

/* Returns more than 0 if it dropped events, 0 if there are none to drop, and -1 on failure. */
static int trim_once(struct database *database, struct database_change *change, int64_t size,
		     struct error *err)
{
	int64_t first_new_id = json_get_int(json_array_get(change->events, 0), "id", INT64_MAX);
	struct usage usage = {.file = size};
	int rc = measure(database, &usage, err);

	if (rc == 0 && plan(&usage, change->limits.max_size) &&
	    (rc = drop_oldest(database, &usage, first_new_id, err)) == 0)
		rc = record_losses(database, &usage, change, err);
	free(usage.accounts);
	return rc;
}

int budget_trim(struct database *database, struct database_change *change, struct error *err)
{
	int64_t max_size = change->limits.max_size, size = 0;
	int rc = 1;

	for (int round = 0; rc > 0 && round < MAX_ROUNDS; round++) {
		if (sql_number(database,
			       "SELECT (page_count - freelist_count) * page_size FROM "
			       "pragma_page_count, pragma_freelist_count, pragma_page_size",
			       &size, err) < 0)
			return -1;
		if (size <= MAX(max_size, database->tolerated_size))
			return 0;
		database->tolerated_size = 0;
		rc = trim_once(database, change, size, err);
	}
	database->tolerated_size = size + max_size / 64;
	return rc < 0 ? -1 : 0;
}
