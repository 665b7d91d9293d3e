/*
 * Warns of a part that keeps making the node unfit. The agent decides which outages count: see
 * agent/history/offences.h. `ripstop clear` forgives a part its outages so far, for this rule only.
 */
#include "base/units.h"
#include "judge/evaluation.h"
#include "model/history.h"
#include "source/history/codes.h"
#include "source/history/spec.h"

enum { MAX_PARDONS = 64 };

struct pardon {
	char place[SUBJECT_SIZE];
	int64_t until; /* wall clock, like the outages */
};

struct history_state {
	struct pardon *pardons; /* oldest first */
	size_t count;
};

#define OWNER struct pardon
static const struct state_field pardon_fields[] = {
	{FIELD(TEXT, place)}, {FIELD(INT64, until)}, {0}};
#undef OWNER

#define OWNER struct history_state
static const struct state_field state_fields[] = {
	{FIELD_AS("history_pardons", LIST, pardons), EACH(pardons, pardon_fields),
	 offsetof(OWNER, count)},
	{0},
};
#undef OWNER

static const struct state_type state_type = {sizeof(struct history_state), state_fields};

/* A port's name can change at a reboot, so its address stands for it where it has one. */
static const char *place_of(const char *pci, const char *subject)
{
	return pci[0] ? pci : subject;
}

static bool counts(const struct evaluation *evaluation, const struct offence *offence,
		   const struct repeat_spec *rule)
{
	const struct history_state *state = evaluation->memory->states[SOURCE_HISTORY];
	int64_t now = evaluation->memory->instant.wall;

	if (now < offence->counts_from || now - offence->start >= rule->within)
		return false;
	for (size_t i = 0; i < state->count; i++)
		if (offence->start <= state->pardons[i].until &&
		    text_equal(state->pardons[i].place, place_of(offence->pci, offence->subject)))
			return false;
	return true;
}

static bool is_same_part(const struct offence *a, const struct offence *b)
{
	return text_equal(place_of(a->pci, a->subject), place_of(b->pci, b->subject));
}

static void raise_offender(struct evaluation *evaluation, const struct offence *last, int count,
			   const char *codes, const struct repeat_spec *rule)
{
	struct finding finding = finding_about(&code_repeat_offender, last->subject);
	struct unit_text within = units_format_duration(rule->within);

	TEXT_SET(finding.pci, last->pci);
	TEXT_SET(finding.serial, last->serial);
	TEXT_FORMAT(finding.expected, "fewer than %d outages in %s", rule->count, within.text);
	TEXT_FORMAT(finding.observed, "%d outages in %s", count, within.text);
	TEXT_FORMAT(finding.message,
		    "made the node unfit %d times in %s (%s); %d count as a repeat offender", count,
		    within.text, codes, rule->count);
	TEXT_FORMAT(finding.clears, "with a new part, as its outages pass %s, or by ripstop clear",
		    within.text);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

/* It stops at a later offence of the part, so that the finding is raised once, for the last. */
static void judge_part(struct evaluation *evaluation, const struct offence *last,
		       const struct repeat_spec *rule)
{
	const struct offences *offences = evaluation->offences;
	char codes[256] = "";
	int count = 0;

	for (const struct offence *each = last + 1; each < offences->items + offences->count;
	     each++)
		if (is_same_part(each, last) && counts(evaluation, each, rule))
			return;
	for (const struct offence *each = offences->items; each <= last; each++) {
		if (is_same_part(each, last) && counts(evaluation, each, rule)) {
			WORDS_ADD(codes, each->code);
			count++;
		}
	}
	if (count >= rule->count)
		raise_offender(evaluation, last, count, codes, rule);
}

static bool is_own(const struct evaluation *evaluation, const struct finding *open)
{
	return open->code == &code_repeat_offender;
}

static void judge_history(struct evaluation *evaluation)
{
	const struct repeat_spec *rule = spec_section(evaluation->spec, SOURCE_HISTORY);
	const struct offences *offences = evaluation->offences;

	if (!offences || evaluation->spec_unknown) {
		evaluation_keep_open_if(evaluation, is_own);
		return;
	}
	for (size_t i = 0; rule->count && i < offences->count; i++)
		if (counts(evaluation, &offences->items[i], rule))
			judge_part(evaluation, &offences->items[i], rule);
}

/* Without memory nothing is forgiven, and the reply says that the finding is still open. */
static void clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	struct history_state *state = memory->states[SOURCE_HISTORY];
	const struct open_finding *open = memory_find(memory, code, subject);
	struct pardon *pardon;

	if (code != &code_repeat_offender || !open)
		return;
	if (state->count >= MAX_PARDONS)
		ARRAY_REMOVE(state->pardons, state->count, 0);
	if (!(pardon = ARRAY_PUSH(state->pardons, state->count)))
		return;
	TEXT_SET(pardon->place, place_of(open->finding.pci, subject));
	pardon->until = memory->instant.wall;
}

const struct source_rules history_rules = {
	.judge = judge_history,
	.judges_from_memory = true,
	.state = &state_type,
	.clear = clear,
};
