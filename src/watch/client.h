/*
 * A client is a process that holds watches. It has three files in the agent's private folder. It
 * shares ID.slots and the pipe ID.alerts with the agent, and has no access to ID.json (record.h).
 * The registry's thread.
 */
#ifndef RIPSTOP_WATCH_CLIENT_H
#define RIPSTOP_WATCH_CLIENT_H

#include "base/error.h"
#include "watch/proc_pool.h"
#include "watch/watch.h"

#define CLIENT_FDS 3 /* that the agent holds for each attached client */

/* Whether `pid` names the process that attached. */
enum pid_state {
	PID_VALID,
	PID_UNVERIFIED, /* it comes from an earlier agent's record, and may have been reused */
	PID_INVALID,	/* it was reused, or the process is outside the agent's pid namespace */
};

struct watch_client {
	uint64_t session;
	/* From the kernel. A pid is 0 if the process is outside the agent's pid namespace. */
	uid_t uid;
	pid_t pid;
	pid_t subject;	 /* the process that does the work: `pid`, or ripstop run's command */
	int64_t started; /* see struct proc_stat; -1 if unknown */
	enum pid_state pid_state;
	/* As the process states them. */
	char job[RIPSTOP_JOB_MAX + 1];
	int64_t rank;
	bool listening;

	int file, pipe;
	int pidfd;	       /* or -1; readable once the process has ended */
	int reply_socket;      /* of a request whose reply waits for `query`, or -1 */
	struct watch *watches; /* by slot */
	size_t slots;

	struct proc_query *query; /* its unanswered query, or NULL */
	int64_t asked;		  /* when that query was made */

	int64_t attached;      /* 0 if an earlier agent attached it */
	int64_t awake_since;   /* when it was last seen suspended, plus REVIEW_INTERVAL */
	int64_t inspected;     /* when it last beat, or was checked for being suspended */
	int64_t reviewed, due; /* the times of the last review and of the next */
	uint64_t last_notice;  /* the registry's count of notices after this client's latest */
	int64_t ended;	       /* on the wall clock, when a traced process was seen to end */
	int exit_status;       /* of its subject, as from wait; -1 if unknown */
	bool traced;	       /* it has a trace segment */
	bool subject_died;     /* see exits.h */
	bool attaching;	       /* its WIRE_ATTACH has not been answered yet */
	bool unsaved;	       /* its record is out of date */
	bool gone;	       /* its process has ended, and that has been reported */
	bool ended_unseen;     /* it ended while no agent ran */
};

static inline struct watch *watches_end(const struct watch_client *client)
{
	return client->slots ? client->watches + client->slots : client->watches;
}

/* Makes the files of a new client. Returns NULL and sets errno on failure. */
struct watch_client *watch_client_create(int folder, uid_t uid, pid_t pid,
					 const struct wire_request *request);
/* Opens the files that an earlier agent made. Returns NULL and sets errno on failure. */
struct watch_client *watch_client_reopen(int folder, uint64_t session);
void watch_client_unlink(int folder, uint64_t session);
void watch_client_destroy(struct watch_client *client);

/* Opens the file ID.`suffix` for reading and writing. */
int watch_client_open(int folder, uint64_t session, const char *suffix, int flags);
/* Renames the file ID.`from` to ID.`to`. */
int watch_client_rename(int folder, uint64_t session, const char *from, const char *to);
/* Opens the descriptors to send to the process. The caller closes them, also after a failure. */
int watch_client_share(const struct watch_client *client, int folder, int fds[WIRE_FDS]);

/* Takes the answer to PROC_IDENTIFY, and names the job if the process did not. */
void watch_client_identify(struct watch_client *client, const struct proc_answer *answer);
/* Sets the pid from a record. It stays unverified until /proc shows that it was not reused. */
void watch_client_restore_pid(struct watch_client *client, pid_t pid);
void watch_client_invalidate_pid(struct watch_client *client);
/*
 * Whether the process has certainly ended. Without a pidfd, this misses a zombie or a reused pid.
 */
bool watch_client_has_exited(const struct watch_client *client);
/* Whether the process holds its lock on the slots, or is so new that it has yet to take it. */
bool watch_client_holds_lock(const struct watch_client *client, int64_t now);

/* Returns the watch of a slot, and grows the array if needed. Returns NULL without memory. */
struct watch *watch_client_place(struct watch_client *client, size_t slot);
/* Slots beyond the end of the file read as free. */
void watch_client_read(const struct watch_client *client, size_t first, size_t count,
		       struct slot *slots);
/*
 * Sends alerts, which must all be about one user's watches. They are dropped if the pipe is full,
 * or if it is half full and that user is not the client's.
 */
void watch_client_alert(const struct watch_client *client, const struct ripstop_alert *alerts,
			size_t count);

#endif
