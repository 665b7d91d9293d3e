/* The steps by which evidence becomes an explanation, and what they share. Pure. Any thread. */
#ifndef RIPSTOP_EXPLAIN_TIMELINE_H
#define RIPSTOP_EXPLAIN_TIMELINE_H

#include "explain/explain.h"
#include "model/event.h"

#define NO_STEP (-1)
/* The watch that tracing gives each rank. */
#define TRACE_WATCH "collectives"

enum member_status {
	MEMBER_RUNNING,
	MEMBER_LATE,
	MEMBER_RESUMED,
	MEMBER_SUSPENDED,
	MEMBER_STALLED,
	MEMBER_DIED
};

/* A node that gave evidence. Times are on the asker's clock, and texts point into the evidence. */
struct origin {
	const char *node;
	int64_t offset;
	int64_t error; /* of the offset */
	int64_t tick;
	int64_t now;
};

/* The latest status of one watch. After timeline_find_members, it stands for a whole process. */
struct member {
	const struct origin *origin;
	const json_t *fields; /* the event that reported it, or its entry among the live watches */
	int64_t process, slot, rank;
	enum member_status status;
	int64_t step;
	int64_t last_beat;
	int64_t reported;
	int64_t until; /* until when it could have held up other processes */
	bool live;
	bool comparable; /* its steps count the same thing as the others' */
	bool suspect;
};

struct entry {
	const struct origin *origin;
	json_t *event;
	int64_t time;
	size_t order;
};

/* The rule that separated the suspects from the other processes. */
enum reason { BY_NOTHING, BY_DEATH, BY_SUSPENSION, BY_BEING_ALONE, BY_STEP, BY_TIME };

struct timeline {
	const char *job;
	bool traced; /* some node gave traces */
	struct origin *origins;
	size_t origin_count;
	struct entry *entries; /* by time */
	size_t entry_count;
	struct member *members; /* once chosen, the suspects come first */
	size_t member_count;

	size_t suspects;
	size_t followers; /* the others that stopped */
	enum reason reason;
	const struct entry *cause; /* a finding, or NULL */
};

/* members.c. Finds each process that took part in the job's latest incident, or still runs. */
int timeline_find_members(struct timeline *timeline, const json_t *nodes);
/* suspects.c */
void timeline_choose_suspects(struct timeline *timeline);
/* cause.c */
void timeline_find_cause(struct timeline *timeline);
bool timeline_is_candidate(const struct timeline *timeline, const struct entry *entry);
int finding_severity(const json_t *event);
bool finding_can_stop_job(const json_t *event);
json_t *finding_as_cause(const struct entry *entry);
/*
 * traced.c. Returns the members of the explanation that the traces decide, which are none if the
 * watches say more. If there are any, it replaces the timeline's suspects and cause.
 */
json_t *traced_answer(struct timeline *timeline, const json_t *nodes);
/* words.c. timeline_evidence returns a list of sentences. */
json_t *timeline_summary(const struct timeline *timeline);
json_t *timeline_evidence(const struct timeline *timeline);

static inline struct member *end_of(const struct timeline *timeline)
{
	return timeline->member_count ? timeline->members + timeline->member_count
				      : timeline->members;
}

static inline bool has_stopped(const struct member *member)
{
	return member->status >= MEMBER_RESUMED;
}

/* Returns a new reference. */
static inline json_t *field(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return value ? json_incref(value) : json_null();
}

static inline int order_of(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

#endif
