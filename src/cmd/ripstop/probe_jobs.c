#include "cmd/ripstop/probe_jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "reader/tree.h"
#include "source/rdma/read_resources.h"

#define TICK (SECOND / 4) /* as in the agent */

struct watched {
	struct device device;
	struct rdma_query query;
};

/* Runs in the child, which frees nothing. */
static void await_job(struct job_watch *watch, struct tree *tree, const struct strlist *devices,
		      int lifeline)
{
	struct watched *all = calloc(devices->count + 1, sizeof *all);
	struct reader reader;

	if (!all)
		return;
	reader_init(&reader, tree);
	tree_survey(tree);
	do {
		for (size_t i = 0; i < devices->count; i++) {
			struct device *device = &all[i].device;

			TEXT_SET(device->name, devices->items[i]);
			netlink_resources(&reader, &all[i].query, device, false);
			if (!device->jobs[0])
				continue;
			error_set(&watch->who, "%.100s has begun to use %s", device->jobs,
				  device->name);
			watch->arrived = true;
			_exit(0);
		}
	} while (poll(&(struct pollfd){lifeline, POLLIN}, 1, TICK) <= 0);
	_exit(0);
}

static pid_t start_child(struct job_watch *watch, struct tree *tree, const struct strlist *devices)
{
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	watch->lifeline = ends[1];
	if ((child = fork()) == 0) {
		close(ends[1]);
		await_job(watch, tree, devices, child_detach(ends[0], false));
		_exit(1);
	}
	file_close(ends[0]);
	return child;
}

struct job_watch *job_watch_create(const char *root, const struct strlist *devices,
				   struct error *err)
{
	struct tree *tree = tree_create(&(struct node_options){.root = root}, err);
	struct job_watch *watch;

	if (!tree)
		return NULL;
	watch = mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (watch == MAP_FAILED) {
		tree_release(tree);
		error_no_memory(err);
		return NULL;
	}
	watch->lifeline = -1;
	if ((watch->child = start_child(watch, tree, devices)) < 0) {
		error_errno(err, "cannot start the process that watches for jobs");
		job_watch_destroy(watch);
		watch = NULL;
	}
	tree_release(tree);
	return watch;
}

/* A child that cannot end is left behind, for init to reap. */
void job_watch_destroy(struct job_watch *watch)
{
	int saved = errno;

	if (!watch)
		return;
	file_close(watch->lifeline);
	if (watch->child > 0) {
		kill(watch->child, SIGKILL);
		child_wait(watch->child, SECOND / 10, NULL);
	}
	munmap(watch, sizeof *watch);
	errno = saved;
}
