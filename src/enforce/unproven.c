#include "enforce/unproven.h"

#include <string.h>

#include "base/text.h"
#include "enforce/cause.h"
#include "model/topology.h"

/* Whatever a switch can cause, other than the loss of a mount, a cable can cause too. */
bool cause_is_link(const char *cause)
{
	return cause_is(cause, CODE_FROM_SWITCH) && !cause_is(cause, CODE_OF_MOUNT);
}

static bool add(struct unproven *unproven, const char *subject, const char *group)
{
	struct unproven_link *link = unproven->links;

	for (; link < unproven->links + unproven->count; link++)
		if (text_equal(link->subject, subject))
			return false;
	if (!subject[0] || unproven->count == MOST_UNPROVEN)
		return false;
	TEXT_SET(link->subject, subject);
	TEXT_SET(link->group, group);
	unproven->count++;
	return true;
}

bool unproven_add_findings(struct unproven *unproven, const struct findings *findings)
{
	bool added = false;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (finding->severity == SEVERITY_CRITICAL && cause_is_link(finding->code->name))
			added |= add(unproven, finding->subject, finding->group);
	}
	return added;
}

bool unproven_add_cause(struct unproven *unproven, const char *cause)
{
	const char *rest = cause + strcspn(cause, " ");
	char subject[SUBJECT_SIZE];

	rest += *rest == ' ';
	TEXT_FORMAT(subject, "%.*s", (int)strcspn(rest, " "), rest);
	return cause_is_link(cause) && add(unproven, subject, "");
}

static bool covers(const struct unproven_link *link, const struct snapshot *snapshot,
		   const char *port, const char *group)
{
	bool is_port = strchr(link->subject, ':');

	if (!is_port)
		return text_equal(link->subject, group);
	if (snapshot_port(snapshot, link->subject, NULL))
		return text_equal(link->subject, port);
	return group[0] && (!link->group[0] || text_equal(link->group, group));
}

bool unproven_includes(const struct unproven *unproven, const struct snapshot *snapshot,
		       const char *port, const char *group)
{
	for (size_t i = 0; i < unproven->count; i++)
		if (covers(&unproven->links[i], snapshot, port, group))
			return true;
	return false;
}

json_t *unproven_to_json(const struct unproven *unproven)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < unproven->count; i++)
		rc |= json_array_append_new(list, json_pack("{s:o, s:o}", "subject",
							    json_text(unproven->links[i].subject),
							    "group",
							    json_text(unproven->links[i].group)));
	return json_unless_failed(list, rc);
}

void unproven_from_json(struct unproven *unproven, const json_t *json)
{
	unproven->count = 0;
	for (size_t i = 0; i < json_array_size(json); i++)
		add(unproven, json_get_text(json_array_get(json, i), "subject"),
		    json_get_text(json_array_get(json, i), "group"));
}
