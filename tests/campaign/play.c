/* Advances the clock, adds traffic and its everyday errors, and checks every judgement. */
#include <stdio.h>

#include "source/rdma/codes.h"
#include "tests/campaign/campaign.h"

int64_t draw(struct campaign *campaign, int64_t bound)
{
	campaign->seed = campaign->seed * 6364136223846793005U + 1442695040888963407U;
	return (int64_t)(campaign->seed >> 24) % bound;
}

struct pci_function *rail_pci(struct campaign *campaign, const char *part)
{
	char address[PCI_SIZE];

	TEXT_FORMAT(address, ":%d%s", campaign->device + 1, part);
	return rig_pci(campaign->rig, address);
}

static void carry_traffic(struct campaign *campaign, int64_t step)
{
	static const struct {
		const char *name;
		int64_t per_hour; /* on each port, on average */
	} everyday[] = {
		{"port_rcv_data", INT64_C(1) << 34},
		{"rx_corrected_bits_phy", 100000000},
		{"rnr_nak_retry_err", 100000},
		{"port_xmit_discards", 3000},
		{"rx_crc_errors_phy", 5},
		{"symbol_error", 5},
	};
	int device = (int)draw(campaign, RIG_RAILS);
	uint64_t whole;

	for (size_t i = 0; i < COUNT(everyday); i++)
		rig_count(campaign->rig, device, everyday[i].name,
			  (uint64_t)((everyday[i].per_hour * RIG_RAILS * step +
				      draw(campaign, HOUR)) /
				     HOUR));
	if (!campaign->drip)
		return;
	campaign->dripped += campaign->drip_per_second * (double)step / SECOND;
	whole = (uint64_t)campaign->dripped;
	rig_count(campaign->rig, campaign->device, campaign->drip, whole);
	campaign->dripped -= (double)whole;
}

static bool is_true(const struct campaign *campaign, const struct finding *finding)
{
	if (finding->code == campaign->code && text_equal(finding->subject, campaign->subject))
		return true;
	if (finding->code == campaign->warned && finding->severity == SEVERITY_WARNING)
		return true;
	return finding->severity == SEVERITY_INFO ||
	       (campaign->in_transit &&
		(finding->code == &code_link_down || finding->code == &code_port_missing));
}

static void check(struct campaign *campaign)
{
	const struct findings *findings = &campaign->rig->judgement.findings;
	const struct finding *wrong = NULL;

	for (size_t i = 0; !wrong && i < findings->count; i++)
		if (!is_true(campaign, &findings->items[i]))
			wrong = &findings->items[i];
	if (wrong && !campaign->was_false) {
		++*(wrong->severity == SEVERITY_CRITICAL ? &campaign->false_unfits
							 : &campaign->false_warnings);
		fprintf(stderr, "day %lld, %s: false %s %s: %s\n",
			(long long)(campaign->elapsed / DAY), campaign->episode, wrong->code->name,
			wrong->subject, wrong->message);
	}
	campaign->was_false = wrong;
}

void play(struct campaign *campaign, int64_t duration, int64_t step)
{
	for (; duration > 0; duration -= step) {
		step = duration < step ? duration : step;
		carry_traffic(campaign, step);
		rig_sweep(campaign->rig, step);
		campaign->elapsed += step;
		campaign->sweeps++;
		check(campaign);
	}
}

void drop_link(struct campaign *campaign, int64_t duration)
{
	campaign->in_transit = true;
	rig_link(campaign->rig, campaign->device, false);
	play(campaign, duration, SECOND);
	rig_link(campaign->rig, campaign->device, true);
	campaign->in_transit = false;
}
