#include "fleet/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "fleet/bulk.h"
#include "fleet/tree.h"

/* A smaller offset is left alone, so that good clocks give the same times in every run. */
#define LEAST_OFFSET (SECOND / 4)

enum { REMARK_SIZE = 640 };

int coverage_fail(struct coverage *coverage, const char *why)
{
	free(coverage->failure);
	return (coverage->failure = strdup(why)) ? 0 : -1;
}

bool coverage_is_page(const json_t *page, const char *list)
{
	return json_is_array(json_object_get(page, list)) && json_get_time(page, "time", -1) >= 0;
}

json_t *coverage_parse(const struct answer *answer, const char *list, struct error *err)
{
	json_t *page;

	if (answer->failure) {
		error_set(err, "%s", answer->failure);
		return NULL;
	}
	page = bulk_parse(buf_text(&answer->response->body), answer->response->body.len, NULL);
	if (coverage_is_page(page, list))
		return page;
	json_decref(page);
	error_set(err, "the answer holds no %s; is that a Ripstop agent?", list);
	return NULL;
}

static int64_t offset_of(const json_t *page, const struct http_response *response)
{
	struct clock_offset clock = fleet_clock_offset(response, json_get_time(page, "time", 0));

	return llabs(clock.offset) > clock.error + LEAST_OFFSET ? clock.offset : 0;
}

int coverage_read(struct coverage *coverage, const json_t *page,
		  const struct http_response *response)
{
	coverage->offset = offset_of(page, response);
	coverage->starts = json_get_time(page, "starts", coverage->offset) - coverage->offset;
	coverage->dropped = json_get_int(page, "dropped", 0);
	free(coverage->hostname);
	coverage->hostname = strndup(json_get_text(page, "node"), 255);
	return coverage->hostname ? 0 : -1;
}

void coverage_free_all(struct coverage *all, size_t count)
{
	for (size_t i = 0; all && i < count; i++) {
		free(all[i].failure);
		free(all[i].hostname);
	}
	free(all);
}

static json_t *node_to_json(const struct coverage *node, const char *name, int64_t asked)
{
	bool heard = node->hostname;
	json_t *json =
		json_pack("{s:o, s:o, s:b, s:o, s:o, s:b, s:o, s:b}", "node", json_text(name),
			  "hostname", json_text(node->hostname), "answered", !node->failure,
			  "error", json_text(node->failure), "starts",
			  node->starts ? json_time(node->starts) : json_null(), "starts_late",
			  heard && asked && (!node->starts || node->starts > asked),
			  "clock_offset_ms", heard ? json_integer(node->offset) : json_null(),
			  "first_release", node->first_release);

	return node->dropped > 0 ? json_with(json, "dropped", json_integer(node->dropped)) : json;
}

json_t *coverage_to_json(const struct coverage *all, const struct targets *targets, int64_t asked)
{
	json_t *nodes = json_array();
	int rc = 0;

	for (size_t i = 0; i < targets->count; i++)
		rc |= json_array_append_new(nodes,
					    node_to_json(&all[i], targets->items[i].name, asked));
	return json_unless_failed(nodes, rc);
}

bool coverage_all_answered(const json_t *result)
{
	const json_t *nodes = json_object_get(result, "nodes");

	for (size_t i = 0; i < json_array_size(nodes); i++)
		if (!json_says(json_array_get(nodes, i), "answered"))
			return false;
	return true;
}

static void remark_failure(const json_t *node, char *remark)
{
	text_copy(remark, REMARK_SIZE, json_get_text(node, "error"));
}

/* To the minute, so that nodes that were installed together share a line. */
static void remark_start(const json_t *node, char *remark)
{
	const char *starts = json_get_text(node, "starts");

	if (json_says(node, "starts_late"))
		text_format(remark, REMARK_SIZE, starts[0] ? "from %.16sZ" : "it is empty%s",
			    starts);
}

static void remark_dropped(const json_t *node, char *remark)
{
	if (json_get_int(node, "dropped", 0))
		text_copy(remark, REMARK_SIZE, "the oldest outages of its worst part are gone");
}

static void remark_clock(const json_t *node, char *remark)
{
	int64_t offset = json_get_int(node, "clock_offset_ms", 0), size = llabs(offset);
	int64_t step = size < SECOND ? 100 : SECOND;

	if (offset)
		text_format(remark, REMARK_SIZE, "%s %s",
			    units_format_duration((size + step / 2) / step * step).text,
			    offset > 0 ? "ahead" : "behind");
}

static const struct section {
	const char *heading;
	void (*remark)(const json_t *node, char *remark);
} sections[] = {
	{"did not answer", remark_failure},
	{"the record starts later than asked", remark_start},
	{"the record is full", remark_dropped},
	{"the clock is off, and its times are corrected", remark_clock},
	{0},
};

static void put_section(const struct section *section, const json_t *nodes, struct buf *out)
{
	json_t *sets = json_object(), *names;
	const char *key;
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);
		char remark[REMARK_SIZE] = "";

		section->remark(node, remark);
		if (!remark[0])
			continue;
		text_clean(remark);
		count++;
		out->failed |= json_array_append(json_member(sets, remark, json_array),
						 json_object_get(node, "node")) < 0;
	}
	if (count)
		buf_printf(out, "\n%s (%zu):\n", section->heading, count);
	json_object_foreach (sets, key, names) {
		json_t *hostlist = names_fold(names);

		out->failed |= !hostlist;
		buf_printf(out, "  %s  %s\n", hostlist ? json_string_value(hostlist) : "", key);
		json_decref(hostlist);
	}
	json_decref(sets);
}

void coverage_text(const json_t *result, struct buf *out)
{
	for (const struct section *section = sections; section->heading; section++)
		put_section(section, json_object_get(result, "nodes"), out);
}
