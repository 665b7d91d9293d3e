#include "journal/rollback.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* SQLite's name for the file that holds the old pages of a commit. */
#define OLD_PAGES "-journal"

static int copy(const char *from, const char *to, struct error *err)
{
	int in = open(from, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t len = -1;
	char chunk[16384];

	while (out >= 0 && (len = read(in, chunk, sizeof chunk)) > 0)
		if (file_write_all(out, chunk, (size_t)len) < 0)
			break;
	file_close(in);
	file_close(out);
	return len == 0 ? 0 : error_errno(err, "cannot copy %s to %s", from, to);
}

struct database *rollback_open_copy(const char *path, struct error *err)
{
	char folder[PATH_MAX], file[PATH_MAX], pages[PATH_MAX], own[PATH_MAX], own_pages[PATH_MAX];
	const char *temporary = getenv("TMPDIR");
	struct database *database = NULL;

	TEXT_FORMAT(folder, "%s/ripstop-XXXXXX",
		    temporary && temporary[0] == '/' ? temporary : "/tmp");
	if (!mkdtemp(folder)) {
		error_errno(err, "cannot make %s", folder);
		return NULL;
	}
	/* SQLite follows a symbolic link, and keeps the old pages beside its target. */
	TEXT_FORMAT(pages, "%s" OLD_PAGES, realpath(path, file) ? file : path);
	TEXT_FORMAT(own, "%s/" JOURNAL_FILE, folder);
	TEXT_FORMAT(own_pages, "%s" OLD_PAGES, own);
	/* If an agent starts meanwhile, the old pages may go, so they are copied first. */
	if (copy(pages, own_pages, err) == 0 && copy(path, own, err) == 0)
		database = database_open(own, err);
	unlink(own_pages);
	unlink(own);
	rmdir(folder);
	return database;
}
