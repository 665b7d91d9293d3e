/*
 * Runs Slurm's own commands, since its library changes with every release. No shell is involved.
 * It blocks. Any thread.
 */
#ifndef RIPSTOP_SLURM_COMMAND_H
#define RIPSTOP_SLURM_COMMAND_H

#include <stdatomic.h>

#include "slurm/config.h"

/* Times are printed as seconds since the epoch. `out`, which may be NULL, must be empty. */
int slurm_command(const struct slurm_config *config, const atomic_bool *cancel,
		  const char *const *args, struct buf *out, struct error *err);

#endif
