#include "journal/outage.h"

#include "base/text.h"
#include "model/serial.h"

/* Findings beyond the first few are mostly consequences. Of the repairs, the last are kept. */
enum { MAX_FINDINGS = 6, MAX_REPAIRS = 8, MAX_QUOTED = 256 };

unsigned finding_flags(const json_t *finding)
{
	const struct code *code = code_find(json_get_text(finding, "code"));

	return code ? code->flags : 0;
}

/* What a cable or a switch can cause. A port has no GIDs while its link is on the way up. */
static bool is_of_link(const json_t *finding)
{
	unsigned flags = finding_flags(finding), coming_up = CODE_FROM_BOOT | CODE_OF_PORT;

	return (flags & CODE_FROM_SWITCH && !(flags & CODE_OF_MOUNT)) ||
	       (flags & coming_up) == coming_up;
}

static json_t *part_of(const json_t *finding)
{
	if (json_get_text(finding, "uuid")[0] || finding_flags(finding) & CODE_OF_GPU)
		return json_string("gpu");
	return json_get_text(finding, "device")[0] ? json_string("adapter") : json_null();
}

json_t *outage_create(const json_t *finding, int64_t time)
{
	return json_pack("{s:o, s:n, s:n, s:n, s:n, s:n, s:n, s:[], s:o, s:n, s:n, s:n, s:b, s:[],"
			 " s:[], s:[]}",
			 "subject", json_text(finding_culprit(finding).text), "part", "serial",
			 "slot", "device", "cable", "far_end", "codes", "start", json_time(time),
			 "end", "why", "excused", "link", 1, "open", "findings", "repairs");
}

bool outage_is_open(const json_t *outage)
{
	return json_is_null(json_object_get(outage, "end"));
}

static bool share(const json_t *a, const char *a_key, const json_t *b, const char *b_key)
{
	const char *text = json_get_text(a, a_key);

	return text[0] && text_equal(text, json_get_text(b, b_key));
}

static int index_of_open(const json_t *outage, const json_t *finding)
{
	const json_t *open = json_object_get(outage, "open");

	for (size_t i = 0; i < json_array_size(open); i++)
		if (share(json_array_get(open, i), "code", finding, "code") &&
		    share(json_array_get(open, i), "subject", finding, "subject"))
			return (int)i;
	return -1;
}

bool outage_holds(const json_t *outage, const json_t *finding)
{
	return index_of_open(outage, finding) >= 0;
}

bool outage_has_code(const json_t *outage, const char *code)
{
	const json_t *codes = json_object_get(outage, "codes");

	for (size_t i = 0; i < json_array_size(codes); i++)
		if (json_is_string(json_array_get(codes, i)) &&
		    text_equal(json_string_value(json_array_get(codes, i)), code))
			return true;
	return false;
}

bool outage_has_name(const json_t *outage, const char *name)
{
	const json_t *findings = json_object_get(outage, "findings");

	for (size_t i = 0; i < json_array_size(findings); i++)
		if (text_equal(json_get_text(json_array_get(findings, i), "subject"), name))
			return true;
	return text_equal(json_get_text(outage, "subject"), name) ||
	       text_equal(json_get_text(outage, "slot"), name) ||
	       text_equal(json_get_text(outage, "device"), name);
}

static bool has_other_serial(const json_t *outage, const json_t *finding)
{
	return !share(outage, "serial", finding, "serial") &&
	       serial_is_real(json_get_text(outage, "serial")) &&
	       serial_is_real(json_get_text(finding, "serial"));
}

/* The functions of an adapter are one part. The GPUs of a board share a serial too, and are not. */
static bool share_adapter(const json_t *outage, const json_t *finding)
{
	return share(outage, "serial", finding, "serial") &&
	       !text_equal(json_get_text(outage, "part"), "gpu");
}

bool outage_is_about(const json_t *outage, const json_t *finding)
{
	if (!outage_is_open(outage) && has_other_serial(outage, finding))
		return false;
	if (text_equal(json_get_text(outage, "subject"), finding_culprit(finding).text))
		return true;
	if (json_is_true(json_object_get(outage, "link")) && is_of_link(finding))
		return false;
	return share_adapter(outage, finding) || share(outage, "slot", finding, "pci") ||
	       share(outage, "device", finding, "device");
}

bool outage_is_in_slot(const json_t *outage, const json_t *replaced)
{
	if (text_equal(json_get_text(replaced, "part"), "cable"))
		return share(outage, "subject", replaced, "subject");
	return share(outage, "slot", replaced, "pci") ||
	       (text_equal(json_get_text(replaced, "part"), "adapter") &&
		share(outage, "serial", replaced, "previous_serial"));
}

/* Takes `value`. The first finding that knows a thing about the part says it. */
static int learn(json_t *outage, const char *key, json_t *value)
{
	if (json_is_null(json_object_get(outage, key)))
		return json_object_set_new(outage, key, value);
	json_decref(value);
	return 0;
}

static int learn_part(json_t *outage, const json_t *finding)
{
	const char *serial = json_get_text(finding, "serial");
	struct far_end far_end;

	far_end_from_json(&far_end, json_object_get(finding, "far_end"));
	return learn(outage, "part", part_of(finding)) |
	       learn(outage, "serial", json_text(serial_is_real(serial) ? serial : "")) |
	       learn(outage, "slot", json_text(json_get_text(finding, "pci"))) |
	       learn(outage, "device", json_text(json_get_text(finding, "device"))) |
	       learn(outage, "cable", json_text(json_get_text(finding, "cable"))) |
	       learn(outage, "far_end", far_end_to_json(&far_end));
}

static json_t *quote(const json_t *object, const char *key)
{
	char text[MAX_QUOTED];

	TEXT_SET(text, json_get_text(object, key));
	return json_text(text);
}

static json_t *name_of(const json_t *finding)
{
	return json_pack("{s:o, s:o}", "code", quote(finding, "code"), "subject",
			 quote(finding, "subject"));
}

static json_t *summary_of(const json_t *finding, int64_t time)
{
	json_t *summary = json_with(name_of(finding), "time", json_time(time));
	int64_t xid = json_get_int(finding, "xid", 0);

	summary = json_with(summary, "message", quote(finding, "message"));
	summary = json_with(summary, "observed", quote(finding, "observed"));
	return xid ? json_with(summary, "xid", json_integer(xid)) : summary;
}

int outage_add(json_t *outage, const json_t *finding, int64_t time)
{
	json_t *findings = json_object_get(outage, "findings");
	int rc = learn_part(outage, finding) | json_object_set_new(outage, "end", json_null()) |
		 json_object_set_new(outage, "why", json_null()) |
		 json_array_append_new(json_object_get(outage, "open"), name_of(finding));

	json_object_del(outage, "by");
	if (!is_of_link(finding))
		rc |= json_object_set_new(outage, "link", json_false());
	if (!outage_has_code(outage, json_get_text(finding, "code")))
		rc |= json_array_append_new(json_object_get(outage, "codes"),
					    quote(finding, "code"));
	if (json_array_size(findings) < MAX_FINDINGS)
		rc |= json_array_append_new(findings, summary_of(finding, time));
	return rc;
}

/* `cleared` says why, and may be NULL. A clock that was set back gives no negative length. */
static int end_if_empty(json_t *outage, const json_t *cleared, int64_t time)
{
	int64_t start = json_get_time(outage, "start", 0);

	if (json_array_size(json_object_get(outage, "open")))
		return 0;
	if (json_get_text(cleared, "by")[0] &&
	    json_object_set_new(outage, "by", quote(cleared, "by")) < 0)
		return -1;
	return json_object_set_new(outage, "end", json_time(time > start ? time : start)) |
	       json_object_set_new(outage, "why", quote(cleared, "why"));
}

int outage_remove(json_t *outage, const json_t *finding, int64_t time)
{
	json_array_remove(json_object_get(outage, "open"), (size_t)index_of_open(outage, finding));
	return end_if_empty(outage, finding, time);
}

int outage_keep_only(json_t *outage, const struct findings *open, int64_t time)
{
	json_t *names = json_object_get(outage, "open");
	size_t before = json_array_size(names);

	for (size_t i = before; i--;) {
		const json_t *name = json_array_get(names, i);
		const struct finding *finding =
			findings_find(open, code_find(json_get_text(name, "code")),
				      json_get_text(name, "subject"));

		if (!finding || finding->severity != SEVERITY_CRITICAL)
			json_array_remove(names, i);
	}
	if (json_array_size(names) == before)
		return 0;
	return end_if_empty(outage, NULL, time) < 0 ? -1 : 1;
}

int outage_add_repair(json_t *outage, const json_t *event)
{
	json_t *repairs = json_object_get(outage, "repairs");

	if (json_array_size(repairs) >= MAX_REPAIRS)
		json_array_remove(repairs, 0);
	return json_array_append_new(
		repairs, json_pack("{s:o, s:o, s:o}", "time", quote(event, "time"), "kind",
				   quote(event, "kind"), "message", quote(event, "message")));
}
