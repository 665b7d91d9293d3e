/* Drains and resumes one node. A drain is Ripstop's own if its reason starts with "ripstop:". */
#ifndef RIPSTOP_SLURM_NODE_H
#define RIPSTOP_SLURM_NODE_H

#include "enforce/scheduler.h"
#include "slurm/config.h"

/* `config` must outlast it. */
struct scheduler *slurm_node_create(const struct slurm_config *config, struct error *err);

#endif
