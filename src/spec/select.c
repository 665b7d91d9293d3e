/* Decides which of a node's ports the spec covers, and which group each belongs to. */
#include "spec/internal.h"

bool spec_ignores_port(const struct spec *spec, const struct device *device,
		       const struct port *port)
{
	for (size_t i = 0; spec && i < spec->ignore.count; i++)
		if (spec_selector_matches(&spec->ignore.items[i], device, port))
			return true;
	return false;
}

bool spec_ignores(const struct spec *spec, const struct device *device)
{
	/* The ports are not known yet. Only an entry without a port number matches this. */
	if (!device->port_count)
		return spec_ignores_port(spec, device, &(struct port){.number = UNKNOWN});
	for (size_t i = 0; i < device->port_count; i++)
		if (!spec_ignores_port(spec, device, &device->ports[i]))
			return false;
	return true;
}

bool spec_ignores_selector(const struct spec *spec, const struct spec_selector *selector)
{
	for (size_t i = 0; spec && i < spec->ignore.count; i++) {
		const struct spec_selector *ignored = &spec->ignore.items[i];

		if (ignored->is_pci == selector->is_pci &&
		    (ignored->port == UNKNOWN || ignored->port == selector->port) &&
		    glob_any_case(ignored->name, selector->name))
			return true;
	}
	return false;
}

/*
 * Planes and representors have no cable of their own, so they match only an entry that cannot refer
 * to anything else: a plane by its device's name, and a representor by its port number.
 */
static bool refers_to(const struct spec_selector *selector, const struct device *device,
		      const struct port *port)
{
	if ((device->role == ROLE_PLANES && selector->is_pci) ||
	    (port && port->is_representor && selector->port == UNKNOWN))
		return false;
	return spec_selector_matches(selector, device, port);
}

static bool port_counts(const struct snapshot *snapshot, const struct device *device,
			const struct port *port)
{
	return !(port && port->is_representor) && device_counts(snapshot, device);
}

static bool any_matches(const struct spec_selectors *selectors, bool globs,
			const struct device *device, const struct port *port)
{
	for (size_t i = 0; i < selectors->count; i++)
		if (selectors->items[i].is_glob == globs &&
		    refers_to(&selectors->items[i], device, port))
			return true;
	return false;
}

bool spec_group_names(const struct spec_group *group, const struct device *device,
		      const struct port *port)
{
	return any_matches(&group->ports, false, device, port);
}

static bool selects(const struct spec_group *group, const struct snapshot *snapshot,
		    const struct device *device, const struct port *port)
{
	if (!port_counts(snapshot, device, port))
		return false;
	if (group->ports.count)
		return any_matches(&group->ports, true, device, port);
	return group->link_layer == LINK_UNKNOWN || group->link_layer == port->link_layer;
}

static bool is_excluded(const struct spec *spec, const struct device *device,
			const struct port *port)
{
	return device->role == ROLE_MANAGEMENT || spec_ignores_port(spec, device, port);
}

static bool is_named(const struct spec *spec, const struct device *device, const struct port *port)
{
	for (size_t i = 0; spec && i < spec->group_count; i++)
		if (spec_group_names(&spec->groups[i], device, port))
			return true;
	return false;
}

bool spec_covers(const struct spec *spec, const struct snapshot *snapshot,
		 const struct device *device, const struct port *port)
{
	return !is_excluded(spec, device, port) &&
	       (port_counts(snapshot, device, port) || is_named(spec, device, port));
}

bool spec_group_has(const struct spec *spec, const struct spec_group *group,
		    const struct snapshot *snapshot, const struct device *device,
		    const struct port *port)
{
	return !is_excluded(spec, device, port) &&
	       (spec_group_names(group, device, port) || selects(group, snapshot, device, port));
}

const struct spec_group *spec_group_of(const struct spec *spec, const struct snapshot *snapshot,
				       const struct device *device, const struct port *port)
{
	const struct spec_group *selected = NULL;

	if (!spec || is_excluded(spec, device, port))
		return NULL;
	for (size_t i = 0; i < spec->group_count; i++) {
		if (spec_group_names(&spec->groups[i], device, port))
			return &spec->groups[i];
		if (!selected && selects(&spec->groups[i], snapshot, device, port))
			selected = &spec->groups[i];
	}
	return selected;
}
