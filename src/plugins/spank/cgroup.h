/* Limits the adapter objects of a Slurm job, by the rdma controller of cgroup v2. Any thread. */
#ifndef RIPSTOP_PLUGINS_SPANK_CGROUP_H
#define RIPSTOP_PLUGINS_SPANK_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Sets the limit on each adapter, for the whole job that `task` belongs to. */
int cgroup_limit_rdma(pid_t task, int64_t objects, struct error *err);

#endif
