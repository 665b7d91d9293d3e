#include "plugins/spank/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define MOUNT "/sys/fs/cgroup"
#define FILE_LIMIT ((size_t)1 << 20)

/* A job's cgroup is the parent of its steps'; its own name differs between Slurm's versions. */
static int find_job(pid_t task, char folder[PATH_MAX], struct error *err)
{
	char path[64], *rest, *line, *step = NULL;
	struct buf text = {0};
	int rc;

	TEXT_FORMAT(path, "/proc/%d/cgroup", (int)task);
	rc = file_read(path, FILE_LIMIT, &text, err);
	for (rest = text.data; rc == 0 && !step && (line = strsep(&rest, "\n"));)
		if (text_starts(line, "0::/") && (step = strstr(line + 4, "/step_")))
			text_format(folder, PATH_MAX, MOUNT "%.*s", (int)(step - line - 3),
				    line + 3);
	buf_free(&text);
	if (rc == 0 && !step)
		return error_set(err, "the job has no cgroup of its own; that takes cgroup v2 and "
				      "ProctrackType=proctrack/cgroup");
	return rc;
}

static int write_setting(const char *path, const char *text, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), rc = 0;

	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0)
		rc = error_errno(err, "cannot write '%s' to %s", text, path);
	file_close(fd);
	return rc;
}

/* Neither systemd nor Slurm enables the rdma controller for child cgroups. */
static int enable_controller(const char *folder, struct error *err)
{
	char path[PATH_MAX];

	for (const char *end = folder + strlen(MOUNT); end; end = strchr(end + 1, '/')) {
		TEXT_FORMAT(path, "%.*s/cgroup.subtree_control", (int)(end - folder), folder);
		if (write_setting(path, "+rdma", err) < 0)
			return -1;
	}
	return 0;
}

/* rdma.max has a line for each adapter, and accepts one line in each write. */
static int limit_each(const char *path, int64_t objects, struct error *err)
{
	struct buf text = {0};
	char setting[128], *line;
	int rc = file_read(path, FILE_LIMIT, &text, err);

	for (char *rest = text.data; rc == 0 && (line = strsep(&rest, "\n")) && line[0];) {
		TEXT_FORMAT(setting, "%s hca_object=%lld", strsep(&line, " "), (long long)objects);
		rc = write_setting(path, setting, err);
	}
	buf_free(&text);
	return rc;
}

int cgroup_limit_rdma(pid_t task, int64_t objects, struct error *err)
{
	char path[PATH_MAX] = "";

	if (find_job(task, path, err) < 0 || enable_controller(path, err) < 0)
		return -1;
	TEXT_APPEND(path, "/rdma.max");
	return limit_each(path, objects, err);
}
