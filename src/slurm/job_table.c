#include "slurm/job_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define ANY_RUN INT64_MAX

/* In any other state, including one that a later Slurm adds, a job counts as live. */
static const char *const ended_states[] = {"BOOT_FAIL",	    "CANCELLED", "COMPLETED",
					   "DEADLINE",	    "FAILED",	 "NODE_FAIL",
					   "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};

struct job_run_name job_run_name(struct job_run run)
{
	struct job_run_name name;

	TEXT_FORMAT(name.text, "%" PRId64 ".r%" PRId64, run.id, run.restarts);
	return name;
}

/* Reads a number and advances past it. False unless it has 1 to 10 digits. */
static bool take_number(const char **at, int64_t *value)
{
	size_t digits = strspn(*at, DIGITS);

	*value = strtoll(*at, NULL, 10);
	*at += digits;
	return digits && digits <= 10;
}

static bool parse_name(const char *name, struct job_run *run)
{
	run->restarts = ANY_RUN;
	if (!take_number(&name, &run->id))
		return false;
	if (!text_starts(name, ".r"))
		return !*name;
	name += 2;
	return take_number(&name, &run->restarts) && !*name;
}

bool is_job_run_name(const char *name)
{
	return parse_name(name, &(struct job_run){0});
}

static bool take_column(const char **at, int64_t *value)
{
	bool found = take_number(at, value) && **at == ' ';

	*at += strspn(*at, " ");
	return found;
}

static int parse_row(const char *line, struct job_table *table, struct error *err)
{
	const char *at = line + strspn(line, " ");
	struct live_job *job;
	struct job_run run;
	char state[32];

	if (!take_column(&at, &run.id) || !take_column(&at, &run.restarts) ||
	    !TEXT_FORMAT(state, "%.*s", (int)strcspn(at, " \n"), at) || !state[0])
		return error_set(err,
				 "expected a job's id, restarts and state from squeue, not '%.*s'",
				 (int)strcspn(line, "\n"), line);
	for (size_t i = 0; i < COUNT(ended_states); i++)
		if (text_equal(state, ended_states[i]))
			return 0;
	if (!(job = ARRAY_PUSH(table->jobs, table->count)))
		return error_no_memory(err);
	*job = (struct live_job){run, text_equal(state, "COMPLETING")};
	return 0;
}

static int by_id(const void *left, const void *right)
{
	const struct live_job *a = left, *b = right;

	return (a->run.id > b->run.id) - (a->run.id < b->run.id);
}

int job_table_parse(const char *text, struct job_table *table, struct error *err)
{
	for (; *(text += strspn(text, "\n")); text += strcspn(text, "\n"))
		if (parse_row(text, table, err) < 0)
			return -1;
	ARRAY_SORT(table->jobs, table->count, by_id);
	return 0;
}

bool job_table_has_run(const struct job_table *table, const char *name)
{
	const struct live_job *job;
	struct live_job wanted;

	if (!table->count || !parse_name(name, &wanted.run))
		return false;
	job = bsearch(&wanted, table->jobs, table->count, sizeof wanted, by_id);
	return job && (job->completing || job->run.restarts <= wanted.run.restarts);
}

void job_table_free(struct job_table *table)
{
	free(table->jobs);
	*table = (struct job_table){0};
}
