/* A list of globs of which one must match a name, in any letter case: boards and GPU models. */
#include <string.h>

#include "spec/internal.h"

bool spec_globs_allow(const struct strlist *globs, const char *name)
{
	for (size_t i = 0; i < globs->count; i++)
		if (glob_any_case(globs->items[i], name))
			return true;
	return !globs->count;
}

/* A comma suggests a list without brackets. A pasted name can contain an invisible character. */
static bool is_glob(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at < ' ' || *at > '~' || *at == ',')
			return false;
	return text[0] && strlen(text) < NAME_SIZE;
}

bool spec_is_exact_name(const char *text)
{
	return is_glob(text) && !strpbrk(text, "*?\"\\");
}

int spec_parse_globs(const struct yaml *node, const char *noun, const char *example,
		     struct strlist *globs, struct error *err)
{
	struct strlist typed = {0};
	int rc;

	if (yaml_count(node) > MOST_ENTRIES)
		return yaml_error(node, err, "more %ss than the limit of %d", noun, MOST_ENTRIES);
	rc = yaml_strings(node, &typed, err);
	if (rc == 0 && node && !typed.count)
		rc = yaml_error(node, err, "names no %s; leave the key out to allow any", noun);
	for (size_t i = 0; rc == 0 && i < typed.count; i++) {
		const char *glob = text_trim(typed.items[i]);

		if (!is_glob(glob))
			rc = yaml_error(node, err,
					"expected %s, or a list of those in brackets, saw '%.80s'",
					example, glob);
		else if (strlist_add(globs, glob) < 0)
			rc = error_no_memory(err);
	}
	strlist_free(&typed);
	return rc;
}

uint64_t spec_digest_globs(uint64_t hash, const struct strlist *globs)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < globs->count; i++) {
		char glob[NAME_SIZE];

		TEXT_SET(glob, globs->items[i]);
		text_lower(glob);
		sum += hash64_integer(spec_digest_text(HASH64_START, glob), 0);
	}
	return hash64_integer(hash, sum);
}
