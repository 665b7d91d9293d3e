/*
 * Touches one mount. This runs in a helper process, which may hang at any call and be killed.
 *
 * The path is opened through /proc/1/root, which leads into the host's mount namespace. That needs
 * only CAP_SYS_PTRACE, and no setns, so it works in the unit's sandbox and in the chart's pod.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "source/host/mount_name.h"
#include "source/host/read_mounts.h"

/* Other users than root get their own view. The caller can tell by the mount's id. */
static int open_mount(const struct helper *helper)
{
	char host[PATH_MAX], path[SUBJECT_SIZE + 16];
	const char *at = strrchr(helper->key, '@');
	int root, fd;

	TEXT_FORMAT(path, ".%.*s", at ? (int)(at - helper->key) : 0, helper->key);
	mount_unescape(path);
	TEXT_FORMAT(host, "%s/proc/1/root", helper->root);
	if ((root = open(host, O_PATH)) < 0 && (root = open(helper->root, O_PATH)) < 0)
		return -1;
	/* Without O_DIRECTORY, O_PATH does not wake an automounter. */
	fd = openat(root, path, O_PATH | O_DIRECTORY);
	if (fd < 0 && errno == ENOTDIR)
		fd = openat(root, path, O_PATH);
	file_close(root);
	return fd;
}

/* statx gives this only from Linux 5.8. */
static int mount_id(int fd)
{
	struct buf text = {0};
	char path[48];
	const char *field;
	int id;

	TEXT_FORMAT(path, "/proc/self/fdinfo/%d", fd);
	file_read(path, 4096, &text, NULL);
	field = strstr(buf_text(&text), "mnt_id:");
	id = field ? (int)strtol(field + strlen("mnt_id:"), NULL, 10) : UNKNOWN;
	buf_free(&text);
	return id;
}

static void put(json_t *answer, const char *key, double value)
{
	json_object_set_new(answer, key, json_integer((json_int_t)MIN(value, 0x1p62)));
}

static int send_answer(const struct helper *helper, const json_t *answer)
{
	struct buf text = {0};
	int rc;

	buf_json(&text, answer);
	rc = text.failed ? -1 : answer_send_part(helper->fd, text.data, text.len);
	buf_free(&text);
	return rc;
}

/* statvfs asks the server, whereas stat answers from a cache. Root's reserve is not counted. */
static int put_usage(json_t *answer, int fd)
{
	struct statvfs fs;
	double unit;

	if (fstatvfs(fd, &fs) < 0)
		return -1;
	unit = (double)fs.f_frsize;
	put(answer, "bytes",
	    ((double)fs.f_blocks - (double)fs.f_bfree + (double)fs.f_bavail) * unit);
	put(answer, "free_bytes", (double)fs.f_bavail * unit);
	put(answer, "inodes", (double)fs.f_files);
	put(answer, "free_inodes", (double)fs.f_favail);
	return 0;
}

/* The file has no name, so the kernel removes it however this process ends. Returns an errno. */
static int write_unnamed_file(int folder)
{
	int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_EXCL, 0600);
	int error = fd < 0 || file_write_all(fd, "\n", 1) < 0 || fdatasync(fd) < 0 ? errno : 0;

	file_close(fd);
	return error;
}

/*
 * Network file systems have no unnamed files, and a named one would stay if this process were
 * killed. Setting the folder's access time is a write that the server must accept, and creates
 * nothing. NFS refuses it with EROFS on a read-only export, even to a root that is squashed.
 * No other error counts: a healthy s3fs, for one, gives EIO for its top folder.
 */
static int test_writing(int folder)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
	int error = write_unnamed_file(folder);

	if (error != EOPNOTSUPP && error != EACCES && error != EPERM)
		return error;
	if (utimensat(folder, ".", times, 0) == 0)
		return 0;
	return errno == EROFS ? EROFS : error;
}

static void probe(const struct helper *helper, json_t *answer)
{
	int fd = open_mount(helper);

	if (fd >= 0)
		put(answer, "id", mount_id(fd));
	if (fd < 0 || put_usage(answer, fd) < 0)
		put(answer, "error", errno);
	else if (text_equal(helper->argument, MOUNT_TEST_WRITE))
		put(answer, "write_error", test_writing(fd));
	file_close(fd);
}

/* The first part shows that the helper started, so that a later hang is the mount's. */
int mounts_helper(const struct helper *helper, struct error *err)
{
	json_t *answer = json_object();
	int rc = answer ? send_answer(helper, answer) : -1;

	if (rc == 0) {
		probe(helper, answer);
		rc = send_answer(helper, answer);
	}
	json_decref(answer);
	return rc < 0 ? error_set(err, "the helper could not send its answer") : 0;
}
