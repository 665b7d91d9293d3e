/* Chooses the devices of a learnt spec, and names them so that the spec fits similar nodes. */
#include <string.h>

#include "base/text.h"
#include "model/topology.h"
#include "source/rdma/learn.h"
#include "spec/values.h"

static bool is_function_of(const struct device *virtual, const struct device *physical)
{
	const char *slot = strrchr(physical->pci, ':');

	if (virtual->role != ROLE_VIRTUAL || physical->role != ROLE_PHYSICAL || !slot)
		return false;
	if (virtual->physfn[0])
		return text_equal(virtual->physfn, physical->pci);
	return strncmp(virtual->pci, physical->pci, (size_t)(slot - physical->pci)) == 0;
}

static const struct device *physical_function(const struct snapshot *snapshot,
					      const struct device *virtual)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (is_function_of(virtual, &snapshot->devices[i]))
			return &snapshot->devices[i];
	return NULL;
}

/* A netdev whose MTU cannot be read is in a pod, so its address lasts only as long as the pod. */
static bool has_address(const struct port *port)
{
	return port->roce_v2_gid == true && !(port->netdev[0] && port->mtu == UNKNOWN);
}

static bool has_port_up(const struct device *device, bool with_address)
{
	for (size_t i = 0; device && i < device->port_count; i++) {
		const struct port *port = &device->ports[i];

		if (!port->is_representor && port_is_up(port) == true &&
		    (!with_address || has_address(port)))
			return true;
	}
	return false;
}

static bool lacks_address(const struct device *device)
{
	for (size_t i = 0; i < device->port_count; i++)
		if (device->ports[i].roce_v2_gid == false)
			return true;
	return false;
}

/*
 * A virtual function carries the node's traffic if its physical function cannot, because that is
 * down or only the virtual one has an address. Other virtual functions are a pool for pods and
 * guests.
 */
static bool carries_traffic(const struct snapshot *snapshot, const struct device *virtual)
{
	const struct device *physical;

	if (virtual->role != ROLE_VIRTUAL || !has_port_up(virtual, false))
		return false;
	physical = physical_function(snapshot, virtual);
	if (has_port_up(physical, false))
		return has_port_up(virtual, true) && !has_port_up(physical, true);
	return !lacks_address(virtual);
}

bool device_is_learnt(const struct snapshot *snapshot, const struct device *device)
{
	if (!device_counts(snapshot, device))
		return carries_traffic(snapshot, device);
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (is_function_of(&snapshot->devices[i], device) &&
		    carries_traffic(snapshot, &snapshot->devices[i]))
			return false;
	return true;
}

static bool is_passed_through(const struct snapshot *snapshot, const struct member *member)
{
	return member->function && pci_upstream_is_hidden(snapshot, member->function);
}

struct member member_of(const struct snapshot *snapshot, const struct device *device)
{
	const struct device *physical = physical_function(snapshot, device);
	struct member member = {.device = device, .function = snapshot_pci(snapshot, device->pci)};

	/* In a VM, which GPU an adapter serves is a guess, and must not split a fabric in two. */
	if (!is_passed_through(snapshot, &member))
		member.gpu = adapter_gpu(snapshot, physical ? physical : device);
	return member;
}

/*
 * A cloud keeps the addresses of a VM's fabric adapters, but not those of its other cards. Azure
 * gives the Ethernet card a PCI domain at random, also where that is the only card.
 */
bool address_varies(const struct survey *survey, const struct port_group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];

		if (!is_passed_through(survey->snapshot, member) ||
		    !device_counts(survey->snapshot, member->device))
			return false;
		if (group == survey->groups && (member->port->link_layer != LINK_ETHERNET ||
						text_starts(member->device->pci, "0000:")))
			return false;
	}
	return true;
}

/* Addresses are preferred, because names shift when a card dies. But subfunctions share one. */
static bool has_own_address(const struct snapshot *snapshot, const struct device *device)
{
	struct spec_selector selector;

	for (size_t i = 0; i < snapshot->device_count; i++)
		if (&snapshot->devices[i] != device && snapshot->devices[i].role != ROLE_PLANES &&
		    text_equal(snapshot->devices[i].pci, device->pci))
			return false;
	return spec_selector_from_text(&selector, device->pci, NULL) == 0;
}

static void write_port(struct learner *learner, const struct member *member, bool by_address)
{
	const struct device *device = member->device;
	char selector[SUBJECT_SIZE];
	struct buf item = {0};

	TEXT_SET(selector, by_address ? device->pci : device->name);
	if (device->port_count > 1)
		TEXT_APPEND(selector, ":%d", member->port->number);
	spec_write_text(selector, &item);
	if (by_address)
		buf_printf(&item, "  # %s", device->name);
	if (by_address && member->gpu)
		buf_printf(&item, ", serves GPU %s", member->gpu->address);
	learn_write(learner, "groups", "    - %s", buf_text(&item));
	learner->failed |= item.failed;
	buf_free(&item);
}

/* Whether `link_layer` alone identifies the group: no other group without `ports` shares it. */
static bool can_be_selected(const struct survey *survey, const struct port_group *group)
{
	enum link_layer layer = group->members->port->link_layer;

	for (const struct port_group *other = survey->groups;
	     other < survey->groups + survey->group_count; other++)
		if (other != group && other->members->port->link_layer == layer &&
		    address_varies(survey, other))
			return false;
	return layer != LINK_UNKNOWN;
}

void write_ports(const struct survey *survey, const struct port_group *group)
{
	bool varies = address_varies(survey, group);

	if (varies && can_be_selected(survey, group)) {
		learn_write(survey->learner, "groups",
			    "  count: %zu  # a VM's card has no fixed address or name",
			    group->count);
		return;
	}
	learn_write(survey->learner, "groups", "  ports:");
	for (const struct member *member = group->members; member < group->members + group->count;
	     member++)
		write_port(survey->learner, member,
			   !varies && has_own_address(survey->snapshot, member->device));
}
