/*
 * Whether Slurm can load spank_ripstop.so. A plugin loads only into the major version that it was
 * built for, and Slurm runs jobs without an optional one that does not. It blocks. Any thread.
 */
#ifndef RIPSTOP_SLURM_PLUGIN_H
#define RIPSTOP_SLURM_PLUGIN_H

#include <stdatomic.h>

#include "slurm/config.h"

/*
 * Returns 1 if Slurm skips the plugin, with a warning in `why`; 0 if it loads the plugin or is not
 * configured to; -1 if Slurm cannot be asked. `config` may be NULL.
 */
int slurm_skips_plugin(const struct slurm_config *config, const atomic_bool *cancel,
		       struct error *why);

#endif
