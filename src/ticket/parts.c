/*
 * The history has the last stored values of each part with a serial number. A running agent's
 * values replace those of the part in the same place, unless the serial numbers differ. A failing
 * part shows less than it did, so an unknown value leaves the last known one.
 */
#include "ticket/parts.h"

#include <string.h>

#include "model/finding.h"
#include "ticket/members.h"

/* clang-format off */
static const char *const of_any[] = {
	"slot", "serial", "first_seen", "removed", "previous_serial", "read_at=last_seen", NULL,
};

/* What each kind of part adds. Where the agent's reply has another name, the callers rename it. */
static const struct kind {
	const char *name;
	const char *const *members;
} kinds[] = {
	{"adapter", TEXTS("device", "model", "part_number", "board", "firmware", "driver", "guid",
			  "pcie")},
	{"cable", TEXTS("device", "port", "netdev", "vendor", "part_number", "celsius",
			"rx_milliwatts", "tx_milliwatts", "far_end", "link")},
	{"gpu", TEXTS("model", "part_number", "uuid", "index", "module", "firmware", "inforom",
		      "driver", "ecc_corrected", "ecc_uncorrected", "ecc_corrected_lifetime",
		      "ecc_uncorrected_lifetime", "rows_corrected", "rows_uncorrected",
		      "remap_failed", "remap_pending", "sram_threshold_exceeded", "retired_pages",
		      "pcie_replays", "nvlinks_up", "pcie")},
	{"disk", TEXTS("model", "firmware", "state", "critical_warning", "namespaces")},
	{"dimm", TEXTS("corrected", "uncorrected")},
	{"bridge", TEXTS("pcie")},
	{NULL, TEXTS("model")},
};
/* clang-format on */

static const char *const *members_of(const char *kind)
{
	const struct kind *row = kinds;

	while (row->name && !text_equal(row->name, kind))
		row++;
	return row->members;
}

bool part_is(const json_t *part, const char *kind)
{
	return member_is(part, "part", kind);
}

bool parts_share_slot(const json_t *a, const json_t *b)
{
	const char *key =
		member_is_known(a, "slot") && member_is_known(b, "slot") ? "slot" : "device";

	return members_agree(a, key, b, key);
}

bool parts_share_place(const json_t *a, const json_t *b)
{
	if (!members_agree(a, "part", b, "part"))
		return false;
	if (!member_is_known(a, "slot") || !member_is_known(b, "slot"))
		return members_agree(a, "subject", b, "subject");
	return parts_share_slot(a, b) &&
	       (!part_is(a, "cable") || json_get_real(a, "port", 0) == json_get_real(b, "port", 0));
}

bool part_was_there(const json_t *part, int64_t wall)
{
	return wall <= json_get_time(part, "removed", INT64_MAX) &&
	       (!member_is_known(part, "previous_serial") ||
		wall >= json_get_time(part, "first_seen", 0));
}

json_t *parts_add(json_t *parts, const char *kind, const char *subject)
{
	json_t *part = json_pack("{s:o, s:o, s:n}", "part", json_text(kind), "subject",
				 json_text(subject), "seen");

	if (json_array_append_new(parts, part) < 0 || members_copy(part, NULL, of_any) < 0 ||
	    members_copy(part, NULL, members_of(kind)) < 0)
		return NULL;
	return part;
}

static int add_stored(json_t *parts, const json_t *stored, bool agent_runs)
{
	const char *kind = json_get_text(stored, "part");
	json_t *part = parts_add(parts, kind, json_get_text(stored, "subject"));

	return members_copy(part, stored, of_any) | members_copy(part, stored, members_of(kind)) |
	       json_object_set_new(part, "seen", agent_runs ? json_false() : json_null());
}

static json_t *find_in_place(const json_t *parts, const json_t *seen)
{
	json_t *part;

	FOR_EACH_ITEM (parts, part)
		if (!member_is_known(part, "removed") && parts_share_place(part, seen) &&
		    (!member_is_known(part, "serial") || !member_is_known(seen, "serial") ||
		     members_agree(part, "serial", seen, "serial")))
			return part;
	return NULL;
}

/* A part as the running agent shows it. */
struct sighting {
	const char *kind, *subject;
	json_t *values; /* under the names that a part has; it is released */
	bool silent;	/* it repeats the names that it had before it stopped answering */
};

static int add_seen(json_t *parts, const json_t *now, struct sighting sighting)
{
	json_t *seen = json_with(sighting.values, "part", json_text(sighting.kind)), *part;
	int rc;

	if (!(seen = json_with(seen, "subject", json_text(sighting.subject))))
		return -1;
	if (!(part = find_in_place(parts, seen)))
		part = parts_add(parts, sighting.kind, sighting.subject);
	rc = members_copy(part, seen, TEXTS("subject", "slot", "serial")) |
	     members_copy(part, seen, members_of(sighting.kind));
	if (sighting.silent || !member_is(part, "serial", json_get_text(seen, "serial")))
		rc |= json_object_set_new(part, "seen", json_false());
	else
		rc |= json_object_set_new(part, "seen", json_true()) |
		      members_copy(part, now, TEXTS("read_at=time"));
	json_decref(seen);
	return rc;
}

static json_t *renamed(const json_t *from, const char *const *names)
{
	json_t *copy = json_is_object(from) ? json_copy((json_t *)from) : json_object();

	return json_unless_failed(copy, members_copy(copy, from, names));
}

static json_t *pcie_of(const json_t *function)
{
	if (!json_is_object(function))
		return json_null();
	return members_pick(function, TEXTS("speed", "width", "max_speed", "max_width", "aer"));
}

static bool counts_errors(const char *counter)
{
	for (const char *const *word = TEXTS("err", "link_down", "discard", "icrc"); *word; word++)
		if (strstr(counter, *word))
			return true;
	return false;
}

/* The counters of errors that are not 0; null if the port shows no such counter. */
static json_t *errors_of(const json_t *port)
{
	json_t *errors = json_object(), *value;
	bool known = false;
	const char *name;
	int rc = 0;

	json_object_foreach (json_object_get(port, "counters"), name, value) {
		if (!counts_errors(name) || !json_is_number(value))
			continue;
		known = true;
		if (json_number_value(value) > 0)
			rc |= json_object_set(errors, name, value);
	}
	if (known)
		return json_unless_failed(errors, rc);
	json_decref(errors);
	return json_null();
}

static json_t *cable_of(const json_t *port)
{
	json_t *cable = renamed(json_object_get(port, "cable"), TEXTS("part_number=part"));
	json_t *link = members_pick(port, TEXTS("state", "phys_state", "link_layer", "rate_gbps"));
	int rc =
		members_copy(cable, port, TEXTS("slot=pci", "device", "port", "netdev", "far_end"));

	if (member_is(port, "state", "DOWN"))
		rc |= json_object_set_new(link, "rate_gbps", json_null());
	return json_with(json_unless_failed(cable, rc), "link",
			 json_with(link, "errors", errors_of(port)));
}

static int add_port(json_t *parts, const json_t *now, const json_t *port)
{
	const char *device = json_get_text(port, "device");
	json_t *adapter = renamed(port, TEXTS("slot=pci", "part_number=part", "guid=node_guid"));
	char name[SUBJECT_SIZE];

	TEXT_FORMAT(name, "%s:%.0f", device, json_get_real(port, "port", 1));
	adapter = json_with(adapter, "pcie", pcie_of(json_object_get(port, "pcie")));
	if (add_seen(parts, now, (struct sighting){"adapter", device, adapter}) < 0)
		return -1;
	return add_seen(parts, now, (struct sighting){"cable", name, cable_of(port)});
}

/* The bus lists a GPU even if NVML does not. */
static int add_function(json_t *parts, const json_t *now, const json_t *function)
{
	const char *address = json_get_text(function, "address");
	const json_t *gpu;
	json_t *values;

	FOR_EACH_ITEM (json_object_get(now, "gpus"), gpu)
		if (member_is(gpu, "pci", address))
			break;
	values = renamed(gpu, TEXTS("part_number=part", "firmware=vbios"));
	values =
		json_with(json_with(values, "slot", json_text(address)), "pcie", pcie_of(function));
	return add_seen(parts, now,
			(struct sighting){json_get_text(function, "kind"), address, values,
					  gpu && !member_is(gpu, "state", "answered")});
}

static int add_of_host(json_t *parts, const json_t *now, const char *list, const char *kind,
		       const char *name)
{
	json_t *item;
	int rc = 0;

	FOR_EACH_ITEM (json_object_get(json_object_get(now, "host"), list), item)
		rc |= add_seen(parts, now,
			       (struct sighting){kind, json_get_text(item, name), json_copy(item)});
	return rc;
}

json_t *parts_list(const json_t *stored, const json_t *now)
{
	json_t *parts = json_array(), *item;
	int rc = 0;

	FOR_EACH_ITEM (stored, item)
		rc |= add_stored(parts, item, now);
	FOR_EACH_ITEM (json_object_get(now, "ports"), item)
		if (!json_is_true(json_object_get(item, "representor")))
			rc |= add_port(parts, now, item);
	FOR_EACH_ITEM (json_object_get(now, "pci"), item)
		if (!member_is(item, "kind", "adapter"))
			rc |= add_function(parts, now, item);
	rc |= add_of_host(parts, now, "nvme", "disk", "name");
	rc |= add_of_host(parts, now, "dimms", "dimm", "label");
	return json_unless_failed(parts, rc);
}
