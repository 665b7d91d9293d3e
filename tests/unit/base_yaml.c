/* YAML as people type it: what loads with a warning, and what an error names as its cause. */
#include "base/array.h"
#include "base/text.h"
#include "base/yaml.h"
#include "unit.h"

static struct yaml *parse(const char *text)
{
	struct error err;
	struct yaml *tree = yaml_parse_config(text, strlen(text), "f", &err);

	if (!tree)
		fail_msg("%s", err.text);
	return tree;
}

static void blank_keys_are_warned_of_once(void **state)
{
	struct yaml *tree = parse("tls:\nlisten: null\njournal:\n  max_age:\nroot: ''\n");
	struct strlist lines = {0};

	assert_non_null(yaml_blank(tree, "tls"));
	for (const char *const *key = TEXTS("listen", "journal", "root", "absent"); *key; key++)
		assert_null(yaml_blank(tree, *key));
	yaml_warn_blank(tree, "tls", "there is no TLS");
	yaml_warn_blank(tree, "tls", "there is no TLS");
	yaml_warn_blank(tree, "listen", "this is not said");
	yaml_warnings(tree, &lines);
	assert_int_equal(lines.count, 2);
	assert_contains(lines.items[0], "f:1: tls: has no value, so there is no TLS; give it one");
	assert_contains(lines.items[1], "f:4: max_age: has no value, so it sets nothing");
	strlist_free(&lines);
	yaml_destroy(tree);
}

#define NBSP "\u00a0"

static void suspicious_values_load_and_are_warned_of(void **state)
{
	/* The file, the value of `a`, and the warning. */
	static const char *const cases[][3] = {
		{"a: != 28.41.1000", "!= 28.41.1000", "f:1: a: this is read as \"!= 28.41.1000\""},
		{"a: !=28.41.*", "!=28.41.*", "starts a tag"},
		{"a: != 8", "8", "takes '!=' for a tag, and leaves it out; put quotes"},
		{"a: ! 28.41", "28.41", "takes '!' for a tag"},
		{"a: !debug", "", "takes '!debug' for a tag"},
		{"a: &b c", "c", "takes '&b' for an anchor"},
		{"a: >8", "", "takes '>' for the start of a block"},
		{"a: |\n  x\n", "x\n", "ends in a line break"},
		{"a: #x", "", "has no value"},
		{"a: x\n  - y", "x - y", "runs on to line 2"},
		{"a: \u201cx\u201d", "\u201cx\u201d", "curly quotes"},
		{"a: x" NBSP "# y", "x" NBSP "# y", "no-break space"},
		{"{a: x,y}", "x", "y: has no value; inside braces a comma starts a new key"},
		{"a: " NBSP "x" NBSP " \u200b", "x", NULL},
		{"a" NBSP ": x", "x", NULL},
		{"a: x\n  " NBSP "\n", "x", NULL},
		{"a: !!str 8", "8", NULL},
		{"a: &b c\nd: *b", "c", NULL},
		{"a: '!x &y >z'  # fine", "!x &y >z", NULL},
		{"a: >-\n  x\n", "x", NULL},
		{"a: x#y", "x#y", NULL},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct yaml *tree = parse(cases[i][0]);
		struct strlist lines = {0};

		assert_string_equal(tree->items[0]->key, "a");
		assert_string_equal(tree->items[0]->text, cases[i][1]);
		yaml_warnings(tree, &lines);
		assert_int_equal(lines.count, cases[i][2] != NULL);
		if (cases[i][2])
			assert_contains(lines.items[0], cases[i][2]);
		strlist_free(&lines);
		yaml_destroy(tree);
	}
}

static void errors_name_their_cause(void **state)
{
	static const char *const cases[][2] = {
		{"a:\n\tb: 1", "line 2 is indented with a tab"},
		{"a:\n  b: 1\n\tc: 2", "line 3 is indented with a tab"},
		{"a:\n  b: 1\n  \tc: 2", "line 3 is indented with a tab"},
		{"a:\n-\tx", "line 2 is indented with a tab"},
		{"a:\n" NBSP NBSP "b: 1", "no-break space"},
		{"a:\n  b: 1\n" NBSP " c: 1", "no-break space"},
		{"a:" NBSP "1", "no-break space"},
		{"a:\n  b:" NBSP "1\n  c: 2", "line 2 holds a no-break space"},
		{"a:\n  b: 1\n  c:" NBSP "2\n\n\n  b: 1", "line 3 holds a no-break space"},
		{"a: {b: 1," NBSP "c: 2}", "no-break space"},
		{"\ufeffa: >=28.41 # x" NBSP, "starts with '>' or '|'"},
		{"a: > 28.41", "starts with '>' or '|'"},
		{"a: *", "starts with '*'"},
		{"a: *.example", "starts with '*'"},
		{"a: *x", "starts with '*'"},
		{"a: &28.41", "starts with '&'"},
		{"a: !x!y", "starts with '!'"},
		{"a: @x", "starts with '@'"},
		{"a: x: y", "holds ': '"},
		{"a:\n  b:1", "a space after the colon"},
		{"a: \"C:\\dir\"", "single quotes"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct error err = {""};
		struct yaml *tree = yaml_parse_config(cases[i][0], strlen(cases[i][0]), "f", &err);

		if (tree && yaml_map(tree, TEXTS("a"), &err) == 0)
			yaml_map(yaml_get(tree, "a"), TEXTS("b", "c"), &err);
		assert_contains(err.text, cases[i][1]);
		yaml_destroy(tree);
	}
}

static void a_capital_m_may_mean_months(void **state)
{
	struct yaml *tree = parse("{a: 3M, b: 3 M, c: 3m, d: 1H 30M, e: 3MIN, f: 3MS}");
	int64_t ms;

	for (size_t i = 0; i < tree->count; i++) {
		assert_int_equal(yaml_duration(tree->items[i], 0, &ms, NULL), 0);
		assert_int_equal(tree->items[i]->warnings.count, i < 2);
	}
	yaml_destroy(tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blank_keys_are_warned_of_once),
		cmocka_unit_test(suspicious_values_load_and_are_warned_of),
		cmocka_unit_test(errors_name_their_cause),
		cmocka_unit_test(a_capital_m_may_mean_months),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
