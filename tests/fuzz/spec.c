/* Whatever loads must read back the same from its YAML and from its JSON. */
#include <stdlib.h>

#include "base/text.h"
#include "base/yaml.h"
#include "spec/changes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_back(const struct spec *spec, struct buf *text)
{
	struct spec *again = spec_parse(buf_text(text), "again", NULL);

	if (text->len <= YAML_MAX_BYTES && (!again || !text_equal(again->digest, spec->digest)))
		abort();
	spec_destroy(again);
	buf_free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct spec_texts sources = {0};
	struct buf text = {0};
	struct spec *spec = NULL;
	struct error err;

	spec_text_says_nothing((const char *)data, size);
	if (spec_texts_add(&sources, LAYER_BASE, "fuzz", (const char *)data, size, &err) == 0 &&
	    spec_compile(&sources, "gpu001", "Product", &spec, &err) == SPEC_LOADED) {
		json_t *json = spec_to_json(spec);

		buf_json(&text, json);
		read_back(spec, &text);
		spec_to_yaml(spec, true, &text);
		read_back(spec, &text);
		json_decref(json);
		json_decref(spec_unjudged(spec, NULL, NULL));
		json = spec_unjudged(spec, spec, NULL);
		if (!json || json_array_size(json))
			abort();
		json_decref(json);
	}
	spec_destroy(spec);
	spec_texts_free(&sources);
	return 0;
}
