/* Parses and applies the rules for allowed versions, such as ">=28.41.1000". */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "spec/internal.h"

struct relation {
	const char *sign;
	bool older, same, newer;
};

/* Longer signs come first. The empty sign at the end matches any rule. */
static const struct relation relations[] = {
	{">=", false, true, true}, {"<=", true, true, false}, {"==", false, true, false},
	{">", false, false, true}, {"<", true, false, false}, {"=", false, true, false},
	{"!=", true, false, true}, {"", false, true, false},
};

static const struct relation *split_rule(const char *rule, const char **version)
{
	const struct relation *relation = relations;

	while (!text_starts(rule, relation->sign))
		relation++;
	*version = rule + strlen(relation->sign);
	*version += strspn(*version, " ");
	return relation;
}

/* A run of digits without its leading zeros, or of letters. Past the end, all parts are zero. */
struct part {
	const char *text;
	size_t len;
	bool is_number;
};

static struct part next_part(const char **at)
{
	struct part part;

	while (**at && !isalnum((unsigned char)**at))
		++*at;
	part.is_number = !isalpha((unsigned char)**at);
	*at += strspn(*at, "0");
	part.text = *at;
	while (part.is_number ? isdigit((unsigned char)**at) : isalpha((unsigned char)**at))
		++*at;
	part.len = (size_t)(*at - part.text);
	return part;
}

/* Letters come before any number, so that 2.0rc1 is older than 2.0. */
static int compare_parts(struct part a, struct part b)
{
	int longer = (a.len > b.len) - (a.len < b.len), order;

	if (a.is_number != b.is_number)
		return a.is_number ? 1 : -1;
	if (a.is_number && longer)
		return longer;
	order = strncasecmp(a.text, b.text, longer < 0 ? a.len : b.len);
	return order ? order : longer;
}

static const char *skip_v(const char *version)
{
	return version +
	       ((*version == 'v' || *version == 'V') && isdigit((unsigned char)version[1]));
}

static int compare_versions(const char *a, const char *b)
{
	int order = 0;

	for (a = skip_v(a), b = skip_v(b); !order && (*a || *b);)
		order = compare_parts(next_part(&a), next_part(&b));
	return order;
}

static bool is_exclusion(const char *rule)
{
	return text_starts(rule, "!=");
}

static bool rule_allows(const char *rule, const char *version)
{
	const char *bound;
	const struct relation *relation = split_rule(rule, &bound);
	int order;

	if (strpbrk(bound, "*?"))
		return glob_any_case(bound, version) == relation->same;
	order = compare_versions(version, bound);
	return order < 0 ? relation->older : order > 0 ? relation->newer : relation->same;
}

/* A version must satisfy every exclusion, and one of the other rules if there are any. */
bool spec_versions_allow(const struct spec_versions *versions, const char *version)
{
	bool needed = false, found = false;

	for (size_t i = 0; i < versions->allowed.count; i++) {
		const char *rule = versions->allowed.items[i];

		if (!is_exclusion(rule)) {
			needed = true;
			found |= rule_allows(rule, version);
		} else if (!rule_allows(rule, version)) {
			return false;
		}
	}
	return found || !needed;
}

static bool is_version(const char *text, bool may_glob)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(may_glob ? "._+-*?" : "._+-", *at))
			return false;
	return isalnum((unsigned char)text[0]) && strpbrk(text, DIGITS) && strlen(text) < NAME_SIZE;
}

bool spec_is_exact_version(const char *text)
{
	return is_version(text, false);
}

static int add_rule(struct spec_versions *versions, char *typed, struct error *err)
{
	const char *version;
	const struct relation *relation = split_rule(text_trim(typed), &version);
	bool exact = !relation->older && !relation->newer;
	char rule[NAME_SIZE + 2];

	if (!is_version(version, relation->older == relation->newer))
		return error_set(err,
				 "expected a version such as 28.41.1000, \">=28.41.1000\" or "
				 "\"28.41.*\", or a list of those, saw '%.80s'",
				 typed);
	TEXT_FORMAT(rule, "%s%s", exact ? "" : relation->sign, version);
	return strlist_add(&versions->allowed, rule) < 0 ? error_no_memory(err) : 0;
}

static void describe(struct spec_versions *versions, bool exclusions, const char *between)
{
	for (size_t i = 0; i < versions->allowed.count; i++)
		if (is_exclusion(versions->allowed.items[i]) == exclusions)
			TEXT_APPEND(versions->text, "%s%s", versions->text[0] ? between : "",
				    versions->allowed.items[i]);
}

int spec_parse_versions(const struct yaml *node, struct spec_versions *versions, struct error *err)
{
	struct strlist rules = {0};
	int rc;

	if (yaml_count(node) > MOST_ENTRIES)
		return yaml_error(node, err, "more versions than the limit of %d", MOST_ENTRIES);
	rc = yaml_strings(node, &rules, err);
	for (size_t i = 0; rc == 0 && i < rules.count; i++)
		if (add_rule(versions, rules.items[i], err) < 0)
			rc = yaml_blame(node, err);
	describe(versions, false, " or ");
	describe(versions, true, " and ");
	strlist_free(&rules);
	return rc;
}

void spec_versions_free(struct spec_versions *versions)
{
	strlist_free(&versions->allowed);
}
