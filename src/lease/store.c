#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "lease/store_backend.h"

#define CONTENTION_LIMIT MINUTE
#define BACKOFF_LIMIT (SECOND / 2)
#define SUM_LEN 9 /* each value starts with eight hexadecimal digits and a space */

const char *store_name(const struct store_config *config)
{
	return config->path ? config->path : config->prefix;
}

bool store_is_missing(const struct store_config *config)
{
	return config->path && access(config->path, F_OK) < 0 && errno == ENOENT;
}

int store_damaged(const struct store *store, struct error *err, const char *format, ...)
{
	char what[256];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof what, format, args);
	va_end(args);
	return error_set(
		err,
		"the lease store %s is damaged: %s. It was left as it is. Restore an export "
		"with 'ripstop lease --clean import FILE' or, once no job holds a key, "
		"start empty with 'ripstop lease --clean list'; both keep the old store aside",
		store_name(store->config), what);
}

int store_check_version(const struct store *store, int64_t version, struct error *err)
{
	if (version > STORE_VERSION)
		return error_set(err,
				 "the lease store %s has version %" PRId64
				 ", which is newer than this "
				 "program's %d; upgrade Ripstop",
				 store_name(store->config), version, STORE_VERSION);
	return version == STORE_VERSION ? 0 : store_damaged(store, err, "it has no version");
}

static const struct store_backend *backend_for(const struct store_config *config)
{
	return config->path ? &sqlite_backend : &etcd_backend;
}

struct store *store_open(const struct store_config *config, const atomic_bool *cancel,
			 struct error *err)
{
	struct store *store = malloc(sizeof *store);

	if (!store) {
		error_no_memory(err);
		return NULL;
	}
	*store = (struct store){.backend = backend_for(config), .config = config, .cancel = cancel};
	if (store->backend->open(store, err) == 0)
		return store;
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	if (store->state)
		store->backend->close(store);
	buf_free(&store->scratch);
	free(store);
}

int store_set_aside(const struct store_config *config, struct buf *aside, struct error *err)
{
	struct store store = {.backend = backend_for(config), .config = config};

	return store.backend->set_aside(&store, aside, err);
}

/*
 * Waits a random time, so that writers who collided do not collide again. After a conflict the wait
 * grows with the duration of the attempt, since a retry can waste another writer's work too.
 */
static void back_off(enum store_failure failure, unsigned tries, int64_t took)
{
	int64_t unit = failure == FAILURE_CONFLICT ? 16 * (took + 1) : 4;

	usleep((unsigned)random_below(MIN(unit << MIN(tries, 5U), BACKOFF_LIMIT) * 1000));
}

int store_retry(struct store *store, store_work *attempt, void *arg, struct error *err)
{
	int64_t start = clock_mono(), reached = start;

	for (unsigned tries = 0;; tries++) {
		int64_t began = clock_mono(), now;
		int rc;

		if (store->cancel && atomic_load(store->cancel))
			return error_set(err, "stopped while using the lease store");
		store->failure = FAILURE_FINAL;
		if ((rc = attempt(store, arg, err)) >= 0 || store->failure == FAILURE_FINAL)
			return rc;
		now = clock_mono();
		if (store->failure != FAILURE_UNREACHABLE)
			reached = now;
		if (now - reached >= store->config->timeout ||
		    now - start >= MAX(CONTENTION_LIMIT, store->config->timeout))
			return -1;
		back_off(store->failure, tries, now - began);
	}
}

struct transaction {
	enum store_mode mode;
	store_work *work;
	void *arg;
};

static int attempt_transaction(struct store *store, void *arg, struct error *err)
{
	const struct transaction *transaction = arg;
	int rc;

	store->writes = store->bytes = 0;
	rc = store->backend->begin(store, transaction->mode, err);
	if (rc == 0)
		rc = transaction->work(store, transaction->arg, err);
	if (rc == 0 && store->writes)
		rc = store->backend->commit(store, err);
	store->backend->end(store);
	return rc;
}

int store_transact(struct store *store, enum store_mode mode, store_work *work, void *arg,
		   struct error *err)
{
	return store_retry(store, attempt_transaction, &(struct transaction){mode, work, arg}, err);
}

/* SQLite does not notice a changed byte inside a value, which could be a key's digit. */
static void checksum(const char *name, const char *value, char sum[SUM_LEN])
{
	uint32_t hash = hash32_text(hash32_text(HASH32_START, name), value);

	for (int i = 0; i < SUM_LEN - 1; i++, hash <<= 4)
		sum[i] = "0123456789abcdef"[hash >> 28];
	sum[SUM_LEN - 1] = ' ';
}

struct visitor {
	const struct store *store;
	store_visit *visit;
	void *arg;
};

static int visit_checked(void *arg, const char *name, const char *value, struct error *err)
{
	const struct visitor *visitor = arg;
	char sum[SUM_LEN];

	if (strnlen(value, SUM_LEN) == SUM_LEN) {
		checksum(name, value + SUM_LEN, sum);
		if (memcmp(sum, value, SUM_LEN) == 0)
			return visitor->visit(visitor->arg, name, value + SUM_LEN, err);
	}
	return store_damaged(visitor->store, err, "the record '%.140s' fails its checksum", name);
}

int store_scan(struct store *store, const char *from, const char *to, store_visit *visit, void *arg,
	       struct error *err)
{
	struct visitor visitor = {store, visit, arg};

	return store->backend->scan(store, from, to, visit_checked, &visitor, err) < 0 ? -1 : 0;
}

int store_get(struct store *store, const char *name, store_visit *visit, void *arg,
	      struct error *err)
{
	char next[256];

	TEXT_FORMAT(next, "%s\1", name);
	return store_scan(store, name, next, visit, arg, err);
}

int store_put(struct store *store, const char *name, const char *value, struct error *err)
{
	char sum[SUM_LEN];

	checksum(name, value, sum);
	buf_reset(&store->scratch);
	buf_add(&store->scratch, sum, SUM_LEN);
	buf_puts(&store->scratch, value);
	if (store->scratch.failed)
		return error_no_memory(err);
	store->writes++;
	store->bytes += strlen(name) + store->scratch.len;
	return store->backend->write(store, name, store->scratch.data, err);
}

int store_delete(struct store *store, const char *name, struct error *err)
{
	store->writes++;
	store->bytes += strlen(name);
	return store->backend->write(store, name, NULL, err);
}

bool store_batch_full(const struct store *store)
{
	return store->backend->batches &&
	       (store->writes >= STORE_MAX_WRITES || store->bytes >= STORE_MAX_BYTES);
}
