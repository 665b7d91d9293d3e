#include "fleet/record.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "fleet/tree.h"

#define VERSION 1
#define MOST_BYTES ((size_t)256 << 20)
#define LOCK_WAIT (30 * SECOND)

static bool is_push(const json_t *push)
{
	const json_t *earlier = json_object_get(push, "earlier");
	json_t *nodes = json_object_get(push, "nodes"), *index;
	const char *name;

	json_object_foreach (nodes, name, index) {
		const json_t *text = json_array_get(earlier, (size_t)json_integer_value(index));

		if (!json_is_integer(index) || !(json_is_string(text) || json_is_null(text)))
			return false;
	}
	return json_get_text(push, "spec")[0] && json_is_array(earlier) && json_is_object(nodes);
}

static int check_record(const json_t *record, struct error *err)
{
	const json_t *pushes = json_object_get(record, "pushes");
	int64_t version = json_get_int(record, "version", 0);
	bool good = version == VERSION && json_is_array(pushes);

	if (version > VERSION)
		return error_set(err, "it has version %" PRId64 ", and this ripstop knows %d",
				 version, VERSION);
	for (size_t i = 0; good && i < json_array_size(pushes); i++)
		good = is_push(json_array_get(pushes, i));
	return good ? 0 : error_set(err, "it is not a record of pushes");
}

/* A missing file is an empty record. */
static json_t *load(const char *path, struct error *err)
{
	struct buf text = {0};
	json_t *record = NULL;

	if (file_read(path, MOST_BYTES, &text, err) == 0) {
		record = json_parse(buf_text(&text), text.len, err);
		if (!(record = json_unless_failed(record, record ? check_record(record, err) : -1)))
			error_prefix(err, "cannot use %s (name another file with --record)", path);
	} else if (errno == ENOENT &&
		   !(record = json_pack("{s:i, s:[]}", "version", VERSION, "pushes"))) {
		error_no_memory(err);
	}
	buf_free(&text);
	return record;
}

/* Returns the length of the list if the spec is not in it. */
static size_t index_of_push(const json_t *pushes, const char *spec)
{
	size_t i = 0;

	while (i < json_array_size(pushes) &&
	       !text_equal(json_get_text(json_array_get(pushes, i), "spec"), spec))
		i++;
	return i;
}

static int add_replaced(json_t *push, const char *name, json_t *text)
{
	json_t *earlier = json_object_get(push, "earlier");
	size_t i = 0;

	while (i < json_array_size(earlier) && !json_equal(json_array_get(earlier, i), text))
		i++;
	if (i == json_array_size(earlier) && json_array_append(earlier, text) < 0)
		return -1;
	return json_object_set_new(json_object_get(push, "nodes"), name,
				   json_integer((json_int_t)i));
}

static int add_push(json_t *pushes, const char *spec, json_t *replaced, json_t *expect_healthy)
{
	size_t at = index_of_push(pushes, spec);
	json_t *push = json_incref(json_array_get(pushes, at)), *text;
	const char *name;
	int rc = 0;

	if (push)
		json_array_remove(pushes, at);
	else
		push = json_pack("{s:s, s:[], s:{}}", "spec", spec, "earlier", "nodes");
	json_object_foreach (replaced, name, text) {
		json_t *recorded = json_member(push, "sound", json_object);

		rc |= add_replaced(push, name, text);
		if (json_object_get(expect_healthy, name))
			rc |= json_object_set_new(recorded, name, json_true());
		else
			json_object_del(recorded, name);
	}
	while (json_array_size(pushes) >= RECORD_MOST_PUSHES)
		json_array_remove(pushes, 0);
	return rc | json_array_append_new(pushes, push);
}

static int update(const char *path, const char *spec, json_t *replaced, json_t *expect_healthy,
		  struct error *err)
{
	json_t *record = load(path, err);
	struct buf text = {0};
	int rc;

	if (!record)
		return -1;
	text.failed =
		add_push(json_object_get(record, "pushes"), spec, replaced, expect_healthy) < 0;
	buf_json(&text, record);
	if (text.failed)
		rc = error_no_memory(err);
	else if (text.len > MOST_BYTES)
		rc = error_set(err, "%s would pass the limit of %zu bytes", path, MOST_BYTES);
	else
		rc = file_replace(path, text.data, text.len, 0600, err);
	json_decref(record);
	buf_free(&text);
	return rc;
}

int record_add(const char *path, const char *spec, json_t *replaced, json_t *expect_healthy,
	       struct error *err)
{
	const char *slash = strrchr(path, '/');
	char beside[PATH_MAX + 8];
	int lock, rc;

	TEXT_FORMAT(beside, "%.*s", slash ? (int)(slash - path) : 0, path);
	if (beside[0] && file_make_dirs(beside, 0700, err) < 0)
		return -1;
	TEXT_FORMAT(beside, "%s.lock", path);
	if ((lock = file_lock(beside, LOCK_WAIT, err)) < 0)
		return -1;
	rc = update(path, spec, replaced, expect_healthy, err);
	file_close(lock);
	return rc;
}

static json_t *unpack(const json_t *push)
{
	const json_t *earlier = json_object_get(push, "earlier");
	json_t *replaced = json_object(), *index;
	const char *name;
	int rc = 0;

	json_object_foreach (json_object_get(push, "nodes"), name, index)
		rc |= json_object_set(replaced, name,
				      json_array_get(earlier, (size_t)json_integer_value(index)));
	return json_pack("{s:O, s:o, s:O?}", "spec", json_object_get(push, "spec"), "replaced",
			 json_unless_failed(replaced, rc), "sound", json_object_get(push, "sound"));
}

json_t *record_find(const char *path, const char *spec, struct error *err)
{
	json_t *record = load(path, err), *found = NULL;
	const json_t *pushes = json_object_get(record, "pushes");
	const json_t *push = json_array_get(pushes, spec ? index_of_push(pushes, spec)
							 : json_array_size(pushes) - 1);

	if (record && !push)
		error_set(err, "%s holds no push%s, so there is nothing to roll back", path,
			  spec ? " of that text" : "");
	else if (push && !(found = unpack(push)))
		error_no_memory(err);
	json_decref(record);
	return found;
}
