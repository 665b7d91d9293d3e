/* prolog, epilog and task-prolog: what Slurm runs. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "cmd/ripstop-lease/commands.h"
#include "inventory/read_pkeys.h"
#include "lease/handoff.h"
#include "lease/prolog.h"

#define READ_DEADLINE (4 * SECOND)
#define KEY_WAIT (10 * SECOND)

static int start_hook(struct context *context, const char *usage, const char *about,
		      struct slurm_job *job)
{
	const struct flag flags[] = {COMMON_FLAGS(context), {0}};

	cli_parse(&(struct cli){usage, about, flags}, context->argc, context->argv);
	if (context->clean)
		return error_set(&context->err, "--clean here would drop every other job's lease");
	return slurm_job_from_environment(job, &context->err) < 0 ? -1
								  : context_load_config(context);
}

int cmd_prolog(struct context *context)
{
	struct slurm_job job;
	int rc = start_hook(
		context, "ripstop lease prolog [OPTION...]",
		"Acquires the keys of the job that Slurm is starting, and waits if it must.", &job);

	if (rc < 0)
		return context_exit_status(context, rc);
	rc = prolog_run(context->config, &job, log_warning, &context->err);
	if (rc == 0 || context->config->slurm.optional)
		return 0;
	return rc == ALLOCATOR_NONE ? EXIT_NONE : EXIT_UNKNOWN;
}

int cmd_epilog(struct context *context)
{
	struct slurm_job job;

	if (start_hook(context, "ripstop lease epilog [OPTION...]",
		       "Releases the keys of the job that Slurm has ended.", &job) < 0 ||
	    context_open_manager(context) < 0)
		return context_exit_status(context, -1);
	return context_exit_status(context, epilog_run(context->manager, &job, &context->err));
}

struct lookup {
	const struct handoff_sources *sources;
	int64_t key;
};

/* Returns two lines: the index, and any message for the job. */
static int look_up(const void *arg, struct strlist *lines, struct error *err)
{
	const struct lookup *lookup = arg;
	struct error why = {0};
	char index[16];

	TEXT_FORMAT(index, "%d",
		    pkeys_await(lookup->sources->root, lookup->key, lookup->sources->wait, &why));
	if (strlist_add(lines, index) < 0 || strlist_add(lines, why.text) < 0)
		return error_no_memory(err);
	return 0;
}

/* Runs in a child process, since an adapter that hangs must not hold up the task. */
static int find_index(const struct handoff_sources *sources, int64_t key, struct error *why)
{
	struct strlist lines = {0};
	int index = -1;

	if (subprocess_run(look_up, &(struct lookup){sources, key}, sources->wait + READ_DEADLINE,
			   &lines, why) < 0) {
		error_prefix(why, "cannot read the ports' P_Keys, so NCCL_IB_PKEY is not set");
	} else if (lines.count == 2) {
		index = (int)strtol(lines.items[0], NULL, 10);
		error_set(why, "%s", lines.items[1]);
	}
	strlist_free(&lines);
	return index;
}

/* It needs no configuration file. It exits with 0 whatever fails, or Slurm would end the task. */
int cmd_task_prolog(struct context *context)
{
	struct handoff_sources sources = {.find_index = find_index, .root = "/", .wait = KEY_WAIT};
	const struct flag flags[] = {
		{"server", "URL", "a 'serve' that has the cookies' secrets; may be repeated",
		 .list = &sources.servers},
		{"munge-socket", "PATH", "if it is not MUNGE's usual one",
		 .text = &sources.munge_socket},
		{"root", "DIR", "read the ports' P_Keys from this tree instead of /",
		 .text = &sources.root},
		{"wait", "DURATION", "for the P_Key to reach the node's ports; default: 10s",
		 .duration = &sources.wait},
		{0},
	};
	struct slurm_job job;
	struct buf out = {0};

	cli_parse(&(struct cli){"ripstop lease task-prolog [OPTION...]",
				"Prints the lines with which Slurm puts a job's keys into a task's "
				"environment.",
				flags},
		  context->argc, context->argv);
	if (slurm_job_from_environment(&job, &context->err) < 0 ||
	    handoff_task_prolog(&job, &sources, &out, &context->err) < 0)
		handoff_print(&context->err, &out);
	strlist_free(&sources.servers);
	cli_print(&out, 0);
	return 0;
}
