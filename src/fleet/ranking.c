/*
 * Each outage that touches the window counts against one offender, for the hours inside it.
 *
 * - It does not count if its node excused it, if it is about a mount, or if a switch caused it:
 *   several nodes lost links to one switch at once, as in switches.h.
 * - GPUs that fail together in one node, as under its power brake, are one outage of that node.
 * - The offender is the card with that serial number, in whichever node. But a link's outage goes
 *   to its cable if that cable also failed somewhere else with another card. Without a serial
 *   number, the offender is the address or subject in that node.
 * - A slot or a switch port that failed with different parts is listed apart, as a place. Its
 *   outages are among those of the offenders.
 *
 * Every step gives each outage a key, sorts by key and start, and looks at the runs of equal keys.
 */
#include "fleet/ranking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "fleet/ranking_row.h"
#include "fleet/switches.h"
#include "fleet/tree.h"
#include "journal/outages.h"
#include "model/serial.h"
#include "source/history/codes.h"

struct step {
	struct key (*key_of)(const struct outage *outage);
	int (*visit)(const struct step *step, struct run run);
	int64_t since, until;
	json_t *rows;
};

/* What firmware gives for a part that has no serial number would join unrelated parts. */
static const char *serial_of(const json_t *json, const char *key)
{
	const char *serial = json_get_text(json, key);

	return serial_is_real(serial) ? serial : "";
}

static const char *excuse_of(const json_t *json)
{
	const char *name = json_string_value(json_array_get(json_object_get(json, "codes"), 0));
	const struct code *code = name ? code_find(name) : NULL;

	if (code == &code_repeat_offender)
		return code->name;
	return code && code->flags & CODE_OF_MOUNT ? "mount" : json_get_text(json, "excused");
}

int ranking_add(struct ranking *ranking, const char *node, const json_t *outages, int64_t offset)
{
	for (size_t i = 0; i < json_array_size(outages); i++) {
		json_t *json = json_array_get(outages, i);
		int64_t start = json_get_time(json, "start", -1);
		int64_t end = json_get_time(json, "end", STILL_OPEN);
		bool link = json_says(json, "link");
		struct outage *outage;

		if (start < 0 || !json_get_text(json, "subject")[0])
			continue;
		if (!(outage = ARRAY_PUSH(ranking->outages, ranking->count)))
			return -1;
		*outage = (struct outage){
			.json = json_incref(json),
			.node = node,
			.subject = json_get_text(json, "subject"),
			.serial = serial_of(json, "serial"),
			.cable = link ? serial_of(json, "cable") : "",
			.excused = excuse_of(json),
			.start = start - offset,
			.end = end == STILL_OPEN ? end : MAX(end, start) - offset,
			.link = link,
		};
	}
	return 0;
}

void ranking_free(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->count; i++)
		json_decref(ranking->outages[i].json);
	free(ranking->outages);
	*ranking = (struct ranking){0};
}

static int compare_keys(const struct outage *a, const struct outage *b)
{
	int order = strcmp(a->key.name, b->key.name);

	return order ? order : strcmp(a->key.scope, b->key.scope);
}

static int compare_outages(const void *first, const void *second)
{
	const struct outage *a = first, *b = second;
	int order = compare_keys(a, b);

	if (order || a->start != b->start)
		return order ? order : a->start < b->start ? -1 : 1;
	return strcmp(a->node, b->node);
}

static int take_step(struct ranking *ranking, const struct step *step)
{
	struct outage *all = ranking->outages;
	int rc = 0;

	for (size_t i = 0; i < ranking->count; i++)
		all[i].key = step->key_of(&all[i]);
	ARRAY_SORT(all, ranking->count, compare_outages);
	for (size_t from = 0, to; rc == 0 && from < ranking->count; from = to) {
		for (to = from + 1; to < ranking->count && !compare_keys(&all[from], &all[to]);)
			to++;
		if (all[from].key.name[0])
			rc = step->visit(step, (struct run){&all[from], &all[to - 1]});
	}
	return rc;
}

static const char *far_end(const struct outage *outage, const char *key)
{
	return json_get_text(json_object_get(outage->json, "far_end"), key);
}

static const char *switch_of(const struct outage *outage)
{
	return far_end(outage, far_end(outage, "id")[0] ? "id" : "switch");
}

/* A rack that boots, or is worked on, also loses its links at once. */
static bool may_tell_of_switch(const struct outage *outage)
{
	return outage->link && name_index(TEXTS("", "together", "switch"), outage->excused) >= 0;
}

static struct key by_switch(const struct outage *outage)
{
	return (struct key){"switch", may_tell_of_switch(outage) ? switch_of(outage) : ""};
}

static struct key by_rail(const struct outage *outage)
{
	return (struct key){"rail", may_tell_of_switch(outage) ? outage->subject : ""};
}

static bool has_enough_nodes(struct run run)
{
	const char *nodes[SWITCH_LEAST_NODES + 1] = {0};
	size_t count = 0;

	for (const struct outage *each = run.first; each <= run.last; each++) {
		if (name_index(nodes, each->node) < 0)
			nodes[count++] = each->node;
		if (count == SWITCH_LEAST_NODES)
			return true;
	}
	return false;
}

/* A rail stands for a switch only for the links whose far end is not known. */
static int excuse_bursts(const struct step *step, struct run run)
{
	struct outage *last = run.first, *unmarked = run.first;

	for (struct outage *first = run.first; first <= run.last; first++) {
		while (last < run.last && last[1].start - first->start <= SWITCH_WINDOW)
			last++;
		if (!has_enough_nodes((struct run){first, last}))
			continue;
		for (unmarked = MAX(unmarked, first); unmarked <= last; unmarked++)
			if (step->key_of == by_switch || !switch_of(unmarked)[0])
				unmarked->excused = "switch";
	}
	return 0;
}

static struct key by_node_of_gpu(const struct outage *outage)
{
	bool counts = !outage->excused[0] && text_equal(json_get_text(outage->json, "part"), "gpu");

	return (struct key){"GPUs", counts ? outage->node : ""};
}

static bool has_enough_gpus(struct run run)
{
	const char *gpus[OUTAGES_LEAST_GPUS + 1] = {0};
	size_t count = 0;

	for (const struct outage *each = run.first; each <= run.last && count < OUTAGES_LEAST_GPUS;
	     each++)
		if (name_index(gpus, each->subject) < 0)
			gpus[count++] = each->subject;
	return count == OUTAGES_LEAST_GPUS;
}

static int merge_gpus(const struct step *step, struct run run)
{
	struct outage *last = run.first;

	for (struct outage *first = run.first; first <= run.last; first++) {
		while (last < run.last && last[1].start - first->start <= OUTAGES_TOGETHER)
			last++;
		if (!has_enough_gpus((struct run){first, last}))
			continue;
		for (struct outage *each = first + 1; each <= last; each++) {
			first->end = MAX(first->end, each->end);
			each->merged = true;
		}
		first->of_node = true;
		first->subject = "GPUs";
		first->serial = "";
		first = last;
	}
	return 0;
}

static json_t *outage_to_json(const struct outage *outage)
{
	return json_pack("{s:o, s:o, s:O?, s:o, s:o, s:o}", "node", json_text(outage->node),
			 "subject", json_text(outage->subject), "codes",
			 json_object_get(outage->json, "codes"), "start", json_time(outage->start),
			 "end", outage->end == STILL_OPEN ? json_null() : json_time(outage->end),
			 "excused", json_text(outage->excused));
}

/* Leaves the outages that count, and returns how many of the window do not, for each reason. */
static json_t *keep_counted(struct ranking *ranking, int64_t since, int64_t until, json_t *listed)
{
	json_t *excused = json_object();
	size_t kept = 0;
	int rc = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		struct outage outage = ranking->outages[i];
		bool inside = !outage.merged && outage.start <= until &&
			      (outage.end > since || outage.start >= since);

		if (inside && listed)
			rc |= json_array_append_new(listed, outage_to_json(&outage));
		if (inside && !outage.excused[0]) {
			ranking->outages[kept++] = outage;
			continue;
		}
		if (inside)
			rc |= json_object_set_new(
				excused, outage.excused,
				json_integer(json_get_int(excused, outage.excused, 0) + 1));
		json_decref(outage.json);
	}
	ranking->count = kept;
	return json_unless_failed(excused, rc);
}

static struct key by_cable(const struct outage *outage)
{
	return (struct key){"cable", outage->cable};
}

static int blame_moved_cable(const struct step *step, struct run run)
{
	const struct outage *first = run.first;
	bool moved = false;

	for (const struct outage *each = first; each <= run.last; each++)
		moved |=
			(each->node != first->node || !text_equal(each->subject, first->subject)) &&
			(!each->serial[0] || !text_equal(each->serial, first->serial));
	for (struct outage *each = run.first; each <= run.last; each++)
		each->cable_to_blame = moved;
	return 0;
}

static struct key by_slot(const struct outage *outage)
{
	return (struct key){outage->node,
			    outage->of_node ? "" : json_get_text(outage->json, "slot")};
}

static struct key by_switch_port(const struct outage *outage)
{
	return (struct key){far_end(outage, "port"),
			    outage->link && far_end(outage, "port")[0] ? switch_of(outage) : ""};
}

/* No node's name has a space, so these scopes are never taken for one. */
static struct key by_offender(const struct outage *outage)
{
	if (outage->cable_to_blame)
		return (struct key){"a cable", outage->cable};
	if (outage->serial[0])
		return (struct key){"a card", outage->serial};
	return by_slot(outage).name[0] ? by_slot(outage)
				       : (struct key){outage->node, outage->subject};
}

static int add_offender(const struct step *step, struct run run)
{
	const struct outage *last = run.last;
	const char *part = last->of_node	  ? "node"
			   : last->cable_to_blame ? "cable"
						  : json_get_text(last->json, "part");
	json_t *row =
		json_with(ranking_row(run, step->since, step->until), "part", json_text(part));

	return json_array_append_new(
		step->rows,
		json_with(row, "serial",
			  json_text(last->cable_to_blame ? last->cable : last->serial)));
}

static int add_place(const struct step *step, struct run run)
{
	const struct outage *last = run.last;
	bool slot = step->key_of == by_slot;
	json_t *row = ranking_row(run, step->since, step->until);
	char name[256];

	if (row && json_array_size(json_object_get(row, "serials")) < 2 &&
	    (slot || json_array_size(json_object_get(row, "cables")) < 2)) {
		json_decref(row);
		return 0;
	}
	if (slot)
		TEXT_SET(name, last->key.name);
	else
		TEXT_FORMAT(name, "%s port %s",
			    far_end(last, far_end(last, "switch")[0] ? "switch" : "id"),
			    far_end(last, "port"));
	row = json_with(row, "place", json_string(slot ? "slot" : "switch_port"));
	return json_array_append_new(step->rows, json_with(row, "name", json_text(name)));
}

json_t *ranking_finish(struct ranking *ranking, int64_t since, int64_t until, json_t *listed)
{
	json_t *offenders = json_array(), *places = json_array(), *excused;
	const struct step steps[] = {
		{by_cable, blame_moved_cable},
		{by_offender, add_offender, since, until, offenders},
		{by_slot, add_place, since, until, places},
		{by_switch_port, add_place, since, until, places},
	};
	/* A burst can straddle the start of the window, so these see every outage. */
	int rc = take_step(ranking, &(struct step){by_switch, excuse_bursts});

	rc |= take_step(ranking, &(struct step){by_rail, excuse_bursts});
	rc |= take_step(ranking, &(struct step){by_node_of_gpu, merge_gpus});
	excused = keep_counted(ranking, since, until, listed);
	for (size_t i = 0; i < COUNT(steps); i++)
		rc |= take_step(ranking, &steps[i]);
	return json_unless_failed(json_pack("{s:o, s:o, s:o}", "offenders",
					    json_sorted(offenders, ranking_compare_rows), "places",
					    json_sorted(places, ranking_compare_rows), "excused",
					    excused),
				  rc);
}
