/* Who a rank is, by the variables of torchrun, Slurm and the launchers of MPI. */
#include <stdlib.h>
#include <unistd.h>

#include "lib/identity.h"
#include "tracer/private.h"

const char *launcher_text(const char *variable)
{
	const char *text = getenv(variable);

	return text ? text : "";
}

int32_t launcher_number(const char *variable)
{
	return (int32_t)identity_number(variable);
}

/* Like torchrun, DeepSpeed's launcher leaves the variables of Slurm or MPI as it found them. */
static bool is_under_deepspeed(void)
{
	return getenv("CROSS_RANK") && getenv("LOCAL_SIZE") && launcher_number("RANK") >= 0;
}

static int32_t own_rank(void)
{
	if (is_under_deepspeed() && launcher_number("RIPSTOP_RANK") < 0)
		return launcher_number("RANK");
	return (int32_t)identity_rank();
}

/* The order matches that of own_rank. */
static int32_t world_size(void)
{
	static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS",
					    "WORLD_SIZE", NULL};
	bool is_nested = getenv("TORCHELASTIC_RUN_ID") || is_under_deepspeed();
	int32_t world = is_nested ? launcher_number("WORLD_SIZE") : -1;

	for (const char *const *name = names; world < 0 && *name; name++)
		world = launcher_number(*name);
	return world;
}

/* Slurm writes "8" or "8(x4)" if all nodes have as many tasks, and otherwise a list. */
static int32_t ranks_per_node(const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (count < 1 || count > INT32_MAX || (*end && *end != '(') || strchr(end, ','))
		return -1;
	return (int32_t)count;
}

/* Launchers may be nested. The one that counts is the one that started a world of this size. */
static int32_t local_world_size(int32_t world)
{
	static const struct {
		const char *world, *local;
	} launchers[] = {
		{"WORLD_SIZE", "LOCAL_WORLD_SIZE"},
		{"WORLD_SIZE", "LOCAL_SIZE"},
		{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
		{"SLURM_NTASKS", "SLURM_STEP_TASKS_PER_NODE"},
	};

	for (size_t i = 0; world > 0 && i < sizeof launchers / sizeof *launchers; i++)
		if (launcher_number(launchers[i].world) == world && getenv(launchers[i].local))
			return ranks_per_node(launcher_text(launchers[i].local));
	return -1;
}

void launcher_describe(struct segment_header *header, int rank, int world)
{
	header->rank = rank >= 0 ? rank : own_rank();
	header->world = world >= 0 ? world : world_size();
	header->local_world = local_world_size(header->world);
	header->restarts = launcher_number("TORCHELASTIC_RESTART_COUNT");
	TRACER_COPY(header->step, getenv("SLURM_STEP_ID"));
	if (getenv("MASTER_PORT"))
		snprintf(header->rendezvous, sizeof header->rendezvous, "%.80s:%.8s",
			 launcher_text("MASTER_ADDR"), launcher_text("MASTER_PORT"));
	else
		TRACER_COPY(header->rendezvous, getenv("PMIX_NAMESPACE"));
}

static bool spans_nodes(void)
{
	const char *master = launcher_text("MASTER_ADDR");
	int32_t here = launcher_number("LOCAL_WORLD_SIZE");

	if (!master[0])
		return false;
	if (here >= 0)
		return here < launcher_number("WORLD_SIZE");
	return strcmp(master, "localhost") != 0 && strncmp(master, "127.", 4) != 0;
}

/*
 * A job without a name gets one that all of its ranks arrive at, and no other running job does. The
 * name is public, so it holds only the start of the launch's word.
 */
void launcher_name_job(char *job, size_t size)
{
	if (identity_job()[0])
		tracer_copy(job, size, identity_job());
	else if (spans_nodes())
		snprintf(job, size, "torch-%.80s-%.8s", launcher_text("MASTER_ADDR"),
			 launcher_text("MASTER_PORT"));
	else if (launcher_text(TRACE_ENV_LAUNCH)[0])
		snprintf(job, size, "run-%.8s", launcher_text(TRACE_ENV_LAUNCH));
	else
		snprintf(job, size, "pid-%d", getppid());
}
