/*
 * The meaning of each check is taken from NHC 1.5's scripts/lbnl_fs.nhc and lbnl_hw.nhc. Where the
 * two programs differ, the spec asks for less, so that an import drains no node that NHC passes.
 */
#include "nhc/checks.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "model/snapshot.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* NHC counts sizes in KiB, and a bare number too. */
static const struct unit kibibytes[] = {
	{"|k|kb", 1}, {"m|mb", 0x1p10}, {"g|gb", 0x1p20}, {"t|tb", 0x1p30}, {"p|pb", 0x1p40}, {0},
};
static const struct unit counts[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {0}};
static const struct unit percent[] = {{"%", 1}, {0}};

static const char *argument(const struct nhc_check *check, size_t index)
{
	return index < check->words->count ? check->words->items[index] : "";
}

static int read_number(const char *text, const struct unit *units, double *value, struct error *err)
{
	if (units_scaled(text, units, value) == 0 && *value < 0x1p50)
		return 0;
	return error_set(err, "expected a number, saw '%.40s'", text);
}

/* Takes the reference. */
static int put(struct nhc_check *check, json_t *keys, struct error *err)
{
	int rc = keys ? json_object_update_recursive(check->keys, keys) : -1;

	json_decref(keys);
	return rc < 0 ? error_no_memory(err) : 0;
}

static int put_host(struct nhc_check *check, const char *key, json_t *value, struct error *err)
{
	return put(check, json_pack("{s:{s:o}}", "host", key, value), err);
}

static int put_mount(struct nhc_check *check, const char *path, json_t *keys, struct error *err)
{
	return put_host(check, "mounts", json_pack("{s:o}", path, keys), err);
}

static void omit(struct nhc_check *check, const char *what)
{
	if (!strstr(check->omitted, what))
		TEXT_APPEND(check->omitted, "%s%s", check->omitted[0] ? ", " : "", what);
}

struct mount_options {
	struct strlist paths;
	const char *type;
};

static int take_option(struct nhc_check *check, char letter, const char *value,
		       struct mount_options *mount, struct error *err)
{
	if (letter == '0')
		return error_set(err, "-0 makes it a note in NHC's log, where a spec would drain");
	if (letter == 'f' || letter == 'F')
		return strlist_add(&mount->paths, value) < 0 ? error_no_memory(err) : 0;
	if (!strchr("tsorOeE", letter))
		return error_set(err, "it has the unknown option -%c",
				 isgraph(letter) ? letter : '?');
	if (letter == 't' && !mount->type && !value[strspn(value, NAME_CHARS ".")])
		mount->type = value;
	else if (letter == 't')
		omit(check, "the pattern for the type");
	else if (letter == 's' || letter == 'o')
		omit(check, letter == 's' ? "the source" : "the mount options");
	else
		omit(check, "mounting and other actions");
	return 0;
}

/* The old form is PATH [SOURCE [TYPE [OPTIONS]]]. The new one has options, as for getopts. */
static int read_mount_options(struct nhc_check *check, struct mount_options *mount,
			      struct error *err)
{
	const struct strlist *words = check->words;
	bool is_old_form = argument(check, 1)[0] == '/';
	int rc = 0;

	for (size_t i = 1; rc == 0 && is_old_form && i <= 4; i++)
		if (argument(check, i)[0])
			rc = take_option(check, "fsto"[i - 1], argument(check, i), mount, err);
	for (size_t i = 1; rc == 0 && !is_old_form && i < words->count; i++) {
		const char *at = words->items[i];

		if (*at != '-') {
			rc = take_option(check, 'f', at, mount, err);
			continue;
		}
		while (rc == 0 && *++at && strchr("0r", *at))
			rc = take_option(check, *at, "", mount, err);
		if (rc == 0 && *at && *at != '-')
			rc = take_option(check, *at, at[1] ? at + 1 : argument(check, ++i), mount,
					 err);
	}
	return rc == 0 && !mount->paths.count ? error_set(err, "it names no mount point") : rc;
}

static int translate_mount(struct nhc_check *check, struct error *err)
{
	struct mount_options mount = {0};
	bool writable = text_ends(argument(check, 0), "_rw");
	int rc = read_mount_options(check, &mount, err);

	if (text_ends(argument(check, 0), "_ro"))
		omit(check, "the test that it is read-only");
	for (size_t i = 0; rc == 0 && i < mount.paths.count; i++)
		rc = put_mount(check, mount.paths.items[i],
			       json_pack("{s:s*, s:o*}", "type", mount.type, "writable",
					 writable ? json_true() : NULL),
			       err);
	strlist_free(&mount.paths);
	return rc;
}

/* check_fs_free, _used, _ifree and _iused. NHC drains a full node, so the spec does too. */
static int translate_space(struct nhc_check *check, struct error *err)
{
	const char *name = argument(check, 0), *limit = argument(check, 2);
	bool of_inodes = text_starts(name, "check_fs_i"), is_used = text_ends(name, "used");
	bool is_share = text_ends(limit, "%");
	char least[32];
	double value;

	if (read_number(limit,
			is_share    ? percent
			: of_inodes ? counts
				    : kibibytes,
			&value, err) < 0)
		return -1;
	if (is_used && !is_share)
		return error_set(err, "a spec limits what is free, and not the amount in use");
	if (is_share)
		TEXT_FORMAT(least, "%g%%", is_used ? 100 - value : value);
	else if (of_inodes || !limit[strspn(limit, DIGITS)])
		TEXT_FORMAT(least, "%.0f%s", value, of_inodes ? "" : "K");
	else
		TEXT_SET(least, limit);
	check->mount = argument(check, 1);
	if (put_mount(check, check->mount, json_pack("{s:s}", of_inodes ? "inodes" : "free", least),
		      err) < 0)
		return -1;
	return put(check, json_pack("{s:{s:s}}", "severity", "disk_full", "critical"), err);
}

/* check_hw_physmem MIN MAX [FUDGE]. A percentage is of what the node has. */
static int translate_memory(struct nhc_check *check, struct error *err)
{
	const char *fudge = argument(check, 3);
	bool is_share = text_ends(fudge, "%");
	double least, slack = 0;
	char text[32];

	if (read_number(argument(check, 1), kibibytes, &least, err) < 0 ||
	    (fudge[0] && read_number(fudge, is_share ? percent : kibibytes, &slack, err) < 0))
		return -1;
	least = is_share ? least / (1 + slack / 100) : least - slack;
	/* The spec allows 1% less than it names, so this gives it NHC's own limit. */
	TEXT_FORMAT(text, "%lldM", (long long)(least / 0.99 / 1024));
	return put_host(check, "memory", json_string(text), err);
}

/* check_hw_cpuinfo SOCKETS CORES THREADS */
static int translate_cpus(struct nhc_check *check, struct error *err)
{
	const char *count = argument(check, argument(check, 3)[0] ? 3 : 2);
	double cpus;

	if (!count[0])
		return error_set(err, "it counts only sockets, and a spec counts CPUs");
	if (read_number(count, counts, &cpus, err) < 0)
		return -1;
	return put_host(check, "cpus", json_integer((json_int_t)cpus), err);
}

/* check_hw_ib RATE [DEVICE:PORT]. Without a port, any one port at that rate will do. */
static int translate_port(struct nhc_check *check, struct error *err)
{
	const char *rate = argument(check, 1), *port = argument(check, 2);
	char name[NAME_SIZE];
	json_t *group =
		port[0] ? json_pack("{s:[s]}", "ports", port) : json_pack("{s:i}", "count", 1);

	TEXT_FORMAT(name, "%sib%s%s", port[0] ? "" : "any_", rate, check->group_suffix);
	if (rate[0])
		group = json_with(group, "rate", json_string(rate));
	return put(check, json_pack("{s:{s:o}}", "groups", name, group), err);
}

/* The module that a pattern for a line of /proc/modules names in full: /^NAME / or "NAME *". */
static bool names_module(const char *pattern, char name[NAME_SIZE])
{
	static const char *const regex_ends[] = {" /",	 " .*/",	 "\\s/",
						 "\\b/", "[[:space:]]/", NULL};
	bool is_regex = pattern[0] == '/' && pattern[1] == '^';
	const char *start = pattern + (is_regex ? 2 : 0), *end = start + strspn(start, NAME_CHARS);
	bool is_whole = !is_regex && text_equal(end, " *");

	for (const char *const *known = regex_ends; is_regex && *known; known++)
		is_whole |= text_equal(end, *known);
	return is_whole && end > start &&
	       text_format(name, NAME_SIZE, "%.*s", (int)(end - start), start);
}

static int put_module(struct nhc_check *check, const char *name, struct error *err)
{
	return put(check, json_pack("{s:{s:s}}", "modules", name, "loaded"), err);
}

static int refuse(struct error *err)
{
	return error_set(err, "a spec has no key for it");
}

/* NHC has no check of modules. Sites search /proc/modules, or the output of lsmod. */
static int translate_module_list(struct nhc_check *check, struct error *err)
{
	size_t count = check->words->count;
	bool of_lsmod = text_equal(argument(check, 0), "check_cmd_output");
	char name[NAME_SIZE];

	if (of_lsmod ? !text_ends(argument(check, --count), "lsmod")
		     : !text_equal(argument(check, 1), "/proc/modules"))
		return refuse(err);
	for (size_t i = 2; i < count; i++) {
		if (of_lsmod && !text_equal(argument(check, i - 1), "-m"))
			continue;
		if (!names_module(argument(check, i), name))
			return error_set(err,
					 "'%.40s' is not one module's whole name, as in /^NAME /",
					 argument(check, i));
		if (put_module(check, name, err) < 0)
			return -1;
	}
	return json_object_size(check->keys) ? 0 : refuse(err);
}

/* check_file_test -d /sys/module/NAME... */
static int translate_module_folder(struct nhc_check *check, struct error *err)
{
	for (size_t i = 1; i < check->words->count; i++) {
		const char *word = check->words->items[i], *name;

		if (text_equal(word, "-d") || text_equal(word, "-e"))
			continue;
		name = text_starts(word, "/sys/module/") ? word + strlen("/sys/module/") : "";
		if (!name[0] || name[strspn(name, NAME_CHARS)])
			return refuse(err);
		if (put_module(check, name, err) < 0)
			return -1;
	}
	return json_object_size(check->keys) ? 0 : refuse(err);
}

int nhc_translate(struct nhc_check *check, struct error *err)
{
	static const struct {
		const char *name;
		int (*translate)(struct nhc_check *check, struct error *err);
	} known[] = {
		{"check_fs_mount", translate_mount},
		{"check_fs_mount_rw", translate_mount},
		{"check_fs_mount_ro", translate_mount},
		{"check_fs_free", translate_space},
		{"check_fs_used", translate_space},
		{"check_fs_ifree", translate_space},
		{"check_fs_iused", translate_space},
		{"check_hw_physmem", translate_memory},
		{"check_hw_cpuinfo", translate_cpus},
		{"check_hw_ib", translate_port},
		{"check_file_contents", translate_module_list},
		{"check_cmd_output", translate_module_list},
		{"check_file_test", translate_module_folder},
	};
	const char *name = argument(check, 0);

	errno = 0;
	for (size_t i = 0; i < COUNT(known); i++)
		if (text_equal(name, known[i].name))
			return known[i].translate(check, err);
	if (text_equal(name, "check_hw_mem"))
		return error_set(err, "it counts swap as memory; use check_hw_physmem");
	if (text_equal(name, "export") || strchr(name, '='))
		return error_set(err, "it is a setting of NHC, which the other lines may need");
	return refuse(err);
}
