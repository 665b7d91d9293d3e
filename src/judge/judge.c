/*
 * Runs the sources' rules, and compares their findings with those that were open. One call:
 *
 * 1. advances the memory's clock, and notices a reboot;
 * 2. calls each `prepare` hook, the inventory's first;
 * 3. calls each `judge` hook in the table's order, unless that source cannot be read;
 * 4. keeps open what could not be judged: the findings that an unreadable source holds, and those
 *    that depend on a spec that cannot be read;
 * 5. reports the findings that are new or gone, and remembers the open ones.
 */
#include "judge/evaluation.h"
#include "judge/memory_unknown.h"

/* Why the source is late or unreadable, or NULL if it is neither. */
static const char *trouble_of(const struct snapshot *snapshot, const struct source *source)
{
	const struct source_reading *reading = &snapshot->readings[source->id];

	if (source->rules->needs_devices && snapshot->unreadable[0])
		return snapshot->unreadable;
	return reading->state == READING_LATE || reading->state == READING_UNREADABLE ? reading->why
										      : NULL;
}

static bool is_current(const struct snapshot *snapshot, const struct source *source)
{
	return snapshot->readings[source->id].state == READING_CURRENT &&
	       !trouble_of(snapshot, source);
}

static bool can_judge(const struct snapshot *snapshot, const struct source *source)
{
	return source->rules->judges_from_memory || is_current(snapshot, source);
}

/* Whether it deserves a warning, rather than a note, that the source cannot be read. */
static bool is_expected(const struct evaluation *evaluation, const struct source *source)
{
	return evaluation->memory->sources_read & SOURCE_BIT(source->id) ||
	       (evaluation->spec && source->rules->spec_asks &&
		source->rules->spec_asks(evaluation->spec));
}

static void raise_unreadable(struct evaluation *evaluation, const struct source *source,
			     const char *why)
{
	struct finding finding = finding_about(&code_unreadable, source->name);

	TEXT_SET(finding.expected, "readable");
	TEXT_SET(finding.observed, why);
	TEXT_FORMAT(finding.message, "is not being judged: %s", why);
	TEXT_SET(finding.action, "Fix what blocks the read; its open findings stay until then.");
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_source(struct evaluation *evaluation, const struct source *source,
			 struct judgement *judgement)
{
	struct judge_memory *memory = evaluation->memory;
	const char *trouble = trouble_of(evaluation->snapshot, source);

	evaluation->source = source->id;
	if (is_current(evaluation->snapshot, source)) {
		memory->changed |= !(memory->sources_read & SOURCE_BIT(source->id));
		memory->sources_read |= SOURCE_BIT(source->id);
	} else if (trouble && is_expected(evaluation, source)) {
		raise_unreadable(evaluation, source, trouble);
	} else if (trouble) {
		TEXT_SET(judgement->reason, trouble);
	} else if (evaluation->maintenance &&
		   evaluation->snapshot->readings[source->id].state == READING_PAUSED) {
		TEXT_FORMAT(judgement->reason, "%s is not read during maintenance", source->name);
	} else {
		judgement->incomplete = true;
		TEXT_FORMAT(judgement->reason,
			    "%s is not judged yet, because it is still being read", source->name);
	}
	if (source->rules->judge && can_judge(evaluation->snapshot, source))
		source->rules->judge(evaluation);
}

/* A finding that lasts until a reboot records an event, whatever the spec says of its group. */
static bool depends_on_spec(const struct finding *finding)
{
	return finding->code->flags & (CODE_OF_PCIE | CODE_NEEDS_SPEC) ||
	       (finding->group[0] && !(finding->code->flags & CODE_ENDS_AT_REBOOT));
}

static bool was_not_judged(const struct evaluation *evaluation, const struct finding *open)
{
	const struct source *source = &sources[evaluation->source];

	if (evaluation->spec_unknown && depends_on_spec(open))
		return true;
	if (can_judge(evaluation->snapshot, source))
		return false;
	/* The warning about the source itself is decided anew, unless its reading is pending. */
	return open->code != &code_unreadable || !text_equal(open->subject, source->name) ||
	       !trouble_of(evaluation->snapshot, source);
}

static void run_rules(struct evaluation *evaluation, struct judgement *judgement)
{
	inventory_rules.prepare(evaluation);
	if (evaluation->failed)
		return;
	FOR_EACH_SOURCE (source) {
		evaluation->source = source->id;
		if (source->rules->prepare)
			source->rules->prepare(evaluation);
	}
	FOR_EACH_SOURCE (source)
		judge_source(evaluation, source, judgement);
	FOR_EACH_SOURCE (source) {
		evaluation->source = source->id;
		evaluation_keep_open_if(evaluation, was_not_judged);
	}
}

/* Sets the judgement's findings. Fails only for lack of memory. */
static int evaluate(const struct judge_input *input, struct judge_memory *memory, bool oneshot,
		    struct judgement *judgement)
{
	struct evaluation evaluation = {
		.snapshot = input->snapshot,
		.log = input->log,
		.spec = input->spec_error ? NULL : input->spec,
		.spec_unknown = input->spec_error,
		.maintenance = input->maintenance,
		.offences = input->offences,
		.oneshot = oneshot,
		.memory = memory,
	};

	run_rules(&evaluation, judgement);
	for (size_t i = 0; i < RULES_COUNT; i++)
		if (rules_of(i)->finish)
			rules_of(i)->finish(&evaluation);
	latches_compact(&memory->latches);
	evaluation.failed |= unknown_raise(memory->unknown_entries, &evaluation.found) < 0;
	findings_sort(&evaluation.found);
	judgement->findings = evaluation.found;
	judgement->events = evaluation.events;
	judgement->incomplete |= evaluation.incomplete;
	return evaluation.failed ? -1 : 0;
}

/* A finding keeps naming the jobs that it hit, even after they have died. */
static void inherit(struct finding *finding, const struct finding *open)
{
	finding->since = open->since;
	if (!finding->jobs[0])
		TEXT_SET(finding->jobs, open->jobs);
}

static int compare(const struct judge_memory *memory, int64_t wall, struct judgement *judgement)
{
	struct findings *findings = &judgement->findings;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];
		const struct open_finding *open =
			memory_find(memory, finding->code, finding->subject);

		finding->since = wall;
		if (open)
			inherit(finding, &open->finding);
		if ((!open || open->finding.severity != finding->severity ||
		     finding->broken > open->finding.broken) &&
		    !findings_add(&judgement->raised, finding))
			return -1;
	}
	for (size_t i = 0; i < memory->open_count; i++) {
		const struct finding *open = &memory->open[i].finding;

		if (!findings_find(findings, open->code, open->subject) &&
		    !findings_add(&judgement->cleared, open))
			return -1;
	}
	return 0;
}

/* The last step, so that a call that fails leaves the open findings as they were. */
static int store_open(struct judge_memory *memory, const struct judgement *judgement)
{
	const struct findings *findings = &judgement->findings;

	if (findings->count > memory->open_count) {
		size_t count = memory->open_count;

		while (count < findings->count)
			if (!ARRAY_PUSH(memory->open, count))
				return -1;
	}
	for (size_t i = 0; i < findings->count; i++) {
		memory->changed |= memory->open[i].finding.sources != findings->items[i].sources;
		memory->open[i] = (struct open_finding){.finding = findings->items[i]};
	}
	memory->open_count = findings->count;
	memory->changed |= judgement->raised.count || judgement->cleared.count;
	return 0;
}

static void conclude(const struct judge_input *input, struct judgement *judgement)
{
	const struct snapshot *snapshot = input->snapshot;
	const char *unknown = snapshot->unreadable[0] ? snapshot->unreadable : input->spec_error;

	judgement->has_spec = input->spec && !input->spec_error;
	judgement->in_boot_grace =
		snapshot->uptime != UNKNOWN && snapshot->uptime < spec_boot_grace(input->spec);
	judgement->verdict = findings_verdict(&judgement->findings);
	if (unknown) {
		judgement->verdict = verdict_worse(judgement->verdict, VERDICT_UNKNOWN);
		TEXT_SET(judgement->reason, unknown);
	} else if (!snapshot->device_count && !input->spec) {
		TEXT_SET(judgement->reason, "no RDMA device, and no spec that expects one");
	} else if (input->spec && spec_is_empty(input->spec)) {
		TEXT_SET(judgement->reason,
			 "the spec is empty, so a missing or slow port goes unnoticed");
	}
}

static int judge_once(const struct judge_input *input, struct judgement *judgement)
{
	struct judge_memory *empty = judge_memory_create();
	int rc = empty ? evaluate(input, empty, true, judgement) : -1;

	judge_memory_destroy(empty);
	return rc;
}

static int judge_over_time(const struct judge_input *input, struct judge_memory *memory,
			   struct judgement *judgement)
{
	memory_advance(memory, input->snapshot, input->now);
	memory_note_maintenance(memory, input->maintenance);
	if (evaluate(input, memory, false, judgement) < 0 ||
	    compare(memory, input->now.wall, judgement) < 0)
		return -1;
	return store_open(memory, judgement);
}

int judge(const struct judge_input *input, struct judge_memory *memory, struct judgement *judgement,
	  struct error *err)
{
	*judgement = (struct judgement){0};
	if ((memory ? judge_over_time(input, memory, judgement) : judge_once(input, judgement)) <
	    0) {
		judgement_free(judgement);
		return error_no_memory(err);
	}
	conclude(input, judgement);
	return 0;
}
