#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static bool is_continuation(char c)
{
	return ((unsigned char)c & 0xc0) == 0x80;
}

static void drop_partial_character(char *text)
{
	size_t end = strlen(text), start = end;

	while (start > 0 && end - start < 3 && is_continuation(text[start - 1]))
		start--;
	if (start > 0 && (unsigned char)text[start - 1] >= 0xc0 &&
	    !text_char_length(text + start - 1))
		text[start - 1] = '\0';
}

bool text_copy(char *to, size_t size, const char *text)
{
	const char *from = text ? text : "";
	size_t len = strnlen(from, size);
	bool fits = len < size;

	if (!fits)
		len = size - 1;
	memmove(to, from, len);
	to[len] = '\0';
	if (!fits)
		drop_partial_character(to);
	return fits;
}

static bool format_into(char *to, size_t size, const char *format, va_list args)
{
	int len = vsnprintf(to, size, format, args);

	if (len >= 0 && (size_t)len < size)
		return true;
	drop_partial_character(to);
	return false;
}

bool text_format(char *to, size_t size, const char *format, ...)
{
	va_list args;
	bool fits;

	va_start(args, format);
	fits = format_into(to, size, format, args);
	va_end(args);
	return fits;
}

bool text_append(char *to, size_t size, const char *format, ...)
{
	size_t len = strlen(to);
	va_list args;
	bool fits;

	va_start(args, format);
	fits = format_into(to + len, size - len, format, args);
	va_end(args);
	return fits;
}

size_t text_char_length(const char *text)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	unsigned char lead = (unsigned char)text[0];
	size_t len = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	uint32_t code = lead & (0x7fU >> len);

	if (lead < 0x80)
		return lead != 0;
	if (lead < 0xc0 || lead > 0xf4)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if (!is_continuation(text[i]))
			return 0;
		code = code << 6 | ((unsigned char)text[i] & 0x3f);
	}
	if (code < smallest[len] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return len;
}

size_t text_unusual_space(const char *text)
{
	static const char *const spaces[] = {"\u00a0", "\u2007", "\u2009", "\u200b", "\u202f",
					     "\u2060", "\u3000", "\ufeff", NULL};

	for (const char *const *space = spaces; (unsigned char)*text >= 0x80 && *space; space++)
		if (text_starts(text, *space))
			return strlen(*space);
	return 0;
}

static bool is_control(const unsigned char *c)
{
	return c[0] < 0x20 || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
}

void text_clean(char *text)
{
	while (*text) {
		size_t len = (unsigned char)*text < 0x80 ? 1 : text_char_length(text);

		if (!len || is_control((unsigned char *)text))
			*text++ = '?';
		else
			text += len;
	}
}

char *text_trim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

void text_lower(char *text)
{
	for (; *text; text++)
		*text = (char)tolower((unsigned char)*text);
}

void text_append_camel(char *to, size_t size, const char *words)
{
	for (const char *at = words; *at && *at != ' '; at++)
		if (*at != '_')
			text_append(to, size, "%c",
				    at == words || at[-1] == '_' ? toupper((unsigned char)*at)
								 : *at);
}

bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
	size_t len = strlen(text), tail = strlen(suffix);

	return len >= tail && strcmp(text + len - tail, suffix) == 0;
}

static int compare_numbers(const char **a, const char **b)
{
	const char *x = *a + strspn(*a, "0"), *y = *b + strspn(*b, "0");
	size_t x_len = strspn(x, DIGITS), y_len = strspn(y, DIGITS);

	*a = x + x_len;
	*b = y + y_len;
	if (x_len != y_len)
		return x_len < y_len ? -1 : 1;
	return strncmp(x, y, x_len);
}

int text_compare_natural(const char *a, const char *b)
{
	const char *x = a, *y = b;

	while (*x || *y) {
		int order;

		if (isdigit((unsigned char)*x) && isdigit((unsigned char)*y))
			order = compare_numbers(&x, &y);
		else
			order = (unsigned char)*x++ - (unsigned char)*y++;
		if (order)
			return order;
	}
	return strcmp(a, b); /* n01 and n1 still differ */
}

bool text_glob(const char *pattern, const char *text)
{
	const char *after_star = NULL, *resume = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			resume = text;
		} else if (*pattern == '?' || *pattern == *text) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++resume;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "*")] == '\0';
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b)
{
	enum { LONGEST = 64 };
	size_t row[LONGEST + 1], a_len = strnlen(a, LONGEST), b_len = strnlen(b, LONGEST);

	for (size_t j = 0; j <= LONGEST; j++)
		row[j] = j;
	for (size_t i = 0; i < a_len; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_len; j++) {
			size_t replace = diagonal + (tolower((unsigned char)a[i]) != b[j]);

			diagonal = row[j + 1];
			row[j + 1] = smaller(replace, smaller(row[j], row[j + 1]) + 1);
		}
	}
	return row[b_len];
}

const char *text_nearest(const char *word, const char *const *known)
{
	const char *best = NULL;
	size_t best_distance = SIZE_MAX;

	for (; *known; known++) {
		size_t distance = edit_distance(word, *known);

		if (distance < best_distance) {
			best = *known;
			best_distance = distance;
		}
	}
	return best;
}

struct text_hint text_suggest(const char *word, const char *const *known, const char *prefix)
{
	const char *nearest = text_nearest(word, known);
	struct text_hint hint = {""};

	if (nearest && 2 * edit_distance(word, nearest) <= strlen(nearest))
		TEXT_FORMAT(hint.text, "; did you mean '%s%s'?", prefix, nearest);
	return hint;
}
