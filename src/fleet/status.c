#include "fleet/status.h"

#include <inttypes.h>

#include "base/text.h"
#include "fleet/outcomes.h"
#include "fleet/states.h"
#include "fleet/tree.h"

static int on_status(void *states, const struct answer *answer)
{
	return states_add(states, answer);
}

/* The entry that keeps the node out or, if there is none, one that is about to. */
static const json_t *outage_of(const json_t *state)
{
	const json_t *entries = json_object_get(state, "enforce"), *outage = NULL;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (json_says(entry, "really_out"))
			return entry;
		if (entry_is_simulated(entry) && !json_says(entry, "no_room"))
			outage = entry;
	}
	return outage;
}

static json_t *node_to_json(const char *name, const json_t *state)
{
	const json_t *outage = outage_of(state);

	/* clang-format off */
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:O?}",
			 "node", json_text(name),
			 "verdict", state ? json_get_text(state, "verdict") : verdict_names[VERDICT_FIT],
			 "marks", marks_of(state),
			 "reason", json_text(json_get_text(outage, "reason")),
			 "since", json_text(json_get_text(outage, "since")),
			 "maintenance", json_object_get(state, "maintenance"));
	/* clang-format on */
}

static json_t *counts_of(const json_t *groups)
{
	json_t *counts = json_object();
	int rc = 0;

	for (int mark = 0; mark < MARKS; mark++) {
		int64_t count = 0;

		for (size_t i = 0; i < json_array_size(groups); i++)
			if (text_equal(json_get_text(json_array_get(groups, i), "mark"),
				       mark_texts[mark].name))
				count += json_get_int(json_array_get(groups, i), "count", 0);
		rc |= json_object_set_new(counts, mark_texts[mark].name, json_integer(count));
	}
	return json_unless_failed(counts, rc);
}

static json_t *to_json(const struct states *states)
{
	const struct targets *targets = &states->fleet->targets;
	json_t *nodes = json_array(), *groups = states_groups(states), *counts = counts_of(groups);
	int rc = 0;

	for (size_t i = 0; i < targets->count; i++)
		rc |= json_array_append_new(nodes,
					    node_to_json(targets->items[i].name, states->items[i]));
	return json_pack("{s:i, s:o, s:o, s:o, s:o}", "version", 1, "time", json_time(clock_wall()),
			 "counts", counts, "groups", groups, "nodes",
			 json_unless_failed(nodes, rc));
}

json_t *status_run(const struct fleet *fleet, struct error *err)
{
	struct states states;
	const struct question question = {
		.doing = "asking",
		.path = "/v1/status",
		.members = TEXTS(STATE_MEMBERS),
		.answered = on_status,
		.arg = &states,
	};
	json_t *status = NULL;

	if (states_init(&states, fleet, err) == 0 && fleet_ask(fleet, &question, err) == 0 &&
	    states_finish(&states, err) == 0 && !(status = to_json(&states)))
		error_no_memory(err);
	states_free(&states);
	return status;
}

static int64_t count_of(const json_t *status, enum node_mark mark)
{
	return json_get_int(json_object_get(status, "counts"), mark_texts[mark].name, 0);
}

bool status_all_answered(const json_t *status)
{
	return count_of(status, MARK_NO_ANSWER) == 0;
}

static void put_section(const json_t *status, enum node_mark mark, struct buf *out)
{
	const json_t *groups = json_object_get(status, "groups");
	int width = column_width(groups, "hostlist");

	buf_printf(out, "%s (%" PRId64 "):\n", mark_texts[mark].heading, count_of(status, mark));
	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *group = json_array_get(groups, i);

		if (text_equal(json_get_text(group, "mark"), mark_texts[mark].name))
			buf_printf(out, "  %-*s  %s\n", width, json_get_text(group, "hostlist"),
				   json_get_text(group, "summary"));
	}
	buf_putc(out, '\n');
}

void status_text(const json_t *status, struct buf *out)
{
	const json_t *nodes = json_object_get(status, "nodes");
	size_t total = json_array_size(nodes), plain = 0;

	for (int mark = 0; mark < MARKS; mark++)
		if (count_of(status, mark))
			put_section(status, mark, out);
	for (size_t i = 0; i < total; i++)
		plain += json_object_size(json_object_get(json_array_get(nodes, i), "marks")) == 0;
	buf_printf(out, "%zu node%s: %zu with nothing to report\n", total, total == 1 ? "" : "s",
		   plain);
}
