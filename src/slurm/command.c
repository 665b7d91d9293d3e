#include "slurm/command.h"

#include <assert.h>
#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define DEFAULT_TIMEOUT (20 * SECOND)
#define DEFAULT_OUTPUT_LIMIT ((size_t)16 << 20)

/*
 * Users set these in their shells. They filter or reformat a command's output, or send the command
 * to another cluster, and a running job would then look as if it had ended.
 */
static const char *const user_defaults[] = {"SACCT_*",	"SCANCEL_*",	  "SCONTROL_*", "SINFO_*",
					    "SQUEUE_*", "SLURM_CLUSTERS", NULL};

/* Returns as spawn_run does, and leaves only the results in `spawn`. */
static int run(const struct slurm_client *client, const char *const *args, struct spawn *spawn,
	       struct error *err)
{
	const char *bin = client->config ? client->config->bin : "";
	const char *conf = client->config ? client->config->conf : "";
	char program[PATH_MAX + 16], conf_variable[PATH_MAX + 16];
	const char *argv[12] = {program};
	int status;

	TEXT_FORMAT(program, "%s%s%s", bin, *bin ? "/" : "", args[0]);
	TEXT_FORMAT(conf_variable, "SLURM_CONF=%s", conf);
	for (size_t i = 1; args[i]; i++) {
		assert(i + 1 < COUNT(argv));
		argv[i] = args[i];
	}
	spawn->argv = argv;
	spawn->env = TEXTS("SLURM_TIME_FORMAT=%s", *conf ? conf_variable : NULL);
	spawn->unset = user_defaults;
	spawn->timeout = client->timeout ? client->timeout : DEFAULT_TIMEOUT;
	spawn->output_limit = client->output_limit ? client->output_limit : DEFAULT_OUTPUT_LIMIT;
	spawn->cancel = client->cancel;
	status = spawn_run(spawn, err);
	spawn->argv = spawn->env = NULL;
	if (status < 0 && errno == ENOENT && *bin)
		error_set(
			err,
			"cannot run %s: there is no such file; set slurm.bin so that %s/scontrol and Slurm's other commands exist",
			program, bin);
	return status;
}

/* scontrol prints some of its errors on standard output. */
static int check_status(const char *const *args, struct spawn *spawn, int status, struct error *err)
{
	if (status <= 0)
		return status;
	return error_set(err, "%s %s failed: %.400s", args[0], args[1],
			 *spawn->errors || !spawn->output.data ? spawn->errors
							       : text_trim(spawn->output.data));
}

int slurm_command(const struct slurm_client *client, const char *const *args, struct buf *out,
		  struct error *err)
{
	struct spawn spawn = {0};
	int result = check_status(args, &spawn, run(client, args, &spawn, err), err);

	if (result == 0 && out)
		*out = spawn.output;
	else
		buf_free(&spawn.output);
	return result;
}

int slurm_command_with_errors(const struct slurm_client *client, const char *const *args,
			      struct buf *out, struct error *err)
{
	struct spawn spawn = {.merge_errors = true};
	int result = check_status(args, &spawn, run(client, args, &spawn, err), err);

	*out = spawn.output;
	return result;
}
