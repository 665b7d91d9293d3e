#include "fleet/traits.h"

#include "base/strlist.h"
#include "base/text.h"

void traits_hardware(const json_t *node, struct buf *out)
{
	const json_t *ports = json_object_get(node, "ports");
	const char *product = json_get_text(node, "product");
	struct strlist kinds = {0};

	for (size_t i = 0; i < traits_limit(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		char kind[2 * NAME_SIZE];

		TEXT_FORMAT(kind, "%s %s", json_get_text(port, "model"),
			    json_get_text(port, "board"));
		if (traits_is_physical(port) && text_trim(kind)[0])
			out->failed |= strlist_add(&kinds, text_trim(kind)) < 0;
	}
	strlist_sort(&kinds);
	buf_printf(out, "%.128s%s", product[0] ? product : "an unknown product",
		   kinds.count ? " with " : "");
	strlist_join(&kinds, ", ", out);
	strlist_free(&kinds);
	if (out->data)
		text_clean(out->data);
}

void traits_list_members(const char *members[TRAITS_MOST_MEMBERS])
{
	size_t count = 0;

	members[count++] = "version";
	members[count++] = "product";
	members[count++] = "kernel";
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (source_schemas[i]->member)
			members[count++] = source_schemas[i]->member;
	members[count] = NULL;
}

int traits_read(const json_t *node, const struct traits_sink *sink)
{
	int rc = traits_put_value(sink, "kernel", "", json_object_get(node, "kernel"));

	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct source_schema *schema = source_schemas[i];

		if (schema->member)
			rc |= schema->traits(sink, json_object_get(node, schema->member));
	}
	return rc;
}
