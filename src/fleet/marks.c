#include "fleet/marks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "fleet/maintenance.h"
#include "fleet/tree.h"

/* An agent that enforces has one entry for Slurm, one for Kubernetes, or both. */
enum { MOST_ENTRIES = 4, REMARK_SIZE = 1024 };

const struct mark_text mark_texts[MARKS] = {
	[MARK_TAKES_JOBS] = {"takes_jobs", "unfit, and still taking jobs"},
	[MARK_UNENFORCED] = {"unenforced", "unfit, and may still take jobs"},
	[MARK_CANNOT_ENFORCE] = {"cannot_enforce", "unable to enforce"},
	[MARK_NO_ANSWER] = {"no_answer", "not answering"},
	[MARK_BOUNCING] = {"bouncing", "bouncing"},
	[MARK_OUT] = {"out", "out"},
	[MARK_OUT_BY_OTHER] = {"out_by_other", "kept out by someone else"},
	[MARK_WOULD_BE_OUT] = {"would_be_out", "dry run: would be out"},
	[MARK_WOULD_BE_BLOCKED] = {"would_be_blocked",
				   "dry run: the breaker would keep in service"},
	[MARK_MAINTENANCE] = {"maintenance", "in maintenance"},
	[MARK_NO_SPEC] = {"no_spec", "without a spec"},
};

/* An agent of the first release reports this only in the text of a note. */
static bool is_kept_out_by_other(const json_t *entry, const json_t *notes)
{
	for (size_t i = 0; i < json_array_size(notes); i++) {
		const char *note = json_string_value(json_array_get(notes, i));

		if (note && text_starts(note, json_get_text(entry, "scheduler")) &&
		    strstr(note, " is kept out by someone else"))
			return true;
	}
	return false;
}

/* Derives the members that an agent of the first release does not send, where that is possible. */
static json_t *complete_entry(json_t *entry, const json_t *notes)
{
	bool out = json_says(entry, "out");
	json_t *implied = json_pack(
		"{s:b, s:b, s:s?}", "really_out", out && !json_says(entry, "dry_run"), "counted",
		out && !text_ends(json_get_text(entry, "reason"), "(booting)"), "other",
		is_kept_out_by_other(entry, notes) ? "for a reason of their own" : NULL);

	return json_unless_failed(implied, json_object_update(implied, entry));
}

static json_t *acting_entries(const json_t *status)
{
	const json_t *entries = json_object_get(status, "enforce");
	json_t *acting = json_array();
	int rc = 0;

	for (size_t i = 0; i < json_array_size(entries) && i < MOST_ENTRIES; i++) {
		json_t *entry = json_array_get(entries, i);

		if (json_is_object(entry) && !json_is_false(json_object_get(entry, "acts")))
			rc |= json_array_append_new(
				acting, complete_entry(entry, json_object_get(status, "notes")));
	}
	return json_unless_failed(acting, rc);
}

json_t *state_read(const struct answer *answer)
{
	struct node_verdict read;
	const json_t *status = verdict_read(&read, answer) == 0 ? answer->json : NULL;
	const json_t *spec = json_object_get(status, "spec");
	json_t *maintenance = json_object_get(status, "maintenance");

	return json_pack("{s:b, s:s, s:o, s:b, s:O?, s:o}", "answered", status != NULL, "verdict",
			 verdict_names[read.verdict], "summary", json_text(read.summary), "no_spec",
			 json_is_object(spec) && !json_get_text(spec, "digest")[0], "maintenance",
			 json_is_object(maintenance) ? maintenance : NULL, "enforce",
			 acting_entries(status));
}

bool entry_is_simulated(const json_t *entry)
{
	return json_says(entry, "out") && json_says(entry, "dry_run") &&
	       !json_says(entry, "really_out");
}

/* If both schedulers give the same mark, the first one's remark is kept. */
static PRINTF_LIKE(3, 4) int add(json_t *marks, enum node_mark mark, const char *format, ...)
{
	char remark[REMARK_SIZE];
	va_list args;

	if (json_object_get(marks, mark_texts[mark].name))
		return 0;
	va_start(args, format);
	vsnprintf(remark, sizeof remark, format, args);
	va_end(args);
	text_clean(remark);
	return json_object_set_new(marks, mark_texts[mark].name, json_text(remark));
}

/* Times are rounded to the minute, so that nodes that went out together share a line. */
static int add_outage(json_t *marks, enum node_mark mark, const json_t *entry)
{
	const char *since = json_get_text(entry, "since"),
		   *waits = json_get_text(entry, "waits_for");
	const char *reason = json_get_text(entry, "reason");
	char remark[REMARK_SIZE] = "";

	if (since[0])
		TEXT_FORMAT(remark, "since %.16sZ, ", since);
	TEXT_APPEND(remark, "%s", reason[0] ? reason : "from before the dry run");
	if (waits[0] && mark == MARK_OUT)
		TEXT_APPEND(remark, "; waits for %s", waits);
	return add(marks, mark, "%s", remark);
}

static const char *why_in_service(const json_t *state, const json_t *entry)
{
	if (json_says(state, "no_spec"))
		return "without a spec Ripstop changes nothing";
	if (json_get_text(entry, "error")[0])
		return "its agent cannot enforce";
	if (json_says(entry, "dry_run"))
		return "this is a dry run";
	if (json_says(entry, "blocked"))
		return "the breaker allows no more nodes out";
	return "its agent has not taken it out";
}

static int add_entry(json_t *marks, const json_t *state, const json_t *entry, bool unfit)
{
	const char *other = json_get_text(entry, "other"), *error = json_get_text(entry, "error");
	int rc = 0;

	if (json_says(entry, "really_out"))
		rc |= add_outage(marks, MARK_OUT, entry);
	else if (other[0])
		rc |= add(marks, MARK_OUT_BY_OTHER, "%s", other);
	else if (unfit)
		rc |= add(marks, MARK_TAKES_JOBS, "%s; %s", json_get_text(state, "summary"),
			  why_in_service(state, entry));
	if (entry_is_simulated(entry))
		rc |= add_outage(marks,
				 json_says(entry, "no_room") ? MARK_WOULD_BE_BLOCKED
							     : MARK_WOULD_BE_OUT,
				 entry);
	else if (json_says(entry, "dry_run") && json_says(entry, "blocked"))
		rc |= add(marks, MARK_WOULD_BE_BLOCKED, "%s", json_get_text(state, "summary"));
	if (json_says(entry, "latched"))
		rc |= add(marks, MARK_BOUNCING, "%s out until: ripstop clear bouncing",
			  entry_is_simulated(entry) ? "would stay" : "stays");
	if (error[0])
		rc |= add(marks, MARK_CANNOT_ENFORCE, "%s: %s", json_get_text(entry, "scheduler"),
			  error);
	return rc;
}

json_t *marks_of(const json_t *state)
{
	const json_t *entries = json_object_get(state, "enforce");
	const json_t *maintenance = json_object_get(state, "maintenance");
	const char *summary = json_get_text(state, "summary");
	bool unfit = text_equal(json_get_text(state, "verdict"), verdict_names[VERDICT_UNFIT]);
	json_t *marks = json_object();
	int rc = 0;

	if (state && !json_says(state, "answered"))
		rc |= add(marks, MARK_NO_ANSWER, "%s", summary);
	for (size_t i = 0; i < json_array_size(entries); i++)
		rc |= add_entry(marks, state, json_array_get(entries, i), unfit);
	if (unfit && !json_array_size(entries))
		rc |= add(marks, MARK_UNENFORCED, "%s; its agent acts on no scheduler", summary);
	if (json_is_object(maintenance))
		rc |= add(marks, MARK_MAINTENANCE, "%s", maintenance_remark(maintenance).text);
	if (json_says(state, "no_spec"))
		rc |= add(marks, MARK_NO_SPEC, "a missing or slow port goes unnoticed");
	return json_unless_failed(marks, rc);
}
