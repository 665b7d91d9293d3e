/* The members of an explanation that a job's traces decide. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/attempt.h"
#include "explain/words.h"

static const char *const kinds[] = {
	[TROUBLE_NONE] = "none",	  [TROUBLE_STALLED] = "rank_stalled",
	[TROUBLE_FAILED] = "rank_failed", [TROUBLE_MISMATCH] = "collective_mismatch",
	[TROUBLE_SLOW] = "rank_slow",
};

struct traced {
	struct attempt attempt;
	struct diagnosis diagnosis;
};

static int add_sentence(json_t *lines, struct buf *out)
{
	return json_array_append_new(lines, words_sentence(out));
}

static int add_lines(json_t *lines, const char *text)
{
	int rc = 0;

	while (text && *text) {
		struct buf line = {0};
		size_t len = strcspn(text, "\n");

		buf_add(&line, text, len);
		rc |= json_array_append_new(lines, words_take(&line));
		text += len + (text[len] == '\n');
	}
	return rc;
}

static const char *without_finding(const struct diagnosis *diagnosis)
{
	const struct rank *rank = diagnosis->rank;

	if (diagnosis->trouble == TROUBLE_FAILED && rank->signal == SIGKILL &&
	    rank->raised == NEVER)
		return "No finding on its node. SIGKILL comes from outside: the scheduler, a limit "
		       "on memory or a person.";
	return rank->stopped ? "No finding on its node."
			     : "No finding on its node: this is the job's own.";
}

static int add_about_finding(json_t *lines, const struct traced *traced)
{
	const struct diagnosis *diagnosis = &traced->diagnosis;
	const json_t *event = diagnosis->finding ? diagnosis->finding->event : NULL;
	struct buf out = {0};

	if (diagnosis->oom_kill && !diagnosis->explained) {
		buf_printf(&out, "Memory ran out on its node as it ended: %s",
			   json_get_text(diagnosis->oom_kill->event, "message"));
		return add_sentence(lines, &out);
	}
	if (!event)
		return !diagnosis->rank || diagnosis->trouble == TROUBLE_MISMATCH
			       ? 0
			       : add_lines(lines, without_finding(diagnosis));
	buf_puts(&out, diagnosis->explained ? "A finding can explain it: "
					    : "Its node has a finding, which may be unrelated: ");
	buf_puts(&out, json_get_text(event, "subject"));
	if (!diagnosis->rank)
		buf_printf(&out, " on %s", diagnosis->finding->origin->node);
	buf_printf(&out, " %s (%s, %s, at %s)", json_get_text(event, "message"),
		   json_get_text(event, "code"), json_get_text(event, "severity"),
		   clock_format(diagnosis->finding->time).text);
	return add_sentence(lines, &out);
}

static int add_about_rank(json_t *lines, const struct rank *rank)
{
	struct buf out = {0};
	int rc = 0;

	if (json_get_text(rank->json, "gpu")[0]) {
		buf_printf(&out, "Its GPU is %s", json_get_text(rank->json, "gpu"));
		rc |= add_sentence(lines, &out);
	}
	if (json_is_true(json_object_get(rank->json, "withheld")))
		rc |= add_lines(
			lines,
			"Stacks and exceptions are withheld. Run ripstop explain on that node as "
			"the job's user, or give fleet explain a --token-file.");
	return rc;
}

static int add_about_gaps(json_t *lines, const struct traced *traced)
{
	int64_t missing = attempt_missing(&traced->attempt);
	struct buf out = {0};

	if (traced->attempt.mixed)
		return add_lines(lines,
				 "Two processes claim the same rank, so these may be two jobs "
				 "of one name. Give each its own RIPSTOP_JOB.");
	if (traced->diagnosis.rank == &traced->attempt.absent)
		return add_lines(lines,
				 "A rank is traced only from that call on, so it has no stack.");
	if (missing <= 0)
		return 0;
	buf_puts(&out, "The evidence has no trace of ");
	words_number(missing, &out);
	buf_printf(&out, " of the job's ranks%s",
		   traced->diagnosis.rank ? "" : ", and the cause may lie with one of those");
	return add_sentence(lines, &out);
}

static bool is_stuck(const struct diagnosis *diagnosis)
{
	return diagnosis->trouble == TROUBLE_STALLED || diagnosis->trouble == TROUBLE_MISMATCH;
}

static json_t *evidence_of(const struct traced *traced, const struct traced *other,
			   const json_t *where)
{
	json_t *lines = json_array(), *summary;
	struct buf out = {0};
	int rc = add_lines(lines, json_string_value(where));

	if (!traced->diagnosis.rank && is_stuck(&traced->diagnosis))
		rc |= answer_add_calls(lines, &traced->attempt, &traced->diagnosis);
	rc |= add_about_finding(lines, traced);
	if (traced->diagnosis.rank)
		rc |= add_about_rank(lines, traced->diagnosis.rank);
	rc |= add_about_gaps(lines, traced);
	if (other->diagnosis.trouble != TROUBLE_NONE) {
		summary = answer_summary(&other->attempt, &other->diagnosis);
		buf_printf(&out, "In the attempt before: %s",
			   summary ? json_string_value(summary) : "");
		rc |= json_array_append_new(lines, words_take(&out)) | (summary ? 0 : -1);
		json_decref(summary);
	}
	return json_unless_failed(lines, rc);
}

static json_t *number_of(const struct rank *rank)
{
	return rank && rank->number >= 0 ? json_integer(rank->number) : json_null();
}

static json_t *text_of(const struct rank *rank, const char *key)
{
	return json_text(rank ? json_get_text(rank->json, key) : NULL);
}

static json_t *node_of(const struct rank *rank)
{
	return json_text(rank ? rank->origin->node : NULL);
}

static json_t *pid_of(const struct rank *rank)
{
	int64_t pid = rank ? json_get_int(rank->json, "pid", 0) : 0;

	return pid ? json_integer(pid) : json_null();
}

static const char *status_of(const struct rank *rank)
{
	if (rank->stopped)
		return "suspended";
	if (rank->stalled != NEVER)
		return "stalled";
	if (rank_failure(rank) != FAILURE_NONE)
		return "died";
	return rank->ended == NEVER ? "running" : "ended";
}

static json_t *rank_to_json(const struct rank *rank, bool in_trouble)
{
	int64_t reported = rank->stalled != NEVER ? rank->stalled : rank_failed_at(rank);

	return json_pack("{s:o, s:o, s:o, s:s, s:s, s:n, s:o, s:o, s:n, s:n, s:b, s:o, s:o}",
			 "node", node_of(rank), "rank", number_of(rank), "pid", pid_of(rank),
			 "watch", TRACE_WATCH, "status", status_of(rank), "step", "last_beat",
			 json_time(rank->last_beat), "reported",
			 reported == NEVER ? json_null() : json_time(reported), "state", "wchan",
			 "suspect", in_trouble && rank->suspect, "gpu", text_of(rank, "gpu"),
			 "activity", answer_activity(rank));
}

static json_t *ranks_of(const struct traced *traced)
{
	bool in_trouble = traced->diagnosis.trouble != TROUBLE_NONE;
	json_t *list = json_array();
	int rc = 0;

	for (int suspect = 1; suspect >= 0; suspect--)
		FOR_EACH_RANK (rank, &traced->attempt)
			if (rank->suspect == suspect)
				rc |= json_array_append_new(list, rank_to_json(rank, in_trouble));
	return json_unless_failed(list, rc);
}

static json_t *first_stalled_of(const struct diagnosis *diagnosis)
{
	const struct rank *rank = diagnosis->rank;

	if (diagnosis->trouble == TROUBLE_NONE || diagnosis->trouble == TROUBLE_SLOW)
		return json_null();
	return json_pack("{s:o, s:o, s:o, s:o, s:s, s:n, s:n, s:n}", "time",
			 json_time(diagnosis->time), "node", node_of(rank), "rank", number_of(rank),
			 "pid", pid_of(rank), "watch", TRACE_WATCH, "step", "state", "wchan");
}

/* With no rank to name, a finding is the cause, as it is for a job without traces. */
static json_t *cause_of(const struct diagnosis *diagnosis, json_t *where)
{
	const struct rank *rank = diagnosis->rank;
	const json_t *event = diagnosis->explained ? diagnosis->finding->event : NULL;
	char subject[32] = "";
	json_t *cause;

	if (rank && rank->number >= 0)
		TEXT_FORMAT(subject, "rank %" PRId64, rank->number);
	if (event && !rank)
		cause = finding_as_cause(diagnosis->finding);
	else
		cause = json_pack("{s:s, s:o, s:o, s:o, s:o, s:n, s:o}", "kind",
				  kinds[diagnosis->trouble], "node", node_of(rank), "subject",
				  json_text(subject), "rank", number_of(rank), "time",
				  diagnosis->trouble ? json_time(diagnosis->time) : json_null(),
				  "message", "action", json_text(json_get_text(event, "action")));
	cause = json_with(cause, "gpu", text_of(rank, "gpu"));
	cause = json_with(cause, "where", json_incref(where));
	cause = json_with(cause, "slower_by",
			  diagnosis->trouble == TROUBLE_SLOW ? json_real(diagnosis->slowness.share)
							     : json_null());
	return json_with(cause, "finding",
			 event ? finding_as_cause(diagnosis->finding) : json_null());
}

/* A slow rank moves on, and so its stack shows only where it happened to be. */
static json_t *where_of(const struct traced *traced)
{
	const struct diagnosis *diagnosis = &traced->diagnosis;

	if (diagnosis->rank && diagnosis->trouble != TROUBLE_SLOW)
		return rank_where(diagnosis->rank, diagnosis->trouble);
	FOR_EACH_RANK (rank, &traced->attempt)
		if (diagnosis->trouble == TROUBLE_FAILED && rank->raised != NEVER &&
		    (rank->suspect || !diagnosis->suspects))
			return rank_where(rank, TROUBLE_FAILED);
	return json_null();
}

static json_t *answer_of(const struct traced *traced, const struct traced *other)
{
	const struct diagnosis *diagnosis = &traced->diagnosis;
	json_t *where = where_of(traced);
	json_t *answer = json_pack(
		"{s:o, s:b, s:o, s:o, s:b, s:o, s:o, s:b, s:o}", "summary",
		answer_summary(&traced->attempt, diagnosis), "known", true, "cause",
		cause_of(diagnosis, where), "first_stalled", first_stalled_of(diagnosis),
		"ambiguous", diagnosis->trouble != TROUBLE_NONE && !diagnosis->rank, "evidence",
		evidence_of(traced, other, where), "ranks", ranks_of(traced), "traced", true,
		"stacks",
		is_stuck(diagnosis) ? attempt_group_stacks(&traced->attempt) : json_array());

	json_decref(where);
	return answer;
}

static int examine(struct traced *traced, const struct timeline *timeline, const json_t *nodes,
		   size_t back)
{
	if (attempt_read(&traced->attempt, timeline, nodes, back) < 0)
		return -1;
	return diagnose(&traced->attempt, timeline, &traced->diagnosis);
}

/* The program's own watches may show trouble that its collectives do not. */
static bool watches_say_more(const struct timeline *timeline, const struct traced *traced)
{
	return traced->diagnosis.trouble == TROUBLE_NONE && timeline->suspects &&
	       timeline->members->status != MEMBER_RESUMED &&
	       timeline->members->reported >= traced->attempt.started;
}

/* Two steps of a Slurm job can run side by side, and then the one in trouble matters. */
static bool earlier_matters_more(const struct traced *earlier, const struct traced *latest)
{
	return latest->diagnosis.trouble == TROUBLE_NONE &&
	       earlier->diagnosis.trouble != TROUBLE_NONE && earlier->attempt.ended == NEVER;
}

json_t *traced_answer(struct timeline *timeline, const json_t *nodes)
{
	struct traced latest = {0}, earlier = {0};
	const struct traced *shown = &latest, none = {0};
	json_t *answer = NULL;

	if (examine(&latest, timeline, nodes, 0) == 0 &&
	    examine(&earlier, timeline, nodes, 1) == 0) {
		if (earlier_matters_more(&earlier, &latest))
			shown = &earlier;
		if (!shown->attempt.rank_count || watches_say_more(timeline, shown)) {
			answer = json_object();
		} else {
			answer = answer_of(shown, shown == &latest ? &earlier : &none);
			timeline->suspects = 0;
			timeline->cause =
				shown->diagnosis.explained ? shown->diagnosis.finding : NULL;
		}
	}
	attempt_free(&latest.attempt);
	attempt_free(&earlier.attempt);
	return answer;
}
