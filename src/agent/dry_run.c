#include "agent/dry_run.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "model/finding.h"

struct letters {
	char text[256];
};

/* Without case and punctuation, dry-run, dryRun and X-Dry-Run all contain the same word. */
static struct letters letters_of(const char *text)
{
	struct letters letters = {""};

	for (size_t len = 0; *text && len < sizeof letters.text - 1; text++)
		if (isalpha((unsigned char)*text))
			letters.text[len++] = (char)tolower((unsigned char)*text);
	return letters;
}

static bool mentions_dry_run(const char *text)
{
	return strstr(letters_of(text).text, "dryrun");
}

/* Whether the name is "dry run", or another tool's word for that. */
static bool names_dry_run(const char *name)
{
	static const char *const others[] = {"dry",	  "noop",	  "noact",  "simulate",
					     "pretend",	  "preview",	  "whatif", "check",
					     "checkonly", "checkmode",	  "test",   "testonly",
					     "validate",  "validateonly", NULL};

	return mentions_dry_run(name) || name_index(others, letters_of(name).text) >= 0;
}

/* Matches dry_rum or dyr_run, but not "drain" or "run", which are equally few edits away. */
static bool is_typo_of_dry_run(const char *name)
{
	struct letters letters = letters_of(name);

	return letters.text[0] == 'd' && strpbrk(letters.text, "uy") &&
	       text_suggest(letters.text, TEXTS("dryrun"), "").text[0];
}

static bool is_false(const char *value)
{
	bool yes;

	return value && units_bool(value, &yes, NULL) == 0 && !yes;
}

static int refuse(const char *place, const char *name, struct error *err)
{
	return error_set(err, "the %s '%.80s' seems to ask for a dry run", place, name);
}

static int check_query(const struct http_request *request, bool route_has_dry_run,
		       struct error *err)
{
	const char *honoured = route_has_dry_run ? http_query(request, DRY_RUN_PARAMETER) : NULL;
	struct http_pair pair = {0};

	while (http_next_query(request, &pair)) {
		/* The route reads only the first dry_run, so a second must agree with it. */
		if (text_equal(pair.name, DRY_RUN_PARAMETER) && honoured &&
		    text_equal(pair.value, honoured))
			continue;
		if (((names_dry_run(pair.name) || is_typo_of_dry_run(pair.name)) &&
		     !is_false(pair.value)) ||
		    mentions_dry_run(pair.value))
			return refuse("parameter", pair.name, err);
	}
	return 0;
}

static int check_headers(const struct http_request *request, struct error *err)
{
	const char *prefer = http_header(request, "Prefer");
	struct http_pair pair = {0};

	while (http_next_header(request, &pair))
		if (mentions_dry_run(pair.name) && !is_false(pair.value))
			return refuse("header", pair.name, err);
	return prefer && mentions_dry_run(prefer) ? refuse("header", "Prefer", err) : 0;
}

static int check_members(json_t *body, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach (body, key, value)
		if (names_dry_run(key) && !json_is_false(value) &&
		    !is_false(json_string_value(value)))
			return refuse("member", key, err);
	return 0;
}

/* A route refuses a body that it cannot parse, except DELETE, which ignores its body. */
static int check_body(const struct http_request *request, struct error *err)
{
	size_t len;
	const char *text = http_body(request, &len);
	json_t *body;
	int rc;

	errno = 0;
	if (!(body = json_parse(text, len, NULL)) && errno == ENOMEM)
		return error_no_memory(err);
	if (!body && text_equal(http_method(request), "DELETE") && mentions_dry_run(text))
		return refuse("body", text, err);
	rc = check_members(body, err);
	json_decref(body);
	return rc;
}

int dry_run_check(const struct http_request *request, bool route_has_dry_run, struct error *err)
{
	if (check_query(request, route_has_dry_run, err) == 0 && check_headers(request, err) == 0 &&
	    check_body(request, err) == 0)
		return 0;
	TEXT_APPEND(err->text, "; nothing was done, since %s %s %s", http_method(request),
		    http_path(request),
		    route_has_dry_run ? "takes that only as one ?" DRY_RUN_PARAMETER "=1"
				      : "has no dry run");
	return -1;
}
