/*
 * Whenever the file is opened, this checks that it still holds what was stored in it.
 *
 * A file that SQLite cannot read is renamed. A file that is missing, empty or older than the
 * receipt in the lock file also counts as damage, and so does a value that is no longer JSON. Each
 * case adds the event journal_damaged. A running agent has every value in memory, so it loses only
 * events. Damage that is found at start-up loses the values too.
 */
#include "journal/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static bool exists(const char *path)
{
	return access(path, F_OK) == 0 || errno != ENOENT;
}

static void close_database(struct journal_file *file)
{
	database_close(file->database);
	file->database = NULL;
	json_object_clear(file->values); /* the next file may be another one */
}

static int record_lost_file(struct journal_file *file, struct batch *batch, const char *message,
			    struct error *err)
{
	/*
	 * At start-up the last id that was served is uncertain. The time in milliseconds is higher
	 * than any id, because no journal gains a thousand events a second for long.
	 */
	if (!file->loaded)
		batch->last_id = MAX(MAX(batch->last_id, file->expected.last_id), batch->wall);
	file->expected = (struct receipt){0};
	batch->damage.whole_file = true;
	return batch_add_damage(batch, message, err);
}

int journal_file_set_aside(struct journal_file *file, struct batch *batch, struct error *err)
{
	char aside[PATH_MAX], aside_rollback[PATH_MAX], message[sizeof batch->damage.message];

	close_database(file);
	TEXT_FORMAT(aside, "%s.damaged-%lld", file->path, (long long)batch->wall);
	TEXT_FORMAT(message, "%s; it is kept as %s, and a new journal begins", err->text, aside);
	if (rename(file->path, aside) < 0)
		return error_errno(err, "%s is damaged, and cannot be renamed", file->path);
	TEXT_FORMAT(aside_rollback, "%s-journal", aside);
	rename(file->rollback_path, aside_rollback); /* if there is one */
	return record_lost_file(file, batch, message, err);
}

static int check_against_receipt(struct journal_file *file, struct batch *batch, bool missing,
				 struct error *err)
{
	char message[sizeof batch->damage.message];

	if (!file->expected.exists)
		return 0;
	if (missing || database_is_empty(file->database))
		TEXT_FORMAT(message, "%s was %s, so its events are lost, and a new journal begins",
			    file->path, missing ? "deleted" : "emptied");
	else if (database_last_id(file->database) < file->expected.last_id)
		TEXT_FORMAT(message, "%s is an older copy: it ends at event %lld, and not at %lld",
			    file->path, (long long)database_last_id(file->database),
			    (long long)file->expected.last_id);
	else
		return 0;
	return record_lost_file(file, batch, message, err);
}

static int open_database(struct journal_file *file, struct batch *batch, struct error *err)
{
	folder_make_private(file->path);
	folder_make_private(file->rollback_path);
	if (!(file->database = database_open(file->path, err)))
		return -1;
	batch->last_id = MAX(batch->last_id, database_last_id(file->database));
	batch->stored_id = MAX(batch->stored_id, database_last_id(file->database));
	stat(file->path, &file->status);
	return 0;
}

/* Keeps what is left of a garbled value in the journal, as a string under another key. */
static int set_value_aside(const struct journal_file *file, struct batch *batch, const char *key,
			   const char *text, struct error *err)
{
	char aside[256], message[sizeof batch->damage.message];
	json_t *remains = json_text(text), *encoded = remains ? batch_encode_value(remains) : NULL;

	json_decref(remains);
	TEXT_FORMAT(aside, "%.200s.damaged", key);
	text_clean(aside);
	TEXT_FORMAT(message, "the state '%.200s' in %s is cut short or garbled, and begins anew",
		    key, file->path);
	if (json_object_set_new(batch->values, aside, encoded) < 0 ||
	    json_object_set_new_nocheck(batch->values, key, json_null()) < 0)
		return error_no_memory(err);
	return batch_add_damage(batch, message, err);
}

static int load_value(const struct journal_file *file, struct batch *batch, const char *key,
		      json_t *text, struct error *err)
{
	json_t *value;

	errno = 0;
	value = json_loads(json_string_value(text), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	if (!value && errno != ENOMEM)
		return set_value_aside(file, batch, key, json_string_value(text), err);
	json_decref(value);
	if (!value || json_object_set_nocheck(batch->values, key, text) < 0)
		return error_no_memory(err);
	return 0;
}

static int load_database(struct journal_file *file, struct batch *batch, struct error *err)
{
	int rc = open_database(file, batch, err);
	const char *key;
	json_t *text;

	if (rc == 0 && (rc = database_values(file->database, file->values, err)) == 0)
		rc = check_against_receipt(file, batch, false, err);
	json_object_foreach (file->values, key, text)
		if (rc == 0)
			rc = load_value(file, batch, key, text, err);
	return rc < 0 && errno == EBADMSG ? journal_file_set_aside(file, batch, err) : rc;
}

static int set_up(struct journal_file *file, const char *folder, struct error *err)
{
	*file = (struct journal_file){.folder = {.lock_file = -1, .directory = -1}};
	TEXT_SET(file->folder.path, folder);
	TEXT_FORMAT(file->path, "%s/" JOURNAL_FILE, folder);
	if (!TEXT_FORMAT(file->rollback_path, "%s-journal", file->path))
		return error_set(err, "the name of the state folder is too long");
	if (!(file->values = json_object()))
		return error_no_memory(err);
	if (folder_lock(&file->folder, err) == 0)
		return 0;
	return errno == ENOSPC || errno == EDQUOT || errno == EROFS ? 0 : -1;
}

int journal_file_load(struct journal_file *file, const char *folder, struct batch *batch,
		      struct error *err)
{
	int rc;

	if (set_up(file, folder, err) < 0)
		return -1;
	file->expected = file->folder.receipt;
	/* Older versions left no receipt, but SQLite's files show that they stored something. */
	if (!file->folder.had_lock_file && (exists(file->path) || exists(file->rollback_path))) {
		file->expected.exists = true;
		folder_write_receipt(&file->folder, 0,
				     NULL); /* in case of a crash before a commit */
	}
	batch->has_summary = file->folder.receipt.has_summary;
	TEXT_SET(batch->summary, file->folder.receipt.summary);
	if (exists(file->path))
		rc = load_database(file, batch, err);
	else
		rc = check_against_receipt(file, batch, true, err);
	file->loaded = true;
	return rc;
}

void journal_file_close(struct journal_file *file)
{
	database_close(file->database);
	folder_unlock(&file->folder);
	json_decref(file->values);
}

int journal_file_reopen(struct journal_file *file, struct batch *batch, struct error *err)
{
	bool missing = !exists(file->path);

	close_database(file);
	if (folder_lock(&file->folder, err) < 0)
		return -1;
	/* SQLite would create it readable by all, and gives its rollback journal the same mode. */
	if (missing)
		file_close(open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	if (open_database(file, batch, err) < 0)
		return -1;
	return check_against_receipt(file, batch, missing, err);
}

bool journal_file_changed(const struct journal_file *file)
{
	struct stat now;

	return file->database && (stat(file->path, &now) < 0 || now.st_ino != file->status.st_ino ||
				  now.st_size != file->status.st_size);
}
