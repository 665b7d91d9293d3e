/*
 * Each line of an nhc.conf is "HOSTS || CHECK". The lines of one host pattern become one document
 * of the spec. The document for "*" always comes first, so that every node matches one.
 */
#include "nhc/import.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "nhc/checks.h"
#include "nhc/hosts.h"
#include "nhc/words.h"
#include "spec/layers.h"
#include "spec/values.h"

enum { MOST_LINES = 10000, LONGEST_LINE = 4096 };

struct line {
	unsigned number;
	char *text;
	char *why; /* it is not carried over in full; else NULL */
};

struct import {
	const char *name;
	struct line *lines;
	size_t count;
	json_t *documents; /* {host list: keys}, in the order of their first lines */
	bool failed;	   /* an allocation did */
};

static int add_line(struct import *import, unsigned number, struct buf *text, struct error *err)
{
	struct line *line;
	char *start;

	if (text->failed)
		return error_no_memory(err);
	if (!text->len || !*(start = text_trim(text->data)) || *start == '#')
		return 0;
	if (text->len > LONGEST_LINE || import->count == MOST_LINES)
		return error_set(err, "%s:%u: past the limit of %d checks, or of %d bytes in one",
				 import->name, number, MOST_LINES, LONGEST_LINE);
	text_clean(start);
	if (!(line = ARRAY_PUSH(import->lines, import->count)))
		return error_no_memory(err);
	*line = (struct line){number, strdup(start)};
	return line->text ? 0 : error_no_memory(err);
}

/* NHC uses `read` without -r: a backslash joins two lines, and any other is dropped. */
static int split_lines(struct import *import, const char *at, const char *end, struct error *err)
{
	struct buf text = {0};
	unsigned number = 1, first = 1;
	int rc = 0;

	for (; rc == 0 && at < end; at++) {
		bool escaped = *at == '\\' && at + 1 < end;
		size_t space = text_unusual_space(at += escaped);

		at += *at == '\r' && at + 1 < end && at[1] == '\n';
		if (*at != '\n' && *at != '\r') {
			buf_putc(&text, (char)(space || *at == '\t' ? ' ' : *at));
			at += space ? space - 1 : 0;
			continue;
		}
		number++;
		if (escaped)
			continue;
		rc = add_line(import, first, &text, err);
		buf_reset(&text);
		first = number;
	}
	rc = rc ? rc : add_line(import, first, &text, err);
	buf_free(&text);
	return rc;
}

/* Writes one document as YAML, if it is a valid spec. `out` may be NULL. */
static int write_keys(const json_t *keys, struct buf *out, struct error *err)
{
	struct buf text = {0};
	struct spec *spec;

	buf_json(&text, keys);
	spec = text.failed ? NULL : spec_parse(buf_text(&text), "the spec", err);
	if (text.failed)
		error_no_memory(err);
	if (spec && out)
		spec_to_yaml(spec, false, out);
	spec_destroy(spec);
	buf_free(&text);
	return spec ? 0 : -1;
}

/* Adds `keys` to `into`, joining lists. With `dry_run` it only looks for a value that differs. */
static int merge(json_t *into, json_t *keys, bool dry_run, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach (keys, key, value) {
		json_t *old = json_object_get(into, key);

		if (json_is_object(old) && merge(old, value, dry_run, err) < 0)
			return -1;
		if (json_is_object(old) || json_equal(old, value))
			continue;
		if (old && !json_is_array(old))
			return error_set(err, "another line for these hosts already sets '%s'",
					 key);
		if (!dry_run &&
		    (old ? json_array_extend(old, value) : json_object_set(into, key, value)))
			return error_no_memory(err);
	}
	return 0;
}

static bool is_mount(const struct import *import, const char *hosts, const char *path)
{
	const json_t *host = json_object_get(json_object_get(import->documents, hosts), "host");

	return text_equal(path, "/") || json_object_get(json_object_get(host, "mounts"), path);
}

/* A later document replaces a group of the same name, so each has names of its own. */
static void name_groups(json_t *documents, const char *hosts, char *suffix, size_t size)
{
	size_t index = 0;

	for (void *at = json_object_iter(documents);
	     at && !text_equal(json_object_iter_key(at), hosts);
	     at = json_object_iter_next(documents, at))
		index++;
	suffix[0] = '\0';
	if (index)
		text_format(suffix, size, "_%zu", index + 1);
}

static int add_check(struct import *import, const char *hosts, struct nhc_check *check,
		     struct error *err)
{
	json_t *document = json_object_get(import->documents, hosts);

	if (check->mount && !is_mount(import, "*", check->mount) &&
	    !is_mount(import, hosts, check->mount))
		return error_set(err,
				 "NHC passes this if %.200s is not a mount point, and a spec would "
				 "drain; if it is one, add a check_fs_mount line for it",
				 check->mount);
	if (write_keys(check->keys, NULL, err) < 0 || merge(document, check->keys, true, err) < 0)
		return -1;
	if (!document &&
	    json_object_set_new(import->documents, hosts, document = json_object()) < 0)
		return error_no_memory(err);
	if (merge(document, check->keys, false, err) < 0)
		return -1;
	return check->omitted[0] ? error_set(err, "carried over without %s", check->omitted) : 0;
}

static int carry(struct import *import, const char *line, struct error *err)
{
	const char *bars = strstr(line, "||");
	char pattern[LONGEST_LINE + 1], suffix[24];
	struct strlist words = {0};
	struct nhc_check check = {&words, suffix, json_object()};
	struct buf hosts = {0};
	int rc = -1;

	errno = 0;
	TEXT_FORMAT(pattern, "%.*s", bars ? (int)(bars - line) : 0, line);
	if (!bars)
		error_set(err, "it has no '||', so NHC skips it too");
	else if (nhc_words(bars + 2, &words, err) == 0 &&
		 nhc_hosts(text_trim(pattern), &hosts, err) == 0) {
		name_groups(import->documents, buf_text(&hosts), suffix, sizeof suffix);
		if (nhc_translate(&check, err) == 0)
			rc = add_check(import, buf_text(&hosts), &check, err);
	}
	import->failed |= rc < 0 && errno == ENOMEM;
	json_decref(check.keys);
	strlist_free(&words);
	buf_free(&hosts);
	return rc;
}

static void carry_lines(struct import *import, bool of_mounts)
{
	for (size_t i = 0; i < import->count; i++) {
		struct line *line = &import->lines[i];
		bool is_of_mount = strstr(line->text, "check_fs_mount");
		struct error why;

		if (is_of_mount == of_mounts && carry(import, line->text, &why) < 0)
			import->failed |= !(line->why = strdup(why.text));
	}
}

static void list_the_rest(struct import *import, struct buf *out, struct strlist *warnings)
{
	struct buf warning = {0};

	for (size_t i = 0; i < import->count; i++) {
		const struct line *line = &import->lines[i];

		if (!line->why)
			continue;
		if (!warnings->count)
			buf_puts(
				out,
				"\n# This spec does not cover the lines below in full. To keep them, leave only them in\n"
				"# nhc.conf, and have the agent run NHC as a check program, in ripstopd.yaml:\n"
				"#\n#   checks:\n#     - {name: nhc, command: [" NHC_CHECK_PROGRAM
				"], every: 5m}\n");
		buf_printf(out, "#\n# Line %u: ", line->number);
		buf_clean(out, line->why);
		buf_printf(out, "\n#   %s\n", line->text);
		buf_reset(&warning);
		buf_printf(&warning, "%s:%u: %s: %s", import->name, line->number, line->text,
			   line->why);
		import->failed |= warning.failed || strlist_add(warnings, buf_text(&warning)) < 0;
	}
	buf_free(&warning);
}

/* Each document is valid alone. Together they may still pass a spec's limits. */
static int check_whole(const struct buf *text, struct error *err)
{
	struct spec *spec = spec_parse(buf_text(text), "the imported spec", err);

	spec_destroy(spec);
	return spec ? 0 : -1;
}

static int write_spec(struct import *import, struct buf *out, struct strlist *warnings,
		      struct error *err)
{
	const char *hosts;
	json_t *keys;

	buf_puts(out, "# Imported from an nhc.conf by ripstop spec import-nhc.\n");
	json_object_foreach (import->documents, hosts, keys) {
		if (!text_equal(hosts, "*")) {
			buf_puts(out, "---\nmatch:\n  host: ");
			spec_write_text(hosts, out);
			buf_putc(out, '\n');
		}
		if (write_keys(keys, out, err) < 0)
			return -1;
	}
	list_the_rest(import, out, warnings);
	return import->failed || out->failed ? error_no_memory(err) : check_whole(out, err);
}

static bool has_checks(const struct import *import)
{
	for (size_t i = 0; i < import->count; i++)
		if (strstr(import->lines[i].text, "||"))
			return true;
	return false;
}

int nhc_import(const char *text, size_t len, const char *name, struct buf *out,
	       struct strlist *warnings, struct error *err)
{
	struct import import = {name, .documents = json_pack("{s:{}}", "*")};
	int rc = import.documents ? 0 : error_no_memory(err);

	if (rc == 0 && strlen(text) != len)
		rc = error_set(err, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", name);
	if (rc == 0)
		rc = split_lines(&import, text, text + len, err);
	if (rc == 0 && !has_checks(&import))
		rc = error_set(err,
			       "%s: expected lines such as '* || check_fs_mount_rw -f /', saw none",
			       name);
	if (rc == 0) {
		/* Mounts come first, since a limit on space needs a known mount. */
		carry_lines(&import, true);
		carry_lines(&import, false);
		rc = write_spec(&import, out, warnings, err);
	}
	for (size_t i = 0; i < import.count; i++) {
		free(import.lines[i].text);
		free(import.lines[i].why);
	}
	free(import.lines);
	json_decref(import.documents);
	return rc;
}
