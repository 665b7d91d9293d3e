/* Outages as events make them, the parts that a snapshot shows, and which outages count. */
#include <stdlib.h>

#include "agent/history/causes.h"
#include "agent/history/hardware.h"
#include "agent/history/offences.h"
#include "base/text.h"
#include "journal/outages.h"
#include "unit.h"

#define SLOT "0000:4d:00.0"

struct fixture {
	json_t *outages, *hardware, *events;
	struct snapshot snapshot;
	struct device device;
	struct port ports[2];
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
	struct causes causes = {.hardware = f->hardware};
	json_t *event;

	finding.severity = SEVERITY_CRITICAL;
	TEXT_SET(finding.message, "has 1 good port; mlx5_0:2 is down");
	if (!text_equal(code, "reported")) {
		TEXT_SET(finding.device, "mlx5_0");
		TEXT_SET(finding.pci, SLOT);
		TEXT_SET(finding.serial, f->device.serial);
	}
	event = (raised ? causes_raised : causes_cleared)(&causes, &(struct judgement){0}, &finding,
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
