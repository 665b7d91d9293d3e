#include "trace/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "trace/fields.h"
#include "trace/segment.h"

#define VERSION 1
#define HEAD_LIMIT 4096
#define FILE_LIMIT ((size_t)4 << 20)
#define SEGMENT_SUFFIX ".segment"
#define DRAFT_SUFFIX ".draft"

struct name {
	char text[32];
};

static struct name name_of(uint64_t session, const char *suffix)
{
	struct name name;

	TEXT_FORMAT(name.text, "%016" PRIx64 "%s", session, suffix);
	return name;
}

static int open_file(int folder, uint64_t session, const char *suffix, int flags)
{
	return openat(folder, name_of(session, suffix).text,
		      flags | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW, 0600);
}

int trace_files_open_segment(int folder, uint64_t session)
{
	return open_file(folder, session, SEGMENT_SUFFIX, O_RDWR);
}

/* Returns the size. `body` may be NULL. There is no fsync, since the folder is in memory. */
static int64_t replace(int folder, uint64_t session, const json_t *head, const json_t *body)
{
	int fd = open_file(folder, session, DRAFT_SUFFIX, O_WRONLY | O_CREAT | O_TRUNC);
	struct buf text = {0};
	int64_t size = -1;

	buf_json(&text, head);
	buf_putc(&text, '\n');
	if (body)
		buf_json(&text, body);
	if (text.failed)
		error_no_memory(NULL);
	else if (fd >= 0 && file_write_all(fd, text.data, text.len) == 0 &&
		 renameat(folder, name_of(session, DRAFT_SUFFIX).text, folder,
			  name_of(session, TRACE_SUFFIX).text) == 0)
		size = (int64_t)text.len;
	file_close(fd);
	buf_free(&text);
	return size;
}

int trace_files_create(int folder, const struct trace_owner *owner, int64_t now)
{
	json_t *first =
		json_pack("{s:i, s:s, s:s, s:I, s:o, s:I, s:o}", "version", VERSION, "job",
			  owner->job, "launch", owner->launch, "uid", (json_int_t)owner->uid, "pid",
			  json_count(owner->pid ? owner->pid : -1), "process",
			  (json_int_t)(uint32_t)owner->session, "started", json_time(now));
	int fd = -1, rc = -1;

	if (replace(folder, owner->session, first, NULL) >= 0 &&
	    (fd = open_file(folder, owner->session, SEGMENT_SUFFIX, O_RDWR | O_CREAT)) >= 0)
		rc = ftruncate(fd, sizeof(struct segment));
	if (rc < 0)
		trace_files_remove(folder, owner->session);
	file_close(fd);
	json_decref(first);
	return rc;
}

/* Blocks count too, because fallocate can add them without changing the size. */
void trace_files_trim(int folder, uint64_t session)
{
	const off_t size = sizeof(struct segment);
	struct stat status;
	int fd;

	if (fstatat(folder, name_of(session, SEGMENT_SUFFIX).text, &status, 0) < 0 ||
	    (status.st_size <= size && status.st_blocks * 512 <= 2 * size))
		return;
	fd = trace_files_open_segment(folder, session);
	(void)!ftruncate(fd, size);
	file_close(fd);
}

int64_t trace_files_tidy(int folder, uint64_t session)
{
	struct stat status = {0};

	unlinkat(folder, name_of(session, SEGMENT_SUFFIX).text, 0);
	unlinkat(folder, name_of(session, DRAFT_SUFFIX).text, 0);
	fstatat(folder, name_of(session, TRACE_SUFFIX).text, &status, 0);
	return status.st_size;
}

/* ID.trace goes last, since the next agent finds the others by it. */
void trace_files_remove(int folder, uint64_t session)
{
	int saved = errno;

	trace_files_tidy(folder, session);
	unlinkat(folder, name_of(session, TRACE_SUFFIX).text, 0);
	errno = saved;
}

json_t *trace_files_read_first(int folder, uint64_t session)
{
	int fd = open_file(folder, session, TRACE_SUFFIX, O_RDONLY);
	char text[HEAD_LIMIT] = "";
	json_t *first = NULL;

	if (fd >= 0 && read(fd, text, sizeof text - 1) >= 0) {
		errno = EINVAL; /* unless an allocation fails */
		first = json_parse(text, strcspn(text, "\n"), NULL);
	}
	file_close(fd);
	if (json_get_int(first, "version", 0) <= VERSION)
		return first;
	json_decref(first);
	errno = EPROTO;
	return NULL;
}

/* Takes both references. */
static json_t *merge(json_t *into, json_t *from)
{
	into = json_unless_failed(into, json_object_update(into, from));
	json_decref(from);
	return into;
}

static json_t *make_head(int folder, uint64_t session, const struct segment_header *header,
			 const struct trace_watch *watch)
{
	json_t *head = merge(trace_files_read_first(folder, session), segment_identity(header));

	return merge(field_with_flag(head, "stopped", watch->stopped),
		     json_pack("{s:s, s:o, s:o, s:o}", "status", watch->status, "last_beat",
			       field_time(watch->last_beat), "period_ms",
			       json_count(watch->period ? watch->period : -1), "stalled",
			       field_time(watch->stalled)));
}

/*
 * A rank that has called exit() with an error may be killed by its launcher before it is gone. The
 * error is then what counts, and the time of the call shows that this rank was the first.
 */
static json_t *end_to_json(const struct segment_header *header, struct trace_end end)
{
	int64_t exited = header->exit_ns / 1000000;
	int own = header->exit_status & 0xff;
	bool known;

	if (exited > 0 && exited <= end.time && (own || end.status <= 0))
		end = (struct trace_end){exited, W_EXITCODE(own, 0)};
	known = end.status >= 0;
	return field_with_flag(
		json_pack("{s:o, s:o, s:o}", "time", json_time(end.time), "exit_status",
			  json_count(known && WIFEXITED(end.status) ? WEXITSTATUS(end.status) : -1),
			  "signal",
			  json_count(known && WIFSIGNALED(end.status) ? WTERMSIG(end.status) : -1)),
		"unseen", end.unseen);
}

int64_t trace_files_finish(int folder, uint64_t session, const struct trace_watch *watch,
			   const struct trace_end *end)
{
	int fd = trace_files_open_segment(folder, session);
	json_t *head = NULL, *body = NULL;
	struct segment_header header;
	int64_t size = -1;

	errno = ENODATA;
	if (fd >= 0 && segment_read_header(fd, &header) == 0 &&
	    (body = segment_read_body(fd, &header)) &&
	    (head = json_with(make_head(folder, session, &header, watch), "end",
			      end_to_json(&header, *end))) &&
	    (size = replace(folder, session, head, body)) >= 0)
		trace_files_tidy(folder, session);
	file_close(fd);
	json_decref(head);
	json_decref(body);
	return size;
}

json_t *trace_files_read_head(int folder, uint64_t session, const struct trace_watch *watch)
{
	int fd = open_file(folder, session, SEGMENT_SUFFIX, O_RDONLY);
	json_t *head = trace_files_read_first(folder, session);
	struct segment_header header;

	if (!json_object_get(head, "end")) {
		json_decref(head);
		head = segment_read_header(fd, &header) == 0
			       ? make_head(folder, session, &header, watch)
			       : NULL;
	}
	file_close(fd);
	return head;
}

static json_t *read_second(int folder, uint64_t session)
{
	int fd = open_file(folder, session, TRACE_SUFFIX, O_RDONLY);
	struct buf text = {0};
	const char *second;
	json_t *body = NULL;

	if (fd >= 0 && file_read_fd(fd, "a trace", FILE_LIMIT, &text, NULL) == 0 &&
	    (second = strchr(buf_text(&text), '\n')))
		body = json_parse(second, strlen(second), NULL);
	file_close(fd);
	buf_free(&text);
	return body;
}

json_t *trace_files_read_body(int folder, uint64_t session)
{
	int fd = open_file(folder, session, SEGMENT_SUFFIX, O_RDONLY);
	struct segment_header header;
	json_t *body = segment_read_header(fd, &header) == 0 ? segment_read_body(fd, &header)
							     : read_second(folder, session);

	file_close(fd);
	return body;
}
