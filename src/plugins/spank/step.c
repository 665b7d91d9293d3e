#include "plugins/spank/step.h"

#include <string.h>
#include <sys/resource.h>

#include "base/text.h"
#include "inventory/read_capacity.h"
#include "plugins/spank/cgroup.h"
#include "plugins/spank/lookup.h"
#include "policy/job_trace.h"
#include "policy/marks.h"
#include "policy/share.h"

void step_log(const char *consequence, const struct error *err)
{
	struct error clean = *err;

	text_clean(clean.text);
	slurm_error("ripstop: %s: %s", consequence, clean.text);
}

/* Makes a copy, because each change to the environment moves the original. */
static int copy_environment(spank_t spank, struct strlist *own, struct error *err)
{
	char **pairs = NULL;

	if (spank_get_item(spank, S_JOB_ENV, &pairs) != ESPANK_SUCCESS)
		return error_set(err, "Slurm does not show the step's environment");
	for (; pairs && *pairs; pairs++)
		if (strlist_add(own, *pairs) < 0)
			return error_no_memory(err);
	return 0;
}

static bool uses_gpu(const struct strlist *own)
{
	const char *count = pairs_get(own, "SLURM_GPUS_ON_NODE");

	return pairs_get(own, "SLURM_STEP_GPUS") || pairs_get(own, "SLURM_JOB_GPUS") ||
	       (count && !text_equal(count, "0"));
}

/* Slurm gives MiB, and 0 where it does not count memory. */
static int memory_share(const struct step *step, spank_item_t item, int64_t *total,
			struct error *err)
{
	uint64_t mib = 0;

	if (spank_get_item(step->spank, item, &mib) != ESPANK_SUCCESS)
		return error_set(err, "Slurm does not say how much memory it gave");
	if ((*total = capacity_memory(step->paths.root, err)) < 0)
		return -1;
	return share_percent(mib > INT64_MAX >> 20 ? INT64_MAX : (int64_t)mib << 20, *total);
}

static bool asked_for_an_amount(const struct strlist *own)
{
	const char *per_node = pairs_get(own, "SLURM_MEM_PER_NODE");

	return (per_node && !text_equal(per_node, "0")) || pairs_get(own, "SLURM_MEM_PER_CPU") ||
	       pairs_get(own, "SLURM_MEM_PER_GPU");
}

/*
 * --mem=0 reaches a node as a number, the node's RealMemory, which is less than the kernel's total.
 * Only slurmctld knows that number. To spare it, it is not asked for a step whose batch script
 * already had all of the memory.
 */
static bool has_all_memory(const struct step *step, const struct strlist *own)
{
	const char *outer = pairs_get(own, MEM_SHARE_VARIABLE);
	uint64_t of_step, of_job;
	struct error err;
	int64_t all;

	if (spank_get_item(step->spank, S_STEP_ALLOC_MEM, &of_step) != ESPANK_SUCCESS ||
	    spank_get_item(step->spank, S_JOB_ALLOC_MEM, &of_job) != ESPANK_SUCCESS ||
	    of_step < of_job || asked_for_an_amount(own))
		return false;
	if (outer && text_equal(outer, "100"))
		return true;
	if ((all = lookup_allocatable_mib(step->timeout, &err)) < 0)
		step_log("cannot tell whether the step has all of the memory", &err);
	return all > 0 && of_step >= (uint64_t)all;
}

static int exported_memory_share(const struct step *step, const struct strlist *own,
				 struct error *err)
{
	int64_t total;
	int percent = memory_share(step, S_STEP_ALLOC_MEM, &total, err);

	return percent >= 50 && percent < 100 && has_all_memory(step, own) ? 100 : percent;
}

static int cpu_share(const struct step *step, struct error *err)
{
	uint16_t cpus = 0;
	int64_t total;

	if (spank_get_item(step->spank, S_JOB_NCPUS, &cpus) != ESPANK_SUCCESS || !cpus)
		return error_set(err, "Slurm does not say how many CPUs it gave");
	return (total = capacity_cpus(step->paths.root, err)) < 0 ? -1 : share_percent(cpus, total);
}

/* An unknown share is unset, so that the step does not inherit an outer step's value. */
static void set_share(const struct step *step, const char *name, int percent,
		      const struct error *err)
{
	char text[64];

	if (percent < 0) {
		TEXT_FORMAT(text, "%s is not set", name);
		step_log(text, err);
		spank_unsetenv(step->spank, name);
		return;
	}
	TEXT_FORMAT(text, "%d", percent);
	spank_setenv(step->spank, name, text, 1);
}

/* Unsets what the policy gave an outer step, which may not hold for this step or this node. */
static void unset_inherited(const struct step *step, const struct strlist *own)
{
	const char *marks = pairs_get(own, MARKS_VARIABLE);

	for (size_t i = 0; marks && i < own->count; i++) {
		const char *pair = own->items[i], *equals = strchr(pair, '=');
		char name[POLICY_MAX_NAME + 1];

		if (equals && TEXT_FORMAT(name, "%.*s", (int)(equals - pair), pair) &&
		    marks_have(marks, name, equals + 1))
			spank_unsetenv(step->spank, name);
	}
	spank_unsetenv(step->spank, MARKS_VARIABLE);
}

static void set_variables(const struct step *step, const struct job_env *env)
{
	struct buf marks = {0};

	for (size_t i = 0; i < env->count; i++) {
		const struct setting *setting = &env->items[i];
		spank_err_t rc =
			spank_setenv(step->spank, setting->name, setting->value, setting->force);

		/*
		 * A search path also holds the user's entries, so an inner step must not unset it.
		 */
		if (rc == ESPANK_SUCCESS && !setting->extends)
			marks_add(&marks, setting->name, setting->value);
		else if (rc != ESPANK_SUCCESS && rc != ESPANK_ENV_EXISTS)
			slurm_error("ripstop: %s is not set: %s", setting->name,
				    spank_strerror(rc));
	}
	if (marks.len && !marks.failed)
		spank_setenv(step->spank, MARKS_VARIABLE, marks.data, 1);
	buf_free(&marks);
}

static void find_ports(const struct step *step, const struct job_facts *facts,
		       struct strlist *ports)
{
	struct strlist groups = {0}, notes = {0};
	struct error err;

	if (job_groups(step->policy, facts, &groups, &err) < 0 ||
	    (groups.count &&
	     lookup_ports(&step->paths, &groups, step->timeout, ports, &notes, &err) < 0))
		step_log("no variable with ${ports.GROUP} is set", &err);
	for (size_t i = 0; i < notes.count; i++)
		slurm_info("ripstop: %s", notes.items[i]);
	strlist_free(&groups);
	strlist_free(&notes);
}

/* The user's own value: not one that the policy gave an outer step. */
static const char *own_value(const void *own, const char *name)
{
	const char *value = pairs_get(own, name);

	return value && marks_have(pairs_get(own, MARKS_VARIABLE), name, value) ? NULL : value;
}

static int apply_rules(const struct step *step, const struct strlist *own, struct error *err)
{
	const struct job_facts facts = {
		.gpu = uses_gpu(own),
		.partition = pairs_get(own, "SLURM_JOB_PARTITION"),
		.account = pairs_get(own, "SLURM_JOB_ACCOUNT"),
	};
	struct strlist ports = {0};
	struct job_env env = {0};
	int rc;

	find_ports(step, &facts, &ports);
	if ((rc = job_env_make(step->policy, &facts, &ports, &env, err)) == 0) {
		if (job_env_add_trace(&env, &(struct job_trace){step->trace_dir, own_value, own},
				      err) < 0)
			step_log("the step is not traced", err);
		unset_inherited(step, own);
		set_variables(step, &env);
	}
	job_env_free(&env);
	strlist_free(&ports);
	return rc;
}

void step_set_environment(const struct step *step)
{
	struct strlist own = {0};
	struct error err;

	if (copy_environment(step->spank, &own, &err) < 0 || apply_rules(step, &own, &err) < 0)
		step_log("the policy's variables are not set", &err);
	set_share(step, MEM_SHARE_VARIABLE, exported_memory_share(step, &own, &err), &err);
	set_share(step, CPU_SHARE_VARIABLE, cpu_share(step, &err), &err);
	strlist_free(&own);
}

static int limit_memlock(const struct step *step, struct error *err)
{
	int64_t total = 0;
	int percent = memory_share(step, S_STEP_ALLOC_MEM, &total, err);
	struct rlimit limit;

	if (percent < 0)
		return -1;
	limit.rlim_cur = limit.rlim_max = (rlim_t)share_of(percent, total);
	if (setrlimit(RLIMIT_MEMLOCK, &limit) < 0)
		return error_errno(err, "cannot set RLIMIT_MEMLOCK to %llu bytes",
				   (unsigned long long)limit.rlim_max);
	/*
	 * Otherwise Slurm would next apply the submitter's limit, which is a login node's few MiB.
	 */
	spank_unsetenv(step->spank, "SLURM_RLIMIT_MEMLOCK");
	return 0;
}

void step_limit_memlock(const struct step *step)
{
	struct error err;

	if (step->policy->limit_memlock && limit_memlock(step, &err) < 0)
		step_log("locked memory is not held to the share", &err);
}

/* The steps of a job share one limit, so the limit follows from the whole job's memory. */
static int limit_rdma(const struct step *step, struct error *err)
{
	int64_t total;
	int percent = memory_share(step, S_JOB_ALLOC_MEM, &total, err);
	pid_t task;

	if (percent < 0)
		return -1;
	if (percent == 100)
		return 0;
	if (spank_get_item(step->spank, S_TASK_PID, &task) != ESPANK_SUCCESS)
		return error_set(err, "Slurm does not say which process the task is");
	return cgroup_limit_rdma(task, share_of(percent, step->policy->adapter_objects), err);
}

void step_limit_rdma(const struct step *step)
{
	struct error err;

	if (step->policy->limit_rdma && limit_rdma(step, &err) < 0)
		step_log("adapter objects are not held to the share", &err);
}
