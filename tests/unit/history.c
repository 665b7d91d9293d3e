/* Outages as events make them, the parts that a snapshot shows, and which outages count. */
#include <stdlib.h>

#include "agent/history/causes.h"
#include "agent/history/hardware.h"
#include "agent/history/offences.h"
#include "base/text.h"
#include "journal/outage_list.h"
#include "journal/outages.h"
#include "judge/meter.h"
#include "unit.h"

#define SLOT "0000:4d:00.0"

struct fixture {
	json_t *outages, *hardware, *events;
	struct snapshot snapshot;
	struct device device;
	struct port ports[2];
	struct causes causes;
	struct judgement judgement;
	int64_t now;
};

static void look(struct fixture *f)
{
	json_array_clear(f->events);
	assert_int_equal(hardware_update(f->hardware, &f->snapshot, f->now, f->events), 0);
	for (size_t i = 0; i < json_array_size(f->events); i++)
		assert_true(outages_apply(f->outages, json_array_get(f->events, i)) >= 0);
}

/* One card with two ports, and a cable in each. */
static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof *f);

	*f = (struct fixture){outages_adopt(NULL), hardware_adopt(NULL), json_array(), .now = DAY};
	snapshot_init(&f->snapshot);
	device_init(&f->device, "mlx5_0");
	TEXT_SET(f->device.pci, SLOT);
	TEXT_SET(f->device.serial, "CARD");
	for (int i = 0; i < 2; i++) {
		port_init(&f->ports[i], "mlx5_0", i + 1);
		f->ports[i].cable.present = true;
		TEXT_FORMAT(f->ports[i].cable.serial, "CABLE%d", i + 1);
	}
	f->device.ports = f->ports;
	f->device.port_count = 2;
	f->snapshot.devices = &f->device;
	f->snapshot.device_count = 1;
	look(f);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	json_decref(f->outages);
	json_decref(f->hardware);
	json_decref(f->events);
	free(f);
	return 0;
}

static void tell(struct fixture *f, bool raised, const char *code, const char *subject)
{
	struct finding finding = finding_about(code_find(code), subject);
	json_t *event;

	f->causes.hardware = f->hardware;
	finding.severity = SEVERITY_CRITICAL;
	TEXT_SET(finding.message, "has 1 good port; mlx5_0:2 is down");
	if (!text_equal(code, "reported")) {
		TEXT_SET(finding.device, "mlx5_0");
		TEXT_SET(finding.pci, SLOT);
		TEXT_SET(finding.serial, f->device.serial);
	}
	event = (raised ? causes_raised : causes_cleared)(&f->causes, &f->judgement, &finding,
							  f->now);
	assert_true(outages_apply(f->outages, event) >= 0);
	json_decref(event);
}

static void fail_once(struct fixture *f, const char *code, const char *subject)
{
	f->now += HOUR;
	tell(f, true, code, subject);
	f->now += SECOND;
	tell(f, false, code, subject);
}

static const json_t *outage(const struct fixture *f, size_t index)
{
	return json_array_get(json_object_get(f->outages, "outages"), index);
}

static size_t count_offences(const struct fixture *f)
{
	struct offences offences = {0};

	assert_int_equal(offences_find(&offences, f->outages, f->hardware), 0);
	free(offences.items);
	return offences.count;
}

static void one_outage_whatever_it_raises(void **state)
{
	struct fixture *f = *state;

	tell(f, true, "link_down", "mlx5_0:1");
	f->now += HOUR;
	tell(f, false, "link_down", "mlx5_0:1");
	tell(f, true, "port_missing", SLOT);
	tell(f, true, "kernel_error", SLOT);
	tell(f, false, "port_missing", SLOT);
	assert_true(json_is_null(json_object_get(outage(f, 0), "end")));
	f->now += HOUR;
	tell(f, false, "kernel_error", SLOT);
	f->now += 5 * SECOND;
	tell(f, true, "link_flap", "mlx5_0:1");
	assert_int_equal(json_array_size(json_object_get(outage(f, 0), "codes")), 4);
	assert_null(outage(f, 1));
}

static void two_links_of_one_card_are_two_parts(void **state)
{
	struct fixture *f = *state;

	tell(f, true, "link_down", "mlx5_0:1");
	f->now += HOUR;
	tell(f, true, "port_count", "compute");
	assert_string_equal(json_get_text(outage(f, 0), "cable"), "CABLE1");
	assert_string_equal(json_get_text(outage(f, 1), "subject"), "mlx5_0:2");
	assert_string_equal(json_get_text(outage(f, 1), "cable"), "CABLE2");
	assert_int_equal(count_offences(f), 2);
}

static void links_lost_together_count_only_if_the_card_is_at_fault(void **state)
{
	struct fixture *f = *state;

	tell(f, true, "link_down", "mlx5_0:1");
	f->now += SECOND;
	tell(f, true, "link_down", "mlx5_0:2");
	assert_int_equal(count_offences(f), 0);
	tell(f, true, "kernel_error", SLOT);
	assert_int_equal(count_offences(f), 1);
}

static void a_new_cable_starts_its_link_clean(void **state)
{
	struct fixture *f = *state;
	const json_t *event;

	fail_once(f, "pcie_width", SLOT);
	fail_once(f, "link_down", "mlx5_0:2");
	fail_once(f, "link_down", "mlx5_0:1");
	f->ports[0].cable.present = false;
	look(f);
	assert_int_equal(json_array_size(f->events), 0);
	f->ports[0].cable.present = true;
	TEXT_SET(f->ports[0].cable.serial, "SPARE");
	look(f);
	assert_int_equal(json_array_size(f->events), 1);
	event = json_array_get(f->events, 0);
	assert_string_equal(json_get_text(event, "message"),
			    "mlx5_0:1 has another cable: serial SPARE in place of CABLE1");
	assert_int_equal(json_array_size(json_object_get(outage(f, 2), "repairs")), 1);
	assert_string_equal(json_get_text(outage(f, 2), "why"), WHY_NEW_PART);
	assert_int_equal(count_offences(f), 2);
}

static void a_card_that_returns_has_its_past(void **state)
{
	struct fixture *f = *state;

	fail_once(f, "pcie_width", SLOT);
	TEXT_SET(f->device.serial, "SPARE");
	look(f);
	assert_int_equal(count_offences(f), 0);
	TEXT_SET(f->device.serial, "CARD");
	look(f);
	assert_int_equal(count_offences(f), 1);
}

static void both_records_keep_their_limits(void **state)
{
	struct fixture *f = *state;

	fail_once(f, "reported", "disk");
	for (int i = 0; i < MAX_OUTAGES + 9; i++) {
		fail_once(f, "link_down", "mlx5_0:1");
		TEXT_FORMAT(f->ports[1].cable.serial, "C%d", i);
		look(f);
	}
	assert_non_null(outage(f, MAX_OUTAGES - 1));
	assert_null(outage(f, MAX_OUTAGES));
	assert_int_equal(json_get_int(f->outages, "dropped", 0), 10);
	assert_string_equal(json_get_text(outage(f, 0), "subject"), "disk");
	assert_int_equal(json_array_size(json_object_get(f->hardware, "parts")), MAX_PARTS);
	assert_non_null(hardware_card_with(f->hardware, "CARD"));
}

static void a_fault_that_outlasts_the_boot_counts(void **state)
{
	struct fixture *f = *state;
	struct finding still = finding_about(code_find("link_down"), "mlx5_0:1");

	still.severity = SEVERITY_CRITICAL;
	f->judgement = (struct judgement){.findings = {&still, 1}, .in_boot_grace = true};
	tell(f, true, "link_down", "mlx5_0:1");
	tell(f, true, "link_down", "mlx5_0:2");
	tell(f, false, "link_down", "mlx5_0:2");
	assert_int_equal(outages_reconcile(f->outages, &f->judgement, f->now + MINUTE), 0);
	assert_int_equal(count_offences(f), 0);
	f->judgement.in_boot_grace = false;
	assert_int_equal(outages_reconcile(f->outages, &f->judgement, f->now + HOUR), 1);
	assert_int_equal(count_offences(f), 1);
}

static void links_that_all_stay_down_after_a_boot_do_not_count(void **state)
{
	struct fixture *f = *state;
	struct finding still[2];

	f->judgement = (struct judgement){.findings = {still, 2}, .in_boot_grace = true};
	for (int i = 0; i < 2; i++) {
		still[i] = finding_about(code_find("link_down"), f->ports[i].name);
		still[i].severity = SEVERITY_CRITICAL;
		tell(f, true, "link_down", f->ports[i].name);
	}
	f->judgement.in_boot_grace = false;
	outages_reconcile(f->outages, &f->judgement, f->now + HOUR);
	assert_string_equal(json_get_text(outage(f, 0), "excused"), "together");
	assert_int_equal(count_offences(f), 0);
}

static void a_reboot_that_cures_nothing_leaves_one_outage(void **state)
{
	struct fixture *f = *state;

	tell(f, true, "kernel_error", SLOT);
	f->causes.rebooted_at = f->now += HOUR;
	f->judgement.in_boot_grace = true;
	tell(f, false, "kernel_error", SLOT);
	f->now += 2 * MINUTE;
	tell(f, true, "port_missing", SLOT);
	assert_true(json_is_null(json_object_get(outage(f, 0), "end")));
	assert_null(outage(f, 1));
}

static void a_placeholder_is_no_other_part(void **state)
{
	struct fixture *f = *state;

	for (const char *const *serial = TEXTS("", "0", "N/A", "FFFFFFFF", "????", "Not Specified");
	     *serial; serial++) {
		TEXT_SET(f->device.serial, *serial);
		TEXT_SET(f->ports[0].cable.serial, *serial);
		look(f);
		assert_int_equal(json_array_size(f->events), 0);
	}
}

static void a_bonds_other_member_is_no_other_cable(void **state)
{
	struct fixture *f = *state;

	f->ports[0].members[0] = (struct bond_member){"eth1", "0000:4d:00.1"};
	f->ports[0].member_count = 1;
	TEXT_SET(f->ports[0].cable.serial, "OTHER");
	look(f);
	assert_int_equal(json_array_size(f->events), 0);
}

static void each_end_of_a_breakout_cable_is_replaced(void **state)
{
	struct fixture *f = *state;

	for (const char *const *serial = TEXTS("OLD", "NEW"); *serial; serial++) {
		TEXT_SET(f->ports[0].cable.serial, *serial);
		TEXT_SET(f->ports[1].cable.serial, *serial);
		look(f);
		assert_int_equal(json_array_size(f->events), 2);
	}
}

/* Shows two cards, and returns how many parts were taken to be replaced. */
static size_t show_cards(struct fixture *f, const char *card_at, const char *other_at)
{
	struct device devices[2] = {f->device};

	device_init(&devices[1], "mlx5_1");
	TEXT_SET(devices[1].serial, "OTHER");
	TEXT_SET(devices[0].pci, card_at);
	TEXT_SET(devices[1].pci, other_at);
	f->snapshot.devices = devices;
	f->snapshot.device_count = 2;
	look(f);
	f->snapshot.devices = NULL;
	return json_array_size(f->events);
}

static void addresses_that_shift_replace_nothing(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(show_cards(f, SLOT, "0000:4e:00.0"), 0);
	assert_int_equal(show_cards(f, "0000:4e:00.0", "0000:4f:00.0"), 0);
	assert_int_equal(show_cards(f, SLOT, "0000:4e:00.0"), 0);
	assert_int_equal(show_cards(f, "0000:4e:00.0", SLOT), 2); /* they have traded places */
}

static void the_gpus_of_one_board_fail_apart(void **state)
{
	struct fixture *f = *state;

	for (const char *const *pci = TEXTS("0000:04:00.0", "0000:05:00.0"); *pci; pci++) {
		struct finding finding = finding_about(code_find("gpu_xid"), *pci);
		json_t *event;

		finding.severity = SEVERITY_CRITICAL;
		TEXT_SET(finding.pci, *pci);
		TEXT_SET(finding.serial, "BOARD");
		event = causes_raised(&f->causes, &f->judgement, &finding, f->now += HOUR);
		outages_apply(f->outages, event);
		json_decref(event);
	}
	assert_int_equal(count_offences(f), 2);
}

static void assert_why(struct fixture *f, const char *code, const char *clears, const char *why)
{
	struct finding finding = finding_about(code_find(code), SLOT);
	json_t *event;

	TEXT_SET(finding.clears, clears);
	event = causes_cleared(&f->causes, &f->judgement, &finding, f->now);
	assert_string_equal(json_get_text(event, "why"), why);
	json_decref(event);
}

static void a_warning_whose_time_is_up_has_expired(void **state)
{
	struct fixture *f = *state;

	assert_why(f, "kernel_error", "after 1h without it, " CLEARS_AT_REBOOT, WHY_EXPIRED);
	assert_why(f, "pcie_errors", CLEARS_WHEN_QUIET, WHY_READING);
	assert_why(f, "probe_slow", "after 1d, when a probe passes", WHY_EXPIRED);
	f->causes.probed = true;
	assert_why(f, "probe_slow", "after 1d, when a probe passes", WHY_READING);
}

static void a_stored_record_goes_on(void **state)
{
	struct fixture *f = *state;
	json_t *stored;

	tell(f, true, "link_down", "mlx5_0:1");
	stored = outage_list_to_store(f->outages);
	json_decref(f->outages);
	f->outages = outages_adopt(json_deep_copy(stored));
	json_decref(stored);
	tell(f, false, "link_down", "mlx5_0:1");
	assert_string_equal(json_get_text(outage(f, 0), "why"), WHY_READING);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_outage_whatever_it_raises),
		TEST(two_links_of_one_card_are_two_parts),
		TEST(links_lost_together_count_only_if_the_card_is_at_fault),
		TEST(a_new_cable_starts_its_link_clean),
		TEST(a_card_that_returns_has_its_past),
		TEST(both_records_keep_their_limits),
		TEST(a_fault_that_outlasts_the_boot_counts),
		TEST(links_that_all_stay_down_after_a_boot_do_not_count),
		TEST(a_reboot_that_cures_nothing_leaves_one_outage),
		TEST(a_placeholder_is_no_other_part),
		TEST(a_bonds_other_member_is_no_other_cable),
		TEST(each_end_of_a_breakout_cable_is_replaced),
		TEST(addresses_that_shift_replace_nothing),
		TEST(the_gpus_of_one_board_fail_apart),
		TEST(a_warning_whose_time_is_up_has_expired),
		TEST(a_stored_record_goes_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
