/*
 * A part is in a place: a PCI address, and for a cable a port's number there. A part that is not
 * seen keeps its place, since it may only have failed. It is `removed` when another serial number
 * shows there, which is how a swap is noticed even if the node was off for it.
 */
#include "agent/history/hardware.h"

#include <string.h>

#include "agent/history/renumbering.h"
#include "agent/history/sightings.h"
#include "base/text.h"

static json_t *parts_of(const json_t *record)
{
	return json_object_get(record, "parts");
}

json_t *hardware_adopt(json_t *stored)
{
	if (json_is_array(parts_of(stored)))
		return stored;
	json_decref(stored);
	return json_pack("{s:i, s:[]}", "version", 1, "parts");
}

static bool is(const json_t *part, const char *key, const char *text)
{
	return text_equal(json_get_text(part, key), text);
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return is(a, key, json_get_text(b, key));
}

static bool is_in_place(const json_t *part)
{
	return !json_get_text(part, "removed")[0];
}

static bool is_same_place(const json_t *a, const json_t *b)
{
	return agree(a, b, "part") && agree(a, b, "slot") &&
	       json_get_int(a, "port", 0) == json_get_int(b, "port", 0) &&
	       (json_get_text(a, "slot")[0] || agree(a, b, "subject"));
}

static json_t *occupant(const json_t *record, const json_t *seen)
{
	for (size_t i = 0; i < json_array_size(parts_of(record)); i++) {
		json_t *part = json_array_get(parts_of(record), i);

		if (is_in_place(part) && is_same_place(part, seen))
			return part;
	}
	return NULL;
}

/* The newest match, since a card that was moved may not have been replaced where it was. */
static const json_t *find(const json_t *record, bool cable, const char *key, const char *text)
{
	for (size_t i = json_array_size(parts_of(record)); text[0] && i--;) {
		const json_t *part = json_array_get(parts_of(record), i);

		if (is(part, key, text) && is_in_place(part) && is(part, "part", "cable") == cable)
			return part;
	}
	return NULL;
}

const json_t *hardware_card_at(const json_t *record, const char *pci)
{
	return find(record, false, "slot", pci);
}

const json_t *hardware_card_with(const json_t *record, const char *serial)
{
	return find(record, false, "serial", serial);
}

const json_t *hardware_cable_of(const json_t *record, const char *subject, const char *pci)
{
	const json_t *named = find(record, true, "subject", subject);
	const json_t *there = find(record, true, "slot", pci);
	const char *number = strrchr(subject, ':');

	if (named && is(named, "slot", pci))
		return named;
	/* The port has another name now, or the subject is its group or its address. */
	if (there && number && !text_equal(subject, pci) &&
	    !text_ends(json_get_text(there, "subject"), number))
		return NULL;
	return there;
}

int64_t hardware_replaced_at(const json_t *part)
{
	return json_get_text(part, "previous_serial")[0] ? json_get_time(part, "first_seen", 0) : 0;
}

static json_t *replaced_event(const json_t *seen, const json_t *old, int64_t wall)
{
	const char *part = json_get_text(seen, "part"), *subject = json_get_text(seen, "subject");
	char message[512];
	json_t *event;

	TEXT_FORMAT(message, "%s has another %s: serial %s in place of %s", subject,
		    text_equal(part, "gpu") ? "GPU" : part, json_get_text(seen, "serial"),
		    json_get_text(old, "serial"));
	event = event_create(EVENT_PART_REPLACED, wall, message);
	event = json_with(event, "part", json_text(part));
	event = json_with(event, "subject", json_text(subject));
	event = json_with(event, "device", json_text(json_get_text(seen, "device")));
	event = json_with(event, "pci", json_text(json_get_text(seen, "slot")));
	event = json_with(event, "serial", json_text(json_get_text(seen, "serial")));
	return json_with(event, "previous_serial", json_text(json_get_text(old, "serial")));
}

/* The functions of one adapter share its serial number, and are one swap. */
static int announce(json_t *events, json_t *event)
{
	for (size_t i = 0; event && i < json_array_size(events); i++) {
		const json_t *other = json_array_get(events, i);

		if (is(event, "part", "adapter") && agree(other, event, "serial") &&
		    agree(other, event, "previous_serial")) {
			json_decref(event);
			return 0;
		}
	}
	return json_array_append_new(events, event);
}

/* Forgets the first part that was removed, and returns whether there is room. */
static bool make_room(json_t *parts)
{
	for (size_t i = 0; json_array_size(parts) >= MAX_PARTS && i < json_array_size(parts); i++)
		if (!is_in_place(json_array_get(parts, i)))
			json_array_remove(parts, i);
	return json_array_size(parts) < MAX_PARTS;
}

static int install(json_t *record, json_t *seen, json_t *old, int64_t wall, json_t *events)
{
	if (json_object_set_new(seen, "first_seen", json_time(wall)) < 0 ||
	    json_object_set_new(seen, "removed", json_null()) < 0 ||
	    json_object_set_new(seen, "previous_serial", json_text(json_get_text(old, "serial"))) <
		    0)
		return -1;
	if (old && (announce(events, replaced_event(seen, old, wall)) < 0 ||
		    json_object_set_new(old, "removed", json_time(wall)) < 0))
		return -1;
	return make_room(parts_of(record)) ? json_array_append(parts_of(record), seen) : 0;
}

/* A failing part shows less than it did, so an unknown value leaves the last known one. */
static int refresh(json_t *part, json_t *seen)
{
	const char *key;
	json_t *value;
	int rc = 0;

	json_object_foreach (seen, key, value)
		if (!json_is_null(value))
			rc |= json_object_set_nocheck(part, key, value);
	return rc;
}

/* A GPU's serial number is in its InfoROM, which can be rewritten. Its UUID comes from the chip. */
static bool is_same_part(const json_t *a, const json_t *b)
{
	return agree(a, b, "serial") || (json_get_text(a, "uuid")[0] && agree(a, b, "uuid"));
}

int hardware_update(json_t *record, const struct snapshot *snapshot, int64_t wall, json_t *events)
{
	json_t *sightings = sightings_of_parts(snapshot);
	int rc = json_object_set_new(record, "machine", sighting_of_machine(snapshot)) |
		 renumbering_vacate(parts_of(record), sightings, wall);

	for (size_t i = 0; rc == 0 && i < json_array_size(sightings); i++) {
		json_t *seen = json_array_get(sightings, i), *old = occupant(record, seen);

		if ((rc = json_object_set_new(seen, "last_seen", json_time(wall))) == 0)
			rc = old && is_same_part(old, seen)
				     ? refresh(old, seen)
				     : install(record, seen, old, wall, events);
	}
	if (!sightings)
		return -1;
	json_decref(sightings);
	return rc;
}
