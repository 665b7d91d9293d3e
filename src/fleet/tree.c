#include "fleet/tree.h"

#include <stdlib.h>

#include "base/hostlist.h"
#include "base/text.h"

json_t *names_fold(const json_t *names)
{
	struct strlist list = {0};
	struct buf folded = {0};
	json_t *json;

	for (size_t i = 0; !folded.failed && i < json_array_size(names); i++)
		folded.failed = strlist_add(&list, json_string_value(json_array_get(names, i))) < 0;
	hostlist_fold(&list, &folded);
	json = folded.failed ? NULL : json_text(folded.data);
	strlist_free(&list);
	buf_free(&folded);
	return json;
}

static int compare_names(const void *a, const void *b)
{
	return text_compare_natural(json_string_value(*(json_t *const *)a),
				    json_string_value(*(json_t *const *)b));
}

json_t *names_sorted(json_t *names)
{
	return json_sorted(json_copy(names), compare_names);
}

json_t *json_member(json_t *object, const char *key, json_t *(*create)(void))
{
	json_t *member = json_object_get(object, key);

	return member || json_object_set_new(object, key, member = create()) == 0 ? member : NULL;
}

json_t *json_sorted(json_t *list, int (*compare)(const void *, const void *))
{
	size_t count = json_array_size(list);
	json_t **items = list ? calloc(count + 1, sizeof(json_t *)) : NULL;
	json_t *sorted = items ? json_array() : NULL;
	int rc = 0;

	if (sorted) {
		for (size_t i = 0; i < count; i++)
			items[i] = json_array_get(list, i);
		qsort((void *)items, count, sizeof(json_t *), compare);
		for (size_t i = 0; i < count; i++)
			rc |= json_array_append(sorted, items[i]);
	}
	free((void *)items);
	json_decref(list);
	return json_unless_failed(sorted, rc);
}

bool json_says(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}
