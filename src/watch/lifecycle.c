/* Makes and destroys the registry, and takes over the watches that an earlier agent left. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "watch/private.h"
#include "watch/record.h"

static int recover_client(struct registry *registry, const char *name, struct error *err)
{
	uint64_t session = strtoull(name, NULL, 16);
	struct watch_client *client =
		watch_record_load(registry->folder, session, registry->boot, err);

	if (!client && (errno == EINVAL || errno == ENOENT)) {
		watch_client_unlink(registry->folder, session);
		return 0;
	}
	if (!client)
		return -1;
	if (registry_add_client(registry, client) < 0) {
		watch_client_destroy(client);
		return error_no_memory(err);
	}
	registry_poll_exit(registry, client);
	registry_adopt_all(registry, client);
	return 0;
}

void registry_recover(struct registry *registry, const char *folder)
{
	struct strlist names = {0};
	struct error why;
	int rc = root_list_fd(registry->folder, &names);

	if (rc < 0)
		registry->options.warn("the watches in %s are not watched: cannot list it: %s",
				       folder, strerror(errno));
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (text_ends(names.items[i], ".slots") &&
		    recover_client(registry, names.items[i], &why) < 0)
			registry->options.warn("the watches in %s/%s are not watched: %s", folder,
					       names.items[i], why.text);
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (text_ends(names.items[i], TRACE_SUFFIX) &&
		    registry_recover_trace(registry, names.items[i], &why) < 0)
			registry->options.warn("the trace %s/%s is left out: %s", folder,
					       names.items[i], why.text);
	strlist_free(&names);
	registry_wake_by(registry, 0);
}

static int open_folder(struct registry *registry, const char *path, struct error *err)
{
	struct stat status;

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return error_errno(err, "cannot make %s", path);
	registry->folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (registry->folder < 0 || fstat(registry->folder, &status) < 0)
		return error_errno(err, "cannot open %s", path);
	/* A user who could write records there could claim any uid. */
	if (status.st_uid != geteuid() || fchmod(registry->folder, 0700) < 0)
		return error_set(err, "%s belongs to another user; remove it", path);
	if (flock(registry->folder, LOCK_EX | LOCK_NB) < 0)
		return error_set(err, "another agent uses %s; give each socket a folder of its own",
				 path);
	registry->traces.folder = registry->folder;
	return 0;
}

static int open_clocks(struct registry *registry, struct error *err)
{
	struct epoll_event expired = {.events = EPOLLIN};
	struct buf boot = {0};
	int rc = file_read("/proc/sys/kernel/random/boot_id", 64, &boot, err);

	TEXT_FORMAT(registry->boot, "%.36s", buf_text(&boot));
	buf_free(&boot);
	if (rc < 0)
		return -1;
	registry->tick = registry_tick();
	if ((registry->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
	    (registry->poller = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    epoll_ctl(registry->poller, EPOLL_CTL_ADD, registry->timer, &expired) < 0)
		return error_errno(err, "cannot make a timer");
	return 0;
}

static int open_pool(struct registry *registry, struct error *err)
{
	struct epoll_event answered = {.events = EPOLLIN};

	if (!(registry->pool = proc_pool_create()) ||
	    epoll_ctl(registry->poller, EPOLL_CTL_ADD, proc_pool_fd(registry->pool), &answered) < 0)
		return error_errno(err, "cannot prepare the threads that read /proc");
	return 0;
}

struct registry *registry_create(const char *folder, const struct registry_options *options,
				 struct error *err)
{
	struct registry *registry = calloc(1, sizeof *registry);

	if (!registry) {
		error_no_memory(err);
		return NULL;
	}
	registry->options = *options;
	registry->folder = registry->timer = registry->poller = registry->exits = -1;
	registry->armed = INT64_MAX;
	if (open_folder(registry, folder, err) == 0 && open_clocks(registry, err) == 0 &&
	    open_pool(registry, err) == 0)
		return registry;
	registry_destroy(registry);
	return NULL;
}

void registry_destroy(struct registry *registry)
{
	if (!registry)
		return;
	for (size_t i = 0; i < registry->count; i++) {
		proc_pool_cancel(registry->pool, registry->clients[i]->query);
		watch_client_destroy(registry->clients[i]);
	}
	proc_pool_destroy(registry->pool);
	exits_close(registry->exits);
	file_close(registry->poller);
	file_close(registry->timer);
	file_close(registry->folder);
	trace_store_free(&registry->traces);
	free(registry->clients);
	free(registry->quotas.items);
	free(registry);
}
