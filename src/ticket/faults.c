#include "ticket/faults.h"

#include <string.h>

#include "model/history.h"
#include "ticket/members.h"

/* Only these members of a finding are taken, so that nothing about a job gets into a ticket. */
static const char *const what_happened[] = {"code", "severity", "subject", "message",
					    "xid",  "repair",	"affects", NULL};
static const char *const which_part[] = {"pci",	  "device",  "serial", "uuid",
					 "cable", "far_end", NULL};

struct key {
	char text[NAME_SIZE + SUBJECT_SIZE];
};

static struct key key_of(const json_t *finding)
{
	struct key key;

	TEXT_FORMAT(key.text, "%s %s", json_get_text(finding, "code"),
		    json_get_text(finding, "subject"));
	return key;
}

static int start(struct faults *faults)
{
	if (!faults->list)
		*faults = (struct faults){json_array(), json_object()};
	return faults->list && faults->open ? 0 : -1;
}

/*
 * A finding from the kernel's log has the line as `observed`, and quotes it in its message. The
 * host's findings quote the counts of ext4 and EDAC in the same way.
 */
static bool quotes_kernel(const json_t *finding)
{
	const char *message = json_get_text(finding, "message");
	const char *line = json_get_text(finding, "observed");
	char start[64];

	TEXT_FORMAT(start, ": %s", line);
	if (name_index(TEXTS("disk_errors", "memory_errors", "kernel_lockup"),
		       json_get_text(finding, "code")) >= 0)
		return strstr(message, start) && !text_starts(line, "ext4's count") &&
		       !text_starts(line, "EDAC counts");
	return !member_is(finding, "code", "reported") && strstr(message, "; the kernel logged \"");
}

static int add_line(json_t *fault, const json_t *finding)
{
	const char *line = json_get_text(finding, "observed");

	if (!line[0] || !quotes_kernel(finding) || member_lists(fault, "kernel_lines", line))
		return 0;
	return json_array_append_new(json_object_get(fault, "kernel_lines"), json_text(line));
}

static int severity_of(const json_t *finding)
{
	return name_index(severity_names, json_get_text(finding, "severity"));
}

static json_t *create(struct faults *faults, const json_t *finding)
{
	json_t *fault = members_pick(finding, TEXTS("since=time", "since"));

	fault = json_with(fault, "kernel_lines", json_array());
	fault = json_with(fault, "repairs", json_array());
	if (json_array_append_new(faults->list, fault) < 0 ||
	    members_copy(fault, NULL, TEXTS("end", "why", "by")) < 0 ||
	    members_copy(fault, finding, which_part) < 0 ||
	    json_object_set(faults->open, key_of(finding).text, fault) < 0)
		return NULL;
	return fault;
}

/* A fault keeps its worst severity, and stays with the part that it was first seen on. */
static json_t *note(struct faults *faults, const json_t *finding)
{
	json_t *fault = json_object_get(faults->open, key_of(finding).text);

	if (!fault && !(fault = create(faults, finding)))
		return NULL;
	if (severity_of(finding) >= severity_of(fault) &&
	    members_copy(fault, finding, what_happened) < 0)
		return NULL;
	return add_line(fault, finding) < 0 ? NULL : fault;
}

static int end(struct faults *faults, json_t *fault, const json_t *cause, const char *time)
{
	json_object_del(faults->open, key_of(fault).text);
	return members_copy(fault, cause, TEXTS(time, "why", "by"));
}

static int add_repair(json_t *fault, const json_t *event)
{
	return json_array_append_new(json_object_get(fault, "repairs"),
				     members_pick(event, TEXTS("time", "kind", "message")));
}

static int add_old_finding(struct faults *faults, const json_t *outage, json_t *summary,
			   int64_t before)
{
	json_t *finding = json_with(json_copy(summary), "severity", json_string("critical"));
	json_t *fault = NULL, *repair;
	int rc = members_copy(finding, outage,
			      TEXTS("pci=slot", "device", "serial", "cable", "far_end"));

	if (rc == 0)
		fault = note(faults, finding);
	json_decref(finding);
	if (!fault)
		return -1;
	FOR_EACH_ITEM (json_object_get(outage, "repairs"), repair)
		if (json_get_time(repair, "time", before) < before &&
		    !member_is(repair, "kind", EVENT_PART_REPLACED))
			rc |= add_repair(fault, repair);
	if (json_get_time(outage, "end", before) < before)
		rc |= end(faults, fault, outage, "end");
	return rc;
}

int faults_add_outages(struct faults *faults, const json_t *outages, int64_t journal_starts)
{
	int64_t before = journal_starts ? journal_starts : INT64_MAX;
	json_t *outage, *summary;
	int rc = start(faults);

	FOR_EACH_ITEM (outages, outage)
		FOR_EACH_ITEM (json_object_get(outage, "findings"), summary)
			if (rc == 0 && json_get_time(summary, "time", before) < before)
				rc = add_old_finding(faults, outage, summary, before);
	return rc;
}

/* The first release's clear_requested names its code only in its message. */
static bool is_cleared_by(const json_t *fault, const json_t *request)
{
	const char *subject = json_get_text(request, "subject");
	const char *message = json_get_text(request, "message");

	if (!member_is_known(request, "code"))
		return text_ends(message, json_get_text(fault, "code")) ||
		       text_ends(message, key_of(fault).text);
	return members_agree(request, "code", fault, "code") &&
	       (!subject[0] || member_is(fault, "subject", subject) ||
		member_is(fault, "device", subject) || member_is(fault, "pci", subject));
}

static int add_repair_to_open(struct faults *faults, const json_t *event)
{
	const char *key;
	json_t *fault;
	int rc = 0;

	json_object_foreach (faults->open, key, fault)
		if (!member_is(event, "kind", EVENT_CLEAR_REQUESTED) || is_cleared_by(fault, event))
			rc |= add_repair(fault, event);
	return rc;
}

static bool is_cured_by(const json_t *fault, const json_t *replaced)
{
	if (member_is(replaced, "part", "cable"))
		return members_agree(fault, "cable", replaced, "previous_serial") &&
		       member_is(replaced, "subject", finding_culprit(fault).text);
	return members_agree(fault, "pci", replaced, "pci") ||
	       members_agree(fault, "serial", replaced, "previous_serial");
}

/* Earlier faults of the part ended before its last began, and so without the new part. */
static int credit_new_part(struct faults *faults, const json_t *replaced)
{
	int64_t last_began = 0;
	int rc = 0;

	for (size_t i = json_array_size(faults->list); i--;) {
		json_t *fault = json_array_get(faults->list, i);

		if (!is_cured_by(fault, replaced))
			continue;
		if (began_with_new_cable(json_get_text(fault, "code"),
					 json_get_time(fault, "since", 0), replaced)) {
			rc |= members_copy(fault, replaced, TEXTS("cable=serial"));
			continue;
		}
		if (json_get_time(fault, "end", INT64_MAX) < last_began)
			break;
		last_began = last_began ? last_began : json_get_time(fault, "since", 0);
		if (ended_for_new_part(fault, replaced))
			rc |= json_object_set_new(fault, "why", json_string(WHY_NEW_PART));
	}
	return rc;
}

int faults_add_event(struct faults *faults, const json_t *event)
{
	const char *kind = json_get_text(event, "kind");
	json_t *fault;

	if (start(faults) < 0)
		return -1;
	if (member_is_known(event, "job"))
		return 0;
	if (name_index(TEXTS(EVENT_NODE_REBOOTED, EVENT_CLEAR_REQUESTED, "maintenance_started",
			     "return_check_passed", "return_check_failed"),
		       kind) >= 0)
		return add_repair_to_open(faults, event);
	if (text_equal(kind, EVENT_PART_REPLACED))
		return credit_new_part(faults, event);
	if (text_equal(kind, EVENT_FINDING_RAISED))
		return note(faults, event) ? 0 : -1;
	if (!text_equal(kind, EVENT_FINDING_CLEARED))
		return 0;
	return (fault = note(faults, event)) ? end(faults, fault, event, "end=time") : -1;
}

int faults_finish(struct faults *faults, const json_t *open_findings)
{
	json_t *finding, *fault;
	int rc = start(faults);

	FOR_EACH_ITEM (faults->list, fault)
		rc |= json_object_set_new(fault, "open", json_false());
	FOR_EACH_ITEM (open_findings, finding)
		rc |= json_object_set_new(note(faults, finding), "open", json_true());
	return rc;
}

void faults_free(struct faults *faults)
{
	json_decref(faults->list);
	json_decref(faults->open);
	*faults = (struct faults){0};
}
