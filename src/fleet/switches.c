#include "fleet/switches.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/tree.h"

enum { MOST_PER_NODE = 64 };

struct loss {
	const char *node;
	int64_t time;
	const char *code;
	char subject[SUBJECT_SIZE], rail[SUBJECT_SIZE];
	char switch_id[NAME_SIZE], switch_name[NAME_SIZE]; /* empty if the far end is not known */
};

/* The port whose link was lost, or "" if the finding is about something else. */
static const char *rail_lost(const struct finding *finding)
{
	if (!(finding->code->flags & CODE_LINK_LOST))
		return "";
	return finding->code->flags & CODE_OF_GROUP ? finding->device : finding->subject;
}

int losses_add(struct losses *losses, const char *node, const json_t *findings, int64_t offset)
{
	for (size_t i = 0; i < json_array_size(findings) && i < MOST_PER_NODE; i++) {
		struct finding finding;
		const struct far_end *far = &finding.far_end;
		struct loss *loss;

		if (finding_from_json(&finding, json_array_get(findings, i)) < 0 ||
		    finding.severity == SEVERITY_INFO || !finding.since || !rail_lost(&finding)[0])
			continue;
		if (!(loss = ARRAY_PUSH(losses->items, losses->count)))
			return -1;
		loss->node = node;
		loss->time = finding.since - offset;
		loss->code = finding.code->name;
		TEXT_SET(loss->subject, finding.subject);
		TEXT_SET(loss->rail, rail_lost(&finding));
		TEXT_SET(loss->switch_id, far->id[0] ? far->id : far->name);
		TEXT_SET(loss->switch_name, far->name[0] ? far->name : far->id);
	}
	return 0;
}

/*
 * Two links are on the same switch if their far ends say so. Where far ends are unknown, links of
 * the same rail are assumed to be.
 */
static int compare_switches(const struct loss *a, const struct loss *b)
{
	int order = strcmp(a->switch_id, b->switch_id);

	return order || a->switch_id[0] ? order : text_compare_natural(a->rail, b->rail);
}

static int compare_losses(const void *a, const void *b)
{
	const struct loss *first = a, *second = b;
	int order = compare_switches(first, second);

	return order ? order : (first->time > second->time) - (first->time < second->time);
}

static json_t *names_to_json(const struct strlist *names)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < names->count; i++)
		rc |= json_array_append_new(list, json_text(names->items[i]));
	return json_unless_failed(list, rc);
}

static json_t *findings_between(const struct loss *first, const struct loss *last)
{
	json_t *list = json_array();
	int rc = 0;

	for (const struct loss *loss = first; loss <= last; loss++)
		rc |= json_array_append_new(
			list, json_pack("{s:o, s:s, s:o}", "node", json_text(loss->node), "code",
					loss->code, "subject", json_text(loss->subject)));
	return json_unless_failed(list, rc);
}

static json_t *describe(const struct loss *first, const struct loss *last,
			const struct strlist *nodes, const struct strlist *rails)
{
	int64_t seconds = (last->time - first->time) / SECOND + 1;
	json_t *names = names_to_json(nodes), *hostlist = names_fold(names);
	char message[256], action[256];

	TEXT_FORMAT(message, "%zu nodes lost %s within %s", nodes->count,
		    rails->count == 1 ? first->rail : "their links to one switch",
		    units_format_duration(seconds * SECOND).text);
	TEXT_FORMAT(action, "Check %s%s and its power before these nodes or their cables.",
		    first->switch_name[0] ? "the switch " : "the switch of that rail",
		    first->switch_name);
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "switch",
			 json_text(first->switch_name), "rails", names_to_json(rails), "nodes",
			 names, "hostlist", hostlist, "since", json_time(first->time), "message",
			 json_text(message), "action", json_text(action), "findings",
			 findings_between(first, last));
}

/* Returns 1 if the losses from `first` to `last` are on enough nodes, and so were added. */
static int add_suspect(json_t *suspects, const struct loss *first, const struct loss *last)
{
	struct strlist nodes = {0}, rails = {0};
	int rc = 0;

	for (const struct loss *loss = first; loss <= last; loss++)
		rc |= strlist_add(&nodes, loss->node) | strlist_add(&rails, loss->rail);
	strlist_sort(&nodes);
	strlist_sort(&rails);
	if (rc == 0 && nodes.count >= SWITCH_LEAST_NODES)
		rc = json_array_append_new(suspects, describe(first, last, &nodes, &rails)) ? -1
											    : 1;
	strlist_free(&nodes);
	strlist_free(&rails);
	return rc;
}

json_t *losses_suspects(struct losses *losses)
{
	json_t *suspects = json_array();
	int rc = 0;

	ARRAY_SORT(losses->items, losses->count, compare_losses);
	for (size_t from = 0, to; rc >= 0 && from < losses->count; from = rc ? to : from + 1) {
		const struct loss *first = &losses->items[from];

		for (to = from + 1; to < losses->count; to++)
			if (compare_switches(first, &losses->items[to]) != 0 ||
			    losses->items[to].time - first->time > SWITCH_WINDOW)
				break;
		rc = add_suspect(suspects, first, &losses->items[to - 1]);
	}
	return json_unless_failed(suspects, rc < 0);
}

void losses_free(struct losses *losses)
{
	free(losses->items);
	*losses = (struct losses){0};
}
