/*
 * A rule is NAME=KEY,FLAG,... : PORT=MEMBERSHIP,... ; and only its ports may go on over more lines.
 *
 * In two cases OpenSM reads on past the end of a line, into what earlier lines left in its buffer:
 * after a ';' that nothing precedes on the line, and after an mgid without flags and its ';'. Such
 * a file is read or dropped by what lies there. So this reader keeps one buffer too, and ends each
 * word in it with a NUL as OpenSM does.
 */
#include "lease/partition_rules.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define BLANKS " \t\n" /* not the carriage return */

struct setting {
	const char *name, *value; /* the value is NULL without '=' */
};

static bool is_blank(const char *text)
{
	return !text[strspn(text, BLANKS)];
}

static const char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t len = strlen(text); len && strchr(BLANKS, text[len - 1]);)
		text[--len] = '\0';
	return text;
}

/* Takes NAME or NAME=VALUE off a list with commas, and leaves `*list` NULL after the last. */
static struct setting take_setting(char **list)
{
	char *value = strsep(list, ","), *name = strsep(&value, "=");

	return (struct setting){trim(name), value ? trim(value) : NULL};
}

/* Names the characters that are invisible in an editor. */
static int refuse(const char *expected, const char *seen, struct error *err)
{
	char shown[48];

	if (strchr(seen, '\r'))
		return error_set(err, "the line ends with a carriage return; save the file with "
				      "Unix line endings");
	if (strstr(seen, "\xef\xbb\xbf"))
		return error_set(err, "a byte-order mark; save the file without one");
	if (strstr(seen, "\xc2\xa0"))
		return error_set(err, "a no-break space; type an ordinary one");
	TEXT_FORMAT(shown, "%.*s", (int)strcspn(seen, "\n"), seen);
	text_clean(shown);
	return error_set(err, "expected %s, saw '%s'", expected, shown);
}

/* Leaves `*text` at the first port. */
static int read_header(struct rule_reader *reader, char **text, struct error *err)
{
	char *header = strsep(text, ":"), *end;
	struct setting first;
	const char *number;
	int64_t key = 0;

	if (!*text)
		return refuse("a rule's NAME=KEY, its flags and a ':' on one line", header, err);
	first = take_setting(&header);
	while (header)
		take_setting(&header); /* a flag that OpenSM does not know is only skipped */
	/* OpenSM takes a name that starts with a digit for the key. */
	number = !first.value && isdigit((unsigned char)*first.name) ? first.name : first.value;
	if (number) {
		key = (int64_t)(strtoull(number, &end, 0) & 0x7fff);
		if (end == number || *end)
			return refuse("a P_Key such as 0x0010", number, err);
	}
	reader->in_rule = true;
	reader->keyless += !key;
	return key && keyset_add(reader->keys, key, key) < 0 ? error_no_memory(err) : 0;
}

/* A keyword may be cut short, even to nothing. */
static bool is_port(const char *name)
{
	char *end;

	for (const char *const *word =
		     TEXTS("NONE", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF");
	     *word; word++)
		if (text_starts(*word, name))
			return true;
	return strtoull(name, &end, 0) && !*end;
}

/* A multicast group takes the rest of the list as its flags. Returns as read_ports does. */
static int read_group(const char *mgid, char *flags, bool ends_rule, struct error *err)
{
	struct in6_addr address;
	bool valid = mgid && inet_pton(AF_INET6, mgid, &address) == 1 && address.s6_addr[0] == 0xff;

	/* OpenSM skips a bad group, but then takes its flags for the start of the next rule. */
	if (!mgid || (!valid && flags && ends_rule))
		return refuse("mgid= and a multicast address", mgid ? mgid : "mgid", err);
	if (!flags)
		return valid;
	while (valid && flags)
		take_setting(&flags);
	return 0;
}

/* Returns 1 if OpenSM would read on past the end of the line, once the rule has ended. */
static int read_ports(char *list, bool ends_rule, struct error *err)
{
	while (list) {
		struct setting port = take_setting(&list);

		if (text_equal(port.name, "mgid"))
			return read_group(port.value, list, ends_rule, err);
		if (!is_port(port.name))
			return refuse("a port's GUID, ALL or SELF, or a ';' to end the rule above",
				      port.name, err);
	}
	return 0;
}

static int check_overrun(const char *rest, struct error *err)
{
	if (is_blank(rest) && is_blank(rest + strlen(rest) + 1))
		return 0;
	return error_set(err, "OpenSM misreads a ';' that stands alone or follows an mgid; put it "
			      "right behind a port, as in 'ALL=full ;' or 'NONE ;'");
}

static int read_buffer(struct rule_reader *reader, struct error *err)
{
	char *rest = reader->line;

	rest[strcspn(rest, "#")] = '\0';
	while (rest && *(rest += strspn(rest, BLANKS))) {
		char *part = strsep(&rest, ";");
		bool is_empty = !*part;
		int overruns;

		if ((!reader->in_rule && read_header(reader, &part, err) < 0) ||
		    (overruns = read_ports(part, rest, err)) < 0)
			return -1;
		reader->in_rule = !rest;
		if (rest && (overruns || is_empty))
			return check_overrun(rest, err);
	}
	return 0;
}

void rules_skip_lines(struct rule_reader *reader)
{
	memset(reader->line, '?', sizeof reader->line - 1);
	reader->line[sizeof reader->line - 1] = '\0';
}

/* OpenSM takes the rest of a long line for a line of its own. */
int rules_read_line(struct rule_reader *reader, const char *text, size_t len, struct error *err)
{
	for (size_t at = 0, piece; at < len; at += piece) {
		piece = MIN(len - at, (size_t)OPENSM_LINE_LIMIT);
		memcpy(reader->line, text + at, piece);
		reader->line[piece] = '\0';
		if (read_buffer(reader, err) == 0)
			continue;
		if (len <= OPENSM_LINE_LIMIT)
			return -1;
		return error_prefix(err, "the line has %zu bytes, and OpenSM cuts it after %d", len,
				    OPENSM_LINE_LIMIT);
	}
	return 0;
}

/* OpenSM counts up from 1, past the keys of the rules that it has read so far. */
int rules_finish(struct rule_reader *reader, struct error *err)
{
	for (int64_t key = 1; reader->keyless && key < 0x7fff; key++) {
		if (keyset_has(reader->keys, key))
			continue;
		if (keyset_add(reader->keys, key, key) < 0)
			return error_no_memory(err);
		reader->keyless--;
	}
	return 0;
}
