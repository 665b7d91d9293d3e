#include "model/clears.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* A subject may be a mount point or a DIMM's label, with characters that a shell would act on. */
static void add_argument(struct clears_text *out, const char *word)
{
	const char *at = word;

	while (isalnum((unsigned char)*at) || (*at && strchr("._-:/@", *at)))
		at++;
	TEXT_APPEND(out->text, " %s%s", word[0] == '-' ? "-- " : "", *at ? "'" : "");
	for (const char *c = word; *c; c++)
		TEXT_APPEND(out->text, *c == '\'' ? "'\\'%c" : "%c", *c);
	TEXT_APPEND(out->text, "%s", *at ? "'" : "");
}

struct clears_text finding_clears(const struct finding *finding)
{
	static const char clear[] = "ripstop clear", report[] = "ripstop report --ok";
	const char *command = strstr(finding->clears, clear), *rest;
	struct clears_text out;

	if (!command) {
		TEXT_SET(out.text, finding->clears);
		if (text_ends(out.text, report))
			add_argument(&out, finding->subject);
		return out;
	}
	rest = command + strlen(clear);
	TEXT_FORMAT(out.text, "%.*s %s", (int)(rest - finding->clears), finding->clears,
		    finding->code->name);
	add_argument(&out, finding->subject);
	TEXT_APPEND(out.text, "%s", rest);
	return out;
}
