/*
 * Measures loss and latency, with datagrams of the full MTU that the partner sends back.
 *
 * A ping is lost only if the partner has answered a later one, so a partner that waits for a CPU
 * loses none. Small pings, called markers here, provide that later one. They go first, to show that
 * the partner is there, last, and whenever MOST_UNANSWERED pings are out. They are not counted.
 *
 * Latency is half of the round trip, less the time that the ping spent at the partner. Where an
 * adapter stamps its completions, all four times come from those, as in R-Pingmesh.
 */
#include <endian.h>
#include <sys/param.h>

#include "base/array.h"
#include "probe/verbs_private.h"

enum { FEWEST_PINGS = 200, MOST_PINGS = 1000, MOST_UNANSWERED = 32 };
enum { MOST_SEQUENCES = 4096 }; /* of pings and markers together */

#define USUAL_TIME (200 * MILLISECOND_NS)    /* after which FEWEST_PINGS are enough */
#define LONGEST_TIME (2000 * MILLISECOND_NS) /* after which any number is */
#define HOPELESS_LOSS 0.05		     /* writes would only spend seconds on retries */
#define SHORTEST_WAIT (2 * MILLISECOND_NS)

struct record {
	bool is_marker, answered;
	int64_t posted;		  /* on the host's clock */
	int64_t left, back, held; /* as in a completion; `held` is UNKNOWN until it is reported */
};

struct pinger {
	struct adapter *adapter;
	uint32_t first; /* the sequence number of records[0] */
	uint32_t count,
		waiting;  /* records from `waiting` on come after the last that was answered */
	int64_t patience; /* for one echo, before the next ping goes */
	struct record records[MOST_SEQUENCES];
};

static struct record *record_of(struct pinger *pinger, uint32_t sequence)
{
	return sequence - pinger->first < pinger->count ? &pinger->records[sequence - pinger->first]
							: NULL;
}

static void note_echo(struct pinger *pinger, const struct ping *echo, int64_t time)
{
	struct record *record = record_of(pinger, echo->sequence);
	struct record *earlier = record_of(pinger, echo->held_sequence);

	if (earlier)
		earlier->held = echo->held;
	if (!record || record->answered)
		return;
	record->answered = true;
	record->back = time;
	pinger->waiting = MAX(pinger->waiting, echo->sequence - pinger->first + 1);
	/* Pings must not pile up in the queue of a slow link, which would drop them. */
	if (!record->is_marker)
		pinger->patience = MIN(MAX(2 * (host_time() - record->posted), SHORTEST_WAIT),
				       MARKER_INTERVAL);
}

/* Handles one completion. Returns false if none came in time. */
static bool advance(struct pinger *pinger, int64_t deadline)
{
	struct adapter *adapter = pinger->adapter;
	struct completion done;
	struct record *record;
	struct ping echo;

	if (!completions_next(adapter, deadline, -1, &done))
		return false;
	if (echo_handle(adapter, &done, &echo))
		note_echo(pinger, &echo, done.time);
	else if (done.work == WORK_PING && adapter->timed_cq &&
		 (record = record_of(pinger, done.index)))
		record->left = done.time;
	return true;
}

/* Returns whether the record at `index`, or a later one, was answered in time. */
static bool await_echo(struct pinger *pinger, uint32_t index, int64_t wait)
{
	int64_t deadline = host_time() + wait;

	while (pinger->waiting <= index && advance(pinger, deadline))
		continue;
	return pinger->waiting > index;
}

/*
 * A ping is posted only when the last has left. Soft-RoCE retries a packet that its netdev refuses,
 * and in Linux 6.1 a call that posts behind such a packet never returns.
 */
static int send_one(struct pinger *pinger, bool is_marker)
{
	struct adapter *adapter = pinger->adapter;
	struct ping *ping = (struct ping *)adapter->memory->sent;
	int64_t now = host_time();
	uint32_t sequence;

	while (adapter->ping_queued && advance(pinger, now + MOST_MARKERS * MARKER_INTERVAL))
		continue;
	if (adapter->ping_queued || adapter->trouble.status != WIRE_OK)
		return -1;
	now = host_time();
	sequence = adapter->next_sequence++;
	pinger->records[pinger->count++] =
		(struct record){is_marker, .posted = now,
				.left = adapter->timed_cq ? INT64_MIN : now, .held = UNKNOWN};
	adapter->ping_queued = true;
	*ping = (struct ping){htole32(PING_REQUEST), htole32(adapter->own.qkey), htole32(sequence)};
	return post_datagram(adapter, work_id(adapter, WORK_PING, sequence), ping,
			     is_marker ? sizeof *ping : adapter->mtu);
}

static bool exchange_marker(struct pinger *pinger)
{
	uint32_t first = pinger->count;

	for (int i = 0; i < MOST_MARKERS && send_one(pinger, true) == 0; i++)
		if (await_echo(pinger, first, MARKER_INTERVAL))
			return true;
	return false;
}

/* Returns false if the partner stops answering. */
static bool send_all(struct pinger *pinger)
{
	int64_t start = host_time();

	for (int sent = 0; sent < MOST_PINGS; sent++) {
		if (host_time() - start > (sent < FEWEST_PINGS ? LONGEST_TIME : USUAL_TIME) ||
		    pinger->count + 1 + 2 * MOST_MARKERS > MOST_SEQUENCES)
			break;
		if (send_one(pinger, false) < 0)
			return false;
		await_echo(pinger, pinger->count - 1, pinger->patience);
		if (pinger->count - pinger->waiting >= MOST_UNANSWERED && !exchange_marker(pinger))
			return false;
	}
	return exchange_marker(pinger);
}

static void sum_up(const struct pinger *pinger, struct wire_reply *reply)
{
	double trips[MOST_PINGS];
	size_t timed = 0;

	for (const struct record *at = pinger->records; at < pinger->records + pinger->count;
	     at++) {
		if (at->is_marker)
			continue;
		reply->pings++;
		reply->lost += !at->answered;
		if (at->answered && at->held != UNKNOWN && at->left != INT64_MIN)
			trips[timed++] = (double)MAX(at->back - at->left - at->held, 0);
	}
	if (timed)
		reply->latency_us = array_median(trips, timed) / 2 / MICROSECOND_NS;
}

int send_pings(struct adapter *adapter, struct wire_reply *reply)
{
	struct pinger pinger = {adapter, .patience = SHORTEST_WAIT};
	bool answers;

	/* An echo that has no time to report names number 0. */
	adapter->next_sequence += !adapter->next_sequence;
	pinger.first = adapter->next_sequence;
	if (!exchange_marker(&pinger)) {
		reply->pings = reply->lost = MOST_MARKERS;
		return reply_set(reply, WIRE_FAILED, "no ping was answered");
	}
	reply->answered = true;
	answers = send_all(&pinger);
	sum_up(&pinger, reply);
	adapter->ping_pace = (host_time() - pinger.records[0].posted) / pinger.count;
	if (!answers && adapter->ping_queued)
		return reply_set(reply, WIRE_FAILED,
				 "a ping of %u bytes could not leave the port; check the switch's "
				 "MTU and flow control",
				 adapter->mtu);
	if (!answers)
		return reply_set(reply, WIRE_FAILED, "the answers stopped after %d pings",
				 reply->pings - reply->lost);
	if (reply->lost == reply->pings)
		return reply_set(reply, WIRE_FAILED,
				 "small pings pass, but none of %u bytes; check the switch's MTU",
				 adapter->mtu);
	if (reply->lost > MAX(adapter->options.max_loss, HOPELESS_LOSS) * reply->pings)
		return reply_set(reply, WIRE_FAILED, "too many pings were lost to try writes");
	return 0;
}
