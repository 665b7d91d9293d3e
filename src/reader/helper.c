#include "reader/helper.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/root.h"
#include "base/text.h"
#include "reader/capture.h"
#include "reader/tree.h"

enum {
	MAX_FILE_NAME = 200,
	/* A stored answer also holds the record that the parent added to end it. */
	STORED_LIMIT = HELPER_ANSWER_LIMIT + 1024,
};

/* The key becomes one file name: "/scratch" is "%2Fscratch". A long one ends with its hash. */
static void answer_path(const char *source, const char *key, char path[PATH_SIZE])
{
	char name[MAX_FILE_NAME] = "";
	bool fits = true;

	for (const unsigned char *c = (const unsigned char *)key; *c && fits; c++)
		fits = TEXT_APPEND(name, isalnum(*c) || strchr("-_.:", *c) ? "%c" : "%%%02X", *c);
	text_format(path, PATH_SIZE, CAPTURE_FOLDER "/helpers/%s/%s", source, name);
	if (!fits)
		text_append(path, PATH_SIZE, "~%016" PRIx64, hash64_text(HASH64_START, key));
	text_append(path, PATH_SIZE, ".answer");
}

/* Leaves the answer incomplete if the tree has none. */
static void replay(const struct tree *tree, const char *source, struct helper_call *call)
{
	char path[PATH_SIZE];
	struct buf stored = {0};
	struct error err;

	answer_path(source, call->key, path);
	if (root_read(tree->root, path, STORED_LIMIT, &stored, &err) == 0) {
		answer_parse(&call->answer, buf_text(&stored), stored.len, STORED_LIMIT);
		answer_finish(&call->answer, ANSWER_INVALID, "%s is truncated", path);
	} else if (errno != ENOENT) {
		answer_finish(&call->answer, ANSWER_INVALID, "%s", err.text);
	}
	buf_free(&stored);
}

static void store(struct capture *capture, const char *source, const struct helper_call *call)
{
	char path[PATH_SIZE];
	struct buf stored = {0};

	answer_path(source, call->key, path);
	answer_write(&call->answer, &stored);
	capture_file(capture, path, stored.data, stored.len);
	buf_free(&stored);
}

/*
 * The timeout is rounded up to a multiple of 10 ms, because it appears in messages. A helper that
 * would have no time is not started, since its timeout would blame the device.
 */
static void run_in_time(struct reader *reader, const struct helper_batch *batch)
{
	struct helper_batch cut = *batch;

	cut.timeout = MIN(batch->timeout, roundup(reader_time_left(reader), 10));
	reader_mark(reader, "helpers", batch->source);
	if (cut.timeout > 0)
		helpers_run(reader->tree->helpers, &cut);
	for (size_t i = 0; i < batch->count; i++)
		answer_finish(&batch->calls[i].answer, ANSWER_NOT_RUN,
			      "no time was left in this reading");
}

void reader_run_helpers(struct reader *reader, const struct helper_batch *batch)
{
	const struct tree *tree = reader->tree;

	for (size_t i = 0; !tree->live && i < batch->count; i++)
		replay(tree, batch->source, &batch->calls[i]);
	if (tree->helpers && (tree->live || batch->on_any_tree))
		run_in_time(reader, batch);
	for (size_t i = 0; i < batch->count; i++) {
		answer_finish(&batch->calls[i].answer, ANSWER_NOT_RUN, "%s",
			      tree->helpers ? "the tree is not live, and holds no stored answer"
					    : "this program starts no helper processes");
		if (tree->capture)
			store(tree->capture, batch->source, &batch->calls[i]);
	}
}
