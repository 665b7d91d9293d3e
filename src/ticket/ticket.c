/*
 * Chooses the parts of a ticket, and gives each its findings and repairs. A serial number chooses
 * its part alone. A place chooses the part that is there, and each earlier one that had a finding,
 * so that a new part is never charged with the faults of the old one.
 */
#include "ticket/ticket.h"

#include "model/history.h"
#include "model/serial.h"
#include "ticket/members.h"
#include "ticket/owners.h"
#include "ticket/parts.h"
#include "ticket/subject.h"

struct draft {
	const struct ticket_request *request;
	json_t *parts; /* all that are known */
};

static json_t *machine_of(const struct ticket_request *request)
{
	json_t *machine = members_pick(json_object_get(request->history, "machine"),
				       TEXTS("hostname", "vendor", "product", "serial", "uuid",
					     "bios", "kernel", "stack"));
	int rc = members_copy(machine, request->now,
			      TEXTS("hostname=node", "product", "kernel", "stack")) |
		 members_copy(machine, json_object_get(request->now, "host"),
			      TEXTS("vendor", "serial", "bios"));

	if (!serial_is_real(json_get_text(machine, "serial")))
		rc |= json_object_set_new(machine, "serial", json_null());
	return json_unless_failed(machine, rc);
}

static bool is_open(const json_t *fault)
{
	return json_is_true(json_object_get(fault, "open"));
}

/* A note, such as that a port is lent, is of no use to a vendor unless the kernel logged it. */
static bool is_wanted(const json_t *fault, int64_t since)
{
	if (member_is(fault, "severity", "info") &&
	    !json_array_size(json_object_get(fault, "kernel_lines")))
		return false;
	return is_open(fault) ||
	       json_get_time(fault, "end", json_get_time(fault, "since", 0)) >= since;
}

/* With a subject, whether it had any fault; without, whether it is suspected of a recent one. */
static bool has_fault(const struct ticket_request *request, const json_t *part)
{
	int64_t since =
		request->since || request->subject ? request->since : request->wall - TICKET_RECENT;
	const json_t *fault;

	FOR_EACH_ITEM (request->faults, fault)
		if (part_owns(part, fault) && is_wanted(fault, since) &&
		    (request->subject ||
		     (!member_is(fault, "severity", "info") && part_is_suspect(part, fault))))
			return true;
	return false;
}

/* The subject may also be a finding's, such as a group or a partition. */
static bool has_fault_about(const struct ticket_request *request, const json_t *part)
{
	const json_t *fault;

	FOR_EACH_ITEM (request->faults, fault)
		if (member_is(fault, "subject", request->subject) && part_owns(part, fault) &&
		    part_is_suspect(part, fault))
			return true;
	return false;
}

static bool is_chosen(const struct ticket_request *request, const json_t *part)
{
	enum naming naming;

	if (!request->subject)
		return has_fault(request, part);
	naming = subject_names(request->subject, part);
	return naming == NAMES_PART ||
	       (naming == NAMES_PLACE &&
		(!member_is_known(part, "removed") || has_fault(request, part)));
}

/* A repair that was tried for several findings at once is listed once. They are kept by time. */
static int add_repair(json_t *repairs, json_t *repair, int64_t since)
{
	int64_t time = json_get_time(repair, "time", 0);
	size_t at = json_array_size(repairs);

	if (!repair)
		return -1;
	for (; at && json_get_time(json_array_get(repairs, at - 1), "time", 0) >= time; at--)
		if (json_equal(json_array_get(repairs, at - 1), repair))
			return 0;
	return time < since ? 0 : json_array_insert(repairs, at, repair);
}

static bool is_other_half(const json_t *a, const json_t *b)
{
	return ((part_is(a, "cable") && part_is(b, "adapter")) ||
		(part_is(a, "adapter") && part_is(b, "cable"))) &&
	       parts_share_slot(a, b);
}

/* These come from the record of parts, which outlasts the journal's events. */
static int add_swaps(const struct draft *draft, const json_t *part, json_t *repairs)
{
	const json_t *other;
	int rc = 0;

	FOR_EACH_ITEM (draft->parts, other) {
		int64_t time = json_get_time(other, "first_seen", 0);
		char message[512];
		json_t *repair;

		if (!member_is_known(other, "previous_serial") || !part_was_there(part, time) ||
		    !(parts_share_place(part, other) || is_other_half(part, other)))
			continue;
		TEXT_FORMAT(message, "the %s with serial %s was replaced by one with serial %s",
			    part_is(other, "gpu") ? "GPU" : json_get_text(other, "part"),
			    json_get_text(other, "previous_serial"),
			    json_get_text(other, "serial"));
		repair = json_pack("{s:o, s:s, s:o}", "time", json_time(time), "kind",
				   EVENT_PART_REPLACED, "message", json_text(message));
		rc |= add_repair(repairs, repair, draft->request->since);
		json_decref(repair);
	}
	return rc;
}

static int add_faults(const struct draft *draft, const json_t *part, json_t *findings,
		      json_t *repairs)
{
	json_t *fault, *repair;
	int rc = 0;

	FOR_EACH_ITEM (draft->request->faults, fault) {
		if (!part_owns(part, fault) || !is_wanted(fault, draft->request->since))
			continue;
		rc |= json_array_append_new(
			findings,
			members_pick(fault, TEXTS("code", "severity", "subject", "message", "xid",
						  "repair", "since", "open", "end", "why", "by",
						  "serial", "cable", "far_end", "kernel_lines")));
		FOR_EACH_ITEM (json_object_get(fault, "repairs"), repair)
			if (part_was_there(part, json_get_time(repair, "time", 0)))
				rc |= add_repair(repairs, repair, draft->request->since);
	}
	return rc;
}

/* The adapter of a cable or the cables of an adapter, as they were when the part was last there. */
static json_t *other_halves(const struct draft *draft, const json_t *part)
{
	int64_t time = json_get_time(part, "removed", INT64_MAX) - 1;
	json_t *list = json_array(), *other;
	int rc = 0;

	FOR_EACH_ITEM (draft->parts, other) {
		const json_t *listed;

		if (!is_other_half(part, other) || !part_was_there(other, time))
			continue;
		/* Parts that only a fault names have no dates, and come last. */
		FOR_EACH_ITEM (list, listed)
			if (parts_share_place(listed, other))
				break;
		rc |= listed ? 0 : json_array_append(list, other);
	}
	return json_unless_failed(list, rc);
}

static json_t *section_of(const struct draft *draft, json_t *part)
{
	json_t *findings = json_array(), *repairs = json_array();
	int rc = add_faults(draft, part, findings, repairs) | add_swaps(draft, part, repairs);
	json_t *section = json_with(json_copy(part), "connected", other_halves(draft, part));

	section = json_with(json_with(section, "findings", findings), "repairs", repairs);
	return json_unless_failed(section, rc);
}

static json_t *sections_of(const struct draft *draft,
			   bool (*chooses)(const struct ticket_request *, const json_t *))
{
	json_t *sections = json_array(), *part;
	int rc = 0;

	FOR_EACH_ITEM (draft->parts, part)
		if (chooses(draft->request, part))
			rc |= json_array_append_new(sections, section_of(draft, part));
	return json_unless_failed(sections, rc);
}

static json_t *list_parts(const struct ticket_request *request, const json_t *machine)
{
	json_t *parts = parts_list(json_object_get(request->history, "parts"), request->now);
	json_t *whole = parts_add(parts, "machine", "host");
	int rc = members_copy(whole, machine, TEXTS("serial", "model=product"));
	const json_t *fault;

	FOR_EACH_ITEM (request->faults, fault)
		rc |= parts_add_owners(parts, fault);
	return json_unless_failed(parts, rc);
}

static json_t *time_or_null(int64_t wall)
{
	return wall ? json_time(wall) : json_null();
}

json_t *ticket_create(const struct ticket_request *request, struct error *err)
{
	json_t *machine = machine_of(request), *ticket = NULL;
	struct draft draft = {request, list_parts(request, machine)};
	json_t *sections = draft.parts ? sections_of(&draft, is_chosen) : NULL;

	if (sections && request->subject && !json_array_size(sections)) {
		json_decref(sections);
		sections = sections_of(&draft, has_fault_about);
	}
	if (sections && request->subject && !json_array_size(sections))
		subject_refuse(request->subject, draft.parts, err);
	else if (!(ticket = json_pack("{s:i, s:o, s:o, s:o, s:o, s:b, s:O, s:O}", "version", 1,
				      "node", json_text(json_get_text(machine, "hostname")), "time",
				      json_time(request->wall), "since",
				      time_or_null(request->since), "journal_starts",
				      time_or_null(request->journal_starts), "from_agent",
				      request->now != NULL, "machine", machine, "parts", sections)))
		error_no_memory(err);
	json_decref(sections);
	json_decref(draft.parts);
	json_decref(machine);
	return ticket;
}
