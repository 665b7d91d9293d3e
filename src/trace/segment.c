/*
 * A copy is not atomic, and the rank does not wait for it. So whatever says which version a part
 * has is read again after the copy, and shows what the rank may have been overwriting meanwhile.
 */
#include "trace/segment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "trace/fields.h"
#include "trace/group.h"
#include "trace/stacks.h"

#define TRIES 4

/* Where a text is in the segment. */
struct text_place {
	size_t versions, texts, size;
};

static const struct text_place stacks_place = {offsetof(struct segment, header.stacks),
					       offsetof(struct segment, stacks),
					       SEGMENT_STACKS_SIZE};
static const struct text_place exception_place = {offsetof(struct segment, header.exception),
						  offsetof(struct segment, exception),
						  SEGMENT_EXCEPTION_SIZE};

static bool copy(int fd, size_t offset, void *to, size_t size)
{
	return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

int segment_read_header(int fd, struct segment_header *header)
{
	return copy(fd, 0, header, sizeof *header) && header->magic == SEGMENT_MAGIC ? 0 : -1;
}

json_t *segment_identity(const struct segment_header *header)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "rank", json_count(header->rank),
			 "world", json_count(header->world), "local_world",
			 json_count(header->local_world), "restarts", json_count(header->restarts),
			 "step", FIELD_TEXT(header->step), "rendezvous",
			 FIELD_TEXT(header->rendezvous), "gpu", FIELD_TEXT(header->gpu));
}

/* Returns false if the place holds no group, or went to another group during the copy. */
static bool copy_group(int fd, size_t index, struct segment_group *group)
{
	size_t offset = offsetof(struct segment, groups) + index * sizeof *group;
	char id[sizeof group->id];
	uint64_t enqueued;

	if (!copy(fd, offset, group, sizeof *group) || !trace_group_is_valid(group) ||
	    !copy(fd, offset + offsetof(struct segment_group, id), id, sizeof id) ||
	    !copy(fd, offset + offsetof(struct segment_group, enqueued), &enqueued,
		  sizeof enqueued))
		return false;
	for (size_t i = 0; i < SEGMENT_CALLS; i++)
		if (group->calls[i].seq + SEGMENT_CALLS <= enqueued + 1)
			group->calls[i].seq = 0;
	return memcmp(id, group->id, sizeof id) == 0;
}

static json_t *read_groups(int fd, size_t count)
{
	struct segment_group *group = malloc(sizeof *group);
	json_t *groups = group ? json_array() : NULL;

	for (size_t i = 0; groups && i < MIN(count, SEGMENT_GROUPS); i++)
		if (copy_group(fd, i, group))
			groups = json_unless_failed(
				groups, json_array_append_new(groups, trace_group_to_json(group)));
	free(group);
	return groups;
}

/* Returns when the text was written, in milliseconds, or 0 if there is none. */
static int64_t copy_text(int fd, const struct text_place *place, char *text)
{
	struct segment_versions before, after;

	for (int i = 0; i < TRIES; i++) {
		if (!copy(fd, place->versions, &before, sizeof before) || !before.count ||
		    !copy(fd, place->texts + before.count % 2 * place->size, text, place->size) ||
		    !copy(fd, place->versions, &after, sizeof after))
			return 0;
		text[place->size - 1] = '\0';
		if (before.count == after.count)
			return text[0] ? MAX(before.written_ns[before.count % 2] / 1000000, 0) : 0;
	}
	return 0;
}

static json_t *with_texts(json_t *body, int fd)
{
	char text[MAX(SEGMENT_STACKS_SIZE, SEGMENT_EXCEPTION_SIZE)];
	int64_t time;

	if ((time = copy_text(fd, &stacks_place, text)))
		body = json_with(body, "stacks",
				 json_pack("{s:o, s:o}", "time", json_time(time), "threads",
					   stacks_parse(text)));
	if ((time = copy_text(fd, &exception_place, text)))
		body = json_with(body, "exception",
				 json_with(stacks_parse_exception(text), "time", json_time(time)));
	return body;
}

static json_t *percents_to_json(const uint8_t *percent, size_t count)
{
	struct buf words = {0};
	json_t *json;

	for (size_t i = 0; i < MIN(count, SEGMENT_WINDOWS); i++)
		buf_printf(&words, "%s%d", i ? " " : "", MIN(percent[i], 100));
	json = words.failed ? NULL : json_string(buf_text(&words));
	buf_free(&words);
	return json;
}

static json_t *with_waiting(json_t *body, const struct segment_waiting *record)
{
	if (!record->count)
		return body;
	return json_with(body, "waiting",
			 json_pack("{s:I, s:o, s:o}", "window_ms", (json_int_t)record->window_ms,
				   "percent", percents_to_json(record->percent, record->count),
				   "paused", percents_to_json(record->paused, record->count)));
}

json_t *segment_read_body(int fd, const struct segment_header *header)
{
	json_t *body = json_pack("{s:o}", "groups", read_groups(fd, header->group_count));

	body = field_with_flag(body, "groups_left_out", header->groups_left_out);
	body = field_with_flag(body, "gave_up", header->gave_up);
	return with_texts(with_waiting(body, &header->waiting), fd);
}
