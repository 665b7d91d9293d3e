/* On random machines with random faults, a learnt spec finds at least what no spec finds. */
#include <stdlib.h>
#include <sys/param.h>

#include "spec/learn.h"
#include "tests/unit/judge.h"

enum { MACHINES = 100, FAULTS = 12 };

static int draw(unsigned short seed[3], int bound)
{
	return (int)(nrand48(seed) % bound);
}

/* Links of one kind are equal, except one in `odd`. Each trains to what both its ends can do. */
static void draw_links(struct rig *rig, unsigned short seed[3], int odd)
{
	double speeds[16];
	int widths[16];

	for (size_t i = 0; i < COUNT(speeds); i++) {
		speeds[i] = 8 << draw(seed, 4);
		widths[i] = 8 << draw(seed, 2);
	}
	for (struct pci_function *end = rig->node.pci; end < rig->node.pci + RIG_FUNCTIONS; end++) {
		int tier = (int)strtol(end->address + 6, NULL, 16);
		struct pci_function *up;

		if (!end->link_end)
			continue;
		if (odd && tier != 5 && !draw(seed, odd))
			tier += 8;
		up = &rig->node.pci[end->parent];
		up->max_speed = speeds[tier];
		up->max_width = widths[tier];
		end->speed = MIN(up->max_speed, end->max_speed);
		end->width = MIN(up->max_width, end->max_width);
	}
}

static void draw_fault(struct rig *rig, unsigned short seed[3])
{
	struct pci_function *function = &rig->node.pci[draw(seed, RIG_FUNCTIONS)];
	struct port *port = &rig->node.ports[draw(seed, RIG_STORAGE + 1)];

	switch (draw(seed, 8)) {
	case 0:
		port->state_id = 2;
		break;
	case 1:
		function->aer[AER_FATAL] = 1;
		break;
	case 2:
		port->members[0] = (struct bond_member){.netdev = "eth99", .up = false};
		port->member_count = 1;
		break;
	case 3:
	case 4:
		function->width /= 2;
		break;
	default:
		function->speed /= 2;
	}
}

static void learn(struct rig *rig, struct buf *spec)
{
	struct strlist warnings = {0};

	rig_oneshot(rig);
	assert_found(rig, "");
	assert_int_equal(
		spec_learn(&rig->snapshot, &rig->judgement.findings, spec, &warnings, NULL), 0);
	strlist_free(&warnings);
}

static bool is_seen(const struct findings *findings, const struct finding *plain)
{
	for (size_t i = 0; i < findings->count; i++)
		if (text_equal(findings->items[i].subject, plain->subject) &&
		    findings->items[i].severity >= plain->severity)
			return true;
	return false;
}

/* Returns how many findings there are without a spec. */
static size_t compare(struct rig *rig, const char *spec)
{
	struct judgement plain;
	size_t count;

	rig_set_spec(rig, NULL);
	rig_oneshot(rig);
	plain = rig->judgement;
	rig->judgement = (struct judgement){0};
	rig_set_spec(rig, spec);
	rig_oneshot(rig);
	count = plain.findings.count;
	for (const struct finding *finding = plain.findings.items;
	     finding && finding < plain.findings.items + count; finding++)
		if (!is_seen(&rig->judgement.findings, finding))
			fail_msg("%s %s, unseen under\n%s", finding->subject, finding->message,
				 spec);
	judgement_free(&plain);
	return count;
}

static void a_learnt_spec_never_sees_less_than_none(void **state)
{
	unsigned short seed[3] = {13, 0, 0};
	size_t compared = 0;

	for (int machine = 0; machine < MACHINES; machine++) {
		struct rig *rig = rig_create(NULL);
		struct buf spec = {0};
		struct rig_parts healthy;

		draw_links(rig, seed, machine % 2 ? 0 : 4);
		learn(rig, &spec);
		rig_set_spec(rig, buf_text(&spec));
		assert_oneshot(rig, "");
		healthy = rig->node;
		for (int fault = 0; fault < FAULTS; fault++) {
			rig->node = healthy;
			rig->read.pci[0].read_at = 0;
			for (int left = 1 + draw(seed, 2); left; left--)
				draw_fault(rig, seed);
			compared += compare(rig, buf_text(&spec));
		}
		buf_free(&spec);
		rig_destroy(rig);
	}
	assert_true(compared > MACHINES * FAULTS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_learnt_spec_never_sees_less_than_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
