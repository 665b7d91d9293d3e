/* Findings that other tools report. */
#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "judge/evaluation.h"
#include "source/report/codes.h"

#define LONGEST_TTL (3650 * DAY)

static int refuse(int code)
{
	errno = code;
	return -1;
}

int judge_check_report_name(const char *name, struct error *err)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				  "0123456789._-:/@");

	if (len && len <= JUDGE_MAX_REPORT_NAME && !name[len])
		return 0;
	error_set(err, "a report's name must have 1 to %d letters, digits or any of ._-:/@",
		  JUDGE_MAX_REPORT_NAME);
	return refuse(EINVAL);
}

static struct report *find(const struct judge_memory *memory, const char *name)
{
	for (size_t i = 0; i < memory->report_count; i++)
		if (text_equal(memory->reports[i].name, name))
			return &memory->reports[i];
	return NULL;
}

static struct report *add(struct judge_memory *memory, const char *name, struct error *err)
{
	struct report *report;

	if (memory->report_count >= JUDGE_MAX_REPORTS) {
		error_set(err, "%d reports are open, which is the limit; end one with --ok first",
			  JUDGE_MAX_REPORTS);
		refuse(ENOSPC);
		return NULL;
	}
	report = ARRAY_PUSH(memory->reports, memory->report_count);
	if (report)
		TEXT_SET(report->name, name);
	else
		error_no_memory(err);
	return report;
}

int judge_report(struct judge_memory *memory, const char *name, enum severity severity,
		 const char *message, int64_t ttl, struct error *err)
{
	struct report *report;

	if (judge_check_report_name(name, err) < 0)
		return -1;
	if (!message || !message[0] || ttl < 0 || ttl > LONGEST_TTL) {
		error_set(err, "report %s needs a message, and a time to live of at most ten years",
			  name);
		return refuse(EINVAL);
	}
	report = find(memory, name);
	if (!report && !(report = add(memory, name, err)))
		return -1;
	/* A check that says the same each time, for good, costs no write. */
	memory->changed |= ttl || report->ttl || report->severity != severity ||
			   !text_equal(report->message, message);
	report->severity = severity;
	TEXT_SET(report->message, message);
	text_clean(report->message);
	report->ttl = ttl;
	report->timed = false;
	return 0;
}

int judge_report_ok(struct judge_memory *memory, const char *name, struct error *err)
{
	struct report *report;

	if (judge_check_report_name(name, err) < 0)
		return -1;
	report = find(memory, name);
	if (report) {
		ARRAY_REMOVE(memory->reports, memory->report_count,
			     (size_t)(report - memory->reports));
		memory->changed = true;
	}
	return 0;
}

static void raise_report(struct evaluation *evaluation, const struct report *report)
{
	struct finding finding = finding_about(&code_reported, report->name);

	finding.severity = report->severity;
	TEXT_SET(finding.expected, "ok");
	TEXT_SET(finding.observed, report->message);
	TEXT_SET(finding.message, report->message);
	TEXT_FORMAT(finding.action, "See what %s checks; it reported this.", report->name);
	if (report->ttl)
		TEXT_FORMAT(finding.clears, "%s after its last report, or ",
			    units_format_duration(report->ttl).text);
	TEXT_APPEND(finding.clears, "by ripstop report --ok");
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

void judge_reports(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;

	for (size_t i = memory->report_count; i--;) {
		struct report *report = &memory->reports[i];

		if (!report->timed)
			report->at = memory->clock;
		report->timed = true;
		if (report->ttl && memory->clock - report->at >= report->ttl)
			ARRAY_REMOVE(memory->reports, memory->report_count, i);
		else
			raise_report(evaluation, report);
	}
}
