#include "plugins/spank/lookup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "base/subprocess.h"
#include "base/text.h"
#include "base/units.h"
#include "inventory/read_capacity.h"
#include "policy/ports.h"
#include "reader/node.h"

struct query {
	const struct spec_paths *paths;
	const struct strlist *groups;
	int64_t timeout;
};

static bool names_suffice(const struct spec *spec, const struct strlist *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		const struct spec_group *group = spec_group(spec, groups->items[i]);

		if (group && !ports_are_named(spec, group, NULL))
			return false;
	}
	return true;
}

static bool ignores_all(const void *arg, const struct device *device)
{
	return true;
}

/* The ports, an empty line, then the notes. */
static int answer(const struct query *query, const struct spec *spec,
		  const struct snapshot *snapshot, struct strlist *lines, struct error *err)
{
	struct strlist notes = {0};
	int rc = ports_of_node(query->groups, spec, snapshot, lines, &notes, err);

	if (rc == 0 && (strlist_add(lines, "") < 0 || strlist_add_all(lines, &notes) < 0))
		rc = error_no_memory(err);
	strlist_free(&notes);
	return rc;
}

/* No counter is read, and no adapter at all if names suffice. */
static int find_ports(const void *arg, struct strlist *lines, struct error *err)
{
	const struct query *query = arg;
	const char *root = query->paths->root ? query->paths->root : "/";
	struct node *node =
		node_create(&(struct node_options){root, .deadline = query->timeout / 2}, err);
	const struct snapshot *snapshot = node ? node_snapshot(node) : NULL;
	enum spec_status status;
	struct snapshot listed;
	struct spec *spec;

	if (!node)
		return -1;
	status = spec_load(query->paths, snapshot->hostname, snapshot->product, &spec, err);
	if (status == SPEC_ERROR || status == SPEC_NO_MATCH)
		return -1;
	if (names_suffice(spec, query->groups)) {
		snapshot_init(&listed);
		if (capacity_ports(root, &listed, err) < 0)
			return -1;
		return answer(query, spec, &listed, lines, err);
	}
	node_set_scope(node, &(struct node_scope){.ignores = ignores_all});
	node_sweep(node, SWEEP_STATE);
	snapshot = node_snapshot(node);
	if (snapshot->unreadable[0])
		return error_set(err, "%s", snapshot->unreadable);
	return answer(query, spec, snapshot, lines, err);
}

int lookup_ports(const struct spec_paths *paths, const struct strlist *groups, int64_t timeout,
		 struct strlist *ports, struct strlist *notes, struct error *err)
{
	struct strlist lines = {0}, *to = ports;
	int rc = subprocess_run(find_ports, &(struct query){paths, groups, timeout}, timeout,
				&lines, err);

	for (size_t i = 0; rc == 0 && i < lines.count; i++) {
		if (!lines.items[i][0])
			to = notes;
		else if (strlist_add(to, lines.items[i]) < 0)
			rc = error_no_memory(err);
	}
	strlist_free(&lines);
	return rc;
}

static int find_memory(const void *arg, struct strlist *lines, struct error *err)
{
	const char *given = getenv("SLURMD_NODENAME");
	node_info_msg_t *reply = NULL;
	char name[256] = "", mib[32];

	if (given)
		TEXT_SET(name, given);
	else if (gethostname(name, sizeof name - 1) == 0)
		name[strcspn(name, ".")] = '\0';
	if (slurm_load_node_single(&reply, name, SHOW_ALL) != SLURM_SUCCESS || !reply->record_count)
		return error_set(err, "slurmctld does not describe the node '%s': %s", name,
				 slurm_strerror(errno));
	TEXT_FORMAT(mib, "%" PRIu64,
		    reply->node_array->real_memory - reply->node_array->mem_spec_limit);
	return strlist_add(lines, mib) < 0 ? error_no_memory(err) : 0;
}

int64_t lookup_allocatable_mib(int64_t timeout, struct error *err)
{
	struct strlist lines = {0};
	int64_t mib = -1;

	if (subprocess_run(find_memory, NULL, timeout, &lines, err) == 0 &&
	    units_integer(lines.items[0], 1, INT64_MAX, &mib, err) < 0)
		mib = -1;
	strlist_free(&lines);
	return mib;
}
