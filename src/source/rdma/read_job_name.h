/* Which job a process belongs to, by its cgroup. Any thread. */
#ifndef RIPSTOP_SOURCE_RDMA_READ_JOB_NAME_H
#define RIPSTOP_SOURCE_RDMA_READ_JOB_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Gives "slurm:ID", "pod:UID" or else "pid:PID". `root` is as root_open gives it. */
void job_name_of(int root, int64_t pid, char *job, size_t size);
/* Whether the process is the helper of a probe, which is no job. */
bool is_probe_helper(int root, int64_t pid);

#endif
