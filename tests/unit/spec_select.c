/* Which ports a spec covers. */
#include "base/array.h"
#include "base/text.h"
#include "spec/spec.h"
#include "tests/unit/unit.h"

static const struct {
	const char *name, *pci;
	enum device_role role;
	enum link_layer layer;
	int ports;
} cards[] = {
	{"mlx4_0", "0000:03:00.0", ROLE_PHYSICAL, LINK_INFINIBAND, 2},
	{"mlx5_1", "0000:4d:00.0", ROLE_PHYSICAL, LINK_ETHERNET, 1},
	{"mlx5_2", "0000:4d:00.2", ROLE_VIRTUAL, LINK_ETHERNET, 1},
	{"mlx5_3", "0000:05:00.0", ROLE_MANAGEMENT, LINK_INFINIBAND, 1},
};

struct machine {
	struct snapshot snapshot;
	struct device devices[COUNT(cards)];
	struct port ports[COUNT(cards)][2];
};

static int set_up(void **state)
{
	struct machine *m = *state = test_malloc(sizeof *m);

	snapshot_init(&m->snapshot);
	m->snapshot.devices = m->devices;
	m->snapshot.device_count = COUNT(cards);
	for (size_t i = 0; i < COUNT(cards); i++) {
		device_init(&m->devices[i], cards[i].name);
		TEXT_SET(m->devices[i].pci, cards[i].pci);
		m->devices[i].role = cards[i].role;
		m->devices[i].ports = m->ports[i];
		m->devices[i].port_count = (size_t)cards[i].ports;
		for (int j = 0; j < cards[i].ports; j++) {
			port_init(&m->ports[i][j], cards[i].name, j + 1);
			m->ports[i][j].link_layer = cards[i].layer;
		}
	}
	return 0;
}

static int tear_down(void **state)
{
	test_free(*state);
	return 0;
}

/* A letter for each port: its group's, '.' if it has none, and '-' if it is not judged. */
static void assert_groups(const struct snapshot *snapshot, const char *text, const char *expected)
{
	struct spec *spec = text ? spec_parse(text, "s.yaml", NULL) : NULL;
	char seen[16] = "";

	assert_true(spec || !text);
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t j = 0; j < device->port_count; j++) {
			const struct port *port = &device->ports[j];
			const struct spec_group *group =
				spec_group_of(spec, snapshot, device, port);
			bool covered = spec_covers(spec, snapshot, device, port);

			assert_true(!group || spec_group_has(spec, group, snapshot, device, port));
			TEXT_APPEND(seen, "%s", group ? group->name : covered ? "." : "-");
		}
	}
	assert_string_equal(seen, expected);
	spec_destroy(spec);
}

static void sorts_ports_into_groups(void **state)
{
	static const char *const rows[][2] = {
		{NULL, "...--"},
		{"groups: {a: {}}", "aaa--"},
		{"groups: {a: {link_layer: ethernet}}", "..a--"},
		{"groups: {a: {ports: 'mlx4_0:2'}}", ".a.--"},
		{"groups: {a: {ports: 'mlx4_0:*'}}", "aa.--"},
		{"groups: {a: {ports: '0000:03:00.0:1'}}", "a..--"},
		{"groups: {a: {ports: '4d:00.*'}}", "..a--"},
		{"groups: {a: {ports: 'MLX5_?', link_layer: infiniband}}", "..a--"},
		{"groups: {a: {ports: 'mlx5_[1-3]'}}", "..aa-"},
		{"groups: {a: {ports: '*'}, b: {ports: mlx5_1}, c: {}}", "aab--"},
		{"{groups: {a: {ports: [mlx4_0, mlx5_1]}}, ignore: ['mlx4_0:1', '4d:00.0']}",
		 "-a---"},
	};
	struct machine *m = *state;

	for (size_t i = 0; i < COUNT(rows); i++)
		assert_groups(&m->snapshot, rows[i][0], rows[i][1]);
}

static void virtual_functions_count_when_they_are_all(void **state)
{
	struct machine *m = *state;
	struct snapshot cloud = m->snapshot;

	cloud.devices += 2;
	cloud.device_count = 1;
	assert_groups(&cloud, "groups: {a: {}}", "a");
}

static void groups_may_overlap(void **state)
{
	struct machine *m = *state;
	struct spec *spec = spec_parse("groups: {a: {ports: mlx4_0}, b: {count: 2}}", "s", NULL);

	assert_true(spec_group_has(spec, &spec->groups[1], &m->snapshot, m->devices, m->ports[0]));
	assert_false(spec_group_names(&spec->groups[1], m->devices, m->ports[0]));
	spec_destroy(spec);
}

static void ignores_a_device_only_with_all_its_ports(void **state)
{
	struct machine *m = *state;
	struct spec *spec = spec_parse(
		"{ignore: ['mlx4_0:1', 'mlx5_?'], groups: {a: {ports: [mlx4_0, mlx5_9]}}}", "s",
		NULL);

	assert_false(spec_ignores(spec, &m->devices[0]));
	assert_true(spec_ignores(spec, &m->devices[1]));
	assert_true(spec_ignores(spec, &(struct device){.name = "mlx5_1"}));
	assert_false(spec_ignores(spec, &(struct device){.name = "mlx4_0"}));
	assert_false(spec_ignores_selector(spec, &spec->groups->ports.items[0]));
	assert_true(spec_ignores_selector(spec, &spec->groups->ports.items[1]));
	spec_destroy(spec);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorts_ports_into_groups),
		cmocka_unit_test(virtual_functions_count_when_they_are_all),
		cmocka_unit_test(groups_may_overlap),
		cmocka_unit_test(ignores_a_device_only_with_all_its_ports),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
