/* Decides whether a document's `match` applies to this node. */
#include <string.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "spec/internal.h"

enum { PATTERN_SIZE = 256 };

static int read_patterns(const struct yaml *node, struct strlist *patterns, struct error *err)
{
	if (yaml_strings(node, patterns, err) < 0)
		return -1;
	if (!patterns->count)
		return yaml_error(node, err, "is empty; leave the key out to match every node");
	for (size_t i = 0; i < patterns->count; i++)
		if (!text_trim(patterns->items[i])[0])
			return yaml_error(node, err, "item %zu is empty", i + 1);
	return 0;
}

static int match_product(const struct yaml *node, const char *product, struct error *err)
{
	struct strlist patterns = {0};
	int rc = read_patterns(node, &patterns, err);

	for (size_t i = 0; rc >= 0 && i < patterns.count; i++) {
		const char *pattern = text_trim(patterns.items[i]);

		if (strlen(pattern) >= PATTERN_SIZE)
			rc = yaml_error(node, err, "longer than the limit of %d bytes",
					PATTERN_SIZE - 1);
		else if (product[0] && glob_any_case(pattern, product))
			rc = 1;
	}
	strlist_free(&patterns);
	return rc;
}

static bool lists_host(const struct strlist *names, const char *host)
{
	char short_name[PATTERN_SIZE];

	TEXT_SET(short_name, host);
	short_name[strcspn(short_name, ".")] = '\0';
	for (size_t i = 0; host[0] && i < names->count; i++)
		if (glob_any_case(names->items[i], host) ||
		    glob_any_case(names->items[i], short_name))
			return true;
	return false;
}

static int match_host(const struct yaml *node, const char *host, size_t *room, struct error *err)
{
	struct strlist lists = {0}, names = {0};
	int rc = read_patterns(node, &lists, err);

	for (size_t i = 0; rc == 0 && i < lists.count; i++)
		if (hostlist_expand(lists.items[i], MOST_HOSTS, &names, err) < 0)
			rc = yaml_blame(node, err);
	if (rc == 0 && names.count > *room)
		rc = yaml_error(node, err, "more hosts in one spec than the limit of %d",
				MOST_HOSTS);
	if (rc == 0) {
		*room -= names.count;
		rc = lists_host(&names, host);
	}
	strlist_free(&lists);
	strlist_free(&names);
	return rc;
}

int match_node(const struct yaml *match, const char *host, const char *product, size_t *room,
	       struct error *err)
{
	static const char *const keys[] = {"product", "host", NULL};
	const struct yaml *products = yaml_get(match, "product"), *hosts = yaml_get(match, "host");
	int product_fits = 1, host_fits = 1;

	if (yaml_map(match, keys, err) < 0 ||
	    (products &&
	     (product_fits = match_product(products, product ? product : "", err)) < 0) ||
	    (hosts && (host_fits = match_host(hosts, host ? host : "", room, err)) < 0))
		return -1;
	return product_fits && host_fits;
}
