/* One document's keys, into a spec. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "source/kmsg/codes.h"
#include "spec/internal.h"

struct parser {
	struct spec *spec;
	size_t selector_room;
	struct error *err;
};

typedef int entry_fn(struct parser *p, const struct yaml *node);

/* For the maps whose keys are the operator's: groups, modules, counters and Xids. */
static int parse_entries(struct parser *p, const struct yaml *map, entry_fn *parse_entry)
{
	if (yaml_map(map, NULL, p->err) < 0)
		return -1;
	if (map && map->count > MOST_ENTRIES)
		return yaml_error(map, p->err, "more entries than the limit of %d", MOST_ENTRIES);
	for (size_t i = 0; map && i < map->count; i++) {
		const struct yaml *entry = map->items[i];

		/* A name alone asks for nothing, which is seldom what its writer thinks. */
		if (entry->type == YAML_NULL && !entry->text[0])
			return yaml_error(entry, p->err,
					  "has no value; give it one, or write null to remove it");
		if (entry->type != YAML_NULL && parse_entry(p, entry) < 0)
			return -1;
	}
	return 0;
}

/* These names end up in paths, labels and drain reasons. */
static int parse_name(const struct yaml *node, char *name, size_t size, struct error *err)
{
	bool valid = (isalnum((unsigned char)node->key[0]) || node->key[0] == '_') &&
		     text_copy(name, size, node->key);

	for (const char *at = node->key; valid && *at; at++)
		valid = isalnum((unsigned char)*at) || strchr("_-.", *at);
	if (!valid)
		return yaml_error(node, err,
				  "expected a name of up to %zu letters, digits, '_', '-' and '.'",
				  size - 1);
	return 0;
}

static int parse_group_ports(struct parser *p, const struct yaml *node, struct spec_group *group)
{
	if (parse_selectors(node, &group->ports, &p->selector_room, p->err) < 0)
		return -1;
	if (node && !group->ports.count)
		return yaml_error(node, p->err,
				  "names no port; leave the key out to select every port");
	return 0;
}

static int parse_group(struct parser *p, const struct yaml *node)
{
	static const char *const keys[] = {"ports",    "count",	   "link_layer", "rate",
					   "mtu",      "firmware", "pcie",	 "roce",
					   "severity", "board",	   NULL};
	struct spec_group *group = ARRAY_PUSH(p->spec->groups, p->spec->group_count);
	int severity = SEVERITY_CRITICAL;

	if (!group)
		return error_no_memory(p->err);
	*group = (struct spec_group){.count = UNKNOWN, .rate_gbps = UNKNOWN, .mtu = UNKNOWN};
	if (parse_name(node, group->name, sizeof group->name, p->err) < 0 ||
	    yaml_map(node, keys, p->err) < 0 ||
	    parse_group_ports(p, yaml_get(node, "ports"), group) < 0 ||
	    parse_int(yaml_get(node, "count"), 0, MOST_SELECTORS, &group->count, p->err) < 0 ||
	    parse_link_layer(yaml_get(node, "link_layer"), &group->link_layer, p->err) < 0 ||
	    parse_rate(yaml_get(node, "rate"), &group->rate_gbps, p->err) < 0 ||
	    parse_int(yaml_get(node, "mtu"), LEAST_MTU, MOST_MTU, &group->mtu, p->err) < 0 ||
	    parse_versions(yaml_get(node, "firmware"), &group->firmware, p->err) < 0 ||
	    parse_boards(yaml_get(node, "board"), &group->boards, p->err) < 0 ||
	    parse_pcie(yaml_get(node, "pcie"), &group->pcie, p->err) < 0 ||
	    parse_roce(yaml_get(node, "roce"), &group->roce, p->err) < 0 ||
	    yaml_choice(yaml_get(node, "severity"), severity_names, &severity, p->err) < 0)
		return -1;
	group->severity = (enum severity)severity;
	return 0;
}

static int parse_module(struct parser *p, const struct yaml *node)
{
	struct spec *spec = p->spec;
	struct spec_module *module = ARRAY_PUSH(spec->modules, spec->module_count);

	if (!module)
		return error_no_memory(p->err);
	if (parse_name(node, module->name, sizeof module->name, p->err) < 0)
		return -1;
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
	if (strlist_has(&spec->module_names, module->name))
		return yaml_error(node, p->err, "repeats the module %s; spell it one way",
				  module->name);
	if (strlist_add(&spec->module_names, module->name) < 0)
		return error_no_memory(p->err);
	if (is_word(node, "loaded|true|yes|on"))
		return 0;
	if (node->type == YAML_SCALAR && !strpbrk(node->text, DIGITS))
		return yaml_error(node, p->err,
				  "expected 'loaded' or a version such as \">=24.10\", saw '%.80s'",
				  node->text);
	return parse_versions(node, &module->version, p->err);
}

static int parse_counter(struct parser *p, const struct yaml *node)
{
	static const char *const keys[] = {"warning", "critical", NULL};
	struct spec_counter *counter = ARRAY_PUSH(p->spec->counters, p->spec->counter_count);

	if (!counter)
		return error_no_memory(p->err);
	if (parse_name(node, counter->name, sizeof counter->name, p->err) < 0)
		return -1;
	if (is_word(node, OFF_WORDS)) {
		counter->warning.state = counter->critical.state = THRESHOLD_OFF;
		return 0;
	}
	if (node->type == YAML_SCALAR)
		return yaml_error(node, p->err,
				  "expected 'off' or {warning: RATE, critical: RATE}, saw '%.80s'",
				  node->text);
	if (yaml_map(node, keys, p->err) < 0 ||
	    parse_threshold(yaml_get(node, "warning"), &counter->warning, p->err) < 0)
		return -1;
	return parse_threshold(yaml_get(node, "critical"), &counter->critical, p->err);
}

/* A number has one spelling, since layers are merged by the text of their keys. */
static int parse_error_number(struct parser *p, const struct yaml *node, const struct code *code)
{
	static const char *const choices[] = {"info", "warning", "critical", "off", NULL};
	size_t digits = strspn(node->key, DIGITS);
	struct spec_xid *xid;

	if (!digits || digits > 5 || node->key[digits] || node->key[0] == '0')
		return yaml_error(
			node, p->err,
			"expected one number from 1 to 99999 as the key, without leading zeros");
	if (!(xid = ARRAY_PUSH(p->spec->xids, p->spec->xid_count)))
		return error_no_memory(p->err);
	*xid = (struct spec_xid){code, (int)strtol(node->key, NULL, 10), SPEC_XID_OFF};
	return is_word(node, OFF_WORDS) ? 0 : yaml_choice(node, choices, &xid->severity, p->err);
}

static int parse_xid(struct parser *p, const struct yaml *node)
{
	return parse_error_number(p, node, &code_gpu_xid);
}

static int parse_sxid(struct parser *p, const struct yaml *node)
{
	return parse_error_number(p, node, &code_nvswitch_error);
}

static int parse_gpus(const struct yaml *node, struct spec_gpus *gpus, struct error *err)
{
	static const char *const keys[] = {"count", "pcie", NULL};

	*gpus = (struct spec_gpus){.set = node != NULL, .count = UNKNOWN};
	if (yaml_map(node, keys, err) < 0 ||
	    parse_int(yaml_get(node, "count"), 0, 1024, &gpus->count, err) < 0)
		return -1;
	return parse_pcie(yaml_get(node, "pcie"), &gpus->pcie, err);
}

static int parse_flap(const struct yaml *node, struct spec_flap *flap, struct error *err)
{
	static const char *const keys[] = {"count", "within", "clear_after", NULL};

	*flap = SPEC_DEFAULT_FLAP;
	if (yaml_map(node, keys, err) < 0 ||
	    parse_int(yaml_get(node, "count"), 1, 1000, &flap->count, err) < 0 ||
	    yaml_duration(yaml_get(node, "within"), 1, &flap->within, err) < 0)
		return -1;
	return yaml_duration(yaml_get(node, "clear_after"), 0, &flap->clear_after, err);
}

static int parse_severities(const struct yaml *node, struct spec *spec, struct error *err)
{
	const char *names[MOST_CODES + 1];

	code_list_names(names);
	if (yaml_map(node, names, err) < 0)
		return -1;
	for (const char **name = names; *name; name++) {
		struct spec_severity *entry;
		int severity = UNKNOWN;

		if (yaml_choice(yaml_get(node, *name), severity_names, &severity, err) < 0)
			return -1;
		if (severity == UNKNOWN)
			continue;
		if (!(entry = ARRAY_PUSH(spec->severities, spec->severity_count)))
			return error_no_memory(err);
		*entry = (struct spec_severity){code_find(*name), (enum severity)severity};
	}
	return 0;
}

static int parse_keys(struct parser *p, const struct yaml *node)
{
	static const char *const keys[] = {
		"version",    "match", "groups",   "ignore",   "gpus", "acs",	"modules",
		"boot_grace", "flap",  "counters", "severity", "xids", "sxids", NULL};
	struct spec *spec = p->spec;

	/* The version comes first: a newer file's keys are not typos. */
	if (yaml_version(node, p->err) < 0 || yaml_map(node, keys, p->err) < 0 ||
	    parse_entries(p, yaml_get(node, "groups"), parse_group) < 0 ||
	    parse_selectors(yaml_get(node, "ignore"), &spec->ignore, &p->selector_room, p->err) <
		    0 ||
	    parse_gpus(yaml_get(node, "gpus"), &spec->gpus, p->err) < 0 ||
	    parse_yes_no(yaml_get(node, "acs"), &spec->acs, p->err) < 0 ||
	    parse_entries(p, yaml_get(node, "modules"), parse_module) < 0 ||
	    yaml_duration(yaml_get(node, "boot_grace"), 0, &spec->boot_grace, p->err) < 0 ||
	    parse_flap(yaml_get(node, "flap"), &spec->flap, p->err) < 0 ||
	    parse_entries(p, yaml_get(node, "counters"), parse_counter) < 0 ||
	    parse_entries(p, yaml_get(node, "xids"), parse_xid) < 0 ||
	    parse_entries(p, yaml_get(node, "sxids"), parse_sxid) < 0)
		return -1;
	return parse_severities(yaml_get(node, "severity"), spec, p->err);
}

struct spec *parse_document(const struct yaml *document, struct error *err)
{
	struct parser p = {calloc(1, sizeof *p.spec), MOST_SELECTORS, err};

	if (!p.spec) {
		error_no_memory(err);
		return NULL;
	}
	p.spec->acs = UNKNOWN;
	p.spec->boot_grace = SPEC_DEFAULT_BOOT_GRACE;
	if (parse_keys(&p, document) == 0)
		return p.spec;
	spec_destroy(p.spec);
	return NULL;
}
