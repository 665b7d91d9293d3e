#include "agent/far_ends.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define STATE_KEY "far_ends"

enum { MAX_REMEMBERED = 1024 };

struct far_ends {
	struct recorder *recorder;
	json_t *by_slot;
};

struct slot {
	char text[PCI_SIZE + SUBJECT_SIZE];
};

/* Names shift when a card dies, so a port is known by its PCI address where it has one. */
static struct slot slot_of(const char *pci, const char *port_name)
{
	const char *number = strrchr(port_name, ':');
	struct slot slot;

	TEXT_FORMAT(slot.text, "%s%s", pci, pci[0] && number ? number : port_name);
	return slot;
}

static bool is_known(const struct far_end *far_end)
{
	return far_end->name[0] || far_end->id[0];
}

/* A switch that was only renamed is the same switch. */
static bool is_same_place(const struct far_end *a, const struct far_end *b)
{
	return text_equal(a->port, b->port) &&
	       (a->id[0] && b->id[0] ? text_equal(a->id, b->id) : text_equal(a->name, b->name));
}

static const char *switch_of(const struct far_end *far_end)
{
	return far_end->name[0] ? far_end->name : far_end->id;
}

static json_t *change_event(const struct device *device, const struct port *port,
			    const struct far_end *before)
{
	char message[512];
	json_t *event;

	TEXT_FORMAT(message, "%s is now cabled to %s port %s; it was on %s port %s", port->name,
		    switch_of(&port->far_end), port->far_end.port, switch_of(before), before->port);
	event = event_create("far_end_changed", clock_wall(), message);
	event = json_with(event, "subject", json_text(port->name));
	event = json_with(event, "pci", json_text(device->pci));
	event = json_with(event, "far_end", far_end_to_json(&port->far_end));
	return json_with(event, "previous", far_end_to_json(before));
}

/* Returns whether anything was new. */
static bool learn(struct far_ends *far_ends, const struct device *device, const struct port *port)
{
	struct slot slot = slot_of(device->pci, port->name);
	struct far_end before;

	far_end_from_json(&before, json_object_get(far_ends->by_slot, slot.text));
	if (is_same_place(&before, &port->far_end) && text_equal(before.name, port->far_end.name))
		return false;
	if (!is_known(&before) && json_object_size(far_ends->by_slot) >= MAX_REMEMBERED)
		return false;
	if (json_object_set_new(far_ends->by_slot, slot.text, far_end_to_json(&port->far_end)) < 0)
		return false; /* the next update tries again */
	if (is_known(&before) && !is_same_place(&before, &port->far_end))
		recorder_add(far_ends->recorder, change_event(device, port, &before));
	return true;
}

void far_ends_update(struct far_ends *far_ends, const struct snapshot *snapshot)
{
	bool changed = false;

	for (size_t d = 0; d < snapshot->device_count; d++) {
		const struct device *device = &snapshot->devices[d];

		for (size_t p = 0; p < device->port_count; p++)
			if (is_known(&device->ports[p].far_end))
				changed |= learn(far_ends, device, &device->ports[p]);
	}
	if (changed)
		recorder_set(far_ends->recorder, STATE_KEY, json_incref(far_ends->by_slot));
}

static void fill(const struct far_ends *far_ends, struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];
		struct slot slot = slot_of(finding->pci, finding->subject);

		if (!is_known(&finding->far_end))
			far_end_from_json(&finding->far_end,
					  json_object_get(far_ends->by_slot, slot.text));
	}
}

void far_ends_fill(const struct far_ends *far_ends, struct judgement *judgement)
{
	fill(far_ends, &judgement->findings);
	fill(far_ends, &judgement->raised);
	fill(far_ends, &judgement->cleared);
}

struct far_ends *far_ends_create(struct recorder *recorder, struct error *err)
{
	struct far_ends *far_ends = calloc(1, sizeof *far_ends);

	if (far_ends) {
		far_ends->recorder = recorder;
		far_ends->by_slot = recorder_load(recorder, STATE_KEY);
		if (!far_ends->by_slot && errno != ENOMEM)
			far_ends->by_slot = json_object();
		if (far_ends->by_slot)
			return far_ends;
	}
	free(far_ends);
	error_no_memory(err);
	return NULL;
}

void far_ends_destroy(struct far_ends *far_ends)
{
	if (!far_ends)
		return;
	json_decref(far_ends->by_slot);
	free(far_ends);
}
