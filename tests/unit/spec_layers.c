/* Layers, `match`, stored sources, and gpud's push. */
#include "base/array.h"
#include "base/text.h"
#include "source/pcie/spec.h"
#include "spec/layers.h"
#include "tests/unit/unit.h"

#define GPUD(inner)                                                              \
	"{\"method\": \"updateConfig\", \"update_config\": {\"other\": \"{}\", " \
	"\"accelerator-nvidia-infiniband\": " inner "}}"
#define EIGHT_AT_400 GPUD("\"{\\\"at_least_ports\\\":8,\\\"at_least_rate\\\":400}\"")

static struct spec_texts layers(const char *base, const char *pushed)
{
	struct spec_texts sources = {0};

	if (base)
		assert_int_equal(
			spec_texts_add(&sources, LAYER_BASE, "base", base, strlen(base), NULL), 0);
	assert_int_equal(spec_texts_set_pushed(&sources, &(struct spec_paths){0}, pushed,
					       pushed ? strlen(pushed) : 0, NULL),
			 0);
	return sources;
}

/* Compares the merged spec with one document that should say the same; NULL expects no match. */
static void assert_merged(const char *base, const char *pushed, const char *expected)
{
	struct spec_texts sources = layers(base, pushed);
	struct spec *spec, *flat = expected ? spec_parse(expected, "flat", NULL) : NULL;
	struct error err;

	assert_int_equal(spec_compile(&sources, "gpu007.example", "PowerEdge XE9680", &spec, &err),
			 expected ? SPEC_LOADED : SPEC_NO_MATCH);
	if (expected)
		assert_string_equal(spec->digest, flat->digest);
	else
		assert_contains(err.text, "host 'gpu007.example', product 'PowerEdge XE9680'");
	spec_destroy(flat);
	spec_destroy(spec);
	spec_texts_free(&sources);
}

static void merges_key_by_key(void **state)
{
	const char *base = "groups: {g: {ports: [a, b], rate: 400, pcie: {speed: 32}}}";

	assert_merged(base, "groups: {g: {ports: c, pcie: {width: 8}}}",
		      "groups: {g: {ports: c, rate: 400, pcie: {speed: 32, width: 8}}}");
	assert_merged(base, "groups: {g: {rate: null, pcie: ~}}", "groups: {g: {ports: [a, b]}}");
	assert_merged(base, "groups: {g: null}", "");
	assert_merged(base, "groups:\n#  g: {}", base);
	assert_merged("counters: {c: {warning: 1/s}}", "counters: {c: off}", "counters: {c: off}");
}

static void picks_documents_by_match(void **state)
{
	assert_merged("{match: {product: 'poweredge*'}, acs: no}\n---\n"
		      "{match: {product: DGX}, acs: yes}",
		      NULL, "acs: no");
	assert_merged("{match: {host: 'gpu[001-008]'}, acs: no}", NULL, "acs: no");
	assert_merged("{match: {host: [a, '*.example']}, acs: no}", NULL, "acs: no");
	assert_merged("acs: no", "{match: {host: other}, acs: yes}", "acs: no");
	assert_merged("match: {host: 'gpu[1-8]'}", NULL, NULL);
	assert_merged("match: {host: gpu007, product: DGX}", NULL, NULL);
	assert_merged(NULL, "match: {host: other}", NULL);
}

static void an_adjustment_is_not_a_spec(void **state)
{
	assert_merged("match: {product: DGX}", "boot_grace: 1m", NULL);
	assert_merged("match: {product: DGX}", "gpus: {count: 8}", "gpus: {count: 8}");
}

static void no_sources_are_no_spec(void **state)
{
	struct spec *spec;

	assert_int_equal(spec_compile(&(struct spec_texts){0}, "", "", &spec, NULL), SPEC_NONE);
	assert_null(spec);
}

static void lists_every_variant(void **state)
{
	struct spec_texts sources = layers("acs: no\n---\n"
					   "{match: {product: A}, groups: {g: {ports: a}}}\n---\n"
					   "{match: {product: B}, groups: {g: {ports: b}}}",
					   "{match: {product: A}, groups: {g: {rate: 100}}}");
	struct spec_variants variants = {0};

	assert_int_equal(spec_compile_variants(&sources, &variants, NULL), 0);
	assert_int_equal(variants.count, 2);
	assert_true(variants.items[0]->groups->rate_gbps == 100);
	assert_string_equal(variants.items[1]->groups->ports.items->name, "b");
	assert_true(variants.items[1]->groups->rate_gbps == UNKNOWN);
	assert_int_equal(pcie_spec(variants.items[1])->acs, 0);
	spec_variants_free(&variants);
	spec_texts_free(&sources);
}

static void sources_survive_storage(void **state)
{
	struct spec_texts sources = layers("acs: no", "acs: yes"), stored = {0}, copy = {0};
	json_t *json = spec_texts_to_json(&sources);
	struct error err;

	assert_int_equal(spec_texts_from_json(&stored, json, NULL), 0);
	assert_int_equal(spec_texts_copy(&copy, &stored, NULL), 0);
	assert_true(spec_texts_equal(&sources, &copy));
	assert_string_equal(spec_texts_pushed(&copy)->name, "/var/lib/ripstop/pushed.yaml");
	spec_texts_set_pushed(&copy, &(struct spec_paths){0}, "acs: off", 8, NULL);
	assert_true(copy.count == 2 && !spec_texts_equal(&sources, &copy));
	spec_texts_set_pushed(&copy, &(struct spec_paths){0}, NULL, 0, NULL);
	assert_true(copy.count == 1 && !spec_texts_pushed(&copy));
	spec_texts_free(&stored);
	json_object_set_new(json, "version", json_integer(2));
	assert_int_equal(spec_texts_from_json(&stored, json, &err), -1);
	assert_contains(err.text, "upgrade");
	json_decref(json);
	spec_texts_free(&copy);
	spec_texts_free(&sources);
}

static void assert_gpud(const char *body, const char *before, const char *expected)
{
	struct spec_texts sources = layers(NULL, before);
	struct buf after = {0};

	assert_int_equal(
		spec_from_gpud(body, strlen(body), spec_texts_pushed(&sources), &after, NULL), 1);
	assert_merged("{acs: no, groups: {old: {}}}", buf_text(&after), expected);
	buf_free(&after);
	spec_texts_free(&sources);
}

static void gpud_changes_only_its_group(void **state)
{
#define GROUP "infiniband: {link_layer: ib, count: 8, rate: 400"
	assert_gpud(EIGHT_AT_400, NULL, "{acs: no, groups: {old: {}, " GROUP "}}}");
	assert_gpud(EIGHT_AT_400, "{acs: null, groups: {infiniband: {count: 1, mtu: 4092}}}",
		    "groups: {old: {}, " GROUP ", mtu: 4092}}");
	assert_gpud(EIGHT_AT_400, "groups: null", "{acs: no, groups: {" GROUP "}}}");
	assert_gpud(EIGHT_AT_400, "{match: {product: \"\\u2028\\\"\"}, acs: yes}",
		    "{acs: no, groups: {old: {}, " GROUP "}}}");
	assert_gpud(GPUD("{\"at_least_ports\": 0, \"at_least_rate\": 0}"), "groups: {" GROUP "}}",
		    "{acs: no, groups: {old: {}}}");
}

static void gpud_refuses_what_is_wrong(void **state)
{
	static const char *const rows[][2] = {
		{"[]", "update_config"},
		{"{\"method\": \"reboot\"}", "saw 'reboot'"},
		{GPUD("\"{\""), "accelerator-nvidia-infiniband"},
		{GPUD("{\"at_least_port\": 8}"), "at_least_ports and at_least_rate"},
		{GPUD("{\"at_least_ports\": -1}"), "at_least_ports: expected a whole number"},
		{GPUD("{\"at_least_rate\": \"fast\"}"), "at_least_rate: expected a whole number"},
	};
	const char *others = "{\"update_config\": {\"other\": \"{}\"}}";
	struct spec_texts newer = layers(NULL, "version: 2");
	struct buf out = {0};
	struct error err;

	for (size_t i = 0; i < COUNT(rows); i++) {
		assert_int_equal(spec_from_gpud(rows[i][0], strlen(rows[i][0]), NULL, &out, &err),
				 -1);
		assert_contains(err.text, rows[i][1]);
	}
	assert_int_equal(
		spec_from_gpud(EIGHT_AT_400, strlen(EIGHT_AT_400), newer.items, &out, &err), -1);
	assert_contains(err.text, "upgrade");
	assert_int_equal(spec_from_gpud(others, strlen(others), NULL, &out, NULL), 0);
	assert_int_equal(out.len, 0);
	spec_texts_free(&newer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merges_key_by_key),
		cmocka_unit_test(picks_documents_by_match),
		cmocka_unit_test(an_adjustment_is_not_a_spec),
		cmocka_unit_test(no_sources_are_no_spec),
		cmocka_unit_test(lists_every_variant),
		cmocka_unit_test(sources_survive_storage),
		cmocka_unit_test(gpud_changes_only_its_group),
		cmocka_unit_test(gpud_refuses_what_is_wrong),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
