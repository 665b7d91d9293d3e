#include "fleet/states.h"

#include <stdlib.h>

#include "base/text.h"
#include "fleet/dry_run.h"
#include "fleet/tree.h"

static size_t node_count(const struct states *states)
{
	return states->fleet->targets.count;
}

static json_t *entries_of(const struct states *states, size_t node)
{
	return json_object_get(states->items[node], "enforce");
}

int states_init(struct states *states, const struct fleet *fleet, struct error *err)
{
	*states = (struct states){fleet, calloc(fleet->targets.count, sizeof(json_t *))};
	return states->items ? 0 : error_no_memory(err);
}

void states_free(struct states *states)
{
	for (size_t i = 0; states->items && i < node_count(states); i++)
		json_decref(states->items[i]);
	free((void *)states->items);
	states->items = NULL;
}

int states_add(struct states *states, const struct answer *answer)
{
	json_t *state = state_read(answer), *marks = marks_of(state);
	int rc = state && marks ? 0 : -1;

	if (json_object_size(marks) ||
	    !text_equal(json_get_text(state, "verdict"), verdict_names[VERDICT_FIT]))
		states->items[answer->node] = json_incref(state);
	json_decref(marks);
	json_decref(state);
	return rc;
}

/* An agent of the first release gives no "since", and none of the breaker's limits. */
static bool is_old_and_out(void *states, size_t node)
{
	const json_t *entries = entries_of(states, node);

	for (size_t i = 0; i < json_array_size(entries); i++)
		if (json_says(json_array_get(entries, i), "out") &&
		    !json_object_get(json_array_get(entries, i), "acts"))
			return true;
	return false;
}

static int note_since(json_t *entries, const json_t *event)
{
	int64_t time = json_get_time(event, "time", INT64_MIN);
	int rc = 0;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);

		if (text_equal(json_get_text(entry, "scheduler"),
			       json_get_text(event, "scheduler")) &&
		    time > json_get_time(entry, "since", INT64_MIN))
			rc |= json_object_set_new(entry, "since", json_time(time));
	}
	return rc;
}

/*
 * If the events fill more than one page, the latest is not in this answer, and the time stays
 * unknown.
 */
static int on_outages(void *states, const struct answer *answer)
{
	const json_t *events = json_object_get(answer->json, "events");
	int rc = 0;

	for (size_t i = 0; !json_says(answer->json, "more") && i < json_array_size(events); i++)
		rc |= note_since(entries_of(states, answer->node), json_array_get(events, i));
	return rc;
}

static int on_policy(void *states, const struct answer *answer)
{
	json_t *max_out = json_object_get(json_object_get(answer->json, "policy"), "max_out");
	const json_t *entries = entries_of(states, answer->node);
	int rc = 0;

	for (size_t i = 0; max_out && i < json_array_size(entries); i++)
		rc |= json_object_set(json_array_get(entries, i), "max_out", max_out);
	return rc;
}

static int ask_old(struct states *states, const char *path,
		   int (*answered)(void *, const struct answer *), struct error *err)
{
	const struct question question = {
		.doing = "asking older agents",
		.path = path,
		.members = TEXTS("events", "more", "policy"),
		.answered = answered,
		.arg = states,
	};

	return fleet_ask_those(states->fleet, question, is_old_and_out, err);
}

static int apply_breakers(struct states *states)
{
	json_t *by_scheduler = json_object(), *out;
	const char *scheduler;
	int rc = by_scheduler ? 0 : -1;

	for (size_t node = 0; node < node_count(states); node++) {
		for (size_t i = 0; i < json_array_size(entries_of(states, node)); i++) {
			json_t *entry = json_array_get(entries_of(states, node), i);

			scheduler = json_get_text(entry, "scheduler");
			if (json_says(entry, "out"))
				rc |= json_array_append(
					json_member(by_scheduler, scheduler, json_array), entry);
		}
	}
	json_object_foreach (by_scheduler, scheduler, out)
		rc |= dry_run_apply_breaker(out, node_count(states));
	json_decref(by_scheduler);
	return rc;
}

int states_finish(struct states *states, struct error *err)
{
	if (ask_old(states, "/v1/events?kind=node_taken_out", on_outages, err) < 0 ||
	    ask_old(states, "/v1/events?kind=node_adopted", on_outages, err) < 0 ||
	    ask_old(states, "/v1/gate", on_policy, err) < 0)
		return -1;
	return apply_breakers(states) < 0 ? error_no_memory(err) : 0;
}

/* {mark: {remark: [name, ...]}} */
static json_t *names_by_mark(const struct states *states)
{
	json_t *sets = json_object();
	int rc = 0;

	for (size_t node = 0; node < node_count(states); node++) {
		json_t *marks = marks_of(states->items[node]), *remark;
		const char *mark;

		rc |= marks ? 0 : -1;
		json_object_foreach (marks, mark, remark)
			rc |= json_array_append_new(
				json_member(json_member(sets, mark, json_object),
					    json_get_text(marks, mark), json_array),
				json_text(states->fleet->targets.items[node].name));
		json_decref(marks);
	}
	return json_unless_failed(sets, rc);
}

json_t *states_groups(const struct states *states)
{
	json_t *sets = names_by_mark(states), *groups = json_array(), *names;
	const char *remark;
	int rc = sets ? 0 : -1;

	for (int mark = 0; mark < MARKS; mark++)
		json_object_foreach (json_object_get(sets, mark_texts[mark].name), remark, names)
			rc |= json_array_append_new(groups,
						    json_pack("{s:s, s:o, s:I, s:o}", "mark",
							      mark_texts[mark].name, "hostlist",
							      names_fold(names), "count",
							      (json_int_t)json_array_size(names),
							      "summary", json_text(remark)));
	json_decref(sets);
	return json_unless_failed(groups, rc);
}
