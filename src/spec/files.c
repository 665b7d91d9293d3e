/* Finds and reads the files of a spec's layers. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "spec/internal.h"

/* Default paths are resolved under the root. A path that the operator gave is used as it is. */
struct layer_reader {
	struct spec_texts *texts;
	const struct spec_paths *paths;
	int root;
	struct error *err;
};

static void full_name(const struct spec_paths *paths, bool under_root, const char *path,
		      char name[PATH_MAX])
{
	const char *root = under_root && paths->root ? paths->root : "";
	size_t len = strlen(root);

	while (len && root[len - 1] == '/')
		len--;
	text_format(name, PATH_MAX, "%.*s%s", (int)len, root, path);
}

static void pushed_path(const struct spec_paths *paths, char path[PATH_MAX])
{
	text_format(path, PATH_MAX, "%s/" SPEC_PUSHED_NAME,
		    paths->state_dir ? paths->state_dir : SPEC_STATE_DIR);
}

static bool is_missing(int number)
{
	return number == ENOENT || number == ENOTDIR;
}

static int open_path(const struct layer_reader *r, bool under_root, const char *path, int flags)
{
	flags |= O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	return under_root ? root_open_file(r->root, path, flags) : open(path, flags);
}

static bool can_open(const struct layer_reader *r, bool under_root, const char *path)
{
	int fd = open_path(r, under_root, path, 0);

	file_close(fd);
	return fd >= 0;
}

static int list_folder(const struct layer_reader *r, bool under_root, const char *path,
		       struct strlist *names)
{
	int folder = open_path(r, under_root, path, O_DIRECTORY);
	int rc = folder < 0 ? -1 : root_list_fd(folder, names);

	file_close(folder);
	return rc < 0 && !is_missing(errno) ? error_errno(r->err, "cannot list %s", path) : 0;
}

/* Called for a file that was not found. A dangling link, as to an unmounted share, is an error. */
static int check_absent(const struct layer_reader *r, bool under_root, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct strlist names = {0};
	char folder[PATH_MAX];
	int rc;

	TEXT_FORMAT(folder, "%.*s", (int)(slash + 1 - path), path);
	rc = list_folder(r, under_root, folder, &names) < 0 && errno != EACCES ? -1 : 0;
	/* Try again, because the file may have been created since the first attempt. */
	if (strlist_has(&names, slash + 1) && !can_open(r, under_root, path))
		rc = error_set(r->err, "cannot read %s: it is a link to nothing", path);
	strlist_free(&names);
	return rc;
}

static int read_layer(struct layer_reader *r, enum spec_layer layer, bool under_root,
		      const char *path)
{
	bool required = layer == LAYER_BASE && !under_root;
	struct buf text = {0};
	char name[PATH_MAX];
	int rc = under_root ? root_read(r->root, path, YAML_MAX_BYTES, &text, r->err)
			    : file_read(path, YAML_MAX_BYTES, &text, r->err);

	if (rc == 0) {
		full_name(r->paths, under_root, path, name);
		rc = spec_texts_add(r->texts, layer, name, text.data, text.len, r->err);
	} else if (!required && is_missing(errno)) {
		rc = check_absent(r, under_root, path);
	}
	buf_free(&text);
	return rc;
}

/* Skips editors' backup files, and the hidden folders of a mounted ConfigMap. */
static bool is_drop_in(const char *name)
{
	return name[0] != '.' && text_ends(name, ".yaml");
}

static int compare_bytes(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int read_drop_ins(struct layer_reader *r, bool under_root, const char *base)
{
	const char *slash = strrchr(base, '/');
	char folder[PATH_MAX], path[PATH_MAX];
	struct strlist names = {0};
	size_t taken = 0;
	int rc;

	TEXT_FORMAT(folder, "%.*sspec.d", slash ? (int)(slash + 1 - base) : 0, base);
	rc = list_folder(r, under_root, folder, &names);
	/* Byte order, as with ls in the C locale and with other conf.d folders. */
	ARRAY_SORT(names.items, names.count, compare_bytes);
	for (size_t i = 0; rc == 0 && i < names.count; i++) {
		if (!is_drop_in(names.items[i]))
			continue;
		TEXT_FORMAT(path, "%s/%s", folder, names.items[i]);
		if (++taken > MOST_DROP_INS)
			rc = error_set(r->err, "%s: more files than the limit of %d", folder,
				       MOST_DROP_INS);
		else
			rc = read_layer(r, LAYER_DROP_IN, under_root, path);
	}
	strlist_free(&names);
	return rc;
}

static int read_layers(struct spec_texts *texts, const struct spec_paths *paths, bool with_pushed,
		       struct error *err)
{
	struct layer_reader r = {texts, paths, root_open(paths->root ? paths->root : "/", err),
				 err};
	const char *base = paths->file ? paths->file : SPEC_FILE;
	char pushed[PATH_MAX];
	int rc = 0;

	pushed_path(paths, pushed);
	if (r.root < 0 || read_layer(&r, LAYER_BASE, !paths->file, base) < 0 ||
	    read_drop_ins(&r, !paths->file, base) < 0 ||
	    (with_pushed && read_layer(&r, LAYER_PUSHED, !paths->state_dir, pushed) < 0)) {
		spec_texts_free(texts);
		rc = -1;
	}
	file_close(r.root);
	return rc;
}

int spec_texts_read(struct spec_texts *texts, const struct spec_paths *paths, struct error *err)
{
	return read_layers(texts, paths, true, err);
}

int spec_texts_read_files(struct spec_texts *texts, const struct spec_paths *paths,
			  struct error *err)
{
	return read_layers(texts, paths, false, err);
}

int spec_texts_set_pushed(struct spec_texts *texts, const struct spec_paths *paths,
			  const char *text, size_t len, struct error *err)
{
	size_t old = spec_texts_pushed(texts) ? texts->count - 1 : SIZE_MAX;
	char path[PATH_MAX], name[PATH_MAX];

	pushed_path(paths, path);
	full_name(paths, !paths->state_dir, path, name);
	if (text && spec_texts_add(texts, LAYER_PUSHED, name, text, len, err) < 0)
		return -1;
	if (old != SIZE_MAX)
		drop_text(texts, old);
	return 0;
}

int spec_texts_read_alone(struct spec_texts *texts, const char *path, struct error *err)
{
	bool piped = text_equal(path, "-");
	const char *name = piped ? "standard input" : path;
	struct buf text = {0};
	int rc = piped ? file_read_fd(STDIN_FILENO, name, YAML_MAX_BYTES, &text, err)
		       : file_read(path, YAML_MAX_BYTES, &text, err);

	if (rc == 0)
		rc = spec_texts_add(texts, LAYER_BASE, name, text.data, text.len, err);
	buf_free(&text);
	return rc;
}
