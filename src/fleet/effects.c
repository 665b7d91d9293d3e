#include "fleet/effects.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "fleet/tree.h"
#include "spec/changes.h"

enum { MOST_NAMED = 16 };

static void join_keys(const json_t *keys, size_t most, struct buf *out)
{
	for (size_t i = 0; i < json_array_size(keys) && i < most; i++) {
		const char *key = json_string_value(json_array_get(keys, i));

		buf_puts(out, i ? ", " : "");
		buf_clean(out, key ? key : "?");
	}
	if (json_array_size(keys) > most)
		buf_printf(out, " and %zu more", json_array_size(keys) - most);
}

static int add(struct effects *effects, const char *node, const json_t *keys, bool certain)
{
	struct buf id = {0};
	json_t *set;

	if (!json_array_size(keys))
		return 0;
	buf_printf(&id, "%d ", certain);
	join_keys(keys, SIZE_MAX, &id);
	if (!effects->unjudged)
		effects->unjudged = json_object();
	if (!id.failed && !json_object_get(effects->unjudged, id.data))
		json_object_set_new(
			effects->unjudged, id.data,
			json_pack("{s:O, s:b, s:[]}", "keys", keys, "certain", certain, "nodes"));
	set = id.failed ? NULL : json_object_get(effects->unjudged, id.data);
	buf_free(&id);
	return json_array_append_new(json_object_get(set, "nodes"), json_text(node)) < 0 ? -1 : 1;
}

int effects_add_unjudged(struct effects *effects, const char *node, const json_t *keys)
{
	return add(effects, node, keys, true);
}

/*
 * The node's name and product are not known here, so no `match` can be applied. The variants of the
 * two specs are compared in the order in which they are written.
 */
static json_t *dropped_keys(const char *before, const char *after)
{
	struct spec_texts sources[2] = {0};
	struct spec_variants old = {0}, new = {0};
	json_t *keys = json_array();
	struct error err;
	int rc = 0;

	if (spec_texts_add(&sources[0], LAYER_BASE, "", before, strlen(before), &err) < 0 ||
	    spec_texts_add(&sources[1], LAYER_BASE, "", after, strlen(after), &err) < 0)
		rc = -1;
	spec_compile_variants(&sources[0], &old, &err);
	spec_compile_variants(&sources[1], &new, &err);
	for (size_t i = 0; rc == 0 && i < old.count && !json_array_size(keys); i++) {
		json_decref(keys);
		keys = spec_unjudged(old.items[i],
				     new.count ? new.items[MIN(i, new.count - 1)] : NULL, NULL);
		rc = keys ? 0 : -1;
	}
	spec_variants_free(&old);
	spec_variants_free(&new);
	spec_texts_free(&sources[0]);
	spec_texts_free(&sources[1]);
	return json_unless_failed(keys, rc);
}

int effects_guess_unjudged(struct effects *effects, const char *node, const char *before,
			   const char *after)
{
	json_t *keys = dropped_keys(before ? before : "", after ? after : "");
	int rc = keys ? add(effects, node, keys, false) : -1;

	json_decref(keys);
	return rc;
}

int effects_add_returning(struct effects *effects, const char *node)
{
	if (!effects->returning)
		effects->returning = json_array();
	return json_array_append_new(effects->returning, json_text(node));
}

void effects_free(struct effects *effects)
{
	json_decref(effects->unjudged);
	json_decref(effects->returning);
	*effects = (struct effects){0};
}

bool effects_any(const struct effects *effects)
{
	return effects->unjudged || effects->returning;
}

static json_t *in_order(json_t *names)
{
	return names ? names_sorted(names) : json_array();
}

json_t *effects_to_json(const struct effects *effects)
{
	json_t *sets = json_array(), *set;
	const char *id;
	int rc = 0;

	json_object_foreach (effects->unjudged, id, set) {
		json_t *nodes = in_order(json_object_get(set, "nodes"));
		json_t *item = json_with(json_copy(set), "hostlist", names_fold(nodes));

		rc |= json_array_append_new(sets, json_with(item, "nodes", nodes));
	}
	return json_pack("{s:o, s:o}", "no_longer_judged", json_unless_failed(sets, rc),
			 "returning", in_order(effects->returning));
}

void effects_text(const struct effects *effects, struct buf *out)
{
	json_t *json = effects_to_json(effects), *sets = json_object_get(json, "no_longer_judged");
	json_t *returning = names_fold(json_object_get(json, "returning"));
	size_t count = json_array_size(effects->returning);

	out->failed |= !json || !returning;
	for (size_t i = 0; i < json_array_size(sets); i++) {
		const json_t *set = json_array_get(sets, i);

		buf_printf(out, "no longer judged on %s%s: ", json_get_text(set, "hostlist"),
			   json_is_true(json_object_get(set, "certain"))
				   ? ""
				   : ", unless their files ask for it");
		join_keys(json_object_get(set, "keys"), MOST_NAMED, out);
		buf_putc(out, '\n');
	}
	if (count && !out->failed)
		buf_printf(out, "%zu unfit node%s would pass, and return to service: %s\n", count,
			   count == 1 ? "" : "s", json_string_value(returning));
	json_decref(returning);
	json_decref(json);
}
