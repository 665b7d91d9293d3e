#include "slurm/plugin.h"

#include <string.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"

#define PLUGIN "spank_ripstop"
#define TIMEOUT (10 * SECOND)

static int find_complaint(char *output, struct error *why)
{
	for (char *line; (line = strsep(&output, "\n"));) {
		if (!strstr(line, PLUGIN))
			continue;
		text_clean(line);
		error_set(why,
			  "Slurm does not load " PLUGIN ".so, so jobs run without the job policy; "
			  "build the plugin against this release of Slurm, and check its path in "
			  "plugstack.conf. Slurm says: %.400s",
			  line);
		return 1;
	}
	return 0;
}

/*
 * srun loads the plugins of plugstack.conf before it reads its options, names each one that fails,
 * and asks the controller nothing. The shell only joins its two outputs.
 */
int slurm_skips_plugin(const struct slurm_config *config, const atomic_bool *cancel,
		       struct error *why)
{
	char srun[PATH_MAX + 16], conf[PATH_MAX + 16];
	struct spawn spawn = {
		.argv = TEXTS("/bin/sh", "-c", "exec \"$0\" --version 2>&1", srun),
		.env = *config->conf ? TEXTS(conf) : NULL,
		.timeout = TIMEOUT,
		.cancel = cancel,
	};
	int status, skips;

	TEXT_FORMAT(srun, "%s%ssrun", config->bin, *config->bin ? "/" : "");
	TEXT_FORMAT(conf, "SLURM_CONF=%s", config->conf);
	status = spawn_run(&spawn, why);
	skips = find_complaint(spawn.output.data, why);
	buf_free(&spawn.output);
	return skips || status == 0 ? skips : -1;
}
