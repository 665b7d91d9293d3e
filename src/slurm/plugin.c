#include "slurm/plugin.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "slurm/command.h"

#define PLUGIN "spank_ripstop"
#define TIMEOUT (10 * SECOND)

static int find_load_error(char *output, struct error *why)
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
 * srun loads the plugins of plugstack.conf before it reads its options, and names each one that
 * fails. With --version it does not contact the controller.
 */
int slurm_skips_plugin(const struct slurm_config *config, const atomic_bool *cancel,
		       struct error *why)
{
	const struct slurm_client client = {config, cancel, TIMEOUT};
	struct buf output = {0};
	int result = slurm_command_with_errors(&client, TEXTS("srun", "--version"), &output, why);

	if (find_load_error(output.data, why))
		result = 1;
	buf_free(&output);
	return result;
}
