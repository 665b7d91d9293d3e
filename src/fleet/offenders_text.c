#include <inttypes.h>

#include "base/table.h"
#include "fleet/coverage.h"
#include "fleet/offenders.h"
#include "fleet/tree.h"

enum { MOST_LISTED = 4 };

struct cell {
	char text[512];
};

/* A row's list, less the entry `but`. */
static struct cell list_of(const json_t *row, const char *key, const char *but)
{
	const json_t *list = json_object_get(row, key);
	struct cell cell = {""};
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text && !text_equal(text, but) && ++count <= MOST_LISTED)
			TEXT_APPEND(cell.text, "%s%.80s", count > 1 ? "," : "", text);
	}
	if (count > MOST_LISTED)
		TEXT_APPEND(cell.text, " and %zu more", count - MOST_LISTED);
	return cell;
}

struct figures {
	char count[24], hours[32], last[48];
};

static struct figures figures_of(const json_t *row)
{
	struct figures figures;

	TEXT_FORMAT(figures.count, "%" PRId64, json_get_int(row, "count", 0));
	TEXT_FORMAT(figures.hours, "%.1f", json_get_real(row, "hours_out", 0));
	TEXT_FORMAT(figures.last, "%.16sZ%s", json_get_text(row, "last"),
		    json_says(row, "open") ? ", still open" : "");
	return figures;
}

static void add_offender(struct table *table, const json_t *row)
{
	const char *node = json_get_text(row, "node"), *serial = json_get_text(row, "serial");
	struct figures figures = figures_of(row);
	struct cell part;

	TEXT_FORMAT(part.text, "%s %s", json_get_text(row, "part"), serial);
	TABLE_ROW(table, figures.count, figures.hours, node, json_get_text(row, "subject"),
		  text_trim(part.text), list_of(row, "cables", serial).text,
		  list_of(row, "codes", "").text, figures.last, list_of(row, "nodes", node).text);
}

static void add_place(struct table *table, const json_t *row)
{
	struct figures figures = figures_of(row);
	struct cell place;

	TEXT_FORMAT(place.text, "%s %s",
		    text_equal(json_get_text(row, "place"), "slot") ? "slot" : "switch",
		    json_get_text(row, "name"));
	TABLE_ROW(table, figures.count, figures.hours, place.text, list_of(row, "nodes", "").text,
		  list_of(row, "serials", "").text, list_of(row, "cables", "").text, figures.last);
}

static void put_table(const json_t *rows, const char *const *headings,
		      void (*add)(struct table *, const json_t *), size_t top, struct buf *out)
{
	struct table table = {.right = 1 << 0 | 1 << 1};

	if (!json_array_size(rows))
		return;
	table_row(&table, headings);
	for (size_t i = 0; i < json_array_size(rows) && i < top; i++)
		add(&table, json_array_get(rows, i));
	table_finish(&table, out);
	if (json_array_size(rows) > top)
		buf_printf(out, "and %zu more; --top shows them\n", json_array_size(rows) - top);
	buf_putc(out, '\n');
}

static void put_totals(const json_t *result, struct buf *out)
{
	const json_t *rows = json_object_get(result, "offenders");
	const char *reason, *separator = "; not counted: ";
	size_t parts = json_array_size(rows);
	int64_t total = 0;
	json_t *count;

	for (size_t i = 0; i < parts; i++)
		total += json_get_int(json_array_get(rows, i), "count", 0);
	buf_printf(out, "%" PRId64 " outage%s of %zu part%s from %.16sZ until %.16sZ", total,
		   total == 1 ? "" : "s", parts, parts == 1 ? "" : "s",
		   json_get_text(result, "since"), json_get_text(result, "until"));
	json_object_foreach (json_object_get(result, "excused"), reason, count) {
		buf_puts(out, separator);
		buf_clean(out, reason);
		buf_printf(out, " %lld", (long long)json_integer_value(count));
		separator = ", ";
	}
	buf_putc(out, '\n');
}

static void put_first_release(const json_t *nodes, struct buf *out)
{
	json_t *names = json_array(), *hostlist;

	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);

		if (json_says(node, "first_release") && json_says(node, "answered"))
			out->failed |= json_array_append(names, json_object_get(node, "node")) < 0;
	}
	if (json_array_size(names) && (hostlist = names_fold(names))) {
		buf_printf(out,
			   "\nagents of the first release (%zu):\n  %s  counted from their "
			   "journals, which do not tell a boot or a new spec from a fault\n",
			   json_array_size(names), json_string_value(hostlist));
		json_decref(hostlist);
	}
	json_decref(names);
}

void offenders_text(const json_t *result, size_t top, struct buf *out)
{
	const json_t *places = json_object_get(result, "places");

	put_table(json_object_get(result, "offenders"),
		  TEXTS("OUTAGES", "HOURS", "NODE", "SUBJECT", "PART", "CABLES", "CODES", "LAST",
			"ALSO IN"),
		  add_offender, top, out);
	if (json_array_size(places))
		buf_puts(out, "These failed with different parts, so suspect the place:\n");
	put_table(places, TEXTS("OUTAGES", "HOURS", "PLACE", "NODES", "CARDS", "CABLES", "LAST"),
		  add_place, top, out);
	put_totals(result, out);
	put_first_release(json_object_get(result, "nodes"), out);
	coverage_text(result, out);
}
