/* A scheduler in memory, in which agents overtake each other, and a clock that tests move. */
#ifndef RIPSTOP_TESTS_FAKE_CLUSTER_H
#define RIPSTOP_TESTS_FAKE_CLUSTER_H

#include "base/array.h"
#include "base/text.h"
#include "enforce/pass.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { MAX_NODES = 40 };

struct node {
	struct scheduler scheduler;
	struct cluster *cluster;
	struct node_state node_state;
	struct enforce_facts facts;
	struct enforce_memory memory;
	bool in_pass, wants_check, dead;
	int empty;
	unsigned clear, writes, counts;
	char events[512]; /* the kinds of the last pass */
};

struct cluster {
	struct node nodes[MAX_NODES];
	size_t count;
	struct enforce_policy policy;
	uint64_t seed;
	bool racing, flaky;
	int64_t tick; /* the scheduler's resolution of time */
};

static int64_t now;

static inline int64_t test_clock(void)
{
	return now;
}

static inline int pass(struct node *node);

/* Between any two of an agent's calls, others may make whole passes, and the call may fail. */
static inline int interfere(struct cluster *cluster, struct error *err)
{
	while (cluster->racing && next_random(&cluster->seed) % 4 == 0) {
		struct node *other = &cluster->nodes[next_random(&cluster->seed) % cluster->count];

		now += (int64_t)(next_random(&cluster->seed) % 3);
		if (!other->in_pass)
			pass(other);
	}
	return cluster->flaky && next_random(&cluster->seed) % 8 == 0 ? error_set(err, "away") : 0;
}

static inline int fake_read(struct scheduler *scheduler, struct node_state *node_state,
			    struct error *err)
{
	struct node *node = (struct node *)scheduler;

	*node_state = node->node_state;
	return interfere(node->cluster, err);
}

static inline int fake_count(struct scheduler *scheduler, const struct breaker_limits *limits,
			     struct census *census, struct error *err)
{
	struct cluster *cluster = ((struct node *)scheduler)->cluster;

	((struct node *)scheduler)->counts++;
	census->nodes = cluster->count;
	for (const struct node *node = cluster->nodes; node < cluster->nodes + cluster->count;
	     node++)
		if (node->node_state.holder == HELD_BY_US && node->node_state.mark.counted &&
		    !node->node_state.down)
			census_add(census, node->scheduler.node, &node->node_state.mark, err);
	return interfere(cluster, err);
}

static inline int fake_write(struct scheduler *scheduler, const struct mark *mark,
			     struct error *err)
{
	struct node *node = (struct node *)scheduler;

	assert_int_not_equal(node->node_state.holder, HELD_BY_OTHER);
	if (interfere(node->cluster, err) < 0)
		return -1;
	node->writes++;
	node->node_state.holder = mark ? HELD_BY_US : HELD_BY_NONE;
	node->node_state.mark = mark ? *mark : (struct mark){0};
	node->node_state.mark.since -= node->node_state.mark.since % node->cluster->tick;
	return interfere(node->cluster, err);
}

static inline int fake_is_busy(struct scheduler *scheduler, struct error *err)
{
	return ((struct node *)scheduler)->node_state.busy;
}

static const struct scheduler_type fake = {
	"fake", "drained", "resumed", fake_read, fake_count, fake_write, .is_busy = fake_is_busy};

static inline int pass(struct node *node)
{
	struct enforce_pass run = {
		.scheduler = &node->scheduler,
		.policy = &node->cluster->policy,
		.facts = node->facts,
		.memory = node->memory,
		.clock = test_clock,
		.clear = node->clear,
	};
	json_t *stored;
	int result;

	node->in_pass = true;
	result = enforce_pass_run(&run, &(struct error){{0}});
	node->in_pass = false;
	node->clear = 0;
	node->empty = run.empty;
	node->wants_check = run.wants_check;
	/* As if the agent were restarted after every pass. */
	stored = enforce_memory_to_json(&run.memory);
	assert_int_equal(enforce_memory_from_json(&node->memory, stored, NULL), 0);
	json_decref(stored);
	node->memory.next_count = run.memory.next_count;
	node->events[0] = '\0';
	for (size_t i = 0; i < json_array_size(run.events); i++)
		TEXT_APPEND(node->events, "%s%s", i ? " " : "",
			    json_get_text(json_array_get(run.events, i), "kind"));
	json_decref(run.events);
	return result;
}

static inline void set_verdict(struct node *node, enum verdict verdict)
{
	node->facts.verdict = verdict;
	node->facts.broken = false;
	node->facts.hold_down_done = verdict == VERDICT_FIT || verdict == VERDICT_DEGRADED;
	TEXT_SET(node->facts.cause, verdict == VERDICT_UNFIT ? "link_down mlx5_0:1" : "");
}

static inline const char *pass_as(struct node *node, enum verdict verdict)
{
	set_verdict(node, verdict);
	assert_int_equal(pass(node), 0);
	return node->events;
}

static inline void reset(struct cluster *cluster, size_t count)
{
	*cluster = (struct cluster){.count = count, .tick = 1};
	now = 1000 * DAY;
	enforce_policy_parse(&cluster->policy, NULL, NULL);
	for (size_t i = 0; i < count; i++) {
		cluster->nodes[i] = (struct node){.scheduler.type = &fake,
						  .cluster = cluster,
						  .facts = {.has_spec = true, .uptime = DAY}};
		TEXT_FORMAT(cluster->nodes[i].scheduler.node, "n%zu", i);
	}
}

static inline size_t count_out(const struct cluster *cluster)
{
	size_t out = 0;

	for (size_t i = 0; i < cluster->count; i++)
		out += cluster->nodes[i].node_state.holder == HELD_BY_US;
	return out;
}

static inline void round_of_passes(struct cluster *cluster)
{
	for (size_t i = 0; i < cluster->count; i++)
		if (!cluster->nodes[i].dead)
			pass(&cluster->nodes[i]);
	now += SECOND;
}

static inline void run_for(struct cluster *cluster, int64_t time)
{
	for (int64_t end = now + time; now < end; now += 4 * SECOND)
		round_of_passes(cluster);
}

static inline bool is_out(const struct node *node)
{
	return node->node_state.holder == HELD_BY_US;
}

static inline const char *pass_with(struct node *node, const char *cause, bool broken)
{
	set_verdict(node, VERDICT_UNFIT);
	TEXT_SET(node->facts.cause, cause);
	node->facts.broken = broken;
	assert_int_equal(pass(node), 0);
	return node->events;
}

static inline int set_up(void **state)
{
	*state = malloc(sizeof(struct cluster));
	return *state ? 0 : -1;
}

static inline int tear_down(void **state)
{
	free(*state);
	return 0;
}

#endif
