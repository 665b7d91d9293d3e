/* Writes a struct as JSON, and reads it back, by its table of fields. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "judge/state.h"
#include "source/source.h"

enum { LONGEST_LIST = 65536 };
/* Far above any real time or count, and low enough that sums of a few cannot overflow. */
#define LARGEST (INT64_C(1) << 60)

static json_t *write_sources(unsigned set)
{
	json_t *list = json_array();
	int rc = 0;

	FOR_EACH_SOURCE (source)
		if (set & SOURCE_BIT(source->id))
			rc |= json_array_append_new(list, json_string(source->name));
	return json_unless_failed(list, rc);
}

static json_t *write_elements(const struct state_field *field, const char *elements, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; list && i < count; i++)
		if (json_array_append_new(
			    list,
			    state_to_json(field->fields, elements + i * field->element_size))) {
			json_decref(list);
			return NULL;
		}
	return list;
}

static json_t *write_value(const struct state_field *field, const char *owner)
{
	const void *at = owner + field->offset;
	const size_t *count = (const void *)(owner + field->count_offset);

	switch (field->type) {
	case FIELD_TEXT:
		return json_text(at);
	case FIELD_BOOL:
		return json_boolean(*(const bool *)at);
	case FIELD_INT:
		return json_integer(*(const int *)at);
	case FIELD_INT64:
		return json_integer(*(const int64_t *)at);
	case FIELD_UINT64: /* as text, since jansson's integers are signed */
		return json_sprintf("%" PRIu64, *(const uint64_t *)at);
	case FIELD_REAL:
		return json_real(*(const double *)at);
	case FIELD_NAMED:
		return json_string(field->names[*(const unsigned *)at]);
	case FIELD_CODE:
		return json_string((*(const struct code *const *)at)->name);
	case FIELD_FINDING:
		return finding_to_json(at);
	case FIELD_SOURCE_SET:
		return write_sources(*(const unsigned *)at);
	case FIELD_STRUCT:
		return state_to_json(field->fields, at);
	case FIELD_ARRAY:
		return write_elements(field, at, field->size / field->element_size);
	case FIELD_BOUNDED:
		return write_elements(field, at, *count);
	default:
		return write_elements(field, *(const char *const *)at, *count);
	}
}

static bool is_blank(const struct state_field *field, const char *owner)
{
	const char *at = owner + field->offset;

	if (field->type == FIELD_BOUNDED || field->type == FIELD_LIST)
		return !*(const size_t *)(const void *)(owner + field->count_offset);
	if (field->type == FIELD_TEXT || field->type == FIELD_NAMED)
		return field->type == FIELD_TEXT && !at[0];
	if (field->type != FIELD_STRUCT)
		return !at[0] && memcmp(at, at + 1, field->size - 1) == 0;
	for (const struct state_field *inner = field->fields; inner->key; inner++)
		if (!is_blank(inner, at))
			return false;
	return true;
}

static int write_members(json_t *object, const struct state_field *fields, const char *owner);

static int write_per_source(json_t *object, const struct state_field *field, const char *owner)
{
	void *const *states = (const void *)(owner + field->offset);
	int rc = 0;

	for (size_t i = 0; i < field->size / sizeof *states; i++)
		if (states[i])
			rc |= write_members(object, field->type_of(i)->fields, states[i]);
	return rc;
}

static int write_members(json_t *object, const struct state_field *fields, const char *owner)
{
	int rc = 0;

	for (const struct state_field *field = fields; rc == 0 && field->key; field++)
		if (field->type == FIELD_PER_SOURCE)
			rc = write_per_source(object, field, owner);
		else if (!is_blank(field, owner))
			rc = json_object_set_new(object, field->key, write_value(field, owner));
	return rc;
}

json_t *state_to_json(const struct state_field *fields, const void *owner)
{
	json_t *object = json_object();

	return json_unless_failed(object, write_members(object, fields, owner));
}

static int damaged(const struct state_field *field, struct error *err)
{
	errno = EINVAL;
	return error_set(err, "the judge's stored memory is damaged at '%s'", field->key);
}

static int read_elements(const struct state_field *field, char *owner, const json_t *list,
			 struct error *err)
{
	size_t most = field->type == FIELD_LIST ? LONGEST_LIST : field->size / field->element_size;
	size_t *count = (void *)(owner + field->count_offset);

	if (!json_is_array(list) || json_array_size(list) > most)
		return damaged(field, err);
	for (size_t i = 0; i < json_array_size(list); i++) {
		char *element =
			field->type == FIELD_LIST
				? array_push(owner + field->offset, count, field->element_size)
				: owner + field->offset + i * field->element_size;

		if (!element || state_init(field->fields, element) < 0)
			return error_no_memory(err);
		if (field->type == FIELD_BOUNDED)
			++*count;
		if (!json_is_object(json_array_get(list, i)))
			return damaged(field, err);
		if (state_from_json(field->fields, element, json_array_get(list, i), err) < 0)
			return -1;
	}
	return 0;
}

/* The name of a later release's source is skipped. */
static unsigned read_sources(const json_t *list)
{
	const json_t *name;
	unsigned set = 0;
	size_t i;

	json_array_foreach (list, i, name)
		FOR_EACH_SOURCE (source)
			if (json_is_string(name) &&
			    text_equal(json_string_value(name), source->name))
				set |= SOURCE_BIT(source->id);
	return set;
}

static bool read_scalar(const struct state_field *field, void *at, const json_t *json)
{
	const char *text = json_is_string(json) ? json_string_value(json) : "";
	json_int_t integer = json_integer_value(json);
	double real = json_number_value(json);
	int index;
	char *end;

	switch (field->type) {
	case FIELD_TEXT:
		text_copy(at, field->size, text);
		text_clean(at);
		return json_is_string(json);
	case FIELD_BOOL:
		*(bool *)at = json_is_true(json);
		return json_is_boolean(json);
	case FIELD_INT:
		*(int *)at = (int)integer;
		return json_is_integer(json) && integer == *(int *)at;
	case FIELD_INT64:
		*(int64_t *)at = integer;
		return json_is_integer(json) && integer >= -LARGEST && integer <= LARGEST;
	case FIELD_UINT64:
		*(uint64_t *)at = strtoull(text, &end, 10);
		return end != text && !*end;
	case FIELD_REAL:
		*(double *)at = real;
		return json_is_number(json) && real >= 0 && real < 1e100;
	case FIELD_NAMED:
		index = name_index(field->names, text);
		*(unsigned *)at = index < 0 ? 0 : (unsigned)index;
		/*
		 * A repair that this release does not know is not damage: the source chooses
		 * another.
		 */
		return index >= 0 || field->names == repair_names;
	case FIELD_CODE:
		return (*(const struct code **)at = code_find(text)) != NULL;
	case FIELD_SOURCE_SET:
		*(unsigned *)at = read_sources(json);
		return json_is_array(json);
	default:
		return finding_from_json(at, json) == 0;
	}
}

static int read_value(const struct state_field *field, char *owner, const json_t *json,
		      struct error *err)
{
	if (field->type > FIELD_STRUCT)
		return read_elements(field, owner, json, err);
	if (field->type == FIELD_STRUCT && json_is_object(json))
		return state_from_json(field->fields, owner + field->offset, json, err);
	if (field->type == FIELD_STRUCT || !read_scalar(field, owner + field->offset, json))
		return damaged(field, err);
	return 0;
}

static int read_per_source(const struct state_field *field, char *owner, const json_t *json,
			   struct error *err)
{
	void **states = (void *)(owner + field->offset);

	for (size_t i = 0; i < field->size / sizeof *states; i++)
		if (states[i] &&
		    state_from_json(field->type_of(i)->fields, states[i], json, err) < 0)
			return -1;
	return 0;
}

int state_from_json(const struct state_field *fields, void *owner, const json_t *json,
		    struct error *err)
{
	int rc = 0;

	for (const struct state_field *field = fields; rc == 0 && field->key; field++) {
		const json_t *value = json_object_get(json, field->key);

		if (field->type == FIELD_PER_SOURCE)
			rc = read_per_source(field, owner, json, err);
		else if (value)
			rc = read_value(field, owner, value, err);
	}
	return rc;
}
