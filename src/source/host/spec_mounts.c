/* The codes about mounts, and the spec's `host.mounts`: what must be mounted, and how. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/host/codes.h"
#include "source/host/mount_name.h"
#include "source/host/mounts.h"
#include "source/source.h"
#include "spec/key.h"

#define DEFAULT_EVERY (30 * SECOND)

MOUNT_CODES(CODE_DEFINE)
static const struct code *const codes[] = {MOUNT_CODES(CODE_ENTRY) NULL};

/* Whether the kernel would list the path in this form. */
static bool is_canonical(const char *path)
{
	return path[0] == '/' && !strstr(path, "//") && !strstr(path, "/./") &&
	       !strstr(path, "/../") && !text_ends(path, "/.") && !text_ends(path, "/..");
}

static int parse_name(const struct yaml *node, char name[SUBJECT_SIZE], struct error *err)
{
	char path[4 * SUBJECT_SIZE];
	bool fits = TEXT_SET(path, node->key);

	if (strchr(path, '*'))
		return yaml_error(node, err,
				  "expected one mount point, saw a pattern; name each mount, and "
				  "write a '*' in a name as \\052");
	mount_unescape(path);
	if (!is_canonical(path))
		return yaml_error(
			node, err,
			"expected a mount point such as /scratch: an absolute path without '.', '..' or '//'");
	if (path[1] && text_ends(path, "/"))
		path[strlen(path) - 1] = '\0';
	if (!fits || !mount_name_from_path(name, path))
		return yaml_error(node, err, "a mount point may have up to %d bytes",
				  SUBJECT_SIZE - 1);
	return 0;
}

static int parse_types(const struct yaml *node, struct strlist *types, struct error *err)
{
	if (yaml_strings(node, types, err) < 0)
		return -1;
	for (size_t i = 0; i < types->count; i++) {
		const char *type = types->items[i];

		if (!type[0] || strpbrk(type, " ,|/") || strlen(type) >= NAME_SIZE)
			return yaml_error(
				node, err,
				"expected a type such as lustre or \"nfs*\", or a list such as [ext4, xfs], saw '%.80s'",
				type);
	}
	return 0;
}

static bool is_percentage(const struct yaml *node)
{
	return node && node->type == YAML_SCALAR && strchr(node->text, '%');
}

/* A bare 5 would count bytes, where its author most likely meant a percentage. */
static int parse_space(const struct yaml *node, struct mount_reserve *space, struct error *err)
{
	if (is_percentage(node))
		return yaml_percent(node, &space->percent, err);
	if (yaml_size(node, &space->amount, err) < 0 || (space->amount && space->amount < 1024))
		return yaml_error(
			node, err,
			"expected a percentage such as 5%% or a size such as 100G, saw '%.80s'",
			node->type == YAML_SCALAR ? node->text : "a list or map");
	return 0;
}

static int parse_inodes(const struct yaml *node, struct mount_reserve *inodes, struct error *err)
{
	if (is_percentage(node))
		return yaml_percent(node, &inodes->percent, err);
	return yaml_integer(node, 0, INT64_MAX, &inodes->amount, err);
}

static int parse_needs(const struct yaml *node, struct mount_needed *mount, struct error *err)
{
	if (spec_is_word(node, "mounted|true|yes|on"))
		return 0;
	if (node->type == YAML_SCALAR)
		return yaml_error(
			node, err,
			"expected 'mounted' or a map such as {type: lustre, writable: true}, saw '%.80s'",
			node->text);
	if (yaml_map(node, TEXTS("type", "writable", "free", "inodes", "every"), err) < 0 ||
	    parse_types(yaml_get(node, "type"), &mount->types, err) < 0 ||
	    yaml_bool(yaml_get(node, "writable"), &mount->writable, err) < 0 ||
	    yaml_duration(yaml_get(node, "every"), SECOND, &mount->every, err) < 0 ||
	    parse_space(yaml_get(node, "free"), &mount->space, err) < 0)
		return -1;
	return parse_inodes(yaml_get(node, "inodes"), &mount->inodes, err);
}

static int parse_mount(const struct yaml *node, void *section, struct error *err)
{
	struct mounts_spec *spec = section;
	struct mount_needed *mount;

	if (spec->count == MOST_MOUNTS)
		return yaml_error(node, err, "more mounts than the limit of %d", MOST_MOUNTS);
	if (!(mount = ARRAY_PUSH(spec->mounts, spec->count)))
		return error_no_memory(err);
	mount->every = DEFAULT_EVERY;
	if (parse_name(node, mount->name, err) < 0)
		return -1;
	for (size_t i = 0; i + 1 < spec->count; i++)
		if (text_equal(spec->mounts[i].name, mount->name))
			return yaml_error(node, err, "repeats the mount %s; spell it one way",
					  mount->name);
	return parse_needs(node, mount, err);
}

static uint64_t digest_reserve(uint64_t hash, const struct mount_reserve *reserve)
{
	return hash64_integer(spec_digest_number(hash, reserve->percent), reserve->amount);
}

static uint64_t digest_mount(uint64_t hash, const struct mount_needed *mount)
{
	uint64_t sum;

	hash = hash64_integer(spec_digest_text(hash, mount->name), mount->writable);
	hash = digest_reserve(digest_reserve(hash, &mount->space), &mount->inodes);
	sum = hash = hash64_integer(hash, mount->every);
	for (size_t i = 0; i < mount->types.count; i++)
		sum += spec_digest_text(hash, mount->types.items[i]);
	return sum;
}

/* A sum, because the order of the mounts has no meaning. */
static uint64_t digest_mounts(uint64_t hash, const void *section)
{
	const struct mounts_spec *spec = section;
	uint64_t sum = hash;

	for (size_t i = 0; i < spec->count; i++)
		sum += digest_mount(hash, &spec->mounts[i]);
	return sum;
}

static void free_section(void *section)
{
	struct mounts_spec *spec = section;

	for (size_t i = 0; i < spec->count; i++)
		strlist_free(&spec->mounts[i].types);
	free(spec->mounts);
}

static const struct spec_key keys[] = {
	{
		.name = "mounts",
		.parent = "host",
		.parse_entry = parse_mount,
		.digest = digest_mounts,
		.numbers = TEXTS("inodes"),
		.booleans = TEXTS("writable"),
	},
	{0},
};

/* For `ripstop fleet diff`. Free space differs between healthy nodes, and so is left out. */
static int put_traits(const struct traits_sink *sink, json_t *mounts)
{
	int rc = 0;

	for (size_t i = 0; i < traits_limit(mounts); i++) {
		const json_t *mount = json_array_get(mounts, i);
		const char *name = json_get_text(mount, "path"),
			   *type = json_get_text(mount, "type");
		char value[NAME_SIZE + 16];

		TEXT_FORMAT(value, "%s%s", type[0] ? type : "not mounted",
			    json_is_false(json_object_get(mount, "writable")) ? ", read-only" : "");
		if (name[0])
			rc |= sink->setting(sink->arg, "mount", name, value);
	}
	return rc;
}

const struct source_schema mounts_schema = {
	.name = "mounts",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct mounts_spec),
	.default_section = &(const struct mounts_spec){0},
	.free_section = free_section,
	.member = "mounts",
	.traits = put_traits,
};
