#include "slurm/parse.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

int64_t slurm_parse_time(const char *text)
{
	int64_t seconds = strtoll(text, NULL, 10);

	return seconds > 0 && seconds < INT64_MAX / SECOND ? seconds * SECOND : 0;
}

bool slurm_split(char *line, char **fields, size_t count)
{
	for (size_t i = 0; i + 1 < count && line; i++)
		fields[i] = strsep(&line, "|");
	fields[count - 1] = line;
	return line != NULL;
}

bool slurm_parse_setting(const char *config, const char *name, char *value, size_t size)
{
	char key[64];
	const char *at;

	TEXT_FORMAT(key, "\n%s ", name);
	text_copy(value, size, "");
	if (!(at = strstr(config, key)))
		return false;
	at += strlen(key);
	at += strspn(at, " =");
	return text_format(value, size, "%.*s", (int)strcspn(at, "\n"), at);
}

/* The nodes of a heterogeneous job are numbered through all of its components. */
static int add_nodes(const char *list, const char *node, struct job *job, struct error *err)
{
	struct strlist nodes = {0};
	int result = *list ? hostlist_expand(list, SLURM_MAX_NODES, &nodes, err) : 0;

	for (size_t i = 0; i < nodes.count && job->place < 0; i++)
		if (text_equal(nodes.items[i], node) && job->nodes + i <= INT_MAX)
			job->place = (int)(job->nodes + i);
	job->nodes += nodes.count;
	strlist_free(&nodes);
	return result;
}

enum { ID, NAME, UID, RUN, STARTED, STATE, REQUEUE, BATCH, NODE_LIST, COMMENT, JOB_FIELDS };

static int fill_job(char **fields, struct job *job, struct error *err)
{
	const char *comment = text_trim(fields[COMMENT]);

	TEXT_SET(job->name, fields[NAME]);
	TEXT_FORMAT(job->whole, "%.*s", (int)strcspn(job->name, "+"), job->name);
	job->started = slurm_parse_time(fields[STARTED]);
	job->running = text_equal(fields[STATE], "RUNNING");
	job->can_requeue = !text_equal(fields[REQUEUE], "0") && !text_equal(fields[BATCH], "0");
	buf_reset(&job->comment);
	buf_puts(&job->comment, text_equal(comment, "(null)") ? "" : comment);
	if (job->comment.failed)
		return error_no_memory(err);
	if (units_integer(fields[UID], 0, UINT32_MAX, &job->uid, err) < 0)
		return -1;
	return units_integer(fields[RUN], 0, UINT32_MAX, &job->run, err);
}

/* Component 1 of the heterogeneous job 7 is named 7+1, and its tasks say that they are job 7. */
static bool is_component(const char *name, const char *id)
{
	return text_starts(name, id) && name[strlen(id)] == '+';
}

int slurm_parse_job(char *text, const char *id, const char *node, struct job *job,
		    struct error *err)
{
	char *fields[JOB_FIELDS];
	bool found = false;

	job->nodes = 0;
	job->place = -1;
	while (text) {
		bool own;

		if (!slurm_split(strsep(&text, "\n"), fields, JOB_FIELDS))
			continue;
		/* Asked for an array's id, squeue lists all of its tasks. */
		own = !found && text_equal(fields[ID], id);
		if (!own && !is_component(fields[NAME], id))
			continue;
		found |= own;
		if ((own && fill_job(fields, job, err) < 0) ||
		    (text_equal(fields[STATE], "RUNNING") &&
		     add_nodes(fields[NODE_LIST], node, job, err) < 0))
			return error_prefix(err, "squeue's line for job %s", fields[ID]);
	}
	return found;
}
