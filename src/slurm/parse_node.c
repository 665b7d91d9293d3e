/*
 * Who owns a drain follows from the node's state and its reason together, since Slurm changes them
 * independently (src/slurmctld/node_mgr.c):
 *
 * - From 23.11 to 25.11 a resumed node keeps its reason until its next job.
 * - A node that goes DOWN, or is rebooted, keeps its reason, and Slurm may append " : " and its
 *   own.
 * - If 22.05 would append the same text twice, it replaces the whole reason with that text.
 * - Each new reason, or addition to it, resets the reason's time.
 * - The client derives MIXED from a count of CPUs that only a request for all nodes refreshes. So
 *   for a single node it may be stale, and then it hides the base state, IDLE or DOWN.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "slurm/parse.h"

#define STATE_LINE "\n   State="
#define REASON_LINE "\n   Reason="
#define ADDITION " : "

/* Moves the time of a SLURM_REASON_SINCE suffix from the reason into `since`. */
static void take_since(struct mark *mark)
{
	char *start = strstr(mark->reason, SLURM_REASON_SINCE), time[32];
	int64_t stated;

	if (!start || !text_ends(start, ")") || !TEXT_SET(time, start + strlen(SLURM_REASON_SINCE)))
		return;
	time[strlen(time) - 1] = '\0';
	if (clock_parse(time, &stated) < 0)
		return;
	mark->since = stated;
	*start = '\0';
}

/* Whether Slurm's additions only say that the node was away. Any other is a reason to stay out. */
static bool only_report_absence(const char *additions)
{
	static const char *const known[] = {ADDITION "Not responding", ADDITION "reboot issued"};

	for (size_t i = 0; i < COUNT(known);) {
		if (text_starts(additions, known[i])) {
			additions += strlen(known[i]);
			i = 0;
		} else {
			i++;
		}
	}
	return !*additions;
}

/*
 * Returns whether the reason is ours, and if so restores it to what we wrote. Another node may have
 * taken the place of one that was away, so that one is not counted until it passes the breaker
 * again.
 */
static bool take_own_reason(struct mark *mark)
{
	char *additions = strstr(mark->reason, ADDITION);
	struct reason reason;

	if (!text_starts(mark->reason, REASON_PREFIX) ||
	    (additions && !only_report_absence(additions)))
		return false;
	if (additions)
		*additions = '\0';
	take_since(mark);
	reason = reason_parse(mark->reason);
	mark->counted = !additions && !reason.booting && !reason.maintenance;
	return true;
}

/* `state` is a base state and its flags, as in mixed+drain; some releases append * or ~ to it. */
static bool has_state(const char *state, const char *word)
{
	for (const char *at = state; at; at = strchr(at, '+') ? strchr(at, '+') + 1 : NULL)
		if (text_starts(at, word))
			return true;
	return false;
}

static struct node_state node_state_of(char *state, const char *time, char *reason)
{
	struct node_state node_state = {.mark.since = slurm_parse_time(time)};
	bool drained, ours;

	text_lower(state);
	TEXT_SET(node_state.mark.reason, text_trim(reason));
	text_clean(node_state.mark.reason);
	node_state.amended = strstr(node_state.mark.reason, ADDITION) != NULL;
	ours = take_own_reason(&node_state.mark);
	drained = has_state(state, "drain");
	node_state.busy = has_state(state, "allocated") || has_state(state, "mixed") ||
			  has_state(state, "completing");
	node_state.maybe_stale = has_state(state, "mixed");
	node_state.down = has_state(state, "down") || has_state(state, "fail");
	node_state.rebooting = has_state(state, "reboot_") || has_state(state, "power_down");
	node_state.powering_up = has_state(state, "powering_up") ||
				 (node_state.busy && has_state(state, "powered_down"));
	if (drained && ours)
		node_state.holder = HELD_BY_US;
	else if (drained || node_state.down)
		node_state.holder = HELD_BY_OTHER;
	else
		node_state.has_leftovers = ours && !node_state.rebooting;
	return node_state;
}

enum { TIME, STATE, NODES, REASON, FIELDS };

/* False for a line that only continues a reason of several lines. */
static bool split_row(char *line, char **fields)
{
	return slurm_split(line, fields, FIELDS) && *fields[STATE] && *fields[NODES] &&
	       (slurm_parse_time(fields[TIME]) || text_equal(fields[TIME], "Unknown"));
}

int slurm_parse_node(char *text, struct node_state *node_state)
{
	char *fields[FIELDS];

	if (!text || !split_row(strsep(&text, "\n"), fields))
		return 0;
	*node_state = node_state_of(fields[STATE], fields[TIME], fields[REASON]);
	return 1;
}

int slurm_parse_shown_node(char *text, struct node_state *node_state, struct error *err)
{
	char *state = strstr(text, STATE_LINE), none[] = "", *reason, *stamp, *time;

	if (!state)
		return error_set(err, "expected a node's State from scontrol, saw '%.80s'", text);
	reason = strstr(state, REASON_LINE);
	reason = reason ? reason + strlen(REASON_LINE) : none;
	reason[strcspn(reason, "\n")] = '\0';
	/* It is shown as "TEXT [USER@TIME]". */
	stamp = strrchr(reason, '[');
	time = stamp ? strrchr(stamp, '@') : NULL;
	if (time)
		*stamp = '\0';
	state += strlen(STATE_LINE);
	state[strcspn(state, " \n")] = '\0';
	*node_state = node_state_of(state, time ? time + 1 : "", reason);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct out_node *)a)->name, ((const struct out_node *)b)->name);
}

/* sinfo may list a node once for each of its partitions. */
static void drop_repeats(struct census *census)
{
	size_t kept = 0;

	ARRAY_SORT(census->out, census->count, compare_names);
	for (size_t i = 0; i < census->count; i++)
		if (kept == 0 || compare_names(&census->out[kept - 1], &census->out[i]) != 0)
			census->out[kept++] = census->out[i];
	census->count = kept;
}

static int add_row(char *line, struct strlist *nodes, struct census *census, struct error *err)
{
	char *fields[FIELDS];
	size_t first = nodes->count;
	struct node_state node_state;

	if (!split_row(line, fields))
		return 0;
	if (hostlist_expand(fields[NODES], SLURM_MAX_NODES, nodes, err) < 0)
		return error_prefix(err, "sinfo's list of nodes");
	node_state = node_state_of(fields[STATE], fields[TIME], fields[REASON]);
	if (node_state.holder != HELD_BY_US || !node_state.mark.counted || node_state.down)
		return 0;
	for (size_t i = first; i < nodes->count; i++)
		if (census_add(census, nodes->items[i], &node_state.mark, err) < 0)
			return -1;
	return 0;
}

int slurm_parse_census(char *text, const char *node, struct census *census, struct error *err)
{
	struct strlist nodes = {0};
	int result = 0;
	bool listed;

	while (text && result == 0)
		result = add_row(strsep(&text, "\n"), &nodes, census, err);
	strlist_sort(&nodes);
	drop_repeats(census);
	census->nodes = nodes.count;
	listed = strlist_has(&nodes, node);
	strlist_free(&nodes);
	if (result == 0 && census->nodes == 0)
		return error_set(err, "sinfo lists no node, so the breaker cannot count; "
				      "check slurm.partitions, and PrivateData in slurm.conf");
	return result < 0 ? -1 : listed;
}
