#include "fleet/peers.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "fleet/traits.h"
#include "fleet/tree.h"

/* Separates a trait from its subject in a key. Both are cleaned, so neither contains a tab. */
#define BETWEEN "\t"

/*
 * An error count is an outlier if it is at least this large, and this many times the peers' median.
 */
static const struct measure {
	const char *name, *unit;
	double least, factor;
} by_rate = {"rates", "/s", 1, 10}, by_total = {"totals", " in all", 1000, 100};

/*
 * Each kind of hardware is {"nodes": [NAME], "settings": {KEY: {VALUE: [NAME]}}, "rates" and
 * "totals": {KEY: {NUMBER: [NAME]}}, "parts": {KEY: {SUBJECT: [NAME]}}}. Every list refers to the
 * same string for a node's name, so a value that the node shares with others costs one pointer.
 */
struct peers {
	json_t *kinds;
	bool links;
};

struct member {
	json_t *kind, *name;
};

struct peers *peers_create(bool links)
{
	struct peers *peers = malloc(sizeof *peers);

	if (peers)
		*peers = (struct peers){json_object(), links};
	if (peers && peers->kinds)
		return peers;
	free(peers);
	return NULL;
}

void peers_destroy(struct peers *peers)
{
	if (peers)
		json_decref(peers->kinds);
	free(peers);
}

static int note(const struct member *member, const char *table, const char *what,
		const char *subject, const char *value)
{
	char key[192], text[128];
	json_t *values;

	TEXT_SET(text, subject);
	text_clean(text);
	TEXT_FORMAT(key, "%s" BETWEEN "%s", what, text);
	TEXT_SET(text, value);
	text_clean(text);
	values = json_member(json_member(member->kind, table, json_object), key, json_object);
	return json_array_append(json_member(values, text, json_array), member->name);
}

static int note_setting(void *member, const char *what, const char *subject, const char *value)
{
	return note(member, "settings", what, subject, value);
}

/* Its key is that of the setting which counts such parts. */
static int note_part(void *member, const char *what, const char *subject)
{
	return note(member, "parts", what, "", subject);
}

/* Three digits are enough to compare by, and bound the number of different values. */
static int note_number(void *member, const struct measure *measure, const char *counter,
		       const char *subject, double number)
{
	char text[32];

	TEXT_FORMAT(text, "%.3g", number);
	return number < 0 ? 0 : note(member, measure->name, counter, subject, text);
}

static int note_errors(void *member, const char *counter, const char *subject, double total,
		       double rate)
{
	return note_number(member, &by_rate, counter, subject, rate) |
	       note_number(member, &by_total, counter, subject, total);
}

int peers_add(struct peers *peers, const char *node, const json_t *ports, const char *spec)
{
	struct member member = {.name = json_text(node)};
	const struct traits_sink sink = {note_setting, note_errors, note_part, &member,
					 peers->links};
	struct buf hardware = {0};
	int rc;

	traits_hardware(ports, &hardware);
	if (!hardware.failed)
		member.kind = json_member(peers->kinds, hardware.data, json_object);
	rc = json_array_append(json_member(member.kind, "nodes", json_array), member.name);
	if (rc == 0 && spec[0])
		rc = note_setting(&member, "spec", "", spec);
	if (rc == 0)
		rc = traits_read(ports, &sink);
	json_decref(member.name);
	buf_free(&hardware);
	return rc;
}

struct outlier {
	const char *key, *value, *usual;
	json_t *names;
	size_t peers;
};

static int by_nodes(const void *a, const void *b)
{
	static const char *const keys[] = {"hostlist", "what", "value"};
	int order = 0;

	for (size_t i = 0; !order && i < COUNT(keys); i++)
		order = text_compare_natural(json_get_text(*(json_t *const *)a, keys[i]),
					     json_get_text(*(json_t *const *)b, keys[i]));
	return order;
}

/* If the same nodes differ in the same way on several parts, that is one entry of `found`. */
static int add_outlier(json_t *found, const struct outlier *outlier)
{
	const char *subject = strstr(outlier->key, BETWEEN) + 1;
	size_t what = (size_t)(subject - 1 - outlier->key);
	json_t *hostlist = names_fold(outlier->names), *entry;
	struct buf same = {0};
	int rc = hostlist ? 0 : -1;

	buf_printf(&same, "%.*s\t%s\t%s\t%s", (int)what, outlier->key, outlier->value,
		   outlier->usual, hostlist ? json_string_value(hostlist) : "");
	if (rc == 0 && !same.failed && !json_object_get(found, same.data))
		rc = json_object_set_new(
			found, same.data,
			json_pack("{s:s%, s:[], s:o, s:o, s:I, s:o, s:O}", "what", outlier->key,
				  what, "subjects", "value", json_text(outlier->value), "usual",
				  json_text(outlier->usual), "peers", (json_int_t)outlier->peers,
				  "nodes", names_sorted(outlier->names), "hostlist", hostlist));
	entry = same.failed ? NULL : json_object_get(found, same.data);
	if (entry && subject[0])
		rc |= json_array_append_new(json_object_get(entry, "subjects"), json_text(subject));
	json_decref(hostlist);
	buf_free(&same);
	return entry ? rc : -1;
}

static size_t count_readings(json_t *values)
{
	const char *value;
	size_t count = 0;
	json_t *names;

	json_object_foreach (values, value, names)
		count += json_array_size(names);
	return count;
}

static int compare_setting(json_t *found, const char *key, json_t *values)
{
	struct outlier outlier = {.key = key, .usual = ""};
	size_t count = count_readings(values);
	const char *value;
	json_t *names;
	int rc = 0;

	json_object_foreach (values, value, names) {
		if (2 * json_array_size(names) > count) {
			outlier.usual = value;
			outlier.peers = json_array_size(names);
		}
	}
	json_object_foreach (values, outlier.value, names) {
		outlier.names = names;
		if (outlier.value != outlier.usual)
			rc |= add_outlier(found, &outlier);
	}
	return rc;
}

/* The count that most nodes have, and of two such the larger. */
static const char *usual_count(json_t *counts)
{
	const char *count, *usual = "0";
	size_t most = 0;
	json_t *names;

	json_object_foreach (counts, count, names) {
		if (json_array_size(names) > most ||
		    (json_array_size(names) == most && text_compare_natural(count, usual) > 0)) {
			most = json_array_size(names);
			usual = count;
		}
	}
	return usual;
}

/* The nodes with fewer parts than is usual, except for `holders`. */
static json_t *nodes_without(json_t *counts, const json_t *holders)
{
	const char *usual = usual_count(counts), *key;
	json_t *set = json_object(), *list = json_array(), *names, *name;
	size_t i;
	int rc = 0;

	json_object_foreach (counts, key, names)
		if (text_compare_natural(key, usual) < 0)
			json_array_foreach (names, i, name)
				rc |= json_object_set(set, json_string_value(name), name);
	json_array_foreach (holders, i, name)
		json_object_del(set, json_string_value(name));
	json_object_foreach (set, key, name)
		rc |= json_array_append(list, name);
	json_decref(set);
	return json_unless_failed(list, rc);
}

/* A node with all its parts lacks none, though they may have other addresses than its peers'. */
static int compare_parts(json_t *found, const char *key, json_t *parts, json_t *counts)
{
	size_t complete = json_array_size(json_object_get(counts, usual_count(counts)));
	const char *subject;
	json_t *holders;
	int rc = 0;

	json_object_foreach (parts, subject, holders) {
		size_t peers = json_array_size(holders);
		char place[192];
		json_t *names;

		if (2 * peers <= complete)
			continue;
		if (!(names = nodes_without(counts, holders)))
			return -1;
		TEXT_FORMAT(place, "%s%s", key, subject);
		if (json_array_size(names))
			rc |= add_outlier(found, &(struct outlier){place, "missing", "present",
								   names, peers});
		json_decref(names);
	}
	return rc;
}

struct reading {
	double number;
	size_t count;
};

static int compare_readings(const void *a, const void *b)
{
	const struct reading *first = a, *second = b;

	return (first->number > second->number) - (first->number < second->number);
}

/* For an even count, the lower of the two middle values. Negative without memory. */
static double median_of(json_t *values)
{
	struct reading *readings = calloc(json_object_size(values) + 1, sizeof *readings);
	size_t count = 0, left = (count_readings(values) + 1) / 2;
	const char *value;
	json_t *names;
	double median;

	if (!readings)
		return -1;
	json_object_foreach (values, value, names)
		readings[count++] = (struct reading){strtod(value, NULL), json_array_size(names)};
	qsort(readings, count, sizeof *readings, compare_readings);
	for (count = 0; readings[count].count < left; count++)
		left -= readings[count].count;
	median = readings[count].number;
	free(readings);
	return median;
}

static int compare_errors(json_t *found, const struct measure *measure, const char *key,
			  json_t *values)
{
	double median = median_of(values);
	char text[64], usual[64];
	const char *value;
	json_t *names;
	int rc = 0;

	if (median < 0)
		return -1;
	TEXT_FORMAT(usual, "%.15g%s", median, measure->unit);
	json_object_foreach (values, value, names) {
		double number = strtod(value, NULL);

		TEXT_FORMAT(text, "%.15g%s", number, measure->unit);
		if (number >= measure->least && number >= measure->factor * median)
			rc |= add_outlier(found, &(struct outlier){key, text, usual, names,
								   count_readings(values) -
									   json_array_size(names)});
	}
	return rc;
}

static json_t *differences_of(const json_t *kind)
{
	json_t *found = json_object(), *list = json_array(), *values;
	const char *key;
	int rc = 0;

	json_object_foreach (json_object_get(kind, "settings"), key, values)
		rc |= compare_setting(found, key, values);
	json_object_foreach (json_object_get(kind, "parts"), key, values)
		rc |= compare_parts(found, key, values,
				    json_object_get(json_object_get(kind, "settings"), key));
	json_object_foreach (json_object_get(kind, by_rate.name), key, values)
		rc |= compare_errors(found, &by_rate, key, values);
	json_object_foreach (json_object_get(kind, by_total.name), key, values)
		rc |= compare_errors(found, &by_total, key, values);
	json_object_foreach (found, key, values)
		rc |= json_array_append(list, values);
	json_decref(found);
	return json_sorted(json_unless_failed(list, rc), by_nodes);
}

json_t *peers_compare(const struct peers *peers)
{
	json_t *list = json_array(), *kind;
	const char *hardware;
	int rc = 0;

	json_object_foreach (peers->kinds, hardware, kind) {
		const json_t *names = json_object_get(kind, "nodes");

		rc |= json_array_append_new(
			list, json_pack("{s:s, s:I, s:o, s:o}", "hardware", hardware, "count",
					(json_int_t)json_array_size(names), "hostlist",
					names_fold(names), "differences", differences_of(kind)));
	}
	return json_sorted(json_unless_failed(list, rc), by_nodes);
}
