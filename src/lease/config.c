#include "lease/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "http/client.h"

static int read_path(const struct yaml *map, const char *key, const char **path, struct error *err)
{
	const struct yaml *node = yaml_get(map, key);

	if (yaml_string(node, path, err) < 0)
		return -1;
	if (node && *path && !**path)
		return yaml_error(node, err, "expected a path, not an empty text");
	return 0;
}

/* The array ends with NULL, and stays NULL if the list is empty. */
static int read_list(const struct yaml *node, const char ***list, struct error *err)
{
	size_t count = yaml_count(node);

	if (count && !(*list = calloc(count + 1, sizeof **list)))
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		if (yaml_string(yaml_item(node, i), &(*list)[i], err) < 0)
			return -1;
		if (!(*list)[i])
			return yaml_error(node, err, "item %zu has no value", i + 1);
	}
	return 0;
}

static int read_etcd(const struct yaml *node, struct store_config *store, struct error *err)
{
	if (yaml_map(node,
		     TEXTS("etcd", "prefix", "ca", "cert", "key", "user", "password_file",
			   "timeout"),
		     err) < 0 ||
	    read_list(yaml_get(node, "etcd"), &store->etcd, err) < 0 ||
	    read_path(node, "prefix", &store->prefix, err) < 0 ||
	    read_path(node, "ca", &store->ca, err) < 0 ||
	    read_path(node, "cert", &store->cert, err) < 0 ||
	    read_path(node, "key", &store->key, err) < 0 ||
	    yaml_string(yaml_get(node, "user"), &store->user, err) < 0 ||
	    read_path(node, "password_file", &store->password_file, err) < 0 ||
	    yaml_duration(yaml_get(node, "timeout"), 1, &store->timeout, err) < 0)
		return -1;
	if (!store->etcd)
		return yaml_error(node, err, "expected a path, or {etcd: [URL, ...]}");
	if (!store->user != !store->password_file)
		return yaml_error(node, err, "expected both 'user' and 'password_file'");
	for (const char **url = store->etcd; *url; url++)
		if (http_check_url(*url, err) < 0)
			return yaml_blame(yaml_get(node, "etcd"), err);
	return 0;
}

static int read_store(const struct yaml *root, struct store_config *store, struct error *err)
{
	const struct yaml *node = yaml_get(root, "store");

	store->timeout = 10 * SECOND;
	if (node && node->type == YAML_MAP) {
		store->prefix = "/ripstop/leases";
		return read_etcd(node, store, err);
	}
	store->path = LEASE_STORE;
	return read_path(root, "store", &store->path, err);
}

/* P_Keys are often written in hexadecimal without 0x, as in "0100". */
static bool has_padded_decimal(const char *text)
{
	for (const char *at = text; *at; at++)
		if (at[0] == '0' && isdigit((unsigned char)at[1]) &&
		    (at == text || !isalnum((unsigned char)at[-1])))
			return true;
	return false;
}

static int read_keys(const struct yaml *node, struct keyset *keys, struct error *err)
{
	for (size_t i = 0; i < yaml_count(node); i++) {
		const char *text = "";

		if (yaml_string(yaml_item(node, i), &text, err) < 0)
			return -1;
		if (keyset_parse(keys, text, err) < 0)
			return yaml_blame(node, err);
		if (has_padded_decimal(text))
			yaml_warn(node, "'%.40s' is read as decimal; write 0x before hexadecimal",
				  text);
	}
	return 0;
}

static int check_range(const struct yaml *node, const struct pool *pool, struct error *err)
{
	const struct kind_limits *limits = &kind_limits[pool->kind];
	int64_t first = pool->keys.ranges[0].first;
	int64_t last = pool->keys.ranges[pool->keys.count - 1].last;

	if (first >= limits->min && last <= limits->max)
		return 0;
	return yaml_error(node, err, "%s is reserved; %s",
			  key_format(pool->kind, first < limits->min ? first : last).text,
			  limits->rule);
}

static int drop_reserved(const struct yaml *node, struct pool *pool, struct error *err)
{
	struct keyset reserved = {0};
	int rc = read_keys(node, &reserved, err);

	/* Administrators write 0x8100 for the partition 0x0100. */
	for (int64_t key = 0x8000;
	     !rc && pool->kind == KIND_PKEY && reserved.count && key <= 0xffff; key++)
		if (keyset_has(&reserved, key) &&
		    keyset_remove(&pool->keys, key & 0x7fff, key & 0x7fff) < 0)
			rc = error_no_memory(err);
	if (!rc && keyset_remove_all(&pool->keys, &reserved) < 0)
		rc = error_no_memory(err);
	if (!rc && !pool->keys.count)
		rc = yaml_error(node, err, "every key of the range is reserved; widen the range");
	keyset_free(&reserved);
	return rc;
}

static int read_pool(const struct yaml *root, struct pool *pool, struct error *err)
{
	const struct yaml *node = yaml_get(root, "pool");
	int kind = -1;

	if (yaml_map(node, TEXTS("kind", "range", "reserved"), err) < 0 ||
	    yaml_choice(yaml_get(node, "kind"), kind_names, &kind, err) < 0 ||
	    read_keys(yaml_get(node, "range"), &pool->keys, err) < 0)
		return -1;
	if (kind < 0 || !pool->keys.count)
		return yaml_error(node ? node : root, err,
				  "a pool needs a kind and a range, such as "
				  "pool: {kind: pkey, range: 0x0100-0x7ffe}");
	pool->kind = (enum key_kind)kind;
	if (check_range(yaml_get(node, "range"), pool, err) < 0)
		return -1;
	return drop_reserved(yaml_get(node, "reserved"), pool, err);
}

/* "lease: 7" probably means days. As seconds, it would take keys away from running jobs. */
static void warn_of_few_seconds(const struct yaml *node, int64_t time)
{
	if (node && !node->text[strspn(node->text, DIGITS)] && time && time < MINUTE)
		yaml_warn(node, "'%.40s' has no unit, and is read as seconds; write s, m, h or d",
			  node->text);
}

static int read_times(const struct yaml *root, struct lease_config *config, struct error *err)
{
	const struct yaml *renew = yaml_get(root, "renew_every");
	struct pool *pool = &config->pool;

	pool->lease = 7 * DAY;
	pool->quarantine = 5 * MINUTE;
	if (yaml_duration(yaml_get(root, "lease"), 10, &pool->lease, err) < 0 ||
	    yaml_duration(yaml_get(root, "quarantine"), 0, &pool->quarantine, err) < 0)
		return -1;
	warn_of_few_seconds(yaml_get(root, "lease"), pool->lease);
	warn_of_few_seconds(yaml_get(root, "quarantine"), pool->quarantine);
	config->renew_every = MIN(2 * HOUR, pool->lease / 3);
	if (yaml_duration(renew, 1, &config->renew_every, err) < 0)
		return -1;
	if (config->renew_every >= pool->lease)
		return yaml_error(renew, err,
				  "must be shorter than the lease of %s, and is %s: leases would "
				  "expire between renewals",
				  units_format_duration(pool->lease).text,
				  units_format_duration(config->renew_every).text);
	config->check_every = MIN(30 * SECOND, config->renew_every);
	return yaml_duration(yaml_get(root, "check_every"), 1, &config->check_every, err);
}

static int read_opensm(const struct yaml *node, struct lease_config *config, struct error *err)
{
	struct opensm_config *opensm = &config->opensm;

	if (!node)
		return 0;
	if (yaml_map(node, TEXTS("partitions", "guids", "pid_file", "reload"), err) < 0 ||
	    read_path(node, "partitions", &opensm->partitions, err) < 0 ||
	    read_path(node, "guids", &opensm->guids, err) < 0 ||
	    read_path(node, "pid_file", &opensm->pid_file, err) < 0 ||
	    read_list(yaml_get(node, "reload"), &opensm->reload, err) < 0)
		return -1;
	if (!opensm->partitions || !opensm->guids)
		return yaml_error(node, err, "needs both partitions: FILE and guids: FILE");
	if (config->pool.kind != KIND_PKEY)
		return yaml_error(node, err,
				  "OpenSM takes P_Keys, and the pool's kind is %s; use a hook",
				  kind_names[config->pool.kind]);
	return 0;
}

static int read_slurm(const struct yaml *root, struct lease_slurm_config *slurm, struct error *err)
{
	const struct yaml *node = yaml_get(root, "slurm");
	int scheduler = 0;

	slurm->count = 1;
	slurm->wait = 5 * MINUTE;
	if (yaml_choice(yaml_get(root, "scheduler"), TEXTS("none", "slurm"), &scheduler, err) < 0 ||
	    yaml_map(node, TEXTS("count", "wait", "optional", "munge_socket"), err) < 0 ||
	    yaml_integer(yaml_get(node, "count"), 1, 64, &slurm->count, err) < 0 ||
	    yaml_duration(yaml_get(node, "wait"), 0, &slurm->wait, err) < 0 ||
	    yaml_bool(yaml_get(node, "optional"), &slurm->optional, err) < 0)
		return -1;
	slurm->scheduler = scheduler;
	return read_path(node, "munge_socket", &slurm->munge_socket, err);
}

static int read_all(const struct yaml *root, struct lease_config *config, struct error *err)
{
	config->hook_timeout = 30 * SECOND;
	config->alarms = yaml_get(root, "alarms");
	yaml_warn_blank(root, "opensm", "OpenSM is told of no key and no job is isolated");
	yaml_warn_blank(root, "hook", "no program is told of the keys");
	yaml_warn_blank(root, "store", "the leases are kept in " LEASE_STORE);
	if (yaml_map(root,
		     TEXTS("version", "store", "pool", "lease", "renew_every", "quarantine",
			   "check_every", "opensm", "hook", "hook_timeout", "lock", "scheduler",
			   "slurm", "listen", "alarms"),
		     err) < 0 ||
	    read_store(root, &config->store, err) < 0 || read_pool(root, &config->pool, err) < 0 ||
	    read_times(root, config, err) < 0 ||
	    read_opensm(yaml_get(root, "opensm"), config, err) < 0 ||
	    read_list(yaml_get(root, "hook"), &config->hook, err) < 0 ||
	    yaml_duration(yaml_get(root, "hook_timeout"), 1, &config->hook_timeout, err) < 0 ||
	    read_path(root, "lock", &config->lock, err) < 0 ||
	    read_slurm(root, &config->slurm, err) < 0)
		return -1;
	return yaml_string(yaml_get(root, "listen"), &config->listen, err);
}

struct lease_config *lease_config_load(const char *path, struct error *err)
{
	struct lease_config *config = calloc(1, sizeof *config);

	if (!config) {
		error_no_memory(err);
		return NULL;
	}
	if ((config->tree = yaml_load_config(path, err)) &&
	    read_all(config->tree, config, err) == 0)
		return config;
	lease_config_destroy(config);
	return NULL;
}

bool lease_config_lock(const struct lease_config *config, char path[PATH_MAX])
{
	if (config->lock)
		text_copy(path, PATH_MAX, config->lock);
	else if (config->opensm.partitions)
		text_format(path, PATH_MAX, "%s.lock", config->opensm.partitions);
	else if (config->store.path)
		text_format(path, PATH_MAX, "%s.hook.lock", config->store.path);
	else
		text_copy(path, PATH_MAX, "/var/lib/ripstop/hook.lock");
	return config->opensm.partitions || config->hook;
}

void lease_config_destroy(struct lease_config *config)
{
	if (!config)
		return;
	free(config->store.etcd);
	free(config->opensm.reload);
	free(config->hook);
	keyset_free(&config->pool.keys);
	yaml_destroy(config->tree);
	free(config);
}

struct slurm_client lease_slurm_client(const atomic_bool *cancel)
{
	return (struct slurm_client){
		.cancel = cancel, .timeout = MINUTE, .output_limit = (size_t)256 << 20};
}
