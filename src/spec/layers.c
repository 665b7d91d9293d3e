#include "spec/layers.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "spec/internal.h"

enum { STORED_VERSION = 1 };

static const char *const layer_names[] = {"base", "drop-in", "pushed", NULL};

static void text_free(struct spec_text *item)
{
	free(item->name);
	free(item->text);
}

void spec_texts_free(struct spec_texts *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		text_free(&texts->items[i]);
	free(texts->items);
	*texts = (struct spec_texts){0};
}

int spec_texts_add(struct spec_texts *texts, enum spec_layer layer, const char *name,
		   const char *text, size_t len, struct error *err)
{
	struct spec_text item = {layer, strdup(name), calloc(1, len + 1), len}, *slot;

	if (!item.name || !item.text || !(slot = ARRAY_PUSH(texts->items, texts->count))) {
		text_free(&item);
		return error_no_memory(err);
	}
	if (len)
		memcpy(item.text, text, len);
	*slot = item;
	return 0;
}

const struct spec_text *spec_texts_pushed(const struct spec_texts *texts)
{
	const struct spec_text *last = texts->count ? &texts->items[texts->count - 1] : NULL;

	return last && last->layer == LAYER_PUSHED ? last : NULL;
}

void drop_text(struct spec_texts *texts, size_t index)
{
	text_free(&texts->items[index]);
	ARRAY_REMOVE(texts->items, texts->count, index);
}

bool spec_text_is_blank(const struct spec_text *item)
{
	size_t mark = text_starts(item->text, "\xef\xbb\xbf") ? 3 : 0; /* a byte-order mark */

	return mark + strspn(item->text + mark, " \t\r\n") == item->len;
}

static bool had_content(const struct spec_texts *texts, const char *name)
{
	for (size_t i = 0; i < texts->count; i++)
		if (text_equal(texts->items[i].name, name))
			return !spec_text_is_blank(&texts->items[i]);
	return false;
}

int spec_texts_check_emptied(const struct spec_texts *texts, const struct spec_texts *before,
			     struct error *err)
{
	for (size_t i = 0; i < texts->count; i++) {
		const struct spec_text *item = &texts->items[i];

		if (spec_text_is_blank(item) && had_content(before, item->name))
			return error_set(err,
					 "%s has become empty, as after a write that failed; to "
					 "ask for nothing, write 'version: 1' in it",
					 item->name);
	}
	return 0;
}

bool spec_texts_equal(const struct spec_texts *a, const struct spec_texts *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		const struct spec_text *x = &a->items[i], *y = &b->items[i];

		if (!text_equal(x->name, y->name) || x->len != y->len ||
		    memcmp(x->text, y->text, x->len) != 0)
			return false;
	}
	return a->count == b->count;
}

int spec_texts_copy(struct spec_texts *to, const struct spec_texts *from, struct error *err)
{
	for (size_t i = 0; i < from->count; i++) {
		const struct spec_text *s = &from->items[i];

		if (spec_texts_add(to, s->layer, s->name, s->text, s->len, err) < 0) {
			spec_texts_free(to);
			return -1;
		}
	}
	return 0;
}

json_t *spec_texts_to_json(const struct spec_texts *texts)
{
	json_t *layers = json_array();

	for (size_t i = 0; layers && i < texts->count; i++) {
		const struct spec_text *s = &texts->items[i];
		json_t *layer = json_pack("{s:s, s:o, s:s%}", "layer", layer_names[s->layer],
					  "name", json_text(s->name), "text", s->text, s->len);

		if (json_array_append_new(layers, layer) < 0) {
			json_decref(layers);
			return NULL;
		}
	}
	return json_pack("{s:i, s:o}", "version", STORED_VERSION, "layers", layers);
}

static int add_stored(struct spec_texts *texts, const json_t *stored, struct error *err)
{
	int layer = name_index(layer_names, json_get_text(stored, "layer"));
	const json_t *text = json_object_get(stored, "text");

	if (layer < 0 || !json_is_string(text))
		return error_set(err, "the stored spec is damaged");
	return spec_texts_add(texts, (enum spec_layer)layer, json_get_text(stored, "name"),
			      json_string_value(text), json_string_length(text), err);
}

int spec_texts_from_json(struct spec_texts *texts, const json_t *json, struct error *err)
{
	const json_t *layers = json_object_get(json, "layers");
	int64_t version = json_get_int(json, "version", 0);

	if (version > STORED_VERSION)
		return error_set(err,
				 "the stored spec has version %lld; upgrade Ripstop to read it",
				 (long long)version);
	if (version != STORED_VERSION || !json_is_array(layers))
		return error_set(err, "the stored spec is damaged");
	for (size_t i = 0; i < json_array_size(layers); i++) {
		if (add_stored(texts, json_array_get(layers, i), err) < 0) {
			spec_texts_free(texts);
			return -1;
		}
	}
	return 0;
}
