#include "unit.h"

#include <stdlib.h>

#include "base/array.h"
#include "render/metrics.h"
#include "render/series.h"

#define PORT "{device=\"mlx5_0\",port=\"1\""

/* A node with one port, of which nothing is known yet. */
struct node {
	struct snapshot snapshot;
	struct device device;
	struct port port;
	struct buf out;
};

static int set_up(void **state)
{
	struct node *node = *state = calloc(1, sizeof *node);

	snapshot_init(&node->snapshot);
	device_init(&node->device, "mlx5_0");
	port_init(&node->port, "mlx5_0", 1);
	node->device.ports = &node->port;
	node->snapshot.devices = &node->device;
	node->snapshot.device_count = node->device.port_count = 1;
	return 0;
}

static int tear_down(void **state)
{
	struct node *node = *state;

	buf_free(&node->out);
	free(node);
	return 0;
}

static const char *render(struct node *node)
{
	render_metrics(&node->out, &node->snapshot, NULL, &(struct judgement){0});
	render_exporter(&node->out, SOURCE_RDMA, &node->snapshot);
	return buf_text(&node->out);
}

static void what_is_unknown_is_left_out(void **state)
{
	struct counter counter = {0, -1, "symbol_error", FROM_COUNTERS, false};
	struct node *node = *state;
	int series = 0;

	node->port.counters = &counter;
	node->port.counter_count = 1;
	for (const char *at = render(node); (at = strstr(at, PORT)); at++)
		series++;
	assert_contains(node->out.data, "ripstop_port_info" PORT);
	assert_int_equal(series, 1);
	assert_null(strstr(node->out.data, "ripstop_gpus"));
	assert_null(strstr(node->out.data, "ripstop_device_resources"));
}

static void counters_keep_every_digit_and_never_repeat(void **state)
{
	struct counter counters[] = {
		{255, -1, "link_downed", FROM_COUNTERS, true},
		{230539874932483, 1.25e10, "port_rcv_data", FROM_COUNTERS, true},
		{UINT64_MAX, 0.1, "port_xmit_data", FROM_COUNTERS, true},
		{7, 0, "link_downed", FROM_LEGACY, true},
		{3, 0, "odd\"name", FROM_ETHTOOL, true},
	};
	struct node *node = *state;
	const char *text;

	node->port.counters = counters;
	node->port.counter_count = COUNT(counters);
	text = render(node);
	assert_contains(text, "ripstop_port_receive_bytes_total" PORT "} 922159499729932\n");
	assert_contains(text, "ripstop_port_transmit_bytes_total" PORT "} 7.37869762948382e+19\n");
	assert_contains(text, "ripstop_port_receive_bps" PORT "} 400000000000\n");
	assert_contains(text, "counter=\"port_xmit_data\"} 18446744073709551615\n");
	assert_contains(text, "ripstop_port_rate" PORT ",counter=\"port_xmit_data\"} 0.1\n");
	assert_contains(text, "ripstop_port_saturated" PORT ",counter=\"link_downed\"} 1\n");
	assert_contains(text, "counter=\"odd\\\"name\"} 3\n");
	assert_null(strstr(text, "\"link_downed\"} 7"));
	assert_null(strstr(text, "ripstop_port_rate" PORT ",counter=\"link_downed\""));
}

static void the_cable_and_its_far_end(void **state)
{
	struct node *node = *state;
	const char *text;

	node->port.far_end = (struct far_end){"leaf\"7\\", "", "Ethernet1/4"};
	node->port.cable = (struct cable){true, "ACME", "OSFP", "S1", .celsius = {true, -5.5}};
	node->port.cable.rx_milliwatts[2] = (struct cable_reading){true, 0.25};
	text = render(node);
	assert_contains(text, "far_switch=\"leaf\\\"7\\\\\",far_port=\"Ethernet1/4\"} 1\n");
	assert_contains(text, "ripstop_cable_temperature_celsius" PORT "} -5.5\n");
	assert_contains(text, "ripstop_cable_receive_power_watts" PORT ",lane=\"2\"} 0.00025\n");
	assert_null(strstr(text, "ripstop_cable_transmit_power_watts"));
}

static void numbers_read_back(void **state)
{
	struct node *node = *state;
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		double value = (double)next_random(&seed) / (double)(1 + next_random(&seed) % 1000);
		double error;

		for (int shift = i % 24; shift > 0; shift--)
			value = i % 2 ? value / 10 : value * 10;
		buf_reset(&node->out);
		series_real(&(struct series){.out = &node->out}, value);
		error = strtod(node->out.data, NULL) - value;
		if (error < 0)
			error = -error;
		if (error > value * 1e-3 || (error > 1e-6 && error > value * 1e-14))
			fail_msg("%.17g became %s", value, node->out.data);
	}
}

#define ON_NODE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_NODE(what_is_unknown_is_left_out),
		ON_NODE(counters_keep_every_digit_and_never_repeat),
		ON_NODE(the_cable_and_its_far_end),
		ON_NODE(numbers_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
