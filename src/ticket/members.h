/* Compares and copies members of JSON objects, any of which may be NULL or mistyped. Any thread. */
#ifndef RIPSTOP_TICKET_MEMBERS_H
#define RIPSTOP_TICKET_MEMBERS_H

#include "base/json.h"
#include "base/text.h"

#define FOR_EACH_ITEM(list, item)                                                      \
	for (size_t item##_index = 0; ((item) = json_array_get((list), item##_index)); \
	     item##_index++)

bool member_is(const json_t *object, const char *key, const char *text);
/* Whether it is a string that is not empty. */
bool member_is_known(const json_t *object, const char *key);
/* Whether both are known, and equal. */
bool members_agree(const json_t *a, const char *a_key, const json_t *b, const char *b_key);
/* Whether it is a list that holds the text. */
bool member_lists(const json_t *object, const char *key, const char *text);

/*
 * Copies the named members. "new=old" renames one. An unknown value becomes null, unless `to` has
 * a value already, which then stays. Returns -1 without memory.
 */
int members_copy(json_t *to, const json_t *from, const char *const *names);
/* The same into a new object; NULL without memory. */
json_t *members_pick(const json_t *from, const char *const *names);

#endif
