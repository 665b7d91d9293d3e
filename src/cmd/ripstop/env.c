#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "inventory/read_capacity.h"
#include "policy/ports.h"
#include "policy/share.h"
#include "policy/show.h"
#include "slurm/plugin.h"

struct question {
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
static int64_t memory_asked(const struct question *question, struct error *err)
{
	int64_t bytes;

	if (units_size(question->mem ? question->mem : question->mem_per_cpu, &bytes, err) < 0)
		return error_prefix(err, question->mem ? "--mem" : "--mem-per-cpu");
	if (question->mem_per_cpu && __builtin_mul_overflow(bytes, question->cpus, &bytes))
		return INT64_MAX;
	return bytes;
}

static int add_shares(const struct question *question, struct job_env *env, struct error *err)
{
	int64_t asked, total;

	if ((question->mem || question->mem_per_cpu) &&
	    ((asked = memory_asked(question, err)) < 0 ||
	     (total = capacity_memory(question->oneshot.root, err)) < 0 ||
	     share_export(env, MEM_SHARE_VARIABLE, share_percent(asked, total), err) < 0))
		return -1;
	if (question->cpus == UNKNOWN)
		return 0;
	if ((total = capacity_cpus(question->oneshot.root, err)) < 0)
		return -1;
	return share_export(env, CPU_SHARE_VARIABLE, share_percent(question->cpus, total), err);
}

static int answer(const struct question *question, const struct strlist *ports, struct buf *out,
		  struct error *err)
{
	enum env_format format = question->json ? ENV_JSON : question->shell ? ENV_SHELL : ENV_TEXT;
	struct job_env env = {0};
	int rc = job_env_make(question->policy, &question->facts, ports, &env, err);

	if (rc == 0 && (rc = add_shares(question, &env, err)) == 0)
		job_env_show(&env, &question->own, format, out);
	job_env_free(&env);
	return rc;
}

static int answer_with_ports(const struct oneshot *oneshot, void *arg, struct buf *out,
			     struct buf *messages)
{
	const struct question *question = arg;
	struct strlist ports = {0}, notes = {0};
	struct error err;
	int rc;

	if (oneshot->spec_error || oneshot->snapshot->unreadable[0])
		rc = error_set(&err, "%s",
			       oneshot->spec_error ? oneshot->spec_error
						   : oneshot->snapshot->unreadable);
	else if ((rc = ports_of_node(&question->groups, oneshot->spec, oneshot->snapshot, &ports,
				     &notes, &err)) == 0)
		rc = answer(question, &ports, out, &err);
	for (size_t i = 0; i < (rc < 0 ? 1 : notes.count); i++) {
		buf_puts(messages, rc < 0 ? "ripstop: error: " : "ripstop: warning: ");
		buf_clean(messages, rc < 0 ? err.text : notes.items[i]);
		buf_putc(messages, '\n');
	}
	strlist_free(&ports);
	strlist_free(&notes);
	return rc < 0 ? EXIT_UNKNOWN : 0;
}

static int check_flags(const struct question *question, struct error *err)
{
	if (question->json && question->shell)
		return error_set(err, "give --json or --shell, not both");
	if (question->mem && question->mem_per_cpu)
		return error_set(err, "give --mem or --mem-per-cpu, not both");
	if (question->cpus == 0)
		return error_set(err, "--cpus: expected at least 1, saw 0");
	if (question->mem_per_cpu && question->cpus == UNKNOWN)
		return error_set(err, "--mem-per-cpu needs --cpus");
	for (size_t i = 0; i < question->labels.count; i++)
		if (!strchr(question->labels.items[i], '='))
			return error_set(err, "--label: expected KEY=VALUE, saw '%.80s'",
					 question->labels.items[i]);
	return 0;
}

/* Returns an exit status, or -1. The adapters are read only if a rule needs them. */
static int ask(struct question *question, const char *path, struct buf *out, struct error *err)
{
	if (check_flags(question, err) < 0 || !(question->policy = policy_load(path, err)) ||
	    job_groups(question->policy, &question->facts, &question->groups, err) < 0)
		return -1;
	yaml_log_warnings(question->policy->tree);
	for (char **pair = environ; *pair; pair++)
		if (strlist_add(&question->own, *pair) < 0)
			return error_no_memory(err);
	if (!question->groups.count)
		return answer(question, &(struct strlist){0}, out, err);
	return oneshot_run(&question->oneshot, answer_with_ports, question, out, err);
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
	struct question q = {.cpus = UNKNOWN, .facts = {.label = pairs_get, .labels = &q.labels}};
	const char *path = POLICY_FILE;
	const struct flag flags[] = {
		{"policy", "FILE", "the job policy (" POLICY_FILE ")", .text = &path},
		{"gpu", NULL, "the job uses a GPU", .on = &q.facts.gpu},
		{"namespace", "NAME", "its Kubernetes namespace", .text = &q.facts.namespace},
		{"label", "KEY=VALUE", "a label of its pod; may be repeated", .list = &q.labels},
		{"partition", "NAME", "its Slurm partition", .text = &q.facts.partition},
		{"account", "NAME", "its Slurm account", .text = &q.facts.account},
		{"mem", "SIZE", "its memory, such as 64G; 0 for all", .text = &q.mem},
		{"mem-per-cpu", "SIZE", "its memory for each of --cpus", .text = &q.mem_per_cpu},
		{"cpus", "N", "its CPUs", .number = &q.cpus},
		{"json", NULL, "print JSON", .on = &q.json},
		{"shell", NULL, "print commands for a shell's eval", .on = &q.shell},
		ONESHOT_ROOT_FLAGS(q.oneshot),
		ONESHOT_SPEC_FLAGS(q.oneshot),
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
	status = ask(&q, path, &out, &err);
	if (status == 0)
		warn_of_skipped_plugin();
	policy_destroy(q.policy);
	strlist_free(&q.labels);
	strlist_free(&q.groups);
	strlist_free(&q.own);
	return cli_print(&out, status < 0 ? cli_fail(&err) : status);
}
