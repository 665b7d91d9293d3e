#include "cmd/ripstop/open_findings.h"

#include "ticket/members.h"

json_t *open_findings_stored(struct past *past, struct error *err)
{
	json_t *memory = past_state(past, "judge", err), *list, *entry, *stored;
	int rc = 0;

	if (!memory)
		return NULL;
	list = json_array();
	/* Codes that the first release does not know have a list of their own. */
	for (const char *const *key = TEXTS("open", "more_open"); *key; key++)
		FOR_EACH_ITEM (json_object_get(memory, *key), entry)
			if (json_is_object(json_object_get(entry, "finding")))
				rc |= json_array_append(list, json_object_get(entry, "finding"));
	stored = json_pack("{s:o, s:o}", "boot_id", json_text(json_get_text(memory, "boot_id")),
			   "findings", json_unless_failed(list, rc));
	json_decref(memory);
	if (!stored)
		error_no_memory(err);
	return stored;
}
