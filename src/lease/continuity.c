/*
 * A store is new until it has given out a key, taken an import or been started with --clean. These
 * are the signs that a new store has replaced a lost one:
 *
 *   any store   leases in OpenSM's file, or in the notes of running Slurm jobs
 *   SQLite      the file is missing, beside a lock file or a section in OpenSM's file, which are
 *               all made after it
 *   etcd        the mark that is left beside the fabric's lock once the store is in use
 *
 * A SQLite file restored from an old copy is recognised by keys in OpenSM's file that it never gave
 * out. For etcd that proves nothing, since --clean on one controller leaves the other's file.
 */
#include "lease/continuity.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "lease/note.h"

static int refuse(const struct lease_config *config, const char *state, const char *evidence,
		  const char *shows, struct error *err)
{
	return error_set(
		err,
		"the lease store %s %s, but %s %s. Nothing was changed. Put the store back, "
		"restore an export with 'ripstop lease --clean import FILE' or, once no job "
		"holds a key, start empty with 'ripstop lease --clean list'",
		store_name(&config->store), state, evidence, shows);
}

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool find_trace(const struct lease_config *config, char trace[PATH_MAX])
{
	struct opensm opensm = {&config->opensm};
	bool has_section = config->opensm.partitions &&
			   opensm_read_partitions(&opensm, NULL) == 0 &&
			   opensm.partitions.begin < opensm.partitions.len;

	opensm_free(&opensm);
	if (has_section)
		return text_copy(trace, PATH_MAX, config->opensm.partitions);
	if (text_format(trace, PATH_MAX, "%s" STORE_LOCK_SUFFIX, config->store.path) &&
	    exists(trace))
		return true;
	return lease_config_lock(config, trace) && exists(trace);
}

int continuity_check_file(const struct lease_config *config, struct error *err)
{
	const struct store_config *store = &config->store;
	char trace[PATH_MAX];

	/* Checks twice, since a first use may have just created both the store and the trace. */
	if (!store_is_missing(store) || !find_trace(config, trace) || !store_is_missing(store))
		return 0;
	return refuse(config, "is missing", trace, "shows that there was one", err);
}

static bool mark_path(const struct lease_config *config, char path[PATH_MAX])
{
	return config->store.etcd && lease_config_lock(config, path) &&
	       text_append(path, PATH_MAX, ".in-use");
}

/* False also if Slurm cannot be asked. */
static bool slurm_shows_keys(const struct lease_manager *manager)
{
	struct keyset keys = {0};
	bool found = manager->config->slurm.scheduler &&
		     note_running_keys(manager->cancel, &keys, NULL) == 0 && keys.count;

	keyset_free(&keys);
	return found;
}

static int check_new(const struct lease_manager *manager, const struct partitions *partitions,
		     struct error *err)
{
	const struct lease_config *config = manager->config;
	char mark[PATH_MAX];
	int is_new;

	if (partitions && partitions->has_leases)
		return refuse(config, "is empty", config->opensm.partitions, "lists leases", err);
	if (mark_path(config, mark) && exists(mark))
		return refuse(config, "is empty", mark, "shows that it was in use", err);
	if (!slurm_shows_keys(manager))
		return 0;
	/* Without a fabric there is no lock, so another prolog may just have used the store. */
	if ((is_new = allocator_is_new(&manager->allocator, NULL, err)) <= 0)
		return is_new;
	return refuse(config, "is empty", "Slurm", "runs jobs that hold keys", err);
}

static int check_known(const struct lease_config *config, const struct keyset *leased,
		       const struct keyset *used, struct error *err)
{
	struct keyset unknown = {0};
	char shows[64];
	int rc = 0;

	if (keyset_add_all(&unknown, leased) < 0 || keyset_remove_all(&unknown, used) < 0) {
		rc = error_no_memory(err);
	} else if (unknown.count) {
		TEXT_FORMAT(shows, "has a lease on %s",
			    key_format(KIND_PKEY, unknown.ranges[0].first).text);
		rc = refuse(config, "looks like an old copy: it never gave out this key",
			    config->opensm.partitions, shows, err);
	}
	keyset_free(&unknown);
	return rc;
}

int continuity_check(const struct lease_manager *manager, const struct partitions *partitions,
		     struct error *err)
{
	const struct lease_config *config = manager->config;
	struct keyset used = {0};
	char mark[PATH_MAX];
	int rc;

	if (!partitions && !config->hook && !config->slurm.scheduler)
		return 0;
	rc = allocator_is_new(&manager->allocator, &used, err);
	if (rc > 0)
		rc = check_new(manager, partitions, err);
	else if (rc == 0 && config->store.path && partitions)
		rc = check_known(config, &partitions->leased, &used, err);
	else if (rc == 0 && mark_path(config, mark) && !exists(mark))
		rc = file_replace(mark, "", 0, 0600, err);
	keyset_free(&used);
	return rc;
}

int continuity_live_keys(const struct lease_manager *manager, struct keyset *keys)
{
	struct opensm opensm = {&manager->config->opensm};
	int rc = 0;

	if (opensm.config->partitions && opensm_read_partitions(&opensm, NULL) == 0)
		rc = keyset_add_all(keys, &opensm.partitions.leased);
	opensm_free(&opensm);
	if (manager->config->slurm.scheduler)
		note_running_keys(manager->cancel, keys, NULL);
	return rc;
}
