/* Findings that other tools report, and those that the agent's parts hold. */
#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "judge/evaluation.h"
#include "source/report/codes.h"
#include "source/report/held.h"
#include "source/report/report.h"

#define LONGEST_TTL (3650 * DAY)

struct report {
	char name[MAX_REPORT_NAME + 1];
	enum severity severity;
	char message[sizeof((struct finding *)0)->message];
	int64_t ttl;
	bool timed; /* whether a judgement has set `at` since the last report */
	int64_t at;
};

struct report_state {
	struct report *reports;
	size_t count;
};

#define OWNER struct report
static const struct state_field report_fields[] = {
	{FIELD(TEXT, name)},
	{FIELD(NAMED, severity), .names = severity_names},
	{FIELD(TEXT, message)},
	{FIELD(INT64, ttl)},
	{FIELD(BOOL, timed)},
	{FIELD(INT64, at)},
	{0},
};
#undef OWNER

#define OWNER struct report_state
static const struct state_field state_fields[] = {{COUNTED(LIST, reports, count, report_fields)},
						  {0}};
#undef OWNER

static const struct state_type state_type = {sizeof(struct report_state), state_fields};

static int refuse(int code)
{
	errno = code;
	return -1;
}

int report_check_name(const char *name, struct error *err)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				  "0123456789._-:/@");

	if (len && len <= MAX_REPORT_NAME && !name[len])
		return 0;
	error_set(err, "a report's name must have 1 to %d letters, digits or any of ._-:/@",
		  MAX_REPORT_NAME);
	return refuse(EINVAL);
}

static struct report *find(const struct report_state *state, const char *name)
{
	for (size_t i = 0; i < state->count; i++)
		if (text_equal(state->reports[i].name, name))
			return &state->reports[i];
	return NULL;
}

static struct report *add(struct report_state *state, const char *name, struct error *err)
{
	struct report *report;

	if (state->count >= MAX_REPORTS) {
		error_set(err, "%d reports are open, which is the limit; end one with --ok first",
			  MAX_REPORTS);
		refuse(ENOSPC);
		return NULL;
	}
	report = ARRAY_PUSH(state->reports, state->count);
	if (report)
		TEXT_SET(report->name, name);
	else
		error_no_memory(err);
	return report;
}

int report_raise(struct judge_memory *memory, const char *name, enum severity severity,
		 const char *message, int64_t ttl, struct error *err)
{
	struct report_state *state = memory->states[SOURCE_REPORT];
	struct report *report;

	if (report_check_name(name, err) < 0)
		return -1;
	if (!message || !message[0] || ttl < 0 || ttl > LONGEST_TTL) {
		error_set(err, "report %s needs a message, and a time to live of at most ten years",
			  name);
		return refuse(EINVAL);
	}
	report = find(state, name);
	if (!report && !(report = add(state, name, err)))
		return -1;
	/* Repeating an unchanged report that has no time to live needs no write. */
	memory->changed |= ttl || report->ttl || report->severity != severity ||
			   !text_equal(report->message, message);
	report->severity = severity;
	TEXT_SET(report->message, message);
	text_clean(report->message);
	report->ttl = ttl;
	report->timed = false;
	return 0;
}

int report_end(struct judge_memory *memory, const char *name, struct error *err)
{
	struct report_state *state = memory->states[SOURCE_REPORT];
	struct report *report;

	if (report_check_name(name, err) < 0)
		return -1;
	report = find(state, name);
	if (report) {
		ARRAY_REMOVE(state->reports, state->count, (size_t)(report - state->reports));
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
	/* If the name has to be left out here, the text of a verdict still adds it. */
	if (report->name[0] != '-' &&
	    strlen(finding.clears) + 1 + strlen(report->name) < sizeof finding.clears)
		TEXT_APPEND(finding.clears, " %s", report->name);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_reports(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;
	struct report_state *state = memory->states[SOURCE_REPORT];

	for (size_t i = state->count; i--;) {
		struct report *report = &state->reports[i];

		if (!report->timed)
			report->at = memory->clock;
		report->timed = true;
		if (report->ttl && memory->clock - report->at >= report->ttl)
			ARRAY_REMOVE(state->reports, state->count, i);
		else
			raise_report(evaluation, report);
	}
	judge_held(evaluation);
}

static void clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	if (code == &code_reported)
		report_end(memory, subject, NULL);
	held_end(memory, code, subject);
}

const struct source_rules report_rules = {
	.judge = judge_reports,
	.judges_from_memory = true,
	.state = &state_type,
	.reboot = held_reboot,
	.clear = clear,
};
