/* SPANK's entry points. Each succeeds whatever happens, since a failure would end the job. */
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "plugins/spank/step.h"

SPANK_PLUGIN(ripstop, 1)

static int read_argument(struct step *step, const char *argument, const char **policy,
			 struct error *err)
{
	const char *timeout = NULL;
	const struct {
		const char *prefix;
		const char **value;
	} known[] = {
		{"policy=", policy},	      {"spec=", &step->paths.file},
		{"root=", &step->paths.root}, {"state_dir=", &step->paths.state_dir},
		{"timeout=", &timeout},	      {"trace_dir=", &step->trace_dir},
	};

	for (size_t i = 0; i < COUNT(known); i++) {
		if (!text_starts(argument, known[i].prefix))
			continue;
		*known[i].value = argument + strlen(known[i].prefix);
		if (timeout && (units_duration(timeout, &step->timeout, NULL) < 0 ||
				step->timeout < 2 || step->timeout > MINUTE))
			return error_set(err, "expected a timeout of up to 1m, saw '%s'", timeout);
		return 0;
	}
	return error_set(
		err, "expected policy=, spec=, state_dir=, root=, trace_dir= or timeout=, saw '%s'",
		argument);
}

static struct policy *load(struct step *step, int argc, char **argv, struct error *err)
{
	const char *path = POLICY_FILE;

	for (int i = 0; i < argc; i++) {
		if (read_argument(step, argv[i], &path, err) < 0) {
			error_prefix(err, "plugstack.conf");
			return NULL;
		}
	}
	return policy_load(path, err);
}

static void log_warnings(const struct policy *policy)
{
	struct strlist warnings = {0};

	yaml_warnings(policy->tree, &warnings);
	for (size_t i = 0; i < warnings.count; i++)
		slurm_info("ripstop: warning: %s", warnings.items[i]);
	strlist_free(&warnings);
}

/* Each callback reads the policy for itself, so that the plugin keeps no state in slurmstepd. */
static int with_policy(spank_t spank, int argc, char **argv, void (*act)(const struct step *),
		       bool is_first)
{
	struct step step = {spank, .trace_dir = LIBRARY_FOLDER, .timeout = 4 * SECOND};
	struct error err;
	struct policy *policy = load(&step, argc, argv, &err);

	if (policy && is_first)
		log_warnings(policy);
	if ((step.policy = policy))
		act(&step);
	else if (is_first)
		step_log("the job runs without the job policy", &err);
	policy_destroy(policy);
	return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	if (spank_context() != S_CTX_REMOTE)
		return ESPANK_SUCCESS;
	return with_policy(spank, argc, argv, step_set_environment, true);
}

int slurm_spank_task_init_privileged(spank_t spank, int argc, char **argv)
{
	return with_policy(spank, argc, argv, step_limit_memlock, false);
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
	int task;

	if (spank_get_item(spank, S_TASK_ID, &task) != ESPANK_SUCCESS || task != 0)
		return ESPANK_SUCCESS;
	return with_policy(spank, argc, argv, step_limit_rdma, false);
}
