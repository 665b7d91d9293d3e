#include "journal/offline.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "journal/outages.h"
#include "journal/read.h"
#include "journal/rollback.h"

struct offline {
	struct database *database;
	json_t *hardware;
};

/* SQLite would say only that it cannot open the file, and would wait for ever on a pipe. */
static int check_file(const char *folder, const char *path, struct error *err)
{
	struct stat status;

	if (access(path, R_OK) == 0 && stat(path, &status) == 0)
		return S_ISREG(status.st_mode) ? 0 : error_set(err, "%s is not a file", path);
	if (errno == EACCES)
		return error_set(err, "only the agent's user can read %s; run this as root", path);
	if (errno == ENOENT || errno == ENOTDIR)
		return error_set(err,
				 "%s holds no " JOURNAL_FILE "; name the agent's state folder, "
				 "which is /var/lib/ripstop by default",
				 folder);
	return error_errno(err, "cannot read %s", path);
}

static struct database *open_file(const char *path, struct error *err)
{
	struct database *database = database_open_read_only(path, err);

	if (!database && errno == EUCLEAN && !(database = rollback_open_copy(path, err)))
		error_prefix(err, "a commit was cut short, and undoing it in a copy failed");
	return database;
}

static int load(struct offline *offline, const char *folder, struct error *err)
{
	char path[PATH_MAX];

	/* SQLite may take a name that starts with file: for a URI. */
	if (!TEXT_FORMAT(path, "%s%s/" JOURNAL_FILE, folder[0] == '/' ? "" : "./", folder))
		return error_set(err, "the name of the state folder is too long");
	if (check_file(folder, path, err) < 0 || !(offline->database = open_file(path, err)))
		return -1;
	return database_value(offline->database, HARDWARE_KEY, &offline->hardware, err);
}

struct offline *offline_open(const char *folder, struct error *err)
{
	struct offline *offline = calloc(1, sizeof *offline);

	if ((offline ? load(offline, folder, err) : error_no_memory(err)) == 0)
		return offline;
	offline_close(offline);
	return NULL;
}

void offline_close(struct offline *offline)
{
	if (!offline)
		return;
	database_close(offline->database);
	json_decref(offline->hardware);
	free(offline);
}

json_t *offline_value(struct offline *offline, const char *key, struct error *err)
{
	json_t *value;

	if (database_value(offline->database, key, &value, err) < 0)
		return NULL;
	return value ? value : json_null();
}

static int next_slice(void *database, const struct journal_query *query,
		      struct database_slice *slice, struct error *err)
{
	return database_events(database, query, slice, err);
}

int offline_events(struct offline *offline, const struct journal_query *query, struct buf *page,
		   struct error *err)
{
	const char *node = json_get_text(json_object_get(offline->hardware, "machine"), "hostname");

	return read_page((struct slices){next_slice, offline->database}, query, node, page, err);
}

static int apply(void *outages, json_t *event, const char *text)
{
	return outages_apply(outages, event) < 0 ? -1 : 0;
}

json_t *offline_history(struct offline *offline, const struct history_query *query,
			struct error *err)
{
	json_t *outages = offline_value(offline, OUTAGES_KEY, err), *page = NULL;
	struct journal_query unseen = {.no_jobs = true};

	if (!outages)
		return NULL;
	outages = outages_adopt(outages);
	unseen.since = outages_seen_until(outages) + 1;
	if (!outages ||
	    (read_scan((struct slices){next_slice, offline->database}, &unseen, apply, outages,
		       err) == 0 &&
	     !(page = page_of_history(outages, offline->hardware, query, clock_wall()))))
		error_no_memory(err);
	json_decref(outages);
	return page;
}
