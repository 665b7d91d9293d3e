#include "agent/judging.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/damage.h"
#include "agent/history/history.h"
#include "base/log.h"
#include "base/text.h"
#include "judge/judge.h"
#include "reader/node.h"
#include "source/report/report.h"

#define MEMORY_KEY "judge"

struct judging {
	struct judging_deps deps;
	const struct spec *spec;
	const char *spec_error;
	bool maintenance;
	uint64_t count;
	struct judge_memory *memory;
	struct damage *damage;
	struct kernel_log log;
	struct judgement judgement;
	struct instant at;
	bool begun, running;
	bool again; /* judging_run was called during a judgement */
};

/* Starts with an empty memory. The damaged one is kept in the journal under another key. */
static int reset_memory(struct judging *judging, json_t *stored, struct error *err)
{
	recorder_set(judging->deps.recorder, MEMORY_KEY ".damaged", json_incref(stored));
	damage_without_memory(judging->damage, err->text);
	judging->memory = judge_memory_create();
	if (!judging->memory || recorder_set(judging->deps.recorder, MEMORY_KEY,
					     judge_memory_to_json(judging->memory)) < 0)
		return error_no_memory(err);
	return 0;
}

static int load_memory(struct judging *judging, const struct judging_deps *deps, struct error *err)
{
	json_t *stored;
	int rc = 0;

	judging->deps = *deps;
	if (!(judging->damage = damage_create(deps->recorder, err)))
		return -1;
	if (!(stored = recorder_load(deps->recorder, MEMORY_KEY))) {
		if (errno == ENOMEM || !(judging->memory = judge_memory_create()))
			return error_no_memory(err);
		damage_without_memory(judging->damage, NULL);
		return 0;
	}
	judging->memory = judge_memory_from_json(stored, err);
	if (!judging->memory && errno == EINVAL)
		rc = reset_memory(judging, stored, err);
	else if (!judging->memory)
		rc = error_prefix(err, "%s/" JOURNAL_FILE, deps->state_dir);
	else if (judge_memory_unknown(judging->memory))
		log_warning(
			"a later release of Ripstop left findings open (%zu) that this one does not know; "
			"they are kept for it, and only the critical ones count in the verdict",
			judge_memory_unknown(judging->memory));
	json_decref(stored);
	return rc;
}

struct judging *judging_create(const struct judging_deps *deps, struct error *err)
{
	struct judging *judging = calloc(1, sizeof *judging);

	if ((judging ? load_memory(judging, deps, err) : error_no_memory(err)) == 0)
		return judging;
	judging_destroy(judging);
	return NULL;
}

void judging_destroy(struct judging *judging)
{
	if (!judging)
		return;
	judge_memory_destroy(judging->memory);
	damage_destroy(judging->damage);
	judgement_free(&judging->judgement);
	free(judging->log.records);
	free(judging);
}

static struct judge_input input_for(const struct judging *judging, const struct spec *spec,
				    const char *spec_error)
{
	return (struct judge_input){
		.snapshot = node_snapshot(judging->deps.node),
		.spec = spec,
		.spec_error = spec_error,
		.maintenance = judging->maintenance,
		.now = clock_now(),
		.offences = history_offences(judging->deps.history),
	};
}

/* Events and memory share a transaction, so that a crash neither repeats nor drops an event. */
static void record(struct judging *judging, const struct judge_input *input)
{
	struct recorder *recorder = judging->deps.recorder;
	const json_t *events = judging->judgement.events;

	for (size_t i = 0; i < json_array_size(events); i++)
		recorder_add(recorder, json_incref(json_array_get(events, i)));
	judging->again |= history_judged(judging->deps.history, input, &judging->judgement);
	if (judge_memory_changed(judging->memory) &&
	    recorder_set(recorder, MEMORY_KEY, judge_memory_to_json(judging->memory)) == 0)
		judge_memory_stored(judging->memory);
	committer_request(recorder_committer(recorder));
}

/* The last findings stay, but a node that cannot be judged is not known to be fit. */
static void mark_unjudged(struct judgement *judgement, const struct error *err)
{
	judgement->verdict = verdict_worse(findings_verdict(&judgement->findings), VERDICT_UNKNOWN);
	TEXT_FORMAT(judgement->reason, "cannot judge the node: %s", err->text);
	findings_free(&judgement->raised);
	findings_free(&judgement->cleared);
}

static void judge_once(struct judging *judging)
{
	struct judge_input input = input_for(judging, judging->spec, judging->spec_error);
	struct judgement next;
	struct error err;

	input.log = &judging->log;
	judging->at = input.now;
	history_prepare(judging->deps.history, &input);
	if (judge(&input, judging->memory, &next, &err) < 0) {
		mark_unjudged(&judging->judgement, &err);
		return;
	}
	free(judging->log.records);
	judging->log = (struct kernel_log){0};
	far_ends_fill(judging->deps.far_ends, &next);
	damage_judged(judging->damage, input.snapshot->boot_id, &next);
	judgement_free(&judging->judgement);
	judging->judgement = next;
	record(judging, &input);
}

static void announce_verdict(const struct judging *judging)
{
	const struct judgement *judgement = &judging->judgement;
	const char *verdict = verdict_names[judgement->verdict];

	log_info("the node is %s%s%s", verdict, judgement->reason[0] ? ": " : "",
		 judgement->reason);
	notify_send(judging->deps.notify, "STATUS=The node is %s", verdict);
}

void judging_run(struct judging *judging)
{
	judging->again = true;
	if (!judging->begun || judging->running)
		return;
	judging->running = true;
	while (judging->again) {
		int before = judging->at.mono ? (int)judging->judgement.verdict : -1;

		judging->again = false;
		judge_once(judging);
		judging->count++;
		if ((int)judging->judgement.verdict != before)
			announce_verdict(judging);
		recorder_dispatch(judging->deps.recorder);
		judging->deps.judged(judging->deps.arg, &judging->judgement);
	}
	judging->running = false;
}

void judging_begin(struct judging *judging)
{
	judging->begun = true;
	recorder_start_dispatching(judging->deps.recorder);
	judging_run(judging);
}

void judging_set_spec(struct judging *judging, const struct spec *spec, const char *error)
{
	judging->spec = spec;
	judging->spec_error = error;
}

void judging_set_maintenance(struct judging *judging, bool on)
{
	judging->maintenance = on;
	node_set_maintenance(judging->deps.node, on);
}

struct kernel_log *judging_log(struct judging *judging)
{
	return &judging->log;
}

struct instant judging_time(const struct judging *judging)
{
	return judging->at;
}

int judging_try(const struct judging *judging, const struct snapshot *snapshot,
		const struct spec *spec, const char *spec_error, struct judgement *judgement,
		struct error *err)
{
	struct judge_input input = input_for(judging, spec, spec_error);
	struct judge_memory *memory = judge_memory_copy(judging->memory);
	int rc;

	input.snapshot = snapshot;
	rc = memory ? judge(&input, memory, judgement, err) : error_no_memory(err);
	judge_memory_destroy(memory);
	if (rc == 0 && damage_add_finding(judging->damage, judgement) < 0) {
		judgement_free(judgement);
		return error_no_memory(err);
	}
	return rc;
}

int judging_clear(struct judging *judging, const struct code *code, const char *subject)
{
	if (code == &code_journal_damaged)
		return damage_clear(judging->damage, subject);
	return judge_clear(judging->memory, code, subject);
}

int judging_status(const struct judging *judging, json_t *status)
{
	return damage_status(judging->damage, status);
}

int64_t judging_state_lost(const struct judging *judging)
{
	return damage_state_lost(judging->damage);
}

json_t *findings_as_json(const struct findings *findings)
{
	json_t *list = json_array();

	for (size_t i = 0; i < findings->count; i++) {
		if (json_array_append_new(list, finding_to_json(&findings->items[i])) < 0) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

const struct judgement *judging_last(const struct judging *judging)
{
	return judging->begun ? &judging->judgement : NULL;
}

uint64_t judging_count(const struct judging *judging)
{
	return judging->count;
}

int judging_report(struct judging *judging, const char *name, enum severity severity,
		   const char *message, int64_t ttl, struct error *err)
{
	return report_raise(judging->memory, name, severity, message, ttl, err);
}

int judging_report_ok(struct judging *judging, const char *name, struct error *err)
{
	history_report_ok(judging->deps.history, name);
	return report_end(judging->memory, name, err);
}

struct judge_memory *judging_memory(struct judging *judging)
{
	return judging->memory;
}
