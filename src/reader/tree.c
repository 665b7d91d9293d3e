#include "reader/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "base/units.h"
#include "reader/capture.h"
#include "reader/helpers.h"
#include "reader/values.h"

enum { NOT_OPENED = -2, PROBE_LIMIT = 256 << 10, MOST_DOUBLINGS = 5 };

static bool is_live(int root)
{
	int fd = root_open_file(root, "sys", O_PATH);
	struct statfs fs;
	bool live = fd >= 0 && fstatfs(fd, &fs) == 0 && fs.f_type == SYSFS_MAGIC;

	file_close(fd);
	return live;
}

/* Half of the limit, so that enough remain for sockets and the journal. */
static int descriptors_to_keep(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur > 32768 ? 16384 : (int)(limit.rlim_cur / 2);
}

static void tree_free(struct tree *tree)
{
	helpers_destroy(tree->helpers);
	capture_destroy(tree->capture);
	file_close(tree->root);
	free(tree);
}

struct tree *tree_create(const struct node_options *options, struct error *err)
{
	struct tree *tree = calloc(1, sizeof *tree);

	if (!tree) {
		error_no_memory(err);
		return NULL;
	}
	tree->references = 1;
	tree->root = root_open(options->root ? options->root : "/", err);
	if (tree->root < 0 || capture_check_version(tree->root, err) < 0 ||
	    (options->capture && !(tree->capture = capture_create(options->capture, err)))) {
		file_close(tree->root);
		free(tree);
		return NULL;
	}
	tree->live = is_live(tree->root);
	tree->keep_open = options->assume_live || (options->keep_open && tree->live);
	tree->follows_log = options->keep_open;
	tree->spare_descriptors = descriptors_to_keep();
	if (options->helpers_beside &&
	    !(tree->helpers = helpers_create(options->root ? options->root : "/",
					     options->helpers_beside))) {
		tree_free(tree);
		error_no_memory(err);
		return NULL;
	}
	return tree;
}

void tree_survey(struct tree *tree)
{
	helpers_reap(tree->helpers);
	tree->has_answers = !tree->live && faccessat(tree->root, CAPTURE_FOLDER, F_OK, 0) == 0;
}

void tree_release(struct tree *tree)
{
	if (tree && --tree->references == 0)
		tree_free(tree);
}

void reader_init(struct reader *reader, struct tree *tree)
{
	*reader = (struct reader){.tree = tree, .lock = PTHREAD_MUTEX_INITIALIZER};
	tree->references++;
}

void reader_free(struct reader *reader)
{
	strlist_free(&reader->notes);
	tree_release(reader->tree);
}

static const char *last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void reader_mark(struct reader *reader, const char *folder, const char *file)
{
	pthread_mutex_lock(&reader->lock);
	TEXT_SET(reader->at_folder, folder);
	TEXT_SET(reader->at_file, file);
	reader->reads++;
	pthread_mutex_unlock(&reader->lock);
}

int64_t reader_time_left(const struct reader *reader)
{
	return clock_left(reader->ends_at);
}

void reader_extend(struct reader *reader, int factor)
{
	int64_t more = reader->tree->follows_log ? reader_time_left(reader) * (factor - 1) : 0;

	reader->extension += more;
	reader->ends_at += more;
}

void reader_position(struct reader *reader, char *text, size_t size)
{
	pthread_mutex_lock(&reader->lock);
	text_format(text, size, "%s/%s", reader->at_folder, reader->at_file);
	pthread_mutex_unlock(&reader->lock);
	text_clean(text);
}

int reader_probe(struct reader *reader, const char *key, probe_fn *ask, void *arg, struct buf *out)
{
	struct tree *tree = reader->tree;
	char path[PATH_SIZE];
	int rc;

	if (!tree->live && !tree->has_answers)
		return -1;
	reader_mark(reader, "query", last_name(key));
	TEXT_FORMAT(path, CAPTURE_FOLDER "/%s", key);
	rc = tree->live ? ask(arg, out) : root_read(tree->root, path, PROBE_LIMIT, out, NULL);
	if (rc < 0 || out->failed)
		return -1;
	capture_file(tree->capture, path, out->data, out->len);
	return 0;
}

int reader_file(struct reader *reader, const char *path, size_t limit, struct buf *out,
		struct error *err)
{
	size_t start = out->len;

	reader_mark(reader, "", path);
	if (root_read(reader->tree->root, path, limit, out, err) < 0)
		return -1;
	capture_file(reader->tree->capture, path, buf_text(out) + start, out->len - start);
	return 0;
}

int reader_resolve(struct reader *reader, const char *path, char *real)
{
	return root_resolve(reader->tree->root, path, real, PATH_SIZE, capture_link,
			    reader->tree->capture);
}

void folder_init(struct folder *folder, struct reader *reader, const char *path)
{
	folder->reader = reader;
	folder->fd = TEXT_SET(folder->path, path) ? NOT_OPENED : -1;
	folder->name = last_name(folder->path);
}

static bool join(char *path, const char *folder, const char *name)
{
	size_t len = strlen(folder);

	if (len + 2 > PATH_SIZE)
		return false;
	memcpy(path, folder, len + 1);
	path[len] = '/';
	return text_copy(path + len + 1, PATH_SIZE - len - 1, name);
}

void folder_enter(struct folder *folder, const struct folder *parent, const char *name)
{
	folder->reader = parent->reader;
	folder->path[0] = '\0';
	folder->fd = join(folder->path, parent->path, name) ? NOT_OPENED : -1;
	folder->name = last_name(folder->path);
}

void folder_close(struct folder *folder)
{
	file_close(folder->fd);
	folder->fd = NOT_OPENED;
}

/* Copies the links along a path into the capture, and sets `real` to the resolved path. */
static bool capture_path(struct folder *folder, const char *name, char *real)
{
	char path[PATH_SIZE];

	return folder->reader->tree->capture && join(path, folder->path, name) &&
	       reader_resolve(folder->reader, path, real) == 0;
}

int folder_fd(struct folder *folder)
{
	struct tree *tree = folder->reader->tree;
	char real[PATH_SIZE];

	if (folder->fd == NOT_OPENED) {
		folder->fd = root_open_file(tree->root, folder->path, O_RDONLY | O_DIRECTORY);
		if (folder->fd >= 0 && capture_path(folder, ".", real))
			capture_folder(tree->capture, real);
	} else if (folder->fd < 0) {
		errno = ENOENT;
	}
	return folder->fd;
}

int folder_list(struct folder *folder, struct strlist *names)
{
	return folder_fd(folder) < 0 ? -1 : root_list_fd(folder->fd, names);
}

static bool read_link(struct folder *folder, const char *name, char *target)
{
	ssize_t len =
		folder_fd(folder) < 0 ? -1 : readlinkat(folder->fd, name, target, PATH_SIZE - 1);
	char real[PATH_SIZE], link[PATH_SIZE];

	target[len < 0 ? 0 : len] = '\0';
	if (len > 0 && capture_path(folder, ".", real) && join(link, real, name))
		capture_link(folder->reader->tree->capture, link, target);
	return len > 0;
}

bool folder_has(struct folder *folder, const char *name)
{
	char real[PATH_SIZE];

	if (read_link(folder, name, real))
		return true;
	if (folder->fd < 0 || errno != EINVAL)
		return false;
	if (capture_path(folder, name, real))
		capture_folder(folder->reader->tree->capture, real);
	return true;
}

void folder_link(struct folder *folder, const char *name, char *text, size_t size)
{
	char target[PATH_SIZE];

	read_link(folder, name, target);
	text_copy(text, size, last_name(target));
	text_clean(text);
}

void kept_close(struct kept *kept, struct tree *tree)
{
	if (kept->fd_plus_one) {
		file_close(kept->fd_plus_one - 1);
		tree->spare_descriptors++;
	}
	kept->fd_plus_one = 0;
}

int folder_open_file(struct folder *folder, const char *name)
{
	char path[PATH_SIZE];
	int fd;

	reader_mark(folder->reader, folder->name, name);
	if (folder_fd(folder) < 0)
		return -1;
	fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
	if (fd < 0 && errno == ELOOP && join(path, folder->path, name))
		fd = root_open_file(folder->reader->tree->root, path, O_RDONLY);
	return fd;
}

static bool keep(struct kept *kept, struct tree *tree, int fd)
{
	if (!kept || !tree->keep_open)
		return false;
	if (tree->spare_descriptors-- <= 0) {
		tree->spare_descriptors++;
		return false;
	}
	kept->fd_plus_one = fd + 1;
	return true;
}

static ssize_t read_once(struct folder *folder, const char *name, struct kept *kept, void *data,
			 size_t size)
{
	struct tree *tree = folder->reader->tree;
	ssize_t len;
	int fd;

	if (kept && kept->fd_plus_one) {
		reader_mark(folder->reader, folder->name, name);
		if ((len = pread(kept->fd_plus_one - 1, data, size, 0)) < 0)
			kept_close(kept, tree);
		return len;
	}
	if ((fd = folder_open_file(folder, name)) < 0)
		return -1;
	len = pread(fd, data, size, 0); /* which a FIFO refuses */
	if (len < 0 || !keep(kept, tree, fd))
		file_close(fd);
	return len;
}

/* A file that the driver cannot serve may cost a firmware command and a log line at each try. */
static void back_off(struct folder *folder, const char *name, struct kept *kept)
{
	bool unsupported = errno == EINVAL || errno == EOPNOTSUPP;
	struct error note;

	if (!kept->failures) {
		error_errno(&note, "cannot read %s/%s, so its value is unknown", folder->path,
			    name);
		strlist_add(&folder->reader->notes, note.text);
	}
	if (kept->failures < MOST_DOUBLINGS)
		kept->failures++;
	if (unsupported)
		kept->turns_off = (uint8_t)(1U << kept->failures);
}

ssize_t folder_bytes(struct folder *folder, const char *name, struct kept *kept, void *data,
		     size_t size)
{
	char real[PATH_SIZE];
	ssize_t len;

	if (kept && kept->turns_off) {
		kept->turns_off--;
		return -1;
	}
	len = read_once(folder, name, kept, data, size);
	if (len < 0 && kept && errno != ENOENT && errno != ENODEV)
		back_off(folder, name, kept);
	if (len >= 0 && kept)
		kept->failures = 0;
	if (len >= 0 && capture_path(folder, name, real))
		capture_file(folder->reader->tree->capture, real, data, (size_t)len);
	return len;
}

bool folder_text(struct folder *folder, const char *name, struct kept *kept, char *text,
		 size_t size)
{
	char raw[512];
	ssize_t len = folder_bytes(folder, name, kept, raw, sizeof raw);

	text[0] = '\0';
	return len > 0 && (size_t)len < sizeof raw && value_text(raw, (size_t)len, text, size);
}

int64_t folder_number(struct folder *folder, const char *name, struct kept *kept, int64_t max)
{
	int64_t value = UNKNOWN;
	char text[32];

	if (folder_text(folder, name, kept, text, sizeof text))
		units_integer(text, 0, max, &value, NULL);
	return value;
}
