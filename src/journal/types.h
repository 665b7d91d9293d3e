/* The names and plain values that the journal's modules share with its users. */
#ifndef RIPSTOP_JOURNAL_TYPES_H
#define RIPSTOP_JOURNAL_TYPES_H

#include "model/event.h"

#define JOURNAL_FILE "journal.db"
#define JOURNAL_LOCK_FILE "agent.lock"
#define EVENT_EVENTS_LOST "events_lost"
#define EVENT_JOURNAL_DAMAGED "journal_damaged"

enum { JOURNAL_SUMMARY_SIZE = 512, JOURNAL_PAGE_BYTES = 1 << 20, JOURNAL_PAGE_EVENTS = 1000 };

struct journal_limits {
	int64_t max_age;
	int64_t max_size; /* bytes */
};

struct journal_query {
	int64_t after; /* an id */
	/* As in struct event_filter. */
	int64_t since, until;
	const char *kind, *job, *code, *subject;
	bool no_jobs; /* leaves out the events about a job */
	bool newest_first;
	size_t limit; /* for a page */
};

/* What was found damaged, emptied or deleted since journal_open was called. */
struct journal_damage {
	unsigned count;
	bool whole_file;    /* false if only some values were damaged */
	char message[1024]; /* describes the latest damage */
};

/* `text` is the event as JSON. Returns 0 to continue, 1 to stop, and -1 without memory. */
typedef int journal_visitor(void *arg, json_t *event, const char *text);

#endif
