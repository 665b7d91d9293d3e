#include "policy/names.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Longer than any name that Slurm or Kubernetes allows. */
struct name {
	char text[256];
};

static size_t separator_length(const char *at)
{
	return *at == ',' || isspace((unsigned char)*at) ? 1 : text_unusual_space(at);
}

/* Copies the next name and moves `at` past it. Returns false at the end. */
static bool next_name(const char **at, struct name *name)
{
	size_t len;

	while ((len = separator_length(*at)))
		*at += len;
	while ((*at)[len] && !separator_length(*at + len))
		len++;
	TEXT_FORMAT(name->text, "%.*s", (int)len, *at);
	*at += len;
	return len;
}

static bool is_plausible(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("*?_-.+/@", *at))
			return false;
	return name[0] != '-';
}

static void warn_of_odd_name(const struct yaml *names, const char *at)
{
	struct name name;

	while (!names->warnings.count && next_name(&at, &name))
		if (!is_plausible(name.text))
			yaml_warn(names,
				  "'%.80s' is an unlikely name, so the rule may fit no job; write "
				  "names between commas, with * and ? as the only globs",
				  name.text);
}

int names_check(const struct yaml *names, struct error *err)
{
	struct strlist texts = {0};
	int rc = yaml_strings(names, &texts, err);

	for (size_t i = 0; rc == 0 && i < texts.count; i++)
		warn_of_odd_name(names, texts.items[i]);
	strlist_free(&texts);
	return rc;
}

bool names_allow(const struct yaml *names, const char *name)
{
	for (size_t i = 0; name && i < yaml_count(names); i++) {
		const char *at = yaml_item(names, i)->text;
		struct name glob;

		/* Try the whole text first, because a label's value may be empty. */
		if (text_glob(at, name))
			return true;
		while (next_name(&at, &glob))
			if (text_glob(glob.text, name))
				return true;
	}
	return !names;
}
