#include "policy/ports.h"

#include "base/text.h"
#include "policy/job.h"

bool ports_are_named(const struct spec *spec, const struct spec_group *group, struct error *err)
{
	if (!group->ports.count)
		return !error_set(err, "the group has no 'ports'");
	for (size_t i = 0; i < group->ports.count; i++)
		if (group->ports.items[i].is_pci || group->ports.items[i].is_glob)
			return !error_set(err, "the group's '%s' is not a device's name",
					  group->ports.items[i].name);
	for (size_t i = 0; i < spec->ignore.count; i++)
		if (spec->ignore.items[i].is_pci)
			return !error_set(err, "'%s' in 'ignore' may be one of the group's devices",
					  spec->ignore.items[i].name);
	return true;
}

static bool is_present(const struct spec_selector *selector, const struct snapshot *snapshot)
{
	const struct device *device = snapshot ? snapshot_device(snapshot, selector->name) : NULL;

	for (size_t i = 0; device && i < device->port_count; i++)
		if (spec_selector_matches(selector, device, &device->ports[i]))
			return true;
	return false;
}

/* Adds the named ports that the node lacks. Without a snapshot, it adds every named port. */
static int add_absent(const struct spec *spec, const struct spec_group *group,
		      const struct snapshot *snapshot, struct strlist *names)
{
	for (size_t i = 0; i < group->ports.count; i++) {
		struct spec_selector selector = group->ports.items[i];
		char name[SUBJECT_SIZE];

		if (selector.is_pci || selector.is_glob || is_present(&selector, snapshot))
			continue;
		if (selector.port == UNKNOWN)
			selector.port = 1;
		spec_selector_text(&selector, name);
		if (!spec_ignores_selector(spec, &selector) && strlist_add(names, name) < 0)
			return -1;
	}
	return 0;
}

static int add_present(const struct spec *spec, const struct spec_group *group,
		       const struct snapshot *snapshot, struct strlist *names)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t j = 0; j < device->port_count; j++)
			if (spec_group_has(spec, group, snapshot, device, &device->ports[j]) &&
			    strlist_add(names, device->ports[j].name) < 0)
				return -1;
	}
	return 0;
}

/* Writes "GROUP=PORTS", or nothing if the group has no ports. `snapshot` may be NULL. */
static void write_pair(const struct spec *spec, const struct spec_group *group,
		       const struct snapshot *snapshot, struct buf *out)
{
	struct strlist names = {0};

	if (snapshot && add_present(spec, group, snapshot, &names) < 0)
		out->failed = true;
	if ((names.count || !snapshot) && add_absent(spec, group, snapshot, &names) < 0)
		out->failed = true;
	strlist_sort(&names);
	if (names.count)
		buf_printf(out, "%s=", group->name);
	strlist_join(&names, ",", out);
	strlist_free(&names);
}

static int add_note(struct strlist *notes, const struct spec *spec, const char *group)
{
	const char *why = !spec			    ? "there is no spec"
			  : spec_group(spec, group) ? "this node has none of that group's ports"
						    : "the spec has no such group";
	char note[256];

	TEXT_FORMAT(note, "a variable with ${ports.%s} is not set: %s", group, why);
	return strlist_add(notes, note);
}

int ports_of_node(const struct strlist *groups, const struct spec *spec,
		  const struct snapshot *snapshot, struct strlist *ports, struct strlist *notes,
		  struct error *err)
{
	struct buf pair = {0};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < groups->count; i++) {
		const struct spec_group *group = spec_group(spec, groups->items[i]);

		if (group)
			write_pair(spec, group, snapshot, &pair);
		if (pair.failed || (pair.len ? strlist_add(ports, pair.data)
					     : add_note(notes, spec, groups->items[i])) < 0)
			rc = error_no_memory(err);
		buf_free(&pair);
	}
	return rc;
}

static int write_named(const struct spec *spec, const char *name, struct buf *pair,
		       struct error *err)
{
	const struct spec_group *group = spec_group(spec, name);

	if (!ports_are_named(spec, group, err))
		return error_prefix(err,
				    "a pod has no node yet, so the spec must name the devices");
	write_pair(spec, group, NULL, pair);
	return pair->failed ? error_no_memory(err) : 0;
}

/* Fails unless every spec that has the group gives it the same ports. */
static int common_ports(const struct spec_variants *specs, const char *name, struct buf *common,
			struct error *err)
{
	struct buf other = {0};
	size_t found = 0;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < specs->count; i++) {
		if (!spec_group(specs->items[i], name))
			continue;
		rc = write_named(specs->items[i], name, found++ ? &other : common, err);
		if (rc == 0 && found > 1 && !text_equal(buf_text(common), buf_text(&other)))
			rc = error_set(err,
				       "the spec gives some nodes %.200s and others %.200s; give "
				       "each kind a group and a rule of its own",
				       buf_text(common), buf_text(&other));
		buf_free(&other);
	}
	if (!found)
		return error_set(err, specs->count ? "the spec has no such group"
						   : "there is no spec; give one with --spec");
	return rc;
}

static int resolve(const struct policy_variable *variable, const struct spec_variants *specs,
		   struct strlist *ports, struct error *err)
{
	struct buf pair = {0};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < variable->groups.count; i++) {
		const char *name = variable->groups.items[i];

		if (pairs_get(ports, name))
			continue;
		if (common_ports(specs, name, &pair, err) < 0) {
			error_prefix(err, "cannot resolve ${ports.%s}", name);
			rc = yaml_blame(variable->origin, err);
		} else if (pair.len && strlist_add(ports, pair.data) < 0) {
			rc = error_no_memory(err);
		}
		buf_free(&pair);
	}
	return rc;
}

int ports_of_any_node(const struct policy *policy, const struct spec_variants *specs,
		      struct strlist *ports, struct error *err)
{
	for (size_t i = 0; i < policy->count; i++) {
		const struct policy_rule *rule = &policy->rules[i];

		if (!rule->gpu || rule->partition || rule->account)
			continue;
		for (size_t j = 0; j < rule->count; j++)
			if (resolve(&rule->variables[j], specs, ports, err) < 0)
				return -1;
	}
	return 0;
}
