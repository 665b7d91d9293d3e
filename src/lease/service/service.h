/*
 * What `ripstop lease serve` runs. One thread makes the renewer's rounds and one answers HTTP. Both
 * can block, so the caller's thread only waits for a signal, and then cancels whatever they wait
 * for. The main thread.
 */
#ifndef RIPSTOP_LEASE_SERVICE_SERVICE_H
#define RIPSTOP_LEASE_SERVICE_SERVICE_H

#include <signal.h>

#include "lease/config.h"

/* It does not touch the store yet. `config` must outlast it. */
struct service *service_create(const struct lease_config *config, struct error *err);
void service_destroy(struct service *service);

/* Serves until one of `signals` comes, which the caller has blocked. `address` may be NULL. */
int service_run(struct service *service, const char *address, const sigset_t *signals,
		struct error *err);

#endif
