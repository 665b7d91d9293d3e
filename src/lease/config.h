/* The lease configuration file, checked as a whole; see ripstop-lease(5). Any thread. */
#ifndef RIPSTOP_LEASE_CONFIG_H
#define RIPSTOP_LEASE_CONFIG_H

#include <limits.h>

#include "base/yaml.h"
#include "lease/keyset.h"
#include "lease/lease.h"
#include "lease/store.h"
#include "slurm/command.h"

#define LEASE_CONFIG "/etc/ripstop/lease.yaml"
#define LEASE_STORE "/var/lib/ripstop/leases.db"
#define LEASE_LISTEN "127.0.0.1:19316"

struct pool {
	enum key_kind kind;
	struct keyset keys; /* without the reserved ones */
	int64_t lease, quarantine;
};

struct opensm_config {
	const char *partitions; /* NULL without this back end */
	const char *guids;
	const char *pid_file;
	const char **reload; /* a program to run instead of sending SIGHUP, or NULL */
};

struct lease_slurm_config {
	bool scheduler; /* `serve` asks Slurm which jobs have not ended */
	int64_t count, wait;
	bool optional; /* a job that gets no key starts without one */
	const char *munge_socket;
};

/* What is not set is NULL. Strings belong to `tree`, and programs' arguments end with NULL. */
struct lease_config {
	struct store_config store;
	struct pool pool;
	int64_t renew_every, check_every;
	struct opensm_config opensm;
	const char **hook;
	int64_t hook_timeout;
	const char *lock;
	struct lease_slurm_config slurm;
	const char *listen;
	const struct yaml *alarms;
	struct yaml *tree;
};

struct lease_config *lease_config_load(const char *path, struct error *err);
/* The path of the fabric's lock. False if there is no fabric, and so nothing to lock. */
bool lease_config_lock(const struct lease_config *config, char path[PATH_MAX]);
void lease_config_destroy(struct lease_config *config);

/* Slurm as the leases use it: its limits allow for a list of every job. `cancel` may be NULL. */
struct slurm_client lease_slurm_client(const atomic_bool *cancel);

#endif
