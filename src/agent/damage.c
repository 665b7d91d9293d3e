#include "agent/damage.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/status_note.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define STATE_KEY "damage"
#define SUBJECT "journal"

struct damage {
	struct recorder *recorder;
	unsigned seen; /* how much of the journal's count of damage is handled */

	int64_t time; /* wall clock; 0 while there is no damage */
	int64_t state_lost;
	char message[1024];
	char boot_id[sizeof((struct snapshot *)0)->boot_id];
	char lost_findings[JOURNAL_SUMMARY_SIZE]; /* "" if none was open */
	bool raised;				  /* the last judgement had the finding */
};

static void store(struct damage *damage)
{
	recorder_set(damage->recorder, STATE_KEY,
		     json_pack("{s:i, s:I, s:I, s:o, s:o, s:o, s:b}", "version", 1, "time",
			       (json_int_t)damage->time, "state_lost",
			       (json_int_t)damage->state_lost, "message",
			       json_text(damage->message), "boot_id", json_text(damage->boot_id),
			       "lost_findings", json_text(damage->lost_findings), "raised",
			       damage->raised));
}

static void restore(struct damage *damage, const json_t *stored)
{
	damage->time = json_get_int(stored, "time", 0);
	damage->state_lost = json_get_int(stored, "state_lost", 0);
	damage->raised = json_is_true(json_object_get(stored, "raised"));
	TEXT_SET(damage->message, json_get_text(stored, "message"));
	TEXT_SET(damage->boot_id, json_get_text(stored, "boot_id"));
	TEXT_SET(damage->lost_findings, json_get_text(stored, "lost_findings"));
}

static const struct journal_damage *journal_damage(const struct damage *damage)
{
	return journal_state(recorder_journal(damage->recorder)).damage;
}

static void begin(struct damage *damage, const char *message, bool state_lost)
{
	damage->time = clock_wall();
	if (state_lost)
		damage->state_lost = damage->time;
	damage->boot_id[0] = '\0'; /* the next judgement fills it in */
	TEXT_SET(damage->message, message);
	store(damage);
}

static void note_new_damage(struct damage *damage, bool state_lost)
{
	const struct journal_damage *found = journal_damage(damage);

	if (found->count == damage->seen)
		return;
	damage->seen = found->count;
	log_warning(EVENT_JOURNAL_DAMAGED ": %s", found->message);
	begin(damage, found->message, state_lost);
}

static void note_lost_findings(struct damage *damage)
{
	const char *open = journal_summary(recorder_journal(damage->recorder));

	if (!open || open[0])
		TEXT_SET(damage->lost_findings, open ? open : "any that was open");
	store(damage);
}

struct damage *damage_create(struct recorder *recorder, struct error *err)
{
	json_t *stored = recorder_load(recorder, STATE_KEY);
	struct damage *damage = stored || errno != ENOMEM ? calloc(1, sizeof *damage) : NULL;

	if (!damage) {
		json_decref(stored);
		error_no_memory(err);
		return NULL;
	}
	damage->recorder = recorder;
	restore(damage, stored);
	json_decref(stored);
	note_new_damage(damage, true);
	if (journal_damage(damage)->whole_file)
		note_lost_findings(damage);
	return damage;
}

void damage_destroy(struct damage *damage)
{
	free(damage);
}

void damage_without_memory(struct damage *damage, const char *why)
{
	const char *open = journal_summary(recorder_journal(damage->recorder));
	char message[sizeof damage->message];

	if (!why && !damage->seen && open && open[0])
		why = "they are missing from the journal";
	if (why) {
		TEXT_FORMAT(message, "the stored findings and their history begin anew: %s", why);
		recorder_add(damage->recorder,
			     event_create(EVENT_JOURNAL_DAMAGED, clock_wall(), message));
		begin(damage, message, true);
	}
	if (why || damage->seen)
		note_lost_findings(damage);
}

static struct finding finding_of(const struct damage *damage)
{
	struct finding finding = {
		.code = &code_journal_damaged,
		.severity = SEVERITY_WARNING,
		.subject = SUBJECT,
		.expected = "the findings that were stored",
		.action =
			"Check or repair what they named, then run: ripstop clear journal_damaged",
		.clears = "at a reboot, or by ripstop clear",
		.since = damage->state_lost,
		.repair = code_journal_damaged.repair,
	};

	TEXT_SET(finding.observed, damage->message);
	TEXT_FORMAT(finding.message, "was damaged, and these latched findings are forgotten: %s",
		    damage->lost_findings);
	return finding;
}

static bool has_finding(const struct damage *damage)
{
	return damage->time && damage->lost_findings[0];
}

int damage_add_finding(const struct damage *damage, struct judgement *judgement)
{
	struct finding finding;

	if (!has_finding(damage))
		return 0;
	finding = finding_of(damage);
	judgement->verdict = verdict_worse(judgement->verdict, VERDICT_DEGRADED);
	if (!findings_add(&judgement->findings, &finding))
		return -1;
	findings_sort(&judgement->findings);
	return 0;
}

static void end_at_reboot(struct damage *damage, const char *boot_id)
{
	if (!damage->time || !boot_id[0] || text_equal(damage->boot_id, boot_id))
		return;
	if (damage->boot_id[0])
		damage->time = 0;
	TEXT_SET(damage->boot_id, boot_id);
	store(damage);
}

/* Lists the latched findings, which are those with `clears`. A new reading would not find them. */
static void summarize(const struct damage *damage, const struct findings *findings)
{
	char summary[JOURNAL_SUMMARY_SIZE] = "";

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (finding->clears[0] && finding->severity != SEVERITY_INFO)
			TEXT_APPEND(summary, "%s%s %s", summary[0] ? ", " : "", finding->code->name,
				    finding->subject);
	}
	journal_set_summary(recorder_journal(damage->recorder), summary);
}

void damage_judged(struct damage *damage, const char *boot_id, struct judgement *judgement)
{
	note_new_damage(damage, false);
	end_at_reboot(damage, boot_id);
	if (damage_add_finding(damage, judgement) == 0 && has_finding(damage) != damage->raised) {
		struct finding finding = finding_of(damage);

		if (!findings_add(damage->raised ? &judgement->cleared : &judgement->raised,
				  &finding))
			return;
		damage->raised = !damage->raised;
		store(damage);
	}
	if (!damage->time && !damage->raised && damage->message[0]) {
		*damage = (struct damage){damage->recorder, damage->seen};
		store(damage);
	}
	summarize(damage, &judgement->findings);
}

int damage_clear(struct damage *damage, const char *subject)
{
	if (!damage->time || (subject && !text_equal(subject, SUBJECT)))
		return 0;
	damage->time = 0;
	return 1;
}

int64_t damage_state_lost(const struct damage *damage)
{
	return damage->time ? damage->state_lost : 0;
}

int damage_status(const struct damage *damage, json_t *status)
{
	if (!damage->time)
		return 0;
	return status_note(status,
			   EVENT_JOURNAL_DAMAGED " at %s: %.800s; to acknowledge it, run: ripstop "
						 "clear " EVENT_JOURNAL_DAMAGED,
			   clock_format(damage->time).text, damage->message);
}
