#include "slurm/node.h"

#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "enforce/pass.h"
#include "slurm/command.h"
#include "slurm/epilog.h"
#include "slurm/parse.h"

/*
 * Some releases keep a resumed node's reason, and do not replace it when they drain the node
 * themselves. If our reason stayed, that drain would look like ours.
 */
#define REASON_RETURNED "not recorded; Ripstop's own drain has ended"
#define SET_REASON_RETURNED ("Reason=" REASON_RETURNED)
#define REASON_EPILOG "Epilog error" /* as Slurm words it */

struct slurm_node {
	struct scheduler scheduler;
	const struct slurm_config *config;
	struct node_state last; /* as last read */
	int64_t next_refresh;	/* monotonic; see runs_jobs */
	bool known_empty;	/* it had no job, and has been out and idle since */
};

static const struct slurm_config *config_of(const struct scheduler *scheduler)
{
	return ((const struct slurm_node *)scheduler)->config;
}

static int run(struct scheduler *scheduler, const char *const *args, struct buf *out,
	       struct error *err)
{
	const struct slurm_client client = {config_of(scheduler), scheduler->cancel};

	return slurm_command(&client, args, out, err);
}

static int run_for_output(struct scheduler *scheduler, const char *const *args, struct buf *out,
			  struct error *err)
{
	if (run(scheduler, args, out, err) < 0)
		return -1;
	if (!out->data)
		return error_set(err,
				 "%s %s printed nothing; check slurm.node and slurm.partitions",
				 args[0], args[1]);
	return 0;
}

/* `scontrol show node` downloads every node, whichever one it is asked for. */
static int show_node(struct scheduler *scheduler, struct node_state *node_state, struct error *err)
{
	struct buf out = {0};
	int result = run_for_output(scheduler, TEXTS("scontrol", "show", "node", scheduler->node),
				    &out, err);

	if (result == 0)
		result = slurm_parse_shown_node(out.data, node_state, err);
	buf_free(&out);
	return result;
}

/* MIXED can hide DOWN. A foreign reason suggests that, since a working node seldom has one. */
static bool may_hide_down(const struct node_state *node_state)
{
	return node_state->maybe_stale && node_state->holder == HELD_BY_NONE &&
	       !text_equal(node_state->mark.reason, "none") &&
	       !text_equal(node_state->mark.reason, REASON_RETURNED);
}

/* Given one name, sinfo asks for that node alone. But it lists no node that is in no partition. */
static int read_node(struct scheduler *scheduler, struct node_state *node_state, struct error *err)
{
	const char *const *args = TEXTS("sinfo", "--all", "--noheader", "--nodes", scheduler->node,
					SLURM_NODE_FORMAT);
	struct slurm_node *node = (struct slurm_node *)scheduler;
	struct buf out = {0};
	int result = run(scheduler, args, &out, err);

	if (result == 0 && (!slurm_parse_node(out.data, node_state) || may_hide_down(node_state)))
		result = show_node(scheduler, node_state, err);
	node->last = *node_state;
	node->known_empty &= node_state->holder != HELD_BY_NONE && !node_state->busy;
	buf_free(&out);
	return result;
}

/* Returns as slurm_parse_census does. */
static int count_in(struct scheduler *scheduler, const char *scope, struct census *census,
		    struct error *err)
{
	struct buf out = {0};
	int result = run_for_output(
		scheduler, TEXTS("sinfo", scope, "--noheader", SLURM_NODE_FORMAT), &out, err);

	if (result == 0)
		result = slurm_parse_census(out.data, scheduler->node, census, err);
	buf_free(&out);
	return result;
}

/* A node outside slurm.partitions counts the whole cluster, or no limit would apply to it. */
static int count_nodes(struct scheduler *scheduler, const struct breaker_limits *limits,
		       struct census *census, struct error *err)
{
	const struct slurm_config *config = config_of(scheduler);
	char scope[sizeof(config->partitions) + 16];
	int listed = 0;

	TEXT_FORMAT(scope, "--partition=%s", config->partitions);
	if (*config->partitions)
		listed = count_in(scheduler, scope, census, err);
	if (listed == 0) {
		census_free(census);
		listed = count_in(scheduler, "--all", census, err);
	}
	return listed < 0 ? -1 : 0;
}

/* A request for all nodes refreshes a stale MIXED. It is rate-limited like the breaker's counts. */
static int runs_jobs(struct scheduler *scheduler, struct error *err)
{
	struct slurm_node *node = (struct slurm_node *)scheduler;
	struct node_state node_state = node->last;
	struct census census = {0};
	int result;

	if (!node_state.maybe_stale || clock_mono() < node->next_refresh)
		return node_state.busy;
	result = count_nodes(scheduler, NULL, &census, err);
	node->next_refresh = clock_mono() + breaker_pause(census.nodes);
	census_free(&census);
	return result < 0 || read_node(scheduler, &node_state, err) < 0 ? -1 : node_state.busy;
}

/* With --nodelist, squeue would download every node as well. */
static int has_suspended_job(struct scheduler *scheduler, struct error *err)
{
	const char *const *args =
		TEXTS("squeue", "--all", "--noheader", "--states=SUSPENDED", "--format=%N");
	struct buf out = {0};
	int result = run(scheduler, args, &out, err);

	for (char *rest = out.data, *line; result == 0 && (line = strsep(&rest, "\n"));) {
		struct strlist nodes = {0};

		result = *line ? hostlist_expand(line, SLURM_MAX_NODES, &nodes, err) : 0;
		for (size_t i = 0; result == 0 && i < nodes.count; i++)
			result = text_equal(nodes.items[i], scheduler->node);
		strlist_free(&nodes);
	}
	buf_free(&out);
	return result;
}

/*
 * A node whose jobs are all suspended reads as idle. squeue downloads every job, so it is not asked
 * again while none can have arrived.
 */
static int is_busy(struct scheduler *scheduler, struct error *err)
{
	struct slurm_node *node = (struct slurm_node *)scheduler;
	int busy = runs_jobs(scheduler, err);

	if (busy == 0 && !node->known_empty)
		busy = has_suspended_job(scheduler, err);
	node->known_empty = busy == 0;
	return busy;
}

static int drain(struct scheduler *scheduler, const char *name, const struct mark *mark,
		 struct error *err)
{
	char reason[REASON_SIZE + 64];

	TEXT_FORMAT(reason, "Reason=%s", mark->reason);
	/* A newer drain is still unsettled, and finds its new place at its next count. */
	if (mark->counted && mark->since > 0 && mark->since < clock_wall() - SETTLE_TIME / 2)
		TEXT_APPEND(reason, SLURM_REASON_SINCE "%s)", clock_format(mark->since).text);
	return run(scheduler, TEXTS("scontrol", "update", name, "State=DRAIN", reason), NULL, err);
}

static int undrain(struct scheduler *scheduler, const char *name, const struct node_state *now,
		   struct error *err)
{
	/* If the node stays DOWN, its reason may include Slurm's explanation, so keep it. */
	const char *reason = now->down ? NULL : SET_REASON_RETURNED;
	struct node_state after = {0};

	/* Not RESUME, which would also end a DOWN state or cancel a reboot that is not ours. */
	if (run(scheduler, TEXTS("scontrol", "update", name, "State=UNDRAIN", reason), NULL, err) ==
	    0)
		return 0;
	/* If slurmd has not registered yet, Slurm undrains the node but reports an error. */
	return read_node(scheduler, &after, &(struct error){{0}}) == 0 && after.holder != HELD_BY_US
		       ? 0
		       : -1;
}

/* Slurm has no conditional update, so the state is checked just before the write. */
static int check_write(const char *node, const struct node_state *now, const struct mark *mark,
		       struct error *err)
{
	if (now->holder == HELD_BY_OTHER)
		return error_set(err, "someone else has just taken %s out (%s)", node,
				 now->mark.reason);
	if (mark && now->powering_up)
		return error_set(
			err, "%s has just begun to power up, and a drain would kill its job", node);
	if (!mark && now->holder == HELD_BY_US && now->rebooting)
		return error_set(err, "someone has just asked to reboot or power down %s", node);
	return 0;
}

static int write_node(struct scheduler *scheduler, const struct mark *mark, struct error *err)
{
	char name[NODE_NAME_SIZE + 16];
	struct node_state now = {0};

	if (read_node(scheduler, &now, err) < 0 ||
	    check_write(scheduler->node, &now, mark, err) < 0)
		return -1;
	TEXT_FORMAT(name, "NodeName=%s", scheduler->node);
	if (mark)
		return drain(scheduler, name, mark, err);
	if (now.has_leftovers)
		return run(scheduler, TEXTS("scontrol", "update", name, SET_REASON_RETURNED), NULL,
			   err);
	return now.holder == HELD_BY_US ? undrain(scheduler, name, &now, err) : 0;
}

static int hand_over(struct scheduler *scheduler, int64_t since, struct mark *theirs,
		     struct error *err)
{
	char path[PATH_MAX];
	struct buf config = {0};
	bool failed;

	if (run(scheduler, TEXTS("scontrol", "show", "config"), &config, err) < 0)
		return -1;
	failed = slurm_log_path(buf_text(&config), scheduler->node, path, sizeof(path)) &&
		 slurm_log_has_failed_epilog(path, since);
	buf_free(&config);
	if (!failed)
		return 0;
	*theirs = (struct mark){REASON_EPILOG};
	return write_node(scheduler, theirs, err) < 0 ? -1 : 1;
}

static void destroy(struct scheduler *scheduler)
{
	free(scheduler);
}

static const struct scheduler_type slurm_type = {
	.name = "slurm",
	.verb_out = "drained",
	.verb_back = "resumed",
	.read = read_node,
	.count = count_nodes,
	.write = write_node,
	.hand_over = hand_over,
	.is_busy = is_busy,
	.destroy = destroy,
};

struct scheduler *slurm_node_create(const struct slurm_config *config, struct error *err)
{
	struct slurm_node *node = calloc(1, sizeof(*node));

	if (!node) {
		error_no_memory(err);
		return NULL;
	}
	node->scheduler.type = &slurm_type;
	node->config = config;
	TEXT_SET(node->scheduler.node, config->node);
	return &node->scheduler;
}
