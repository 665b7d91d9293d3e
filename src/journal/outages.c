/*
 * An outage is a time in which one part has a critical finding. It starts with the first such
 * finding, takes in every other that is about the same part, and ends when the last has cleared.
 *
 * - Findings are about one part if they share a subject, a serial number, a PCI address or a
 * device. But two links of one card have a cable each, and so are two parts.
 * - An outage goes on if one finding gives way to another in the same judgement. It also goes on if
 *   a counter tells of the same drops a moment after the link has returned.
 *   So it does if a reboot has cleared it, and the part fails again in that boot.
 * - It is excused if it starts in maintenance or with a new spec, if it is over within a boot's
 *   grace, or if several links are lost together and nothing else is wrong with the part.
 * - When the record is full, the subject with most outages loses its oldest, so that one bad link
 *   does not push out the history of the others.
 *
 * The record is made from events alone. So the same code serves the running agent, a journal of an
 * older release, and the events that such a release added after a rollback.
 */
#include "journal/outages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "journal/outage.h"
#include "journal/outage_list.h"

#define TOGETHER "together"
#define BOOT "boot"
/* How much later than a link's state its counters may be read. */
#define COUNTERS_LAG MINUTE

enum { VERSION = 1 };

json_t *outages_adopt(json_t *stored)
{
	json_t *record = stored;

	if (!json_is_array(json_object_get(stored, "outages"))) {
		json_decref(stored);
		record = json_pack("{s:i, s:n, s:i, s:[]}", "version", VERSION, "since", "dropped",
				   0, "outages");
	}
	return json_unless_failed(record, outage_list_index(record));
}

int64_t outages_seen_until(const json_t *record)
{
	return json_get_int(record, "seen_until", 0);
}

static json_t *holder_of(const json_t *record, const json_t *finding)
{
	const json_t *list = outage_list_recent(record);

	for (size_t i = json_array_size(list); i--;)
		if (outage_holds(json_array_get(list, i), finding))
			return json_array_get(list, i);
	return NULL;
}

static bool goes_on(const json_t *outage, const json_t *finding, int64_t time)
{
	unsigned counted = CODE_LATCHED | CODE_FROM_SWITCH;
	const char *why = json_get_text(outage, "why");
	int64_t gap = outage_is_open(outage) ? 0 : time - json_get_time(outage, "end", 0);

	if (gap == 0)
		return outage_is_open(outage) || !text_equal(why, WHY_NEW_PART);
	if (gap > 0 && text_equal(why, WHY_REBOOT) &&
	    text_equal(json_get_text(finding, "during"), BOOT))
		return true;
	return gap > 0 && gap <= COUNTERS_LAG && (finding_flags(finding) & counted) == counted &&
	       !outage_has_code(outage, json_get_text(finding, "code"));
}

static json_t *outage_to_join(const json_t *record, const json_t *finding, int64_t time)
{
	const json_t *list = outage_list_recent(record);

	for (size_t i = json_array_size(list); i--;) {
		json_t *outage = json_array_get(list, i);

		if (outage_is_about(outage, finding) && goes_on(outage, finding, time))
			return outage;
	}
	return NULL;
}

static int excuse(json_t *outage, const char *why)
{
	if (!why[0] || json_get_text(outage, "excused")[0])
		return 0;
	return json_object_set_new(outage, "excused", json_text(why));
}

static bool is_shared_link(const json_t *outage, int64_t time)
{
	return outage_is_open(outage) && json_is_true(json_object_get(outage, "link")) &&
	       llabs(time - json_get_time(outage, "start", 0)) <= OUTAGES_TOGETHER;
}

/* A finding about a group names a device only if a single port is at fault. */
static bool is_of_several_ports(const json_t *finding)
{
	return finding_flags(finding) & CODE_OF_GROUP && !json_get_text(finding, "device")[0];
}

static int excuse_together(const json_t *record, json_t *outage, int64_t time)
{
	const json_t *list = is_shared_link(outage, time) ? outage_list_recent(record) : NULL;
	int rc = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *other = json_array_get(list, i);

		if (other != outage && is_shared_link(other, time))
			rc |= excuse(other, TOGETHER) | excuse(outage, TOGETHER);
	}
	return rc;
}

static json_t *start_outage(json_t *record, const json_t *finding, int64_t time)
{
	bool planned = time < json_get_int(record, "maintenance_until", 0);
	json_t *outage = outage_create(finding, time);

	if (outage_list_add(record, outage) < 0 ||
	    excuse(outage, planned ? "maintenance" : json_get_text(finding, "during")) < 0)
		return NULL;
	return outage;
}

static int add_finding(json_t *record, const json_t *finding, int64_t time)
{
	json_t *outage = outage_to_join(record, finding, time);
	int rc;

	if (!outage && !(outage = start_outage(record, finding, time)))
		return -1;
	rc = outage_add(outage, finding, time) | excuse_together(record, outage, time);
	if (is_of_several_ports(finding) && is_shared_link(outage, time))
		rc |= excuse(outage, TOGETHER);
	if (!json_is_true(json_object_get(outage, "link")) &&
	    text_equal(json_get_text(outage, "excused"), TOGETHER))
		rc |= json_object_set_new(outage, "excused", json_null());
	return rc < 0 ? -1 : 1;
}

static int apply_finding(json_t *record, const json_t *event, bool raised, int64_t time)
{
	json_t *holder = holder_of(record, event);

	if (raised && text_equal(json_get_text(event, "severity"), "critical"))
		return holder ? 0 : add_finding(record, event, time);
	if (!holder)
		return 0;
	return outage_remove(holder, event, time) < 0 ? -1 : 1;
}

static bool was_meant_for(const json_t *outage, const json_t *event, int64_t time)
{
	const char *kind = json_get_text(event, "kind"), *subject = json_get_text(event, "subject");

	if (text_equal(kind, EVENT_PART_REPLACED))
		return outage_is_in_slot(outage, event) &&
		       (outage_is_open(outage) ||
			time - json_get_time(outage, "end", 0) <= NEW_PART_LAG);
	if (text_equal(kind, EVENT_CLEAR_REQUESTED))
		return outage_is_open(outage) &&
		       outage_has_code(outage, json_get_text(event, "code")) &&
		       (!subject[0] || outage_has_name(outage, subject));
	return outage_is_open(outage);
}

static int credit_new_part(json_t *outage, const json_t *replaced)
{
	bool can_cure = json_is_true(json_object_get(outage, "link")) ||
			!text_equal(json_get_text(replaced, "part"), "cable");

	if (!can_cure || !ended_for_new_part(outage, replaced))
		return 0;
	return json_object_set_new(outage, "why", json_string(WHY_NEW_PART));
}

static bool is_of_new_cable(const json_t *outage, const json_t *replaced)
{
	const json_t *first = json_array_get(json_object_get(outage, "codes"), 0);

	return json_is_string(first) &&
	       began_with_new_cable(json_string_value(first), json_get_time(outage, "start", 0),
				    replaced);
}

/* A new part is a repair of the slot's last outage only. */
static int apply_repair(json_t *record, const json_t *event, int64_t time)
{
	bool once = text_equal(json_get_text(event, "kind"), EVENT_PART_REPLACED);
	const json_t *list = outage_list_recent(record);
	bool repaired = false;
	int changed = 0;

	for (size_t i = json_array_size(list); i-- && !(once && repaired);) {
		json_t *outage = json_array_get(list, i);

		if (!was_meant_for(outage, event, time))
			continue;
		if (is_of_new_cable(outage, event)) {
			if (json_object_set(outage, "cable", json_object_get(event, "serial")) < 0)
				return -1;
			changed = 1;
			continue;
		}
		repaired = true;
		if (outage_add_repair(outage, event) < 0 ||
		    (once && credit_new_part(outage, event) < 0))
			return -1;
		changed = 1;
	}
	return changed;
}

static int apply_kind(json_t *record, const json_t *event, int64_t time)
{
	const char *kind = json_get_text(event, "kind");
	bool raised = text_equal(kind, EVENT_FINDING_RAISED);

	if (raised || text_equal(kind, EVENT_FINDING_CLEARED))
		return apply_finding(record, event, raised, time);
	if (text_starts(kind, "maintenance_") &&
	    json_object_set_new(record, "maintenance_until",
				json_integer(json_get_time(event, "until", 0))) < 0)
		return -1;
	if (name_index(TEXTS(EVENT_NODE_REBOOTED, EVENT_PART_REPLACED, EVENT_CLEAR_REQUESTED,
			     "maintenance_started"),
		       kind) >= 0) {
		int rc = apply_repair(record, event, time);

		if (rc)
			return rc;
	}
	/* Storing it at a start and a stop keeps short what the next start has to read. */
	return text_starts(kind, "maintenance_") || text_starts(kind, "agent_");
}

int outages_apply(json_t *record, const json_t *event)
{
	int64_t time = json_get_time(event, "time", 0);
	int64_t seen = MAX(outages_seen_until(record), time);

	if (json_object_set_new(record, "seen_until", json_integer(seen)) < 0 ||
	    (!json_get_text(record, "since")[0] &&
	     json_object_set_new(record, "since", json_time(time)) < 0))
		return -1;
	outage_list_settle(record, time - NEW_PART_LAG);
	return apply_kind(record, event, time);
}

/* The fault has outlasted the boot. It may still be a switch's. */
static int end_boot_excuse(json_t *record, json_t *outage, const json_t *finding)
{
	int64_t start = json_get_time(outage, "start", 0);
	int rc = json_object_set_new(outage, "excused", json_null());

	rc |= excuse_together(record, outage, start);
	if (is_of_several_ports(finding) && is_shared_link(outage, start))
		rc |= excuse(outage, TOGETHER);
	return rc < 0 ? -1 : 1;
}

static int reconcile_finding(json_t *record, const struct finding *open, bool booting, int64_t wall)
{
	json_t *finding = finding_to_json(open), *holder = holder_of(record, finding);
	int rc = 0;

	if (!finding)
		return -1;
	if (!holder)
		rc = add_finding(record, finding, open->since ? open->since : wall);
	else if (!booting && text_equal(json_get_text(holder, "excused"), BOOT))
		rc = end_boot_excuse(record, holder, finding);
	else if (is_of_several_ports(finding) && is_shared_link(holder, wall) &&
		 !json_get_text(holder, "excused")[0])
		rc = excuse(holder, TOGETHER) < 0 ? -1 : 1;
	json_decref(finding);
	return rc;
}

int outages_reconcile(json_t *record, const struct judgement *judgement, int64_t wall)
{
	const struct findings *open = &judgement->findings;
	const json_t *list = outage_list_recent(record);
	/* A finding may be open only because its source has not been read since a restart. */
	bool booting = judgement->in_boot_grace || judgement->incomplete;
	int changed = 0;

	for (size_t i = 0; changed >= 0 && i < json_array_size(list); i++)
		changed |= outage_keep_only(json_array_get(list, i), open, wall);
	for (size_t i = 0; changed >= 0 && i < open->count; i++)
		if (open->items[i].severity == SEVERITY_CRITICAL)
			changed |= reconcile_finding(record, &open->items[i], booting, wall);
	return changed;
}
