/*
 * The stored form of the memory. One table for each struct serves both directions, and a value
 * that is zero is left out, which keeps the memory of a healthy node small.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "source/kmsg/rules.h"

enum { FORMAT_VERSION = 1, LONGEST_LIST = 65536 };
/* Far above any real time or count, and low enough that sums of a few cannot overflow. */
#define LARGEST (INT64_C(1) << 60)

enum type {
	TEXT,
	BOOL,
	INT,
	INT64,
	UINT64,
	REAL,
	NAMED,
	CODE,
	FINDING,
	STRUCT,
	ARRAY,
	BOUNDED,
	LIST
};

struct field {
	const char *key;
	enum type type;
	size_t offset, size;
	const struct field *fields; /* of the struct, or of each element */
	size_t element_size;
	size_t count_offset;	  /* for BOUNDED, a fixed array, and LIST, an allocated one */
	const char *const *names; /* for NAMED, an enum */
};

/* Each table first defines OWNER as its struct. */
#define MEMBER(name) (((OWNER *)0)->name)
#define FIELD(kind, name) #name, kind, offsetof(OWNER, name), sizeof(__typeof__(MEMBER(name)))
#define EACH(name, table) table, sizeof(__typeof__(*MEMBER(name)))
#define COUNTED(kind, name, count, table) \
	FIELD(kind, name), EACH(name, table), offsetof(OWNER, count)

#define OWNER struct span
static const struct field span_fields[] = {
	{FIELD(INT64, from)}, {FIELD(INT64, to)}, {FIELD(REAL, amount)}, {0}};
#undef OWNER

#define OWNER struct window
static const struct field window_fields[] = {{COUNTED(BOUNDED, spans, count, span_fields)}, {0}};
#undef OWNER

#define OWNER struct baseline
static const struct field baseline_fields[] = {
	{FIELD(BOOL, known)}, {FIELD(UINT64, value)}, {FIELD(INT64, at)}, {0}};
#undef OWNER

#define OWNER struct gauge
static const struct field gauge_fields[] = {
	{FIELD(STRUCT, window), window_fields},
	{FIELD(BOOL, tripped)},
	{FIELD(INT64, tripped_at)},
	{FIELD(REAL, peak)},
	{FIELD(REAL, allowed)},
	{FIELD(INT64, length)},
	{0},
};
#undef OWNER

#define OWNER struct meter
static const struct field meter_fields[] = {
	{FIELD(TEXT, name)},
	{FIELD(STRUCT, baseline), baseline_fields},
	{FIELD(STRUCT, warning), gauge_fields},
	{FIELD(STRUCT, critical), gauge_fields},
	{0},
};
#undef OWNER

#define OWNER struct flap_history
static const struct field flap_fields[] = {
	{FIELD(INT, running)},
	{FIELD(ARRAY, baselines), EACH(baselines, baseline_fields)},
	{FIELD(ARRAY, drops), EACH(drops, window_fields)},
	{FIELD(BOOL, flapping)},
	{FIELD(INT64, worst)},
	{FIELD(INT64, calm_since)},
	{0},
};
#undef OWNER

#define OWNER struct far_end
static const struct field far_end_fields[] = {
	{FIELD(TEXT, name)}, {FIELD(TEXT, id)}, {FIELD(TEXT, port)}, {0}};
#undef OWNER

#define OWNER struct port_history
static const struct field port_fields[] = {
	{FIELD(TEXT, device)},
	{FIELD(INT, number)},
	{FIELD(TEXT, pci)},
	{FIELD(TEXT, serial)},
	{FIELD(TEXT, guid)},
	{FIELD(TEXT, netdev)},
	{FIELD(TEXT, group)},
	{FIELD(STRUCT, far_end), far_end_fields},
	{FIELD(TEXT, jobs)},
	{FIELD(INT64, jobs_at)},
	{FIELD(INT64, seen_at)},
	{FIELD(BOOL, present)},
	{FIELD(UINT64, generation)},
	{FIELD(INT, member_count)},
	{FIELD(STRUCT, flap), flap_fields},
	{COUNTED(LIST, meters, meter_count, meter_fields)},
	{0},
};
#undef OWNER

#define OWNER struct function_history
static const struct field function_fields[] = {
	{FIELD(TEXT, address)},
	{FIELD(TEXT, serial)},
	{FIELD(TEXT, parent)},
	{FIELD(BOOL, is_gpu)},
	{FIELD(INT64, fatal)},
	{FIELD(INT64, forgiven)},
	{FIELD(ARRAY, meters), EACH(meters, meter_fields)},
	{0},
};
#undef OWNER

#define OWNER struct latch
static const struct field latch_fields[] = {
	{FIELD(CODE, code)},	  {FIELD(NAMED, severity), .names = severity_names},
	{FIELD(TEXT, address)},	  {FIELD(TEXT, serial)},
	{FIELD(TEXT, meaning)},	  {FIELD(TEXT, line)},
	{FIELD(INT64, at)},	  {FIELD(NAMED, repair), .names = repair_names},
	{FIELD(INT, flags)},	  {FIELD(INT, number)},
	{FIELD(BOOL, recovered)}, {0},
};
#undef OWNER

#define OWNER struct logged_device
static const struct field logged_fields[] = {
	{FIELD(TEXT, address)},
	{FIELD(TEXT, uuid)},
	{FIELD(TEXT, serial)},
	{FIELD(BOOL, resetting)},
	{FIELD(INT64, reset_at)},
	{FIELD(INT, recoveries)},
	{FIELD(INT64, recovered_at)},
	{FIELD(INT64, recovered_pcie_errors)},
	{0},
};
#undef OWNER

#define OWNER struct report
static const struct field report_fields[] = {
	{FIELD(TEXT, name)},
	{FIELD(NAMED, severity), .names = severity_names},
	{FIELD(TEXT, message)},
	{FIELD(INT64, ttl)},
	{FIELD(BOOL, timed)},
	{FIELD(INT64, at)},
	{0},
};
#undef OWNER

#define OWNER struct open_finding
static const struct field open_fields[] = {{FIELD(FINDING, finding)}, {FIELD(BOOL, released)}, {0}};
#undef OWNER

#define OWNER struct instant
static const struct field instant_fields[] = {{FIELD(INT64, mono)}, {FIELD(INT64, wall)}, {0}};
#undef OWNER

#define OWNER struct judge_memory
static const struct field memory_fields[] = {
	{FIELD(BOOL, started)},
	{FIELD(INT64, clock)},
	{FIELD(STRUCT, instant), instant_fields},
	{FIELD(TEXT, boot_id)},
	{FIELD(INT64, uptime)},
	{FIELD(INT64, maintenance_at)},
	{FIELD(UINT64, next_record)},
	{COUNTED(LIST, open, open_count, open_fields)},
	{COUNTED(LIST, ports, port_count, port_fields)},
	{COUNTED(LIST, functions, function_count, function_fields)},
	{COUNTED(LIST, latches, latch_count, latch_fields)},
	{COUNTED(LIST, reports, report_count, report_fields)},
	{COUNTED(LIST, logged, logged_count, logged_fields)},
	{0},
};
#undef OWNER

static json_t *write_struct(const struct field *fields, const char *owner);

static json_t *write_elements(const struct field *field, const char *elements, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; list && i < count; i++)
		if (json_array_append_new(list, write_struct(field->fields,
							     elements + i * field->element_size))) {
			json_decref(list);
			return NULL;
		}
	return list;
}

static json_t *write_value(const struct field *field, const char *owner)
{
	const void *at = owner + field->offset;
	const size_t *count = (const void *)(owner + field->count_offset);

	switch (field->type) {
	case TEXT:
		return json_text(at);
	case BOOL:
		return json_boolean(*(const bool *)at);
	case INT:
		return json_integer(*(const int *)at);
	case INT64:
		return json_integer(*(const int64_t *)at);
	case UINT64: /* as text, since jansson's integers are signed */
		return json_sprintf("%" PRIu64, *(const uint64_t *)at);
	case REAL:
		return json_real(*(const double *)at);
	case NAMED:
		return json_string(field->names[*(const unsigned *)at]);
	case CODE:
		return json_string((*(const struct code *const *)at)->name);
	case FINDING:
		return finding_to_json(at);
	case STRUCT:
		return write_struct(field->fields, at);
	case ARRAY:
		return write_elements(field, at, field->size / field->element_size);
	case BOUNDED:
		return write_elements(field, at, *count);
	default:
		return write_elements(field, *(const char *const *)at, *count);
	}
}

static bool is_blank(const struct field *field, const char *owner)
{
	const char *at = owner + field->offset;

	if (field->type == BOUNDED || field->type == LIST)
		return !*(const size_t *)(const void *)(owner + field->count_offset);
	if (field->type == TEXT || field->type == NAMED)
		return field->type == TEXT && !at[0];
	if (field->type != STRUCT)
		return !at[0] && memcmp(at, at + 1, field->size - 1) == 0;
	for (const struct field *inner = field->fields; inner->key; inner++)
		if (!is_blank(inner, at))
			return false;
	return true;
}

static json_t *write_struct(const struct field *fields, const char *owner)
{
	json_t *object = json_object();

	for (const struct field *field = fields; object && field->key; field++)
		if (!is_blank(field, owner) &&
		    json_object_set_new(object, field->key, write_value(field, owner)) < 0) {
			json_decref(object);
			return NULL;
		}
	return object;
}

json_t *judge_memory_to_json(const struct judge_memory *memory)
{
	json_t *json = write_struct(memory_fields, (const char *)memory);

	if (json_object_set_new(json, "version", json_integer(FORMAT_VERSION)) == 0 &&
	    unknown_put_members(json, memory->unknown_members) == 0 &&
	    unknown_put_entries(json, memory->unknown_entries) == 0)
		return json;
	json_decref(json);
	return NULL;
}

static int damaged(const struct field *field, struct error *err)
{
	errno = EINVAL;
	return error_set(err, "the judge's stored memory is damaged at '%s'", field->key);
}

static int read_struct(const struct field *fields, char *owner, const json_t *json,
		       struct error *err);

static int read_elements(const struct field *field, char *owner, const json_t *list,
			 struct error *err)
{
	size_t most = field->type == LIST ? LONGEST_LIST : field->size / field->element_size;
	size_t *count = (void *)(owner + field->count_offset);

	if (!json_is_array(list) || json_array_size(list) > most)
		return damaged(field, err);
	for (size_t i = 0; i < json_array_size(list); i++) {
		char *element =
			field->type == LIST
				? array_push(owner + field->offset, count, field->element_size)
				: owner + field->offset + i * field->element_size;

		if (!element)
			return error_no_memory(err);
		if (field->type == BOUNDED)
			++*count;
		if (!json_is_object(json_array_get(list, i)))
			return damaged(field, err);
		if (read_struct(field->fields, element, json_array_get(list, i), err) < 0)
			return -1;
	}
	return 0;
}

static bool read_scalar(const struct field *field, void *at, const json_t *json)
{
	const char *text = json_is_string(json) ? json_string_value(json) : "";
	json_int_t integer = json_integer_value(json);
	double real = json_number_value(json);
	int index;
	char *end;

	switch (field->type) {
	case TEXT:
		text_copy(at, field->size, text);
		text_clean(at);
		return json_is_string(json);
	case BOOL:
		*(bool *)at = json_is_true(json);
		return json_is_boolean(json);
	case INT:
		*(int *)at = (int)integer;
		return json_is_integer(json) && integer == *(int *)at;
	case INT64:
		*(int64_t *)at = integer;
		return json_is_integer(json) && integer >= -LARGEST && integer <= LARGEST;
	case UINT64:
		*(uint64_t *)at = strtoull(text, &end, 10);
		return end != text && !*end;
	case REAL:
		*(double *)at = real;
		return json_is_number(json) && real >= 0 && real < 1e100;
	case NAMED:
		index = name_index(field->names, text);
		*(unsigned *)at = index < 0 ? 0 : (unsigned)index;
		/* For a repair that it does not know, latches_upgrade finds another. */
		return index >= 0 || field->names == repair_names;
	case CODE:
		return (*(const struct code **)at = code_find(text)) != NULL;
	default:
		return finding_from_json(at, json) == 0;
	}
}

static int read_value(const struct field *field, char *owner, const json_t *json, struct error *err)
{
	if (field->type > STRUCT)
		return read_elements(field, owner, json, err);
	if (field->type == STRUCT && json_is_object(json))
		return read_struct(field->fields, owner + field->offset, json, err);
	if (field->type == STRUCT || !read_scalar(field, owner + field->offset, json))
		return damaged(field, err);
	return 0;
}

static int read_struct(const struct field *fields, char *owner, const json_t *json,
		       struct error *err)
{
	for (const struct field *field = fields; field->key; field++) {
		const json_t *value = json_object_get(json, field->key);

		if (value && read_value(field, owner, value, err) < 0)
			return -1;
	}
	return 0;
}

static int read_memory(struct judge_memory *memory, json_t *stored, struct error *err)
{
	json_t *known;

	memory->unknown_entries = json_object();
	if (!stored || !memory->unknown_entries ||
	    unknown_take_entries(stored, memory->unknown_entries) < 0)
		return error_no_memory(err);
	if (read_struct(memory_fields, (char *)memory, stored, err) < 0)
		return -1;
	latches_upgrade(memory);
	known = write_struct(memory_fields, (const char *)memory);
	memory->unknown_members = known ? unknown_members(stored, known) : NULL;
	json_decref(known);
	return memory->unknown_members ? 0 : error_no_memory(err);
}

struct judge_memory *judge_memory_from_json(const json_t *json, struct error *err)
{
	int64_t version = json_get_int(json, "version", 0);
	struct judge_memory *memory;
	json_t *stored;

	if (version != FORMAT_VERSION) {
		errno = version > FORMAT_VERSION ? ENOTSUP : EINVAL;
		error_set(err,
			  "the judge's stored memory has format %" PRId64 ", and this version "
			  "of Ripstop reads format %d",
			  version, FORMAT_VERSION);
		return NULL;
	}
	memory = judge_memory_create();
	stored = json_deep_copy(json);
	if (!memory) {
		error_no_memory(err);
	} else if (read_memory(memory, stored, err) < 0) {
		judge_memory_destroy(memory);
		memory = NULL;
	}
	json_decref(stored);
	return memory;
}
