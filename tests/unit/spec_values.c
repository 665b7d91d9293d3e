/* One document's values, their spellings, and the messages for wrong ones. */
#include "base/array.h"
#include "base/text.h"
#include "source/kmod/kmod.h"
#include "source/pcie/spec.h"
#include "source/rdma/codes.h"
#include "source/rdma/spec.h"
#include "spec/spec.h"
#include "tests/unit/unit.h"

static const char example[] =
	"version: 1\n"
	"groups:\n"
	"  compute:\n"
	"    ports: [\"mlx5_[0,3-6,9-11]\"]\n"
	"    count: 8\n"
	"    link_layer: ethernet\n"
	"    rate: 400\n"
	"    mtu: 9000\n"
	"    firmware: \">=28.41.1000\"\n"
	"    pcie: {speed: 32, width: 16, max_read_request: 4096, ats: false}\n"
	"    roce: {gid: true, pfc: [3], ecn: [0, 3]}\n"
	"  storage: {ports: [mlx5_1, mlx5_7], rate: 100, severity: warning}\n"
	"ignore: [mlx5_2, mlx5_8]\n"
	"gpus: {count: 8, pcie: {width: 16}}\n"
	"acs: false\n"
	"modules: {nvidia-peermem: loaded, mlx5_core: \">=24.10\"}\n"
	"boot_grace: 5m\n"
	"flap: {count: 4, within: 1m, clear_after: 2h}\n"
	"counters: {symbol_error: {warning: 10/h, critical: off}, out_of_buffer: off}\n"
	"severity: {firmware_mismatch: info}\n";

static struct spec *parse(const char *text)
{
	struct error err;
	struct spec *spec = spec_parse(text, "s.yaml", &err);

	if (!spec)
		fail_msg("%s in: %s", err.text, text);
	return spec;
}

static void reads_groups(void **state)
{
	struct spec *spec = parse(example);
	const struct spec_group *compute = spec_group(spec, "compute");

	assert_int_equal(compute->ports.count, 8);
	assert_string_equal(compute->ports.items[7].name, "mlx5_11");
	assert_int_equal(compute->count, 8);
	assert_int_equal(compute->link_layer, LINK_ETHERNET);
	assert_true(compute->rate_gbps == 400 && compute->pcie.speed == 32);
	assert_int_equal(compute->mtu, 9000);
	assert_string_equal(compute->firmware.text, ">=28.41.1000");
	assert_int_equal(compute->pcie.width, 16);
	assert_int_equal(compute->pcie.max_read_request, 4096);
	assert_int_equal(compute->pcie.ats, 0);
	assert_true(compute->roce.gid == 1 && compute->roce.pfc == 8 && compute->roce.ecn == 9);
	assert_int_equal(compute->severity, SEVERITY_CRITICAL);
	assert_int_equal(spec_group(spec, "storage")->severity, SEVERITY_WARNING);
	spec_destroy(spec);
}

static void reads_the_other_keys(void **state)
{
	struct spec *spec = parse(example);
	const struct spec_counter *symbols = spec_counter(spec, "symbol_error");
	const struct kmod_spec *kmod = spec_section(spec, SOURCE_KMOD);

	assert_int_equal(spec->ignore.count, 2);
	assert_true(spec->gpus.set && spec->gpus.count == 8 && pcie_spec(spec)->gpu.width == 16);
	assert_int_equal(pcie_spec(spec)->acs, 0);
	assert_string_equal(kmod->modules[0].name, "nvidia_peermem");
	assert_int_equal(spec_boot_grace(spec), 5 * MINUTE);
	assert_true(flap_limits(spec).count == 4 && flap_limits(spec).within == MINUTE);
	assert_int_equal(flap_limits(spec).clear_after, 2 * HOUR);
	assert_true(symbols->warning.count == 10 && symbols->warning.window == HOUR);
	assert_float_equal(symbols->warning.per_second, 10.0 / 3600, 1e-9);
	assert_int_equal(symbols->critical.state, THRESHOLD_OFF);
	assert_int_equal(spec_counter(spec, "out_of_buffer")->warning.state, THRESHOLD_OFF);
	assert_int_equal(spec_severity(spec, &code_firmware_mismatch), SEVERITY_INFO);
	spec_destroy(spec);
}

static void leaves_the_rest_unknown(void **state)
{
	struct spec *spec = parse("groups: {g: {}}");
	const struct spec_group *g = spec->groups;

	assert_true(g->count == UNKNOWN && g->rate_gbps == UNKNOWN && g->mtu == UNKNOWN);
	assert_true(g->pcie.speed == UNKNOWN && g->pcie.ats == UNKNOWN);
	assert_true(g->roce.gid == UNKNOWN && g->roce.pfc == UNKNOWN);
	assert_true(!spec->gpus.set && pcie_spec(spec)->acs == UNKNOWN);
	assert_int_equal(spec_severity(spec, &code_rate_low), UNKNOWN);
	assert_int_equal(spec_boot_grace(spec), spec_boot_grace(NULL));
	assert_int_equal(flap_limits(spec).clear_after, flap_limits(NULL).clear_after);
	spec_destroy(spec);
}

static void digest_of(const char *format, const char *value, char digest[17])
{
	struct spec *spec;
	char text[256];

	TEXT_FORMAT(text, format, value);
	spec = parse(text);
	text_copy(digest, 17, spec->digest);
	spec_destroy(spec);
}

static void spellings_mean_the_same(void **state)
{
	static const struct {
		const char *format, *different, *same[8];
	} rows[] = {
		{"groups: {g: {rate: %s}}",
		 "200",
		 {"400", "'400'", "400G", "400 Gb/s", "ndr", "0.4T"}},
		{"groups: {g: {link_layer: %s}}", "ethernet", {"infiniband", "InfiniBand", "IB"}},
		{"groups: {g: {mtu: %s}}", "1500", {"9000", "\"9000\"", "9000.0"}},
		{"groups: {g: {count: %s}}", "0", {"8", "'8'"}},
		{"groups: {g: {pcie: {speed: %s}}}", "5", {"32", "Gen5", "gen 5", "32.0 GT/s"}},
		{"groups: {g: {pcie: {width: %s}}}", "x8", {"16", "x16", "X16", "16x"}},
		{"groups: {g: {pcie: {max_read_request: %s}}}", "512", {"4096", "4K"}},
		{"groups: {g: {pcie: {ats: %s}}}", "yes", {"false", "No", "off", "'FALSE'"}},
		{"groups: {g: {roce: {pfc: %s}}}", "[]", {"[0]", "0", "['0', 0]"}},
		{"groups: {g: {roce: {ecn: %s}}}", "0", {"[]", "off", "None"}},
		{"groups: {g: {firmware: %s}}", "'1.2'", {"'>=1.2'", "['>= 1.2']"}},
		{"groups: {g: {severity: %s}}", "info", {"warning", "WARNING"}},
		{"groups: {g: {ports: %s}}", "a1", {"[a1, a2]", "'a[1-2]'", "'A2, a1, a2'"}},
		{"ignore: %s", "'0001:4d:00.0'", {"'0000:4d:00.0'", "['4D:00.0']"}},
		{"modules: {m: %s}", "'1'", {"loaded", "Loaded", "yes"}},
		{"counters: {c: {warning: %s}}", "5/h", {"5/m", "5/min", "5 / Minute", "5/60s"}},
		{"xids: {63: %s}", "info", {"off", "No", "false"}},
		{"%s",
		 "sxids: {63: info, 9: off}",
		 {"xids: {63: info, 9: off}", "xids: {9: off, '63': INFO}"}},
		{"%sacs: no", "xids: {63: info}\n", {"", "xids: {}\n"}},
		{"boot_grace: %s", "0", {"15m", "900", "15 MIN"}},
	};
	char first[17], other[17];

	for (size_t i = 0; i < COUNT(rows); i++) {
		digest_of(rows[i].format, rows[i].same[0], first);
		digest_of(rows[i].format, rows[i].different, other);
		assert_string_not_equal(first, other);
		for (const char *const *value = rows[i].same + 1; *value; value++) {
			digest_of(rows[i].format, *value, other);
			if (!text_equal(first, other))
				fail_msg("%s is not %s", *value, rows[i].same[0]);
		}
	}
}

static void names_each_mistake(void **state)
{
	static const char *const rows[][2] = {
		{"grups: {}", "s.yaml:1: unknown key 'grups'; did you mean 'groups'?"},
		{"groups:\n g:\n  pcie: {sped: 1}", "s.yaml:3: unknown key 'sped'"},
		{"severity: {rate_lo: info}", "did you mean 'rate_low'?"},
		{"severity: {rate_low: fatal}", "expected info, warning or critical"},
		{"xids: {63: fatal}", "expected info, warning, critical or off"},
		{"xids: {144-150: off}", "expected one number from 1 to 99999"},
		{"sxids: {063: off}", "without leading zeros"},
		{"xids: [63]", "saw a list"},
		{"acs: no\nacs: no", "s.yaml:2: repeated key 'acs'"},
		{"novelty: 1\nversion: 2", "s.yaml:2: version: expected 1, saw 2; upgrade"},
		{"- a", "expected 'key: value' pairs, saw a list"},
		{"gpus: 8", "gpus: expected 'key: value' pairs, saw '8'"},
		{"groups:\n g:\n", "s.yaml:2: g: has no value"},
		{"groups: {'a b': {}}", "expected a name"},
		{"groups: {g: {rate: fast}}", "rate: expected Gb/s"},
		{"groups: {g: {rate: -400}}", "saw '-400'"},
		{"groups: {g: {rate: 400000}}", "up to 12800"},
		{"groups: {g: {rate: [400]}}", "saw a list"},
		{"groups: {g: {count: 1.5}}", "whole number"},
		{"groups: {g: {ports: []}}", "names no port"},
		{"groups: {g: {ports: 8}}", "expected a device"},
		{"groups: {g: {ports: 'a:0'}}", "saw 'a:0'"},
		{"groups: {g: {ports: '0000:4d:00'}}", "expected a device"},
		{"groups: {g: {ports: '0000:4g:00.0'}}", "expected a device"},
		{"ignore:\n - a\n - a[3-1]", "s.yaml:3: ignore: expected rising ranges"},
		{"ignore: a[0-999999999]", "limit of 4096"},
		{"ignore: ['a[1-4000]', 'b[1-4000]']", "limit of 4096"},
		{"groups: {g: {pcie: {speed: 4}}}", "or gen1 to gen7"},
		{"groups: {g: {pcie: {speed: gen9}}}", "saw 'gen9'"},
		{"groups: {g: {pcie: {width: x3}}}", "saw 'x3'"},
		{"groups: {g: {pcie: {max_read_request: 1000}}}", "4096 bytes"},
		{"groups: {g: {roce: {pfc: [8]}}}", "priorities from 0 to 7"},
		{"groups: {g: {firmware: '=>1.2'}}", "expected a version"},
		{"groups: {g: {firmware: '>=1.*'}}", "expected a version"},
		{"modules: {m: loded}", "expected 'loaded' or a version"},
		{"modules: {m: false}", "expected 'loaded' or a version"},
		{"modules: {../m: loaded}", "expected a name"},
		{"modules: {a-b: loaded, a_b: loaded}", "repeats the module a_b"},
		{"counters: {c: 10/h}", "expected 'off' or {warning"},
		{"counters: {c: {warning: 10}}", "a rate such as"},
		{"counters: {c: {warning: 10/0s}}", "a rate such as"},
		{"match: {hosts: a}", "did you mean 'host'?"},
		{"match: {host: []}", "is empty"},
		{"match: {host: 'n[0-9999][0-9999]'}", "limit of 131072"},
		{"acs: no\n---\nmatch: {host: other}\nacs: maybe", "s.yaml:4: acs: expected true"},
	};
	struct error err;

	for (size_t i = 0; i < COUNT(rows); i++) {
		if (spec_parse(rows[i][0], "s.yaml", &err))
			fail_msg("accepted: %s", rows[i][0]);
		assert_contains(err.text, rows[i][1]);
	}
}

static void judges_versions(void **state)
{
	static const struct {
		const char *rule, *version;
		bool allowed;
	} rows[] = {
		{"'>=28.41.1000'", "28.41.1000", true},
		{"'>=28.41.1000'", "28.9.9999", false},
		{"'>=28.41.1000'", "28.100.0", true},
		{"'>=24.10'", "24.10-1.1.4", true},
		{"'>=24.10'", "24.07-0.6.1", false},
		{"'>=2.0'", "2.0rc1", false},
		{"'>1.2'", "1.2.0", false},
		{"'<29'", "28.99", true},
		{"1.10", "1.1", false},
		{"550.90.07", "550.90.7", true},
		{"24.10", "24.10-1.1.4", false},
		{"'28.41.*'", "28.41.1000", true},
		{"[1.1, 1.3]", "1.3", true},
		{"[1.1, 1.3]", "1.2", false},
		{"'>=1'", "99999999999999999999999", true},
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct spec *spec;
		char text[128];

		TEXT_FORMAT(text, "groups: {g: {firmware: %s}}", rows[i].rule);
		spec = parse(text);
		if (spec_versions_allow(&spec->groups->firmware, rows[i].version) !=
		    rows[i].allowed)
			fail_msg("%s is wrong about %s", rows[i].rule, rows[i].version);
		spec_destroy(spec);
	}
}

static void assert_reads_back(const struct spec *spec, struct buf *text)
{
	struct spec *again = parse(buf_text(text));

	assert_string_equal(again->digest, spec->digest);
	spec_destroy(again);
	buf_free(text);
}

static void reads_back_what_it_writes(void **state)
{
	struct spec *spec = parse(example);
	json_t *json = spec_to_json(spec);
	struct buf text = {0};

	buf_json(&text, json);
	assert_reads_back(spec, &text);
	spec_to_yaml(spec, true, &text);
	assert_reads_back(spec, &text);
	json_decref(json);
	spec_destroy(spec);
}

static void json_has_natural_types(void **state)
{
	struct spec *spec = parse("groups: {g: {rate: '2.5', count: '8', firmware: 1.10}}\n"
				  "acs: No\nmodules: {count: 1.10}");
	json_t *json = spec_to_json(spec);
	struct buf text = {0};

	buf_json(&text, json);
	assert_string_equal(
		buf_text(&text),
		"{\"version\":1,\"groups\":{\"g\":{\"rate\":2.5,\"count\":8,\"firmware\":"
		"\"1.10\"}},\"acs\":false,\"modules\":{\"count\":\"1.10\"}}");
	buf_free(&text);
	json_decref(json);
	spec_destroy(spec);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_groups),
		cmocka_unit_test(reads_the_other_keys),
		cmocka_unit_test(leaves_the_rest_unknown),
		cmocka_unit_test(spellings_mean_the_same),
		cmocka_unit_test(names_each_mistake),
		cmocka_unit_test(judges_versions),
		cmocka_unit_test(reads_back_what_it_writes),
		cmocka_unit_test(json_has_natural_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
