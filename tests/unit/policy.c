#include "tests/unit/unit.h"

#include "base/array.h"
#include "base/text.h"
#include "policy/marks.h"
#include "policy/ports.h"
#include "policy/share.h"

#define GIB (INT64_C(1) << 30)

static struct policy *parse(const char *text, struct error *err)
{
	return policy_parse(text, strlen(text), "jobs.yaml", err);
}

/* `expected` is "A=1 B=2! ", with '!' after what is forced. */
static void expect_env(const char *text, struct job_facts facts, const char *expected)
{
	struct strlist ports = {0};
	struct job_env env = {0};
	struct error err = {""};
	struct policy *policy = parse(text, &err);
	char seen[512] = "";

	assert_string_equal(err.text, "");
	strlist_add(&ports, "compute=mlx5_0:1,mlx5_3:1");
	assert_int_equal(job_env_make(policy, &facts, &ports, &env, &err), 0);
	for (size_t i = 0; i < env.count; i++)
		TEXT_APPEND(seen, "%s=%s%s ", env.items[i].name, env.items[i].value,
			    env.items[i].force ? "!" : "");
	assert_string_equal(seen, expected);
	job_env_free(&env);
	strlist_free(&ports);
	policy_destroy(policy);
}

static void log_level_is_for_gpu_jobs(void **state)
{
	const struct job_facts gpu = {.gpu = true};

	expect_env("libcuda_log_level: 0", gpu, "LIBCUDA_LOG_LEVEL=0 ");
	expect_env("libcuda_log_level: 1", gpu, "LIBCUDA_LOG_LEVEL=1 ");
	expect_env("libcuda_log_level: 2", gpu, "LIBCUDA_LOG_LEVEL=2 ");
	expect_env("libcuda_log_level: null", gpu, "");
	expect_env("libcuda_log_level: '3'", gpu, "LIBCUDA_LOG_LEVEL=3 ");
	expect_env("libcuda_log_level: 4", gpu, "LIBCUDA_LOG_LEVEL=4 ");
	expect_env("libcuda_log_level: 4", (struct job_facts){0}, "");
	expect_env("", gpu, "");
}

static void every_condition_must_hold(void **state)
{
	const char *text = "env:\n"
			   "- {set: {ANY: 1}}\n"
			   "- {when: {gpu: false}, set: {CPU: 1}}\n"
			   "- {when: {gpu: true, namespace: [a, train-*]}, set: {NS: 1}}\n"
			   "- {when: {labels: {team: [x, y], tier: '*'}}, set: {LABEL: 1}}\n"
			   "- {when: {partition: '*', account: ml}, set: {SLURM: 1}}\n";
	struct strlist labels = {0};
	const struct job_facts pod = {true, "b", .label = pairs_get, .labels = &labels};

	expect_env(text, (struct job_facts){false, "a"}, "ANY=1 CPU=1 ");
	expect_env(text, (struct job_facts){true, "train-7"}, "ANY=1 NS=1 ");
	expect_env(text, (struct job_facts){true, .account = "ml"}, "ANY=1 ");
	expect_env(text, (struct job_facts){true, NULL, "p", "ml"}, "ANY=1 SLURM=1 ");
	strlist_add(&labels, "team=y");
	expect_env(text, pod, "ANY=1 ");
	strlist_add(&labels, "tier=");
	expect_env(text, pod, "ANY=1 LABEL=1 ");
	strlist_free(&labels);
}

static void names_may_stand_between_commas(void **state)
{
	for (const char *const *names =
		     TEXTS("debug,test", "debug, te*", "[debug test]", "test\u00a0", "'test\u00a0'",
			   "['debug,test', x]", ">\n      test");
	     *names; names++) {
		char text[128];

		TEXT_FORMAT(text, "env:\n- set: {A: 1}\n  when:\n    partition: %s\n", *names);
		expect_env(text, (struct job_facts){.partition = "test"}, "A=1 ");
		expect_env(text, (struct job_facts){.partition = "batch"}, "");
	}
}

static void the_last_rule_wins_but_force_beats_it(void **state)
{
	expect_env("libcuda_log_level: 0\n"
		   "env:\n"
		   "- {set: {A: 1, B: 1}, force: true}\n"
		   "- {set: {A: 2, C: 2, LIBCUDA_LOG_LEVEL: 4}}\n"
		   "- {set: {B: 3}, force: true}\n"
		   "- {set: {C: 4}}\n",
		   (struct job_facts){true}, "LIBCUDA_LOG_LEVEL=4 A=1! B=3! C=4 ");
}

static void values_are_text_but_for_ports(void **state)
{
	expect_env("env: [{set: {A: '=${ports.compute};${ports.compute}', B: 'x${ports.none}',"
		   " C: '${HOME} ${X:-a.b} $', D: 010, E: 1.10, F: no, G: ''}}]",
		   (struct job_facts){0},
		   "A==mlx5_0:1,mlx5_3:1;mlx5_0:1,mlx5_3:1 C=${HOME} ${X:-a.b} $ D=010 E=1.10 F=no "
		   "G= ");
}

static void mistakes_name_file_line_and_cause(void **state)
{
	static const char *const cases[][2] = {
		{"libcuda_log_level: 10", "expected 0 or 1 (errors), 2"},
		{"libcuda_log_level: 5", "saw '5'"},
		{"libcuda_log_level: -1", "saw '-1'"},
		{"libcuda_log_level: 0.5", "saw '0.5'"},
		{"libcuda_log_level: debug", "saw 'debug'"},
		{"libcuda_loglevel: 0", "did you mean 'libcuda_log_level'"},
		{"version: 2", "upgrade Ripstop"},
		{"env: [{sett: {A: 1}}]", "did you mean 'set'"},
		{"env: [{when: {gpu: true}}]", "sets nothing"},
		{"env: [null]", "sets nothing"},
		{"env: [{set: [A=1]}]", "saw a list"},
		{"env: [{set: {A: }}]", "for an empty one"},
		{"env: [{set: {A: [1]}}]", "a single value"},
		{"env: [{set: {1A: x}}]", "does not start with a digit"},
		{"env: [{set: {'A=B': x}}]", "letters, digits"},
		{"env: [{set: {'': x}}]", "letters, digits"},
		{"env: [{set: {RIPSTOP_MEM_SHARE: 5}}]", "itself"},
		{"env: [{set: {A: '${port.compute}'}}]", "saw '${port.compute}'"},
		{"env: [{set: {A: '${ports.compute'}}]", "expected ${ports.GROUP}"},
		{"env: [{set: {A: '${ports.}'}}]", "expected ${ports.GROUP}"},
		{"env: [{set: {A: \"a\\0b\"}}]", "NUL"},
		{"env: [{set: {A: 1}, force: maybe}]", "maybe"},
		{"env: [{set: {A: 1}, when: {namespace: }}]", "take the key out"},
		{"env: [{set: {A: 1}, when: {labels: {a: []}}}]", "take the key out"},
		{"env: [{set: {A: 1}, when: {account: [[a]]}}]", "a single value"},
		{"env: [{set: {A: 1}, when: {namespace: a, account: b}}]", "two rules"},
		{"shares: {adapter_objects: 5}", "100"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct error err;
		char text[256];

		TEXT_FORMAT(text, "# a comment\n%s\n", cases[i][0]);
		assert_null(parse(text, &err));
		assert_contains(err.text, "jobs.yaml:2:");
		assert_contains(err.text, cases[i][1]);
	}
}

static void limits_are_kept(void **state)
{
	struct buf text = {0};
	struct error err;

	buf_printf(&text, "env: [{set: {A: x%0*d}}]", POLICY_MAX_VALUE, 0);
	assert_null(parse(text.data, &err));
	assert_contains(err.text, "16384 bytes");
	buf_reset(&text);
	buf_puts(&text, "env:\n");
	for (int i = 0; i <= POLICY_MAX_VARIABLES; i++)
		buf_puts(&text, "- set: {A: 1}\n");
	assert_null(parse(text.data, &err));
	assert_contains(err.text, "jobs.yaml:1002: the rules set more");
	buf_free(&text);
}

static void shares_round_halves_up_within_bounds(void **state)
{
	assert_int_equal(share_percent(1, 8), 13);
	assert_int_equal(share_percent(1, 3), 33);
	assert_int_equal(share_percent(1, 1000), 1);
	assert_int_equal(share_percent(199, 200), 100);
	assert_int_equal(share_percent(0, 8), 100);
	assert_int_equal(share_percent(INT64_MAX, 8), 100);
	assert_int_equal(share_percent(2048 * GIB, 16384 * GIB), 13);
	assert_int_equal(share_percent(2048 * GIB - 1, 16384 * GIB), 12);
	assert_int_equal(share_percent(INT64_MAX / 2, INT64_MAX), 50);
	assert_int_equal(share_of(25, 16384 * GIB), 4096 * GIB);
	assert_int_equal(share_of(100, INT64_MAX), INT64_MAX);
}

static void a_share_is_the_nearest_percentage(void **state)
{
	uint64_t seed = 6;

	for (int i = 0; i < 100000; i++) {
		int64_t total = 1 + (int64_t)(next_random(&seed) << next_random(&seed) % 20);
		int64_t part = 1 + (int64_t)(next_random(&seed) * next_random(&seed) % total);
		int64_t percent = share_percent(part, total);

		assert_true(200 * part < (2 * percent + 1) * total);
		assert_true(200 * part >= (2 * percent - 1) * total || percent == 1);
	}
}

static void a_mark_is_for_one_name_and_value(void **state)
{
	struct buf marks = {0};

	marks_add(&marks, "NCCL_DEBUG", "WARN");
	marks_add(&marks, "B", "");
	assert_true(marks_have(marks.data, "NCCL_DEBUG", "WARN"));
	assert_true(marks_have(marks.data, "B", ""));
	assert_false(marks_have(marks.data, "NCCL_DEBUG", "INFO"));
	assert_false(marks_have(marks.data, "DEBUG", "WARN"));
	assert_false(marks_have(NULL, "B", ""));
	buf_free(&marks);
}

/* `expected` is the pairs, or a part of the error. */
static void expect_named(const char *when, const char *spec, const char *expected)
{
	struct spec_texts sources = {0};
	struct spec_variants specs = {0};
	struct strlist ports = {0};
	struct policy *policy;
	struct error err;
	char text[128];

	TEXT_FORMAT(text, "env: [{when: {%s}, set: {A: '${ports.c}'}}]", when);
	assert_non_null(policy = parse(text, &err));
	if (spec) {
		spec_texts_add(&sources, LAYER_BASE, "spec.yaml", spec, strlen(spec), &err);
		assert_int_equal(spec_compile_variants(&sources, &specs, &err), 0);
	}
	if (ports_of_any_node(policy, &specs, &ports, &err) < 0) {
		assert_contains(err.text, "jobs.yaml:1: A: cannot resolve ${ports.c}");
		assert_true(expected[0] && !text_starts(expected, "c="));
		assert_contains(err.text, expected);
	} else {
		assert_string_equal(ports.count ? ports.items[0] : "", expected);
	}
	strlist_free(&ports);
	spec_variants_free(&specs);
	spec_texts_free(&sources);
	policy_destroy(policy);
}

static void without_a_node_names_must_give_one_answer(void **state)
{
	expect_named("", "groups: {c: {ports: ['m[10,2-3]', 'm0:2']}}\nignore: [m3]",
		     "c=m0:2,m2:1,m10:1");
	expect_named("", NULL, "--spec");
	expect_named("", "groups: {d: {ports: [m0]}}", "no such group");
	expect_named("", "groups: {c: {ports: [m*]}}", "'m*' is not a device's name");
	expect_named("", "groups: {c: {ports: ['0000:4d:00.0']}}", "not a device's name");
	expect_named("", "groups: {c: {link_layer: ethernet}}", "no 'ports'");
	expect_named("",
		     "match: {host: a}\ngroups: {c: {ports: [m0]}}\n---\n"
		     "match: {host: b}\ngroups: {c: {ports: [m1]}}",
		     "some nodes c=m0:1 and others c=m1:1");
	expect_named("",
		     "match: {host: a}\ngroups: {c: {ports: [m0]}}\n---\n"
		     "match: {host: b}\ngroups: {c: {ports: ['m0:1'], rate: 1}}\n---\n"
		     "match: {host: c}\nacs: false",
		     "c=m0:1");
	expect_named("partition: gpu", NULL, "");
	expect_named("gpu: false", NULL, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(log_level_is_for_gpu_jobs),
		cmocka_unit_test(every_condition_must_hold),
		cmocka_unit_test(names_may_stand_between_commas),
		cmocka_unit_test(the_last_rule_wins_but_force_beats_it),
		cmocka_unit_test(values_are_text_but_for_ports),
		cmocka_unit_test(mistakes_name_file_line_and_cause),
		cmocka_unit_test(limits_are_kept),
		cmocka_unit_test(shares_round_halves_up_within_bounds),
		cmocka_unit_test(a_share_is_the_nearest_percentage),
		cmocka_unit_test(a_mark_is_for_one_name_and_value),
		cmocka_unit_test(without_a_node_names_must_give_one_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
