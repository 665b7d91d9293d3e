/* The settings that the ports of a group should share, and each port's value of them. */
#include "base/text.h"
#include "model/topology.h"
#include "source/rdma/learn.h"
#include "spec/values.h"

typedef struct learnt_value setting_fn(const struct snapshot *snapshot,
				       const struct member *member);

static const struct learnt_value unknown = {""};

static struct learnt_value mtu(const struct snapshot *snapshot, const struct member *member)
{
	int value = member->port->mtu;

	return value >= SPEC_LEAST_MTU && value <= SPEC_MOST_MTU ? learnt_number(value) : unknown;
}

static struct learnt_value firmware(const struct snapshot *snapshot, const struct member *member)
{
	struct learnt_value out = unknown;

	if (spec_is_exact_version(member->device->firmware))
		TEXT_FORMAT(out.text, "\"%s\"", member->device->firmware);
	return out;
}

/* Uses what the links are capable of, so that a link that trained low is not learnt as normal. */
static struct learnt_value speed(const struct snapshot *snapshot, const struct member *member)
{
	double value = pci_path_limit(snapshot, member->function, false);

	return spec_is_pcie_speed(value) ? learnt_number(value) : unknown;
}

static struct learnt_value width(const struct snapshot *snapshot, const struct member *member)
{
	double value = pci_path_limit(snapshot, member->function, true);

	return spec_is_pcie_width((int)value) ? learnt_number(value) : unknown;
}

static struct learnt_value read_request(const struct snapshot *snapshot,
					const struct member *member)
{
	int value = member->function ? member->function->max_read_request : UNKNOWN;

	return spec_is_read_request(value) ? learnt_number(value) : unknown;
}

static struct learnt_value ats(const struct snapshot *snapshot, const struct member *member)
{
	if (!member->function || member->function->ats == UNKNOWN)
		return unknown;
	return member->function->ats ? (struct learnt_value){"true"}
				     : (struct learnt_value){"false"};
}

static struct learnt_value priorities(const struct port *port, int mask)
{
	struct learnt_value out = {"["};

	if (port->link_layer != LINK_ETHERNET || mask == UNKNOWN)
		return unknown;
	for (int priority = 0; priority < PRIORITIES; priority++)
		if (mask & 1 << priority)
			TEXT_APPEND(out.text, "%s%d", out.text[1] ? ", " : "", priority);
	TEXT_APPEND(out.text, "]");
	return out;
}

static struct learnt_value pfc(const struct snapshot *snapshot, const struct member *member)
{
	return priorities(member->port, member->port->pfc);
}

static struct learnt_value ecn(const struct snapshot *snapshot, const struct member *member)
{
	return priorities(member->port, member->port->ecn);
}

static const struct {
	const char *key, *words;
	setting_fn *value;
} settings[] = {
	[SETTING_MTU] = {"mtu", "MTU", mtu},
	[SETTING_FIRMWARE] = {"firmware", "firmware", firmware},
	[SETTING_SPEED] = {"speed", "a top PCIe speed of", speed},
	[SETTING_WIDTH] = {"width", "a top PCIe width of", width},
	[SETTING_READ_REQUEST] = {"max_read_request", "MaxReadReq", read_request},
	[SETTING_ATS] = {"ats", "ATS set to", ats},
	[SETTING_PFC] = {"pfc", "flow control on priorities", pfc},
	[SETTING_ECN] = {"ecn", "ECN on priorities", ecn},
};

const char *setting_key(enum port_setting setting)
{
	return settings[setting].key;
}

struct learnt_value learn_setting(const struct survey *survey, const struct port_group *group,
				  enum port_setting setting)
{
	/* A machine's slots can differ by design. The rules also hold each link to its own best. */
	struct consensus consensus = {settings[setting].words,
				      .take_least =
					      setting == SETTING_SPEED || setting == SETTING_WIDTH};

	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];

		consensus_add(&consensus, survey->learner, member->port->name,
			      settings[setting].value(survey->snapshot, member));
	}
	return consensus_finish(&consensus, survey->learner);
}
