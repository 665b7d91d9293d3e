#include "source/host/mountinfo.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "source/host/mount_name.h"

enum { MOST_LISTED = 128 };
enum { FIELD_ID, FIELD_PARENT, FIELD_DEVICE, FIELD_ROOT, FIELD_POINT, FIELD_OPTIONS, FIELD_COUNT };

/* What is mounted here belongs to the system, or to one container, job or login. */
static const char *const private_places[] = {
	"/boot",	  "/boot/*",	"/efi",	       "/dev/*", "/etc/*", "/media/*",
	"/proc/*",	  "/run/*",	"/snap/*",     "/sys/*", "/tmp/*", "/var/lib/*/*",
	"/var/spool/*/*", "/var/tmp/*", "*/kubelet/*", "*/.*",
};

/* Returns the text after a number that is followed by `end`, or NULL. */
static const char *parse_number(const char *text, char end, unsigned *number)
{
	size_t digits = strspn(text, DIGITS);
	unsigned long value = strtoul(text, NULL, 10);

	*number = (unsigned)value;
	return digits && text[digits] == end && value <= INT_MAX ? text + digits + 1 : NULL;
}

static bool parse_numbers(char *const *fields, struct mount *mount)
{
	const char *minor = parse_number(fields[FIELD_DEVICE], ':', &mount->major);
	unsigned id;

	if (!minor || !parse_number(minor, '\0', &mount->minor) ||
	    !parse_number(fields[FIELD_ID], '\0', &id))
		return false;
	mount->id = (int)id;
	return true;
}

/* The kernel writes "ro" or "rw" first. */
static bool says_read_only(const char *options)
{
	return text_equal(options, "ro") || text_starts(options, "ro,");
}

static void copy_field(char *to, size_t size, char *field)
{
	mount_unescape(field);
	text_clean(field);
	text_copy(to, size, field);
}

bool mountinfo_parse(char *line, struct mount *mount)
{
	char *fields[FIELD_COUNT], *tag, *type, *source;

	line[strcspn(line, "\n")] = '\0';
	for (int i = 0; i < FIELD_COUNT; i++)
		fields[i] = strsep(&line, " ");
	do
		tag = strsep(&line, " ");
	while (tag && !text_equal(tag, "-"));
	type = strsep(&line, " ");
	source = strsep(&line, " ");
	*mount = (struct mount){0};
	if (!line || !type[0] || fields[FIELD_POINT][0] != '/' || !parse_numbers(fields, mount))
		return false;
	copy_field(mount->type, sizeof mount->type, type);
	copy_field(mount->source, sizeof mount->source, source);
	/* What is left of the line are the options of the file system, for all of its mounts. */
	mount->read_only = says_read_only(fields[FIELD_OPTIONS]) || says_read_only(line);
	mount->is_bind = !text_equal(fields[FIELD_ROOT], "/");
	mount->automounted = mount_is_trigger(mount);
	mount_unescape(fields[FIELD_POINT]);
	return mount_name_from_path(mount->name, fields[FIELD_POINT]);
}

static bool jobs_may_use(const struct mount *mount)
{
	if (!mount_is_on_disk(mount) && !mount_is_on_server(mount) && !mount_is_trigger(mount))
		return false;
	for (size_t i = 0; i < COUNT(private_places); i++)
		if (text_glob(private_places[i], mount->name))
			return false;
	return true;
}

/* The spec's own mounts, and the triggers that may mount them. */
static bool concerns_spec(const struct mounts_reading *reading, const struct mount *mount)
{
	for (size_t i = 0; i < reading->probe_count; i++)
		if (text_equal(reading->probes[i].name, mount->name) ||
		    (mount->automounted &&
		     mount_name_is_below(reading->probes[i].name, mount->name)))
			return true;
	return false;
}

int mountinfo_keep(struct mounts_reading *reading, const struct mount *mount, bool others)
{
	struct mount *place = (struct mount *)mounts_find(reading, mount->name);
	bool was_automounted = place && place->automounted;

	if (!place && !text_equal(mount->name, "/") && !concerns_spec(reading, mount)) {
		if (!others || !jobs_may_use(mount))
			return 0;
		if (reading->count >= MOST_LISTED) {
			reading->partial = true;
			return 0;
		}
	}
	if (!place && !(place = ARRAY_PUSH(reading->mounts, reading->count)))
		return -1;
	*place = *mount;
	place->automounted |= was_automounted;
	return 1;
}
