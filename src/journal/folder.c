#include "journal/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { RECEIPT_VERSION = 1, RECEIPT_LIMIT = 64 << 10 };

/*
 * A receipt that cannot be parsed still shows that there was a journal. Before the first receipt
 * the file holds one NUL, which fits even on a full disk. So an empty file is new or was emptied.
 */
static void read_receipt(struct folder *folder)
{
	struct receipt *receipt = &folder->receipt;
	struct buf text = {0};
	json_t *json;

	file_read_fd(folder->lock_file, JOURNAL_LOCK_FILE, RECEIPT_LIMIT, &text, NULL);
	json = json_parse(buf_text(&text), text.len, NULL);
	*receipt = (struct receipt){
		.exists = text.len > 1 || buf_text(&text)[0],
		.has_summary = json_is_string(json_object_get(json, "summary")),
		.last_id = json_get_int(json, "last_id", 0),
	};
	TEXT_SET(receipt->summary, json_get_text(json, "summary"));
	folder->had_lock_file = text.len > 0;
	if (!text.len && lseek(folder->lock_file, 0, SEEK_END) == 0)
		(void)!ftruncate(folder->lock_file, 1);
	json_decref(json);
	buf_free(&text);
}

void folder_write_receipt(struct folder *folder, int64_t last_id, const char *summary)
{
	struct receipt *receipt = &folder->receipt;
	bool same_summary = receipt->exists && receipt->has_summary == (summary != NULL) &&
			    (!summary || text_equal(receipt->summary, summary));
	struct buf text = {0};

	if (folder->lock_file < 0 || (same_summary && receipt->last_id == last_id))
		return;
	buf_printf(&text, "{\"version\":%d,\"last_id\":%lld", RECEIPT_VERSION, (long long)last_id);
	if (summary) {
		buf_puts(&text, ",\"summary\":");
		buf_json_string(&text, summary);
	}
	buf_puts(&text, "}\n");
	/* An outdated id after a power cut is harmless, so only a new summary is synced. */
	if (!text.failed &&
	    pwrite(folder->lock_file, text.data, text.len, 0) == (ssize_t)text.len &&
	    ftruncate(folder->lock_file, (off_t)text.len) == 0 &&
	    (same_summary || fdatasync(folder->lock_file) == 0)) {
		*receipt = (struct receipt){true, summary != NULL, last_id};
		TEXT_SET(receipt->summary, summary);
	}
	buf_free(&text);
}

/*
 * Older versions lock the folder itself, so this lock keeps them out. A failure is ignored,
 * because any user can take that lock.
 */
static void lock_directory(struct folder *folder)
{
	folder->directory = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->directory >= 0 && flock(folder->directory, LOCK_EX | LOCK_NB) < 0) {
		file_close(folder->directory);
		folder->directory = -1;
	}
}

static bool is_locked(const struct folder *folder, const char *path)
{
	struct stat held, named;

	return folder->lock_file >= 0 && fstat(folder->lock_file, &held) == 0 &&
	       stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

int folder_lock(struct folder *folder, struct error *err)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/" JOURNAL_LOCK_FILE, folder->path);
	if (is_locked(folder, path))
		return 0;
	folder_unlock(folder);
	if (file_make_dirs(folder->path, 0755, err) < 0)
		return -1;
	lock_directory(folder);
	if ((folder->lock_file = file_lock(path, 0, err)) >= 0) {
		read_receipt(folder);
		return 0;
	}
	if (errno == EWOULDBLOCK)
		return error_set(err,
				 "another agent keeps its state in %s; stop it, or use --state-dir",
				 folder->path);
	/* On a disk without room for the lock file, the lock on the folder is enough. */
	return folder->directory >= 0 ? 0 : -1;
}

void folder_unlock(struct folder *folder)
{
	file_close(folder->lock_file);
	file_close(folder->directory);
	folder->lock_file = folder->directory = -1;
}

static int copy_file(const char *from, const char *to)
{
	int in = open(from, O_RDONLY | O_CLOEXEC);
	int out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	ssize_t sent = in >= 0 && out >= 0 ? 1 : -1;

	while (sent > 0)
		sent = sendfile(out, in, NULL, INT_MAX);
	if (sent == 0)
		sent = fsync(out);
	file_close(in);
	file_close(out);
	return (int)sent;
}

/*
 * An open descriptor survives a chmod, and a read lock through it would block every commit. So a
 * private copy replaces the file. If there is no room for a copy, the mode 0700 keeps new readers
 * out, and its execute bit makes the next call try again.
 */
void folder_make_private(const char *path)
{
	char file[PATH_MAX], draft[PATH_MAX];
	struct stat status;

	if (!realpath(path, file) || stat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & 0177) || !TEXT_FORMAT(draft, "%s.new", file))
		return;
	if (copy_file(file, draft) == 0 && rename(draft, file) == 0) {
		file_sync_parent(file, NULL);
		return;
	}
	unlink(draft);
	chmod(file, 0700);
}
