#include "journal/outage_list.h"

#include <string.h>
#include <sys/param.h>

#include "journal/outage.h"
#include "journal/outages.h"

#define RECENT "recent"
#define COUNTS "counts"

static int64_t count_of(const json_t *record, const json_t *outage)
{
	return json_integer_value(
		json_object_get(json_object_get(record, COUNTS), json_get_text(outage, "subject")));
}

static int count(json_t *record, const json_t *outage, int change)
{
	json_t *counts = json_object_get(record, COUNTS);
	const char *subject = json_get_text(outage, "subject");
	int64_t now = MIN(MAX(count_of(record, outage), 0), INT32_MAX) + change;

	if (now > 0)
		return json_object_set_new(counts, subject, json_integer(now));
	json_object_del(counts, subject);
	return 0;
}

int outage_list_index(json_t *record)
{
	json_t *list = json_object_get(record, "outages");
	int rc;

	if (json_is_array(outage_list_recent(record)))
		return 0;
	rc = json_object_set_new(record, COUNTS, json_object()) |
	     json_object_set_new(record, RECENT, json_array());
	for (size_t i = 0; i < json_array_size(list); i++)
		rc |= count(record, json_array_get(list, i), 1);
	return rc | json_array_extend(json_object_get(record, RECENT), list);
}

json_t *outage_list_to_store(json_t *record)
{
	json_t *copy = json_object();
	int rc = json_object_update(copy, record);

	json_object_del(copy, RECENT);
	json_object_del(copy, COUNTS);
	return json_unless_failed(copy, rc);
}

/* The oldest outage that has ended, of the subject with most. */
static size_t choose_victim(json_t *record)
{
	const json_t *list = json_object_get(record, "outages");
	int64_t most = 0, best = 0;
	size_t victim = 0;
	const char *subject;
	json_t *tally;

	json_object_foreach (json_object_get(record, COUNTS), subject, tally)
		most = MAX(most, json_integer_value(tally));
	for (size_t i = 0; i < json_array_size(list) && best < most; i++) {
		const json_t *outage = json_array_get(list, i);

		if (count_of(record, outage) > best && !outage_is_open(outage)) {
			best = count_of(record, outage);
			victim = i;
		}
	}
	return victim;
}

static int drop_one(json_t *record)
{
	json_t *list = json_object_get(record, "outages");
	json_t *recent = json_object_get(record, RECENT);
	size_t victim = choose_victim(record);
	int rc = count(record, json_array_get(list, victim), -1);

	for (size_t i = json_array_size(recent); i--;)
		if (json_array_get(recent, i) == json_array_get(list, victim))
			json_array_remove(recent, i);
	json_array_remove(list, victim);
	return rc | json_object_set_new(record, "dropped",
					json_integer(json_get_int(record, "dropped", 0) + 1));
}

int outage_list_add(json_t *record, json_t *outage)
{
	json_t *list = json_object_get(record, "outages");
	int rc = outage && json_array_size(list) >= MAX_OUTAGES ? drop_one(record) : 0;

	if (json_array_append_new(list, outage) < 0)
		return -1;
	return rc | count(record, outage, 1) |
	       json_array_append(json_object_get(record, RECENT), outage);
}

const json_t *outage_list_recent(const json_t *record)
{
	return json_object_get(record, RECENT);
}

void outage_list_settle(json_t *record, int64_t before)
{
	json_t *recent = json_object_get(record, RECENT);
	struct time_text limit = clock_format(before);

	for (size_t i = json_array_size(recent); i--;) {
		const char *end = json_get_text(json_array_get(recent, i), "end");

		/* Our times sort as text, and parsing each would make a long replay slow. */
		if (end[0] && strcmp(end, limit.text) < 0)
			json_array_remove(recent, i);
	}
}
