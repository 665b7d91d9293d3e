/*
 * A spec's host list has ranges, '*' and '?', and nothing else. So each set of characters and each
 * choice in a pattern is multiplied out: /^s(has|gpu)0[12]/ becomes four globs, such as shas01*.
 * The three kinds of pattern are those of mcheck() in NHC's scripts/common.nhc.
 */
#include "nhc/hosts.h"

#include <ctype.h>
#include <string.h>

#include "base/hostlist.h"
#include "base/text.h"

enum { MOST_PATTERNS = 1024, MOST_HOSTS = 131072 };

struct scan {
	const char *at;
	bool is_regex;
	struct error *err;
};

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '-' || c == '_' || c == '.';
}

static int refuse(struct scan *scan)
{
	return error_set(scan->err, "a host list cannot express '%.20s' in its host pattern",
			 *scan->at ? scan->at : "the end");
}

static int add(struct scan *scan, struct strlist *globs, const char *head, const char *tail)
{
	char glob[HOSTLIST_NAME_MAX + 1];

	if (text_ends(head, "*") && tail[0] == '*')
		tail++;
	if (!TEXT_FORMAT(glob, "%s%s", head, tail) || globs->count == MOST_PATTERNS)
		return error_set(scan->err,
				 "its host pattern needs over %d names, or one over %d bytes",
				 MOST_PATTERNS, HOSTLIST_NAME_MAX);
	return strlist_add(globs, glob) < 0 ? error_no_memory(scan->err) : 0;
}

/* Replaces `globs` by each of them followed by each of `tails`. */
static int multiply(struct scan *scan, struct strlist *globs, const struct strlist *tails)
{
	struct strlist product = {0};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < globs->count * tails->count; i++)
		rc = add(scan, &product, globs->items[i / tails->count],
			 tails->items[i % tails->count]);
	strlist_free(globs);
	*globs = product;
	return rc;
}

/* A set such as [1-5a], after its opening bracket. */
static int read_set(struct scan *scan, struct strlist *choices)
{
	do {
		char first = scan->at[0], last = first;
		bool is_range = first && scan->at[1] == '-' && scan->at[2] != ']';

		if (is_range)
			last = scan->at[2];
		for (char c = first;; c++) {
			if (c > last || !is_name_char(c))
				return refuse(scan);
			if (add(scan, choices, "", (char[]){c, '\0'}) < 0)
				return -1;
			if (c == last)
				break;
		}
		scan->at += is_range ? 3 : 1;
	} while (*scan->at != ']');
	scan->at++;
	return 0;
}

/* A choice of plain words such as (has|gpu), after its opening parenthesis. */
static int read_words(struct scan *scan, struct strlist *choices)
{
	do {
		char word[HOSTLIST_NAME_MAX + 1] = "";

		while (is_name_char(*scan->at) && *scan->at != '.')
			if (!TEXT_APPEND(word, "%c", *scan->at++))
				return refuse(scan);
		if (*scan->at != '|' && *scan->at != ')')
			return refuse(scan);
		if (add(scan, choices, "", word) < 0)
			return -1;
	} while (*scan->at++ == '|');
	return 0;
}

/* One character, set or choice, as the globs that it can match. */
static int read_atom(struct scan *scan, struct strlist *choices)
{
	char c = *scan->at, text[2] = {c, '\0'};

	if (c == '[' || (scan->is_regex && c == '(')) {
		scan->at++;
		return c == '[' ? read_set(scan, choices) : read_words(scan, choices);
	}
	if (scan->is_regex && c == '.')
		text[0] = scan->at[1] == '*' ? *++scan->at : '?';
	else if (scan->is_regex && c == '\\' && (scan->at[1] == '.' || scan->at[1] == '-'))
		text[0] = *++scan->at;
	else if (!is_name_char(c) && (scan->is_regex || (c != '*' && c != '?')))
		return refuse(scan);
	scan->at++;
	return add(scan, choices, "", text);
}

static bool ends_branch(const char *at)
{
	return !*at || *at == '|';
}

/* A whole glob, or a regular expression up to its next '|'. Without anchors it matches anywhere. */
static int read_branch(struct scan *scan, struct strlist *all)
{
	struct strlist globs = {0};
	bool open_end = scan->is_regex, anchored = scan->is_regex && *scan->at == '^';
	int rc = add(scan, &globs, "", scan->is_regex && !anchored ? "*" : "");

	scan->at += anchored;
	while (rc == 0 && *scan->at && !(scan->is_regex && ends_branch(scan->at))) {
		struct strlist choices = {0};

		/* Before an open end, "one or more" matches wherever "one" does. */
		if (scan->is_regex && strchr("$+", *scan->at) && ends_branch(scan->at + 1))
			open_end = *scan->at++ == '+';
		else if ((rc = read_atom(scan, &choices)) == 0)
			rc = multiply(scan, &globs, &choices);
		strlist_free(&choices);
	}
	for (size_t i = 0; rc == 0 && i < globs.count; i++)
		rc = add(scan, all, globs.items[i], open_end ? "*" : "");
	strlist_free(&globs);
	return rc;
}

static int check_list(const char *hosts, struct error *err)
{
	struct strlist names = {0};
	int rc = hostlist_expand(hosts, MOST_HOSTS, &names, err);

	if (rc == 0 && !names.count)
		rc = error_set(err, "its host pattern is empty");
	strlist_free(&names);
	return rc;
}

int nhc_hosts(const char *pattern, struct buf *list, struct error *err)
{
	size_t len = strlen(pattern);
	bool is_range = len > 1 && pattern[0] == '{' && pattern[len - 1] == '}';
	struct scan scan = {pattern, len > 1 && pattern[0] == '/' && pattern[len - 1] == '/', err};
	struct strlist globs = {0};
	struct buf inner = {0};
	int rc = 0;

	if (is_range || scan.is_regex) {
		buf_add(&inner, pattern + 1, len - 2);
		scan.at = buf_text(&inner);
	}
	if (is_range)
		buf_puts(list, scan.at); /* pdsh's ranges are Slurm's */
	else
		while ((rc = read_branch(&scan, &globs)) == 0 && *scan.at++)
			;
	if (rc == 0 && strlist_has(&globs, "*"))
		buf_putc(list, '*');
	else if (rc == 0)
		hostlist_fold(&globs, list);
	if (inner.failed || list->failed)
		rc = error_no_memory(err);
	if (rc == 0)
		rc = check_list(buf_text(list), err);
	strlist_free(&globs);
	buf_free(&inner);
	return rc;
}
