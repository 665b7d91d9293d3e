#include "slurm/epilog.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "slurm/parse.h"

#define LOG_LIMIT ((off_t)16 << 20)

bool slurm_log_path(const char *config, const char *node, char *path, size_t size)
{
	char pattern[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
	bool fits = text_copy(path, size, "");

	if (!slurm_parse_setting(config, "SlurmdLogFile", pattern, sizeof(pattern)))
		return false;
	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = '\0';
	for (const char *at = pattern; fits && *at; at++) {
		if (at[0] == '%' && (at[1] == 'n' || at[1] == 'h'))
			fits = text_append(path, size, "%s", *++at == 'n' ? node : host);
		else
			fits = text_append(path, size, "%c", *at);
	}
	return fits && *path == '/';
}

/* LogTimeFormat is ISO 8601 in local time by default, or RFC 5424. Returns 0 for any other. */
static int64_t parse_stamp(const char *stamp)
{
	struct tm local = {.tm_isdst = -1};
	const char *rest = strptime(stamp, "%Y-%m-%dT%H:%M:%S", &local);
	int64_t wall = 0;

	if (!rest || clock_parse(stamp, &wall) == 0)
		return wall;
	wall = (int64_t)mktime(&local) * SECOND;
	if (*rest == '.' && strspn(rest + 1, DIGITS) == 3)
		wall += strtol(rest + 1, NULL, 10);
	return wall;
}

/*
 * src/slurmd/slurmd/req.c names the job as "[job 5]" up to 25.05, and as "JobId=5" or "SLUID=..."
 * later. With PrologFlags=RunInJob the line comes from the step "[5.extern]" (slurmstepd/mgr.c).
 */
bool slurm_line_is_failed_epilog(const char *line, int64_t since)
{
	char stamp[48], step[16];
	int end = 0;

	if (sscanf(line, "[%47[^]]] error: %n", stamp, &end) != 1)
		return false;
	if (end == 0 && (sscanf(line, "[%*[^]]] [%*[^].].%15[^]]] error: %n", step, &end) != 1 ||
			 end == 0 || !text_starts(step, "extern")))
		return false;
	line += end;
	return (text_starts(line, "[job ") || text_starts(line, "JobId=") ||
		text_starts(line, "SLUID=")) &&
	       strstr(line, " epilog failed status=") && parse_stamp(stamp) >= since;
}

bool slurm_log_has_failed_epilog(const char *path, int64_t since)
{
	/* In a container the log may be a pipe. Reading that would block, or steal its lines. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat info;
	FILE *log =
		fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? fdopen(fd, "r") : NULL;
	char line[1024];
	bool found = false;

	if (!log) {
		file_close(fd);
		return false;
	}
	if (info.st_size <= LOG_LIMIT || fseeko(log, -LOG_LIMIT, SEEK_END) == 0)
		while (!found && fgets(line, sizeof(line), log))
			found = slurm_line_is_failed_epilog(line, since);
	fclose(log);
	return found;
}
