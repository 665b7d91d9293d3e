#include "lease/manager.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "lease/continuity.h"
#include "lease/hook.h"
#include "lease/state.h"

#define LOCK_LIMIT (2 * MINUTE)

static struct lease_manager *open_store(const struct lease_config *config,
					const atomic_bool *cancel, lease_warn *warn,
					struct error *err)
{
	struct lease_manager *manager = malloc(sizeof *manager);

	if (!manager) {
		error_no_memory(err);
		return NULL;
	}
	*manager = (struct lease_manager){config, {.pool = &config->pool}, cancel, warn};
	if ((manager->allocator.store = store_open(&config->store, cancel, err)))
		return manager;
	free(manager);
	return NULL;
}

struct lease_manager *lease_manager_create(const struct lease_config *config,
					   const atomic_bool *cancel, lease_warn *warn,
					   struct error *err)
{
	return continuity_check_file(config, err) < 0 ? NULL
						      : open_store(config, cancel, warn, err);
}

static int rest_keys(struct lease_state *state, const struct keyset *keys, int64_t now)
{
	for (size_t i = 0; i < keys->count; i++)
		for (int64_t id = keys->ranges[i].first; id <= keys->ranges[i].last; id++) {
			if (!ARRAY_PUSH(state->resting, state->resting_count))
				return -1;
			state->resting[state->resting_count - 1] = (struct resting_key){id, now};
		}
	return 0;
}

/*
 * Removes from `live` the keys that `state` has leased, and puts the others in quarantine from now.
 */
static int rest_unleased(struct lease_state *state, struct keyset *live, int64_t now)
{
	const struct kind_limits *limits = &kind_limits[state->kind];

	if (keyset_remove(live, 0, limits->min - 1) < 0 ||
	    keyset_remove(live, limits->max + 1, INT64_MAX - 1) < 0)
		return -1;
	for (size_t i = 0; i < state->leases.count; i++)
		for (size_t k = 0; k < state->leases.items[i].key_count; k++) {
			int64_t id = state->leases.items[i].keys[k].id;

			if (keyset_remove(live, id, id) < 0)
				return -1;
		}
	for (size_t i = state->resting_count; i--;)
		if (keyset_has(live, state->resting[i].id))
			ARRAY_REMOVE(state->resting, state->resting_count, i);
	return rest_keys(state, live, now);
}

static void warn_of_live_keys(const struct lease_manager *manager, const struct keyset *keys)
{
	enum key_kind kind = manager->config->pool.kind;
	char list[256] = "";

	for (size_t i = 0; i < keys->count; i++) {
		TEXT_APPEND(list, "%s%s", i ? ", " : "",
			    key_format(kind, keys->ranges[i].first).text);
		if (keys->ranges[i].last > keys->ranges[i].first)
			TEXT_APPEND(list, "-%s", key_format(kind, keys->ranges[i].last).text);
	}
	manager->warn(
		"the fabric or Slurm shows keys that may be live, and that no lease holds now: "
		"%s. Their jobs lose them on the fabric, and they will go out last; cancel or "
		"requeue those jobs",
		list);
}

struct lease_manager *lease_manager_restore(const struct lease_config *config,
					    struct lease_state *state, int64_t now,
					    lease_warn *warn, struct error *err)
{
	struct lease_manager *manager = open_store(config, NULL, warn, err);
	struct keyset live = {0};
	int rc;

	if (!manager)
		return NULL;
	if (continuity_live_keys(manager, &live) < 0 || rest_unleased(state, &live, now) < 0)
		rc = error_no_memory(err);
	else
		rc = allocator_load(&manager->allocator, state, err);
	if (rc == 0 && live.count)
		warn_of_live_keys(manager, &live);
	keyset_free(&live);
	if (rc == 0)
		return manager;
	lease_manager_destroy(manager);
	return NULL;
}

void lease_manager_destroy(struct lease_manager *manager)
{
	if (manager)
		store_close(manager->allocator.store);
	free(manager);
}

/* Without a fabric there is nothing to lock, and `*lock` is -1. */
static int lock_fabric(const struct lease_manager *manager, int *lock, struct error *err)
{
	int64_t deadline = clock_mono() + LOCK_LIMIT;
	char path[PATH_MAX];

	*lock = -1;
	if (!lease_config_lock(manager->config, path))
		return 0;
	while ((*lock = file_lock(path, 100, err)) < 0)
		if (errno != EWOULDBLOCK || clock_mono() >= deadline ||
		    (manager->cancel && atomic_load(manager->cancel)))
			return -1;
	return 0;
}

/* Reads OpenSM's files, if there are any, and checks the store against them. */
static int read_fabric(struct lease_manager *manager, struct opensm *opensm, struct error *err)
{
	const struct error *warning = &opensm->guids.warning;

	*opensm = (struct opensm){&manager->config->opensm, manager->cancel, manager->warn};
	if (!opensm->config->partitions)
		return continuity_check(manager, NULL, err);
	if (opensm_read(opensm, err) < 0)
		return -1;
	if (warning->text[0] && !text_equal(warning->text, manager->warning.text))
		manager->warn("%s", warning->text);
	manager->warning = *warning;
	return continuity_check(manager, &opensm->partitions, err);
}

/* The file is read last, to shorten the time in which an administrator's edit could be lost. */
static int sync_locked(struct lease_manager *manager, enum sync_depth depth, int lock,
		       struct error *err)
{
	bool file = manager->config->opensm.partitions;
	bool hook = manager->config->hook && depth == SYNC_ALL;
	struct lease_list leases = {0};
	struct opensm opensm = {0};
	int rc;

	if (!file && !manager->config->hook)
		return 0;
	rc = file || hook ? allocator_list(&manager->allocator, &leases, err) : 0;
	if (rc == 0 && (rc = read_fabric(manager, &opensm, err)) == 0) {
		if (file)
			rc = opensm_apply(&opensm, &leases, lock, err);
		if (hook &&
		    hook_run(manager->config, HOOK_RENEW, &leases, manager->cancel, err) < 0)
			rc = -1;
	}
	opensm_free(&opensm);
	lease_list_free(&leases);
	return rc;
}

static int run_hook(const struct lease_manager *manager, enum hook_action action,
		    struct lease *lease, struct error *err)
{
	if (!manager->config->hook)
		return 0;
	return hook_run(manager->config, action, &(struct lease_list){lease, 1}, manager->cancel,
			err);
}

static int release_locked(struct lease_manager *manager, const char *owner,
			  const struct lease *seen, int64_t now, int lock, struct error *err)
{
	struct lease lease;
	int rc = allocator_release(&manager->allocator, owner, seen, now, &lease, err), fabric = 0;

	/* Sync even if nothing was held: this may repeat a release that crashed halfway. */
	if (rc >= 0)
		fabric = sync_locked(manager, SYNC_FILE, lock, err);
	if (rc == 0)
		fabric |= run_hook(manager, HOOK_REVOKE, &lease, err);
	lease_free(&lease);
	if (fabric == 0)
		return rc;
	return error_prefix(err,
			    "%s holds no lease now, but the fabric may have its keys until "
			    "'ripstop lease sync' or a renewal succeeds",
			    owner);
}

/* OpenSM's files are checked before the store changes. */
static int record_grant(struct lease_manager *manager, struct lease_request request, int64_t now,
			struct lease *lease, struct error *err)
{
	struct opensm opensm;
	int rc = -1;

	request.avoid = &opensm.partitions.keys;
	if (read_fabric(manager, &opensm, err) == 0 &&
	    (!opensm.config->partitions || opensm_check_nodes(&opensm, request.nodes, err) == 0))
		rc = allocator_acquire(&manager->allocator, &request, now, lease, err);
	if (rc == 0 && opensm.config->partitions && !lease->nodes)
		manager->warn("%s names no nodes, so no port has its keys; add --nodes",
			      lease->owner);
	opensm_free(&opensm);
	return rc;
}

int lease_manager_acquire(struct lease_manager *manager, const struct lease_request *request,
			  int64_t now, struct lease *lease, struct error *err)
{
	int lock, rc;

	*lease = (struct lease){0};
	if (lock_fabric(manager, &lock, err) < 0)
		return -1;
	rc = record_grant(manager, *request, now, lease, err);
	if (rc == 0 && (sync_locked(manager, SYNC_FILE, lock, err) < 0 ||
			run_hook(manager, HOOK_GRANT, lease, err) < 0)) {
		/* A serial of 0 means that nobody has been told of these keys. */
		if (lease->serial == 0)
			release_locked(manager, lease->owner, lease, now, lock, NULL);
		rc = error_prefix(err, "the fabric did not take the keys of %s", lease->owner);
	}
	file_close(lock);
	return rc;
}

int lease_manager_renew(struct lease_manager *manager, const char *owner, int64_t now,
			struct lease *lease, struct error *err)
{
	int rc = allocator_renew(&manager->allocator, owner, now, lease, err);

	if (rc == 0 && lease_manager_sync(manager, SYNC_ALL, err) < 0)
		return error_prefix(
			err, "the lease of %s was renewed in the store, but not on the fabric",
			owner);
	return rc;
}

int lease_manager_release(struct lease_manager *manager, const char *owner,
			  const struct lease *seen, int64_t now, struct error *err)
{
	int lock, rc = lock_fabric(manager, &lock, err);

	if (rc == 0)
		rc = release_locked(manager, owner, seen, now, lock, err);
	file_close(lock);
	return rc;
}

int lease_manager_sync(struct lease_manager *manager, enum sync_depth depth, struct error *err)
{
	int lock, rc = lock_fabric(manager, &lock, err);

	if (rc == 0)
		rc = sync_locked(manager, depth, lock, err);
	file_close(lock);
	return rc;
}
