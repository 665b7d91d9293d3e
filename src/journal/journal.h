/*
 * Events, and values under keys, that outlive the agent. Changes collect in memory. A commit hands
 * all of them to a writer thread, which stores them in one transaction while new changes collect.
 * If a commit fails, its changes wait for the next one.
 *
 * Call everything here from the loop's thread, except journal_scan and journal_read. Only those
 * two, journal_open and journal_close touch the disk.
 */
#ifndef RIPSTOP_JOURNAL_JOURNAL_H
#define RIPSTOP_JOURNAL_JOURNAL_H

#include "journal/types.h"

enum {
	JOURNAL_SLOW_AFTER = 1000, /* a commit that takes longer, in ms, counts as slow */
	/* How many events may wait. Beyond that, some are dropped and counted in events_lost. */
	JOURNAL_MAX_QUEUE = 10000,
	JOURNAL_MAX_BACKLOG = 1000, /* after a failed commit */
};

struct journal_state {
	int64_t last_id;     /* of the last event that was stored */
	size_t waiting;	     /* events that are not stored yet */
	bool changed;	     /* there are changes that no commit has taken yet */
	bool committing;     /* a commit is under way */
	int64_t commit_age;  /* for how long, or 0 */
	const char *failure; /* why the last commit failed, or NULL */
	const struct journal_damage *damage;
};

/*
 * Creates the folder and locks it. A damaged journal is renamed, and a new one is begun. It fails
 * for a journal that is in use, unreadable or of a newer version, but not for a full disk.
 */
struct journal *journal_open(const char *folder, const struct journal_limits *limits, int64_t wall,
			     struct error *err);
/* Does not commit. If a commit is under way, the journal stays open until the process exits. */
void journal_close(struct journal *journal);
struct journal_state journal_state(const struct journal *journal);

/*
 * Keeps a reference to the event, which nobody may change afterwards. Its "id" is 0 until a commit
 * takes it. Do not publish an id before it is stored, because it is used again after a crash.
 */
int journal_add(struct journal *journal, json_t *event, struct error *err);
/* NULL removes the key. Setting the current value again changes nothing. */
int journal_set(struct journal *journal, const char *key, const json_t *value, struct error *err);
/* Returns the last value set, stored or not; NULL if there is none (ENOENT), or without memory. */
json_t *journal_get(const struct journal *journal, const char *key);

/*
 * The summary is one line about the values. Each commit copies it to the lock file, so that the
 * next agent can say what was lost if the journal is damaged. Until one is set, journal_summary
 * returns that of the previous agent, or NULL.
 */
void journal_set_summary(struct journal *journal, const char *summary);
const char *journal_summary(const struct journal *journal);

/*
 * Starts a commit; none may be under way. Without changes it writes nothing and only checks that
 * the file is in place, unless `expire` asks it to delete the events that are past their age.
 */
void journal_start_commit(struct journal *journal, int64_t wall, bool expire);
/* Becomes readable when the commit has ended. */
int journal_fd(const struct journal *journal);
/* Waits at most `timeout` for the commit to end. If it has, updates the state and returns true. */
bool journal_finish_commit(struct journal *journal, int64_t timeout);

/*
 * Visits the stored events that match, in the order of their ids. Fails with EBUSY if a commit
 * keeps it waiting for 5 s.
 */
int journal_scan(struct journal *journal, const struct journal_query *query, journal_visitor *visit,
		 void *arg, struct error *err);
/* Appends the same events as a reply of GET /v1/events, cut short at about JOURNAL_PAGE_BYTES. */
int journal_read(struct journal *journal, const struct journal_query *query, const char *node,
		 struct buf *page, struct error *err);

#endif
