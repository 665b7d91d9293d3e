/*
 * The agent is asked when a rank's deadline is due, when a rank has ended, when the command ends,
 * and otherwise every few seconds, for a rank that is slow.
 *
 * Ranks stall and fail within moments of each other, and an answer from the middle of that may be
 * wrong. So while an attempt runs, an answer is printed only if the next one agrees with it. It is
 * printed once.
 */
#include "run/ranks.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "client/client.h"
#include "explain/explain.h"
#include "run/ras.h"
#include "run/say.h"
#include "tracer/tracer.h"

#define ASK_SOON 250
#define ASK_WHILE_STALLED (2 * SECOND)
#define ASK_AT_LEAST (10 * SECOND)
#define ASK_TIMEOUT (5 * SECOND)
#define MOST_STACKS 3

/* The state of one attempt's ranks on this node. */
struct survey {
	const char *started;
	const json_t *attempt;
	bool has_ended, is_stalled;
	int64_t first_deadline; /* from now */
	/* With `srun ripstop run`, each rank has a watcher. Only the first one's prints. */
	bool is_for_another_watcher;
};

void ranks_init(struct ranks *ranks, const struct run_options *options,
		const struct command *command)
{
	*ranks = (struct ranks){.options = options,
				.command = command,
				.first_rank_due = clock_mono() + run_time_to_join(options)};
}

static int64_t time_to_deadline(const json_t *rank)
{
	int64_t now = clock_wall(), last_beat = json_get_time(rank, "last_beat", now);
	int64_t left = last_beat + json_get_int(rank, "period_ms", 0) - now;

	/*
	 * A rank that still runs well past its period has an allowance, of a length not known here.
	 */
	return left < -SECOND ? SECOND : left;
}

static struct survey survey_attempt(struct ranks *ranks, const json_t *attempt)
{
	struct survey survey = {json_get_text(attempt, "started"), attempt,
				.first_deadline = ASK_AT_LEAST};
	const json_t *rank;
	size_t i;

	survey.has_ended = json_get_text(attempt, "ended")[0];
	ranks->pid_count = 0;
	json_array_foreach (json_object_get(attempt, "ranks"), i, rank) {
		const char *status = json_get_text(rank, "status");
		pid_t pid = (pid_t)json_get_int(rank, "pid", 0);

		survey.is_stalled |= text_equal(status, "stalled");
		survey.is_for_another_watcher |= pid == ranks->command->pid && ranks->pid_count;
		if (text_equal(status, "running"))
			survey.first_deadline = MIN(survey.first_deadline, time_to_deadline(rank));
		if (!text_equal(status, "ended") && pid > 0 && kill(pid, 0) == 0 &&
		    ranks->pid_count < RANKS_MOST_PIDS)
			ranks->pids[ranks->pid_count++] = pid;
	}
	return survey;
}

/* Explains one attempt, as if the others had not been. */
static json_t *explain_attempt(json_t *evidence, json_t *attempt)
{
	json_t *alone = json_copy(evidence), *nodes = json_pack("[o]", alone), *explanation = NULL;

	if (nodes && json_object_set_new(alone, "attempts", json_pack("[O]", attempt)) == 0)
		explanation = explain_job(json_get_text(evidence, "job"), nodes, NULL);
	json_decref(nodes);
	return explanation;
}

/* The key is empty if there is nothing to say. */
static struct answer_key key_of(const json_t *explanation, const struct survey *survey)
{
	const json_t *cause = json_object_get(explanation, "cause");
	struct answer_key key = {""};

	if (explanation &&
	    (survey->is_stalled || !text_equal(json_get_text(cause, "kind"), "none")))
		TEXT_FORMAT(key.text, "%s %s %lld", survey->started, json_get_text(cause, "kind"),
			    (long long)json_get_int(cause, "rank", -1));
	return key;
}

/* An answer that names no rank has no frames, and the log may be all that the user keeps. */
static void write_rarest_stacks(const json_t *explanation, struct buf *text)
{
	const json_t *stacks = json_object_get(explanation, "stacks");

	if (json_get_text(json_object_get(explanation, "cause"), "where")[0])
		return;
	for (size_t i = 0; i < MIN(json_array_size(stacks), MOST_STACKS); i++) {
		const json_t *stack = json_array_get(stacks, i);

		buf_puts(text, json_get_int(stack, "count", 0) == 1 ? "  rank " : "  ranks ");
		buf_clean(text, json_get_text(stack, "ranks"));
		buf_puts(text, ": ");
		buf_clean(text, json_get_text(stack, "where"));
		buf_putc(text, '\n');
	}
}

static void say_answer(const struct ranks *ranks, const json_t *explanation)
{
	struct buf text = {0};

	explain_headline(explanation, &text);
	write_rarest_stacks(explanation, &text);
	buf_puts(&text, "For the whole job: ripstop fleet explain ");
	buf_clean(&text, json_get_text(explanation, "job"));
	if (!getenv("SLURM_JOB_ID"))
		buf_puts(&text, " --nodes HOSTLIST");
	say_without_blocking(ranks->options, buf_text(&text));
	buf_free(&text);
}

/* RAS can take seconds, so it is asked after the answer is out. */
static void say_what_ras_adds(const struct ranks *ranks, const json_t *attempt)
{
	struct buf text = {0};

	ras_describe(attempt, &text);
	if (text.len)
		say_without_blocking(ranks->options, buf_text(&text));
	buf_free(&text);
}

/* A job that is to be ended waits for RAS only if this node's evidence names no rank. */
static bool is_ras_wanted(const struct ranks *ranks, const json_t *explanation,
			  const struct survey *survey)
{
	bool is_named = json_get_int(json_object_get(explanation, "cause"), "rank", -1) >= 0;

	return survey->is_stalled && !survey->has_ended && !(ranks->options->signal && is_named);
}

/* Returns whether the answer is settled: printed now or earlier, or not to be printed. */
static bool report(struct ranks *ranks, const json_t *explanation, const struct survey *survey)
{
	struct answer_key key = key_of(explanation, survey);
	bool is_settled = !key.text[0] || survey->has_ended || ranks->command->ended ||
			  text_equal(key.text, ranks->candidate.text);

	ranks->candidate = key;
	if (ranks->has_said_stall && !survey->is_stalled && !key.text[0]) {
		say_without_blocking(ranks->options, "the ranks have resumed; that was no hang");
		ranks->has_said_stall = false;
		ranks->said = key;
	}
	if (!is_settled || !key.text[0] || text_equal(key.text, ranks->said.text))
		return is_settled;
	ranks->said = key;
	if (!survey->is_for_another_watcher) {
		say_answer(ranks, explanation);
		if (is_ras_wanted(ranks, explanation, survey))
			say_what_ras_adds(ranks, survey->attempt);
		ranks->has_said_stall = survey->is_stalled;
	}
	return true;
}

static int64_t time_to_next_question(const struct ranks *ranks, const struct survey *survey,
				     bool is_settled)
{
	if (!is_settled)
		return ASK_SOON;
	if (survey->is_stalled)
		return ASK_WHILE_STALLED;
	return survey->has_ended
		       ? SECOND
		       : MAX(ASK_SOON, MIN(survey->first_deadline, ranks->options->period));
}

/* Each attempt has the whole of --startup, since it compiles and loads its data anew. */
static bool is_starting(const struct ranks *ranks, const json_t *attempt)
{
	return ranks->options->startup && !ranks->command->ended &&
	       clock_wall() - json_get_time(attempt, "started", 0) < ranks->options->startup;
}

static bool review_attempt(struct ranks *ranks, json_t *evidence, json_t *attempt)
{
	struct survey survey = survey_attempt(ranks, attempt);
	json_t *explanation;
	bool is_settled;

	if (survey.is_stalled && !survey.has_ended && is_starting(ranks, attempt))
		return false;
	explanation = explain_attempt(evidence, attempt);
	is_settled = report(ranks, explanation, &survey);
	json_decref(explanation);
	ranks->ask_at = clock_mono() + time_to_next_question(ranks, &survey, is_settled);
	if (survey.has_ended) {
		TEXT_SET(ranks->closed_attempt, survey.started);
		ranks->has_said_stall = false;
	}
	return survey.is_stalled && is_settled;
}

static json_t *ask(struct ranks *ranks)
{
	struct client_call call = {.socket = ranks->options->agent_socket, .timeout = ASK_TIMEOUT};
	json_t *evidence = NULL;
	struct buf path = {0};
	struct error err;

	buf_puts(&path, EXPLAIN_ROUTE);
	client_query(&path, "launch", getenv(TRACE_ENV_LAUNCH));
	call.path = buf_text(&path);
	if (!(evidence = client_ask_json(&call, &err)) && !ranks->has_said_error) {
		ranks->has_said_error = true;
		error_prefix(&err,
			     "no answer is printed, and no signal sent, until the agent replies");
		say_without_blocking(ranks->options, err.text);
	}
	buf_free(&path);
	return evidence;
}

/*
 * Otherwise a job that cannot be traced, or that hangs as it starts, would pass for a healthy one.
 */
static void check_for_ranks(struct ranks *ranks, const json_t *evidence, int64_t now)
{
	const struct run_options *options = ranks->options;
	struct error line;

	if (json_array_size(json_object_get(evidence, "attempts")))
		ranks->first_rank_due = INT64_MAX;
	if (!evidence || now < ranks->first_rank_due || ranks->command->ended)
		return;
	ranks->first_rank_due = INT64_MAX;
	error_set(
		&line,
		"no rank is traced after %s: none has called init_process_group, MPI_Init or NCCL, "
		"or the job ignores or replaces PYTHONPATH or LD_PRELOAD, as python -I does",
		units_format_duration(run_time_to_join(options)).text);
	say_without_blocking(options, line.text);
}

static bool is_due(const struct ranks *ranks, int64_t now)
{
	for (size_t i = 0; i < ranks->pid_count; i++)
		if (kill(ranks->pids[i], 0) < 0)
			return true;
	return now >= ranks->ask_at || ranks->command->ended;
}

bool ranks_update(struct ranks *ranks, int64_t now)
{
	json_t *evidence, *attempt;
	bool is_stalled = false;
	size_t i;

	if (!is_due(ranks, now))
		return false;
	evidence = ask(ranks);
	check_for_ranks(ranks, evidence, now);
	ranks->pid_count = 0;
	ranks->ask_at = clock_mono() + (evidence ? SECOND : ASK_WHILE_STALLED);
	json_array_foreach (json_object_get(evidence, "attempts"), i, attempt)
		if (strcmp(json_get_text(attempt, "started"), ranks->closed_attempt) > 0)
			is_stalled = review_attempt(ranks, evidence, attempt);
	json_decref(evidence);
	return is_stalled && !ranks->command->ended;
}
