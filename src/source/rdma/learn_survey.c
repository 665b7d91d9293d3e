/* Sorts a node's ports into groups of similar ones, and warns of those that stand out. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/topology.h"
#include "source/rdma/learn.h"
#include "spec/values.h"

static void add_member(struct survey *survey, struct port_group *group, const struct member *member)
{
	struct member *slot = ARRAY_PUSH(group->members, group->count);

	if (slot)
		*slot = *member;
	survey->learner->failed |= !slot;
}

static bool same_kind_of_card(const struct member *a, const struct member *b)
{
	return a->port->link_layer == b->port->link_layer &&
	       text_equal(a->device->board, b->device->board) &&
	       text_equal(a->device->model, b->device->model) &&
	       text_equal(a->device->driver, b->device->driver);
}

static bool alike(const struct member *a, const struct member *b)
{
	return same_kind_of_card(a, b) && !a->gpu == !b->gpu;
}

static bool on_one_card(const struct device *a, const struct device *b)
{
	return a == b || (a->pci[0] && strncmp(a->pci, b->pci, strcspn(a->pci, ".") + 1) == 0);
}

static size_t count_at_rate(const struct port_group *up, const struct member *model, double rate)
{
	size_t count = 0;

	for (size_t i = 0; i < up->count; i++)
		count += alike(&up->members[i], model) && up->members[i].port->rate_gbps == rate;
	return count;
}

/*
 * The rate to ask of a port. Several similar cards at a lower rate may be a second fabric. A single
 * slow card, or any that serves a GPU, more likely has a bad cable, so it joins the faster cards if
 * they are the majority.
 */
static double expected_rate(struct survey *survey, const struct port_group *up,
			    const struct member *member)
{
	double rate = member->port->rate_gbps, best = rate;
	size_t slow = count_at_rate(up, member, rate), fast;
	bool joins;

	for (size_t i = 0; i < up->count; i++)
		if (alike(&up->members[i], member) && up->members[i].port->rate_gbps > best)
			best = up->members[i].port->rate_gbps;
	if (rate == best || rate == UNKNOWN || (slow > 1 && !member->gpu))
		return rate;
	fast = count_at_rate(up, member, best);
	joins = fast > slow;
	learn_warn(survey->learner,
		   "%s runs at %g Gb/s, while %zu like it %s at %g; the spec asks %g of it",
		   member->port->name, rate, fast, fast == 1 ? "runs" : "run", best,
		   joins ? best : rate);
	return joins ? best : rate;
}

static void place(struct survey *survey, const struct member *member, double rate)
{
	struct port_group *group = NULL;

	for (size_t i = 0; !group && i < survey->group_count; i++)
		if (survey->groups[i].rate_gbps == rate && alike(survey->groups[i].members, member))
			group = &survey->groups[i];
	if (!group && !(group = ARRAY_PUSH(survey->groups, survey->group_count))) {
		survey->learner->failed = true;
		return;
	}
	group->rate_gbps = rate;
	add_member(survey, group, member);
}

/*
 * The second port of a card often has no cable. But it is suspicious if a whole card is down while
 * similar cards are up, or while it serves a GPU.
 */
static bool should_be_up(const struct port_group *up, const struct member *down)
{
	bool has_similar = false;

	for (size_t i = 0; i < up->count; i++) {
		if (on_one_card(up->members[i].device, down->device))
			return false;
		has_similar |= same_kind_of_card(&up->members[i], down);
	}
	return has_similar || down->gpu;
}

static void leave_out(struct survey *survey, const struct port_group *up, const struct member *down)
{
	survey->learner->failed |= strlist_add(&survey->down, down->port->name) < 0;
	if (should_be_up(up, down))
		learn_warn(survey->learner,
			   "%s is down, though %s; the spec leaves it out as uncabled",
			   down->port->name,
			   down->gpu ? "it is a GPU's adapter" : "cards like it are up");
}

static bool can_be_named(const struct device *device)
{
	struct spec_selector selector;

	return spec_selector_from_text(&selector, device->name, NULL) == 0 && !selector.is_glob &&
	       text_equal(selector.name, device->name);
}

static void add_ports(struct survey *survey, const struct device *device, struct port_group *up,
		      struct port_group *down)
{
	struct member member = member_of(survey->snapshot, device);

	if (!can_be_named(device)) {
		learn_warn(survey->learner,
			   "%s has a name that a spec cannot hold, and is left out", device->name);
		return;
	}
	for (size_t i = 0; i < device->port_count; i++) {
		member.port = &device->ports[i];
		if (member.port->is_representor)
			continue;
		if (port_is_up(member.port) == UNKNOWN)
			learn_warn(survey->learner,
				   "the state of %s cannot be read, so it is left out",
				   member.port->name);
		else
			add_member(survey, port_is_up(member.port) ? up : down, &member);
	}
}

static bool is_ethernet(const struct port_group *group)
{
	return group->members->port->link_layer == LINK_ETHERNET;
}

static double bandwidth(const struct port_group *group)
{
	return group->rate_gbps > 0 ? group->rate_gbps * (double)group->count : 0;
}

/*
 * The first group becomes `compute`. A front-end network can have more ports than the fabric, but
 * slower ones, so bandwidth counts before the number of ports.
 */
static int compare_groups(const void *left, const void *right)
{
	const struct port_group *a = left, *b = right;

	if (!a->members->gpu != !b->members->gpu)
		return a->members->gpu ? -1 : 1;
	if (bandwidth(a) != bandwidth(b))
		return bandwidth(a) > bandwidth(b) ? -1 : 1;
	if (is_ethernet(a) != is_ethernet(b))
		return is_ethernet(a) ? 1 : -1;
	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return text_compare_natural(a->members->port->name, b->members->port->name);
}

static bool name_is_taken(const struct survey *survey, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (text_equal(survey->groups[i].name, survey->groups[index].name))
			return true;
	return false;
}

static void name_group(struct survey *survey, size_t index)
{
	struct port_group *group = &survey->groups[index];
	enum link_layer layer = group->members->port->link_layer;
	char stem[32];

	TEXT_SET(stem, layer == LINK_UNKNOWN ? "other" : spec_link_layer_word(layer));
	if (group->rate_gbps > 0)
		TEXT_APPEND(stem, "_%gg", group->rate_gbps);
	TEXT_SET(group->name, index ? stem : "compute");
	for (int number = 2; name_is_taken(survey, index); number++)
		TEXT_FORMAT(group->name, "%s_%d", stem, number);
}

static void group_ports(struct survey *survey)
{
	const struct snapshot *snapshot = survey->snapshot;
	struct port_group up = {0}, down = {0};

	for (size_t i = 0; i < snapshot->device_count; i++)
		if (device_is_learnt(snapshot, &snapshot->devices[i]))
			add_ports(survey, &snapshot->devices[i], &up, &down);
	for (size_t i = 0; !survey->learner->failed && i < up.count; i++)
		place(survey, &up.members[i], expected_rate(survey, &up, &up.members[i]));
	for (size_t i = 0; i < down.count; i++)
		leave_out(survey, &up, &down.members[i]);
	free(up.members);
	free(down.members);
	if (survey->learner->failed)
		return;
	ARRAY_SORT(survey->groups, survey->group_count, compare_groups);
	for (size_t i = 0; i < survey->group_count; i++)
		name_group(survey, i);
}

/* A part that has vanished shows only in an unusual number of GPUs or ports. */
static void check_numbers(struct survey *survey)
{
	const struct port_group *compute = survey->groups;
	size_t gpus = snapshot_gpu_count(survey->snapshot);

	if (!survey->group_count)
		learn_warn(survey->learner, "no RDMA port is up, so the spec asks for none");
	else if (gpus > 2 && gpus % 2)
		learn_warn(survey->learner, "%zu GPUs is an unusual number; one may be missing",
			   gpus);
	else if (compute->members->gpu && compute->count < gpus && 2 * compute->count > gpus)
		learn_warn(survey->learner,
			   "%zu GPUs have only %zu like ports up; an adapter may be missing", gpus,
			   compute->count);
}

void survey_run(struct survey *survey)
{
	group_ports(survey);
	if (!survey->learner->failed)
		check_numbers(survey);
}

void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->group_count; i++)
		free(survey->groups[i].members);
	free(survey->groups);
	strlist_free(&survey->down);
}
