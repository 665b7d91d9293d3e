#include "ticket/members.h"

#include <string.h>

bool member_is(const json_t *object, const char *key, const char *text)
{
	return text_equal(json_get_text(object, key), text);
}

bool member_is_known(const json_t *object, const char *key)
{
	return json_get_text(object, key)[0];
}

bool members_agree(const json_t *a, const char *a_key, const json_t *b, const char *b_key)
{
	return member_is_known(a, a_key) && member_is(a, a_key, json_get_text(b, b_key));
}

bool member_lists(const json_t *object, const char *key, const char *text)
{
	const json_t *item;

	FOR_EACH_ITEM (json_object_get(object, key), item)
		if (json_is_string(item) && text_equal(json_string_value(item), text))
			return true;
	return false;
}

int members_copy(json_t *to, const json_t *from, const char *const *names)
{
	int rc = 0;

	for (; *names; names++) {
		const char *equals = strchr(*names, '=');
		json_t *value = json_object_get(from, equals ? equals + 1 : *names);
		const char *key = *names;
		char renamed[64];

		if (equals) {
			TEXT_FORMAT(renamed, "%.*s", (int)(equals - key), key);
			key = renamed;
		}
		if (value && !json_is_null(value))
			rc |= json_object_set_nocheck(to, key, value);
		else if (!json_object_get(to, key))
			rc |= json_object_set_new_nocheck(to, key, json_null());
	}
	return rc;
}

json_t *members_pick(const json_t *from, const char *const *names)
{
	json_t *object = json_object();

	return json_unless_failed(object, members_copy(object, from, names));
}
