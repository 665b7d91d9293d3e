/*
 * The store as one table in a SQLite file with a write-ahead log. Every process that uses it holds
 * a shared lock on PATH.lock, so that the file is never set aside while one could still write to
 * it.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "lease/store_backend.h"

#define APPLICATION_ID 0x52534c53 /* "RSLS" */

/* Small pages, because a commit writes each page that it touched, whole. */
static const char schema[] =
	"PRAGMA page_size = 1024; PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL; BEGIN;"
	"PRAGMA application_id = 0x52534c53; PRAGMA user_version = 1;"
	"CREATE TABLE record (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"
	"COMMIT; PRAGMA journal_mode = DELETE; PRAGMA journal_mode = WAL;";

enum statement { BEGIN_READ, BEGIN_WRITE, COMMIT, ROLLBACK, SCAN, PUT, DELETE, STATEMENT_COUNT };

static const char *const statement_texts[STATEMENT_COUNT] = {
	[BEGIN_READ] = "BEGIN",
	[BEGIN_WRITE] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
	[ROLLBACK] = "ROLLBACK",
	[SCAN] = "SELECT name, value FROM record WHERE name >= ? AND name < ? ORDER BY name",
	[PUT] = "INSERT INTO record VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
	[DELETE] = "DELETE FROM record WHERE name = ?",
};

struct database {
	int lock;
	sqlite3 *db;
	sqlite3_stmt *statements[STATEMENT_COUNT];
};

struct path {
	char text[PATH_MAX];
};

static struct path beside(const char *path, const char *suffix)
{
	struct path result;

	TEXT_FORMAT(result.text, "%s%s", path, suffix);
	return result;
}

static int fail(struct store *store, sqlite3 *db, struct error *err)
{
	int code = sqlite3_errcode(db) & 0xff, cause = db ? sqlite3_system_errno(db) : 0;

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		return store_damaged(store, err, "%s", sqlite3_errmsg(db));
	if (code == SQLITE_BUSY || code == SQLITE_PROTOCOL)
		store->failure = FAILURE_BUSY;
	if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		return error_set(err, "cannot use the lease store %s: %s (%s)", store->config->path,
				 sqlite3_errmsg(db), strerror(cause));
	return error_set(err, "cannot use the lease store %s: %s", store->config->path,
			 sqlite3_errmsg(db));
}

/* The file appears atomically, so an empty one can only mean damage. */
static int create(struct store *store, struct error *err)
{
	const char *path = store->config->path;
	struct path draft = beside(path, ".new-XXXXXX");
	int fd = mkostemp(draft.text, O_CLOEXEC), rc = 0;
	sqlite3 *db = NULL;

	if (fd < 0)
		return error_errno(err, "cannot create the lease store %s", path);
	close(fd);
	if (sqlite3_open_v2(draft.text, &db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK ||
	    sqlite3_exec(db, schema, NULL, NULL, NULL) != SQLITE_OK)
		rc = fail(store, db, err);
	sqlite3_close(db);
	if (rc == 0 && link(draft.text, path) < 0 && errno != EEXIST)
		rc = error_errno(err, "cannot create the lease store %s", path);
	unlink(draft.text);
	return rc < 0 ? -1 : file_sync_parent(path, err);
}

static int ensure_file(struct store *store, struct error *err)
{
	const char *path = store->config->path;
	bool has_log = access(beside(path, "-wal").text, F_OK) == 0;
	struct stat st;

	if (stat(path, &st) == 0) {
		if (!S_ISREG(st.st_mode))
			return error_set(err, "the lease store %s is not a regular file", path);
		return st.st_size ? 0 : store_damaged(store, err, "the file is empty");
	}
	if (errno != ENOENT)
		return error_errno(err, "cannot open the lease store %s", path);
	if (has_log)
		return store_damaged(store, err, "the file is gone, and its log is still there");
	return create(store, err);
}

static int make_folder(const char *path, struct error *err)
{
	struct path copy = beside(path, "");

	if (strlen(path) > PATH_MAX - 64)
		return error_set(err, "the path of the lease store is too long");
	return file_make_dirs(dirname(copy.text), 0755, err);
}

static int ask(struct store *store, const char *question, char answer[64], struct error *err)
{
	sqlite3 *db = ((struct database *)store->state)->db;
	sqlite3_stmt *statement = NULL;
	const unsigned char *text = NULL;
	int rc = 0;

	if (sqlite3_prepare_v2(db, question, -1, &statement, NULL) != SQLITE_OK ||
	    sqlite3_step(statement) != SQLITE_ROW || !(text = sqlite3_column_text(statement, 0)))
		rc = fail(store, db, err);
	text_copy(answer, 64, (const char *)text);
	sqlite3_finalize(statement);
	return rc;
}

static int examine(struct store *store, void *arg, struct error *err)
{
	struct database *database = store->state;
	char id[64], version[64], check[64];

	if (ask(store, "PRAGMA application_id", id, err) < 0 ||
	    ask(store, "PRAGMA user_version", version, err) < 0)
		return -1;
	if (strtoll(id, NULL, 10) != APPLICATION_ID)
		return store_damaged(store, err, "it is some other SQLite database");
	if (store_check_version(store, strtoll(version, NULL, 10), err) < 0 ||
	    ask(store, "PRAGMA quick_check(1)", check, err) < 0)
		return -1;
	if (!text_equal(check, "ok"))
		return store_damaged(store, err, "it fails SQLite's integrity check");
	if (sqlite3_exec(database->db, "PRAGMA synchronous = FULL", NULL, NULL, NULL) != SQLITE_OK)
		return fail(store, database->db, err);
	for (int i = 0; i < STATEMENT_COUNT; i++)
		if (!database->statements[i] &&
		    sqlite3_prepare_v2(database->db, statement_texts[i], -1,
				       &database->statements[i], NULL) != SQLITE_OK)
			return fail(store, database->db, err);
	return 0;
}

static int database_open(struct store *store, struct error *err)
{
	const char *path = store->config->path;
	struct path lock = beside(path, STORE_LOCK_SUFFIX);
	struct database *database;

	if (make_folder(path, err) < 0)
		return -1;
	if (!(store->state = database = calloc(1, sizeof *database)))
		return error_no_memory(err);
	database->lock = -1;
	/* The store is created first, so a lock file without one means that the store was lost. */
	if (access(lock.text, F_OK) < 0 && ensure_file(store, err) < 0)
		return -1;
	database->lock = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (database->lock < 0 || TEMP_FAILURE_RETRY(flock(database->lock, LOCK_SH)) < 0)
		return error_errno(err, "cannot lock the lease store with %s", lock.text);
	if (ensure_file(store, err) < 0)
		return -1;
	if (sqlite3_open_v2(path, &database->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return fail(store, database->db, err);
	sqlite3_busy_timeout(database->db, 50); /* store_retry does the rest of the waiting */
	return store_retry(store, examine, NULL, err);
}

static void database_close(struct store *store)
{
	struct database *database = store->state;

	for (int i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(database->statements[i]);
	sqlite3_close(database->db);
	file_close(database->lock);
	free(database);
}

/*
 * The file moves before its log, so a crash in between is detected as damage, not read as old data.
 */
static int move_files(const char *path, struct buf *aside, struct error *err)
{
	static const char *const suffixes[] = {"", "-wal", "-shm"};
	struct path target = beside(path, ".aside-");

	TEXT_APPEND(target.text, "%s", clock_format(clock_wall()).text);
	while (access(target.text, F_OK) == 0 && TEXT_APPEND(target.text, "+"))
		;
	for (int i = 0; i < 3; i++) {
		struct path from = beside(path, suffixes[i]), to = beside(target.text, suffixes[i]);

		if (rename(from.text, to.text) == 0) {
			if (!aside->len)
				buf_puts(aside, to.text);
		} else if (errno != ENOENT) {
			return error_errno(err, "cannot move %s aside", from.text);
		}
	}
	return file_sync_parent(path, err);
}

static int database_set_aside(struct store *store, struct buf *aside, struct error *err)
{
	const char *path = store->config->path;
	struct stat st;
	int lock, rc;

	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return error_set(err, "the lease store %s is not a regular file", path);
	if (make_folder(path, err) < 0)
		return -1;
	if ((lock = file_lock(beside(path, STORE_LOCK_SUFFIX).text, 2 * SECOND, err)) < 0)
		return errno != EWOULDBLOCK ? -1
					    : error_set(err,
							"the lease store %s is in use; stop "
							"'ripstop lease serve' before --clean",
							path);
	rc = move_files(path, aside, err);
	file_close(lock);
	return rc;
}

/* Binding static text to a prepared statement allocates nothing, and cannot fail. */
static sqlite3_stmt *bound(struct store *store, enum statement which, const char *first,
			   const char *second)
{
	sqlite3_stmt *statement = ((struct database *)store->state)->statements[which];

	if (first)
		sqlite3_bind_text(statement, 1, first, -1, SQLITE_STATIC);
	if (second)
		sqlite3_bind_text(statement, 2, second, -1, SQLITE_STATIC);
	return statement;
}

static int run(struct store *store, sqlite3_stmt *statement, struct error *err)
{
	int rc = 0;

	if (sqlite3_step(statement) != SQLITE_DONE)
		rc = fail(store, sqlite3_db_handle(statement), err);
	sqlite3_reset(statement);
	return rc;
}

static int database_begin(struct store *store, enum store_mode mode, struct error *err)
{
	sqlite3 *db = ((struct database *)store->state)->db;
	int moved = 0;

	/* With a write-ahead log, SQLite would keep using a file that has been deleted. */
	sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved)
		return error_set(
			err,
			"the lease store %s was removed or replaced while in use; restart this program",
			store->config->path);
	return run(store, bound(store, mode == STORE_WRITE ? BEGIN_WRITE : BEGIN_READ, NULL, NULL),
		   err);
}

static int database_scan(struct store *store, const char *from, const char *to, store_visit *visit,
			 void *arg, struct error *err)
{
	sqlite3_stmt *statement = bound(store, SCAN, from, to);
	int rc = 0, step = SQLITE_DONE;

	while (rc == 0 && (step = sqlite3_step(statement)) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(statement, 0);
		const char *value = (const char *)sqlite3_column_text(statement, 1);

		rc = name && value ? visit(arg, name, value, err) : error_no_memory(err);
	}
	if (rc == 0 && step != SQLITE_DONE)
		rc = fail(store, sqlite3_db_handle(statement), err);
	sqlite3_reset(statement);
	return rc;
}

static int database_write(struct store *store, const char *name, const char *value,
			  struct error *err)
{
	return run(store, bound(store, value ? PUT : DELETE, name, value), err);
}

static int database_commit(struct store *store, struct error *err)
{
	return run(store, bound(store, COMMIT, NULL, NULL), err);
}

static void database_end(struct store *store)
{
	struct database *database = store->state;

	if (!sqlite3_get_autocommit(database->db))
		run(store, database->statements[ROLLBACK], NULL);
}

const struct store_backend sqlite_backend = {
	.open = database_open,
	.close = database_close,
	.set_aside = database_set_aside,
	.begin = database_begin,
	.scan = database_scan,
	.write = database_write,
	.commit = database_commit,
	.end = database_end,
};
