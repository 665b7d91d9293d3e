/*
 * Durable, ordered text records under serializable transactions, in SQLite or etcd. The rules of
 * the pool are written once, on top of this. Any thread, one at a time for each store.
 */
#ifndef RIPSTOP_LEASE_STORE_H
#define RIPSTOP_LEASE_STORE_H

#include <stdatomic.h>

#include "base/buf.h"

/* The one record that costs nothing to read: etcd fetches it to begin a transaction. */
#define STORE_HEAD "head"
/* What one transaction should write at most, to stay within etcd's default limits. */
#define STORE_MAX_WRITES 2000
#define STORE_MAX_BYTES ((size_t)512 << 10)
/* Appended to a SQLite store's path. That file is created after the store, and never removed. */
#define STORE_LOCK_SUFFIX ".lock"

struct store_config {
	const char *path;  /* for SQLite; or else: */
	const char **etcd; /* members' URLs, ending with NULL */
	const char *prefix, *ca, *cert, *key;
	const char *user, *password_file;
	int64_t timeout; /* how long a store may be unreachable */
};

struct store;

/* Its path or prefix, for messages. */
const char *store_name(const struct store_config *config);
/* Whether opening it would make a new SQLite file. */
bool store_is_missing(const struct store_config *config);

/* `config` must outlive the store. Setting `cancel`, which may be NULL, ends any wait. */
struct store *store_open(const struct store_config *config, const atomic_bool *cancel,
			 struct error *err);
void store_close(struct store *store);
/*
 * Replaces the store, even a damaged one, with an empty one. `aside` gets the old one's location.
 */
int store_set_aside(const struct store_config *config, struct buf *aside, struct error *err);

enum store_mode { STORE_READ, STORE_WRITE };

/*
 * Runs `work`, retries it after a conflict or a transient failure, and returns its last result. If
 * that is 0, its writes are on disk; if it is positive, they were dropped. After -1, either all or
 * none of them happened. `work` must not read a record that it has written, or write one twice.
 */
typedef int store_work(struct store *store, void *arg, struct error *err);
int store_transact(struct store *store, enum store_mode mode, store_work *work, void *arg,
		   struct error *err);

/* Returns 0 for more, 1 to stop, or -1. It must not write. */
typedef int store_visit(void *arg, const char *name, const char *value, struct error *err);
/* Visits the records from the name `from` to just before `to`. */
int store_scan(struct store *store, const char *from, const char *to, store_visit *visit, void *arg,
	       struct error *err);
/* Visits that record, if it exists. */
int store_get(struct store *store, const char *name, store_visit *visit, void *arg,
	      struct error *err);
int store_put(struct store *store, const char *name, const char *value, struct error *err);
int store_delete(struct store *store, const char *name, struct error *err);
/* Whether this transaction has reached its size limit. Never true for SQLite. */
bool store_batch_full(const struct store *store);

/* Sets a message that names the store, the damage and how to recover; returns -1. */
int store_damaged(const struct store *store, struct error *err, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif
