/*
 * What a new source gets from spec/key.h. This file stands in for the schema of the `report`
 * source, which has no keys of its own, so the linker leaves the real one out.
 */
#include "base/array.h"
#include "source/source.h"
#include "spec/changes.h"
#include "spec/key.h"
#include "tests/unit/unit.h"

struct trial_spec {
	int fans, links;
};

static int parse_fans(const struct yaml *node, void *section, struct error *err)
{
	return spec_parse_int(node, 0, 99, &((struct trial_spec *)section)->fans, err);
}

static uint64_t digest_fans(uint64_t hash, const void *section)
{
	return hash64_integer(hash, ((const struct trial_spec *)section)->fans);
}

static int parse_links(const struct yaml *node, void *section, struct error *err)
{
	return spec_parse_int(node, 0, 99, &((struct trial_spec *)section)->links, err);
}

static uint64_t digest_links(uint64_t hash, const void *section)
{
	return hash64_integer(hash, ((const struct trial_spec *)section)->links);
}

static const struct spec_key keys[] = {
	{"fans", "chassis", parse_fans, .digest = digest_fans, .numbers = TEXTS("fans")},
	{"links", "gpus", parse_links, .digest = digest_links, .only_tunes = true},
	{0},
};

const struct source_schema report_schema = {
	.name = "report",
	.codes = (const struct code *const[]){NULL},
	.keys = keys,
	.section_size = sizeof(struct trial_spec),
	.default_section = &(const struct trial_spec){UNKNOWN, 18},
};

static struct spec *parse(const char *text)
{
	struct error err;
	struct spec *spec = spec_parse(text, "t.yaml", &err);

	if (!spec)
		fail_msg("%s", err.text);
	return spec;
}

static bool same_digest(const char *first, const char *second)
{
	struct spec *a = parse(first), *b = parse(second);
	bool same = text_equal(a->digest, b->digest);

	spec_destroy(a);
	spec_destroy(b);
	return same;
}

static void values_reach_the_section(void **state)
{
	struct spec *spec = parse("chassis: {fans: 6}");
	const struct trial_spec *set = spec_section(spec, SOURCE_REPORT);
	const struct trial_spec *unset = spec_section(NULL, SOURCE_REPORT);

	assert_true(set->fans == 6 && set->links == 18);
	assert_true(unset->fans == UNKNOWN && unset->links == 18);
	spec_destroy(spec);
}

static void a_new_key_enters_the_digest_only_when_set(void **state)
{
	struct spec *spec = parse("gpus: {count: 8}");

	assert_string_equal(spec->digest, "3009ff30438c34cb"); /* as in the first release */
	assert_true(same_digest("", "chassis: {fans: 6}\n---\nchassis: {fans: null}"));
	assert_true(same_digest("chassis: {fans: 6}", "chassis: {fans: \"6\"}"));
	assert_false(same_digest("", "chassis: {fans: 0}"));
	assert_false(same_digest("chassis: {fans: 6}", "chassis: {fans: 7}"));
	assert_false(same_digest("{chassis: {fans: 1}, gpus: {}}", "gpus: {links: 1}"));
	assert_false(same_digest("{chassis: {fans: 1}, gpus: {links: 2}}",
				 "{chassis: {fans: 2}, gpus: {links: 1}}"));
	spec_destroy(spec);
}

static void typos_are_pointed_to_the_new_keys(void **state)
{
	static const char *const rows[][2] = {
		{"chasis: {}", "t.yaml:1: unknown key 'chasis'; did you mean 'chassis'?"},
		{"chassis: {fan: 6}", "t.yaml:1: unknown key 'fan'; did you mean 'fans'?"},
		{"gpus: {link: 6}", "t.yaml:1: unknown key 'link'; did you mean 'links'?"},
	};
	struct error err;

	for (size_t i = 0; i < COUNT(rows); i++) {
		assert_null(spec_parse(rows[i][0], "t.yaml", &err));
		assert_string_equal(err.text, rows[i][1]);
	}
}

static void assert_json(json_t *json, const char *expected)
{
	struct buf text = {0};

	buf_json(&text, json);
	assert_string_equal(buf_text(&text), expected);
	buf_free(&text);
	json_decref(json);
}

static void the_key_says_how_it_is_written_and_what_its_loss_means(void **state)
{
	struct spec *before = parse("{chassis: {fans: 6}, gpus: {links: 4}}");
	struct spec *after = parse("gpus: {}");

	assert_json(spec_to_json(before),
		    "{\"version\":1,\"chassis\":{\"fans\":6},\"gpus\":{\"links\":\"4\"}}");
	assert_json(spec_unjudged(before, after, NULL), "[\"chassis\"]");
	spec_destroy(before);
	spec_destroy(after);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_reach_the_section),
		cmocka_unit_test(a_new_key_enters_the_digest_only_when_set),
		cmocka_unit_test(typos_are_pointed_to_the_new_keys),
		cmocka_unit_test(the_key_says_how_it_is_written_and_what_its_loss_means),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
