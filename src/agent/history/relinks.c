#include "agent/history/relinks.h"

#include "base/text.h"

/* Cables are read 2 s after a link changes. A swap that shows much later was not made then. */
#define READ_LAG (10 * SECOND)

enum { MOST_PORTS = 4096 };

json_t *relinks_date(const struct relinks *relinks, json_t *replaced)
{
	int64_t after = json_get_int(relinks->down, json_get_text(replaced, "subject"),
				     relinks->cables_read ? 0 : relinks->before_run);

	if (!text_equal(json_get_text(replaced, "part"), "cable") ||
	    json_get_time(replaced, "time", 0) - after > READ_LAG)
		return replaced;
	return json_with(replaced, "in_place_after", json_time(after));
}

/* Without memory, a swap is only left undated. */
static void note_down(struct relinks *relinks, const char *port, int64_t wall)
{
	json_t *known = json_object_get(relinks->down, port);

	if (!relinks->down)
		relinks->down = json_object();
	if (known)
		json_integer_set(known, wall);
	else if (json_object_size(relinks->down) < MOST_PORTS)
		json_object_set_new(relinks->down, port, json_integer(wall));
}

void relinks_follow(struct relinks *relinks, const struct snapshot *snapshot, int64_t wall)
{
	if (!relinks->before_run)
		relinks->before_run = wall - 1;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t k = 0; k < device->port_count; k++) {
			relinks->cables_read |= device->ports[k].cable.present;
			if (port_is_up(&device->ports[k]) == 0)
				note_down(relinks, device->ports[k].name, wall);
		}
	}
}

void relinks_free(struct relinks *relinks)
{
	json_decref(relinks->down);
	*relinks = (struct relinks){0};
}
