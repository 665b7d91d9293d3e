#include "enforce/cause.h"

#include <string.h>

#include "base/text.h"
#include "model/finding.h"

/*
 * If `text` starts with `word`, followed by its end or one of `ends`, returns the rest; else NULL.
 */
static const char *after(const char *text, const char *word, const char *ends)
{
	size_t len = strlen(word);

	return len && text_starts(text, word) && strchr(ends, text[len]) ? text + len : NULL;
}

bool cause_is(const char *cause, enum code_flag flag)
{
	char name[NAME_SIZE];
	const struct code *code;

	TEXT_FORMAT(name, "%.*s", (int)strcspn(cause, " "), cause);
	code = code_find(name);
	return code && code->flags & flag;
}

bool cause_matches(const char *cause, const char *aliases, const char *code, const char *subject)
{
	const char *rest = after(cause, code, " "), *port;

	if (!rest || !subject)
		return rest != NULL;
	rest += *rest == ' ';
	if (after(rest, subject, " "))
		return true;
	port = after(rest, subject, ":");
	if (port && strchr(" ", port[1 + strspn(port + 1, DIGITS)]))
		return true;
	for (const char *at = aliases; *at; at += strcspn(at, " "), at += *at == ' ')
		if (after(at, subject, " "))
			return true;
	return false;
}
