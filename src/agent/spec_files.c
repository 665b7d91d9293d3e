#include "agent/spec_files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"

bool spec_readings_equal(const struct spec_reading *a, const struct spec_reading *b)
{
	return text_equal(a->error.text, b->error.text) && spec_texts_equal(&a->texts, &b->texts);
}

void spec_reading_move(struct spec_reading *to, struct spec_reading *from)
{
	spec_texts_free(&to->texts);
	*to = *from;
	from->texts = (struct spec_texts){0};
}

/* A crash in the middle of a push leaves the temporary file that file_replace was writing. */
static void remove_temporary_files(const char *state_dir)
{
	int folder = root_open(state_dir, NULL);
	struct strlist names = {0};

	if (folder >= 0 && root_list(folder, ".", &names) == 0)
		for (size_t i = 0; i < names.count; i++)
			if (text_glob(SPEC_PUSHED_NAME ".new-??????", names.items[i]))
				unlinkat(folder, names.items[i], 0);
	strlist_free(&names);
	file_close(folder);
}

struct spec_files *spec_files_create(const struct spec_paths *paths)
{
	struct spec_files *files = calloc(1, sizeof *files);

	if (!files)
		return NULL;
	remove_temporary_files(paths->state_dir);
	if ((files->paths.root = strdup(paths->root)) &&
	    (files->paths.state_dir = strdup(paths->state_dir)) &&
	    (!paths->file || (files->paths.file = strdup(paths->file))))
		return files;
	spec_files_destroy(files);
	return NULL;
}

void spec_files_destroy(void *job)
{
	struct spec_files *files = job;

	free((char *)files->paths.root);
	free((char *)files->paths.state_dir);
	free((char *)files->paths.file);
	spec_texts_free(&files->reading.texts);
	spec_texts_free(&files->loaded.texts);
	spec_texts_free(&files->to_store);
	free(files);
}

static void read_layers(struct spec_files *files, bool with_pushed)
{
	struct spec_reading *reading = &files->reading;
	int rc;

	spec_texts_free(&reading->texts);
	rc = with_pushed ? spec_texts_read(&reading->texts, &files->paths, &reading->error)
			 : spec_texts_read_files(&reading->texts, &files->paths, &reading->error);
	reading->out_of_memory = rc < 0 && errno == ENOMEM;
	if (rc == 0)
		reading->error.text[0] = '\0';
}

void spec_files_read(void *job)
{
	read_layers(job, true);
}

void spec_files_read_unpushed(void *job)
{
	read_layers(job, false);
}

bool spec_files_changed(const void *job)
{
	const struct spec_files *files = job;

	return !spec_readings_equal(&files->reading, &files->loaded);
}

static bool file_holds(const char *path, const struct spec_text *text)
{
	struct buf stored = {0};
	bool same = file_read(path, text->len, &stored, NULL) == 0 && stored.len == text->len &&
		    memcmp(buf_text(&stored), text->text, text->len) == 0;

	buf_free(&stored);
	return same;
}

static int store(const char *path, const struct spec_text *pushed, struct error *err)
{
	if (!pushed)
		return file_remove(path, err);
	/* spec_url gives the same text at each interval, and an idle agent must write nothing. */
	if (file_holds(path, pushed) ||
	    file_replace(path, pushed->text, pushed->len, 0644, err) == 0)
		return 0;
	return error_prefix(err, "cannot store the spec");
}

void spec_files_store(void *job)
{
	struct spec_files *files = job;
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/" SPEC_PUSHED_NAME, files->paths.state_dir);
	files->store_errno = 0;
	if (store(path, spec_texts_pushed(&files->to_store), &files->store_error) < 0)
		files->store_errno = errno ? errno : EIO;
}
