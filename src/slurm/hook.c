#include "slurm/hook.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

/* Leaves `value` alone if the variable is not set. */
static int read_number(const char *name, int64_t *value, struct error *err)
{
	const char *text = getenv(name);

	if (text && units_integer(text, 0, UINT32_MAX, value, err) < 0)
		return error_prefix(err, "%s", name);
	return 0;
}

/* To scontrol, the first id of an array or a heterogeneous job means all of its parts. */
static void name_part(struct slurm_job *job, const char *whole, char separator, const char *part)
{
	int64_t id = -1, index = -1;

	if (read_number(whole, &id, NULL) == 0 && read_number(part, &index, NULL) == 0 && id > 0 &&
	    index >= 0)
		TEXT_FORMAT(job->name, "%" PRId64 "%c%" PRId64, id, separator, index);
}

int slurm_job_from_environment(struct slurm_job *job, struct error *err)
{
	const char *all_nodes = getenv("SLURM_HET_JOB_NODELIST");

	*job = (struct slurm_job){.nodes = all_nodes ? all_nodes : getenv("SLURM_JOB_NODELIST"),
				  .uid = -1};
	if (read_number("SLURM_JOB_ID", &job->run.id, err) < 0 ||
	    read_number("SLURM_JOB_RESTART_COUNT", &job->run.restarts, err) < 0 ||
	    read_number("SLURM_HET_JOB_ID", &job->leader, err) < 0 ||
	    read_number("SLURM_JOB_UID", &job->uid, err) < 0)
		return -1;
	if (!job->run.id)
		return error_set(err, "SLURM_JOB_ID is not set; this command is for Slurm to run");
	if (job->leader == job->run.id)
		job->leader = 0;
	TEXT_FORMAT(job->name, "%" PRId64, job->run.id);
	name_part(job, "SLURM_HET_JOB_ID", '+', "SLURM_HET_JOB_OFFSET");
	name_part(job, "SLURM_ARRAY_JOB_ID", '_', "SLURM_ARRAY_TASK_ID");
	return 0;
}
