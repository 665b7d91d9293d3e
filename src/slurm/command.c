#include "slurm/command.h"

#include <assert.h>
#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"

#define TIMEOUT (20 * SECOND)
#define OUTPUT_LIMIT ((size_t)16 << 20)

int slurm_command(const struct slurm_config *config, const atomic_bool *cancel,
		  const char *const *args, struct buf *out, struct error *err)
{
	char program[PATH_MAX + 16], conf[PATH_MAX + 16];
	const char *argv[12] = {program};
	const char *env[] = {"SLURM_TIME_FORMAT=%s", *config->conf ? conf : NULL, NULL};
	struct spawn spawn = {
		.argv = argv,
		.env = env,
		.timeout = TIMEOUT,
		.output_limit = OUTPUT_LIMIT,
		.cancel = cancel,
	};
	int status;

	TEXT_FORMAT(program, "%s%s%s", config->bin, *config->bin ? "/" : "", args[0]);
	TEXT_FORMAT(conf, "SLURM_CONF=%s", config->conf);
	for (size_t i = 1; args[i]; i++) {
		assert(i + 1 < COUNT(argv));
		argv[i] = args[i];
	}
	status = spawn_run(&spawn, err);
	if (status < 0 && errno == ENOENT && *config->bin)
		error_set(
			err,
			"cannot run %s: there is no such file; set slurm.bin so that %s/scontrol and Slurm's other commands exist",
			program, config->bin);
	/* scontrol puts some of its complaints on standard output. */
	if (status > 0)
		error_set(err, "%s %s failed: %.400s", args[0], args[1],
			  *spawn.errors || !spawn.output.data ? spawn.errors
							      : text_trim(spawn.output.data));
	if (status == 0 && out)
		*out = spawn.output;
	else
		buf_free(&spawn.output);
	return status == 0 ? 0 : -1;
}
