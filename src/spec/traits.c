/* The settings that like ports should share, and the vote on each. */
#include <stdlib.h>

#include "base/text.h"
#include "model/topology.h"
#include "spec/internal.h"
#include "spec/survey.h"

typedef struct trait_value trait_fn(const struct snapshot *snapshot, const struct member *member);

static const struct trait_value unknown = {""};

static struct trait_value number(double value)
{
	struct trait_value out;

	TEXT_FORMAT(out.text, "%g", value);
	return out;
}

static struct trait_value mtu(const struct snapshot *snapshot, const struct member *member)
{
	int value = member->port->mtu;

	return value >= LEAST_MTU && value <= MOST_MTU ? number(value) : unknown;
}

static struct trait_value firmware(const struct snapshot *snapshot, const struct member *member)
{
	struct trait_value out = unknown;

	if (spec_is_exact_version(member->device->firmware))
		TEXT_FORMAT(out.text, "\"%s\"", member->device->firmware);
	return out;
}

/* What the links can do, not what they do, so that one that has trained low is not learnt. */
static struct trait_value speed(const struct snapshot *snapshot, const struct member *member)
{
	double value = pci_path_limit(snapshot, member->function, false);

	return is_pcie_speed(value) ? number(value) : unknown;
}

static struct trait_value width(const struct snapshot *snapshot, const struct member *member)
{
	double value = pci_path_limit(snapshot, member->function, true);

	return is_pcie_width((int)value) ? number(value) : unknown;
}

static struct trait_value read_request(const struct snapshot *snapshot, const struct member *member)
{
	int value = member->function ? member->function->max_read_request : UNKNOWN;

	return is_read_request(value) ? number(value) : unknown;
}

static struct trait_value ats(const struct snapshot *snapshot, const struct member *member)
{
	if (!member->function || member->function->ats == UNKNOWN)
		return unknown;
	return member->function->ats ? (struct trait_value){"true"} : (struct trait_value){"false"};
}

static struct trait_value priorities(const struct port *port, int mask)
{
	struct trait_value out = {"["};

	if (port->link_layer != LINK_ETHERNET || mask == UNKNOWN)
		return unknown;
	for (int priority = 0; priority < PRIORITIES; priority++)
		if (mask & 1 << priority)
			TEXT_APPEND(out.text, "%s%d", out.text[1] ? ", " : "", priority);
	TEXT_APPEND(out.text, "]");
	return out;
}

static struct trait_value pfc(const struct snapshot *snapshot, const struct member *member)
{
	return priorities(member->port, member->port->pfc);
}

static struct trait_value ecn(const struct snapshot *snapshot, const struct member *member)
{
	return priorities(member->port, member->port->ecn);
}

static const struct {
	const char *key, *words;
	trait_fn *read;
} traits[] = {
	[TRAIT_MTU] = {"mtu", "MTU", mtu},
	[TRAIT_FIRMWARE] = {"firmware", "firmware", firmware},
	[TRAIT_SPEED] = {"speed", "a top PCIe speed of", speed},
	[TRAIT_WIDTH] = {"width", "a top PCIe width of", width},
	[TRAIT_READ_REQUEST] = {"max_read_request", "MaxReadReq", read_request},
	[TRAIT_ATS] = {"ats", "ATS set to", ats},
	[TRAIT_PFC] = {"pfc", "flow control on priorities", pfc},
	[TRAIT_ECN] = {"ecn", "ECN on priorities", ecn},
};

const char *trait_key(enum trait trait)
{
	return traits[trait].key;
}

static size_t votes_for(const struct trait_value *values, size_t count, const char *text)
{
	size_t votes = 0;

	for (size_t i = 0; i < count; i++)
		votes += text_equal(values[i].text, text);
	return votes;
}

/* A tie goes to the larger number or the newer version. */
static struct trait_value most_common(const struct trait_value *values, size_t count)
{
	struct trait_value winner = unknown;
	size_t most = 0;

	for (size_t i = 0; i < count; i++) {
		size_t votes = votes_for(values, count, values[i].text);

		if (!values[i].text[0])
			return unknown;
		if (votes > most ||
		    (votes == most && text_compare_natural(values[i].text, winner.text) > 0)) {
			winner = values[i];
			most = votes;
		}
	}
	return winner;
}

/* Slots of one machine can differ for good, and the judge holds each link to its own best too. */
static struct trait_value least(const struct trait_value *values, size_t count)
{
	struct trait_value lowest = values[0];

	for (size_t i = 1; i < count; i++)
		if (strtod(values[i].text, NULL) < strtod(lowest.text, NULL))
			lowest = values[i];
	return lowest;
}

struct trait_value trait_vote(struct survey *survey, const struct cohort *cohort, enum trait trait)
{
	struct trait_value *values = calloc(cohort->count, sizeof *values), usual, asked;

	if (!values) {
		survey->failed = true;
		return unknown;
	}
	for (size_t i = 0; i < cohort->count; i++)
		values[i] = traits[trait].read(survey->snapshot, &cohort->members[i]);
	asked = usual = most_common(values, cohort->count);
	if (usual.text[0] && (trait == TRAIT_SPEED || trait == TRAIT_WIDTH))
		asked = least(values, cohort->count);
	for (size_t i = 0; usual.text[0] && i < cohort->count; i++) {
		const struct member *member = &cohort->members[i];

		if (!text_equal(values[i].text, usual.text))
			survey_warn(survey,
				    "%s has %s %s, and %zu of %zu have %s; the spec asks for %s",
				    member->port ? member->port->name : member->function->address,
				    traits[trait].words, values[i].text,
				    votes_for(values, cohort->count, usual.text), cohort->count,
				    usual.text, asked.text);
	}
	free(values);
	return asked;
}
