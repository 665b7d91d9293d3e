#include "journal/pages.h"

#include "base/text.h"

static json_t *without(json_t *object, const char *const *keys)
{
	json_t *copy = json_object(), *value;
	const char *key;
	int rc = 0;

	json_object_foreach (object, key, value)
		if (name_index(keys, key) < 0)
			rc |= json_object_set_nocheck(copy, key, value);
	return json_unless_failed(copy, rc);
}

static json_t *select_outages(const json_t *all, const struct history_query *query)
{
	const char *const *hidden =
		query->brief ? TEXTS("open", "findings", "repairs") : TEXTS("open");
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < json_array_size(all); i++)
		if (json_get_time(json_array_get(all, i), "end", INT64_MAX) >= query->since)
			rc |= json_array_append_new(list, without(json_array_get(all, i), hidden));
	return json_unless_failed(list, rc);
}

json_t *page_of_history(const json_t *outages, const json_t *hardware,
			const struct history_query *query, int64_t wall)
{
	json_t *machine = json_object_get(hardware, "machine");
	json_t *parts = json_object_get(hardware, "parts");
	json_t *page = json_pack(
		"{s:o, s:o, s:o, s:I, s:o}", "node", json_text(json_get_text(machine, "hostname")),
		"time", json_time(wall), "starts", json_text(json_get_text(outages, "since")),
		"dropped", (json_int_t)json_get_int(outages, "dropped", 0), "outages",
		select_outages(json_object_get(outages, "outages"), query));

	if (query->brief)
		return page;
	page = json_with(page, "machine", machine ? json_incref(machine) : json_null());
	return json_with(page, "parts", parts ? json_incref(parts) : json_array());
}
