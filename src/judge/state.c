/* Allocates, copies and frees a struct by its table of fields. */
#include "judge/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Each returns -1 without memory. */
typedef int visitor(const struct state_field *fields, void *owner);

static size_t *count_of(const struct state_field *field, char *owner)
{
	return (void *)(owner + field->count_offset);
}

static void **pointers_of(const struct state_field *field, char *owner)
{
	return (void *)(owner + field->offset);
}

/* Visits every struct that the field contains or points to, even after a failure. */
static int visit_children(const struct state_field *field, char *owner, visitor *visit)
{
	char *first = owner + field->offset;
	size_t count = 0;
	int rc = 0;

	if (field->type == FIELD_STRUCT)
		return visit(field->fields, first);
	if (field->type == FIELD_ARRAY)
		count = field->size / field->element_size;
	if (field->type == FIELD_BOUNDED || field->type == FIELD_LIST)
		count = *count_of(field, owner);
	if (field->type == FIELD_LIST)
		first = *pointers_of(field, owner);
	for (size_t i = 0; i < count; i++)
		rc |= visit(field->fields, first + i * field->element_size);
	return rc;
}

static size_t slot_count(const struct state_field *field)
{
	return field->type == FIELD_PER_SOURCE ? field->size / sizeof(void *) : 0;
}

int state_init(const struct state_field *fields, void *owner)
{
	for (const struct state_field *field = fields; field->key; field++)
		for (size_t i = 0; i < slot_count(field); i++) {
			const struct state_type *type = field->type_of(i);

			if (type && !(pointers_of(field, owner)[i] = calloc(1, type->size)))
				return -1;
		}
	return 0;
}

static int deep_copy_slot(void **slot, const struct state_type *type)
{
	const void *original = *slot;

	if (!original)
		return 0;
	if (!(*slot = malloc(type->size)))
		return -1;
	memcpy(*slot, original, type->size);
	return state_deep_copy(type->fields, *slot);
}

static int deep_copy_list(const struct state_field *field, void *copy)
{
	void **items = pointers_of(field, copy);
	size_t *count = count_of(field, copy);

	if (array_copy(items, *items, *count, field->element_size) == 0)
		return 0;
	*count = 0;
	return -1;
}

/* It carries on after a failure, so that no pointer is left shared with the original. */
int state_deep_copy(const struct state_field *fields, void *copy)
{
	int rc = 0;

	for (const struct state_field *field = fields; field->key; field++) {
		if (field->type < FIELD_STRUCT)
			continue;
		if (field->type == FIELD_LIST)
			rc |= deep_copy_list(field, copy);
		rc |= visit_children(field, copy, state_deep_copy);
		for (size_t i = 0; i < slot_count(field); i++)
			rc |= deep_copy_slot(&pointers_of(field, copy)[i], field->type_of(i));
	}
	return rc;
}

static int free_fields(const struct state_field *fields, void *owner)
{
	for (const struct state_field *field = fields; field->key; field++) {
		if (field->type < FIELD_STRUCT)
			continue;
		visit_children(field, owner, free_fields);
		if (field->type == FIELD_LIST)
			free(*pointers_of(field, owner));
		for (size_t i = 0; i < slot_count(field); i++) {
			void *state = pointers_of(field, owner)[i];

			if (state)
				free_fields(field->type_of(i)->fields, state);
			free(state);
		}
	}
	return 0;
}

void state_free(const struct state_field *fields, void *owner)
{
	free_fields(fields, owner);
}
