#include "agent/history/renumbering.h"

#include "base/text.h"

static bool agree(const json_t *a, const json_t *b, const char *key)
{
	return text_equal(json_get_text(a, key), json_get_text(b, key));
}

static bool is_card(const json_t *part)
{
	return !text_equal(json_get_text(part, "part"), "cable") &&
	       !json_get_text(part, "removed")[0] && json_get_text(part, "slot")[0];
}

/* The card of the list at the address of `part`, or NULL. */
static const json_t *card_beside(const json_t *list, const json_t *part)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (is_card(json_array_get(list, i)) &&
		    agree(json_array_get(list, i), part, "slot"))
			return json_array_get(list, i);
	return NULL;
}

/* The functions of a card, and the GPUs of a board, share a serial number at several addresses. */
static bool is_also_in(const json_t *list, const json_t *part)
{
	const json_t *there = card_beside(list, part);

	return there && agree(there, part, "serial");
}

static bool has_moved(const json_t *parts, const json_t *known, const json_t *sightings,
		      const json_t *seen)
{
	return agree(known, seen, "serial") && agree(known, seen, "part") && is_card(known) &&
	       is_card(seen) && !is_also_in(sightings, known) && !is_also_in(parts, seen);
}

int renumbering_vacate(json_t *parts, const json_t *sightings, int64_t wall)
{
	json_t *addresses = json_object();
	bool shifted = false;
	int rc = addresses ? 0 : -1;

	for (size_t i = 0; i < json_array_size(parts); i++) {
		for (size_t k = 0; k < json_array_size(sightings); k++) {
			const json_t *known = json_array_get(parts, i);
			const json_t *seen = json_array_get(sightings, k);

			if (!has_moved(parts, known, sightings, seen))
				continue;
			shifted |= !card_beside(sightings, known) || !card_beside(parts, seen);
			rc |= json_object_set_new(addresses, json_get_text(known, "slot"),
						  json_true()) |
			      json_object_set_new(addresses, json_get_text(seen, "slot"),
						  json_true());
		}
	}
	for (size_t i = 0; shifted && i < json_array_size(parts); i++) {
		json_t *part = json_array_get(parts, i);

		if (!json_get_text(part, "removed")[0] &&
		    json_object_get(addresses, json_get_text(part, "slot")))
			rc |= json_object_set_new(part, "removed", json_time(wall));
	}
	json_decref(addresses);
	return rc;
}
