#include "fleet/ranking_row.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "fleet/tree.h"

/* Outages of one part may overlap, as on two ports of a card. */
static double hours_of(struct run run, int64_t since, int64_t until)
{
	int64_t counted_until = since, total = 0, thousandths;

	for (const struct outage *each = run.first; each <= run.last; each++) {
		int64_t from = MAX(each->start, counted_until), to = MIN(each->end, until);

		total += MAX(to - from, 0);
		counted_until = MAX(counted_until, to);
	}
	thousandths = (total + HOUR / 2000) / (HOUR / 1000);
	return (double)thousandths / 1000;
}

/* Lists are gathered as the keys of an object, which keep their order and drop repeats. */
static int note(json_t *sets, const char *list, const char *text)
{
	json_t *set = json_member(sets, list, json_object);

	return text && text[0] ? json_object_set_new(set, text, json_true()) : set ? 0 : -1;
}

static int add_lists(json_t *row, struct run run)
{
	json_t *sets = json_object(), *set, *value;
	const char *name, *text;
	int rc = 0;

	for (const struct outage *each = run.first; each <= run.last; each++) {
		const json_t *codes = json_object_get(each->json, "codes");

		rc |= note(sets, "codes", NULL) | note(sets, "nodes", each->node) |
		      note(sets, "serials", each->serial) | note(sets, "cables", each->cable);
		for (size_t i = 0; i < json_array_size(codes); i++)
			rc |= note(sets, "codes", json_string_value(json_array_get(codes, i)));
	}
	json_object_foreach (sets, name, set) {
		json_t *list = json_member(row, name, json_array);

		json_object_foreach (set, text, value)
			rc |= json_array_append_new(list, json_text(text));
	}
	json_decref(sets);
	return rc;
}

json_t *ranking_row(struct run run, int64_t since, int64_t until)
{
	json_int_t count = run.last - run.first + 1;
	bool open = false;
	json_t *row;

	for (const struct outage *each = run.first; each <= run.last; each++)
		open |= each->end == STILL_OPEN;
	row = json_pack("{s:o, s:o, s:I, s:f, s:o, s:b}", "node", json_text(run.last->node),
			"subject", json_text(run.last->subject), "count", count, "hours_out",
			hours_of(run, since, until), "last", json_time(run.last->start), "open",
			open);
	return json_unless_failed(row, add_lists(row, run));
}

int ranking_compare_rows(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;
	int order = 0;

	for (const char *const *key = TEXTS("count", "hours_out"); *key; key++)
		if (json_get_real(a, *key, 0) != json_get_real(b, *key, 0))
			return json_get_real(a, *key, 0) > json_get_real(b, *key, 0) ? -1 : 1;
	for (const char *const *key = TEXTS("node", "subject", "last"); *key && !order; key++)
		order = text_compare_natural(json_get_text(a, *key), json_get_text(b, *key));
	return order;
}
