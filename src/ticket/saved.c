#include "ticket/saved.h"

#include "ticket/members.h"

enum { VERSION = 1, MOST_FINDINGS = 4096 };

/*
 * What the reading shows by itself is judged anew in a replay, which may be under another spec. A
 * read that hangs leaves no trace in the files.
 */
static bool needs_agent(const json_t *json, const struct findings *read)
{
	const struct finding *same;
	struct finding finding;

	if (finding_from_json(&finding, json) < 0 || finding.code == &code_device_unresponsive)
		return true;
	same = findings_find(read, finding.code, finding.subject);
	return !same || same->severity < finding.severity;
}

json_t *saved_findings_create(const json_t *open, const struct findings *read, int64_t wall)
{
	json_t *list = json_array(), *finding;
	int rc = 0;

	FOR_EACH_ITEM (open, finding)
		if (json_is_object(finding) && finding_index < MOST_FINDINGS)
			rc |= json_array_append_new(
				list, json_with(json_copy(finding), "replay",
						json_boolean(needs_agent(finding, read))));
	return json_pack("{s:i, s:o, s:o}", "version", VERSION, "time", json_time(wall), "findings",
			 json_unless_failed(list, rc));
}

static int replay(const json_t *json, struct judgement *judgement)
{
	struct finding finding, *same;

	if (finding_from_json(&finding, json) < 0) {
		judgement->verdict = verdict_worse(judgement->verdict, VERDICT_UNKNOWN);
		TEXT_FORMAT(judgement->reason,
			    "the capture has a finding '%.64s' that this version does not know; "
			    "upgrade Ripstop",
			    json_get_text(json, "code"));
		text_clean(judgement->reason);
		return 0;
	}
	if (!(same = findings_find(&judgement->findings, finding.code, finding.subject)))
		return findings_add(&judgement->findings, &finding) ? 0 : -1;
	if (same->severity <= finding.severity)
		*same = finding;
	return 0;
}

int saved_findings_replay(const json_t *saved, struct judgement *judgement, struct error *err)
{
	const json_t *list = json_object_get(saved, "findings"), *finding;

	if (json_get_int(saved, "version", 0) != VERSION || !json_is_array(list) ||
	    json_array_size(list) > MOST_FINDINGS)
		return error_set(err, "expected version %d, with a list of at most %d findings",
				 VERSION, MOST_FINDINGS);
	FOR_EACH_ITEM (list, finding)
		if (json_is_true(json_object_get(finding, "replay")) &&
		    replay(finding, judgement) < 0)
			return error_no_memory(err);
	findings_sort(&judgement->findings);
	judgement->verdict =
		verdict_worse(judgement->verdict, findings_verdict(&judgement->findings));
	return 0;
}
