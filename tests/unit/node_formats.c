#include "tests/unit/unit.h"

#include "inventory/pci_config.h"
#include "reader/values.h"
#include "source/rdma/read_eeprom.h"

#define assert_near(value, expected) assert_float_equal((value), (expected), 1e-6)

static void counters_take_all_64_bits_and_nothing_else(void **state)
{
	uint64_t value = 0;

	assert_true(value_counter("18446744073709551615\n", 21, &value));
	assert_int_equal(value, UINT64_MAX);
	assert_false(value_counter("18446744073709551616", 20, &value));
	assert_false(value_counter("-1", 2, &value));
	assert_false(value_counter("\n", 1, &value));
}

static void links_and_addresses(void **state)
{
	assert_near(value_link_speed("8 GT/s"), 8);
	assert_near(value_link_speed("2.5 GT/s PCIe"), 2.5);
	assert_near(value_link_speed("Unknown speed"), UNKNOWN);
	assert_true(value_is_pci_address("10000:e1:00.0", 13));
	assert_false(value_is_pci_address("0000:00:01.0:pcie001", 20));
	assert_true(value_gid_is_routable("0000:0000:0000:0000:0000:ffff:c000:0201"));
	assert_false(value_gid_is_routable("fe80:0000:0000:0000:0200:00ff:fe00:0005"));
	assert_false(value_gid_is_routable("0000:0000:0000:0000:0000:0000:0000:0000"));
	assert_int_equal(value_aer_total("RxErr 2\nTOTAL_ERR_COR 7\n"), 7);
	assert_int_equal(value_aer_total("RxErr 2\n"), UNKNOWN);
}

static void jobs_are_named_by_their_cgroups(void **state)
{
	static const char *const cases[][2] = {
		{"0::/system.slice/slurmstepd.scope/job_812/step_0/user/task_3\n", "slurm:812"},
		{"4:freezer:/slurm/uid_1000/job_9\n", "slurm:9"},
		{"0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-"
		 "pod0a1b2c3d_0000_4000_8000_00000000beef.slice/cri-containerd-1.scope\n",
		 "pod:0a1b2c3d-0000-4000-8000-00000000beef"},
	};
	char job[64];

	for (size_t i = 0; i < 3; i++) {
		assert_true(value_job(cases[i][0], job, sizeof job));
		assert_string_equal(job, cases[i][1]);
	}
	assert_false(value_job("0::/user.slice/job_1x/podman\n", job, sizeof job));
}

static void only_the_kernels_own_records_count(void **state)
{
	struct kernel_record record;

	assert_true(value_kernel_record("3,339,5140900,-,caller=T1;NVRM: Xid; 79", &record));
	assert_int_equal(record.sequence, 339);
	assert_string_equal(record.text, "NVRM: Xid; 79");
	assert_false(value_kernel_record("11,340,5140900,-;NVRM: Xid", &record));
	assert_false(value_kernel_record(" SUBSYSTEM=pci", &record));
	assert_false(value_kernel_record("3;4,5,6", &record));
}

static void vpd_that_is_cut_short_gives_what_is_whole(void **state)
{
	static const uint8_t data[] = "\x82\x02\x00hi\x90\x10\x00PN\x04P-1 SN\x06MT1234\x78";
	struct vpd vpd;

	for (size_t len = 0; len < sizeof data; len++) {
		vpd_parse(data, len, &vpd);
		assert_string_equal(vpd.part, len >= 15 ? "P-1" : "");
		assert_string_equal(vpd.serial, len >= 24 ? "MT1234" : "");
	}
}

static uint8_t *at(uint8_t *image, int page, int byte)
{
	return image + 128 * page + byte;
}

static void put_words(uint8_t *to, const int *words, int count)
{
	for (int i = 0; i < count; i++) {
		to[2 * i] = (uint8_t)((unsigned)words[i] >> 8);
		to[2 * i + 1] = (uint8_t)words[i];
	}
}

static void seal(uint8_t *image, int page, int first, int checksum)
{
	*at(image, page, checksum) = 0;
	for (int byte = first; byte < checksum; byte++)
		*at(image, page, checksum) += *at(image, page, byte);
}

static void put_name(uint8_t *to, const char *name)
{
	for (size_t i = 0; i < 16; i++)
		to[i] = i < strlen(name) ? (uint8_t)name[i] : ' ';
}

static void sff_8636(void **state)
{
	uint8_t image[640] = {0x11};
	struct cable cable;

	put_words(image + 22, (int[]){-384}, 1);
	put_words(image + 34, (int[]){1, 2, 3, 10000}, 4);
	put_words(image + 50, (int[]){5000}, 1);
	put_words(at(image, 3, 176), (int[]){40000, 100, 30000, 500}, 4);
	put_name(image + 148, "ACME");
	put_name(image + 168, "Q\033[2J");
	put_name(image + 196, "S1");
	image[220] = 0x04;
	seal(image, 0, 128, 191);
	seal(image, 0, 192, 223);
	eeprom_parse(image, sizeof image, &cable);
	assert_string_equal(cable.vendor, "ACME");
	assert_string_equal(cable.part, "");
	assert_string_equal(cable.serial, "S1");
	assert_near(cable.celsius.value, -1.5);
	assert_false(cable.celsius.has_limits);
	assert_near(cable.rx_milliwatts[3].value, 1);
	assert_near(cable.rx_milliwatts[3].low, 0.05);
	assert_near(cable.rx_milliwatts[3].high, 3);
	assert_near(cable.tx_milliwatts[0].value, 0.5);

	image[147] = 0xa0; /* copper, and now the checksum is wrong */
	eeprom_parse(image, sizeof image, &cable);
	assert_false(cable.present);
	seal(image, 0, 128, 191);
	eeprom_parse(image, sizeof image, &cable);
	assert_true(cable.present);
	assert_false(cable.rx_milliwatts[0].known);
}

static void sff_8636_without_monitors_reads_no_zeros(void **state)
{
	uint8_t image[640] = {0x0d};
	struct cable cable;

	put_words(at(image, 3, 128), (int[]){80 * 256, 0, 70 * 256, 5 * 256}, 4);
	put_name(image + 148, "ACME");
	seal(image, 0, 128, 191);
	for (int blank = 0; blank <= 0xff; blank += 0xff) {
		memset(image + 22, blank, 36);
		eeprom_parse(image, sizeof image, &cable);
		assert_true(cable.present);
		assert_false(cable.celsius.known || cable.rx_milliwatts[0].known);
	}
	put_words(image + 34, (int[]){0, 0, 0, 10000}, 4);
	eeprom_parse(image, sizeof image, &cable);
	assert_false(cable.celsius.known);
	assert_near(cable.rx_milliwatts[3].value, 1);

	put_words(image + 22, (int[]){40 * 256}, 1);
	put_words(image + 40, (int[]){0}, 1);
	eeprom_parse(image, sizeof image, &cable);
	assert_true(cable.rx_milliwatts[3].known); /* and dark */
}

static void sff_8472(void **state)
{
	uint8_t image[256] = {0x03}, *diagnostics = image + 128;
	struct cable cable;

	put_name(image + 20, "ACME");
	put_name(image + 40, "SFP-25G-SR");
	put_name(image + 68, "S3");
	image[92] = 0x68;
	put_words(diagnostics, (int[]){80 * 256, -10 * 256, 70 * 256, -256}, 4);
	put_words(diagnostics + 24, (int[]){30000, 100, 20000, 200, 40000, 300, 35000, 400}, 8);
	put_words(diagnostics + 96, (int[]){35 * 256, 33000, 3000, 6000, 5000}, 5);
	seal(image, 0, 0, 63);
	seal(image, 0, 64, 95);
	seal(image, 0, 128, 128 + 95);
	eeprom_parse(image, sizeof image, &cable);
	assert_string_equal(cable.vendor, "ACME");
	assert_string_equal(cable.part, "SFP-25G-SR");
	assert_string_equal(cable.serial, "S3");
	assert_near(cable.celsius.value, 35);
	assert_near(cable.celsius.high, 70);
	assert_near(cable.tx_milliwatts[0].value, 0.6);
	assert_near(cable.tx_milliwatts[0].low, 0.02);
	assert_near(cable.rx_milliwatts[0].value, 0.5);
	assert_near(cable.rx_milliwatts[0].high, 3.5);
	assert_false(cable.rx_milliwatts[1].known);
	assert_int_equal(eeprom_pages(image)[0], 0);
	assert_int_equal(eeprom_place(image, 0).i2c_address, 0x51);
	assert_int_equal(eeprom_place(image, 0).offset, 0);

	eeprom_parse(image, EEPROM_PAGE, &cable); /* the diagnostics could not be read */
	assert_true(cable.serial[0] && !cable.celsius.known);

	image[92] = 0x58; /* the host would have to calibrate them */
	seal(image, 0, 64, 95);
	eeprom_parse(image, sizeof image, &cable);
	assert_true(cable.serial[0] && !cable.celsius.known);
	assert_int_equal(eeprom_pages(image)[0], EEPROM_LOWER);
}

static void cmis(void **state)
{
	uint8_t image[EEPROM_SIZE] = {0x19};
	struct cable cable;

	image[88] = 0x84;
	put_words(image + 14, (int[]){55 * 256}, 1);
	put_name(image + 129, "ACME");
	put_name(image + 166, "S2");
	*at(image, 1, 159) = 0x01;
	*at(image, 1, 160) = 0x04;
	put_words(at(image, 2, 128), (int[]){80 * 256, -10 * 256, 70 * 256, -256}, 4);
	put_words(at(image, 0x11, 186), (int[]){1, 2, 3, 12000, 5}, 5);
	seal(image, 0, 128, 222);
	seal(image, 1, 130, 255);
	seal(image, 2, 128, 255);
	eeprom_parse(image, sizeof image, &cable);
	assert_string_equal(cable.serial, "S2");
	assert_int_equal(eeprom_place(image, 0x11).i2c_address, 0x50);
	assert_int_equal(eeprom_place(image, 0x11).page, 0x11);
	assert_int_equal(eeprom_place(image, 0x11).offset, 128);
	assert_near(cable.celsius.value, 55);
	assert_near(cable.celsius.low, -1);
	assert_near(cable.celsius.high, 70);
	assert_near(cable.rx_milliwatts[3].value, 1.2);
	assert_false(cable.rx_milliwatts[4].known);
	assert_false(cable.tx_milliwatts[0].known);

	*at(image, 2, 132) = 1;
	eeprom_parse(image, EEPROM_OFFSET(3), &cable);
	assert_false(cable.celsius.has_limits);
	assert_false(cable.rx_milliwatts[0].known);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_take_all_64_bits_and_nothing_else),
		cmocka_unit_test(links_and_addresses),
		cmocka_unit_test(jobs_are_named_by_their_cgroups),
		cmocka_unit_test(only_the_kernels_own_records_count),
		cmocka_unit_test(vpd_that_is_cut_short_gives_what_is_whole),
		cmocka_unit_test(sff_8636),
		cmocka_unit_test(sff_8636_without_monitors_reads_no_zeros),
		cmocka_unit_test(sff_8472),
		cmocka_unit_test(cmis),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
