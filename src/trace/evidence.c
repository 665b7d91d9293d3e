/* Each rank is written as text before the next is read, so that only one is ever a JSON tree. */
#include "trace/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "trace/attempts.h"

#define ATTEMPTS_PER_USER 4
/* Anyone can claim any job's name, so one user's ranks must not crowd out another's. */
#define BYTES_PER_USER ((size_t)4 << 20)
#define BYTES ((size_t)16 << 20)

struct shown_attempt {
	int64_t uid;
	struct buf text;
	size_t bytes; /* with the frames that it brought */
};

struct writer {
	int folder;
	struct trace_reader reader;
	struct shown_attempt *shown; /* newest first */
	size_t count;
	json_t *indexes; /* of the texts in `frames` */
	struct buf frames;
	bool truncated, failed;
};

/* Replaces the text in `"frames"` by its index. */
static void index_frames(struct writer *writer, json_t *holder)
{
	const char *text = json_get_text(holder, "frames");
	json_int_t next = (json_int_t)json_object_size(writer->indexes);

	if (!json_object_get(writer->indexes, text)) {
		writer->failed |=
			json_object_set_new(writer->indexes, text, json_integer(next)) < 0;
		buf_puts(&writer->frames, next ? "," : "");
		buf_json_string(&writer->frames, text);
	}
	writer->failed |=
		json_object_set(holder, "frames", json_object_get(writer->indexes, text)) < 0;
}

static void show_private(struct writer *writer, json_t *body)
{
	json_t *threads = json_object_get(json_object_get(body, "stacks"), "threads");
	json_t *exception = json_object_get(body, "exception");

	for (size_t i = 0; i < json_array_size(threads); i++)
		index_frames(writer, json_array_get(threads, i));
	if (exception)
		index_frames(writer, exception);
}

static void withhold_private(struct writer *writer, json_t *body)
{
	json_t *exception = json_object_get(body, "exception");

	json_object_del(body, "stacks");
	json_object_del(exception, "text");
	json_object_del(exception, "frames");
	writer->failed |= json_object_set_new(body, "withheld", json_true()) < 0;
}

/* Returns false if its trace has been removed since it was listed. */
static bool write_rank(struct writer *writer, const struct attempt *attempt,
		       const struct attempt_rank *rank, struct buf *out)
{
	json_t *body = trace_files_read_body(writer->folder, rank->session), *json;

	if (!body)
		return false;
	if (writer->reader.may_write || writer->reader.uid == attempt_user(attempt))
		show_private(writer, body);
	else
		withhold_private(writer, body);
	json = attempt_rank_to_json(attempt, rank);
	writer->failed |= json_object_update(json, body) < 0;
	buf_puts(out, out->len ? "," : "");
	buf_json(out, json);
	json_decref(json);
	json_decref(body);
	return true;
}

static bool has_room(const struct writer *writer, int64_t uid)
{
	size_t own = 0, all = 0;

	for (size_t i = 0; i < writer->count; i++) {
		all += writer->shown[i].bytes;
		own += writer->shown[i].uid == uid ? writer->shown[i].bytes : 0;
	}
	return own < BYTES_PER_USER && all < BYTES;
}

/* Writes the attempt's own members, and then `ranks` as one more. */
static void wrap_ranks(const struct attempt *attempt, const struct buf *ranks, struct buf *out)
{
	json_t *json = attempt_to_json(attempt);

	buf_json(out, json);
	json_decref(json);
	if ((out->failed |= ranks->failed))
		return;
	out->data[out->len - 1] = ',';
	buf_puts(out, "\"ranks\":[");
	buf_add(out, ranks->data, ranks->len);
	buf_puts(out, "]}");
}

static void write_attempt(struct writer *writer, const struct attempt *attempt,
			  struct shown_attempt *shown)
{
	size_t frames_before = writer->frames.len;
	struct buf ranks = {0};

	shown->uid = attempt_user(attempt);
	for (size_t i = 0; i < attempt->count; i++) {
		if (!has_room(writer, shown->uid) ||
		    !write_rank(writer, attempt, &attempt->ranks[i], &ranks))
			writer->truncated = true;
		shown->bytes = ranks.len + writer->frames.len - frames_before;
	}
	if (ranks.len || ranks.failed)
		wrap_ranks(attempt, &ranks, &shown->text);
	buf_free(&ranks);
}

static size_t count_shown(const struct writer *writer, int64_t uid)
{
	size_t count = 0;

	for (size_t i = 0; i < writer->count; i++)
		count += writer->shown[i].uid == uid;
	return count;
}

static void write_newest(struct writer *writer, const struct attempts *attempts)
{
	for (size_t i = attempts->count; i-- > 0 && !writer->failed;) {
		const struct attempt *attempt = &attempts->items[i];

		if (count_shown(writer, attempt_user(attempt)) >= ATTEMPTS_PER_USER ||
		    (writer->reader.launch && !attempt_has_launch(attempt, writer->reader.launch)))
			continue;
		if (ARRAY_PUSH(writer->shown, writer->count))
			write_attempt(writer, attempt, &writer->shown[writer->count - 1]);
		else
			writer->failed = true;
	}
}

static void finish(struct writer *writer, struct buf *out)
{
	const char *comma = "";

	buf_puts(out, ",\"attempts\":[");
	for (size_t i = writer->count; i-- > 0;) {
		struct buf *text = &writer->shown[i].text;

		if (text->len) {
			buf_puts(out, comma);
			buf_add(out, text->data, text->len);
			comma = ",";
		}
		out->failed |= text->failed;
		buf_free(text);
	}
	buf_printf(out, "],\"frames\":[%s]", buf_text(&writer->frames));
	out->failed |= writer->failed || writer->frames.failed;
	buf_free(&writer->frames);
	json_decref(writer->indexes);
	free(writer->shown);
}

/* Returns how many have one. A rank that is just starting has none yet. */
static size_t read_heads(const struct trace_list *list, struct attempt_rank *ranks)
{
	size_t count = 0;

	for (const struct trace_item *item = list->items; item < list->items + list->count;
	     item++) {
		ranks[count].session = item->session;
		ranks[count].head =
			trace_files_read_head(list->folder, item->session, &item->watch);
		count += ranks[count].head != NULL;
	}
	return count;
}

bool trace_write_evidence(const struct trace_list *list, struct trace_reader reader,
			  struct buf *out)
{
	struct writer writer = {list->folder, reader};
	struct attempts attempts = {0};
	struct attempt_rank *ranks;
	size_t count;

	if (!list->count)
		return true;
	ranks = calloc(list->count, sizeof *ranks);
	count = ranks ? read_heads(list, ranks) : 0;
	writer.indexes = json_object();
	writer.failed = !ranks || attempts_find(&attempts, ranks, count) < 0;
	write_newest(&writer, &attempts);
	finish(&writer, out);
	attempts_free(&attempts);
	for (size_t i = 0; i < count; i++)
		json_decref(ranks[i].head);
	free(ranks);
	return !writer.truncated;
}
