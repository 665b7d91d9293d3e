/*
 * Finds a failed epilog in slurmd's log. Slurm drains a node whose epilog fails, but on one that is
 * drained already it changes nothing (_drain_node in its src/slurmctld/node_mgr.c), so the log is
 * the only trace. Any thread.
 */
#ifndef RIPSTOP_SLURM_EPILOG_H
#define RIPSTOP_SLURM_EPILOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The path of this node's log, from `scontrol show config`. False if slurmd writes none. */
bool slurm_log_path(const char *config, const char *node, char *path, size_t size);
/* Whether the line says that an epilog failed, at `since` or later. */
bool slurm_line_is_failed_epilog(const char *line, int64_t since);
/* The same for the last 16 MiB of a file. A log that cannot be read shows no failure. */
bool slurm_log_has_failed_epilog(const char *path, int64_t since);

#endif
