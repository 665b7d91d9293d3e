/* The public form of a finding, which is also how the journal stores it. */
#include "model/finding.h"

#include <limits.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define FIELD(name) #name, offsetof(struct finding, name), sizeof(((struct finding *)0)->name)

static const struct field {
	const char *key;
	size_t offset, size;
	bool always; /* null when empty; the others are left out */
} fields[] = {
	{FIELD(subject), true},	 {FIELD(pci), true},	  {FIELD(serial), true},
	{FIELD(expected), true}, {FIELD(observed), true}, {FIELD(message), true},
	{FIELD(action), true},	 {FIELD(clears), false},  {FIELD(device), false},
	{FIELD(netdev), false},	 {FIELD(group), false},	  {FIELD(uuid), false},
};

json_t *words_to_json(const char *words)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t len; (len = strcspn(words, " ")); words += len + (words[len] == ' '))
		rc |= json_array_append_new(list, json_stringn(words, len));
	return json_unless_failed(list, rc);
}

json_t *far_end_to_json(const struct far_end *far_end)
{
	if (!far_end->name[0] && !far_end->id[0])
		return json_null();
	return json_pack("{s:o, s:o, s:o}", "switch", json_text(far_end->name), "id",
			 json_text(far_end->id), "port", json_text(far_end->port));
}

json_t *finding_to_json(const struct finding *finding)
{
	json_t *json = json_pack("{s:s, s:s}", "code", finding->code->name, "severity",
				 severity_names[finding->severity]);
	int rc = 0;

	for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
		const char *text = (const char *)finding + field->offset;

		if (text[0] || field->always)
			rc |= json_object_set_new(json, field->key, json_text(text));
	}
	rc |= json_object_set_new(json, "repair", json_string(repair_names[finding->repair]));
	if (finding->xid)
		rc |= json_object_set_new(json, "xid", json_integer(finding->xid));
	if (finding->broken)
		rc |= json_object_set_new(json, "broken", json_true());
	rc |= json_object_set_new(json, "affects", words_to_json(finding->affects));
	if (finding->jobs[0])
		rc |= json_object_set_new(json, "jobs", words_to_json(finding->jobs));
	if (finding->far_end.name[0] || finding->far_end.id[0])
		rc |= json_object_set_new(json, "far_end", far_end_to_json(&finding->far_end));
	if (finding->since)
		rc |= json_object_set_new(json, "since", json_time(finding->since));
	return json_unless_failed(json, rc);
}

static void read_text(char *text, size_t size, const json_t *json, const char *key)
{
	text_copy(text, size, json_get_text(json, key));
	text_clean(text);
}

static void read_words(char *words, size_t size, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_is_string(json_array_get(list, i)))
			words_add(words, size, json_string_value(json_array_get(list, i)));
	text_clean(words);
}

void far_end_from_json(struct far_end *far_end, const json_t *json)
{
	read_text(far_end->name, sizeof far_end->name, json, "switch");
	read_text(far_end->id, sizeof far_end->id, json, "id");
	read_text(far_end->port, sizeof far_end->port, json, "port");
}

int finding_from_json(struct finding *finding, const json_t *json)
{
	const struct code *code = code_find(json_get_text(json, "code"));
	int severity = name_index(severity_names, json_get_text(json, "severity"));
	int repair = name_index(repair_names, json_get_text(json, "repair"));
	int64_t xid = json_get_int(json, "xid", 0);

	if (!code || severity < 0)
		return -1;
	*finding = (struct finding){
		.code = code,
		.severity = (enum severity)severity,
		.since = json_get_time(json, "since", 0),
		/* The first release stored none. */
		.repair = repair < 0 ? code->repair : (enum repair)repair,
		.broken = json_is_true(json_object_get(json, "broken")),
		.xid = xid > 0 && xid <= INT_MAX ? (int)xid : 0,
	};
	for (const struct field *field = fields; field < fields + COUNT(fields); field++)
		read_text((char *)finding + field->offset, field->size, json, field->key);
	read_words(finding->affects, sizeof finding->affects, json_object_get(json, "affects"));
	read_words(finding->jobs, sizeof finding->jobs, json_object_get(json, "jobs"));
	far_end_from_json(&finding->far_end, json_object_get(json, "far_end"));
	return 0;
}
