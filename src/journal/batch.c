#include "journal/batch.h"

#include "base/text.h"

/* json_dumps is not used, because it leaves out part of a key if memory runs out just then. */
json_t *batch_encode_value(const json_t *value)
{
	struct buf dump = {0};
	json_t *text;

	buf_json(&dump, value);
	text = dump.failed ? NULL : json_string_nocheck(dump.data);
	buf_free(&dump);
	return text;
}

int batch_add_damage(struct batch *batch, const char *message, struct error *err)
{
	json_t *event = json_with(event_create(EVENT_JOURNAL_DAMAGED, batch->wall, message), "id",
				  json_integer(batch->last_id + 1));

	batch->damage.count++;
	TEXT_SET(batch->damage.message, message);
	if (json_array_append_new(batch->events, event) < 0)
		return error_no_memory(err);
	batch->last_id++;
	return 0;
}
