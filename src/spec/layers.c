#include "spec/layers.h"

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

enum { STORED_VERSION = 1 };

static const char *const layer_names[] = {"base", "drop-in", "pushed", NULL};

/* Defaults are looked for under the root; a path that the operator gave is taken as it is. */
struct reader {
	struct spec_texts *texts;
	const struct spec_paths *paths;
	int root;
	struct error *err;
};

static void source_free(struct spec_text *source)
{
	free(source->name);
	free(source->text);
}

void spec_texts_free(struct spec_texts *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		source_free(&texts->items[i]);
	free(texts->items);
	*texts = (struct spec_texts){0};
}

int spec_texts_add(struct spec_texts *texts, enum spec_layer layer, const char *name,
		   const char *text, size_t len, struct error *err)
{
	struct spec_text source = {layer, strdup(name), calloc(1, len + 1), len}, *slot;

	if (!source.name || !source.text || !(slot = ARRAY_PUSH(texts->items, texts->count))) {
		source_free(&source);
		return error_no_memory(err);
	}
	if (len)
		memcpy(source.text, text, len);
	*slot = source;
	return 0;
}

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

static int open_path(const struct reader *r, bool under_root, const char *path, int flags)
{
	flags |= O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	return under_root ? root_open_file(r->root, path, flags) : open(path, flags);
}

static bool can_open(const struct reader *r, bool under_root, const char *path)
{
	int fd = open_path(r, under_root, path, 0);

	file_close(fd);
	return fd >= 0;
}

static int list_folder(const struct reader *r, bool under_root, const char *path,
		       struct strlist *names)
{
	int folder = open_path(r, under_root, path, O_DIRECTORY);
	int rc = folder < 0 ? -1 : root_list_fd(folder, names);

	file_close(folder);
	return rc < 0 && !is_missing(errno) ? error_errno(r->err, "cannot list %s", path) : 0;
}

/* For a file that cannot be opened: a link to nowhere, as to an unmounted share, is a fault. */
static int check_absent(const struct reader *r, bool under_root, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct strlist names = {0};
	char folder[PATH_MAX];
	int rc;

	TEXT_FORMAT(folder, "%.*s", (int)(slash + 1 - path), path);
	rc = list_folder(r, under_root, folder, &names) < 0 && errno != EACCES ? -1 : 0;
	/* Unless it has come into being just now. */
	if (strlist_has(&names, slash + 1) && !can_open(r, under_root, path))
		rc = error_set(r->err, "cannot read %s: it is a link to nothing", path);
	strlist_free(&names);
	return rc;
}

static int read_layer(struct reader *r, enum spec_layer layer, bool under_root, const char *path)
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

/* Not what editors leave behind, nor the hidden folders of a mounted ConfigMap. */
static bool is_drop_in(const char *name)
{
	return name[0] != '.' && text_ends(name, ".yaml");
}

static int compare_bytes(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int read_drop_ins(struct reader *r, bool under_root, const char *base)
{
	const char *slash = strrchr(base, '/');
	char folder[PATH_MAX], path[PATH_MAX];
	struct strlist names = {0};
	size_t taken = 0;
	int rc;

	TEXT_FORMAT(folder, "%.*sspec.d", slash ? (int)(slash + 1 - base) : 0, base);
	rc = list_folder(r, under_root, folder, &names);
	/* The order of ls in the C locale, and of every other conf.d. */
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
	struct reader r = {texts, paths, root_open(paths->root ? paths->root : "/", err), err};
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

const struct spec_text *spec_texts_pushed(const struct spec_texts *texts)
{
	const struct spec_text *last = texts->count ? &texts->items[texts->count - 1] : NULL;

	return last && last->layer == LAYER_PUSHED ? last : NULL;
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
	if (old != SIZE_MAX) {
		source_free(&texts->items[old]);
		ARRAY_REMOVE(texts->items, texts->count, old);
	}
	return 0;
}

bool spec_text_is_blank(const struct spec_text *source)
{
	size_t mark = text_starts(source->text, "\xef\xbb\xbf") ? 3 : 0; /* a byte-order mark */

	return mark + strspn(source->text + mark, " \t\r\n") == source->len;
}

static bool said_something(const struct spec_texts *texts, const char *name)
{
	for (size_t i = 0; i < texts->count; i++)
		if (text_equal(texts->items[i].name, name))
			return !spec_text_is_blank(&texts->items[i]);
	return false;
}

int spec_texts_check_emptied(const struct spec_texts *texts, const struct spec_texts *before,
			     struct error *err)
{
	for (size_t i = 0; i < texts->count; i++) {
		const struct spec_text *source = &texts->items[i];

		if (spec_text_is_blank(source) && said_something(before, source->name))
			return error_set(err,
					 "%s has become empty, as after a write that failed; to "
					 "ask for nothing, write 'version: 1' in it",
					 source->name);
	}
	return 0;
}

bool spec_texts_equal(const struct spec_texts *a, const struct spec_texts *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		const struct spec_text *x = &a->items[i], *y = &b->items[i];

		if (!text_equal(x->name, y->name) || x->len != y->len ||
		    memcmp(x->text, y->text, x->len) != 0)
			return false;
	}
	return a->count == b->count;
}

int spec_texts_copy(struct spec_texts *to, const struct spec_texts *from, struct error *err)
{
	for (size_t i = 0; i < from->count; i++) {
		const struct spec_text *s = &from->items[i];

		if (spec_texts_add(to, s->layer, s->name, s->text, s->len, err) < 0) {
			spec_texts_free(to);
			return -1;
		}
	}
	return 0;
}

json_t *spec_texts_to_json(const struct spec_texts *texts)
{
	json_t *layers = json_array();

	for (size_t i = 0; layers && i < texts->count; i++) {
		const struct spec_text *s = &texts->items[i];
		json_t *layer = json_pack("{s:s, s:o, s:s%}", "layer", layer_names[s->layer],
					  "name", json_text(s->name), "text", s->text, s->len);

		if (json_array_append_new(layers, layer) < 0) {
			json_decref(layers);
			return NULL;
		}
	}
	return json_pack("{s:i, s:o}", "version", STORED_VERSION, "layers", layers);
}

static int add_stored(struct spec_texts *texts, const json_t *stored, struct error *err)
{
	int layer = name_index(layer_names, json_get_text(stored, "layer"));
	const json_t *text = json_object_get(stored, "text");

	if (layer < 0 || !json_is_string(text))
		return error_set(err, "the stored spec is damaged");
	return spec_texts_add(texts, (enum spec_layer)layer, json_get_text(stored, "name"),
			      json_string_value(text), json_string_length(text), err);
}

int spec_texts_from_json(struct spec_texts *texts, const json_t *json, struct error *err)
{
	const json_t *layers = json_object_get(json, "layers");
	int64_t version = json_get_int(json, "version", 0);

	if (version > STORED_VERSION)
		return error_set(err,
				 "the stored spec has version %lld; upgrade Ripstop to read it",
				 (long long)version);
	if (version != STORED_VERSION || !json_is_array(layers))
		return error_set(err, "the stored spec is damaged");
	for (size_t i = 0; i < json_array_size(layers); i++) {
		if (add_stored(texts, json_array_get(layers, i), err) < 0) {
			spec_texts_free(texts);
			return -1;
		}
	}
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
