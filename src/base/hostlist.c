#include "base/hostlist.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define SEPARATORS ", \t\r\n"
enum { MOST_DIGITS = 9 };

struct range {
	unsigned long first, last;
	int width;
};

/* Reads "7" or "001-512", and returns the ',' or ']' after it; NULL if it is malformed. */
static const char *scan_range(const char *at, struct range *range)
{
	size_t len;

	at += strspn(at, " ");
	len = strspn(at, DIGITS);
	if (!len || len > MOST_DIGITS)
		return NULL;
	range->width = (int)len;
	range->first = range->last = strtoul(at, NULL, 10);
	at += len;
	if (*at == '-') {
		len = strspn(++at, DIGITS);
		if (!len || len > MOST_DIGITS)
			return NULL;
		range->last = strtoul(at, NULL, 10);
		at += len;
	}
	at += strspn(at, " ");
	return range->first <= range->last && (*at == ',' || *at == ']') ? at : NULL;
}

static bool opens_ranges(const char *at)
{
	return *at == '[' && at[strcspn(at, ":]")] != ':';
}

/* Returns the end of the name at `at` and how many names it stands for; NULL if malformed. */
static const char *measure(const char *at, double *count)
{
	bool in_address = false;

	for (*count = 1; *at && !strchr(SEPARATORS, *at); at++) {
		double choices = 0;
		struct range range;

		if (!opens_ranges(at)) {
			if (*at == ']' && !in_address)
				return NULL;
			in_address = *at == '[' || (in_address && *at != ']');
			continue;
		}
		do {
			if (!(at = scan_range(at + 1, &range)))
				return NULL;
			choices += (double)(range.last - range.first + 1);
		} while (*at == ',');
		*count *= choices;
	}
	return in_address ? NULL : at;
}

/* Each level adds a digit to `name`, which bounds the recursion. */
static int expand(const char *at, const char *end, char *name, size_t len, struct strlist *names)
{
	const char *rest;
	struct range range;

	for (; at < end && !opens_ranges(at) && len < HOSTLIST_NAME_MAX; at++)
		name[len++] = *at;
	name[len] = '\0';
	if (at == end)
		return strlist_add(names, name);
	errno = ENAMETOOLONG;
	if (!opens_ranges(at))
		return -1;
	rest = strchr(at, ']') + 1;
	while (*at != ']' && (at = scan_range(at + 1, &range))) {
		for (unsigned long n = range.first; n <= range.last; n++) {
			errno = ENAMETOOLONG;
			if (!text_format(name + len, HOSTLIST_NAME_MAX + 1 - len, "%0*lu",
					 range.width, n) ||
			    expand(rest, end, name, strlen(name), names) < 0)
				return -1;
		}
	}
	return 0;
}

static int check(const char *list, size_t limit, size_t already, struct error *err)
{
	double total = (double)already, count;

	for (const char *at = list; *(at += strspn(at, SEPARATORS));) {
		const char *end = measure(at, &count);

		if (!end)
			return error_set(err,
					 "expected rising ranges in brackets, such as [1-4,7], "
					 "saw '%.80s'",
					 at);
		total += count;
		if (total > (double)limit)
			return error_set(err, "'%.80s' expands past the limit of %zu names", list,
					 limit);
		at = end;
	}
	return 0;
}

int hostlist_expand(const char *list, size_t limit, struct strlist *names, struct error *err)
{
	char name[HOSTLIST_NAME_MAX + 1];
	double count;

	if (check(list, limit, names->count, err) < 0)
		return -1;
	for (const char *at = list; *(at += strspn(at, SEPARATORS));) {
		const char *end = measure(at, &count);

		if (expand(at, end, name, 0, names) < 0) {
			if (errno != ENAMETOOLONG)
				return error_no_memory(err);
			return error_set(err, "'%.80s' is longer than the limit of %d characters",
					 at, HOSTLIST_NAME_MAX);
		}
		at = end;
	}
	return 0;
}

/* The length of a name without the number that ends it. */
static size_t stem_length(const char *name)
{
	size_t len = strlen(name), stem = len;

	while (stem && isdigit((unsigned char)name[stem - 1]))
		stem--;
	return len - stem > MOST_DIGITS ? len : stem;
}

static bool same_stem(const char *a, const char *b)
{
	size_t stem = stem_length(a);

	return a[stem] && stem == stem_length(b) && b[stem] && strncmp(a, b, stem) == 0;
}

/* Whether `number` is what the range that starts at `first` prints `step` places later. */
static bool continues(const char *first, size_t step, const char *number)
{
	char expected[32];

	TEXT_FORMAT(expected, "%0*lu", (int)strlen(first), strtoul(first, NULL, 10) + step);
	return text_equal(expected, number);
}

static void fold_run(char *const *names, size_t count, struct buf *out)
{
	size_t stem = stem_length(names[0]);

	buf_add(out, names[0], stem);
	for (size_t first = 0, next; first < count; first = next) {
		next = first + 1;
		while (next < count &&
		       continues(names[first] + stem, next - first, names[next] + stem))
			next++;
		buf_printf(out, "%c%s", first ? ',' : '[', names[first] + stem);
		if (next - first > 1)
			buf_printf(out, "-%s", names[next - 1] + stem);
	}
	buf_putc(out, ']');
}

void hostlist_fold(struct strlist *names, struct buf *out)
{
	strlist_sort(names);
	for (size_t first = 0, next; first < names->count; first = next) {
		next = first + 1;
		while (next < names->count && same_stem(names->items[first], names->items[next]))
			next++;
		if (first)
			buf_putc(out, ',');
		if (next - first > 1)
			fold_run(names->items + first, next - first, out);
		else
			buf_puts(out, names->items[first]);
	}
}

bool host_is_loopback(const char *host)
{
	uint8_t address[4];

	return !strcasecmp(host, "localhost") || text_equal(host, "[::1]") ||
	       (inet_pton(AF_INET, host, address) == 1 && address[0] == 127);
}
