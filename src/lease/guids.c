#include "lease/guids.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "lease/lease.h"

#define SEPARATORS " \t\r,;"
#define GUID_DIGITS 16

struct parser {
	struct guid_map *map;
	const char *file;
	unsigned line;
	const char *node; /* of the last line that named one */
};

/* 0x0002c90300001231, or the kernel's 0002:c903:0000:1231. Gives 0 for anything else. */
static uint64_t parse_guid(const char *word, size_t *count)
{
	bool prefixed = word[0] == '0' && tolower((unsigned char)word[1]) == 'x';
	char digits[GUID_DIGITS + 1] = "";

	*count = 0;
	for (const char *at = prefixed ? word + 2 : word; *at; at++) {
		if (*at == ':')
			continue;
		if (!isxdigit((unsigned char)*at) || *count == GUID_DIGITS)
			return 0;
		digits[(*count)++] = *at;
	}
	return prefixed || *count == GUID_DIGITS ? strtoull(digits, NULL, 16) : 0;
}

static int add(struct guid_map *map, const char *node, uint64_t guid, struct error *err)
{
	struct guid_entry *entry = ARRAY_PUSH(map->entries, map->count);

	if (!entry || !(entry->node = strdup(node)))
		return error_no_memory(err);
	entry->guid = guid;
	return 0;
}

static void warning(struct parser *parser, const char *word, const char *problem)
{
	if (!parser->map->warning.text[0])
		error_set(&parser->map->warning, "%s:%u: '%.40s' %s", parser->file, parser->line,
			  word, problem);
}

static int add_guid(struct parser *parser, const char *word, struct error *err)
{
	size_t digits;
	uint64_t guid = parse_guid(word, &digits);

	if (!guid)
		return error_set(
			err, "expected a port GUID such as 0x0002c90300001231, not '%.40s'", word);
	if (digits < GUID_DIGITS)
		warning(parser, word,
			"has fewer than a GUID's 16 digits; if it was cut short, that port gets no "
			"key. Run 'ripstop lease guids' on its node again");
	return parser->node ? add(parser->map, parser->node, guid, err) : 0;
}

/* Hexadecimal digits alone could be a node's name. */
static bool is_guid(const char *word)
{
	size_t digits;

	return parse_guid(word, &digits) && strpbrk(word, "xX:") && !text_ends(word, ":");
}

/* The word is certainly a name if a GUID with 0x or colons follows in the `rest` of the line. */
static bool may_be_guid(const char *word, const char *rest)
{
	size_t digits;

	return (parse_guid(word, &digits) || !strncasecmp(word, "0x", 2)) &&
	       !(rest && strpbrk(rest, "xX:"));
}

/* Starts a node's line, as in "gpu1", "gpu1:" and "gpu1:0x0002c90300001231". */
static int add_node(struct parser *parser, char *word, struct error *err)
{
	parser->node = strsep(&word, ":");
	if (add(parser->map, parser->node, 0, err) < 0)
		return -1;
	return word && *word ? add_guid(parser, word, err) : 0;
}

static int parse_line(struct parser *parser, char *line, struct error *err)
{
	char *rest, *word;
	int rc;

	line[strcspn(line, "#")] = '\0';
	for (char *at = line; *at; at++)
		memset(at, ' ', text_unusual_space(at));
	if (!(word = strtok_r(line, SEPARATORS, &rest)))
		return 0;
	if (is_guid(word))
		warning(parser, word,
			parser->node
				? "starts a line, and is taken as a port of the node above; put "
				  "its node's name before it"
				: "belongs to no node; put its node's name before it");
	else if (may_be_guid(word, rest))
		warning(parser, word,
			"looks like a GUID, but starts a line and is taken as a node's name; put its "
			"node's name before it");
	rc = is_guid(word) ? add_guid(parser, word, err) : add_node(parser, word, err);
	while (rc == 0 && (word = strtok_r(NULL, SEPARATORS, &rest)))
		rc = add_guid(parser, word, err);
	return rc;
}

static int by_guid(const void *left, const void *right)
{
	const struct guid_entry *a = left, *b = right;

	return (a->guid > b->guid) - (a->guid < b->guid);
}

static int by_node(const void *left, const void *right)
{
	const struct guid_entry *a = left, *b = right;
	int order = strcmp(a->node, b->node);

	return order ? order : by_guid(a, b);
}

/* A card that has moved would otherwise join the partitions of its old node's jobs. */
static int check_unique(struct guid_map *map, const char *file, struct error *err)
{
	ARRAY_SORT(map->entries, map->count, by_guid);
	for (size_t i = 1; i < map->count; i++) {
		const struct guid_entry *a = &map->entries[i - 1], *b = a + 1;

		if (a->guid && a->guid == b->guid && !text_equal(a->node, b->node))
			return error_set(err,
					 "%s: the port 0x%016" PRIx64
					 " is listed for both %s and %s; "
					 "run 'ripstop lease guids' on them again",
					 file, a->guid, a->node, b->node);
	}
	return 0;
}

int guids_parse(const char *text, const char *file, struct guid_map *map, struct error *err)
{
	char *copy = strdup(text_starts(text, "\xef\xbb\xbf") ? text + 3 : text), *rest = copy;
	int rc = copy ? 0 : error_no_memory(err);
	struct parser parser = {map, file};

	for (parser.line = 1; rc == 0 && rest; parser.line++)
		if ((rc = parse_line(&parser, strsep(&rest, "\n"), err)) < 0)
			error_prefix(err, "%s:%u", file, parser.line);
	free(copy);
	if (rc < 0 || check_unique(map, file, err) < 0)
		return -1;
	ARRAY_SORT(map->entries, map->count, by_node);
	return 0;
}

void guids_free(struct guid_map *map)
{
	for (size_t i = 0; i < map->count; i++)
		free(map->entries[i].node);
	free(map->entries);
	*map = (struct guid_map){0};
}

/* The index of the node's first entry, if it has any. */
static size_t seek(const struct guid_map *map, const char *node)
{
	size_t low = 0, high = map->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(map->entries[middle].node, node) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int add_ports(const struct guid_map *map, const char *node, struct port_list *ports)
{
	size_t first = seek(map, node), at = first;

	for (uint64_t last = 0; at < map->count && text_equal(map->entries[at].node, node); at++) {
		if (map->entries[at].guid == last)
			continue;
		if (!ARRAY_PUSH(ports->guids, ports->count))
			return -1;
		last = ports->guids[ports->count - 1] = map->entries[at].guid;
	}
	return at == first ? strlist_add(&ports->unlisted, node) : 0;
}

int guids_find(const struct guid_map *map, const char *nodes, struct port_list *ports,
	       struct error *err)
{
	struct strlist names = {0};
	int rc = nodes ? hostlist_expand(nodes, LEASE_MAX_NODES, &names, err) : 0;

	*ports = (struct port_list){0};
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (add_ports(map, names.items[i], ports) < 0)
			rc = error_no_memory(err);
	strlist_free(&names);
	return rc;
}

void port_list_free(struct port_list *ports)
{
	free(ports->guids);
	strlist_free(&ports->unlisted);
	*ports = (struct port_list){0};
}
