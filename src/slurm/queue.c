#include "slurm/queue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "slurm/parse.h"

/* With PrivateData=jobs, squeue silently hides other users' jobs from an ordinary user. */
static int check_visibility(const struct slurm_client *client, struct error *err)
{
	char private[256], user[256], own[32];
	struct buf config = {0};

	if (geteuid() == 0)
		return 0;
	if (slurm_command(client, TEXTS("scontrol", "show", "config"), &config, err) < 0)
		return -1;
	slurm_parse_setting(buf_text(&config), "PrivateData", private, sizeof(private));
	slurm_parse_setting(buf_text(&config), "SlurmUser", user, sizeof(user));
	buf_free(&config);
	TEXT_FORMAT(own, "(%u)", (unsigned)geteuid());
	if (strstr(private, "jobs") && !strstr(user, own))
		return error_set(err,
				 "Slurm's PrivateData hides other users' jobs from this one; run "
				 "as SlurmUser or root");
	return 0;
}

int slurm_list_jobs(const struct slurm_client *client, struct job_table *jobs, struct error *err)
{
	const char *const *args = TEXTS("squeue", "--all", "--noheader", "--states=all",
					"--Format=JobID:12,RestartCnt:12,State:24");
	struct buf rows = {0};
	int result;

	if (check_visibility(client, err) < 0 || slurm_command(client, args, &rows, err) < 0)
		return -1;
	result = job_table_parse(buf_text(&rows), jobs, err);
	buf_free(&rows);
	return result;
}

int slurm_list_comments(const struct slurm_client *client, struct buf *comments, struct error *err)
{
	const char *const *args = TEXTS("squeue", "--all", "--noheader",
					"--states=RUNNING,SUSPENDED", "--Format=admin_comment:0");

	return slurm_command(client, args, comments, err);
}

/* For the first id of an array, squeue lists all of its tasks. */
static char *find_row(char *rows, int64_t id)
{
	for (char *row, *rest; (row = strsep(&rows, "\n"));)
		if (strtoll(row, &rest, 10) == id)
			return text_trim(rest);
	return NULL;
}

int slurm_read_comment(const struct slurm_client *client, int64_t id, struct buf *comment,
		       struct error *err)
{
	char jobs[64];
	const char *const *args = TEXTS("squeue", "--all", "--noheader", "--states=all", jobs,
					"--Format=JobID:12,admin_comment:0");
	struct buf rows = {0};
	const char *found;
	int result = 0;

	TEXT_FORMAT(jobs, "--jobs=%" PRId64, id);
	if (slurm_command(client, args, &rows, err) < 0)
		return -1;
	if (!(found = find_row(rows.data, id)))
		result = error_set(err, "Slurm does not list the job %" PRId64, id);
	else if (!text_equal(found, "(null)"))
		buf_puts(comment, found);
	buf_free(&rows);
	return comment->failed ? error_no_memory(err) : result;
}

int slurm_write_comment(const struct slurm_client *client, const char *job,
			const struct buf *comment, struct error *err)
{
	struct buf update = {0};
	char id[64];
	int result;

	TEXT_FORMAT(id, "JobId=%s", job);
	buf_printf(&update, "AdminComment=%s", buf_text(comment));
	if (comment->failed || update.failed)
		result = error_no_memory(err);
	else
		result = slurm_command(client, TEXTS("scontrol", "update", id, update.data), NULL,
				       err);
	buf_free(&update);
	return result;
}
