#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "inventory/read_capacity.h"
#include "policy/job_trace.h"
#include "policy/ports.h"
#include "policy/share.h"
#include "policy/show.h"
#include "slurm/plugin.h"

struct request {
	struct oneshot_options oneshot;
	const char *mem, *mem_per_cpu;
	int64_t cpus;
	bool json, shell;
	struct job_facts facts;
	struct strlist labels;

	struct policy *policy;
	struct strlist groups, own;
};

/* In bytes, or -1. */
static int64_t requested_memory(const struct request *request, struct error *err)
{
	int64_t bytes;

	if (units_size(request->mem ? request->mem : request->mem_per_cpu, &bytes, err) < 0)
		return error_prefix(err, request->mem ? "--mem" : "--mem-per-cpu");
	if (request->mem_per_cpu && __builtin_mul_overflow(bytes, request->cpus, &bytes))
		return INT64_MAX;
	return bytes;
}

static int add_shares(const struct request *request, struct job_env *env, struct error *err)
{
	int64_t asked, total;

	if ((request->mem || request->mem_per_cpu) &&
	    ((asked = requested_memory(request, err)) < 0 ||
	     (total = capacity_memory(request->oneshot.root, err)) < 0 ||
	     share_export(env, MEM_SHARE_VARIABLE, share_percent(asked, total), err) < 0))
		return -1;
	if (request->cpus == UNKNOWN)
		return 0;
	if ((total = capacity_cpus(request->oneshot.root, err)) < 0)
		return -1;
	return share_export(env, CPU_SHARE_VARIABLE, share_percent(request->cpus, total), err);
}

static int print_env(const struct request *request, const struct strlist *ports, struct buf *out,
		     struct error *err)
{
	enum env_format format = request->json ? ENV_JSON : request->shell ? ENV_SHELL : ENV_TEXT;
	struct job_env env = {0};
	int rc = job_env_make(request->policy, &request->facts, ports, &env, err);

	if (rc == 0)
		rc = job_env_add_trace(
			&env, &(struct job_trace){LIBRARY_FOLDER, pairs_get, &request->own}, err);
	if (rc == 0 && (rc = add_shares(request, &env, err)) == 0)
		job_env_show(&env, &request->own, format, out);
	job_env_free(&env);
	return rc;
}

static int print_env_with_ports(const struct oneshot *oneshot, void *arg, struct buf *out,
				struct buf *messages)
{
	const struct request *request = arg;
	struct strlist ports = {0}, notes = {0};
	struct error err;
	int rc;

	if (oneshot->spec_error || oneshot->snapshot->unreadable[0])
		rc = error_set(&err, "%s",
			       oneshot->spec_error ? oneshot->spec_error
						   : oneshot->snapshot->unreadable);
	else if ((rc = ports_of_node(&request->groups, oneshot->spec, oneshot->snapshot, &ports,
				     &notes, &err)) == 0)
		rc = print_env(request, &ports, out, &err);
	for (size_t i = 0; i < (rc < 0 ? 1 : notes.count); i++) {
		buf_puts(messages, rc < 0 ? "ripstop: error: " : "ripstop: warning: ");
		buf_clean(messages, rc < 0 ? err.text : notes.items[i]);
		buf_putc(messages, '\n');
	}
	strlist_free(&ports);
	strlist_free(&notes);
	return rc < 0 ? EXIT_UNKNOWN : 0;
}

static int check_flags(const struct request *request, struct error *err)
{
	if (request->json && request->shell)
		return error_set(err, "give --json or --shell, not both");
	if (request->mem && request->mem_per_cpu)
		return error_set(err, "give --mem or --mem-per-cpu, not both");
	if (request->cpus == 0)
		return error_set(err, "--cpus: expected at least 1, saw 0");
	if (request->mem_per_cpu && request->cpus == UNKNOWN)
		return error_set(err, "--mem-per-cpu needs --cpus");
	for (size_t i = 0; i < request->labels.count; i++)
		if (!strchr(request->labels.items[i], '='))
			return error_set(err, "--label: expected KEY=VALUE, saw '%.80s'",
					 request->labels.items[i]);
	return 0;
}

/* Returns an exit status, or -1. The adapters are read only if a rule needs them. */
static int run_request(struct request *request, const char *path, struct buf *out,
		       struct error *err)
{
	if (check_flags(request, err) < 0 || !(request->policy = policy_load(path, err)) ||
	    job_groups(request->policy, &request->facts, &request->groups, err) < 0)
		return -1;
	yaml_log_warnings(request->policy->tree);
	for (char **pair = environ; *pair; pair++)
		if (strlist_add(&request->own, *pair) < 0)
			return error_no_memory(err);
	if (!request->groups.count)
		return print_env(request, &(struct strlist){0}, out, err);
	return oneshot_run(&request->oneshot, print_env_with_ports, request, out, err);
}

/* Without a config file, Slurm's commands would look for a controller in DNS. */
static void warn_of_skipped_plugin(void)
{
	struct error why;

	if ((getenv("SLURM_CONF") || access("/etc/slurm/slurm.conf", R_OK) == 0 ||
	     access("/run/slurm/conf/slurm.conf", R_OK) == 0) &&
	    slurm_skips_plugin(NULL, NULL, &why) > 0)
		log_warning("%s", why.text);
}

int cmd_env(int argc, char **argv)
{
	struct request request = {.cpus = UNKNOWN,
				  .oneshot = {.without_helpers = true},
				  .facts = {.label = pairs_get, .labels = &request.labels}};
	const char *path = POLICY_FILE;
	const struct flag flags[] = {
		{"policy", "FILE", "the job policy (" POLICY_FILE ")", .text = &path},
		{"gpu", NULL, "the job uses a GPU", .on = &request.facts.gpu},
		{"namespace", "NAME", "its Kubernetes namespace", .text = &request.facts.namespace},
		{"label", "KEY=VALUE", "a label of its pod; may be repeated",
		 .list = &request.labels},
		{"partition", "NAME", "its Slurm partition", .text = &request.facts.partition},
		{"account", "NAME", "its Slurm account", .text = &request.facts.account},
		{"mem", "SIZE", "its memory, such as 64G; 0 for all", .text = &request.mem},
		{"mem-per-cpu", "SIZE", "its memory for each of --cpus",
		 .text = &request.mem_per_cpu},
		{"cpus", "N", "its CPUs", .number = &request.cpus},
		{"json", NULL, "print JSON", .on = &request.json},
		{"shell", NULL, "print commands for a shell's eval", .on = &request.shell},
		ONESHOT_ROOT_FLAGS(request.oneshot),
		ONESHOT_SPEC_FLAGS(request.oneshot),
		{0},
	};
	struct buf out = {0};
	struct error err;
	int status;

	cli_parse(&(struct cli){"ripstop env [OPTION...]",
				"Prints the variables that the job policy would give a job, and "
				"from which rule.",
				flags},
		  argc, argv);
	status = run_request(&request, path, &out, &err);
	if (status == 0)
		warn_of_skipped_plugin();
	policy_destroy(request.policy);
	strlist_free(&request.labels);
	strlist_free(&request.groups);
	strlist_free(&request.own);
	return cli_print(&out, status < 0 ? cli_fail(&err) : status);
}
