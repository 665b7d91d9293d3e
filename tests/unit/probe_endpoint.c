#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "probe/endpoint.h"
#include "tests/unit/unit.h"

static const struct probe_endpoint sample = {
	.link_layer = LINK_INFINIBAND,
	.mtu = 4096,
	.gid = {0xfe, 0x80, [15] = 1},
	.lid = 7,
	.sm_lid = 1,
	.needs_grh = true,
	.pkeys = {0x7fff, 0x8005},
	.pkey_count = 2,
	.ping_qp = 40,
	.qkey = INT32_MAX,
	.writers = {41, 43},
	.targets = {42, 44},
	.qp_count = 2,
	.psn = 0xffffff,
	.rkey = UINT32_MAX,
	.address = UINT64_MAX - 4095,
};

static void test_json_keeps_every_value(void **state)
{
	json_t *json = probe_endpoint_to_json(&sample);
	struct probe_endpoint parsed;

	memset(&parsed, 0, sizeof parsed);
	assert_int_equal(probe_endpoint_from_json(&parsed, json, NULL), 0);
	assert_memory_equal(&parsed, &sample, sizeof sample);
	json_decref(json);
}

static void expect_refused(const char *key, json_t *value)
{
	json_t *json = probe_endpoint_to_json(&sample);
	struct probe_endpoint parsed;
	struct error err;

	if (value)
		json_object_set_new(json, key, value);
	else
		json_object_del(json, key);
	assert_int_equal(probe_endpoint_from_json(&parsed, json, &err), -1);
	assert_non_null(strstr(err.text, key));
	json_decref(json);
}

static void test_a_missing_or_impossible_value_is_named(void **state)
{
	static const char *const bad[][2] = {
		{"mtu", "1500"},	{"mtu", "8192"},	 {"lid", "49152"},
		{"ping_qp", "1"},	{"ping_qp", "16777215"}, {"qkey", "2147483648"},
		{"psn", "-1"},		{"rkey", "1.5"},	 {"gid", "\"ff12::1\""},
		{"address", "\"0x1\""}, {"targets", "[42]"},	 {"writers", "[2,2,2,2,2,2,2,2,2]"},
		{"pkeys", "[0]"},	{"roce_v2", "1"},	 {"link_layer", "\"iWARP\""},
	};
	json_t *json = probe_endpoint_to_json(&sample), *value;
	const char *key;

	for (size_t i = 0; i < COUNT(bad); i++)
		expect_refused(bad[i][0], json_parse(bad[i][1], strlen(bad[i][1]), NULL));
	json_object_foreach (json, key, value)
		expect_refused(key, NULL);
	json_decref(json);
}

/* Three entries, each one of three partitions with either membership. */
static struct probe_endpoint with_table(unsigned number)
{
	struct probe_endpoint endpoint = {.pkey_count = 3};

	for (size_t i = 0; i < endpoint.pkey_count; i++, number /= 6)
		endpoint.pkeys[i] = (number % 3 + 1) | (number % 6 < 3 ? 0 : 0x8000);
	return endpoint;
}

static void test_both_ends_choose_one_partition_in_which_they_can_talk(void **state)
{
	for (unsigned tables = 0; tables < 216 * 216; tables++) {
		struct probe_endpoint a = with_table(tables % 216), b = with_table(tables / 216);
		int mine = probe_endpoint_partition(&a, &b),
		    theirs = probe_endpoint_partition(&b, &a);
		bool possible = false;

		for (size_t i = 0; i < 9; i++)
			possible |= !((a.pkeys[i / 3] ^ b.pkeys[i % 3]) & 0x7fff) &&
				    (a.pkeys[i / 3] | b.pkeys[i % 3]) & 0x8000;
		assert_int_equal(mine >= 0, possible);
		assert_int_equal(theirs >= 0, possible);
		if (possible) {
			assert_int_equal(a.pkeys[mine] & 0x7fff, b.pkeys[theirs] & 0x7fff);
			assert_true((a.pkeys[mine] | b.pkeys[theirs]) & 0x8000);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_json_keeps_every_value),
		cmocka_unit_test(test_a_missing_or_impossible_value_is_named),
		cmocka_unit_test(test_both_ends_choose_one_partition_in_which_they_can_talk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
