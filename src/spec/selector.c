/* Parses and matches one entry of `ports` or `ignore`. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/internal.h"

#define HEX_DIGITS DIGITS "abcdef"

bool glob_any_case(const char *pattern, const char *text)
{
	char lower_pattern[256], lower_text[256];

	if (!TEXT_SET(lower_pattern, pattern) || !TEXT_SET(lower_text, text))
		return false;
	text_lower(lower_pattern);
	text_lower(lower_text);
	return text_glob(lower_pattern, lower_text);
}

static bool made_of(const char *text, const char *characters)
{
	return text[0] && !text[strspn(text, characters)];
}

/* Removes ":PORT" from the name. The last part of a PCI address has a dot, so it is kept. */
static bool take_port(struct spec_selector *selector)
{
	char *colon = strrchr(selector->name, ':');
	int64_t port = UNKNOWN;

	if (colon && made_of(colon + 1, DIGITS)) {
		if (units_integer(colon + 1, 1, 255, &port, NULL) < 0)
			return false;
		*colon = '\0';
	} else if (colon && text_equal(colon, ":*") && colon == strchr(selector->name, ':')) {
		*colon = '\0';
	}
	selector->port = (int)port;
	return true;
}

/* Converts an address to the kernel's form. lspci omits domain 0. */
static bool take_address(struct spec_selector *selector)
{
	char *name = selector->name, typed[NAME_SIZE];
	size_t domain;

	text_lower(name);
	TEXT_SET(typed, name);
	if (strchr(typed, ':') == strrchr(typed, ':') && typed[0] != '*')
		TEXT_FORMAT(selector->name, "0000:%s", typed);
	if (selector->is_glob)
		return made_of(name, HEX_DIGITS ":.*?");
	domain = strspn(name, HEX_DIGITS);
	name += domain;
	return domain >= 4 && domain <= 8 && text_glob(":??:??.?", name) &&
	       strspn(name + 1, HEX_DIGITS) == 2 && strspn(name + 4, HEX_DIGITS) == 2 &&
	       made_of(name + 7, "01234567");
}

static bool is_device_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_-.+*?", *at))
			return false;
	return name[0] && !made_of(name, DIGITS ".-");
}

int spec_selector_from_text(struct spec_selector *selector, const char *text, struct error *err)
{
	bool valid = TEXT_SET(selector->name, text) && take_port(selector);

	selector->is_pci = strchr(selector->name, ':') != NULL;
	selector->is_glob = strpbrk(selector->name, "*?") != NULL;
	if (valid && (selector->is_pci ? take_address(selector) : is_device_name(selector->name)))
		return 0;
	return error_set(err,
			 "expected a device such as mlx5_4, a port such as mlx5_4:1 or a PCI "
			 "address such as 0000:4d:00.0, saw '%.80s'",
			 text);
}

static bool is_listed(const struct spec_selectors *selectors, const struct spec_selector *selector)
{
	for (size_t i = 0; i < selectors->count; i++)
		if (selectors->items[i].port == selector->port &&
		    strcasecmp(selectors->items[i].name, selector->name) == 0)
			return true;
	return false;
}

static int add_selectors(struct spec_selectors *selectors, const struct strlist *names,
			 struct error *err)
{
	for (size_t i = 0; i < names->count; i++) {
		struct spec_selector selector = {0}, *slot;

		if (spec_selector_from_text(&selector, names->items[i], err) < 0)
			return -1;
		if (is_listed(selectors, &selector))
			continue;
		if (!(slot = ARRAY_PUSH(selectors->items, selectors->count)))
			return error_no_memory(err);
		*slot = selector;
	}
	return 0;
}

int parse_selectors(const struct yaml *node, struct spec_selectors *selectors, size_t *room,
		    struct error *err)
{
	struct strlist entries = {0};
	int rc = yaml_strings(node, &entries, err);

	for (size_t i = 0; rc == 0 && i < entries.count; i++) {
		struct strlist names = {0};
		struct yaml place = *yaml_item(node, i);

		place.key = node->key;
		rc = hostlist_expand(entries.items[i], MOST_SELECTORS, &names, err);
		if (rc == 0 && names.count > *room)
			rc = error_set(err, "more names in one spec than the limit of %d",
				       MOST_SELECTORS);
		if (rc < 0 || add_selectors(selectors, &names, err) < 0)
			rc = yaml_blame(&place, err);
		else
			*room -= names.count;
		strlist_free(&names);
	}
	strlist_free(&entries);
	return rc;
}

bool spec_selector_matches(const struct spec_selector *selector, const struct device *device,
			   const struct port *port)
{
	const char *name = selector->is_pci ? device->pci : device->name;

	if (!name[0] || (port && selector->port != UNKNOWN && selector->port != port->number))
		return false;
	return selector->is_glob ? glob_any_case(selector->name, name)
				 : strcasecmp(selector->name, name) == 0;
}

void spec_selector_text(const struct spec_selector *selector, char text[SUBJECT_SIZE])
{
	text_copy(text, SUBJECT_SIZE, selector->name);
	if (selector->port != UNKNOWN)
		text_append(text, SUBJECT_SIZE, ":%d", selector->port);
}
