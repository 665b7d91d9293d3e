#include "agent/history/offences.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/history/hardware.h"
#include "base/array.h"
#include "base/text.h"
#include "journal/outage.h"
#include "journal/outages.h"
#include "source/history/codes.h"

enum { NEIGHBOURS = 8 };

static bool is_link(const json_t *outage)
{
	return json_is_true(json_object_get(outage, "link"));
}

/* An outage that has ended once has counted already, also if a counter then takes it up again. */
static bool has_first_finding_open(const json_t *outage)
{
	return outage_holds(outage, json_array_get(json_object_get(outage, "findings"), 0));
}

static struct offence offence_of(const json_t *outage)
{
	struct offence offence = {.start = json_get_time(outage, "start", 0)};

	TEXT_SET(offence.subject, json_get_text(outage, "subject"));
	TEXT_SET(offence.pci, json_get_text(outage, "slot"));
	TEXT_SET(offence.serial, json_get_text(outage, "serial"));
	TEXT_SET(offence.code,
		 json_string_value(json_array_get(json_object_get(outage, "codes"), 0)));
	if (is_link(outage) && has_first_finding_open(outage))
		offence.counts_from = offence.start + OUTAGES_TOGETHER;
	return offence;
}

/*
 * Returns false if the part has left. A card that is in another slot now takes the offence along.
 */
static bool follow_part(struct offence *offence, const json_t *outage, const json_t *hardware)
{
	const json_t *cable = hardware_cable_of(hardware, offence->subject, offence->pci);
	bool link = is_link(outage);
	const json_t *card = hardware_card_at(hardware, offence->pci), *moved;

	if (link && hardware_replaced_at(cable) > offence->start &&
	    !text_equal(json_get_text(outage, "cable"), json_get_text(cable, "serial")))
		return false;
	if (!offence->serial[0])
		return hardware_replaced_at(card) <= offence->start;
	if (!card || text_equal(json_get_text(card, "serial"), offence->serial))
		return true;
	if (link || !(moved = hardware_card_with(hardware, offence->serial)))
		return false;
	TEXT_SET(offence->pci, json_get_text(moved, "slot"));
	TEXT_SET(offence->subject, offence->pci);
	return true;
}

/* A spec can make repeat_offender itself critical, and that must not feed it. */
static bool can_count(const char *name)
{
	const struct code *code = code_find(name);

	return !code || (code != &code_repeat_offender && !(code->flags & CODE_OF_MOUNT));
}

static bool is_gpu(const json_t *outage)
{
	return text_equal(json_get_text(outage, "part"), "gpu");
}

/* The list is in the order of the starts. This looks only as far as a node has GPUs. */
static bool failed_with_other_gpus(const json_t *list, size_t index, const struct offence *offence)
{
	const char *slots[OUTAGES_LEAST_GPUS + 1] = {offence->pci};
	size_t count = 1;

	if (!is_gpu(json_array_get(list, index)))
		return false;
	for (size_t i = index - MIN(index, NEIGHBOURS);
	     i <= index + NEIGHBOURS && count < OUTAGES_LEAST_GPUS; i++) {
		const json_t *other = json_array_get(list, i);

		if (is_gpu(other) && name_index(slots, json_get_text(other, "slot")) < 0 &&
		    llabs(json_get_time(other, "start", 0) - offence->start) <= OUTAGES_TOGETHER)
			slots[count++] = json_get_text(other, "slot");
	}
	return count == OUTAGES_LEAST_GPUS;
}

int offences_find(struct offences *offences, const json_t *outages, const json_t *hardware)
{
	const json_t *list = json_object_get(outages, "outages");
	struct offences found = {0};

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *outage = json_array_get(list, i);
		struct offence offence = offence_of(outage), *added;

		if (json_get_text(outage, "excused")[0] || !can_count(offence.code) ||
		    failed_with_other_gpus(list, i, &offence) ||
		    !follow_part(&offence, outage, hardware))
			continue;
		if (!(added = ARRAY_PUSH(found.items, found.count))) {
			free(found.items);
			return -1;
		}
		*added = offence;
	}
	free(offences->items);
	*offences = found;
	return 0;
}
