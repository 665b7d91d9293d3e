#include "ticket/subject.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/snapshot.h"
#include "ticket/members.h"
#include "ticket/parts.h"

static bool is_named(const json_t *part, const char *key, const char *subject)
{
	return subject[0] && strcasecmp(json_get_text(part, key), subject) == 0;
}

static const char *past(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* lspci writes 4c:00.0, nvidia-smi 00000000:4C:00.0, and an Xid's line PCI:0000:4c:00. */
static bool is_at_address(const json_t *part, const char *subject)
{
	const char *text = past(subject, "PCI:"), *colon = strchr(text, ':');
	char address[SUBJECT_SIZE];

	if (!colon)
		return false;
	if (colon - text == 8)
		text = past(text, "0000");
	TEXT_FORMAT(address, "%s%s%s", strchr(colon + 1, ':') ? "" : "0000:", text,
		    strchr(text, '.') ? "" : ".0");
	return is_named(part, "slot", address);
}

/* 3, gpu3 or "GPU 3". */
static bool has_index(const json_t *part, const char *subject)
{
	double index = json_get_real(part, "index", UNKNOWN);
	char text[32];

	TEXT_FORMAT(text, "%.0f", index);
	return index >= 0 && text_equal(text, past(past(subject, "gpu"), " "));
}

static bool has_uuid(const json_t *part, const char *subject)
{
	return member_is_known(part, "uuid") &&
	       strcasecmp(past(json_get_text(part, "uuid"), "GPU-"), past(subject, "GPU-")) == 0;
}

enum naming subject_names(const char *subject, const json_t *part)
{
	if (is_named(part, "serial", subject) || has_uuid(part, subject))
		return NAMES_PART;
	if (is_named(part, "subject", subject) || is_named(part, "netdev", subject) ||
	    member_lists(part, "namespaces", past(subject, "/dev/")) || has_index(part, subject) ||
	    (part_is(part, "disk") && is_named(part, "subject", past(subject, "/dev/"))) ||
	    (!part_is(part, "cable") && is_at_address(part, subject)))
		return NAMES_PLACE;
	return NAMES_NOTHING;
}

int subject_refuse(const char *subject, const json_t *parts, struct error *err)
{
	const char **names = calloc(2 * json_array_size(parts) + 1, sizeof *names);
	const json_t *part;
	size_t count = 0;

	if (!names)
		return error_no_memory(err);
	FOR_EACH_ITEM (parts, part) {
		names[count++] = json_get_text(part, "subject");
		if (member_is_known(part, "serial"))
			names[count++] = json_get_text(part, "serial");
	}
	error_set(
		err,
		"no part that this node is known to have had is called '%.96s'; expected a port, "
		"an adapter, a PCI address, a GPU's index or UUID, a disk, a DIMM with errors, or "
		"a serial number%s",
		subject, strlen(subject) > 4 ? text_suggest(subject, names, "").text : "");
	text_clean(err->text);
	free(names);
	return -1;
}
