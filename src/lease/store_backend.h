/* What SQLite and etcd each do for store.c, whose threading rules hold here too. */
#ifndef RIPSTOP_LEASE_STORE_BACKEND_H
#define RIPSTOP_LEASE_STORE_BACKEND_H

#include "lease/store.h"

#define STORE_VERSION 1

enum store_failure {
	FAILURE_FINAL,
	FAILURE_BUSY,	     /* another writer has the lock */
	FAILURE_CONFLICT,    /* another writer committed first */
	FAILURE_UNREACHABLE, /* temporarily, as in an election */
};

struct store {
	const struct store_backend *backend;
	const struct store_config *config;
	const atomic_bool *cancel;
	void *state;		    /* the back end's */
	enum store_failure failure; /* set by a back end when it fails */
	size_t writes, bytes;	    /* of this transaction */
	struct buf scratch;
};

struct store_backend {
	bool batches; /* a transaction is bound by STORE_MAX_WRITES and STORE_MAX_BYTES */
	int (*open)(struct store *store, struct error *err);
	void (*close)(struct store *store);
	int (*set_aside)(struct store *store, struct buf *aside, struct error *err);
	int (*begin)(struct store *store, enum store_mode mode, struct error *err);
	int (*scan)(struct store *store, const char *from, const char *to, store_visit *visit,
		    void *arg, struct error *err);
	/* A NULL value deletes. */
	int (*write)(struct store *store, const char *name, const char *value, struct error *err);
	int (*commit)(struct store *store, struct error *err);
	/* Follows every begin, and drops what was not committed. */
	void (*end)(struct store *store);
};

extern const struct store_backend sqlite_backend, etcd_backend;

/* Calls `attempt` until it succeeds, fails permanently, or runs out of time. */
int store_retry(struct store *store, store_work *attempt, void *arg, struct error *err);
/* Fails unless this program knows that version of the layout. */
int store_check_version(const struct store *store, int64_t version, struct error *err);

#endif
