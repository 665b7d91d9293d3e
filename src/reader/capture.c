#include "reader/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"

#define VERSION_FILE CAPTURE_FOLDER "/version"
#define VERSION "1"

struct capture {
	int folder;
	atomic_int failure; /* an errno value */
};

struct capture *capture_create(const char *folder, struct error *err)
{
	struct capture *capture = calloc(1, sizeof *capture);

	if (!capture) {
		error_no_memory(err);
		return NULL;
	}
	if ((capture->folder = root_open(folder, err)) < 0) {
		free(capture);
		return NULL;
	}
	capture_file(capture, VERSION_FILE, VERSION "\n", strlen(VERSION "\n"));
	return capture;
}

void capture_destroy(struct capture *capture)
{
	if (capture)
		file_close(capture->folder);
	free(capture);
}

/* Makes the folders above `path`, and opens the last. It follows no link, so none leads out. */
static int open_parent(struct capture *capture, const char *path, const char **name)
{
	int fd = fcntl(capture->folder, F_DUPFD_CLOEXEC, 0);

	for (const char *slash; fd >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
		char component[NAME_MAX + 1];
		int parent = fd;

		TEXT_FORMAT(component, "%.*s", (int)(slash - path), path);
		fd = mkdirat(parent, component, 0755) < 0 && errno != EEXIST
			     ? -1
			     : openat(parent, component,
				      O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		file_close(parent);
	}
	*name = path;
	return fd;
}

static void finish(struct capture *capture, int parent, int rc)
{
	if (rc < 0 && errno != EEXIST)
		capture->failure = errno;
	file_close(parent);
}

void capture_folder(struct capture *capture, const char *path)
{
	int parent;

	if (!capture || !path[0])
		return;
	parent = open_parent(capture, path, &path);
	finish(capture, parent, parent < 0 ? -1 : mkdirat(parent, path, 0755));
}

void capture_file(struct capture *capture, const char *path, const void *data, size_t len)
{
	int parent, fd = -1;

	if (!capture)
		return;
	if ((parent = open_parent(capture, path, &path)) >= 0)
		fd = openat(parent, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
			    0644);
	finish(capture, parent, fd < 0 ? -1 : file_write_all(fd, data, len));
	file_close(fd);
}

void capture_link(void *capture, const char *path, const char *target)
{
	int parent;

	if (!capture)
		return;
	parent = open_parent(capture, path, &path);
	finish(capture, parent, parent < 0 ? -1 : symlinkat(target, parent, path));
}

int capture_result(struct capture *capture, struct error *err)
{
	if (!capture || !capture->failure)
		return 0;
	errno = capture->failure;
	return error_errno(err, "the capture is incomplete");
}

int capture_check_version(int root, struct error *err)
{
	struct buf text = {0};
	int rc = 0;

	if (root_read(root, VERSION_FILE, 64, &text, NULL) == 0 && text.len &&
	    !text_equal(text_trim(text.data), VERSION))
		rc = error_set(err,
			       "expected a capture of version " VERSION
			       ", saw '%s'; upgrade Ripstop to read it",
			       text.data);
	buf_free(&text);
	return rc;
}
