/*
 * A fault belongs to a part if it is about the part's place, and the part is the one that was
 * there. Serial numbers decide that if both have one. Otherwise the time of the fault does.
 *
 * A port's cable and its adapter share their faults, since a fault alone seldom shows which of
 * the two has failed. What is about no part, such as a lockup, belongs to the machine.
 */
#include "ticket/owners.h"

#include <stdlib.h>
#include <string.h>

#include "model/history.h"
#include "ticket/members.h"
#include "ticket/parts.h"

/* A journal's faults can name no more parts than this. */
enum { MOST_PARTS = 8192 };

static unsigned flags_of(const json_t *fault)
{
	const struct code *code = code_find(json_get_text(fault, "code"));

	return code ? code->flags : 0;
}

static bool is_of_port(const json_t *fault)
{
	const char *device = json_get_text(fault, "device");
	struct subject_text culprit = finding_culprit(fault);

	return device[0] && text_starts(culprit.text, device) &&
	       culprit.text[strlen(device)] == ':';
}

/* A `port_count` with several bad ports names them only in its message. */
static bool lists_port(const json_t *fault, const char *name, const char *after)
{
	char text[SUBJECT_SIZE + 4];

	if (!member_is(fault, "code", code_port_count.name))
		return false;
	TEXT_FORMAT(text, "; %s%s", name, after);
	return strstr(json_get_text(fault, "message"), text);
}

static const char *kind_of(const json_t *fault)
{
	if (member_is_known(fault, "uuid") ||
	    (flags_of(fault) & CODE_OF_GPU && member_is_known(fault, "pci")))
		return "gpu";
	if (member_is_known(fault, "device"))
		return is_of_port(fault) ? "cable" : "adapter";
	if (member_is(fault, "code", "disk_errors"))
		return "disk";
	if (member_is(fault, "code", "memory_errors") && !member_is(fault, "subject", "host"))
		return "dimm";
	return member_is_known(fault, "pci") ? "bridge" : "machine";
}

static bool is_in_slot(const json_t *part, const json_t *fault)
{
	if (member_is_known(part, "slot") && member_is_known(fault, "pci"))
		return members_agree(part, "slot", fault, "pci");
	return members_agree(part, "device", fault, "device");
}

static bool is_at_place(const json_t *part, const json_t *fault)
{
	const char *subject = json_get_text(part, "subject"), *number = strrchr(subject, ':');

	if (part_is(part, "cable"))
		return lists_port(fault, subject, " ") ||
		       (is_in_slot(part, fault) && number &&
			(!is_of_port(fault) || text_ends(finding_culprit(fault).text, number)));
	if (part_is(part, "adapter"))
		return is_in_slot(part, fault) || lists_port(fault, subject, ":");
	if (part_is(part, "gpu"))
		return is_in_slot(part, fault) ||
		       (member_lists(fault, "affects", subject) && flags_of(fault) & CODE_OF_GPU);
	if (part_is(part, "bridge"))
		return is_in_slot(part, fault);
	if (!part_is(part, kind_of(fault)))
		return false;
	return part_is(part, "machine") || member_is(fault, "subject", subject) ||
	       members_agree(part, "serial", fault, "serial") ||
	       member_lists(part, "namespaces", json_get_text(fault, "subject"));
}

static bool is_listed(const json_t *fault)
{
	return flags_of(fault) & (CODE_OF_GROUP | CODE_OF_GPU) &&
	       json_array_size(json_object_get(fault, "affects"));
}

bool part_owns(const json_t *part, const json_t *fault)
{
	const char *serial = part_is(part, "cable") ? "cable" : "serial";
	int64_t since;

	if (!is_at_place(part, fault) ||
	    (part_is(part, "machine") && is_listed(fault) && flags_of(fault) & CODE_OF_GPU))
		return false;
	if (member_is_known(part, "serial") && member_is_known(fault, serial))
		return members_agree(part, "serial", fault, serial);
	since = json_get_time(fault, "since", 0);
	return since != json_get_time(part, "removed", -1) && part_was_there(part, since);
}

bool part_is_suspect(const json_t *part, const json_t *fault)
{
	bool of_ports = is_of_port(fault) || flags_of(fault) & CODE_OF_GROUP;

	if (part_is(part, "cable") || part_is(part, "adapter"))
		return part_is(part, "cable") == of_ports;
	return !part_is(part, "machine") || !is_listed(fault);
}

static bool has_owner(const json_t *parts, const json_t *fault, const char *kind)
{
	const json_t *part;

	FOR_EACH_ITEM (parts, part)
		if ((!kind || part_is(part, kind)) && part_owns(part, fault))
			return true;
	return json_array_size(parts) >= MOST_PARTS;
}

static int add_cable(json_t *parts, const json_t *fault)
{
	struct subject_text port = finding_culprit(fault);
	json_t *part = parts_add(parts, "cable", port.text);

	return members_copy(part, fault, TEXTS("slot=pci", "device", "serial=cable", "far_end")) |
	       json_object_set_new(part, "port",
				   json_integer(strtol(strrchr(port.text, ':') + 1, NULL, 10)));
}

static int add_card(json_t *parts, const json_t *fault, const char *kind, const char *name)
{
	json_t *part = parts_add(parts, kind, json_get_text(fault, name));

	return members_copy(part, fault, TEXTS("slot=pci", "serial")) |
	       (text_equal(kind, "gpu") ? members_copy(part, fault, TEXTS("uuid")) : 0) |
	       (text_equal(kind, "adapter") ? members_copy(part, fault, TEXTS("device")) : 0);
}

/* Without NVML, a GPU that has left the bus is known only as what its fault affects. */
static int add_vanished_gpus(json_t *parts, const json_t *fault)
{
	json_t *address, *part;
	int rc = 0;

	FOR_EACH_ITEM (json_object_get(fault, "affects"), address) {
		const char *text = json_string_value(address);

		FOR_EACH_ITEM (parts, part)
			if (text && member_is(part, "slot", text))
				break;
		if (!part && text && strchr(text, ':') && json_array_size(parts) < MOST_PARTS)
			rc |= json_object_set(parts_add(parts, "gpu", text), "slot", address);
	}
	return rc;
}

int parts_add_owners(json_t *parts, const json_t *fault)
{
	const char *kind = kind_of(fault);

	if (text_equal(kind, "cable") && !has_owner(parts, fault, kind) &&
	    add_cable(parts, fault) < 0)
		return -1;
	if (text_equal(kind, "cable") || text_equal(kind, "adapter"))
		return has_owner(parts, fault, "adapter")
			       ? 0
			       : add_card(parts, fault, "adapter", "device");
	if (text_equal(kind, "machine"))
		return flags_of(fault) & CODE_OF_GPU ? add_vanished_gpus(parts, fault) : 0;
	if (has_owner(parts, fault, NULL))
		return 0;
	return add_card(parts, fault, kind, member_is_known(fault, "pci") ? "pci" : "subject");
}
