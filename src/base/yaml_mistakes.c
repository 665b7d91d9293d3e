#include "base/yaml_mistakes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define QUOTE_IT "put quotes around the value"
#define NO_BREAK_SPACE "a no-break space or a similar invisible character"
#define RETYPE_IT "replace it with an ordinary space"
/* Programs that write YAML fold only lines that are longer than this. */
enum { SHORT_VALUE = 60 };

static bool has_unusual_space(const char *text)
{
	while (*text && !text_unusual_space(text))
		text++;
	return *text;
}

/* Spaces before a key stay, since they may have been meant as its indentation. */
static void trim_unusual_spaces(char *text, bool is_key)
{
	const char *start = NULL, *end = NULL;

	for (const char *at = text; *at;) {
		size_t space = *at == ' ' ? 1 : text_unusual_space(at);

		if (!space && !start)
			start = is_key ? text : at;
		at += space ? space : 1;
		if (!space)
			end = at;
	}
	if (!start)
		return;
	memmove(text, start, (size_t)(end - start));
	text[end - start] = '\0';
}

static void review_plain(struct yaml *node, const yaml_event_t *event, bool is_key)
{
	trim_unusual_spaces(node->text, is_key);
	if (has_unusual_space(node->text))
		yaml_warn(node, "the line holds " NO_BREAK_SPACE "; " RETYPE_IT);
	else if (text_starts(node->text, "\u201c") || text_starts(node->text, "\u2018") ||
		 text_starts(node->text, "\u201e"))
		yaml_warn(node, "curly quotes count as part of the text; use straight ones");
	else if (event->end_mark.line > event->start_mark.line && strchr(node->text, ' ') &&
		 strlen(node->text) < SHORT_VALUE)
		yaml_warn(node,
			  "the value runs on to line %zu; correct that line's indentation, or "
			  "start each item of a list with '- '",
			  event->end_mark.line + 1);
}

static void review_block(const struct yaml *node, char sign)
{
	const char *newline = strchr(node->text, '\n');

	if (!node->text[0])
		yaml_warn(node,
			  "YAML takes '%c' for the start of a block, which is empty; " QUOTE_IT,
			  sign);
	else if (newline && !newline[1])
		yaml_warn(node, "after '%c' the value ends in a line break; write '%c-' to drop it",
			  sign, sign);
}

/* "!= 28.41.1000" is a rule for versions. Without its tag it would mean the opposite. */
static bool excludes_version(const struct yaml *node, const char *tag)
{
	const char *version = text_equal(tag, "!=") ? node->text : tag + strlen("!=");

	return node->text && text_starts(tag, "!=") && isdigit((unsigned char)version[0]) &&
	       strchr(version, '.');
}

static int review_tag(struct yaml *node, const char *tag)
{
	char *typed;

	if (!tag || text_starts(tag, "tag:yaml.org,2002:"))
		return 0;
	if (!excludes_version(node, tag)) {
		yaml_warn(node, "YAML takes '%.40s' for a tag, and leaves it out; " QUOTE_IT, tag);
		return 0;
	}
	if (asprintf(&typed, "%s%s%s", tag, node->text[0] ? " " : "", node->text) < 0)
		return -1;
	free(node->text);
	node->text = typed;
	node->type = YAML_SCALAR;
	yaml_warn(node, "this is read as \"%.80s\", but '!' starts a tag in YAML; " QUOTE_IT,
		  typed);
	return 0;
}

static void review_anchor(const struct yaml *node, const char *anchor, const char *source,
			  size_t len)
{
	char alias[64];

	if (!anchor)
		return;
	TEXT_FORMAT(alias, "*%s", anchor);
	if (!memmem(source, len, alias, strlen(alias)))
		yaml_warn(node, "YAML takes '&%s' for an anchor, and leaves it out; " QUOTE_IT,
			  alias + 1);
}

int yaml_review(struct yaml *node, const yaml_event_t *event, bool is_key, const char *source,
		size_t len)
{
	yaml_scalar_style_t style;

	if (event->type == YAML_SEQUENCE_START_EVENT)
		return review_tag(node, (const char *)event->data.sequence_start.tag);
	if (event->type == YAML_MAPPING_START_EVENT)
		return review_tag(node, (const char *)event->data.mapping_start.tag);
	style = event->data.scalar.style;
	if (style == YAML_PLAIN_SCALAR_STYLE)
		review_plain(node, event, is_key);
	else if (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE)
		review_block(node, style == YAML_LITERAL_SCALAR_STYLE ? '|' : '>');
	review_anchor(node, (const char *)event->data.scalar.anchor, source, len);
	return review_tag(node, (const char *)event->data.scalar.tag);
}

/* Copies a line, counted from 0, without its comment. */
static void copy_line(const char *source, size_t len, size_t number, char *line, size_t size)
{
	size_t at = 0, copied = 0;

	for (; at < len && number; at++)
		number -= source[at] == '\n';
	while (at < len && copied + 1 < size && source[at] != '\n' &&
	       !(source[at] == '#' && (!copied || isspace((unsigned char)line[copied - 1]))))
		line[copied++] = source[at++];
	line[copied] = '\0';
}

static bool blame_white_space(const char *source, size_t len, size_t number, struct error *err)
{
	char line[1024] = "";
	const char *text;

	copy_line(source, len, number, line, sizeof line);
	text = line + (!number && text_starts(line, "\ufeff") ? strlen("\ufeff") : 0);
	if (text[strspn(text, " -")] == '\t')
		TEXT_APPEND(err->text, "; line %zu is indented with a tab, and YAML needs spaces",
			    number + 1);
	else if (has_unusual_space(text))
		TEXT_APPEND(err->text, "; line %zu holds " NO_BREAK_SPACE ", so " RETYPE_IT,
			    number + 1);
	else
		return false;
	return true;
}

void yaml_append_cause(const yaml_parser_t *parser, const char *source, size_t len,
		       struct error *err)
{
	/* A row applies if libyaml's problem or context contains its words. */
	static const char *const causes[][2] = {
		{"flow", "put quotes around a value that holds brackets"},
		{"block scalar", "put quotes around a value that starts with '>' or '|'"},
		{"an alias", "put quotes around a value that starts with '*'"},
		{"an anchor", "put quotes around a value that starts with '&'"},
		{" tag", "put quotes around a value that starts with '!'"},
		{"cannot start any token",
		 "put quotes around a value that starts with '@', '%' or '`'"},
		{"mapping values",
		 "check the indentation, and put quotes around a value that holds ': '"},
		{"expected ':'", "write a colon and a space after each key"},
		{"escape", "use single quotes around a value that holds a backslash"},
	};
	size_t line = parser->problem_mark.line;
	const char *context = parser->context ? parser->context : "";

	/* The parser often reports the line after the mistake. */
	if (blame_white_space(source, len, line, err) ||
	    (line && blame_white_space(source, len, line - 1, err)) ||
	    (parser->context && blame_white_space(source, len, parser->context_mark.line, err)))
		return;
	for (size_t i = 0; i < COUNT(causes); i++) {
		if (strstr(parser->problem, causes[i][0]) || strstr(context, causes[i][0])) {
			TEXT_APPEND(err->text, "; %s", causes[i][1]);
			return;
		}
	}
}
