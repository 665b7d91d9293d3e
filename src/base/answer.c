#include "base/answer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

enum { MAX_HEADER = 32, MAX_PARTS = 4096 };

/* Captures store these words. A part is the record that leaves the answer incomplete. */
static const char *const kinds[] = {
	[ANSWER_INCOMPLETE] = "part", [ANSWER_DONE] = "done",
	[ANSWER_FAILED] = "failed",   [ANSWER_TIMED_OUT] = "timed-out",
	[ANSWER_STUCK] = "stuck",     [ANSWER_CRASHED] = "crashed",
	[ANSWER_EXITED] = "exited",   [ANSWER_INVALID] = "invalid",
	[ANSWER_NOT_RUN] = "not-run",
};

static void write_record(struct buf *out, enum answer_end kind, const void *data, size_t len)
{
	buf_printf(out, "%s %zu\n", kinds[kind], len);
	buf_add(out, data, len);
	buf_putc(out, '\n');
}

static int send_record(int fd, enum answer_end kind, const void *data, size_t len)
{
	struct buf record = {0};
	int rc;

	write_record(&record, kind, data, len);
	rc = record.failed ? -1 : file_write_all(fd, record.data, record.len);
	buf_free(&record);
	return rc;
}

int answer_send_part(int fd, const void *data, size_t len)
{
	return send_record(fd, ANSWER_INCOMPLETE, data, len);
}

int answer_send_end(int fd, int rc, const struct error *err)
{
	return rc < 0 ? send_record(fd, ANSWER_FAILED, err->text, strlen(err->text))
		      : send_record(fd, ANSWER_DONE, "", 0);
}

void answer_write(const struct answer *answer, struct buf *out)
{
	for (size_t i = 0; i < answer->count; i++)
		write_record(out, ANSWER_INCOMPLETE, answer->parts[i].data, answer->parts[i].len);
	if (answer->end)
		write_record(out, answer->end, answer->why.text, strlen(answer->why.text));
}

void answer_finish(struct answer *answer, enum answer_end end, const char *format, ...)
{
	char why[sizeof answer->why.text];
	va_list args;

	if (answer->end)
		return;
	va_start(args, format);
	vsnprintf(why, sizeof why, format, args);
	va_end(args);
	answer->end = end;
	error_set(&answer->why, "%s", why);
}

void answer_finish_by_status(struct answer *answer, int status)
{
	if (status == -1)
		answer_finish(answer, ANSWER_EXITED,
			      "the process ended before its answer was complete");
	else if (WIFSIGNALED(status))
		answer_finish(answer, ANSWER_CRASHED, "the process was killed by signal %d",
			      WTERMSIG(status));
	else
		answer_finish(answer, ANSWER_EXITED,
			      "the process exited with status %d before its answer was complete",
			      WEXITSTATUS(status));
}

/* Returns the kind that a line such as "part 12" names, or -1. */
static int parse_header(const char *line, const char *newline, size_t *len)
{
	for (size_t kind = 0; kind < COUNT(kinds); kind++) {
		const char *number;

		if (!text_starts(line, kinds[kind]))
			continue;
		number = line + strlen(kinds[kind]);
		if (*number++ != ' ' || number == newline ||
		    number + strspn(number, DIGITS) != newline)
			return -1;
		*len = strtoul(number, NULL, 10);
		return (int)kind;
	}
	return -1;
}

static void add_part(struct answer *answer, const char *data, size_t len)
{
	struct buf part = {0}, *slot;

	if (answer->count == MAX_PARTS) {
		answer_finish(answer, ANSWER_INVALID, "the answer has more than %d parts",
			      MAX_PARTS);
		return;
	}
	buf_add(&part, data, len);
	if (!part.failed && (slot = ARRAY_PUSH(answer->parts, answer->count))) {
		*slot = part;
		return;
	}
	buf_free(&part);
	answer_finish(answer, ANSWER_INVALID, "out of memory");
}

static size_t malformed(struct answer *answer)
{
	answer_finish(answer, ANSWER_INVALID, "the answer is malformed after %zu parts",
		      answer->count);
	return 0;
}

/* Takes the record at `data`, and returns its size; 0 if it is not whole yet, or malformed. */
static size_t parse_record(struct answer *answer, const char *data, size_t available)
{
	const char *newline = memchr(data, '\n', MIN(available, MAX_HEADER));
	size_t header, len;
	int kind;

	if (!newline)
		return available < MAX_HEADER ? 0 : malformed(answer);
	if ((kind = parse_header(data, newline, &len)) < 0)
		return malformed(answer);
	header = (size_t)(newline + 1 - data);
	if (len >= available - header)
		return 0;
	if (data[header + len] != '\n')
		return malformed(answer);
	if (kind == ANSWER_INCOMPLETE)
		add_part(answer, data + header, len);
	else
		answer_finish(answer, (enum answer_end)kind, "%.*s",
			      (int)MIN(len, sizeof answer->why.text), data + header);
	return header + len + 1;
}

void answer_parse(struct answer *answer, const char *data, size_t len, size_t limit)
{
	struct buf *rest = &answer->unparsed;
	size_t allowed = MIN(len, limit - answer->received), used = 0, size;

	if (answer->end)
		return;
	buf_add(rest, data, allowed);
	answer->received += allowed;
	if (rest->failed) {
		answer_finish(answer, ANSWER_INVALID, "out of memory");
		return;
	}
	while (!answer->end && (size = parse_record(answer, rest->data + used, rest->len - used)))
		used += size;
	if (used) {
		rest->len -= used;
		memmove(rest->data, rest->data + used, rest->len + 1);
	}
	if (allowed < len)
		answer_finish(answer, ANSWER_INVALID,
			      "the answer is longer than the limit of %zu bytes", limit);
}

bool answer_read(struct answer *answer, int fd, size_t limit)
{
	char chunk[16384];
	ssize_t len = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));

	if (len > 0)
		answer_parse(answer, chunk, (size_t)len, limit);
	return len > 0 && !answer->end;
}

void answer_free(struct answer *answer)
{
	for (size_t i = 0; i < answer->count; i++)
		buf_free(&answer->parts[i]);
	free(answer->parts);
	buf_free(&answer->unparsed);
	*answer = (struct answer){0};
}
