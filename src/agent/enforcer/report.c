#include "agent/enforcer/report.h"

#include <string.h>

#include "base/metrics.h"
#include "base/text.h"

enum gauge { OUT, BLOCKED, LATCHED, FAILING, DRY_RUN, GAUGES };

static const struct {
	const char *name, *help;
} gauges[GAUGES] = {
	[OUT] = {"ripstop_enforce_out",
		 "Whether Ripstop keeps jobs off this node, or in a dry run would."},
	[BLOCKED] = {"ripstop_enforce_blocked",
		     "Whether the breaker keeps this unfit node in service."},
	[LATCHED] = {"ripstop_enforce_latched",
		     "Whether the node stays out because it kept bouncing."},
	[FAILING] = {"ripstop_enforce_failing",
		     "Whether the last exchange with the scheduler failed."},
	[DRY_RUN] = {"ripstop_enforce_dry_run", "Whether actions are only recorded."},
};

void enforcer_report_metrics(struct scheduler_sync *const *syncs, size_t count, struct buf *out)
{
	for (size_t gauge = 0; count > 0 && gauge < GAUGES; gauge++) {
		metrics_family(out, gauges[gauge].name, "gauge", gauges[gauge].help);
		for (size_t i = 0; i < count; i++) {
			struct scheduler_sync_view view = scheduler_sync_view(syncs[i]);
			const bool values[GAUGES] = {
				[OUT] = view.memory->out,
				[BLOCKED] = view.memory->blocked,
				[LATCHED] = view.memory->latched,
				[FAILING] = view.last_error != NULL,
				[DRY_RUN] = view.memory->dry_run,
			};

			metrics_u64(out, gauges[gauge].name, LABELS("scheduler", view.scheduler),
				    values[gauge]);
		}
	}
}

struct wait {
	char text[sizeof(struct error)];
};

static bool is_latched(const struct scheduler_sync_view *view)
{
	return view->memory->latched && !(view->clearing & CLEAR_LATCH);
}

static bool is_held(const struct scheduler_sync_view *view)
{
	return *view->memory->held && !(view->clearing & CLEAR_HOLD);
}

/* What a node that is out waits for; "" for nothing. */
static struct wait wait_of(const struct scheduler_sync_view *view, const char *waits_for)
{
	const struct enforce_memory *memory = view->memory;
	struct wait wait = {""};

	if (!memory->out)
		return wait;
	if (memory->left_out)
		TEXT_SET(wait.text, "the end of the dry run, or for you to return it");
	else if (is_latched(view))
		TEXT_SET(wait.text, "ripstop clear " LATCH_CODE);
	else if (is_held(view))
		TEXT_FORMAT(wait.text,
			    "%sripstop clear %.*s, since its finding was lost with the journal",
			    cause_is(memory->held, CODE_ENDS_AT_REBOOT) ? "a reboot or " : "",
			    (int)strcspn(memory->held, " "), memory->held);
	else
		TEXT_SET(wait.text, !waits_for && view->node_state->rebooting
					    ? "the reboot or power-down that was asked for"
					    : waits_for);
	return wait;
}

static void describe_node_state(const struct scheduler_sync_view *view,
				const struct enforce_facts *facts, struct buf *out)
{
	const struct enforce_memory *memory = view->memory;

	if (memory->out)
		buf_printf(out, "%s (%s)",
			   memory->left_out  ? "is really out"
			   : memory->dry_run ? "would be out"
					     : "is out",
			   memory->mark.reason);
	else if (memory->left_alone)
		buf_printf(out, "is kept out by someone else (%s)", view->node_state->mark.reason);
	else if (memory->blocked)
		buf_puts(out, "stays in service, since the breaker allows no more nodes out");
	else if (view->node_state->powering_up && enforce_facts_bad(facts))
		buf_puts(out,
			 "stays in service while it powers up, since a drain would kill its job");
	else
		buf_puts(out, "is not kept out by Ripstop");
}

static void describe(const struct scheduler_sync_view *view, const struct enforce_facts *facts,
		     const char *wait, struct buf *out)
{
	buf_printf(out, "%s%s: %s ", view->scheduler, view->memory->dry_run ? " (dry run)" : "",
		   view->node);
	describe_node_state(view, facts, out);
	if (*wait)
		buf_printf(out, "%s%s", is_latched(view) ? " until: " : " and waits for ", wait);
	if (view->empty != UNKNOWN)
		buf_puts(out, view->empty ? "; it is empty" : "; jobs still run on it");
	else if (*view->empty_error)
		buf_printf(out, "; whether it is empty is not known: %s", view->empty_error);
	if (view->last_error)
		buf_printf(out, "; the last attempt failed: %s", view->last_error);
}

static json_t *breaker_to_json(const struct scheduler_sync_view *view)
{
	const struct breaker_state *state = view->breaker;
	const struct enforce_memory *memory = view->memory;

	if (!state->nodes || !(memory->blocked || (memory->dry_run && memory->out)))
		return json_null();
	return json_pack("{s:I, s:I, s:o, s:I, s:I}", "nodes", (json_int_t)state->nodes, "allowed",
			 (json_int_t)state->allowed, "allowed_broken",
			 state->allowed_broken ? json_integer((json_int_t)state->allowed_broken)
					       : json_null(),
			 "out", (json_int_t)state->out, "out_broken",
			 (json_int_t)state->out_broken);
}

static json_t *view_to_json(const struct scheduler_sync_view *view,
			    const struct enforce_facts *facts, const char *wait)
{
	const struct enforce_memory *memory = view->memory;
	const struct node_state *node_state = view->node_state;
	struct reason reason = reason_parse(memory->out ? memory->mark.reason : "");
	bool other = node_state->holder == HELD_BY_OTHER && memory->left_alone;

	/* clang-format off */
	return json_pack("{s:s, s:s, s:b, s:o, s:b, s:b, s:b, s:o, s:b, s:o, s:b, s:b, s:b, s:o, s:o,"
			 " s:b, s:o, s:b, s:o, s:o}",
			 "scheduler", view->scheduler,
			 "node", view->node,
			 "out", memory->out,
			 "reason", json_text(memory->out ? memory->mark.reason : NULL),
			 "latched", is_latched(view),
			 "blocked", memory->blocked,
			 "dry_run", memory->dry_run,
			 "error", json_text(view->last_error),
			 "acts", view->acts,
			 "since", memory->out && memory->since ? json_time(memory->since) : json_null(),
			 "broken", reason.broken || facts->broken,
			 "counted", memory->out && node_state->mark.counted && !node_state->down,
			 "maintenance", reason.maintenance,
			 "empty", view->empty == UNKNOWN ? json_null() : json_boolean(view->empty),
			 "empty_error", json_text(view->empty_error),
			 "held", is_held(view),
			 "other", json_text(other ? node_state->mark.reason : NULL),
			 "really_out", memory->out && (!memory->dry_run || memory->left_out),
			 "waits_for", json_text(wait),
			 "breaker", breaker_to_json(view));
	/* clang-format on */
}

static json_t *list_in(json_t *status, const char *key)
{
	if (!json_object_get(status, key))
		json_object_set_new(status, key, json_array());
	return json_object_get(status, key);
}

void enforcer_report_status(const struct scheduler_sync *sync, const struct enforce_facts *facts,
			    const char *waits_for, json_t *status)
{
	struct scheduler_sync_view view = scheduler_sync_view(sync);
	struct wait wait = wait_of(&view, waits_for);
	struct buf note = {0};

	describe(&view, facts, wait.text, &note);
	if (!note.failed)
		json_array_append_new(list_in(status, "notes"), json_text(note.data));
	buf_free(&note);
	json_array_append_new(list_in(status, "enforce"), view_to_json(&view, facts, wait.text));
}
