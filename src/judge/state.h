/*
 * State that survives a restart of the agent. A table of fields describes a struct, and that one
 * table serves to write the struct as JSON, to read it back, to copy it and to free it. A member
 * without a row is not stored. Any thread, one at a time for each struct.
 *
 *	#define OWNER struct example
 *	static const struct state_field example_fields[] = {
 *		{FIELD(INT64, seen_at)}, {COUNTED(LIST, meters, meter_count, meter_fields)}, {0}};
 *	#undef OWNER
 */
#ifndef RIPSTOP_JUDGE_STATE_H
#define RIPSTOP_JUDGE_STATE_H

#include "base/error.h"
#include "base/json.h"

enum field_type {
	FIELD_TEXT, /* an array of char */
	FIELD_BOOL,
	FIELD_INT,
	FIELD_INT64,
	FIELD_UINT64,
	FIELD_REAL,  /* a double that is not negative */
	FIELD_NAMED, /* an enum, stored as one of `names` */
	FIELD_CODE,
	FIELD_FINDING,
	FIELD_SOURCE_SET, /* an unsigned with a bit for each source, stored as a list of names */
	FIELD_STRUCT,
	FIELD_ARRAY,	 /* a fixed array of structs */
	FIELD_BOUNDED,	 /* the same, with a count of those in use */
	FIELD_LIST,	 /* a pointer and a count, as in base/array.h */
	FIELD_PER_SOURCE /* an array of pointers to structs, whose keys join those of the owner */
};

struct state_type {
	size_t size;
	const struct state_field *fields; /* ends with an empty row */
};

struct state_field {
	const char *key;
	enum field_type type;
	size_t offset, size;
	const struct state_field *fields; /* of the struct, or of each element */
	size_t element_size;
	size_t count_offset;
	const char *const *names;
	/* For PER_SOURCE: what the pointer at that index points to, or NULL if it is unused. */
	const struct state_type *(*type_of)(size_t index);
};

#define OWNER_MEMBER(name) (((OWNER *)0)->name)
#define FIELD_AS(key, kind, name) \
	key, FIELD_##kind, offsetof(OWNER, name), sizeof(__typeof__(OWNER_MEMBER(name)))
#define FIELD(kind, name) FIELD_AS(#name, kind, name)
#define EACH(name, table) table, sizeof(__typeof__(*OWNER_MEMBER(name)))
#define COUNTED(kind, name, count, table) \
	FIELD(kind, name), EACH(name, table), offsetof(OWNER, count)

/* Allocates the PER_SOURCE structs of a zeroed owner. Call state_free after a failure too. */
int state_init(const struct state_field *fields, void *owner);
/* Turns a bitwise copy into a deep one. After a failure, it is fit only for state_free. */
int state_deep_copy(const struct state_field *fields, void *copy);
/* Frees what the owner points to, but not the owner. */
void state_free(const struct state_field *fields, void *owner);

/* Values that are zero are left out, which keeps a healthy node's state small. NULL on ENOMEM. */
json_t *state_to_json(const struct state_field *fields, const void *owner);
/* Fills an owner that state_init has prepared. Fails with errno EINVAL if the JSON is damaged. */
int state_from_json(const struct state_field *fields, void *owner, const json_t *json,
		    struct error *err);

#endif
