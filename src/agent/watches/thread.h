/*
 * The watch thread runs the registry and the watch socket on an event loop of its own.
 *
 * The agent's loop must not touch what it shares with a job, because the job's process can make
 * such calls block. It can hold the lock of its alert pipe or of its slots in a system call that
 * waits, or send a descriptor whose last close waits. The separate thread also keeps deadlines on
 * time while the agent's loop is busy.
 *
 * The agent's loop calls these functions, unless a comment says otherwise.
 */
#ifndef RIPSTOP_AGENT_WATCHES_THREAD_H
#define RIPSTOP_AGENT_WATCHES_THREAD_H

#include "agent/watches/backlog.h"
#include "watch/registry.h"

#define WATCH_THREAD_BLOCKED \
	"no watch is being checked: a job's process is blocking the agent's thread for watches; end that process"

struct watch_thread;

/* Makes its folders beside the agent's `socket`. Of `limits`, it uses only the three numbers. */
struct watch_thread *watch_thread_create(const char *socket, struct registry_options limits,
					 struct error *err);
/* If the thread is blocked, this gives up after 3 s and leaves it to end with the process. */
void watch_thread_destroy(struct watch_thread *thread);

struct backlog *watch_thread_backlog(struct watch_thread *thread);
/* An eventfd that the thread signals when it has added notices or made a list. */
int watch_thread_fd(const struct watch_thread *thread);
/* Says that the first `count` notices are in the journal. */
void watch_thread_stored(struct watch_thread *thread, uint64_t count);
struct registry_counts watch_thread_counts(struct watch_thread *thread);
/* Whether the thread has ignored a wake-up for seconds. The call wakes it too. Any thread. */
bool watch_thread_is_blocked(struct watch_thread *thread);

struct watch_query {
	const char *job;    /* NULL for all */
	const char *launch; /* if not NULL, it picks the job; see trace/evidence.h */
	/* Adds the job's traces, and the watches whose death is still in the backlog. */
	bool for_evidence;
};

struct watch_answer {
	struct watch_list watches;
	struct trace_list traces;
};

/* Asks for a list, in place of any earlier request. */
void watch_thread_ask_list(struct watch_thread *thread, struct watch_query query);
/* Whether a list `for_evidence` has been asked for, and is about to be made. */
bool watch_thread_will_list_deaths(struct watch_thread *thread);
/* Waits for that list, so the loop must not call it. The caller frees the answer. */
int watch_thread_await_list(struct watch_thread *thread, struct watch_answer *answer,
			    struct error *err);
void watch_answer_free(struct watch_answer *answer);

#endif
