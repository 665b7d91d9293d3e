/*
 * A probe on some of a node's ports. Each port gets a helper process of its own, which alone loads
 * libibverbs. It ends when the session is closed, when its lifetime is over, or with this process.
 *
 * For each round, whoever drives the probe does this for both ends of every pair, on one node or on
 * two. Each step must have ended at both ends before the next begins.
 *
 *   1. probe_session_connect, with the other end's endpoint
 *   2. probe_session_run at one end, and then at the other
 *   3. probe_session_check
 *
 * If step 1 or 3 gives a problem at either end, or a node does not answer, both paths of that pair
 * are PATH_NOT_TESTED, whatever was measured: a partner that has died looks like a cut cable.
 *
 * The calls block, for at most their limit below. They return within 20 ms of `*stopping` being
 * set, having killed the helpers that were at work. Any thread, one at a time.
 */
#ifndef RIPSTOP_PROBE_SESSION_H
#define RIPSTOP_PROBE_SESSION_H

#include <stdatomic.h>

#include "probe/endpoint.h"
#include "probe/setup.h"

/* Each is also at most a quarter of the session's lifetime. A healthy run takes 0.6 s. */
#define PROBE_OPEN_LIMIT (25 * SECOND) /* libibverbs and its providers may be on a slow share */
#define PROBE_STEP_LIMIT (10 * SECOND)
#define PROBE_RUN_LIMIT (15 * SECOND)

/* One port's part in a step. Ports are indexes into the setup, and none may come twice. */
struct probe_call {
	size_t port;
	struct probe_endpoint partner;	 /* for probe_session_connect */
	char problem[PROBE_REASON_SIZE]; /* from each step: why the pair cannot be tested, or "" */
	struct probe_path path;		 /* from probe_session_run, which leaves `from` and `to` */
};

/*
 * Opens the ports that are not skipped. `setup` must outlast the session, which fills in `skipped`
 * for a port that cannot be opened, and later for one whose helper dies or hangs. `root` and
 * `stopping` may be NULL. Returns NULL only without memory.
 */
struct probe_session *probe_session_open(struct probe_setup *setup, const char *root,
					 int64_t lifetime, const atomic_bool *stopping);
/* Kills the helpers, and abandons any that has not ended within a second. */
void probe_session_close(struct probe_session *session);
/* Kills the helpers without waiting. Unlike the others, it may be called during another call. */
void probe_session_abort(struct probe_session *session);

/* NULL for a port that is skipped. */
const struct probe_endpoint *probe_session_endpoint(const struct probe_session *session,
						    size_t port);
/* Whether its lifetime is over. */
bool probe_session_expired(const struct probe_session *session);

/* From now on each port answers this partner, and no other. */
void probe_session_connect(struct probe_session *session, struct probe_call *calls, size_t count,
			   const atomic_bool *stopping);
/* Each port pings its partner, and writes to it. The ports of one card do so in turn. */
void probe_session_run(struct probe_session *session, struct probe_call *calls, size_t count,
		       const atomic_bool *stopping);
/* Asks whether each port has been able to answer its partner since it was connected. */
void probe_session_check(struct probe_session *session, struct probe_call *calls, size_t count,
			 const atomic_bool *stopping);

#endif
