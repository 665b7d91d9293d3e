/*
 * Calls etcd's JSON gateway, and logs in if a user is configured. After a transient failure, the
 * next call goes to the next member. It blocks. Any thread, one at a time for each client.
 */
#ifndef RIPSTOP_LEASE_ETCD_CLIENT_H
#define RIPSTOP_LEASE_ETCD_CLIENT_H

#include "base/json.h"
#include "lease/store_backend.h"

struct etcd_client;

/* `store` provides the settings. A call that fails sets its `failure`. */
struct etcd_client *etcd_client_create(struct store *store, struct error *err);
void etcd_client_destroy(struct etcd_client *client);

/* `method` is such as "kv/range". */
json_t *etcd_call(struct etcd_client *client, const char *method, const struct buf *request,
		  struct error *err);

#endif
