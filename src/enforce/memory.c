#include "enforce/memory.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define VERSION 1
#define MEMBER(type, name, member)                                   \
	{                                                            \
		name, type, offsetof(struct enforce_memory, member), \
			sizeof(((struct enforce_memory *)0)->member) \
	}
#define FIELD(type, member) MEMBER(type, #member, member)

enum type { FLAG, INTEGER, REAL, TEXT };

/* A member that an earlier release did not store reads as zero. */
static const struct field {
	const char *name;
	enum type type;
	size_t offset, size;
} fields[] = {
	MEMBER(TEXT, "reason", mark.reason),
	FIELD(TEXT, cause),
	FIELD(TEXT, aliases),
	FIELD(TEXT, held),
	FIELD(INTEGER, acted),
	FIELD(INTEGER, since),
	FIELD(INTEGER, tolerated),
	FIELD(INTEGER, excess_since),
	FIELD(INTEGER, journal_lost),
	FIELD(INTEGER, agent_started),
	FIELD(FLAG, unstored),
	FIELD(FLAG, dry_run),
	FIELD(FLAG, out),
	FIELD(FLAG, mark.counted),
	MEMBER(FLAG, "by_one_look", by_oneshot),
	FIELD(FLAG, excused),
	FIELD(FLAG, unsettled),
	FIELD(FLAG, latched),
	FIELD(FLAG, blocked),
	FIELD(FLAG, left_alone),
	FIELD(FLAG, left_out),
	FIELD(FLAG, empty),
	FIELD(FLAG, has_limits),
	FIELD(FLAG, limits.separate),
	FIELD(REAL, limits.max_out),
	FIELD(REAL, limits.max_out_broken),
};

void enforce_memory_add_return(struct enforce_memory *memory, int64_t now)
{
	memmove(memory->returns + 1, memory->returns, sizeof(memory->returns) - sizeof(now));
	memory->returns[0] = now;
}

void enforce_memory_excuse(struct enforce_memory *memory)
{
	if (!memory->out && !memory->excused) {
		memmove(memory->returns, memory->returns + 1,
			sizeof(memory->returns) - sizeof(memory->returns[0]));
		memory->returns[BOUNCE_COUNT_MAX - 1] = 0;
	}
	memory->excused = true;
}

bool enforce_memory_bounces(const struct enforce_memory *memory,
			    const struct enforce_policy *policy, int64_t now)
{
	int64_t outages = 1;

	for (size_t i = 0; i < COUNT(memory->returns) && memory->returns[i]; i++)
		outages += memory->returns[i] >= now - policy->bounce_within;
	return policy->bounce_count > 0 && outages >= policy->bounce_count;
}

static json_t *field_to_json(const struct field *field, const void *value)
{
	if (field->type == FLAG)
		return json_boolean(*(const bool *)value);
	if (field->type == INTEGER)
		return json_integer(*(const int64_t *)value);
	return field->type == REAL ? json_real(*(const double *)value) : json_text(value);
}

static void field_from_json(const struct field *field, void *value, const json_t *json)
{
	if (field->type == FLAG)
		*(bool *)value = json_is_true(json);
	else if (field->type == INTEGER)
		*(int64_t *)value = json_integer_value(json);
	else if (field->type == REAL)
		*(double *)value = json_number_value(json);
	else
		text_copy(value, field->size, json_string_value(json));
}

json_t *enforce_memory_to_json(const struct enforce_memory *memory)
{
	json_t *json = json_pack("{s:i, s:[]}", "version", VERSION, "returns");
	int failed = 0;

	for (const struct field *field = fields; field < fields + COUNT(fields); field++)
		failed |= json_object_set_new(
			json, field->name,
			field_to_json(field, (const char *)memory + field->offset));
	for (size_t i = 0; i < COUNT(memory->returns) && memory->returns[i]; i++)
		failed |= json_array_append_new(json_object_get(json, "returns"),
						json_integer(memory->returns[i]));
	if (!failed)
		return json;
	json_decref(json);
	return NULL;
}

int enforce_memory_from_json(struct enforce_memory *memory, const json_t *json, struct error *err)
{
	const json_t *returns = json_object_get(json, "returns");
	int64_t version = json_get_int(json, "version", 0);

	if (version != VERSION)
		return error_set(err, "expected version %d, saw %lld; upgrade Ripstop to read it",
				 VERSION, (long long)version);
	*memory = (struct enforce_memory){0};
	for (const struct field *field = fields; field < fields + COUNT(fields); field++)
		field_from_json(field, (char *)memory + field->offset,
				json_object_get(json, field->name));
	for (size_t i = 0; i < COUNT(memory->returns); i++)
		memory->returns[i] = json_integer_value(json_array_get(returns, i));
	return 0;
}
