#include "cmd/ripstop-fleet/schedulers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "kube/api.h"
#include "slurm/command.h"

struct choice {
	const struct options *options;
	struct targets *targets;
};

static int add_node(const struct choice *choice, const char *name, const char *address,
		    struct error *err)
{
	char host[HOSTLIST_NAME_MAX + 3];

	if (choice->options->by_name || !address[0])
		return targets_add(choice->targets, name, NULL, err);
	TEXT_FORMAT(host, strchr(address, ':') ? "[%s]" : "%s", address);
	return targets_add(choice->targets, name, host, err);
}

static int slurm(const char *const *args, struct buf *out, struct error *err)
{
	return slurm_command(&(struct slurm_client){0}, args, out, err);
}

/* `flag` is sinfo's, and chooses the nodes. */
static int add_slurm_nodes(const struct choice *choice, const char *flag, const char *value,
			   struct error *err)
{
	struct buf out = {0};
	/* Hidden partitions hold jobs too, but sinfo refuses --all beside a partition's name. */
	const char *all = text_equal(flag, "--nodes") ? "--all" : NULL;
	int rc = slurm(TEXTS("sinfo", "--noheader", "--Node", "--format=%N %o", flag, value, all),
		       &out, err);

	if (rc == 0 && !out.len)
		rc = error_set(err, "Slurm lists no node for '%.80s'; see sinfo", value);
	for (char *rest = out.data, *line; rc == 0 && (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, " ");

		if (line)
			rc = add_node(choice, name, text_trim(line), err);
	}
	buf_free(&out);
	return rc;
}

/* The controller forgets a job some minutes after its end; the accounting database does not. */
static int ask_job_nodes(const char *job, struct buf *out, struct error *err)
{
	if (slurm(TEXTS("squeue", "--noheader", "--states=all", "--format=%N", "--jobs", job), out,
		  err) == 0)
		return 0;
	return slurm(TEXTS("sacct", "--noheader", "--parsable2", "--allocations",
			   "--format=NodeList", "--jobs", job),
		     out, NULL);
}

/* An array's or a heterogeneous job's nodes come on several lines. */
static void join_lists(char *lines, struct buf *list)
{
	for (const char *line; (line = strsep(&lines, "\n"));)
		if (line[0] && !text_equal(line, "None assigned"))
			buf_printf(list, "%s%s", list->len ? "," : "", line);
}

static int add_job(const struct choice *choice, const char *job, struct error *err)
{
	struct buf out = {0}, list = {0};
	int rc = -1;

	if (!job[0] || job[strspn(job, "0123456789_+")])
		error_set(err, "expected the id of a Slurm job; for another job, give --nodes");
	else
		rc = ask_job_nodes(job, &out, err);
	join_lists(out.data, &list);
	if (list.failed)
		rc = error_no_memory(err);
	if (rc == 0)
		rc = list.len ? add_slurm_nodes(choice, "--nodes", list.data, err)
			      : error_set(err, "Slurm has given it no nodes");
	buf_free(&out);
	buf_free(&list);
	return rc < 0 ? error_prefix(err, "job '%.80s'", job) : 0;
}

static int add_kube_node(const json_t *node, void *choice, struct error *err)
{
	const json_t *addresses = json_object_get(json_object_get(node, "status"), "addresses");
	const char *address = "";

	for (size_t i = 0; !address[0] && i < json_array_size(addresses); i++)
		if (text_equal(json_get_text(json_array_get(addresses, i), "type"), "InternalIP"))
			address = json_get_text(json_array_get(addresses, i), "address");
	return add_node(choice, json_get_text(json_object_get(node, "metadata"), "name"), address,
			err);
}

/*
 * Chooses the kubeconfig as kubectl does, but reads only the first of several files in KUBECONFIG.
 */
static struct kube *open_kube(const char *given, struct error *err)
{
	const char *listed = getenv("KUBECONFIG"), *home = getenv("HOME");
	char path[PATH_MAX];

	if (given)
		return kube_create(given, err);
	if (listed && listed[0]) {
		TEXT_FORMAT(path, "%.*s", (int)strcspn(listed, ":"), listed);
		return kube_create(path, err);
	}
	TEXT_FORMAT(path, "%s/.kube/config", home ? home : "");
	return kube_create(
		access(path, F_OK) < 0 && getenv("KUBERNETES_SERVICE_HOST") ? NULL : path, err);
}

static int add_selected(struct choice *choice, const char *selector, struct error *err)
{
	struct kube *kube = open_kube(choice->options->kubeconfig, err);
	struct kube_call call = {.metadata_only = choice->options->by_name, .timeout = MINUTE};
	struct buf path = {0};
	int rc = -1;

	buf_puts(&path, "/api/v1/nodes?labelSelector=");
	http_escape(&path, selector);
	call.path = path.data;
	if (kube)
		rc = path.failed ? error_no_memory(err)
				 : kube_list(kube, &call, add_kube_node, choice, err);
	kube_destroy(kube);
	buf_free(&path);
	return rc < 0 ? error_prefix(err, "--selector") : 0;
}

int schedulers_add(const struct options *options, struct targets *targets, struct error *err)
{
	struct choice choice = {options, targets};

	/* An empty value, as from an unset shell variable, must not select every node. */
	if (text_equal(options->partition, "") || text_equal(options->selector, ""))
		return error_set(err, "--%s is empty",
				 text_equal(options->partition, "") ? "partition" : "selector");
	if (options->partition &&
	    add_slurm_nodes(&choice, "--partition", options->partition, err) < 0)
		return error_prefix(err, "--partition");
	if (options->job && add_job(&choice, options->job, err) < 0)
		return -1;
	return options->selector ? add_selected(&choice, options->selector, err) : 0;
}
