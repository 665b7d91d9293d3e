#include "fleet/targets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

/* 0 if the address does not start with a host. */
static size_t host_length(const char *address)
{
	size_t len;

	if (address[0] != '[')
		return strspn(address, HOST_CHARACTERS);
	len = strspn(address + 1, DIGITS "abcdefABCDEF:.");
	return len && address[len + 1] == ']' ? len + 2 : 0;
}

static bool is_address(const char *address)
{
	const char *rest = address + host_length(address);
	unsigned long port;

	if (rest == address || !rest[0])
		return rest != address;
	if (rest[0] != ':' || rest[1 + strspn(rest + 1, DIGITS)])
		return false;
	port = strtoul(rest + 1, NULL, 10);
	return port >= 1 && port <= UINT16_MAX;
}

int targets_add(struct targets *targets, const char *name, const char *address, struct error *err)
{
	size_t name_size = strlen(name) + 1;
	struct target *target;
	char *texts;

	if (!is_address(address ? address : name))
		return error_set(err, "expected HOST, HOST:PORT or [IPV6]:PORT, saw '%.80s'",
				 address ? address : name);
	if (targets->count == TARGETS_MAX)
		return error_set(err, "there are more nodes than the limit of %d", TARGETS_MAX);
	texts = malloc(name_size + (address ? strlen(address) + 1 : 0));
	if (!texts || !(target = ARRAY_PUSH(targets->items, targets->count))) {
		free(texts);
		return error_no_memory(err);
	}
	target->address = target->name = memcpy(texts, name, name_size);
	if (address)
		target->address = memcpy(texts + name_size, address, strlen(address) + 1);
	text_clean(target->name);
	return 0;
}

int targets_add_list(struct targets *targets, const char *hostlist, struct error *err)
{
	struct strlist names = {0};
	int rc = hostlist_expand(hostlist, TARGETS_MAX, &names, err);

	for (size_t i = 0; rc == 0 && i < names.count; i++)
		rc = targets_add(targets, names.items[i], NULL, err);
	strlist_free(&names);
	return rc;
}

/* An MPI host file has settings after each name, such as "gpu1 slots=8". */
static void cut_off_settings(char *line)
{
	static const char *const settings[] = {"slots", "max_slots", "max-slots", "cpu",  "count",
					       "ifhn",	"user",	     "username",  "port", NULL};
	char *sign = strchr(line, '='), *word = sign;

	if (!sign)
		return;
	while (word > line && isblank((unsigned char)word[-1]))
		word--;
	for (const char *const *setting = settings; *setting; setting++) {
		size_t len = strlen(*setting);

		if ((size_t)(word - line) > len && !strncasecmp(word - len, *setting, len) &&
		    isblank((unsigned char)*(word - len - 1)))
			*(word - len) = '\0';
	}
}

/* Replaces unusual spaces, and a byte-order mark, with ordinary spaces. */
static void blank_out_unusual_spaces(char *text)
{
	for (; *text; text++)
		memset(text, ' ', text_unusual_space(text));
}

int targets_add_lines(struct targets *targets, const char *text, size_t len, const char *file,
		      struct error *err)
{
	char *copy, *rest;
	int rc = 0;

	if (memchr(text, '\0', len))
		return error_set(err, "%s: expected UTF-8 text, saw a NUL byte", file);
	if (!(rest = copy = strndup(text, len)))
		return error_no_memory(err);
	for (unsigned number = 1; rc == 0 && rest; number++) {
		char *line = strsep(&rest, "\r\n");

		/*
		 * strsep has overwritten the line's end in the copy, so look for a CR in the
		 * original text.
		 */
		if (rest && *rest == '\n' && text[rest - copy - 1] == '\r')
			rest++;
		line[strcspn(line, "#")] = '\0';
		blank_out_unusual_spaces(line);
		cut_off_settings(line);
		if ((rc = targets_add_list(targets, line, err)) < 0)
			error_prefix(err, "%s:%u", file, number);
	}
	free(copy);
	return rc;
}

static int compare_names(const void *a, const void *b)
{
	return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

/* If two targets have the same name, the one with an address from a scheduler sorts first. */
static int compare_targets(const void *a, const void *b)
{
	const struct target *first = a, *second = b;
	int order = text_compare_natural(first->name, second->name);

	return order ? order : (first->address == first->name) - (second->address == second->name);
}

void targets_settle(struct targets *targets, const struct strlist *excluded)
{
	size_t kept = 0;

	ARRAY_SORT(targets->items, targets->count, compare_targets);
	for (size_t i = 0; i < targets->count; i++) {
		struct target target = targets->items[i];

		if ((kept && text_equal(targets->items[kept - 1].name, target.name)) ||
		    (excluded->count && bsearch(&target.name, excluded->items, excluded->count,
						sizeof(char *), compare_names)))
			free(target.name);
		else
			targets->items[kept++] = target;
	}
	targets->count = kept;
}

void targets_free(struct targets *targets)
{
	for (size_t i = 0; i < targets->count; i++)
		free(targets->items[i].name);
	free(targets->items);
	*targets = (struct targets){0};
}

bool target_has_port(const struct target *target)
{
	return target->address[host_length(target->address)] == ':';
}

bool target_is_loopback(const struct target *target)
{
	char host[HOSTLIST_NAME_MAX + 1];

	TEXT_FORMAT(host, "%.*s", (int)host_length(target->address), target->address);
	return host_is_loopback(host);
}
