#include "judge/evaluation.h"

#include <string.h>
#include <sys/param.h>

/* A counter's growth is excused if more than this much of its interval lay in maintenance. */
#define MAINTENANCE_OVERLAP (2 * SECOND)

enum severity evaluation_severity(const struct evaluation *evaluation,
				  const struct finding *finding)
{
	int chosen = spec_severity(evaluation->spec, finding->code);

	return chosen == UNKNOWN ? finding->severity : (enum severity)chosen;
}

static void hold(struct evaluation *evaluation, const struct finding *finding,
		 enum severity severity, unsigned holders)
{
	struct finding *held = findings_find(&evaluation->found, finding->code, finding->subject);

	if (held) {
		holders |= held->sources;
		if (severity > held->severity)
			*held = *finding;
		else
			severity = held->severity;
	} else if (!(held = findings_add(&evaluation->found, finding))) {
		evaluation->failed = true;
		return;
	}
	held->severity = severity;
	held->sources = holders;
}

void evaluation_raise(struct evaluation *evaluation, const struct finding *finding,
		      enum severity max_severity)
{
	enum severity severity = evaluation_severity(evaluation, finding);

	hold(evaluation, finding, MIN(severity, max_severity), SOURCE_BIT(evaluation->source));
}

bool evaluation_keep_open(struct evaluation *evaluation, const struct code *code,
			  const char *subject)
{
	const struct open_finding *open = memory_find(evaluation->memory, code, subject);
	unsigned own = SOURCE_BIT(evaluation->source);

	if (!open || open->released)
		return false;
	/* A source that keeps another's finding open does not become its holder. */
	hold(evaluation, &open->finding, open->finding.severity,
	     open->finding.sources & own ? own : open->finding.sources);
	return true;
}

void evaluation_keep_open_if(struct evaluation *evaluation,
			     bool (*is_unsure)(const struct evaluation *, const struct finding *))
{
	const struct judge_memory *memory = evaluation->memory;

	for (size_t i = 0; i < memory->open_count; i++) {
		const struct finding *open = &memory->open[i].finding;

		/* An earlier release stored no holders, so such a finding may be any source's. */
		if ((!open->sources || open->sources & SOURCE_BIT(evaluation->source)) &&
		    is_unsure(evaluation, open))
			evaluation_keep_open(evaluation, open->code, open->subject);
	}
}

void evaluation_unreadable(struct evaluation *evaluation, struct finding *finding,
			   const char *value, bool takes_root, enum severity max_severity)
{
	struct finding *listed =
		findings_find(&evaluation->found, &code_unreadable, finding->subject);
	struct finding *target = listed ? listed : finding;

	if (!strstr(target->expected, value))
		TEXT_APPEND(target->expected, "%s%s", target->expected[0] ? ", " : "", value);
	TEXT_SET(target->observed, "unknown");
	TEXT_FORMAT(target->message, "the spec asks about its %s, which cannot be read",
		    target->expected);
	if (takes_root && evaluation->snapshot->needs_root) {
		TEXT_APPEND(target->message, " without root");
		TEXT_SET(target->action, "Run as root: others cannot read PCI capabilities.");
	}
	if (listed)
		listed->sources |= SOURCE_BIT(evaluation->source);
	else
		evaluation_raise(evaluation, finding, max_severity);
}

void evaluation_record(struct evaluation *evaluation, json_t *event)
{
	if (!evaluation->events)
		evaluation->events = json_array();
	evaluation->failed |= json_array_append_new(evaluation->events, event) < 0;
	evaluation->memory->changed = true;
}

int64_t evaluation_time(const struct evaluation *evaluation, int64_t mono)
{
	return evaluation->memory->clock - (evaluation->memory->instant.mono - mono);
}

bool evaluation_is_excused(const struct evaluation *evaluation, int64_t since)
{
	int64_t last = evaluation->memory->maintenance_at;

	return evaluation->maintenance || (last && since && last - since > MAINTENANCE_OVERLAP);
}
