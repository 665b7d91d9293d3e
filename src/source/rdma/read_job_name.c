/*
 * From Slurm 26.05 a job's cgroup is named by its SLUID, as in /s5K1KKYAYG5D00/step_0/user/task_0,
 * from which the job's id cannot be worked out. The step's slurmstepd has the id in its title, and
 * lives in the step's cgroup "slurm" (src/plugins/cgroup/v2/cgroup_v2.c, slurmstepd.c).
 */
#include "source/rdma/read_job_name.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/root.h"
#include "base/text.h"
#include "model/probe.h"
#include "reader/values.h"

#define FILE_LIMIT ((size_t)1 << 20)
#define SLUID_DIGITS "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
#define STEP "/step_"
#define STEPD_TITLE "slurmstepd: ["
#define ID_VARIABLE "SLURM_JOB_ID="

enum { SLUID_LEN = 14 };

/* An empty text if the process has gone, or may not be read. */
static const char *read_proc(int root, int64_t pid, const char *file, struct buf *text)
{
	char path[64];

	TEXT_FORMAT(path, "proc/%" PRId64 "/%s", pid, file);
	buf_reset(text);
	if (root_read(root, path, FILE_LIMIT, text, NULL) < 0)
		buf_reset(text);
	return buf_text(text);
}

static const char *find_sluid(const char *path)
{
	for (const char *at = path; (at = strstr(at, "/s")); at++)
		if (strspn(at + 2, SLUID_DIGITS) == SLUID_LEN - 1 &&
		    text_starts(at + 1 + SLUID_LEN, STEP))
			return at + 1;
	return NULL;
}

static int64_t id_after(const char *text, const char *prefix)
{
	return text_starts(text, prefix) ? strtoll(text + strlen(prefix), NULL, 10) : 0;
}

static int64_t id_of_stepd(int root, const char *path, const char *sluid)
{
	const char *step = sluid + SLUID_LEN + 1;
	struct buf pids = {0}, title = {0};
	char file[PATH_MAX], *rest;
	int64_t id = 0;

	TEXT_FORMAT(file, "sys/fs/cgroup%.*s/slurm/cgroup.procs",
		    (int)(step + strcspn(step, "/\n") - path), path);
	root_read(root, file, FILE_LIMIT, &pids, NULL);
	rest = pids.data;
	for (char *pid; id <= 0 && (pid = strsep(&rest, "\n"));)
		id = id_after(read_proc(root, strtoll(pid, NULL, 10), "cmdline", &title),
			      STEPD_TITLE);
	buf_free(&pids);
	buf_free(&title);
	return id;
}

/* The job can set this itself, so it is not verified. */
static int64_t id_in_environment(int root, int64_t pid)
{
	struct buf pairs = {0};
	int64_t id = 0;

	read_proc(root, pid, "environ", &pairs);
	for (size_t at = 0; id <= 0 && at < pairs.len; at += strlen(pairs.data + at) + 1)
		id = id_after(pairs.data + at, ID_VARIABLE);
	buf_free(&pairs);
	return id;
}

/* Slurm's commands take a SLUID too, so that stands in for an id that cannot be found. */
static bool name_by_sluid(int root, int64_t pid, const char *cgroups, char *job, size_t size)
{
	const char *line = strstr(cgroups, "0::/"), *path = line ? line + strlen("0::") : "";
	const char *sluid = find_sluid(path);
	int64_t id;

	if (!sluid)
		return false;
	if ((id = id_of_stepd(root, path, sluid)) > 0 || (id = id_in_environment(root, pid)) > 0)
		return text_format(job, size, "slurm:%" PRId64, id);
	return text_format(job, size, "slurm:%.*s", SLUID_LEN, sluid);
}

void job_name_of(int root, int64_t pid, char *job, size_t size)
{
	struct buf text = {0};
	const char *cgroups = read_proc(root, pid, "cgroup", &text);

	if (!name_by_sluid(root, pid, cgroups, job, size) && !value_job(cgroups, job, size))
		text_format(job, size, "pid:%" PRId64, pid);
	buf_free(&text);
}

bool is_probe_helper(int root, int64_t pid)
{
	struct buf name = {0};
	bool is_helper = text_equal(read_proc(root, pid, "comm", &name), PROBE_HELPER_PROGRAM "\n");

	buf_free(&name);
	return is_helper;
}
