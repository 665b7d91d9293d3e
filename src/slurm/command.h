/*
 * Runs Slurm's own commands, since its library changes with every release. Every call to Slurm goes
 * through here, so each gets the same path, slurm.conf and environment. No shell is involved. It
 * blocks. Any thread.
 */
#ifndef RIPSTOP_SLURM_COMMAND_H
#define RIPSTOP_SLURM_COMMAND_H

#include "base/spawn.h"
#include "slurm/config.h"

/* Every member may be zero. */
struct slurm_client {
	const struct slurm_config *config; /* for slurm.bin and slurm.conf */
	const atomic_bool *cancel;
	int64_t timeout;     /* for each command; 20 s */
	size_t output_limit; /* 16 MiB */
};

/*
 * Fails unless the command exits with 0. Times are printed as seconds since the epoch. `out`, which
 * may be NULL, must be empty.
 */
int slurm_command(const struct slurm_client *client, const char *const *args, struct buf *out,
		  struct error *err);
/* The same, but `out` also gets standard error, and is filled even if the command fails. */
int slurm_command_with_errors(const struct slurm_client *client, const char *const *args,
			      struct buf *out, struct error *err);

#endif
