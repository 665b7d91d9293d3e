/*
 * What a child process sends to its parent. An answer is a series of records, each of the form
 * "KIND LENGTH\nBYTES\n": any number of parts, and then one record that says how the work ended.
 * The parts that arrived before a hang or a crash can still be used. Any thread.
 */
#ifndef RIPSTOP_BASE_ANSWER_H
#define RIPSTOP_BASE_ANSWER_H

#include "base/buf.h"

enum answer_end {
	ANSWER_INCOMPLETE, /* the last record has not arrived */
	ANSWER_DONE,
	ANSWER_FAILED,	  /* the child's function returned an error */
	ANSWER_TIMED_OUT, /* the child had not finished at the deadline */
	ANSWER_STUCK,	  /* no child was started, because an earlier one has still not ended */
	ANSWER_CRASHED,	  /* a signal ended the child */
	ANSWER_EXITED,	  /* the child exited before its answer was complete */
	ANSWER_INVALID,	  /* the answer is malformed or too long */
	ANSWER_NOT_RUN,	  /* no child was started, for a reason on the parent's side */
};

/* Start it as {0}. */
struct answer {
	struct buf *parts; /* each is whole, and may hold any bytes */
	size_t count;
	enum answer_end end;
	struct error why; /* for every end but ANSWER_DONE */

	struct buf unparsed;
	size_t received;
};

/* For the child. Both return -1 if the parent no longer reads. */
int answer_send_part(int fd, const void *data, size_t len);
/* Sends ANSWER_FAILED with the text of `err` if `rc` is negative, and ANSWER_DONE otherwise. */
int answer_send_end(int fd, int rc, const struct error *err);

/* Parses the next bytes. An answer of more than `limit` bytes in all is invalid. */
void answer_parse(struct answer *answer, const char *data, size_t len, size_t limit);
/* Reads from `fd` once and parses that. Returns false if there is no reason to read again. */
bool answer_read(struct answer *answer, int fd, size_t limit);
/* Ends an answer that is still incomplete, and leaves any other as it is. */
void answer_finish(struct answer *answer, enum answer_end end, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The same for a child that has ended with this status from waitpid, or -1 if that is unknown. */
void answer_finish_by_status(struct answer *answer, int status);
/* Appends the records from which answer_parse makes the same answer. */
void answer_write(const struct answer *answer, struct buf *out);
void answer_free(struct answer *answer);

#endif
