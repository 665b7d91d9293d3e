/* Translates the body of gpud's updateConfig into a change to the pushed layer. */
#include <string.h>

#include "base/text.h"
#include "spec/internal.h"

#define COMPONENT "accelerator-nvidia-infiniband"

struct thresholds {
	int ports, rate;
};

static int read_threshold(const json_t *config, const char *key, int max, int *value,
			  struct error *err)
{
	const json_t *member = json_object_get(config, key);
	double number = json_number_value(member);

	if ((member && !json_is_number(member)) || number < 0 || number > max ||
	    number != (int)number)
		return error_set(err, COMPONENT ": %s: expected a whole number from 0 to %d", key,
				 max);
	*value = (int)number;
	return 0;
}

static int read_config(const json_t *config, struct thresholds *wanted, struct error *err)
{
	if (!json_object_get(config, "at_least_ports") && !json_object_get(config, "at_least_rate"))
		return error_set(err, COMPONENT
				 ": expected an object with at_least_ports and at_least_rate");
	if (read_threshold(config, "at_least_ports", MOST_SELECTORS, &wanted->ports, err) < 0)
		return -1;
	return read_threshold(config, "at_least_rate", SPEC_MOST_GBPS, &wanted->rate, err);
}

/* gpud sends the JSON inside a string. People who write the body by hand send an object. */
static int read_component(const json_t *value, struct thresholds *wanted, struct error *err)
{
	json_t *config;
	int rc;

	if (!json_is_string(value))
		return read_config(value, wanted, err);
	if (!(config = json_parse(json_string_value(value), json_string_length(value), err)))
		return error_prefix(err, COMPONENT);
	rc = read_config(config, wanted, err);
	json_decref(config);
	return rc;
}

static int read_request(const json_t *request, struct thresholds *wanted, struct error *err)
{
	const json_t *configs = json_object_get(request, "update_config");
	const json_t *ours = json_object_get(configs, COMPONENT);
	const char *method = json_get_text(request, "method");

	if (json_object_get(request, "method") && !text_equal(method, "updateConfig"))
		return error_set(err, "method: expected 'updateConfig', saw '%.80s'", method);
	if (!json_is_object(configs))
		return error_set(err,
				 "expected an object 'update_config', with the key " COMPONENT);
	if (!ours)
		return 0;
	return read_component(ours, wanted, err) < 0 ? -1 : 1;
}

/* In gpud, zero means that nothing is expected. */
static struct yaml *make_change(const struct thresholds *wanted, struct error *err)
{
	char rate[16] = "null", group[96] = "null", text[160];

	if (wanted->rate)
		TEXT_FORMAT(rate, "%d", wanted->rate);
	if (wanted->ports || wanted->rate)
		TEXT_FORMAT(group, "{link_layer: infiniband, count: %d, rate: %s}", wanted->ports,
			    rate);
	TEXT_FORMAT(text, "{version: 1, groups: {infiniband: %s}}", group);
	return yaml_parse_config(text, strlen(text), SPEC_PUSHED_NAME, err);
}

/*
 * The change cannot be merged into a document that applies to only some nodes, or into one that
 * removes the group, since merging would cancel that removal.
 */
static bool can_take_change(const struct yaml *document)
{
	return document->type == YAML_MAP && !yaml_get(document, "match") &&
	       !merge_removes(document, "groups") &&
	       !merge_removes(yaml_get(document, "groups"), "infiniband");
}

static int apply_change(struct yaml *documents, const struct yaml *change, struct error *err)
{
	if ((!documents->count || !can_take_change(documents->items[documents->count - 1])) &&
	    yaml_append(documents, yaml_parse_config("", 0, SPEC_PUSHED_NAME, err)) < 0)
		return error_no_memory(err);
	return merge_maps(documents->items[documents->count - 1], change, err);
}

/* Only documents that this release understands are rewritten, so that no newer key is lost. */
static int check_documents(const struct yaml *documents, struct error *err)
{
	for (size_t i = 0; i < documents->count; i++) {
		struct spec *spec = parse_document(documents->items[i], err);

		if (!spec)
			return -1;
		spec_destroy(spec);
	}
	return 0;
}

static int rewrite(const struct spec_text *pushed, const struct thresholds *wanted, struct buf *out,
		   struct error *err)
{
	struct yaml *documents = pushed ? yaml_parse(pushed->text, pushed->len, pushed->name, err)
					: yaml_parse("", 0, SPEC_PUSHED_NAME, err);
	struct yaml *change = documents ? make_change(wanted, err) : NULL;
	int rc = -1;

	if (change && check_documents(documents, err) == 0)
		rc = apply_change(documents, change, err);
	for (size_t i = 0; rc == 0 && i < documents->count; i++) {
		buf_puts(out, i ? "---\n" : "");
		write_document(documents->items[i], false, out);
	}
	yaml_destroy(change);
	yaml_destroy(documents);
	return rc == 0 && out->failed ? error_no_memory(err) : rc;
}

int spec_from_gpud(const char *body, size_t len, const struct spec_text *pushed, struct buf *out,
		   struct error *err)
{
	json_t *request = json_parse(body, len, err);
	struct thresholds wanted = {0};
	int rc = request ? read_request(request, &wanted, err) : -1;

	json_decref(request);
	return rc > 0 && rewrite(pushed, &wanted, out, err) < 0 ? -1 : rc;
}
