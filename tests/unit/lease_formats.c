/* The lease folder's sets and parsers. */
#include "base/array.h"
#include "base/base64.h"
#include "base/text.h"
#include "lease/partitions.h"
#include "lease/state.h"
#include "slurm/job_table.h"
#include "unit.h"

struct refusal {
	const char *text, *complaint;
};

static void a_keyset_agrees_with_a_bitmap(void **state)
{
	struct keyset set = {0};
	uint64_t seed = 1, bits = 0;

	for (int i = 0; i < 5000; i++) {
		int64_t first = (int64_t)(next_random(&seed) % 48),
			count = 1 + (int64_t)(next_random(&seed) % 12);
		uint64_t mask = ((UINT64_C(1) << count) - 1) << first;
		bool adds = next_random(&seed) % 2;

		assert_int_equal(
			(adds ? keyset_add : keyset_remove)(&set, first, first + count - 1), 0);
		bits = adds ? bits | mask : bits & ~mask;
		for (int key = 0; key < 64; key++)
			assert_int_equal(keyset_has(&set, key), bits >> key & 1);
		assert_int_equal(keyset_size(&set), __builtin_popcountll(bits));
		assert_int_equal(set.count, __builtin_popcountll(bits & ~(bits << 1)));
	}
	keyset_free(&set);
}

static void base64_matches_rfc_4648(void **state)
{
	static const char *const encoded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg=="};

	for (size_t len = 0; len < COUNT(encoded); len++) {
		struct buf text = {0}, back = {0};

		base64_encode(&text, "foob", len);
		assert_string_equal(buf_text(&text), encoded[len]);
		base64_decode(&back, encoded[len]);
		assert_true(back.len == len && text_starts("foob", buf_text(&back)));
		buf_free(&text);
		buf_free(&back);
	}
}

static void base64_takes_long_texts_and_refuses_other_characters(void **state)
{
	struct buf text = {0}, back = {0};
	char bytes[200];

	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = (char)(i * 7);
	base64_encode(&text, bytes, sizeof bytes);
	buf_puts(&text, "\r\n");
	assert_int_equal(base64_decode(&back, text.data), 0);
	assert_int_equal(back.len, sizeof bytes);
	assert_memory_equal(back.data, bytes, sizeof bytes);
	assert_int_equal(base64_decode(&back, "Zm*v"), -1);
	assert_int_equal(base64_decode(&back, "Zm9-"), -1);
	assert_int_equal(base64_decode(&back, "\tZm9"), -1);
	buf_free(&text);
	buf_free(&back);
}

static void jobs_live_until_slurm_says_otherwise(void **state)
{
	static const char *const alive[] = {"1.r0", "1", "2", "2.r1", "3.r0", "5.r0"};
	static const char *const gone[] = {"2.r0", "4.r0", "4", "6.r0"};
	struct job_table jobs = {0};

	assert_int_equal(job_table_parse("5 0 A_NEW_STATE\n1   0  RUNNING  \n2 1 PENDING\n"
					 "3 1 COMPLETING\n4 0 TIMEOUT\n",
					 &jobs, NULL),
			 0);
	for (size_t i = 0; i < COUNT(alive); i++)
		assert_true(job_table_has_run(&jobs, alive[i]));
	for (size_t i = 0; i < COUNT(gone); i++)
		assert_false(job_table_has_run(&jobs, gone[i]));
	assert_int_equal(job_table_parse("7_[1-3] 0 PENDING\n", &jobs, NULL), -1);
	assert_false(is_job_run_name("12-nightly") || is_job_run_name("12.r") ||
		     is_job_run_name("pod/12"));
	job_table_free(&jobs);
}

static void the_administrators_keys_are_found(void **state)
{
	const char *text =
		"# old=0x9 : ALL ;\nDefault=0x7fff : ALL ; a = 0x8005,ipoib :\n"
		" 0x77=full,\n mgid=ff12::1,sl=1\n NONE ;\nnameless,mtu=4 : ALL ;\n=7: ;0x0b : ALL;\n" PARTITIONS_BEGIN
		"\nours=0x100 : ;\n" PARTITIONS_END "\n";
	struct partitions partitions;
	struct buf keys = {0};

	assert_int_equal(partitions_parse(text, strlen(text), "f", &partitions, NULL), 0);
	keyset_format(&partitions.keys, &keys);
	assert_string_equal(keys.data, "1-1,5-5,7-7,11-11,32767-32767");
	partitions_free(&partitions);
	buf_free(&keys);
}

static void a_suspicious_partitions_file_is_refused(void **state)
{
	static const struct refusal cases[] = {
		{"\n" PARTITIONS_BEGIN "\nmine=1 : ALL ;\n", "f:2: no '# END"},
		{PARTITIONS_END "\n", "f:1: no '# BEGIN"},
		{PARTITIONS_BEGIN "\n" PARTITIONS_END "\n" PARTITIONS_BEGIN, "f:3: a second"},
		{"a=1 : ALL ;\nb=2 :\nALL # ;\n", "f:2: this rule has no closing"},
		{"a=1 : ALL ;\nstorage=0x0010 : 0x12zz=full ;\n", "f:2: OpenSM would drop"},
		{"a=0x1O : ALL ;", "expected a P_Key such as 0x0010, saw '0x1O'"},
		{"a=1 : ALL\nb=2 : ALL ;", "or a ';' to end the rule above, saw 'b'"},
		{"a=1,\n ipoib : ALL ;", "a ':' on one line, saw 'a=1,'"},
		{"a=1 : ALL ;\r\n", "Unix line endings"},
		{"a=1 :\nAL,1\n;", "OpenSM misreads a ';'"}, /* once it has its newline */
		{"\xef\xbb\xbf# notes\n", "byte-order mark"},
		{"a=1 :\xc2\xa0"
		 "ALL ;",
		 "no-break space"},
		{"a=1 :\n    ALL=full\n;\n", "f:3: OpenSM would drop this file, and with it all "
					     "isolation: OpenSM misreads a ';'"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct partitions partitions;
		struct error err;

		assert_int_equal(partitions_parse(cases[i].text, strlen(cases[i].text), "f",
						  &partitions, &err),
				 -1);
		assert_contains(err.text, cases[i].complaint);
		partitions_free(&partitions);
	}
}

static void guids_are_read_as_people_collect_them(void **state)
{
	struct guid_map map = {0};
	struct port_list ports;
	struct error err;

	assert_int_equal(guids_parse("# pdsh\r\nb: 0X2,0x1\r\ncpu\na\t0002:c903:0000:1231\nb 0x1",
				     "f", &map, NULL),
			 0);
	assert_int_equal(guids_find(&map, "a,b,cpu,d", &ports, NULL), 0);
	assert_int_equal(ports.count, 3);
	assert_memory_equal(ports.guids, ((uint64_t[]){0x0002c90300001231, 1, 2}),
			    3 * sizeof(uint64_t));
	assert_true(ports.unlisted.count == 1 && strlist_has(&ports.unlisted, "d"));
	port_list_free(&ports);
	assert_int_equal(guids_parse("c 0x2", "f", &map, &err), -1);
	assert_contains(err.text, "is listed for both");
	assert_int_equal(guids_parse("\nc 12", "f", &map, &err), -1);
	assert_contains(err.text, "f:2: expected a port GUID");
	guids_free(&map);
}

static void a_suspicious_guid_is_read_as_meant_and_named(void **state)
{
	static const struct {
		const char *text, *warning;
		size_t ports;
	} cases[] = {
		{"a 0x0002c90300001231\nb 0x0002c9\n", "f:2: '0x0002c9' has fewer", 1},
		{"b 0x0002c90300001231\n  0x0002c90300001232\n", "f:2: '0x0002c90300001232' starts",
		 2},
		{"b 0x0002c90300001231\n0002:c903:0000:1232\n", "a port of the node above", 2},
		{"0x0002c90300001231\nb\n", "f:1: '0x0002c90300001231' belongs to no node", 0},
		{"b\xc2\xa0"
		 "0x0002c90300001231;0x0002c90300001232\n",
		 "", 2},
		{"b:0x0002c90300001231\nabcdef0123456789 0x0002c90300001232\n", "", 1},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct guid_map map = {0};
		struct port_list ports;

		assert_int_equal(guids_parse(cases[i].text, "f", &map, NULL), 0);
		assert_int_equal(guids_find(&map, "b", &ports, NULL), 0);
		assert_true(ports.count == cases[i].ports && !ports.unlisted.count);
		assert_contains(map.warning.text, cases[i].warning);
		assert_int_equal(!map.warning.text[0], !cases[i].warning[0]);
		port_list_free(&ports);
		guids_free(&map);
	}
}

#define TIMES "'granted':'2026-01-01T00:00:00Z','expires':'2026-01-08T00:00:00Z'"
#define EXPORT(kind, leases, resting) \
	"{'version':1,'kind':'" kind "','leases':[" leases "],'resting':[" resting "]}"
#define LEASE(owner, rest) "{'owner':'" owner "'," TIMES "," rest "}"

static void a_bad_export_is_refused(void **state)
{
	static const struct refusal cases[] = {
		{"{'version':2}", "newer than this program's"},
		{"{'leases':[]}", "expected what 'ripstop lease export' writes"},
		{"{'version':1,'version':1}", "not valid JSON at line 1"},
		{EXPORT("pkey", LEASE("a", "'keys':[1]") "," LEASE("b", "'keys':[1]"), ""),
		 "0x0001 occurs twice"},
		{EXPORT("pkey", LEASE("a", "'keys':[1]") "," LEASE("a", "'keys':[2]"), ""),
		 "owner a occurs twice"},
		{EXPORT("pkey", LEASE("a", "'keys':[1]"),
			"{'key':1,'freed':'2026-01-01T00:00:00Z'}"),
		 "in the resting keys"},
		{EXPORT("pkey", LEASE("a", "'keys':[32767]"), ""), "leases[0]: a key is not"},
		{EXPORT("pkey", LEASE("a", "'keys':[]"), ""), "must list 1 to"},
		{EXPORT("pkey", LEASE("a\\n", "'keys':[1]"), ""), "an owner's name"},
		{EXPORT("pkey", LEASE("a", "'keys':[1],'nodes':'n;1'"), ""), "n;1"},
		{EXPORT("cookie", LEASE("a", "'keys':[1]"), ""), "each cookie needs"},
		{EXPORT("vni", "", "{'key':2000}"), "resting[0]: \"freed\" must be a time"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct lease_state parsed;
		struct error err;
		char text[512];

		TEXT_SET(text, cases[i].text);
		for (char *quote = text; (quote = strchr(quote, '\''));)
			*quote = '"';
		assert_int_equal(state_import(text, strlen(text), &parsed, &err), -1);
		assert_contains(err.text, cases[i].complaint);
		lease_state_free(&parsed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_keyset_agrees_with_a_bitmap),
		cmocka_unit_test(base64_matches_rfc_4648),
		cmocka_unit_test(base64_takes_long_texts_and_refuses_other_characters),
		cmocka_unit_test(jobs_live_until_slurm_says_otherwise),
		cmocka_unit_test(the_administrators_keys_are_found),
		cmocka_unit_test(a_suspicious_partitions_file_is_refused),
		cmocka_unit_test(guids_are_read_as_people_collect_them),
		cmocka_unit_test(a_suspicious_guid_is_read_as_meant_and_named),
		cmocka_unit_test(a_bad_export_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
