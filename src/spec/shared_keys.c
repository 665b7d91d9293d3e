/* The keys that several sources need, and that therefore belong to none of them. */
#include "base/array.h"
#include "spec/internal.h"

static int parse_group_ports(const struct yaml *node, struct spec *spec, struct spec_group *group,
			     struct error *err)
{
	if (parse_selectors(node, &group->ports, &spec->selector_room, err) < 0)
		return -1;
	if (node && !group->ports.count)
		return yaml_error(node, err,
				  "names no port; leave the key out to select every port");
	return 0;
}

static int parse_group(const struct yaml *node, void *section, struct error *err)
{
	static const char *const keys[] = {"ports",    "count",	   "link_layer", "rate",
					   "mtu",      "firmware", "pcie",	 "roce",
					   "severity", "board",	   NULL};
	struct spec *spec = section;
	struct spec_group *group = ARRAY_PUSH(spec->groups, spec->group_count);
	int severity = SEVERITY_CRITICAL;

	if (!group)
		return error_no_memory(err);
	*group = (struct spec_group){.count = UNKNOWN, .rate_gbps = UNKNOWN, .mtu = UNKNOWN};
	if (spec_parse_name(node, group->name, sizeof group->name, err) < 0 ||
	    yaml_map(node, keys, err) < 0 ||
	    parse_group_ports(yaml_get(node, "ports"), spec, group, err) < 0 ||
	    spec_parse_int(yaml_get(node, "count"), 0, MOST_SELECTORS, &group->count, err) < 0 ||
	    parse_link_layer(yaml_get(node, "link_layer"), &group->link_layer, err) < 0 ||
	    parse_rate(yaml_get(node, "rate"), &group->rate_gbps, err) < 0 ||
	    spec_parse_int(yaml_get(node, "mtu"), SPEC_LEAST_MTU, SPEC_MOST_MTU, &group->mtu, err) <
		    0 ||
	    spec_parse_versions(yaml_get(node, "firmware"), &group->firmware, err) < 0 ||
	    spec_parse_globs(yaml_get(node, "board"), "board", "a board id such as MT_0000000838",
			     &group->boards, err) < 0 ||
	    spec_parse_pcie(yaml_get(node, "pcie"), &group->pcie, err) < 0 ||
	    parse_roce(yaml_get(node, "roce"), &group->roce, err) < 0 ||
	    yaml_choice(yaml_get(node, "severity"), severity_names, &severity, err) < 0)
		return -1;
	group->severity = (enum severity)severity;
	return 0;
}

static uint64_t digest_selectors(uint64_t hash, const struct spec_selectors *selectors)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < selectors->count; i++) {
		char text[SUBJECT_SIZE];

		spec_selector_text(&selectors->items[i], text);
		text_lower(text);
		sum += hash64_integer(spec_digest_text(HASH64_START, text), 0);
	}
	return hash64_integer(hash, sum);
}

/* `board` came after the first release, so it counts only when it is set. */
static uint64_t digest_boards(uint64_t hash, const struct strlist *boards)
{
	return boards->count ? spec_digest_globs(spec_digest_text(hash, "board"), boards) : hash;
}

static uint64_t digest_group(uint64_t hash, const struct spec_group *group)
{
	hash = spec_digest_text(hash, group->name);
	hash = digest_selectors(hash, &group->ports);
	hash = hash64_integer(hash, group->count);
	hash = hash64_integer(hash, group->link_layer);
	hash = spec_digest_number(hash, group->rate_gbps);
	hash = hash64_integer(hash, group->mtu);
	hash = spec_digest_versions(hash, &group->firmware);
	hash = digest_boards(hash, &group->boards);
	hash = spec_digest_pcie(hash, &group->pcie);
	hash = hash64_integer(hash, group->roce.gid);
	hash = hash64_integer(hash, group->roce.pfc);
	hash = hash64_integer(hash, group->roce.ecn);
	return hash64_integer(hash, group->severity);
}

static uint64_t digest_groups(uint64_t hash, const void *section)
{
	const struct spec *spec = section;

	for (size_t i = 0; i < spec->group_count; i++)
		hash = digest_group(hash, &spec->groups[i]);
	return hash;
}

static int parse_ignore(const struct yaml *node, void *section, struct error *err)
{
	struct spec *spec = section;

	return parse_selectors(node, &spec->ignore, &spec->selector_room, err);
}

static uint64_t digest_ignore(uint64_t hash, const void *section)
{
	const struct spec *spec = section;

	return digest_selectors(hash, &spec->ignore);
}

static int parse_gpu_count(const struct yaml *node, void *section, struct error *err)
{
	struct spec *spec = section;

	return spec_parse_int(node, 0, 1024, &spec->gpus.count, err);
}

static uint64_t digest_gpu_count(uint64_t hash, const void *section)
{
	const struct spec *spec = section;

	return hash64_integer(hash64_integer(hash, spec->gpus.set), spec->gpus.count);
}

static int parse_boot_grace(const struct yaml *node, void *section, struct error *err)
{
	struct spec *spec = section;

	return yaml_duration(node, 0, &spec->boot_grace, err);
}

static uint64_t digest_boot_grace(uint64_t hash, const void *section)
{
	const struct spec *spec = section;

	return hash64_integer(hash, spec->boot_grace);
}

static int parse_counter(const struct yaml *node, void *section, struct error *err)
{
	static const char *const keys[] = {"warning", "critical", NULL};
	struct spec *spec = section;
	struct spec_counter *counter = ARRAY_PUSH(spec->counters, spec->counter_count);

	if (!counter)
		return error_no_memory(err);
	if (spec_parse_name(node, counter->name, sizeof counter->name, err) < 0)
		return -1;
	if (spec_is_word(node, SPEC_OFF_WORDS)) {
		counter->warning.state = counter->critical.state = THRESHOLD_OFF;
		return 0;
	}
	if (node->type == YAML_SCALAR)
		return yaml_error(node, err,
				  "expected 'off' or {warning: RATE, critical: RATE}, saw '%.80s'",
				  node->text);
	if (yaml_map(node, keys, err) < 0 ||
	    spec_parse_threshold(yaml_get(node, "warning"), &counter->warning, err) < 0)
		return -1;
	return spec_parse_threshold(yaml_get(node, "critical"), &counter->critical, err);
}

static uint64_t digest_threshold(uint64_t hash, const struct spec_threshold *threshold)
{
	hash = hash64_integer(hash, threshold->state);
	hash = spec_digest_number(hash, threshold->count);
	return hash64_integer(hash, threshold->window);
}

static uint64_t digest_counters(uint64_t hash, const void *section)
{
	const struct spec *spec = section;
	uint64_t sum = 0;

	for (size_t i = 0; i < spec->counter_count; i++) {
		const struct spec_counter *counter = &spec->counters[i];
		uint64_t named = spec_digest_text(hash, counter->name);

		sum += digest_threshold(digest_threshold(named, &counter->warning),
					&counter->critical);
	}
	return sum;
}

static int parse_severities(const struct yaml *node, void *section, struct error *err)
{
	struct spec *spec = section;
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

/* Codes count by name, so that a release with a new code gives the same digests. */
static uint64_t digest_severities(uint64_t hash, const void *section)
{
	const struct spec *spec = section;
	uint64_t sum = 0;

	for (size_t i = 0; i < spec->severity_count; i++)
		sum += hash64_integer(spec_digest_text(hash, spec->severities[i].code->name),
				      spec->severities[i].severity);
	return sum;
}

const struct spec_key shared_keys[] = {
	/* compile.c handles these two, which say nothing about the node. */
	{"version", .numbers = TEXTS("version"), .only_tunes = true, .v1 = {1}},
	{"match", .v1 = {2}},
	{
		.name = "groups",
		.parse_entry = parse_group,
		.digest = digest_groups,
		.numbers = TEXTS("count", "rate", "mtu", "speed", "width", "max_read_request",
				 "pfc", "ecn"),
		.booleans = TEXTS("ats", "gid"),
		.v1 = {3},
	},
	{
		.name = "ignore",
		.parse = parse_ignore,
		.digest = digest_ignore,
		.only_tunes = true,
		.v1 = {4},
	},
	{
		.name = "count",
		.parent = "gpus",
		.parse = parse_gpu_count,
		.digest = digest_gpu_count,
		.numbers = TEXTS("count"),
		.v1 = {5},
	},
	{
		.name = "boot_grace",
		.parse = parse_boot_grace,
		.digest = digest_boot_grace,
		.only_tunes = true,
		.v1 = {9},
	},
	{
		.name = "counters",
		.parse_entry = parse_counter,
		.digest = digest_counters,
		.v1 = {11, .summed = true},
	},
	{
		.name = "severity",
		.parse = parse_severities,
		.digest = digest_severities,
		.only_tunes = true,
		.v1 = {14, .summed = true},
	},
	{0},
};
