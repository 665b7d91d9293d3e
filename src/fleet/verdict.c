#include "fleet/verdict.h"

#include "base/text.h"

enum { MOST_NAMED = 6 };

static bool are_findings(const json_t *findings)
{
	for (size_t i = 0; i < json_array_size(findings); i++)
		if (!json_get_text(json_array_get(findings, i), "code")[0])
			return false;
	return json_is_array(findings);
}

/* Adds the port to blame, since a group's name alone does not say which cable to check. */
static void name_finding(struct node_verdict *read, const json_t *finding)
{
	const char *code = json_get_text(finding, "code");
	const char *device = json_get_text(finding, "device");

	TEXT_APPEND(read->summary, "%s%.32s %.64s", read->summary[0] ? ", " : "", code,
		    json_get_text(finding, "subject"));
	if (text_equal(code, code_port_count.name) && device[0])
		TEXT_APPEND(read->summary, " (%.64s)", device);
}

/*
 * All agents sort findings alike, so nodes with the same faults get the same summary. Findings of
 * the severity `info` are left out.
 */
static void summarise(struct node_verdict *read, const json_t *findings)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);

		if (text_equal(json_get_text(finding, "severity"), severity_names[SEVERITY_INFO]))
			continue;
		if (++count <= MOST_NAMED)
			name_finding(read, finding);
	}
	if (count > MOST_NAMED)
		TEXT_APPEND(read->summary, " and %zu more", count - MOST_NAMED);
}

int verdict_read(struct node_verdict *read, const struct answer *answer)
{
	const json_t *findings = json_object_get(answer->json, "findings");
	int verdict = name_index(verdict_names, json_get_text(answer->json, "verdict"));

	*read = (struct node_verdict){VERDICT_UNKNOWN};
	if (verdict < 0 || !are_findings(findings)) {
		TEXT_SET(read->summary,
			 answer->failure ? answer->failure
					 : "the answer holds no verdict; is that a Ripstop agent?");
		return -1;
	}
	read->verdict = (enum verdict)verdict;
	if (verdict == VERDICT_UNKNOWN)
		TEXT_SET(read->summary, json_get_text(answer->json, "reason"));
	summarise(read, findings);
	return 0;
}
