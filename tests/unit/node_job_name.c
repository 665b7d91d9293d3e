/* The job of a process, in a tree that is laid out as Slurm 26.05's source does it. */
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "source/rdma/read_job_name.h"
#include "unit.h"

#define STEP "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0"
#define PUT(folder, path, text) put((folder), (path), (text), sizeof(text) - 1)

static void put(const char *folder, const char *name, const char *text, size_t len)
{
	char path[PATH_MAX], parent[PATH_MAX];

	TEXT_FORMAT(path, "%s/%s", folder, name);
	TEXT_SET(parent, path);
	assert_int_equal(file_make_dirs(dirname(parent), 0755, NULL), 0);
	assert_int_equal(file_replace(path, text, len, 0644, NULL), 0);
}

static void expect(int root, const char *name)
{
	char job[64];

	job_name_of(root, 50, job, sizeof job);
	assert_string_equal(job, name);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

static void the_most_reliable_source_names_the_job(void **state)
{
	char folder[] = "/tmp/rs-XXXXXX";
	int root = root_open(mkdtemp(folder), NULL);

	expect(root, "pid:50");
	PUT(folder, "proc/50/cgroup", "0::/user.slice/s5K1KKYAYG5D00/app\n");
	expect(root, "pid:50");
	PUT(folder, "proc/50/cgroup", "0::/system.slice/slurmstepd.scope/job_9/step_0/user\n");
	expect(root, "slurm:9");
	PUT(folder, "proc/50/cgroup", "0::" STEP "/user/task_0\n");
	expect(root, "slurm:s5K1KKYAYG5D00");
	PUT(folder, "proc/50/environ", "A=SLURM_JOB_ID=1\0SLURM_JOB_ID=77\0");
	expect(root, "slurm:77");
	PUT(folder, "sys/fs/cgroup" STEP "/slurm/cgroup.procs", "39\n40\n");
	PUT(folder, "proc/40/cmdline", "slurmstepd: [4242.0 stepmgr]\0\0\0");
	expect(root, "slurm:4242");
	file_close(root);
	assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_most_reliable_source_names_the_job)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
