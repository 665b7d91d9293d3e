/*
 * Lets different releases share one stored memory, as they do after a rollback.
 *
 * Whatever a later release stored and this one does not know is kept and written back: entries
 * with an unknown code or severity, and unknown members of any object.
 *
 * The first release refuses a memory that contains an unknown code. Entries with newer codes are
 * therefore stored under other keys, which it ignores. It must still keep the node out, so each
 * critical latch among them, and each critical held finding, is also stored as a `kernel_error`
 * latch that is marked as a copy.
 *
 * A critical finding with an unknown code must keep the node out too, so it is shown as a critical
 * `unreadable`. `ripstop clear` ends it, and so does a reboot if its `clears` text says so. It is
 * then marked as released, and the later release closes it after the next upgrade.
 */
#include "judge/memory_unknown.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/topology.h"

/* The lists whose entries have a code or a severity. */
static const struct list {
	const char *key, *key_for_new_codes;
} lists[] = {{"open", "more_open"}, {"latches", "more_latches"}, {"reports", NULL}, {"held", NULL}};

/* An open finding's own members are one level down. */
static const json_t *body_of(const json_t *entry)
{
	const json_t *finding = json_object_get(entry, "finding");

	return finding ? finding : entry;
}

static bool is_unknown(const json_t *entry)
{
	const char *code = json_get_text(body_of(entry), "code");
	const char *severity = json_get_text(body_of(entry), "severity");

	return (code[0] && !code_find(code)) ||
	       (severity[0] && name_index(severity_names, severity) < 0);
}

static bool has_new_code(const json_t *entry)
{
	const char *name = json_get_text(body_of(entry), "code");
	const struct code *code = code_find(name);

	return name[0] && !(code && code->flags & CODE_IN_FORMAT_1);
}

/* Appends the entries to the object's list of that key, which is made if it is needed. */
static int append_all(json_t *object, const char *key, json_t *entries)
{
	json_t *list = json_object_get(object, key);

	if (!json_array_size(entries))
		return 0;
	if (!list && json_object_set_new(object, key, list = json_array()) < 0)
		return -1;
	/* Anything but a list is damage, which the reader of the memory reports. */
	return json_is_array(list) ? json_array_extend(list, entries) : 0;
}

static int move_entries(json_t *from, bool (*chosen)(const json_t *), json_t *to, const char *key)
{
	json_t *moved = json_array();
	int rc = moved ? 0 : -1;

	for (size_t i = 0; rc == 0 && i < json_array_size(from);)
		if (!chosen(json_array_get(from, i)))
			i++;
		else if ((rc = json_array_append(moved, json_array_get(from, i))) == 0)
			json_array_remove(from, i);
	rc |= append_all(to, key, moved);
	json_decref(moved);
	return rc;
}

static bool is_critical(const json_t *body)
{
	return text_equal(json_get_text(body, "severity"), severity_names[SEVERITY_CRITICAL]);
}

static bool is_same_finding(const json_t *a, const json_t *b)
{
	return text_equal(json_get_text(a, "code"), json_get_text(b, "code")) &&
	       text_equal(json_get_text(a, "subject"), json_get_text(b, "subject"));
}

static int add_copies(json_t *written)
{
	json_t *more = json_object_get(written, "more_latches"), *latch;
	size_t i;
	int rc = 0;

	json_array_foreach (more, i, latch) {
		json_t *copy;

		if (!is_critical(latch))
			continue;
		copy = json_copy(latch);
		rc |= json_object_set_new(copy, "code", json_string(code_kernel_error.name));
		rc |= json_object_set_new(copy, "copy", json_true());
		rc |= json_array_append_new(json_object_get(written, "latches"), copy);
	}
	return rc;
}

/* Whether a held finding is critical at present, after the spec's groups and spares. */
static bool keeps_node_out(const json_t *written, const json_t *finding)
{
	json_t *open = json_object_get(written, "more_open"), *entry;
	size_t i;

	json_array_foreach (open, i, entry)
		if (is_same_finding(body_of(entry), finding))
			return is_critical(body_of(entry));
	return false;
}

static int add_held_copies(json_t *written)
{
	json_t *held = json_object_get(written, "held"), *copies = json_array(), *entry;
	size_t i;
	int rc = 0;

	json_array_foreach (held, i, entry) {
		const json_t *finding = body_of(entry);
		const char *pci = json_get_text(finding, "pci");

		if (keeps_node_out(written, finding))
			rc |= json_array_append_new(
				copies, json_pack("{s:s, s:s, s:s, s:s, s:s, s:b}", "code",
						  code_kernel_error.name, "address",
						  pci[0] ? pci : json_get_text(finding, "subject"),
						  "severity", severity_names[SEVERITY_CRITICAL],
						  "meaning", json_get_text(finding, "code"), "line",
						  json_get_text(finding, "message"), "copy", true));
	}
	rc |= append_all(written, "latches", copies);
	json_decref(copies);
	return rc;
}

static void drop_copies(json_t *latches)
{
	for (size_t i = json_array_size(latches); i--;)
		if (json_is_true(json_object_get(json_array_get(latches, i), "copy")))
			json_array_remove(latches, i);
}

int unknown_take_entries(json_t *stored, json_t *entries)
{
	int rc = 0;

	drop_copies(json_object_get(stored, "latches"));
	for (const struct list *list = lists; list < lists + COUNT(lists); list++) {
		if (list->key_for_new_codes) {
			rc |= append_all(stored, list->key,
					 json_object_get(stored, list->key_for_new_codes));
			json_object_del(stored, list->key_for_new_codes);
		}
		rc |= move_entries(json_object_get(stored, list->key), is_unknown, entries,
				   list->key);
	}
	return rc;
}

int unknown_put_entries(json_t *written, const json_t *entries)
{
	int rc = 0;

	for (const struct list *list = lists; list < lists + COUNT(lists); list++)
		if (list->key_for_new_codes)
			rc |= move_entries(json_object_get(written, list->key), has_new_code,
					   written, list->key_for_new_codes);
	rc |= add_copies(written);
	rc |= add_held_copies(written);
	for (const struct list *list = lists; list < lists + COUNT(lists); list++)
		rc |= append_all(written,
				 list->key_for_new_codes ? list->key_for_new_codes : list->key,
				 json_object_get(entries, list->key));
	return rc;
}

/* The finding of an unknown open entry if it keeps the node out, or else NULL. */
static json_t *holding_finding(const json_t *entry)
{
	json_t *finding = json_object_get(entry, "finding");

	return is_critical(finding) && !json_is_true(json_object_get(entry, "released")) ? finding
											 : NULL;
}

static bool ends_at_reboot(const json_t *finding)
{
	return strstr(json_get_text(finding, "clears"), "reboot");
}

static int raise_unknown(struct findings *findings, json_t *stored)
{
	json_t *known = json_copy(stored);
	struct finding finding, *listed;

	if (json_object_set_new(known, "code", json_string(code_unreadable.name)) < 0 ||
	    finding_from_json(&finding, known) < 0) {
		json_decref(known);
		return -1;
	}
	json_decref(known);
	TEXT_FORMAT(finding.message,
		    "has %s, which a later release found and this one cannot judge: %s",
		    json_get_text(stored, "code"), json_get_text(stored, "message"));
	text_clean(finding.message);
	TEXT_SET(finding.action,
		 "Upgrade again; or fix the fault, and run ripstop clear unreadable.");
	TEXT_SET(finding.clears, ends_at_reboot(stored) ? CLEARS_AT_REBOOT : "by ripstop clear");
	/* The spec's severity for `unreadable` is not meant for this, so it is added directly. */
	if ((listed = findings_find(findings, finding.code, finding.subject)))
		*listed = finding;
	return listed || findings_add(findings, &finding) ? 0 : -1;
}

int unknown_raise(const json_t *entries, struct findings *findings)
{
	json_t *open = json_object_get(entries, "open"), *entry;
	size_t i;
	int rc = 0;

	json_array_foreach (open, i, entry)
		if (holding_finding(entry))
			rc |= raise_unknown(findings, holding_finding(entry));
	return rc;
}

/* If its latches stayed, the later release would raise the finding again. */
static void drop_latches(json_t *latches, const json_t *finding)
{
	for (size_t i = json_array_size(latches); i--;) {
		const json_t *latch = json_array_get(latches, i);

		if (text_equal(json_get_text(latch, "code"), json_get_text(finding, "code")) &&
		    same_card(json_get_text(latch, "address"), json_get_text(finding, "subject")))
			json_array_remove(latches, i);
	}
}

static void drop_held(json_t *held, const json_t *finding)
{
	for (size_t i = json_array_size(held); i--;)
		if (is_same_finding(body_of(json_array_get(held, i)), finding))
			json_array_remove(held, i);
}

/* A later release may have longer subjects, which are shown here cut short. */
static bool has_subject(const json_t *finding, const char *subject)
{
	char shown[SUBJECT_SIZE];

	TEXT_SET(shown, json_get_text(finding, "subject"));
	text_clean(shown);
	return text_equal(shown, subject);
}

void unknown_release(json_t *entries, const char *subject)
{
	json_t *open = json_object_get(entries, "open"), *entry;
	size_t i;

	json_array_foreach (open, i, entry) {
		const json_t *finding = holding_finding(entry);

		if (!finding ||
		    !(subject ? has_subject(finding, subject) : ends_at_reboot(finding)))
			continue;
		json_object_set_new(entry, "released", json_true());
		drop_latches(json_object_get(entries, "latches"), finding);
		drop_held(json_object_get(entries, "held"), finding);
	}
}

struct identity {
	char text[768];
};

/* Identifies an entry within its list, at any position. Empty if the entry has no such key. */
static struct identity identity_of(const json_t *entry)
{
	static const char *const keys[] = {"code", "subject", "address", "line", "name", "device"};
	const json_t *body = body_of(entry);
	struct identity identity = {""};

	for (size_t i = 0; i < COUNT(keys); i++)
		TEXT_APPEND(identity.text, "%s", json_get_text(body, keys[i]));
	if (identity.text[0] && json_object_get(body, "device"))
		TEXT_APPEND(identity.text, ":%lld", (long long)json_get_int(body, "number", 0));
	return identity;
}

static int keep_if_any(json_t *members, const char *key, json_t *inner)
{
	int rc = !inner ? -1 : json_object_size(inner) ? json_object_set(members, key, inner) : 0;

	json_decref(inner);
	return rc;
}

json_t *unknown_members(json_t *stored, const json_t *known)
{
	json_t *members = json_object(), *value;
	const char *key;
	size_t i;
	int rc = 0;

	json_array_foreach (stored, i, value) {
		struct identity identity = identity_of(json_array_get(known, i));

		if (identity.text[0])
			rc |= keep_if_any(members, identity.text,
					  unknown_members(value, json_array_get(known, i)));
	}
	json_object_foreach (stored, key, value) {
		const json_t *same = json_object_get(known, key);

		/* Wrap an unknown value in a list, to tell it from a known object's members. */
		if (!same)
			rc |= json_object_set_new(members, key, json_pack("[O]", value));
		else if (json_is_object(value) || json_is_array(value))
			rc |= keep_if_any(members, key, unknown_members(value, same));
	}
	return json_unless_failed(members, rc);
}

int unknown_put_members(json_t *written, json_t *members)
{
	const char *key;
	json_t *value;
	size_t i;
	int rc = 0;

	if (!json_object_size(members))
		return 0;
	json_array_foreach (written, i, value)
		rc |= unknown_put_members(value, json_object_get(members, identity_of(value).text));
	json_object_foreach (json_is_object(written) ? members : NULL, key, value) {
		json_t *present = json_object_get(written, key);

		if (json_is_object(value))
			rc |= unknown_put_members(present, value);
		else if (!present)
			rc |= json_object_set_new(written, key,
						  json_deep_copy(json_array_get(value, 0)));
	}
	return rc;
}
