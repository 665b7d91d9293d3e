/* Picks random faults and harmless events in turn, and counts the results. */
#include <stdio.h>
#include <string.h>

#include "base/cli.h"
#include "base/units.h"
#include "tests/campaign/campaign.h"

enum { MOST_FAULTS = 64 };

struct score {
	unsigned made, caught, lapsed;
	int64_t total, longest; /* how long it took to catch */
};

static bool is_found(const struct campaign *campaign, const struct fault *fault)
{
	const struct finding *finding =
		findings_find(&campaign->rig->judgement.findings, fault->code, campaign->subject);

	return finding && finding->severity == fault->severity;
}

static const struct harmless *draw_harmless(struct campaign *campaign)
{
	int64_t count = 0;

	while (harmless_events[count].name)
		count++;
	return &harmless_events[draw(campaign, count)];
}

/* Counters, serial numbers and the like are the card's history, which no repair undoes. */
static void repair(struct campaign *campaign)
{
	const struct rig_parts *healthy = &campaign->healthy->node;
	struct rig *rig = campaign->rig;
	struct port *port = &rig->node.ports[campaign->device];
	struct port broken = *port;

	*port = healthy->ports[campaign->device];
	port->counters_at = broken.counters_at;
	port->carrier_downs = broken.carrier_downs == UNKNOWN ? 0 : broken.carrier_downs;
	if (broken.carrier_downs == UNKNOWN)
		rig_reload(rig, campaign->device);
	rig_counter(rig, campaign->device, "link_down_events_phy")->known = true;
	rig->node.devices[campaign->device].hung_file[0] = '\0';
	rig->device_gone[campaign->device] = false;
	for (int i = 0; i < RIG_FUNCTIONS; i++) {
		struct pci_function function = healthy->pci[i];

		memcpy(function.aer, rig->node.pci[i].aer, sizeof function.aer);
		rig->node.pci[i] = function;
		rig->function_gone[i] = false;
	}
	memcpy(rig->modules, campaign->healthy->modules, sizeof rig->modules);
	campaign->drip = NULL;
}

static void cure(struct campaign *campaign, const struct fault *fault)
{
	struct rig *rig = campaign->rig;

	repair(campaign);
	if (fault->cure == BY_CLEAR)
		judge_clear(rig->memory, fault->code, campaign->subject);
	if (fault->cure == BY_NEW_CARD) {
		rig_reload(rig, campaign->device);
		TEXT_FORMAT(rig->node.devices[campaign->device].serial, "SN%llu",
			    (unsigned long long)campaign->sweeps);
	}
	if (fault->cure == BY_NEW_CARD || fault->cure == BY_REBOOT)
		reboot_node(campaign);
	play(campaign, fault->lingers, 20 * SECOND);
	campaign->code = NULL;
}

/* Once found, a fault must stay found until it is repaired, whatever else happens. */
static bool stays_found(struct campaign *campaign, const struct fault *fault)
{
	bool found = true;

	for (int i = 0; i < 6; i++) {
		const struct harmless *event = draw_harmless(campaign);

		if (event->any_time)
			event->happen(campaign);
		play(campaign, (fault->cure == BY_ITSELF ? 1 : 30) * 20 * SECOND, 2 * MINUTE);
		found &= is_found(campaign, fault);
	}
	if (!found)
		fprintf(stderr, "day %lld: %s cleared before its cure\n",
			(long long)(campaign->elapsed / DAY), fault->name);
	return found;
}

static void play_fault(struct campaign *campaign, const struct fault *fault, struct score *score)
{
	int64_t waited = 0;

	campaign->episode = fault->name;
	campaign->code = fault->code;
	fault->begin(campaign);
	while (!is_found(campaign, fault) && waited < fault->deadline) {
		int64_t step = waited < 2 * MINUTE ? SECOND : 10 * SECOND;

		play(campaign, step, step);
		waited += step;
	}
	score->made++;
	if (is_found(campaign, fault)) {
		score->caught++;
		score->total += waited;
		score->longest = waited > score->longest ? waited : score->longest;
		score->lapsed += !stays_found(campaign, fault);
	} else {
		fprintf(stderr, "day %lld: missed %s on %s\n", (long long)(campaign->elapsed / DAY),
			fault->name, campaign->subject);
	}
	cure(campaign, fault);
}

static void play_episode(struct campaign *campaign, struct score *scores, unsigned *harmless)
{
	int64_t kinds = 0;

	while (faults[kinds].name)
		kinds++;
	/* Wait until boot_grace ends, and until two episodes' drops cannot add up to a flap. */
	play(campaign, 16 * MINUTE + draw(campaign, 2 * HOUR), MINUTE);
	play(campaign, draw(campaign, 60) * SECOND, 10 * SECOND);
	campaign->device = (int)draw(campaign, RIG_RAILS);
	if (draw(campaign, 3)) {
		const struct harmless *event = draw_harmless(campaign);

		campaign->episode = event->name;
		event->happen(campaign);
		campaign->warned = NULL;
		++*harmless;
	} else {
		int64_t kind = draw(campaign, kinds);

		play_fault(campaign, &faults[kind], &scores[kind]);
	}
}

static bool report(const struct campaign *campaign, const struct score *scores, unsigned harmless)
{
	struct score all = {0};

	printf("%-24s %6s %6s %8s %8s\n", "simulated fault", "made", "caught", "mean", "longest");
	for (size_t i = 0; faults[i].name; i++) {
		const struct score *score = &scores[i];
		int64_t mean = score->caught ? score->total / score->caught : 0;

		printf("%-24s %6u %6u %8s %8s\n", faults[i].name, score->made, score->caught,
		       units_format_duration((mean + SECOND / 2) / SECOND * SECOND).text,
		       units_format_duration(score->longest).text);
		all.made += score->made;
		all.caught += score->caught;
		all.lapsed += score->lapsed;
	}
	printf("\nnode-days: %lld\njudgements: %llu\nharmless events: %u\n",
	       (long long)(campaign->elapsed / DAY), (unsigned long long)campaign->sweeps,
	       harmless);
	printf("faults: %u\ncaught: %u\ncleared too soon: %u\n", all.made, all.caught, all.lapsed);
	printf("false warnings: %u\nfalse unfit: %u\n", campaign->false_warnings,
	       campaign->false_unfits);
	return all.caught == all.made && !all.lapsed && !campaign->false_unfits;
}

int main(int argc, char **argv)
{
	int64_t days = 1000, seed = 1;
	const char *spec = "";
	const struct flag flags[] = {
		{"days", "N", "how many node-days to play (1000)", .number = &days},
		{"seed", "S", "another seed plays another life (1)", .number = &seed},
		{"spec", "TEXT", "more top-level keys for the node's spec", .text = &spec},
		{0},
	};
	const struct cli cli = {"campaign [OPTION...]",
				"Plays simulated faults and harmless events against the judge.",
				flags};
	struct score scores[MOST_FAULTS] = {0};
	struct campaign campaign = {.episode = "at rest", .code = NULL, .warned = NULL};
	struct buf text = {0};
	unsigned harmless = 0;
	bool passed;

	cli_parse(&cli, argc, argv);
	buf_printf(&text, "%s%s\n", RIG_SPEC, spec);
	campaign.seed = (uint64_t)seed;
	campaign.healthy = rig_create(NULL);
	campaign.rig = rig_create(buf_text(&text));
	campaign.rig->counters_every = 10 * SECOND;
	campaign.rig->pcie_every = MINUTE;
	while (campaign.elapsed / DAY < days)
		play_episode(&campaign, scores, &harmless);
	passed = report(&campaign, scores, harmless);
	rig_destroy(campaign.rig);
	rig_destroy(campaign.healthy);
	buf_free(&text);
	return passed ? 0 : 1;
}
